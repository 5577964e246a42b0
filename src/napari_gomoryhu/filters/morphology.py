"""Morphology of bounded reach, so that a tile with a halo sees what the whole image would.

It is several times as fast as `scipy.ndimage`.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import prod

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..runtime.kernels import kernel
from ..runtime.threads import over_slabs
from .separable import separable


def radii(distance: float, step: Sequence[float]) -> tuple[int, ...]:
    """Return a distance, given in pixels of the finest axis, in whole pixels along each axis."""
    return tuple(int(distance / size + 0.5) for size in step)


def without_spikes(values: Floats) -> Floats:
    """Clip each pixel to the range of its face neighbours, ignoring NaN. Reach: 1.

    This removes hot and dead pixels, and unlike a median it leaves corners and thin gaps alone.
    """
    rows = np.ascontiguousarray(values, np.float32).reshape(-1, values.shape[-1])
    around, out = _rows_around(values.shape[:-1]), np.empty_like(rows)
    # Where a stretch of a row starts, where its left and right neighbours do, and its length.
    # An end pixel has one neighbour along the row, which stands in for the other.
    last, inward = rows.shape[1] - 1, min(rows.shape[1] - 1, 1)
    ends = [(0, inward, inward, 1), (last, last - inward, last - inward, 1)]
    stretches = np.array([*ends, (1, 0, 2, last - inward)], np.uint64)
    over_slabs(lambda at: _clip_rows(rows, at.start, around[at], stretches, out), rows.shape)
    return out.reshape(values.shape)


def erode(values: Floats, distance: float, step: Sequence[float]) -> Floats:
    """Return the least value in the box that reaches `distance` from each pixel, as float32."""
    reaches = map(min, radii(distance, step), values.shape)
    return separable(values, _erode, [np.zeros(radius + 1, np.float32) for radius in reaches])


def dilate(values: Floats, distance: float, step: Sequence[float]) -> Floats:
    """Return the greatest value in the box of `erode`."""
    negated = erode(-values, distance, step)
    return np.negative(negated, out=negated)


def opening(values: Floats, distance: float, step: Sequence[float]) -> Floats:
    """Cut off the peaks that the box of `erode` does not fit into. Reach: twice `distance`."""
    return dilate(erode(values, distance, step), distance, step)


def depth(mask: Bools, limit: float, step: Sequence[float]) -> Floats:
    """Return the distance to the nearest pixel off the mask, up to `limit`. Reach: `limit`."""
    # Squared distances are an erosion by a parabola along each axis.
    reaches = (min(int(limit / size), n) for size, n in zip(step, mask.shape, strict=True))
    parabolas = [
        np.square(np.arange(radius + 1) * size).astype(np.float32)
        for radius, size in zip(reaches, step, strict=True)
    ]
    squares = separable(mask * np.float32(limit**2), _erode, parabolas)
    return np.sqrt(squares, out=squares)


@lru_cache(8)
def _rows_around(shape: tuple[int, ...]) -> Ints:
    """List four neighbours of each row of a grid of rows. Where it has fewer, some repeat."""
    number = np.arange(prod(shape)).reshape(shape)
    beside = [
        number.take(length - 1 - abs(length - 1 - abs(np.arange(length) + way)), axis).ravel()
        for axis, length in enumerate(shape)
        for way in (-1, 1)
        if length > 1
    ] or [number.ravel()]
    return np.stack((4 * beside)[:4], axis=1)


@kernel
def _erode(lines: Floats, places: Ints, costs: Floats, margin: np.uint64, out: Floats) -> None:
    """A `Pass` that takes the least of the values plus the `costs` of their distances.

    With costs, no value may be negative. So a row is done once all of it is within the next cost.
    """
    radius, length = len(costs) - 1, np.uint64(out.shape[2]) - margin - margin
    for line in range(len(out)):
        for at in range(out.shape[1]):
            middle = at + radius
            own = places[middle]
            for x in range(length):
                out[line, at, margin + x] = lines[line, own + x]
            for near in range(1, radius + 1, 2):
                far = near + (near < radius)
                a, b = places[middle - near], places[middle + near]
                c, d = places[middle - far], places[middle + far]
                lower, higher, unsettled = costs[near], costs[far], costs[far] == 0
                for x in range(length):
                    nearer = _least(lines[line, a + x], lines[line, b + x]) + lower
                    farther = _least(lines[line, c + x], lines[line, d + x]) + higher
                    out[line, at, margin + x] = least = _least(
                        _least(nearer, farther), out[line, at, margin + x]
                    )
                    unsettled |= least > higher
                if not unsettled:
                    break


@kernel
def _clip_rows(rows: Floats, first: int, around: Ints, stretches: Ints, out: Floats) -> None:
    """Clip rows from `first` on by left and right, and by the four rows `around` each."""
    for line in range(len(around)):
        a, b, c, d = around[line, 0], around[line, 1], around[line, 2], around[line, 3]
        for part in range(len(stretches)):
            own, left, right = first + line, stretches[part, 1], stretches[part, 2]
            start = stretches[part, 0]
            for step in range(stretches[part, 3]):
                x, low, high = start + step, np.float32(np.inf), np.float32(-np.inf)
                before, after = rows[own, left + step], rows[own, right + step]
                for other in (before, after, rows[a, x], rows[b, x], rows[c, x], rows[d, x]):
                    low, high = _least(other, low), other if other > high else high
                clipped = low if rows[own, x] < low else _least(high, rows[own, x])
                out[own, x] = clipped if low <= high else rows[own, x]


@kernel
def _least(new: np.float32, old: np.float32) -> np.float32:
    """Unlike `min`, this is one instruction. A `new` value of NaN is ignored."""
    return new if new < old else old
