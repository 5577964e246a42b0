"""A plane of the viewer's world as a picture, blended from its Image and Labels layers."""

from typing import Any

import numpy as np
import scipy
from napari.layers import Image, Labels, Layer

from ...arrays import Array, Bools, Floats
from ..layers.transforms import levels_of, world_matrix
from .selection import SELECTION

# A plane across the chunks of a lazy volume reads most of them, while the window waits.
_MOST_LAZY_PIXELS = 2**26
_YELLOW = np.array([255, 255, 0], np.uint8)


def volumes(viewer: Any) -> list[Any]:
    """List the visible layers that can be drawn, lowest first."""
    drawable = (layer for layer in viewer.layers if isinstance(layer, Image | Labels))
    return [layer for layer in drawable if layer.visible and layer.ndim >= 3]


def level_of(layer: Layer) -> int | None:
    """Return the finest level that is quick to read, if there is one."""
    for level, data in enumerate(levels_of(layer)):
        pixels = np.prod(data.shape[layer.ndim - 3 : layer.ndim], dtype=float)
        if isinstance(data, np.ndarray) or pixels <= _MOST_LAZY_PIXELS:
            return level
    return None


def render(viewer: Any, plane: Floats, shape: tuple[int, int]) -> Array:
    """Return 8-bit RGB, of the world points `plane @ (1, row, column)`."""
    picture = np.zeros((*shape, 3), np.float32)
    for layer in volumes(viewer):
        if (level := level_of(layer)) is None:
            continue
        lines = _in_data(viewer, layer, level, plane)
        values, inside = _sample(levels_of(layer)[level], lines, shape)
        rgba = _colours(layer, values)
        weight = rgba[..., 3:] * inside[..., None] * np.float32(layer.opacity)
        picture += weight * (rgba[..., :3] - (0 if layer.blending == "additive" else picture))
    return (255 * picture.clip(0, 1)).astype(np.uint8)


def with_selection(picture: Array, viewer: Any, plane: Floats) -> Array:
    """Return the picture of a plane with the selection outlined, just outside its pixels."""
    for layer in viewer.layers:
        if layer.ndim >= 3 and (outlined := SELECTION.outlined.get(layer.unique_id)):
            lines = _in_data(viewer, layer, 0, plane)
            lines[:, 0] -= outlined.low
            mask = np.logical_and(*_sample(outlined, lines, picture.shape[:2]))
            rim = scipy.ndimage.binary_dilation(mask) & ~mask
            picture = np.where(rim[..., None], _YELLOW, picture)
    return picture


def _in_data(viewer: Any, layer: Layer, level: int, plane: Floats) -> Floats:
    matrix = world_matrix(layer, level, viewer.dims.units)
    ends = plane[-layer.ndim :].copy()
    ends[:, 0] -= matrix[:, -1]
    return np.linalg.solve(matrix[:, :-1], ends)


def _sample(data: Any, lines: Floats, shape: tuple[int, ...]) -> tuple[Array, Bools]:
    """Read the nearest pixels. Each axis has a row of `lines`: start, step down, step across."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    inside, index = np.ones(shape, bool), []
    for (start, down, across), length in zip(lines, data.shape, strict=False):
        offset = (down * rows if down else 0) + (across * columns if across else 0)
        at = np.floor(start + 0.5 + offset)
        inside &= (at >= 0) & (at < length)
        index.append(np.atleast_2d(at).clip(0, length - 1).astype(int))
    box = np.asarray(data[tuple(slice(at.min(), at.max() + 1) for at in index)])
    return box[tuple(at - at.min() for at in index)], inside


def _colours(layer: Any, values: Array) -> Floats:
    if isinstance(layer, Labels):
        return np.asarray(layer.colormap.map(values), np.float32)
    low, high = layer.contrast_limits
    unit = np.nan_to_num((values.astype(np.float32) - low) / (high - low)).clip(0, 1) ** layer.gamma
    if layer.rgb:
        return np.dstack([unit[..., :3], np.ones(unit.shape[:2], np.float32)])
    return layer.colormap.map(np.linspace(0, 1, 256)).astype(np.float32)[(255 * unit).astype(int)]
