"""Batch norms steady training, and the exported graphs have none. This takes them out, and puts them back."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

# A layer whose features are larger than this, in root mean square, has run away and is scaled back.
LARGEST_FEATURES = 6.0


def normalised(network: nn.Module) -> Iterator[tuple[str, str]]:
    """The names of each convolution that has a batch norm, and of that batch norm."""
    previous = ""
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.Conv2d):
            previous = name
        elif isinstance(module, nn.BatchNorm2d):
            yield previous, name


def layers(network: nn.Module, names: tuple[str, str]) -> tuple[nn.Conv2d, nn.BatchNorm2d]:
    conv, norm = map(network.get_submodule, names)
    assert isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
    return conv, norm


def fold(network: nn.Module) -> None:
    """Merges each batch norm into the convolution before it."""
    for names in normalised(network):
        conv, norm = layers(network, names)
        assert norm.running_mean is not None and norm.running_var is not None
        conv.weight, conv.bias = nn.utils.fuse_conv_bn_weights(
            conv.weight, conv.bias, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )
        # timm keeps the activation inside its batch norm.
        network.set_submodule(names[1], getattr(norm, "act", nn.Identity()))


def output_moments(network: nn.Module, sample: Tensor) -> dict[nn.Module, tuple[Tensor, Tensor]]:
    """The standard deviation and mean of each channel of each convolution."""
    moments = {}

    def record(conv: nn.Module, _: object, output: Tensor) -> None:
        moments[conv] = torch.std_mean(output, (0, 2, 3))

    hooks = [module.register_forward_hook(record) for module in network.modules() if isinstance(module, nn.Conv2d)]
    network(sample)
    for hook in hooks:
        hook.remove()
    return moments


@torch.no_grad()
def unfold(folded: nn.Module, network: nn.Module, sample: Tensor) -> None:
    """Gives `network` the weights of its folded twin, with batch norms that change nothing on inputs like `sample`."""
    moments = output_moments(folded, sample)
    network.load_state_dict(folded.state_dict(), strict=False)
    for names in normalised(network):
        conv, norm = layers(network, names)
        twin = folded.get_submodule(names[0])
        deviation, mean = moments[twin]
        shrinking = min(1, LARGEST_FEATURES / float((deviation.square() + mean.square()).mean().sqrt()))
        # Filters of one length all learn at one pace.
        length = conv.weight.flatten(1).norm(dim=1).clamp(min=1e-20)
        conv.weight /= length[:, None, None, None]
        norm.running_mean = (mean - twin.get_parameter("bias")) / length
        norm.running_var = (deviation / length).square()
        norm.weight.copy_(shrinking * length * (norm.running_var + norm.eps).sqrt())
        norm.bias.copy_(shrinking * mean)
