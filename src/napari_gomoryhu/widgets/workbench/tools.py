"""What clicks, strokes and keys do in the image."""

from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from napari.utils.key_bindings import coerce_keybinding
from qtpy.QtWidgets import QAbstractSpinBox, QApplication, QComboBox, QLineEdit, QMainWindow

from ...arrays import Ints
from ...editing.numbering import label_of
from . import actions
from .classes import name_class
from .cutting import Cutter
from .picking import Point, label_at, line, point_at
from .session import Session

HINTS = {
    "Select": "Point and press S to split, J to merge, D to delete, A to add.",
    "Split": "Click the part to split off, or Shift-drag from one part's middle to the other's. "
    "Key: S.",
    "Merge": "Click two regions, or Shift-drag across several to link them for good. Key: J.",
    "Delete": "Click a region or the cross of a link, or Shift-drag across regions. Key: D.",
    "Add": "Click the middle of a missed object. Key: A.",
    "Class": "Click what belongs in the chosen class, or Shift-drag across regions. Key: C.",
    "Min cut": "Click two points to see the exact minimum cut between them.",
}
_STROKE_TOOLS = ("Select", "Split", "Merge", "Delete", "Class")
_ANSWERS = {"Y": True, "N": False}
_HISTORY = {"Control-Z": actions.undo, "Control-Shift-Z": actions.redo}
_CLICK_PIXELS = 4


def leave_text_field() -> None:
    """Take the keys from a field that was typed in, which would swallow them."""
    for window in QApplication.topLevelWidgets():
        field = window.focusWidget() if isinstance(window, QMainWindow) else None
        if isinstance(field, QAbstractSpinBox | QLineEdit | QComboBox):
            field.clearFocus()


class Tools:
    """Listens to the viewer's mouse and the layer's keys until it is closed.

    A plain drag still pans, and napari's own brushes keep the mouse while they are chosen.
    """

    def __init__(
        self, session: Session, class_name: Callable[[], str | None], answer: Callable[[bool], None]
    ) -> None:
        self.session, self.cutter, self._class_name = session, Cutter(session), class_name
        self.tool = "Select"
        self._first: Ints | None = None
        self._mouse: Any = None
        self._zoom_callbacks: list[Any] = []
        viewer, layer = session.viewer, session.layer
        viewer.mouse_move_callbacks.append(self._moved)
        viewer.mouse_drag_callbacks.append(self._pressed)
        viewer.events.mouse_over_canvas.connect(self._crossed_edge)
        self._keys: dict[str, Callable[[], str]] = {
            "S": lambda: actions.split(session, self._targets(), self._point()),
            "J": lambda: actions.merge(session, sorted({*session.selection, *self._targets()})),
            "D": lambda: actions.delete(session, self._targets(), self._point()),
            "A": lambda: actions.add(session, self._point()),
            "C": lambda: name_class(session, class_name(), self._targets(), self._point()),
        }
        for key in self._keys:
            layer.bind_key(key, partial(self._key, key), overwrite=True)
        for key, accept in _ANSWERS.items():
            layer.bind_key(key, lambda _, accept=accept: answer(accept), overwrite=True)
        for key, step in _HISTORY.items():
            call = partial(session.attempt, partial(step, session))
            layer.bind_key(key, lambda _, call=call: call(), overwrite=True)
        self._cancel_polygon = layer.class_keymap.get(coerce_keybinding("Escape"))
        layer.bind_key("Escape", self._escape, overwrite=True)

    def choose(self, tool: str) -> None:
        self.tool = tool
        self._forget()
        # Two quick clicks of a tool are two edits, not napari's zoom.
        callbacks = self.session.viewer.mouse_double_click_callbacks
        if self._clicked_again in callbacks:
            callbacks.remove(self._clicked_again)
            callbacks.extend(self._zoom_callbacks)
        if tool != "Select":
            self._zoom_callbacks = list(callbacks)
            callbacks[:] = [self._clicked_again]

    def close(self) -> None:
        self.choose("Select")
        self.cutter.close()
        viewer = self.session.viewer
        viewer.mouse_move_callbacks.remove(self._moved)
        viewer.mouse_drag_callbacks.remove(self._pressed)
        viewer.events.mouse_over_canvas.disconnect(self._crossed_edge)
        for key in (*self._keys, *_ANSWERS, *_HISTORY, "Escape"):
            self.session.layer.bind_key(key, None, overwrite=True)

    @property
    def _has_mouse(self) -> bool:
        return all(layer.mode == "pan_zoom" for layer in self.session.viewer.layers.selection)

    def _pointer(self) -> Any:
        """Return where the mouse last was, in the slice that is shown now."""
        dims = self.session.viewer.dims
        if self._mouse is None or self._mouse.dims_displayed != list(dims.displayed):
            return None
        for axis in dims.not_displayed:
            self._mouse.position[axis] = dims.point[axis]
        return self._mouse

    def _point(self) -> Point | None:
        session, pointer = self.session, self._pointer()
        return pointer and point_at(session.layer, session.viewer.dims, pointer)

    def _region(self) -> int:
        """Return the id of the region under the mouse, or 0."""
        session, pointer = self.session, self._pointer()
        label = label_at(session.layer, session.viewer.dims, pointer) if pointer else 0
        if label and session.edits.state.numbering.repeats and (point := self._point()):
            return int(session.id_of_leaf[session.edits.leaves_at(point)[0]])
        return label

    def _targets(self) -> list[int]:
        """Keys act on the region under the mouse, or on a selection that it is part of."""
        region, selection = self._region(), self.session.selection
        if region:
            return selection if region in selection else [region]
        return selection

    def _note(self, event: Any) -> None:
        self._mouse = SimpleNamespace(
            position=np.array(event.position),
            view_direction=event.view_direction,
            dims_displayed=list(event.dims_displayed),
        )

    def _moved(self, viewer: Any, event: Any) -> None:
        self._note(event)
        if not event.is_dragging:
            self.session.hover_region(self._region() if self._has_mouse else 0)

    def _crossed_edge(self, event: Any) -> None:
        if event.value:
            leave_text_field()
        else:
            self._mouse = None
            self.session.hover(None)

    def _key(self, key: str, layer: Any) -> None:
        if self.session.attempt(self._keys[key]):
            self.session.deselect()

    def _escape(self, layer: Any) -> None:
        self._forget()
        self.session.stepper.stop()
        self.session.deselect()
        self.session.said.emit(HINTS[self.tool])
        if self._cancel_polygon:
            self._cancel_polygon(layer)

    def _forget(self) -> None:
        self._first = None
        self.cutter.clear()

    def _pressed(self, viewer: Any, event: Any) -> Iterator[None]:
        if event.button != 1 or not self._has_mouse:
            return
        self._note(event)
        shift, start, point = "Shift" in event.modifiers, np.array(event.pos), self._point()
        drawing = shift and self.tool in _STROKE_TOOLS and viewer.dims.ndisplay == 2
        stroke, dragged = [np.array([point])] if point else [], False
        yield
        while event.type == "mouse_move":
            dragged |= bool(np.abs(event.pos - start).max() > _CLICK_PIXELS)
            if drawing and (point := point_at(self.session.layer, viewer.dims, event)):
                stroke.append(line(stroke[-1][-1] if stroke else point, point))
                self.session.highlight.mark(np.concatenate(stroke))
            yield
        if self._pressed in viewer.mouse_drag_callbacks and (drawing or not dragged):
            self._use(np.concatenate(stroke if dragged else stroke[:1]) if stroke else None, shift)

    def _clicked_again(self, viewer: Any, event: Any) -> None:
        self._note(event)
        if self._has_mouse and (point := self._point()):
            self._use(np.array([point]), False)

    def _use(self, points: Ints | None, shift: bool) -> None:
        session = self.session
        ids = []
        if points is not None:
            session.edits.flush()
            ids = session.ids_in(session.edits.leaves_at(points))
        if self.tool == "Select":
            session.select(set(ids) ^ set(session.selection if shift else ()))
            if len(session.selection) == 1:
                session.layer.selected_label = label_of(session.selection[0])  # for napari's brush
        elif points is not None:
            first = self._first
            self._forget()
            session.attempt(partial(self._apply, first, points, ids))

    def _apply(self, first: Ints | None, points: Ints, ids: list[int]) -> str:
        session, tool = self.session, self.tool
        click = tuple(points[0].tolist()) if np.all(points == points[0]) else None
        if tool == "Add":
            return actions.add(session, click)
        if tool == "Delete":
            return actions.delete(session, ids, click)
        if tool == "Class":
            return name_class(session, self._class_name(), ids, click)
        if not ids and tool != "Min cut":
            raise ValueError("That is the background, not a region.")
        if tool == "Split" and click:
            return actions.split(session, ids, click)
        if tool == "Split":
            return self.cutter.part(points[:1], points[-1:])
        if not click:
            return actions.must_link(session, points)
        if first is None:
            self._first = points
            session.pin(None, points)
            return "Now the second one. Esc cancels."
        if tool == "Min cut":
            return self.cutter.between(tuple(first[0].tolist()), click)
        both = session.ids_in(session.edits.leaves_at(np.concatenate([first, points])))
        if len(both) < 2:
            raise ValueError("A merge needs two different regions.")
        return actions.merge(session, both)
