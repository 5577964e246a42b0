"""One plane through the point that the viewer's sliders stand at."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from qtpy.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from qtpy.QtGui import QColor, QPainter
from qtpy.QtWidgets import QSizePolicy, QToolButton, QWidget

from ...arrays import Array, Floats
from ..qt import rgb_image
from . import gestures
from .rendering import render, volumes, with_selection

# By the axis that a pane looks along: its two names, the sides left, right, top and bottom of a
# scan, and the colour of its frame and of its line in the other panes.
_PLANES = {
    -3: ("XY", "Axial", "RLAP", "#56b4e9"),
    -2: ("XZ", "Coronal", "RLSI", "#009e73"),
    -1: ("YZ", "Sagittal", "APSI", "#e69f00"),
}
_MOST_SAMPLES, _GAP_PIXELS = 400, 7
_ZOOM_PER_NOTCH, _MOST_ZOOM = 1.3, 30.0


class Pane(QWidget):
    """Shows the plane across one of the viewer's last three axes, and takes the mouse in it.

    Attributes
    ----------
    anatomical
        Whether the viewer holds a scan that is shown head up, with the letters of its sides.
    """

    def __init__(self, viewer: Any, normal: int) -> None:
        super().__init__()
        self.viewer, self.normal, self.anatomical = viewer, normal, False
        rows, columns = (axis for axis in _PLANES if axis != normal)
        self.plane = rows, columns
        self._zoom, self._focus = 1.0, np.zeros(2)
        self._picture: tuple[Any, Array] | None = None
        self._stroke: tuple[gestures.Mouse, Iterator[None]] | None = None
        self._turned = 0
        self.title = QToolButton(self)
        self.title.setStyleSheet(f"color: {_PLANES[normal][-1]}; background: none; padding: 0")
        self.title.setToolTip("Turn the large view to this plane.")
        self.title.setCursor(Qt.CursorShape.PointingHandCursor)
        self.title.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.title.clicked.connect(self.enlarge)
        self.setMinimumSize(80, 80)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def sizeHint(self) -> QSize:
        # napari docks the planes at the side at first, and that column would keep their width.
        return QSize(self.minimumWidth(), 230)

    def outdate(self, anatomical: bool) -> None:
        self._picture, self.anatomical = None, anatomical
        self.title.setText(_PLANES[self.normal][anatomical])
        self.title.adjustSize()
        self.update()

    def to_screen(self, position: Any) -> QPointF:
        centre, step = self._view()
        row, column = (np.take(position, self.plane) - centre) / step
        return QPointF(self.width() / 2 + column, self.height() / 2 + row)

    def to_world(self, point: QPointF) -> Floats:
        centre, step = self._view()
        position = np.array(self.viewer.dims.point, float)
        offset = point.y() - self.height() / 2, point.x() - self.width() / 2
        position[list(self.plane)] = centre + step * offset
        return position

    def _view(self) -> tuple[Floats, Floats]:
        """Return the middle of the pane in the world, and a screen pixel's signed size."""
        low, high, voxel = np.array(self.viewer.dims.range)[list(self.plane)].T
        size = np.array([self.height(), self.width()])
        step = np.max((high - low + voxel) / size) / self._zoom
        slack = np.maximum((high - low + voxel - step * size) / 2, 0)
        middle = (low + high) / 2
        down = -1 if self.anatomical and self.normal != -3 else 1  # the head is up
        return self._focus.clip(middle - slack, middle + slack), step * np.array([down, 1])

    def _pixels(self) -> Array:
        """Render the pane, unless only the crosshair has moved in it."""
        coarseness = max(self.width() / _MOST_SAMPLES, self.height() / _MOST_SAMPLES, 1)
        shape = round(self.height() / coarseness), round(self.width() / coarseness)
        corner = self.to_world(QPointF(coarseness / 2, coarseness / 2))
        down, across = np.eye(len(corner))[list(self.plane)] * coarseness * self._view()[1][:, None]
        key = *corner, *down, *shape
        plane = np.c_[corner, down, across]
        if self._picture is None or self._picture[0] != key:
            self._picture = key, render(self.viewer, plane, shape)
        return with_selection(self._picture[1], self.viewer, plane)

    def paintEvent(self, event: Any) -> None:
        sides, colour = _PLANES[self.normal][2:]
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor("black"))
            if volumes(self.viewer):
                painter.drawImage(QRectF(self.rect()), rgb_image(self._pixels()))
                self._draw_crosshair(painter)
            painter.setPen(QColor(colour))
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            box, flag = self.rect().adjusted(4, 1, -4, -1), Qt.AlignmentFlag
            painter.setPen(QColor("white"))
            middle, centre = flag.AlignVCenter, flag.AlignHCenter
            left, right = flag.AlignLeft | middle, flag.AlignRight | middle
            places = left, right, centre, flag.AlignBottom | centre
            for place, letter in zip(places, sides * self.anatomical, strict=False):
                painter.drawText(box, place, letter)

    def _draw_crosshair(self, painter: QPainter) -> None:
        """Leave a gap in the middle, where a small lesion would be hidden."""
        at, far = self.to_screen(self.viewer.dims.point), self.width() + self.height()
        for axis, way in zip(self.plane, (QPointF(1, 0), QPointF(0, 1)), strict=True):
            colour = QColor(_PLANES[axis][-1])
            colour.setAlphaF(0.7)
            painter.setPen(colour)
            for side in (way, -way):
                painter.drawLine(QLineF(at + side * _GAP_PIXELS, at + side * _MOST_ZOOM * far))

    def mousePressEvent(self, event: Any) -> None:
        viewer, layer = self.viewer, self.viewer.layers.selection.active
        if self._stroke or not volumes(viewer):
            return
        point, shown = event.position(), list(viewer.dims.displayed)
        shift = ("Shift",) * bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        mouse = gestures.Mouse(np.array([point.x(), point.y()]), self.to_world(point), shift, shown)
        if event.button() == Qt.MouseButton.LeftButton and gestures.has_brush(layer):
            stroke = gestures.paint(viewer, layer, self.plane, mouse)
        else:
            stroke = self._point(mouse, event.button() == Qt.MouseButton.LeftButton)
        self._stroke = mouse, stroke
        next(stroke, None)

    def mouseMoveEvent(self, event: Any) -> None:
        self._advance("mouse_move", event.position())

    def mouseReleaseEvent(self, event: Any) -> None:
        try:
            self._advance("mouse_release", event.position())
        finally:
            self._stroke = None

    def wheelEvent(self, event: Any) -> None:
        dims, turn = self.viewer.dims, event.angleDelta().y()
        if not volumes(self.viewer):
            return
        if event.modifiers():
            self._zoom = min(max(self._zoom * _ZOOM_PER_NOTCH ** (turn / 120), 1), _MOST_ZOOM)
            self._focus = np.take(dims.point, self.plane)
            self.update()
        else:
            notches, self._turned = divmod(self._turned + turn, 120)  # a touchpad sends fractions
            dims.set_current_step(self.normal, dims.current_step[self.normal] + notches)

    def enlarge(self) -> None:
        """Turn napari's canvas to this plane."""
        if volumes(self.viewer):
            dims = self.viewer.dims
            last = (axis + dims.ndim for axis in (self.normal, *self.plane))
            dims.ndisplay, dims.order = 2, (*range(dims.ndim - 3), *last)

    def follow(self) -> None:
        """Redraw the crosshair, and pan to it if it has left the pane."""
        if volumes(self.viewer) and not self._stroke:
            point = self.viewer.dims.point
            if not QRectF(self.rect()).contains(self.to_screen(point)):
                self._focus = np.take(point, self.plane)
        self.update()

    def _advance(self, kind: str, point: QPointF) -> None:
        if self._stroke:
            mouse, stroke = self._stroke
            mouse.type, mouse.pos = kind, np.array([point.x(), point.y()])
            mouse.position = self.to_world(point)
            next(stroke, None)

    def _point(self, mouse: gestures.Mouse, with_tools: bool) -> Iterator[None]:
        """Move the crosshair first, as the tools act in the slice that napari shows."""
        dims = self.viewer.dims
        usable = with_tools and dims.ndisplay == 2
        tools = gestures.use_tools(self.viewer, mouse) if usable else iter(())
        while True:
            if mouse.type == "mouse_press" or not mouse.modifiers:
                move_crosshair(dims, mouse.position)
            next(tools, None)
            yield


def move_crosshair(dims: Any, position: Any) -> None:
    """Move the sliders to the voxel nearest a position."""
    low, _, step = np.array(dims.range).T
    dims.current_step = tuple(np.floor((position - low) / step + 0.5).astype(int).tolist())
