"""A small U-Net (Ronneberger et al. 2015) of 260,000 weights.

It has no normalization layers, so a pixel's maps depend on its neighbourhood alone. MONAI's
`UNet` of this size scored lower after as many steps, and its `DynUNet` takes 1.7 times as long.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...arrays import Floats

_WIDTHS = (32, 48, 64, 64)
_MAPS = 3
_STRIDE = 2 ** len(_WIDTHS)
# Mirror images are averaged, as many as fit in this many network pixels for each of the image's.
_MIRRORS, _BUDGET = ((), (2, 3), (2,), (3,)), 2.5
# Intensities are compressed above the inverse of this, so that dim objects count too.
_GAIN = 4
# Local contrast is taken against the mean of so many pixels across, and compressed in the same way.
_SURROUND, _CONTRAST_GAIN = 10, 10


class UNet(nn.Module):
    """From planes of normalized intensity to the logits of foreground, core and depth.

    The first layer halves the resolution and the last restores it. A training step then takes 0.6
    of the time that it does with a narrow level at full resolution.
    """

    def __init__(self, inputs: int) -> None:
        super().__init__()
        steps = list(pairwise(_WIDTHS))
        first = nn.Conv2d(2 * inputs, _WIDTHS[0], 4, 2, 1)
        self.down = nn.ModuleList([first, *(nn.Conv2d(a, b, 3, 2, 1) for a, b in steps)])
        self.encode = nn.ModuleList(nn.Conv2d(width, width, 3, 1, 1) for width in _WIDTHS)
        self.up = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in steps[::-1])
        self.decode = nn.ModuleList(nn.Conv2d(a, a, 3, 1, 1) for a, _ in steps[::-1])
        self.head = nn.Conv2d(_WIDTHS[0], 4 * _MAPS, 3, 1, 1)

    @classmethod
    def of(cls, inputs: int, weights: Mapping[str, Floats] | None, seed: int = 0) -> Self:
        """Load weights, or else draw them. PyTorch's global random state is left alone."""
        with torch.random.fork_rng(devices=[]):
            network = cls(inputs)
        generator = torch.Generator().manual_seed(seed)
        if weights is None:
            for name, values in network.named_parameters():
                if values.ndim == 1 or name.startswith("head"):
                    nn.init.zeros_(values)
                else:
                    nn.init.kaiming_normal_(values, a=0.5, generator=generator)
        elif {n: w.shape for n, w in weights.items()} != {
            n: w.shape for n, w in network.named_parameters()
        }:
            raise ValueError("The model is damaged: its weights do not fit its network.")
        else:
            network.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
        return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def weights(self) -> dict[str, Floats]:
        return {name: values.numpy().copy() for name, values in self.state_dict().items()}

    def forward(self, x: Tensor) -> Tensor:
        return self._logits(_with_contrast(x))

    def _logits(self, x: Tensor) -> Tensor:
        x, skips = x.contiguous(memory_format=torch.channels_last), []
        for down, encode in zip(self.down, self.encode, strict=True):
            x = encode(down(x).relu_()).relu_()
            skips.append(x)
        for up, decode, skip in zip(self.up, self.decode, skips[-2::-1], strict=True):
            x = decode(skip + functional.interpolate(up(x), scale_factor=2.0)).relu_()
        return functional.pixel_shuffle(self.head(x), 2)

    @torch.inference_mode()
    def predict(self, window: Floats, zoom: Sequence[float], mirrors: int) -> Floats:
        """Return the logits for `(inputs, rows, columns)`, at the window's own scale.

        They are the mean over at most so many `mirrors`.
        """
        x = zoomed(torch.from_numpy(window)[None], zoom)
        rows, columns = x.shape[2:]
        x = functional.pad(x, (0, -columns % _STRIDE, 0, -rows % _STRIDE), "replicate")
        x = _with_contrast(x)
        flips = _MIRRORS[: min(max(int(_BUDGET / (zoom[0] * zoom[1])), 1), mirrors)]
        mean = torch.stack([self._logits(x.flip(axes)).flip(axes) for axes in flips]).mean(dim=0)
        return _resized(mean[..., :rows, :columns], window.shape[1:])[0].numpy()


def _with_contrast(planes: Tensor) -> Tensor:
    """Compress the planes, and append their local contrast, which shows faint walls."""
    planes, side = torch.asinh(_GAIN * planes), _SURROUND // 2
    halved = functional.avg_pool2d(planes, 2)
    means = functional.avg_pool2d(halved, side, 1, side // 2, count_include_pad=False)
    contrast = planes - functional.interpolate(means, scale_factor=2.0, mode="bilinear")
    return torch.cat([planes, torch.asinh(_CONTRAST_GAIN * contrast)], dim=1)


def zoomed(planes: Tensor, zoom: Sequence[float]) -> Tensor:
    """Rescale the last two of four axes."""
    sides = zip(planes.shape[2:], zoom, strict=True)
    return _resized(planes, [max(round(length * factor), 1) for length, factor in sides])


def _resized(planes: Tensor, shape: Sequence[int]) -> Tensor:
    return functional.interpolate(planes, shape, mode="bilinear", antialias=True)
