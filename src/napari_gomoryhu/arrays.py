"""What every layer needs for flat arrays: their types, their neighbours, boxes, and a sort."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Index: TypeAlias = int | np.integer[Any]
Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Box: TypeAlias = tuple[slice, ...]


def near(axis: int) -> tuple[slice, ...]:
    """Index the pixels that have a next one along `axis`."""
    return (*(slice(None),) * axis, slice(None, -1))


def far(axis: int) -> tuple[slice, ...]:
    """Index the pixels that have a previous one along `axis`."""
    return (*(slice(None),) * axis, slice(1, None))


def widened(box: Sequence[slice], margin: int | Sequence[int], shape: Sequence[int]) -> Box:
    """Widen a box by so many pixels, along every axis or along each, but not beyond `shape`."""
    margins = np.broadcast_to(margin, len(box)).tolist()
    return tuple(
        slice(max(span.start - along, 0), min(span.stop + along, length))
        for span, along, length in zip(box, margins, shape, strict=True)
    )


def around(boxes: Sequence[Box]) -> Box:
    """Return the smallest box that holds all the given ones."""
    return tuple(
        slice(min(span.start for span in spans), max(span.stop for span in spans))
        for spans in zip(*boxes, strict=True)
    )


def sides_with(mask: Bools, axes: Iterable[int]) -> Ints:
    """Count the directions, two along each of some axes, in which a pixel looks at the mask."""
    sides = np.zeros(mask.shape, np.uint8)
    for axis in axes:
        sides += np.logical_or.accumulate(mask, axis)
        sides += np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis)
    return sides


def stable_order(keys: Ints) -> Ints:
    """Like a stable `argsort` of 32-bit keys. With its index packed in, a key sorts far faster."""
    return np.sort(keys.astype(np.int64) << 32 | np.arange(len(keys))) & 0xFFFFFFFF
