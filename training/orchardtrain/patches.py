"""Single fruit with their surroundings: what the mask head's crops are cut from."""

from dataclasses import dataclass, field, replace
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from .augment import PADDING, factor, other_skin
from .labelled import Array, Photo, draw

T = TypeVar("T")
PATCH = 144
PATCH_CONTEXT = 2.4
DIAMETER = PATCH / PATCH_CONTEXT
MAX_PATCHES = 30_000
LEAST_VISIBLE = 0.22
MOST_COVERS = 5
# How often what is pasted is tape, wood or the like instead of a leaf: over a fruit, and away from any.
CLUTTER_OVER, CLUTTER_AWAY = 0.12, 0.6


@dataclass
class Patch:
    pixels: Array
    # Whole, visible, and which pixels are inside the photo.
    masks: Array
    whole_known: bool

    def __post_init__(self) -> None:
        whole, visible, inside, _ = cv2.mean(self.masks)
        self.visible, self.at_edge = visible / max(whole, 1e-3), inside < 254


@dataclass
class Props:
    """What can be pasted into a photo."""

    leaves: list[Patch] = field(default_factory=list)
    clutter: list[Patch] = field(default_factory=list)
    balls: list[Patch] = field(default_factory=list)
    # Unhidden, so that each can be cut out whole.
    fruit: list[Patch] = field(default_factory=list)

    def screen(self, rng: Generator, clutter_share: float) -> Patch:
        """Something to hang in front of fruit."""
        return any_of(self.clutter if self.clutter and rng.random() < clutter_share else self.leaves, rng)


def any_of(choices: list[T], rng: Generator) -> T:
    return choices[rng.integers(len(choices))]


def unhidden(fruit: list[Patch]) -> list[Patch]:
    return [patch for patch in fruit if patch.whole_known and patch.visible > 0.95]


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
            layers = (window, cv2.merge([whole, visible, inside]))
            small, masks = (cv2.resize(layer, (PATCH, PATCH), interpolation=cv2.INTER_AREA) for layer in layers)
            if (masks[..., 1] > 127).sum() > 30:
                found.append(Patch(small, masks, label.whole is not None))
    return found


def paste(thing: Patch, length: float, center: Array, pixels: Array, rng: Generator) -> tuple[Array, Array]:
    """The picture with a thing laid on it, `length` pixels long, and how much that covers each pixel."""
    middle, size = (PATCH - 1) / 2, pixels.shape[1::-1]
    warp = cv2.getRotationMatrix2D((middle, middle), rng.uniform(0, 360), length * PATCH_CONTEXT / PATCH)
    warp[:, 2] = warp[:, 2] + center - middle
    cover = cv2.warpAffine(thing.masks[..., 1].astype(np.float32) / 255, warp, size)
    if rng.random() < 0.4:
        shadow = cv2.GaussianBlur(np.roll(cover, rng.integers(-7, 8, 2), (0, 1)), (0, 0), factor(rng, 0.5, 2.5))
        pixels = cv2.blendLinear(pixels, cv2.convertScaleAbs(pixels, alpha=rng.uniform(0.35, 0.8)), 1 - shadow, shadow)
    lit = cv2.convertScaleAbs(cv2.warpAffine(thing.pixels, warp, size), alpha=factor(rng, 0.55, 1.25))
    return cv2.blendLinear(pixels, lit, 1 - cover, cover), cover


def around(center: Array | float, reach: float, rng: Generator) -> Array:
    angle = rng.uniform(0, 2 * np.pi)
    place: Array = np.array([np.cos(angle), np.sin(angle)]) * reach + center
    return place


def cover_boxed(pixels: Array, boxes: Array, props: Props, rng: Generator) -> tuple[Array, Array]:
    """Lays leaves over some boxed fruit, and as many elsewhere. Returns the share of each that still shows.

    Each box shrinks to what shows of the ellipse in it.
    """
    clear, shares = np.ones(pixels.shape[:2], np.float32), np.ones(len(boxes))
    for box in boxes[rng.permutation(len(boxes))[:2]]:
        size, center = max(box[2:4] - box[:2]), (box[:2] + box[2:4]) / 2
        over = [around(center, size * rng.uniform(0.1, 0.75), rng) for _ in range(rng.integers(1, 3))]
        placed = [(props.screen(rng, CLUTTER_OVER), place) for place in over]
        for thing, place in [*placed, (props.screen(rng, CLUTTER_AWAY), rng.uniform(0, len(pixels), 2))]:
            pixels, cover = paste(thing, size * factor(rng, 0.6, 1.6), place, pixels, rng)
            clear *= 1 - cover
    for index, box in enumerate(boxes):
        x0, y0, x1, y1 = np.rint(box[:4]).astype(int)
        shown = clear[y0:y1, x0:x1] > 0.5
        if not shown.all():
            ellipse = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, shown.shape[::-1])
            shares[index] = (shown * ellipse).sum() / ellipse.sum()
            x, y, width, height = cv2.boundingRect(shown * ellipse)
            box[:4] = (x0 + x, y0 + y, x0 + x + width, y0 + y + height) if width else box[:4]
    return pixels, shares


def reskinned(patch: Patch, rng: Generator) -> Patch:
    skin = patch.masks[..., 1].astype(np.float32) / 255
    return replace(patch, pixels=cv2.blendLinear(patch.pixels, other_skin(patch.pixels, rng), 1 - skin, skin))


def laid_on(thing: Patch, ground: Patch, rng: Generator) -> Patch:
    """A drawn thing in the middle of real foliage."""
    cover = thing.masks[..., 1].astype(np.float32) / 255
    lit = cv2.convertScaleAbs(thing.pixels, alpha=factor(rng, 0.7, 1.35))
    return replace(thing, pixels=cv2.blendLinear(ground.pixels, lit, 1 - cover, cover))


def covered(patch: Patch, props: Props, least_wanted: float, rng: Generator) -> Patch:
    """An unhidden fruit under pasted leaves and fruit. Unlike a scene's fruit, it keeps its true, soft edge."""
    pixels = patch.pixels
    visible = patch.masks[..., 1].astype(np.float32)
    if rng.random() < 0.3:
        # Deep in the canopy a fruit is far darker than the leaves before it, and in the sun far brighter.
        pixels = cv2.convertScaleAbs(pixels, alpha=factor(rng, 0.5, 1.6))
    area = visible.sum()
    wanted = rng.uniform(least_wanted, 1.1) * area
    for _ in range(MOST_COVERS):
        if visible.sum() < wanted:
            break
        if props.fruit and rng.random() < 0.12:
            thing, size, reach = any_of(props.fruit, rng), factor(rng, 0.8, 1.25), rng.uniform(0.5, 1)
        else:
            thing, size, reach = props.screen(rng, CLUTTER_OVER / 2), factor(rng, 0.6, 2.2), rng.uniform(0, 0.9)
        pasted, cover = paste(thing, size * DIAMETER, around(PATCH / 2, reach * DIAMETER, rng), pixels, rng)
        if (left := visible * (1 - cover)).sum() > LEAST_VISIBLE * area:
            pixels, visible = pasted, left
    masks = patch.masks.copy()
    masks[..., 1] = visible
    return Patch(pixels, masks, True)
