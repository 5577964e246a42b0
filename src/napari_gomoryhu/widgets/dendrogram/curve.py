"""The number of regions against the height, over the whole hierarchy, with its plateaus."""

from typing import Any

import numpy as np
from qtpy.QtCore import QLineF, QRectF, Qt, Signal
from qtpy.QtGui import QPainter, QPen, QRegion
from qtpy.QtWidgets import QWidget

from ...arrays import Floats
from ...hierarchy.partitions import Hierarchy
from ..docks.forms import wrapped
from .drawing import ACCENT, ink, polygon

# On a plateau the count rises by at most the share `_LEVEL`, over `_NARROWEST` of the axis or more.
_LEVEL, _NARROWEST, _MOST_PLATEAUS = 0.05, 0.05, 3
# Past this share of the leaves, the count levels off only because the tree runs out of cuts.
_FINEST = 0.75


def places(hierarchy: Hierarchy) -> Floats:
    """Return where each K begins, from 0 to 1, and a last entry of 1.

    It goes by log height. Heights can span thirty decades, so those far from the default level are
    compressed.
    """
    heights, k = hierarchy.height[1:], max(hierarchy.default_k, 1) - 1
    logs = np.log(heights.clip(heights.min(where=heights > 0, initial=heights[-1] or 1)))
    near = np.ptp(logs[k // 2 : 2 * k + 2]) or 1.0
    x = np.arcsinh(2 * (logs - logs[k]) / near)
    return np.r_[0, 0.96 * (x - x[0]) / (np.ptp(x) or 1), 1]


def plateaus(x: Floats) -> list[tuple[int, int]]:
    """Return the first K and the one past the last, of the widest plateaus in `places`."""
    first = np.arange(len(x) - 1)
    stop = (first * (1 + _LEVEL)).astype(int) + 1
    width = np.where(stop < _FINEST * len(first) + 2, x.take(stop, mode="clip") - x[:-1], 0)
    found: list[tuple[int, int]] = []
    while len(found) < _MOST_PLATEAUS and width[k := int(width.argmax())] >= _NARROWEST:
        found.append((k, int(stop[k])))
        width[(first < stop[k]) & (stop > k)] = 0
    return found


class CountCurve(QWidget):
    """Drag to move the line anywhere. A click on a plateau goes to its most stable K."""

    dragged = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.k = 0
        self.setFixedHeight(4 * self.fontMetrics().height() + 4)
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.setToolTip(
            wrapped(
                "K against the height of the line. Where it is shaded, the regions hardly depend "
                "on the height: click there to choose that level."
            )
        )
        self.show_tree(None)

    def show_tree(self, hierarchy: Hierarchy | None) -> None:
        self._x = x = places(hierarchy) if hierarchy else np.zeros(1)
        self._default_k = max(hierarchy.default_k, 1) if hierarchy else 1
        spans = plateaus(x) if hierarchy else []
        self._plateaus = {a + int(np.diff(x[a : b + 1]).argmax()): (x[a], x[b]) for a, b in spans}
        self.setHidden(hierarchy is None)

    def move_line(self, k: int) -> None:
        self.k = k
        self.update()

    def paintEvent(self, event: Any) -> None:
        width, height = self.width(), self.height() - 2
        columns = np.arange(width)
        rises = np.log1p(self._k_at(columns) / self._default_k)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), ink(self, 0.05))
            captioned = QRegion()
            for k, (left, right) in self._plateaus.items():
                band = QRectF(left * width + 1, 0, (right - left) * width - 2, self.height())
                painter.fillRect(band, ink(self, 0.12))
                painter.setPen(ink(self, 0.9))
                high = rises[int(band.center().x())] > 0.6 * rises[-1]
                side = Qt.AlignmentFlag.AlignBottom if high else Qt.AlignmentFlag.AlignTop
                flags = Qt.AlignmentFlag.AlignHCenter | side
                caption = painter.boundingRect(band, flags, f"{k:,}").adjusted(-2, 0, 2, 0)
                if not captioned.intersects(caption.toRect()):  # the widest plateau comes first
                    painter.drawText(caption, flags, f"{k:,}")
                    captioned = captioned.united(caption.toRect())
            painter.setPen(ink(self, 0.6))
            corner = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom
            painter.drawText(self.rect().adjusted(0, 0, -3, 0), corner, "K by height")
            painter.setPen(ink(self, 0.9))
            y = height - (height - 2) * rises / rises[-1]
            painter.drawPolyline(polygon(*np.c_[columns, y].tolist()))
            painter.setPen(QPen(ACCENT, 2))
            at = width * self._x[self.k : self.k + 2].mean()
            painter.drawLine(QLineF(at, 0, at, self.height()))

    def mousePressEvent(self, event: Any) -> None:
        at = event.position().x() / self.width()
        stable = (k for k, (left, right) in self._plateaus.items() if left <= at < right)
        self.dragged.emit(next(stable, int(self._k_at(event.position().x()))))

    def mouseMoveEvent(self, event: Any) -> None:
        self.dragged.emit(int(self._k_at(event.position().x())))

    def _k_at(self, column: Any) -> Any:
        k = np.searchsorted(self._x, column / self.width(), "right") - 1
        return k.clip(1, len(self._x) - 2)
