"""The Mask R-CNN: a trunk with proposals, a box head, and a mask head that reads the photo itself."""

from dataclasses import dataclass

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import roi_align

STRIDE = 8
WIDTH = 48
POOL = 5
BOX_CONTEXT = 1.3
CROP = 64
CROP_CONTEXT = 1.9
GREY = 0.45


def conv(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


@dataclass
class Backbone:
    """An ImageNet network, cut at stride 16."""

    name: str
    # The channels after the stem and after each stage that is kept.
    channels: tuple[int, ...]


# Finding fruit in an unseen orchard needs the larger network; outlining it, once for every fruit, the faster.
FINDER = Backbone("mobilenetv3_large_100.ra_in1k", (16, 16, 24, 40, 80, 112))
OUTLINER = Backbone("mobilenetv4_conv_small.e2400_r224_in1k", (32, 32, 64, 96))


class Body(nn.Module):
    def __init__(self, backbone: Backbone, pretrained: bool, inputs: int = 3) -> None:
        super().__init__()
        full = dict(timm.create_model(backbone.name, pretrained=pretrained).named_children())
        self.stem = full["conv_stem"]
        assert isinstance(self.stem, nn.Conv2d)
        # Extra input channels start at zero, so the pretrained features are unchanged.
        self.stem.weight = nn.Parameter(F.pad(self.stem.weight.detach(), (0, 0, 0, 0, 0, inputs - 3)))
        self.stem.in_channels = inputs
        self.stages = nn.ModuleList([full["bn1"], *list(full["blocks"].children())[: len(backbone.channels) - 1]])

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """The features after the stem and after each stage."""
        x = self.stem((pixels - GREY) * (1 / 0.225))
        return [x := stage(x) for stage in self.stages]


class Trunk(nn.Module):
    """Pixels in 0..1 to stride-8 features and proposals: logit, dx, dy, log width, log height, in cells."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.body = Body(FINDER, pretrained)
        self.fine = conv(FINDER.channels[3], WIDTH, 1)
        self.coarse = conv(FINDER.channels[5], WIDTH, 1)
        self.fuse = conv(WIDTH, WIDTH)
        self.hidden = conv(WIDTH, 32)
        self.propose = nn.Conv2d(32, 5, 1)
        self.propose.bias = nn.Parameter(torch.tensor([-4.0, 0, 0, 1.4, 1.4]))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        *_, fine, _, coarse = self.body(pixels)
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
    raw = proposals.flatten(2).transpose(1, 2)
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
        pooled = roi_align(features.contiguous(), regions, POOL, 1 / STRIDE, sampling_ratio=1, aligned=True)
        raw = self.box_head(pooled).view(*boxes.shape[:2], -1)
        refined = corners(center + 0.1 * raw[..., 1:3] * size, size * (0.2 * raw[..., 3:5]).clamp(-1, 1).exp())
        return Refined(raw[..., 0], refined, raw[..., 5:])


@dataclass
class Refined:
    logits: Tensor
    boxes: Tensor
    class_logits: Tensor


class MaskHead(nn.Module):
    """A crop with the fruit's box as a fourth channel, to logits of the whole and the visible fruit."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.body = Body(OUTLINER, pretrained, inputs=4)
        widths = (16, 32, 64)
        self.skips = nn.ModuleList(conv(c, w, 1) for c, w in zip(OUTLINER.channels, widths, strict=False))
        self.lifts = nn.ModuleList(conv(c, w, 1) for c, w in zip((32, 64, 96), widths, strict=True))
        self.blends = nn.ModuleList(conv(w, w) for w in widths)
        self.out = nn.Conv2d(widths[0], 2, 3, padding=1)

    def forward(self, crops: Tensor) -> Tensor:
        *levels, x = self.body(crops)
        for level in (2, 1, 0):
            lifted = F.interpolate(self.lifts[level](x), scale_factor=2.0)
            x = self.blends[level](self.skips[level](levels[level]) + lifted)
        logits: Tensor = self.out(x)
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
                previous.weight, previous.bias, module.running_mean, module.running_var, module.eps, module.weight, module.bias
            )
            # timm keeps the activation inside its batch norm.
            network.set_submodule(name, getattr(module, "act", nn.Identity()))
