"""What an edit records, and the state that a list of such steps leads to.

Edits never name a K. They fence leaves into *zones*: no region spans two zones, and K divides
each zone as it would the whole, unless the zone is kept *whole*. A region takes the number of its
lowest leaf, as it does without edits. Painted pixels are handed to a leaf, and a region painted
from nothing is a new leaf past those of the hierarchy.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, Ints, kernel
from .hierarchy import Hierarchy

ZONE, WHOLE, PRUNED, CLASS, NUMBER = range(5)
"""The columns of a leaf's row. Zone 0 is all that was never edited, and class 0 is none."""

ACTIONS = ("split", "merge", "prune", "must-link", "cannot-link", "paint", "class")
MAX_LABEL = np.iinfo(np.int32).max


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
    """

    action: str
    leaves: Ints
    rows: Ints
    classes: tuple[str, ...]
    marks: Ints

    def prunes(self, leaf: int) -> bool:
        return self.action == "prune" and leaf in self.leaves


class State:
    """The leaves of a hierarchy after some steps. It never changes, so it can key a cache."""

    def __init__(self, hierarchy: Hierarchy, steps: Sequence[Step] = ()) -> None:
        self.hierarchy, self.steps = hierarchy, tuple(steps)
        self.classes = steps[-1].classes if steps else ()
        count = 1 + max([hierarchy.max_k, *(int(s.leaves[-1]) for s in steps if len(s.leaves))])
        self.rows = np.zeros((count, NUMBER + 1), np.int32, order="F")
        self.rows[:, NUMBER] = np.arange(count)
        for step in steps:
            self.rows[step.leaves] = step.rows

    def marks(self, action: str) -> list[Ints]:
        return [step.marks for step in self.steps if step.action == action]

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

    @cached_property
    def _by_zone(self) -> Ints:
        kept = np.flatnonzero(self.rows[:, PRUNED] == 0)
        return kept[np.argsort(self.rows[:, ZONE][kept], kind="stable")]


@kernel
def _find_heads(by_zone: Ints, zone: Ints, plain: Ints, latest: Ints, head: Ints) -> None:
    """Visit the leaves zone by zone; the first one of each plain region heads the others."""
    for leaf in by_zone:
        first = latest[plain[leaf]]
        if first < 0 or zone[first] != zone[leaf]:
            first = latest[plain[leaf]] = leaf
        head[leaf] = first


def pack(steps: Sequence[Step]) -> dict[str, Array]:
    """Turn steps into a few plain arrays. Class names only ever grow, so the last list serves."""
    header = [(ACTIONS.index(s.action), len(s.leaves), len(s.marks), len(s.classes)) for s in steps]
    return {
        "steps": np.array(header, np.int64).reshape(-1, 4),
        "leaves": np.concatenate([np.zeros(0, np.int64), *(s.leaves for s in steps)]),
        "rows": np.concatenate([np.zeros((0, NUMBER + 1), np.int32), *(s.rows for s in steps)]),
        "marks": np.concatenate([np.zeros((0, 2), np.int64), *(s.marks for s in steps)]),
        "classes": np.array(steps[-1].classes if steps else (), str),
    }


def unpack(arrays: Mapping[str, Array], max_k: int, pixels: int) -> list[Step]:
    """Rebuild packed steps, checking that they fit a result with so many leaves and pixels."""
    header = integers(arrays, "steps", (-1, 4))
    require(np.all(header >= 0) and np.all(header[:, 0] < len(ACTIONS)), "steps")
    leaves = integers(arrays, "leaves", (sum(header[:, 1].tolist()),))
    rows = integers(arrays, "rows", (len(leaves), NUMBER + 1))
    marks = integers(arrays, "marks", (sum(header[:, 2].tolist()), 2))
    names = np.asarray(arrays.get("classes"))
    require(names.ndim == 1 and names.dtype.kind == "U", "classes")
    require(np.all(np.diff(np.r_[0, header[:, 3], len(names)]) >= 0), "classes")
    require(np.all((rows >= 0) & (rows <= MAX_LABEL)), "rows")

    steps, count, row, mark = [], max_k + 1, 0, 0
    for action, changed, marked, classes in header.tolist():
        step = Step(
            ACTIONS[action],
            leaves[row : row + changed],
            rows[row : row + changed].astype(np.int32),
            tuple(names[:classes].tolist()),
            marks[mark : mark + marked],
        )
        count += int(np.count_nonzero(step.leaves >= count))
        require(_ascending(np.r_[0, step.leaves, count]), "leaves")
        require(np.all(step.rows[:, CLASS] <= classes) and step.rows[:, NUMBER].all(), "rows")
        limits = (pixels if step.action == "paint" else 2, count)
        require(np.all((step.marks >= 0) & (step.marks < limits)), "marks")
        require(step.action != "paint" or _ascending(step.marks[:, 0]), "marks")
        steps.append(step)
        row, mark = row + changed, mark + marked
    return steps


def _ascending(values: Ints) -> bool:
    return len(values) > 0 and bool(np.all(values[1:] > values[:-1]))


def integers(arrays: Mapping[str, Array], name: str, shape: tuple[int, ...]) -> Ints:
    """Return a saved integer array of the given shape, where -1 is any length."""
    values = np.asarray(arrays.get(name))
    require(values.dtype.kind in "iu" and values.ndim == len(shape), name)
    require(all(want in (-1, have) for want, have in zip(shape, values.shape, strict=True)), name)
    return values.astype(np.int64)


def require(sound: object, name: str) -> None:
    if not sound:
        raise ValueError(f"The saved edits are damaged or belong to another result (see {name}).")
