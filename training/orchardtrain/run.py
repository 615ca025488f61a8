"""The stages of one training run. Each keeps its result in the work folder, so that a run resumes."""

import argparse
import json
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from . import detector, export, loop, masks, patches, slim
from .labelled import Photo, orchardcam, paired, read_coco
from .nets import Detector, MaskHead, Trunk

SCENE_FRUIT_PX = 92
# Without --validate, one photo in this many is kept out of training, to score on.
HELD_OUT = 6
PRUNING_BATCHES = 8
# For each --light, the detectors that it has: their file names' prefix, and what they see.
DETECTORS = {
    "colour": {"": "colour"},
    "nir": {"": "nir"},
    "early": {"": "both"},
    "late": {"": "colour", "nir_": "nir"},
}


class Run:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.work: Path = options.work or options.out.with_name(options.out.name + ".work")
        self.work.mkdir(parents=True, exist_ok=True)
        self.refuse_another_recipe()
        # A finished model has no batch norms left to steady large steps.
        self.rate, self.mask_rate = (5e-4, 3e-4) if options.start else (2e-3, 3e-3)

    def refuse_another_recipe(self) -> None:
        keys = ("labels", "name", "keep", "photos", "leaves", "scenes", "start", "light", "elongation", "seed")
        recipe = json.dumps({key: getattr(self.options, key) for key in keys}, default=str)
        file = self.work / "recipe.json"
        if file.exists() and file.read_text() != recipe:
            raise SystemExit(f"{self.work} holds a run with other settings; delete it, or give --work")
        file.write_text(recipe)

    def made_once(self, name: str, *command: object) -> Path:
        """The file or folder that an orchardcam command writes; it gets its name only when whole."""
        done, partial = self.work / name, self.work / f"partial-{name}"
        if not done.exists():
            orchardcam(*command, "--out", partial)
            partial.replace(done)
        return done

    @cached_property
    def labels(self) -> Path:
        return self.made_once("labels.json", "labels", *self.options.labels)

    @cached_property
    def real(self) -> list[Photo]:
        photos = [photo for index, photo in enumerate(read_coco(self.labels)) if not self.is_held_out(index)]
        if not any(photo.labels for photo in photos):
            raise SystemExit("the labels mark no fruit, or are for a single photo and there is no --validate")
        return photos

    def is_held_out(self, index: int) -> bool:
        return not self.options.validate and index % HELD_OUT == 0

    @cached_property
    def kept(self) -> list[Photo]:
        keep = self.options.keep
        photos = [photo for photo in self.real if not keep or any(label.name == keep for label in photo.labels)]
        if not photos:
            raise SystemExit(f"no photo has a label named {keep}")
        return photos[: self.options.photos]

    @cached_property
    def classes(self) -> list[str]:
        names = {label.name for photo in self.kept for label in photo.labels}
        return [self.options.name] if self.options.name else sorted(names)

    @cached_property
    def leaves(self) -> list[patches.Patch]:
        file = self.made_once("leaves.json", "labels", *self.options.labels, *self.options.leaves)
        return patches.patches(read_coco(file, leaves=True))

    def scenes(self) -> list[Photo]:
        options = self.options
        if not options.scenes:
            return []
        sources = [f"--labels={path}" for path in options.labels + options.leaves]
        sources += ["--nir"] * (options.light != "colour")
        folder = self.made_once("scenes", "synth", *sources, "--count", options.scenes, "--seed", options.seed)
        return read_coco(folder / "labels.json")

    def detector(self, prefix: str, light: str) -> Detector:
        options, checkpoint = self.options, self.work / f"{prefix}detector.pt"
        network = Detector(not options.start, len(self.classes))
        is_wide = not options.start and not checkpoint.exists()
        if not is_wide:
            slim.reshape(network.trunk)
        if options.start:
            export.read_graph(network.trunk, options.start / "trunk.onnx")
            export.read_graph(network.box_head, options.start / "box_head.onnx")
        if light == "both":
            network.trunk.add_nir()
        if loop.restore(network, checkpoint) >= options.detector_steps or options.unfinished:
            return network

        real, scenes = self.kept, [] if options.keep else self.scenes()
        if light != "colour":
            real, scenes = paired(real), paired(scenes)
        photos = detector.reduce(real, self.classes), detector.reduce(scenes, self.classes, SCENE_FRUIT_PX)
        batch = partial(detector.batch, *photos, self.leaves if light == "colour" else [], light)
        fit = partial(loop.fit, network, batch, detector.loss, rate=self.rate, seed=options.seed)
        if is_wide:
            fit(checkpoint=self.work / f"{prefix}wide.pt", steps=options.wide_steps)
            rng = np.random.default_rng(options.seed)
            slim.prune(network.trunk, [batch(rng)[0] for _ in range(PRUNING_BATCHES)])
        if light == "colour":
            network.trunk.freeze_first_layers()
        fit(checkpoint=checkpoint, steps=options.detector_steps, seed=options.seed + 1)
        return network

    def mask_head(self, trunk: Trunk) -> MaskHead:
        options, checkpoint, network = self.options, self.work / "masks.pt", MaskHead(trunk)
        if options.start:
            export.read_graph(network, options.start / "mask_head.onnx")
            network.freeze_body()
        if loop.restore(network, checkpoint) >= options.mask_steps or options.unfinished:
            return network
        real, pasted = patches.patches(self.real), patches.patches(self.scenes())
        batch = masks.Examples(real, self.leaves, pasted, options.elongation).batch
        loop.fit(network, batch, masks.loss, checkpoint, options.mask_steps, self.mask_rate, options.seed)
        return network

    def held_out(self) -> Path:
        coco, file = json.loads(self.labels.read_text()), self.work / "held-out.json"
        coco["images"] = [image for index, image in enumerate(coco["images"]) if self.is_held_out(index)]
        ids = {image["id"] for image in coco["images"]}
        coco["annotations"] = [label for label in coco["annotations"] if label["image_id"] in ids]
        file.write_text(json.dumps(coco))
        return file

    def train(self) -> None:
        options, out = self.options, self.options.out
        detectors = {prefix: self.detector(prefix, light) for prefix, light in DETECTORS[options.light].items()}
        mask_head = self.mask_head(detectors[""].trunk)
        for prefix, network in detectors.items():
            export.write_detector(network, out, prefix)
        export.write_rest(mask_head, self.classes, options.min_score, options.light, out)
        labels = options.validate or self.held_out()
        scores = orchardcam("eval", labels, "--model", out, "--plot", out / "precision-recall.svg")
        (out / "scores.json").write_text(scores)
        print(scores, end="")
