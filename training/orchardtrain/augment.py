"""Changes of camera and light, so that a model holds in orchards that it has not seen."""

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from .labelled import Array
from .nets import GREY

PADDING = (round(GREY * 255),) * 4
LUMA = np.array([[0.3, 0.55, 0.15]] * 3)
LEVELS = np.linspace(0, 1, 256)
# How far each colour's gain strays, as a logarithm: usually, and when the camera's white balance has failed.
USUAL_CAST, STRONG_CAST = 0.06, 0.17
STRONG_CAST_SHARE = 0.12


def factor(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def relight(pixels: Array, rng: Generator) -> Array:
    if pixels.shape[2] == 4:
        colour, nir = relight(pixels[..., :3], rng), relight(pixels[..., [3, 3, 3]], rng)
        return np.dstack([colour, nir[..., 1]])
    saturation = factor(rng, 0.5, 1.3)
    mixing = saturation * np.eye(3) + (1 - saturation) * LUMA
    crosstalk = rng.normal(0, 0.09, (3, 3))
    mixing += crosstalk - crosstalk.mean(1, keepdims=True)
    cast = STRONG_CAST if rng.random() < STRONG_CAST_SHARE else USUAL_CAST
    pixels = cv2.transform(np.ascontiguousarray(pixels), mixing * np.exp(rng.normal(0, cast, (3, 1))))
    curve = LEVELS ** factor(rng, 0.7, 2.1)
    curve += rng.uniform(-0.3, 0.7) * (curve * curve * (3 - 2 * curve) - curve)
    haze = rng.uniform(0, 1) ** 3 * 0.2
    curve = haze + (1 - haze) * curve * factor(rng, 0.65, 1.25)
    pixels = cv2.LUT(pixels, np.clip(curve * 255, 0, 255).astype(np.uint8))
    # Negative amounts sharpen, as many cameras do.
    softness = rng.uniform(-1.2, 0.7)
    return cv2.addWeighted(pixels, 1 - softness, cv2.GaussianBlur(pixels, (3, 3), 0), softness, 0)


def turn_hue(pixels: Array, degrees: float, saturation: float = 1) -> Array:
    """Negative turns take green through yellow to red."""
    turn = cv2.Rodrigues(np.full(3, np.radians(degrees) / np.sqrt(3)))[0]
    return cv2.transform(pixels, (saturation * np.eye(3) + (1 - saturation) * LUMA) @ turn)


def out_of_season(pixels: Array, rng: Generator) -> Array:
    """Foliage as in autumn, in winter or through a failing camera."""
    return turn_hue(pixels, rng.uniform(-150, 30), factor(rng, 0.4, 1.6))


def other_skin(pixels: Array, rng: Generator) -> Array:
    """A fruit of another variety or age, or in other light: deep in the canopy it is far darker than the leaves."""
    red, green, _, _ = cv2.mean(pixels[len(pixels) // 3 : -len(pixels) // 3, len(pixels) // 3 : -len(pixels) // 3])
    degrees = rng.uniform(-20, 70) if red > 1.25 * green else rng.uniform(-80, 25)
    turned = turn_hue(pixels, degrees * rng.random(), factor(rng, 0.55, 1.15))
    return cv2.convertScaleAbs(turned, alpha=factor(rng, 0.35, 1.4))


def shade(pixels: Array, rng: Generator) -> Array:
    """Hard sun leaves parts of a canopy nearly black, and burns others out."""
    field = cv2.resize(rng.normal(0, 1, (rng.integers(3, 8),) * 2), pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    shadow = np.clip(field * factor(rng, 1.5, 12) + 0.5, 0, 1).astype(np.float32)
    sunlit = cv2.convertScaleAbs(pixels, alpha=max(1, factor(rng, 0.5, 2)))
    return cv2.blendLinear(sunlit, cv2.convertScaleAbs(pixels, alpha=factor(rng, 0.3, 0.7)), 1 - shadow, shadow)


def to_tensor(pictures: list[Array]) -> Tensor:
    """Channels last in memory, which convolves fastest on a CPU."""
    return torch.from_numpy(np.stack(pictures)).float().div_(255).permute(0, 3, 1, 2)
