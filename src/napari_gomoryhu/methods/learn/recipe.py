"""A model as a recipe of `segment`: the network's maps become capacities, foreground and relief."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ...arrays import Floats
from ...graphs import grid
from ...hierarchy.partitions import Ranking
from ...hierarchy.region_tree import Nodes
from ...scan import Frame
from ...settings.segment import Settings
from ..segment.recipe import Fields
from .intensity import Intensity
from .order import DEPTH_POWER, Clumps, Order
from .view import View

_LEAST_DEPTH = 0.005
# In the network's pixels: the side of a window, its overlap with the next, and how far it sees.
_WINDOW, _OVERLAP, _REACH = 512, 32, 96


class Learned:
    """Its windows depend on the frame alone, so tiles get the same maps bit for bit."""

    notes: tuple[str, ...] = ()

    def __init__(
        self,
        frame: Frame,
        settings: Settings,
        intensity: Intensity,
        view: View,
        order: Order,
        weights: Mapping[str, Floats],
    ) -> None:
        self._view, self._order, self._weights = view, order, weights
        self._intensity = intensity
        self._shape = frame.shape
        self.threshold = settings.threshold or np.inf
        self.settings = settings.filled(vertices="basins", order="salience", threshold=np.inf)
        reach = (math.ceil(_REACH / zoom) + 1 for zoom in view.zoom(frame.step))
        self.halo = (int(view.offsets(frame.step).max()) + 1, *reach)[-view.ndim :]

    def fields(self, block: Frame) -> Fields:
        foreground, core, depth = self.maps(block)
        np.maximum(depth, _LEAST_DEPTH, out=depth)
        conductance = depth**DEPTH_POWER
        mass = depth**self._order.mass_power * np.maximum(core, _LEAST_DEPTH)
        features = np.moveaxis(np.stack([conductance, mass]), 0, -1)
        inside = (foreground > self._order.foreground) & block.inside()
        return Fields(
            grid.on_faces(np.minimum, conductance), inside, 1 - (core + depth) / 2, features
        )

    def rank(self, nodes: Nodes) -> Ranking:
        return Clumps.of(nodes, self._view.radius).rank(self._order, self.settings.min_size or 0)

    def maps(self, block: Frame) -> Floats:
        """Return three maps from 0 to 1: foreground, core, and depth over the object's greatest."""
        from .network import UNet

        network = UNet.of(self._view.inputs, self._weights)
        planes, zoom = self._intensity.apply(block), self._view.zoom(block.step)
        offsets = self._view.offsets(block.step)
        logits = np.empty((3, len(planes), *block.shape[-2:]), np.float32)
        axes = zip(self._shape[-2:], block.origin[-2:], block.shape[-2:], zoom, strict=True)
        for rows, columns in product(*(_spans(*axis) for axis in axes)):
            padding = (0, 0), rows.padding, columns.padding
            for plane in range(len(planes)):
                around = (plane + offsets).clip(0, len(planes) - 1)
                window = np.pad(np.concatenate(planes[around, :, rows.read, columns.read]), padding)
                found = network.predict(window, zoom, self._view.mirrors)[
                    :, rows.kept, columns.kept
                ]
                logits[:, plane, rows.written, columns.written] = found
        return expit(logits, out=logits).reshape(3, *block.shape)


class _Span(NamedTuple):
    """One axis of a window.

    It is what is `read` from a block, with `padding` for what the block lacks. Of its maps, the
    `kept` part is `written` to the block's.
    """

    read: slice
    padding: tuple[int, int]
    kept: slice
    written: slice


def _spans(length: int, origin: int, size: int, zoom: float) -> Iterator[_Span]:
    """Divide an axis of the frame into windows, and yield those that meet a block."""
    count, overlap = math.ceil(length * zoom / _WINDOW), math.ceil(_OVERLAP / zoom)
    for low, high in pairwise(length * index // count - origin for index in range(count + 1)):
        first, last = max(low, 0), min(high, size)
        if first < last:
            start, stop = max(low - overlap, -origin), min(high + overlap, length - origin)
            read, padding = slice(max(start, 0), stop), (max(-start, 0), max(stop - size, 0))
            yield _Span(read, padding, slice(first - start, last - start), slice(first, last))
