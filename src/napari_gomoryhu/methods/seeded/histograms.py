"""Sort pixels of any number of channels into a few thousand bins, and count the seeds in them."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from ...arrays import Bools, Floats, Ints

_BINS_PER_AXIS = {1: 64, 2: 32, 3: 16}
# A few seeds show only part of an object. The first share of its pixels is taken to look only
# roughly like the seeds, and the second not at all.
_WIDE, _UNSEEN = 0.3, 0.01
# Values look alike within this share of their range.
_ALIKE = 1 / 16


@dataclass(frozen=True)
class ValueBins:
    """The bin of each pixel in raster order, and the shape of the table of bins."""

    index: Ints
    shape: tuple[int, ...]

    @classmethod
    def of(cls, values: Floats, inside: Bools) -> "ValueBins":
        """Bin `values`, channels first, along up to three of their principal axes."""
        flat = values.reshape(len(values), -1)
        sample = flat[:, np.flatnonzero(inside)[:: 1 + np.count_nonzero(inside) // 2**18]]
        axes = np.linalg.eigh(np.atleast_2d(np.cov(sample, bias=True)))[1].T[::-1][:3]
        side, index = _BINS_PER_AXIS[len(axes)], np.zeros(inside.size, np.uint16)
        ranges = np.quantile(axes @ sample, [0.0005, 0.9995], axis=1).T
        # Minor axes are stretched only so far, or their noise would fill the table.
        narrowest = max(np.ptp(ranges[0]) / 4, 0.25)
        for axis, (low, high) in zip(axes.astype(np.float32), ranges.tolist(), strict=True):
            span = float(max(high - low, narrowest))
            position = (axis @ flat - (low + high - span) / 2) * (side / span)
            index = index * np.uint16(side) + position.clip(0, side - 1).astype(np.uint16)
        return cls(index, (side,) * len(axes))

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    def centres(self) -> Floats:
        """Return each bin's position, from 0 to 1 along each axis of the table."""
        return np.indices(self.shape).reshape(len(self.shape), -1).T / self.shape[0]

    def histograms(self, patch: Ints, count: int) -> sparse.csr_array:
        """Count the pixels of each patch in each bin. Pixels of patch -1 are left out."""
        cells = patch.astype(np.int64) * self.size + self.index
        starts = np.r_[0, np.flatnonzero(cells[1:] != cells[:-1]) + 1]  # of runs, which are fewer
        runs = np.diff(starts, append=len(cells)).astype(np.float32)
        starts, runs = starts[patch[starts] >= 0], runs[patch[starts] >= 0]
        return sparse.csr_array((runs, (patch[starts], self.index[starts])), (count, self.size))

    def densities(self, seeds: Ints, labels: Ints, count: int, background: int = -1) -> Floats:
        """Return each bin's smoothed frequency among the seeds of each label.

        A seed of the `background` counts less the more it looks like an object. It corrects one
        place, and must not weaken the object everywhere else.
        """
        table = np.bincount(labels * self.size + self.index[seeds], minlength=count * self.size)
        seen = table.reshape(count, self.size).astype(float)
        if background >= 0:
            alike = self._blurred(seen, _ALIKE * self.shape[0]) + 1e-30
            seen[background] *= (alike[background] / alike.sum(axis=0)) ** 2
        density = np.full(seen.shape, _UNSEEN / self.size)
        for share, width in ((1 - _WIDE - _UNSEEN, 1.0), (_WIDE, self.shape[0] / 6)):
            blurred = self._blurred(seen, width)
            density += share * blurred / blurred.sum(axis=1, keepdims=True)
        return density.T

    def _blurred(self, rows: Floats, width: float) -> Floats:
        sigmas = 0, *(width,) * len(self.shape)
        return ndimage.gaussian_filter(rows.reshape(-1, *self.shape), sigmas).reshape(rows.shape)
