"""Cells within bright ridges, parted where far less flows between them than inside them."""

import numpy as np

from ...arrays import Floats
from ...graphs import grid
from ...graphs.ridges import Ridges
from ...graphs.smoothing import reach
from ...regions.hierarchy import Ranking
from ...regions.nodes import Nodes, comparable
from ...regions.ordering import side_sums, without_fragments
from ...scan import Frame
from ...settings.segment import Settings
from ..recipe import Fields

_SIGMA = 0.03
# The share of a cell's own relief that is taken off the ridge around it.
_INTERIOR = 0.5
# Flows are divided by this power of the smaller cell's cross-section.
_SECTION_POWER = 1.2
# A ridge is cut by default if it stands this many times the roughness high, within these bounds.
_CLEAR, _FAINTEST, _ALWAYS = 3.5, 0.07, 0.55
# Below this share of the typical diameter, a cell needs a higher ridge: by this much per e-fold.
_SMALL, _SMALL_PENALTY = 0.5, 0.2
_SPECK = 1 / 6
# Keeps capacities within float32.
_STEEPEST = 85.0


class Membranes:
    def __init__(self, frame: Frame, settings: Settings) -> None:
        self._ridges = ridges = Ridges.fit(
            frame, settings.invert, settings.object_size, settings.scale
        )
        self._ridge = float(np.clip(_CLEAR * ridges.roughness, _FAINTEST, _ALWAYS))
        speck = np.clip(_SPECK * ridges.diameter / np.array(frame.step), 1, frame.shape)
        settings = settings.filled(sigma=_SIGMA, vertices="basins", order="salience")
        flat = np.exp(-min(self._ridge / 2 / settings.value("sigma"), _STEEPEST / 2))
        self.settings = settings.filled(
            object_size=ridges.diameter,
            scale=ridges.scale,
            min_size=int(np.prod(speck)) + 2,
            threshold=float(f"{flat:.1e}") if settings.vertices == "pixels" else np.inf,
        )
        self.halo = tuple(n + 2 for n in reach(ridges.scale, frame.step))

    def fields(self, block: Frame) -> Fields:
        inside = block.inside()
        relief = self._ridges.relief(block, inside)
        conductance = np.exp(-np.clip(relief / self.settings.value("sigma"), 0, _STEEPEST))
        features = relief[..., None].copy()
        return Fields(grid.on_faces(np.minimum, conductance), inside, relief, features)

    def rank(self, nodes: Nodes) -> Ranking:
        arcs, flows = nodes.adjacent_tree()
        sides = side_sums(arcs, np.c_[nodes.table.size, nodes.table.features])
        heights = comparable(self._heights(flows, sides, nodes.step))
        ranking = Ranking(arcs[::-1], flows[::-1], heights[::-1], 1.0)
        return without_fragments(ranking, nodes.table.size, self.settings.value("min_size"))

    def _heights(self, flows: Floats, sides: Floats, step: tuple[float, ...]) -> Floats:
        """Compare each flow with what a ridge that is just worth cutting would let through."""
        sigma, ndim = self.settings.value("sigma"), len(step)
        width = (sides[..., 0].min(axis=1) * np.prod(step)) ** (1 / ndim)
        interior = (sides[..., 1] / sides[..., 0]).max(axis=1)
        smallness = np.log(np.maximum(_SMALL * self._ridges.diameter / width, 1))
        needed = self._ridge + _INTERIOR * interior + _SMALL_PENALTY * smallness
        section = width ** (_SECTION_POWER * (ndim - 1))
        return flows / section * np.exp(np.clip(needed / sigma, -500, 500))
