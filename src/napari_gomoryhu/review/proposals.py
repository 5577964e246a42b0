"""Where a region might be split, and what a click on a missed object outlines.

Many more cuts are proposed than could be asked about, and their evidence chooses among them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from ..arrays import Bools, Floats, Ints
from ..filters.gaussian import smooth
from ..filters.morphology import dilate
from ..hierarchy.dendrogram import Branches
from ..runtime.kernels import kernel
from .patch import Patch
from .pixel_sets import PixelSets, directions

# The `distance` from the line of a cut that a tree does not offer.
_FAR = 2.0
# A clicked object is outlined at this share of its height.
_OUTLINE = 0.45
# A straight cut takes off a share of a region between two of these.
_SHARES = np.array([0.03, 0.25, 0.75, 0.97])
# A pixel in a seam of this depth, as a share of its region's signal, conducts e times less.
_SEAM = 0.25
# Bright parts are cut out at these shares of the way from a region's darkest to its brightest.
_BRIGHT = np.array([0.35, 0.55, 0.75])


class Proposals(NamedTuple):
    """So many cuts of each of some `PixelSets`."""

    sides: Ints
    cuts: int


class TreeCuts:
    """The cuts of a hierarchy, as pixels of one frame."""

    def __init__(self, branches: Branches, k: int, leaf: Ints) -> None:
        self.branches, self.k, self._leaf = branches, k, leaf

    def parts(self, regions: PixelSets, count: int) -> tuple[Proposals, Ints]:
        """Return the first few cuts that divide each region, and their numbers, or 0 for none."""
        position, total = self.branches.position, len(self.branches.order)
        pairs = regions.spread(np.arange(len(regions)) * total) + regions.read(self._leaf)
        runs = np.flatnonzero(np.diff(pairs, prepend=-1))
        owner, leaf = np.divmod(pairs[runs], total)
        region, leaves = np.divmod(np.unique(pairs[runs][leaf != 0]), total)
        rank = np.arange(len(region)) - np.searchsorted(region, region)
        early = (rank >= 1) & (rank <= count)
        cuts = np.zeros((len(regions), count), int)
        cuts[region[early], rank[early] - 1] = leaves[early]
        place = position[leaf, None] - position[cuts][owner]
        shed = (place >= 0) & (place < (self.branches.span[cuts] * (cuts != 0))[owner])
        sides = np.repeat(shed @ (1 << np.arange(count)), np.diff(runs, append=len(pairs)))
        return Proposals(sides, count), cuts

    def between(self, first: Patch, second: Patch) -> int:
        """Return the cut that parts two regions, or 0."""
        leaves = [self._leaf[x.box][x.mask][0] for x in (first, second)]
        low, high = np.sort(self.branches.position[leaves])
        return int(self.branches.order[low + 1 : high + 1].min()) if 0 < low < high else 0

    def distance(self, cuts: Ints) -> Floats:
        """Tell how far cuts are from the line, as the log of their rank among those of its K."""
        return np.where(cuts, np.log(abs(cuts - self.k - 0.5) / (self.k + 10)).clip(-4, _FAR), _FAR)


def straight_cuts(regions: PixelSets) -> Proposals:
    """Cut each region across many directions, near both ends and the middle, where least flows."""
    ndim, position = regions.points.shape[1], np.ascontiguousarray(regions.position)
    across = directions(ndim) / max(regions.appearance.step)
    level = regions.reduce(np.add, regions["signal"]) / np.diff(regions.starts)
    depth = regions.spread(_SEAM * np.maximum(level, 0.1).astype(np.float32))
    conductance, sides = np.exp(-regions["seam"] / depth), np.zeros(len(position), np.int64)
    # A ball's section is about this power of the product of the shares on its two sides. A little
    # more favours even cuts.
    power = (ndim - 1) / (ndim + 1) + 0.1
    scratch = np.zeros((3, int(ndim * position.max()) + 3)), np.empty(len(position))
    _cut_straight(position, conductance, regions.starts, across, power, scratch, sides)
    return Proposals(sides, len(across) * (len(_SHARES) - 1))


def bright_parts(regions: PixelSets) -> Proposals:
    """Cut out what is brightest in each region, as where a nucleus overlaps a dim one."""
    crest = regions["crest"]
    low, high = (regions.reduce(x, crest) for x in (np.minimum, np.maximum))
    levels = low[:, None] + _BRIGHT * (high - low)[:, None]
    top = regions.first(crest == regions.spread(high))
    return Proposals(regions.flooded(crest, top, levels), len(_BRIGHT))


@kernel
def _cut_straight(
    position: Floats,
    conductance: Floats,
    starts: Ints,
    across: Floats,
    power: float,
    scratch: tuple[Floats, Floats],
    sides: Ints,
) -> None:
    """Slice a region into slabs along each direction, and cut where they conduct least."""
    (slabs, along), bands = scratch, len(_SHARES) - 1
    size, flow, chosen = slabs[0], slabs[1], slabs[2]
    for index in range(len(starts) - 1):
        first, stop = starts[index], starts[index + 1]
        for direction in range(len(across)):
            low, count = np.inf, 0
            for at in range(first, stop):
                distance = 0.0
                for axis in range(position.shape[1]):
                    distance += position[at, axis] * across[direction, axis]
                along[at], low = distance, min(low, distance)
            for at in range(first, stop):
                slab = int(along[at] - low)
                beyond = along[at] - low - slab
                size[slab] += 1
                flow[slab] += (1 - beyond) * conductance[at]
                flow[slab + 1] += beyond * conductance[at]
                count = max(count, slab + 2)
            for band in range(bands):
                least, best, share = np.inf, 0, 0.0
                for slab in range(1, count - 1):
                    share += size[slab - 1] / (stop - first)
                    if _SHARES[band] <= share < _SHARES[band + 1]:
                        through = flow[slab - 1] + 2 * flow[slab] + flow[slab + 1]
                        cost = through / (share * (1 - share)) ** power
                        if cost < least:
                            least, best = cost, slab
                for slab in range(best):
                    chosen[slab] += 1 << band
            for at in range(first, stop):
                sides[at] |= int(chosen[int(along[at] - low)]) << (bands * direction)
            for slab in range(count):
                size[slab] = flow[slab] = chosen[slab] = 0


def object_at(
    point: Sequence[int], signal: Floats, free: Bools, radius: float, step: Sequence[float]
) -> Bools:
    """Mark the bright object around a point, among the `free` pixels of a window."""
    at = tuple(point)
    floor = np.quantile(signal[free], 0.3)
    if not signal[at] > floor:
        return np.zeros_like(free)
    label: Any = ndimage.label
    parts = label(free & (signal > floor + _OUTLINE * (signal[at] - floor)))[0]
    mask = parts == parts[at]
    # Of a clump, keep the basins whose peaks are within a radius of the point.
    relief = smooth(signal, radius / 5, step)
    peaks = np.argwhere(mask & (relief == dilate(relief, radius / 2, step)))
    others = peaks[np.linalg.norm((peaks - at) * step, axis=1) > radius]
    if len(others):
        markers = np.zeros(mask.shape, np.int32)
        markers[tuple(peaks.T)], markers[tuple(others.T)], markers[at] = 1, 2, 1
        mask = watershed(-relief, markers, mask=mask) == 1
    return ndimage.binary_fill_holes(mask) & free
