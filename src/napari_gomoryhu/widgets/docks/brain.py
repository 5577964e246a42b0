"""The brain mask, which strokes correct, and the tissue volumes."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from napari.components import ViewerModel
from napari.layers import Labels

from ...arrays import Ints
from ...methods.classify.result import Classification
from ...methods.warm_up import tiny_scan
from ...settings.brain import BrainMaskSettings
from ...settings.classify import ClassifySettings
from ..jobs import tasks
from ..jobs.brain import cut_brain
from ..jobs.worker import Job
from .classify import ClassifyWidget
from .scribbles import ScribbleWidget

_COLOURS = {None: "transparent", 1: "#3d9be9", 2: "#e8743c", 3: "#f4e9a8"}


class BrainMaskWidget(ScribbleWidget):
    """Finds the brain at once, and again after each stroke."""

    run_text = "Find the brain"
    output = "brain"
    model = BrainMaskSettings
    brush_labels: ClassVar[dict[str, int | None]] = {"Brain": 1, "Not brain": 2}

    def task(self) -> Callable[..., Ints | str]:
        return cut_brain


class TissuesWidget(ClassifyWidget):
    """Fluid, grey and white matter of a T1-weighted head."""

    method = "tissues"
    output = "tissues"
    main_settings = ()

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.preview_button.hide()  # a part of a head has no tissue volumes

    def warm_up_job(self) -> Job:
        call = partial(tasks.run_method, tiny_scan(3), "classify", ClassifySettings())
        return Job(call, background=True)

    def report(self, result: Classification, labels: Labels) -> str:
        labels.colormap = _COLOURS
        if isinstance(mask := self.source.mask.value, Labels):
            mask.visible = False  # it would tint the tissues
        super().report(result, labels)
        return f"{result.summary()['brain_ml']:,.0f} ml of grey and white matter"
