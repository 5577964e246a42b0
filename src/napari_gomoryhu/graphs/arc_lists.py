"""Arcs as a list: those of a grid, for the pixels that take part in a cut, and their degrees."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Bools, Floats, Ints, kernel
from .grid import far, near


def inner_arcs(inside: Bools, axes: Sequence[int]) -> tuple[Ints, list[int]]:
    """List the arcs along `axes` between pixels that are `inside`, numbered in raster order.

    Returns the ends, of shape `(arcs, 2)` and axis by axis, and the number of arcs along each.
    """
    number = (np.cumsum(inside, dtype=np.int32) - np.int32(1)).reshape(inside.shape)
    present = [inside[near(axis)] & inside[far(axis)] for axis in axes]
    counts = [int(np.count_nonzero(both)) for both in present]
    ends = np.empty((sum(counts), 2), np.int32)
    for axis, both, part in zip(axes, present, np.split(ends, np.cumsum(counts)), strict=False):
        part[:, 0], part[:, 1] = number[near(axis)][both], number[far(axis)][both]
    return ends, counts


def degrees(count: int, ends: Ints, weights: Floats) -> Floats:
    """Return the total weight at each of `count` vertices."""
    degree = np.zeros(count)
    _add_to_ends(ends, weights, degree)
    return degree


def peaks(count: int, ends: Ints, weights: Floats) -> Floats:
    """Return the greatest weight at each of `count` vertices, or 0."""
    peak = np.zeros(count)
    np.maximum.at(peak, ends.ravel(), weights.repeat(2))
    return peak


@kernel
def _add_to_ends(ends: Ints, weights: Floats, degree: Floats) -> None:
    for arc in range(len(ends)):
        degree[ends[arc, 0]] += weights[arc]
        degree[ends[arc, 1]] += weights[arc]
