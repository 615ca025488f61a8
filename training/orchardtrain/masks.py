"""What the mask head learns from, and its loss."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from .augment import PADDING, factor, relight, to_tensor
from .labelled import Array
from .nets import CROP, CROP_CONTEXT, MaskHead
from .patches import PATCH, Patch

BATCH = 48
# How often a fruit is a real one as it is, a real one under pasted leaves, and one from a scene.
SHARES = (0.12, 0.5, 0.38)


def bounds(mask: Array) -> Array:
    x, y, width, height = cv2.boundingRect((mask > 127).astype(np.uint8))
    return np.array([x, y, x + width, y + height], np.float32)


def largest_part(mask: Array) -> Array:
    _, _, parts, _ = cv2.connectedComponentsWithStats((mask > 127).astype(np.uint8))
    x, y, width, height, _ = max(parts[1:], key=lambda part: part[4], default=parts[0])
    return np.array([x, y, x + width, y + height], np.float32)


def crop(patch: Patch, rng: Generator, elongation: float = 1) -> tuple[Array, Array]:
    """The input, with its box channel, and the whole and visible masks."""
    turn = np.vstack([cv2.getRotationMatrix2D(((PATCH - 1) / 2,) * 2, rng.uniform(0, 360), 1), [0, 0, 1]])
    if rng.random() < 0.5:
        turn = turn @ [[-1, 0, PATCH - 1], [0, 1, 0], [0, 0, 1]]
    if elongation > 1:
        # Round fruit, squeezed, stands in for a long one that has no outlines of its own.
        squeeze = 1 / factor(rng, 1, elongation**1.6)
        turn = turn @ [[squeeze, 0, (1 - squeeze) * (PATCH - 1) / 2], [0, 1, 0], [0, 0, 1]]
    if patch.at_edge:
        turn = np.eye(3)  # The photo's edge stays upright.
    turned = cv2.warpAffine(patch.masks, turn[:2], (PATCH, PATCH))
    whole = bounds(turned[..., 0])
    visible = largest_part(turned[..., 1]) if rng.random() < 0.5 else bounds(turned[..., 1])
    # The detector boxes anything from one visible part to the whole fruit. The box is noisy, so that
    # the size has to come from the curve of the fruit's own edge.
    box = visible + (whole - visible) * max(0, rng.uniform(-0.9, 1))
    box += (rng.normal(0, 0.05, 4) + np.array([-1, -1, 1, 1]) * rng.normal(0.015, 0.05)) * max(box[2:] - box[:2])
    # A hidden fruit gets a second look, framed on the outline from the first, which may be well off.
    noise = rng.normal(0, 0.05, 4) + np.array([-1, -1, 1, 1]) * rng.normal(0, 0.07)
    frame = whole + noise * max(whole[2:] - whole[:2]) if rng.random() < 0.4 else box
    zoom = CROP / (CROP_CONTEXT * max(*(frame[2:] - frame[:2]), 8)) * factor(rng, 0.96, 1.04)
    shift = CROP / 2 - zoom * (frame[:2] + frame[2:]) / 2
    warp = np.column_stack([zoom * np.eye(2), shift + (zoom - 1) / 2]) @ turn
    pixels = relight(cv2.warpAffine(patch.pixels, warp, (CROP, CROP), borderMode=cv2.BORDER_REFLECT), rng)
    masks = cv2.warpAffine(patch.masks, warp, (CROP, CROP), borderMode=cv2.BORDER_REPLICATE)
    pixels[masks[..., 2] < 128] = PADDING[0]
    x0, y0, x1, y1 = np.rint(box * zoom + np.tile(shift, 2)).clip(0, CROP).astype(int)
    marked = np.zeros((CROP, CROP), np.uint8)
    marked[y0:y1, x0:x1] = 255
    return np.dstack([pixels, marked]), masks[..., :2]


def batch(sources: list[list[Patch]], elongation: float, rng: Generator) -> tuple[Tensor, Tensor, Tensor]:
    shares = np.array([share * bool(source) for share, source in zip(SHARES, sources, strict=True)])
    picked = [sources[index] for index in rng.choice(len(sources), BATCH, p=shares / shares.sum())]
    # Of two fruit, the one nearer to half hidden has more to teach.
    pairs = [[source[index] for index in rng.integers(len(source), size=2)] for source in picked]
    chosen = [min(pair, key=lambda patch: abs(patch.visible - 0.6)) for pair in pairs]
    inputs, masks = zip(*(crop(patch, rng, elongation) for patch in chosen), strict=True)
    return to_tensor(list(inputs)), to_tensor(list(masks)), torch.tensor([patch.whole_known for patch in chosen])


def loss(head: MaskHead, crops: Tensor, masks: Tensor, whole_known: Tensor) -> Tensor:
    logits = F.interpolate(head(crops).float(), scale_factor=2.0, mode="bilinear")
    errors = F.binary_cross_entropy_with_logits(logits, masks, reduction="none")
    known = whole_known.float()
    # Where only the visible part is labelled, the whole is still known to include it.
    whole = errors[:, 0] * torch.maximum(known[:, None, None], (masks[:, 1] > 0.99).float())
    shares = logits.sigmoid()
    shared, areas = (shares * masks).sum((2, 3)), (shares + masks).sum((2, 3))
    missed = 1 - shared / (areas - shared + 1)
    total: Tensor = (
        4 * whole.mean() + 2 * errors[:, 1].mean() + (missed[:, 0] * known).mean() + 0.3 * missed[:, 1].mean()
    )
    # The radius is what the product measures.
    size_error = ((shares[:, 0].sum((1, 2)) + 1) / (masks[:, 0].sum((1, 2)) + 1)).log().abs()
    return total + (size_error * known).mean()
