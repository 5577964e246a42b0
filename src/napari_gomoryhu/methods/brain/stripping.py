"""Cut the brain from the rest of the head where the bridges between them are narrowest.

After S. A. Sadananthan, W. Zheng, M. W. L. Chee and V. Zagorodnov, "Skull stripping using graph
cuts", NeuroImage 49(1), 2010. Arrays lie on the coarse grid, and lengths are in millimetres.
"Relative" intensities are divided by the mean of the brain nearby, which removes the bias field.
"""

import numpy as np
from scipy import ndimage

from ...arrays import Bools, Floats, sides_with
from ...cuts.alpha_expansion import FREE, Potts
from ...filters.gaussian import gaussian
from ...graphs.arcs import inner_arcs
from .coarse_grid import VOXEL_MM, grown, shrunk, squared_distance

# The bias field and the cut are estimated in turn.
_ROUNDS = 4
_BIAS_WIDTH = 20
# Fat is whatever is above this relative intensity, and also this many times as bright as white
# matter.
_FAT, _FAT_OVER_WHITE = 1.5, 1.25
# The core, which is surely brain, lies above this relative intensity and below this share of fat's.
_CORE = 0.8, 0.9
# The border of tissue to fluid and bone lies in this range. The first cut errs on the low side:
# the later ones take their levels from it, and recover from a leak but not from a lost cortex.
_FLOORS, _FIRST_FLOOR = (0.35, 0.75), 0.5
# The core lies within the first distance of the brain's middle, and no brain reaches the second.
_CORE_RADIUS, _GREATEST_RADIUS = 60, 115
# The cost of a voxel's face on the surface. Scalp is mostly surface, so this ties it to the sink.
# Twice as much cuts lobes off a shrunken brain, and half lets blurred scalp in.
_SURFACE = 0.035
# A sheet that holds no ball of the first radius is dura, and a gap that holds none of the second is
# a sulcus.
_DURA, _SULCUS = 3, 8
_STROKE_REACH = 20


def strip(head: Floats, wanted: Bools, unwanted: Bools) -> Bools:
    """Mark the brain with its ventricles and sulci, given any voxels that are or are not in it."""
    middle = _middle_of_brain(head)
    offsets = map(np.subtract, map(np.arange, head.shape), ndimage.center_of_mass(middle))
    radius = VOXEL_MM * np.sqrt(sum(x**2 for x in np.ix_(*offsets)))
    unwanted = unwanted | (radius > _GREATEST_RADIUS) & ~wanted
    brain = middle & (head > 0.6 * np.quantile(head[middle], 0.75))
    for index in range(_ROUNDS):
        # Twice, since a local mean lags behind a slope at the rim of the brain.
        relative = _relative(_relative(head, brain), brain)
        floor = _darkest_tissue(relative[brain]) if index else _FIRST_FLOOR
        fat = max(_FAT, _FAT_OVER_WHITE * float(np.quantile(relative[brain], 0.85)))
        relative[_like_strokes(relative, wanted & ((relative <= floor) | (relative >= fat)))] = 1
        core = (relative > _CORE[0]) & (relative < _CORE[1] * fat)
        core &= ~grown(unwanted, _STROKE_REACH / 2)
        core = _parts_with(shrunk(core, 4) & (radius < _CORE_RADIUS), middle)
        if not core.any():
            return core
        brain = _cut(relative, floor, fat, core | wanted, unwanted)
    thick = _parts_with(shrunk(brain, _DURA), core, wanted)
    brain &= grown(thick, _DURA) | grown(wanted, _DURA)
    brain |= grown(brain, VOXEL_MM) & (relative > floor) & (relative < 1.1)  # thin gyri again
    brain |= _bright_masses(relative, fat, brain)
    margin = int(_SULCUS / VOXEL_MM)
    closed = shrunk(grown(np.pad(brain, margin), _SULCUS), _SULCUS)
    brain = closed[(slice(margin, -margin),) * 3]
    # Large ventricles may open outwards, but have brain on all six sides.
    return ndimage.binary_fill_holes(sides_with(brain, range(3)) == 6)


def _middle_of_brain(head: Floats) -> Bools:
    """Find the largest mass of bright, even tissue. Muscle is streaked, and fat is thin."""
    mean = _blurred(head, 3)
    is_even = _blurred(head**2, 3) - mean**2 < (0.2 * mean) ** 2
    even = np.minimum(mean, np.quantile(head[head >= head.mean()], 0.75)) * is_even
    mass = ndimage.gaussian_filter(even, _BIAS_WIDTH / VOXEL_MM, mode="constant", truncate=3)
    return mass >= 0.75 * mass.max()


def _relative(values: Floats, brain: Bools) -> Floats:
    """Divide by the brain's local mean, which far from the brain becomes its overall mean."""
    total = _blurred(values * brain, _BIAS_WIDTH) + 1e-3 * values[brain].mean()
    return values * (_blurred(brain, _BIAS_WIDTH) + 1e-3) / total


def _darkest_tissue(relative: Floats) -> float:
    """Place the border to fluid and bone. It is lower the darker that grey matter is."""
    return float(np.clip(np.quantile(relative, 0.2) ** 3, *_FLOORS))


def _like_strokes(relative: Floats, odd: Bools) -> Bools:
    """Mark what is as dark or bright as the `odd` strokes, on no tissue, and joins them."""
    if not odd.any():
        return odd
    low, high = np.quantile(relative[odd], [0.1, 0.9])
    alike = (relative > 0.85 * low) & (relative < 1.15 * high) & grown(odd, _STROKE_REACH)
    return odd | _parts_with(alike, odd, odd)


def _cut(relative: Floats, floor: float, fat: float, source: Bools, sink: Bools) -> Bools:
    """Solve the cut in which an arc is stronger the deeper in tissue and the brighter it is."""
    tissue = (relative > floor) & (relative < fat)
    depth = np.sqrt(squared_distance(~tissue, 8)[tissue], dtype=np.float32) / VOXEL_MM
    strength = depth * ((relative[tissue] - floor) / (1 - floor)).clip(0, 1) ** 2
    ends, _ = inner_arcs(tissue, range(3))
    costs = np.zeros((len(depth), 2))
    costs[:, 1] = _SURFACE * (6 - np.bincount(ends.ravel(), minlength=len(depth)))
    fixed = np.select([source[tissue], sink[tissue]], [1, 0], FREE)
    brain = np.zeros_like(tissue)
    brain[tissue] = Potts(costs, ends, strength[ends].mean(axis=1)).minimize(fixed)
    return brain


def _bright_masses(relative: Floats, fat: float, brain: Bools) -> Bools:
    """Mark what is as bright as fat but lies mostly against the brain, as a tumour on FLAIR."""
    part, count = ndimage.label(shrunk(relative >= fat, VOXEL_MM))
    beside = ndimage.maximum_filter(part, 7) * (relative < fat)
    is_inside = 2 * np.bincount(beside[brain], minlength=count + 1) > np.bincount(
        beside.ravel(), minlength=count + 1
    )
    return grown(is_inside[part] & (part > 0), 2 * VOXEL_MM) & (relative > 1)


def _parts_with(marked: Bools, most: Bools, some: Bools | None = None) -> Bools:
    """Keep the connected part that holds the `most`, and every part that holds `some`."""
    part, count = ndimage.label(marked)
    kept = np.zeros(count + 1, bool)
    kept[np.bincount(part[marked & most], minlength=1).argmax()] = True
    if some is not None:
        kept[part[some]] = True
    return kept[part] & marked


def _blurred(values: Floats | Bools, width: float) -> Floats:
    return gaussian(values, [width / VOXEL_MM] * 3, [int(3 * width / VOXEL_MM)] * 3)
