"""The chosen K and the list of edits, with undo and redo."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Protocol
from weakref import WeakSet

import numpy as np

from ..arrays import Array
from ..hierarchy.partitions import Hierarchy
from .numbering import Numbering
from .serialization import integers, pack, require, unpack
from .state import Answer, State, Step


class Watcher(Protocol):
    """A display of a result, which may hold edits of its own."""

    def flush(self) -> None:
        """Hand over whatever was painted since the last call."""

    def redraw(self) -> None:
        """Show the current K and edits."""


class History:
    """Steps that are done, steps that can be redone, and who to tell of a change.

    Attributes
    ----------
    state
        The outcome of the steps that are done.
    watchers
        Held weakly, and left behind by a copy.
    """

    def __init__(self, hierarchy: Hierarchy, numbering: Numbering) -> None:
        self.hierarchy, self.shape = hierarchy, numbering.shape
        self.state = State(hierarchy, numbering)
        self.watchers: WeakSet[Watcher] = WeakSet()
        self._undone: list[Step] = []
        self._saved: set[Step] = set()  # copies share it
        self._answer: Answer | None = None
        self._k = hierarchy.default_k

    def __len__(self) -> int:
        return len(self.done)

    def __getstate__(self) -> dict[str, Any]:
        self.flush()
        return {**vars(self), "watchers": None}

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self).update(values, watchers=WeakSet())

    @property
    def k(self) -> int:
        """The K that is shown, saved, and meant wherever none is given. Undo leaves it alone."""
        return self._k

    @k.setter
    def k(self, k: int) -> None:
        k = self.level(k)
        self.flush()
        self._k = k
        self._show(self.state)

    def level(self, k: int | None) -> int:
        """Return `k` if it is valid, or the chosen K for `None`."""
        top = self.hierarchy.max_k
        if k is not None and not (isinstance(k, int | np.integer) and 0 <= k <= top):
            raise ValueError(f"k must be a whole number up to {top}, not {k}.")
        return self._k if k is None else int(k)

    @property
    def done(self) -> list[str]:
        """The actions that `undo` would take back, oldest first."""
        return [step.action for step in self.state.steps if step.action != "new cut"]

    @property
    def undone(self) -> list[str]:
        """The actions that `redo` would make again, next first."""
        return [step.action for step in self._undone if step.action != "new cut"]

    @property
    def unsaved(self) -> bool:
        """Whether the edits that are done are in no saved result."""
        return bool(self.state.steps) and self.state.steps[-1] not in self._saved

    def mark_saved(self) -> None:
        """Record that a file holds these edits. This counts for the original of a copy too."""
        self._saved.update(self.state.steps[-1:])

    def undo(self) -> bool:
        """Take back the last edit. Returns whether there was one."""
        self.flush()
        if steps := self.state.steps:
            count = 1 + any(step.action == "new cut" for step in steps[-2:-1])
            self._undone = [*steps[-count:], *self._undone]
            self._show(self.state.with_steps(*steps[:-count]))
        return bool(steps)

    def redo(self) -> bool:
        """Make the last undone edit again. Returns whether there was one."""
        self.flush()
        if not self._undone:
            return False
        count = 1 + (self._undone[0].action == "new cut")
        steps, self._undone = self._undone[:count], self._undone[count:]
        self._show(self.state.with_steps(*self.state.steps, *steps))
        return True

    def take_over(self, copy: "History") -> None:
        """Make the one edit that a copy has made since it was taken, as in another thread."""
        self.flush()
        *before, step = copy.state.steps
        if before != list(self.state.steps) or copy.k != self.k:
            raise ValueError("The regions changed in the meantime. Try again.")
        self._push(step)

    def flush(self) -> None:
        """Take in what was painted on any display."""
        for watcher in list(self.watchers):
            watcher.flush()

    def to_arrays(self) -> dict[str, Array]:
        """Return K and the whole history as arrays of numbers and text."""
        self.flush()
        cursor = np.array([self._k, len(self.state.steps)], np.int64)
        return {"cursor": cursor, **pack([*self.state.steps, *self._undone])}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Replace K and the history by those from `to_arrays`, or raise and change nothing."""
        steps = unpack(arrays, self.hierarchy.max_k, int(np.prod(self.shape, dtype=np.int64)))
        k, done = integers(arrays, "cursor", (2,)).tolist()
        require(0 <= k <= self.hierarchy.max_k and 0 <= done <= len(steps), "cursor")
        self._k, self._undone = k, steps[done:]
        self._show(self.state.with_steps(*steps[:done]))

    @contextmanager
    def answering(self, answer: Answer) -> Iterator[None]:
        """Record the edit that is made within as the answer to a doubt."""
        self.flush()
        self._answer = answer
        try:
            yield
        finally:
            self._answer = None

    def _push(self, step: Step, amend: bool = False) -> None:
        self._undone, steps = [], self.state.steps
        step, self._answer = replace(step, answer=self._answer), None
        self._show(self.state.with_steps(*(steps[:-1] if amend else steps), step))

    def _show(self, state: State) -> None:
        self.state = state
        for watcher in list(self.watchers):
            watcher.redraw()
