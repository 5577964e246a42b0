"""Bright objects on a dark background, parted where little flows through their necks.

Inside the foreground a face conducts 1, or less along a dark seam. The maximum flow between two
lobes is then the effective width of the neck that joins them, and the default partition cuts
the necks that are much narrower than the smaller lobe.
"""

from dataclasses import replace

import numpy as np

from ...arrays import Array, Floats, Ints
from ...graphs import grid
from ...graphs.borders import Borders
from ...graphs.foreground import Foreground
from ...graphs.forest import components
from ...graphs.morphology import closing, depth, radii
from ...graphs.smoothing import reach, smooth
from ...regions.hierarchy import BACKGROUND, Ranking
from ...regions.nodes import Nodes, comparable
from ...regions.ordering import side_peaks, side_sums
from ...scan import Frame
from ...settings.segment import Settings
from ..recipe import Fields
from ..stages import unit_map

# Lengths, in radii of a typical object.
_SEAM, _DEEPEST, _RELIEF_SCALE = 0.4, 1.0, 0.1
# A seam that is darker by this share starts to block the flow.
_SEAM_CONTRAST = 0.16
# A neck is cut by default if it is narrower than this share of the smaller lobe.
_NECK = 0.8
# An object is doubtful below these shares of the typical contrast and diameter.
_DIM, _SMALL = 0.25, 0.3
# Single pixels conduct by this power of their depth, or else each would be its own lightest cut.
_CORE_POWER = 6
_SZ, _JUMP, _L1, _EDGE, _DENT = 0.3, 0.5, 0, 0, 0.8


class Nuclei:
    def __init__(self, frame: Frame, settings: Settings) -> None:
        self._found = found = Foreground.fit(
            frame, settings.invert, settings.object_size, settings.scale
        )
        self._shape, self._step = frame.shape, frame.step
        self._by_pixel = settings.vertices == "pixels" and "vertices" not in frame.maps
        radius = found.typical.radius
        speck = np.clip(_SMALL * radius / np.array(frame.step), 1, frame.shape)
        self.settings = settings.filled(
            object_size=2 * radius,
            scale=found.scale,
            sigma=round(float(np.hypot(_SEAM_CONTRAST, found.noise / found.typical.contrast)), 3),
            min_size=int(np.prod(speck) / 2) + 2,
            vertices="basins",
            order="salience",
            threshold=0.5 if self._by_pixel else np.inf,
        )
        self._seam, self._relief_scale = max(_SEAM * radius, 1), max(_RELIEF_SCALE * radius, 0.7)
        # The seams read less far than the mask and its depth do, but for rounding.
        stages = radii(_DEEPEST * radius, frame.step), reach(self._relief_scale, frame.step)
        self.halo = tuple(2 + sum(n) for n in zip(found.halo(frame.step), *stages, strict=True))

    def fields(self, block: Frame) -> Fields:
        found, inside, step = self._found, block.inside(), block.step
        signal, belief = found.signal(block, inside), None
        if "probability" in block.maps:
            belief = (2 * unit_map(block, "probability") - 1) * self.settings.prior_weight
        mask = found.mask(signal, step, belief) & inside

        seam = closing(signal, self._seam, step)
        seam = np.minimum((seam - signal) / np.maximum(seam, found.floor), 1)
        # Like the image's own edge, missing pixels do not make an object any narrower.
        core = depth(mask | ~inside, _DEEPEST * found.typical.radius, step)
        core /= found.typical.radius
        relief = smooth(1 - core + _DENT * seam, self._relief_scale, step)
        conductance = np.exp(seam * np.float32(-1 / self.settings.value("sigma")))
        conductance[~mask] = 1e-9
        if belief is not None:
            np.maximum(signal, belief * found.typical.contrast, out=signal)
        features = [signal, conductance, mask]
        if self._by_pixel:
            features.append(np.maximum(1 - relief, 0.02) ** _CORE_POWER)
            conductance = conductance * features[-1]
        return Fields(grid.on_faces(np.minimum, conductance), mask, relief, np.stack(features, -1))

    def rank(self, nodes: Nodes) -> Ranking:
        if not self._by_pixel:
            return self._rank_lobes(nodes)
        arcs, flows = nodes.adjacent_tree()
        strongest = np.zeros(nodes.count)
        np.maximum.at(strongest, arcs.ravel(), flows.repeat(2))
        uphill = arcs[flows >= side_peaks(arcs, strongest).min(axis=1)]
        lobe, count = components(nodes.count, uphill)
        weight = nodes.table.mean(nodes.table.features)[:, 3][nodes.borders.ends].min(axis=1)
        plain = np.c_[
            (nodes.borders.capacity / weight).astype(np.float32), nodes.borders.sums[:, 1:]
        ]
        table, borders = replace(nodes, borders=Borders(nodes.borders.ends, plain)).merged(
            lobe, count
        )
        ranking = self._rank_lobes(Nodes.solve(table, borders, borders.capacity, nodes.step))
        first = np.r_[np.unique(lobe, return_index=True)[1], BACKGROUND]
        never = np.full(len(uphill), np.inf)
        return Ranking(
            np.r_[first[ranking.arcs], uphill],
            np.r_[ranking.flows, never],
            np.r_[ranking.heights, never],
            ranking.cutoff,
        )

    def _rank_lobes(self, nodes: Nodes) -> Ranking:
        table, borders = nodes.table, nodes.borders
        # The user's own vertices may lie on the background, where they join nothing.
        lit = table.features[:, 2] >= table.size / 2
        joined = lit[borders.ends].all(axis=1)
        borders = Borders(borders.ends[joined], borders.sums[joined])
        arcs, flows = replace(nodes, borders=borders).adjacent_tree()
        at_edge = ((table.low == 0) != (table.high == self._shape)).any(axis=1)
        values = np.c_[table.size, table.features[:, :3], at_edge, table.position]
        sides = side_sums(arcs, values)
        smaller = sides[np.arange(len(arcs)), sides[..., 0].argmin(axis=1)]
        diameter = self._diameter(smaller[:, 0])
        way = np.diff(sides[..., 5:] / sides[..., :1], axis=1)[:, 0] * self._step
        stairs = np.maximum(
            np.abs(way).sum(axis=1) / np.maximum(np.linalg.norm(way, axis=1), 1e-9), 1
        )
        width = self._width(flows * smaller[:, 0] / smaller[:, 2] / (stairs / 1.25) ** _L1)
        necks = width / diameter / _NECK
        necks *= np.minimum(diameter / (2 * self._found.typical.radius), 1.25) ** -_SZ
        level = np.maximum(sides[..., 1] / sides[..., 0], self._found.floor)
        necks *= (level.min(axis=1) / level.max(axis=1)) ** _JUMP

        blob, count = components(nodes.count, arcs)
        doubt = self._doubt(np.stack([np.bincount(blob, x, count) for x in values.T], axis=1))
        necks = np.maximum.reduce([necks, self._doubt(smaller), doubt[blob[arcs[:, 0]]]])
        order = np.lexsort((-table.size, blob))
        anchor = order[np.searchsorted(blob[order], np.arange(count))]
        ties = np.c_[anchor, np.full(count, BACKGROUND)]
        heights = np.r_[doubt, necks[::-1]]
        return Ranking(
            np.r_[ties, arcs[::-1]], np.r_[np.zeros(count), flows[::-1]], comparable(heights), 1.0
        )

    def _doubt(self, totals: Floats) -> Floats:
        size, typical = totals[:, 0], self._found.typical
        dim = max(_DIM * typical.contrast, 1.3 * self._found.floor) / np.maximum(
            totals[:, 1] / size, 1e-3 * typical.contrast
        )
        small = (
            _SMALL
            * 2
            * typical.radius
            / self._diameter(size * np.where(totals[:, 4] > 0, 1 + _EDGE, 1))
        )
        doubt = np.maximum(
            np.hypot(dim, small),
            size / np.maximum(2 * totals[:, 3], 0.01 * size) * (totals[:, 3] < size / 2),
        )
        return np.where(size < self.settings.value("min_size"), np.inf, doubt)

    def _thickness(self) -> float:
        return min(np.multiply(self._shape, self._step)) if len(self._shape) == 3 else 1.0

    def _width(self, area: Floats) -> Floats:
        return (
            np.maximum(area / self._thickness(), 2 * np.sqrt(area / np.pi))
            if len(self._shape) == 3
            else area
        )

    def _diameter(self, size: Floats) -> Floats:
        volume = size * np.prod(self._step)
        return np.maximum(
            2 * np.sqrt(volume / (np.pi * self._thickness())), np.cbrt(6 * volume / np.pi)
        )
