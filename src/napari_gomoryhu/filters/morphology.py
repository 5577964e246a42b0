"""Morphology of bounded reach, so that a tile with a halo sees what the whole image would.

The loops run along memory, and so are several times as fast as those of `scipy.ndimage`.
"""

from collections.abc import Sequence
from math import prod

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..runtime.kernels import kernel
from ..runtime.threads import over_slabs


def radii(distance: float, step: Sequence[float]) -> tuple[int, ...]:
    """Return a distance, given in pixels of the finest axis, in whole pixels along each axis."""
    return tuple(int(distance / size + 0.5) for size in step)


def without_spikes(values: Floats) -> Floats:
    """Clip each pixel to the range of its face neighbours, ignoring NaN. Reach: 1.

    This removes hot and dead pixels, and unlike a median it leaves corners and thin gaps alone.
    """
    rows = _rows(values)
    number = np.arange(len(rows)).reshape(values.shape[:-1])
    beside = [
        number.take(_mirrored(np.arange(length) + way, length), axis).ravel()
        for axis, length in enumerate(values.shape[:-1])
        for way in (-1, 1)
        if length > 1
    ] or [number.ravel()]
    around, out = np.stack((4 * beside)[:4], axis=1), np.empty_like(rows)
    over_slabs(lambda part: _clip_rows(rows, part.start, around[part], out), rows.shape)
    return out.reshape(values.shape)


def erode(values: Floats, distance: float, step: Sequence[float]) -> Floats:
    """Return the least value in the box that reaches `distance` from each pixel, as float32."""
    return _eroded(values, [np.zeros(radius) for radius in radii(distance, step)], -np.inf)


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
    parabolas = [np.square(np.arange(1, int(limit / size) + 1) * size) for size in step]
    squares = _eroded(mask * np.float32(limit**2), parabolas, 0.0)
    return np.sqrt(squares, out=squares)


def _rows(values: Floats) -> Floats:
    return np.require(values, np.float32, ["C", "W"]).reshape(-1, values.shape[-1])


def _mirrored(index: Ints, length: int) -> Ints:
    return length - 1 - np.abs(length - 1 - np.abs(index))


def _eroded(values: Floats, costs: Sequence[Floats], lowest: float) -> Floats:
    """Take the least of each pixel and of those 1, 2, ... away plus their `costs`, by axis."""
    rows = _rows(values)
    for axis, cost in enumerate(costs):
        if len(cost := cost[: values.shape[axis] - 1]):
            apart = prod(values.shape[axis + 1 :]) // values.shape[-1]
            rows = _along(rows, apart, values.shape[axis], cost.astype(np.float32), lowest)
    return (rows.copy() if np.may_share_memory(rows, values) else rows).reshape(values.shape)


def _along(rows: Floats, apart: int, length: int, costs: Floats, lowest: float) -> Floats:
    out = np.empty_like(rows)

    def work(part: slice) -> None:
        padded = np.empty(rows.shape[1] + 2 * len(costs), np.float32)
        _erode_rows(rows, part.start, apart, length, costs, np.float32(lowest), padded, out[part])

    over_slabs(work, rows.shape)
    return out


@kernel
def _erode_rows(
    rows: Floats,
    first: int,
    apart: int,
    length: int,
    costs: Floats,
    lowest: np.float32,
    padded: Floats,
    out: Floats,
) -> None:
    """Erode along an axis whose neighbours are so many rows `apart`, or along the rows if 0.

    No value is below `lowest`, so a row is done when all of it is within the next cost of that.
    """
    radius = len(costs)
    for line in range(len(out)):
        row, least, middle = rows[first + line], out[line], padded[radius:]
        for x in range(len(row)):
            least[x] = middle[x] = row[x]
        for x in range(radius):
            padded[x], middle[len(row) + x] = row[0], row[-1]
        at = (first + line) // max(apart, 1) % length
        for offset in range(1, radius + 1):
            if apart:
                before = rows[first + line - apart * min(offset, at)]
                after = rows[first + line + apart * min(offset, length - 1 - at)]
            else:
                before, after = padded[radius - offset :], padded[radius + offset :]
            cost, lowered = costs[offset - 1], False
            for x in range(len(least)):
                nearer = (before[x] if before[x] < after[x] else after[x]) + cost
                lowered |= least[x] > lowest + cost
                least[x] = nearer if nearer < least[x] else least[x]
            if not lowered:
                break


@kernel
def _clip_rows(rows: Floats, first: int, around: Ints, out: Floats) -> None:
    """Clip rows from `first` on by the four rows `around` each, and by left and right."""
    width = rows.shape[1]
    for line in range(len(around)):
        row = rows[first + line]
        # Both end pixels have one neighbour along the row, which stands in for the other.
        for start, stop in ((0, 1), (1, width - 1), (width - 1, width)):
            left = row[min(abs(start - 1), width - 1) :]
            right = row[start + 1 :] if stop < width else left
            a, b = rows[around[line, 0], start:], rows[around[line, 1], start:]
            c, d = rows[around[line, 2], start:], rows[around[line, 3], start:]
            own, clipped = row[start:], out[first + line, start:]
            for x in range(stop - start):
                low, high = _widened(left[x], right[x], np.float32(np.inf), np.float32(-np.inf))
                low, high = _widened(a[x], b[x], low, high)
                low, high = _widened(c[x], d[x], low, high)
                value = low if own[x] < low else high if own[x] > high else own[x]
                clipped[x] = value if low <= high else own[x]


@kernel
def _widened(
    one: np.float32, other: np.float32, low: np.float32, high: np.float32
) -> tuple[np.float32, np.float32]:
    """Widen a range to hold two values. Comparisons with NaN are false, so it is left out."""
    low, high = one if one < low else low, one if one > high else high
    return other if other < low else low, other if other > high else high
