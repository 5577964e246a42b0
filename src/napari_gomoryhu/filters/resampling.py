"""Carry an image to a coarser or a finer grid, by weighted sums along each axis."""

from collections.abc import Sequence
from math import prod
from typing import TypeAlias

import numpy as np

from ..arrays import Array, Floats, Ints
from ..runtime.kernels import kernel
from ..runtime.threads import over_slabs

Taps: TypeAlias = tuple[Ints, Floats]
"""For each new position along an axis, a row of old positions, and their weights."""


def resample(values: Array, taps: Sequence[Taps]) -> Floats:
    """Apply the taps of each axis, as float32. Each sum has a fixed order, so blocks agree."""
    *leading, last = range(values.ndim)
    # The last axis has to be transposed, so it takes its turn while the image is smallest.
    grows = len(taps[last][0]) > values.shape[last]
    for axis in (last, *reversed(leading)) if grows else (*leading, last):
        if axis == last:
            values = _resampled(values.swapaxes(-1, -2), last - 1, *taps[last]).swapaxes(-1, -2)
        else:
            values = _resampled(values, axis, *taps[axis])
    return np.ascontiguousarray(values)


def _resampled(values: Array, axis: int, index: Ints, weights: Floats) -> Floats:
    outer, inner = values.shape[:axis], values.shape[axis + 1 :]
    lines = np.ascontiguousarray(values, np.float32).reshape(prod(outer), -1, prod(inner))
    out = np.empty((prod(outer), len(index), prod(inner)), np.float32)
    shares = np.empty(index.shape, np.float32)
    shares[:] = weights
    over_slabs(
        lambda new: _add_taps(lines, index[new], shares[new], new.start, out),
        (len(index), *outer, *inner),
    )
    return out.reshape(*outer, len(index), *inner)


@kernel
def _add_taps(lines: Floats, index: Ints, weights: Floats, first: int, out: Floats) -> None:
    for outer in range(len(out)):
        for at in range(len(index)):
            for tap in range(index.shape[1]):
                row, weight = index[at, tap], weights[at, tap]
                for x in range(out.shape[2]):
                    so_far = out[outer, first + at, x] if tap else np.float32(0)
                    out[outer, first + at, x] = so_far + lines[outer, row, x] * weight
