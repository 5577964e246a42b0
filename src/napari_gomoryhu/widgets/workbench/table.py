"""A sortable table of the regions, linked to the image and the dendrogram."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from qtpy.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QObject,
    Qt,
)
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QTableView

from ...arrays import Array, Ints
from ..dendrogram.canvas import Colours
from ..layers.features import table_of
from .session import Session

_FIRST_COLUMNS = ("label", "centroid_t", "size", "intensity", "mean_", "flow", "class")
_MAX_MARKED_ROWS = 1000


class ColumnsModel(QAbstractTableModel):
    """Columns of arrays, of which Qt reads only the rows on screen."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.columns: dict[str, Array] = {}
        self.colours: Colours | None = None
        self._sorting = 0, Qt.SortOrder.AscendingOrder

    def show(self, columns: dict[str, Array]) -> None:
        self.beginResetModel()
        index, order = self._sorting
        self.columns = columns
        if 0 <= index < len(columns):
            rows = np.argsort(list(columns.values())[index], kind="stable")
            rows = rows if order == Qt.SortOrder.AscendingOrder else rows[::-1]
            self.columns = {name: values[rows] for name, values in columns.items()}
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sorting = column, order
        self.show(self.columns)

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.columns.get("label", ()))

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        titled = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return list(self.columns)[section] if titled and section < len(self.columns) else None

    def data(self, index: QModelIndex, role: int = 0) -> Any:
        value = list(self.columns.values())[index.column()][index.row()].item()
        if role == Qt.ItemDataRole.DisplayRole:
            return f"{value:.5g}".replace("nan", "") if isinstance(value, float) else str(value)
        if role == Qt.ItemDataRole.DecorationRole and index.column() == 0 and self.colours:
            return QColor.fromRgbF(*self.colours(np.array([value]))[0, :3].tolist())
        return None


class RegionsView(QTableView):
    """Measures the regions only while it is on screen."""

    def __init__(self) -> None:
        super().__init__()
        self.session: Session | None = None
        self.table = ColumnsModel(self)
        self._marking = False
        self.setModel(self.table)
        self.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self.setMouseTracking(True)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        compact(self)
        self.horizontalHeader().setResizeContentsPrecision(8)  # type: ignore[union-attr]
        self.entered.connect(self._hover)
        self.table.modelReset.connect(self._mark_selection)
        self.selectionModel().selectionChanged.connect(self._select)  # type: ignore[union-attr]

    def follow(self, session: Session | None) -> None:
        self.session, self.table.colours = session, session.colours if session else None
        if session is not None:
            session.settled.connect(self.refresh)
            session.picked.connect(self._mark_selection)
            table_of(session.viewer, session.layer).changed.connect(self._measured)
        self.refresh()

    def refresh(self) -> None:
        """Show what is known at once. The other columns follow when the pixels are read."""
        columns: Mapping[str, Array] = {}
        if self.session and self.isVisible():
            leaves = self.session.result.leaves
            columns = leaves.measurer.kept_columns(leaves, leaves.edits.k)
            names = list(columns)
            if not leaves.measurer.has_read:
                columns = {name: columns[name] for name in names[: names.index("class") + 1]}
        repeated = ("unit", "intensity") if any(x.startswith("mean_") for x in columns) else "unit"
        names = [name for name in columns if not name.startswith(repeated)]
        first = [name for start in _FIRST_COLUMNS for name in names if name.startswith(start)]
        self.table.show({name: columns[name] for name in (*first, *names)})
        self.resizeColumnsToContents()

    def _measured(self) -> None:
        if "roundness" not in self.table.columns:
            self.refresh()

    def showEvent(self, event: Any) -> None:
        if self.session and isinstance(self.session.layer.data, np.ndarray):
            table_of(self.session.viewer, self.session.layer).refresh()
        self.refresh()

    def leaveEvent(self, event: Any) -> None:
        if self.session:
            self.session.hover(None)

    def keyPressEvent(self, event: Any) -> None:
        if event.text().isalpha():
            event.ignore()  # letters are the workbench's keys, not a search
        else:
            super().keyPressEvent(event)

    def _ids(self, session: Session) -> Ints:
        return session.result.leaves.ids_in(self.table.columns)

    def _hover(self, index: QModelIndex) -> None:
        if self.session:
            self.session.hover_region(int(self._ids(self.session)[index.row()]))

    def _select(self) -> None:
        if self.session is None or self._marking:
            return
        ranges: Any = self.selectionModel().selection()  # type: ignore[union-attr]
        ids = self._ids(self.session)
        chosen = [x for rows in ranges for x in ids[rows.top() : rows.bottom() + 1].tolist()]
        self._marking = True
        try:
            if len(chosen) == 1:
                self.session.go_to(chosen[0])
            self.session.select(chosen)
        finally:
            self._marking = False

    def _mark_selection(self) -> None:
        if self.session is None or self._marking or not self.table.columns:
            return
        rows = np.flatnonzero(np.isin(self._ids(self.session), self.session.selection))
        marked, flag = QItemSelection(), QItemSelectionModel.SelectionFlag
        for row in rows[:_MAX_MARKED_ROWS].tolist():
            marked.select(self.table.index(row, 0), self.table.index(row, 0))
        self._marking = True
        self.selectionModel().select(marked, flag.ClearAndSelect | flag.Rows)  # type: ignore[union-attr]
        self._marking = False
        if len(rows):
            self.scrollTo(self.table.index(int(rows[0]), 0))


def compact(view: Any) -> None:
    view.verticalHeader().hide()
    view.verticalHeader().setMinimumSectionSize(1)
    view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 5)
    view.setShowGrid(False)
    view.setMinimumHeight(50)
