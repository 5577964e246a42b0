"""What depth within the brain says about its tissues, without an atlas. Lengths are in mm."""

import numpy as np
from scipy import ndimage

from ...arrays import Bools, Floats, Ints
from .coarse_grid import grown, shrunk, squared_distance
from .head import Head
from .result import CSF, GREY, WHITE

# Ventricles and basal ganglia lie deeper than this, and most of the cortex does not.
_DEEP = 24
# The darkest share of the deep voxels is pure fluid, even if the ventricles are small.
_FLUID_SHARE = 0.01
# Deep grey matter is at most this far from grey towards white, and holds a ball of this radius.
_DEEP_GREY, _DEEP_GREY_RADIUS = 0.85, 5
# No brain has less grey or white matter than this share of the other.
_SCARCE = 0.15
_USUAL_BRAIN_ML, _USUAL_WHITE_SHARE = (750, 1800), (0.28, 0.6)


def depth_in(brain: Bools) -> Floats:
    """Return each coarse voxel's distance from the outside, up to just beyond `_DEEP`."""
    closed = ~grown(~grown(np.pad(brain, 3), 4), 4)  # over sulci that the mask leaves out
    return np.sqrt(squared_distance(~ndimage.binary_fill_holes(closed), _DEEP)[3:-3, 3:-3, 3:-3])


def ventricles(head: Head, depth: Floats) -> Bools:
    """Mark some pure fluid. Most other fluid is mixed with the cortex, and would pull at it."""
    deep = (depth >= min(_DEEP, depth.max())) & (head.grid.down(head.inside) > 0.99)
    level = np.quantile(head.coarse[deep], _FLUID_SHARE) if deep.any() else -np.inf
    return head.grid.up(deep & (head.coarse <= level)) > 0.5


def deep_grey(head: Head, bias: Floats, means: Floats, depth: Floats) -> Bools:
    """Mark deep masses between grey and white. A blend of the two is a thin sheet instead."""
    _, grey, white = means.tolist()
    whiteness = (head.values / bias - grey) / (white - grey)
    coarse = head.grid.down(whiteness)
    mass = shrunk((coarse > 0.1) & (coarse < _DEEP_GREY), _DEEP_GREY_RADIUS) & (depth >= _DEEP)
    near = grown(mass, _DEEP_GREY_RADIUS + 1)
    return head.grid.up(np.where(near, coarse, 1)) < _DEEP_GREY


def require_t1(head: Head, labels: Ints, depth: Floats) -> None:
    """Refuse a contrast in which the brightest class is not the one within the cortex."""
    rim = (depth > 0) & (depth <= 6)
    grey, white = (head.grid.down(labels == label) for label in (GREY, WHITE))
    if grey.sum() < _SCARCE * white.sum():
        raise ValueError(
            "Grey and white matter cannot be told apart in this scan. If you gave a mask, try a "
            "tighter one, or none."
        )
    is_outermost = white[rim].sum() * grey.sum() > 0.85 * grey[rim].sum() * white.sum()
    if is_outermost or white.sum() < _SCARCE * grey.sum():
        raise ValueError(
            "This does not look T1-weighted: the brightest tissue is scarce or lies at the brain's "
            "surface, as in FLAIR or T2. Use classify for other contrasts."
        )


def cautions(head: Head, labels: Ints, histogram: Floats, densities: Floats) -> tuple[str, ...]:
    """Say why the volumes may not be a whole brain's true ones."""
    _, _, grey, white = np.bincount(labels.ravel(), minlength=4) * np.prod(head.steps_mm) / 1000
    cut_off = max(
        np.count_nonzero(labels.take(end, axis) > CSF) * np.prod(head.steps_mm) / step
        for axis, step in enumerate(head.steps_mm)
        for end in (0, -1)
    )
    low, high = np.sort(densities[1:].argmax(axis=1))
    between = histogram[low : high + 1]
    notes = {
        "The brain runs out of the image, so the volumes are of a part.": cut_off > 600,
        f"{grey + white:,.0f} ml is unusual for an adult: check the mask and the voxel size.": (
            not _USUAL_BRAIN_ML[0] < grey + white < _USUAL_BRAIN_ML[1]
        ),
        f"White matter is {white / (grey + white):.0%} of the brain, which is unusual.": (
            not _USUAL_WHITE_SHARE[0] < white / (grey + white) < _USUAL_WHITE_SHARE[1]
        ),
        "Grey and white matter share one peak, so trust only their sum.": (
            between.min() > 0.9 * min(between[0], between[-1])
        ),
    }
    return tuple(note for note, applies in notes.items() if applies)
