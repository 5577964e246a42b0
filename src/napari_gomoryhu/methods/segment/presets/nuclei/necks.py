"""Order the cuts among nuclei: by how likely each neck parts two, and each object is one.

A height is the cube root of the odds against a cut, so the default partition ends at 1. Lowering K
first drops the most doubtful objects and splits, and raising it adds the next most likely. The
odds are products of powers, rounded from logistic regressions on labelled images.
"""

from dataclasses import dataclass, replace

import numpy as np

from .....arrays import Bools, Floats, Ints
from .....filters.moments import ellipse_fill
from .....graphs.rag import Borders
from .....graphs.union_find import components, first_members
from .....hierarchy.ordering import side_sums
from .....hierarchy.partitions import BACKGROUND, Ranking
from .....hierarchy.region_tree import Nodes, comparable
from ..extents import Extents
from ..regions import default_regions
from .ovals import LEAST_MISFIT

# The odds are even for a lobe of this misfit to its ellipse, if nothing else speaks for or against
# its neck, and for an object whose size times its margin, squared, is this share of its misfit.
_EVEN_LOBE, _EVEN_OBJECT = 0.02, 0.045
# A result is doubtful if its objects cover more than this share of the frame, or their diameter is
# off by more than this factor.
_CROWDED, _OFF_SIZE = 0.75, 1.7

# The columns of a region's totals: its size, the features, then its position and second moments.
_SIZE, _MARGIN, _CONDUCTANCE, _FOREGROUND, _POSITION = range(5)


@dataclass(frozen=True)
class Necks:
    """Ranks the nodes of one frame. Their features are margin, conductance and foreground.

    Attributes
    ----------
    diameter, contrast
        Those of a typical object.
    empty
        The frame seems to hold only noise, so every object stays above the default level.
    """

    diameter: float
    contrast: float
    min_size: int
    extents: Extents
    empty: bool

    def rank(self, nodes: Nodes) -> Ranking:
        """Part each clump at its necks, and tie it to the background by how doubtful it is."""
        table = nodes.table
        moments = table.features[:, -(len(nodes.step) ** 2) :]
        totals = np.c_[table.size, table.features[:, :3], table.position, moments]
        # The user's own vertices may lie on the background, where they join nothing.
        joined = _is_foreground(totals)[nodes.borders.ends].all(axis=1)
        borders = Borders(nodes.borders.ends[joined], nodes.borders.sums[joined])
        arcs, flows = replace(nodes, borders=borders).adjacent_tree()
        necks = comparable(self._neck_heights(flows, side_sums(arcs, totals)))

        piece, count = components(nodes.count, arcs[necks >= 1])
        pieces = np.array([np.bincount(piece, x, count) for x in totals.T], float).T
        doubts = comparable(self._object_heights(pieces))[piece]
        # A piece that is unlikely to be a nucleus leaves its clump, and so is background at first.
        kept = (necks >= 1) | (doubts[arcs] < 1).all(axis=1)
        arcs, flows, necks = arcs[kept], flows[kept], necks[kept]
        clump, count = components(nodes.count, arcs)
        doubt = np.full(count, np.inf)
        np.minimum.at(doubt, clump, doubts)
        ties = np.c_[first_members(clump, count), np.full(count, BACKGROUND)]
        return Ranking(
            np.r_[ties, arcs[::-1]],
            np.r_[np.zeros(count), flows[::-1]],
            np.r_[doubt, np.maximum(necks, doubt[clump[arcs[:, 0]]])[::-1]],
            cutoff=1.0,
        )

    def notes(self, ranking: Ranking, sizes: Ints) -> tuple[str, ...]:
        """Say where the default partition contradicts what was assumed."""
        region = default_regions(ranking, len(sizes))
        areas = np.bincount(region + 1, sizes)[1:].astype(float)
        if not len(areas):
            return ()
        notes = []
        if areas.sum() > _CROWDED * np.prod(self.extents.shape, dtype=float):
            notes.append("Most of the field is foreground, so the background is a guess.")
        found = float(np.average(self.extents.diameter(areas), weights=areas))
        if not 1 / _OFF_SIZE < found / self.diameter < _OFF_SIZE:
            notes.append(
                f"The objects found are about {found:.0f} pixels across, but object_size is "
                f"{self.diameter:.3g}. They may be clumps or fragments."
            )
        return tuple(notes)

    def _neck_heights(self, flows: Floats, sides: Floats) -> Floats:
        """Return the height of each neck, between the smaller side, its *lobe*, and the rest."""
        smaller = sides[..., _SIZE].argmin(axis=1)
        lobe, rest = (sides[np.arange(len(sides)), side] for side in (smaller, 1 - smaller))
        narrow = self.extents.diameter(lobe[:, _SIZE]) / self.extents.width(flows)
        # A threshold lies about half way up, so this compares the two sides' brightness.
        levels = np.maximum(self._margin(sides), 0) + 0.5
        unlike = levels.max(axis=1) / levels.min(axis=1)
        # In a mottled lobe any cut is light, so a light one says less.
        even = lobe[:, _CONDUCTANCE] / lobe[:, _SIZE]
        misfit, of_rest, of_both = self._misfit(np.vstack([lobe, rest, lobe + rest])).reshape(3, -1)
        odds = self._size(lobe) ** 3 * (narrow * unlike * even * (of_both / of_rest)) ** 1.5
        odds *= np.sqrt(_EVEN_LOBE / misfit)
        return np.where(lobe[:, _SIZE] < self.min_size, np.inf, 1 / np.cbrt(odds))

    def _object_heights(self, totals: Floats) -> Floats:
        """Doubt what is small, barely above its threshold, or no oval."""
        strength = self._size(totals) * self._margin(totals).clip(0.001, 1)
        heights = np.cbrt(_EVEN_OBJECT * self._misfit(totals) / strength**2)
        heights += self.empty | ~_is_foreground(totals)
        return np.where(totals[:, _SIZE] < self.min_size, np.inf, heights)

    def _size(self, totals: Floats) -> Floats:
        """Return the diameter as a share of the typical one, and 1 for anything larger."""
        return np.minimum(self.extents.diameter(totals[:, _SIZE]) / self.diameter, 1)

    def _margin(self, totals: Floats) -> Floats:
        return totals[..., _MARGIN] / totals[..., _SIZE] / self.contrast

    def _misfit(self, totals: Floats) -> Floats:
        ndim = len(self.extents.step)
        position, moments = totals[:, _POSITION : _POSITION + ndim], totals[:, _POSITION + ndim :]
        missing = np.maximum(1 - ellipse_fill(totals[:, _SIZE], position, moments), 0)
        return missing / (ndim - 1) + LEAST_MISFIT


def _is_foreground(totals: Floats) -> Bools:
    return totals[:, _FOREGROUND] >= totals[:, _SIZE] / 2
