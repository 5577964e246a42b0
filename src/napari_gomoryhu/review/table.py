"""Every doubt about one frame, kept up to date by looking again only at what an edit changed."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from ..arrays import Array, Bools, Box, Ints, around, far, near, widened
from ..editing.state import DOUBTS
from ..runtime.threads import in_threads, thread_count
from .candidates import Batch, Candidates, Proposer, batches
from .patch import Patch, shifted

# Edits with lower log odds are not asked about.
_LEAST_ODDS = -5.5
# So many edits of one place are kept, of which no two parts have a greater IoU than `_SAME`.
_WAYS, _SAME = 3, 0.45
# The odds of the other ways to edit a place count against one way by this much.
_RIVAL = 0.3
# A missed object may share this much of its area with likelier ones.
_OVERLAP = 0.1


class _Row(NamedTuple):
    """One doubt.

    `patch` is the part to split off, the smaller region of a merge, or the object to add or delete.
    `worth` is the number of errors that it would mend. `regions` is filled up with 0.
    """

    patch: Patch
    kind: int
    key: int
    log_odds: float
    worth: float
    regions: tuple[int, int]


_COLUMNS = np.dtype(
    [*zip(_Row._fields, (object, int, np.int64, float, float, (int, 2)), strict=True)]
)
NO_ROWS = np.zeros(0, _COLUMNS)


class DoubtTable:
    """The doubts about one frame at one K. Regions are known by their lowest leaf.

    It is filled in by `search`, a step at a time, and what it holds meanwhile is up to date.
    """

    def __init__(self, proposer: Proposer) -> None:
        self._proposer = proposer
        self._labels = np.zeros_like(proposer.unedited)
        self._regions: dict[int, Patch] = {}
        self._about_regions = self._missed = self._unclaimed = NO_ROWS
        # What is left to search.
        self._waiting: list[int] = []
        self._waiting_pairs: Ints = np.zeros((0, 2), int)
        self._waiting_peaks: list[Batch] | None = None

    @property
    def rows(self) -> Array:
        """A row for each doubt that has been found."""
        return np.concatenate([self._about_regions, self._unclaimed])

    def update(self, labels: Ints) -> None:
        """Drop the doubts about regions that edits have changed, and search those again."""
        whole = tuple(slice(0, length) for length in labels.shape)
        if not (changed := Patch.of(whole, labels != self._labels)):
            return
        stale = {int(x) for each in (labels, self._labels) for x in _values(each, changed)} - {0}
        box = around([changed.box, *(self._regions[x].box for x in stale & self._regions.keys())])
        fresh = regions_in(labels, box, stale)
        self._regions = {x: patch for x, patch in self._regions.items() if x not in stale} | fresh
        self._labels = labels

        def is_stale(regions: Ints) -> Bools:
            return np.logical_or(*np.isin(regions, list(stale)).T)

        self._about_regions = self._about_regions[~is_stale(self._about_regions["regions"])]
        self._waiting = [*fresh, *(x for x in self._waiting if x not in stale)]
        pairs, earlier = touching(labels[widened(box, 1, labels.shape)]), self._waiting_pairs
        self._waiting_pairs = np.r_[pairs[is_stale(pairs)], earlier[~is_stale(earlier)]]
        self._find_unclaimed()

    def search(self) -> bool:
        """Search one batch on each core. Returns `False` if nothing was left to do."""
        regions = self._regions
        if self._waiting:
            sizes = [regions[x].size for x in self._waiting]
            rows, self._waiting = _in_batches(self._of_regions, self._waiting, sizes)
            self._about_regions = np.concatenate([self._about_regions, rows])
        elif len(self._waiting_pairs):
            sizes = [regions[a].size + regions[b].size for a, b in self._waiting_pairs.tolist()]
            rows, self._waiting_pairs = _in_batches(self._merges, self._waiting_pairs, sizes)
            self._about_regions = np.concatenate([self._about_regions, rows])
        elif self._waiting_peaks is None:
            self._waiting_peaks = list(self._proposer.additions())
        elif self._waiting_peaks:
            rows = _table(in_threads(_additions, self._waiting_peaks[: thread_count()]))
            self._missed = np.concatenate([self._missed, rows])
            del self._waiting_peaks[: thread_count()]
            if not self._waiting_peaks:
                self._missed = _without_rivals(self._missed, self._labels.shape)
                self._find_unclaimed()
        else:
            return False
        return True

    def _find_unclaimed(self) -> None:
        if not self._waiting_peaks:  # until then, a likelier outline may displace any of them
            free = [not self._labels[x.box][x.mask].any() for x in self._missed["patch"]]
            self._unclaimed = self._missed[np.array(free, bool)]

    def _of_regions(self, numbers: list[int]) -> list[_Row]:
        patches, rows = [self._regions[x] for x in numbers], []
        splits = self._proposer.splits(patches)
        for index in _likely(splits):
            region, origin = patches[index], self._origin(patches[index])
            for part, odds in _ways(splits, index):
                if self._origin(part) == origin:  # or else the user merged them
                    worth = _worth(part.size / region.size)
                    rows.append(_row("split", part, odds, worth, [numbers[index]]))
        if not self._proposer.appearance.packed:
            deletions = self._proposer.deletions(splits.sets)
            for index in _likely(deletions):
                if self._origin(region := patches[index]):  # or else the user added it
                    rows.append(
                        _row("delete", region, deletions.log_odds[index, 0], 1, [numbers[index]])
                    )
        return rows

    def _merges(self, numbers: Ints) -> list[_Row]:
        regions, pairs = self._regions, numbers.tolist()
        for pair in pairs:
            pair.sort(key=lambda x: (regions[x].size, regions[x].key))
        patches, rows = [[regions[x] for x in pair] for pair in pairs], []
        merges = self._proposer.merges(patches)
        for index in _likely(merges):
            (small, large), odds = patches[index], merges.log_odds[index, 0]
            if self._origin(small) != self._origin(large):  # or else the user split them
                worth = _worth(small.size / (small.size + large.size))
                rows.append(_row("merge", small, odds, worth, pairs[index], large))
        return rows

    def _origin(self, patch: Patch) -> int:
        """Return the unedited region that holds most of a patch, if one does."""
        values = self._proposer.unedited[patch.box][patch.mask]
        values.partition(len(values) // 2)
        return int(values[len(values) // 2])


def touching(labels: Ints) -> Array:
    """Return each pair of regions that share a face."""
    pairs = []
    for axis in range(labels.ndim):
        before, after = labels[near(axis)], labels[far(axis)]
        meet = (before != after) & (before != 0) & (after != 0)
        low, high = np.sort([before[meet], after[meet]], axis=0).astype(np.int64)
        pairs.append(low << 32 | high)
    return np.stack(np.divmod(np.unique(np.concatenate(pairs)), 1 << 32), axis=1)


def regions_in(labels: Ints, box: Box, numbers: set[int]) -> dict[int, Patch]:
    """Find some regions that lie wholly in a box."""
    found, patches = ndimage.find_objects(labels[box]), {}
    for number in sorted(numbers):
        if number <= len(found) and (spans := found[number - 1]):
            own = shifted(spans, box)
            patches[number] = Patch(own, labels[own] == number)
    return patches


def _in_batches(
    search: Callable[[Any], list[_Row]], waiting: Any, sizes: list[int]
) -> tuple[Array, Any]:
    """Search the first batch of some places on each core, and return the rows and the rest."""
    now = batches(sizes)[: thread_count()]
    return _table(in_threads(search, [waiting[x] for x in now])), waiting[now[-1].stop :]


def _table(found: list[list[_Row]]) -> Array:
    return np.array([tuple(row) for rows in found for row in rows], _COLUMNS)


def _row(
    kind: str,
    patch: Patch,
    odds: float,
    worth: float,
    regions: Sequence[int] = (),
    partner: Patch | None = None,
) -> _Row:
    """Saved answers hold the key, so its formula must not change.

    That of a split names only the part, so that a no still holds after an edit of the rest.
    """
    key = zlib.crc32(f"{kind} {patch.key} {partner.key if partner else 0}".encode())
    first, second = [*regions, 0, 0][:2]
    return _Row(patch, DOUBTS.index(kind), key, odds, worth, (first, second))


def _worth(share: float) -> float:
    """Count a wrong cut or fusion as one error if a part is small, and two if they are alike."""
    return float(np.interp(share, [0.2, 0.35], [1, 2]))


def _additions(batch: Batch) -> list[_Row]:
    outlines = batch()
    return [
        _row("add", *way, 1) for x in _likely(outlines) for way in islice(_ways(outlines, x), 1)
    ]


def _without_rivals(outlines: Array, shape: tuple[int, ...]) -> Array:
    """Of the outlines that overlap, keep the likeliest, so that no place is asked about twice."""
    outlines = outlines[np.argsort(-outlines["log_odds"], kind="stable")]
    claimed, kept = np.zeros(shape, bool), []
    for index, patch in enumerate(outlines["patch"]):
        if claimed[patch.box][patch.mask].mean() < _OVERLAP:
            claimed[patch.box] |= patch.mask
            kept.append(index)
    return outlines[kept]


def _likely(candidates: Candidates) -> list[int]:
    return np.flatnonzero(np.logaddexp.reduce(candidates.log_odds, axis=1) > _LEAST_ODDS).tolist()


def _ways(candidates: Candidates, index: int) -> Iterator[tuple[Patch, float]]:
    """Yield the likeliest edits of one place that differ from each other, and their log odds.

    Each has the odds of all that are like it, given that those before it were refused.
    """
    parts, odds = candidates.parts(index), np.exp(candidates.log_odds[index])
    weights, own = parts.astype(np.float32), np.inf
    sizes = np.ones(len(parts), np.float32) @ weights
    for _ in range(_WAYS):
        best = odds.argmax()
        shared, size = weights[:, best] @ weights, sizes[best]
        if candidates.kind == "split":  # compare its smaller side with either side of the others
            if 2 * size > len(parts):
                shared, size = sizes - shared, len(parts) - size
            flipped = size - shared >= _SAME * (len(parts) - sizes + shared)
        else:
            flipped = False
        alike = flipped | (shared >= _SAME * (sizes + size - shared))
        own = min(odds[alike].sum() / (1 + _RIVAL * odds[~alike].sum()), 0.9 * own)
        if own < np.exp(_LEAST_ODDS):
            return
        yield candidates.patch(index, parts[:, best]), np.log(own)
        odds[alike] = 0


def _values(image: Ints, patch: Patch) -> Ints:
    return np.flatnonzero(np.bincount(image[patch.box][patch.mask]))
