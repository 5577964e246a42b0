"""Number the labels of an image, run by run rather than pixel by pixel."""

import numpy as np

from ..arrays import Ints


def runs_of(image: Ints) -> tuple[Ints, Ints]:
    """Return the value of each run of equal pixels, in raster order, and where it ends."""
    flat = image.ravel()
    last = np.flatnonzero(np.r_[flat[1:] != flat[:-1], True])
    return flat[last], last + 1


def numbered(labels: Ints) -> tuple[Ints, Ints]:
    """List the labels other than 0, and give each pixel its place in that list, or -1."""
    runs, ends = runs_of(labels)
    if runs.min() >= 0 and runs.max() < labels.size:  # a table is quicker than a search
        present = np.bincount(runs.astype(np.intp)) > 0
        present[0] = False
        names = np.flatnonzero(present).astype(labels.dtype)
        place = (present.cumsum() - 1)[runs.astype(np.intp)]
    else:
        names = np.unique(runs[runs != 0])
        place = np.where(runs != 0, np.searchsorted(names, runs), -1)
    return names, place.astype(np.int32).repeat(np.diff(ends, prepend=0)).reshape(labels.shape)
