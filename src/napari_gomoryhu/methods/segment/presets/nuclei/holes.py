"""Find the small holes in objects, from nearby pixels alone."""

from collections.abc import Sequence

import numpy as np

from .....arrays import Bools, Ints
from .....filters.morphology import radii
from .....graphs.union_find import components


def small_holes(mask: Bools, width: float, step: Sequence[float]) -> Bools:
    """Mark the gaps that are enclosed within a slice and at most `width` across. Reach: `width`."""
    # This works on the runs of gap pixels along the rows, which are far fewer than the pixels.
    # Each slice gets a frame of gap, whose runs are too long for a hole.
    tallest, widest = map(min, radii(width, step)[-2:], mask.shape[-2:])
    columns = mask.shape[-1] + widest + 1
    framed = np.zeros((*mask.shape[:-2], mask.shape[-2] + 2, columns), bool)
    own, flat = framed[..., 1:-1, : mask.shape[-1]], framed.ravel()
    own[...] = mask
    ends = np.concatenate([[0], 1 + np.flatnonzero(flat[1:] != flat[:-1]), [flat.size]])
    start, stop = ends.reshape(-1, 2).T.copy()

    # Link each short run to all that it touches in the rows above and below.
    short = np.flatnonzero(stop - start <= widest)
    beside = np.array([[-columns], [columns]])
    first = stop.searchsorted(start[short] + beside, "right").ravel()
    touched = start.searchsorted(stop[short] + beside).ravel() - first
    pairs = np.stack([np.tile(short, 2).repeat(touched), _ranges(first, touched)], axis=1)
    gap, count = components(len(start), pairs)

    small = np.bincount(gap[short], minlength=count) == np.bincount(gap)
    start, length, gap = start[short], (stop - start)[short], gap[short]
    row, column = np.divmod(start, columns)
    for low, extent, limit in (row, 1, tallest), (column, length, widest):
        least = np.full(count, flat.size)
        np.minimum.at(least, gap, low)
        small[gap[low + extent - least[gap] > limit]] = False
    flat[:] = False
    flat[_ranges(start, length * small[gap])] = True
    return own


def _ranges(start: Ints, length: Ints) -> Ints:
    """Concatenate the ranges of whole numbers that have these starts and lengths."""
    return (start + length - length.cumsum()).repeat(length) + np.arange(length.sum())
