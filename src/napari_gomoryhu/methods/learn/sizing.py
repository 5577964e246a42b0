"""Shrink an image whose objects are much thicker than the examples were, or they would be split.

Thinner objects are found as well without enlarging them. Volumes are left to their voxel size.
"""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage as ndi
from scipy.special import expit

from ...arrays import Floats
from ...filters.sampling import busy_patches
from ...scan import Frame
from .examples import typical_of
from .intensity import Intensity
from .view import View

# So many of the network's pixels are looked at.
_SAMPLE = 224**2
# An object's middle is where core times depth exceeds a half. It is about this share as thick.
_MIDDLE = 0.45
# It takes so many objects to tell their size, and so large a ratio to be more than chance.
_FEWEST, _LEAST_RATIO = 12, 1.3


def sized_view(
    frame: Frame, intensity: Intensity, view: View, weights: Mapping[str, Floats]
) -> View:
    """Look at the busiest parts of a frame, and return the view that suits the objects there."""
    from .network import UNet

    if view.ndim == 3 or view.greatest_shrink < _LEAST_RATIO:
        return view
    network, zoom = UNet.of(view.inputs, weights), view.zoom(frame.step)
    radii, areas = [], []
    for block in busy_patches(frame, int(_SAMPLE / np.prod(zoom))):
        _, core, depth = expit(network.predict(intensity.apply(block)[0], zoom, mirrors=1))
        middles, count = ndi.label((core * depth > 0.5) & block.inside())
        peaks = np.zeros(count + 1)
        np.maximum.at(
            peaks, middles.ravel(), ndi.distance_transform_edt(middles, frame.step).ravel()
        )
        radii.append((peaks[1:] - 0.5) / _MIDDLE)
        areas.append(np.bincount(middles.ravel())[1:])
    if sum(map(len, radii)) < _FEWEST:
        return view
    ratio = typical_of(radii, areas) / view.radius
    return view.magnified(min(ratio, view.greatest_shrink)) if ratio >= _LEAST_RATIO else view
