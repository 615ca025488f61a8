"""What the mask head learns from, and its loss."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from .augment import PADDING, factor, relight, shade, to_tensor
from .finds import Finds
from .labelled import Array
from .nets import CROP, CROP_CONTEXT, VISIBLE_SPLIT, WHOLE_SPLIT, Kind, MaskHead, unpacked
from .patches import DIAMETER, PATCH, Patch, Props, any_of, around, covered, laid_on, paste, reskinned
from .things import plain_skinned, sunlit

# A batch has two crops of each of OUTLINED things, and BOXED more that have no outline.
OUTLINED, BOXED = 17, 14
# How often an outlined thing is a real fruit as it is, one under pasted leaves, one from a scene, and a ball.
SHARES = (0.12, 0.56, 0.25, 0.07)
# How often a box is one of the detector's right finds, and one of its false ones. The rest are on drawn things.
RIGHT_SHARE, FALSE_SHARE = 0.33, 0.47
# In the harder batches this many of the outlined things are lookalikes, and this share of those are balls.
LOOKALIKES, SUNLIT_BALL_SHARE = 4, 0.2
# They also have this many more right finds from the loosely labelled photos.
FRUITLETS = 4
SHADED_SHARE = 0.12
RESKINNED_SHARE = 0.3
REFRAMED_SHARE = 0.35
# The most that a round fruit's length exceeds its width.
USUAL_SQUEEZE = 1.11
# Weights in the loss.
STEADINESS = 0.7
VERDICT_WEIGHT = 1.2
OUTLINED_FRUIT_WEIGHT = 0.4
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


@dataclass
class Crop:
    # Red, green, blue and the box.
    pixels: Array
    kind: Kind
    # The whole mask and the visible one, where it has been outlined.
    masks: Array | None = None
    # The crop's area for each of the patch's.
    magnification: float = 1


def framing(frame: Array, rng: Generator) -> Array:
    """The matrix that takes the surroundings of a box to a crop, for pixels' corners."""
    zoom = CROP / (CROP_CONTEXT * max(*(frame[2:] - frame[:2]), 8)) * factor(rng, 0.93, 1.07)
    return np.column_stack([zoom * np.eye(2), CROP / 2 - zoom * (frame[:2] + frame[2:]) / 2])


def for_centres(warp: Array) -> Array:
    """OpenCV puts pixel centres, not corners, at whole numbers."""
    shifted: Array = warp + np.array([0, 0, (warp[0, 0] - 1) / 2])
    return shifted


def lit(pixels: Array, rng: Generator) -> Array:
    return relight(shade(pixels, rng) if rng.random() < SHADED_SHARE else pixels, rng)


def with_box(pixels: Array, box: Array, framed: Array) -> Array:
    """Each pixel of the fourth channel says how much of it is in the box, so that no outline jumps as the box moves."""
    low, high = box.reshape(2, 2) * framed[0, 0] + framed[:, 2]
    starts = np.arange(CROP)[:, None]
    columns, rows = (np.minimum(high, starts + 1) - np.maximum(low, starts)).clip(0, 1).T
    return cv2.merge([pixels, np.outer(255 * rows, columns).astype(np.uint8)])


def squeezed(patch: Patch, elongation: float, rng: Generator) -> Array:
    """Only the roundest fruit is known to be unhidden. Squeezed, it stands in for the rest, and for long fruit."""
    squeeze = 1 / factor(rng, 1, max(USUAL_SQUEEZE, elongation**1.6))
    squeezing = np.array([[squeeze, 0, (1 - squeeze) * (PATCH - 1) / 2], [0, 1, 0], [0, 0, 1]])
    return np.eye(3) if patch.at_edge else squeezing @ any_turn(rng)


def crop(patch: Patch, kind: Kind, shape: Array, rng: Generator) -> Crop:
    """One look at a patch, which `shape` deforms."""
    # The photo's edge stays upright.
    turn = shape if patch.at_edge else any_turn(rng) @ shape
    if rng.random() < 0.5:
        turn = np.array([[-1, 0, PATCH - 1], [0, 1, 0], [0, 0, 1]]) @ turn
    turned = cv2.warpAffine(patch.masks, turn[:2], (PATCH, PATCH), flags=cv2.INTER_NEAREST)
    whole = bounds(turned[..., 0])
    box = detected_box(whole, turned[..., 1], rng)
    # A hidden fruit gets another look, framed on the outline from the first, which may be well off.
    noise = rng.normal(0, 0.05, 4) + OUTWARD * rng.normal(-0.01, 0.06)
    framed = framing(whole + noise * max(whole[2:] - whole[:2]) if rng.random() < REFRAMED_SHARE else box, rng)
    warp = for_centres(framed) @ turn
    pixels = lit(resampled(patch.pixels, warp, rng), rng)
    masks = cv2.warpAffine(patch.masks, warp, (CROP, CROP), borderMode=cv2.BORDER_REPLICATE)
    if patch.at_edge:
        pixels[masks[..., 2] < 128] = PADDING[0]
    return Crop(with_box(pixels, box, framed), kind, np.stack(cv2.split(masks)[:2]), framed[0, 0] ** 2)


def crop_around(pixels: Array, size: Array, kind: Kind, rng: Generator) -> Crop:
    """One look at a box of this size in the middle of a picture."""
    if rng.random() < 0.5:
        pixels, size = cv2.transpose(pixels), size[::-1]
    if (flip := int(rng.integers(-1, 3))) < 2:
        pixels = cv2.flip(pixels, flip)
    box = len(pixels) / 2 + OUTWARD * np.tile(size, 2) / 2 + rng.normal(0, 0.04, 4) * max(size)
    growth = rng.uniform(0, 0.25, 4) * max(size) if rng.random() < REFRAMED_SHARE / 2 else 0
    framed = framing(box + OUTWARD * growth, rng)
    plain = resampled(pixels, for_centres(framed), rng)
    beyond_photo = cv2.morphologyEx(cv2.inRange(plain, PADDING[:3], PADDING[:3]), cv2.MORPH_OPEN, np.ones((2, 2)))
    return Crop(with_box(cv2.copyTo(plain, beyond_photo, lit(plain, rng)), box, framed), kind)


class Examples:
    def __init__(self, real: list[Patch], pasted: list[Patch], props: Props, finds: Finds, elongation: float) -> None:
        self.real, self.pasted, self.props, self.finds, self.elongation = real, pasted, props, finds, elongation
        shares = np.multiply(SHARES, [bool(real), bool(props.fruit and props.leaves), bool(pasted), 1])
        if not shares[:-1].any():
            raise SystemExit("the labels have no outlines: give --start with --mask-steps 0, or paste --scenes")
        self.shares = shares / shares.sum()
        self.grounds = props.leaves or real or pasted

    def outlined(self, rng: Generator) -> tuple[Patch, Kind]:
        match rng.choice(len(SHARES), p=self.shares):
            case 0:
                return pick(self.real, rng), Kind.FRUIT
            case 1:
                fruit = any_of(self.props.fruit, rng)
                fruit = reskinned(fruit, rng) if rng.random() < RESKINNED_SHARE else fruit
                return covered(fruit, self.props, 0.38, rng), Kind.FRUIT
            case 2:
                return pick(self.pasted, rng), Kind.FRUIT
        ball = laid_on(any_of(self.props.balls, rng), any_of(self.grounds, rng), rng)
        return covered(ball, self.props, 0.75, rng) if self.props.leaves else ball, Kind.BALL

    def lookalike(self, rng: Generator) -> tuple[Patch, Kind]:
        """A fruit that looks drawn, or a ball that does not."""
        fruit = self.props.fruit if self.props.fruit and rng.random() < 0.6 else self.real or self.pasted
        if rng.random() < SUNLIT_BALL_SHARE:
            patch, kind = laid_on(sunlit(any_of(self.props.balls, rng), rng), any_of(self.grounds, rng), rng), Kind.BALL
        else:
            patch, kind = plain_skinned(any_of(fruit, rng), rng), Kind.FRUIT
        is_clear = patch.whole_known and patch.visible > 0.95
        return covered(patch, self.props, 0.6, rng) if is_clear and self.props.leaves else patch, kind

    def drawn(self, rng: Generator) -> Crop:
        """Tape, paint or the like, boxed as the detector might box a piece of it."""
        thing = laid_on(any_of(self.props.clutter, rng), any_of(self.grounds, rng), rng)
        turn = any_turn(rng)[:2]
        pixels = cv2.warpAffine(thing.pixels, turn, (PATCH, PATCH), borderMode=cv2.BORDER_REFLECT)
        if self.props.leaves and rng.random() < 0.5:
            place = around(PATCH / 2, DIAMETER * rng.uniform(0.5, 1), rng)
            pixels, _ = paste(any_of(self.props.leaves, rng), DIAMETER * factor(rng, 0.6, 1.5), place, pixels, rng)
        return crop_around(pixels, DIAMETER * rng.uniform(0.55, 1.1, 2), Kind.NEITHER, rng)

    def boxed(self, rng: Generator) -> Crop:
        draw = rng.random()
        if self.finds.right and draw < RIGHT_SHARE:
            find = any_of(self.finds.right, rng)
            return crop_around(find.pixels, find.size, Kind.FRUIT, rng)
        if self.finds.false and draw > 1 - FALSE_SHARE:
            find = max((any_of(self.finds.false, rng) for _ in range(2)), key=lambda find: find.score)
            return crop_around(find.pixels, find.size, Kind.NEITHER, rng)
        return self.drawn(rng)

    def batch(self, rng: Generator, harder: bool = False) -> tuple[Tensor, ...]:
        """First two looks at each outlined thing, side by side; then boxes that only the second look learns from."""
        outlined, whole_known = [], []
        for index in range(OUTLINED):
            patch, kind = self.lookalike(rng) if harder and index < LOOKALIKES else self.outlined(rng)
            shape = squeezed(patch, self.elongation, rng) if kind == Kind.FRUIT else np.eye(3)
            outlined += [crop(patch, kind, shape, rng) for _ in range(2)]
            whole_known += [patch.whole_known] * 2
        crops = outlined + [self.boxed(rng) for _ in range(BOXED)]
        if harder and self.finds.loose:
            fruitlets = [any_of(self.finds.loose, rng) for _ in range(FRUITLETS)]
            crops += [crop_around(find.pixels, find.size, Kind.FRUIT, rng) for find in fruitlets]
        return (
            to_tensor([one.pixels for one in crops]),
            torch.tensor([one.kind for one in crops]),
            torch.from_numpy(np.stack([one.masks for one in outlined if one.masks is not None])).float().div_(255),
            torch.tensor(whole_known),
            torch.tensor([one.magnification for one in outlined], dtype=torch.float32),
        )


def pick(patches: list[Patch], rng: Generator) -> Patch:
    """Of two fruit, the one nearer to half hidden has more to teach."""
    return min((any_of(patches, rng) for _ in range(2)), key=lambda patch: abs(patch.visible - 0.6))


def missed(logits: Tensor, mask: Tensor) -> Tensor:
    """One less each mask's soft IoU."""
    shares = logits.sigmoid()
    shared = (shares * mask).sum((1, 2))
    missing: Tensor = 1 - shared / ((shares + mask).sum((1, 2)) - shared + 1)
    return missing


def outline_loss(packed: Tensor, masks: Tensor, whole_known: Tensor, magnification: Tensor) -> Tensor:
    whole, visible = unpacked(packed.float().contiguous())
    true_whole = masks[:, 0]
    true_visible = F.avg_pool2d(masks[:, 1], WHOLE_SPLIT // VISIBLE_SPLIT)
    known = whole_known.float()
    # Where only the visible part is labelled, the whole is still known to include it.
    counted = torch.maximum(known[:, None, None], (masks[:, 1] > 0.99).float())
    shape = (
        4 * F.binary_cross_entropy_with_logits(whole, true_whole, counted) + (missed(whole, true_whole) * known).mean()
    )
    showing = 2 * F.binary_cross_entropy_with_logits(visible, true_visible) + 0.3 * missed(visible, true_visible).mean()
    # The radius is what the product measures. The steeper curve comes near the area within the outline.
    area = (2 * whole).sigmoid().sum((1, 2)) + 1
    size = ((area / (true_whole.sum((1, 2)) + 1)).log().abs() * known).mean()
    # Two looks at one fruit should agree, whatever their boxes and light.
    first, second = (area / magnification).log().view(-1, 2).unbind(1)
    total: Tensor = shape + showing + size + STEADINESS * (first - second).abs().mean()
    return total


def loss(head: MaskHead, crops: Tensor, kinds: Tensor, masks: Tensor, *about_masks: Tensor) -> Tensor:
    packed, verdicts = head(crops)
    errors = F.cross_entropy(verdicts.float().flatten(1), kinds, reduction="none", label_smoothing=0.01)
    is_easy = (kinds == Kind.FRUIT) & (torch.arange(len(kinds), device=kinds.device) < len(masks))
    verdict = (errors * torch.where(is_easy, OUTLINED_FRUIT_WEIGHT, 1)).mean()
    return outline_loss(packed[: len(masks)], masks, *about_masks) + VERDICT_WEIGHT * verdict
