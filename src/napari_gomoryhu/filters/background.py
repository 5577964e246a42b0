"""Slowly varying backgrounds, held on a coarse grid so that any tile can look them up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import scipy

from ..arrays import Bools, Floats
from .gaussian import reach, smooth
from .morphology import opening, radii
from .resampling import Taps, resample


@dataclass(frozen=True)
class Surface:
    """Values at pixels `first + pitch * index` of a frame, joined by straight lines.

    `spacing` is the pitch in pixels of the finest axis.
    """

    values: Floats
    first: tuple[float, ...]
    pitch: tuple[int, ...]
    spacing: tuple[float, ...]

    @classmethod
    def binned(
        cls,
        sample: Floats,
        inside: Bools,
        stride: Sequence[int],
        step: Sequence[float],
        side: float,
    ) -> "Surface":
        """Average every `stride`-th pixel of a frame over cells of about `side` pixels across."""
        cell = np.clip(radii(side, np.multiply(stride, step).tolist()), 1, sample.shape)
        pitch = cell * stride
        spacing = tuple(pitch * step)
        # Only whole cells count: the rest at the far end of each axis is left out.
        sums = [
            (np.arange(n // size * size).reshape(-1, size), np.ones(size))
            for n, size in zip(sample.shape, cell.tolist(), strict=True)
        ]
        counts = resample(inside, sums)
        means = resample(np.where(inside, sample, 0), sums) / np.maximum(counts, 1)
        if counts.any() and not counts.all():
            nearest = scipy.ndimage.distance_transform_edt(counts == 0, spacing, False, True)
            means = means[tuple(nearest)]
        return cls(means, tuple((cell - 1) * stride / 2), tuple(pitch), spacing)

    @classmethod
    def blurred(
        cls, values: Floats, origin: Sequence[int], step: Sequence[float], scale: float
    ) -> "Surface":
        """Smooth a block, but only at points about `scale` apart, which all blocks share."""
        pitch, first, taps = blur_pitch(scale, step), [], []
        for axis, radius in enumerate(reach(scale, step)):
            length, offsets = values.shape[axis], np.arange(-radius, radius + 1)
            at = np.arange(-(origin[axis] % pitch[axis]), length - 1 + pitch[axis], pitch[axis])
            cycle = (at[:, None] + offsets) % (2 * length)
            weights = np.exp(-0.5 * (offsets * step[axis] / scale) ** 2)
            first.append(origin[axis] + at[0])
            taps.append((np.minimum(cycle, 2 * length - 1 - cycle), weights / weights.sum()))
        return cls(resample(values, taps), tuple(first), pitch, tuple(np.multiply(pitch, step)))

    def smoothed(self, scale: float) -> "Surface":
        return replace(self, values=smooth(self.values, scale, self.spacing))

    def beneath(self, window: float, tolerance: float) -> "Surface":
        """Return the background under bright objects that are narrower than twice `window`.

        A cell that stands more than `tolerance` above the rest is never background.
        """
        window = max(window, 2 * min(self.spacing))
        scale, spacing = window / 3, self.spacing
        # An opening levels off towards the frame's edges, so the overall slope comes off first.
        slope = np.zeros_like(self.values)
        for _ in range(3):
            slope += _plane(opening(self.values - slope, window, spacing))
        floor = slope + smooth(opening(self.values - slope, window, spacing), scale, spacing)
        # An opening runs along the troughs of the noise, so refit to the cells close to it.
        for _ in range(3):
            excess = self.values - floor
            lowest, low = np.sort(excess, axis=None)[[excess.size // 50, excess.size // 4]]
            quiet = excess <= low + min(3 * (low - lowest), tolerance)
            weight = smooth(quiet.astype(np.float32), scale, spacing) + np.float32(0.01)
            floor += smooth(excess * quiet, scale, spacing) / weight
        return replace(self, values=floor)

    def over(self, origin: Sequence[int], shape: Sequence[int]) -> Floats:
        """Return the surface on a block of pixels."""
        starts = np.subtract(origin, self.first).tolist()
        used, taps = zip(*map(_linear, starts, shape, self.pitch, self.values.shape), strict=True)
        return resample(self.values[used], taps)


@lru_cache(16)
def _linear(start: float, length: int, pitch: int, count: int) -> tuple[slice, Taps]:
    """Return which of `count` values a line of pixels lies between, and its taps into those."""
    at = start + np.arange(length)
    below = (at // pitch).clip(0, max(count - 2, 0)).astype(np.int64)
    share = (at - below * pitch) / pitch
    index = np.minimum(np.stack([below, below + 1], 1), count - 1)
    return slice(below[0], index[-1, 1] + 1), (index - below[0], np.stack([1 - share, share], 1))


def blur_pitch(scale: float, step: Sequence[float]) -> tuple[int, ...]:
    """Return the pitch of `Surface.blurred` along each axis."""
    return tuple(max(int(scale / size), 1) for size in step)


def _plane(values: Floats) -> Floats:
    """Return the least-squares slope of a grid of values, as a plane through 0 at its centre."""
    plane = np.zeros_like(values)
    for axis, length in enumerate(values.shape):
        if length > 1:
            offset = np.indices(values.shape, sparse=True)[axis] - (length - 1) / 2
            plane += offset * ((values * offset).sum() / values.size / ((length**2 - 1) / 12))
    return plane
