"""Things that hang in orchards and that no labelled set has, drawn as patches to paste."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from .augment import factor
from .labelled import Array
from .patches import DIAMETER, PATCH, Patch

# Each pixel's place, in radii from the patch's centre.
Y, X = (np.mgrid[:PATCH, :PATCH].astype(np.float32) - (PATCH - 1) / 2) / (DIAMETER / 2)
REACH = np.hypot(X, Y)
ANGLE = np.arctan2(Y, X)
WHITE = (228, 228, 235)
REDS = ((205, 30, 40), (165, 25, 45), (225, 70, 60), (190, 75, 60), (230, 100, 110))
INKS = (*REDS, *REDS, (235, 120, 30), (225, 205, 50), (40, 100, 200), (230, 90, 150), (60, 170, 90), WHITE)
BARKS = ((95, 75, 58), (60, 50, 45), (150, 130, 110), (165, 105, 70), (170, 170, 168), (205, 180, 150), (130, 70, 70))
AUTUMN = ((200, 170, 50), (190, 110, 40), (160, 50, 45), (120, 80, 50), (170, 180, 80), (130, 60, 90))
RED_SKINS = ((200, 35, 60), (165, 40, 80), (225, 70, 90), (140, 25, 45), (215, 45, 45), (150, 55, 100))
SKINS = (*RED_SKINS, (85, 105, 85), (125, 145, 120), (110, 115, 80), (150, 165, 135))
WHITE_BALL_SHARE = 0.35


def noise(rng: Generator, across: int, down: int | None = None) -> Array:
    """Smooth noise with a standard deviation near 1, and so many bumps each way."""
    coarse = rng.normal(0, 1, (down or across, across)).astype(np.float32)
    return cv2.resize(coarse, (PATCH, PATCH), interpolation=cv2.INTER_CUBIC)


def mix(first: object, second: object, share: Array | float) -> Array:
    weight = np.clip(share, 0, 1)[..., None]
    mixed: Array = np.asarray(first) * (1 - weight) + np.asarray(second) * weight
    return mixed


def one_of(colours: tuple[tuple[int, int, int], ...], rng: Generator) -> Array:
    colour: Array = rng.choice(colours) * np.exp(rng.normal(0, 0.06, 3))
    return colour


def finished(colour: Array, light: Array, depth: Array, rng: Generator) -> Patch:
    """`depth` is how far inside the thing's edge each pixel lies, in radii."""
    softness = factor(rng, 0.5, 1.4)
    pixels = cv2.GaussianBlur(np.clip(colour * light[..., None], 0, 255).astype(np.uint8), (0, 0), softness)
    mask = (np.clip(0.5 + depth * DIAMETER / 2 / (2 * softness), 0, 1) * 255).astype(np.uint8)
    return Patch(pixels, cv2.merge([mask, mask, np.full_like(mask, 255)]), True)


def dapples(rng: Generator) -> Array:
    """Leaves' shadows, on half of all things."""
    shadow = np.clip(noise(rng, int(rng.integers(4, 10))) * factor(rng, 1, 8), 0, 1)
    light: Array = 1 - shadow * max(0, rng.uniform(-0.55, 0.55))
    return light


def ball(rng: Generator) -> Patch:
    """A tennis ball or a white one, as hung for scale."""
    normals = np.dstack([X, Y, np.sqrt(np.clip(1 - REACH**2, 0, 1))]) / np.maximum(REACH, 1)[..., None]
    sun = rng.normal((0, 0, 0.7), 0.6)
    ambient = rng.uniform(0.45, 0.9)
    light = ambient + (1 - ambient) * np.clip(normals @ sun / np.linalg.norm(sun), 0, 1)
    light *= dapples(rng) * factor(rng, 0.85, 1.4)
    if rng.random() < WHITE_BALL_SHARE:
        return finished(mix((215, 225, 250), (238, 236, 232), rng.random()), light, 1 - REACH, rng)
    felt = mix((150, 225, 80), (215, 235, 60), rng.random())
    felt = mix(felt, (200, 232, 150), rng.uniform(-0.2, 0.9))
    x, y, z = np.moveaxis(normals @ np.linalg.qr(rng.normal(0, 1, (3, 3)))[0], 2, 0)
    seam = np.exp(-(((z - 1.1 * (x * x - y * y)) / rng.uniform(0.04, 0.1)) ** 2))
    colour = mix(felt, rng.choice([WHITE, WHITE, (120, 150, 80)]), seam * rng.uniform(0.2, 1))
    if rng.random() < 0.6:
        lettering = (np.abs(x) < 0.65) & (np.abs(y) < rng.uniform(0.12, 0.3)) & (noise(rng, 56) > -0.1)
        colour = mix(colour, (30, 50, 35), lettering * rng.uniform(0.4, 1))
    if rng.random() < 0.5:
        string = np.abs(normals @ np.array([1, 0, rng.normal(0, 0.6)])) < rng.uniform(0.025, 0.06)
        colour = mix(colour, (30, 60, 45), string * rng.uniform(0.5, 1))
    return finished(colour, light * (1 + noise(rng, 70) * rng.uniform(0, 0.035)), 1 - REACH, rng)


def band(rng: Generator, half_width: float, wobble: float) -> Array:
    depth: Array = half_width * (1 + wobble * noise(rng, 6, 1)) - np.abs(Y + wobble * noise(rng, 4, 1))
    return depth


def tape(rng: Generator) -> Patch:
    """Marking tape, plain or striped, or a tag."""
    ink = one_of(INKS, rng)
    stripes = np.sin((X + Y * rng.uniform(-1, 1)) * factor(rng, 1.2, 3.5) + rng.normal(1.5, 0.6))
    colour = mix(WHITE if rng.random() < 0.7 else ink, ink, 0.5 + 8 * stripes)
    creases = 1 + noise(rng, int(rng.integers(3, 14)), int(rng.integers(3, 20))) * rng.uniform(0.03, 0.2)
    depth = np.minimum(band(rng, factor(rng, 0.2, 0.8), rng.uniform(0, 0.25)), rng.uniform(0.8, 5) - np.abs(X))
    return finished(colour, creases * dapples(rng), depth, rng)


def wood(rng: Generator) -> Patch:
    """A branch or pole; some have a band of paint or a cap of snow."""
    half_width = factor(rng, 0.2, 1.3)
    colour = one_of(BARKS, rng)
    if rng.random() < 0.45:
        painted = rng.uniform(0.5, 1.4) - np.abs(X) + noise(rng, 12) * rng.uniform(0, 0.25)
        colour = mix(colour, one_of(INKS, rng), painted * factor(rng, 2, 20))
    grain = noise(rng, 10, 60) * rng.uniform(0.02, 0.15) + noise(rng, 8) * 0.08
    rounding = 1.1 - 0.5 * np.clip(Y / half_width - rng.uniform(-0.5, 0.5), -1.2, 1.2) ** 2
    return finished(colour, (rounding + grain) * dapples(rng), band(rng, half_width, rng.uniform(0, 0.15)), rng)


def blossom(rng: Generator) -> Patch:
    petals = np.abs(np.cos(2.5 * ANGLE))
    colour = mix(WHITE, (230, 140, 175), rng.uniform(-0.4, 1) + 0.25 * noise(rng, 9))
    colour = mix(colour, (190, 180, 70), 2.5 - 9 * REACH + 0.5 * noise(rng, 50))
    light = 0.8 + 0.25 * petals**0.5 + 0.07 * noise(rng, 14)
    return finished(colour, light, 0.55 + 0.45 * petals**0.6 + 0.07 * noise(rng, 10) - REACH, rng)


def glare(rng: Generator) -> Patch:
    """A lump of snow, or a gap of sky."""
    colour = mix((250, 250, 252), (140, 180, 240), rng.uniform(-0.6, 1))
    ragged = 0.22 * noise(rng, int(rng.integers(6, 12))) + 0.08 * noise(rng, 25)
    return finished(colour, 1 + noise(rng, 12) * rng.uniform(0, 0.08), 0.85 + ragged - REACH, rng)


def withered(leaf: Patch, rng: Generator) -> Patch:
    """A real leaf in the colours of autumn or of blight."""
    grey = cv2.cvtColor(leaf.pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    light = grey / (cv2.mean(grey, leaf.masks[..., 1])[0] + 1)
    colour = mix(one_of(AUTUMN, rng), one_of(AUTUMN, rng), 0.5 * noise(rng, 8))
    return Patch(np.clip(colour * light[..., None], 0, 255).astype(np.uint8), leaf.masks, leaf.whole_known)


def plain_skinned(fruit: Patch, rng: Generator) -> Patch:
    """A fruit of one even colour, as a cheap camera shows it: easy to take for tape if red, or for a ball if green."""
    skin = fruit.masks[..., 1].astype(np.float32) / 255
    grey = fruit.pixels.max(2).astype(np.float32)
    spread = factor(rng, 1, 6)
    smooth = cv2.GaussianBlur(grey * skin, (0, 0), spread) / (cv2.GaussianBlur(skin, (0, 0), spread) + 1e-3)
    light = (smooth / (cv2.mean(grey, fruit.masks[..., 1])[0] + 1)) ** rng.uniform(0.5, 1.5) * factor(rng, 0.65, 1.2)
    painted = np.clip(one_of(SKINS, rng) * light[..., None], 0, 255).astype(np.uint8)
    return replace(fruit, pixels=cv2.blendLinear(fruit.pixels, painted, 1 - skin, skin))


def sunlit(thing: Patch, rng: Generator) -> Patch:
    """Partly or wholly burnt out."""
    sun = np.clip(0.5 + noise(rng, int(rng.integers(4, 9))) * factor(rng, 0.3, 2), 0, 1)[..., None]
    pixels = thing.pixels * (1 + sun * rng.uniform(0, 0.6)) + sun * rng.uniform(0, 60)
    return replace(thing, pixels=np.clip(pixels, 0, 255).astype(np.uint8))


def clutter(leaves: list[Patch], count: int, rng: Generator) -> list[Patch]:
    """Things that are neither fruit nor ball."""
    kinds: list[Callable[[Generator], Patch]] = [tape, tape, tape, wood, wood, blossom, glare]
    if leaves:
        kinds += [lambda rng: withered(leaves[rng.integers(len(leaves))], rng)] * 2
    return [kinds[index % len(kinds)](rng) for index in range(count)]
