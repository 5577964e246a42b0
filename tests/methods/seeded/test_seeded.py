import pickle
from functools import partial
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, sparse

import napari_gomoryhu as gh
from napari_gomoryhu.methods import seeded
from napari_gomoryhu.methods.seeded.geodesics import Paths
from napari_gomoryhu.methods.seeded.histograms import ValueBins
from napari_gomoryhu.settings.seeded import SeededSettings

on_both = pytest.mark.parametrize("vertices", ["pixels", "basins"])


def stripes(shape=(30, 36), noise=4.0):
    """Three bands along the last axis, with one seed in each."""
    truth = np.broadcast_to(np.repeat([7, 2, 300], shape[-1] // 3), shape)
    image = np.select([truth == 7, truth == 2], [20, 120], 220)
    seeds = np.zeros(shape, np.uint16)
    line = (*(n // 2 for n in shape[:-1]), slice(shape[-1] // 6, None, shape[-1] // 3))
    seeds[line] = truth[line]
    return image + np.random.default_rng(0).normal(0, noise, shape), seeds, truth


@pytest.mark.parametrize("spacing", [(1, 1), (2.5, 1)])
@pytest.mark.parametrize("seed", range(8))
def test_the_cut_has_the_least_energy_of_all_labellings(seed, spacing):
    image = np.random.default_rng(seed).random((3, 4))
    image = (image - image.min()) / np.ptp(image)
    seeds = np.zeros((3, 4), int)
    seeds[0, 0], seeds[2, 3] = 1, 2
    weight = 0.1 * (seed % 3)
    found = gh.seeded_cut(
        image, seeds, scale=0, regional_weight=weight, connected=False, spacing=spacing
    )

    bins = ValueBins.of(image[None].astype(np.float32), np.ones((3, 4), bool))
    regional = -weight * np.log(bins.densities(np.array([0, 11]), np.arange(2), 2))[bins.index]

    def energy(labels):
        total = regional[np.arange(12), labels.ravel() - 1].sum()
        for axis, distance in enumerate(spacing):
            squares = np.diff(image, axis=axis) ** 2
            boundary = (np.exp(-squares / (2 * squares.mean())) + 1e-3) / distance
            total += boundary[np.diff(labels, axis=axis) != 0].sum()
        return total

    least = min(energy(np.reshape([1, *rest, 2], (3, 4))) for rest in product([1, 2], repeat=10))
    assert energy(found) == pytest.approx(least, rel=1e-5)


@on_both
@pytest.mark.parametrize("shape", [(30, 36), (6, 8, 24)])
def test_each_band_takes_the_label_of_its_seed(shape, vertices):
    image, seeds, truth = stripes(shape)
    assert_array_equal(gh.seeded_cut(image, seeds, vertices=vertices), truth)


@on_both
def test_colours_of_one_brightness_are_told_apart(vertices):
    _, seeds, truth = stripes()
    image = np.stack([truth == label for label in (7, 2, 300)])
    assert_array_equal(gh.seeded_cut(image, seeds, channel_axis=0, vertices=vertices), truth)


@on_both
@pytest.mark.parametrize("noise", [0, 1])
def test_seeds_that_contradict_the_image_keep_their_labels(vertices, noise, monkeypatch):
    monkeypatch.setitem(seeded._PATCHES, 2, 20)
    rng = np.random.default_rng(1)
    seeds = rng.integers(1, 4, (40, 40)) * (rng.random((40, 40)) < 0.03)
    found = gh.seeded_cut(noise * rng.random((40, 40)), seeds, vertices=vertices)
    assert_array_equal(found[seeds > 0], seeds[seeds > 0])
    assert found.all()


def test_opening_every_patch_gives_the_cut_of_the_pixels(monkeypatch):
    monkeypatch.setitem(seeded._PATCHES, 2, 1)
    rng = np.random.default_rng(2)
    image, seeds = rng.random((20, 20)), rng.integers(1, 3, (20, 20)) * (rng.random((20, 20)) < 0.1)
    cut = partial(gh.seeded_cut, image, seeds, connected=False)
    assert_array_equal(cut(vertices="basins"), cut(vertices="pixels"))


def test_a_dab_selects_the_nucleus_under_it():
    scan = gh.sample("nuclei")
    seeds = np.zeros(scan.shape, np.uint8)
    seeds[197:203, 412:418], seeds[447:453, 447:453] = 1, 2
    chosen = gh.seeded_cut(scan, seeds) == 1
    assert chosen[165:235, 385:445].sum() > max(1000, 0.7 * chosen.sum())


@on_both
def test_masked_and_missing_pixels_get_no_label(vertices):
    image, seeds, truth = stripes()
    image[3, 4] = np.nan
    mask = np.indices(image.shape)[0] < 25
    expected = truth * (mask & np.isfinite(image))
    assert_array_equal(gh.seeded_cut(image, seeds, mask=mask, vertices=vertices), expected)


@on_both
def test_a_prepared_cut_can_be_pickled_and_reused(vertices):
    image, seeds, truth = stripes()
    cut = seeded.SeededCut(gh.Scan.of(image), SeededSettings(vertices=vertices))
    assert set(cut.solve(seeds * (seeds < 300)).flat) == {2, 7}
    assert_array_equal(pickle.loads(pickle.dumps(cut)).solve(seeds), truth)


def test_time_points_without_seeds_stay_empty():
    image, seeds, truth = stripes()
    found = gh.seeded_cut([image, image], [0 * seeds, seeds], axes="TYX")
    assert_array_equal(found, [0 * truth, truth])


@pytest.mark.parametrize(
    ("seeds", "options", "message"),
    [
        ([[0, 0, 0]], {}, "no seeds"),
        ([[1, 0, 1]], {}, "Only label 1 .* background.* label 2"),
        ([[1, 0, 2]], {"mask": [[1, 1, 0]]}, "Only label 1 has seeds on unmasked"),
        ([[1, 0, 2]], {"mask": [[0, 0, 0]]}, "mask"),
        ([[1, 2]], {}, "shape"),
        ([[1, -1, 2]], {}, "whole numbers"),
        ([[1, 0.5, 2]], {}, "whole numbers"),
        ([[1, np.nan, 2]], {}, "whole numbers"),
        ([[1, 0, 2**40]], {}, "whole numbers"),
        ([[1, 0, 2]], {"regional_weight": -1}, "regional_weight"),
    ],
)
def test_bad_seeds_are_explained(seeds, options, message):
    with pytest.raises(ValueError, match=message):
        gh.seeded_cut([[1, 2, 3]], seeds, **options)


@on_both
def test_a_label_keeps_only_what_touches_its_seeds_unless_asked(vertices):
    rows, columns = np.indices((40, 80))
    discs = np.hypot(rows - 20, columns % 40 - 20) < 9
    image = 50 + 100 * discs + np.random.default_rng(0).normal(0, 3, discs.shape)
    seeds = np.zeros(discs.shape, int)
    seeds[19:22, 19:22], seeds[:3, :3] = 1, 2
    cut = partial(gh.seeded_cut, image, seeds, regional_weight=0.4, vertices=vertices)
    assert np.mean((cut() == 1) == (discs & (columns < 40))) > 0.995
    assert np.mean((cut(connected=False) == 1) == discs) > 0.995


def test_a_dark_cavity_does_not_spread_through_the_fill_that_it_opens_to():
    z, y, x = np.indices((48, 48, 48)) - 24
    radius = np.sqrt(z**2 + y**2 + x**2)
    cavity = (radius < 7) | ((np.hypot(y, x) < 2) & (z > 0) & (radius < 20))
    image = np.where(cavity, 20, 100) + np.random.default_rng(0).normal(0, 4, z.shape)
    seeds = np.zeros(z.shape, int)
    seeds[23:26, 23:26, 23:26], seeds[10:13, 23:26, 23:26] = 1, 2
    found = gh.seeded_cut(image * (radius < 20), seeds)
    assert found.all()
    assert np.sum((found == 1) != cavity) < 0.15 * cavity.sum()


def test_what_is_far_from_every_stroke_goes_to_the_background():
    image = np.repeat([100, 100, 250, 10], 12) + np.random.default_rng(0).normal(0, 3, (30, 48))
    image[:, 11] = 250
    seeds = np.zeros(image.shape, int)
    seeds[14:17, 4:7], seeds[14:17, 16:19] = 2, 1
    found = gh.seeded_cut(image, seeds, regional_weight=0.3)
    assert (found[:, 13:23] == 1).all()
    assert (found[:, 37:] == 2).all()


@pytest.mark.parametrize("seed", range(10))
def test_geodesic_distances_are_scipys(seed):
    rng = np.random.default_rng(seed)
    ends = np.argwhere(np.triu(rng.random((80, 80)) < 0.06, 1)).astype(np.int32)
    lengths, traits = rng.random(len(ends)), rng.random((80, 3), np.float32)
    closed = np.arange(80) >= 70
    found = Paths(80, ends, lengths).distances(np.array([3, 9, 3]), traits, closed, 2.5)

    lengths += np.ptp(traits[ends], axis=1).max(axis=1)
    kept = ~closed[ends].any(axis=1)
    graph = sparse.csr_array((lengths[kept], ends[kept].T), (80, 80))
    expected = sparse.csgraph.dijkstra(graph, False, [3, 9], min_only=True)
    assert_allclose(found, expected.clip(max=2.5), rtol=1e-5)


@on_both
def test_a_blurred_border_lies_halfway_to_whichever_tissue_is_beside_it(vertices):
    z, y, x = np.indices((24, 40, 40)) - np.array([12, 20, 20])[:, None, None, None]
    cavity = (z / 4) ** 2 + (y / 15) ** 2 + (x / 15) ** 2 < 1
    image = ndimage.gaussian_filter(np.select([cavity, x < 0], [30.0, 90], 150), 0.8)
    image += np.random.default_rng(0).normal(0, 2, z.shape)
    seeds = np.zeros(z.shape, int)
    seeds[11:14, 19:22, 19:22], seeds[1:4, 1:4, 1:4] = 1, 2
    found = gh.seeded_cut(image, seeds, vertices=vertices) == 1
    for side in (x < 0, x >= 0):
        assert found[side].sum() == pytest.approx(cavity[side].sum(), rel=0.07)


def test_ruling_out_a_look_alike_leaves_the_object_as_it_was():
    z, y, x = np.indices((20, 30, 70))
    blobs = np.sqrt((z - 10) ** 2 + ((y - 15) / 2) ** 2 + ((x % 35 - 17) / 2) ** 2) < 5
    image = ndimage.gaussian_filter(100 - 60.0 * blobs, 1)
    image += np.random.default_rng(0).normal(0, 4, z.shape)
    seeds = np.zeros(z.shape, int)
    seeds[9:12, 14:17, 13:22], seeds[:3, :3, :3] = 1, 2
    before = gh.seeded_cut(image, seeds) == 1
    seeds[9:12, 14:17, 51:54] = 2
    assert before.sum() > 0.45 * blobs.sum()
    assert np.sum((gh.seeded_cut(image, seeds) == 1) != before) < 0.02 * before.sum()


@on_both
@pytest.mark.parametrize("shape", [(40, 45), (1, 60), (9, 12, 14), (12, 1, 14)])
@pytest.mark.parametrize("seed", range(3))
def test_every_part_of_an_object_holds_one_of_its_seeds(seed, shape, vertices):
    rng = np.random.default_rng(seed)
    image, seeds = ndimage.gaussian_filter(rng.random(shape), seed), np.zeros(shape, int)
    seeds.flat[rng.choice(seeds.size, 8, replace=False)] = [1, 2, 3, 4] * 2
    found = gh.seeded_cut(image, seeds, regional_weight=3, vertices=vertices)
    assert_array_equal(found[seeds > 0], seeds[seeds > 0])
    for label in (1, 3, 4):
        parts, count = ndimage.label(found == label)
        assert len(set(parts[seeds == label])) == count


def test_a_dab_on_the_rim_does_not_flood_unmarked_tissue_like_it():
    z, y, x = np.ogrid[:40, :40, :60]
    cavity = (z - 20) ** 2 + (y - 20) ** 2 + (x - 24) ** 2 < 8**2
    image = ndimage.gaussian_filter(np.where(cavity, 10.0, np.where(x < 30, 100, 55)), 1)
    image += np.random.default_rng(0).normal(0, 2, image.shape)
    seeds = np.zeros(image.shape, np.uint8)
    seeds[19:22, 19:22, 23:26], seeds[19:22, 19:22, 4:7] = 1, 2
    seeds[17:24, 17:24][np.abs(image[17:24, 17:24] - 55) + 99 * (x > 20) < 12] = 1
    assert np.sum(gh.seeded_cut(image, seeds) == 1) < 2 * cavity.sum()
