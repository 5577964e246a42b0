"""A tile's image of vertices as runs of equal pixels, which for nuclei take a tenth of the room."""

from collections.abc import Sequence

import numpy as np

from ....arrays import Ints
from ....runtime.kernels import kernel


def encode(image: Ints) -> Ints:
    """Return two rows: where each run starts in raster order, and its value.

    A last run of -1 starts at the image's end.
    """
    flat = image.ravel()
    starts = np.r_[0, 1 + np.flatnonzero(flat[1:] != flat[:-1])]
    return np.array([np.r_[starts, flat.size], np.r_[flat.take(starts), -1]], np.int32)


def decode(runs: Ints, shape: Sequence[int], wanted: Sequence[range], table: Ints) -> Ints:
    """Return `table[image]` at the `wanted` positions, which must ascend, along each axis."""
    *across, columns = wanted
    firsts = np.ravel_multi_index((*np.ix_(*across), columns.start), shape).ravel()
    out = np.empty([len(positions) for positions in wanted], np.int32)
    starts, values = np.asarray(runs)
    first_runs = starts.searchsorted(firsts.astype(starts.dtype), "right") - 1
    _fill(starts, values, table, firsts, first_runs, columns.step, out.reshape(len(firsts), -1))
    return out


@kernel
def _fill(
    starts: Ints, values: Ints, table: Ints, firsts: Ints, first_runs: Ints, step: int, rows: Ints
) -> None:
    for index in range(len(rows)):
        run, done = first_runs[index], 0
        while done < rows.shape[1]:
            end = min((starts[run + 1] - firsts[index] + step - 1) // step, rows.shape[1])
            part, value = rows[index, done:end], table[values[run]]
            for column in range(len(part)):
                part[column] = value
            run, done = run + 1, end
