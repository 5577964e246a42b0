"""Order the cuts of a learned graph: by the flow through a neck, against the smaller lobe.

Heights are scaled so that 1 is the limit of the default partition.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import Field, PositiveFloat

from ...arrays import Floats, Ints
from ...graphs.union_find import components, first_members
from ...hierarchy.ordering import side_sums
from ...hierarchy.partitions import BACKGROUND, Ranking
from ...hierarchy.region_tree import Nodes, comparable
from ...settings.base import BaseSettings

# A pixel conducts by this power of its depth, so nearly all flow runs through objects' middles.
DEPTH_POWER = 4
_SIZE, _CONDUCTANCE, _MASS = range(3)


class Order(BaseSettings):
    """How the maps become regions. All but the last two are fitted to the examples.

    Attributes
    ----------
    neck
        Two large lobes are parted by default if less than this flows between them, in radii (or
        radii squared, in a volume).
    large_lobe
        The conductance summed over such a lobe, in radii squared or cubed.
    power
        For a smaller lobe, that limit shrinks by this power of its cross-section.
    least_mass
        A region with less mass, in radii squared or cubed, is doubtful.
    mass_power
        Mass sums the core times this power of the depth. A high power asks for a clear middle.
    foreground
        Pixels count from this probability on. Less than a half would bias areas upward.
    """

    neck: PositiveFloat = 0.08
    large_lobe: PositiveFloat = 0.4
    power: float = Field(2.0, ge=0, le=4)
    least_mass: PositiveFloat = 0.008
    mass_power: int = Field(DEPTH_POWER, ge=1, le=DEPTH_POWER)
    foreground: float = Field(0.5, gt=0, lt=1)


@dataclass(frozen=True)
class Clumps:
    """The cut tree within each connected clump of foreground, measured in typical radii.

    Attributes
    ----------
    arcs, flows
        Between neighbouring nodes, lightest first.
    lobes
        For each arc, the lesser size, conductance and mass of the two sides that it joins.
    clump, totals
        The clump of each node, and the same three sums over each clump.
    """

    arcs: Ints
    flows: Floats
    lobes: Floats
    clump: Ints
    totals: Floats
    radius: float
    ndim: int

    @classmethod
    def of(cls, nodes: Nodes, radius: float) -> "Clumps":
        ndim = len(nodes.step)
        sums = np.c_[nodes.table.size, nodes.table.features * np.prod(nodes.step) / radius**ndim]
        arcs, flows = nodes.adjacent_tree()
        clump, count = components(nodes.count, arcs)
        totals: Floats = np.stack([np.bincount(clump, column, count) for column in sums.T], axis=1)
        lobes = side_sums(arcs, sums).min(axis=1)
        return cls(arcs[::-1], flows[::-1], lobes[::-1], clump, totals, radius, ndim)

    def rank(self, order: Order, min_size: int) -> Ranking:
        """Part each clump at its necks, and tie it to the background by how doubtful it is."""

        def doubt(sums: Floats) -> Floats:
            return np.where(sums[:, _SIZE] < min_size, np.inf, order.least_mass / sums[:, _MASS])

        section = (self.lobes[:, _CONDUCTANCE] / order.large_lobe) ** (1 - 1 / self.ndim)
        section = np.minimum(section, 1)  # a long rod is no likelier to be two than a short one
        limit = order.neck * self.radius ** (self.ndim - 1) * section**order.power
        necks = np.maximum(self.flows / limit, doubt(self.lobes))
        count = len(self.totals)
        ties = np.c_[first_members(self.clump, count), np.full(count, BACKGROUND)]
        heights = comparable(np.r_[doubt(self.totals), necks])
        return Ranking(np.r_[ties, self.arcs], np.r_[np.zeros(count), self.flows], heights, 1.0)
