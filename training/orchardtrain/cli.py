"""From labelled photos to a quantized model folder. Run the same command again to resume."""

import argparse
import ctypes
import json
import logging
from functools import cached_property, partial
from pathlib import Path

import cv2
import torch

from . import detector, export, loop, masks
from .labelled import Photo, orchardcam, read_coco
from .nets import Detector, MaskHead

SCENE_FRUIT_PX = 92
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="orchardtrain", description=__doc__)
    add = parser.add_argument
    add("labels", nargs="+", type=Path, help="COCO, VIA, Pascal VOC or YOLO labels")
    add("--out", type=Path, required=True, help="the model folder to write")
    add("--work", type=Path, help="for scenes and checkpoints (default: OUT.work)")
    add("--name", help="count every label as this one fruit (default: a class for each label name)")
    add("--leaves", type=Path, action="append", default=[], help="labels that outline leaves, for scenes")
    add("--scenes", type=int, default=2400, help="how many scenes to paste; 0 for none")
    add("--start", type=Path, help="a model folder to go on from (default: ImageNet weights)")
    add("--detector-steps", type=int, default=7000)
    add("--mask-steps", type=int, default=11_000)
    add("--only", choices=["detector", "masks", "export"], help="one stage, to run stages side by side")
    add("--validate", type=Path, help="labels to score the finished model on")
    add("--min-score", type=float, default=0.45, help="the model's default least score")
    add("--threads", type=int, default=torch.get_num_threads())
    add("--seed", type=int, default=0)
    return parser


class Run:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.work: Path = options.work or options.out.with_name(options.out.name + ".work")
        self.work.mkdir(parents=True, exist_ok=True)
        self.refuse_another_recipe()

    def refuse_another_recipe(self) -> None:
        keys = ("labels", "name", "leaves", "scenes", "start", "seed")
        recipe, file = json.dumps({key: getattr(self.options, key) for key in keys}, default=str), self.work / "recipe.json"
        if file.exists() and file.read_text() != recipe:
            raise SystemExit(f"{self.work} holds a run with other settings ({file.read_text()}); delete it or give --work")
        file.write_text(recipe)

    def made_once(self, name: str, *command: object) -> Path:
        """The file or folder that an orchardcam command writes; it gets its name only when whole."""
        done, partial = self.work / name, self.work / f"partial-{name}"
        if not done.exists():
            orchardcam(*command, "--out", partial)
            partial.replace(done)
        return done

    @cached_property
    def real(self) -> list[Photo]:
        photos = read_coco(self.made_once("labels.json", "labels", *self.options.labels))
        if not any(photo.labels for photo in photos):
            raise SystemExit("the labels mark no fruit")
        return photos

    def scenes(self) -> list[Photo]:
        options = self.options
        if not options.scenes:
            return []
        sources = [f"--labels={path}" for path in options.labels + options.leaves]
        folder = self.made_once("scenes", "synth", *sources, "--count", options.scenes, "--seed", options.seed)
        return read_coco(folder / "labels.json")

    def train(self) -> None:
        options = self.options
        names = sorted({label.name for photo in self.real for label in photo.labels})
        classes = [options.name] if options.name else names
        finder, outliner = Detector(not options.start, len(classes)), MaskHead(not options.start)
        if options.start:
            for name, network in (("trunk", finder.trunk), ("box_head", finder.box_head), ("mask_head", outliner)):
                export.read_graph(network, options.start / f"{name}.onnx")
        # A finished model has no batch norms left to steady large steps.
        rate = 3e-4 if options.start else 2e-3

        checkpoint = self.work / "detector.pt"
        if loop.restore(finder, checkpoint) < options.detector_steps and options.only in (None, "detector"):
            photos = detector.reduce(self.real, classes), detector.reduce(self.scenes(), classes, SCENE_FRUIT_PX)
            loop.fit(finder, partial(detector.batch, *photos), detector.loss, checkpoint, options.detector_steps, rate, options.seed)
            del photos

        checkpoint = self.work / "masks.pt"
        if loop.restore(outliner, checkpoint) < options.mask_steps and options.only in (None, "masks"):
            patches = masks.patches(self.real), masks.patches(self.scenes())
            if not any(patches):
                raise SystemExit("the labels have no outlines: give --start with --mask-steps 0, or paste --scenes")
            loop.fit(outliner, partial(masks.batch, *patches), masks.loss, checkpoint, options.mask_steps, 1.5 * rate, options.seed)

        if options.only in (None, "export"):
            export.write_model(finder, outliner, classes, options.min_score, options.out)
            if options.validate:
                scores = orchardcam("eval", options.validate, "--model", options.out, "--plot", options.out / "precision-recall.svg")
                (options.out / "scores.json").write_text(scores)
                print(scores, end="")


def main(arguments: list[str] | None = None) -> None:
    options = parser().parse_args(arguments)
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger(__package__).setLevel(logging.INFO)
    # glibc would hand every large tensor back to the kernel, and fault it in again on the next step.
    libc = ctypes.CDLL(None)
    if hasattr(libc, "mallopt"):
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    torch.set_num_threads(options.threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(options.seed)
    cv2.setNumThreads(1)
    Run(options).train()
