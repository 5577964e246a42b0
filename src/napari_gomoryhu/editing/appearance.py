"""What the regions of one frame look like, learnt from the regions themselves.

No preset is consulted, so the same evidence serves any method's labels, and another tool's.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Array, Bools, Floats, Ints, far, near
from ..filters.gaussian import smooth
from ..graphs.grid import face_areas
from ..graphs.parts import face_parts

# Regions that cover more of a frame than this are cells between walls, not objects on a background.
_PACKED = 0.75
# The smoothing, in diameters of a typical region, and its least value in pixels.
_SMOOTHING, _LEAST_SMOOTHING = 0.03, 0.8
_SAMPLE = 2**18


@dataclass(frozen=True)
class Appearance:
    """The yardsticks of one frame.

    Attributes
    ----------
    signal
        The channels mixed and smoothed, so that a typical region is 1 and what lies between
        regions is 0. So dark objects, stains and bright walls all look like bright objects.
    size
        The median number of pixels in a region.
    spread
        The median deviation of their log size: low in an epithelium, and high in neuropil.
    packed
        Whether they are cells between walls, and not objects on a background.
    step
        Voxel size in units of the finest axis.
    is_mask
        Whether several objects share the only label. Then `size` and `spread` are theirs.
    """

    signal: Floats
    size: float
    spread: float
    packed: bool
    step: tuple[float, ...]
    is_mask: bool = False

    @property
    def diameter(self) -> float:
        return diameter_of(self.size, self.step)

    def border(
        self, ours: Bools, theirs: Bools, box: tuple[slice, ...] = ()
    ) -> tuple[float, Floats]:
        """Return the area where two masks in a box meet, and the lower signal at each face."""
        signal, total, values = self.signal[box], 0.0, []
        for axis, area in enumerate(face_areas(self.step)):
            before, after = near(axis), far(axis)
            meet = (ours[before] & theirs[after]) | (theirs[before] & ours[after])
            values.append(np.minimum(signal[before][meet], signal[after][meet]))
            total += area * len(values[-1])
        return total, np.concatenate(values)

    @classmethod
    def of(cls, pixels: Array, inside: Bools, labels: Ints, step: tuple[float, ...]) -> Self:
        """Look at pixels with channels last, and at labels that are small whole numbers."""
        sizes = np.bincount(labels.ravel())[1:]
        if alone := np.count_nonzero(sizes) == 1:
            sizes = np.bincount(face_parts(labels).ravel())[1:]
        found = sizes[sizes > 0] if sizes.any() else np.ones(1)
        size = float(np.median(found))
        spread = float(np.median(np.abs(np.log(found / size))))
        packed = bool(sizes.sum() > _PACKED * np.count_nonzero(inside))
        between = (labels == 0) | outlines(labels) if packed else labels == 0
        signal = contrast(pixels, inside & ~between, inside & between)
        scale = max(_SMOOTHING * diameter_of(size, step), _LEAST_SMOOTHING)
        signal = smooth(np.where(inside, signal, 0), scale, step)
        return cls(signal, size, spread, packed, step, is_mask=bool(alone and len(found) > 1))


def diameter_of(size: float, step: tuple[float, ...]) -> float:
    """Return the side of a square or cube of so many pixels, in pixels of the finest axis."""
    return float((size * np.prod(step)) ** (1 / len(step)))


def outlines(labels: Array) -> Bools:
    """Mark the pixels that share a face with another label."""
    marked = np.zeros(labels.shape, bool)
    for axis in range(labels.ndim):
        differs = labels[near(axis)] != labels[far(axis)]
        marked[near(axis)] |= differs
        marked[far(axis)] |= differs
    return marked


def contrast(pixels: Array, ones: Bools, zeros: Bools) -> Floats:
    """Mix the channels so that the median of some pixels is 1, and that of others 0."""
    if not (ones.any() and zeros.any()):
        return np.ones(ones.shape, np.float32)
    high, low = (_sample(pixels, chosen) for chosen in (ones, zeros))
    origin = np.median(low, axis=0)
    gap = np.median(high, axis=0) - origin
    gap = gap if gap.any() else high.mean(axis=0) - origin
    variance = np.concatenate([high, low]).var(axis=0)
    weights = gap / np.where(variance > 0, variance, 1)
    weights /= (weights @ gap) or 1
    signal = np.zeros(ones.shape, np.float32)
    for channel in np.flatnonzero(weights):
        signal += (pixels[..., channel] - origin[channel]) * weights[channel]
    return signal


def _sample(pixels: Array, chosen: Bools) -> Floats:
    flat = np.flatnonzero(chosen)
    return pixels[np.unravel_index(flat[:: 1 + len(flat) // _SAMPLE], chosen.shape)].astype(float)
