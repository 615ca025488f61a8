"""The Mask R-CNN: a trunk with proposals, a box head, and a mask head that reads the photo itself."""

import copy
from dataclasses import dataclass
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

    def levels(self, pixels: Tensor) -> list[Tensor]:
        """Features of pixels in 0..1, at strides 4, 8 and 16."""
        x = self.stem(centred(pixels))
        *_, fine, middle, _, coarse = [x := stage(x) for stage in self.stages]
        return [fine, middle, coarse]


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

    def freeze_first_layers(self) -> None:
        """They see the most pixels, so they cost a third of a step, and they have little left to learn."""
        stages: Any = self.stages
        for layer in (self.stem, stages[0], stages[1], stages[2][0]):
            layer.requires_grad_(False)

    def add_nir(self) -> None:
        """Early fusion, after Sa et al. 2016: a fourth input channel, whose weights start as a copy of red's."""
        weights = self.stem.weight.detach()
        self.stem.weight = nn.Parameter(torch.cat([weights, weights[:, :1]], 1))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        _, fine, coarse = self.levels(pixels)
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


class MaskHead(Body):
    """A crop with the fruit's box as a fourth channel, to logits of the whole and the visible fruit.

    It starts from a trained trunk, which already tells fruit from leaves.
    """

    def __init__(self, trunk: Trunk) -> None:
        super().__init__(False)
        self.stem, self.stages = copy.deepcopy((trunk.stem, trunk.stages))
        fold_batch_norms(self.requires_grad_())
        self.stem.weight = nn.Parameter(F.pad(self.stem.weight.detach()[:, :3], (0, 0, 0, 0, 0, 1)))
        self.coarse = nn.Sequential(conv(112, 64, 1), Residual(64), Residual(64), conv(64, 32, 1))
        self.beside_middle, self.beside_fine = conv(40, 32, 1), conv(24, 16, 1)
        self.middle = nn.Sequential(Residual(32), Residual(32), conv(32, 16, 1))
        self.fine = nn.Sequential(conv(16, 16), nn.Conv2d(16, 8, 3, padding=1))

    def freeze_body(self) -> None:
        """In a finished head the deepest features are huge and their weights tiny, so any step would wreck it."""
        for layer in (self.stem, self.stages, self.coarse[0]):
            layer.requires_grad_(False)

    def forward(self, crops: Tensor) -> Tensor:
        return F.pixel_shuffle(self.packed(crops), 2)

    def packed(self, crops: Tensor) -> Tensor:
        """Each 2×2 square of a mask as four channels."""
        fine, middle, coarse = self.levels(crops)
        middle = self.middle(self.beside_middle(middle) + F.interpolate(self.coarse(coarse), scale_factor=2.0))
        logits: Tensor = self.fine(self.beside_fine(fine) + F.interpolate(middle, scale_factor=2.0))
        return logits


def fold_batch_norms(network: nn.Module) -> None:
    """Merges each batch norm into the convolution before it, as the exported graphs have them."""
    previous = None
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.Conv2d):
            previous = module
        elif isinstance(module, nn.BatchNorm2d):
            assert previous is not None and module.running_mean is not None and module.running_var is not None
            previous.weight, previous.bias = nn.utils.fuse_conv_bn_weights(
                previous.weight,
                previous.bias,
                module.running_mean,
                module.running_var,
                module.eps,
                module.weight,
                module.bias,
            )
            # timm keeps the activation inside its batch norm.
            network.set_submodule(name, getattr(module, "act", nn.Identity()))
