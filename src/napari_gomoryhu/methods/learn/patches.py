"""Random patches of the examples, warped and relit, with the maps that the network should give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...arrays import Ints
from .examples import Example
from .network import zoomed
from .targets import target_maps
from .view import View

_SIDE, _BATCH = 64, 8
_MOST_CENTRES = 2**18
# Deviations of the random changes. Those of scales, gains and gamma are of their logarithms.
_SCALE, _STRETCH, _WARP = 0.3, 0.15, 1.5
_GAIN, _CHANNEL_GAIN, _SHADING = 0.3, 0.2, 0.2
_OFFSET, _NOISE, _BLUR, _GAMMA = 0.08, 0.03, 0.5, 0.25
# Blotches and speckles hide the objects' own texture, which a network soon learns by heart.
# Each has a deviation, and a least and a greatest number across a patch.
_BLOTCHES, _SPECKLES = (0.2, 6, 24), (0.04, 12, 40)
# A gamma curve is straight below the first intensity, and leaves the second as it is.
_TOE, _PIVOT = 0.05, 0.3
# So many batches get an empty field too, whose noise is up to so many times as strong as the
# examples' and so many pixels coarse: the image's or the network's, whichever are larger.
_EMPTY_SHARE, _EMPTY_NOISE, _EMPTY_GRAIN = 0.4, 5, 3
# For foreground, core and depth: which plane of the targets says where it is known, and its weight.
_KNOWN, _WEIGHTS = [3, 3, 4], torch.tensor([1.0, 1.0, 2.0])[:, None, None]


@dataclass(frozen=True)
class _Sheet:
    """An example and its surroundings, at the network's scale and with its slices first.

    `centres` are known pixels, as (slice, row, column), and `owners` the objects that they lie in.
    """

    pixels: Tensor
    targets: Tensor
    offsets: Ints
    centres: Ints
    owners: Ints

    @classmethod
    def of(cls, example: Example, view: View) -> "_Sheet":
        view = view.magnified(example.magnification)
        zoom, offsets = view.zoom(example.frame.step), view.offsets(example.frame.step)
        block, margins = example.surroundings([offsets.max(), *(int(_SIDE / 2 / z) for z in zoom)])
        pixels = zoomed(torch.from_numpy(example.intensity.apply(block)), zoom)
        targets = np.stack([np.pad(x, margins) for x in target_maps(example, view.radius)], axis=1)
        places = np.argwhere(example.known)
        places = places[:: 1 + len(places) // _MOST_CENTRES]
        return cls(
            pixels.contiguous(),
            zoomed(torch.from_numpy(targets), zoom),
            offsets,
            ((places + np.array(margins)[:, 0]) * (1, *zoom)).astype(np.int32),
            example.objects[*places.T],
        )


class Patches:
    """An endless, seeded supply of batches."""

    def __init__(self, examples: Sequence[Example], view: View, rng: np.random.Generator) -> None:
        self._rng, self._empty_rng, self._view = rng, rng.spawn(1)[0], view
        self._sheets = sheets = [_Sheet.of(e, view) for e in examples if e.known.any()]
        self._sheet_of = np.repeat(np.arange(len(sheets)), [len(s.centres) for s in sheets])
        self._centres = np.concatenate([sheet.centres for sheet in sheets])
        # Half of the patches lie on objects, large and small alike, and half on any known pixel.
        share = np.concatenate([(s.owners > 0) / np.bincount(s.owners)[s.owners] for s in sheets])
        self._cumulative = np.cumsum(share / max(share.sum(), 1) + 1 / len(share))
        line = torch.arange(_SIDE) - (_SIDE - 1) / 2
        self._square = torch.stack(torch.meshgrid(line, line, indexing="xy"), dim=-1)

    def batch(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return inputs, targets and their weights, of shape `(patches, planes, side, side)`."""
        rng, inputs, targets = self._rng, [], []
        chosen = self._cumulative.searchsorted(rng.uniform(0, self._cumulative[-1], _BATCH))
        sheets = [self._sheets[index] for index in self._sheet_of[chosen]]
        for sheet, (plane, row, column), grid in zip(
            sheets, self._centres[chosen].tolist(), self._grids(), strict=True
        ):
            extent = torch.tensor(sheet.pixels.shape[:1:-1])
            grid = (grid + torch.tensor([column, row]) + 0.5) * (2 / extent) - 1
            around = (plane + sheet.offsets * rng.choice([-1, 1])).clip(0, len(sheet.pixels) - 1)
            inputs.append(torch.stack([_sample(sheet.pixels[at], grid) for at in around]))
            targets.append(_sample(sheet.targets[plane], grid))
        maps = torch.stack(targets).clamp_(0, 1)
        weights = (maps[:, _KNOWN] > 0.99) * _WEIGHTS
        batch = self._relit(torch.stack(inputs)).flatten(1, 2), maps[:, :3], weights
        if self._empty_rng.random() > _EMPTY_SHARE:
            return batch
        x, y, weights = map(torch.cat, zip(batch, self._empty(), strict=True))
        return x, y, weights

    def _empty(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return mere noise on uneven light, which crowded boxes never show, as no foreground."""
        rng, view = self._empty_rng, self._view
        grain = (_EMPTY_GRAIN * max(view.network_radius / view.radius, 1)) ** rng.random()
        noise = _smooth(rng, view.inputs // len(view.noise), len(view.noise), round(_SIDE / grain))
        noise *= rng.uniform(0, _EMPTY_NOISE) * torch.tensor(view.noise)[:, None, None]
        noise += rng.uniform(0, _SHADING) * _smooth(rng, 1, 1, 3)
        targets, weights = torch.zeros(2, 1, 3, _SIDE, _SIDE)
        weights[:, 0] = 1
        return noise.flatten(0, 1)[None], targets, weights

    def _normal(self, *shape: int) -> Tensor:
        return torch.from_numpy(self._rng.standard_normal(shape, np.float32))

    def _mottling(self, deviation: float, fewest: int, most: int) -> Tensor:
        pattern = _smooth(self._rng, _BATCH, 1, int(self._rng.integers(fewest, most)))
        return deviation * self._normal(_BATCH, 1, 1, 1, 1) * pattern[:, None]

    def _grids(self) -> Tensor:
        """Return where each pixel of each patch lies, relative to the chosen centre."""
        rng = self._rng
        angle = rng.uniform(0, 2 * np.pi, _BATCH)
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        scale = np.exp(rng.normal(0, _SCALE, _BATCH) + rng.normal(0, _STRETCH, (2, 1, _BATCH)))
        scale[0] *= rng.choice([-1, 1], _BATCH)
        matrix = torch.tensor(turn * scale, dtype=torch.float32).permute(2, 0, 1)
        warped = self._square + _WARP * _smooth(rng, _BATCH, 2, 5).permute(0, 2, 3, 1)
        warped += _SIDE / 8 * self._normal(_BATCH, 1, 1, 2)
        return (warped.flatten(1, 2) @ matrix).unflatten(1, (_SIDE, _SIDE))

    def _relit(self, x: Tensor) -> Tensor:
        """Change the focus and lighting of `(patches, slices, channels, side, side)`."""
        each, channels = (_BATCH, 1, 1, 1, 1), (_BATCH, 1, x.shape[2], 1, 1)
        x = x * self._mottling(*_BLOTCHES).exp() + self._mottling(*_SPECKLES)
        soft = functional.avg_pool2d(x.flatten(1, 2), 5, 1, 2, count_include_pad=False)
        x = x.lerp(soft.reshape(x.shape), (_BLUR * self._normal(*each)).clamp(-1, 1))
        x = _bent(x, (_GAMMA * self._normal(*channels)).exp())
        gain = _GAIN * self._normal(*each) + _CHANNEL_GAIN * self._normal(*channels)
        x = x * (gain + _SHADING * _smooth(self._rng, _BATCH, 1, 3)[:, None]).exp()
        x += _OFFSET * (self._normal(*each) + self._normal(*channels) / 3)
        return x + _NOISE * self._normal(*each) * self._normal(*x.shape)


def _smooth(rng: np.random.Generator, count: int, planes: int, knots: int) -> Tensor:
    coarse = torch.from_numpy(rng.standard_normal((count, planes, knots, knots), np.float32))
    return functional.interpolate(coarse, (_SIDE, _SIDE), mode="bilinear", align_corners=True)


def _bent(x: Tensor, gamma: Tensor) -> Tensor:
    curve = (1 + x.abs() / _TOE) ** gamma - 1
    return x.sign() * curve * (_PIVOT / ((1 + _PIVOT / _TOE) ** gamma - 1))


def _sample(planes: Tensor, grid: Tensor) -> Tensor:
    return functional.grid_sample(planes[None], grid[None], "bilinear", "reflection", False)[0]
