"""The Review tab: one doubt at a time, to accept or reject."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from qtpy.QtCore import QRectF, QSize, Qt, Signal
from qtpy.QtGui import QColor, QImage, QPainter
from qtpy.QtWidgets import QHBoxLayout, QLabel, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from ...arrays import Array
from ...errors import EXPECTED, explain
from ...review.doubts import Doubt, Doubts
from ...review.warm_up import warm_up_review
from ...runtime.jit import is_compiled
from ..docks.forms import counted
from ..jobs.stepper import Stepper
from ..jobs.worker import WORKER, Job
from ..qt import box, rgb_image
from .previews import Preview, marked
from .session import Session

_QUESTIONS = {
    "split": "Split region {} in two?",
    "merge": "Merge regions {} and {}?",
    "add": "Add a missed object?",
    "delete": "Delete region {}?",
}
_LOOKING = "Looking for errors..."
_STEP_SECONDS = 0.1


class ReviewPage(QWidget):
    """Looks for doubts only while it is on screen. `doubt` is the one that it shows."""

    started = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.session: Session | None = None
        self.doubt: Doubt | None = None
        self.stepper = Stepper(self)
        self._is_current = self._is_warm = False
        self._compiling: Job | None = None
        self.question, self.left, self.pictures = QLabel(), QLabel(), _Pictures()
        self.question.setStyleSheet("font-weight: bold")
        self.question.setWordWrap(True)
        for label in (self.question, self.left):
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.yes, self.no = QPushButton("Yes (Y)"), QPushButton("No (N)")
        for button, accept in ((self.yes, True), (self.no, False)):
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.clicked.connect(lambda _, accept=accept: self.answer(accept))
        row = box(QHBoxLayout(), (self.question, 1), self.yes, self.no)
        box(QVBoxLayout(self), row, (self.pictures, 1), self.left, margins=(0, 2, 0, 0), gap=2)

    def follow(self, session: Session | None) -> None:
        self.session = session
        if session is not None:
            session.settled.connect(self._settled)
        self._restart()

    def answer(self, accept: bool) -> None:
        """Accept or reject the doubt on show, and go on to the next."""
        session, doubt = self.session, self.doubt
        if session is None or doubt is None:
            return

        def answer() -> str:
            doubt.accept() if accept else doubt.reject()
            return f"{_question(doubt)} {'Done' if accept else 'No'}. Ctrl+Z takes the answer back."

        session.attempt(answer)
        self._restart()

    def showEvent(self, event: Any) -> None:
        self.started.emit()
        self._restart()

    def hideEvent(self, event: Any) -> None:
        self._restart()

    def outdate(self) -> None:
        """Withdraw the doubt as soon as the regions change, so that no key answers an old one."""
        self.stepper.stop()
        self._clear(_LOOKING)
        self._is_current = False

    def _settled(self) -> None:
        if not self._is_current:
            self._restart()

    def _restart(self) -> None:
        self.stepper.stop()
        self._clear("")
        if self.session is not None and self.isVisible():
            self._is_current = True
            self.question.setText(_LOOKING)
            self.stepper.start(self._search(self.session), 0)

    def _search(self, session: Session) -> Iterator[None]:
        """If the search is long, show a likely doubt meanwhile. It stays until it is answered."""
        yield from self._compile()
        doubts, pause = session.result.doubts(), time.monotonic() + _STEP_SECONDS
        try:
            for _ in doubts.prepare():
                if time.monotonic() > pause:
                    if self.doubt is None and (early := doubts.so_far()):
                        self._show(session, early, "Still looking for more.")
                    yield
                    pause = time.monotonic() + _STEP_SECONDS
            if self.doubt:
                self._tell(self.doubt, _remaining(doubts))
            elif doubt := doubts.first():
                self._show(session, doubt, _remaining(doubts))
            else:
                self._clear("No doubts are left.")
        except EXPECTED as error:
            self._clear("There is no review.")
            session.complained.emit(explain(error))

    def _compile(self) -> Iterator[None]:
        """Leave any compiling to the worker process, as here it would stall the window."""
        if not (self._is_warm or is_compiled(warm_up_review)):
            self._compiling = Job(partial(warm_up_review)).start()
        self._is_warm = True
        while self._compiling in WORKER.jobs:
            self.left.setText("Compiling, the first time only.")
            yield

    def _tell(self, doubt: Doubt, remaining: str) -> None:
        self.left.setText(f"{min(doubt.probability, 0.99):.0%} likely. {remaining}")

    def _show(self, session: Session, doubt: Doubt, remaining: str) -> None:
        preview, self.doubt = Preview(session.result, doubt), doubt
        axis = session.result.scan.geometry.axes.find("T")
        frame = f"Frame {doubt.points[0, axis]}: " if axis >= 0 else ""
        self.question.setText(frame + _question(doubt))
        self._tell(doubt, remaining)
        self.pictures.show_all(preview.pictures())
        self._enable(True)
        session.go_to_point(preview.centre, preview.reach)
        low, high = doubt.points.min(axis=0), doubt.points.max(axis=0) + 1
        session.spotlight((lambda window: marked(doubt.points, window), low, high))

    def _clear(self, text: str) -> None:
        if self.doubt is not None and self.session is not None:
            self.session.spotlight(None)
        self.doubt = None
        self.question.setText(text)
        self.left.clear()
        self.pictures.show_all([])
        self._enable(False)

    def _enable(self, enabled: bool) -> None:
        self.yes.setEnabled(enabled)
        self.no.setEnabled(enabled)


def _remaining(doubts: Doubts) -> str:
    left = doubts.expected_errors
    errors = f"About {counted(round(left), 'error')}" if left >= 0.5 else "Probably no error"
    return f"{errors} left in the queue."


def _question(doubt: Doubt) -> str:
    return _QUESTIONS[doubt.kind].format(*doubt.labels)


class _Pictures(QWidget):
    """A large square picture, and then pairs of half its side, as large as they fit."""

    def __init__(self) -> None:
        super().__init__()
        self.images: list[tuple[str, QImage]] = []

    def show_all(self, pictures: list[tuple[str, Array]]) -> None:
        self.images = [(caption, rgb_image(picture)) for caption, picture in pictures]
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(300, 150)

    def paintEvent(self, event: Any) -> None:
        wide, length = self.width() >= self.height(), 2 + len(self.images) // 2
        long, short = sorted((self.width(), self.height()), reverse=True)
        unit = min(long / length, short / 2)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for index, (title, image) in enumerate(self.images):
                row, column = divmod(index + 3, 2) if index else (0, 0)
                along, across = row * unit, short / 2 + (column - 1) * unit
                side = (1 if index else 2) * unit - 2
                frame = QRectF(*((along, across) if wide else (across, along)), side, side)
                painter.drawImage(frame, image)
                caption = painter.boundingRect(frame, 0, f" {title} ")
                painter.fillRect(caption, QColor(0, 0, 0, 170))
                painter.setPen(QColor("white"))
                painter.drawText(caption, f" {title} ")
