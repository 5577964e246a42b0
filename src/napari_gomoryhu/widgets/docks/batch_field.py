"""The image of a batch that is open in the window. Its corrections go back to the batch."""

from functools import partial
from pathlib import Path

from qtpy.QtCore import QObject, Signal

from ...batch.corrections import correct
from ...batch.records import Record
from ...segmentation import Segmentation
from ..jobs.worker import Job
from ..layers.watching import Watch

_QUIET_MS = 1000


class OpenField(QObject):
    """Watches a result's edits, and saves them once they pause."""

    saved = Signal()
    failed = Signal(str)

    def __init__(self, folder: Path, record: Record, result: Segmentation, parent: QObject) -> None:
        super().__init__(parent)
        self.result: Segmentation | None = result
        self._correct = partial(correct, folder, record)
        self._sent: object = _state(result)
        self._watch = Watch(result, self.save)
        self._watch.timer.setInterval(_QUIET_MS)

    def save(self) -> None:
        if self.result is None:
            return
        snapshot = self.result.copy()
        if (state := _state(snapshot)) != self._sent:
            self._sent = state
            job = Job(partial(self._correct, snapshot))
            job.returned.connect(lambda _: snapshot.edits.mark_saved())
            job.returned.connect(self.saved)
            job.failed.connect(self._try_again_later)
            job.start()

    def close(self) -> None:
        self.save()
        self.result = None

    def _try_again_later(self, message: str) -> None:
        self._sent = None
        self.failed.emit(f"The tables were not updated. {message}")


def _state(result: Segmentation) -> object:
    """All that the tables depend on."""
    return result.k, tuple(result.edits.state.steps), result.scan.geometry
