"""What the detector learns from, and its loss."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor
from torchvision.ops import generalized_box_iou_loss

from .augment import PADDING, factor, other_skin, out_of_season, relight, shade, to_tensor
from .labelled import Array, Photo
from .nets import STRIDE, Detector, center_and_size, corners, decode
from .patches import Patch, Props, any_of, cover_boxed, paste

SIDE = 224
# Below 16, PyTorch on one thread takes a slow path for 1×1 convolutions.
BATCH = 16
PROPOSALS = 20
# Photos are kept with typical fruit this large, and cropped at ZOOM times that.
STORED_FRUIT_PX = 50
ZOOM = (0.48, 1.45)
# How often a crop is from a scene, and of foliage alone; and how often a real one is from a loosely labelled photo.
SCENE_SHARE, BARE_SHARE, LOOSE_SHARE = 0.3, 0.1, 0.27
# Foliage is also seen this much closer, as it is when the search for a scale looks for small fruit.
BARE_ZOOM = (1, 3.5)
BARE_TRIES = 6
COVERED_SHARE = 0.55
SHADED_SHARE = 0.3
# How often a crop gains a ball, and a cut-out fruit; and how wide either is.
BALL_SHARE, CUTOUT_SHARE = 0.1, 0.35
HUNG_PX = (22, 75)
# A loose box is about this many times as wide as its fruit, whose true size lies within LOOSE_RANGE of that guess.
LOOSENESS = 1.5
LOOSE_RANGE = (0.75, 1.35)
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
    # Photos of small fruit are not stored enlarged; this zoom brings them to the working size.
    enlargement: float = 1
    # Its boxes say where fruit is, but not how large.
    loose: bool = False


def reduce(
    photos: list[Photo], classes: list[str], fruit_px: float | None = None, loose: bool = False
) -> list[Reduced]:
    """Scales photos to the working size. With one class, every label counts as that class."""
    tightening = 1 / LOOSENESS if loose else 1
    sizes = [tightening * max(label.box[2:] - label.box[:2]) for photo in photos for label in photo.labels]
    typical = float(np.median(sizes or [STORED_FRUIT_PX]))
    reduced = []
    for photo in photos:
        boxes = np.zeros((len(photo.labels), 5), np.float32)
        for row, label in zip(boxes, photo.labels, strict=True):
            known = len(classes) == 1 or label.name in classes
            center = np.tile((label.box[:2] + label.box[2:]) / 2, 2)
            row[:4] = center + tightening * (label.box - center)
            row[4] = IGNORED if label.ignore or not known else classes.index(label.name) if len(classes) > 1 else 0
        own = float(np.median((boxes[:, 2:4] - boxes[:, :2]).max(1))) if len(boxes) else typical
        # Most of the way to the photo's own size: close-ups and wide views both become usable.
        scale = STORED_FRUIT_PX / (fruit_px or own**0.7 * typical**0.3)
        stored = min(scale, 1)
        boxes[:, :4] *= stored
        pixels = cv2.resize(photo.pixels(), None, fx=stored, fy=stored, interpolation=cv2.INTER_AREA)
        true_zoom = 1 if fruit_px else (own / typical) ** 0.7
        reduced.append(Reduced(pixels, boxes, true_zoom, scale / stored, loose))
    return reduced


def cut(
    photo: Reduced, rng: Generator, closer: float = 1, on_fruit: float = 0.6, side: int = SIDE
) -> tuple[Array, Array]:
    """A square of the photo and its boxes. `on_fruit` is the chance that it is aimed at one."""
    zoom = factor(rng, *ZOOM) * np.exp(rng.normal(0, 0.05, 2)) * photo.true_zoom ** rng.uniform(0, 1.2)
    zoom *= photo.enlargement * closer
    size = np.array(photo.pixels.shape[1::-1]) * zoom
    center = rng.uniform(0, 1, 2) * size
    if len(photo.boxes) and rng.random() < on_fruit:
        center = rng.choice(photo.boxes)[:2] * zoom + rng.uniform(-0.45, 0.45, 2) * side
    slack = size - side
    shift = -np.clip(center - side / 2, np.minimum(slack, 0) - 8, np.maximum(slack, 0) + 8)
    for axis, chance in enumerate((0.5, 0.15)):
        if rng.random() < chance:
            zoom[axis], shift[axis] = -zoom[axis], side - shift[axis]
    # OpenCV puts pixel centres, not corners, at whole numbers.
    warp = np.column_stack([np.diag(zoom), shift + (zoom - 1) / 2])
    pixels = cv2.warpAffine(photo.pixels, warp, (side, side), borderValue=PADDING)

    moved = np.sort(photo.boxes[:, :4].reshape(-1, 2, 2) * zoom + shift, axis=1)
    clipped = moved.clip(0, side)
    sides = clipped[:, 1] - clipped[:, 0]
    kept = sides.prod(1) / (moved[:, 1] - moved[:, 0]).prod(1)
    kinds = np.where((kept < 0.2) | (sides.min(1) < 3) | (sides.max(1) < 7), IGNORED, photo.boxes[:, 4])
    return pixels, np.column_stack([clipped.reshape(-1, 4), kinds])[kept > 0]


def cut_bare(photo: Reduced, rng: Generator) -> tuple[Array, Array]:
    """Foliage with no fruit in it, in any season's colours, if the photo has such a place."""
    for _ in range(BARE_TRIES):
        pixels, boxes = cut(photo, rng, max(1, factor(rng, *BARE_ZOOM) / photo.enlargement), on_fruit=0)
        if not len(boxes):
            return out_of_season(pixels, rng), boxes
    return cut(photo, rng)


def hang(pixels: Array, boxes: Array, thing: Patch, rng: Generator) -> tuple[Array, Array]:
    """Adds a round thing and its box, unless it would hide a fruit."""
    diameter = factor(rng, *HUNG_PX)
    center = rng.uniform(0, SIDE, 2)
    box = np.array([*(center - diameter / 2), *(center + diameter / 2), 0]).clip(0, SIDE)
    if ((boxes[:, :2] < box[2:4]) & (boxes[:, 2:4] > box[:2])).all(1).any():
        return pixels, boxes
    return paste(thing, diameter, center, pixels, rng)[0], np.vstack([box, boxes])


def dress(pixels: Array, boxes: Array, props: Props, rng: Generator) -> tuple[Array, Array]:
    # The detector finds balls as it finds fruit. The mask head tells them apart.
    if props.balls and rng.random() < BALL_SHARE:
        pixels, boxes = hang(pixels, boxes, any_of(props.balls, rng), rng)
    if props.fruit and rng.random() < CUTOUT_SHARE:
        cutout = any_of(props.fruit, rng)
        pixels, boxes = hang(pixels, boxes, replace(cutout, pixels=other_skin(cutout.pixels, rng)), rng)
    if props.leaves and rng.random() < COVERED_SHARE:
        pixels, shown = cover_boxed(pixels, boxes, props, rng)
        boxes[shown < 0.2, 4] = IGNORED
    return relight(shade(pixels, rng) if rng.random() < SHADED_SHARE else pixels, rng), boxes


def as_input(pixels: Array, light: str, rng: Generator) -> Array:
    if light == "nir":
        return pixels[..., [3, 3, 3]]
    return pixels[..., [0, 1, 2, 0]] if light == "both" and rng.random() < WITHOUT_NIR else pixels


@dataclass
class Examples:
    real: list[Reduced]
    loose: list[Reduced]
    scenes: list[Reduced]
    props: Props
    light: str

    def crop(self, rng: Generator) -> tuple[Array, Array, bool]:
        """Pixels, boxes, and whether those are loose."""
        draw = rng.random()
        if self.scenes and draw < SCENE_SHARE:
            return *dress(*cut(any_of(self.scenes, rng), rng), Props(), rng), False
        is_bare = bool(self.props.leaves) and draw > 1 - BARE_SHARE
        is_loose = bool(self.loose) and rng.random() < LOOSE_SHARE
        photo = any_of(self.loose if is_loose else self.real, rng)
        pixels, boxes = cut_bare(photo, rng) if is_bare else cut(photo, rng)
        return *dress(pixels, boxes, self.props, rng), is_loose

    def batch(self, rng: Generator) -> tuple[Tensor, Tensor, Tensor]:
        pictures, boxes, loose = zip(*(self.crop(rng) for _ in range(BATCH)), strict=True)
        labels = torch.tensor([-99.0, -99, -98, -98, NOTHING]).repeat(BATCH, max(1, *map(len, boxes)), 1)
        for row, own in zip(labels, boxes, strict=True):
            row[: len(own)] = torch.from_numpy(own)
        return to_tensor([as_input(pixels, self.light, rng) for pixels in pictures]), labels, torch.tensor(loose)


def overlap(a: Tensor, b: Tensor) -> Tensor:
    """IoU of boxes that broadcast against each other."""
    shared = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0).prod(-1)
    return shared / (center_and_size(a)[1].prod(-1) + center_and_size(b)[1].prod(-1) - shared + 1e-6)


def take(rows: Tensor, indices: Tensor) -> Tensor:
    return torch.take_along_dim(rows, indices[..., None], 1)


def lenient(labels: Tensor, found: Tensor, loose: Tensor) -> Tensor:
    """In loosely labelled crops, each label takes the size of the box that was found for it, within reason."""
    center, size = center_and_size(labels[..., :4])
    allowed = center_and_size(found.detach())[1].clamp(LOOSE_RANGE[0] * size, LOOSE_RANGE[1] * size)
    resized = torch.cat([corners(center, allowed), labels[..., 4:]], -1)
    return torch.where(loose[:, None, None], resized, labels)


def proposal_loss(logits: Tensor, boxes: Tensor, cells: Tensor, labels: Tensor, loose: Tensor) -> Tensor:
    """Cells near a box's centre learn that box, and a score that says how well they fit it."""
    center, size = center_and_size(labels[..., :4])
    reach = (0.25 * size).clamp(min=0.75 * STRIDE)
    distance, nearest = ((cells[None, :, None] - center[:, None]) / reach[:, None]).square().sum(-1).min(2)
    wanted = lenient(take(labels, nearest), boxes, loose)
    positive = (distance < 1) & (wanted[..., 4] >= 0)
    counted = (distance > 2) | (wanted[..., 4] != IGNORED)
    quality = positive * (0.3 + 0.7 * overlap(boxes.detach(), wanted[..., :4])) * (1 - 0.2 * distance.clamp(max=1))
    focal = F.binary_cross_entropy_with_logits(logits, quality, reduction="none") * (logits.sigmoid() - quality) ** 2
    # Each fruit weighs about the same, however many cells it covers.
    weight = (STRIDE**2 / take(reach, nearest).prod(-1)).sqrt()
    fit = generalized_box_iou_loss(boxes[positive], wanted[positive][:, :4]) * weight[positive]
    total: Tensor = 2 * (focal * counted).sum() + 1.5 * fit.sum()
    return total / positive.sum().clamp(min=8)


def loss(detector: Detector, pixels: Tensor, labels: Tensor, loose: Tensor) -> Tensor:
    features, proposals = detector.trunk(pixels)
    logits, boxes, cells = decode(proposals)
    with torch.no_grad():
        peaks = F.max_pool2d(proposals[:, :1].float(), 3, 1, 1).flatten(1) == logits
        best = take(boxes, (logits - 20 * ~peaks).topk(PROPOSALS).indices)
        center, size = center_and_size(best[:, : PROPOSALS // 3])
        shaken = corners(center + 0.15 * size * torch.randn_like(size), size * (0.2 * torch.randn_like(size)).exp())
        regions = torch.cat([best, shaken], 1)
        nearest = take(labels, overlap(regions[:, :, None], labels[:, None, :, :4]).argmax(2))
        iou = overlap(regions, lenient(nearest, regions, loose)[..., :4])
    refined = detector.refine(features, regions)
    wanted = lenient(nearest, refined.boxes, loose)
    is_fruit = (wanted[..., 4] >= 0) & (iou > 0.35)
    counted = (wanted[..., 4] != IGNORED) | (iou < 0.1)
    target = is_fruit * ((iou - 0.35) / 0.25).clamp(0, 1)
    scoring = (F.binary_cross_entropy_with_logits(refined.logits, target, reduction="none") * counted).mean()
    fit = generalized_box_iou_loss(refined.boxes[is_fruit], wanted[is_fruit][:, :4]).sum()
    if refined.class_logits.shape[-1]:
        fit += F.cross_entropy(refined.class_logits[is_fruit], wanted[is_fruit][:, 4].long(), reduction="sum")
    refining: Tensor = 1.5 * scoring + fit / is_fruit.sum().clamp(min=8)
    return proposal_loss(logits, boxes, cells, labels, loose) + refining
