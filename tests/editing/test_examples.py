from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as ndi

import napari_gomoryhu as gh
from napari_gomoryhu.editing.examples.candidates import Candidates

SHAPE = (56, 60, 64)
LESIONS = {(28, 18, 22): 5.0, (20, 40, 24): 3.2, (36, 38, 42): 3.0, (24, 20, 44): 2.6}
LARGE, *SMALL = LESIONS
NORMAL, VENTRICLE, MASS = (38, 24, 30), (28, 30, 32), (33, 40, 21)


def distance(centre, stretch=1):
    return np.sqrt(np.square((np.indices(SHAPE).T - centre) / stretch).sum(axis=-1)).T


@cache
def brain():
    """White matter with a ventricle and four lesions, in a cortex nearly as bright as they are."""
    radius = distance(VENTRICLE, np.array(SHAPE) / 2 - 2)
    truth = sum(n * (distance(at) <= size) for n, (at, size) in enumerate(LESIONS.items(), 1))
    cases = [truth > 0, distance(VENTRICLE) < 5, radius < 0.82, radius < 0.92]
    image = ndi.gaussian_filter(np.select(cases, [150.0, 20, 100, 135], 20), 0.6)
    return (image + np.random.default_rng(0).normal(0, 8, SHAPE)) * (radius < 1), truth


@cache
def _segmented():
    return gh.segment(brain()[0], "mri", mask=brain()[0] != 0)


@pytest.fixture
def result():
    return replace(_segmented())


def lesions(result):
    trial = result.copy()
    trial.edits.assign_all(trial.suggestions())
    return trial.class_map() == 1


def dice(a, b):
    return 2 * np.sum(a & b) / (a.sum() + b.sum())


@pytest.mark.parametrize("shape", [(9, 11), (4, 5, 6)])
def test_each_candidate_has_the_sums_of_its_thresholded_part(shape):
    rng = np.random.default_rng(0)
    contrast, taken = rng.normal(1, 1, shape).astype(np.float32), rng.random(shape) < 0.1
    candidates = Candidates.by_contrast(contrast, taken, (1.0,) * len(shape))
    for node, pixel in enumerate(candidates.pixels):
        parts = ndi.label((contrast >= contrast.flat[pixel]) & ~taken)[0]
        part = parts == parts.flat[pixel]
        within = candidates.best(1.0 * (candidates.pixels == pixel)) >= 0
        assert sorted(candidates.pixels[within]) == np.flatnonzero(part).tolist()
        inside, free, values = np.pad(part, 1), ~np.pad(part | taken, 1), np.pad(contrast, 1)
        moves = [(shift, axis) for shift in (1, -1) for axis in range(len(shape))]
        beyond = np.concatenate([values[np.roll(inside, *move) & free] for move in moves])
        found = (
            candidates.size[node],
            candidates.mean[node],
            candidates.faces[node],
            candidates.outer[node],
        )
        expected = part.sum(), contrast[part].mean(), len(beyond), beyond.clip(0).mean()
        assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


def test_a_click_names_its_structure_whatever_k_is(result):
    result.k = 1
    for number, point in enumerate(LESIONS, 1):
        label = result.edits.example("lesion", point)
        assert dice(result.labels() == label, brain()[1] == number) > 0.8
    before = result.class_map()
    result.k = result.max_k
    assert_array_equal(result.class_map(), before)
    result.edits.example("ventricle", VENTRICLE)
    assert dice(result.class_map() == 2, distance(VENTRICLE) < 5) > 0.8


def test_one_click_suggests_the_other_lesions_and_each_gets_a_row(result, tmp_path):
    result.edits.example("lesion", LARGE)
    result.edits.assign_all(result.suggestions())
    assert dice(result.class_map() == 1, brain()[1] > 0) > 0.85
    table, volumes = result.measure(), result.volumes()
    sizes = table["pixels"][table["class"] == "lesion"]
    assert volumes["regions"].tolist() == [len(sizes)] == [4]
    assert sizes.sum() == volumes["pixels"][0] == np.count_nonzero(result.class_map())
    result.save(tmp_path / "a.gomoryhu")
    loaded = gh.load(tmp_path / "a.gomoryhu")
    assert_array_equal(loaded.class_map(), result.class_map())
    loaded.edits.undo()
    assert loaded.volumes()["regions"].tolist() == [1]
    assert_array_equal(lesions(loaded), result.class_map() == 1)


@pytest.mark.parametrize("accepted", [False, True])
def test_a_rejection_removes_one_lesion_and_leaves_its_twins(result, accepted):
    result.edits.example("lesion", LARGE)
    before = lesions(result)
    if accepted:
        result.edits.assign_all(result.suggestions())
    result.edits.example("other tissue", NORMAL)
    assert_array_equal(lesions(result), before)
    result.edits.example("other tissue", SMALL[0])
    assert_array_equal(lesions(result), before & (distance(SMALL[0]) > 6))
    result.edits.example("lesion", SMALL[0])
    assert dice(lesions(result), before) > 0.98


def test_a_click_on_normal_tissue_names_only_a_spot(result):
    result.edits.example("lesion", NORMAL)
    assert distance(NORMAL)[result.class_map() == 1].max() < 4


def test_a_rejection_at_the_rim_keeps_the_core(result):
    result.edits.example("lesion", LARGE)
    before = result.volumes()["pixels"][0]
    result.edits.example("other tissue", np.add(LARGE, (0, 0, 4)))
    assert 0.6 * before < result.volumes()["pixels"][0] < before


@pytest.mark.parametrize("change", ["dark", "second contrast", "thick", "air", "time"])
def test_other_kinds_of_scan_give_the_same_lesions(change):
    (image, truth), point = brain(), LARGE
    options = {"mask": image != 0}
    noise = np.random.default_rng(1).normal(0, 1, SHAPE)
    if change == "dark":
        image = 1e4 - 30 * image
    elif change == "second contrast":
        image = np.stack([ndi.gaussian_filter(noise, 2), image], axis=-1)
        options["channel_axis"] = -1
    elif change == "thick":
        image, truth, point = image[::2], truth[::2], (14, 18, 22)
        options = {"mask": image != 0, "spacing": (2, 1, 1)}
    elif change == "air":
        image, truth = (np.pad(x, ((0, 20),) * 3) for x in (image, truth))
        image, options = image + np.random.default_rng(1).rayleigh(3, image.shape), {}
    else:
        image, truth, point = np.stack([image] * 2), np.stack([truth] * 2), (0, *LARGE)
        options["axes"] = "TZYX"
    result = gh.segment(image, "mri", **options)
    result.edits.example("lesion", point)
    assert dice(lesions(result), truth > 0) > 0.8


def test_clicks_that_mean_nothing_are_refused(result):
    result.edits.example("lesion", LARGE)
    for point, cause in (((0, 0, 0), "outside the mask"), (LARGE, "already"), (3, "one point")):
        with pytest.raises(ValueError, match=cause):
            result.edits.example("lesion", point)
    assert len(result.edits) == 1


def with_mass(core):
    """The brain, with a bright mass around a core of another intensity."""
    image, radius = brain()[0].copy(), distance(MASS)
    image[radius <= 10] += 90
    image[radius <= 5] = core + image[radius <= 5] - 190
    return image, radius <= 10


@pytest.mark.parametrize("core", [30, 100])
def test_a_click_in_a_dark_core_names_the_whole_mass(core):
    image, mass = with_mass(core)
    result = gh.segment(image, "mri", mask=image != 0)
    result.edits.example("lesion", MASS)
    assert dice(result.class_map() == 1, mass) > 0.85
    assert not lesions(result)[VENTRICLE]


@pytest.mark.parametrize("seed", range(3))
def test_no_later_click_changes_anything_far_from_itself(result, seed):
    result.edits.example("lesion", LARGE)
    points = np.argwhere(distance(VENTRICLE, np.array(SHAPE) / 2 - 2) < 0.8)
    for point in [*np.random.default_rng(seed).choice(points, 4), VENTRICLE, *SMALL]:
        before = lesions(result)
        result.edits.example("other tissue" if before[tuple(point)] else "lesion", point)
        changed = ndi.label(lesions(result) != before, np.ones((3, 3, 3)))[0]
        assert changed.max() == changed[tuple(point)] == 1


def test_accepted_suggestions_bring_no_further_ones(result):
    result.edits.example("lesion", LARGE)
    result.edits.assign_all(result.suggestions())
    assert not result.suggestions()


def test_a_bias_field_hides_no_lesion():
    image, truth = brain()
    image = image * np.linspace(0.7, 1.3, SHAPE[-1])
    result = gh.segment(image, "mri", mask=image != 0)
    result.edits.example("lesion", LARGE)
    assert dice(lesions(result), truth > 0) > 0.8


def test_a_lesion_of_a_few_voxels_is_suggested():
    image, speck = brain()[0].copy(), (34, 24, 40)
    image[distance(speck) <= 1] += 70
    result = gh.segment(image, "mri", mask=image != 0)
    result.edits.example("lesion", LARGE)
    assert lesions(result)[speck]


def test_flipping_and_permuting_change_no_volume(result):
    result.edits.example("lesion", LARGE)
    image = brain()[0][::-1].transpose(2, 0, 1)
    turned = gh.segment(image, "mri", mask=image != 0)
    turned.edits.example("lesion", (LARGE[2], SHAPE[0] - 1 - LARGE[0], LARGE[1]))
    assert lesions(turned).sum() == pytest.approx(lesions(result).sum(), rel=0.01)


def test_a_click_on_a_real_scan_names_one_connected_structure():
    result = gh.segment(gh.sample("flair"), "mri")
    result.edits.example("lesion", (91, 81, 42))
    assert ndi.label(result.class_map(), np.ones((3, 3, 3)))[1] == 1
