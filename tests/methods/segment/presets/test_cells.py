import networkx as nx
import numpy as np
import pytest
from phantoms import balls, matches, stained, tissue, walled
from scipy import ndimage
from skimage.measure import label

import napari_gomoryhu as gh

CENTRES = [(26, 26), (30, 90), (80, 30), (84, 60), (96, 110), (70, 124)]
CELLS, NUCLEI = (balls((128, 156), CENTRES, radius) for radius in (19, 8))


def cells(nuclei, body, **options):
    return gh.segment(np.stack([body, stained(nuclei, seed=1)]), "cells", channel_axis=0, **options)


def centres(truth, spacing=1):
    return np.multiply(ndimage.center_of_mass(truth, truth, range(1, truth.max() + 1)), spacing)


def test_nucleus_cytoplasm_and_cell_share_a_label():
    result = cells(NUCLEI, stained(CELLS, noise=2))
    assert result.settings.nuclei_channel == 1
    assert matches(result.labels(), CELLS, 0.75)
    assert matches(result.nuclei(), NUCLEI, 0.8)
    np.testing.assert_array_equal(result.nuclei() + result.cytoplasm(), result.labels())
    assert result.notes == ()


@pytest.mark.parametrize("seam", [48, 72])
def test_the_border_is_the_minimum_cut_between_the_nuclei(seam):
    body, nuclei = np.zeros((60, 120), int), balls((60, 120), [(30, 28), (30, 92)], 12)
    body[12:48, 8:112] = 1
    body[12:28, seam : seam + 3] = body[32:48, seam : seam + 3] = 0
    image = np.stack([stained(body, noise=1), stained(nuclei)])
    options = {"channel_axis": 0, "nuclei_channel": 1}
    result = gh.segment(image, "cells", **options)
    labels, node = result.labels(), np.asarray(result.node).ravel()
    assert labels[30, seam - 3] == labels[30, 28] != labels[30, 92] == labels[30, seam + 5]

    arcs, graph = gh.capacity_graph(image, "cells", **options).tocoo(), nx.Graph()
    vertex = np.where(result.nuclei().ravel() > 0, -labels.ravel(), node)
    for a, b, capacity in zip(vertex[arcs.row], vertex[arcs.col], arcs.data, strict=True):
        if a < b:
            graph.add_edge(a, b, capacity=capacity + graph.edges.get((a, b), {}).get("capacity", 0))
    assert result.hierarchy.flow[2] == pytest.approx(nx.minimum_cut_value(graph, -1, -2), rel=1e-5)


@pytest.mark.parametrize(("roomy", "count"), [(True, 1), (False, 2)])
def test_the_cytoplasm_tells_lobes_from_two_nuclei(roomy, count):
    pair = [(44, 194), (44, 207)]
    nuclei = np.pad(NUCLEI, [(0, 0), (0, 90)]) + balls((128, 246), pair, 8)
    body = ndimage.distance_transform_edt(nuclei == 0) < 1.5
    if roomy:
        body |= np.pad(CELLS, [(0, 0), (0, 90)]) + balls((128, 246), [(44, 200)], 24) > 0
    result = cells(nuclei, stained(1 * body, noise=2), nuclei_channel=1)
    for k, expected in ((result.k, count), (result.max_k, 2)):
        assert len({result.labels(k=k)[at] for at in pair}) == expected


def test_cytoplasm_alone_is_parted_where_it_is_dim_and_not_at_a_dark_nucleus():
    at = np.array([(y, x) for y in (24, 64, 104) for x in (26, 58, 90, 122)])
    truth = balls((128, 148), at, 18)
    distance = ndimage.distance_transform_edt(balls(truth.shape, at, 1) == 0)
    image = (truth > 0) * np.where(distance < 5, 0.6, np.exp(-((distance / 14) ** 2)))
    result = gh.segment(np.random.default_rng(0).poisson(10 + 300 * image), "cells")
    assert matches(result.labels(), truth, 0.7)


def test_bright_debris_does_not_hide_the_cytoplasm():
    debris = balls(CELLS.shape, [(20, 136)], 14) > 0
    result = cells(NUCLEI, stained(CELLS, noise=2) + 20 * np.ptp(stained(CELLS)) * debris)
    assert matches(result.labels(), CELLS, 0.75)


def test_confluent_cells_keep_their_dim_rims():
    truth = tissue((176, 176), 44)
    nuclei = balls(truth.shape, centres(truth), 9)
    glow = 0.35 + np.exp(-ndimage.distance_transform_edt(nuclei == 0) / 8)
    labels = cells(nuclei, np.random.default_rng(0).poisson(200 * glow), nuclei_channel=1).labels()
    assert matches(labels, truth, 0.55)


def test_cytoplasm_without_a_nucleus_comes_after_the_default():
    result = cells(np.where(NUCLEI == 1, 0, NUCLEI), stained(CELLS, noise=2))
    assert (result.k, result.labels()[CENTRES[0]]) == (5, 0)
    assert result.labels(k=result.max_k)[CENTRES[0]] > 0


@pytest.mark.parametrize("seed", range(4))
def test_every_cell_is_connected_and_holds_one_nucleus(seed):
    drawn = np.random.default_rng(seed).uniform(0, 150, (40, 2))
    # Nuclei that touch could be the lobes of one.
    at = drawn[~np.tril(np.linalg.norm(drawn[:, None] - drawn, axis=-1) < 18, -1).any(axis=1)]
    result = cells(balls((150, 150), at, 7), stained(balls((150, 150), at, 16)), nuclei_channel=1)
    alone = gh.segment(stained(balls((150, 150), at, 7), seed=1), "nuclei").labels()
    pairs = np.unique(np.c_[alone.ravel(), result.nuclei().ravel()], axis=0)
    assert len(pairs) == alone.max() + 1 == result.k + 1
    for k in (1, result.k // 2, result.k, result.max_k):
        assert label(result.labels(k=k), connectivity=1).max() == k


@pytest.mark.parametrize(("shape", "spacing"), [((128, 160), None), ((32, 64, 96), (2, 1, 1))])
def test_walls_bound_the_cells_and_a_room_without_a_nucleus_is_none(shape, spacing):
    truth = tissue(shape, 32, spacing)
    nuclei = balls(shape, centres(truth, spacing or 1)[:-1] + 3, 7, spacing)
    result = cells(nuclei, walled(truth), spacing=spacing)
    assert matches(result.labels(), np.where(truth == truth.max(), 0, truth))


def test_walls_outweigh_the_distance_from_small_nuclei_off_centre():
    truth = tissue((192, 192), 48)
    walls = walled(truth).astype(float)
    walls[92:100, 92:100] = 20 * np.ptp(walls)  # debris, through which nothing flows
    result = cells(balls(truth.shape, centres(truth) - 9, 5), walls, nuclei_channel=1)
    assert matches(result.labels(), truth, 0.85)


def test_nuclei_part_cells_whose_wall_is_missing():
    truth = tissue((128, 160), 32)
    merged = np.where(truth == truth[48, 48], truth[48, 80], truth)
    result = cells(balls(truth.shape, centres(truth), 7), walled(merged))
    assert matches(result.labels(), truth, 0.65)


def test_cytoplasm_in_a_volume():
    at = [(20, 22, 22), (20, 26, 48), (20, 56, 34)]
    truth, nuclei = (balls((40, 76, 70), at, radius) for radius in (15, 7))
    assert matches(cells(nuclei, stained(truth, noise=2), nuclei_channel=1).labels(), truth, 0.65)


@pytest.mark.parametrize("walls", [False, True])
def test_one_channel_is_enough(walls):
    truth = tissue((128, 160), 32) if walls else balls(CELLS.shape, CENTRES[:5], 17)
    result = gh.segment(walled(truth) if walls else stained(truth, noise=2), "cells")
    assert result.settings.nuclei_channel is None
    assert matches(result.labels(), truth)


@pytest.mark.parametrize("walls", [False, True])
def test_tiles_and_stored_settings_give_the_same_cells(walls):
    truth = tissue((128, 160), 32)
    images = (
        (balls(truth.shape, centres(truth), 7), walled(truth))
        if walls
        else (NUCLEI, stained(CELLS))
    )
    whole = cells(*images)
    settings = whole.settings.model_dump(exclude={"preset"})
    for again in (cells(*images, tile=50, workers=1), cells(*images, **settings)):
        np.testing.assert_array_equal(again.labels(k=again.max_k), whole.labels(k=whole.max_k))
        np.testing.assert_array_equal(again.nuclei(), whole.nuclei())


def test_smooth_cytoplasm_is_not_cut_into_slivers():
    nucleus = balls((120, 120), [(60, 60)], 20)
    glow = np.exp(-((np.hypot(*(np.indices(nucleus.shape) - 60)) / 40) ** 2))
    result = cells(nucleus, 10 + 200 * glow)
    assert result.labels().max() == 1
    assert result.tree.node_count < 100  # 149 with a basin for each step of a ring


def test_neither_round_cells_nor_spots_are_taken_for_the_nuclei():
    spots = balls(CELLS.shape, np.random.default_rng(0).uniform(0, 128, (60, 2)), 2)
    image = np.stack([stained(CELLS), stained(spots), stained(NUCLEI, noise=15)])
    assert gh.segment(image, "cells", channel_axis=0).settings.nuclei_channel == 2


def test_transmitted_light_is_neither_the_nuclei_nor_the_stain():
    relief = np.gradient(ndimage.gaussian_filter(1.0 * (CELLS > 0), 1), axis=1)
    dic = np.random.default_rng(0).normal(1000 + 2000 * relief, 10)
    image = np.stack([dic, stained(CELLS, noise=2), stained(NUCLEI, seed=1)])
    result = gh.segment(image, "cells", channel_axis=0)
    assert result.settings.nuclei_channel == 2
    assert matches(result.labels(), CELLS, 0.75)


def test_walls_are_preferred_to_another_stain_and_are_never_the_nuclei():
    truth = tissue((128, 160), 32)
    reporter = stained(1 * (truth % 3 == 0)) * 20
    nuclei = stained(balls(truth.shape, centres(truth) + 3, 7))
    image = np.stack([reporter, walled(truth), nuclei])
    result = gh.segment(image, "cells", channel_axis=0)
    assert result.settings.nuclei_channel == 2
    assert matches(result.labels(), truth, 0.75)


def test_dark_nuclei_do_not_make_cytoplasm_a_wall():
    assert matches(cells(NUCLEI, stained(CELLS * (NUCLEI == 0), noise=2)).labels(), CELLS, 0.75)


def test_a_channel_that_is_not_there_is_refused():
    with pytest.raises(ValueError, match="the image has 2"):
        cells(NUCLEI, stained(CELLS), nuclei_channel=2)


def test_an_empty_nuclear_channel_gives_no_cells_and_says_so():
    result = cells(0 * NUCLEI, stained(CELLS), nuclei_channel=1)
    assert not result.labels().any()
    assert "Nothing stands out" in result.notes[0]
