"""Filters that work along one axis after another, in loops that run along memory and vectorize."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from typing import TypeAlias

import numpy as np

from ..arrays import Array, Floats, Ints
from ..runtime.kernels import kernel
from ..runtime.threads import over_slabs

Pass: TypeAlias = Callable[[Floats, Ints, Floats, np.uint64, Floats], None]
"""A kernel `(lines, places, taps, margin, out)` that filters along one axis.

It fills each row `out[line, at]`, but for a `margin` at both ends, from the rows that begin in
`lines[line]` at `places[at]` and the next `2 * radius` places. These are unsigned, since a test
for negative indices would keep the loops from vectorizing. `taps` has `radius + 1` numbers.
"""


def separable(values: Array, along: Pass, taps: Sequence[Floats]) -> Floats:
    """Filter an image or a volume as float32, by the `taps` of each axis. The rim is a mirror."""
    source = np.ascontiguousarray(values, np.float32)
    filtered, width, margin = np.empty_like(source), source.shape[-1], len(taps[-1]) - 1
    *planes, across = range(source.ndim - 1)
    ends = _mirrored(width, margin, 1).view(np.int64)

    def filter_axis(part: Floats, axis: int, first: int, margin: int, out: Floats) -> Floats:
        count, stride = prod(out.shape[:axis]), prod(source.shape[axis + 1 :])
        places = _mirrored(source.shape[axis], len(taps[axis]) - 1, stride)[first:]
        rows = out.reshape(count, out.shape[axis], -1)
        along(part.reshape(count, -1), places, taps[axis], np.uint64(margin), rows)
        return out

    def work(rows: slice) -> None:
        """Only the first axis reads beyond a slab, so the other passes stay in the cache."""
        part, first, out = source, rows.start, filtered[rows]
        for axis in planes:
            part, first = filter_axis(part, axis, first, 0, np.empty_like(out)), 0
        padded = np.empty((*out.shape[:-1], width + 2 * margin), np.float32)
        lines = filter_axis(part, across, first, margin, padded).reshape(-1, padded.shape[-1])
        _mirror_ends(ends, margin, lines)
        # Along the last axis, the rows that go into one are that row itself, shifted.
        shifts = np.arange(2 * margin + 1, dtype=np.uint64)
        along(lines, shifts, taps[-1], np.uint64(0), out.reshape(-1, 1, width))

    if source.size:
        over_slabs(work, source.shape)
    return filtered


@lru_cache(64)
def _mirrored(length: int, radius: int, stride: int) -> Ints:
    """Return where each pixel of a line lies, and `radius` more in a mirror at either end."""
    cycle = np.arange(-radius, length + radius) % (2 * length or 1)
    return (np.minimum(cycle, 2 * length - 1 - cycle) * stride).astype(np.uint64)


@kernel
def _mirror_ends(places: Ints, margin: int, rows: Floats) -> None:
    for row in range(len(rows)):
        for at in range(margin):
            rows[row, at] = rows[row, margin + places[at]]
            rows[row, -1 - at] = rows[row, margin + places[-1 - at]]
