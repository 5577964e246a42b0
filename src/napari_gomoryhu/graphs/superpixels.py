"""A pixel graph gathered into superpixels ("patches"), any of which can be split up again."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Bools, Floats, Ints, far, near
from ..filters.rounding import rounded
from . import grid
from .arcs import inner_arcs
from .rag import Borders
from .union_find import components

# No basin is larger than this, so that opening one on a plateau stays cheap.
_CELL_PIXELS = 4096


@dataclass(frozen=True)
class Superpixels:
    """Patches of a sealed grid graph.

    Attributes
    ----------
    patch
        The patch of each pixel in raster order, or -1.
    ends, weights
        The arcs between patches.
    singles
        The pixels that `opened` made into the last patches.
    """

    capacities: Floats
    patch: Ints
    count: int
    ends: Ints
    weights: Floats
    singles: Ints = field(default_factory=lambda: np.empty(0, np.intp))

    @classmethod
    def of(
        cls, capacities: Floats, inside: Bools, values: Floats, step: Sequence[float], budget: int
    ) -> "Superpixels":
        """Find the basins of `values` (channels first), and merge like ones down to `budget`."""
        patch, count = _bounded_basins(capacities, inside, _gradient(values, step))
        borders = Borders.of(patch, count, capacities, step)
        member = patch.ravel() + np.intp(1)
        sums: Floats = np.stack(
            [np.bincount(member, v)[1:] for v in (None, *values.reshape(len(values), -1))]
        )
        group: Ints = np.arange(count, dtype=np.int32)
        while count > 1.1 * budget and len(borders.ends):
            merged, count = components(count, _cheapest_merges(borders.ends, sums, count - budget))
            sums = np.stack([np.bincount(merged, row) for row in sums])
            group, borders = merged[group], borders.merged(merged, count)
        patch = np.r_[np.int32(-1), group].take(member)
        return cls(capacities, patch, count, borders.ends, borders.capacity.copy())

    @classmethod
    def of_single_pixels(cls, capacities: Floats, inside: Bools) -> "Superpixels":
        """Make each pixel a patch of its own."""
        patch = np.where(inside.ravel(), np.cumsum(inside, dtype=np.int32) - 1, np.int32(-1))
        ends, _ = inner_arcs(inside, range(inside.ndim))
        weights = capacities[capacities > 0].astype(np.float64)
        return cls(capacities, patch, int(inside.sum()), ends, weights)

    def opened(self, chosen: Bools) -> "Superpixels":
        """Add each pixel of the chosen patches as a patch of its own. Those keep no arcs."""
        if not chosen.any():
            return self
        is_open = np.append(chosen, False).take(self.patch)
        pixels = np.flatnonzero(is_open)
        vertex = self.patch.copy()
        vertex[pixels] = self.count + np.arange(len(pixels))
        kept = ~(chosen[self.ends[:, 0]] | chosen[self.ends[:, 1]])
        ends, weights = [self.ends[kept]], [self.weights[kept]]
        for face, stride in zip(
            self.capacities, grid.strides(self.capacities.shape[1:]), strict=True
        ):
            before = pixels[pixels >= stride] - stride
            tails = np.r_[pixels, before[~is_open[before]]]
            tails = tails[face.ravel()[tails] > 0]
            ends.append(np.c_[vertex[tails], vertex[tails + stride]])
            weights.append(face.ravel()[tails])
        arcs = np.concatenate(ends), np.concatenate(weights)
        return Superpixels(self.capacities, vertex, self.count + len(pixels), *arcs, pixels)


def _gradient(values: Floats, step: Sequence[float]) -> Floats:
    """Return the norm of the slopes across each pixel's faces, rounded so that a ramp is level."""
    total = np.zeros(values.shape[1:], np.float32)
    for channel in values:
        for axis, size in enumerate(step):
            slope = np.square(np.diff(channel, axis=axis) / size)
            total[near(axis)] += slope
            total[far(axis)] += slope
    return rounded(np.sqrt(total, out=total), 14)


def _bounded_basins(capacities: Floats, inside: Bools, relief: Floats) -> tuple[Ints, int]:
    side = round(_CELL_PIXELS ** (1 / inside.ndim))
    ties = capacities.copy()
    for axis, face in enumerate(ties):
        np.moveaxis(face, axis, 0)[side - 1 :: side] = 0
    grid.join_basins(ties, relief)
    return grid.condense(ties, inside, np.inf)


def _cheapest_merges(ends: Ints, sums: Floats, limit: int) -> Ints:
    """Let each patch pick the neighbour that adds least variance; keep the cheaper picks.

    `sums` holds the sizes in its first row, and the channels' totals below.
    """
    (first, second), size = ends.T, sums[0]
    means = sums[1:] / size
    # The constant makes size count on a plateau too, which keeps patches there from snowballing.
    contrast = np.square(means[:, first] - means[:, second]).sum(axis=0) + 1e-4
    cost = contrast / (1 / size[first] + 1 / size[second])
    least = np.full(len(size), np.inf)
    for end in (first, second):
        np.minimum.at(least, end, cost)
    picks = np.flatnonzero((cost == least[first]) | (cost == least[second]))
    picks = picks[np.argsort(cost[picks], kind="stable")]
    return ends[picks[: min(limit, len(size) // 2)]]
