"""The edits that one frame might need, in batches, each with its evidence."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..editing.appearance import Appearance
from ..editing.painting import flat_pixels
from ..runtime.threads import in_threads
from ..scan import Frame
from .blobs import Blobs, blob_radii, blobs
from .cut_sums import Cuts, measure_cuts
from .evidence import Evidence, cut_evidence, object_evidence, region_evidence
from .odds import log_odds
from .patch import Patch, surroundings
from .pixel_sets import PixelSets
from .proposals import TreeCuts, bright_parts, straight_cuts

# So many of a region's first cuts in the tree are considered: for objects, and for packed cells.
_CUTS = {False: 3, True: 10}
_FEWEST_PIXELS = 4
# A merge is judged from what lies within this many typical diameters of its smaller region.
_CONTEXT = 1.2
# So many peaks of the background are looked at, at each scale.
_PEAKS, _PEAKS_PER_OBJECT = 16, 0.1
# A missed object is outlined at these shares of its height, within so many radii of its peak.
_OUTLINES, _WINDOW = np.array([0.15, 0.3, 0.5]), 2.5
# Pixels are listed in batches of about this many, which bounds the memory.
_BATCH = 2**16


@dataclass(frozen=True)
class Candidates:
    """Edits of one kind, as cuts of some sets of pixels.

    `evidence` and `possible` have a row for each set and a column for each of its cuts.
    """

    kind: str
    sets: PixelSets
    sides: Ints
    evidence: Evidence
    possible: Bools

    @cached_property
    def log_odds(self) -> Floats:
        odds = log_odds(self.kind, self.sets.appearance.packed, self.evidence)
        return np.where(self.possible, odds, -np.inf)

    def parts(self, index: int) -> Bools:
        """Mark the part that each cut takes off one set, with a row for each of its pixels."""
        octets = self.sides[self.sets.span(index), None].astype("<i8").view(np.uint8)
        return np.unpackbits(octets, 1, self.possible.shape[1], "little").view(bool)

    def patch(self, index: int, part: Bools) -> Patch:
        """Return one of a set's `parts`. Of a split, it is the smaller side."""
        if self.kind == "split" and 2 * np.count_nonzero(part) > len(part):
            part = ~part
        return Patch.at(self.sets.points[self.sets.span(index)][part])


Batch: TypeAlias = Callable[[], Candidates]
"""Work that is not yet done, so that it can be shared among threads."""


class Proposer:
    """Finds candidates in one frame.

    Its yardsticks come from the unedited regions, so that they are the same after loading.
    """

    def __init__(self, frame: Frame, unedited: Ints, tree: TreeCuts) -> None:
        self.unedited, self._inside = unedited, frame.inside()
        self.appearance = Appearance.of(frame.pixels, self._inside, unedited, frame.step)
        self._tree = tree

    def splits(self, regions: Sequence[Patch]) -> Candidates:
        """Divide regions where the tree does, along straight lines, and around bright parts."""
        boxes, masks = [x.box for x in regions], [x.mask for x in regions]
        sets = PixelSets(boxes, masks, self.unedited, self.appearance)
        of_tree, numbers = self._tree.parts(sets, _CUTS[self.appearance.packed])
        families = {"tree": of_tree, "straight": straight_cuts(sets), "bright": bright_parts(sets)}
        sides, family = np.zeros(len(sets.points), np.int64), list[str]()
        for name, proposals in families.items():
            sides |= proposals.sides << len(family)
            family += [name] * proposals.cuts
        cuts = measure_cuts(sets, sides, len(family))
        evidence, shape = cut_evidence(sets, sides, cuts), cuts.saddle.shape
        for name in families:
            evidence[f"from {name}"] = np.broadcast_to([1.0 * (x == name) for x in family], shape)
        numbers = np.pad(numbers, ((0, 0), (0, len(family) - of_tree.cuts)))
        evidence["tree"] = self._tree.distance(numbers)
        possible = _has_two_sides(cuts)
        if self.appearance.is_mask:  # only the tree's cuts run between its objects
            possible &= evidence["from tree"] > 0
        return Candidates("split", sets, sides, evidence, possible)

    def deletions(self, regions: PixelSets) -> Candidates:
        sides = np.ones(len(regions.points), np.int64)
        evidence = region_evidence(measure_cuts(regions, sides, 1).part, self.appearance)
        possible = np.full((len(regions), 1), not self.appearance.is_mask)
        return Candidates("delete", regions, sides, evidence, possible)

    def merges(self, pairs: Sequence[Sequence[Patch]]) -> Candidates:
        """Join pairs of regions, of which the first is the smaller."""
        appearance, boxes, masks, marks = self.appearance, [], [], []
        reach = _CONTEXT * appearance.diameter
        for small, large in pairs:
            boxes.append(box := surroundings(small.box, reach, appearance.step, self._inside.shape))
            ours = small.within(box)
            masks.append(ours | large.within(box))
            marks.append(ours[masks[-1]])
        sets = PixelSets(boxes, masks, self.unedited, appearance)
        sides = np.concatenate(marks).astype(np.int64)
        evidence = cut_evidence(sets, sides, measure_cuts(sets, sides, 1))
        evidence["tree"] = self._tree.distance(np.array([[self._tree.between(*x)] for x in pairs]))
        return Candidates("merge", sets, sides, evidence, np.ones((len(pairs), 1), bool))

    def additions(self) -> Iterator[Batch]:
        """Outline the clearest peaks of the background, at each scale."""
        appearance, free = self.appearance, self._inside & (self.unedited == 0)
        objects = int(np.count_nonzero(self.unedited) / appearance.size)
        if appearance.packed or not objects:
            return
        search = partial(blobs, free, appearance, count=_PEAKS + int(_PEAKS_PER_OBJECT * objects))
        for found in in_threads(search, blob_radii(appearance)):
            window = np.prod(2 * _WINDOW * found.radius / np.array(appearance.step) + 1)
            for batch in batches(np.full(len(found.peaks), window)):
                yield partial(self._outlines, found.part(batch), free)

    def _outlines(self, found: Blobs, free: Bools) -> Candidates:
        appearance, step = self.appearance, self.appearance.step
        spots = [tuple(slice(at, at + 1) for at in peak) for peak in found.peaks.tolist()]
        boxes = [surroundings(x, _WINDOW * found.radius + 2, step, free.shape) for x in spots]
        sets = PixelSets(boxes, [free[x] for x in boxes], self.unedited, appearance, ring=False)
        pixels, peaks = (flat_pixels(x, free.shape) for x in (sets.points, found.peaks))
        height, rise = found.height(sets.points), found.rise[:, None]
        sides = sets.flooded(height, sets.first(pixels == sets.spread(peaks)), rise * _OUTLINES)
        cuts = measure_cuts(sets, sides, len(_OUTLINES))
        own = {
            "height": np.log(rise + 1e-3),
            "over noise": np.log(rise / found.noise).clip(0, 5),
            "outline": _OUTLINES,
            "crowding": found.crowding[:, None],
            "scale": np.log(found.radius / appearance.diameter),
            "filling": np.log(cuts.part["size"] * np.prod(step)) / len(step) - np.log(found.radius),
        }
        evidence = object_evidence(cuts, appearance)
        evidence |= {name: np.broadcast_to(x, cuts.saddle.shape) for name, x in own.items()}
        return Candidates("add", sets, sides, evidence, _has_two_sides(cuts))


def batches(sizes: Sequence[int] | Floats) -> list[slice]:
    """Divide sets of so many pixels into batches."""
    starts = np.flatnonzero(np.diff(np.cumsum(sizes) // _BATCH, prepend=-1)).tolist()
    return list(map(slice, starts, [*starts[1:], len(sizes)]))


def _has_two_sides(cuts: Cuts) -> Bools:
    return np.minimum(cuts.part["size"], cuts.rest["size"]) >= _FEWEST_PIXELS
