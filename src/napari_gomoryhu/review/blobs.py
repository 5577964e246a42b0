"""Peaks in the background, at which an object may have been missed."""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..editing.appearance import Appearance
from ..filters.gaussian import smooth
from ..filters.morphology import dilate, opening

# Blobs of a greater radius than this, in pixels, are sought in a blurred image.
_SPECK = 5
# A peak beside regions is often their halo. It counts for less, but for this share at least.
_LEAST_CLEAR = 0.01


class Blobs(NamedTuple):
    """The clearest peaks of the background at one scale.

    Attributes
    ----------
    peaks, rise, crowding
        Where each is, how far it rises over the `floor`, and what share around it is in regions.
    noise
        The rise of an ordinary peak.
    floor
        The `blurred` signal without its blobs, at every `stride` pixels.
    """

    radius: float
    peaks: Ints
    rise: Floats
    crowding: Floats
    noise: float
    blurred: Floats
    floor: Floats
    stride: Ints

    def part(self, some: slice) -> "Blobs":
        peaks, rise, crowding = self.peaks[some], self.rise[some], self.crowding[some]
        return self._replace(peaks=peaks, rise=rise, crowding=crowding)

    def height(self, points: Ints) -> Floats:
        """Return the signal over the floor at some pixels."""
        coarse = (along // stride for along, stride in zip(points.T, self.stride, strict=True))
        return self.blurred[*points.T] - self.floor[*coarse]


def blob_radii(appearance: Appearance) -> list[float]:
    """Return the scales at which to look for missed objects: from the typical one to specks."""
    radii = [appearance.diameter / 2]
    while radii[-1] >= 3:
        radii.append(radii[-1] / 2)
    return radii


def blobs(free: Bools, appearance: Appearance, radius: float, count: int) -> Blobs:
    """Find so many peaks among the `free` pixels, on a grid as coarse as the scale allows."""
    blurred, step = appearance.signal, appearance.step
    if radius > _SPECK:
        blurred = smooth(blurred * free, radius / 4, step)
    stride = np.maximum(radius / 2.5 // np.array(step), 1).astype(int)
    coarse = tuple(slice(None, None, x) for x in stride)
    signal, free, step = blurred[coarse], free[coarse], tuple((stride * step).tolist())
    floor = opening(signal, 1.5 * radius, step)
    height = signal - floor
    peaks = np.flatnonzero(free & (height > 0) & (height == dilate(height, radius / 2 + 0.5, step)))
    rise, crowding = (
        height.take(peaks),
        smooth((~free).astype(np.float32), radius / 2, step).take(peaks),
    )
    noise = float(np.median(rise)) if len(rise) else 1.0
    clear = np.maximum((1 - 2 * crowding).clip(0) ** 4, _LEAST_CLEAR)
    best = np.argsort(-rise * clear, kind="stable")[:count]
    points = np.transpose(np.unravel_index(peaks[best], free.shape)) * stride
    return Blobs(radius, points, rise[best], crowding[best], noise, blurred, floor, stride)
