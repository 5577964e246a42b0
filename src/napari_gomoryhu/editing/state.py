"""What an edit records, and the state that a list of such steps leads to.

Edits never name a K. They fence leaves into *zones*: no region spans two zones, and K divides
each zone as it would the whole, unless the zone is kept *whole*. A region takes the number of its
lowest leaf, as it does without edits. Painted pixels are handed to a leaf, and a region painted
from nothing is a new leaf past those of the hierarchy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from ..hierarchy.partitions import Hierarchy
from ..runtime.kernels import kernel
from ..settings.filters import Filters
from .numbering import Numbering

ZONE, WHOLE, PRUNED, CLASS, NUMBER = range(5)
"""The columns of a leaf's row. Zone 0 is all that was never edited, and class 0 is none."""

ACTIONS = (
    "split",
    "merge",
    "prune",
    "must-link",
    "cannot-link",
    "paint",
    "class",
    "filter",
    "reject",
    "example",
    "unlink",
    "new cut",
)
"""A new cut is painting that the next step needs. The user undoes and counts the two as one."""
DOUBTS = ("split", "merge", "add", "delete")


class Answer(NamedTuple):
    """The doubt that a step accepts or rejects.

    Attributes
    ----------
    kind
        One of `DOUBTS`.
    key
        A checksum of the pixels in question, by which it is recognised and not asked again.
    log_odds
        How likely it seemed, before any answers, that it would be accepted.
    """

    kind: str
    key: int
    log_odds: float


@dataclass(frozen=True, eq=False)
class Step:
    """One undoable edit.

    Attributes
    ----------
    leaves, rows
        The leaves that it changes, and their new rows.
    classes
        The names of classes 1, 2 and so on, from this step onward.
    marks
        Shape `(n, 2)`. For paint, a flat pixel index and its new leaf. For a link, the side
        (0 or 1) and a leaf on it.
    filters
        Those in force from this step onward.
    """

    action: str
    leaves: Ints
    rows: Ints
    classes: tuple[str, ...]
    marks: Ints
    filters: Filters
    answer: Answer | None = None

    @property
    def paints(self) -> bool:
        return self.action in ("paint", "example", "new cut")

    def prunes(self, leaf: int) -> bool:
        return self.action == "prune" and leaf in self.leaves


class State:
    """The leaves of a hierarchy after some steps. It never changes, so it can key a cache."""

    def __init__(
        self, hierarchy: Hierarchy, numbering: Numbering, steps: Sequence[Step] = ()
    ) -> None:
        self.hierarchy, self.numbering, self.steps = hierarchy, numbering, tuple(steps)
        self.filters = steps[-1].filters if steps else Filters()
        self.classes = steps[-1].classes if steps else ()
        count = 1 + max([hierarchy.max_k, *(int(s.leaves[-1]) for s in steps if len(s.leaves))])
        self.rows = np.zeros((count, NUMBER + 1), np.int32, order="F")
        self.rows[: len(numbering.labels), NUMBER] = numbering.labels
        for step in steps:
            self.rows[step.leaves] = step.rows

    def with_steps(self, *steps: Step) -> "State":
        """Return the state that these steps lead to from the same start."""
        return State(self.hierarchy, self.numbering, steps)

    @cached_property
    def links(self) -> list[Step]:
        """The steps that made a link, but for those that a later step with the same marks undid."""
        links: list[Step] = []
        for step in self.steps:
            if step.action in ("must-link", "cannot-link"):
                links.append(step)
            elif step.action == "unlink":
                links = [link for link in links if not np.array_equal(link.marks, step.marks)]
        return links

    def marks(self, action: str) -> list[Ints]:
        """Return the marks of the must-links or the cannot-links."""
        return [link.marks for link in self.links if link.action == action]

    def class_name(self, leaf: int) -> str:
        return ("", *self.classes)[self.rows[leaf, CLASS]]

    def heads(self, k: int) -> Ints:
        """Return the lowest leaf of each leaf's region, which is 0 for the background."""
        plain = self.hierarchy.lookup(k)
        if not self.steps:
            return plain
        plain = np.pad(plain, (0, len(self.rows) - len(plain)))
        plain[self.rows[:, WHOLE] != 0] = 0
        head, latest = np.zeros_like(plain), np.full_like(plain, -1)
        _find_heads(self._by_zone, self.rows[:, ZONE].copy(), plain, latest, head)
        return head

    def lookup(self, k: int) -> Ints:
        """Return the label of each leaf."""
        return self.rows[:, NUMBER].take(self.heads(k))

    def ids(self, label_of_leaf: Ints) -> Ints:
        """Turn the label of each leaf into the id of its region."""
        return self.numbering.ids(label_of_leaf, self.times[: len(label_of_leaf)])

    @cached_property
    def times(self) -> Ints:
        """The time point of each leaf if labels repeat over time, or else 0."""
        times, numbering = np.zeros(len(self.rows), np.int64), self.numbering
        if numbering.times is not None:
            times[: len(numbering.times)] = numbering.times
            for pixels, leaves in (step.marks.T for step in self.steps if step.paints):
                times[leaves] = numbering.times_at(pixels)
        return times

    @cached_property
    def _by_zone(self) -> Ints:
        kept = np.flatnonzero(self.rows[:, PRUNED] == 0)
        return kept[np.argsort(self.rows[:, ZONE][kept], kind="stable")]


@kernel
def _find_heads(by_zone: Ints, zone: Ints, plain: Ints, latest: Ints, head: Ints) -> None:
    """Within each zone, point the leaves that share an unedited label at the lowest of them."""
    for leaf in by_zone:
        first = latest[plain[leaf]]
        if first < 0 or zone[first] != zone[leaf]:
            first = latest[plain[leaf]] = leaf
        head[leaf] = first
