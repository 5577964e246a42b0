"""The frame of every form, and of those that run a method in the worker."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from napari.components import ViewerModel
from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtWidgets import (
    QDockWidget,
    QFrame,
    QHBoxLayout,
    QLabel,
    QMainWindow,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from ...errors import EXPECTED, explain
from ..jobs.stepper import Stepper, Steps
from ..jobs.worker import WORKER, Job
from ..layers.canvas import guard_removals
from ..qt import box, single_shot
from .forms import ALERT, Fold, align_labels, ignore_wheel

_WIDTH = 340
# A form insists on its height up to this, which leaves the dendrogram room on a 900-pixel screen.
_TALLEST_FORM = 310
_CAUTION = "#c98a10"  # legible on both themes, and milder than an error
_STARTING = "Starting"
_WARMING = "Getting ready. The very first time, this compiles for some seconds."


class FormDock(QWidget):
    """A form that scrolls, above a row of buttons, a progress bar and a line for the user."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        # napari hands plugins a proxy, whose layers are never the layers themselves.
        self.viewer: Any = inspect.unwrap(napari_viewer)
        self._notes: list[str] = []
        self._laid_out = False
        self.buttons = QHBoxLayout()
        self.bar = _Bar()
        self.bar.setTextVisible(False)
        self.bar.setFixedHeight(6)
        self.status = QLabel()
        self.status.setTextFormat(Qt.TextFormat.PlainText)
        self.status.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.status.setWordWrap(True)
        self.status.setMinimumWidth(1)  # a long layer name must not widen the dock

        self._page = QWidget()
        self._form = box(QVBoxLayout(self._page), margins=(0, 0, 2, 0), gap=3)
        self._form.addStretch()
        self._scroll = scroll = _Scroll()
        scroll.setWidget(self._page)
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        parts = (scroll, 1), self.buttons, self.bar, self.status
        box(QVBoxLayout(self), *parts, margins=(6, 4, 6, 4), gap=4).addStretch()
        self.setMinimumWidth(_WIDTH)
        # Otherwise napari pads the dock, at the cost of the form.
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)

    def add(self, *widgets: QWidget) -> None:
        for widget in widgets:
            self._form.insertWidget(self._form.count() - 1, widget)

    def reveal(self, fold: Fold) -> None:
        """Open a fold, and scroll to it once it is laid out."""
        fold.expand(animate=False)
        QTimer.singleShot(0, partial(_scroll_to, self._scroll, fold))

    def note(self, *sentences: str) -> None:
        """Add to whatever is said of this run from now on."""
        self._notes += [new for new in sentences if new not in self._notes]

    def say(self, text: str) -> None:
        self.status.setStyleSheet(f"color: {_CAUTION}" if self._notes else "")
        self.status.setText(" ".join([text, *self._notes]).strip())

    def complain(self, text: str) -> None:
        self.status.setStyleSheet(f"color: {ALERT}")
        self.status.setText(text)

    def showEvent(self, event: Any) -> None:
        if not self._laid_out:
            self._laid_out = True
            align_labels(self._page)
            ignore_wheel(self._page)
            guard_removals(self.viewer, self)
            QTimer.singleShot(0, partial(_settle_in, self, self._scroll))


class RunDock(FormDock):
    """Runs one job at a time in the worker, which lives for as long as such a dock is open.

    A subclass `add`s its form, and implements `make_job` and perhaps `warm_up_job`.
    """

    run_text = "Run"

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.job: Job | None = None
        self.warming: Job | None = None
        self._side_jobs: set[Job] = set()
        self._stepper = Stepper(self)
        self._stepper.ended.connect(self._show_activity)
        self._warm_soon = single_shot(self, self.warm_up)
        self._endings: list[Callable[[], None]] = []
        self.destroyed.connect(partial(_call_all, self._endings))

        self.run_button = QPushButton(self.run_text)
        self.run_button.clicked.connect(self._run_or_cancel)
        self.buttons.addWidget(self.run_button, 2)

    @property
    def busy(self) -> bool:
        """Whether a job is running, or its result is still being shown."""
        return bool(self.job or self._stepper.steps)

    @property
    def is_silent(self) -> bool:
        """Whether the line below the button holds nothing that the user needs."""
        return self.status.text() in ("", _WARMING)

    def make_job(self) -> Job:
        """Read the form into a job that is not started yet. Raise `ValueError` for bad input."""
        raise NotImplementedError

    def warm_up_job(self) -> Job | None:
        """Return a tiny background job that compiles or loads what Run will need."""
        return None

    def then_show(self, job: Job, show: Callable[[Any], Steps]) -> None:
        """Show a job's value in steps: napari takes a tenth of a second over each new layer."""
        job.returned.connect(lambda value: self._stepper.start(show(value)))

    def run(self, make_job: Callable[[], Job] | None = None) -> None:
        """Start a job, unless one is running. What goes wrong is said below the button."""
        if self.busy:
            return
        self._notes.clear()
        try:
            job = (make_job or self.make_job)()
        except EXPECTED as error:
            self.complain(explain(error))
            return
        job.progressed.connect(self._show_progress)
        job.warned.connect(self.note)
        job.failed.connect(self.complain)
        job.finished.connect(self._job_finished)
        self.job = job.start()
        self.say(_STARTING)
        self._show_activity()

    def run_aside(self, job: Job) -> None:
        """Start a job that leaves the button free, and that ends if the dock is closed."""
        self._side_jobs.add(job)
        job.finished.connect(partial(self._side_jobs.discard, job))
        job.start()

    def cancel(self) -> None:
        if self.busy:
            self._stepper.stop()
            if self.job:
                self.job.cancel()
                self.warm_up()
            self._show_activity()
            self.say("Cancelled.")

    def warm_up(self) -> None:
        if self._endings and not self.warming and (job := self.warm_up_job()):
            job.progressed.connect(self._move_bar)
            job.finished.connect(self._warmed_up)
            self.warming = job.start()
            self._show_activity()

    def warm_up_soon(self) -> None:
        """Wait for the event loop, so that a script's own Run comes first."""
        self._warm_soon.start()

    def event(self, event: Any) -> bool:
        # Closing a dock only takes its widget out of the window.
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.shut()
        elif event.type() == QEvent.Type.Show and not self._endings:
            self._endings += [self._cancel_jobs, WORKER.hold()]
            self.warm_up_soon()
        return super().event(event)

    def shut(self) -> None:
        """Cancel all work, and let the worker go."""
        self._cancel_jobs()
        _call_all(self._endings)

    def _cancel_jobs(self) -> None:
        self._stepper.stop()
        for job in (self.job, self.warming, *self._side_jobs):
            with suppress(RuntimeError):  # the job may have gone with the application
                if job:
                    job.cancel()

    def _run_or_cancel(self) -> None:
        if self.busy:
            self.cancel()
        else:
            self.run()

    def _show_progress(self, stage: str, done: float) -> None:
        self.say(stage)
        self._move_bar(stage, done)

    def _move_bar(self, stage: str, done: float) -> None:
        self.bar.move_to(round(5 + 95 * done))

    def _job_finished(self) -> None:
        self.job = None
        with suppress(RuntimeError):  # the window may be closing
            self._show_activity()

    def _warmed_up(self) -> None:
        self.warming = None
        with suppress(RuntimeError):
            if self.status.text() == _WARMING:
                self.say(_STARTING if self.job else "")
            self._show_activity()

    def _show_activity(self) -> None:
        if self.warming and self.status.text() in ("", _STARTING):
            self.say(_WARMING)
        self.run_button.setText("Cancel" if self.busy else self.run_text)
        if not (self.busy or self.warming):
            self.bar.move_to(0)


class _Bar(QProgressBar):
    def move_to(self, percent: int) -> None:
        """Qt would repaint at once, canvas and all, even while napari is removing a layer."""
        self.setUpdatesEnabled(False)
        self.setValue(percent)
        self.setUpdatesEnabled(True)


class _Scroll(QScrollArea):
    """Asks for room for its whole form, up to a point, and scrolls beyond that."""

    tallest = 0

    def minimumSizeHint(self) -> QSize:
        return QSize(0, min(self.sizeHint().height(), self.tallest))

    def sizeHint(self) -> QSize:
        return self.widget().sizeHint() + QSize(0, 2 * self.frameWidth())  # type: ignore[union-attr]

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self.updateGeometry()
        return super().eventFilter(watched, event)


def _scroll_to(scroll: QScrollArea, fold: Fold) -> None:
    with suppress(RuntimeError):  # the dock may be gone
        scroll.verticalScrollBar().setValue(fold.y())  # type: ignore[union-attr]


def _settle_in(form: FormDock, scroll: _Scroll) -> None:
    """Insist on room only as a tab, or the window would grow to stack the forms."""
    with suppress(RuntimeError):
        _share_tabs(form.parentWidget(), form.window())
        scroll.tallest = _TALLEST_FORM
        scroll.updateGeometry()


def _share_tabs(dock: QWidget | None, window: QWidget | None) -> None:
    """Become a tab beside another of these forms: stacked, they leave the dendrogram no room."""
    if not (isinstance(dock, QDockWidget) and isinstance(window, QMainWindow)):
        return
    for other in window.findChildren(QDockWidget):
        beside = window.dockWidgetArea(other) == window.dockWidgetArea(dock)
        shown = beside and other.isVisible() and not other.isFloating()
        if shown and other is not dock and isinstance(other.widget(), FormDock):
            window.tabifyDockWidget(other, dock)
            dock.raise_()
            return


def _call_all(endings: list[Callable[[], None]], *_: object) -> None:
    while endings:
        endings.pop(0)()
