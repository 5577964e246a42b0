"""Cells from a stain that fills them, and fades towards their thin rims.

Brightness counts by its log, and a face conducts by a power of it. So a minimum cut between two
cells runs where their cytoplasm is both narrow and dim.
"""

import numpy as np

from .....arrays import Bools, Floats, Ints
from .....filters.gaussian import reach, smooth
from .....filters.morphology import dilate, radii
from .....graphs import grid
from .....graphs.union_find import components, first_members
from .....hierarchy.ordering import side_sums
from .....hierarchy.partitions import BACKGROUND, Ranking
from .....hierarchy.region_tree import Nodes, comparable
from .....scan import Frame
from .....settings.segment import Settings
from ...priors import object_belief
from ...recipe import Fields
from ..extents import Extents
from ..nuclei.holes import small_holes
from ..nuclei.survey import Survey
from ..regions import default_regions
from .brightness import BODY_SCALE, FAINTEST, Brightness

# The side of a speck, in diameters of a cell.
_SPECK = 1 / 8
# Around a bright cell, the outline lies this share of the way up to its peak on the log scale.
_OUTLINE = 1 / 3
# Capacities go by the brightness to the power of 1 / sigma, within a factor of e ** 8 either way.
_SIGMA, _STEEPEST = 0.5, 8.0
# A result is doubtful if its cells cover this share of the frame, or are this far off in size.
# The estimate of the size sees only their bright middles, which may be half as wide.
_CROWDED, _OFF_SIZE = 0.75, 2.5


class Cytoplasm:
    """The recipe for cytoplasm alone, whose `read` also serves cells with nuclei."""

    def __init__(
        self, frame: Frame, settings: Settings, diameter: float, cores: Frame, survey: Survey
    ) -> None:
        """The `cores` and their `survey` say where the cells are: see `Brightness.fit`."""
        step, self._extents = frame.step, Extents(frame.shape, frame.step)
        self._diameter = size = min(diameter, 2 * float(np.multiply(frame.shape, step).max()))
        self._brightness = Brightness.fit(frame, settings, size, cores, survey)
        scale = self._brightness.scale
        speck = int(np.prod(np.clip(_SPECK * size / np.array(step), 1, frame.shape))) + 2
        self._min_size = speck if settings.min_size is None else settings.min_size
        self._sigma, self.threshold = settings.sigma or _SIGMA, settings.threshold or np.inf
        self.notes: tuple[str, ...] = ()
        self.settings = settings.filled(
            object_size=diameter,
            scale=scale,
            invert=False,
            sigma=self._sigma,
            min_size=self._min_size,
            threshold=self.threshold,
            vertices="basins",
            order="salience",
        )
        smoothing = reach(scale, step), reach(BODY_SCALE * size, step)
        stages = *smoothing, radii(size / 2, step), radii(size / 2, step)
        self.halo = tuple(3 + sum(reaches) for reaches in zip(*stages, strict=True))

    def read(self, block: Frame) -> tuple[Floats, Floats, Bools]:
        """Return the log brightness, the same smoothed over a cell's body, and the cells."""
        inside, step, size = block.inside(), block.step, self._diameter
        fine = self._brightness.read(block, inside)
        body = smooth(fine, BODY_SCALE * size, step, inside)
        limit = np.maximum(_OUTLINE * dilate(body, size / 2, step), float(np.arcsinh(1)))
        if (belief := object_belief(block, self.settings.prior_weight)) is None:
            mask = fine > limit
        else:
            mask = np.clip(fine / limit - 1, -1, 1) + 2 * belief > 0
        return fine, body, (mask | small_holes(mask, size / 2, step)) & inside

    def conductance(self, brightness: Floats) -> Floats:
        """Return what pixels of a log brightness conduct, which is 1 for ordinary cytoplasm."""
        power = (brightness - float(np.arcsinh(1 / FAINTEST))) / self._sigma
        return np.exp(power.clip(-_STEEPEST, _STEEPEST))

    def fields(self, block: Frame) -> Fields:
        _, body, mask = self.read(block)
        conductance = self.conductance(body)
        return Fields(grid.on_faces(np.minimum, conductance), mask, -body, conductance[..., None])

    def rank(self, nodes: Nodes) -> Ranking:
        """Cut where less flows than the weaker side could carry across its own width."""
        arcs, flows = nodes.adjacent_tree()
        sides = side_sums(arcs, np.c_[nodes.table.size, nodes.table.features])
        sizes, diameters = sides[..., 0], self._extents.diameter(sides[..., 0])
        necks = self._extents.width(flows[:, None] * sizes / sides[..., 1]) / diameters
        heights = necks.max(axis=1) * self._diameter / diameters.min(axis=1)
        heights = np.maximum(heights, self._smallness(sizes.min(axis=1)))

        clump, count = components(nodes.count, arcs)
        appears = self._smallness(np.bincount(clump, nodes.table.size).astype(float))
        ranking = Ranking(
            np.r_[np.c_[first_members(clump, count), np.full(count, BACKGROUND)], arcs[::-1]],
            np.r_[np.zeros(count), flows[::-1]],
            comparable(np.r_[appears, heights[::-1]]),
            cutoff=1.0,
        )
        self.notes = self._doubts(default_regions(ranking, nodes.count), nodes.table.size)
        return ranking

    def _doubts(self, cell: Ints, sizes: Ints) -> tuple[str, ...]:
        areas = np.bincount(cell + 1, sizes)[1:].astype(float)
        if not len(areas):
            return ("No cell stands out from the background. Check the channel and object_size.",)
        if areas.sum() > _CROWDED * np.prod(self._extents.shape, dtype=float):
            return ("Most of the field is cytoplasm, so without nuclei the borders are a guess.",)
        found = float(np.median(self._extents.diameter(areas)))
        if 1 / _OFF_SIZE < found / self._diameter < _OFF_SIZE:
            return ()
        return (
            f"The cells found are about {found:.0f} pixels across, but object_size is "
            f"{self._diameter:.0f}. They may be clumps or fragments.",
        )

    def _smallness(self, sizes: Floats) -> Floats:
        """Return the height from which a region of this size may be a cell: 1 at half width."""
        heights = (self._diameter / 2 / self._extents.diameter(sizes)) ** 2
        return np.where(sizes < self._min_size, np.inf, heights)
