import pickle
from contextlib import suppress
from itertools import islice

import numpy as np
import pytest
from flawed_labels import MISSED, PAIR, field, matches
from hierarchies import Promises, build, random_edit, random_result
from numpy.testing import assert_array_equal

import napari_gomoryhu as gh


@pytest.fixture
def result():
    image, _, flawed = field()
    return gh.proofread(flawed, image)


def summary(result):
    return [(x.kind, x.labels, x.points.tolist(), x.probability) for x in result.doubts()]


@pytest.mark.parametrize(
    ("depth", "look"),
    [
        (0, lambda x: x),
        (0, lambda x: np.stack([1e4 - 3.0 * x, 0 * x, -1.0 * x], axis=-1)),
        (21, lambda x: x),
    ],
)
def test_the_first_four_doubts_mend_the_four_errors(depth, look):
    image, truth, flawed = field(depth)
    result = gh.proofread(
        flawed, look(image), channel_axis=-1 if look(image).ndim > image.ndim else None
    )
    kinds = [doubt.accept() or doubt.kind for doubt in islice(result.doubts(), 4)]
    assert sorted(kinds) == ["add", "delete", "merge", "split"]
    assert matches(truth, result.labels()) == (13, 13)
    assert result.doubts().expected_errors < 1
    for _ in kinds:
        result.edits.undo()
    assert_array_equal(result.labels(), flawed)


def test_a_dim_object_is_found_among_many_brighter_halos():
    rows, columns = np.indices((400, 400))
    distance = np.hypot(rows % 50 - 25, columns % 50 - 25)
    truth = (distance < 12) * (1 + 8 * (rows // 50) + columns // 50)
    dim = (rows // 50 == 3) & (columns // 50 == 4)
    image = np.where(dim, 8 * (truth > 0), 200 * np.exp((12 - distance).clip(max=0) / 3))
    image += np.random.default_rng(0).normal(0, 2, image.shape)
    result = gh.proofread(truth * ~dim, image)
    next(x for x in result.doubts() if x.kind == "add").accept()
    added = result.labels() * dim > 0
    assert np.sum(added & (truth > 0)) > 0.5 * np.sum(added | (dim & (truth > 0)))


def test_a_faint_wall_inside_one_leaf_is_found():
    rows, columns = np.indices((90, 90))
    cell = 1 + 3 * (rows // 30) + columns // 30
    image = np.where((rows % 30 < 2) | (columns % 30 < 2), 50.0, 200)
    result = build(np.where(cell == 9, 8, cell), [0, 0, *[1] * 7], image)
    doubt = next(result.doubts())
    doubt.accept()
    assert (doubt.kind, doubt.labels) == ("split", (8,))
    assert matches(cell, result.labels()) == (9, 9)


def test_answers_rerank_can_be_undone_and_are_saved(tmp_path):
    image, _, flawed = field()
    result = gh.proofread(np.hstack([flawed, (flawed + 1000) * (flawed > 0)]), np.tile(image, 2))
    before = summary(result)
    first = next(x for x in result.doubts() if x.kind == "split")
    first.reject()
    for answer in (first.accept, first.reject):
        with pytest.raises(ValueError, match="was answered"):
            answer()
    after = summary(result)
    assert len(after) == len(before) - 1
    chances = [
        max(x[-1] for x in each if x[:2] != ("split", first.labels) and x[0] == "split")
        for each in (before, after)
    ]
    assert chances[1] < chances[0]
    next(result.doubts()).accept()
    result.save(tmp_path / "a.gomoryhu")
    for twin in (gh.load(tmp_path / "a.gomoryhu"), pickle.loads(pickle.dumps(result))):
        assert summary(twin) == summary(result)
    result.edits.undo()
    result.edits.undo()
    assert summary(result) == before


def test_doubts_can_be_answered_while_the_search_goes_on(result, monkeypatch):
    monkeypatch.setattr("napari_gomoryhu.review.candidates._BATCH", 300)
    queue, kinds = result.doubts(), []
    for _ in queue.prepare():
        if (doubt := queue.so_far()) and doubt.probability > 0.3:
            doubt.accept()
            kinds.append(doubt.kind)
    assert kinds.index("split") < kinds.index("add")
    assert summary(result) == summary(result.copy())


def test_a_doubt_about_changed_regions_is_refused(result):
    doubt = next(x for x in result.doubts() if x.kind == "merge")
    result.edits.paint(doubt.points[:3], 0)
    with pytest.raises(ValueError, match="changed"):
        doubt.accept()
    assert result.edits.done == ["paint"]


def test_no_doubt_reverses_an_edit_or_concerns_a_filtered_region(result):
    result.edits.prune(10)
    result.edits.merge(70, 71)
    added = result.add(MISSED)
    result.divide((20, 42), (20, 62))
    result.filter(minimum={"pixels": 40})
    for doubt in result.doubts():
        assert doubt.kind != "merge"
        assert 500 not in doubt.labels
        assert (doubt.kind, doubt.labels) != ("delete", (added,))
        assert doubt.kind != "add" or not field()[1][tuple(doubt.points.T)].any()


@pytest.mark.parametrize("seed", range(4))
def test_the_queue_after_any_edits_is_that_of_a_fresh_look(seed):
    rng = np.random.default_rng(seed)
    result = random_result(rng, (9, 11))
    for _ in range(12):
        with suppress(ValueError):
            random_edit(rng, result, Promises())
        for doubt in islice(result.doubts(), 1):
            before, steps = result.labels(), len(result.edits)
            doubt.accept()
            assert len(result.edits) == steps + 1
            assert np.any(result.labels() != before)
        assert summary(result) == summary(result.copy())


@pytest.mark.parametrize("axes", ["TYX", "XTY"])
def test_doubts_stay_within_a_time_point(axes):
    image, truth, flawed = field()
    order = [*map("TYX".index, axes)]
    movie, labels = np.stack([image, image]), np.stack([(truth + 1000) * (truth > 0), flawed])
    result = gh.proofread(labels.transpose(order), movie.transpose(order), axes=axes)
    for doubt in islice(result.doubts(), 4):
        doubt.accept()
    first, second = result.labels().transpose(np.argsort(order))
    assert_array_equal(first, labels[0])
    assert matches(truth, second) == (13, 13)


def test_an_empty_or_flat_field_has_no_doubts():
    assert list(build(np.zeros((8, 8)), [0]).doubts()) == []
    assert list(build(np.ones((1, 1)), [0, 0]).doubts()) == []


def test_the_changes_are_listed(result):
    result.edits.merge(70, 71)
    result.edits.prune(500)
    added, part = result.add(MISSED), result.divide(PAIR, (20, 62))
    result.edits.paint([(20, 20)], 30)
    table, flawed, labels = result.changes(), field()[2], result.labels()
    rows = list(zip(table["change"], table["before"], table["after"], strict=True))
    assert rows == [
        ("added", 0, added),
        ("moved", 10, 30),
        ("split", 20, part),
        ("merged", 71, 70),
        ("deleted", 500, 0),
    ]
    assert table["pixels"].tolist() == [np.sum((flawed == a) & (labels == b)) for _, a, b in rows]


def test_each_yes_lowers_the_errors_left():
    queue = gh.segment(gh.sample("nuclei"), "nuclei").doubts()
    left = [queue.expected_errors]
    for doubt in islice(queue, 3):
        doubt.accept()
        left.append(queue.expected_errors)
    assert (np.diff(left) < 0).all()
