"""The three panes, kept in step with the viewer's sliders and layers."""

import inspect
from collections.abc import Iterator
from typing import Any

from napari.components import ViewerModel
from napari.layers import Image, Labels
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QDockWidget, QGridLayout, QLabel, QMainWindow, QSizePolicy, QWidget

from ..docks.forms import wrapped
from .anatomy import describe_point, keep_upright, scan_layer
from .pane import Pane, move_crosshair
from .rendering import level_of, volumes
from .selection import SELECTION

_HINT = (
    "Click to move the crosshair and use the chosen tool or brush; right-click only moves it. "
    "Scroll through the slices, or with Ctrl to zoom. Click a plane's name to see it large."
)
_LOOKS = (
    *("set_data", "paint", "labels_update", "visible", "opacity", "blending", "colormap"),
    *("contrast_limits", "gamma", "scale", "translate", "affine", "rotate", "units"),
)


class Views(QWidget):
    """Axial, coronal and sagittal planes, or XY, XZ and YZ, through one point."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        self.viewer: Any = inspect.unwrap(napari_viewer)
        self.panes = [Pane(self.viewer, normal) for normal in (-3, -2, -1)]
        self.status = QLabel()
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.status.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.status.setToolTip(wrapped(_HINT))
        layout = QGridLayout(self)
        layout.setContentsMargins(2, 2, 2, 2)
        layout.setSpacing(2)
        for column, pane in enumerate(self.panes):
            layout.addWidget(pane, 0, column)
        layout.addWidget(self.status, 1, 0, 1, 3)
        self._links: list[tuple[Any, Any]] = []
        self._placed = False

    def showEvent(self, event: Any) -> None:
        if not self._placed:
            self._placed = True
            QTimer.singleShot(0, self._move_under_canvas)
        keep_upright(self.viewer)
        self._connect()

    def hideEvent(self, event: Any) -> None:
        self._disconnect()

    def _move_under_canvas(self) -> None:
        """napari puts a plugin's dock on the right, where there is no room for three planes."""
        dock, window = self.parentWidget(), self.window()
        if isinstance(dock, QDockWidget) and isinstance(window, QMainWindow):
            window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
            window.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
            window.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, dock)
            window.resizeDocks([dock], [self.sizeHint().height()], Qt.Orientation.Vertical)
            QTimer.singleShot(0, self.viewer.fit_to_view)  # the canvas has shrunk

    def _connect(self) -> None:
        self._disconnect()
        layers = self.viewer.layers
        self._links = [
            (self.viewer.dims.events.point, self._moved),
            (SELECTION.changed, self._selected),
            *((layers.events[name], self._connect) for name in ("inserted", "removed", "moved")),
        ]
        for events in (layer.events for layer in layers if isinstance(layer, Image | Labels)):
            self._links += [(events[name], self._changed) for name in _LOOKS if name in events]
        for event, callback in self._links:
            event.connect(callback)
        self.viewer.mouse_drag_callbacks.append(self._pressed)
        self._changed()

    def _disconnect(self) -> None:
        if self._links:
            self.viewer.mouse_drag_callbacks.remove(self._pressed)
        while self._links:
            event, callback = self._links.pop()
            event.disconnect(callback)

    def _pressed(self, viewer: Any, event: Any) -> Iterator[None]:
        """A click in napari's canvas moves the crosshair too."""
        position = event.position
        yield
        if event.type == "mouse_release" and viewer.dims.ndisplay == 2 < viewer.dims.ndim:
            move_crosshair(viewer.dims, position)

    def _changed(self) -> None:
        for pane in self.panes:
            pane.outdate(scan_layer(self.viewer) is not None)
        self._moved()

    def _selected(self) -> None:
        for pane in self.panes:
            pane.update()

    def _moved(self) -> None:
        shown = volumes(self.viewer)
        text = describe_point(self.viewer) if shown else "Open a volume to see it in three planes."
        if any(level_of(layer) is None for layer in shown):
            text += "   Lazy layers without a small level are left out."
        self.status.setText(text)
        for pane in self.panes:
            pane.follow()
