from contextlib import suppress

import numpy as np
import pytest
from flawed_labels import field
from gestures import CONTROL, SHIFT, Hand
from hierarchies import Promises, random_edit, random_result
from napari.components import ViewerModel
from numpy.testing import assert_array_equal

import napari_gomoryhu as gh
from napari_gomoryhu.widgets.workbench import Workbench


@pytest.mark.parametrize("seed", range(2))
def test_no_edit_is_lost_in_a_random_session(qtbot, tmp_path, seed):
    rng, viewer, path = np.random.default_rng(seed), ViewerModel(), tmp_path / "a.gomoryhu"
    qtbot.addWidget(bench := Workbench(viewer))
    result, done, undone = random_result(rng), [Promises()], []

    def add():
        return viewer.add_labels(result.labels(), metadata={"gomoryhu": result})

    def paint(pixel, label):
        layer.brush_size = 1
        layer.paint(pixel, label)

    layer = add()
    moves = ["edit", "slide", "undo", "redo", "reload", "delete", "hover"]
    for move in rng.choice(moves, 150, p=[0.45, 0.2, 0.1, 0.1, 0.02, 0.02, 0.11]):
        if move == "edit":
            with suppress(ValueError):
                promises = random_edit(rng, result, done[-1], paint)
                if len(result.edits) == len(done):  # painting a pixel its own label is no edit
                    done, undone = [*done, promises], []
        elif move == "slide":
            bench.tree.slider.setValue(int(rng.integers(result.max_k)))
        elif move == "undo" and len(done) > 1:
            layer.undo()
            undone.append(done.pop())
        elif move == "redo" and undone:
            bench.buttons["Redo"].click()
            done.append(undone.pop())
        elif move == "hover":
            bench.session.select([int(rng.choice(layer.data.ravel()))])
            qtbot.wait(5)
        elif move in ("reload", "delete"):
            before = layer.data.copy()
            viewer.layers.remove(layer)
            if move == "reload":
                result.save(path, overwrite=True)
                result = gh.load(path)
            layer = add()
            assert_array_equal(layer.data, before)
        done[-1].check(layer.data)
        assert_array_equal(layer.data, result.labels())
        assert (len(result.edits), len(result.edits.undone)) == (len(done) - 1, len(undone))
    assert len(done) > 10


def queue_of(result):
    return [(x.kind, x.labels, x.points.tolist(), x.probability) for x in result.doubts()]


@pytest.mark.parametrize("seed", [1, 2])
def test_a_random_review_in_a_window_can_be_undone_and_reopened(viewer, dock, wait, tmp_path, seed):
    """Each state is remembered with its K, and must come back when the history returns to it."""
    rng, bench, path = np.random.default_rng(seed), dock("Dendrogram"), tmp_path / "a.gomoryhu"
    image, truth, flawed = field()
    result = gh.segment(image, "nuclei") if seed % 2 else gh.proofread(flawed, image)
    objects, states = np.argwhere(truth), {0: (result.k, result.labels())}

    def show():
        layer = viewer.add_labels(result.labels(), metadata={"gomoryhu": result})
        bench.tabs.setCurrentWidget(bench.review)
        return Hand(bench, layer)

    hand = show()
    moves = ["answer", "key", "drag", "paint", "slide", "undo", "redo", "reopen"]
    for move in rng.choice(moves, 40, p=[0.25, 0.2, 0.1, 0.05, 0.1, 0.15, 0.1, 0.05]):
        steps, before, point = len(result.edits), hand.layer.data.copy(), rng.choice(objects)
        if move == "answer":
            wait(lambda: "Looking" not in bench.review.question.text())
            doubt, key = bench.review.doubt, rng.choice(["Y", "N"])
            hand.press(key)
            assert len(result.edits) == steps + bool(doubt), bench.status.text()
            assert np.any(hand.layer.data != before) == (bool(doubt) and key == "Y")
        elif move == "key":
            viewer.reset_view()
            hand.hover(point)
            hand.press(rng.choice(list("SJDA")))
        elif move == "drag":
            viewer.reset_view()
            bench.buttons[rng.choice(["Split", "Merge"])].click()
            hand.drag(point, point + rng.integers(4, 9, 2), modifier=SHIFT)
            wait(lambda: bench.tools.cutter.job is None)
        elif move == "paint":
            hand.layer.paint(point, int(rng.choice([0, before.max(), 999])))
        elif move == "slide":
            bench.tree.spin.setValue(int(np.clip(result.k + rng.integers(-3, 4), 0, result.max_k)))
        elif move == "reopen":
            asked, undone = queue_of(result), result.edits.undone
            result.save(path, overwrite=True)
            viewer.layers.remove(hand.layer)
            result = gh.load(path)
            hand = show()
            assert_array_equal(hand.layer.data, before)
            assert (queue_of(result), result.edits.undone) == (asked, undone)
        else:
            hand.press("Z", CONTROL if move == "undo" else CONTROL | SHIFT)
        assert_array_equal(hand.layer.data, result.labels())
        if move not in ("undo", "redo") and len(result.edits) > steps:
            states = {count: state for count, state in states.items() if count <= steps}
        k, labels = states.setdefault(len(result.edits), (result.k, result.labels()))
        assert_array_equal(result.labels(k), labels)
    while result.edits.undo():
        pass
    assert_array_equal(result.labels(states[0][0]), states[0][1])
