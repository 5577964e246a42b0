"""The slowly varying background under bright objects, held on a coarse grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..arrays import Bools, Floats
from .blobs import Blob
from .morphology import closing, radii
from .smoothing import smooth

# A clump wider than twice this many radii counts as background.
_WINDOW = 4.0
# A cell that stands this share of the objects' contrast above the rest is never background.
_QUIET = 0.3


@dataclass(frozen=True)
class Surface:
    """Values at pixels `first + pitch * index` of a frame, joined by straight lines."""

    values: Floats
    first: tuple[float, ...]
    pitch: tuple[int, ...]

    def over(self, origin: Sequence[int], shape: Sequence[int]) -> Floats:
        """Return the surface on a block of pixels."""
        below, shares = [], []
        for axis, count in enumerate(self.values.shape):
            at = (origin[axis] + np.arange(shape[axis]) - self.first[axis]) / self.pitch[axis]
            below.append(np.clip(np.floor(at), 0, max(count - 2, 0)).astype(int))
            shares.append((at - below[-1]).astype(np.float32))
        values = self.values[tuple(slice(index[0], index[-1] + 2) for index in below)]
        for axis in reversed(range(values.ndim)):
            index = below[axis] - below[axis][0]
            slopes = np.diff(values, axis=axis, append=values.take([-1], axis)).take(index, axis)
            slopes *= shares[axis].reshape(-1, *(1,) * (values.ndim - axis - 1))
            values = values.take(index, axis)
            values += slopes
        return values


def fit_background(
    sample: Floats, inside: Bools, stride: Sequence[int], step: Sequence[float], objects: Blob
) -> Surface:
    """Fit the background under bright objects to every `stride`-th pixel of a frame."""
    cell = np.clip(radii(objects.radius / 2, np.multiply(stride, step)), 1, sample.shape)
    pitch = cell * stride
    spacing = tuple(pitch * step)
    counts = _cell_sums(inside, cell)
    means = _cell_sums(np.where(inside, sample, 0), cell) / np.maximum(counts, 1)
    if counts.any() and not counts.all():
        nearest = ndimage.distance_transform_edt(counts == 0, spacing, False, True)
        means = means[tuple(nearest)]
    window = max(_WINDOW * objects.radius, 2 * min(spacing))
    surface = smooth(-closing(-means, window, spacing), window / 3, spacing)
    # An opening runs along the troughs of the noise, so refit to the cells that lie close to it.
    for _ in range(3):
        excess = means - surface
        lowest, low = np.quantile(excess, [0.02, 0.25])
        quiet = excess <= low + min(3 * (low - lowest), _QUIET * objects.contrast)
        weight = smooth(quiet.astype(np.float32), window / 3, spacing) + np.float32(0.01)
        surface += smooth(excess * quiet, window / 3, spacing) / weight
    return Surface(surface, tuple((cell - 1) * stride / 2), tuple(pitch))


def _cell_sums(values: Floats | Bools, cell: Sequence[int]) -> Floats:
    """Total the whole cells; the rest at the far end of each axis is left out."""
    sums = values.astype(np.float32)
    for axis, size in enumerate(cell):
        planes = np.moveaxis(sums, axis, 0)
        whole = planes[: len(planes) // size * size]
        sums = np.moveaxis(sum(whole[i::size] for i in range(size)), 0, axis)
    return np.ascontiguousarray(sums)
