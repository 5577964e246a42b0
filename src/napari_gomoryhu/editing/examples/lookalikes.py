"""Further structures like the examples of a class, from every threshold of their contrast.

Ten clicks cannot train a classifier, so there is a prior: a lesion stands out from what surrounds
it, lies deep, and has little fluid beside it, where bright cortex has much. Its weights are from
logistic regressions on a heavy and a light load of lesions, which gave about the same.
"""

import numpy as np

from ...arrays import Floats, Ints
from ...filters.gaussian import smooth
from .candidates import Candidates
from .outlines import filled, redrawn
from .spots import find_peaks, prominence, spot_at
from .tissue import Tissue

# The weights of a structure's log odds: for its log contrast, its log depth, the square root of the
# share of fluid beside it, its largeness, and a constant. Largeness goes from 0 to 1 between
# `_SIZES`. It lowers the odds, because a large false structure does more harm.
_STRUCTURE_WEIGHTS, _SIZES = np.array([5.0, 3.0, -10.0, -1.2, 3.0]), (50, 500)
# The weights of a spot's log odds: for its log prominence, the square root of the share of fluid
# beside it, and a constant.
_SPOT_WEIGHTS = np.array([3.5, -7.5, -1.0])
# Most peaks are cortex or noise. In a scan where their median prominence is above this, all
# prominences are scaled down to match.
_USUAL_PROMINENCE = 0.25
# The load is the share of the tissue that is lesion. The odds above are for a light load, and rise
# until it is heavy. So that one tumour makes no heavy load, the load is capped at `_MOST_IN_ONE`
# times that of all structures but the largest.
_LIGHT_LOAD, _HEAVY_LOAD, _MOST_IN_ONE = 1e-3, 0.025, 10
# A heavy load raises the log odds of spots this many times as much as those of larger structures.
_SPOTS_BY_LOAD = 1.6
# A pixel is fluid below this contrast, in standard deviations. Its share beside a structure is
# averaged over this distance.
_FLUID, _BESIDE = -2.0, 1.7
_DEEP, _LEAST_CONTRAST = 0.5, 0.1
# An example that looks like cortex or fluid gives no suggestions. Its contrast must exceed this
# quantile of the pixels that lie within this share of the greatest depth.
_ABNORMAL, _SHALLOW = 0.95, 0.25
# Contrast is scaled so that the example has at most this. Otherwise, in very even tissue, every
# peak of noise would count as a structure.
_MOST_CONTRAST = 7.0


def find_lookalikes(tissue: Tissue, example: Ints) -> Ints:
    """Return the flat pixels of all likely structures that depart from normal like an example."""
    contrast = tissue.contrast(example)
    strength = float(np.quantile(contrast.take(example), 0.75))
    if strength <= np.quantile(contrast[tissue.inside & (tissue.depth <= _SHALLOW)], _ABNORMAL):
        return np.zeros(0, int)
    contrast /= max(strength / _MOST_CONTRAST, 1)
    is_fluid = (contrast < _FLUID) | ~tissue.inside
    fluid = smooth(is_fluid.astype(np.float32), _BESIDE, tissue.step)

    candidates = Candidates.by_contrast(contrast, np.zeros_like(is_fluid), tissue.step)
    score = candidates.salience() * candidates.is_outline(contrast)
    odds = _odds_of_structures(tissue, candidates, fluid)
    sizes = np.bincount(candidates.best(score * (odds > 0)) + 1)[1:]
    bar = -_odds_of_load(sizes / tissue.inside.sum())
    likely = np.zeros_like(is_fluid)
    likely.put(candidates.pixels[candidates.best(score * (odds > bar)) >= 0], True)
    for structure in tissue.parts(likely):
        likely.put(structure, False)
        likely.put(redrawn(tissue, contrast, structure), True)

    peaks = find_peaks(tissue, contrast)
    peaks = peaks[~likely.take(peaks)]
    for peak in peaks[
        _odds_of_spots(tissue, contrast, peaks, fluid) > _SPOTS_BY_LOAD * bar
    ].tolist():
        likely.put(spot_at(tissue, contrast, peak), True)
    for structure in tissue.parts(likely):
        likely.put(filled(tissue, structure), True)
    return np.flatnonzero(likely)


def _odds_of_structures(tissue: Tissue, candidates: Candidates, fluid: Floats) -> Floats:
    depth, beside = candidates.means(tissue.depth, fluid)
    rise = np.maximum(candidates.mean - candidates.outer, _LEAST_CONTRAST)
    largeness = np.interp(np.log(candidates.size), np.log(_SIZES), (0, 1))
    traits = np.log(rise), np.log(depth.clip(1e-3, _DEEP)), np.sqrt(beside), largeness
    return _STRUCTURE_WEIGHTS @ (*traits, np.ones(len(rise)))


def _odds_of_spots(tissue: Tissue, contrast: Floats, peaks: Ints, fluid: Floats) -> Floats:
    rise = np.maximum(prominence(tissue, contrast, peaks), _LEAST_CONTRAST)
    rise /= max(np.median(np.r_[rise, 0]) / _USUAL_PROMINENCE, 1)
    return _SPOT_WEIGHTS @ (np.log(rise), np.sqrt(fluid.take(peaks)), np.ones(len(rise)))


def _odds_of_load(shares: Floats) -> float:
    """Raise the log odds where there are many lesions, but not for a single large tumour."""
    load = min(shares.sum(), _HEAVY_LOAD, _MOST_IN_ONE * (shares.sum() - shares.max(initial=0)))
    return float(np.log(max(load / _LIGHT_LOAD, 1)) / 2)
