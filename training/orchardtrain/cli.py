"""From labelled photos to a quantized model folder, with its scores. Run the same command again to resume."""

import argparse
import ctypes
import logging
from pathlib import Path

import cv2
import torch

from .run import DETECTORS, Run

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
# Each default from ImageNet weights, and from a finished model.
DEFAULTS = {"scenes": (2400, 0), "detector_steps": (12_000, 600), "mask_steps": (24_000, 0)}


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="orchardtrain", description=__doc__)
    add = parser.add_argument
    add("labels", nargs="+", type=Path, help="COCO, VIA, Pascal VOC or YOLO labels")
    add("--out", type=Path, required=True, help="the model folder to write")
    add("--work", type=Path, help="for scenes and checkpoints (default: OUT.work)")
    add("--start", type=Path, help="a model folder to go on from, such as models/apple (default: ImageNet weights)")
    add("--start-share", type=float, default=0, help="how much of the --start detector to mix back in, from 0 to 1")
    add("--validate", type=Path, help="labels to score the model on (default: every sixth photo is held out)")
    add("--name", help="count every label as this one fruit (default: a class for each label name)")
    add("--keep", metavar="NAME", help="train the detector only on photos with a label of this name")
    add("--photos", type=int, metavar="N", help="train the detector only on the first N photos")
    add("--light", choices=DETECTORS, default="colour", help="or near-infrared, or the two fused early or late")
    add("--leaves", type=Path, action="append", default=[], help="labels that outline leaves, to paste over fruit")
    add("--loose", type=Path, action="append", default=[], help="labels whose boxes say where fruit is, not its size")
    add("--elongation", type=float, default=1, help="the fruit's length over its width, if the outlined fruit is round")
    for name, (fresh, started) in DEFAULTS.items():
        add(f"--{name.replace('_', '-')}", type=int, metavar="N", help=f"default: {fresh}, or {started} with --start")
    add("--wide-steps", type=int, default=2500, metavar="N", help="before the trunk is pruned; none with --start")
    add("--unfinished", action="store_true", help="write and score the model as far as it has been trained")
    add("--min-score", type=float, default=0.3, help="the model's default least score")
    add("--threads", type=int, default=torch.get_num_threads())
    add("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    for name, defaults in DEFAULTS.items():
        if getattr(options, name) is None:
            setattr(options, name, defaults[bool(options.start)])
    if options.start_share and not options.start:
        parser.error("--start-share needs --start")
    if not options.start and not options.mask_steps:
        parser.error("--mask-steps 0 needs --start, for its mask head")
    return options


def main(arguments: list[str] | None = None) -> None:
    options = parse(arguments)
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
