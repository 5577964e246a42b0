import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from napari_gomoryhu.editing.appearance import Appearance
from napari_gomoryhu.review.cut_sums import measure_cuts
from napari_gomoryhu.review.pixel_sets import PixelSets


def random_sets(rng, shape):
    """Return overlapping sets with holes, some at the image's edge, and each as a whole mask."""
    appearance = Appearance(rng.random(shape, np.float32), 20, 0.3, False, (1.0,) * len(shape))
    boxes = [tuple(slice(rng.integers(3), n - rng.integers(3)) for n in shape) for _ in range(4)]
    wholes = np.zeros((len(boxes), *shape), bool)
    for whole, box in zip(wholes, boxes, strict=True):
        whole[box] = rng.random(whole[box].shape) < 0.8
    masks = [whole[box] for whole, box in zip(wholes, boxes, strict=True)]
    return PixelSets(boxes, masks, np.ones(shape, np.int32), appearance), wholes


def faces(first, second):
    """Yield the pixels on both sides of each face between two masks."""
    for point in np.argwhere(first):
        for other in point + np.r_[np.eye(first.ndim, dtype=int), -np.eye(first.ndim, dtype=int)]:
            if np.all((other >= 0) & (other < first.shape)) and second[*other]:
                yield tuple(point), tuple(other)


@pytest.mark.parametrize("shape", [(9, 12), (7, 7, 8)])
def test_cuts_measure_as_their_masks_do(shape):
    rng = np.random.default_rng(0)
    sets, wholes = random_sets(rng, shape)
    sides, signal = rng.integers(2**62, size=len(sets.points)), sets.appearance.signal
    cuts = measure_cuts(sets, sides, 62)
    for index, whole in enumerate(wholes):
        assert_array_equal(sets.points[sets.span(index)], np.argwhere(whole))
        for cut in (0, 31, 61):
            part, at = whole.copy(), (index, cut)
            part[whole] = sides[sets.span(index)] >> cut & 1
            rest = whole & ~part
            wall = np.array([(signal[a], signal[b]) for a, b in faces(part, rest)])
            for mask, sums, peak in ((part, *cuts[0:5:4]), (rest, *cuts[1:6:4])):
                assert sums["size"][at] == mask.sum()
                assert sums["rim"][at] == len(list(faces(mask, ~whole)))
                assert_allclose(sums.deviation[at], signal[mask].std(), 1e-4)
                assert_allclose(sums.covariance[at], np.cov(np.nonzero(mask), bias=True), 0, 1e-6)
                assert peak[at] == signal[mask].max()
            assert_allclose([x.mean("signal")[at] for x in cuts[2:4]], wall.mean(axis=0), 1e-5)
            assert cuts.saddle[at] == wall.min(axis=1).max()


@pytest.mark.parametrize("shape", [(9, 12), (7, 7, 8)])
def test_a_flood_takes_what_is_joined_to_its_seed(shape):
    sets, wholes = random_sets(np.random.default_rng(1), shape)
    values, levels = sets["signal"], np.tile([0.2, 0.6], (len(sets), 1))
    seeds = sets.first(values == sets.spread(sets.reduce(np.maximum, values)))
    sides = sets.flooded(values, seeds, levels)
    for index, cut in np.ndindex(levels.shape):
        pieces = ndimage.label(wholes[index] & (sets.appearance.signal > levels[index, cut]))[0]
        expected = pieces[wholes[index]] == pieces[*sets.points[seeds[index]]]
        assert_array_equal(sides[sets.span(index)] >> cut & 1, expected)
