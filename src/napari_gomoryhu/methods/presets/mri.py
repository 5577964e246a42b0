"""Brain scans: regions of one intensity, however folded, from cut trees of growing regions."""

import numpy as np

from ...arrays import Bools, Floats
from ...graphs import grid, survey
from ...graphs.borders import Borders
from ...graphs.smoothing import reach, smooth
from ...regions.hierarchy import Ranking
from ...regions.merging import rank_in_rounds
from ...regions.nodes import Nodes
from ...regions.table import RegionTable
from ...scan import Frame
from ...settings.segment import Settings
from ..recipe import Fields

P = dict(q=3, k=8, edge=1, eps=1, p=1, grain=0, sig=0.1, scale=0.6)


class Mri:
    def __init__(self, frame: Frame, settings: Settings) -> None:
        self._levels = survey.Levels.of(survey.overview(frame, 2**18)[0])
        self.settings = settings.filled(
            scale=P["scale"], min_size=10, vertices="basins", order="salience"
        )
        self.halo = tuple(n + 2 for n in reach(self.settings.value("scale"), frame.step))
        squares = [self._squares(b, b.inside()) for b in survey.patches(frame, 2**20)]
        varying = np.concatenate([s[s > 1e-12] for s in squares])
        typical = float(np.sqrt(varying.mean(dtype=float))) if len(varying) else 1.0
        self.settings = self.settings.filled(
            sigma=P["sig"] * typical,
            threshold=np.inf if self.settings.vertices == "basins" else 0.05,
        )

    def _squares(self, block: Frame, inside: Bools) -> Floats:
        squares = np.zeros((inside.ndim, *block.shape), np.float32)
        for channel in self._levels.apply(block):
            blurred = smooth(channel.clip(-1, 2), self.settings.value("scale"), block.step, inside)
            for axis, face in enumerate(squares):
                change = np.diff(blurred, axis=axis)
                change *= inside[grid.near(axis)] & inside[grid.far(axis)]
                face[grid.near(axis)] += np.square(change) / np.float32(block.step[axis])
        return squares

    def fields(self, block: Frame) -> Fields:
        inside = block.inside()
        squares = self._squares(block, inside)
        relief = squares.sum(axis=0)
        for axis, face in enumerate(squares):
            relief[grid.far(axis)] += face[grid.near(axis)]
        squares /= np.float32(self.settings.value("sigma") ** 2)
        capacities = (1 + squares) ** np.float32(-P["q"])
        features = np.moveaxis(self._levels.apply(block).clip(-1, 2), 0, -1)
        return Fields(capacities, inside, 3 * np.sqrt(relief), features)

    def rank(self, nodes: Nodes) -> Ranking:
        k, sigma = P["k"], self.settings.value("sigma")

        def capacities(table: RegionTable, borders: Borders) -> Floats:
            means = table.mean(table.features) / sigma
            squares = np.square(means[borders.ends[:, 0]] - means[borders.ends[:, 1]]).sum(axis=1)
            leak = (borders.capacity / borders.area) ** P["edge"]
            return borders.area * leak * (P["eps"] + squares) ** -k

        def heights(flows: Floats, sizes: Floats) -> Floats:
            power = P["p"] + (1 - 1 / len(nodes.step)) / k
            return flows ** (1 / k) * (1 / sizes).sum(axis=1) ** power

        min_size = self.settings.value("min_size")
        return rank_in_rounds(
            nodes, capacities, heights, grain=P["grain"], min_size=min_size, cutoff=1e-5
        )
