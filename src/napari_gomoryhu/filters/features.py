"""Edge strength and texture at each pixel. All are local, and honour voxel size and masks."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import scipy

from ..arrays import Bools, Floats, far, near
from ..runtime.threads import fill_slabs
from .gaussian import reach, smooth

# Pooling the squared slopes over this share of the scale closes gaps and halves the basins.
_POOLING = 0.8
_WAVELENGTH, _ENVELOPE = 3.0, 1.0
_PATTERNS = 10


def differences(plane: Floats, axis: int, inside: Bools) -> Floats:
    """Return the change from each pixel to the next, or 0 unless both are `inside`."""
    change = plane[far(axis)] - plane[near(axis)]
    if not inside.all():
        change *= inside[far(axis)] & inside[near(axis)]
    return change


def slope(plane: Floats, axis: int, inside: Bools) -> Floats:
    """Return half the change from the previous pixel to the next, without crossing the mask."""
    change, total = differences(plane, axis, inside), np.zeros_like(plane)
    change *= 0.5
    total[near(axis)] = change
    total[far(axis)] += change
    return total


def gradient(planes: Floats, scale: float, step: Sequence[float], inside: Bools) -> Floats:
    """Return the edge strength over all planes. On a step it is about the step's height."""
    blurred = [smooth(plane, scale, step, inside) for plane in planes]

    def squared(rows: slice) -> Floats:
        squares = np.zeros(inside[rows].shape, np.float32)
        for plane, (axis, size) in product(blurred, enumerate(step)):
            change = slope(plane[rows], axis, inside[rows])
            change *= max(3 * scale / size, 2.0)
            squares += np.square(change, out=change)
        return squares

    squares = fill_slabs(np.empty(inside.shape, np.float32), squared, reach=1)
    pooled = smooth(squares, _POOLING * scale, step, inside)
    return np.sqrt(pooled, out=pooled)


def gradient_reach(scale: float, step: Sequence[float]) -> tuple[int, ...]:
    """Return how many pixels along each axis `gradient` reads."""
    return tuple((np.add(reach(scale, step), reach(_POOLING * scale, step)) + 1).tolist())


def gabor_energies(plane: Floats, step: Sequence[float], inside: Bools) -> Iterator[Floats]:
    """Yield the root of the local amplitude of waves along each axis, and along two diagonals.

    Being separable, it is 4 times as fast as scikit-image's `gabor`, and works in 3D.
    """
    detail = np.where(inside, plane - smooth(plane, _ENVELOPE, step, inside), 0)
    axes = np.eye(inside.ndim)
    first, second = axes[list(_finest_axes(step))] / np.sqrt(2)
    for direction in (*axes, first + second, first - second):
        response = detail
        for axis, (size, radius) in enumerate(zip(step, reach(_ENVELOPE, step), strict=True)):
            at = size * np.arange(-radius, radius + 1)
            taps = np.exp(-0.5 * np.square(at / _ENVELOPE))
            taps /= taps.sum()
            if direction[axis]:
                taps = taps * np.exp(2j * np.pi * direction[axis] * at / _WAVELENGTH)
            response = scipy.ndimage.correlate1d(response, taps, axis)
        amplitude = np.sqrt(np.square(response.real) + np.square(response.imag))
        yield np.sqrt(amplitude)


def gabor_reach(step: Sequence[float]) -> tuple[int, ...]:
    """Return how many pixels along each axis `gabor_energies` reads."""
    return tuple(2 * pixels for pixels in reach(_ENVELOPE, step))


def binary_patterns(plane: Floats, step: Sequence[float], inside: Bools) -> Iterator[Floats]:
    """Yield where each uniform local binary pattern (Ojala et al.) occurs, in the finest planes."""
    from skimage.feature import local_binary_pattern

    filled = np.where(inside, plane, smooth(plane, 1.0, step, inside))
    # Whole numbers, so that rounding errors make no pattern on a plateau.
    stack = np.moveaxis(np.round(256 * filled).astype(np.int32), _finest_axes(step), (-2, -1))
    codes = np.empty(stack.shape, np.uint8)
    for at in np.ndindex(stack.shape[:-2]):
        padded = np.pad(stack[at], 1, mode="edge")
        codes[at] = local_binary_pattern(padded, _PATTERNS - 2, 1, "uniform")[1:-1, 1:-1]
    codes = np.moveaxis(codes, (-2, -1), _finest_axes(step))
    for pattern in range(_PATTERNS):
        yield (codes == pattern).astype(np.float32)


def _finest_axes(step: Sequence[float]) -> tuple[int, ...]:
    return tuple(np.argsort(np.negative(step), kind="stable")[-2:].tolist())
