from itertools import islice

import numpy as np
import pytest
from flawed_labels import MISSED, field, matches
from gestures import CONTROL, Hand
from hierarchies import stripes
from napari.utils.notifications import notification_manager
from numpy.testing import assert_allclose, assert_array_equal

import napari_gomoryhu as gh
from napari_gomoryhu.io.saved import recovery
from napari_gomoryhu.widgets.workbench.autosave import autosave
from napari_gomoryhu.widgets.workbench.previews import Preview


@pytest.fixture
def bench(dock):
    return dock("Dendrogram")


def test_foreign_labels_are_proofread_by_one_click_and_four_keys(viewer, bench, click, wait):
    image, truth, flawed = field()
    place = {"scale": (0.5, 0.5), "translate": (40, -9)}
    viewer.add_image(image, **place)
    original = viewer.add_labels(flawed.astype(np.uint16), **place)
    click(bench.proofread_button)
    wait(lambda: bench.review.doubt)
    hand, first = Hand(bench, bench.session.layer), bench.review.doubt
    assert_array_equal(hand.layer.data, flawed)
    middle = hand.layer.data_to_world(first.points.mean(axis=0))
    assert_allclose(viewer.scene.camera.center[-2:], middle, atol=0.5)
    hand.press("N")
    hand.press("Z", CONTROL)
    assert bench.status.text().startswith("Undone.")
    wait(lambda: bench.review.doubt and bench.review.doubt.kind == first.kind)
    for _ in range(4):
        wait(lambda: bench.review.doubt)
        hand.press("Y")
    assert matches(truth, hand.layer.data) == (13, 13)
    assert_array_equal(original.data, flawed)


def test_labels_without_a_pixel_size_are_proofread_on_their_image(viewer, bench, wait):
    image, _, flawed = field()
    under = viewer.add_image(image, scale=(0.5, 0.5), translate=(40, -9))
    viewer.add_labels(flawed)
    bench.proofread()
    wait(lambda: bench.review.doubt)
    assert_allclose(bench.session.layer.extent.world, under.extent.world)
    assert_allclose(viewer.layers.extent.world, under.extent.world)


@pytest.mark.parametrize("units", [None, "um"])
@pytest.mark.parametrize("axes", ["TYX", "TZYX"])
def test_a_stack_is_a_time_series_if_its_slider_is_named_so(viewer, bench, wait, axes, units):
    image, _, flawed = (np.stack([x, x]) for x in field(3 * ("Z" in axes)))
    for add, data in ((viewer.add_image, image), (viewer.add_labels, flawed)):
        add(data, units=units)
    viewer.dims.set_axis_label(0, "t")
    bench.proofread()
    wait(lambda: bench.review.doubt)
    assert bench.session.result.scan.geometry.axes == axes
    assert bench.session.result.region_count() == 2 * len(np.unique(flawed[flawed > 0]))


@pytest.mark.parametrize("depth", [0, 21])
def test_a_doubt_is_shown_first_with_nothing_drawn_on_it(depth):
    image, _, flawed = field(depth)
    result = gh.proofread(flawed, image)
    for doubt in islice(result.doubts(), 4):
        pictures = Preview(result, doubt).pictures()
        coloured = [title for title, x in pictures if np.ptp(x, axis=-1).any()]
        assert len(pictures) == (5 if depth else 3)
        assert coloured
        assert not any(title.startswith("Image") for title in coloured)
        assert np.ptp(pictures[0][1]) == 255


def test_labels_that_repeat_over_time_are_edited_in_their_own_frame(viewer, bench, wait):
    image, truth, flawed = field()
    viewer.add_image(np.stack([image] * 3), axis_labels=tuple("TYX"))
    viewer.add_labels(np.stack([truth, truth, flawed]), axis_labels=tuple("TYX"))
    viewer.dims.set_current_step(0, 0)
    bench.proofread()
    wait(lambda: bench.review.doubt)
    hand = Hand(bench, bench.session.layer)
    assert_array_equal(hand.layer.data, [truth, truth, flawed])
    assert viewer.dims.point[0] == 2
    assert bench.review.question.text().startswith("Frame 2: ")
    viewer.dims.set_current_step(0, 1)
    viewer.reset_view()
    label = truth[20, 44]
    hand.click((1, 20, 44))
    assert hand.layer.selected_label == label
    bench.tabs.setCurrentWidget(bench.regions)
    (row,) = (x.row() for x in bench.regions.selectionModel().selectedRows())
    assert [bench.regions.table.columns[x][row] for x in ("label", "centroid_t")] == [label, 1]
    hand.press("D")
    assert_array_equal(hand.layer.data, [truth, truth * (truth != label), flawed])


def test_keys_add_and_split_from_the_image(viewer, bench, qtbot):
    image, truth, flawed = field()
    result = gh.proofread(flawed, image)
    hand = Hand(bench, viewer.add_labels(result.labels(), metadata={"gomoryhu": result}))
    qtbot.wait(30)
    for point, key in ((MISSED, "A"), ((20, 44), "S")):
        hand.hover(point)
        hand.press(key)
    assert matches(truth, hand.layer.data) == (12, 15)


def test_unsaved_edits_are_shown_kept_and_recovered(viewer, bench, wait, tmp_path):
    result = stripes(3, 10, 40)
    layer = viewer.add_labels(result.labels(), metadata={"gomoryhu": result}, translate=(5, 7))
    result.edits.prune(1)
    assert bench.buttons["Save"].text() == "Save*"
    wait(recovery.recoverable)  # what a crash would leave
    assert not bench.recover_button.isVisible()
    result.edits.prune(2)
    viewer.layers.remove(layer)
    assert "2 edits" in notification_manager.records[-1].message
    autosave().finish()
    wait(bench.recover_button.isVisible)
    bench.recover_button.entries.actions()[0].trigger()
    assert_array_equal(bench.session.layer.data, result.labels())
    assert_allclose(bench.session.layer.translate, (5, 7))
    assert bench.buttons["Save"].text() == "Save*"
    bench.session.result.save(tmp_path / "a.gomoryhu")
    wait(lambda: not recovery.recoverable() and bench.buttons["Save"].text() == "Save")


def test_a_copy_that_cannot_be_kept_is_reported(viewer, bench, wait, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setattr(recovery, "folder", lambda: tmp_path / "file" / "unsaved")
    result = stripes()
    viewer.add_labels(result.labels(), metadata={"gomoryhu": result})
    result.edits.prune(1)
    wait(lambda: any("no copy" in each.message for each in notification_manager.records))
    layer = viewer.layers.pop()
    notification_manager.records[-1].actions[0][1](None)
    assert layer in viewer.layers
