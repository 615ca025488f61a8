"""Model folders: three ONNX graphs with int8 weights, and a manifest."""

import copy
import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from . import norms
from .nets import BOX_CONTEXT, CROP, CROP_CONTEXT, POOL, STRIDE, WIDTH, Detector, MaskHead

TILE_PX = 1088
TILE_FRUIT_PX = 120
TRUNK_PX = 384
BOX_BATCH = 16
# The mask heads of 0.1.0 lack these, which then start afresh.
LAYERS_SINCE_FIRST_RELEASE = ("beside_finest", "edge", "traits", "verdict")


def quantize(graph: onnx.GraphProto) -> None:
    """Stores each weight as int8 with a scale for each output channel."""
    for tensor in list(graph.initializer):
        weights, name = numpy_helper.to_array(tensor), tensor.name
        if not name.endswith("weight") or weights.ndim < 2:
            continue
        scale = np.maximum(np.abs(weights).max(tuple(range(1, weights.ndim)), keepdims=True), 1e-12) / 127
        graph.initializer.remove(tensor)
        graph.initializer.append(numpy_helper.from_array(np.rint(weights / scale).astype(np.int8), f"{name}.int8"))
        graph.initializer.append(numpy_helper.from_array(scale.astype(np.float32), f"{name}.scale"))
        graph.node.insert(0, onnx.helper.make_node("Mul", [f"{name}.steps", f"{name}.scale"], [name]))
        graph.node.insert(
            0, onnx.helper.make_node("Cast", [f"{name}.int8"], [f"{name}.steps"], to=onnx.TensorProto.FLOAT)
        )


class Exported(nn.Module):
    """A network as Rust calls it: pictures go in and out with their channels last."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.net = network

    def forward(self, pixels: Tensor) -> list[Tensor]:
        outputs = self.net(pixels.permute(0, 3, 1, 2))
        outputs = [outputs] if isinstance(outputs, Tensor) else outputs
        return [output.permute(0, 2, 3, 1) if output.dim() == 4 else output for output in outputs]


def write_graph(network: nn.Module, shape: tuple[int, ...], file: Path) -> None:
    network = Exported(copy.deepcopy(network)).eval()
    norms.fold(network)
    network.to(memory_format=torch.contiguous_format)
    program = torch.onnx.export(network, (torch.zeros(shape),), dynamo=True, opset_version=18, verbose=False)
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter's notes hold the paths of the machine that ran it.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    quantize(graph)
    onnx.save(model, file)


def write_detector(detector: Detector, folder: Path, prefix: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    inputs = detector.trunk.stem.weight.shape[1]
    write_graph(detector.trunk, (1, TRUNK_PX, TRUNK_PX, inputs), folder / f"{prefix}trunk.onnx")
    write_graph(detector.box_head, (BOX_BATCH, POOL, POOL, WIDTH), folder / f"{prefix}box_head.onnx")


def write_mask_head(mask_head: MaskHead, folder: Path) -> None:
    write_graph(mask_head, (1, CROP, CROP, 4), folder / "mask_head.onnx")


def write_manifest(classes: list[str], min_score: float, light: str, second_look: bool, folder: Path) -> None:
    manifest = {
        "classes": classes,
        "min_score": min_score,
        "tile_px": TILE_PX,
        "tile_fruit_px": TILE_FRUIT_PX,
        "stride": STRIDE,
        "box_context": BOX_CONTEXT,
        "crop_context": CROP_CONTEXT,
        "light": light,
        "second_look": second_look,
    }
    (folder / "model.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in manifest.items()))


def read_graph(network: nn.Module, file: Path, may_lack: tuple[str, ...] = ()) -> None:
    """Loads a graph's weights to train on from. Rows that a layer has gained, for new classes, keep their values."""
    if not file.exists():
        raise SystemExit(f"{file} is missing: --start needs a model folder")
    norms.fold(network)
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(file).graph.initializer}
    for name, weights in Exported(network).state_dict().items():
        values = stored[f"{name}.int8"] * stored[f"{name}.scale"] if f"{name}.int8" in stored else stored.get(name)
        if values is None and name.split(".")[1] in may_lack:
            continue
        if values is None or values.shape[1:] != weights.shape[1:]:
            raise SystemExit(f"{file} is not a network that orchardtrain made: {name} does not fit")
        rows = min(len(values), len(weights))
        weights[:rows] = torch.tensor(values[:rows])


def read_mask_head(network: MaskHead, file: Path, sample: Tensor) -> None:
    """Loads a mask head, and gives it back its batch norms."""
    folded = copy.deepcopy(network)
    read_graph(folded, file, may_lack=LAYERS_SINCE_FIRST_RELEASE)
    norms.unfold(folded, network, sample)
