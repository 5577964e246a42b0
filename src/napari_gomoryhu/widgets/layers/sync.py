"""Keeps a Labels layer and its result the same, whichever of them is changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Labels, Layer
from napari.utils.notifications import show_warning
from qtpy.QtCore import QTimer

from ...arrays import around
from ...segmentation import Segmentation
from .levels import layer_data
from .metadata import RESULT
from .transforms import levels_of


def result_of(layer: Layer | None) -> Segmentation | None:
    """Return the result that a layer shows, unless it was cropped or resampled since."""
    result = layer.metadata.get(RESULT) if isinstance(layer, Labels) else None
    fits = isinstance(result, Segmentation) and result.scan.shape == tuple(layer.data.shape)  # type: ignore[union-attr]
    return result if fits else None


def sync_of(layer: Layer) -> "LayerSync | None":
    """Return what keeps a layer and its result the same, making it if need be."""
    if (result := result_of(layer)) is None:
        return None
    return _syncs(result).get(layer) or LayerSync(layer, result)


def sync_all(layers: Sequence[Layer]) -> None:
    """Sync each layer that shows a result. A duplicate of a layer gets a result of its own."""
    for layer in layers:
        if (result := result_of(layer)) is not None and layer not in (synced := _syncs(result)):
            if any(other in layers and result_of(other) is result for other in synced):
                layer.metadata = {**layer.metadata, RESULT: result.copy()}
            sync_of(layer)


def _syncs(result: Segmentation) -> dict[Layer, "LayerSync"]:
    return {each.layer: each for each in result.edits.watchers if isinstance(each, LayerSync)}


class LayerSync:
    """Turns what is painted on a layer into edits, and draws edits and K into the layer.

    It lives as long as the layer, with or without a dock. The layer's own undo would write back
    labels from another K, so it is replaced by the result's, and the two share one history.
    """

    def __init__(self, layer: Any, result: Segmentation) -> None:
        self.layer, self.result = layer, result
        self._suspect: list[tuple[slice, ...]] = []
        self._drawing = self._in_stroke = False
        if self._in_memory:
            self._adopt()
        layer.undo, layer.redo = self.undo, self.redo
        layer.mouse_drag_callbacks.insert(0, self._stroke)
        layer.events.paint.connect(self._painted)
        for event in (layer.events.data, layer.events.set_data, layer.events.labels_update):
            event.connect(self._touched)
        result.edits.watchers.add(self)

    def undo(self) -> None:
        self.result.edits.undo()

    def redo(self) -> None:
        self.result.edits.redo()

    def flush(self) -> None:
        if self._in_stroke:
            return
        windows, self._suspect = self._suspect, []
        if not windows or result_of(self.layer) is not self.result:
            return
        try:
            self._absorb(levels_of(self.layer)[0], () if self._in_memory else around(windows))
        except ValueError as error:
            show_warning(str(error))
            self.redraw()

    def redraw(self) -> None:
        if result_of(self.layer) is not self.result:
            return
        self._suspect, self._drawing, data = [], True, self.layer.data
        try:
            if self._in_memory and data.dtype == np.int32 and data.flags.carray:
                self.result.labels(out=data)
                self.layer.refresh(extent=False)
            else:
                self.layer.data = layer_data(self.result, like=self.layer)
        finally:
            self._drawing = False

    @property
    def _in_memory(self) -> bool:
        return isinstance(self.layer.data, np.ndarray) and isinstance(self.result.node, np.ndarray)

    def _adopt(self) -> None:
        """Take in what was painted before the layer was synced.

        The layer may also be older than the result's edits, or show another K. It is taken to be
        whichever picture it differs from least.
        """
        result, data = self.result, self.layer.data
        if not (differing := np.count_nonzero(data != result.labels())):
            return
        plain, shown = replace(result), result
        for k in {result.hierarchy.default_k, int(np.clip(data.max(), 0, result.max_k))}:
            if (count := np.count_nonzero(data != plain.labels(k))) < differing:
                differing, shown, level = count, plain, k
        if shown is plain:
            result.k = level
            data = np.where(data != plain.labels(level), data, result.labels())
        self._absorb(data)
        self.redraw()

    def _absorb(self, labels: Any, window: tuple[slice, ...] = ()) -> None:
        """Record, as one painting, wherever `labels` differs from the result within a window."""
        theirs = np.asarray(labels[window])
        changed = np.flatnonzero(theirs != np.asarray(self.result.labels()[window]))
        if len(changed):
            points = np.stack(np.unravel_index(changed, theirs.shape), axis=1)
            points[:, : len(window)] += np.array([span.start or 0 for span in window], int)
            self.result.edits.paint(points, theirs.flat[changed])

    def _stroke(self, layer: Labels, event: Any) -> Iterator[None]:
        """Keep a stroke one edit, even if a timer reads the result while the button is down."""
        self.flush()
        self._in_stroke = layer.mode in ("paint", "erase")
        try:
            yield
            while event.type == "mouse_move":
                yield
        finally:
            self._in_stroke = False

    def _painted(self, event: Any) -> None:
        self._in_stroke = False
        # Each entry starts with the slices or indices that were painted. They may not be yet.
        self._suspect += [tuple(map(_span, entry[0])) for entry in event.value]
        QTimer.singleShot(0, self.flush)

    def _touched(self) -> None:
        if self._in_memory and not self._drawing:
            self._suspect = [()]


def _span(index: Any) -> slice:
    return index if isinstance(index, slice) else slice(int(index.min()), int(index.max()) + 1)
