"""Labelled photos, read through orchardcam's own label reader."""

import json
import os
import shutil
import subprocess
from collections import defaultdict
from dataclasses import dataclass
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

    def pixels(self) -> Array:
        pixels = cv2.imread(str(self.path), cv2.IMREAD_COLOR_RGB)
        if pixels is None:
            raise SystemExit(f"cannot read {self.path}")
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


def read_coco(file: Path) -> list[Photo]:
    """Reads a file that orchardcam wrote. Leaves are scenery, not labels."""
    coco = json.loads(file.read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    labels = defaultdict(list)
    for raw in coco["annotations"]:
        x, y, width, height = raw["bbox"]
        name = names[raw["category_id"]]
        if name != "leaf" and min(width, height) >= 1:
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
