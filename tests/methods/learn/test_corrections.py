from dataclasses import replace

import numpy as np
import pytest
from flawed_labels import field, matches
from learning import ring_model, rings

import napari_gomoryhu as gh
from napari_gomoryhu.methods.learn.corrections import carry_over, impose, next_box, settled


def test_imposed_objects_show_exactly_and_nothing_else_changes():
    image, truth = rings(3)
    result, zone = gh.segment(image, model=ring_model()), np.indices(truth.shape)[1] < 60
    before, wanted = result.labels(), np.roll(truth, 4, axis=0)
    impose(result, wanted, zone)
    after = result.labels()
    assert gh.compare(after, wanted, mask=zone)["mse"] == 0
    np.testing.assert_array_equal(after[zone] == 0, wanted[zone] == 0)
    beyond = ~zone & ~np.isin(before, before[zone & (before > 0)])
    np.testing.assert_array_equal(after[beyond], before[beyond])


def test_a_deleted_object_leaves_no_crumbs_and_one_at_the_edge_stays_whole():
    image, truth, _ = field()
    result = gh.proofread(np.roll(truth, 1, axis=1), image)
    impose(result, truth * (truth != 60), (truth == 60) | (np.indices(truth.shape)[1] > 147))
    after = result.labels()
    assert np.unique(after).tolist() == np.unique(truth[truth != 60]).tolist()


def test_a_neighbour_beyond_the_zone_is_no_crumb():
    image, truth, _ = field()
    clump = np.isin(truth, [10, 50, 90, 100, 110])
    result, zone = gh.proofread(np.where(clump, 10, truth), image), clump & (truth != 110)
    impose(result, truth, zone)
    assert matches(truth, result.labels()) == (13, 13)


def test_a_filter_is_carried_over_as_a_filter():
    image, truth, _ = field()
    former, result = gh.proofread(truth, image), gh.proofread(truth, image)
    former.filter(maximum={"centroid_x": 80})
    carry_over(result, former, np.indices(truth.shape)[0] < 40)
    np.testing.assert_array_equal(result.labels(), former.labels())
    result.filter()
    np.testing.assert_array_equal(result.labels(), truth)


def test_numbers_that_repeat_over_time_are_imposed_and_settled_frame_by_frame():
    image, truth = (np.stack([x] * 3) for x in field()[:2])
    former, result = gh.proofread(truth, image, axes="TYX"), gh.segment(image, "nuclei", axes="TYX")
    former.edits.prune((0, 60, 60))
    assert np.unique(np.nonzero(settled(former, truth < 0))[0]).tolist() == [0]
    impose(result, np.roll(truth, 15, axis=1), truth >= 0)
    assert result.region_count() == len(result.measure()["label"]) == 3 * 13


def test_edits_settle_whole_regions():
    result = gh.segment(rings(3)[0], model=ring_model())
    before = result.labels()
    nowhere = np.zeros(before.shape, bool)
    assert not settled(result, nowhere).any()
    result.edits.merge(1, 2)
    result.edits.prune(3)
    np.testing.assert_array_equal(settled(result, nowhere), np.isin(before, [1, 2, 3]))


def test_clearing_a_box_settles_nothing_beyond_it():
    result = gh.segment(rings(3)[0], model=ring_model())
    before = result.labels()
    known = np.zeros(before.shape, bool)
    for label in (1, 2):
        known[*np.argwhere(before == label)[:20].T] = True
    result.edits.prune(1)
    result.edits.paint(known & (before == 2), 0)
    np.testing.assert_array_equal(settled(result, known), known)


def test_regions_inherit_their_classes_whatever_their_numbers():
    image, truth = rings(3)
    former, result = gh.proofread(truth, image), gh.proofread(np.roll(7 * truth, 1, 0), image)
    former.edits.assign_all({5: "dead", 2: "dividing", 6: "dividing"})
    carry_over(result, former, truth < 0)
    assert result.edits.classes == former.edits.classes
    table = result.measure()
    named = {
        label: name for label, name in zip(table["label"], table["class"], strict=True) if name
    }
    assert named == {14: "dividing", 35: "dead", 42: "dividing"}


@pytest.mark.parametrize("column", [100, 320])
def test_the_next_box_lies_on_the_cuts_near_the_default_level_unless_they_are_known(column):
    image = np.tile(rings(0)[0], 3)
    result = gh.segment(image, model=ring_model())
    # Which cuts a trained network doubts differs between processors.
    near = abs(result.table.mean(result.table.position)[:, 1] - column) < 25
    result = replace(result, hierarchy=replace(result.hierarchy, height=np.where(near, 1.2, 0.05)))
    assert abs(next_box(result, 8).mean(axis=0)[1] - column) < 45
    assert next_box(result, 8, np.indices(image.shape)[1] > 200).mean(axis=0)[1] <= 200
    assert next_box(result, 8, np.ones(image.shape, bool)) is None
