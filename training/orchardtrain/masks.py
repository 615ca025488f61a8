"""What the mask head learns from, and its loss."""

from functools import partial

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from .augment import PADDING, factor, relight, shade, to_tensor
from .labelled import Array
from .nets import CROP, CROP_CONTEXT, MaskHead
from .patches import PATCH, Patch, covered

BATCH = 48
# How often a fruit is a real one as it is, a real one under pasted leaves, and one from a scene.
SHARES = (0.12, 0.55, 0.33)
SHADED_SHARE = 0.12
OUTWARD = np.array([-1, -1, 1, 1])


def bounds(mask: Array) -> Array:
    x, y, width, height = cv2.boundingRect((mask > 127).astype(np.uint8))
    return np.array([x, y, x + width, y + height], np.float32)


def main_part(mask: Array) -> Array:
    """The bounds of the largest part, without its thin tips."""
    small = cv2.blur(cv2.resize(mask, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), (5, 5)) > 150
    parts, _ = cv2.findContours(small.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not parts:
        return bounds(mask)
    x, y, width, height = cv2.boundingRect(max(parts, key=cv2.contourArea))
    return 2 * np.array([x - 0.5, y - 0.5, x + width + 0.5, y + height + 0.5], np.float32)


def detected_box(whole: Array, visible: Array, rng: Generator) -> Array:
    """A box like the detector's: mostly around the main visible part, and seldom around the whole fruit.

    The head takes a fruit's size partly from its box, so larger boxes here would make all outlines too small.
    """
    box = main_part(visible) if rng.random() < 0.65 else bounds(visible)
    box += (whole - box) * max(0, rng.uniform(-4, 1))
    # Fruit that is small for the detector's scale gets a far looser box.
    slack = rng.normal(0.008, 0.035) + (rng.exponential(0.1) if rng.random() < 0.2 else 0)
    box += (rng.normal(0, 0.03 + 0.2 * abs(slack), 4) + OUTWARD * slack) * max(box[2:] - box[:2])
    return box


def any_turn(rng: Generator) -> Array:
    return np.vstack([cv2.getRotationMatrix2D(((PATCH - 1) / 2,) * 2, rng.uniform(0, 360), 1), [0, 0, 1]])


def resampled(pixels: Array, warp: Array, rng: Generator) -> Array:
    """A crop whose sharpness says little of its zoom. Otherwise the head reads a fruit's size from the blur."""
    doubled = 2 * warp + [0, 0, 0.5]
    large = cv2.warpAffine(pixels, doubled, (2 * CROP, 2 * CROP), borderMode=cv2.BORDER_REFLECT)
    # Positive amounts undo the blur of enlarging.
    amount = min(3, 3 * np.linalg.norm(warp[0, :2]) ** 2) * rng.uniform(0, 1)
    large = cv2.addWeighted(large, 1 + amount, cv2.GaussianBlur(large, (5, 5), 1.2), -amount, 0)
    if rng.random() < 0.5:
        large = cv2.GaussianBlur(large, (0, 0), rng.uniform(0.5, 2.2))
    return cv2.resize(large, (CROP, CROP), interpolation=cv2.INTER_AREA)


def crop(patch: Patch, rng: Generator, elongation: float = 1) -> tuple[Array, Array]:
    """The input, with its box channel, and the whole and visible masks."""
    turn = any_turn(rng)
    if rng.random() < 0.5:
        turn = turn @ [[-1, 0, PATCH - 1], [0, 1, 0], [0, 0, 1]]
    # Only the roundest fruit is known to be unhidden. Squeezed, it stands in for the rest, and for long fruit.
    squeeze = 1 / factor(rng, 1, max(1.08, elongation**1.6))
    turn = any_turn(rng) @ [[squeeze, 0, (1 - squeeze) * (PATCH - 1) / 2], [0, 1, 0], [0, 0, 1]] @ turn
    if patch.at_edge:
        turn = np.eye(3)  # The photo's edge stays upright.
    turned = cv2.warpAffine(patch.masks, turn[:2], (PATCH, PATCH))
    whole = bounds(turned[..., 0])
    box = detected_box(whole, turned[..., 1], rng)
    # A hidden fruit gets a second look, framed on the outline from the first, which may be well off.
    noise = rng.normal(0, 0.05, 4) + OUTWARD * rng.normal(-0.01, 0.06)
    frame = whole + noise * max(whole[2:] - whole[:2]) if rng.random() < 0.3 else box
    zoom = CROP / (CROP_CONTEXT * max(*(frame[2:] - frame[:2]), 8)) * factor(rng, 0.96, 1.04)
    shift = CROP / 2 - zoom * (frame[:2] + frame[2:]) / 2
    warp = np.column_stack([zoom * np.eye(2), shift + (zoom - 1) / 2]) @ turn
    pixels = resampled(patch.pixels, warp, rng)
    pixels = relight(shade(pixels, rng) if rng.random() < SHADED_SHARE else pixels, rng)
    masks = cv2.warpAffine(patch.masks, warp, (CROP, CROP), borderMode=cv2.BORDER_REPLICATE)
    pixels[masks[..., 2] < 128] = PADDING[0]
    x0, y0, x1, y1 = np.rint(box * zoom + np.tile(shift, 2)).clip(0, CROP).astype(int)
    marked = np.zeros((CROP, CROP), np.uint8)
    marked[y0:y1, x0:x1] = 255
    return np.dstack([pixels, marked]), masks[..., :2]


class Examples:
    def __init__(self, real: list[Patch], leaves: list[Patch], pasted: list[Patch], elongation: float) -> None:
        unhidden = [patch for patch in real if patch.whole_known and patch.visible > 0.95]
        self.sources = (partial(pick, real), partial(covered, unhidden, leaves), partial(pick, pasted))
        self.shares = np.multiply(SHARES, [bool(real), bool(unhidden and leaves), bool(pasted)])
        self.elongation = elongation
        if not self.shares.any():
            raise SystemExit("the labels have no outlines: give --start with --mask-steps 0, or paste --scenes")

    def batch(self, rng: Generator) -> tuple[Tensor, Tensor, Tensor]:
        chosen = [self.sources[kind](rng) for kind in rng.choice(len(SHARES), BATCH, p=self.shares / self.shares.sum())]
        inputs, masks = zip(*(crop(patch, rng, self.elongation) for patch in chosen), strict=True)
        return to_tensor(list(inputs)), to_tensor(list(masks)), torch.tensor([patch.whole_known for patch in chosen])


def pick(patches: list[Patch], rng: Generator) -> Patch:
    """Of two fruit, the one nearer to half hidden has more to teach."""
    pair: list[Patch] = [patches[index] for index in rng.integers(len(patches), size=2)]
    return min(pair, key=lambda patch: abs(patch.visible - 0.6))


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
