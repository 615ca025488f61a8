"""Prints the figures of docs/accuracy.md on tape, balls, blush and how still an outline holds."""

import argparse
import json
import math
import statistics
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from accuracy import DATA, ITALY, middle, read, run

# A fruit is clear above these.
CLEAR_VISIBLE, CLEAR_SCORE = 0.85, 0.6
ZOOMS = (0.85, 1.15)
STANDARD_ERRORS_IN_90 = 1.645
# Before September no Italian fruit is this red, so such a find is on tape.
TAPE_BLUSH = 0.5
# Gains of blue, green and red.
CASTS = {"none": (1, 1, 1), "warm": (0.8, 1, 1.2), "cold": (1.2, 1, 0.85), "dim": (0.6, 0.6, 0.6)}
Found = dict[str, Any]


def detect(options: list[str], *arguments: object) -> dict[str, Found]:
    lines = map(json.loads, run("detect", "--json", *options, *arguments).splitlines())
    return {Path(line["image"]).stem: line for line in lines}


def at(point: list[float], things: list[Found]) -> Found | None:
    """The likeliest thing whose centre is within half its radius of a point."""
    return next((one for one in things if math.dist(point, one["center"]) < one["radius_px"] / 2), None)


def resizing(work: Path, options: list[str]) -> None:
    photos = sorted((DATA / "apples-spain/images").iterdir())[::4]
    before, changes = detect(options, *photos), []
    for zoom in ZOOMS:
        for photo in photos:
            pixels = np.asarray(cv2.imread(str(photo)))
            method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
            cv2.imwrite(
                str(work / f"{photo.stem}.png"), cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=method)
            )
        for name, after in detect(options, *(work / f"{photo.stem}.png" for photo in photos)).items():
            for one in before[name]["fruit"]:
                again = at([zoom * value for value in one["center"]], after["fruit"])
                if again and one["visible"] > CLEAR_VISIBLE and one["score"] > CLEAR_SCORE:
                    changes.append(abs(again["radius_px"] / zoom / one["radius_px"] - 1))
    print(f"change of radius on resizing: mean {statistics.mean(changes):.2%}, median {statistics.median(changes):.2%}")


def standard_errors(_: Path, options: list[str]) -> None:
    coco = json.loads((DATA / "hidden-fruit/labels.json").read_text())
    names = {image["id"]: Path(image["file_name"]).stem for image in coco["images"]}
    found, covered = detect(options, DATA / "hidden-fruit/images"), []
    for label in coco["annotations"]:
        x, y, width, height = label["bbox"]
        if one := at([x + width / 2, y + height / 2], found[names[label["image_id"]]]["fruit"]):
            error = one["radius_px"] - math.sqrt(label["area"] / math.pi)
            covered.append(abs(error) < STANDARD_ERRORS_IN_90 * one["radius_error_px"])
    print(f"hidden radii within their 90% range: {sum(covered)} of {len(covered)}")


def italy(work: Path, options: list[str]) -> None:
    options = [*options, "--fruit-px", "95"]
    found, taken_for = detect(options, ITALY), Counter[str]()
    for row in read(ITALY / "truth.csv"):
        photo = found[Path(row["image"]).stem]
        said = next((kind for kind in ("balls", "fruit") if at(middle(row), photo[kind])), "nothing")
        taken_for[f"{'balls' if row['fruit'] == 'ball' else 'fruit'} as {said}"] += 1
    print("Italy:", dict(sorted(taken_for.items())))
    summer = [one for name, photo in found.items() if name.split("_")[1] < "2022-09" for one in photo["fruit"]]
    print("finds on red tape:", sum((one["blush"] or 0) > TAPE_BLUSH for one in summer))
    for day in ("2022-08-30", "2022-10-12"):
        for cast, gains in CASTS.items():
            pixels = np.asarray(cv2.imread(str(ITALY / f"full/full_{day}.jpg")))
            cv2.imwrite(str(work / f"{cast}.png"), cv2.transform(pixels, np.diag(np.array(gains, np.float32))))
        for cast, photo in detect(options, *(work / f"{cast}.png" for cast in CASTS)).items():
            blush = statistics.mean(one["blush"] for one in photo["fruit"] if one["blush"] is not None)
            print(f"blush on {day}, cast {cast}: {blush:.0%}")


def main() -> None:
    parts: dict[str, Callable[[Path, list[str]], None]] = {
        part.__name__: part for part in (resizing, standard_errors, italy)
    }
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to orchardcam.")
    parser.add_argument("--only", choices=parts, action="append")
    chosen, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in chosen.only or parts:
            parts[name](Path(scratch), options)


if __name__ == "__main__":
    main()
