"""Wu and Leahy's own recipe: edge masks on pixels, and the lightest cuts first."""

import numpy as np

from .....arrays import Floats
from .....filters.sampling import overview
from .....hierarchy.partitions import Ranking
from .....hierarchy.region_tree import Nodes
from .....runtime.threads import fill_slabs
from .....scan import Frame
from .....settings.segment import Settings
from ...recipe import Fields
from .edge_masks import edge_strengths, piecewise_capacity
from .small_clusters import merge_small_clusters

# The paper leaves a small cluster unclassified if its flow is "substantially smaller" than the
# threshold. This fraction is our reading of that.
_ISOLATED = 1e-6
_TAIL = 0.001
_REACH = 2


class Paper:
    """The `Recipe` of the `paper` preset."""

    notes: tuple[str, ...] = ()

    def __init__(self, frame: Frame, settings: Settings) -> None:
        self._sigma, self.threshold = settings.sigma or 3.0, settings.threshold or 0.1
        self._min_size = 5 if settings.min_size is None else settings.min_size
        self.settings = settings.filled(
            sigma=self._sigma,
            threshold=self.threshold,
            min_size=self._min_size,
            vertices="pixels",
            order="salience",
        )
        self.halo = (_REACH,) * len(frame.shape)
        self._grey_level = 1.0 if frame.pixels.dtype == np.uint8 else _span(frame) / 255

    def fields(self, block: Frame) -> Fields:
        inside, delta = block.inside(), self.settings.delta

        def strength(rows: slice) -> Floats:
            edges = edge_strengths(block.pixels[rows], inside[rows], block.step, delta)
            return np.divide(edges, self._sigma * self._grey_level, out=edges)

        def height(rows: slice) -> Floats:
            return np.linalg.norm(strength(rows), axis=0).astype(np.float32) / 3

        capacities, relief = np.empty((inside.ndim, *block.shape)), None
        fill_slabs(capacities, lambda rows: piecewise_capacity(strength(rows)), 1, _REACH)
        if self.settings.vertices == "basins":
            relief = fill_slabs(np.empty(block.shape, np.float32), height, 0, _REACH)
        return Fields(capacities, inside, relief)

    def rank(self, nodes: Nodes) -> Ranking:
        isolated = _ISOLATED * min(self.threshold, 1)
        return merge_small_clusters(nodes, self._min_size, isolated)


def _span(frame: Frame) -> float:
    """Return the range of the frame's values, leaving out those far beyond nearly all the others.

    A hot pixel would otherwise squeeze the whole image into a few grey levels.
    """
    sample, _ = overview(frame)
    values = sample.pixels[sample.inside()].astype(np.float64)
    if not values.size:
        return 1.0
    low, high = np.quantile(values, [_TAIL, 1 - _TAIL], method="nearest")
    if high > low:
        values = values[(values >= 2 * low - high) & (values <= 2 * high - low)]
    return float(np.ptp(values)) or 1.0
