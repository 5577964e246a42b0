"""The slowly varying background under bright objects, held on a coarse grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..arrays import Bools, Floats
from .morphology import dilate, radii
from .smoothing import smooth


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
    sample: Floats, inside: Bools, stride: Sequence[int], step: Sequence[float], radius: float
) -> Surface:
    """Fit the background under objects of some radius to every `stride`-th pixel of a frame."""
    cell = np.clip(radii(radius / 2, np.multiply(stride, step)), 1, sample.shape)
    pitch = cell * stride
    spacing = tuple(pitch * step)
    counts = _cell_sums(inside, cell)
    known = counts > 0
    if not known.all():
        nearest = ndimage.distance_transform_edt(~known, spacing, False, True)
    means = _cell_sums(sample * inside, cell) / np.maximum(counts, 1)
    if known.any() and not known.all():
        means = means[tuple(nearest)]
    window = max(3 * radius, 2 * min(spacing))
    opened = dilate(-dilate(-means, window, spacing), window, spacing)
    surface = smooth(opened, window / 3, spacing)
    # An opening runs along the troughs of the noise, so refit to the cells that lie close to it.
    for _ in range(3):
        excess = means - surface
        middle = np.quantile(excess, 0.25)
        quiet = excess <= middle + 3 * (middle - np.quantile(excess, 0.02))
        weight = np.where(quiet, np.float32(1), np.float32(0.001))
        surface += smooth(excess * quiet, window / 3, spacing) / smooth(weight, window / 3, spacing)
    return Surface(surface, tuple((cell - 1) * stride / 2), tuple(pitch))


def _cell_sums(values: Floats | Bools, cell: Sequence[int]) -> Floats:
    """Total the whole cells; the rest at the far end of each axis is left out."""
    sums = values.astype(np.float32)
    for axis, size in enumerate(cell):
        planes = np.moveaxis(sums, axis, 0)
        whole = planes[: len(planes) // size * size]
        sums = np.moveaxis(sum(whole[i::size] for i in range(size)), 0, axis)
    return np.ascontiguousarray(sums)
