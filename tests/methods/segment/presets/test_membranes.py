import numpy as np
import pytest
from phantoms import matches, tissue, walled
from scipy import ndimage

import napari_gomoryhu as gh

TRUTH = tissue((128, 160), 32)


def cells(image, **options):
    return gh.segment(image, "membranes", **options)


@pytest.mark.parametrize("noise", [0, 6, 30])
@pytest.mark.parametrize("side", [20, 32, 64])
def test_the_default_partition_is_the_cells(side, noise):
    truth = tissue((4 * side, 5 * side), side)
    result = cells(walled(truth, noise))
    assert matches(result.labels(), truth, 0.8)
    assert result.settings.object_size == pytest.approx(side, rel=0.35)


def test_the_walls_of_small_cells_are_not_taken_for_clutter():
    truth = tissue((120, 120), 10)
    assert matches(cells(walled(truth)).labels(), truth, 0.6)


@pytest.mark.parametrize("seed", range(3))
def test_small_cells_with_very_uneven_walls_are_kept_apart(seed):
    truth, rng = tissue((144, 144), 12, seed=seed), np.random.default_rng(seed)
    pair = ndimage.minimum_filter(truth, 3), ndimage.maximum_filter(truth, 3)
    brightness = rng.uniform(15, 100, (truth.max() + 1,) * 2)[pair] * (pair[0] != pair[1])
    image = ndimage.gaussian_filter(brightness, 1) + rng.normal(0, 8, truth.shape)
    assert cells(image).labels().max() == pytest.approx(truth.max(), rel=0.1)


@pytest.mark.parametrize("strength", [10, 22])
def test_the_grain_of_large_cells_is_not_taken_for_small_cells(strength):
    truth = tissue((192, 192), 96)
    grain = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=truth.shape), 1.5)
    assert cells(walled(truth, 2) + strength * grain / grain.std()).labels().max() < 20


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 1, 1)])
def test_cells_are_found_in_a_volume(spacing):
    truth = tissue(tuple(np.floor_divide((48, 48, 72), spacing)), 24, spacing)
    assert matches(cells(walled(truth), spacing=spacing).labels(), truth)


def test_uneven_light_and_hot_pixels_change_no_cell():
    image = (walled(TRUTH) + 100) * np.linspace(0.5, 1, TRUTH.shape[1])
    image[np.random.default_rng(1).random(image.shape) < 0.004] = 60_000
    assert matches(cells(image).labels(), TRUTH)


def test_a_pinhole_is_cut_before_a_wide_gap():
    image = np.zeros((40, 120))
    image[:, 39:42] = image[:, 79:82] = 1
    image[14:26, 39:42] = image[19:22, 79:82] = 0
    labels = cells(ndimage.gaussian_filter(image, 0.5)).labels(k=2)
    assert labels[5, 20] == labels[5, 60] != labels[5, 100]


def test_organelles_raise_the_wall_that_is_needed():
    grain = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=TRUTH.shape), 1.5)
    image = walled(TRUTH, 2) + 9 * grain / grain.std()
    assert matches(cells(image).labels(), TRUTH)


def test_a_boundary_map_adds_a_wall():
    merged = np.where(TRUTH[48, 48] == TRUTH, TRUTH[48, 80], TRUTH)
    image, boundary = walled(merged), np.clip((walled(TRUTH, 0) - 20) / 80, 0, 1)
    assert cells(image).labels().max() == TRUTH.max() - 1
    assert matches(cells(image, boundary=boundary).labels(), TRUTH)


def test_single_pixels_as_vertices_find_the_same_cells():
    result = cells(walled(TRUTH), vertices="pixels")
    assert result.tree.node_count > 2000
    assert matches(result.labels(), TRUTH)


def test_own_vertices_are_gathered_into_cells():
    halves = 2 * TRUTH + (np.arange(TRUTH.shape[1]) // 16 % 2)
    # Some of these are slivers that lie within a wall.
    assert matches(cells(walled(TRUTH), vertices=halves, min_size=100).labels(), TRUTH, 0.9)


def test_larger_sizes_give_fewer_regions():
    image = walled(TRUTH)
    assert cells(image, object_size=400).labels().max() < TRUTH.max() / 2
    result = cells(image, min_size=1500)
    assert np.bincount(result.labels(k=result.max_k).ravel())[1:].min() >= 1500


@pytest.mark.parametrize("side", [10, 32])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_polarity_of_the_walls_is_found(side, sign):
    assert cells(sign * walled(tissue((120, 120), side))).settings.invert is (sign < 0)


def test_a_field_that_is_mostly_one_region_gets_a_note():
    assert cells(walled(TRUTH)).notes == ()
    assert "most of the field" in cells(walled(np.where(TRUTH > 5, 0, TRUTH))).notes[0]


def test_bright_debris_does_not_hide_the_walls():
    image = walled(TRUTH).astype(float)
    image[60:69, 60:69] = 10 * np.ptp(image)
    assert matches(cells(image).labels(), TRUTH, 0.7)
