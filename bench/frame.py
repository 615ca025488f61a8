"""Times `orchardcam detect` beside YOLO11n-seg on onnxruntime, on one photo, in one run, on one thread each."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from onnxruntime.quantization import QuantType, quantize_static
from torchvision.models.detection import maskrcnn_resnet50_fpn

ROOT = Path(__file__).parents[1]
PROGRAM = ROOT / "target/release/orchardcam"
TILE = 544
OVERLAP = 110


def tiles(photo: Path) -> list[NDArray[Any]]:
    """Decoded, halved and cut up: 24 tiles for a 5184×3456 photo."""
    whole = cv2.imread(str(photo), cv2.IMREAD_COLOR_RGB)
    if whole is None or min(whole.shape[:2]) < 2 * TILE:
        raise SystemExit(f"{photo} is not a photo of at least 1088×1088; give one with make bench PHOTO=FILE")
    half = cv2.resize(whole, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    ys, xs = (
        np.linspace(0, side - TILE, -((OVERLAP - side) // (TILE - OVERLAP))).astype(int) for side in half.shape[:2]
    )
    return [cv2.dnn.blobFromImage(half[y : y + TILE, x : x + TILE], 1 / 255) for y in ys for x in xs]


class Calibration:
    def __init__(self, photo: Path) -> None:
        self.left = tiles(photo)[:4]

    def get_next(self) -> dict[str, NDArray[Any]] | None:
        return {"images": self.left.pop()} if self.left else None


def peers(photo: Path) -> dict[str, Path]:
    """Random weights cost what trained ones do. The peer is spared loading, NMS and masks; we are not."""
    folder = ROOT / "target/bench"
    files = {"f32": folder / "yolo11n-seg.onnx", "int8": folder / "yolo11n-seg-int8.onnx"}
    if not files["int8"].exists():
        folder.mkdir(parents=True, exist_ok=True)
        os.environ.update(YOLO_OFFLINE="true", YOLO_CONFIG_DIR=str(folder))
        from ultralytics.nn.tasks import SegmentationModel

        model = SegmentationModel("yolo11n-seg.yaml", nc=1, verbose=False).eval().fuse(verbose=False)
        model.model[-1].export, model.model[-1].format = True, "onnx"
        example = (torch.zeros(1, 3, TILE, TILE),)
        torch.onnx.export(model, example, files["f32"], input_names=["images"], external_data=False, verbose=False)
        quantize_static(files["f32"], files["int8"], Calibration(photo), activation_type=QuantType.QUInt8)
    return files


def run_peer(session: Any, photo: Path) -> tuple[float, float]:
    """Wall and CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    for tile in tiles(photo):
        session.run(None, {"images": tile})
    return time.perf_counter() - wall, time.process_time() - cpu


def run_ours(photo: Path, threads: int, peaks: dict[int, float]) -> tuple[float, float]:
    """The whole process. GNU time measures it, because a child of this process would inherit our peak memory."""
    command = ["time", "-f", "%e %U %S %M", str(PROGRAM), "detect", "--json", f"--threads={threads}", str(photo)]
    wall, user, system, kilobytes = map(float, subprocess.run(command, capture_output=True, check=True).stderr.split())
    peaks[threads] = max(peaks.get(threads, 0), kilobytes * 1024 / 1e6)
    return wall, user + system


def resnet_seconds(photo: Path) -> float:
    """The papers' network, with random weights, on the same halved tiles, and masks for only ten fruit a tile."""
    torch.set_num_threads(1)
    model = maskrcnn_resnet50_fpn(
        weights_backbone=None, num_classes=2, min_size=TILE, box_score_thresh=0.0, box_detections_per_img=10
    ).eval()
    inputs, seconds = tiles(photo), []
    with torch.inference_mode():
        for tile in inputs[:2]:
            started = time.process_time()
            model(list(torch.from_numpy(tile)))
            seconds.append(time.process_time() - started)
    return min(seconds) * len(inputs)


def compare(photo: Path, rounds: int) -> None:
    cv2.setNumThreads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    peaks: dict[int, float] = {}
    runs: dict[str, Callable[[], tuple[float, float]]] = {
        f"YOLO11n-seg {name}": partial(run_peer, onnxruntime.InferenceSession(file, options), photo)
        for name, file in peers(photo).items()
    }
    runs |= {f"orchardcam, {threads} thread(s)": partial(run_ours, photo, threads, peaks) for threads in (1, 2, 4)}
    # Taking turns spreads any change in the machine's load over all of them. The first round warms up.
    timings = [{name: run() for name, run in runs.items()} for _ in range(rounds + 1)][1:]
    medians = {name: [statistics.median(timing[name][part] for timing in timings) for part in (0, 1)] for name in runs}
    print(f"{photo.name}: medians of {rounds}\n{'':26} wall s  CPU s")
    for name, (wall, cpu) in medians.items():
        print(f"{name:26} {wall:6.2f} {cpu:6.2f}")
    fastest = min(cpu for name, (_, cpu) in medians.items() if name.startswith("YOLO"))
    share = medians["orchardcam, 1 thread(s)"][1] / fastest
    print(f"On one thread, orchardcam takes {share:.2f} of the faster peer's CPU time.")
    print(f"Mask R-CNN, ResNet-50, PyTorch f32: {resnet_seconds(photo):.0f} CPU s (two tiles timed, and scaled)")
    print("Peak memory:", ", ".join(f"{megabytes:.0f} MB on {threads}" for threads, megabytes in peaks.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", nargs="?", type=Path, help="default: the shared full frame, else a simulated one")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    photo = options.photo or ROOT.parent / "shared/data/full-frame/images/frame.jpg"
    with tempfile.TemporaryDirectory() as folder:
        if not options.photo and not photo.exists():
            subprocess.run([PROGRAM, "simulate", "--out", folder, "--every", "60"], check=True)
            photo = sorted(Path(folder).glob("*.jpg"))[1]
        compare(photo, options.rounds)


if __name__ == "__main__":
    main()
