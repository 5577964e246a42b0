"""Gaussian smoothing that honours voxel size and masks, and is the same in any tiling."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Bools, Floats
from .gaussian import gaussian

_TRUNCATE = 3.0


def reach(scale: float, step: Sequence[float]) -> tuple[int, ...]:
    """Return how many pixels along each axis `smooth` reads."""
    return tuple(int(_TRUNCATE * scale / size + 0.5) for size in step)


def smooth(
    values: Floats, scale: float, step: Sequence[float], inside: Bools | None = None
) -> Floats:
    """Blur by `scale` pixels of the finest axis. Pixels not `inside` carry no weight."""

    def blur(x: Floats) -> Floats:
        return gaussian(x, [scale / size for size in step], reach(scale, step))

    if inside is None or inside.all():
        return blur(values)
    weight = blur(inside.astype(np.float32))
    return blur(np.where(inside, values, 0)) / np.maximum(weight, np.float32(1e-12))
