import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import Qt
from qtpy.QtGui import QKeySequence
from qtpy.QtWidgets import QApplication

import napari_gomoryhu as gh
from napari_gomoryhu.widgets.dendrogram import panel
from napari_gomoryhu.widgets.layers import RESULT


@pytest.fixture
def widget(dock):
    return dock("Measure")


@pytest.fixture
def settle(widget, wait):
    return lambda: wait(lambda: widget.table.current) or widget.table.columns


def type_in(qtbot, field, text):
    field.clear()
    qtbot.keyClicks(field, text)
    qtbot.keyClick(field, Qt.Key.Key_Return)


def test_any_labels_get_features_that_follow_paint_and_keep_their_own(
    viewer, widget, discs, settle, wait
):
    image, truth = discs
    viewer.add_image(np.stack([image, image // 2]), channel_axis=0, name=["DAPI", "GFP"])
    viewer.add_image(image, translate=(9, 9), name="elsewhere")
    labels = viewer.add_labels(truth.copy(), features={"index": [2, 5], "note": ["odd", "dim"]})
    assert "mean_elsewhere" not in settle()
    assert labels.features["total_GFP"][0] == (image // 2)[truth == 1].sum()
    labels.fill((16, 48), 0)
    assert settle()["label"].tolist() == [1, 3, 4, 5, 6]
    labels.undo()
    wait(lambda: len(widget.table.columns["label"]) == 6)
    assert settle()["label"].tolist() == [1, 2, 3, 4, 5, 6]
    assert labels.features["note"].dropna().to_dict() == {1: "odd", 4: "dim"}

    plain = labels.get_color(1)
    widget.colour.value = "centroid_x"
    assert (labels.get_color(1) == labels.get_color(4)).all()
    assert labels.get_color(1)[:3].sum() < labels.get_color(3)[:3].sum()
    widget.colour.value = ""
    assert (labels.get_color(1) == plain).all()


def test_a_result_is_calibrated_filtered_counted_and_saved(
    viewer, widget, discs, settle, qtbot, click, wait, monkeypatch, tmp_path
):
    image = viewer.add_image(discs[0][:, 12:])
    result = gh.segment(image.data, "nuclei")
    labels = viewer.add_labels(result.labels(), metadata={RESULT: result})
    shapes = viewer.add_shapes([[-0.5, -0.5], [31.5, 83.5]], shape_type="rectangle")
    settle()
    type_in(qtbot, widget.pixel_size.editor.native, "0,5 um")
    np.testing.assert_array_equal(settle()["size"], np.bincount(labels.data.ravel())[1:] / 4)
    assert image.scale.tolist() == shapes.scale.tolist() == [0.5, 0.5]

    widget.filters.border.click()
    assert len(np.unique(labels.data)) == 1 + 4
    settle()
    widget.filters.add.value = "centroid_x"
    limit = widget.filters.limits["centroid_x"]
    type_in(qtbot, limit.fields[1], "20")
    assert result.edits.state.filters == gh.Filters(
        exclude_border=True, maximum={"centroid_x": 20}, unit="um"
    )
    settle()
    widget.shapes.value = shapes
    monkeypatch.setattr(panel, "ask_for_path", lambda *_: str(tmp_path / "counts"))
    click(widget.counts_button)
    saved = pd.read_csv(tmp_path / "counts.csv")
    assert saved[["count", "size"]].values.tolist() == [[2, 64 * 84 / 4], [1, 32 * 84 / 4]]
    assert shapes.features["gomoryhu_count"].tolist() == [1]

    result.edits.undo()
    assert (len(settle()["label"]), limit.fields[1].text()) == (4, "")
    limit.slider.setSliderDown(True)
    for handle in (150, 100, 90):
        limit.slider.setValue((0, handle))
    limit.slider.setSliderDown(False)
    assert (result.edits.done, result.region_count()) == (["filter"] * 2, 2)
    type_in(qtbot, limit.fields[0], "big")
    assert "must be a number" in widget.status.text()


def test_another_tools_labels_follow_their_images_and_can_be_filtered(
    viewer, widget, discs, settle, click, wait
):
    labels = viewer.add_labels(discs[1][:, 12:].copy())
    assert "mean_intensity" not in settle()
    image = viewer.add_image(discs[0][:, 12:])
    assert settle()["mean_intensity"] == pytest.approx(180, abs=2)
    image.data = image.data // 2
    assert settle()["mean_intensity"] == pytest.approx(90, abs=2)
    click(widget.adopt_button)
    wait(lambda: widget.table.layer is not labels)
    settle()
    widget.filters.border.click()
    assert settle()["label"].tolist() == [2, 3, 5, 6]
    assert labels.data.max() == len(np.unique(labels.data)) - 1


def test_copied_counts_stay_text(viewer, widget, discs, settle, qtbot):
    result = gh.segment(discs[0], "nuclei")
    result.edits.assign("=1+1", 1)
    result.edits.assign("count", 2, 3)
    viewer.add_labels(result.labels(), metadata={RESULT: result})
    settle()
    qtbot.keySequence(widget.counts, QKeySequence(QKeySequence.StandardKey.Copy))
    titles, row = (line.split("\t") for line in QApplication.clipboard().text().splitlines())
    assert (titles[1:4], row[1:4]) == (["count", "'=1+1", "count"], ["6", "1", "2"])


def test_labels_without_a_pixel_size_are_laid_on_their_image(viewer, widget, discs, settle, click):
    viewer.add_image(discs[0], scale=(0.102731, 0.102731), translate=(5, -3), units="um")
    viewer.add_labels(discs[1].copy())
    assert "mean_intensity" not in settle()
    click(widget.lay_button)
    assert settle()["mean_intensity"] == pytest.approx(180, abs=2)
    assert settle()["size"] == pytest.approx(settle()["pixels"] * 0.102731**2)
    assert widget.lay_button.isHidden()


@pytest.mark.parametrize("proofread", [False, True])
def test_a_label_that_repeats_over_time_is_shown_as_in_its_frame(viewer, widget, settle, proofread):
    data, sizes = np.zeros((3, 20, 20), np.int32), [(3, 9), (9, 3), (6, 6)]
    for frame, (first, second) in zip(data, sizes, strict=True):
        frame[2, :first], frame[9, :second] = 1, 2
    metadata = {RESULT: gh.proofread(data, data, axes="TYX")} if proofread else {}
    labels = viewer.add_labels(data, axis_labels=tuple("TYX"), metadata=metadata)
    settle()
    assert widget.status.text().startswith("6 regions")
    widget.colour.value, brightness = "pixels", {}
    for time in (0, 2, 1, 0):
        viewer.dims.set_current_step(0, time)
        for label, row, size in zip((1, 2), (2, 9), sizes[time], strict=True):
            status = labels.get_status((time, row, 0), dims_displayed=[1, 2], world=True)
            assert f"pixels: {size}," in status["coordinates"]
            shade = labels.get_color(label)[:3].sum()
            assert brightness.setdefault(size, shade) == shade
    assert brightness[3] < brightness[6] < brightness[9]
    viewer.layers.clear()
    viewer.add_image(data[0])
