"""Find the small holes in objects, from nearby pixels alone."""

from collections.abc import Sequence

import numpy as np

from .....arrays import Bools
from .....filters.morphology import radii
from .....graphs.union_find import components
from .....runtime.threads import fill_slabs


def small_holes(mask: Bools, width: float, step: Sequence[float]) -> Bools:
    """Mark the gaps that are enclosed within a slice and at most `width` across. Reach: `width`."""
    reach = radii(width, step)[0] if mask.ndim == 2 else 0
    holes = np.empty(mask.shape, bool)
    return fill_slabs(holes, lambda rows: _holes(mask[rows], width, step), reach=reach)


def _holes(mask: Bools, width: float, step: Sequence[float]) -> Bools:
    """Work on the runs of gap pixels along the rows, which are far fewer than the pixels."""
    # Each slice gets a frame of gap, to which all gaps that are not enclosed then belong.
    rows, columns = mask.shape[-2] + 2, mask.shape[-1] + 3
    framed = np.zeros((*mask.shape[:-2], rows, columns), bool)
    framed[..., 1:-1, 1:-2], framed[..., -1] = mask, True
    flat = framed.ravel()
    start, stop = np.r_[0, 1 + np.flatnonzero(flat[1:] != flat[:-1])].reshape(-1, 2).T
    # Two runs touch if the start of one has the other just above or below it.
    beside = np.r_[start - columns, start + columns]
    other = start.searchsorted(beside, "right") - 1
    pairs = np.stack([np.tile(np.arange(len(start)), 2), other], axis=1)
    gap, count = components(len(start), pairs[(other >= 0) & (beside < stop[other])])

    row, column = np.divmod(start, columns)
    small = np.ones(count, bool)
    small[gap[column == 0]] = False
    extents = (row, row + 1), (column, column + stop - start)
    for (low, high), limit in zip(extents, radii(width, step)[-2:], strict=True):
        least = np.full(count, flat.size)
        np.minimum.at(least, gap, low)
        small[gap[high - least[gap] > limit]] = False
    start, length = start[small[gap]], (stop - start)[small[gap]]
    flat[:] = False
    flat[np.repeat(start + length - length.cumsum(), length) + np.arange(length.sum())] = True
    return framed[..., 1:-1, 1:-2]
