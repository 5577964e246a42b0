import csv
import gc
import subprocess
import sys
import threading
import weakref
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
import tifffile
from gestures import CONTROL, LEFT, SHIFT, Hand, branch, drag, hover, send
from hierarchies import build, stripes
from napari.layers import Surface, Vectors
from numpy.testing import assert_allclose, assert_array_equal
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from qtpy.QtWidgets import QFileDialog

import napari_gomoryhu as gh
from napari_gomoryhu.widgets.layers.contours import outlines_of, show_contours
from napari_gomoryhu.widgets.layers.levels import layer_data
from napari_gomoryhu.widgets.workbench import open_workbench, outputs
from napari_gomoryhu.widgets.workbench.autosave import autosave

WIDTH = 10
COLUMN = {leaf: WIDTH * place + 5 for place, leaf in enumerate([0, 1, 4, 3, 5, 2, 6])}
AT = {leaf: (20, x) for leaf, x in COLUMN.items()}


def add(viewer, result, **options):
    return viewer.add_labels(result.labels(), metadata={"gomoryhu": result}, **options)


def row(layer):
    return np.asarray(layer.data)[2, 5::WIDTH].tolist()


def outline(viewer):
    """Return the corners of the box around the highlight."""
    (layer,) = (each for each in viewer.layers if isinstance(each, Vectors) and each.visible)
    ends = np.concatenate([layer.data[:, 0], layer.data.sum(axis=1)])
    return [ends.min(axis=0).tolist(), ends.max(axis=0).tolist()]


@pytest.fixture
def bench(dock):
    return dock("Dendrogram")


@pytest.fixture
def show(viewer, bench, qtbot):
    def show(result, **options):
        hand = Hand(bench, add(viewer, result, **options))
        qtbot.wait(30)
        return hand

    return show


@pytest.fixture
def hand(show):
    return show(stripes(3, WIDTH, 40), scale=(2, 1.5), translate=(7, -3))


@pytest.fixture
def use(bench, click):
    return lambda name: click(bench.buttons[name])


@pytest.fixture
def export(bench, monkeypatch, tmp_path, wait):
    def export(entry, name, meanwhile=lambda: None):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / name), ""))
        entries = {action.text(): action.trigger for action in bench.export_menu.actions()}
        entries.get(entry, bench.buttons["Save"].click)()
        meanwhile()
        wait(lambda: not bench.writing)
        return tmp_path / name

    return export


def test_the_line_and_the_slider_redraw_the_layer_in_place(bench, hand, qtbot):
    data, view = hand.layer.data, bench.dendrogram
    drag(view, *(QPointF(150, view.to_y(view.tree.line(k))) for k in (3, 4, 5)))
    assert row(hand.layer) == [0, 1, 4, 3, 5, 2, 2]
    qtbot.keyClick(bench.tree.slider, Qt.Key.Key_Left)
    assert row(hand.layer) == [0, 1, 4, 3, 3, 2, 2]
    assert bench.tree.spin.value() == bench.session.result.k == 4
    assert hand.layer.data is data


def test_image_tree_and_table_are_linked(viewer, bench, hand, qtbot):
    hand.hover(AT[5])
    assert np.flatnonzero(bench.dendrogram.lit).tolist() == [3, 5]
    assert bench.status.text() == "Region 3: 800 px, mean 40, cut flow 0.000251"
    hover(bench.dendrogram, branch(bench.dendrogram, 4))
    qtbot.wait(200)
    assert outline(viewer) == [[-0.5, 19.5], [39.5, 29.5]]
    drag(bench.dendrogram, branch(bench.dendrogram, 6))
    assert bench.session.selection == [2]

    bench.tabs.setCurrentWidget(bench.regions)
    header, table = bench.regions.horizontalHeader(), bench.regions.table
    where = QPoint(header.sectionViewportPosition(list(table.columns).index("intensity")) + 20, 5)
    qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=where)
    assert table.columns["label"].tolist() == [1, 2, 3]
    qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=where)
    assert table.columns["label"].tolist() == [3, 2, 1]
    assert [index.row() for index in bench.regions.selectionModel().selectedRows()] == [1]
    drag(bench.regions.viewport(), bench.regions.visualRect(table.index(0, 0)).center())
    assert bench.session.selection == [3]
    assert outline(viewer) == [[-0.5, 29.5], [39.5, 49.5]]


def test_one_key_makes_each_edit(hand):
    hand.hover(AT[5])
    hand.press("S")
    assert row(hand.layer) == [0, 1, 1, 3, 5, 2, 2]
    hand.press("J")
    assert row(hand.layer) == [0, 1, 1, 3, 3, 2, 2]
    hand.click(AT[2])
    hand.hover(AT[3])
    hand.press("J")
    assert row(hand.layer) == [0, 1, 1, 2, 2, 2, 2]
    hand.press("D")
    assert row(hand.layer) == [0, 1, 1, 0, 0, 0, 0]
    for _ in range(3):
        hand.press("Z", CONTROL)
    hand.press("Z", CONTROL | SHIFT)
    assert row(hand.layer) == [0, 1, 1, 3, 3, 2, 2]


def test_tools_take_clicks_and_strokes_but_leave_panning_alone(bench, hand, use):
    use("Split")
    hand.drag(AT[1], AT[3], AT[4])
    assert len(bench.session.edits) == 0
    hand.click(AT[1])
    use("Merge")
    hand.click(AT[4], AT[6])
    assert row(hand.layer) == [0, 1, 2, 3, 3, 2, 2]
    use("Split")
    hand.drag(AT[3], AT[5], modifier=SHIFT)
    assert row(hand.layer) == [0, 1, 2, 3, 5, 2, 2]
    use("Merge")
    hand.click(AT[3], AT[5])
    assert "cannot-link" in bench.status.text()
    hand.drag(AT[0], AT[3], modifier=SHIFT)
    assert row(hand.layer) == [0, 1, 1, 1, 5, 1, 1]


def test_a_link_is_drawn_and_deleted_by_its_cross(bench, hand, use, wait):
    use("Split")
    hand.drag(AT[3], AT[5], modifier=SHIFT)
    wait(lambda: bench.session.links.layer)
    start, vector = bench.session.links.layer.data[0]
    assert_allclose([start, start + vector], [np.subtract(AT[x], 0.5) for x in (3, 5)])
    use("Delete")
    hand.click((20, COLUMN[3] + 4))
    assert (row(hand.layer), bench.session.edits.links) == ([0, 1, 1, 3, 5, 2, 2], [])
    wait(lambda: bench.session.links.layer is None)
    assert bench.session.edits.merge(3, 5) == 3


def test_keys_work_after_typing_a_number(bench, hand, qtbot):
    bench.tree.spin.setFocus()
    bench.tree.spin.selectAll()
    qtbot.keyClicks(bench.tree.spin, "6\r")
    hand.hover(AT[6])
    qtbot.keyClick(bench.window().focusWidget() or bench.window(), Qt.Key.Key_D)
    assert row(hand.layer) == [0, 1, 4, 3, 5, 2, 0]


def test_split_divides_a_region_that_the_tree_does_not(bench, hand, use, wait):
    use("Split")
    hand.drag((5, COLUMN[6]), (34, COLUMN[6]), modifier=SHIFT)
    wait(lambda: not bench.tools.cutter.job)
    bench.tree.set_k(6)
    assert hand.layer.data[[5, 34], COLUMN[6]].tolist() == [6, 7]


def test_a_division_is_dropped_if_the_regions_change_meanwhile(bench, hand, wait):
    bench.tools.cutter.part(np.array([(5, COLUMN[6])]), np.array([(34, COLUMN[6])]))
    bench.session.edits.prune(AT[6])
    wait(lambda: not bench.tools.cutter.job)
    assert bench.session.edits.done == ["prune"]
    assert "changed in the meantime" in bench.status.text()


def test_results_on_one_grid_share_the_highlight(viewer, show):
    show(stripes(3, WIDTH, 40)).hover(AT[1])
    highlight = viewer.layers[-1]
    hand = show(stripes(6, WIDTH, 40))
    assert not highlight.visible
    hand.hover(AT[6])
    assert viewer.layers[-1] is highlight
    assert viewer.layers.selection.active is hand.layer
    assert outline(viewer) == [[-0.5, COLUMN[6] - 5.5], [39.5, COLUMN[6] + 4.5]]


def test_a_double_click_is_two_edits_and_no_zoom(viewer, bench, hand, use):
    bench.tree.set_k(1)
    use("Split")
    zoom = viewer.scene.camera.zoom
    hand.click(AT[3])
    send(hand.canvas, QEvent.Type.MouseButtonDblClick, hand.at(AT[3]), LEFT, LEFT)
    assert (row(hand.layer), viewer.scene.camera.zoom) == ([0, 1, 1, 3, 3, 2, 2], zoom)


def test_a_branch_is_pruned_from_its_menu(bench, hand):
    view = bench.dendrogram
    middle = (branch(view, 3).x() + branch(view, 5).x()) / 2
    menu = bench.tree.menu_at(QPoint(round(middle), round(view.to_y(view.tree.y_of(5))) - 4))
    next(action for action in menu.actions() if action.text() == "Delete branch").trigger()
    assert row(hand.layer) == [0, 1, 1, 0, 0, 2, 2]


def test_paint_and_merges_share_one_history_whatever_k(bench, hand):
    """The undo key must take back a merge, and never write labels from another K."""
    layer, result = hand.layer, bench.session.result
    layer.mode, layer.selected_label, layer.brush_size = "paint", 40, 4
    hand.drag(AT[4], AT[3], AT[5])
    painted = layer.data == 40
    result.edits.merge(2, 3)
    bench.tree.spin.setValue(6)
    assert painted.sum() > 40
    assert_array_equal(layer.data == 40, painted)
    hand.press("Z", CONTROL)
    assert row(layer) == [0, 1, 4, 3, 5, 2, 6]
    assert_array_equal(layer.data == 40, painted)
    layer.undo()
    assert_array_equal(layer.data, stripes(6, WIDTH, 40).labels())


def test_paint_from_before_the_dock_and_while_it_is_closed_is_kept(viewer, dock):
    layer = add(viewer, stripes(3, WIDTH, 40))
    layer.paint(AT[0], 50)
    bench = dock("Dendrogram")
    viewer.window.remove_dock_widget(bench)
    layer.paint(AT[6], 60)
    open_workbench(viewer).tree.set_k(1)
    assert (layer.data[AT[0]], layer.data[AT[2]], layer.data[AT[6]]) == (50, 1, 60)


def test_a_layer_made_at_another_k_is_not_taken_for_paint(viewer, bench):
    result = stripes(3)
    viewer.add_labels(result.labels(5), metadata={"gomoryhu": result})
    assert (result.k, len(result.edits)) == (5, 0)


def test_a_duplicated_layer_is_left_as_it_was(viewer, bench, hand):
    data, options, _ = hand.layer.as_layer_data_tuple()
    twin = viewer.add_labels(data.copy(), **options)
    viewer.layers.selection.active = hand.layer
    bench.tree.set_k(1)
    viewer.layers.selection.active = twin
    assert (max(row(hand.layer)), max(row(twin)), len(bench.session.edits)) == (1, 3, 0)


def test_layers_may_be_renamed_switched_and_deleted_at_any_time(viewer, bench, hand, use, qtbot):
    hand.click(AT[3])
    hand.layer.name = "renamed"
    viewer.layers.remove(bench.session.highlight.layer)
    use("Merge")
    hand.click(AT[1])
    second = add(viewer, stripes(2, WIDTH, 40))
    bench.tree.set_k(1)
    assert (max(row(hand.layer)), max(row(second))) == (3, 1)
    viewer.layers.selection.active = hand.layer
    assert bench.tree.spin.value() == 3
    hand.hover(AT[2])
    viewer.layers.select_all()
    viewer.layers.remove_selected()
    gc.collect()
    hand.click(AT[2])
    qtbot.wait(200)
    assert (bench.session, list(viewer.layers)) == (None, [])
    assert not bench.buttons["Save"].isEnabled()


def test_a_deleted_result_is_let_go(viewer, bench, use, wait):
    result = weakref.ref(add(viewer, stripes()).metadata["gomoryhu"])
    use("Split")
    bench.session.edits.assign("a", 1)
    bench.session.select([1])
    wait(lambda: len(viewer.layers) == 3)
    viewer.layers.clear()
    wait(lambda: gc.collect() >= 0 and result() is None)


def test_closing_the_dock_leaves_the_viewer_as_it_was(viewer, dock, wait):
    layer = add(viewer, stripes(3, WIDTH, 40))
    lists = (
        viewer.mouse_move_callbacks,
        viewer.mouse_drag_callbacks,
        viewer.mouse_double_click_callbacks,
    )
    before = [list(callbacks) for callbacks in lists]
    bench = dock("Dendrogram")
    bench.buttons["Split"].click()
    bench.session.hover_region(1)
    viewer.window.remove_dock_widget(bench)
    assert [list(callbacks) for callbacks in lists] == before
    assert not layer.keymap
    wait(lambda: list(viewer.layers) == [layer])


def test_two_clicks_show_a_cut_whether_read_or_solved(viewer, bench, show, use, wait):
    image = np.full((30, 60), 50, np.uint8)
    image[:, 40:] = 200
    hand = show(gh.segment(image, "paper", k=1))
    use("Min cut")
    hand.click((15, 50), (15, 20))
    assert "read from the tree" in bench.status.text()
    assert outline(viewer)[1] == [29.5, 59.5]
    use("Split along cut")
    assert_array_equal(hand.layer.data != 1, image == 200)
    hand.click((15, 10), (15, 20))
    wait(lambda: bench.tools.cutter.job is None)
    assert bench.status.text().startswith("Minimum cut 4, solved")


def test_classes_are_clicked_suggested_and_exported(viewer, bench, hand, export, qtbot, wait):
    page = bench.classes
    bench.tree.set_k(6)
    bench.tabs.setCurrentWidget(page)
    for name, leaf in (("=dark", 1), ("bright", 6)):
        qtbot.keyClicks(page.new, name + "\r")
        hand.click(AT[leaf])
    page.suggest.setChecked(True)
    wait(lambda: row(page.map.layer) == [0, 1, 2, 1, 2, 1, 2])
    assert bench.session.edits.done == ["class", "class"]
    assert_array_equal(tifffile.imread(export("Class map", "a.tif")), page.map.layer.data)
    with export("Class volumes", "a.csv").open() as file:
        table = [(each["class"], each["pixels"]) for each in csv.DictReader(file)]
    assert table == [("'=dark", "1200"), ("bright", "1200")]


@pytest.mark.parametrize(
    ("entry", "name", "read"),
    [
        ("Save", "a.gomoryhu", lambda path: gh.load(path).labels()),
        ("Labels", "a.tif", tifffile.imread),
    ],
)
def test_a_file_holds_what_was_on_show_though_work_goes_on(
    viewer, bench, hand, export, entry, name, read
):
    shown, gate = hand.layer.data.copy(), threading.Event()
    outputs._SCRIBE.submit(gate.wait, 60)

    def go_on():
        assert bench.buttons["Save"].text() == "Writing"
        bench.tree.set_k(6)
        bench.session.edits.prune(AT[1])
        viewer.layers.clear()
        gate.set()

    assert_array_equal(read(export(entry, name, go_on)), shown)
    assert bench.status.text().startswith("Wrote")


def test_a_failed_write_is_reported(bench, hand, export, tmp_path):
    (tmp_path / "file").touch()
    export("Save", "file/a.gomoryhu")
    assert "cannot be written" in bench.status.text()


def test_no_export_replaces_an_open_image(viewer, bench, hand, export, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", image := np.eye(8, dtype=np.uint8))
    viewer.open(path, plugin="napari")
    bench.session.edits.assign("dark", AT[1])
    for entry in ("Labels", "Class map"):
        assert_array_equal(tifffile.imread(export(entry, "a.tif")), image)


def test_saving_keeps_k_edits_and_history(bench, hand, export):
    hand.layer.paint(AT[0], 9)
    bench.tree.set_k(5)
    loaded = gh.load(export("Save", "a.gomoryhu"))
    assert_array_equal(loaded.labels(), hand.layer.data)
    assert_array_equal(tifffile.imread(export("Labels", "a.tif")), hand.layer.data)
    assert (loaded.k, loaded.edits.done) == (5, ["paint"])
    assert not export("Class map", "b.tif").exists()
    assert "No region has a class" in bench.status.text()


def test_a_script_may_end_with_the_workbench_open():
    script = """
import napari, numpy, napari_gomoryhu
from napari_gomoryhu.widgets.workbench import open_workbench
viewer, result = napari.Viewer(), napari_gomoryhu.segment(numpy.eye(8), "paper")
viewer.add_labels(result.labels(), metadata={"gomoryhu": result})
assert open_workbench(viewer).session
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.returncode, "Traceback" in ended.stderr) == (0, False), ended.stderr


def test_picking_and_surfaces_in_3d(viewer, bench, show, use, wait):
    leaf = np.zeros((20, 30, 40), int)
    leaf[4:9, 5:15, 5:15], leaf[12:18, 18:28, 25:35] = 1, 2
    viewer.add_image(np.zeros((2, 2, 2, 2)), rgb=False, visible=False)
    hand = show(build(leaf, [0, 0, 0]), scale=(2, 1, 1))
    viewer.reset_view()
    viewer.dims.set_point(1, 12)
    hand.click((6, 10, 10))
    assert bench.session.selection == [1]
    viewer.dims.ndisplay = 3
    viewer.scene.camera.angles = (20, 25, 15)
    hand.click((15, 23, 30))
    assert bench.session.selection == [2]
    use("Surface")
    hand.press("Escape")
    assert not bench.session.stepper.steps
    bench.session.select([2])
    use("Surface")
    bench.session.edits.prune(2)  # the surface is that of the moment of the click
    wait(lambda: not bench.session.stepper.steps)
    bench.session.edits.undo()
    (surface,) = (layer for layer in viewer.layers if isinstance(layer, Surface))
    assert_allclose(surface.extent.world, [[23, 17.5, 24.5], [35, 27.5, 34.5]])
    hand.hover((6, 10, 10))
    hand.press("D")
    assert np.unique(hand.layer.data).tolist() == [0, 2]


def test_a_lazy_result_computes_only_the_slice_in_view(viewer, bench, show, qtbot):
    leaf = np.zeros((5, 40, 70), int)
    leaf[:] = stripes(6, WIDTH, 40).labels()
    eager, read = build(leaf, [0, 0, 1, 1, 1, 3, 2], k=3), set()

    def spy(block, block_id=None):
        read.add(block_id[0])
        return block

    node = da.from_array(eager.node, (1, 20, 70)).map_blocks(spy, meta=eager.node[:0, :0, :0])
    hand = show(replace(eager, node=node))
    autosave()._timer.stop()  # its copy reads every slice, in a thread of its own
    viewer.dims.set_current_step(0, 2)
    read.clear()
    hand.hover((2, *AT[5]))
    hand.press("S")
    hand.layer.paint((2, *AT[0]), 30)
    bench.tree.set_k(1)
    assert bench.session.result.region_count() == 4
    assert read == {2}
    assert np.asarray(hand.layer.data)[2, 20, 5::WIDTH].tolist() == [30, 1, 1, 3, 5, 1, 1]


def test_every_level_of_a_large_lazy_result_follows_the_edits(viewer, bench):
    eager = stripes(3, 1000, 8)
    lazy = replace(eager, node=da.from_array(eager.node, 2048))
    layer = viewer.add_labels(layer_data(lazy), metadata={"gomoryhu": lazy}, multiscale=True)
    for result in (eager, lazy):
        result.edits.paint([(0, 8), (0, 9)], 2)
        result.edits.split(3)
    assert len(layer.data) == 4
    for level, image in enumerate(layer.data):
        assert_array_equal(image, eager.labels()[:, :: 2**level])


def test_an_empty_field_can_be_painted(bench, show):
    hand = show(build(np.zeros((20, 20)), [0]))
    hand.click((5, 5))
    hand.layer.paint((5, 5), 1)
    hand.click((5, 5))
    assert bench.status.text().startswith("Region 1")
    assert not bench.tree.slider.isEnabled()


def test_a_painted_spike_gets_clean_outlines(viewer, bench, hand, wait):
    """A ring that doubles back on itself can crash napari's triangulation."""
    shapes = show_contours(viewer, hand.layer)
    bench.session.edits.paint([(20, x) for x in range(20, 70)] + [(19, 5), (18, 4)], 1)
    wait(lambda: outlines_of(shapes).settled)
    assert len(shapes.data) == 7
    for ring in shapes.data:
        steps = np.diff(ring, axis=0)
        assert np.all(np.abs(steps).sum(axis=1) > 0)
        assert np.all(np.sum(steps * np.roll(steps, 1, axis=0), axis=1) >= 0)


def test_the_dock_fits_a_laptop(bench, show):
    show(build(np.ones((2, 3, 4)), [0, 0]), name="a long name " * 20)
    bench.status.complain("a long message " * 40)
    assert bench.sizeHint().width() <= 450
    assert bench.minimumSizeHint().height() <= 260


def test_a_stroke_is_one_edit_though_a_timer_reads_the_result_meanwhile(bench, hand):
    layer, result = hand.layer, bench.session.result
    layer.mode, layer.selected_label, layer.brush_size = "paint", 40, 4
    reader = QTimer(interval=1, timeout=result.labels)
    reader.start()
    hand.drag(AT[4], AT[3], AT[5])
    reader.stop()
    assert_array_equal(result.labels(), layer.data)
    assert len(result.edits) == 1
