from io import BytesIO

import nibabel
import numpy as np
import pytest
from gestures import LEFT, drag, scroll
from hierarchies import build
from PIL import Image
from qtpy.QtCore import QBuffer, QPointF

from napari_gomoryhu.widgets.docks.brain import BrainMaskWidget
from napari_gomoryhu.widgets.plugin_io.reader import get_reader
from napari_gomoryhu.widgets.views import Views
from napari_gomoryhu.widgets.views.selection import SELECTION
from napari_gomoryhu.widgets.workbench import Workbench


@pytest.fixture
def views(viewer, wait):
    widget = Views(viewer)
    viewer.window.add_dock_widget(widget)
    wait(lambda: widget.panes[0].width() > widget.panes[0].height())
    return widget


def pixels_of(pane):
    encoded = QBuffer()  # PyQt and PySide hand out an image's bytes in different ways
    pane.grab().save(encoded, "PNG")
    return np.array(Image.open(BytesIO(encoded.data().data())).convert("RGB"))


def brightest(pane):
    """Return where the pane's picture is white."""
    white = pixels_of(pane)[20:-20, 20:-20].min(axis=-1) == 255
    return QPointF(*(np.argwhere(white).mean(axis=0)[::-1] + 20))


@pytest.mark.parametrize("orientation", [[[0, 1], [1, 1], [2, 1]], [[2, -1], [0, 1], [1, -1]]])
def test_a_scan_is_upright_however_its_file_stores_it(viewer, views, tmp_path, orientation, qtbot):
    head = np.ones((20, 24, 16), np.float32)
    head[13:16, 16:19, 10:13] = 9  # right, anterior and superior
    affine = nibabel.affines.from_matvec(np.diag([1, 1, 2]), [-10, -12, -16])
    path = str(tmp_path / "head.nii")
    nibabel.Nifti1Image(head, affine).as_reoriented(np.array(orientation)).to_filename(path)
    ((data, keywords, _),) = get_reader(path)(path)
    layer = viewer.add_image(data, contrast_limits=(0, 9), **keywords)
    viewer.dims.point = layer.data_to_world(np.argwhere(data == 9).mean(axis=0))
    assert views.status.text().startswith("x 4.0   y 5.0   z 6.0 mm")
    for pane in views.panes:
        spot = brightest(pane)  # R and A are to the left, and A and S at the top
        assert spot.x() < pane.width() / 2
        assert spot.y() < pane.height() / 2
        assert (spot - pane.to_screen(viewer.dims.point)).manhattanLength() < 4

    qtbot.mouseClick(views.panes[2].title, LEFT)
    assert (viewer.dims.displayed, viewer.scene.camera.orientation2d[0]) == ((0, 1), "up")
    viewer.dims.order = (1, 2, 0)
    assert viewer.dims.displayed == (0, 2)
    viewer.layers.clear()
    assert viewer.scene.camera.orientation2d[0] == "down"


def test_clicks_move_the_crosshair_and_the_wheel_steps_through_slices(viewer, views):
    viewer.add_image(np.zeros((2, 10, 20, 30)), scale=(1, 3, 1, 1))
    viewer.dims.current_step = 1, 2, 4, 6
    drag(views.panes[1], views.panes[1].to_screen((1, 21, 4, 25)))
    assert viewer.dims.current_step == (1, 7, 4, 25)
    scroll(views.panes[1], QPointF(5, 5), 2)
    assert viewer.dims.current_step == (1, 7, 6, 25)


@pytest.mark.parametrize("normal", range(3))
def test_the_brush_paints_in_the_plane_of_its_pane(viewer, views, normal):
    layer = viewer.add_labels(np.zeros((20, 20, 20), np.uint8))
    layer.mode, layer.brush_size, layer.selected_label = "paint", 3, 4
    viewer.dims.current_step = 10, 10, 10
    pane = views.panes[normal]
    drag(pane, pane.to_screen((5, 5, 5)), pane.to_screen((14, 14, 14)))
    plane = layer.data.take(10, normal)
    assert np.count_nonzero(plane) == np.count_nonzero(layer.data) > 30
    assert plane.diagonal()[5:15].tolist() == [4] * 10
    layer.undo()
    assert not layer.data.any()


def test_regions_are_picked_and_edited_in_each_pane(viewer, views, wait, qtbot):
    result = build(1 + np.kron(np.arange(8).reshape(2, 2, 2), np.ones((8, 8, 8), int)), [0] * 9)
    layer = viewer.add_labels(result.labels(), metadata={"gomoryhu": result})
    bench = Workbench(viewer)
    viewer.window.add_dock_widget(bench)
    wait(lambda: bench.session)
    qtbot.wait(200)  # the new dock moves the panes
    for pane, point, label in zip(
        views.panes, np.roll(np.eye(3), 1, 1) * 8 + 4, (3, 2, 5), strict=True
    ):
        viewer.dims.current_step = 4, 4, 4
        bench.buttons["Select"].click()
        drag(pane, pane.to_screen(point))
        assert bench.session.selection == [label]
        bench.buttons["Delete"].click()
        drag(pane, pane.to_screen(point))
        assert label not in layer.data
    assert np.unique(layer.data).tolist() == [0, 1, 4, 6, 7, 8]
    result.edits.mark_saved()


def test_the_selection_is_outlined_in_the_planes_that_cross_it(viewer, views, wait, qtbot):
    result = build(1 + np.kron(np.arange(8).reshape(2, 2, 2), np.ones((8, 8, 8), int)), [0] * 9)
    viewer.add_labels(result.labels(), metadata={"gomoryhu": result})
    bench = Workbench(viewer)
    viewer.window.add_dock_widget(bench)
    wait(lambda: bench.session)
    qtbot.wait(200)  # the new dock moves the panes

    def outlined():
        return [(pixels_of(pane) == (255, 255, 0)).all(axis=-1).any() for pane in views.panes]

    viewer.dims.current_step = 4, 4, 4
    assert not any(outlined())
    bench.buttons["Select"].click()
    drag(views.panes[0], views.panes[0].to_screen((4, 12, 4)))
    assert bench.session.selection == [3]
    wait(lambda: all(outlined()))
    viewer.dims.current_step = 12, 12, 4
    wait(lambda: outlined() == [False, True, True])
    viewer.layers.clear()
    wait(lambda: not SELECTION.outlined)


def test_the_planes_leave_no_wide_dock_behind_when_they_move_under_the_canvas(viewer, views, qtbot):
    form = BrainMaskWidget(viewer)
    viewer.window.add_dock_widget(form)
    qtbot.wait(100)
    assert form.width() < 1.2 * form.minimumWidth()
    form.shut()
