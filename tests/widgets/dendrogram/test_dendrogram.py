from dataclasses import replace
from xml.etree import ElementTree

import imageio.v3 as iio
import numpy as np
import pytest
from gestures import LEFT, branch, drag, scroll
from hierarchies import build, random_result, stripes
from qtpy.QtCore import QPointF
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_gomoryhu.widgets.dendrogram import TreePanel
from napari_gomoryhu.widgets.dendrogram.sketch import Sketch

RED_GREEN_BLUE = np.array([[0, 0, 0, 1], [1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]], float)


@pytest.fixture
def panel(qtbot):
    window = QWidget()
    qtbot.addWidget(window)
    panel = TreePanel(window)
    QVBoxLayout(window).addWidget(panel.page)
    window.resize(420, 400)
    window.show()
    yield panel
    window.close()


@pytest.fixture
def show(panel, qtbot):
    def show(result):
        panel.follow(result, lambda labels: RED_GREEN_BLUE[labels % 4])
        qtbot.wait(1)
        return panel.dendrogram

    return show


def test_a_small_tree_is_drawn_in_full(show):
    tree = show(stripes()).tree
    runs = {cut: tree.branches.order[tree.run(i)].tolist() for i, cut in enumerate(tree.cut) if cut}
    assert runs == {2: [1, 4, 3, 5, 2, 6], 3: [1, 4, 3, 5], 4: [1, 4], 5: [3, 5], 6: [2, 6]}


@pytest.mark.parametrize("seed", range(20))
def test_tips_are_the_regions_that_the_cuts_near_the_line_change(seed):
    rng = np.random.default_rng(seed)
    result = random_result(rng, (9, 9), 40)
    hierarchy, k = result.hierarchy, int(rng.integers(1, 41))
    tree = Sketch(hierarchy, result.edits.branches, k, 8)
    assert k in tree.cuts
    assert np.diff(tree.cuts).tolist() == [1] * 7
    before, after = (hierarchy.lookup(level) for level in (tree.cuts[0] - 1, tree.cuts[-1]))
    changed = set(after[np.isin(before, before[before != after])].tolist()) - {0}
    leaves = [frozenset(tree.branches.order[tree.run(i)].tolist()) for i in range(len(tree.x))]
    assert set(leaves[: tree.tips]) == {frozenset(np.flatnonzero(after == x)) for x in changed}
    assert all(leaves[i] < leaves[above] for i, above in enumerate(tree.above) if above >= 0)
    assert np.all(tree.top < tree.y)
    assert [tree.k_at(tree.line(level)) for level in range(1, 41)] == list(range(1, 41))


@pytest.mark.parametrize("shape", ["comb", "chain", "objects", "random"])
def test_among_200000_leaves_the_forks_follow_the_line(show, panel, shape):
    leaves = np.arange(200_001)
    parent = {"comb": np.minimum(leaves, 2) - 1, "chain": leaves - 1, "objects": 0 * leaves}.get(
        shape
    )
    if parent is None:
        parent = np.r_[0, 0, np.random.default_rng(0).integers(1, leaves[2:])]
    view = show(build(leaves[None], parent.clip(0)))
    panel.set_k(150_000)
    assert view.tree.tips <= view.plot.width() / 8
    assert view.run_at(branch(view, 150_000)).start == view.tree.branches.position[150_000]
    drag(view, *(QPointF(200, view.to_y(view.tree.line(k))) for k in (150_000, 150_008)))
    assert panel.result.k == 150_008
    count = len(view.tree.cuts)
    scroll(view, QPointF(200, 50), -2)
    assert len(view.tree.cuts) > 1.5 * count


def test_equal_and_zero_heights_can_each_be_chosen(show):
    result = stripes()
    heights = np.array([0, 0, 0, 2.0, 2, 2, 2])
    tree = show(replace(result, hierarchy=replace(result.hierarchy, height=heights))).tree
    assert [tree.k_at(tree.line(k)) for k in range(1, 7)] == [1, 2, 3, 4, 5, 6]


def test_double_clicks_collapse_and_reset(show, qtbot):
    view = show(stripes())
    middle = (branch(view, 3).x() + branch(view, 5).x()) / 2
    for point, shown in (
        (QPointF(middle, view.to_y(view.tree.y_of(5)) - 4), False),
        (QPointF(410, 2), True),
    ):
        drag(view, point)
        qtbot.mouseDClick(view, LEFT, pos=point.toPoint())
        assert (5 in view.tree.cut) == shown
    view.zoom_to(view.tree.branches.run(3))
    assert view.tree.cuts.tolist() == [3, 4, 5]


def test_the_count_includes_edits_and_a_hover_says_what_the_heights_are(show, panel):
    result = stripes(k=5)
    assert show(result).measure == "flow"
    result.edits.merge(1, 2)
    result.edits.prune(3)
    assert (panel.count.text(), panel.spin.value()) == ("3 regions", 5)
    weighted = replace(result.hierarchy, flow=result.hierarchy.flow[::-1])
    assert show(replace(result, hierarchy=weighted)).measure == "height"


def test_a_click_on_the_plateau_chooses_the_stable_level(show, panel):
    result = build(np.arange(101)[None], [0] * 101, k=30)
    heights = np.r_[0, np.geomspace(1, 2, 40), np.geomspace(50, 100, 60)]
    show(replace(result, hierarchy=replace(result.hierarchy, height=heights)))
    drag(panel.curve, QPointF(panel.curve.width() / 2, 10))
    assert panel.result.k == 40


def test_the_subtree_pictures_each_fork_and_a_click_takes_it(show, panel, qtbot):
    result = stripes(k=2, width=8, height=8)
    show(result)
    panel.select(result.leaves.lookup() == 1)
    qtbot.waitUntil(panel.subtree.isVisible)
    forks = panel.subtree.forks
    assert [(fork.cut, fork.heads.tolist()) for fork in forks] == [
        (2, [1]),
        (3, [1, 3]),
        (4, [1, 3, 4]),
        (5, [1, 3, 4, 5]),
    ]
    left, right = forks[1].picture[96, [60, 132]].astype(int)
    assert left[2] > left[0]  # blue
    assert right[0] > right[2]  # yellow
    drag(panel.subtree, QPointF(0.6 * panel.subtree.width(), 30))
    assert result.labels()[0, ::8].tolist() == [0, 1, 4, 3, 3, 2, 2]


def test_no_merge_is_pictured_with_a_sibling_that_was_deleted(show, panel, qtbot):
    result = stripes(k=2, width=8, height=8)
    result.edits.prune(2)
    show(result)
    panel.select(result.leaves.lookup() == 1)
    qtbot.waitUntil(panel.subtree.isVisible)
    assert [fork.cut for fork in panel.subtree.forks] == [3, 4, 5]


def test_pictures_show_branches_in_their_regions_colours(show, tmp_path):
    view = show(stripes())
    view.save_picture(tmp_path / "a.png")
    picture = iio.imread(tmp_path / "a.png")
    for leaf, label in ((4, 1), (6, 2), (5, 3)):
        foot = branch(view, leaf)
        colour = picture[3 * round(foot.y() - 8), 3 * round(foot.x()), :3]
        assert colour.tolist() == (255 * RED_GREEN_BLUE[label, :3]).tolist()
    view.save_picture(tmp_path / "a.svg")
    strokes = {each.get("stroke") for each in ElementTree.parse(tmp_path / "a.svg").iter()}
    assert {"#ff0000", "#00ff00", "#0000ff"} <= strokes
    with pytest.raises(FileExistsError):
        view.save_picture(tmp_path / "a.svg")


@pytest.mark.parametrize("shape", [(6, 7), (1, 42), (2, 3, 7)])
@pytest.mark.parametrize("leaves", [1, 2, 14])
def test_any_region_of_any_result_can_be_selected_at_any_k(show, panel, shape, leaves):
    result = random_result(np.random.default_rng(0), shape, leaves)
    show(result)
    for k in range(leaves + 1):
        panel.set_k(k)
        panel.select(result.leaves.lookup() == max(k // 2, 1))
        panel._show_subtree()
        assert not panel.page.grab().isNull()
        splits = [fork.cut for fork in panel.subtree.forks if not fork.merges]
        inner = np.flatnonzero(result.leaves.lookup() == max(k // 2, 1))[1:]
        assert splits == inner[: 4 - len(panel.subtree.forks) + len(splits)].tolist()
