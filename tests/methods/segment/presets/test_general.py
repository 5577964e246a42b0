import pickle

import numpy as np
import pytest
import skimage
from scipy import ndimage

import napari_gomoryhu as gh
from napari_gomoryhu.methods.segment.recipe import fit_recipe

PHOTO = skimage.data.astronaut()[20:220:2, 120:340:2]
WEIGHTS = ["gaussian", "gradient", "texture", "combined"]


def segment(image=PHOTO, **options):
    return gh.segment(image, channel_axis=-1, **options)


def ball(shape, radius, spacing=1.0):
    offsets = (np.moveaxis(np.indices(shape), 0, -1) - np.divide(shape, 2)) * spacing
    return np.linalg.norm(offsets, axis=-1) < radius


def noisy(image, deviation):
    return image + np.random.default_rng(0).normal(0, deviation, image.shape)


def overlap(first, second):
    return np.sum(first & second) / np.sum(first | second)


def assert_same(first, second):
    assert first.max_k == second.max_k
    for k in (None, 2, first.max_k // 3, first.max_k):
        np.testing.assert_array_equal(first.labels(k), second.labels(k))


@pytest.mark.parametrize(
    ("shape", "spacing"), [((80, 90), (1, 1)), ((40, 44, 48), (1, 1, 1)), ((16, 48, 48), (3, 1, 1))]
)
@pytest.mark.parametrize("deviation", [0, 0.2])
def test_default_finds_a_ball(shape, spacing, deviation):
    truth = ball(shape, 16, spacing)
    labels = gh.segment(noisy(truth, deviation), spacing=spacing).labels()
    assert labels.max() == 2
    assert overlap(labels == 2, truth) > 0.85


def test_regions_of_equal_brightness_are_parted_by_hue_or_texture():
    truth = ball((96, 96), 28)
    hue = np.where(truth[..., None], [1.0, 0, 0.5], [0, 1.0, 0.5])
    assert overlap(segment(noisy(hue, 0.1)).labels(2) == 2, truth) > 0.9
    rough = noisy(0.0 * truth, 1) * np.where(truth, 1, 0.2)
    # A change of texture has no edge to follow, so the outline is only approximate.
    assert overlap(gh.segment(rough, scale=1.2).labels(2) == 2, truth) > 0.6


def test_one_of_many_channels_is_enough():
    truth = ball((64, 64), 18)
    image = noisy(np.zeros((64, 64, 9)), 0.05)
    image[..., 7] += truth
    assert overlap(segment(image).labels(2) == 2, truth) > 0.9


def test_noise_is_one_region_and_is_smoothed_more():
    result = gh.segment(noisy(np.zeros((96, 96)), 1))
    assert result.labels().max() == 1
    assert result.settings.scale > segment().settings.scale


@pytest.mark.parametrize("options", [{}, {"min_size": 300}, {"vertices": "pixels"}])
def test_regions_are_connected_and_large_enough(options):
    result = segment(**options)
    for k in {2, 5, result.max_k // 2, result.max_k}:
        labels = result.labels(k)
        assert skimage.measure.label(labels, connectivity=1).max() == k
        assert np.bincount(labels.ravel())[1:].min() >= result.settings.min_size


@pytest.mark.parametrize(
    "copy",
    [
        PHOTO.astype(np.uint16) * 257,
        PHOTO * 1e-9 - 3e-7,
        PHOTO * [1.0, 40.0, 0.5] + 1000,
        np.dstack([PHOTO, np.full(PHOTO.shape[:2], 255, np.uint8)]),
    ],
    ids=["16-bit", "tiny", "channel gains", "alpha"],
)
def test_bit_depth_gain_offset_and_alpha_change_nothing(copy):
    assert_same(segment(), segment(copy))


@pytest.mark.parametrize("options", [{}, {"object_size": 20}, {"weights": "combined"}])
def test_filled_settings_repeat_the_run(options):
    first = segment(**options)
    assert None not in (first.settings.scale, first.settings.sigma, first.settings.min_size)
    assert_same(first, segment(**dict(first.settings)))


@pytest.mark.parametrize(
    ("name", "low", "high"), [("scale", 0, 3), ("sigma", 0.05, 2), ("min_size", 5, 200)]
)
def test_raising_a_setting_coarsens_the_finest_level(name, low, high):
    assert segment(**{name: low}).max_k > 1.5 * segment(**{name: high}).max_k


def test_larger_objects_mean_fewer_regions():
    counts = [segment(object_size=size).labels().max() for size in (10, 30, 120)]
    assert counts[0] > counts[1] > counts[2]


def test_what_is_masked_or_nan_has_no_influence():
    mask = ball(PHOTO.shape[:2], 45)
    masked = segment(mask=mask)
    np.testing.assert_array_equal(masked.labels() > 0, mask)
    assert_same(masked, segment(np.where(mask[..., None], PHOTO, np.nan)))


@pytest.mark.parametrize("deviation", [0, 1])
@pytest.mark.parametrize("prior", ["boundary", "probability"])
def test_a_prior_draws_a_border_that_the_image_lacks(prior, deviation):
    truth = ball((96, 96), 28)
    layer = truth ^ ndimage.binary_erosion(truth, iterations=2) if prior == "boundary" else truth
    result = gh.segment(noisy(0.0 * truth, deviation), **{prior: layer})
    assert overlap(result.labels(2) == 2, truth) > 0.8


def test_a_capacity_function_decides_which_edge_is_cut():
    image = np.repeat([[0.0, 1.0, 4.0]], 60, axis=0).repeat(30, axis=1)

    def first_cut(**options):
        return np.flatnonzero(np.diff(gh.segment(image, **options).labels(2)[0])).tolist()

    assert first_cut() == [59]
    assert first_cut(capacity=lambda a, b: np.where((a == 0) != (b == 0), 1e-9, 1.0)) == [29]


def test_the_users_regions_are_the_leaves():
    blocks = 1 + np.arange(110).reshape(10, 11).repeat(10, axis=0).repeat(10, axis=1)
    result = segment(vertices=blocks)
    assert result.max_k == 110
    assert np.unique(np.c_[blocks.ravel(), result.labels(110).ravel()], axis=0).shape == (110, 2)


def test_gaussian_weights_are_the_capacities():
    step = np.repeat([[0.0, 1.0]], 8, axis=0).repeat(8, axis=1)
    graph = gh.capacity_graph(step, weights="gaussian", sigma=1.0)
    blurred = ndimage.gaussian_filter1d(step[0] / step.std(), 0.5)
    expected = np.exp(-(np.diff(blurred) ** 2) / 2)
    np.testing.assert_allclose(graph.diagonal(1)[:15], expected, rtol=1e-4)


@pytest.mark.parametrize("weights", WEIGHTS)
def test_each_weight_function_finds_a_ball(weights):
    truth = ball((80, 80), 22)
    labels = gh.segment(noisy(truth, 0.05), weights=weights).labels(2)
    assert overlap(labels == 2, truth) > 0.85


@pytest.mark.parametrize("weights", [None, *WEIGHTS])
@pytest.mark.parametrize("spacing", [(1, 1), (2.5, 1, 1)])
def test_fields_of_a_crop_are_identical_beyond_the_halo(weights, spacing):
    shape = (44, 65, 67)[-len(spacing) :]
    image = noisy(ball(shape, 15)[..., None] * [1.0, 0.5, 0], 0.1)
    image[..., :3, :3, :] = image[..., 30, 30, :] = np.nan
    boundary = np.random.default_rng(1).random(shape) ** 8
    scan = gh.Scan.of(image, channel_axis=-1, spacing=spacing, boundary=boundary)
    [(_, frame)] = scan.frames()
    recipe = pickle.loads(pickle.dumps(fit_recipe(frame, gh.Settings(weights=weights))))
    window = tuple(slice(3, n - 2) for n in shape)
    core = tuple(slice(halo, -halo) for halo in recipe.halo)
    whole, crop = recipe.fields(frame.block()), recipe.fields(frame.block(window))
    assert crop.relief[core].size
    assert crop.capacities.dtype == crop.features.dtype == np.float32
    for ours, theirs in zip(
        (crop.relief, crop.features, *crop.capacities),
        (whole.relief, whole.features, *whole.capacities),
        strict=True,
    ):
        np.testing.assert_array_equal(ours[core], theirs[window][core])


@pytest.mark.parametrize("options", [{}, {"vertices": "pixels"}, {"weights": "combined"}])
def test_tiles_give_the_same_partitions(options):
    assert_same(segment(**options), segment(tile=45, workers=1, **options))


@pytest.mark.parametrize(
    ("image", "regions"),
    [
        (np.zeros((20, 20)), 1),
        (np.ones((1, 1)), 1),
        (np.full((9, 9), np.nan), 0),
        (np.arange(200)[None] > 80, 2),
        (np.repeat([[0, 0, 0, 9, 9, 9]], 4, axis=0), 2),
    ],
    ids=["constant", "one pixel", "all NaN", "boolean row", "tiny"],
)
def test_degenerate_images(image, regions):
    assert gh.segment(image).labels().max() == regions


def test_a_height_names_every_level():
    result = gh.segment(skimage.data.coins())
    for result.k in range(1, 200):
        assert result.level(height=result.height) == result.k


def test_smooth_shells_have_few_vertices_and_stay_shells():
    radius = np.linalg.norm(np.indices((44, 44, 44)) - 21.7, axis=0)
    phase = radius * 0.6 / np.pi
    result = gh.segment(np.sin(np.pi * phase))
    assert result.tree.node_count < 600
    crest = (abs(phase % 1 - 0.5) < 0.2) & (radius < 20)
    pairs = np.c_[result.labels(result.max_k)[crest], phase[crest].astype(int)]
    assert len(np.unique(pairs, axis=0)) == len(np.unique(pairs[:, 0]))
