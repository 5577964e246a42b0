"""The tools that may need the worker: the minimum cut between two clicks, and a new split."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QObject, Signal

from ...arrays import Ints
from ...editing.numbering import label_of
from ...methods.segment.point_cut import PointCut, read_cut, solve_cut
from ...review.clicks import division
from ..jobs.worker import WORKER, Job
from . import actions
from .picking import Point
from .session import Session

_BYTES_PER_PIXEL = 16


class Cutter(QObject):
    """Shows one cut at a time. `changed` says whether there is one to split along."""

    changed = Signal(bool)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.job: Job | None = None
        self.cut: PointCut | None = None
        self._points = np.zeros((0, 0), int)
        self._release: Callable[[], None] | None = None

    def between(self, s: Point, t: Point) -> str:
        result = self.session.result
        self.clear()
        self._points = np.array([s, t])
        if cut := read_cut(result, s, t):
            return self._show(cut, "read from the tree")
        self._start(partial(solve_cut, result.scan, dict(result.settings), s, t), self._solved)
        return "Both points lie in one node of the tree, so the cut is being solved. Esc cancels."

    def part(self, first: Ints, second: Ints) -> str:
        """Keep two strokes apart, dividing their region first if the tree does not."""
        session = self.session
        if not actions.needs_dividing(session, first, second):
            return actions.cannot_link(session, first, second)
        call = partial(division, session.result.copy().leaves, first, second)
        before = session.edits.state, session.edits.k

        def divided(points: Ints) -> str:
            self.clear()
            session.edits.flush()
            if before != (session.edits.state, session.edits.k):
                raise ValueError("The regions changed in the meantime. Split them again.")
            return actions.cannot_link(session, first, second, points)

        self._points = np.concatenate([first, second])
        self._start(call, divided)
        return "The tree does not part these, so their region is being divided. Esc cancels."

    def split(self) -> str:
        """Make the smaller side of the cut, within the points' region, a new region."""
        if self.cut is None or not (region_id := self._shared_id()):
            raise ValueError("Cut between two points of one region first.")
        window, region = self.session.result.leaves.crop(
            self.session.leaves([region_id]), _BYTES_PER_PIXEL
        )
        side = np.asarray(self.cut.side[window])
        part = min(region & side, region & ~side, key=np.count_nonzero)
        new = self.session.edits.detach(np.argwhere(part) + [span.start for span in window])
        self.clear()
        return f"Split region {new} from region {label_of(region_id)}."

    def clear(self) -> None:
        if self.job:
            self.job.cancel()
        self.job = self.cut = None
        self.session.unpin()
        self.changed.emit(False)

    def close(self) -> None:
        self.clear()
        if self._release:
            self._release()

    def _start(self, call: partial[Any], use: Callable[[Any], str]) -> None:
        self._release = self._release or WORKER.hold()  # so that the next one starts at once
        self.job = Job(call)
        self.job.returned.connect(partial(self._returned, use))
        self.job.failed.connect(self._failed)
        self.job.start()
        self.session.pin(None, self._points)

    def _shared_id(self) -> int:
        first, second = self.session.id_of_leaf[self.session.edits.leaves_at(self._points)]
        return int(first) if first == second else 0

    def _returned(self, use: Callable[[Any], str], value: Any) -> None:
        self.job = None
        self.session.attempt(partial(use, value))

    def _solved(self, cut: PointCut) -> str:
        return self._show(cut, "solved")

    def _failed(self, message: str) -> None:
        self.job = None
        self.clear()
        self.session.complained.emit(message)

    def _show(self, cut: PointCut, how: str) -> str:
        self.cut = cut
        self.session.pin(lambda window: np.asarray(cut.side[window]), self._points)
        self.changed.emit(bool(self._shared_id()))
        return f"Minimum cut {cut.value:.4g}, {how}. The first point's side is outlined."
