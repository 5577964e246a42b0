"""Estimate the noise on the vertices of a graph, and average it away without crossing edges.

SciPy and scikit-image have no Perona-Malik diffusion, and their denoisers take no mask.
"""

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...graphs.arcs import degrees
from ...graphs.weights import arc_distances
from ...runtime.kernels import kernel

_ROUNDS = 4
# Diffusion stops at a difference of this many deviations of the noise, multiplied by the noise's
# share of the image's whole deviation. So a clean image is hardly smoothed.
_EDGE = 3.0
# In the denoised image, a border is likely where neighbours differ by this many deviations of the
# original noise.
_BORDER = 0.4
_DEVIATIONS_PER_MEDIAN = 1.4826
# A pixel is flat below this share of the mean slope. The floor keeps thin classes in the fit.
_FLAT, _LEAST_FLATNESS = 0.8, 0.01
_CLIPPED_SHARE, _CLIPPED_COUNT = 0.1, 100


def clipped_at_floor(values: Floats) -> Bools:
    """Mark the rows that hold the least value, if so many do that noise was cut off there."""
    lowest = (values == values.min(axis=0)).all(axis=1)
    return lowest & (lowest.sum() > max(_CLIPPED_SHARE * len(values), _CLIPPED_COUNT))


def noise_level(values: Floats, ends: Ints) -> float:
    """Estimate the deviation of white noise in `values`, which has one row for each vertex.

    It looks at each vertex's difference from the mean of its neighbours, in which slopes cancel.
    """
    ones = np.ones(len(ends), np.float32)
    degree = degrees(len(values), ends, ones)
    if not degree.any():
        return 0.0
    pull = np.zeros_like(values)
    _add_pull(values, ends, ones, np.inf, pull)
    most = int(degree.max())
    surprise = np.abs(pull[degree == most]) / np.sqrt(most * (most + 1))
    return _DEVIATIONS_PER_MEDIAN * float(np.median(surprise, axis=0).mean())


def denoise(values: Floats, ends: Ints, closeness: Floats, noise: float) -> Floats:
    """Diffuse as Perona and Malik (1990) do, along arcs whose `closeness` is at most 1."""
    if noise == 0 or not len(ends):
        return values
    most = degrees(len(values), ends, closeness).max()
    edge = _EDGE * noise**2 / max(float(np.sqrt(values.var(axis=0, dtype=float).mean())), noise)
    rate, values = np.float32(1 / (1 + most)), values.copy()
    for _ in range(_ROUNDS):
        pull = np.zeros_like(values)
        _add_pull(values, ends, closeness, edge**2 * values.shape[1] + 1e-30, pull)
        values += rate * pull
    return values


def likeness(values: Floats, ends: Ints, noise: float) -> Floats:
    """Return for each arc 1 between equal denoised values, falling to 0 across an edge."""
    if noise == 0:
        return np.ones(len(ends), np.float32)
    width = max(_BORDER * noise, 1e-9) * values.shape[1] ** 0.5
    batches = np.array_split(ends, 1 + len(ends) // 2**18)
    parts = [1 / (1 + np.square(arc_distances(b, values) / width, dtype="f4")) for b in batches]
    return np.concatenate(parts)


def flatness(values: Floats, ends: Ints, closeness: Floats) -> Floats:
    """Return for each vertex 1 if its neighbours are like it, falling towards 0 on a slope."""
    sums = np.zeros((len(values), 2), np.float32)
    _add_squares(values, ends, closeness, sums)
    slope = np.sqrt(sums[:, 0] / np.maximum(sums[:, 1], 1))
    if not slope.any():
        return np.ones_like(slope)
    slope /= _FLAT * slope[slope > 0].mean()  # without areas that are exactly constant
    return _LEAST_FLATNESS + (1 - _LEAST_FLATNESS) / np.square(1 + np.square(np.square(slope)))


@kernel
def _add_squares(values: Floats, ends: Ints, closeness: Floats, sums: Floats) -> None:
    """Add up each vertex's squared slopes, and count its arcs."""
    for arc in range(len(ends)):
        tail, head, square = ends[arc, 0], ends[arc, 1], 0.0
        for channel in range(values.shape[1]):
            square += (values[head, channel] - values[tail, channel]) ** 2
        for end in (tail, head):
            sums[end, 0] += square * closeness[arc] ** 2
            sums[end, 1] += 1


@kernel
def _add_pull(values: Floats, ends: Ints, closeness: Floats, edge: float, pull: Floats) -> None:
    for arc in range(len(ends)):
        tail, head, square = ends[arc, 0], ends[arc, 1], 0.0
        for channel in range(values.shape[1]):
            square += (values[head, channel] - values[tail, channel]) ** 2
        conductance = closeness[arc] / (1 + square / edge)
        for channel in range(values.shape[1]):
            flux = conductance * (values[head, channel] - values[tail, channel])
            pull[tail, channel] += flux
            pull[head, channel] -= flux
