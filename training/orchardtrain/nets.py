"""The Mask R-CNN: a trunk with proposals, a box head, and a mask head that reads the photo itself."""

import copy
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import roi_align

STRIDE = 8
WIDTH = 32
POOL = 5
BOX_CONTEXT = 1.3
CROP = 64
CROP_CONTEXT = 1.9
# The mask head's cells are 4 pixels of the crop. Each is split this many times each way.
WHOLE_SPLIT, VISIBLE_SPLIT = 4, 2
GREY = 0.45
BACKBONE = "mobilenetv3_large_100.ra_in1k"


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Depthwise(nn.Conv2d):
    """Stays in f32 under autocast: on a CPU its bf16 gradient is ten times slower."""

    def forward(self, x: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(x)
        with torch.autocast("cpu", enabled=False):
            return super().forward(x.float()).to(x.dtype)


def centred(pixels: Tensor) -> Tensor:
    return (pixels - GREY) * (1 / 0.225)


class Body(nn.Module):
    """MobileNetV3 to stride 16."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        full: Any = timm.create_model(BACKBONE, pretrained=pretrained)
        self.stem: nn.Conv2d = full.conv_stem
        self.stages = nn.ModuleList([full.bn1, *full.blocks[:5]])
        for module in self.stages.modules():
            if isinstance(module, nn.Conv2d) and module.groups > 1:
                module.__class__ = Depthwise

    def freeze_first_layers(self) -> None:
        """They see the most pixels, so they cost a third of a step, and they have little left to learn."""
        stages: Any = self.stages
        for layer in (self.stem, stages[0], stages[1], stages[2][0]):
            layer.requires_grad_(False)

    def levels(self, pixels: Tensor) -> list[Tensor]:
        """Features of pixels in 0..1, at strides 2, 4, 8 and 16."""
        x = self.stem(centred(pixels))
        _, finest, fine, middle, _, coarse = [x := stage(x) for stage in self.stages]
        return [finest, fine, middle, coarse]


class Trunk(Body):
    """Stride-8 features and proposals: logit, dx, dy, log width, log height, in cells."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__(pretrained)
        self.fine = conv(40, WIDTH, 1)
        self.coarse = conv(112, WIDTH, 1)
        self.fuse = conv(WIDTH, WIDTH)
        self.hidden = conv(WIDTH, 32)
        self.propose = nn.Conv2d(32, 5, 1)
        self.propose.bias = nn.Parameter(torch.tensor([-4.0, 0, 0, 1.4, 1.4]))

    def add_nir(self) -> None:
        """Early fusion, after Sa et al. 2016: a fourth input channel, whose weights start as a copy of red's."""
        weights = self.stem.weight.detach()
        self.stem.weight = nn.Parameter(torch.cat([weights, weights[:, :1]], 1))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        *_, fine, coarse = self.levels(pixels)
        features = self.fuse(self.fine(fine) + F.interpolate(self.coarse(coarse), scale_factor=2.0))
        return features, self.propose(self.hidden(features))


def corners(center: Tensor, size: Tensor) -> Tensor:
    return torch.cat([center - size / 2, center + size / 2], -1)


def center_and_size(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]


def decode(proposals: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each cell's logit, box and own centre, in pixels."""
    rows, columns = (torch.arange(side, device=proposals.device) for side in proposals.shape[-2:])
    cells = torch.cartesian_prod(rows, columns).flip(1) + 0.5
    raw = proposals.float().flatten(2).transpose(1, 2)
    boxes = corners(cells + raw[..., 1:3], raw[..., 3:].clamp(max=4.5).exp())
    return raw[..., 0], boxes * STRIDE, cells * STRIDE


class Detector(nn.Module):
    def __init__(self, pretrained: bool, classes: int = 1) -> None:
        super().__init__()
        self.trunk = Trunk(pretrained)
        self.box_head = nn.Sequential(
            nn.Flatten(),
            nn.Linear(WIDTH * POOL * POOL, 192),
            nn.ReLU(),
            nn.Linear(192, 192),
            nn.ReLU(),
            nn.Linear(192, 5 + (classes if classes > 1 else 0)),
        )

    def refine(self, features: Tensor, boxes: Tensor) -> "Refined":
        center, size = center_and_size(boxes)
        regions = list(corners(center, size * BOX_CONTEXT))
        pooled = roi_align(features.float().contiguous(), regions, POOL, 1 / STRIDE, sampling_ratio=1, aligned=True)
        raw = self.box_head(pooled).float().view(*boxes.shape[:2], -1)
        refined = corners(center + 0.1 * raw[..., 1:3] * size, size * (0.2 * raw[..., 3:5]).clamp(-1, 1).exp())
        return Refined(raw[..., 0], refined, raw[..., 5:])


@dataclass
class Refined:
    logits: Tensor
    boxes: Tensor
    class_logits: Tensor


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        changed: Tensor = x + self.change(x)
        return changed


class Kind(IntEnum):
    """The second look's answers, in the order of its logits."""

    FRUIT = 0
    BALL = 1
    NEITHER = 2


class MaskHead(Body):
    """A crop with a box as its fourth channel, to logits of the whole fruit, the visible fruit, and its `Kind`.

    It starts from a trained trunk, which already tells fruit from leaves.
    """

    def __init__(self, trunk: Trunk) -> None:
        super().__init__(False)
        self.stem, self.stages = copy.deepcopy((trunk.stem, trunk.stages))
        self.requires_grad_()
        self.stem.weight = nn.Parameter(F.pad(self.stem.weight.detach()[:, :3], (0, 0, 0, 0, 0, 1)))
        self.coarse = nn.Sequential(conv(112, 64, 1), Residual(64), Residual(64), conv(64, 32, 1))
        self.beside_middle = conv(40, 32, 1)
        self.beside_fine = conv(24, 16, 1)
        self.beside_finest = conv(16, 16, stride=2)
        nn.init.constant_(self.beside_finest.get_parameter("1.weight"), 0.2)
        self.middle = nn.Sequential(Residual(32), Residual(32), conv(32, 16, 1))
        self.fine = nn.Sequential(conv(16, 16))
        self.edge = nn.Conv2d(16, WHOLE_SPLIT**2 + VISIBLE_SPLIT**2, 3, padding=1)
        self.traits = conv(112, 96, 1)
        self.verdict = nn.Conv2d(96, len(Kind), 1)

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The masks come packed: each cell's channels are a square of the whole mask, then one of the visible."""
        finest, fine, middle, coarse = self.levels(crops)
        middle = self.middle(self.beside_middle(middle) + F.interpolate(self.coarse(coarse), scale_factor=2.0))
        fine = self.fine(self.beside_finest(finest) + self.beside_fine(fine) + F.interpolate(middle, scale_factor=2.0))
        return self.edge(fine), self.verdict(self.traits(coarse).mean((2, 3), keepdim=True))


def unpacked(masks: Tensor) -> tuple[Tensor, Tensor]:
    """The whole mask at the crop's size, and the visible one at half of it."""
    whole, visible = torch.split(masks, [WHOLE_SPLIT**2, VISIBLE_SPLIT**2], 1)
    return F.pixel_shuffle(whole, WHOLE_SPLIT)[:, 0], F.pixel_shuffle(visible, VISIBLE_SPLIT)[:, 0]
