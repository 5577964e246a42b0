from dataclasses import replace

import numpy as np
import pytest
from heads import FLAIR, SPACING, Y, ball, head
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import napari_gomoryhu as gh
from napari_gomoryhu.methods.brain.anatomy import depth_in, require_t1
from napari_gomoryhu.methods.brain.coarse_grid import CoarseGrid, squared_distance
from napari_gomoryhu.methods.brain.head import Head


def dice(a, b):
    return 2 * np.sum(a & b) / (a.sum() + b.sum())


@pytest.fixture(scope="module")
def result():
    return gh.tissues(head()[0], spacing=SPACING)


def test_a_head_gives_its_tissues_and_its_bias(result):
    truth = head()[1]
    assert min(dice(result.labels() == label, truth == label) for label in (2, 3)) > 0.97
    summary = result.summary()
    assert summary["white_ml"] == pytest.approx(np.sum(truth == 3) / 100, rel=0.02)
    assert summary["brain_ml"] == pytest.approx(np.sum(truth > 1) / 100, rel=0.03)
    gain = np.broadcast_to(np.exp(Y / 300), truth.shape)
    assert_allclose(result.bias_field[truth == 3], gain[truth == 3], rtol=0.04)
    assert result.notes == ()


def test_flipping_and_permuting_change_nothing(result):
    turned = head()[0][::-1, :, ::-1].transpose(1, 2, 0)
    found = gh.tissues(turned, spacing=(2, 2, 2.5)).labels()
    assert_array_equal(found.transpose(2, 0, 1)[::-1, :, ::-1], result.labels())


def test_its_own_mask_given_back_changes_nothing(result):
    again = gh.tissues(head()[0], mask=result.labels(), spacing=SPACING)
    assert_array_equal(again.labels(), result.labels())


def test_a_stripped_brain_keeps_its_outline_in_any_unit():
    image, truth = head()
    scan = gh.Scan.of(image * (truth > 0), spacing=np.multiply(SPACING, 1000))
    scan = replace(scan, geometry=replace(scan.geometry, unit="um"))
    assert_array_equal(gh.brain_mask(scan), truth > 0)


@pytest.mark.parametrize(("power", "offset"), [(0.5, 0), (1.4, 0), (1, 60), (1, -40)])
def test_the_mask_holds_under_another_contrast_or_an_offset(power, offset):
    image, truth = head()
    assert dice(gh.brain_mask(image**power + offset, spacing=SPACING), truth > 0) > 0.95


def test_tissues_without_grey_matter_are_refused():
    image, truth = head()
    scan = Head(gh.Scan.of(image, spacing=SPACING))
    labels = scan.volume(np.where(truth == 2, 3, truth))
    with pytest.raises(ValueError, match="cannot be told apart"):
        require_t1(scan, labels, depth_in(scan.grid.down(labels > 0) > 0.5))


def test_flair_has_a_mask_with_its_tumour_but_no_tissues():
    image, truth = head(FLAIR)
    with pytest.raises(ValueError, match="not look T1-weighted"):
        gh.tissues(image, mask=truth, spacing=SPACING)
    tumour = ball(0, 0, -42, 18) & (truth > 0)
    image[tumour] = 190
    found = gh.brain_mask(image, spacing=SPACING)
    assert dice(found, truth > 0) > 0.97
    assert found[tumour].mean() > 0.9


def test_a_dab_adds_or_removes_the_whole_structure_under_it():
    image, truth = head()
    cyst = ball(0, 0, -48, 20) & (truth > 0)
    growth = ball(0, -72, 0, 12)
    image[cyst], image[growth] = 25, 60
    image[ball(0, -72, 0, 17) & ~growth & (truth == 0)] = 8
    before = gh.brain_mask(image, spacing=SPACING)
    assert before[cyst].mean() < 0.6 < before[growth].mean()
    after = gh.brain_mask(image, ball(0, 0, -46, 4) + 2 * ball(0, -74, 0, 4), spacing=SPACING)
    assert after[cyst].mean() > 0.85
    assert after[growth & (truth == 0)].mean() < 0.25


def test_a_deep_mass_between_grey_and_white_is_grey():
    image, truth = head()
    mass = ball(0, -20, 0, 10)
    image[mass] *= 0.88
    for deep_grey, label in ((True, 2), (False, 3)):
        found = gh.tissues(image, mask=truth, spacing=SPACING, deep_grey=deep_grey).labels()
        assert np.mean(found[mass] == label) > 0.75


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.eye(64), {}, "one 3D volume"),
        (np.ones((2, 30, 30, 30)), {"axes": "TZYX"}, "one time point"),
        (np.ones((30, 30, 30)), {"spacing": (0.1, 0.1, 0.1)}, "no human head"),
        (np.zeros((30, 30, 30)), {}, "blank"),
        (np.random.default_rng(0).random((40, 40, 40)), {}, "No brain was found"),
        (np.pad(np.ones((1, 1, 1)), 20), {}, "No brain was found|blank"),
        (np.indices((30,) * 3)[0] + 1, {"seeds": np.full((30,) * 3, 3)}, "some are 3"),
    ],
)
def test_what_is_no_head_is_refused(image, options, message):
    with pytest.raises(ValueError, match=message):
        gh.brain_mask(image, **options)


def test_distances_are_exact_within_their_reach():
    marked = np.random.default_rng(0).random((12, 13, 14)) < 0.004
    exact = np.round(ndimage.distance_transform_edt(~marked, sampling=2) ** 2)
    assert_array_equal(squared_distance(marked, 7).clip(0, 50), exact.clip(0, 50))


def test_resampling_keeps_a_ramp():
    grid, ramp = CoarseGrid((40, 9, 9), (1, 3, 2)), np.arange(40.0)[:, None, None] * np.ones((9, 9))
    assert_allclose(grid.up(grid.down(ramp))[2:-2], ramp[2:-2], atol=1e-3)
