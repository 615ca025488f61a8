"""The stages of one training run. Each keeps its result in the work folder, so that a run resumes."""

import argparse
import json
import logging
import math
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch

from . import detector, export, finds, loop, masks, patches, slim, things
from .labelled import Photo, orchardcam, paired, read_coco
from .nets import Detector, MaskHead, Trunk

SCENE_FRUIT_PX = 92
# Without --validate, one photo in this many is kept out of training, to score on.
HELD_OUT = 6
# Batches that pruning, or restoring batch norms, is measured on.
SAMPLE_BATCHES = 8
# A shorter run than FULL_RATE_STEPS takes smaller steps, as it has no time to settle.
MASK_RATE, FULL_RATE_STEPS = 2e-3, 10_000
# The detector's finds are collected from this many views of the photos for each step of the mask head.
VIEWS_A_STEP, MOST_VIEWS = 1, 5000
# The detector's last round, as a share of its steps, and that round's learning rate.
FINISHING_SHARE, FINISHING_RATE = 0.2, 3e-4
DRAWN_CLUTTER, DRAWN_BALLS = 1500, 700
# For each --light, the detectors that it has: their file names' prefix, and what they see.
DETECTORS = {
    "colour": {"": "colour"},
    "nir": {"": "nir"},
    "early": {"": "both"},
    "late": {"": "colour", "nir_": "nir"},
}
log = logging.getLogger(__name__)


class Run:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.work: Path = options.work or options.out.with_name(options.out.name + ".work")
        self.work.mkdir(parents=True, exist_ok=True)
        self.refuse_another_recipe()
        # A finished detector has no batch norms left to steady large steps.
        self.rate = 5e-4 if options.start else 2e-3

    def refuse_another_recipe(self) -> None:
        keys = ("labels", "name", "keep", "photos", "leaves", "loose", "scenes", "start", "light", "elongation", "seed")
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
    def loose(self) -> list[Photo]:
        files = self.options.loose
        return read_coco(self.made_once("loose.json", "labels", *files)) if files else []

    @cached_property
    def props(self) -> patches.Props:
        file = self.made_once("leaves.json", "labels", *self.options.labels, *self.options.leaves)
        leaves = patches.patches(read_coco(file, leaves=True))
        if not self.options.mask_steps:
            # With no second look, a ball that the detector had learned to find would count as fruit.
            return patches.Props(leaves)
        rng = np.random.default_rng(self.options.seed)
        drawn = min(1, self.options.mask_steps / DRAWN_CLUTTER)
        clutter = things.clutter(leaves, math.ceil(drawn * DRAWN_CLUTTER), rng)
        return patches.Props(leaves, clutter, [things.ball(rng) for _ in range(math.ceil(drawn * DRAWN_BALLS))])

    @cached_property
    def outlined(self) -> list[patches.Patch]:
        return patches.patches(self.real)

    def scenes(self) -> list[Photo]:
        options = self.options
        if not options.scenes:
            return []
        sources = [f"--labels={path}" for path in options.labels + options.leaves]
        sources += ["--nir"] * (options.light != "colour")
        folder = self.made_once("scenes", "synth", *sources, "--count", options.scenes, "--seed", options.seed)
        return read_coco(folder / "labels.json")

    def detector_examples(self, light: str) -> detector.Examples:
        def reduced(photos: list[Photo], fruit_px: float | None = None, loose: bool = False) -> list[detector.Reduced]:
            return detector.reduce(photos if light == "colour" else paired(photos), self.classes, fruit_px, loose)

        # A finished detector has learned what the scenes teach.
        scenes = [] if self.options.keep or self.options.start else self.scenes()
        props = self.props if light == "colour" else patches.Props()
        if props.leaves and len(self.classes) == 1 and not self.options.keep:
            props = replace(props, fruit=patches.unhidden(self.outlined))
        loose = reduced(self.loose, loose=True)
        return detector.Examples(reduced(self.kept), loose, reduced(scenes, SCENE_FRUIT_PX), props, light)

    def starting_detector(self, light: str, is_wide: bool = False) -> Detector:
        start = self.options.start
        network = Detector(not start, len(self.classes))
        if not is_wide:
            slim.reshape(network.trunk)
        if start:
            export.read_graph(network.trunk, start / "trunk.onnx")
            export.read_graph(network.box_head, start / "box_head.onnx")
        if light == "both":
            network.trunk.add_nir()
        return network

    @torch.no_grad()
    def mix_in_start(self, network: Detector, light: str) -> None:
        """Between two detectors' weights lies one that keeps more of what the first knew of other orchards."""
        for weight, first in zip(network.parameters(), self.starting_detector(light).parameters(), strict=True):
            weight.lerp_(first, self.options.start_share)

    def detector(self, prefix: str, light: str) -> Detector:
        options, checkpoint = self.options, self.work / f"{prefix}detector.pt"
        is_wide = not options.start and not checkpoint.exists()
        network = self.starting_detector(light, is_wide)
        if loop.restore(network, checkpoint) >= options.detector_steps or options.unfinished:
            return network

        batch = self.detector_examples(light).batch
        fit = partial(loop.fit, network, batch, detector.loss, rate=self.rate, seed=options.seed)
        if is_wide:
            fit(checkpoint=self.work / f"{prefix}wide.pt", steps=options.wide_steps)
            rng = np.random.default_rng(options.seed)
            slim.prune(network.trunk, [batch(rng)[0] for _ in range(SAMPLE_BATCHES)])
        if light == "colour":
            network.trunk.freeze_first_layers()
        fit(checkpoint=checkpoint, steps=options.detector_steps, seed=options.seed + 1)
        return network

    def finish(self, network: Detector) -> None:
        """Drawn tape and paint teach a detector to pass over anything smooth and red. This wins such fruit back."""
        options, checkpoint = self.options, self.work / "finished.pt"
        steps = round(FINISHING_SHARE * options.detector_steps)
        if loop.restore(network, checkpoint) >= steps or options.unfinished:
            return
        examples = self.detector_examples("colour")
        if not examples.props.fruit:
            return
        rng = np.random.default_rng(options.seed)
        plain = [things.plain_skinned(fruit, rng) for fruit in examples.props.fruit * 3]
        examples.props = replace(examples.props, fruit=examples.props.fruit + plain)
        network.trunk.freeze_first_layers()
        loop.fit(network, examples.batch, detector.loss, checkpoint, steps, FINISHING_RATE, options.seed + 2)

    def mask_examples(self, network: Detector) -> masks.Examples:
        options = self.options
        photos = detector.reduce(self.kept, self.classes) + detector.reduce(self.loose, self.classes, loose=True)
        views = min(MOST_VIEWS, VIEWS_A_STEP * options.mask_steps)
        found = finds.collect(network, photos, views, np.random.default_rng(options.seed))
        log.info("the second look learns from %d right and %d false finds", len(found.right), len(found.false))
        props = replace(self.props, fruit=patches.unhidden(self.outlined))
        return masks.Examples(self.outlined, patches.patches(self.scenes()), props, found, options.elongation)

    def mask_head(self, found_by: Detector) -> MaskHead:
        options, checkpoint = self.options, self.work / "masks.pt"
        network = MaskHead(slim.reshape(Trunk(False)) if options.start else found_by.trunk)
        if loop.restore(network, checkpoint) >= options.mask_steps or (options.unfinished and checkpoint.exists()):
            return network
        batch = self.mask_examples(found_by).batch
        if options.start:
            rng = np.random.default_rng(options.seed)
            sample = torch.cat([batch(rng)[0] for _ in range(SAMPLE_BATCHES)])
            export.read_mask_head(network, options.start / "mask_head.onnx", sample)
            network.freeze_first_layers()
        if not options.unfinished:
            rate = MASK_RATE * min(1, math.sqrt(options.mask_steps / FULL_RATE_STEPS))
            harder = partial(batch, harder=True)
            loop.fit(network, batch, masks.loss, checkpoint, options.mask_steps, rate, options.seed, harder)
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
        out.mkdir(parents=True, exist_ok=True)
        # A second look that has not learned this run's fruit might take it for none.
        second_look = options.mask_steps > 0
        if second_look:
            export.write_mask_head(self.mask_head(detectors[""]), out)
            if options.light == "colour":
                self.finish(detectors[""])
        else:
            (out / "mask_head.onnx").write_bytes((options.start / "mask_head.onnx").read_bytes())
        for prefix, network in detectors.items():
            if options.start_share:
                self.mix_in_start(network, DETECTORS[options.light][prefix])
            export.write_detector(network, out, prefix)
        export.write_manifest(self.classes, options.min_score, options.light, second_look, out)
        labels = options.validate or self.held_out()
        scores = orchardcam("eval", labels, "--model", out, "--plot", out / "precision-recall.svg")
        (out / "scores.json").write_text(scores)
        print(scores, end="")
