from itertools import combinations

import numpy as np
import pytest
import skimage
from scipy import ndimage, optimize

from napari_gomoryhu import compare, fuzzy_cmeans, marr_hildreth, otsu

BASELINES = [otsu, fuzzy_cmeans, marr_hildreth]
COINS = skimage.data.coins()


def scatter(values, classes):
    return sum(np.var(values[classes == c]) * np.sum(classes == c) for c in np.unique(classes))


def test_otsu_agrees_with_scikit_image():
    assert np.array_equal(otsu(COINS), 1 + (skimage.filters.threshold_otsu(COINS) < COINS))


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_otsu_has_the_least_variance_of_all_thresholds(classes):
    image = np.random.default_rng(classes).integers(0, 14, (8, 8)) ** 1.5
    cuts = combinations(np.unique(image)[1:], classes - 1)
    least = min(scatter(image, np.digitize(image, at)) for at in cuts)
    assert scatter(image, otsu(image, classes)) == pytest.approx(least)


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("fuzziness", [1.5, 3.0])
def test_cmeans_agrees_with_a_direct_minimum_of_its_objective(channels, fuzziness):
    rng = np.random.default_rng(1)
    points = rng.normal(np.repeat([0.0, 4, 9], [150, 50, 100])[:, None], 1.5, (300, channels))

    def distances(centres):
        return np.square(points[:, None] - centres.reshape(3, channels)).sum(axis=2)

    def objective(centres):
        return np.sum(np.sum(distances(centres) ** (1 / (1 - fuzziness)), 1) ** (1 - fuzziness))

    best = optimize.minimize(objective, np.repeat([0.0, 4, 9], channels)).x
    found = fuzzy_cmeans(points.reshape(15, 20, channels), 3, channel_axis=-1, fuzziness=fuzziness)
    assert np.array_equal(found.ravel(), 1 + distances(best).argmin(axis=1))


def test_cmeans_parts_colours_of_equal_brightness():
    image = np.repeat([[[200, 0, 0], [0, 200, 0]]], 3, axis=0)
    assert set(fuzzy_cmeans(image, channel_axis=-1)[0]) == {1, 2}


def test_marr_hildreth_follows_the_sign_of_scipys_laplacian():
    bright = ndimage.gaussian_laplace(COINS.astype(float), 4, truncate=6) < 0
    labels = marr_hildreth(COINS, 4)
    share = ndimage.mean(bright, labels, np.arange(labels.max()) + 1)[labels - 1]
    assert np.mean((share > 0.5) == bright) > 0.98


def test_marr_hildreth_finds_the_same_blob_in_thick_slices():
    z, y, x = np.ogrid[-24:25, -24:25, -24:25]
    blob = np.exp(-(z**2 + y**2 + x**2) / 72)
    fine, thick = marr_hildreth(blob)[::3], marr_hildreth(blob[::3], spacing=(3, 1, 1))
    assert compare(thick, fine == fine[8, 24, 24])["dice"] > 0.97


def test_regions_of_different_times_have_different_labels():
    labels = marr_hildreth(np.stack([COINS[:60, :90]] * 3), axes="TYX")
    assert np.array_equal(labels[2], labels[0] + 2 * labels[0].max())


@pytest.mark.parametrize("method", BASELINES)
def test_gain_and_offset_do_not_matter(method):
    assert np.mean(method(COINS * 1e-9 + 1e-5) == method(COINS)) > 0.999


@pytest.mark.parametrize("method", BASELINES)
def test_pixels_outside_the_mask_have_no_say(method):
    image, mask = COINS[:60, :90].astype(float), np.tri(60, 90, 20, dtype=bool)
    labels = method(image, mask=mask)
    assert np.array_equal(labels > 0, mask)
    assert np.array_equal(labels, method(np.where(mask, image, np.nan)))


@pytest.mark.parametrize("method", BASELINES)
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (5, 1, 6), (4, 5, 6)])
def test_plain_images(method, shape):
    assert np.array_equal(method(np.full(shape, 7.5)), np.ones(shape))
    assert np.array_equal(method(np.ones(shape, bool)), np.ones(shape))
    assert not method(np.full(shape, np.nan)).any()


@pytest.mark.parametrize("method", [otsu, fuzzy_cmeans])
def test_more_classes_than_grey_levels(method):
    with pytest.raises(ValueError, match="only 2 of the 3 classes"):
        method(np.eye(4), 3)
    stack = np.stack([np.zeros((2, 2)), np.eye(2)])
    assert np.array_equal(method(stack, 2, slicewise=True), stack + 1)


@pytest.mark.parametrize("dtype", ["i1", "i2", ">i2", "i4", "f2", "f4"])
def test_otsu_is_the_same_in_any_type(dtype):
    image = COINS[:, 1:].astype(int) - 128
    assert np.array_equal(otsu(image.astype(dtype), 3), otsu(COINS[:, 1:], 3))


@pytest.mark.parametrize("hot", [0, 1e4, 1e12])
def test_otsu_parts_continuous_levels_beside_a_hot_pixel(hot):
    truth = np.tri(99, dtype=int)
    image = 10 * truth + np.random.default_rng(0).normal(size=truth.shape)
    image[0, -1], truth[0, -1] = hot, 2 * (hot > 0)
    assert np.mean(otsu(image, truth.max() + 1) == truth + 1) > 0.998  # but for one bin
