"""SciPy's Gaussian filter, sum for sum, in loops that run along memory and so vectorize."""

from collections.abc import Sequence
from math import prod

import numpy as np

from ..arrays import Array, Floats, kernel

# So many sums stay in the fastest cache.
_BATCH = 1024


def gaussian(values: Array, sigmas: Sequence[float], radii: Sequence[int]) -> Floats:
    """Blur as float32 by a deviation along each axis, up to its radius. The rim is a mirror."""
    values = values.astype(np.float32, order="C", copy=not any(radii))
    for axis in np.flatnonzero(radii):
        radius, shape = radii[axis], values.shape
        weights = np.exp(-0.5 / sigmas[axis] ** 2 * np.arange(-radius, radius + 1) ** 2)
        widths = [(radius * (other == axis),) * 2 for other in range(len(shape))]
        lines = np.pad(values, widths, "symmetric").reshape(prod(shape[:axis]), -1)
        values, stride = np.empty(shape, np.float32), prod(shape[axis + 1 :])
        out = values.reshape(len(lines), -1)
        _convolve(lines, stride, weights / weights.sum(), np.empty(_BATCH), out)
    return values


@kernel
def _convolve(lines: Floats, stride: int, weights: Floats, sums: Floats, out: Floats) -> None:
    radius = len(weights) // 2
    for line in range(len(out)):
        for start in range(0, out.shape[1], _BATCH):
            count = min(_BATCH, out.shape[1] - start)
            middle, target = lines[line, start + radius * stride :], out[line, start:]
            for index in range(count):
                sums[index] = middle[index] * weights[radius]
            for tap in range(radius):
                before = lines[line, start + tap * stride :]
                after = lines[line, start + (2 * radius - tap) * stride :]
                for index in range(count):
                    sums[index] += (np.float64(before[index]) + after[index]) * weights[tap]
            for index in range(count):
                target[index] = sums[index]
