"""The shapes of a Shapes layer, as outlines and as a mask on an image's grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Layer, Shapes

from ...arrays import Bools, Floats
from ...measurement.polygons import fill
from .transforms import in_world, world_matrix

_ELLIPSE_POINTS = 360
# A larger mask is filled chunk by chunk, as it is read.
_CHUNK = 4096


@dataclass(frozen=True)
class Drawing:
    """Closed shapes in an image's pixels. Each reaches through all slices, times and channels.

    Attributes
    ----------
    plane
        The image's two axes in which they were drawn.
    polygons
        The corners of each, by its index in the layer. Lines and paths enclose nothing.
    """

    plane: tuple[int, int]
    polygons: dict[int, Floats]

    @classmethod
    def of(cls, shapes: Shapes, image: Layer, level: int = 0) -> "Drawing":
        """Restate a layer's shapes in the pixels of an image, or raise `ValueError`."""
        matrix, shared = world_matrix(image, level), min(shapes.ndim, image.ndim)
        polygons, planes = {}, set()
        for index, (kind, corners) in enumerate(zip(shapes.shape_type, shapes.data, strict=True)):
            if kind in ("line", "path"):
                continue
            outline = _ellipse(corners) if kind == "ellipse" else np.asarray(corners, float)
            world = np.tile(matrix[:, -1], (len(outline), 1))
            world[:, -shared:] = in_world(shapes, outline, image.units)[:, -shared:]
            points = np.linalg.solve(matrix[:, :-1], (world - matrix[:, -1]).T).T
            spread = np.ptp(points, axis=0)
            plane = np.sort(np.argsort(spread, kind="stable")[-2:])
            if spread[plane].min() > 1e-6:  # a stray click leaves a shape with no area
                polygons[index] = points[:, plane].round(4)
                planes.add(tuple(plane.tolist()))
        if not polygons:
            raise ValueError(f"{shapes.name} has no polygon, rectangle or ellipse. Draw one.")
        if len(planes) > 1:
            raise ValueError(f"The shapes of {shapes.name} were drawn in views of different axes.")
        return cls(planes.pop(), polygons)

    def mask(self, shape: Sequence[int]) -> Any:
        """Mark the pixels within any shape, for an image of this shape."""
        polygons, flat = list(self.polygons.values()), [shape[axis] for axis in self.plane]
        inside: Any
        if math.prod(flat) <= _CHUNK**2:
            inside = fill(polygons, flat)
        else:
            import dask.array as da

            chunks = da.core.normalize_chunks(_CHUNK, flat)
            meta = np.empty((0, 0), bool)
            inside = da.map_blocks(partial(_fill_chunk, polygons), chunks=chunks, meta=meta)
        index = tuple(slice(None) if axis in self.plane else None for axis in range(len(shape)))
        return np.broadcast_to(inside[index], shape)


def _ellipse(box: Floats) -> Floats:
    """Return the outline of an ellipse, which napari stores as the corners of its box."""
    angle = np.linspace(0, 2 * np.pi, _ELLIPSE_POINTS, endpoint=False)
    axes = np.array([box[1] - box[0], box[3] - box[0]], float) / 2
    return box.mean(axis=0, dtype=float) + np.c_[np.cos(angle), np.sin(angle)] @ axes


def _fill_chunk(polygons: Sequence[Floats], block_info: Any) -> Bools:
    low, high = np.transpose(block_info[None]["array-location"])
    return fill([polygon - low for polygon in polygons], high - low)
