"""Estimate the noise on the vertices of a graph, and average it away without crossing edges."""

import numpy as np

from ..arrays import Floats, Ints, kernel

_ROUNDS = 4
# Differences of about this many noise deviations are taken for edges.
_EDGE = 2.0
_DEVIATIONS_PER_MEDIAN = 1.4826


def noise_level(values: Floats, ends: Ints) -> float:
    """Estimate the deviation of white noise in `values`, which has one row for each vertex.

    It looks at each vertex's difference from the mean of its neighbours, in which slopes cancel.
    """
    degree = np.bincount(ends.ravel(), minlength=len(values))
    if not degree.any():
        return 0.0
    pull = np.zeros_like(values)
    _add_pull(values, ends, np.ones(len(ends), np.float32), np.inf, pull)
    most = int(degree.max())
    surprise = np.abs(pull[degree == most]) / np.sqrt(most * (most + 1))
    return _DEVIATIONS_PER_MEDIAN * float(np.median(surprise, axis=0).mean())


def denoise(values: Floats, ends: Ints, closeness: Floats, noise: float) -> Floats:
    """Diffuse as Perona and Malik (1990) do, along arcs whose `closeness` is at most 1."""
    if noise == 0 or not len(ends):
        return values
    degree = sum(np.bincount(end, closeness, len(values)) for end in ends.T)
    rate, values = np.float32(1 / (1 + np.max(degree))), values.copy()
    for _ in range(_ROUNDS):
        pull = np.zeros_like(values)
        _add_pull(values, ends, closeness, (_EDGE * noise) ** 2 * values.shape[1], pull)
        values += rate * pull
    return values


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
