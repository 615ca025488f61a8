"""YOLO26n-seg, exported for each runtime and run on our own tiles.

Random weights cost what trained ones do. The peer is spared loading, suppression and masks; we are not.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import ncnn
import numpy as np
import onnxruntime
import openvino
import torch
from numpy.typing import NDArray
from onnxruntime.quantization import QuantType, quantize_static

FOLDER = Path(__file__).parents[1] / "target/bench"
ONNX, INT8 = FOLDER / "yolo26n-seg.onnx", FOLDER / "yolo26n-seg-int8.onnx"
NCNN_GRAPH, NCNN_WEIGHTS = FOLDER / "yolo26n_seg.ncnn.param", FOLDER / "yolo26n_seg.ncnn.bin"
# As orchardcam cuts a photo at default settings.
TILE_PX, OVERLAP_PX, TRUNK_PX = 1088, 220, 384

Tile = NDArray[Any]
Runtime = Callable[[Tile], object]


def tiles(photo: Path) -> list[Tile]:
    """Decoded, reduced and cut up: 24 tiles for a 5184×3456 photo."""
    # The decoder halves the photo for less than it takes to decode it whole.
    half = cv2.imread(str(photo), cv2.IMREAD_REDUCED_COLOR_2)
    if half is None or 2 * min(half.shape[:2]) < TILE_PX:
        raise SystemExit(f"{photo} is not a photo of at least {TILE_PX}×{TILE_PX}")
    scale = 2 * TRUNK_PX / TILE_PX
    reduced = cv2.resize(half, None, fx=scale, fy=scale)
    counts = [-((OVERLAP_PX - 2 * side) // (TILE_PX - OVERLAP_PX)) for side in half.shape[:2]]
    ys, xs = (np.linspace(0, reduced.shape[axis] - TRUNK_PX, counts[axis]).astype(int) for axis in (0, 1))
    cuts = (reduced[y : y + TRUNK_PX, x : x + TRUNK_PX] for y in ys for x in xs)
    return [cv2.dnn.blobFromImage(cut, 1 / 255, swapRB=True) for cut in cuts]


class Calibration:
    def __init__(self, photo: Path) -> None:
        self.left = tiles(photo)[:4]

    def get_next(self) -> dict[str, Tile] | None:
        return {"images": self.left.pop()} if self.left else None


def export(photo: Path) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    os.environ.update(YOLO_OFFLINE="true", YOLO_CONFIG_DIR=str(FOLDER))
    import pnnx
    from ultralytics.nn.tasks import SegmentationModel

    model = SegmentationModel("yolo26n-seg.yaml", nc=1, verbose=False)
    # ncnn has no operator for picking the best boxes, so every runtime is spared that too.
    model.end2end = False
    model = model.eval().fuse(verbose=False)
    model.model[-1].export, model.model[-1].format = True, "onnx"
    example = (torch.zeros(1, 3, TRUNK_PX, TRUNK_PX),)
    torch.onnx.export(model, example, ONNX, input_names=["images"], external_data=False, verbose=False)
    pnnx.convert(str(ONNX), example, fp16=False)
    quantize_static(ONNX, INT8, Calibration(photo), activation_type=QuantType.QUInt8)


def on_onnxruntime() -> Runtime:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(INT8, options)
    return lambda tile: session.run(None, {"images": tile})


def on_openvino() -> Runtime:
    """In the precision that OpenVINO picks as the fastest for the processor."""
    request = openvino.compile_model(ONNX, "CPU", {"INFERENCE_NUM_THREADS": 1}).create_infer_request()
    return lambda tile: request.infer([tile], share_inputs=True, share_outputs=True)


def on_ncnn() -> Runtime:
    net = ncnn.Net()
    net.opt.num_threads = 1
    net.load_param(str(NCNN_GRAPH))
    net.load_model(str(NCNN_WEIGHTS))

    def run(tile: Tile) -> object:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(tile[0]))
            return [extractor.extract(name) for name in net.output_names()]

    return run


def runtimes(photo: Path) -> dict[str, Runtime]:
    """Each on one thread."""
    if not INT8.exists():
        export(photo)
    return {"onnxruntime, int8": on_onnxruntime(), "OpenVINO": on_openvino(), "ncnn": on_ncnn()}
