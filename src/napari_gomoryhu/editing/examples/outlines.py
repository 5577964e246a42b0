"""What one click means: the structure that stands out there, or the piece to take off another."""

import numpy as np
import scipy
import skimage

from ...arrays import Bools, Floats, Ints, sides_with
from ...filters.gaussian import smooth
from ...graphs.grid import strides
from .candidates import Candidates
from .spots import spot_at
from .tissue import Tissue, box_around, neighbourhood, part_with

# A click selects a branch only if the clicked pixel has this share of the branch's mean contrast.
_TYPICAL = 0.4
# And only if it is this many times as salient as the best threshold.
_CLEARLY = 1.3
# Holes are filled only if the structure then has at most this many times its size.
_MOST_FILLED = 3
# A structure of this size is redrawn within `_REACH` times its volume over its surface.
_LARGE, _REACH, _MARGIN = 1000, 3.5, 3
# A fringe is a faint band along a structure. It is followed for this many times its width, up to
# this width, through pixels whose contrast is at most this far below the click's.
_FRINGE_LENGTH, _WIDEST_FRINGE, _NOISE = 2.5, 10, 0.2
_FRINGE_REACH = _FRINGE_LENGTH * _WIDEST_FRINGE
# A dark core is sought within this distance of a rim. The rim needs this contrast, and must make up
# this share of the core's border.
_CORE_RADIUS, _RIM_CONTRAST, _RIM_SHARE = 40, 2.5, 0.7
# A core is at most this share of the tissue. Otherwise the brain would be the core of its cortex,
# or the head that of its scalp.
_LARGEST_CORE = 0.15
# For `piece_at`: strength is smoothed over this distance, and read within this many pixels of the
# click. A structure has a core if it is this many times stronger elsewhere, or above this size.
_STRENGTH_SCALE, _NEAR, _STRONGER, _SMALL = 2.0, 1, 1.2, 300


def structure_at(
    tissue: Tissue, contrast: Floats, taken: Bools, own: Bools, pixel: int, parting: Ints
) -> Ints:
    """Return the flat pixels of what stands out most around a pixel, with all that it encloses.

    Parameters
    ----------
    taken
        Pixels that already belong to another structure, or were rejected.
    own
        Pixels that are named or suggested as this class.
    parting
        For each pixel, the cut that parts it from the click: the later, the closer.
    """
    found = _rim_and_core(tissue, own, pixel)
    if not len(found):
        found = _most_salient(tissue, contrast, taken, pixel, parting)
    if not len(found):
        found = np.union1d(spot_at(tissue, contrast, pixel), _fringe(tissue, contrast, own, pixel))
    found = filled(tissue, found)
    # Redrawing, or what is taken, may leave parts elsewhere, which were not clicked.
    index = box_around(np.r_[found, pixel], taken.shape, 0)
    free = np.isin(index, found) & ~taken.take(index)
    return part_with(index, free, pixel, neighbourhood(tissue.step, index.ndim))


def _most_salient(
    tissue: Tissue, contrast: Floats, taken: Bools, pixel: int, parting: Ints
) -> Ints:
    """Let two nested families compete.

    The tree's branches hold a large, uneven structure together where any threshold would leak.
    Thresholds are preferred, as their outlines are finer and do not depend on the order of axes.
    """
    thresholds = Candidates.by_contrast(contrast, taken, tissue.step)
    salience, found = thresholds.most_salient(pixel, thresholds.is_outline(contrast))
    order = thresholds.pixels[np.argsort(-parting.take(thresholds.pixels), kind="stable")]
    branches = Candidates.of(contrast, taken, tissue.step, order, chain=True)
    ends_branch = np.diff(parting.take(order), append=-1) != 0
    is_typical = contrast.flat[pixel] > _TYPICAL * branches.mean
    rival, branch = branches.most_salient(pixel, ends_branch & is_typical)
    return branch if rival > _CLEARLY * salience else redrawn(tissue, contrast, found, pixel)


def redrawn(tissue: Tissue, contrast: Floats, structure: Ints, clicked: int = -1) -> Ints:
    """Outline a large structure at half its mean contrast, but only close to its brighter half.

    Any one threshold either loses its fainter parts, or leaks along the cortex and the ventricles.
    """
    step = np.array(tissue.step)
    space = np.flatnonzero(np.isfinite(step))
    if len(structure) * step[space].prod() < _LARGE:
        return structure
    index = box_around(structure, contrast.shape, _MARGIN)
    inside, values = np.isin(index, structure), contrast.take(index)
    faces = sum(np.count_nonzero(np.diff(inside, axis=axis)) / step[axis] for axis in space)
    reach, mean = _REACH * len(structure) / max(faces, 1), values[inside].mean()
    bright = inside & (values >= mean) | (index == clicked)
    near = scipy.ndimage.distance_transform_edt(~bright, np.minimum(step, 2 * reach)) <= reach
    allowed = near & (inside | (values > mean / 2))
    return index[scipy.ndimage.binary_propagation(bright, neighbourhood(tissue.step), allowed)]


def _fringe(tissue: Tissue, contrast: Floats, own: Bools, pixel: int) -> Ints:
    """Return the flat pixels of a faint band along a structure, with the pixel in its middle."""
    index = box_around(np.array([pixel]), own.shape, int(_FRINGE_REACH / min(tissue.step)))
    step, clicked = np.minimum(tissue.step, 2 * _FRINGE_REACH), index == pixel
    if not own.take(index).any():
        return index[clicked]
    gap = scipy.ndimage.distance_transform_edt(~own.take(index), step)
    width = 2 * gap[clicked].item()
    near = scipy.ndimage.distance_transform_edt(~clicked, step) <= _FRINGE_LENGTH * width
    alike = (contrast.take(index) > contrast.flat[pixel] - _NOISE) & tissue.inside.take(index)
    band = near & alike & (gap > 0) & (gap <= width) & (width <= _WIDEST_FRINGE)
    return part_with(index, band, pixel, neighbourhood(tissue.step))


def _rim_and_core(tissue: Tissue, own: Bools, pixel: int) -> Ints:
    """Return the flat pixels of a bright mass, if the pixel lies in its darker core.

    A tumour's core often opens on a ventricle or the surface, so one side of a volume may be open.
    """
    rays = _rays(tissue, pixel)
    open_sides = int(len(rays) == 6)
    channels = tissue.channels.reshape(-1, tissue.inside.size)
    tops = np.array([ray[channels[:, ray].max(axis=0).argmax()] for ray in rays])
    contrast = tissue.contrast(tops)
    tops = tops[np.argsort(contrast.take(tops))]
    level = contrast.flat[tops[open_sides]]
    if level < max(_RIM_CONTRAST, 2 * contrast.flat[pixel]):
        return np.zeros(0, int)
    on_rim = int(tops[len(tops) // 2])
    if own.flat[on_rim]:
        rim = next(part for part in tissue.parts(own) if on_rim in part)
    else:
        thresholds = Candidates.by_contrast(contrast, np.zeros_like(own), tissue.step)
        _, rim = thresholds.most_salient(on_rim, thresholds.is_outline(contrast))
    index = box_around(np.r_[rim, pixel], contrast.shape, 1)
    is_rim, touching = np.isin(index, rim), neighbourhood(tissue.step)
    sides = sides_with(is_rim, np.flatnonzero(np.isfinite(tissue.step)).tolist())
    within = (sides >= len(rays) - open_sides) & ~is_rim & tissue.inside.take(index)
    core = scipy.ndimage.binary_propagation(index == pixel, touching, within)
    border = scipy.ndimage.binary_dilation(core, touching) & ~core & tissue.inside.take(index)
    is_core = is_rim[border].sum() > _RIM_SHARE * border.sum()
    is_core &= core.sum() < _LARGEST_CORE * tissue.inside.sum()
    return index[is_rim | core] if is_core else np.zeros(0, int)


def _rays(tissue: Tissue, pixel: int) -> list[Ints]:
    """Return the flat pixels from one outwards, either way along each axis of space."""
    shape, rays = tissue.inside.shape, []
    point = np.unravel_index(pixel, shape)
    for at, length, stride, step in zip(point, shape, strides(shape), tissue.step, strict=True):
        if np.isfinite(step):
            count = np.arange(int(_CORE_RADIUS / step) + 1)
            rays += [pixel - stride * count[: at + 1], pixel + stride * count[: length - at]]
    return rays


def filled(tissue: Tissue, structure: Ints) -> Ints:
    """Add what some flat pixels enclose: a tumour's dark core, but not the head within a scalp."""
    index = box_around(structure, tissue.inside.shape, 0)
    solid = scipy.ndimage.binary_fill_holes(np.isin(index, structure), neighbourhood(tissue.step))
    solid &= tissue.inside.take(index)
    return index[solid] if solid.sum() <= _MOST_FILLED * len(structure) else structure


def piece_at(tissue: Tissue, structures: Bools, pixel: int) -> Ints:
    """Return the weak flat pixels of a structure that are nearer to a pixel than to its core.

    Strength is contrast and thickness together. A structure that is strongest at the pixel has no
    core, and goes whole. So does a small one that is nowhere much stronger.
    """
    structure = next(part for part in tissue.parts(structures) if pixel in part)
    index = box_around(structure, structures.shape, int(2 * _STRENGTH_SCALE))
    inside, clicked = np.isin(index, structure), index == pixel
    touching = neighbourhood(tissue.step, index.ndim)
    contrast = np.abs(tissue.contrast(structure).take(index))  # a dark core is strong too
    strength = smooth(contrast * inside, _STRENGTH_SCALE, tissue.step)
    near = scipy.ndimage.binary_dilation(clicked, neighbourhood(tissue.step), _NEAR, mask=inside)
    here, peak = strength[near].max(), strength[inside].max()
    has_core = len(structure) > _SMALL or peak > _STRONGER * here
    core = inside & (strength > (here + peak) / 2) & has_core
    markers = np.where(clicked, 1, 2 * core)
    basins = skimage.segmentation.watershed(np.zeros(index.shape), markers, touching, mask=inside)
    return part_with(index, (basins == 1) & ((strength <= here) | ~core.any()), pixel, touching)
