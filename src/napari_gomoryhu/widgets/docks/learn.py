"""Correct a few boxes, press Learn, and segment every image like them."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Shapes
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QFileDialog, QHBoxLayout, QLabel, QPushButton, QWidget

from ...errors import EXPECTED, explain
from ...io.kinds import MODEL_SUFFIX
from ...io.models import load_model
from ...methods.learn import learn
from ...methods.learn.corrections import next_box
from ...methods.learn.model import INSTALL, Model
from ...methods.learn.view import Format
from ...segmentation import Segmentation
from ...settings.base import MethodSettings
from ...settings.learn import LearnSettings
from ...settings.segment import Settings
from ..jobs import tasks
from ..jobs.worker import WORKER, Job
from ..layers.sync import result_of
from ..qt import box
from .batch import MODEL
from .forms import Fold, SettingsForm, layer_choice, wrapped
from .learn_boxes import Lesson, add_boxes, rectangle
from .methods import MethodDock
from .source import Input

# The first look takes this share of the steps.
_FIRST_LOOK = 1 / 15
_WAIT_MS = 20
_FILES = f"Models (*{MODEL_SUFFIX})"


class LearnWidget(MethodDock):
    """Learn shows a first look, learns in full, and then segments the image, as four jobs."""

    method = "segment"
    output = "learned"
    run_text = "Learn"

    def __init__(self, napari_viewer: ViewerModel) -> None:
        self.model: Model | None = None
        self._first_look: Model | None = None
        self._lessons: dict[object, Lesson] = {}
        self._applied: Input | None = None
        self._hint: Shapes | None = None
        self._coming: list[Callable[[], Job]] = []
        super().__init__(napari_viewer)
        self._due = QTimer(self)
        self._due.setSingleShot(True)
        self._due.timeout.connect(self._go_on)
        self.preview_button.hide()
        self.copy_button.hide()
        self.apply_button = self._button("Segment", "Segment the image by the model.", self.apply)
        self.buttons.addWidget(self.apply_button, 1)
        self.source.image.changed.connect(self._recall)
        for choice in (self.labels, self.boxes):
            choice.native.activated.connect(self._chosen)
        self.viewer.layers.events.inserted.connect(self._offer)
        self._recall()
        self._set_model(None)
        if find_spec("torch") is None:
            self.complain(INSTALL)

    def make_form(self) -> SettingsForm[Any]:
        return SettingsForm(LearnSettings)

    def lay_out(self) -> None:
        text = "The labels that you corrected. Only those within the boxes are learned from."
        self.labels = layer_choice(self.viewer, Labels, "Labels", text, optional=True)
        text = "Shapes around what is finished: in them, every object has its own label."
        self.boxes = layer_choice(self.viewer, Shapes, "Boxes", text, optional=True)
        self.main.extend([self.labels, self.boxes])
        self.draw_button = self._button("Draw boxes", "Mark what is finished.", self.draw)
        self.open_button = self._button("Open", "Open a saved model.", self._open)
        self.save_button = self._button("Save", "Save the model, as for batches.", self._save)
        self.forget_button = self._button(
            "Forget", "Drop the model and the other images' boxes, to start afresh.", self.forget
        )
        row = QWidget()
        buttons = self.draw_button, self.open_button, self.save_button, self.forget_button
        box(QHBoxLayout(row), *buttons)
        self.about = QLabel()
        self.about.setWordWrap(True)
        self.add(self.main.native, row, self.about, self.source.fold, Fold("Settings", self.more))

    @property
    def settled(self) -> bool:
        """Whether the last of a series of jobs has ended."""
        return not (self.busy or self._due.isActive())

    def read(self) -> tuple[Input, MethodSettings]:
        settings = Settings(preset="learned", slicewise=self.form["slicewise"].value)
        return self.source.read(), settings

    def task(self) -> Callable[..., tasks.Outcome]:
        return partial(tasks.run_method, model=self._first_look or self.model)

    def options(self) -> dict[str, Any]:
        return {"work_dir": WORKER.folder()}

    def warm_up_job(self) -> Job | None:  # type: ignore[override]
        return None

    def show_used(self, settings: Any) -> None:
        """Learning estimates none of its settings."""

    def make_job(self) -> Job:
        given, settings = self.source.read(), self.form.settings()
        self._remember(given)
        taught = [(x.given.scan, *x.arrays()) for x in self._lessons.values() if x.has_boxes]
        if not taught:
            raise ValueError(
                "Correct some objects, choose their Labels, and draw boxes around what is finished."
            )
        scans, labels, known = map(list, zip(*taught, strict=True))
        call = partial(learn, scans, labels, known=known, start=self.model, **dict(settings))

        def learning(keep: Callable[[Model], None], **changes: Any) -> Job:
            job = Job(partial(call, **changes))
            job.returned.connect(keep)
            return self.bind(job, given)

        self._coming = [self._preview_job, partial(learning, self._set_model), self._apply_job]
        steps = max(round(_FIRST_LOOK * settings.steps), 10)
        return self._in_series(learning(partial(setattr, self, "_first_look"), steps=steps))

    def apply(self) -> None:
        self.run(self._apply_job)

    def draw(self) -> None:
        """Take the rectangle tool, on a new layer if none is chosen."""
        self._attempt(self._draw, "Drag a rectangle around what is finished.")

    def _draw(self) -> None:
        given = self.source.read()
        if self.boxes.value is None:
            self.boxes.value = add_boxes(self.viewer, given, "boxes", "yellow")
        self._remember(given)
        boxes = self.viewer.layers.selection.active = self.boxes.value
        boxes.visible, boxes.mode = True, "add_rectangle"

    def forget(self) -> None:
        self.cancel()
        self._lessons.clear()
        self._set_model(None)

    def cancel(self) -> None:
        self._coming.clear()
        super().cancel()

    def shut(self) -> None:
        self._coming.clear()
        super().shut()

    def report(self, result: Any, labels: Labels) -> str:
        given, self._applied = self._applied, None
        if given and self.model:
            try:
                self._follow_up(given, self.model, result, labels)
            except EXPECTED as error:
                self.note(f"Corrections were not carried over: {explain(error)}")
        return super().report(result, labels)

    def _apply_job(self) -> Job:
        if self.model is None:
            raise ValueError("There is no model yet. Press Learn, or open one.")
        self._first_look, self._applied = None, self.source.read()
        self._remember(self._applied)
        job = super().make_job()
        for ending in (job.failed, job.cancelled):
            ending.connect(lambda *_: setattr(self, "_applied", None))
        return job

    def _in_series(self, job: Job) -> Job:
        job.returned.connect(lambda _: self._due.start(0))
        return job

    def _go_on(self) -> None:
        if self._coming and self.busy:
            self._due.start(_WAIT_MS)
        elif self._coming:
            make_job = self._coming.pop(0)
            self.run(lambda: self._in_series(make_job()))

    def _follow_up(self, given: Input, model: Model, result: Segmentation, layer: Labels) -> None:
        """Carry the corrections over, and outline where the model is least sure."""
        layer.metadata[MODEL] = model
        lesson = self._lessons.get(given.layer.unique_id)
        known = lesson.pass_on(layer, result) if lesson else None
        if self.source.image.value is given.layer:
            self.labels.value = layer
        if self._hint is not None and self._hint in self.viewer.layers:
            self.viewer.layers.remove(self._hint)
        factor = model.format.magnification(
            Format.of_scan(given.scan, self.form["slicewise"].value)
        )
        if (corners := next_box(result, factor * model.view.radius, known)) is not None:
            self._hint = add_boxes(self.viewer, given, "least sure", "cyan")
            self._hint.add_rectangles([rectangle(corners)])
            self.viewer.layers.selection.active = layer
            middle = ", ".join(map(str, np.rint(corners.mean(axis=0)).astype(int)))
            self.note(f"A further box would help most in the cyan outline, at ({middle}).")

    def _remember(self, given: Input) -> None:
        if self.labels.value is not None:
            given.values_of(self.labels.value)  # raises if they belong to another grid
            self._lessons[given.layer.unique_id] = Lesson(
                given, self.labels.value, self.boxes.value
            )

    def _chosen(self) -> None:
        """Keep the user's own choice of layers, in case another image is chosen next."""
        self._attempt(lambda: self._remember(self.source.read()), "")

    def _recall(self) -> None:
        """Show the layers that go with the chosen image."""
        image = self.source.image.value
        lesson = self._lessons.get(image.unique_id) if image else None
        own = [layer for layer in self.labels.choices if layer and self._belongs(layer)]
        labels, boxes = (
            (lesson.labels, lesson.boxes) if lesson else (own[-1] if own else None, None)
        )
        for choice, layer in ((self.labels, labels), (self.boxes, boxes)):
            choice.value = layer if layer in choice.choices else None

    def _offer(self, event: Any) -> None:
        if self.labels.value is None and self._belongs(event.value):
            self.labels.reset_choices()
            self.labels.value = event.value

    def _belongs(self, layer: Any) -> bool:
        """Tell whether a layer shows a result of the chosen image, as its name says."""
        image = self.source.image.value
        return bool(image and result_of(layer) and layer.name.startswith(f"{image.name} "))

    def _set_model(self, model: Model | None) -> None:
        self.model = model
        self.about.setText(f"Model: {model.summary()}." if model else "No model yet.")
        for button in (self.apply_button, self.save_button):
            button.setEnabled(model is not None)

    def _open(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a model", "", _FILES)[0]:
            self._attempt(lambda: self._set_model(load_model(path)), f"Opened {path}.")

    def _save(self) -> None:
        chosen = QFileDialog.getSaveFileName(self, "Save the model", f"my{MODEL_SUFFIX}", _FILES)[0]
        if chosen and self.model:
            path = chosen.removesuffix(MODEL_SUFFIX) + MODEL_SUFFIX
            # The dialog has asked about replacing only the name that it returned.
            self._attempt(
                partial(self.model.save, path, overwrite=path == chosen), f"Saved {path}."
            )

    def _attempt(self, action: Callable[[], None], done: str) -> None:
        try:
            action()
        except EXPECTED as error:
            self.complain(explain(error))
        else:
            self._notes.clear()
            self.say(done)

    def _button(self, text: str, tooltip: str, action: Callable[[], None]) -> QPushButton:
        button = QPushButton(text)
        button.setToolTip(wrapped(tooltip))
        button.clicked.connect(action)
        return button
