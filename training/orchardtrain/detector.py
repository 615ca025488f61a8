"""What the detector learns from, and its loss."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor
from torchvision.ops import generalized_box_iou_loss

from .augment import PADDING, factor, relight, shade, to_tensor
from .labelled import Array, Photo
from .nets import STRIDE, Detector, center_and_size, corners, decode
from .patches import Patch, cover_boxed

SIDE = 224
# Below 16, PyTorch on one thread takes a slow path for 1×1 convolutions.
BATCH = 16
PROPOSALS = 20
# Photos are kept with typical fruit this large, and cropped at ZOOM times that.
STORED_FRUIT_PX = 50
ZOOM = (0.48, 1.45)
SCENE_SHARE = 0.3
COVERED_SHARE = 0.55
SHADED_SHARE = 0.3
# How often early fusion trains as it runs when the second camera has failed: with red in place of near-infrared.
WITHOUT_NIR = 0.2
NOTHING, IGNORED = -2, -1


@dataclass
class Reduced:
    pixels: Array
    # x0, y0, x1, y1, class
    boxes: Array
    # The zoom at which its fruit is as large, beside the set's other photos, as it really is.
    true_zoom: float = 1


def reduce(photos: list[Photo], classes: list[str], fruit_px: float | None = None) -> list[Reduced]:
    """Scales photos to the working size. With one class, every label counts as that class."""
    sizes = [max(label.box[2:] - label.box[:2]) for photo in photos for label in photo.labels]
    typical = float(np.median(sizes or [STORED_FRUIT_PX]))
    reduced = []
    for photo in photos:
        boxes = np.zeros((len(photo.labels), 5), np.float32)
        for row, label in zip(boxes, photo.labels, strict=True):
            known = len(classes) == 1 or label.name in classes
            row[:4] = label.box
            row[4] = IGNORED if label.ignore or not known else classes.index(label.name) if len(classes) > 1 else 0
        own = float(np.median((boxes[:, 2:4] - boxes[:, :2]).max(1))) if len(boxes) else typical
        # Most of the way to the photo's own size: close-ups and wide views both become usable.
        scale = STORED_FRUIT_PX / (fruit_px or own**0.7 * typical**0.3)
        boxes[:, :4] *= scale
        pixels = cv2.resize(photo.pixels(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        reduced.append(Reduced(pixels, boxes, 1 if fruit_px else (own / typical) ** 0.7))
    return reduced


def crop(photo: Reduced, leaves: list[Patch], rng: Generator) -> tuple[Array, Array]:
    zoom = factor(rng, *ZOOM) * np.exp(rng.normal(0, 0.05, 2)) * photo.true_zoom ** rng.uniform(0, 1.2)
    size = np.array(photo.pixels.shape[1::-1]) * zoom
    center = rng.uniform(0, 1, 2) * size
    if len(photo.boxes) and rng.random() < 0.6:
        center = rng.choice(photo.boxes)[:2] * zoom + rng.uniform(-0.45, 0.45, 2) * SIDE
    slack = size - SIDE
    shift = -np.clip(center - SIDE / 2, np.minimum(slack, 0) - 8, np.maximum(slack, 0) + 8)
    for axis, chance in enumerate((0.5, 0.15)):
        if rng.random() < chance:
            zoom[axis], shift[axis] = -zoom[axis], SIDE - shift[axis]
    # OpenCV puts pixel centres, not corners, at whole numbers.
    warp = np.column_stack([np.diag(zoom), shift + (zoom - 1) / 2])
    pixels = cv2.warpAffine(photo.pixels, warp, (SIDE, SIDE), borderValue=PADDING)

    moved = np.sort(photo.boxes[:, :4].reshape(-1, 2, 2) * zoom + shift, axis=1)
    cut = moved.clip(0, SIDE)
    sides = cut[:, 1] - cut[:, 0]
    kept = sides.prod(1) / (moved[:, 1] - moved[:, 0]).prod(1)
    kinds = np.where((kept < 0.2) | (sides.min(1) < 3) | (sides.max(1) < 7), IGNORED, photo.boxes[:, 4])
    boxes = np.column_stack([cut.reshape(-1, 4), kinds])[kept > 0]
    if leaves and rng.random() < COVERED_SHARE:
        pixels, shown = cover_boxed(pixels, boxes, leaves, rng)
        boxes[shown < 0.2, 4] = IGNORED
    return relight(shade(pixels, rng) if rng.random() < SHADED_SHARE else pixels, rng), boxes


def as_input(pixels: Array, light: str, rng: Generator) -> Array:
    if light == "nir":
        return pixels[..., [3, 3, 3]]
    return pixels[..., [0, 1, 2, 0]] if light == "both" and rng.random() < WITHOUT_NIR else pixels


def batch(
    real: list[Reduced], scenes: list[Reduced], leaves: list[Patch], light: str, rng: Generator
) -> tuple[Tensor, Tensor]:
    sources = [scenes if scenes and rng.random() < SCENE_SHARE else real for _ in range(BATCH)]
    crops = [crop(source[rng.integers(len(source))], leaves if source is real else [], rng) for source in sources]
    labels = torch.tensor([-99.0, -99, -98, -98, NOTHING]).repeat(BATCH, max(1, *(len(b) for _, b in crops)), 1)
    for row, (_, boxes) in zip(labels, crops, strict=True):
        row[: len(boxes)] = torch.from_numpy(boxes)
    return to_tensor([as_input(pixels, light, rng) for pixels, _ in crops]), labels


def overlap(a: Tensor, b: Tensor) -> Tensor:
    """IoU of boxes that broadcast against each other."""
    shared = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0).prod(-1)
    return shared / (center_and_size(a)[1].prod(-1) + center_and_size(b)[1].prod(-1) - shared + 1e-6)


def take(rows: Tensor, indices: Tensor) -> Tensor:
    return torch.take_along_dim(rows, indices[..., None], 1)


def proposal_loss(logits: Tensor, boxes: Tensor, cells: Tensor, labels: Tensor) -> Tensor:
    """Cells near a box's centre learn that box, and a score that says how well they fit it."""
    center, size = center_and_size(labels[..., :4])
    reach = (0.25 * size).clamp(min=0.75 * STRIDE)
    distance, nearest = ((cells[None, :, None] - center[:, None]) / reach[:, None]).square().sum(-1).min(2)
    wanted = take(labels, nearest)
    positive = (distance < 1) & (wanted[..., 4] >= 0)
    counted = (distance > 2) | (wanted[..., 4] != IGNORED)
    quality = positive * (0.3 + 0.7 * overlap(boxes.detach(), wanted[..., :4])) * (1 - 0.2 * distance.clamp(max=1))
    focal = F.binary_cross_entropy_with_logits(logits, quality, reduction="none") * (logits.sigmoid() - quality) ** 2
    # Each fruit weighs about the same, however many cells it covers.
    weight = (STRIDE**2 / take(reach, nearest).prod(-1)).sqrt()
    fit = generalized_box_iou_loss(boxes[positive], wanted[positive][:, :4]) * weight[positive]
    total: Tensor = 2 * (focal * counted).sum() + 1.5 * fit.sum()
    return total / positive.sum().clamp(min=8)


def loss(detector: Detector, pixels: Tensor, labels: Tensor) -> Tensor:
    features, proposals = detector.trunk(pixels)
    logits, boxes, cells = decode(proposals)
    with torch.no_grad():
        peaks = F.max_pool2d(proposals[:, :1].float(), 3, 1, 1).flatten(1) == logits
        best = take(boxes, (logits - 20 * ~peaks).topk(PROPOSALS).indices)
        center, size = center_and_size(best[:, : PROPOSALS // 3])
        shaken = corners(center + 0.15 * size * torch.randn_like(size), size * (0.2 * torch.randn_like(size)).exp())
        regions = torch.cat([best, shaken], 1)
        iou, nearest = overlap(regions[:, :, None], labels[:, None, :, :4]).max(2)
        wanted = take(labels, nearest)
    refined = detector.refine(features, regions)
    is_fruit = (wanted[..., 4] >= 0) & (iou > 0.35)
    counted = (wanted[..., 4] != IGNORED) | (iou < 0.1)
    target = is_fruit * ((iou - 0.35) / 0.25).clamp(0, 1)
    scoring = (F.binary_cross_entropy_with_logits(refined.logits, target, reduction="none") * counted).mean()
    fit = generalized_box_iou_loss(refined.boxes[is_fruit], wanted[is_fruit][:, :4]).sum()
    if refined.class_logits.shape[-1]:
        fit += F.cross_entropy(refined.class_logits[is_fruit], wanted[is_fruit][:, 4].long(), reduction="sum")
    total: Tensor = proposal_loss(logits, boxes, cells, labels) + 1.5 * scoring + fit / is_fruit.sum().clamp(min=8)
    return total
