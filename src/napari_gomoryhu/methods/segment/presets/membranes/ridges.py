"""The height of bright ridges above the cells between them, on a scale from about 0 to 1."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from .....arrays import Bools, Floats, far, near
from .....filters import sampling
from .....filters.background import Surface
from .....filters.features import differences
from .....filters.gaussian import smooth
from .....filters.grey import Grey
from .....filters.noise import Sections, dark_roughness, scale_to_divide_noise
from .....runtime.threads import fill_slabs, over_slabs
from .....scan import Frame
from .polarity import has_dark_walls

# Smoothing goes on until the ridges are this many times higher than white noise.
_CLEAR = 24.0
_FINEST_SCALE = 0.45
# Removing spikes makes neighbours this many times more alike than pixels two apart.
_SPIKELESS_LIKENESS = 1.4
# The smoothing that texture asks for is this share of a cell's diameter, times the texture's
# deviation over the height of the ridges.
_TEXTURE_SCALE = 0.22
# Cells count as cluttered, as in electron microscopy, as their texture rises through this range.
# The floor under them then moves this share of the way up to the local mean, which hides
# mitochondria. In smooth cells that would make their middles stand out instead.
_TEXTURED, _TO_MEAN = (0.06, 0.11), 0.75
# Heights above this share count by their ratio, so that a faint ridge in a clean image shows.
_KNEE = 0.2
# A floor that varies by less than this share of the ridges' height is taken as flat: such small
# changes come from the cells, not from uneven light.
_EVEN = 0.04
# The floor is sought among averages over this share of a cell.
_CELL = 1 / 6
# Where the signal fades, ridges are raised as if they had no less than this share of the light.
_DIMMEST = 0.5
# This share of the pixels lies below the cells' level, and as many above that of the ridges.
_TAIL = 0.05


@dataclass(frozen=True)
class Ridges:
    """What a survey says about a frame's ridges. `relief` is local.

    Attributes
    ----------
    light
        The height of the ridges nearby, as a share of that where they are bright.
    diameter
        The typical distance between ridges.
    scale
        The width of the smoothing.
    step
        The voxel size that the smoothing assumes.
    clutter
        From 0 for smooth or merely noisy cells, to 1 for cells full of organelles.
    low, span
        The smoothed height inside cells, and that of clear ridges above it.
    roughness
        The standard deviation of the relief inside cells.
    """

    reader: Grey
    background: Surface
    light: Surface
    diameter: float
    scale: float
    step: tuple[float, ...]
    clutter: float
    low: float = 0.0
    span: float = 1.0
    roughness: float = 0.0

    @classmethod
    def fit(
        cls, frame: Frame, invert: bool | None, diameter: float | None, scale: float | None
    ) -> "Ridges":
        """Estimate everything, including `invert`, `diameter` and `scale` unless given."""
        sample, stride = sampling.overview(frame, 2**18)
        reader, inside = Grey.of(sample, bool(invert)), sample.inside()
        grey = reader.read(sample, inside)
        sections = Sections.of(frame, reader, grey, stride, 2**19)
        if invert is None and has_dark_walls(sections):
            return cls.fit(frame, True, diameter, scale)
        spacing, span = _spacing_and_span(sections)
        diameter = diameter or round(spacing * sections.pitch, 1)
        lag = int(np.clip(round(spacing / 5), 4, 12))
        noise, rough = (dark_roughness(sections.planes, sections.inside, n, 0.25) for n in (2, lag))
        # With few photons, the darkest squares are all 0 and hide the noise.
        noise = max(noise, _SPIKELESS_LIKENESS * sections.noise())
        # Texture is what varies more over a distance than the noise would.
        texture = np.sqrt(max(rough**2 - noise**2, 0)) / span
        if scale is None:
            for_noise = scale_to_divide_noise(_CLEAR * noise / span, frame.step)
            needed = np.hypot(for_noise, _TEXTURE_SCALE * texture * spacing)
            scale = round(float(np.clip(needed, _FINEST_SCALE, 16)), 2)

        binned = Surface.binned(grey, inside, stride, frame.step, spacing * _CELL)
        floor, mean = (
            binned.beneath(2 * spacing, 0.3 * span).values,
            binned.smoothed(spacing).values,
        )
        clutter = float(np.interp(texture, _TEXTURED, (0, 1)))
        rise = binned.smoothed(2 * spacing).values - smooth(floor, 2 * spacing, binned.spacing)
        dimmest = _DIMMEST + (1 - _DIMMEST) * clutter
        light = np.clip(rise / max(float(np.quantile(rise, 0.75)), 1e-6), dimmest, 1)
        if floor.std() < _EVEN * span:
            floor = np.full_like(floor, floor.mean())
        background = replace(binned, values=floor + _TO_MEAN * clutter * (mean - floor))
        blocks = sampling.patches(frame, 2**18)
        fitted = cls(
            reader,
            background,
            replace(binned, values=light),
            diameter,
            scale,
            _apparent_step(blocks, reader),
            clutter,
        )
        return fitted._calibrated(blocks, span)

    def relief(self, block: Frame, inside: Bools) -> Floats:
        height = self._height(block, inside)
        return fill_slabs(height, lambda rows: self._compressed(height[rows]))

    def _height(self, block: Frame, inside: Bools) -> Floats:
        grey = self.reader.read(block, inside)

        def level(rows: slice) -> None:
            part, origin = grey[rows], (block.origin[0] + rows.start, *block.origin[1:])
            part -= self.background.over(origin, part.shape)
            part /= self.light.over(origin, part.shape)

        over_slabs(level, grey.shape)
        return smooth(grey, self.scale, self.step, inside)

    def _compressed(self, height: Floats) -> Floats:
        relief = np.arcsinh((height - self.low) / (self.span * _KNEE))
        relief /= float(np.arcsinh(1 / _KNEE))
        return relief

    def _calibrated(self, blocks: list[Frame], raw_span: float) -> "Ridges":
        inside = [block.inside() for block in blocks]
        heights = list(map(self._height, blocks, inside))
        low, span = _range([h[known] for h, known in zip(heights, inside, strict=True)])
        # These windows may have missed the tissue that the sections saw.
        fitted = replace(self, low=low, span=max(span, raw_span / 3))
        reliefs = list(map(fitted._compressed, heights))
        lag = round(2 * self.scale) + 1
        return replace(fitted, roughness=dark_roughness(reliefs, inside, lag, 0.5))


def _apparent_step(blocks: list[Frame], reader: Grey) -> tuple[float, ...]:
    """Take a volume's voxels as up to twice as long along an axis where it changes faster.

    Serial sections often come without a voxel size, and blurring across them closes thin cells.
    """
    step = blocks[0].step
    if len(step) == 2:
        return step
    changes, faces = np.zeros((2, len(step)))
    for block in blocks:
        inside = block.inside()
        grey = reader.read(block, inside)
        for axis in range(len(step)):
            changes[axis] += np.abs(differences(grey, axis, inside)).sum(dtype=float)
            faces[axis] += np.count_nonzero(inside[near(axis)] & inside[far(axis)])
    rates = changes / np.maximum(faces, 1) + 1e-9
    return tuple(np.maximum(step, np.minimum(rates / rates.min(), 2).round(1)).tolist())


def _range(parts: list[Floats]) -> tuple[float, float]:
    """Return the level inside cells, and the rise to ridges even if they cover few pixels."""
    values = np.concatenate([np.empty(0, np.float32), *(part.ravel()[::3] for part in parts)])
    if not len(values):
        return 0.0, 1.0
    low, high = np.quantile(values, [_TAIL, 1 - _TAIL]).tolist()
    # Ridges reach the top in many strips of the image, and bright debris in few.
    strips = np.array_split(values, min(len(values), 16))
    top = float(np.quantile([np.quantile(strip, 0.998) for strip in strips], 0.7))
    span = max(high - low, (top - low) / 2)
    return low, span if span > 1e-4 else 1.0


def _spacing_and_span(sections: Sections) -> tuple[float, float]:
    """Return the diameter of a disc with the cells' mean chord, and the height of the ridges."""
    details = [smooth(p, 1.0, (1, 1)) - ndimage.uniform_filter(p, 65) for p in sections.planes]
    span = _range([d[known] for d, known in zip(details, sections.inside, strict=True)])[1]
    # That smoothing leaves about half of the noise measured between neighbours.
    lowest_ridge = max(span / 5, 1.5 * sections.noise())
    length = crossings = 0
    for detail, known in zip(details, sections.inside, strict=True):
        cell = (detail < lowest_ridge) & known
        length += 2 * int(cell.sum())
        crossings += sum(int(np.diff(cell, axis=a, prepend=False).sum()) for a in range(2))
    return max(4 / np.pi * length / max(crossings / 2, 1), 2.0), span
