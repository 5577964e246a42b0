import numpy as np
import pytest
from scipy import ndimage

from napari_gomoryhu.graphs import grid
from napari_gomoryhu.graphs.ripples import drain_ripples, ripple_reach

STEPS = {2: 4, 3: 5}


def ties(relief, inside=None, drained=True):
    relief = np.asarray(relief, np.float32)
    inside = np.ones(relief.shape, bool) if inside is None else inside
    capacities = np.ones((relief.ndim, *relief.shape), np.float32)
    grid.seal(capacities, inside, (1,) * relief.ndim)
    pits = grid.join_basins(capacities, relief)
    if drained:
        drain_ripples(capacities, relief, pits & inside, STEPS[relief.ndim])
    return capacities, inside


def basins(relief, **options):
    return grid.condense(*ties(relief, **options), np.inf)[0]


@pytest.mark.parametrize(
    ("relief", "expected"),
    [
        ([100, 109, 90], [0, 0, 0]),
        ([100, 111, 90], [0, 1, 1]),
        ([100, 101, 102, 103, 90], [0, 0, 0, 0, 0]),
        ([100, 101, 102, 103, 104, 90], [0, 0, 0, 0, 1, 1]),
        ([10, 105, 100, 103, 20], [0, 0, 1, 1, 1]),
    ],
    ids=["shallow", "deep", "near", "far", "on a ridge"],
)
def test_a_pit_spills_over_its_lowest_pass_if_that_is_low_and_near(relief, expected):
    assert basins([relief])[0].tolist() == expected
    assert basins(np.transpose([relief]))[:, 0].tolist() == expected


def test_no_pit_spills_across_the_mask_or_round_the_end_of_a_row():
    inside = np.array([[True, False, True]])
    assert basins([[100, 101, 90]], inside=inside).tolist() == [[0, -1, 1]]
    assert basins([[500, 500, 100], [95, 500, 500]]).max() == 1


@pytest.mark.parametrize("shape", [(60, 70), (24, 26, 28)])
def test_rippled_valleys_have_few_basins_and_stay_apart(shape):
    wave = np.cos(np.indices(shape).sum(axis=0) / 2)
    relief = 2 + wave + np.random.default_rng(0).uniform(0, 0.1, shape)
    valley, drained = ndimage.label(wave < 0)[0], basins(relief)
    assert drained.max() < basins(relief, drained=False).max() / 2
    pairs = np.unique(np.c_[drained[valley > 0], valley[valley > 0]], axis=0)
    assert len(pairs) == len(np.unique(pairs[:, 0]))


@pytest.mark.parametrize("shape", [(90, 100), (34, 36, 38)])
def test_a_crop_has_the_same_ties_beyond_the_reach(shape):
    relief = np.random.default_rng(0).integers(100, 112, shape)
    window = tuple(slice(3, n - 2) for n in shape)
    reach = ripple_reach(STEPS[len(shape)])
    core = (slice(None), *[slice(reach, -reach)] * len(shape))
    whole, crop = ties(relief)[0][:, *window], ties(relief[window])[0]
    np.testing.assert_array_equal(crop[core], whole[core])
