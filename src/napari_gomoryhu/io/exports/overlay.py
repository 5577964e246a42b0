"""A picture of the regions' outlines on their image, to check a result at a glance."""

from io import BytesIO
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...arrays import Array, Ints
from ...editing.appearance import outlines
from ...scan import Scan
from ..orientation import is_anatomical, upright, upright_order, view_transform

_LEAST_SIDE, _GREATEST_SIDE = 512, 2048
_GOLDEN_RATIO = 0.618034


def overlay(labels: Any, scan: Scan, greatest_side: int) -> Array:
    """Return an RGB picture with square pixels: of a volume, the middle slice at the first time.

    A medical volume gets three planes side by side, which meet in the middle of its labels.
    """
    labels, scan = labels.transpose(upright_order(scan)), upright(scan)
    long = [i for i, axis in enumerate(scan.geometry.axes) if axis != "T" and scan.shape[i] > 1]
    at = [n // 2 * (i in long) for i, n in enumerate(scan.shape)]
    if not is_anatomical(scan) or scan.is_lazy:
        return _plane(labels, scan, long[-2:], at, greatest_side)
    for axis in long:
        others = tuple(other for other in range(len(at)) if other != axis)
        if (counts := np.count_nonzero(np.asarray(labels), others)).any():
            at[axis] = int(np.average(np.arange(len(counts)), weights=counts))
    shown = reversed(list(combinations(long, 2)))
    planes = [_plane(labels, scan, list(axes), at, greatest_side) for axes in shown]
    height = max(map(len, planes))
    return np.hstack([np.pad(x, [(0, height - len(x)), (0, 0), (0, 0)]) for x in planes])


def _plane(labels: Any, scan: Scan, shown: list[int], at: list[int], greatest_side: int) -> Array:
    scale, _ = view_transform(scan)
    if is_anatomical(scan):
        scale[-3] *= -1  # superior is up
    stride = -(-max((scan.shape[i] for i in shown), default=1) // greatest_side)
    window = (None,) * (2 - len(shown)) + tuple(
        slice(None, None, stride * int(np.sign(scale[i]))) if i in shown else index
        for i, index in enumerate(at)
    )
    plane, picture = np.asarray(labels[window]), _stretched(np.asarray(scan.pixels[window]))
    steps = np.r_[1, 1, np.abs(scale[shown])][-2:]
    rows, columns = _square_pixels(plane.shape, steps, greatest_side)
    plane, picture = (values.take(rows, 0).take(columns, 1) for values in (plane, picture))

    rim = outlines(plane) & (plane != 0)
    picture[rim] = _colours(plane[rim])
    return picture


def write_overlay(path: Path, labels: Any, scan: Scan, side: int = _GREATEST_SIDE) -> None:
    # Given a file, Pillow writes a JPEG past Python, and does not notice when the disk is full.
    encoded, kind = BytesIO(), "PNG" if path.suffix.lower() == ".png" else "JPEG"
    Image.fromarray(overlay(labels, scan, side)).save(encoded, kind, quality=90, compress_level=1)
    path.write_bytes(encoded.getvalue())


def _stretched(pixels: Array) -> Array:
    """Return 8-bit RGB: three channels as colours, any other number as their mean in grey."""
    if pixels.shape[-1] == 3 and pixels.dtype == np.uint8:
        return pixels
    values = pixels.astype(float)
    for channel in np.moveaxis(values, -1, 0):
        finite = np.isfinite(channel)
        low, high = np.percentile(channel[finite], [0.1, 99.9]) if finite.any() else (0, 1)
        channel[...] = np.clip((np.where(finite, channel, low) - low) / ((high - low) or 1), 0, 1)
    if pixels.shape[-1] != 3:
        values = values.mean(axis=-1, keepdims=True)
    return np.round(255 * values).astype(np.uint8).repeat(3 // values.shape[-1], axis=-1)


def _square_pixels(shape: tuple[int, ...], steps: Array, greatest_side: int) -> tuple[Ints, ...]:
    """Return the rows and columns that resample a plane to square pixels, enlarging a small one."""
    extent = steps * shape
    side = extent.max() / steps.min()
    side = min(side * np.ceil(_LEAST_SIDE / side), greatest_side)
    lengths = np.maximum(np.round(extent / extent.max() * side), 1).astype(int)
    return tuple(np.arange(new) * old // new for old, new in zip(shape, lengths, strict=True))


def _colours(labels: Ints) -> Array:
    """Give bright hues that lie far apart for neighbouring numbers."""
    hue = (labels * _GOLDEN_RATIO % 1)[:, None]
    return np.round(255 * np.clip(0.6 + 0.6 * np.cos(2 * np.pi * (hue - [0, 1 / 3, 2 / 3])), 0, 1))
