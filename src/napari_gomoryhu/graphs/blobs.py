"""The typical size and contrast of bright blobs, from the peaks of a scale space (Lindeberg)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .morphology import dilate
from .smoothing import smooth

_RATIO = 2**0.5
_FLAT = (1.0, 1.0)
# A disc of unit contrast gives this difference of Gaussians at its own scale.
_DISC_RESPONSE = 0.25
# The contrast that white noise lends a blob has a deviation of about 0.75 / radius.
_SIGNIFICANT = 6.0
_ROUNDING = 1e-3
# Beyond both this radius and this share of the image, a blob is uneven lighting.
_LARGE_RADIUS, _LARGE_SHARE = 48.0, 1 / 6


@dataclass(frozen=True)
class Blob:
    radius: float
    contrast: float


def typical_blob(planes: Sequence[Floats], noise: float, ndim: int) -> Blob | None:
    """Return the median blob in sections of an image, or None if there is only white `noise`.

    Blobs count by their volume and contrast, so specks and texture count for little.
    """
    found = [peaks for plane in planes for peaks in _peaks(plane)]
    radius, contrast = np.concatenate([np.empty((2, 0)), *found], axis=1)
    clear = contrast * radius > _SIGNIFICANT * noise + _ROUNDING
    if not clear.any():
        return None
    radius, contrast = radius[clear], contrast[clear]
    mass = contrast * radius**ndim
    return Blob(_weighted_median(radius, mass * contrast), _weighted_median(contrast, mass))


def _weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    below = np.cumsum(weights[order], dtype=float)
    return float(values[order[np.searchsorted(below, below[-1] / 2)]])


def _peaks(plane: Floats) -> Iterator[Floats]:
    """Yield the radii and contrasts of a plane's blobs, an octave at a time."""
    largest = max(_LARGE_RADIUS, _LARGE_SHARE * min(plane.shape))
    blurred, pitch = smooth(plane, 1.0, _FLAT), 1
    while min(blurred.shape) >= 4:
        levels = [blurred]
        for level in range(4):
            levels.append(smooth(levels[-1], _RATIO**level, _FLAT))
        bands = -np.diff(levels, axis=0)
        is_peak = (bands == dilate(bands, 1, (1, 1, 1))) & (bands > 0)
        level, row, column = np.nonzero(is_peak[1:3, 1:-1, 1:-1])
        finer, own, coarser = (bands[level + i, row + 1, column + 1] for i in range(3))
        vertex = (finer - coarser) / np.minimum(2 * (finer - 2 * own + coarser), -1e-12)
        radius = pitch * _RATIO ** (level + vertex + 2.5)
        yield np.array([radius, own / _DISC_RESPONSE])[:, radius <= largest]
        blurred, pitch = levels[2][::2, ::2], 2 * pitch
