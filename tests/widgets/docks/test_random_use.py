"""Random use of the widgets, after which their tables and labels must still be true."""

import os
import random
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest
import tifffile
from heads import SPACING, head
from napari.layers import Labels, Shapes

import napari_gomoryhu as gh
from napari_gomoryhu.widgets.jobs.worker import WORKER
from napari_gomoryhu.widgets.layers.sync import result_of

SEEDS = range(*map(int, os.environ.get("GOMORYHU_SEEDS", "1").split()))
NAMES = ("a", "<b>&", "=a labels", "{x}")


def kill_a_worker(rng):
    if WORKER.child and WORKER.child.alive:
        with suppress(psutil.NoSuchProcess):
            worker = psutil.Process(WORKER.child.process.pid)
            rng.choice([worker, *worker.children()]).kill()


class User:
    """Each method whose name starts with `do_` is something to do at any moment."""

    def __init__(self, seed, viewer, dock, discs, wait):
        self.rng, self.viewer, self.dock, self.wait = random.Random(seed), viewer, dock, wait
        self.image, self.truth = discs

    def act(self, qtbot, count):
        self.dock("Measure")  # until a widget guards it, napari may crash after a layer is deleted
        actions = [getattr(self, name) for name in dir(self) if name.startswith("do_")]
        for action in self.rng.choices(actions, k=count):
            if not self.viewer.layers:
                self.viewer.add_image(self.image)
            print(action.__name__, end=" ")
            action()
            qtbot.wait(self.rng.choice([0, 0, 30, 200]))

    def some(self, fits):
        layers = [layer for layer in self.viewer.layers if fits(layer)]
        return self.rng.sample(layers, min(len(layers), 1))

    def pick(self, choice):
        if choice.choices:
            choice.value = self.rng.choice(choice.choices)

    def segment(self):
        widget = self.dock("Segment")
        widget.form["preset"].value = "nuclei"
        widget.form["object_size"].value = self.rng.choice(["16", "18"])
        widget.run()
        return widget

    def do_segment(self):
        widget = self.segment()
        self.wait(lambda: not widget.job)

    def do_delete(self):
        self.viewer.layers.remove(self.rng.choice(self.viewer.layers))

    def do_rename(self):
        self.rng.choice(self.viewer.layers).name = self.rng.choice(NAMES)

    def do_reorder(self):
        self.viewer.layers.move(self.rng.randrange(len(self.viewer.layers)), 0)

    def do_select(self):
        self.viewer.layers.selection.active = self.rng.choice(self.viewer.layers)

    def do_close(self):
        if docks := list(self.viewer.window.dock_widgets.values()):
            self.viewer.window.remove_dock_widget(self.rng.choice(docks))

    def do_edit(self):
        for layer in self.some(lambda layer: isinstance(layer, Labels)):
            point = self.rng.randrange(64), self.rng.randrange(96)
            self.rng.choice([layer.paint, lambda *_, x=layer: x.undo()])(
                point, self.rng.randrange(9)
            )

    def do_drag_the_line(self):
        for result in map(result_of, self.some(result_of)):
            result.k = self.rng.randint(1, result.max_k)


class Measurer(User):
    def do_add(self):
        self.viewer.add_image(self.image // self.rng.randint(1, 3))

    def do_add_labels(self):
        self.viewer.add_labels(self.truth * self.rng.randint(0, 2))

    def do_draw(self):
        shapes = self.viewer.add_shapes([[0, 0], [40, 50]], shape_type="ellipse")
        self.dock("Measure").shapes.value = shapes

    def do_erase_shapes(self):
        for shapes in self.some(lambda layer: isinstance(layer, Shapes)):
            shapes.data = []

    def do_choose(self):
        widget = self.dock("Measure")
        for choice in self.rng.sample([widget.labels, widget.image, widget.colour], 2):
            self.pick(choice)

    def do_filter(self):
        form = self.dock("Measure").filters
        self.pick(form.add)
        for limit in list(form.limits.values())[-1:]:
            if limit.slider.isEnabled():
                limit.slider.setValue((self.rng.randrange(100), 200))
        form.border.click()

    def do_calibrate(self):
        field = self.dock("Measure").pixel_size.editor
        field.value = self.rng.choice(["0.5 um", "300 nm", "big"])
        field.native.editingFinished.emit()


@pytest.mark.parametrize("seed", SEEDS)
def test_measure_ends_with_the_true_table(seed, viewer, dock, discs, wait, qtbot):
    user = Measurer(seed, viewer, dock, discs, wait)
    user.act(qtbot, 30)
    wait(lambda: not WORKER.jobs and not dock("Segment").busy)
    viewer.window.remove_dock_widget(dock("Segment"))
    widget = dock("Measure")
    widget.image.value = None
    for layer in [layer for layer in viewer.layers if isinstance(layer, Labels)]:
        viewer.layers.selection.active = layer
        wait(lambda: widget.table.current)
        labels, pixels = np.unique_counts(layer.data[layer.data > 0])
        assert layer.features["label"].tolist() == labels.tolist()
        assert layer.features["size"].tolist() == pytest.approx(pixels * layer.scale.prod())


class Segmenter(User):
    """Changes the form, also in the middle of a run, and runs the wrong widget now and then."""

    def do_add(self):
        image = self.image
        self.viewer.add_image(
            self.rng.choice([0 * image, np.dstack([image] * 3), np.stack([image] * 5), image[:1]])
        )

    def do_draw(self):
        self.viewer.add_shapes([[0, 0], [40, 50]], shape_type="rectangle")

    def do_choose(self):
        widget = self.dock("Segment")
        source, form = widget.source, widget.form
        editors = [source.image, source.mask, source.channel, form["preset"], form["invert"]]
        for choice in self.rng.sample([*editors, *widget.guides.values()], 2):
            self.pick(choice)

    do_choose_again = do_choose

    def do_type(self):
        widget = self.dock("Segment")
        widget.form["object_size"].value = self.rng.choice(["", "18", "1e9", "wide"])
        widget.source.axes.value = self.rng.choice(["", "", "TYX", "CYX"])
        widget.source.combine.value = self.rng.random() < 0.3

    def do_segment(self):
        widget = self.dock(self.rng.choice(["Segment"] * 4 + ["Brain tissues"]))
        buttons = widget.run_button, widget.run_button, widget.preview_button
        self.rng.choice([button for button in buttons if not button.isHidden()]).click()
        if self.rng.random() < 0.7:
            self.wait(lambda: not widget.busy)
            assert "Unexpected" not in widget.status.text()

    do_segment_again = do_segment_once_more = do_segment

    def do_copy(self):
        self.dock("Segment").copy(self.rng.choice(["Python call", "Command line"]))


@pytest.mark.parametrize("seed", SEEDS)
def test_segment_ends_with_the_result_that_its_form_describes(
    seed, viewer, dock, discs, wait, qtbot
):
    user = Segmenter(seed, viewer, dock, discs, wait)
    user.act(qtbot, 30)
    widget = dock("Segment")
    widget.cancel()
    widget.source.image.value = viewer.add_image(discs[0])
    widget.source.combine.value = False
    for choice in widget.source.mask, widget.form["invert"], *widget.guides.values():
        choice.value = None
    user.segment()
    wait(lambda: not widget.busy)
    expected = gh.segment(discs[0], **dict(widget.form.settings())).labels()
    assert (next(filter(result_of, reversed(viewer.layers))).data == expected).all()


class Scribbler(User):
    """Paints strokes, and keeps a finished layer that no widget may ever write to."""

    def widget(self):
        return self.dock(self.name)

    def do_segment(self):
        self.widget().run_button.click()

    def do_stroke(self):
        widget = self.widget()
        self.rng.choice(list(widget.brushes.values())).click()
        if (layer := widget.seeds.value) is not None:
            layer.paint([self.rng.randrange(n) for n in layer.data.shape], layer.selected_label)

    do_stroke_again = do_stroke_once_more = do_stroke

    def do_edit(self):
        for layer in self.some(lambda layer: isinstance(layer, Labels)):
            layer.undo()

    def do_choose(self):
        widget = self.widget()
        self.pick(self.rng.choice([widget.seeds, widget.source.mask, widget.source.image]))

    def do_kill(self):
        if self.rng.random() < 0.3:  # a new worker takes seconds to start
            kill_a_worker(self.rng)

    def do_scroll(self):
        self.viewer.dims.set_current_step(0, self.rng.randrange(40))

    def do_wait(self):
        widget = self.widget()
        self.wait(lambda: widget.settled)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", os.environ.get("GOMORYHU_WIDGETS", "Scribbles").split(","))
def test_strokes_end_with_the_cut_that_python_gives(name, seed, viewer, dock, discs, wait, qtbot):
    image, truth = discs if name == "Scribbles" else head()
    scale = (1, 1) if name == "Scribbles" else SPACING
    user = Scribbler(seed, viewer, dock, (image, truth), wait)
    user.name = name
    viewer.add_image(image, scale=scale)
    finished = viewer.add_labels(np.minimum(truth, 2), scale=scale)
    user.act(qtbot, 25)

    widget = user.widget()
    widget.cancel()
    widget.source.image.value = viewer.add_image(image, scale=scale)
    widget.source.mask.value = None
    for button in list(widget.brushes.values())[:2]:
        button.click()
        seeds = widget.seeds.value
        places = np.argwhere((truth > 0) == (seeds.selected_label == 1))
        seeds.paint(user.rng.choice(places), seeds.selected_label)
    wait(lambda: widget.settled)
    cut = gh.seeded_cut if name == "Scribbles" else gh.brain_mask
    assert ((widget.result.data == 1) == (cut(image, seeds.data, spacing=scale) == 1)).all()
    assert (finished.data == np.minimum(truth, 2)).all()


class Batcher(User):
    def batch(self):
        widget = self.dock("Batch")
        widget.images.value = self.folder
        return widget

    def do_run_or_cancel(self):
        self.batch().run_button.click()

    def do_finish(self):
        widget = self.batch()
        widget.overwrite.value = self.rng.random() < 0.3
        widget.run()
        self.wait(lambda: not widget.busy)

    def do_open(self):
        if (widget := self.batch()).sheet.records:
            widget.open_field(self.rng.choice(widget.sheet.records))
            self.wait(lambda: not widget.busy)

    def do_kill(self):
        kill_a_worker(self.rng)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_batch_ends_with_tables_that_match_its_files(
    seed, viewer, dock, discs, wait, qtbot, tmp_path
):
    for name in "abc":
        tifffile.imwrite(tmp_path / f"{name}.tif", discs[0])
    user = Batcher(seed, viewer, dock, discs, wait)
    user.folder = tmp_path
    viewer.add_image(discs[0])
    user.do_segment()
    user.act(qtbot, int(os.environ.get("GOMORYHU_STEPS", 8)))

    for widget in list(viewer.window.dock_widgets.values()):
        viewer.window.remove_dock_widget(widget)
    viewer.layers.clear()
    viewer.add_image(discs[0])
    widget = user.segment()
    wait(lambda: not widget.busy)
    batch = user.batch()
    batch.overwrite.value = True
    batch.run()
    wait(lambda: not batch.busy)
    assert "in 3 images" in batch.status.text()
    objects = pd.read_csv(tmp_path / "results/summary/objects.csv")
    for name in "abc":
        labels = tifffile.imread(tmp_path / f"results/{name}.labels.tif")
        assert (gh.load(tmp_path / f"results/{name}.gomoryhu").labels() == labels).all()
        assert objects["pixels"][objects["image"] == f"{name}.tif"].sum() == (labels > 0).sum()
