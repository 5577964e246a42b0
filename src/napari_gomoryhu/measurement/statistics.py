"""One pass over a label image, block by block, for statistics that add up when regions merge.

With these, `columns.py` replaces `skimage.measure.regionprops_table`, at 30x its speed for
10,000 regions in 2D and 13x in 3D, and without the whole image in memory.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array, Bools, Box, Floats, Ints, widened
from ..runtime.kernels import kernel
from ..scan import Geometry, stepped_axes
from .label import numbered, runs_of

_BLOCK_PIXELS = 2**22
_RECENT_CONTACTS = 2**14


@dataclass(frozen=True)
class Grid:
    """A grid as it is measured: time points of three spatial axes, the first perhaps of length 1.

    Attributes
    ----------
    slicewise
        Each slice is an image of its own, so that regions have no shape along Z.
    """

    shape: tuple[int, ...]
    geometry: Geometry
    slicewise: bool = False

    @property
    def time_axis(self) -> int:
        return self.geometry.axes.find("T")

    @property
    def frames(self) -> int:
        return self.shape[self.time_axis] if self.time_axis >= 0 else 1

    def spatial(self, values: Sequence[Any], padding: Any) -> list[Any]:
        """Restate one value for each axis of the grid as three."""
        own = [value for axis, value in enumerate(values) if axis != self.time_axis]
        return [padding] * (3 - len(own)) + own

    @cached_property
    def extended(self) -> list[bool]:
        """For each axis of the grid, whether regions have a shape and neighbours along it."""
        stepped = stepped_axes(self.slicewise)
        pairs = zip(self.geometry.axes, self.shape, strict=True)
        return [letter not in stepped and length > 1 for letter, length in pairs]

    @cached_property
    def directions(self) -> Ints:
        """The steps to a pixel's neighbours, one of each opposite pair: 4 in 2D and 13 in 3D."""
        moves = [(-1, 0, 1) if along else (0,) for along in self.spatial(self.extended, False)]
        steps = [step for step in itertools.product(*moves) if step > (0, 0, 0)]
        return np.array(steps, int).reshape(-1, 3)

    def blocks(self, chunks: Sequence[int] | None = None) -> Iterator[Box]:
        """Cover each time point with blocks of bounded size, made of whole chunks if possible."""
        limits = [1 if axis == self.time_axis else n for axis, n in enumerate(self.shape)]
        side = list(map(min, chunks or limits, limits))
        while 2 * math.prod(side) <= _BLOCK_PIXELS and side != limits:
            _, axis = min((n, axis) for axis, n in enumerate(side) if n < limits[axis])
            side[axis] = min(2 * side[axis], limits[axis])
        while math.prod(side) > _BLOCK_PIXELS:
            side[side.index(max(side))] = -(-max(side) // 2)
        spans = (
            [slice(start, min(start + step, length)) for start in range(0, length, step)]
            for step, length in zip(side, self.shape, strict=True)
        )
        return itertools.product(*spans)

    def with_neighbours(self, block: Box) -> Box:
        """Widen a block by one pixel, as far as the grid goes."""
        return widened(block, self.extended, self.shape)


@dataclass(frozen=True)
class Statistics:
    """One row for the pixels that a label has in a block, inside or outside the nuclei.

    Attributes
    ----------
    centre, scatter
        The mean coordinates, and the sums of products of the offsets from there.
    low, high
        Corners of the bounding box; `high` is exclusive.
    finite, total, squares, least, greatest
        A column for each channel. `squares` sums the squared deviations from the row's mean.
    contacts
        Shape `(n, 4)`: two rows, the index of a direction, and how often a pixel of the second
        lies in that direction from one of the first. Both may be the same row.
    """

    label: Ints
    time: Ints
    nuclear: Bools
    size: Ints
    centre: Floats
    scatter: Floats
    low: Ints
    high: Ints
    finite: Floats
    total: Floats
    squares: Floats
    least: Floats
    greatest: Floats
    contacts: Ints

    @classmethod
    def of(
        cls, grid: Grid, block: Box, labels: Ints, nuclei: Bools | None, channels: Sequence[Array]
    ) -> "Statistics":
        """Measure a block. `labels` and `nuclei` cover `grid.with_neighbours(block)`."""
        names, row = numbered(labels)
        if nuclei is not None:
            names, row = names.repeat(2), np.where(row < 0, row, 2 * row + nuclei.astype(bool))
        count, wide = len(names), grid.with_neighbours(block)
        margins = [
            (along - own.start + read.start, along - read.stop + own.stop)
            for own, read, along in zip(block, wide, grid.extended, strict=True)
        ]
        padded = np.pad(row, margins, constant_values=-1)
        core = tuple(
            slice(along, n - along)
            for along, n in zip(map(int, grid.extended), padded.shape, strict=True)
        )
        own = np.ascontiguousarray(padded[core])

        size, sums, products = (
            np.zeros(count, np.int64),
            np.zeros((count, 3)),
            np.zeros((count, 3, 3)),
        )
        low, high = np.full((count, 3), max(grid.shape)), np.zeros((count, 3), np.int64)
        _add_positions(own.reshape(grid.spatial(own.shape, 1)), size, sums, products, low, high)
        centre = sums / np.maximum(size, 1)[:, None]
        scatter = products - sums[:, :, None] * centre[:, None, :]
        corner = grid.spatial([span.start for span in block], 0)

        values = np.zeros((len(channels), 5, count))
        values[:, 3], values[:, 4] = np.inf, -np.inf
        for channel, columns in zip(channels, values, strict=True):
            _add_values(own.ravel(), np.array(channel, np.float64, order="C").ravel(), columns)
        finite, total, squares, least, greatest = values.transpose(1, 2, 0)

        time = np.full(count, block[grid.time_axis].start if grid.time_axis >= 0 else 0)
        nuclear = (np.arange(count) % 2 == 1) & (nuclei is not None)
        return cls(
            *(names, time, nuclear, size, centre + corner, scatter, low + corner, high + corner),
            *(finite, total, squares, least, greatest, _contacts(grid, padded, core)),
        )

    @classmethod
    def concatenate(cls, parts: Sequence["Statistics"]) -> "Statistics":
        starts = np.cumsum([0, *(len(part.label) for part in parts)])
        moved = [
            replace(part, contacts=part.contacts + np.array([start, start, 0, 0], np.int32))
            for part, start in zip(parts, starts, strict=False)
        ]
        return cls(*(np.concatenate([getattr(x, f.name) for x in moved]) for f in fields(cls)))


def _contacts(grid: Grid, padded: Ints, core: Box) -> Ints:
    own = np.full(padded.shape, -1, np.int32)
    own[core] = padded[core]
    first, second = runs_of(own), runs_of(padded)
    _, rows, columns = grid.spatial(padded.shape, 1)
    scratch = np.empty((len(first[0]) + len(second[0]), 4), np.int32)
    found = [scratch[:0]]
    for index, offset in enumerate((grid.directions @ [rows * columns, columns, 1]).tolist()):
        start = np.searchsorted(second[1], offset, side="right")
        moved = second[0][start:], second[1][start:] - offset
        count = _count_contacts(*first, *moved, np.full(_RECENT_CONTACTS, -1), scratch)
        scratch[:count, 2] = index
        found.append(scratch[:count].copy())
    return np.concatenate(found)


@kernel
def _add_positions(
    row: Ints, size: Ints, sums: Floats, products: Floats, low: Ints, high: Ints
) -> None:
    """Add up coordinates, their products and boxes, a run along the last axis at a time."""
    for z in range(row.shape[0]):
        for y in range(row.shape[1]):
            x = 0
            while x < row.shape[2]:
                own, start = row[z, y, x], x
                while x < row.shape[2] and row[z, y, x] == own:
                    x += 1
                if own < 0:
                    continue
                length = x - start
                first, last = (z, y, start), (z, y, x - 1)
                size[own] += length
                products[own, 2, 2] += length * (length * length - 1) / 12
                for i in range(3):
                    low[own, i] = min(low[own, i], first[i])
                    high[own, i] = max(high[own, i], last[i] + 1)
                    total = length * (first[i] + last[i]) / 2
                    sums[own, i] += total
                    for j in range(3):
                        products[own, i, j] += total * (first[j] + last[j]) / 2


@kernel
def _add_values(row: Ints, values: Floats, out: Floats) -> None:
    """Fill in each row's count, total, squared deviations, least and greatest of finite values."""
    for pixel in range(len(row)):
        own, value = row[pixel], values[pixel]
        if own >= 0 and np.isfinite(value):
            out[0, own] += 1
            out[1, own] += value
            out[3, own] = min(out[3, own], value)
            out[4, own] = max(out[4, own], value)
    for pixel in range(len(row)):
        own, value = row[pixel], values[pixel]
        if own >= 0 and np.isfinite(value):
            out[2, own] += (value - out[1, own] / out[0, own]) ** 2


@kernel
def _count_contacts(
    first: Ints, first_end: Ints, second: Ints, second_end: Ints, recent: Ints, contacts: Ints
) -> int:
    """List the pairs of rows in which two lists of runs overlap, and return how many there are.

    `recent` is a hash table of where pairs were listed. After a collision a pair is listed again,
    which does no harm, as the counts add up.
    """
    listed = start = i = j = 0
    while j < len(second):
        a, b, end = first[i], second[j], min(first_end[i], second_end[j])
        if a >= 0 and b >= 0:
            slot = (np.int64(a) * 40503 + np.int64(b) * 9973) & (len(recent) - 1)
            at = recent[slot]
            if at < 0 or contacts[at, 0] != a or contacts[at, 1] != b:
                at = recent[slot] = listed
                contacts[at, 0], contacts[at, 1], contacts[at, 3] = a, b, 0
                listed += 1
            contacts[at, 3] += end - start
        i, j, start = i + (first_end[i] == end), j + (second_end[j] == end), end
    return listed
