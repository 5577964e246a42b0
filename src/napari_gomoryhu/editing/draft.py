"""One edit in the making: the moves on leaves that all edits are composed of."""

import numpy as np

from ..arrays import Bools, Ints
from ..graphs.union_find import components, first_members
from .numbering import MAX_LABEL, label_of
from .painting import latest
from .state import CLASS, NUMBER, PRUNED, WHOLE, ZONE, State, Step


class Draft:
    """A copy of a state's rows, seen at one K. Nothing is changed until its `step` is pushed.

    Regions are named by their ids, and `id` holds that of each leaf.
    """

    def __init__(self, state: State, k: int) -> None:
        self.state, self.k = state, k
        self.rows, self.classes = state.rows.copy(order="F"), list(state.classes)
        self.filters = state.filters
        self.id = state.ids(state.lookup(k))

    @property
    def count(self) -> int:
        return len(self.rows)

    def region(self, id_: int) -> Bools:
        """Mark the leaves of a region."""
        if id_ == 0:
            raise ValueError("That is the background, not a region.")
        leaves = self.id == id_
        if not leaves.any():
            raise ValueError(f"There is no region {label_of(id_)} at K = {self.k}.")
        return leaves

    def named(self, name: int) -> int:
        """Return the id of the region that an id or a label names. It may not exist."""
        if name > MAX_LABEL and self.state.numbering.repeats:
            return name
        if checked_labels(name) == 0 or not self.state.numbering.repeats:
            return name
        ids = np.unique(self.id[label_of(self.id) == name])
        if len(ids) > 1:
            raise ValueError(
                f"Label {name} is at {len(ids)} time points. Name one region by a point in it."
            )
        return int(ids[0]) if len(ids) else name

    def fence(self, leaves: Bools) -> None:
        """Make leaves a zone, so that no K joins them to others."""
        zone = self.rows[:, ZONE]
        own = zone[leaves.argmax()]
        if own == 0 or not np.array_equal(zone == own, leaves):
            zone[leaves] = zone.max() + 1

    def fence_regions(self, ids: Ints) -> None:
        """Make each of some regions a zone."""
        if len(ids) == 1:
            self.fence(self.id == ids[0])
            return
        leaves, zone = np.isin(self.id, ids), self.rows[:, ZONE]
        zone[leaves] = zone.max() + 1 + np.unique(self.id[leaves], return_inverse=True)[1]

    def join(self, ids: Ints) -> int:
        """Make regions one that no K divides. It takes the first class that one of them has."""
        leaves = np.isin(self.id, ids)
        if np.ptp(self.state.times[leaves]):
            raise ValueError("These regions are at different time points, and cannot be merged.")
        for marks in self.state.marks("cannot-link"):
            if len(np.unique(marks[leaves[marks[:, 1]], 0])) == 2:
                raise ValueError("That would join points that have a cannot-link between them.")
        self.fence(leaves)
        self.rows[leaves, WHOLE] = 1
        codes = self.rows[leaves, CLASS]
        self.rows[leaves, CLASS] = codes[(codes != 0).argmax()]
        return int(self.rows[leaves.argmax(), NUMBER])

    def zone_of(self, leaf: int) -> Bools:
        return self.rows[:, ZONE] == self.rows[leaf, ZONE]

    def pair_in_one_zone(self, ours: Ints, theirs: Ints) -> list[int]:
        """Return a leaf from each list, lower one first, that share a zone; or none."""
        zone = self.rows[:, ZONE]
        _, our, their = np.intersect1d(zone[ours], zone[theirs], return_indices=True)
        return sorted([*ours[our[:1]].tolist(), *theirs[their[:1]].tolist()])

    def link_roots(self) -> Ints:
        """Return, for each leaf, the lowest one that must-links tie it to."""
        links = [marks[:, 1] for marks in self.state.marks("must-link")]
        if not links:
            return np.arange(self.count)
        group, count = components(self.count, np.concatenate([np.c_[x[1:], x[:-1]] for x in links]))
        return first_members(group, count)[group]

    def leaves_for(self, ids: Ints) -> Ints:
        """Return the leaf that takes pixels painted with each of some distinct ids.

        An id that is not shown starts a region. If another K would show it, the region that it
        belongs to there gets a new label.
        """
        shown, first = np.unique(self.id, return_index=True)
        known = np.isin(ids, shown)
        if len(grown := ids[known & (ids != 0)]):
            self.fence_regions(grown)
        new = np.zeros((np.count_nonzero(~known), NUMBER + 1), np.int32)
        new[:, ZONE] = self.rows[:, ZONE].max() + 1 + np.arange(len(new))
        new[:, WHOLE], new[:, NUMBER] = 1, label_of(ids[~known])
        own = self.state.ids(self.rows[: len(self.id), NUMBER])
        displaced = np.flatnonzero(np.isin(own, ids[~known]))
        leaves = np.empty(len(ids), np.int64)
        leaves[known] = first[np.searchsorted(shown, ids[known])]
        leaves[~known] = self.count + np.arange(len(new))
        self.rows = np.concatenate([self.rows, new])
        self.rows[displaced, NUMBER] = self.unused_labels(len(displaced))
        return leaves

    def painting(self, action: str, pixels: Ints, labels: Ints, code: int = 0) -> Step:
        """Return the step that gives flat pixels one label, or one each.

        Any region that this starts is put in class `code`.
        """
        numbering = self.state.numbering
        ids = numbering.ids(labels, numbering.times_at(pixels))
        ids, which = np.unique(ids, return_inverse=True)
        leaves = np.broadcast_to(self.leaves_for(ids)[which], pixels.shape)
        self.rows[len(self.id) :, CLASS] = code
        return self.step(action, latest([np.c_[pixels, leaves]]))

    def unused_labels(self, count: int) -> Ints:
        """Return the lowest labels that no K shows."""
        free = np.ones(self.count + count, bool)
        free[self.rows[self.rows[:, NUMBER] < len(free), NUMBER]] = False
        return np.flatnonzero(free)[:count]

    def code(self, name: str | None) -> int:
        """Return the number of a class, adding it if it is new."""
        if name is None:
            return 0
        if not (isinstance(name, str) and name.strip() and name.isprintable()):
            raise ValueError(f"A class needs a name on one line, not {name!r}.")
        if name not in self.classes:
            self.classes.append(name)
        return self.classes.index(name) + 1

    def reveal(self, leaves: Bools) -> None:
        """Bring leaves out of the background, with any edits that they had before."""
        self.rows[leaves, PRUNED] = 0
        if (unedited := leaves & (self.rows[:, ZONE] == 0)).any():
            self.fence(unedited)

    def step(self, action: str, marks: Ints | None = None) -> Step:
        """Return the difference from the state that this draft began with."""
        before, changed = self.state.rows, np.ones(self.count, bool)
        changed[: len(before)] = (self.rows[: len(before)] != before).any(axis=1)
        marks = np.zeros((0, 2), np.int64) if marks is None else marks.astype(np.int64)
        leaves, classes = np.flatnonzero(changed), tuple(self.classes)
        return Step(action, leaves, self.rows[leaves], classes, marks, self.filters)


def checked_labels(labels: object) -> Ints:
    values = np.asarray(labels)
    if values.dtype.kind not in "iu" or np.any((values < 0) | (values > MAX_LABEL)):
        raise ValueError(f"Labels must be whole numbers from 0 to {MAX_LABEL:,}.")
    return values.astype(np.int64)
