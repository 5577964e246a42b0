"""Long work in the window's thread, done a step at a time so that the window stays alive."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeAlias

from qtpy.QtCore import QObject, Signal

from ..qt import single_shot

Steps: TypeAlias = Iterator[None]
"""Work that yields wherever the window may have a turn."""

_STEP_MS = 15
_THREADS = ThreadPoolExecutor(2, "gomoryhu steps")


def in_thread(call: Callable[..., Any], *arguments: Any) -> Generator[None, None, Future[Any]]:
    """Make a call in another thread, and yield until it has ended. Returns its outcome."""
    future = _THREADS.submit(call, *arguments)
    while not future.done():
        yield
    return future


class Stepper(QObject):
    """Runs one piece of work at a time. `ended` follows unless it is stopped or replaced."""

    ended = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.steps: Steps | None = None
        self._timer = single_shot(self, self._step)  # napari may process events within a step

    def start(self, steps: Steps, delay_ms: int = _STEP_MS) -> None:
        self.steps = steps
        self._timer.start(delay_ms)

    def stop(self) -> None:
        self.steps = None

    def _step(self) -> None:
        steps, finished = self.steps, True
        try:
            finished = next(steps or iter(()), True) is True
        finally:
            current = steps is not None and self.steps is steps  # a step may start other work
            if current and not finished:
                self._timer.start(_STEP_MS)
            elif current:
                self.steps = None
                self.ended.emit()
