"""Nuclei and other compact objects, parted where little flows through their necks.

Inside the foreground a face conducts 1, or less along a dark seam. The maximum flow between two
lobes is then the effective width of the neck that joins them, and the default partition cuts
the necks that more likely than not lie between two nuclei.
"""

from dataclasses import replace

import numpy as np

from .....arrays import Bools, Box, Floats
from .....filters.gaussian import reach, smooth
from .....filters.morphology import depth, radii
from .....graphs import grid
from .....graphs.arcs import peaks
from .....graphs.union_find import components, first_members
from .....hierarchy.ordering import side_peaks
from .....hierarchy.partitions import BACKGROUND, Ranking
from .....hierarchy.region_tree import Nodes, comparable
from .....runtime.threads import over_slabs
from .....scan import Frame
from .....settings.segment import Settings
from ...priors import object_belief
from ...recipe import Fields
from ..extents import Extents
from .foreground import Foreground
from .necks import Necks
from .survey import Survey

# The side of a speck, in radii of a typical object.
_SPECK = 0.3
# A seam that is darker by this share starts to block the flow.
_SEAM_CONTRAST = 0.12
# Single pixels conduct by this power of their depth, or else each would be its own lightest cut.
_CORE_POWER = 6


class Nuclei:
    def __init__(self, frame: Frame, settings: Settings, survey: Survey | None = None) -> None:
        survey = survey or Survey.of(frame, settings)
        self.foreground = found = Foreground.fit(frame, survey, settings.scale)
        self._by_pixel = settings.vertices == "pixels" and "vertices" not in frame.maps
        radius, step = found.radius, frame.step
        speck = np.clip(_SPECK * radius / np.array(step), 1, frame.shape)
        min_size = int(np.prod(speck) / 2) + 2 if settings.min_size is None else settings.min_size
        self._sigma = settings.sigma or _SEAM_CONTRAST
        self.threshold = settings.threshold or (0.5 if self._by_pixel else np.inf)
        self.settings = settings.filled(
            object_size=survey.diameter,
            scale=found.scale,
            sigma=self._sigma,
            min_size=min_size,
            invert=survey.invert,
            stain=survey.stain,
            vertices="basins",
            order="salience",
            threshold=self.threshold,
        )
        guided = "probability" in frame.maps and settings.prior_weight > 0
        self.notes = () if guided else survey.notes
        empty = survey.empty and not guided
        self.necks = Necks(2 * radius, found.contrast, min_size, Extents(frame.shape, step), empty)
        self._relief_scale = max(found.scale, 0.7)  # less leaves a basin on every step of a rim
        late = np.add(radii(radius, step), reach(self._relief_scale, step)) + 2
        self.late_halo, self.halo = tuple(late.tolist()), tuple((late + found.halo(step)).tolist())

    def fields(self, block: Frame, window: Box = ()) -> Fields:
        mask, relief, features = self._unsmoothed(block, window)
        relief, conductance = smooth(relief, self._relief_scale, block.step), features[1]
        if self._by_pixel:
            features[3] = np.maximum(1 - relief, 0.02) ** _CORE_POWER
            conductance = conductance * features[3]
        capacities = grid.on_faces(np.minimum, conductance)
        return Fields(capacities, mask, relief, np.moveaxis(features, 0, -1), moments=True)

    def _unsmoothed(self, block: Frame, window: Box) -> tuple[Bools, Floats, Floats]:
        """Return the foreground, the relief, and the planes of features that `Necks` reads."""
        found, inside = self.foreground, block.inside()
        belief = object_belief(block, self.settings.prior_weight)
        mask, margin, seam = found.find(block, inside, belief)
        mask, margin, seam = mask[window], margin[window], seam[window]
        # Like the image's own edge, missing pixels do not make an object any narrower.
        relief = depth(mask | ~inside[window], found.radius, block.step)
        features = np.empty((3 + self._by_pixel, *mask.shape), np.float32)

        def combine(rows: slice) -> None:
            np.add(1 - relief[rows] / found.radius, seam[rows], out=relief[rows])
            features[0, rows], features[2, rows] = margin[rows], mask[rows]
            conductance = np.exp(seam[rows] / -self._sigma, out=features[1, rows])
            conductance *= features[2, rows]
            conductance.clip(1e-9, 1, out=conductance)  # an arc of 0 would be no arc

        over_slabs(combine, mask.shape)
        return np.ascontiguousarray(mask), relief, features

    def rank(self, nodes: Nodes) -> Ranking:
        ranking = self._rank_pixels(nodes) if self._by_pixel else self.necks.rank(nodes)
        self.notes += self.necks.notes(ranking, nodes.table.size)
        return ranking

    def _rank_pixels(self, nodes: Nodes) -> Ranking:
        """Gather pixels around each peak of the flow, then rank these lobes by a second tree."""
        arcs, flows = nodes.adjacent_tree()
        strongest = peaks(nodes.count, arcs, flows)
        uphill = arcs[flows >= side_peaks(arcs, strongest).min(axis=1)]
        lobe, count = components(nodes.count, uphill)

        weight = nodes.table.mean(nodes.table.features)[:, 3]
        sums = nodes.borders.sums.copy()
        sums[:, 0] /= weight[nodes.borders.ends].min(axis=1)
        borders = replace(nodes.borders, sums=sums).merged(lobe, count)
        table = nodes.table.merged(lobe, count)
        lobes = Nodes.solve(table, borders, comparable(borders.capacity), nodes.step)
        ranking = self.necks.rank(lobes)
        member, never = np.r_[first_members(lobe, count), BACKGROUND], np.full(len(uphill), np.inf)
        return Ranking(
            np.r_[member[ranking.arcs], uphill],
            np.r_[ranking.flows, never],
            np.r_[ranking.heights, never],
            ranking.cutoff,
        )
