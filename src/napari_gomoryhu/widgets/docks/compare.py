"""Several methods on one image, scored against a truth layer."""

from functools import partial
from typing import Any

from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtWidgets import QCheckBox, QGridLayout, QWidget

from ...measurement.metrics import SCORES
from ...methods.comparison import CHOICES, PRESETS
from ...methods.registry import METHODS
from ...methods.warm_up import tiny_scan
from ...settings.base import MethodSettings
from ..jobs import tasks
from ..jobs.worker import Job
from .forms import SettingsForm, layer_choice, rows
from .source import ImageDock
from .tables import FigureTable

_CHOSEN_AT_FIRST = ("general", "nuclei", "otsu")
_TITLES = {"regions": "Regions", "seconds": "Seconds", **SCORES}


class CompareWidget(ImageDock):
    """Runs each ticked method with its defaults, and tabulates scores and times."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.truth = layer_choice(
            self.viewer, Labels, "Truth", "The right answer, on the image's grid. 0 is background."
        )
        self.slicewise = SettingsForm(MethodSettings)["slicewise"]
        self.source.layout.append(self.slicewise)
        self.main = rows([self.source.image, self.truth, self.source.mask])
        self.methods = {
            name: QCheckBox(f"Cut tree: {name}" if name in PRESETS else METHODS[name].title)
            for name in CHOICES
        }
        ticks = QWidget()
        grid, per_column = QGridLayout(ticks), (len(CHOICES) + 1) // 2
        grid.setContentsMargins(0, 0, 0, 0)
        for place, (name, box) in enumerate(self.methods.items()):
            box.setChecked(name in _CHOSEN_AT_FIRST)
            grid.addWidget(box, place % per_column, place // per_column)
        self.table = FigureTable()
        self.add(self.main.native, ticks, self.source.fold, self.table)

    def make_job(self) -> Job:
        given = self.source.read()
        if self.truth.value is None:
            raise ValueError("Open the true labels as a Labels layer, and choose it as Truth.")
        chosen = [name for name, box in self.methods.items() if box.isChecked()]
        if not chosen:
            raise ValueError("Tick at least one method.")
        truth = given.values_of(self.truth.value)
        job = Job(partial(tasks.compare, given.scan, truth, chosen, slicewise=self.slicewise.value))
        about = f"Scores on {given.layer.name}, against {self.truth.value.name}."
        job.returned.connect(partial(self._tabulate, about))
        return self.bind(job, given)

    def image_changed(self) -> None:
        super().image_changed()
        self.table.hide()

    def warm_up_job(self) -> Job:
        scan = tiny_scan()
        call = partial(tasks.compare, scan, scan.pixels[..., 0] > 99, ["otsu"])
        return Job(call, background=True)

    def _tabulate(self, about: str, columns: dict[str, Any]) -> None:
        # Methods go across, since there are fewer of them than scores, and their names are shorter.
        names = columns["method"].tolist()
        self.table.fill(["", *names], [(title, *columns[key]) for key, title in _TITLES.items()])
        faults = zip(names, columns["error"], strict=True)
        self.note(*(f"{name} failed: {error}" for name, error in faults if error))
        self.say(about)
