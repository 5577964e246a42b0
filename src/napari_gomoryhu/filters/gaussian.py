"""Gaussian smoothing, in loops that run along memory and so vectorize.

It replaces `scipy.ndimage.gaussian_filter`, which takes 1.2 to 2.3 times the CPU time in 2D and
8 to 19 times in 3D.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import prod

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from ..runtime.kernels import kernel
from ..runtime.threads import over_slabs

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
    source = np.ascontiguousarray(values, np.float32)
    passes = [
        (axis, *_taps(float(sigma), int(radius), source.shape[axis]))
        for axis, (sigma, radius) in enumerate(zip(sigmas, radii, strict=True))
        if radius and source.size
    ]
    if not passes:
        return source.copy()
    blurred = np.empty_like(source)

    def blur(rows: slice) -> None:
        """Only the first axis reads beyond a slab, so the other passes stay in the cache."""
        part, shape = source[rows], blurred[rows].shape
        for axis, mirrored, weights in passes:
            out = blurred[rows] if axis == passes[-1][0] else np.empty(shape, np.float32)
            lines = out.reshape(prod(shape[:axis]), shape[axis], -1)
            if axis == 0:
                _blur_across(
                    source.reshape(1, len(source), -1), mirrored[rows.start :], weights, lines
                )
            elif lines.shape[2] > 1:
                _blur_across(part.reshape(lines.shape), mirrored, weights, lines)
            else:
                padded, flat = np.empty(len(mirrored), np.float32), lines.shape[:2]
                _blur_along(part.reshape(flat), mirrored, weights, padded, lines.reshape(flat))
            part = out

    over_slabs(blur, source.shape)
    return blurred


@lru_cache(64)
def _taps(sigma: float, radius: int, length: int) -> tuple[Ints, Floats]:
    """Return the pixel at each place of a line with mirrored ends, and the weights."""
    weights = np.exp(-0.5 / sigma**2 * np.arange(-radius, radius + 1) ** 2)
    cycle = np.arange(-radius, length + radius) % (2 * length)
    return np.minimum(cycle, 2 * length - 1 - cycle), (weights / weights.sum()).astype(np.float32)


@kernel
def _blur_across(lines: Floats, mirrored: Ints, weights: Floats, out: Floats) -> None:
    """Blur the middle axis, adding whole rows of the last one at a time."""
    radius = len(weights) // 2
    for outer in range(len(out)):
        for at in range(out.shape[1]):
            middle, sums, weight = (
                lines[outer, mirrored[at + radius]],
                out[outer, at],
                weights[radius],
            )
            for index in range(len(sums)):
                sums[index] = middle[index] * weight
            for tap in range(radius):
                before, weight = lines[outer, mirrored[at + tap]], weights[tap]
                after = lines[outer, mirrored[at + 2 * radius - tap]]
                for index in range(len(sums)):
                    sums[index] += (before[index] + after[index]) * weight


@kernel
def _blur_along(rows: Floats, mirrored: Ints, weights: Floats, padded: Floats, out: Floats) -> None:
    """Blur the last axis, from a copy of each row with its mirrored ends."""
    radius, length = len(weights) // 2, out.shape[1]
    for line in range(len(out)):
        row, middle, sums, weight = rows[line], padded[radius:], out[line], weights[radius]
        for index in range(length):
            middle[index], sums[index] = row[index], row[index] * weight
        for index in range(radius):
            padded[index] = row[mirrored[index]]
            middle[length + index] = row[mirrored[radius + length + index]]
        for tap in range(radius):
            before, after, weight = padded[tap:], padded[2 * radius - tap :], weights[tap]
            for index in range(length):
                sums[index] += (before[index] + after[index]) * weight
