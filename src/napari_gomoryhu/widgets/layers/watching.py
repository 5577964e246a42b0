"""Follow a result's K and edits, once they have stopped changing."""

from collections.abc import Callable

from napari.components import ViewerModel
from napari.layers import Labels

from ...segmentation import Segmentation
from ..qt import single_shot
from .placing import add_beside

_QUIET_MS = 150


class Watch:
    """Calls back after each change, for as long as someone holds it."""

    def __init__(self, result: Segmentation | None, changed: Callable[[], None]) -> None:
        self.timer = single_shot(None, changed, _QUIET_MS)
        if result is not None:
            result.edits.watchers.add(self)

    def flush(self) -> None:
        """It holds no edits of its own."""

    def redraw(self) -> None:
        self.timer.start()


class NucleiLayer:
    """Outlines the nuclei of a `cells` result, in a layer that follows the cells."""

    def __init__(self, viewer: ViewerModel, cells: Labels, result: Segmentation) -> None:
        self.result, name = result, cells.name.replace("labels", "nuclei")
        self.layer = add_beside(viewer, cells, Labels, result.nuclei(), name, opacity=1)
        self.layer.contour, self.layer.editable = 1, False
        self._watch = Watch(result, self._draw)
        # The layer's event holds the closure, and so this object, for as long as the layer lasts.
        self.layer.events.visible.connect(lambda: self._watch.redraw())

    def _draw(self) -> None:
        if self.layer.visible:
            self.layer.data = self.result.nuclei()
            self.layer.editable = False
