"""Whole cells from a cytoplasm or membrane stain, each around its nucleus if there are nuclei.

With nuclei, the stain's capacities also fall with the distance from the nearest one. So the minimum
cut between two nuclei follows a wall or dim cytoplasm, and runs midway where there is neither.
"""

from dataclasses import replace

import numpy as np

from .....arrays import Bools, Floats
from .....filters.morphology import depth, radii
from .....graphs import grid
from .....hierarchy.partitions import Ranking
from .....hierarchy.region_tree import Nodes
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
# The stain conducts this much less than nuclei, so that it adds nothing to the flow of their necks.
_STAIN = 2.0**-16


class Cells:
    def __init__(self, frame: Frame, settings: Settings) -> None:
        if settings.vertices == "pixels":
            raise ValueError('The cells preset cannot use vertices="pixels".')
        self._channels = channels = Channels.of(frame, settings.nuclei_channel)
        channel = channels.nuclei
        self._extents = Extents(frame.shape, frame.step)
        self._nuclei = None
        if channel is not None:
            self._nuclei = Nuclei(with_channels(frame, [channel]), BRIGHT_NUCLEI)
            assert self._nuclei.settings.object_size is not None
            self._nucleus = self._nuclei.settings.object_size
            settings = settings.filled(nuclei_channel=channel, threshold=np.inf)

        stain = with_channels(frame, self._channels.stain)
        self._stain: Membranes | Cytoplasm
        if channels.walls:
            self._stain = Membranes(stain, settings)
        elif channel is not None:
            diameter = settings.object_size or round(_NUCLEI_ACROSS * self._nucleus, 1)
            self._stain = Cytoplasm(stain, settings, diameter)
        else:
            survey = Survey.of(stain, settings.filled(stain="none"))
            self._stain = Cytoplasm(stain, settings.filled(invert=survey.invert), survey.diameter)
        self.settings, self.threshold = self._stain.settings, self._stain.threshold
        self.halo, self.notes = self._stain.halo, self._stain.notes
        if self._nuclei is not None:
            reach = radii(_NUCLEI_ACROSS * self._nucleus, frame.step)
            self.halo = tuple(np.maximum(self.halo, np.add(self._nuclei.halo, reach) + 1).tolist())

    def fields(self, block: Frame) -> Fields:
        stain = with_channels(block, self._channels.stain)
        if self._nuclei is None or self._channels.nuclei is None:
            return self._stain.fields(stain)
        nuclei = self._nuclei.fields(with_channels(block, [self._channels.nuclei]))
        nuclear = nuclei.inside
        distance = depth(~nuclear, _NUCLEI_ACROSS * self._nucleus, block.step) * (2 / self._nucleus)
        around = self._around(stain, distance)
        assert nuclei.relief is not None
        assert nuclei.features is not None
        assert around.relief is not None
        assert around.features is not None
        # Whatever the stain shows there, a nucleus is tied to the cytoplasm that touches it.
        capacities = np.maximum(around.capacities, grid.on_faces(np.logical_or, nuclear))
        decay = np.exp(-_DECAY * (distance.ndim - 1) * distance)
        capacities *= grid.on_faces(np.minimum, _STAIN * decay)
        np.copyto(capacities, nuclei.capacities, where=grid.on_faces(np.logical_and, nuclear) > 0)
        return replace(
            nuclei,
            capacities=capacities,
            inside=around.inside | nuclear,
            relief=np.where(nuclear, nuclei.relief, around.relief),
            features=np.concatenate([around.features, nuclei.features], axis=-1),
            steepness=around.steepness,
            # Basins run towards the nuclei. Rings keep them short, so that a cut can cross them.
            zone=np.ceil(distance) % 2 == 0,
        )

    def rank(self, nodes: Nodes) -> Ranking:
        if self._nuclei is None:
            ranking = self._stain.rank(nodes)
            self.notes = self._stain.notes
            return ranking
        nuclei = self._nuclei.rank(_with_features(nodes, slice(1, None)))
        self.notes = self._nuclei.notes
        nuclear = default_regions(nuclei, nodes.count) >= 0
        vacant = self._vacant(nodes, nuclear) if isinstance(self._stain, Membranes) else None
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
        return Fields(capacities, mask, _SLOPE * distance - fine, conductance[..., None])

    def _vacant(self, nodes: Nodes, nuclear: Bools) -> Bools:
        """Mark what walls enclose without a nucleus, if a nucleus would fit in it."""
        walls = replace(_with_features(nodes, slice(1)), flows=nodes.flows / _STAIN)
        room = default_regions(self._stain.rank(walls), nodes.count)
        large = (
            self._extents.diameter(np.bincount(room, nodes.table.size).astype(float))
            > self._nucleus
        )
        return (large & (np.bincount(room, nuclear) == 0))[room]


def _with_features(nodes: Nodes, columns: slice) -> Nodes:
    return replace(nodes, table=replace(nodes.table, features=nodes.table.features[:, columns]))
