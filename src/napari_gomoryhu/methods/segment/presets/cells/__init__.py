"""Whole cells from a cytoplasm or membrane stain, each around its nucleus if there are nuclei.

With nuclei, the stain's capacities also fall with the distance from the nearest one. So the minimum
cut between two nuclei follows a wall or dim cytoplasm, and runs midway where there is neither.
"""

from dataclasses import replace

import numpy as np

from .....arrays import Bools, Floats
from .....filters.morphology import depth, radii
from .....graphs import grid
from .....graphs.rag import Borders
from .....graphs.ripples import ripple_reach
from .....hierarchy.partitions import Ranking
from .....hierarchy.region_tree import Nodes, comparable
from .....runtime.threads import fill_slabs, over_slabs
from .....scan import Frame
from .....settings.segment import Settings
from ...recipe import Fields
from ..extents import Extents
from ..membranes import Membranes
from ..nuclei import Nuclei
from ..nuclei.survey import Survey
from ..regions import default_regions
from .channels import BRIGHT_NUCLEI, Channels, with_channels
from .cytoplasm import Cytoplasm
from .territories import rank_cells

# Cytoplasm has no clear size of its own, so a cell is taken as this many nuclei across.
_NUCLEI_ACROSS = 2.0
# Over the radius of a nucleus, capacities fall by e to this power, and twice that in 3D. That is
# just faster than the surface around a nucleus grows, so no cut hugs one.
_DECAY = 1.2
# The relief rises by this much over that radius, so that basins part in even cytoplasm too.
_SLOPE = 1 / 3
# Along the stairs of a ring's inner edge every step is a pit, whose basin is a sliver. It joins a
# lower one within so many pixels. Water rises by a share of its height, so the relief starts high.
_RIPPLE_STEPS, _GROUND = 3, 8.0
# The stain conducts this much less than nuclei, so that it adds nothing to the flow of their necks.
_STAIN_SHARE = 2.0**-16


class Cells:
    def __init__(self, frame: Frame, settings: Settings) -> None:
        if settings.vertices == "pixels":
            raise ValueError('The cells preset cannot use vertices="pixels".')
        self._channels = channels = Channels.of(frame, settings.nuclei_channel)
        self._extents = Extents(frame.shape, frame.step)
        self._nuclei = None
        self._stain: Membranes | Cytoplasm
        stain = with_channels(frame, channels.stain)
        if channels.nuclei is not None:
            nuclei = with_channels(frame, [channels.nuclei])
            survey = channels.survey or Survey.of(nuclei, BRIGHT_NUCLEI)
            self._nuclei, self._nucleus = Nuclei(nuclei, BRIGHT_NUCLEI, survey), survey.diameter
            settings = settings.filled(nuclei_channel=channels.nuclei, threshold=np.inf)
        if channels.walls:
            self._stain = Membranes(stain, settings)
        elif self._nuclei is not None:
            diameter = settings.object_size or round(_NUCLEI_ACROSS * self._nucleus, 1)
            self._stain = Cytoplasm(stain, settings, diameter, nuclei, survey)
        else:
            survey = Survey.of(stain, settings.filled(stain="none"))
            settings = settings.filled(invert=survey.invert)
            self._stain = Cytoplasm(stain, settings, survey.diameter, stain, survey)
        self.settings, self.threshold = self._stain.settings, self._stain.threshold
        self.halo, self.notes = self._stain.halo, self._stain.notes
        if self._nuclei is not None:
            reach = radii(_NUCLEI_ACROSS * self._nucleus, frame.step)
            halo = np.maximum(self.halo, np.add(self._nuclei.halo, reach) + 1)
            self.halo = tuple((halo + ripple_reach(_RIPPLE_STEPS)).tolist())

    def fields(self, block: Frame) -> Fields:
        stain = with_channels(block, self._channels.stain)
        if self._nuclei is None or self._channels.nuclei is None:
            return self._stain.fields(stain)
        nuclei = self._nuclei.fields(with_channels(block, [self._channels.nuclei]))
        distance = depth(~nuclei.inside, _NUCLEI_ACROSS * self._nucleus, block.step)
        distance *= 2 / self._nucleus
        return _combined(nuclei, self._around(stain, distance), distance, 2 / self._nucleus)

    def rank(self, nodes: Nodes) -> Ranking:
        if self._nuclei is None:
            ranking = self._stain.rank(nodes)
            self.notes = self._stain.notes
            return ranking
        nuclei = self._nuclei.rank(_with_features(nodes, slice(2, None)))
        self.notes = self._nuclei.notes
        nuclear = default_regions(nuclei, nodes.count) >= 0
        vacant = None
        if isinstance(self._stain, Membranes):
            nodes, vacant = self._within_walls(nodes, nuclear)
        ranking = rank_cells(nodes, nuclei, vacant, self._extents, self.settings.min_size or 0)
        sizes, shown = nodes.table.size, default_regions(ranking, nodes.count) >= 0
        if sizes[shown & ~nuclear].sum() < sizes[nuclear].sum() / 5:
            self.notes += ("The cells are hardly larger than their nuclei. Check the channels.",)
        elif vacant is None and sizes[~shown].sum() > sizes[shown].sum() > 0:
            self.notes += ("Most of the stained area has no nucleus. Check the channels.",)
        return replace(ranking, nuclear=nuclear)

    def _around(self, stain: Frame, distance: Floats) -> Fields:
        """Read the stain around the nuclei, with one feature. The `distance` is in their radii."""
        if isinstance(self._stain, Membranes):
            return self._stain.fields(stain)
        fine, _, mask = self._stain.read(stain)
        conductance = self._stain.conductance(fine)
        capacities = grid.on_faces(np.minimum, conductance)
        # However dim the stain is there, a nucleus is tied to the cytoplasm that touches it.
        nuclear = distance.ravel() == 0
        for face, stride in grid.flat_faces(capacities):
            rim = np.flatnonzero(nuclear[:-stride] != nuclear[stride:])
            face[rim] = np.maximum(face[rim], 1)
        relief = fill_slabs(fine, lambda rows: _GROUND + _SLOPE * distance[rows] - fine[rows])
        return Fields(capacities, mask, relief, conductance[..., None])

    def _within_walls(self, nodes: Nodes, nuclear: Bools) -> tuple[Nodes, Bools]:
        """Weaken the borders that the walls alone would cut, so that no distance overrules them.

        Also mark what they enclose without a nucleus, if a nucleus would fit in it.
        """
        table, ends = nodes.table, nodes.borders.ends
        distance = table.mean(table.features)[ends, 1].mean(axis=1)
        borders = _scaled(nodes.borders, 1 / _fading(distance, len(nodes.step)))
        walls = Nodes.solve(table, borders, comparable(borders.capacity), nodes.step)
        compartment = default_regions(
            self._stain.rank(_with_features(walls, slice(1))), nodes.count
        )
        sizes = np.bincount(compartment, table.size).astype(float)
        large = self._extents.diameter(sizes) > self._nucleus
        vacant = (large & (np.bincount(compartment, nuclear) == 0))[compartment]
        parted = compartment[ends[:, 0]] != compartment[ends[:, 1]]
        weakened = _scaled(nodes.borders, np.where(parted, _STAIN_SHARE, 1.0))
        return replace(nodes, borders=weakened), vacant


def _combined(nuclei: Fields, around: Fields, distance: Floats, pixel: float) -> Fields:
    """Lay the nuclei's fields over those `around` them, which fade with their `distance`.

    That is in their radii, as is the length of a `pixel`.
    """
    relief, flat = around.relief, distance.ravel()
    assert nuclei.relief is not None
    assert nuclei.features is not None
    assert relief is not None
    assert around.features is not None
    faces = list(zip(*map(grid.flat_faces, (nuclei.capacities, around.capacities)), strict=True))

    def fade(span: slice) -> None:
        for (face, stride), (stain, _) in faces:
            farther = np.maximum(flat[:-stride][span], flat[stride:][span])
            faded = stain[:-stride][span] * _fading(farther, distance.ndim)
            np.copyto(face[:-stride][span], faded, where=farther > 0)

    over_slabs(fade, flat.shape)
    np.copyto(relief, nuclei.relief, where=nuclei.inside)
    planes = [*np.moveaxis(around.features, -1, 0), distance, *np.moveaxis(nuclei.features, -1, 0)]
    # Basins run towards the nuclei. Rings keep them short, so that a cut can cross them.
    zone, innermost = np.empty((2, *distance.shape), bool)

    def draw_rings(rows: slice) -> None:
        ring = np.ceil(distance[rows])
        zone[rows] = ring.astype(np.uint8) & 1
        innermost[rows] = distance[rows] - (ring - 1) < 1.01 * pixel

    over_slabs(draw_rings, distance.shape)
    return replace(
        nuclei,
        inside=around.inside | nuclei.inside,
        relief=relief,
        features=np.moveaxis(np.stack(planes), 0, -1),
        steepness=around.steepness,
        zone=zone,
        ripple_steps=_RIPPLE_STEPS,
        rippled=innermost,
    )


def _fading(distance: Floats, ndim: int) -> Floats:
    """Return the factor on the stain's capacities at a distance from the nuclei, in their radii."""
    return _STAIN_SHARE * np.exp(-_DECAY * (ndim - 1) * distance)


def _scaled(borders: Borders, factors: Floats) -> Borders:
    return replace(borders, sums=np.c_[borders.capacity * factors, borders.sums[:, 1:]])


def _with_features(nodes: Nodes, columns: slice) -> Nodes:
    return replace(nodes, table=replace(nodes.table, features=nodes.table.features[:, columns]))
