"""Totals over both sides of many cuts of `PixelSets`, and along the cuts, in one pass."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..graphs.grid import face_areas
from ..runtime.kernels import kernel
from .pixel_sets import COLUMNS, POSITION, RIM, SIGNAL, PixelSets

# The first 66 powers of two all leave different remainders when divided by 67.
_BIT_OF_REMAINDER = np.r_[0, np.argsort([2**bit % 67 for bit in range(66)])]


class Sums:
    """Totals over some pixels, for each set and cut: `COLUMNS`, position, and its products."""

    def __init__(self, values: Floats, ndim: int) -> None:
        self.values, self.ndim = values, ndim

    def __getitem__(self, column: str) -> Floats:
        return self.values[..., COLUMNS.index(column)]

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.values + other.values, self.ndim)

    def mean(self, column: str, per: str = "size") -> Floats:
        return self[column] / np.maximum(self[per], 1e-9)

    @property
    def deviation(self) -> Floats:
        return np.sqrt(np.maximum(self.mean("square") - self.mean("signal") ** 2, 0))

    @property
    def centre(self) -> Floats:
        return self._moments[..., : self.ndim]

    @cached_property
    def covariance(self) -> Floats:
        products = self._moments[..., self.ndim :].reshape(*self.centre.shape, self.ndim)
        return products - self.centre[..., None] * self.centre[..., None, :]

    @cached_property
    def _moments(self) -> Floats:
        return self.values[..., POSITION:] / np.maximum(self["size"], 1e-9)[..., None]


class Cuts(NamedTuple):
    """Measurements with a row for each set and a column for each of its cuts.

    Attributes
    ----------
    part, rest
        The two sides.
    part_wall, rest_wall
        The pixels of each side that lie along the cut, weighed by the area of their faces on it.
    part_peak, rest_peak, saddle
        The highest signal of each side, and the highest at which the cut can be crossed.
    """

    part: Sums
    rest: Sums
    part_wall: Sums
    rest_wall: Sums
    part_peak: Floats
    rest_peak: Floats
    saddle: Floats


def measure_cuts(sets: PixelSets, sides: Ints, count: int) -> Cuts:
    """Measure the first `count` cuts of every set."""
    ndim, areas = sets.points.shape[1], face_areas(sets.appearance.step)
    total = np.empty(POSITION + ndim + ndim**2)
    sums, peaks = np.zeros((4, len(sets), count, len(total))), np.zeros((3, len(sets), count))
    peaks -= 1
    _add_up(sets.values, sets.neighbours, areas, sets.starts, sides, total, sums, peaks)
    part, rest, part_wall, rest_wall = (Sums(each, ndim) for each in sums)
    return Cuts(part, rest, part_wall, rest_wall, *peaks)


def profiles(
    sets: PixelSets, sides: Ints, cuts: Cuts, distances: Sequence[float]
) -> tuple[Floats, Floats]:
    """Return how much higher the signal is at some distances from each cut, toward its part.

    The first array is the mean along the cut, and the second where it meets the set's outline.
    """
    across = cuts.part.centre - cuts.rest.centre
    across /= (np.linalg.norm(across, axis=-1, keepdims=True) + 1e-9) * sets.appearance.step
    across = np.pad(across, ((0, 0), (0, 0), (3 - across.shape[-1], 0)))
    offsets = np.rint(across[:, :, None] * np.array(distances)[:, None]).astype(np.int64)
    sums = np.zeros((2, *offsets.shape[:2], len(distances) + 1))
    pixels = sets.voxels, sets.values, sets.neighbours
    _sample_across(sets.signal, pixels, sets.starts, sides, offsets, sums)
    along, at_ends = sums[..., :-1] / np.maximum(sums[..., -1:], 1)
    return along, at_ends


@kernel
def _lowest_bit(bits: int) -> int:
    """Return the number of the lowest bit that is set."""
    return _BIT_OF_REMAINDER[(bits & -bits) % 67]


@kernel
def _add_up(
    values: Floats,
    neighbours: Ints,
    areas: Floats,
    starts: Ints,
    sides: Ints,
    total: Floats,
    sums: Floats,
    peaks: Floats,
) -> None:
    """Keep one running `total`, and book it only where the list enters or leaves a part."""
    ndim, count = len(areas), sums.shape[2]
    for index in range(len(starts) - 1):
        for column in range(len(total)):
            total[column] = 0
        before, stop = 0, starts[index + 1]
        for at in range(starts[index], stop + 1):
            own = sides[at] if at < stop else 0
            changed, before = own ^ before, own
            while changed:
                cut = _lowest_bit(changed)
                changed &= changed - 1
                sign = 1.0 - 2 * (own >> cut & 1)
                for column in range(len(total)):
                    sums[0, index, cut, column] += sign * total[column]
            if at == stop:
                continue
            for column in range(values.shape[1]):
                total[column] += values[at, column]
            for axis in range(ndim):
                for other in range(ndim):
                    moment = np.float64(values[at, POSITION + axis]) * values[at, POSITION + other]
                    total[POSITION + ndim * (axis + 1) + other] += moment

            # A pixel can be the peak of its side only for cuts that part it from all higher ones.
            signal, summit = values[at, SIGNAL], (1 << count) - 1
            for face in range(2 * ndim):
                to = neighbours[at, face]
                if to < 0:
                    continue
                crossing = own ^ sides[to]
                if values[to, SIGNAL] > signal:
                    summit &= crossing
                while crossing:
                    cut = _lowest_bit(crossing)
                    crossing &= crossing - 1
                    wall = 3 - (own >> cut & 1)
                    for column in range(POSITION):
                        sums[wall, index, cut, column] += areas[face // 2] * values[at, column]
                    lower = min(signal, values[to, SIGNAL])
                    peaks[2, index, cut] = max(peaks[2, index, cut], lower)
            while summit:
                cut = _lowest_bit(summit)
                summit &= summit - 1
                side = 1 - (own >> cut & 1)
                peaks[side, index, cut] = max(peaks[side, index, cut], signal)
        for cut in range(count):
            for column in range(len(total)):
                sums[1, index, cut, column] = total[column] - sums[0, index, cut, column]


@kernel
def _sample_across(
    signal: Floats,
    pixels: tuple[Ints, Floats, Ints],
    starts: Ints,
    sides: Ints,
    offsets: Ints,
    sums: Floats,
) -> None:
    """Add up the rise from each pixel on a cut to those at its `offsets`, and count the pixels."""
    (points, values, neighbours), (depth, height, width) = pixels, signal.shape
    for index in range(len(starts) - 1):
        for at in range(starts[index], starts[index + 1]):
            crossing, at_end = 0, values[at, RIM] > 0
            for face in range(neighbours.shape[1]):
                if neighbours[at, face] >= 0:
                    crossing |= sides[at] ^ sides[neighbours[at, face]]
            while crossing:
                cut = _lowest_bit(crossing)
                crossing &= crossing - 1
                for sample in range(offsets.shape[2]):
                    z = min(max(points[at, 0] + offsets[index, cut, sample, 0], 0), depth - 1)
                    y = min(max(points[at, 1] + offsets[index, cut, sample, 1], 0), height - 1)
                    x = min(max(points[at, 2] + offsets[index, cut, sample, 2], 0), width - 1)
                    rise = signal[z, y, x] - values[at, SIGNAL]
                    sums[0, index, cut, sample] += rise
                    sums[1, index, cut, sample] += rise * at_end
                sums[0, index, cut, -1] += 1
                sums[1, index, cut, -1] += at_end
