"""What the mouse does in a dendrogram."""

from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, Qt, Signal

from ...arrays import Bools, Floats
from .canvas import Canvas

_REACH_PIXELS = 5
_ZOOM_PER_NOTCH = 1.4
_NARROWEST = np.array([1e-6, 1e-4])


class Dendrogram(Canvas):
    """Drag the line, drag elsewhere to pan, scroll to zoom, double-click a branch to collapse it.

    `hovered` and `clicked` carry a branch's run of leaves, or `None`.
    """

    dragged = Signal(int)
    hovered = Signal(object)
    clicked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setMouseTracking(True)
        self._pressed: QPointF | None = None
        self._grabbed: Floats = np.zeros(2)
        self._gesture = ""

    def run_at(self, point: QPointF) -> slice | None:
        """Return the leaves of the branch that is drawn nearest to a point, if any is near."""
        if self.tree is None:
            return None
        sketch = self.sketch(self.tree)
        x, y, top = self.to_x(sketch.x), self.to_y(sketch.y), self.to_y(sketch.top)
        joint = np.where(sketch.above < 0, x, x[sketch.above])
        stem = np.hypot(x - point.x(), np.clip(point.y(), top, y) - point.y())
        along = np.clip(point.x(), np.minimum(x, joint), np.maximum(x, joint))
        distance = np.minimum(stem, np.hypot(along - point.x(), top - point.y()))
        nearest = distance.argmin()
        run = slice(int(sketch.start[nearest]), int(sketch.stop[nearest]))
        return run if distance[nearest] <= 2 * _REACH_PIXELS else None

    def toggle(self, run: slice) -> None:
        """Collapse a branch, or open a collapsed one."""
        if self.tree and (cut := self.tree.first_cut(run)):
            self.tree.toggle(cut)
            self.update()

    def show_all(self) -> None:
        """Open every branch and zoom out."""
        for cut in list(self.tree.collapsed) if self.tree else []:
            self.tree.toggle(cut)  # type: ignore[union-attr]
        self._look(np.zeros(2), np.ones(2))

    def bring_into_view(self, leaves: Bools, zoom: bool = False) -> None:
        """Pan to some leaves unless they are in view, or zoom in on them."""
        if self.tree is None or not leaves[: len(self.tree.y)].any():
            return
        places = np.flatnonzero(leaves[self.tree.branches.order])
        left, right = self.tree.edges[[places[0], places[-1] + 1]]
        if zoom or right < self.view[0, 0] or left > self.view[0, 1]:
            size = np.ptp(self.view, axis=1)
            size[0] = 3 * (right - left) if zoom else size[0]
            self._look(np.array([(left + right - size[0]) / 2, self.view[1, 0]]), size)

    def mousePressEvent(self, event: Any) -> None:
        if self.tree and event.button() == Qt.MouseButton.LeftButton:
            self._pressed, self._grabbed = event.position(), self.from_screen(event.position())
            self._gesture = "line" if self._holds_line(event.position()) else "click"

    def mouseMoveEvent(self, event: Any) -> None:
        point = event.position()
        if self._pressed is None or self.tree is None:
            on_line = self._holds_line(point)
            self.setCursor(Qt.CursorShape.SizeVerCursor if on_line else Qt.CursorShape.ArrowCursor)
            self.hovered.emit(None if on_line else self.run_at(point))
        elif self._gesture == "line":
            self.dragged.emit(self.tree.k_at(self.from_screen(point)[1]))
        elif self._gesture == "pan" or (point - self._pressed).manhattanLength() > _REACH_PIXELS:
            self._gesture = "pan"
            corner = self.view[:, 0] + self._grabbed - self.from_screen(point)
            self._look(corner, np.ptp(self.view, axis=1))

    def mouseReleaseEvent(self, event: Any) -> None:
        if self._gesture == "click":
            self.clicked.emit(self.run_at(event.position()))
        elif self._gesture == "line" and event.position().x() < self.plot.left():
            self.mouseMoveEvent(event)
        self._pressed, self._gesture = None, ""

    def mouseDoubleClickEvent(self, event: Any) -> None:
        if run := self.run_at(event.position()):
            self.toggle(run)
        else:
            self.show_all()

    def wheelEvent(self, event: Any) -> None:
        point, turn = event.position(), event.angleDelta()
        vertical = bool(event.modifiers()) or point.x() < self.plot.left()
        size, anchor = np.ptp(self.view, axis=1), self.from_screen(point)
        wanted = size.copy()
        wanted[int(vertical)] *= _ZOOM_PER_NOTCH ** (-(turn.y() or turn.x()) / 120)
        wanted = wanted.clip(_NARROWEST, 1)
        self._look(anchor - (anchor - self.view[:, 0]) * wanted / size, wanted)

    def leaveEvent(self, event: Any) -> None:
        self.hovered.emit(None)

    def _holds_line(self, point: QPointF) -> bool:
        """The axis, too, is a handle on the line."""
        if self.tree is None:
            return False
        near = abs(self.to_y(self.tree.line(self.k)) - point.y()) <= _REACH_PIXELS
        return bool(near or point.x() < self.plot.left())

    def _look(self, corner: Floats, size: Floats) -> None:
        size = size.clip(_NARROWEST, 1)
        corner = corner.clip(0, 1 - size)
        self.view = np.c_[corner, corner + size]
        self.update()
