"""The classes with their volumes and members, and the layer that shows the class map."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.utils.colormaps import CyclicLabelColormap
from qtpy.QtCore import QSignalBlocker, Qt, Signal
from qtpy.QtGui import QColor
from qtpy.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QPushButton,
    QSizePolicy,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ...editing.examples import OTHER
from ...measurement.classes import leaf_classes
from ...measurement.sizes import describe_size
from ...segmentation import Segmentation
from ..docks.forms import counted, wrapped
from ..jobs.stepper import Stepper, Steps, in_thread
from ..layers import GEOMETRY
from ..layers.contours import outlines_of
from ..layers.levels import layer_data
from ..qt import box, reporting
from . import actions
from .picking import Point
from .session import Session
from .side_layer import SideLayer
from .table import compact

_BRAIN_CLASSES = ("lesion", OTHER)
# Okabe and Ito's palette, which readers with any colour vision can tell apart.
_PALETTE = ("#d55e00", "#56b4e9", "#009e73", "#cc79a7", "#e69f00", "#0072b2", "#f0e442")
_MOST_MEMBERS = 500


def name_class(session: Session, name: str | None, labels: Sequence[int], at: Point | None) -> str:
    """Put regions in a class. In a brain scan, a point names the structure there instead."""
    if name is None or at is None or len(labels) > 1 or not _is_brain(session):
        return actions.assign(session, name, labels)
    # Clicks in quick succession wait their turn.
    session.stepper.start(chain(session.stepper.steps or (), _naming(session, name, at)), 0)
    return "Looking for its outline. Esc cancels."


def _naming(session: Session, name: str, at: Point) -> Steps:
    twin = session.result.copy()
    naming = yield from in_thread(twin.edits.example, name, at)
    with reporting(session.complained.emit):
        label = naming.result()
        session.edits.take_over(twin.edits)
        pixels = session.result.leaves.pieces().total(session.leaves([label])).size[0]
        size = describe_size(pixels, session.result.scan.geometry)
        named = f"Ruled out {size}." if name == OTHER else f"Region {label} is {name}: {size}."
        session.said.emit(named)


class ClassesPage(QWidget):
    """`chosen` is emitted when the user picks a class to click regions into."""

    chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.session: Session | None = None
        self.map: SideLayer | None = None
        self._offered: list[str] = []
        self._shown: tuple[Any, Segmentation] | None = None
        self._places: list[Any] = []
        self._suggesting = Stepper(self)
        self.list, self.members = _table(3), _table(1)
        self.list.setToolTip(
            wrapped("Each class, with its number of regions and their total size.")
        )
        self.list.clicked.connect(self._choose)
        self.members.setToolTip(wrapped("The chosen class, largest first. Click one to go there."))
        self.members.cellClicked.connect(self._visit)
        self.new = QLineEdit()
        self.new.setPlaceholderText("New class")
        self.new.returnPressed.connect(self._add)
        self.suggest = QCheckBox("Suggest the rest")
        self.suggest.setToolTip(wrapped("Also show what is like your examples, in their class."))
        self.suggest.toggled.connect(self.refresh)
        self.accept_button = QPushButton("Accept")
        self.accept_button.clicked.connect(self.accept)
        tables = box(QHBoxLayout(), (self.list, 8), (self.members, 3))
        row = box(QHBoxLayout(), self.new, self.suggest, self.accept_button)
        box(QVBoxLayout(self), tables, row, gap=2)

    @property
    def names(self) -> list[str]:
        used = self.session.edits.classes if self.session else ()
        return list(dict.fromkeys([*self._offered, *used]))

    def current(self) -> str | None:
        item = self.list.item(self.list.currentRow(), 0)
        return item.text() if item else None

    def follow(self, session: Session | None) -> None:
        if self.map is not None:
            self.map.remove()
        self._suggesting.stop()
        self.session, self.map, self._shown = session, None, None
        self._offered = list(_BRAIN_CLASSES) if session and _is_brain(session) else []
        self.list.setRowCount(0)
        self.members.setRowCount(0)
        with QSignalBlocker(self.suggest):
            self.suggest.setChecked(False)
        if session is not None:
            self.map = SideLayer(session.viewer, session.layer)
            session.settled.connect(self.refresh)
            self._list(session.result)

    def accept(self) -> None:
        """Make the suggestions on show an edit."""
        if self.session is not None and self.suggest.isChecked():
            self.session.attempt(self._accept)

    def refresh(self) -> None:
        if (session := self.session) is None:
            return
        # No K changes examples or their suggestions, which take a moment to find.
        k = None if "example" in session.edits.done else session.edits.k
        key = session.edits.state, k, self.suggest.isChecked(), session.result.scan.geometry
        if self._shown is None or self._shown[0] != key:
            self._suggesting.stop()
            self._shown = key, session.result
            if self.suggest.isChecked():
                self._suggesting.start(self._suggest(session, key), 0)
            else:
                self._draw_map(session.result)
        if not self._suggesting.steps:  # until then the list stays as it is, like the map
            self._list(self._shown[1])

    def _suggest(self, session: Session, key: Any) -> Steps:
        preview = session.result.copy()
        suggesting = yield from in_thread(_take_suggestions, preview)
        with reporting(session.complained.emit):
            suggesting.result()
        self._shown = key, preview
        self._draw_map(preview)
        self._list(preview)

    def _accept(self) -> str:
        assert self.session is not None
        count = _take_suggestions(self.session.result)
        self.suggest.setChecked(False)
        return f"Accepted {counted(count, 'suggestion')}."

    def _list(self, result: Segmentation) -> None:
        self.accept_button.setEnabled(self.suggest.isChecked())
        classes, names = result.edits.classes, self.names
        volumes = result.volumes() if classes else {}
        self.list.setRowCount(len(names))
        for row, name in enumerate(names):
            item, count, size = QTableWidgetItem(name), "", ""
            if name in classes and name != OTHER:
                item.setData(Qt.ItemDataRole.DecorationRole, QColor(_colours(classes)[name]))
                own = volumes["class"] == name
                count = f"{volumes['regions'][own].sum():,}"
                size = describe_size(volumes["pixels"][own].sum(), result.scan.geometry)
                size += " in all frames" * bool(own.sum() > 1)
            for column, cell in enumerate((item, QTableWidgetItem(count), QTableWidgetItem(size))):
                self.list.setItem(row, column, cell)
        self._list_members(result)

    def _list_members(self, result: Segmentation) -> None:
        name, classes = self.current(), result.edits.classes
        if name == OTHER:  # keep the rows that the user is going down
            name = next((each for each in classes if each != OTHER), None)
        self._places = []
        self.members.setRowCount(0)
        if name not in classes:
            return
        own = leaf_classes(result.leaves) == classes.index(name) + 1
        labels, group = np.unique(own * result.leaves.ids(), return_inverse=True)
        table = result.leaves.pieces().grouped(np.where(own, group, -1), len(labels))
        rows = np.argsort(-table.size)[: min(np.count_nonzero(table.size), _MOST_MEMBERS)]
        self._places = list(table.mean(table.position)[rows])
        self.members.setRowCount(len(rows))
        for row, pixels in enumerate(table.size[rows].tolist()):
            size = describe_size(pixels, result.scan.geometry)
            self.members.setItem(row, 0, QTableWidgetItem(size))

    def _visit(self, row: int) -> None:
        if self.session is not None:
            self.session.go_to_point(self._places[row])

    def _draw_map(self, result: Segmentation) -> None:
        assert self.map is not None
        host, classes = self.map.host, result.edits.classes
        if not classes:
            self.map.remove()
            return
        data = layer_data(result, leaf_classes(result.leaves), host)
        colours = CyclicLabelColormap(colors=["transparent", *_colours(classes).values()])
        if self.map.layer is None:
            self.map.add(
                Labels,
                data,
                f"{host.name} classes",
                colormap=colours,
                metadata={GEOMETRY: result.scan.geometry},
                multiscale=host.multiscale,
                opacity=0.5,
            )
        else:
            self.map.layer.data, self.map.layer.colormap = data, colours
        self.map.layer.editable = False  # it is redrawn, so paint on it would be lost

    def _choose(self) -> None:
        self.refresh()
        self.chosen.emit()
        if self.session is not None and _is_brain(self.session):
            # Lesions are judged on the bare scan.
            self.session.layer.visible = False
            if outlines := outlines_of(self.session.layer):
                outlines.want(False)

    def _add(self) -> None:
        if name := self.new.text().strip():
            self._offered = [*self.names, name]
            self.new.clear()
            self.new.clearFocus()
            self.refresh()
            self.list.setCurrentCell(self.names.index(name), 0)
            self._choose()


def _take_suggestions(result: Segmentation) -> int:
    if names := result.suggestions():
        result.edits.assign_all(names)
    return len(names)


def _is_brain(session: Session) -> bool:
    return getattr(session.result.settings, "preset", "") == "mri"


def _colours(classes: Sequence[str]) -> dict[str, str]:
    return {
        name: "transparent" if name == OTHER else _PALETTE[index % len(_PALETTE)]
        for index, name in enumerate(classes)
    }


def _table(columns: int) -> QTableWidget:
    table = QTableWidget(0, columns)
    table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
    table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
    table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
    table.setWordWrap(False)
    table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    header: Any = table.horizontalHeader()
    header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    header.setStretchLastSection(True)
    header.hide()
    compact(table)
    table.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
    return table
