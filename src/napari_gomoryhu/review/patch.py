"""A set of pixels, kept as a mask in its bounding box."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage

from ..arrays import Bools, Box, Ints, widened
from ..scan import Window


@dataclass(frozen=True, eq=False)
class Patch:
    """Never empty, and `box` is tight, so that equal sets of pixels have equal `key`s."""

    box: Box
    mask: Bools

    @classmethod
    def of(cls, box: Box, mask: Bools) -> Self | None:
        """Trim a mask that lies in a box, or return `None` if it is empty."""
        if not (found := ndimage.find_objects(mask.view(np.uint8))):
            return None
        return cls(shifted(found[0], box), mask[found[0]].copy())

    @classmethod
    def at(cls, points: Ints) -> Self:
        """Gather some pixels, given as rows."""
        box = tuple(slice(int(along.min()), int(along.max()) + 1) for along in points.T)
        mask = np.zeros([span.stop - span.start for span in box], bool)
        mask[tuple(along - span.start for along, span in zip(points.T, box, strict=True))] = True
        return cls(box, mask)

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.mask))

    @cached_property
    def key(self) -> int:
        ends = np.array([(span.start, span.stop) for span in self.box], "<i8")
        return zlib.crc32(np.packbits(self.mask).tobytes(), zlib.crc32(ends.tobytes()))

    @property
    def points(self) -> Ints:
        return np.argwhere(self.mask) + [span.start for span in self.box]

    def within(self, box: Box) -> Bools:
        """Return the mask of these pixels in another box."""
        mask = np.zeros([span.stop - span.start for span in box], bool)
        theirs, ours = [], []
        for own, other in zip(self.box, box, strict=True):
            start = max(own.start, other.start)
            stop = max(min(own.stop, other.stop), start)
            ours.append(slice(start - own.start, stop - own.start))
            theirs.append(slice(start - other.start, stop - other.start))
        mask[tuple(theirs)] = self.mask[tuple(ours)]
        return mask


def shifted(inner: Box, outer: Box) -> Box:
    """Restate a box that was found within another."""
    spans = zip(inner, outer, strict=True)
    return tuple(slice(b.start + a.start, b.start + a.stop) for a, b in spans)


def surroundings(box: Box, distance: float, step: Sequence[float], shape: Sequence[int]) -> Box:
    """Widen a box by a distance in pixels of the finest axis, and by a pixel at least."""
    return widened(box, [max(round(distance / size), 1) for size in step], shape)


def in_grid(points: Ints, window: Window) -> Ints:
    """Restate points of a frame on its scan's grid."""
    placed = np.tile(window.corner, (len(points), 1))
    placed[:, list(window.kept)] = points[:, points.shape[1] - len(window.kept) :]
    return placed
