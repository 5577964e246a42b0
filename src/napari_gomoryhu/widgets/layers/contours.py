"""A Shapes layer that outlines the current slice of a Labels layer, and is never out of date.

napari takes about 0.3 ms over each shape. So the outlines vanish the moment the labels or the slice
change, and once things are quiet they are traced in a thread and handed over a few at a time.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer, Shapes

from ...arrays import Floats
from ...measurement.contours import trace
from ...runtime.jit import interpreting
from ..jobs.stepper import Stepper, Steps, in_thread
from .placing import add_beside, placement_of
from .transforms import levels_of
from .view import displayed_axes, visible_window

_QUIET_MS = 300
_BATCH_RINGS, _BATCH_POINTS = 100, 8_000
# Past these, only the part in view is outlined.
_MAX_PIXELS, _MAX_RINGS, _MAX_POINTS = 2**23, 4_000, 200_000
# napari would compile these for seconds before its first shape. As Python they cost little.
_NAPARI_KERNELS = "create_box_from_bounding", "remove_path_duplicates"

_OUTLINES: list["Outlines"] = []


def show_contours(viewer: ViewerModel, labels: Labels) -> Shapes:
    """Outline a Labels layer from now on, with a closed path for each part and each hole."""
    outlines = outlines_of(labels) or Outlines(viewer, labels)
    outlines.want(True)
    return outlines.shapes


def outlines_of(layer: Layer) -> "Outlines | None":
    """Find what keeps these labels outlined, or these shapes up to date."""
    return next((each for each in _OUTLINES if layer in (each.labels, each.shapes)), None)


def hide(layer: Layer) -> None:
    """Hide any layer. Contours then stay hidden, even if they were about to reappear."""
    if (outlines := outlines_of(layer)) and layer is outlines.shapes:
        outlines.want(False)
    else:
        layer.visible = False


class Outlines:
    """Keeps shapes in step with labels, until either is deleted or someone edits the shapes."""

    def __init__(self, viewer: ViewerModel, labels: Labels) -> None:
        self.viewer, self.labels = viewer, labels
        self._name = f"{labels.name} contours"
        empty = {"ndim": labels.ndim, "features": {"label": np.empty(0, int)}}
        with interpreting(*_NAPARI_KERNELS):
            self.shapes = add_beside(
                viewer, labels, Shapes, None, self._name, visible=False, opacity=1, **empty
            )

        self._wanted, self._writing, self._cropped = False, False, False
        self._drawn: tuple[Any, Any] | None = None
        self._stepper = Stepper()
        own, dims, camera = labels.events, viewer.dims.events, viewer.scene.camera.events
        followed: dict[Any, list[Any]] = {
            self._moved: [own.scale, own.translate, own.rotate, own.shear, own.affine, own.units],
            self._check: [own.set_data, own.visible, dims.point],
            self._outdate: [own.paint, own.labels_update, own.data],
            self._turned: [dims.ndisplay, dims.order],
            self._panned: [camera.center, camera.zoom],
            self._removed: [viewer.layers.events.removed],
            self._edited: [self.shapes.events.data],
            self._toggled: [self.shapes.events.visible],
        }
        self._links = [(event, call) for call, events in followed.items() for event in events]
        for event, callback in self._links:
            event.connect(callback, position="first")
        _OUTLINES.append(self)

    @property
    def settled(self) -> bool:
        """Whether the shapes are those of the labels on screen."""
        return self._drawn is not None

    def want(self, wanted: bool) -> None:
        self._wanted = wanted
        self._outdate()
        self._stepper.start(self._update())  # there is no gesture to wait out

    def _update(self) -> Steps:
        if not self.settled and self._wanted and self.viewer.dims.ndisplay == 2:
            yield from self._redraw()
        if self.settled:
            self._check()

    def _redraw(self) -> Steps:
        data, dims = levels_of(self.labels)[0], self.viewer.dims
        plane = displayed_axes(self.labels, dims)
        whole, state = self._slice(), self._state()
        found = None
        for window in (whole, tuple(visible_window(self.labels, dims))):
            shape = [window[axis].stop - window[axis].start for axis in plane]
            if math.prod(shape) <= _MAX_PIXELS:
                tracing = yield from in_thread(_rings, data[window], shape)
                if found := tracing.result():
                    break
        rings, owners = found or ([], [])
        self._cropped = window is not whole
        self._rename(" (in view)" * self._cropped if found else " (too many: zoom in)")
        self._set(data=[])
        yield
        corner = np.array([span.start for span in window], float)
        for batch in _batches(rings):
            self._add([corner + ring @ np.eye(len(corner))[plane] for ring in batch], max(shape))
            yield
        self._set(features={"label": np.array(owners, int)}, visible=True)
        self._drawn = state

    def _slice(self) -> tuple[slice, ...]:
        plane = displayed_axes(self.labels, self.viewer.dims)
        spans = visible_window(self.labels, self.viewer.dims)
        shape = self.labels.data.shape
        return tuple(slice(0, shape[i]) if i in plane else span for i, span in enumerate(spans))

    def _state(self) -> tuple[Any, Any]:
        """Note which slice is shown, and what it holds."""
        data, window = levels_of(self.labels)[0], self._slice()
        return window, data[window].copy() if isinstance(data, np.ndarray) else id(data)

    def _check(self) -> None:
        """napari announces redraws that change nothing, and no changes to a hidden layer."""
        if self._drawn is None:
            self._outdate()
            return
        data, (window, content) = levels_of(self.labels)[0], self._drawn
        now = data[window] if isinstance(data, np.ndarray) else id(data)
        if window != self._slice() or not np.array_equal(now, content):
            self._outdate()
        elif not self.labels.visible:
            self._stepper.start(self._update(), _QUIET_MS)

    def _outdate(self) -> None:
        self._drawn = None
        self._set(visible=False)
        self._stepper.start(self._update(), _QUIET_MS)

    def _turned(self) -> None:
        self._outdate()
        self._set(data=[])  # or napari would spend seconds turning the paths into tubes

    def _moved(self) -> None:
        self._set(**placement_of(self.labels))

    def _panned(self) -> None:
        if self._cropped:
            self._outdate()

    def _toggled(self) -> None:
        if not self._writing:
            self._wanted = self.shapes.visible
            if not self.settled:
                self._outdate()

    def _edited(self) -> None:
        if not self._writing:
            self._let_go()

    def _removed(self, event: Any) -> None:
        if event.value in (self.labels, self.shapes):
            if not self.settled:
                self._set(data=[])
            self._let_go()

    def _let_go(self) -> None:
        self._stepper.stop()
        for event, callback in self._links:
            event.disconnect(callback)
        _OUTLINES.remove(self)

    def _rename(self, remark: str) -> None:
        if self.shapes.name.startswith(self._name):
            self.shapes.name = self._name + remark

    def _set(self, **values: Any) -> None:
        with self._own_change():
            for name, value in values.items():
                if name != "visible" or self.shapes.visible != value:
                    setattr(self.shapes, name, value)

    def _add(self, paths: list[Floats], side: int) -> None:
        with self._own_change(), interpreting(*_NAPARI_KERNELS):
            width = np.clip(side / 600, 0.1, 1.2).item()  # seen whole, yet fine when zoomed in
            self.shapes.add_paths(paths, edge_width=width, edge_color="white")

    @contextmanager
    def _own_change(self) -> Iterator[None]:
        before, self._writing = self._writing, True
        try:
            yield
        finally:
            self._writing = before


def _rings(plane: Any, shape: Sequence[int]) -> tuple[list[Floats], list[int]] | None:
    """Return every ring of a slice and the label that each bounds, unless they are too many."""
    rings, owners = [], []
    for label, polygons in trace(np.array(plane).reshape(shape)).items():
        for polygon in polygons:
            rings += [polygon.outer, *polygon.holes]
            owners += [label] * (1 + len(polygon.holes))
    fits = len(rings) <= _MAX_RINGS and sum(map(len, rings)) <= _MAX_POINTS
    return (rings, owners) if fits else None


def _batches(rings: Sequence[Floats]) -> Iterator[Sequence[Floats]]:
    start = points = 0
    for end, ring in enumerate(rings, 1):
        points += len(ring)
        if end - start == _BATCH_RINGS or points >= _BATCH_POINTS or end == len(rings):
            yield rings[start:end]
            start, points = end, 0
