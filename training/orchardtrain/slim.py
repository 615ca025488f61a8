"""Halves the trunk's work by dropping the hidden channels that the others can stand in for.

An ImageNet network is sized for a thousand classes. A network that is narrow from the start has no
such weights to start from, and does far worse in an orchard that it has not seen.
"""

from typing import Any

import torch
from torch import Tensor, nn

from .nets import Trunk

# What each inverted residual block keeps of 64, 72, 72, 120, 120, 240, 200, 184, 184, 480 and 672.
HIDDEN_CHANNELS = (32, 32, 48, 64, 64, 128, 96, 96, 96, 192, 256)


def blocks(trunk: Trunk) -> list[Any]:
    return [module for module in trunk.modules() if hasattr(module, "conv_pwl")]


def keep(layer: nn.Module, channels: Tensor, axis: int = 0) -> None:
    for name, values in layer.state_dict().items():
        if values.dim() > axis:
            kept = values.index_select(axis, channels)
            setattr(layer, name, nn.Parameter(kept) if isinstance(getattr(layer, name), nn.Parameter) else kept)


def narrow(block: Any, channels: Tensor) -> None:
    for layer in (block.conv_pw, block.bn1, block.conv_dw, block.bn2):
        keep(layer, channels)
    block.conv_dw.groups = len(channels)
    keep(block.conv_pwl, channels, axis=1)
    if hasattr(block.se, "conv_reduce"):
        keep(block.se.conv_reduce, channels, axis=1)
        keep(block.se.conv_expand, channels)


def reshape(trunk: Trunk) -> Trunk:
    """Gives the trunk its slim shape, for slim weights to be loaded into."""
    for block, count in zip(blocks(trunk), HIDDEN_CHANNELS, strict=True):
        narrow(block, torch.arange(count))
    return trunk


def entering(trunk: Trunk, layer: nn.Module, samples: list[Tensor]) -> Tensor:
    """What a layer is given: a row for each of some places in the samples, a column for each channel."""
    seen: list[Tensor] = []

    def record(_: nn.Module, inputs: tuple[Tensor]) -> None:
        rows = inputs[0].permute(0, 2, 3, 1).flatten(0, 2)
        seen.append(rows[:: len(rows) // 2000 | 1].double())

    with layer.register_forward_pre_hook(record):
        for pixels in samples:
            trunk(pixels)
    return torch.cat(seen)


def most_telling(hidden: Tensor, wanted: Tensor, count: int) -> Tensor:
    """Picks columns of `hidden` one by one, each explaining most of what is still unexplained of `wanted`."""
    covariance = torch.cat([hidden, wanted], 1).T.cov()
    width, chosen = hidden.shape[1], list[int]()
    floor = 1e-5 * covariance.diagonal()[:width].mean()
    for _ in range(count):
        gain = covariance[:width, width:].square().sum(1) / (covariance.diagonal()[:width] + floor)
        gain[chosen] = -1
        chosen.append(best := int(gain.argmax()))
        covariance = covariance - covariance[best].outer(covariance[best]) / (covariance[best, best] + floor)
    return torch.tensor(sorted(chosen))


def refit(layer: Any, given: Tensor, wanted: Tensor) -> Tensor:
    """Sets a 1×1 convolution's weights by least squares, and returns the constant that is left over."""
    centred = given - given.mean(0)
    gram = centred.T @ centred
    ridge = 1e-4 * gram.diagonal().mean() * torch.eye(len(gram))
    weights: Tensor = torch.linalg.solve(gram + ridge, centred.T @ wanted)
    layer.weight.copy_(weights.T[..., None, None])
    return (wanted - given @ weights).mean(0).float()


@torch.no_grad()
def prune(trunk: Trunk, samples: list[Tensor]) -> None:
    """Narrows each block, and refits it to give on the samples what it gave before."""
    trunk.eval()
    targets = [entering(trunk, block.bn3, samples) for block in blocks(trunk)]
    for block, count, wanted in zip(blocks(trunk), HIDDEN_CHANNELS, targets, strict=True):
        gains = block.bn3.weight / block.bn3.running_var.sqrt()
        channels = most_telling(entering(trunk, block.conv_pwl, samples), wanted * gains, count)
        gate = getattr(block.se, "conv_reduce", None)
        means = None if gate is None else entering(trunk, gate, samples)
        gate_wanted = None if gate is None else means @ gate.weight.flatten(1).T.double()
        narrow(block, channels)
        if gate is not None and means is not None and gate_wanted is not None:
            gate.bias += refit(gate, means[:, channels], gate_wanted)
        block.bn3.running_mean -= refit(block.conv_pwl, entering(trunk, block.conv_pwl, samples), wanted)
