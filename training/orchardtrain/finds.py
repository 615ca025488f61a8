"""The detector's own finds in the training photos, right and wrong: what the second look learns from."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from . import detector
from .augment import PADDING, factor, out_of_season, to_tensor
from .labelled import Array
from .loop import mixed_precision
from .nets import Detector, decode
from .patches import PATCH_CONTEXT, any_of

VIEW_PX = 416
PROPOSALS = 16
FIND_PX = 96
LEAST_SCORE = 0.12
# Labellers miss some fruit, so a sure find with no label is more likely fruit than not.
SUREST_FALSE = 0.5
RIGHT_IOU = 0.4
# How often a photo is seen in other colours, and from closer. Both bring out far more false finds.
RECOLOURED_SHARE, CLOSER_SHARE = 0.4, 0.45
# A view has far more edge than a photo, so only this share of the finds within EDGE_PX of it is kept.
KEPT_AT_EDGE, EDGE_PX = 0.3, 10
# Right finds are plenty, so only a view's least sure are kept.
RIGHT_A_VIEW = 3


@dataclass
class Find:
    """A box and its surroundings, at PATCH_CONTEXT times its long side."""

    pixels: Array
    # The box's width and height in those pixels. It is centred.
    size: Array
    score: float


@dataclass
class Finds:
    right: list[Find]
    false: list[Find]
    # The right ones in loosely labelled photos, once more. Those show fruitlets, which are the hardest to tell.
    loose: list[Find]


def view(photo: detector.Reduced, rng: Generator) -> tuple[Array, Array, bool]:
    """Pixels, boxes, and whether those are loose."""
    closer = factor(rng, *detector.BARE_ZOOM) / photo.enlargement if rng.random() < CLOSER_SHARE else 1
    pixels, boxes = detector.cut(photo, rng, max(1, closer), on_fruit=0, side=VIEW_PX)
    return out_of_season(pixels, rng) if rng.random() < RECOLOURED_SHARE else pixels, boxes, photo.loose


@torch.no_grad()
def detect(network: Detector, pictures: list[Array]) -> tuple[Tensor, Tensor]:
    """Each picture's best boxes and their scores, as crates/vision works them out."""
    with mixed_precision(torch.device("cpu")):
        features, proposals = network.trunk(to_tensor(pictures))
        logits, boxes, _ = decode(proposals)
        peaks = F.max_pool2d(proposals[:, :1].float(), 3, 1, 1).flatten(1) == logits
        best = (logits - 20 * ~peaks).topk(PROPOSALS)
        refined = network.refine(features, detector.take(boxes, best.indices))
    return refined.boxes.clamp(0, VIEW_PX), (best.values.sigmoid() * refined.logits.sigmoid()).sqrt()


def cut_out(pixels: Array, box: Array, score: float) -> Find:
    zoom = FIND_PX / (PATCH_CONTEXT * max(*(box[2:] - box[:2]), 4))
    shift = FIND_PX / 2 - zoom * (box[:2] + box[2:]) / 2
    warp = np.column_stack([zoom * np.eye(2), shift + (zoom - 1) / 2])
    return Find(
        cv2.warpAffine(pixels, warp, (FIND_PX, FIND_PX), borderValue=PADDING), zoom * (box[2:] - box[:2]), score
    )


def judged(
    pixels: Array, labels: Array, boxes: Tensor, scores: Tensor, rng: Generator
) -> tuple[list[Find], list[Find]]:
    """A view's right finds and its false ones."""
    right, false = [], []
    for box, score in zip(boxes, scores.tolist(), strict=True):
        at_edge = min(box[:2].min(), VIEW_PX - box[2:].max()) < EDGE_PX
        if score < LEAST_SCORE or (at_edge and rng.random() > KEPT_AT_EDGE):
            continue
        iou = detector.overlap(box, torch.from_numpy(labels[:, :4])).numpy()
        if ((iou > RIGHT_IOU) & (labels[:, 4] >= 0)).any():
            right.append((score, box.numpy()))
        elif not iou.any() and score < SUREST_FALSE:
            false.append(cut_out(pixels, box.numpy(), score))
    right.sort(key=lambda find: find[0])
    return [cut_out(pixels, box, score) for score, box in right[:RIGHT_A_VIEW]], false


def collect(network: Detector, photos: list[detector.Reduced], views: int, rng: Generator) -> Finds:
    network.to(memory_format=torch.channels_last).eval()
    found = Finds([], [], [])
    for _ in range(0, views, detector.BATCH):
        seen = [view(any_of(photos, rng), rng) for _ in range(detector.BATCH)]
        boxes, scores = detect(network, [pixels for pixels, *_ in seen])
        for index, (pixels, labels, is_loose) in enumerate(seen):
            right, false = judged(pixels, labels, boxes[index], scores[index], rng)
            found.right += right
            found.false += false
            if is_loose:
                found.loose += right
    return found
