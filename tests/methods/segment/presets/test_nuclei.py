import numpy as np
import pytest
from phantoms import balls, matches, stained
from scipy import ndimage

import napari_gomoryhu as gh
from napari_gomoryhu.methods.segment.presets.nuclei.holes import small_holes

# Four alone, a pair and a chain of three.
CENTRES = [(20, 20), (22, 70), (60, 25), (100, 110), (60, 80), (60, 98), (100, 20), (102, 38)]
TRUTH = balls((128, 136), [*CENTRES, (98, 56)], 10)
ROWS, COLUMNS = np.indices(TRUTH.shape)


def nuclei(image, **options):
    return gh.segment(image, "nuclei", **options)


def with_hot_pixels(image):
    return np.where(np.random.default_rng(1).random(image.shape) < 0.004, 60_000, image)


def test_touching_nuclei_are_parted_and_the_background_is_zero():
    result = nuclei(stained(TRUTH))
    assert matches(result.labels(), TRUTH, 0.85)
    assert result.settings.object_size == pytest.approx(20, rel=0.15)


def test_the_flow_of_a_split_is_the_width_of_the_neck():
    mask = balls((60, 80), [(30, 20), (30, 60)], 12) > 0
    mask[27:33, 20:60] = True
    result = nuclei(mask, scale=0, sigma=1e9)
    assert result.hierarchy.default_k == 2
    assert result.hierarchy.flow[2] == pytest.approx(6)


def test_a_dark_seam_parts_what_has_no_neck_unless_sigma_is_raised():
    oval = np.hypot((ROWS - 60) / 14, (COLUMNS - 60) / 22) < 1
    image = stained(oval.astype(int), noise=1)
    assert nuclei(image, object_size=24).labels().max() == 1
    image[:, 59:62] -= 45 * oval[:, 59:62]
    assert nuclei(image, object_size=24).labels().max() == 2
    assert nuclei(image, object_size=24, sigma=10).labels().max() == 1


@pytest.mark.parametrize(
    "spoil",
    [
        with_hot_pixels,
        lambda image: image + np.random.default_rng(1).normal(0, 30, image.shape),
        lambda image: (image + 150) * np.exp(-((ROWS - 30) ** 2 + COLUMNS**2) / 200**2),
    ],
    ids=["hot pixels", "noise", "uneven light"],
)
def test_poor_images_give_the_same_nuclei(spoil):
    assert matches(nuclei(spoil(stained(TRUTH))).labels(), TRUTH)


@pytest.mark.parametrize("zoom", [0.5, 3])
def test_magnification_does_not_matter(zoom):
    truth = ndimage.zoom(TRUTH, zoom, order=0)
    assert matches(nuclei(stained(truth)).labels(), truth)


def test_lowering_k_drops_the_dimmest_nucleus_first():
    truth = balls((90, 100), CENTRES[:3] + CENTRES[4:5], 10)
    result = nuclei(stained(truth, [100, 35, 100, 110]))
    assert matches(result.labels(), truth)
    assert [result.labels(k=3)[at] > 0 for at in CENTRES[:3]] == [True, False, True]


def test_a_dim_nucleus_keeps_the_side_that_faces_a_bright_one():
    truth = np.where(pair := balls(TRUTH.shape, [(30, 100), (30, 123)], 10), pair + 9, TRUTH)
    labels = nuclei(stained(truth, [*[100] * 9, 300, 50], 1)).labels()
    assert matches(labels, truth, 0.75)


def test_a_faint_smear_on_a_nucleus_is_background_until_k_is_raised():
    smear = ndimage.binary_dilation((ROWS == 20) & (COLUMNS > 28) & (COLUMNS < 48), iterations=4)
    smear |= (np.abs(COLUMNS - 44) < 4) & (np.abs(ROWS - 20) < 16)
    result = nuclei(stained(np.where(smear & (TRUTH == 0), 10, TRUTH), [*[100] * 9, 22], 1))
    assert matches(result.labels(), TRUTH)
    assert result.labels()[20, 44] == 0
    assert result.labels(k=result.max_k)[20, 44] > 0


def test_photon_noise_on_the_nuclei_sets_the_smoothing():
    clean = 100.0 * (TRUTH > 0)
    even, photons = np.random.default_rng(0).normal(0, [[[5]], [[1]]], (2, *TRUTH.shape))
    photons *= np.where(TRUTH, 40, 2)
    less, more = (nuclei(clean + noise, object_size=20).settings.scale for noise in (even, photons))
    assert more > 1.15 * less


def test_a_dark_nucleolus_is_no_hole():
    image = stained(np.where(balls(TRUTH.shape, CENTRES[:1], 2.5), 0, TRUTH))
    labels = nuclei(image).labels()
    assert labels[CENTRES[0]] > 0
    assert matches(labels, TRUTH)


@pytest.mark.parametrize(
    "field",
    [
        lambda rng: rng.normal(100, 5, (400, 400)),
        lambda rng: rng.normal(100, 5, (20, 80, 80)),
        lambda rng: rng.poisson(0.2, (300, 300)),
        lambda rng: rng.poisson(0.05, (20, 80, 80)),
        lambda rng: rng.poisson(500 * np.exp(-np.square(np.mgrid[-1:1:400j, -1:1:400j]).sum(0))),
        lambda rng: ndimage.gaussian_filter(rng.normal(size=(400, 400)), 1),
        lambda rng: with_hot_pixels(rng.normal(100, 5, (300, 300))),
        lambda rng: np.tile(np.arange(300) // 10, (300, 1)),
    ],
    ids=["white", "3D", "photons", "3D photons", "vignetted", "blurred", "hot", "stairs"],
)
def test_an_empty_field_has_no_nuclei(field):
    assert not nuclei(field(np.random.default_rng(0))).labels().any()


@pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 1, 1), (1, 1, 2)])
def test_touching_balls_are_parted_at_any_voxel_size(spacing):
    shape = tuple(np.floor_divide((48, 60, 72), spacing))
    truth = balls(shape, [(14, 16, 16), (30, 20, 22), (24, 42, 36), (24, 42, 53)], 9.5, spacing)
    assert matches(nuclei(stained(truth), spacing=spacing).labels(), truth, 0.65)


def test_a_stack_thinner_than_its_nuclei_is_cut_like_a_slice():
    truth = np.stack([TRUTH] * 3)
    assert matches(nuclei(stained(truth)).labels(), truth)


def test_single_pixels_as_vertices_find_the_same_nuclei():
    result = nuclei(stained(TRUTH), vertices="pixels")
    assert result.tree.node_count > 1000
    assert matches(result.labels(), TRUTH)


def test_own_vertices_on_the_background_stay_background():
    squares = 1 + ROWS // 16 * 9 + COLUMNS // 16
    labels = nuclei(stained(TRUTH), vertices=np.where(TRUTH, 100 + TRUTH, squares)).labels()
    assert matches(labels, TRUTH, 0.95)


def test_a_probability_map_adds_and_removes_nuclei():
    image = stained(TRUTH, [0, *[100] * 8])
    probability = np.select([TRUTH == 1, TRUTH == 2], [1.0, 0.0], 0.5)
    for weight, expected in ((1, [True, False, True]), (0, [False, True, True])):
        labels = nuclei(image, probability=probability, prior_weight=weight).labels()
        assert [labels[at] > 0 for at in CENTRES[:3]] == expected


def test_missing_pixels_neither_split_nor_make_nuclei():
    image = stained(TRUTH)
    image[np.random.default_rng(2).random(image.shape) < 0.02] = np.nan
    image[:, 124:] = np.nan
    assert matches(nuclei(image).labels(), TRUTH)


def test_the_sizes_decide_what_is_a_speck():
    truth = np.where(balls(TRUTH.shape, [(30, 115)], 4), 10, TRUTH)
    image = stained(truth)
    assert nuclei(image).labels()[30, 115] > 0
    assert nuclei(image, object_size=50).labels()[30, 115] == 0
    result = nuclei(image, min_size=100)
    assert result.labels(k=result.max_k)[30, 115] == 0


@pytest.mark.parametrize("shape", [(40, 37), (1, 9), (3, 20, 25), (600, 240)])
@pytest.mark.parametrize("width", [1, 3])
def test_holes_are_the_small_gaps_that_a_slice_encloses(shape, width):
    mask = np.random.default_rng(0).random(shape) > 0.4
    expected = np.zeros(shape, bool)
    for index in np.ndindex(shape[:-2]):
        gaps, _ = ndimage.label(ndimage.binary_fill_holes(mask[index]) & ~mask[index])
        for label, box in enumerate(ndimage.find_objects(gaps), 1):
            expected[index][box] |= (gaps[box] == label) & (max(gaps[box].shape) <= width)
    np.testing.assert_array_equal(small_holes(mask, width, (1,) * len(shape)), expected)
