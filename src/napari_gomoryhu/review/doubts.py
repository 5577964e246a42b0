"""The review queue: the doubts about a result, likeliest error first."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from math import prod
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import expit

from ..arrays import Array, Bools, Floats, Ints
from ..editing.edits import Edits
from ..editing.numbering import label_of
from ..editing.state import DOUBTS, Answer, State
from ..hierarchy.lookup import relabel
from ..limits import require_memory
from ..measurement.leaves import Leaves
from ..scan import Frame, Geometry, Window
from .candidates import Proposer
from .odds import probabilities
from .patch import in_grid
from .proposals import TreeCuts
from .table import NO_ROWS, DoubtTable

# What is kept for every pixel, and what it takes to search one frame.
_KEPT_BYTES, _SEARCH_BYTES = 32, 80
# A doubt this likely is worth asking about before the search has ended.
_LIKELY = 0.2


@dataclass(frozen=True, eq=False)
class Doubt:
    """An edit that may be needed.

    Attributes
    ----------
    kind
        `split`, `merge`, `add` or `delete`.
    probability
        The estimated chance that the edit is right.
    labels, ids
        The regions that it would change. There are none for `add`. The two differ only where
        labels repeat over time, and then `ids` are what `edits` take.
    points
        Shape `(n, ndim)`: the pixels that it would split off, merge in, add or delete.
    """

    kind: str
    probability: float
    labels: tuple[int, ...]
    ids: tuple[int, ...] = field(repr=False)
    points: Ints = field(repr=False)
    _answer: Answer = field(repr=False)
    _queue: "Doubts" = field(repr=False)

    def accept(self) -> None:
        """Make the edit, as one step to undo."""
        edits = self._queue.edits
        if not self._queue.holds(self):
            raise ValueError("This doubt was answered, or its regions have changed since.")
        with edits.answering(self._answer):
            if self.kind == "merge":
                edits.merge(*self.ids)
            elif self.kind == "delete":
                edits.prune(*self.ids)
            else:
                edits.detach(self.points)

    def reject(self) -> None:
        """Leave the regions as they are and do not ask again, as one step to undo."""
        edits = self._queue.edits
        if any(step.answer and step.answer.key == self._answer.key for step in edits.state.steps):
            raise ValueError("This doubt was answered. Undo that first.")
        edits.reject(self._answer)


@dataclass
class _Found:
    """The doubts about the frames that were searched at one K, and the edits that they follow."""

    k: int
    geometry: Geometry
    frames: list[tuple[Window, Frame]]
    tables: list[DoubtTable] = field(default_factory=list)
    state: State | None = None
    heads: Ints | None = None


# Kept beside a result and not in it, so that its copies and pickles stay small.
_FOUND: WeakKeyDictionary[Edits, _Found] = WeakKeyDictionary()


class Doubts(Iterator[Doubt]):
    """Yields each doubt once, and follows the edits and answers that are made meanwhile."""

    def __init__(self, leaves: Leaves) -> None:
        self.edits, self._leaves = leaves.edits, leaves
        self._seen: set[int] = set()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Doubt:
        if (doubt := self.first(self._seen)) is None:
            raise StopIteration
        self._seen.add(doubt._answer.key)
        return doubt

    @property
    def expected_errors(self) -> float:
        """How many of the open doubts are probably right, counting a region's splits as one."""
        rows, chances = self._open(self._rows())
        # A yes among the clearest doubts says little of the many faint ones, which make up the sum.
        chances = np.minimum(chances, expit(rows["log_odds"]))
        likeliest = np.zeros(len(rows))
        np.maximum.at(likeliest, _alternatives(rows), chances)
        return float(likeliest.sum())

    def first(self, passed: Collection[int] = ()) -> Doubt | None:
        """Return the likeliest unanswered doubt, without using it up."""
        rows = self._rows()
        return self._likeliest(rows[~np.isin(rows["key"], list(passed))])

    def so_far(self) -> Doubt | None:
        """Return the likeliest doubt that `prepare` has found by now, if it is worth asking."""
        self._follow_edits()
        doubt = self._likeliest(self._found_rows())
        return doubt if doubt and doubt.probability > _LIKELY else None

    def holds(self, doubt: Doubt) -> bool:
        """Tell whether a doubt is still open, and about the same regions."""
        for _ in self.prepare():
            rows = self._open(self._found_rows())[0]
            if doubt.ids in map(self._ids, rows[rows["key"] == doubt._answer.key]):
                return True
        return False

    def prepare(self) -> Iterator[None]:
        """Search for doubts, yielding before each short step and after the last."""
        while True:
            found = self._follow_edits()
            yield
            if not (any(table.search() for table in found.tables) or self._open_frame()):
                return

    def _follow_edits(self) -> _Found:
        edits, leaves = self.edits, self._leaves
        edits.flush()
        found, scan = _FOUND.get(edits), leaves.scan
        if found is None or (found.k, found.geometry) != (edits.k, scan.geometry):
            frames = list(scan.frames(leaves.measurer.slicewise))
            needed = _KEPT_BYTES * prod(scan.shape) + _SEARCH_BYTES * prod(frames[0][1].shape)
            require_memory(needed, "A review of so large an image")
            found = _FOUND[edits] = _Found(edits.k, scan.geometry, frames)
        if found.state is not edits.state:
            found.heads = np.asarray(leaves.render(edits.state.heads(edits.k)))
            for table, (window, _) in zip(found.tables, found.frames, strict=False):
                table.update(window.cut(found.heads))
            found.state = edits.state
        return found

    def _open_frame(self) -> bool:
        """Start a table for the next frame, if there is one."""
        edits, leaves, found = self.edits, self._leaves, self._follow_edits()
        for window, frame in found.frames[len(found.tables) :]:
            leaf = relabel(np.asarray(window.cut(leaves.node)), leaves.leaf_of_node)
            unedited = relabel(leaf, edits.hierarchy.lookup(edits.k))
            tree = TreeCuts(edits.branches, edits.k, leaf)
            table = DoubtTable(Proposer(frame.block(), unedited, tree))
            table.update(window.cut(found.heads))
            found.tables.append(table)
            return True
        return False

    def _rows(self) -> Array:
        for _ in self.prepare():
            pass
        return self._found_rows()

    def _found_rows(self) -> Array:
        """Gather the rows of all frames, with the frame's number in the high bits of the key."""
        tables = [table.rows for table in _FOUND[self.edits].tables]
        for index, rows in enumerate(tables):
            rows["key"] += index << 32
        return np.concatenate([NO_ROWS, *tables])

    def _open(self, rows: Array) -> tuple[Array, Floats]:
        """Return the rows that may be asked about, and the chance of each."""
        state, hidden = self.edits.state, self._leaves.lookup() == 0
        hidden[0] = False
        answers = [(s.answer, s.action != "reject") for s in state.steps if s.answer]
        answered = np.isin(rows["key"], [answer.key for answer, _ in answers])
        barred = hidden[rows["regions"]].any(axis=1) | _against_links(rows, state, self.edits.k)
        rows = rows[~(answered | barred)]
        return rows, probabilities(rows["kind"], rows["log_odds"], answers)

    def _likeliest(self, rows: Array) -> Doubt | None:
        rows, chances = self._open(rows)
        if len(rows) == 0:
            return None
        best = np.lexsort((rows["key"], chances * rows["worth"]))[-1]
        row, key = rows[best], int(rows["key"][best])
        answer = Answer(DOUBTS[row["kind"]], key, float(row["log_odds"]))
        points = in_grid(row["patch"].points, _FOUND[self.edits].frames[key >> 32][0])
        ids, chance = self._ids(row), float(chances[best])
        return Doubt(answer.kind, chance, tuple(map(label_of, ids)), ids, points, answer, self)

    def _ids(self, row: Array) -> tuple[int, ...]:
        return tuple(self._leaves.ids()[row["regions"][row["regions"] != 0]].tolist())


def _alternatives(rows: Array) -> Ints:
    """Group the doubts of one kind about one region, of which usually one at most is right."""
    region = rows["regions"][:, 0]
    group = np.where(region, region * len(DOUBTS) + rows["kind"], -np.arange(len(rows)))
    return np.unique(group, return_inverse=True)[1]


def _against_links(rows: Array, state: State, k: int) -> Bools:
    """Mark the splits of regions that hold a must-link, and the merges across a cannot-link."""
    against, head = np.zeros(len(rows), bool), state.heads(k)
    for link in state.links:
        ours, theirs = (
            np.isin(rows["regions"], head[link.marks[link.marks[:, 0] == x, 1]]) for x in (0, 1)
        )
        if link.action == "must-link":
            against |= ours[:, 0] & (rows["kind"] == DOUBTS.index("split"))
        else:
            against |= (ours & theirs[:, ::-1]).any(axis=1) & (
                rows["kind"] == DOUBTS.index("merge")
            )
    return against
