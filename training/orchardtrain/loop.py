"""One resumable training loop for every network."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

CHECKPOINT_STEPS = 200
# The pretrained body moves more slowly, to keep what it knows of other scenes.
BODY_SHARE = 0.35
WEIGHT_DECAY = 0.03
# Harder examples, where there are any, wait for this share of the steps.
HARDER_FROM = 0.4
log = logging.getLogger(__name__)


def mixed_precision(device: torch.device) -> torch.autocast:
    has_bf16 = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bf16)


def restore(network: nn.Module, checkpoint: Path) -> int:
    """Loads the averaged weights, and returns how many steps they have had."""
    if not checkpoint.exists():
        return 0
    saved = torch.load(checkpoint, map_location="cpu")
    network.load_state_dict(saved["average"])
    return int(saved["step"])


def groups(network: nn.Module) -> list[dict[str, Any]]:
    """The weights by their share of the learning rate, and their decay."""
    grouped = defaultdict(list)
    for name, weight in network.named_parameters():
        grouped[BODY_SHARE if "stages" in name else 1.0, WEIGHT_DECAY * (weight.dim() > 1)].append(weight)
    return [{"params": weights, "share": share, "weight_decay": decay} for (share, decay), weights in grouped.items()]


def fit(
    network: nn.Module,
    batch: Callable[[Generator], tuple[Tensor, ...]],
    loss: Callable[..., Tensor],
    checkpoint: Path,
    steps: int,
    rate: float,
    seed: int,
    harder: Callable[[Generator], tuple[Tensor, ...]] | None = None,
) -> None:
    """Trains on to `steps`. Each step has its own seed, so a resumed run equals an unbroken one."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d) and not module.weight.requires_grad:
            module.eval()
    optimiser = torch.optim.AdamW(groups(network), fused=True)
    state = network.state_dict()
    average = {name: value.clone() for name, value in state.items()}
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        average, first = saved["average"], saved["step"]
    losses, started = [], time.process_time()
    for step in range(first + 1, steps + 1):
        torch.manual_seed(seed * steps + step)
        for group in optimiser.param_groups:
            warm = min(1, step / min(100, steps / 5))
            group["lr"] = group["share"] * rate * warm * (0.51 + 0.49 * math.cos(math.pi * step / steps))
        source = harder if harder and step > HARDER_FROM * steps else batch
        parts = [part.to(device) for part in source(np.random.default_rng([seed, step]))]
        with mixed_precision(device):
            value = loss(network, *parts)
        optimiser.zero_grad()
        value.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
        optimiser.step()
        for name, weights in state.items():
            if weights.is_floating_point():
                average[name].lerp_(weights, max(0.003, 9 / (step + 8)))
        losses.append(value.item())
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save(
                {"network": state, "optimiser": optimiser.state_dict(), "average": average, "step": step}, partial
            )
            partial.replace(checkpoint)
            pace = (time.process_time() - started) / (step - first)
            log.info(
                "%s: step %d of %d, loss %.3f, %.2f CPU s a step", checkpoint.stem, step, steps, np.mean(losses), pace
            )
            losses.clear()
    network.cpu().load_state_dict(average)
