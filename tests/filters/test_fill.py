import dask.array as da
import numpy as np
import pytest
import skimage
from numpy.testing import assert_array_equal
from scipy import ndimage

import napari_gomoryhu as gh
from napari_gomoryhu.filters.fill import find_fill, keeping_strays, without_fill


def frame_of(image):
    return next(gh.Scan.of(image).frames())[1]


def lazily_found(image):
    return ~keeping_strays(without_fill(frame_of(da.from_array(image))).block()).inside()


def found(image):
    return find_fill(frame_of(image))


@pytest.mark.parametrize("find", [found, lazily_found])
@pytest.mark.parametrize("widths", [[(9, 9), (9, 9)], [(0, 3), (0, 0)], [(0, 0), (200, 0)]])
def test_padding_is_fill_and_a_stray_zero_is_not(find, widths):
    image = np.random.default_rng(0).poisson(60, (100, 120))
    image[50, 50] = 0
    expected = np.pad(np.zeros(image.shape, bool), widths, constant_values=True)
    assert np.sum(find(np.pad(image, widths)) != expected) <= 4  # the inner corners


@pytest.mark.parametrize("find", [found, lazily_found])
def test_clipping_saturation_and_drawings_are_no_fill(find):
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(128, 128)), 6)
    hill = 90 - np.hypot(*np.indices(field.shape) - 64) * 1.5 + 100 * field
    for image in (hill.clip(0), hill.clip(None, 70), 200 * (hill > 30), skimage.data.camera()):
        assert not find(image).any()


def test_masked_objects_are_surrounded_by_fill_but_are_no_one_image():
    rows, columns = np.indices((96, 96))
    discs = np.hypot(rows % 32 - 16, columns % 32 - 16) < 9
    image = discs * np.random.default_rng(0).normal(100, 5, discs.shape)
    assert_array_equal(found(image), ~discs)
    assert not lazily_found(image).any()


@pytest.mark.parametrize("stride", [1, 2, 4])
def test_the_air_around_a_stripped_brain_is_fill(stride):
    brain = gh.sample("flair").pixels[::stride, ::stride, ::stride, 0]
    assert np.mean(found(np.pad(brain, 2)) == np.pad(brain == 0, 2, constant_values=True)) > 0.998


def test_the_zeros_between_walls_are_no_fill():
    walls = (np.indices((120, 120)) % 20 > 13).any(axis=0)
    assert not lazily_found(walls * np.random.default_rng(0).uniform(0.7, 0.8, walls.shape)).any()


@pytest.mark.parametrize("find", [found, lazily_found])
@pytest.mark.parametrize(("air", "border"), [(0, np.nan), (-1024, 0), (0, 0)])
@pytest.mark.parametrize("blur", [0, 1])
def test_air_is_found_within_a_second_fill_and_when_blurred(find, air, border, blur):
    ball = np.linalg.norm(np.indices((72, 72, 72)) - 36, axis=0) < 31
    image = np.where(ball, np.random.default_rng(0).normal(100, 9, ball.shape), air)
    if blur and (air, border) != (0, 0):
        image = ndimage.shift(image, 0.5, order=1, mode="nearest")
    elif blur:
        image = ndimage.gaussian_filter(image, 1)
    padded = np.pad(image, 4, constant_values=border)
    left = ~find(padded) & np.isfinite(padded)
    assert ball.sum() <= left.sum() < 1.2 * ball.sum()


@pytest.mark.parametrize(("air", "border"), [(0, np.nan), (-1024, 0)])
def test_segment_leaves_out_both_fills_whole_and_in_tiles(air, border):
    disc = np.hypot(*np.indices((160, 160)) - 80) < 40
    image = np.where(disc, np.random.default_rng(0).normal(100, 9, disc.shape), air)
    image = ndimage.rotate(image, 20, order=1, cval=border)
    labels = gh.segment(image).labels()
    assert disc.sum() <= np.count_nonzero(labels) < 1.1 * disc.sum()
    assert_array_equal(gh.segment(image, tile=64, workers=1).labels(), labels)
