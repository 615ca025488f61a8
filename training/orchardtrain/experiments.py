"""The papers' experiments. Each prints its tables as Markdown, and resumes if it is run again."""

import argparse
import json
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from . import cli
from .labelled import orchardcam

PROPOSALS = (1, 2, 5, 10, 20, 50, 100, 300)
PHOTO_COUNTS = (1, 5, 15)
APPLE = Path(__file__).parents[2] / "models/apple"


def train(out: Path, *arguments: object) -> Any:
    """The scores of a model, which is trained unless it has been."""
    if not (out / "scores.json").exists():
        with redirect_stdout(sys.stderr):
            cli.main([*map(str, arguments), "--out", str(out)])
    return json.loads((out / "scores.json").read_text())


def score(labels: Path, model: Path, *arguments: object) -> Any:
    return json.loads(orchardcam("eval", labels, "--model", model, *arguments))


def table(heading: list[str], rows: Iterable[Iterable[object]]) -> None:
    print()
    for row in (heading, ["---"] * len(heading), *rows):
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)


def deepfruits(options: argparse.Namespace, extra: list[str]) -> None:
    """Sa et al.: F1 for each fruit, against the number of proposals, and against the number of photos."""
    fruit = sorted(file.parent for file in options.data.glob("*/train.json"))
    if not fruit:
        raise SystemExit(f"{options.data} has no FRUIT/train.json and FRUIT/test.json")

    def trained(folder: Path, name: str, *more: object) -> Any:
        data = [folder / "train.json", "--validate", folder / "test.json"]
        return train(options.out / name, *data, "--start", APPLE, *more, *extra)

    scores = {folder.name: trained(folder, folder.name) for folder in fruit}
    rows = [[name, round(s["f1"] * s["labelled"]), s["labelled"], s["f1"]] for name, s in scores.items()]
    mean = sum(s["f1"] for s in scores.values()) / len(scores)
    table(["fruit", "correct", "labelled", "F1"], [*rows, ["mean", "", "", mean]])

    largest = max(fruit, key=lambda folder: scores[folder.name]["labelled"])
    model, test = options.out / largest.name, largest / "test.json"
    limited = {count: score(test, model, "--threads=1", "--proposals", count) for count in PROPOSALS}
    rows = [[count, s["detection_rate"], round(1000 * s["seconds_a_photo"])] for count, s in limited.items()]
    table([f"proposals a tile ({largest.name})", "detection rate", "ms a photo"], rows)

    rows = [[0, score(test, APPLE)["f1"]]]
    rows += [[count, trained(largest, f"{largest.name}-{count}", "--photos", count)["f1"]] for count in PHOTO_COUNTS]
    table([f"training photos ({largest.name})", "F1"], [*rows, ["all", scores[largest.name]["f1"]]])


def fusion(options: argparse.Namespace, extra: list[str]) -> None:
    """Colour, near-infrared, early and late fusion, on drawn scenes with a simulated near-infrared channel."""
    sets = {name: options.out / name / "labels.json" for name in ("train", "test")}
    for labels, count, seed in zip(sets.values(), (80, 30), (1, 2), strict=True):
        if not labels.exists():
            orchardcam("synth", "--nir", "--count", count, "--seed", seed, "--out", labels.parent)
    data = [sets["train"], "--validate", sets["test"], "--start", APPLE, *extra]
    scores = {
        light: train(options.out / light, *data, "--light", light) for light in ("colour", "nir", "early", "late")
    }
    table(
        ["light", "F1", "AP", "labelled"],
        [[k, s["f1"], s["average_precision"], s["labelled"]] for k, s in scores.items()],
    )


def scenes(options: argparse.Namespace, extra: list[str]) -> None:
    """Hondo et al.: the same network, trained with pasted scenes and leaves, and with nothing pasted."""
    data = [options.data, "--name", "apple", "--validate", options.test[0]]
    rows = []
    for name, more in (("with", [f"--leaves={file}" for file in options.leaves]), ("without", ["--scenes", "0"])):
        train(options.out / name, *data, *extra, *more)
        for test in options.test:
            found = score(test, options.out / name)
            iou = (found["mask_iou"] or {}).get("mean", "")
            rows.append([name, f"{test.parent.name}/{test.stem}", found["f1"], found["recall_at_precision_955"], iou])
    table(["scenes", "set", "F1", "recall at precision 0.955", "mask IoU"], rows)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="orchardexperiment", description=__doc__, epilog="Other options go to orchardtrain."
    )
    choices = parser.add_subparsers(required=True)
    commands = {}
    for experiment in (deepfruits, fusion, scenes):
        command = commands[experiment] = choices.add_parser(
            experiment.__name__, help=experiment.__doc__, allow_abbrev=False
        )
        command.add_argument("--out", type=Path, required=True, help="a folder for the models")
        command.set_defaults(run=experiment)
    commands[deepfruits].add_argument("data", type=Path, help="a folder for each fruit, with train.json and test.json")
    commands[scenes].add_argument("data", type=Path, help="the training labels")
    commands[scenes].add_argument("--leaves", type=Path, action="append", default=[], help="labels that outline leaves")
    commands[scenes].add_argument("--test", type=Path, action="append", required=True, help="labels to score on")
    options, extra = parser.parse_known_args(arguments)
    options.run(options, extra)
