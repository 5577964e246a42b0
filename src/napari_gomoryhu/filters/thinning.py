"""Strided samples of a frame, all from one pass over its file.

Even a sparse sample has to decompress every chunk of a large image, and a run takes several.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from math import inf, prod
from typing import Any

import numpy as np

from ..arrays import Array
from ..scan import Frame

# All samples of a frame are drawn from one of at most this many values.
_DENSEST = 2**24

# By the identity of a lazy array: the array, which keeps that identity in use, and its sample.
_kept: ContextVar[dict[int, tuple[Any, Array]]] = ContextVar("samples")


@contextmanager
def reading_once() -> Iterator[None]:
    """Within the block, remember the densest sample of each lazy array."""
    token = _kept.set({})
    try:
        yield
    finally:
        _kept.reset(token)


def overview(frame: Frame, budget: int = 2**20) -> tuple[Frame, tuple[int, ...]]:
    """Read up to `budget` evenly strided pixels. Returns them and the stride along each axis."""
    first = _strides(frame, [1] * len(frame.shape), _DENSEST // frame.pixels.shape[-1])
    stride = _strides(frame, first, budget)
    densest, further = (
        tuple(slice(0, None, n) for n in along) for along in (first, np.floor_divide(stride, first))
    )
    kept = _kept.get({})

    def read(values: Any) -> Array:
        if id(values) not in kept:
            kept[id(values)] = values, np.asarray(values[densest])
        return np.ascontiguousarray(kept[id(values)][1][further])

    maps = {name: read(values) for name, values in frame.maps.items()}
    return replace(frame, pixels=read(frame.pixels), maps=maps), stride


def _strides(frame: Frame, least: Sequence[int], budget: int) -> tuple[int, ...]:
    """Return odd multiples of the `least` strides that leave at most `budget` pixels."""
    stride = list(least)
    while prod(sizes := [-(-n // by) for n, by in zip(frame.shape, stride, strict=True)]) > budget:
        axis = min(
            range(len(sizes)), key=lambda a: stride[a] * frame.step[a] if sizes[a] > 8 else inf
        )
        # An even stride would see one colour of a Bayer mosaic, or one sweep of a two-way scan.
        stride[axis] += 2 * least[axis]
    return tuple(stride)
