"""Closed outlines that follow pixel borders, so that they enclose each region exactly."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..graphs.parts import face_parts
from ..runtime.kernels import kernel


class Polygon(NamedTuple):
    """One connected part of a region.

    A ring has shape `(n, 2)`, holds (row, column) at each turn, and repeats its first point last.
    Pixel centres are whole numbers, so corners lie at halves. With x for the column and y for the
    row, `outer` has a positive area and each of the `holes` a negative one, as GeoJSON asks.
    """

    outer: Floats
    holes: tuple[Floats, ...] = ()

    def single_ring(self) -> Floats:
        """Return the one list of points in which napari takes a polygon with holes.

        It goes out to each hole and back along the same line, and napari drops such lines.
        """
        start = self.outer[:1]
        return np.concatenate([self.outer, *(x for hole in self.holes for x in (hole, start))])


def trace(labels: Any) -> dict[int, list[Polygon]]:
    """Outline every region of a 2D label image but 0, in order of label.

    Pixels that share only a corner are separate parts. No ring touches itself and rings meet at
    most in points, so each region is a valid multipolygon in the sense of the OGC standard.
    It replaces GDAL's polygonize, at 3.5x its speed or more, without that dependency.

    Examples
    --------
    >>> trace(np.array([[0, 7, 7]]))[7][0].outer.tolist()
    [[-0.5, 0.5], [-0.5, 2.5], [0.5, 2.5], [0.5, 0.5], [-0.5, 0.5]]
    """
    labels = np.asarray(labels)
    if labels.ndim != 2 or labels.dtype.kind not in "biu":
        raise ValueError(
            f"Outlines need a 2D image of whole numbers, not {labels.ndim}D {labels.dtype}."
        )
    if not labels.any():
        return {}
    part = face_parts(np.pad(labels, 1))
    rings, row, column = _rings(part)

    # A part's first ring starts at its first pixel, so it is the outer one.
    owner, label = part[row, column], labels[row - 1, column - 1]
    order = np.lexsort((owner, label))
    rings = [rings[index] for index in order.tolist()]
    firsts = np.flatnonzero(np.diff(owner[order], prepend=0))
    spans = pairwise([*firsts.tolist(), len(rings)])
    regions: dict[int, list[Polygon]] = {}
    for number, (first, end) in zip(label[order[firsts]].tolist(), spans, strict=True):
        polygon = Polygon(rings[first], tuple(rings[first + 1 : end]))
        regions.setdefault(int(number), []).append(polygon)
    return regions


def _rings(part: Ints) -> tuple[list[Floats], Ints, Ints]:
    """Return the rings of a padded image of parts, and the row and column where each starts."""
    width = part.shape[1]
    # Two rings at most run along a level face. Each has two corners for it, and one to close.
    faces = np.count_nonzero(part[1:] != part[:-1])
    corners, ends = np.empty(5 * faces, np.int64), np.zeros(faces + 1, np.int64)
    ahead = np.array([1, width, -1, -width], np.int64)
    beside = np.array([0, -1, -1 - width, -width], np.int64)
    count = _walk(part.ravel(), ahead, beside, np.zeros(part.size, bool), corners, ends)
    row, column = np.divmod(corners[: ends[count]], width)
    points = np.stack([row - 1.5, column - 1.5], axis=1)
    rings: list[Floats] = [points[start:end] for start, end in pairwise(ends[: count + 1].tolist())]
    return rings, row[ends[:count]], column[ends[:count]]


@kernel
def _walk(part: Ints, ahead: Ints, beside: Ints, done: Bools, corners: Ints, ends: Ints) -> int:
    """Follow each border with its part on the right hand, and note the corners where it turns.

    A corner has the number of the pixel below and right of it. For headings east, south, west and
    north, `ahead` leads to the next corner and `beside` to the pixel on the right of that step.
    Where a part touches itself across a corner the walk turns left, round the gap, which keeps
    the gaps on either side of that corner in separate rings.
    """
    rings = points = 0
    width = ahead[1]
    for start in range(width, len(part)):
        own = part[start]
        if own == 0 or own == part[start - width] or done[start]:
            continue
        corner, heading = start, 0
        corners[points] = start
        points += 1
        while True:
            if heading == 0:
                done[corner] = True
            corner += ahead[heading]
            if part[corner + beside[(heading + 3) & 3]] == own:
                heading = (heading + 3) & 3
            elif part[corner + beside[heading]] != own:
                heading = (heading + 1) & 3
            else:
                continue
            corners[points] = corner
            points += 1
            if corner == start:
                break
        rings += 1
        ends[rings] = points
    return rings
