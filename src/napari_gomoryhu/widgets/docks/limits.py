"""The controls for a result's filters: the border, and a range for each of some columns."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QSignalBlocker, Qt, Signal
from qtpy.QtWidgets import (
    QCheckBox,
    QGridLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)
from superqt import QRangeSlider

from ...arrays import Array
from ...settings.filters import Filters
from ..qt import box
from .forms import Choice, ignore_wheel, wrapped

_SLIDER_STEPS = 200


class Limit(QWidget):
    """The least and greatest value of one column. A handle at its end of the slider is no limit.

    The slider steps through the quantiles of the regions, so that outliers do not squeeze it.
    """

    changed = Signal()
    dragged = Signal()
    removed = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        self.quantiles = np.zeros(_SLIDER_STEPS + 1)
        self._handles = [0, _SLIDER_STEPS]
        self.fields = QLineEdit(), QLineEdit()
        self.slider: Any = QRangeSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, _SLIDER_STEPS)
        self.slider.setValue(tuple(self._handles))
        self.slider.setEnabled(False)  # until there are values to slide through
        self.remove_button, title = QPushButton("\u00d7"), QLabel(name)
        self.remove_button.setToolTip("Remove this limit")
        title.setTextFormat(Qt.TextFormat.PlainText)
        title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.setColumnStretch(0, 1)
        for column, widget in enumerate((title, *self.fields, self.remove_button)):
            layout.addWidget(widget, 0, column)
        layout.addWidget(self.slider, 1, 0, 1, 4)
        for field, hint in zip(self.fields, ("at least", "at most"), strict=True):
            field.setFixedWidth(72)
            field.setPlaceholderText(hint)
            field.editingFinished.connect(self.changed)
        self.slider.valueChanged.connect(self._slid)
        self.remove_button.clicked.connect(self.removed)
        ignore_wheel(self)

    def show_range(self, values: Array, *limits: float | None) -> None:
        if self.slider.isSliderDown():
            return
        if len(values := values[np.isfinite(values)].astype(float)):
            self.quantiles = np.quantile(values, np.linspace(0, 1, _SLIDER_STEPS + 1))
            self.slider.setEnabled(True)
        handles = [0, _SLIDER_STEPS]
        for end, (field, limit) in enumerate(zip(self.fields, limits, strict=True)):
            if not (field.hasFocus() and field.isModified()):
                field.setText("" if limit is None else f"{limit:.12g}")
            if limit is not None:
                handles[end] = min(int(np.searchsorted(self.quantiles, limit)), _SLIDER_STEPS)
        self._handles = handles
        with QSignalBlocker(self.slider):
            self.slider.setValue(tuple(handles))

    def _slid(self, handles: tuple[int, int]) -> None:
        for end, (field, at) in enumerate(zip(self.fields, handles, strict=True)):
            if at != self._handles[end]:  # the other keeps what was typed
                free = at == end * _SLIDER_STEPS
                field.setText("" if free else f"{float(f'{self.quantiles[at]:.4g}'):.12g}")
        self._handles = list(handles)
        self.dragged.emit()


class FilterForm(QWidget):
    """Shows some `Filters`, and emits those that the user asks for.

    `asked` carries a call that returns them or raises `ValueError`, and whether they go on from
    the last in one drag.
    """

    asked = Signal(object, bool)

    def __init__(self, numeric: Callable[[], list[str]]) -> None:
        super().__init__()
        self.limits: dict[str, Limit] = {}
        self._dragging = False
        self.border = QCheckBox(Filters.model_fields["exclude_border"].title or "")
        self.add = Choice(
            lambda: [("Add a limit on ...", None), *((name, name) for name in numeric())],
            tooltip=wrapped("Leave out the regions that lie outside a range of this column."),
        )
        parts = self.border, self.add.native
        self._rows = box(QVBoxLayout(self), *parts, margins=(0, 4, 0, 4), gap=3)
        self.border.clicked.connect(self._ask)
        self.add.changed.connect(self._chosen)

    def clear(self) -> None:
        for name in list(self.limits):
            self._drop(name)

    def show_filters(self, filters: Filters, columns: Mapping[str, Array]) -> None:
        """`columns` are those of all regions, before any filter."""
        self.border.setChecked(filters.exclude_border)
        self.add.reset_choices()
        for name in (*filters.minimum, *filters.maximum):
            self._row(name)
        for name, row in self.limits.items():
            values = columns.get(name, np.zeros(0))
            row.show_range(values, filters.minimum.get(name), filters.maximum.get(name))

    def filters(self) -> Filters:
        ends: list[dict[str, float]] = [{}, {}]
        for name, row in self.limits.items():
            for limits, field in zip(ends, row.fields, strict=True):
                if text := field.text().strip():
                    limits[name] = _number(text, name)
        return Filters.of(exclude_border=self.border.isChecked(), minimum=ends[0], maximum=ends[1])

    def _row(self, name: str) -> None:
        if name not in self.limits:
            row = self.limits[name] = Limit(name)
            self._rows.insertWidget(self._rows.count() - 1, row)
            row.changed.connect(self._ask)
            row.dragged.connect(partial(self._drag, row))
            row.slider.sliderReleased.connect(self._released)
            row.removed.connect(partial(self._remove, name))

    def _chosen(self, name: str | None) -> None:
        if name is not None:
            self.add.value = None
            self._row(name)
            self._ask()

    def _remove(self, name: str) -> None:
        self._drop(name)
        self._ask()

    def _drop(self, name: str) -> None:
        row = self.limits.pop(name)
        row.blockSignals(True)  # a field that loses the focus would ask for its limit
        row.hide()
        row.deleteLater()

    def _ask(self) -> None:
        self._dragging = False
        self.asked.emit(self.filters, False)

    def _drag(self, row: Limit) -> None:
        going_on, self._dragging = self._dragging, row.slider.isSliderDown()
        self.asked.emit(self.filters, going_on)

    def _released(self) -> None:
        self._dragging = False


def _number(text: str, name: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise ValueError(f"A limit on {name} must be a number such as 12.5, not {text}.")
