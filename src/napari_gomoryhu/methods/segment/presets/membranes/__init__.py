"""Cells within bright ridges, parted where far less flows between them than inside them.

A face conducts exp(-relief / sigma). So the maximum flow between two cells, per unit of their
cross-section, gives the height of the lowest wall between them, and a wide gap in that wall counts
for more than a pinhole.
"""

import numpy as np

from .....arrays import Floats
from .....filters.gaussian import reach
from .....graphs import grid
from .....graphs.ripples import ripple_reach
from .....hierarchy.ordering import side_sums, without_fragments
from .....hierarchy.partitions import Ranking
from .....hierarchy.region_tree import Nodes, comparable
from .....runtime.threads import fill_slabs
from .....scan import Frame
from .....settings.segment import Settings
from ...recipe import Fields
from ..regions import default_regions
from .ridges import Ridges
from .wall_threshold import lowered_threshold

# Heights, on the relief's scale of 0 inside cells to 1 on a clear ridge.
_SIGMA = 0.03
# The default partition cuts walls of this height, plus so many deviations of the noise. Chance
# raises a line far more often than a whole surface, so both depend on the dimension.
_LOWEST_WALL, _CLEAR = {2: 0.12, 3: 0.045}, {2: 1.6, 3: 0.8}
# The height from which walls are cut never exceeds this. Cells that are full of organelles reach
# it.
_HIGHEST_WALL = 0.5
# A smooth random texture, with no cells in it, has most of its walls below this height.
_TEXTURE = {2: 0.35, 3: 0.25}
# The share of a cell's own mean relief that is taken off the wall around it.
_INTERIOR = 0.5
# Flows are divided by this power of the smaller cell's cross-section.
_SECTION_POWER = 1.2
# What is narrower than this share of the typical diameter is no cell.
_SPECK = 1 / 8
# Basins ignore relief below this height, so that flat cells hold few of them.
_FLAT = 0.06
# How far a shallow basin may drain. In 3D, more steps begin to cost accuracy.
_RIPPLE_STEPS = {2: 4, 3: 3}
# Two vertices are never parted if the flow between them is what this many cross-sections of a
# typical cell would carry without a wall.
_MARGIN = 5
# Keeps capacities within float32, and heights within float64.
_STEEPEST, _EXTREME = 85.0, 700.0


class Membranes:
    """The `Recipe` of the `membranes` preset."""

    def __init__(self, frame: Frame, settings: Settings) -> None:
        self._ridges = ridges = Ridges.fit(
            frame, settings.invert, settings.object_size, settings.scale
        )
        self.notes: tuple[str, ...] = ()
        self._ndim = ndim = len(frame.shape)
        clean = _LOWEST_WALL[ndim] + _CLEAR[ndim] * ridges.roughness
        self._wall = min(clean + _HIGHEST_WALL * ridges.clutter, _HIGHEST_WALL)
        speck = np.clip(_SPECK * ridges.diameter / np.array(frame.step), 1, frame.shape)
        self._sigma = settings.sigma or _SIGMA
        self._min_size = int(np.prod(speck)) + 2 if settings.min_size is None else settings.min_size
        self.threshold = settings.threshold or self._free_flow(settings)
        self.settings = settings.filled(
            object_size=ridges.diameter,
            scale=ridges.scale,
            invert=ridges.reader.invert,
            sigma=self._sigma,
            min_size=self._min_size,
            threshold=self.threshold,
            vertices="basins",
            order="salience",
        )
        margin = 2 + ripple_reach(_RIPPLE_STEPS[ndim])
        self.halo = tuple(pixels + margin for pixels in reach(ridges.scale, ridges.step))

    def fields(self, block: Frame) -> Fields:
        inside = block.inside()
        relief = self._ridges.relief(block, inside)
        levelled = np.maximum(relief, _FLAT)
        halves = fill_slabs(np.empty_like(relief), lambda rows: self._conductance(relief[rows]))
        capacities = grid.on_faces(np.multiply, halves)
        steepness = Fields.steepness + _HIGHEST_WALL / self._sigma
        features, steps = relief[..., None], _RIPPLE_STEPS[self._ndim]
        return Fields(capacities, inside, levelled, features, steepness, ripple_steps=steps)

    def rank(self, nodes: Nodes) -> Ranking:
        arcs, flows = nodes.adjacent_tree()
        sides = side_sums(arcs, np.c_[nodes.table.size, nodes.table.features])
        volumes = sides[..., 0].min(axis=1) * np.prod(nodes.step)
        interior = (sides[..., 1] / sides[..., 0]).max(axis=1)
        walls, wall = self._walls(flows, volumes ** (1 / self._ndim), interior), self._wall
        if self._keeps_low_walls():
            cells = volumes / self._ridges.diameter**self._ndim
            wall = lowered_threshold(wall, walls, cells, _TEXTURE[self._ndim])
        decay = np.clip((wall - walls) / self._sigma, -_EXTREME, _EXTREME)
        heights = comparable(np.exp(decay))
        ranking = Ranking(arcs[::-1], flows[::-1], heights[::-1], cutoff=1.0)
        ranking = without_fragments(ranking, nodes.table.size, self._min_size)
        sizes = np.bincount(default_regions(ranking, nodes.count) + 1, nodes.table.size)
        if sizes.max() > sizes.sum() / 2:
            self.notes += (
                "One region covers most of the field: walls are missing, or it is empty space.",
            )
        return ranking

    def _conductance(self, relief: Floats) -> Floats:
        """Each pixel blocks half of the way between two centres."""
        return np.exp(-np.clip(relief / self._sigma, 0, _STEEPEST) / 2)

    def _walls(self, flows: Floats, width: Floats, interior: Floats) -> Floats:
        """Return the height of each cut's wall, less what bright cells must add to it."""
        height = self._sigma * np.log(self._section(width) / flows)
        return height - _INTERIOR * interior

    def _keeps_low_walls(self) -> bool:
        """Tell whether the walls that chance raises are in the tree, and not condensed."""
        settings = self.settings
        strict = self.threshold >= self._free_flow(settings)
        return strict and settings.vertices != "pixels"

    def _section(self, width: Floats) -> Floats:
        return width ** (_SECTION_POWER * (self._ndim - 1))

    def _free_flow(self, settings: Settings) -> float:
        """Return a flow so large that it shows two vertices to be in one cell."""
        if settings.vertices == "pixels":
            area, height = 1.0, self._wall / 2
        else:
            area = _MARGIN * float(self._section(np.array(min(self._ridges.diameter, 1e4))))
            height = min(self._wall, 0.1)
        flow = area * np.exp(-min(height / self._sigma, _STEEPEST / 2))
        return float(f"{flow:.1e}")
