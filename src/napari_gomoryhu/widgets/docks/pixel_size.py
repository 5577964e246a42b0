"""The field in which a pixel size is shown and typed."""

from collections.abc import Callable

import numpy as np
from magicgui.widgets import LineEdit
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtCore import QObject, Signal

from ..layers.calibration import calibrate, pixel_size_text
from ..layers.sync import result_of
from ..qt import reporting
from .forms import wrapped

_RUN_AGAIN = " The regions were found with voxels of another shape: run again to match a batch."


class PixelSize(QObject):
    """What is typed goes to the layers at once, so the field itself holds no setting.

    `target` returns the layer, if there is one, and the letters of its axes.
    """

    said = Signal(str)
    refused = Signal(str)

    def __init__(self, viewer: ViewerModel, target: Callable[[], tuple[Layer | None, str]]) -> None:
        super().__init__()
        self.viewer, self.target = viewer, target
        hint = (
            "The size of a pixel with its unit, as in 0.325 um, or 2 x 0.325 um with Z first. "
            "It goes to the image and to every layer that covers it."
        )
        self.editor = LineEdit(label="Pixel size", tooltip=wrapped(hint))
        self.editor.native.editingFinished.connect(self._typed)

    def refresh(self) -> None:
        layer, axes = self.target()
        text = ""
        if layer is not None and len(axes) == layer.ndim and set(axes) & set("ZYX"):
            text = pixel_size_text(layer, axes) or "unknown"
            for event in (layer.events.scale, layer.events.units):
                event.connect(self.refresh)
        self.editor.native.setPlaceholderText(text)

    def apply(self) -> None:
        """Calibrate the layers by whatever is typed, or raise `ValueError`."""
        (layer, axes), text = self.target(), self.editor.value.strip()
        if layer is not None and text:
            if len(axes) != layer.ndim:
                raise ValueError(f"Name the {layer.ndim} axes of {layer.name} first.")
            before = _proportions(self.viewer)
            names = [each.name for each in calibrate(self.viewer, layer, axes, text)]
            self.editor.value = ""
            advice = "" if np.allclose(before, _proportions(self.viewer)) else _RUN_AGAIN
            self.said.emit(f"The pixel size is now {text} for {', '.join(names)}.{advice}")

    def _typed(self) -> None:
        with reporting(self.refused.emit):
            self.apply()


def _proportions(viewer: ViewerModel) -> list[float]:
    """List the sides of each result's voxels, over the shortest."""
    steps = [
        result.scan.geometry.spatial_steps for result in filter(None, map(result_of, viewer.layers))
    ]
    return [step / min(own) for own in steps for step in own]
