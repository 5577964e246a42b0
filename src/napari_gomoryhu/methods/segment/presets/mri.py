"""Brain scans: connected regions of one intensity, however folded.

Tissues meet in blurred steps, through which a plain edge map leaks. So rounds of merging damp each
border by how far the means of its regions differ, relative to the spread within them.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ....arrays import Bools, Floats, far, near
from ....filters import sampling
from ....filters.features import differences
from ....filters.gaussian import reach, smooth
from ....filters.noise import deviation
from ....filters.outliers import without_bright_minority
from ....filters.rounding import brief, rounded
from ....graphs.rag import Borders
from ....graphs.weights import arc_distances
from ....hierarchy.agglomeration import agglomerate
from ....hierarchy.partitions import Ranking
from ....hierarchy.region_tree import Nodes
from ....hierarchy.table import RegionTable
from ....runtime.threads import fill_slabs
from ....scan import Frame
from ....settings.segment import Settings
from ..recipe import Fields

# Intensities run from 0 to 1, and lengths are in pixels of the finest axis.
_LEAST_SCALE, _MOST_SCALE, _TOLERATED_NOISE = 0.45, 2.0, 0.05
_LEAST_SIGMA = 0.01
# Relief is flat below this, and coarse above, or rounding errors would shatter a slope into basins.
_LEVEL_GROUND, _RELIEF_BITS = 0.02, 8
# A difference of less than this many sigmas hardly lowers a capacity. Above it capacities fall
# steeply.
_FAINT = 0.1
_PIXEL_THRESHOLD = 0.05
# A border's capacity goes by its contrast to minus the first power, and by its flow to the second.
# The edge strength along it adds to the contrast with this small weight.
_CONTRAST_POWER, _FLOW_POWER, _EDGE_WEIGHT = 8, 0.3, 0.07
# By default an object is this many times narrower than the frame, but at least this wide, and a
# region has at least this many pixels.
_OBJECTS_ACROSS, _LEAST_OBJECT, _MIN_SIZE = 14, 6.0, 10
# Past this share of an object's volume size stops counting, so all of a tissue can be one region.
_LARGE = 0.25
# By default large regions are parted if their squared contrast is above this.
_DISTINCT = 0.35


class Mri:
    """The `Recipe` of the `mri` preset."""

    fill_around_objects = True  # a stripped brain may be small, or in pieces
    notes: tuple[str, ...] = ()

    def __init__(self, frame: Frame, settings: Settings) -> None:
        sample, _ = sampling.overview(frame, 2**18)
        self._levels = sampling.Levels.of(without_bright_minority(sample))
        self._invert = settings.invert
        patches = [(self._grey(patch), patch.inside()) for patch in sampling.patches(frame, 2**19)]
        extent = np.prod(np.multiply(frame.shape, frame.step)) ** (1 / len(frame.shape))
        self._scale = _scale(patches) if settings.scale is None else settings.scale
        self._size = settings.object_size or brief(max(extent / _OBJECTS_ACROSS, _LEAST_OBJECT))
        self._sigma = settings.sigma or _sigma(patches, self._scale, frame.step)
        labelled = "vertices" in frame.maps
        by_pixel = settings.vertices == "pixels" and not labelled
        self.threshold = settings.threshold or (_PIXEL_THRESHOLD if by_pixel else np.inf)
        self.settings = settings.filled(
            scale=self._scale,
            object_size=self._size,
            sigma=self._sigma,
            min_size=0 if labelled else _MIN_SIZE,
            threshold=self.threshold,
            vertices="basins",
            order="salience",
        )
        self.halo = tuple(n + 2 for n in reach(self._scale, frame.step))

    def fields(self, block: Frame) -> Fields:
        inside, grey = block.inside(), self._grey(block)
        blurred = [smooth(channel, self._scale, block.step, inside) for channel in grey]

        def describe(rows: slice) -> Floats:
            squares = _squared_slopes([x[rows] for x in blurred], inside[rows], block.step)
            relief = squares.sum(axis=0)
            for axis, face in enumerate(squares):
                relief[far(axis)] += face[near(axis)]
                # Capacities go on rising on flat ground: equal ones would make the cuts slow.
                face /= np.float32((_FAINT * self._sigma) ** 2)
                np.reciprocal(face + np.float32(1e-4), out=face)
                face *= np.square(face)
            relief = rounded(np.maximum(3 * np.sqrt(relief), _LEVEL_GROUND), _RELIEF_BITS)
            # Squaring stretches the bright end, where the tissues and lesions lie close.
            stretched = rounded(np.square(np.maximum(grey[:, rows], 0)), 10)
            return np.concatenate([squares, relief[None], stretched, np.square(stretched)])

        planes = np.empty((inside.ndim + 1 + 2 * len(grey), *block.shape), np.float32)
        fill_slabs(planes, describe, axis=1, reach=1)
        capacities, (relief,), features = np.split(planes, [inside.ndim, inside.ndim + 1])
        return Fields(capacities, inside, relief, np.moveaxis(features, 0, -1))

    def rank(self, nodes: Nodes) -> Ranking:
        ndim, power = len(nodes.step), 1 / _CONTRAST_POWER

        def heights(capacities: Floats, sizes: Floats) -> Floats:
            """Undo the steepness of the capacities, and ask more contrast of small regions."""
            volume = np.prod(nodes.step) / (1 / sizes).sum(axis=0)
            per_border = capacities / volume ** (1 - 1 / ndim)
            smallness = self._size**ndim / volume
            return per_border**power * (1 + _LARGE * smallness) * _DISTINCT

        # A border counts by the maximum flow between its two basins, by any route.
        sums = np.c_[nodes.border_flows(), nodes.borders.sums[:, 1:]]
        by_flow, min_size = Borders(nodes.borders.ends, sums), self.settings.min_size or 0
        return agglomerate(
            nodes, self._capacities, heights, grain=0, min_size=min_size, borders=by_flow
        )

    def _grey(self, block: Frame) -> Floats:
        grey = self._levels.apply(block)
        if self._invert:
            np.subtract(1, grey, out=grey)
        return rounded(np.clip(grey, -0.5, 1.5, out=grey), 14)

    def _capacities(self, table: RegionTable, borders: Borders) -> Floats:
        means, squares = np.split(table.mean(table.features), 2, axis=1)
        variance = np.maximum(squares - means**2, 0).sum(axis=1)
        spread = np.add(*variance.take(borders.ends.T)) + self._sigma**2 / 2
        edge = _EDGE_WEIGHT * borders.relief / borders.area
        contrast = (arc_distances(borders.ends, means) ** 2 + edge**2) / spread
        flow = np.minimum(borders.capacity / borders.area, 1) ** _FLOW_POWER
        return borders.area * flow * (contrast + _FAINT**2) ** -_CONTRAST_POWER


def _squared_slopes(channels: Sequence[Floats], inside: Bools, step: Sequence[float]) -> Floats:
    """Return the squared difference across each face, over the distance it spans."""
    squares = np.zeros((inside.ndim, *inside.shape), np.float32)
    for channel, (axis, face) in product(channels, enumerate(squares)):
        change = differences(channel, axis, inside)
        face[near(axis)] += np.square(change, out=change) / np.float32(step[axis])
    return squares


def _scale(patches: Sequence[tuple[Floats, Bools]]) -> float:
    """Smooth as little as the noise allows, since the cortex is only a few voxels thick."""
    sizes = []
    for grey, inside in patches:
        # A difference along every axis in turn keeps white noise and cancels most anatomy.
        change = np.where(inside, grey[0], np.nan)
        for axis in np.flatnonzero(np.array(inside.shape) > 1).tolist():
            change = np.diff(change, axis=axis) / 2**0.5
        sizes.append(np.abs(change[np.abs(change) > 0]))  # a zeroed background has no say
    excess = max(deviation(np.concatenate(sizes)) / _TOLERATED_NOISE, 1.0)
    return brief(min(_LEAST_SCALE * excess ** (2 / inside.ndim), _MOST_SCALE))


def _sigma(patches: Sequence[tuple[Floats, Bools]], scale: float, step: Sequence[float]) -> float:
    """Return the typical difference between neighbours, leaving out a zeroed background."""
    squares = (
        _squared_slopes([smooth(channel, scale, step, inside) for channel in grey], inside, step)
        for grey, inside in patches
    )
    varying = np.concatenate([faces[faces > 1e-10] for faces in squares])
    return brief(max(np.sqrt(varying.sum(dtype=float) / max(len(varying), 1)), _LEAST_SIGMA))
