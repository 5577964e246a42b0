"""The outline that marks a region or branch in the image."""

from collections.abc import Callable
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from napari.layers import Vectors

from ...arrays import Bools, Floats, Ints
from ..layers import displayed_axes, visible_window
from ..views.selection import SELECTION, Outlined
from .side_layer import SideLayer

Mask: TypeAlias = Callable[[tuple[slice, ...]], Bools]
"""Reads a strided window of a mask."""

_MAX_SIDE, _MAX_SEGMENTS = 512, 6_000
_WIDTH_ON_SCREEN = 2.5


class Highlight(SideLayer):
    """A Vectors layer, since napari draws those without triangulating them."""

    def outline(self, mask: Mask | None, low: Ints, high: Ints, marks: Ints | None = None) -> None:
        """Outline a mask that lies in a box, and cross some points.

        The box itself is drawn in the 3D view, and where there is no mask that is cheap to read.
        """
        SELECTION.show(self.host, mask and Outlined(mask, low, high))
        axes = displayed_axes(self.host, self.viewer.dims)
        seen = visible_window(self.host, self.viewer.dims)
        first, last = np.transpose([(span.start, span.stop) for span in seen])
        if mask is None or len(axes) == 3:
            first[axes], last[axes] = 0, np.iinfo(np.int32).max
        elif isinstance(self.host.data, np.ndarray):
            # A margin leaves room to pan, and keeps the rim of the view from being outlined.
            margin = (last - first)[axes] // 2 + 2
            first[axes], last[axes] = first[axes] - margin, last[axes] + margin
        low, high = np.maximum(low, first), np.minimum(high, last)
        segments = np.zeros((0, 2, self.host.ndim))
        if np.all(low < high):
            flat = mask is not None and len(axes) == 2
            segments = _borders(mask, low, high, axes) if flat else _box(low, high, axes)  # type: ignore[arg-type]
        if marks is not None:
            segments = np.concatenate([segments, self._crosses(marks, axes)])
        self._draw(segments)

    def mark(self, points: Ints) -> None:
        SELECTION.show(self.host, None)
        self._draw(self._crosses(points, displayed_axes(self.host, self.viewer.dims)))

    def clear(self) -> None:
        SELECTION.show(self.host, None)
        self._draw(np.zeros((0, 2, self.host.ndim)))

    def remove(self) -> None:
        SELECTION.show(self.host, None)
        super().remove()

    @property
    def _screen_pixel(self) -> float:
        """The size of a pixel of the screen, in pixels of the image."""
        axes = displayed_axes(self.host, self.viewer.dims)
        return 1 / (self.viewer.scene.camera.zoom * np.abs(self.host.extent.step[axes]).min())

    def _crosses(self, points: Ints, axes: list[int]) -> Floats:
        arms = np.eye(self.host.ndim)[axes] * 5 * self._screen_pixel
        segments: Any = points[:, None, None] + np.stack([-arms, arms], axis=1)
        return segments.reshape(-1, 2, self.host.ndim)

    def _draw(self, segments: Floats) -> None:
        if len(segments) == 0:
            if self.layer is not None and self.layer.visible:
                self.layer.visible = False
            return
        vectors = np.stack([segments[:, 0], segments[:, 1] - segments[:, 0]], axis=1)
        width = _WIDTH_ON_SCREEN * self._screen_pixel
        look: dict[str, Any] = {"edge_color": "yellow", "vector_style": "line", "opacity": 1}
        if (layer := self.layer) is None:
            self.add(Vectors, vectors, "highlight", edge_width=width, **look)
            return
        self.place()
        if not np.isclose(layer.edge_width, width):
            layer.edge_width = width
        layer.data = vectors
        if not layer.visible:
            layer.visible = True


def _borders(mask: Mask, low: Ints, high: Ints, axes: list[int]) -> Floats:
    """Return the borders of a flat mask as straight runs, sampling it more coarsely if need be."""
    stride = int(np.ceil((high - low).max() / _MAX_SIDE))
    window = tuple(slice(a, b, stride) for a, b in zip(low.tolist(), high.tolist(), strict=True))
    plane = mask(window)
    plane = plane.reshape([plane.shape[axis] for axis in axes])
    while len(runs := _runs(plane)) > _MAX_SEGMENTS:
        plane, stride = plane[::2, ::2], 2 * stride
    segments = np.tile(low.astype(float), (len(runs), 2, 1))
    segments[..., axes] = np.minimum(low[axes] + runs * stride, high[axes]) - 0.5
    return segments


def _runs(plane: Bools) -> Ints:
    found = []
    for way in (1, -1):
        padded = np.pad(plane if way == 1 else plane.T, 1)
        border = padded[1:] != padded[:-1]
        found.append(np.argwhere(border[:, 1:] != border[:, :-1]).reshape(-1, 2, 2)[..., ::way])
    return np.concatenate(found)


def _box(low: Ints, high: Ints, axes: list[int]) -> Floats:
    corners = np.array(list(product((0, 1), repeat=len(axes))))
    edges = corners[np.argwhere(np.triu(np.abs(corners[:, None] - corners).sum(axis=2) == 1))]
    segments = np.tile(low.astype(float), (len(edges), 2, 1))
    segments[..., axes] += edges * (high - low)[axes] - 0.5
    return segments
