"""Any grey, colour or multichannel image: regions of one appearance, within continuous edges."""

import numpy as np

from ...arrays import Floats
from ...graphs import grid, survey
from ...graphs.smoothing import reach, smooth
from ...regions.hierarchy import Ranking
from ...regions.nodes import Nodes
from ...regions.ordering import side_sums, without_fragments
from ...scan import Frame
from ...settings.segment import Settings
from ..recipe import Fields


class General:
    def __init__(self, frame: Frame, settings: Settings) -> None:
        self.settings = settings.filled(
            scale=1.5, sigma=0.005, min_size=20, threshold=0.5, vertices="basins", order="salience"
        )
        self.halo = tuple(n + 2 for n in reach(self.settings.value("scale"), frame.step))
        self._levels = survey.Levels.of(survey.overview(frame, 2**16)[0])

    def fields(self, block: Frame) -> Fields:
        inside, scale = block.inside(), self.settings.value("scale")
        squares: Floats = np.zeros((inside.ndim, *block.shape), np.float32)
        for channel in self._levels.apply(block):
            blurred = smooth(channel, scale, block.step, inside)
            squares += grid.on_faces(lambda a, b: np.square(a - b), blurred)
        squares /= np.float32(block.pixels.shape[-1] * self.settings.value("sigma") ** 2)
        relief = np.sqrt(squares.sum(axis=0)) / 8
        return Fields(np.exp(-np.minimum(np.sqrt(squares), 60)), inside, relief)

    def rank(self, nodes: Nodes) -> Ranking:
        arcs, flows = nodes.adjacent_tree()
        heights = flows / side_sums(arcs, nodes.table.size).min(axis=1) ** 3
        cutoff = np.sort(np.r_[heights, np.inf])[min(20, len(heights))]
        ranking = Ranking(arcs, flows, heights, cutoff)
        return without_fragments(ranking, nodes.table.size, self.settings.value("min_size"))
