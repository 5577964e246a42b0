import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QWidget

import napari_gomoryhu as gh
from napari_gomoryhu.widgets.jobs.worker import WORKER


def objects(image, seeds, **options):
    labels = gh.seeded_cut(image, seeds, **options)
    return np.where(labels == 2, 0, labels)


@pytest.fixture
def widget(viewer, dock, discs, run):
    viewer.add_image(discs[0], name="a", scale=(2, 2))
    widget = dock("Scribbles")
    assert "no seeds" in run(widget)
    return widget


@pytest.fixture
def settle(widget, wait):
    return lambda: wait(lambda: widget.settled)


@pytest.fixture
def cut(widget, settle):
    """Mark a disc and the background, and return the layers of the seeds and of the result."""
    widget.seeds.value.paint((16, 16), 1)
    widget.seeds.value.paint((32, 32), 2)
    settle()
    return widget.seeds.value, widget.result


def test_the_result_follows_the_mouse_and_undo(viewer, widget, discs, settle, click, qtbot):
    canvas = next(w for w in widget.window().findChildren(QWidget) if w.inherits("QOpenGLWidget"))

    def dab(*pixel):
        camera = viewer.scene.camera
        down, across = (2 * np.array(pixel) - camera.center[1:]) * camera.zoom
        at = canvas.rect().center() + QPoint(round(across), round(down))
        qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=at)
        settle()

    dab(16, 16)
    assert "with label 2" in widget.status.text()
    click(widget.brushes["Background"])
    dab(32, 32)
    scribbles, result = widget.seeds.value, widget.result
    assert (scribbles.data[16, 16], scribbles.data[32, 32]) == (1, 2)
    np.testing.assert_array_equal(result.data, objects(discs[0], scribbles.data))
    assert [layer.name for layer in viewer.layers] == ["a", "a cut", "a scribbles"]
    assert f"{np.sum(result.data == 1):,} px" in widget.status.text()
    click(widget.brushes["Another"])
    dab(48, 80)
    assert result.data[44, 76] == 3
    for top in (1, 0):
        qtbot.keyClick(canvas, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
        settle()
        assert result.data.max() == top
    assert "with label 2" in widget.status.text()


def test_every_input_counts_and_the_seeds_survive(viewer, widget, discs, cut, settle, run):
    scribbles, result = cut
    seeds, image, options = scribbles.data.copy(), viewer.layers["a"], {}

    def check(before):
        settle()
        np.testing.assert_array_equal(result.data, objects(image.data, seeds, **options))
        assert not np.array_equal(result.data, before)
        return result.data

    last = result.data
    widget.form["regional_weight"].value, options["regional_weight"] = "1", 1
    widget.form["connected"].value = options["connected"] = False
    last = check(last)
    image.data = np.roll(discs[0], 3, axis=0)
    last = check(last)
    mask = widget.source.mask.value = viewer.add_labels(np.ones_like(seeds), scale=(2, 2))
    settle()
    mask.paint((48, 48), 0)
    options["mask"] = mask.data
    last = check(last)
    image.data[:] = discs[0]
    run(widget)
    check(last)
    np.testing.assert_array_equal(scribbles.data, seeds)


def test_the_result_as_a_mask_is_kept_and_redrawing_it_cuts_nothing(widget, cut, settle):
    _, result = cut
    before = result.data.copy()
    widget.source.mask.value = result
    settle()
    np.testing.assert_array_equal(result.data, before)
    widget.say("untouched")
    result.refresh()
    settle()
    assert widget.status.text() == "untouched"


def test_a_stroke_redraws_once_and_never_over_a_painted_result(widget, cut, settle):
    scribbles, result = cut
    redraws = []
    result.events.set_data.connect(redraws.append)
    scribbles.paint((48, 48), 1)
    settle()
    scribbles.refresh()
    settle()
    assert len(redraws) == 1
    result.paint((2, 2), 9)
    scribbles.paint((48, 80), 3)
    settle()
    assert (result.data[2, 2], widget.result.data[2, 2], widget.result.data.max()) == (9, 0, 3)


def test_painting_goes_on_after_losing_the_worker_or_any_layer(
    viewer, widget, cut, settle, run, wait
):
    scribbles, result = cut
    WORKER.child.process.kill()
    WORKER.child.process.wait()
    viewer.layers.remove(result)
    scribbles.paint((48, 80), 3)
    settle()
    assert widget.result.data[44, 76] == 3
    scribbles.paint((48, 48), 1)
    viewer.layers.remove(scribbles)
    assert (widget.settled, widget.run_button.text()) == (True, "Start painting")
    assert "no seeds" in run(widget)


def test_the_brushes_never_paint_into_a_layer_that_the_user_chose(
    viewer, widget, discs, click, settle
):
    finished = widget.seeds.value = viewer.add_labels(discs[1].copy(), scale=(2, 2))
    click(widget.brushes["Background"])
    settle()
    painted = viewer.layers.selection.active
    assert painted is widget.seeds.value is not finished
    assert (painted.mode, painted.selected_label, finished.mode) == ("paint", 2, "pan_zoom")
    painted.paint((0, 0), 2)
    settle()
    np.testing.assert_array_equal(finished.data, discs[1])
    assert painted.data[16, 16] == 1
