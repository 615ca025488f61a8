"""What the mask head learns from, and its loss."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from .augment import PADDING, factor, relight, to_tensor
from .labelled import Array, Photo, draw
from .nets import CROP, CROP_CONTEXT, MaskHead

BATCH = 48
PATCH = 112
PATCH_CONTEXT = 2.8
MAX_PATCHES = 60_000
REAL_SHARE = 0.2


@dataclass
class Patch:
    """One fruit and its surroundings."""

    pixels: Array
    # Whole, visible, and which pixels are inside the photo.
    masks: Array
    whole_known: bool


def patches(photos: list[Photo]) -> list[Patch]:
    found: list[Patch] = []
    for photo in photos:
        outlined = [label for label in photo.labels if label.visible and not label.ignore]
        if not outlined or len(found) >= MAX_PATCHES:
            continue
        pixels = photo.pixels()
        for label in outlined:
            assert label.visible is not None
            points = np.reshape(label.whole[0] if isinstance(label.whole, list) else label.box, (-1, 2))
            low, high = points.min(0), points.max(0)
            side = max(8, round(PATCH_CONTEXT * max(high - low)))
            left, top = np.rint((low + high - side) / 2).astype(int)
            inner = pixels[max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)]
            window = np.full((side, side, 3), PADDING[0], np.uint8)
            inside = np.zeros((side, side), np.uint8)
            place = np.s_[max(-top, 0) : max(-top, 0) + inner.shape[0], max(-left, 0) : max(-left, 0) + inner.shape[1]]
            window[place], inside[place] = inner, 255
            visible = draw(label.visible, left, top, side)
            whole = draw(label.whole, left, top, side) if label.whole else visible
            small, masks = (cv2.resize(a, (PATCH, PATCH), interpolation=cv2.INTER_AREA) for a in (window, cv2.merge([whole, visible, inside])))
            if (masks[..., 1] > 127).sum() > 30:
                found.append(Patch(small, masks, label.whole is not None))
    return found


def bounds(mask: Array) -> Array:
    x, y, width, height = cv2.boundingRect((mask > 127).astype(np.uint8))
    return np.array([x, y, x + width, y + height], np.float32)


def crop(patch: Patch, rng: Generator) -> tuple[Array, Array]:
    """The input, with its box channel, and the whole and visible masks."""
    turn = np.vstack([cv2.getRotationMatrix2D(((PATCH - 1) / 2,) * 2, rng.uniform(0, 360), 1), [0, 0, 1]])
    if rng.random() < 0.5:
        turn = turn @ [[-1, 0, PATCH - 1], [0, 1, 0], [0, 0, 1]]
    if patch.masks[..., 2].min() < 128:
        turn = np.eye(3)  # The photo's edge stays upright.
    turned = cv2.warpAffine(patch.masks, turn[:2], (PATCH, PATCH))
    whole, visible = bounds(turned[..., 0]), bounds(turned[..., 1])
    # People, and so the detector, box anything from the visible part to the whole fruit, a little loosely.
    box = visible + (whole - visible) * max(0, rng.uniform(-0.7, 0.9))
    box += (rng.normal(0, 0.055, 4) + np.array([-1, -1, 1, 1]) * rng.uniform(-0.02, 0.07)) * max(box[2:] - box[:2])
    # A hidden fruit gets a second look, framed on the outline from the first.
    frame = whole + rng.normal(0, 0.06, 4) * max(whole[2:] - whole[:2]) if rng.random() < 0.35 else box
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


def batch(real: list[Patch], scenes: list[Patch], rng: Generator) -> tuple[Tensor, Tensor, Tensor]:
    sources = [real if real and (not scenes or rng.random() < REAL_SHARE) else scenes for _ in range(BATCH)]
    chosen = [source[rng.integers(len(source))] for source in sources]
    inputs, masks = zip(*(crop(patch, rng) for patch in chosen), strict=True)
    return to_tensor(list(inputs)), to_tensor(list(masks)), torch.tensor([patch.whole_known for patch in chosen])


def loss(head: MaskHead, crops: Tensor, masks: Tensor, whole_known: Tensor) -> Tensor:
    logits = F.interpolate(head(crops), scale_factor=2.0, mode="bilinear")
    errors = F.binary_cross_entropy_with_logits(logits, masks, reduction="none")
    known = whole_known.float()
    # Where only the visible part is labelled, the whole is still known to include it.
    whole = errors[:, 0] * torch.maximum(known[:, None, None], (masks[:, 1] > 0.99).float())
    shares = logits.sigmoid()
    shared, areas = (shares * masks).sum((2, 3)), (shares + masks).sum((2, 3))
    missed = 1 - shared / (areas - shared + 1)
    total: Tensor = 4 * whole.mean() + 2 * errors[:, 1].mean() + (missed[:, 0] * known).mean() + 0.3 * missed[:, 1].mean()
    return total
