"""The dendrogram, its curve and subtree, and the K slider, kept in step with one result."""

from collections.abc import Callable
from functools import partial

import numpy as np
from qtpy.QtCore import QObject, QPoint, QSignalBlocker, Qt, Signal
from qtpy.QtWidgets import (
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QMenu,
    QSlider,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from ...arrays import Bools, Floats, Ints
from ...segmentation import Segmentation
from ..docks.forms import counted, wrapped
from ..qt import box, reporting, single_shot
from .canvas import Colours
from .curve import CountCurve
from .subtree import Fork, Subtree
from .view import Dendrogram

_SLIDER_STOPS, _QUIET_MS, _ROOM_FOR_SUBTREE = 600, 150, 220
# The pixels that napari's style gives to the two buttons of a spin box, and their padding.
_BUTTONS = 72


class TreePanel(QObject):
    """Owns a `page` with the `dendrogram` on it, and a row of `controls`, for a dock to lay out.

    `changed` follows every change of K or of the edits, from here or from Python. `menu_opening`
    carries the context menu and the run of leaves under it, for a dock to add to.
    """

    changed = Signal()
    failed = Signal(str)
    menu_opening = Signal(object, object)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.result: Segmentation | None = None
        self._stops, self._selected = np.zeros(1, int), 0
        self._quiet = single_shot(self, self._show_subtree, _QUIET_MS)
        self.dendrogram = Dendrogram()
        self.dendrogram.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.dendrogram.customContextMenuRequested.connect(self._open_menu)
        self.dendrogram.dragged.connect(self.set_k)
        self.curve, self.subtree, self.page = CountCurve(), Subtree(), QWidget()
        self.curve.dragged.connect(self.set_k)
        self.subtree.hovered.connect(self.dendrogram.hovered)
        self.subtree.chosen.connect(self._take_fork)
        box(QVBoxLayout(self.page), self.curve, (self.dendrogram, 5), (self.subtree, 4), gap=2)
        self.count = QLabel()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setToolTip(wrapped("K, the number of regions before your edits and filters."))
        self.slider.valueChanged.connect(self._slid)
        self.spin = QSpinBox()
        self.spin.setPrefix("K ")
        self.spin.setKeyboardTracking(False)
        self.spin.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.spin.valueChanged.connect(self.set_k)
        self.row = box(QHBoxLayout(), (self.count, 1), self.spin)
        self.controls = box(QVBoxLayout(), self.slider, self.row)

    def follow(self, result: Segmentation | None, colours: Colours | None = None) -> None:
        if self.result is not None:
            self.result.edits.watchers.discard(self)
        self.result, top = result, result.max_k if result else 0
        if result is not None:
            result.edits.watchers.add(self)
        self.dendrogram.measure = self.subtree.measure = _height_name(result) if result else ""
        self.dendrogram.colours = colours or _white
        if result and top:
            self.dendrogram.show_tree(result.hierarchy, result.edits.branches, result.k)
        else:
            self.dendrogram.show_tree(None, None, 0)
        self.curve.show_tree(result.hierarchy if result and top else None)
        self.subtree.show_region(None, None)
        self._selected = 0
        # Stops crowd at low K, where each step matters most.
        stops = np.geomspace(1, top, _SLIDER_STOPS) if top > _SLIDER_STOPS else np.arange(top) + 1
        self._stops = np.unique(stops.round().astype(int))
        with QSignalBlocker(self.slider), QSignalBlocker(self.spin):
            self.slider.setRange(0, max(len(self._stops) - 1, 0))
            self.spin.setRange(0, top)
        self.spin.setFixedWidth(self.spin.fontMetrics().horizontalAdvance(f"K {top}") + _BUTTONS)
        self.slider.setEnabled(top > 0)
        self.spin.setEnabled(top > 0)
        self.redraw()

    def set_k(self, k: int) -> None:
        if self.result is not None and k != self.result.k and 0 <= k <= self.result.max_k:
            self.result.k = k

    def leaves(self, run: slice) -> Bools:
        """Mark the leaves of a run in the dendrogram."""
        assert self.result is not None
        return self.result.edits.branches.mask(run, len(self.result.edits.state.rows))

    def light(self, leaves: Bools | None) -> None:
        self.dendrogram.lit = leaves
        self.dendrogram.update()

    def select(self, leaves: Bools) -> None:
        """Show the subtree of the region that these leaves make, if they make just one."""
        single = len(np.unique(self.dendrogram.id_of_leaf[leaves])) == 1
        self._selected = int(leaves.argmax()) if single else 0
        self.dendrogram.bring_into_view(leaves)
        self._quiet.start()

    def flush(self) -> None:
        """A dendrogram holds no edits of its own."""

    def redraw(self) -> None:
        self.count.clear()
        if self.result is not None:
            k, count = self.result.k, self.result.region_count()
            self.dendrogram.id_of_leaf = self.result.leaves.ids()
            self.dendrogram.region_count = count
            self.dendrogram.move_line(k)
            self.curve.move_line(k)
            self.count.setText(counted(count, "region"))
            self.subtree.setEnabled(False)  # its forks are those of the last K, until it is redrawn
            self._quiet.start()
            with QSignalBlocker(self.slider), QSignalBlocker(self.spin):
                self.slider.setValue(int(np.searchsorted(self._stops, k)))
                self.spin.setValue(k)
        self.changed.emit()

    def menu_at(self, point: QPoint) -> QMenu:
        view, menu = self.dendrogram, QMenu(self.dendrogram)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if run := view.run_at(point.toPointF()):
            self.menu_opening.emit(menu, run)
            add_action(menu, "Collapse or open branch", partial(view.toggle, run))
            add_action(menu, "Zoom to branch", partial(view.zoom_to, run))
        add_action(menu, "Show all", view.show_all)
        add_action(menu, "Save picture...", self.save_picture)
        return menu

    def save_picture(self) -> None:
        kinds = "PNG (*.png);;SVG (*.svg)"
        with reporting(self.failed.emit):
            if path := ask_for_path(self.dendrogram, "dendrogram.png", kinds):
                self.dendrogram.save_picture(path, overwrite=True)

    def _show_subtree(self) -> None:
        ids, leaves = self.dendrogram.id_of_leaf, None
        roomy = self.page.height() >= _ROOM_FOR_SUBTREE
        if roomy and self._selected < len(ids) and ids[self._selected]:
            leaves = ids == ids[self._selected]
        self.subtree.show_region(self.result, leaves)
        self.subtree.setEnabled(True)

    def _take_fork(self, fork: Fork) -> None:
        assert self.result is not None
        edits, leaves = self.result.edits, self.result.leaves
        with reporting(self.failed.emit):
            if fork.merges:
                edits.merge_up(int(leaves.ids()[fork.heads[0]]))
            for head in fork.heads[1:]:
                edits.split(int(leaves.ids()[head]))

    def _slid(self, stop: int) -> None:
        self.set_k(int(self._stops[stop]))

    def _open_menu(self, point: QPoint) -> None:
        self.menu_at(point).popup(self.dendrogram.mapToGlobal(point))


def _height_name(result: Segmentation) -> str:
    if result.method == "ncut":
        return "Ncut"
    plain = np.array_equal(result.hierarchy.height, result.hierarchy.flow)
    return "flow" if plain else "height"


def _white(ids: Ints) -> Floats:
    return np.ones((len(ids), 4))


def add_action(menu: QMenu, text: str, call: Callable[[], object]) -> None:
    menu.addAction(text).triggered.connect(lambda: call())  # type: ignore[union-attr]


def ask_for_path(parent: QWidget, suggestion: str, kinds: str) -> str:
    """Ask where to write. The dialog itself asks before it returns the name of an existing file."""
    return QFileDialog.getSaveFileName(parent, "Save as", suggestion, kinds)[0]
