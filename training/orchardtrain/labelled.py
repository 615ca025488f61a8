"""Labelled photos, read through orchardcam's own label reader."""

import json
import os
import shutil
import subprocess
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Segmentation = list[list[float]] | dict[str, list[int]]


@dataclass
class Label:
    name: str
    box: Array
    ignore: bool
    visible: Segmentation | None
    whole: Segmentation | None


@dataclass
class Photo:
    path: Path
    labels: list[Label]
    # The near-infrared photo, and the matrix that takes this photo's pixels to that one's.
    nir: tuple[Path, Array] | None = None

    def pixels(self) -> Array:
        """Red, green and blue; then near-infrared, if the photo has been paired."""
        colour = read_picture(self.path, cv2.IMREAD_COLOR_RGB)
        if self.nir is None:
            return colour
        grey, flags = read_picture(self.nir[0], cv2.IMREAD_GRAYSCALE), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = colour.shape[1::-1]
        return np.dstack([colour, cv2.warpAffine(grey, self.nir[1], size, None, flags, cv2.BORDER_REPLICATE)])


def read_picture(path: Path, mode: int) -> Array:
    pixels = cv2.imread(str(path), mode)
    if pixels is None:
        raise SystemExit(f"cannot read {path}")
    return pixels


def orchardcam(*arguments: object) -> str:
    """Runs the program named by $ORCHARDCAM, else this checkout's build, else the installed one."""
    built = Path(__file__).parents[2] / "target/release/orchardcam"
    program = os.environ.get("ORCHARDCAM") or (built if built.exists() else shutil.which("orchardcam"))
    if program is None:
        raise SystemExit("orchardcam is not built: run `cargo build --release`")
    done = subprocess.run([program, *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.returncode)
    return done.stdout


def paired(photos: list[Photo]) -> list[Photo]:
    """Finds and registers each photo's near-infrared companion."""
    lines = orchardcam("register", *(photo.path for photo in photos)).splitlines() if photos else []
    pairs = map(json.loads, lines)
    return [
        replace(p, nir=(Path(pair["nir"]), np.array(pair["matrix"]))) for p, pair in zip(photos, pairs, strict=True)
    ]


def read_coco(file: Path, leaves: bool = False) -> list[Photo]:
    """Reads the fruit, or else the leaves, from a file that orchardcam wrote."""
    coco = json.loads(file.read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    labels = defaultdict(list)
    for raw in coco["annotations"]:
        x, y, width, height = raw["bbox"]
        name = names[raw["category_id"]]
        if (name == "leaf") == leaves and min(width, height) >= 1:
            box = np.array([x, y, x + width, y + height], np.float32)
            label = Label(name, box, bool(raw["iscrowd"]), raw.get("segmentation"), raw.get("whole_segmentation"))
            labels[raw["image_id"]].append(label)
    return [Photo(file.parent / image["file_name"], labels[image["id"]]) for image in coco["images"]]


def draw(segmentation: Segmentation, left: int, top: int, side: int) -> Array:
    """The mask, 0 to 255, in a square window of its photo."""
    if isinstance(segmentation, list):
        # OpenCV fills every pixel that an edge touches, so draw large and reduce to keep the true area.
        zoom = max(2, 768 // side)
        large = np.zeros((side * zoom, side * zoom), np.uint8)
        parts = [np.rint((np.reshape(part, (-1, 2)) - (left, top)) * zoom - 0.5) for part in segmentation]
        cv2.fillPoly(large, [part.astype(np.int32) for part in parts], (255,))
        return cv2.resize(large, (side, side), interpolation=cv2.INTER_AREA)
    counts = segmentation["counts"]
    starts, lengths = np.cumsum(counts)[:-1:2], np.array(counts[1::2], np.int64)
    inside = np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    xs, ys = np.divmod(inside, segmentation["size"][0])
    xs, ys = xs - left, ys - top
    shown = (xs >= 0) & (xs < side) & (ys >= 0) & (ys < side)
    mask = np.zeros((side, side), np.uint8)
    mask[ys[shown], xs[shown]] = 255
    return mask
