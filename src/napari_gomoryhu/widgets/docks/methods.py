"""Widgets that run one method on one image and show its labels."""

import math
import shutil
import threading
import weakref
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from magicgui.widgets import CheckBox
from napari.components import ViewerModel
from napari.layers import Labels, Layer
from qtpy.QtWidgets import QApplication, QMenu, QPushButton

from ...methods.registry import METHODS
from ...methods.warm_up import tiny_scan
from ...segmentation import Segmentation, labels_of
from ...settings.base import MethodSettings
from .. import layers
from ..jobs import tasks
from ..jobs.stepper import Steps
from ..jobs.warm_up import warm_up_display
from ..jobs.worker import Job
from ..layers import contours
from ..layers.features import table_of
from ..layers.levels import layer_data
from ..layers.sync import result_of
from ..layers.watching import NucleiLayer, Watch
from ..qt import reporting
from . import replay
from .forms import Fold, SettingsForm, counted, rows, wrapped
from .source import ImageDock, Input

# Up to this size, a lazy image is solved sooner than the processes for its tiles would start.
_LOADED_PIXELS = 2**23

_IMAGE_OF: weakref.WeakKeyDictionary[Layer, object] = weakref.WeakKeyDictionary()
"""For each layer that any of these widgets added, the id of its image."""


class MethodDock(ImageDock):
    """Runs one of `METHODS`. Every run adds new layers, so none overwrites someone's edits."""

    method: ClassVar[str]
    output: ClassVar[str] = "labels"
    main_settings: ClassVar[tuple[str, ...]] = ()
    outlined: ClassVar[bool] = False

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.form = self.make_form()
        self.outline = CheckBox(
            value=self.outlined,
            label="Add contours",
            tooltip=wrapped("Add a Shapes layer that outlines the regions of the current slice."),
        )
        self._preview: Labels | None = None
        if "slicewise" in self.form.fields:
            self.source.layout.append(self.form["slicewise"])
        self._summary: Watch | None = None
        self.main = rows([self.source.image, *(self.form[name] for name in self.main_settings)])
        self.more = rows([*self.form.without("slicewise", *self.main_settings), self.outline])
        self.lay_out()

        self.preview_button = QPushButton("Preview")
        self.preview_button.setToolTip(wrapped("Try the settings on what is in view."))
        self.preview_button.clicked.connect(self.preview)
        self.copy_button = QPushButton("Copy as")
        self.copy_button.setToolTip(wrapped("Copy the call or command that repeats this run."))
        self.copy_menu = QMenu(self.copy_button)
        for name in replay.SPELLINGS:
            self.copy_menu.addAction(name)
        self.copy_menu.triggered.connect(self._copy_chosen)
        self.copy_button.setMenu(self.copy_menu)
        self.buttons.addWidget(self.preview_button, 1)
        self.buttons.addWidget(self.copy_button, 1)

    def make_form(self) -> SettingsForm[Any]:
        return SettingsForm(METHODS[self.method].settings)

    def lay_out(self) -> None:
        self.main.insert(1, self.source.mask)
        self.add(self.main.native, self.source.fold, Fold("Settings", self.more))

    def read(self) -> tuple[Input, MethodSettings]:
        return self.source.read(), self.form.settings()

    def task(self) -> Callable[..., tasks.Outcome]:
        """Return the worker's call for Run and Preview."""
        return tasks.run_method

    def options(self) -> dict[str, Any]:
        """Return further keywords for `tasks.run_method`."""
        return {}

    def make_job(self) -> Job:
        given, settings = self.read()
        options = {"load": math.prod(given.scan.shape) <= _LOADED_PIXELS, **self.options()}
        call = partial(self.task(), given.scan, self.method, settings, **options)
        job = Job(call, _with_labels)
        self.then_show(job, partial(self._publish, given))
        if "work_dir" in options:
            _tie_folder(options["work_dir"], job)
        return self.bind(job, given)

    def warm_up_job(self) -> Job:
        scan = tiny_scan(3 if self.source.is_volume else 2)
        call = partial(tasks.run_method, scan, self.method, self.warm_up_settings())
        return Job(call, _with_labels, background=True)

    def warm_up_settings(self) -> MethodSettings:
        return self.form.model()

    def preview(self) -> None:
        self.run(self._preview_job)

    def copy(self, spelling: str) -> None:
        with reporting(self.complain):
            given, settings = self.read()
            own = [x for x in self.viewer.layers if _IMAGE_OF.get(x) == given.layer.unique_id]
            results, spell = map(result_of, reversed(own)), replay.SPELLINGS[spelling]
            text, notes = replay.spell(spell, self.method, settings, given, results)
            QApplication.clipboard().setText(text)  # type: ignore[union-attr]
            self.say(f"{spelling} copied. {notes}")

    def report(self, result: Any, labels: Labels) -> str:
        """Show what else there is to know of a result, and sum it up."""
        if isinstance(result, np.ndarray):
            return counted(result.max(), "region")
        return counted(result.region_count(), "region")

    def show_used(self, settings: Any) -> None:
        """Show in the form what a run on the chosen image settled on."""
        self.form.show_estimates(settings)

    def _copy_chosen(self, action: Any) -> None:
        self.copy(action.text())

    def _preview_job(self) -> Job:
        whole, settings = self.read()
        given = whole.visible_part(self.viewer, settings.slicewise)
        call = partial(self.task(), given.scan, self.method, settings, load=True)
        job = Job(call, _with_labels)
        self.then_show(job, partial(self._publish_preview, given))
        return self.bind(job, given)

    def _publish(self, given: Input, value: tuple[tasks.Outcome, Any]) -> Steps:
        outcome, data = value
        result, nested = outcome.result, isinstance(outcome.result, Segmentation)
        self._make_way(given)
        yield
        if outcome.edges is not None:
            edges = self.viewer.add_image(
                outcome.edges,
                name=f"{given.layer.name} edge strength",
                rgb=False,
                colormap="magma",
                blending="additive",
                **given.placement(),
            )
            self._own(edges, given)
            yield
        metadata = {layers.RESULT: result} if nested else {}
        labels = self._own(given.add_labels(self.viewer, data, self.output, **metadata), given)
        yield
        if nested:
            from ..workbench import open_workbench

            open_workbench(self.viewer)
        self._conclude(given, result, labels, f"{{}} in {outcome.seconds:.2f} s.")
        if nested and result.nuclear is not None and not labels.multiscale:
            yield
            self._own(NucleiLayer(self.viewer, labels, result).layer, given)
        if self.outline.value or nested:
            yield
            while not warm_up_display().done():
                yield
        if self.outline.value and labels in self.viewer.layers:
            self._own(contours.show_contours(self.viewer, labels), given)
        if nested and isinstance(data, np.ndarray):  # lazy labels wait to be asked
            table_of(self.viewer, labels).refresh()

    def _publish_preview(self, given: Input, value: tuple[tasks.Outcome, Any]) -> Steps:
        outcome, data = value
        self._make_way(given)
        yield
        self._preview = self._own(given.add_labels(self.viewer, data, "preview"), given)
        self._preview.events.paint.connect(self._keep_preview)
        self._conclude(given, outcome.result, self._preview, "Preview: {} in view.")

    def _conclude(self, given: Input, result: Any, labels: Labels, sentence: str) -> None:
        if self.source.image.value is given.layer:
            self.show_used(getattr(result, "settings", None))
        self.note(*getattr(result, "notes", ()))
        self.say(sentence.format(self.report(result, labels)))
        self._summary = None
        if isinstance(result, Segmentation):
            self._summed_up = weakref.ref(result), sentence, self.status.text()
            self._summary = Watch(result, self._recount)

    def _recount(self) -> None:
        """Keep the count true as the result is edited, until something else is said."""
        held, sentence, text = self._summed_up
        if (result := held()) is not None and self.status.text() == text:
            self.say(sentence.format(counted(result.region_count(), "region")))
            self._summed_up = held, sentence, self.status.text()

    def _make_way(self, given: Input) -> None:
        """Drop the last preview, and hide this image's earlier results."""
        if self._preview is not None and self._preview in self.viewer.layers:
            self.viewer.layers.remove(self._preview)
        self._preview = None
        for layer, image in _IMAGE_OF.items():
            if image == given.layer.unique_id and layer in self.viewer.layers:
                contours.hide(layer)

    def _own(self, layer: Any, given: Input) -> Any:
        _IMAGE_OF[layer] = given.layer.unique_id
        return layer

    def _keep_preview(self, event: Any) -> None:
        if event.source is self._preview:
            self._preview = None

    def image_changed(self) -> None:
        self.form.show_estimates(None)
        super().image_changed()


class NcutWidget(MethodDock):
    """Normalized cuts, with their dendrogram."""

    method = "ncut"
    output = "normalized cuts"
    main_settings = ("weights", "k")


class LegionWidget(MethodDock):
    """G-LEGION's regions, grown from leaders."""

    method = "legion"
    output = "G-LEGION"


def _with_labels(outcome: tasks.Outcome) -> tuple[tasks.Outcome, Any]:
    result = outcome.result
    return outcome, layer_data(result) if isinstance(result, Segmentation) else labels_of(result)


def _tie_folder(folder: Path, job: Job) -> None:
    """Remove a lazy result's folder with the result and its copies, or at once if there is none."""

    def remove(*_: object) -> None:
        threading.Thread(target=shutil.rmtree, args=(folder, True), daemon=True).start()

    def keep(value: tuple[tasks.Outcome, Any]) -> None:
        weakref.finalize(value[0].result.node, remove).atexit = False

    job.returned.connect(keep)
    job.failed.connect(remove)
    job.cancelled.connect(remove)
