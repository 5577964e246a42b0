"""Structures of a few voxels, which no threshold tells from the cortex.

The cortex is a sheet, so some of a shell around any of its peaks is as bright as the peak. A small
lesion is brighter than nearly all of its shell.
"""

import numpy as np
import scipy

from ...arrays import Floats, Ints
from .tissue import Tissue, box_around, neighbourhood, part_with

# The shell's radii, and the share of it that a peak is measured against.
_SHELL, _MOST_OF_SHELL = (2.0, 3.0), 0.9
_LEAST_PEAK, _RADIUS = 0.6, 3.2


def find_peaks(tissue: Tissue, contrast: Floats) -> Ints:
    """Return the flat pixels that are brighter than all their neighbours."""
    sides = np.where(np.isfinite(tissue.step), 3, 1)
    is_peak = contrast == scipy.ndimage.maximum_filter(contrast, sides)
    return np.flatnonzero(is_peak & (contrast > _LEAST_PEAK))


def shells(tissue: Tissue, image: Floats, pixels: Ints) -> Floats:
    """Return a row for each flat pixel, of the values in a shell around it."""
    step = np.minimum(tissue.step, 2 * _SHELL[1])
    reach = (_SHELL[1] / step).astype(int)
    offsets = np.argwhere(np.ones(2 * reach + 1)) - reach
    radius = np.linalg.norm(offsets * step, axis=1)
    offsets = offsets[(radius >= _SHELL[0]) & (radius < _SHELL[1])]
    at = np.array(np.unravel_index(pixels, image.shape))[:, :, None] + offsets.T[:, None]
    return image.take(np.ravel_multi_index(tuple(at), image.shape, mode="clip"))


def prominence(tissue: Tissue, contrast: Floats, pixels: Ints) -> Floats:
    """Return how far each flat pixel rises above most of its shell."""
    return contrast.take(pixels) - np.quantile(shells(tissue, contrast, pixels), _MOST_OF_SHELL, 1)


def spot_at(tissue: Tissue, contrast: Floats, pixel: int) -> Ints:
    """Return the flat pixels close to one that rise at least half as far above its shell."""
    index = box_around(np.array([pixel]), contrast.shape, int(_RADIUS / min(tissue.step)))
    step = np.minimum(tissue.step, 2 * _RADIUS)
    near = scipy.ndimage.distance_transform_edt(index != pixel, step) <= _RADIUS
    level = (contrast.flat[pixel] + np.median(shells(tissue, contrast, np.array([pixel])))) / 2
    alike = (contrast.take(index) >= level) & tissue.inside.take(index)
    return part_with(index, near & alike, pixel, neighbourhood(tissue.step))
