import gc
import shlex

import dask.array as da
import numpy as np
import pytest
import tifffile
from napari.layers import Labels, Shapes
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import QApplication

import napari_gomoryhu as gh
from napari_gomoryhu.widgets import demo
from napari_gomoryhu.widgets.docks.forms import Fold
from napari_gomoryhu.widgets.jobs.worker import WORKER
from napari_gomoryhu.widgets.layers import RESULT
from napari_gomoryhu.widgets.layers.calibration import calibrate


@pytest.fixture
def widget(dock):
    widget = dock("Segment")
    widget.form["preset"].value = "nuclei"
    return widget


def results(viewer):
    return [layer for layer in viewer.layers if RESULT in layer.metadata]


def test_run_gives_labels_contours_edges_and_the_dendrogram_in_place(
    viewer, widget, discs, run, wait
):
    image = viewer.add_image(discs[0], name="a", scale=(2, 2), translate=(5, 9), rotate=20)
    widget.edges.value = True
    assert run(widget).startswith("6 regions")
    labels, shapes, edges = (
        viewer.layers[f"a {x}"] for x in ("labels", "labels contours", "edge strength")
    )
    np.testing.assert_array_equal(labels.data, gh.segment(discs[0], "nuclei").labels())
    assert np.shares_memory(labels.metadata[RESULT].scan.pixels, image.data)
    for layer in (labels, shapes, edges):
        np.testing.assert_allclose(layer.data_to_world((3, 4)), image.data_to_world((3, 4)))
    wait(lambda: shapes.visible)
    assert sorted(shapes.features["label"]) == [1, 2, 3, 4, 5, 6]
    assert viewer.layers.selection.active is labels
    assert widget.form["object_size"].native.placeholderText().startswith("auto (")
    assert len(viewer.window.dock_widgets) == 2
    assert all(each.width() <= 450 for each in viewer.window.dock_widgets.values())


def test_typed_settings_a_mask_and_own_vertices_reach_the_method(viewer, widget, discs, run, qtbot):
    viewer.add_image(discs[0])
    mask = np.indices(discs[0].shape)[1] < 64
    widget.source.mask.value = viewer.add_labels(mask)
    widget.guides["vertices"].value = viewer.add_labels(discs[1])
    qtbot.keyClicks(widget.form["object_size"].native, "17.125")
    run(widget)
    (labels,) = results(viewer)
    assert labels.metadata[RESULT].settings.object_size == 17.125
    np.testing.assert_array_equal(labels.data > 0, mask & (discs[1] > 0))


def test_running_again_leaves_painted_layers_alone(viewer, widget, discs, run):
    viewer.add_image(discs[0], name="a")
    run(widget, widget.preview_button)
    preview = viewer.layers["a preview"]
    preview.paint((2, 2), 98)
    run(widget)
    results(viewer)[0].paint((2, 2), 99)
    run(widget)
    assert [layer.data[2, 2] for layer in (preview, *results(viewer))] == [98, 99, 0]
    assert preview in viewer.layers
    assert [layer.visible for layer in results(viewer)] == [False, True]


def test_a_preview_covers_what_is_in_view_and_replaces_the_last(viewer, widget, discs, run, wait):
    image = viewer.add_image(np.tile(discs[0], (4, 4)), name="a", scale=(2, 2))
    run(widget, widget.preview_button)
    viewer.scene.camera.zoom *= 3
    wait(lambda: image.corner_pixels[0].min() > 0)
    assert run(widget, widget.preview_button).startswith("Preview")
    _, preview = viewer.layers
    assert preview.data.size < image.data.size / 3
    corner = image.world_to_data(preview.data_to_world((0, 0))).round().astype(int)
    under = image.data[tuple(map(slice, corner, corner + preview.data.shape))]
    assert np.mean((preview.data > 0) == (under > 100)) > 0.95


def test_a_preview_of_a_movie_takes_a_slab_of_the_current_time(viewer, widget, discs, run):
    viewer.add_image(np.broadcast_to(discs[0], (2, 3, 30, 64, 96)), axis_labels="ctzyx", name="a")
    viewer.dims.current_step = (0, 2, 20, 0, 0)
    run(widget, widget.preview_button)
    preview = viewer.layers["a preview"]
    assert (*preview.data.shape[:2], *preview.translate[:2]) == (1, 17, 2, 12)


def test_a_result_goes_to_the_image_it_was_started_on(viewer, widget, discs, click, wait):
    first = viewer.add_image(discs[0], translate=(7, 7))
    click(widget.run_button)
    assert widget.run_button.text() == "Cancel"
    widget.source.image.value = viewer.add_image(np.eye(9))
    first.name = "renamed"
    wait(lambda: not widget.busy)
    (labels,) = results(viewer)
    assert (labels.name, labels.data.shape, *labels.translate) == ("renamed labels", (64, 96), 7, 7)
    assert widget.run_button.text() == "Run"


def test_cancel_deletion_and_closing_each_end_a_run(viewer, widget, discs, click, wait):
    viewer.add_image(discs[0], name="a")
    click(widget.run_button)
    click(widget.run_button)
    assert (widget.busy, widget.status.text()) == (False, "Cancelled.")
    click(widget.run_button)
    viewer.layers.clear()
    assert (widget.busy, widget.status.text()) == (False, "Cancelled, because a was deleted.")
    viewer.add_image(discs[0])
    click(widget.run_button)
    viewer.window.remove_dock_widget(widget)
    assert not WORKER.jobs
    assert len(viewer.layers) == 1


def test_bad_input_is_explained_and_adds_nothing(viewer, widget, discs, run):
    assert "Open an image" in run(widget)
    viewer.add_image(discs[0])
    widget.source.mask.value = viewer.add_labels(discs[1], translate=(3, 0))
    assert "does not lie on" in run(widget)
    widget.source.mask.value = None
    widget.guides["boundary"].value = viewer.add_image(discs[0] * 1.0)
    assert "from 0 to 1" in run(widget)
    assert len(viewer.layers) == 3


def test_an_image_too_large_for_memory_is_refused_at_once(viewer, dock, run):
    viewer.add_image(
        da.zeros((2**14, 2**14, 2**10), np.uint8, chunks=2**9),
        visible=False,
        contrast_limits=(0, 1),
    )
    assert "Crop or downsample" in run(dock("G-LEGION"))


def test_ambiguous_axes_are_asked_for_and_labels_line_up_under_any_channel(
    viewer, widget, discs, run, qtbot
):
    movie = np.stack([[discs[0] * 0, np.roll(discs[0], 3 * time, 1)] for time in range(3)])
    viewer.add_image(movie, name="a")
    assert "Which axis" in run(widget)
    assert widget.source.fold.isExpanded()
    qtbot.keyClicks(widget.source.axes.native, "tcyx")
    widget.source.channel.value = 1
    assert run(widget).startswith("18 regions")
    assert results(viewer)[0].data.shape == (3, 64, 96)
    np.testing.assert_array_equal(viewer.layers["a by channel"].data[1], movie[:, 1])


@pytest.mark.parametrize("typed_on", ["a", "labels"])
def test_a_pixel_size_reaches_an_image_with_channels_last(viewer, widget, discs, run, typed_on):
    image = viewer.add_image(np.dstack([discs[0]] * 2), name="a")
    widget.source.axes.value = "YXC"
    run(widget)
    (labels,) = results(viewer)
    calibrate(viewer, *((image, "YXC") if typed_on == "a" else (labels, "YX")), "2 x 3 um")
    scales = [layer.scale.tolist() for layer in (image, viewer.layers["a by channel"], labels)]
    assert scales == [[2, 3, 1], [1, 2, 3], [2, 3]]
    assert widget.source.read().scan.geometry.unit == "um"


def test_voxels_of_another_shape_ask_for_another_run(viewer, widget, discs, run):
    viewer.add_image(discs[0])
    run(widget)
    for text, asks in ("2 um", False), ("2 x 1 um", True):
        widget.source.pixel_size.editor.value = text
        widget.source.pixel_size.apply()
        assert ("run again" in widget.status.text()) == asks


def test_colour_is_one_image_and_other_layers_can_be_channels(viewer, widget, discs, run):
    viewer.add_image(np.dstack([discs[0]] * 3), rgb=True)
    run(widget)
    viewer.add_image(np.stack([discs[0]] * 2), channel_axis=0, name=["red", "green"])
    widget.source.image.value, widget.source.combine.value = viewer.layers["red"], True
    run(widget)
    shapes = [layer.metadata[RESULT].scan.pixels.shape for layer in results(viewer)]
    assert shapes == [(64, 96, 3), (64, 96, 2)]


def test_cells_on_one_of_several_layers_points_to_the_others(viewer, widget, discs):
    viewer.add_image(np.stack([discs[0]] * 2), channel_axis=0)
    widget.form["preset"].value = "cells"
    assert "tick Add visible layers as channels" in widget.status.text()
    assert widget.source.fold.isExpanded()
    assert not widget.source.combine.value


def test_a_lazy_pyramid_gives_lazy_labels_whose_folder_goes_with_them(
    viewer, widget, discs, run, wait, monkeypatch
):
    folder = WORKER.folder()
    monkeypatch.setattr(WORKER, "folder", lambda: folder)
    monkeypatch.setattr("napari_gomoryhu.widgets.docks.methods._LOADED_PIXELS", 0)
    viewer.add_image([da.from_array(discs[0][::step, ::step], 48) for step in (1, 2)])
    assert widget.source.level.native.currentText() == "0: 64 x 96"
    assert run(widget).startswith("6 regions")
    (labels,) = results(viewer)
    assert isinstance(labels.data, da.Array)
    np.testing.assert_array_equal(labels.data, gh.segment(discs[0], "nuclei").labels())
    wait(lambda: viewer.layers[-1].visible)
    assert any(folder.iterdir())
    twin = labels.metadata["gomoryhu"].copy()
    viewer.layers.clear()
    del labels
    gc.collect()
    assert twin.labels().max().compute() == 6
    del twin
    wait(lambda: gc.collect() >= 0 and not folder.exists())


def test_a_small_lazy_image_is_solved_in_memory(viewer, widget, discs, run):
    viewer.add_image(da.from_array(discs[0], 48))
    run(widget)
    (labels,) = results(viewer)
    assert isinstance(labels.data, np.ndarray)
    np.testing.assert_array_equal(labels.data, gh.segment(discs[0], "nuclei").labels())


def test_another_widget_hides_the_earlier_result(viewer, widget, dock, discs, run):
    viewer.add_image(discs[0])
    run(widget)
    run(dock("G-LEGION"))
    assert [layer.visible for layer in viewer.layers] == [True, False, False, True]


def test_the_copied_call_and_command_repeat_the_run(viewer, widget, discs, run, tmp_path):
    tifffile.imwrite(path := tmp_path / "my discs.tif", discs[0])
    viewer.open(path, plugin="napari-gomoryhu")[0].scale = (2, 1)
    widget.form["k"].value = "4"
    run(widget)
    python, command = widget.copy_menu.actions()
    python.trigger()
    exec(QApplication.clipboard().text(), repeated := {})
    np.testing.assert_array_equal(repeated["result"].labels(), results(viewer)[0].data)
    assert repeated["result"].scan.geometry.spacing == (2, 1)
    command.trigger()
    words = shlex.split(QApplication.clipboard().text().replace("\\", "/"))
    assert words[:3] == ["gomoryhu", "segment", path.as_posix()]
    assert widget.status.text().strip() == "Command line copied."


@pytest.mark.usefixtures("widget")
def test_the_demo_shows_labels_and_contours(viewer, wait):
    widget = demo.open_demo(viewer)
    wait(lambda: not widget.busy and viewer.layers[-1].visible)
    _, labels, shapes = viewer.layers
    assert (type(labels), type(shapes)) == (Labels, Shapes)
    assert shapes.nshapes >= labels.data.max() > 20


def test_without_a_display_the_demo_writes_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    demo.main()
    assert tifffile.imread("demo-output/nuclei.labels.tif").max() > 20
    assert (tmp_path / "demo-output/nuclei.overlay.png").exists()


def test_the_count_follows_edits_and_features_follow_the_labels(viewer, widget, discs, run, wait):
    viewer.add_image(discs[0])
    run(widget)
    (labels,) = results(viewer)
    wait(lambda: len(labels.features) == 6)
    labels.metadata[RESULT].edits.prune(2)
    wait(lambda: widget.status.text().startswith("5 regions"))
    wait(lambda: labels.features["index"].tolist() == [1, 3, 4, 5, 6])


def test_folded_settings_are_marked_hidden_if_unused_and_shown_for_a_new_image(
    viewer, widget, discs
):
    viewer.add_image(discs[0])
    fold = next(each for each in widget.findChildren(Fold) if each.title == "Settings")
    widget.form["preset"].value, widget.form["delta"].value = "paper", "3"
    assert fold.toggleButton().text().endswith("Settings: Edge mask centre (delta)")
    assert not widget.form["object_size"].native.isVisible()
    widget.form["preset"].value = "nuclei"
    assert (fold.changed(), widget.form.settings()) == ([], gh.Settings(preset="nuclei"))
    widget.form["k"].value = "4"
    widget.source.image.value = viewer.add_image(discs[0].T)
    assert (fold.isExpanded(), widget.status.text()) == (
        True,
        "Still set from before: Regions (K).",
    )


def test_the_wheel_changes_no_field(widget):
    field, point = widget.form["preset"].native, QPointF(5, 5)
    keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(
        field, QWheelEvent(point, point, QPoint(), QPoint(0, -120), *keys, False)
    )
    assert widget.form["preset"].value == "nuclei"


def test_an_outline_gives_the_object_size_in_pixels_of_the_finest_axis(viewer, widget, click, wait):
    viewer.add_image(np.zeros((40, 60)), scale=(1, 0.5), units="um")
    click(widget.draw_button)
    viewer.layers[-1].add_ellipses([[20, 30], [6, 12]])
    wait(lambda: len(viewer.layers) == 1)
    assert (widget.form["object_size"].value, widget.draw_button.isChecked()) == ("24", False)


def test_the_preset_is_proposed_until_the_user_chooses_one(viewer, dock, run, wait):
    widget = dock("Segment")
    viewer.add_image(gh.sample("nuclei").pixels[:256, :256, 0])
    run(widget)  # before the proposal can have arrived
    assert results(viewer)[0].metadata[RESULT].settings.preset == "nuclei"
    assert widget.form["preset"].value == "nuclei"
    brain = viewer.open_sample("napari-gomoryhu", "flair")[0]
    widget.source.image.value = brain
    wait(lambda: widget.form["preset"].value == "mri")
    widget.form["preset"].value = "paper"
    widget.source.image.value = viewer.layers[0]
    wait(lambda: "looks like nuclei" in widget.status.text())
    assert widget.form["preset"].value == "paper"


def test_forms_and_the_dendrogram_fit_a_small_screen(viewer, widget, dock, discs, run, qtbot):
    window = widget.window()
    window.resize(1440, 840)
    viewer.add_image(discs[0])
    run(widget)
    dock("Measure")
    qtbot.wait(300)
    assert (window.width(), window.height()) == (1440, 840)
