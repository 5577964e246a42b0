"""A small read-only table of figures."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtGui import QKeySequence
from qtpy.QtWidgets import QApplication, QHeaderView, QTableWidget, QTableWidgetItem

from ...io.tables import for_reading, inert


class FigureTable(QTableWidget):
    """As tall as its rows, hidden while empty, and copied whole by the usual key."""

    def __init__(self) -> None:
        super().__init__()
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setToolTip("Click, then copy, to paste the table into a spreadsheet.")
        self._lines: list[list[str]] = []
        self.hide()

    def fill(self, titles: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """Show rows whose first entry is their name."""
        self._lines = [list(titles), *(list(map(for_reading, row)) for row in rows)]
        self.clear()
        self.setRowCount(len(rows))
        self.setColumnCount(len(titles) - 1)
        self.setHorizontalHeaderLabels(titles[1:])
        self.setVerticalHeaderLabels([line[0] for line in self._lines[1:]])
        for row, line in enumerate(self._lines[1:]):
            for column, text in enumerate(line[1:]):
                item = QTableWidgetItem(text)
                item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                self.setItem(row, column, item)
        across: Any = self.horizontalHeader()
        down: Any = self.verticalHeader()
        bar: Any = self.horizontalScrollBar()
        texts = [text for line in self._lines for text in line[1:]]
        across.setMinimumSectionSize(max(map(self.fontMetrics().horizontalAdvance, texts)) + 14)
        across.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        down.setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.show()
        self.setFixedHeight(
            across.sizeHint().height() + down.length() + bar.sizeHint().height() + 4
        )

    def keyPressEvent(self, event: Any) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            text = io.StringIO()
            cells = (map(inert, line) for line in self._lines)
            csv.writer(text, "excel-tab", lineterminator="\n").writerows(cells)
            QApplication.clipboard().setText(text.getvalue())  # type: ignore[union-attr]
        else:
            super().keyPressEvent(event)
