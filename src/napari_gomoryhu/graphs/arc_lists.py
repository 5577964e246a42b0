"""The arcs of a grid graph as a list, for the pixels that take part in a cut."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Bools, Ints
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
