"""Gaussian smoothing.

It replaces `scipy.ndimage.gaussian_filter`, which takes 1.2 to 2.3 times the CPU time in 2D and
8 to 19 times in 3D.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from ..runtime.kernels import kernel
from ..runtime.threads import over_slabs
from .separable import separable

_TRUNCATE = 3.0


def reach(scale: float, step: Sequence[float]) -> tuple[int, ...]:
    """Return how many pixels along each axis `smooth` reads."""
    return tuple(int(_TRUNCATE * scale / size + 0.5) for size in step)


def smooth(
    values: Floats, scale: float, step: Sequence[float], inside: Bools | None = None
) -> Floats:
    """Blur by `scale` pixels of the finest axis. Pixels not `inside` carry no weight."""

    def blur(x: Array) -> Floats:
        return gaussian(x, [scale / size for size in step], reach(scale, step))

    if inside is None or inside.all():
        return blur(values)
    blurred, weight = blur(np.where(inside, values, 0)), blur(inside)

    def normalize(rows: slice) -> None:
        blurred[rows] /= np.maximum(weight[rows], np.float32(1e-12))

    over_slabs(normalize, inside.shape)
    return blurred


def gaussian(values: Array, sigmas: Sequence[float], radii: Sequence[int]) -> Floats:
    """Blur as float32 by a deviation along each axis, up to its radius. The rim is a mirror."""
    axes = zip(sigmas, radii, strict=True)
    return separable(values, _blur, [_weights(float(sigma), int(radius)) for sigma, radius in axes])


@lru_cache(64)
def _weights(sigma: float, radius: int) -> Floats:
    """Return the weights from the farthest pixel to the middle one."""
    weights = np.exp(-0.5 / (sigma**2 or 1) * np.arange(-radius, radius + 1) ** 2)
    return (weights / weights.sum())[: radius + 1].astype(np.float32)


@kernel
def _blur(lines: Floats, places: Ints, weights: Floats, margin: np.uint64, out: Floats) -> None:
    """A `Pass`. It adds two distances at a time, which halves the writes."""
    radius, length = len(weights) - 1, np.uint64(out.shape[2]) - margin - margin
    for line in range(len(out)):
        for at in range(out.shape[1]):
            middle, weight = places[at + radius], weights[radius]
            for x in range(length):
                out[line, at, margin + x] = lines[line, middle + x] * weight
            for tap in range(0, radius, 2):
                first, last = at + tap, at + 2 * radius - tap
                a, b, c, d = places[first], places[last], places[first + 1], places[last - 1]
                farther = weights[tap]
                nearer = weights[tap + 1] if tap + 1 < radius else np.float32(0)
                for x in range(length):
                    total = (
                        out[line, at, margin + x]
                        + (lines[line, a + x] + lines[line, b + x]) * farther
                    )
                    out[line, at, margin + x] = (
                        total + (lines[line, c + x] + lines[line, d + x]) * nearer
                    )
