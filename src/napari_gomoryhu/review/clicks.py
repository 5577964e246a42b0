"""The pixels that a user means by a click or two. Nothing here changes a result."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from scipy import ndimage

from ..arrays import Box, Ints
from ..editing.appearance import contrast, diameter_of
from ..editing.dividing import CENTRAL, nearer_to_second, off_centre, walled_part
from ..editing.painting import flat_pixels
from ..filters.gaussian import smooth
from ..graphs.parts import face_parts
from ..hierarchy.lookup import relabel
from ..measurement.leaves import Leaves
from ..progress import Progress, silent
from ..scan import Frame
from .candidates import Proposer
from .patch import Patch, in_grid, surroundings
from .proposals import TreeCuts, object_at

_DIVISION_BYTES_PER_PIXEL = 120
# A click is answered in the window's own thread, so it looks at no more pixels than this.
_MAX_PIXELS = 2**21
# The diameter of an object, in pixels, until there are regions to tell it.
_FIRST_DIAMETER = 16.0
# A clicked object must stand out by about so many deviations of the smoothed background.
_CLEAR = 3.5
# How much a click that is `off_centre` in its side counts against a cut, in log odds.
_AIM = 6.0
# A piece with this share of its region is the region itself, and the rest are stray pixels.
_ALL_BUT_SPECKS = 0.95


def division(
    leaves: Leaves, first: Any, second: Any, k: int | None = None, progress: Progress = silent
) -> Ints:
    """Return the pixels of a region that are nearer to the second points than to the first."""
    lookup, shape = leaves.ids(k), leaves.scan.shape
    sides = [(flat_pixels(x, shape), lookup[leaves.edits.leaves_at(x)]) for x in (first, second)]
    shared = np.setdiff1d(np.intersect1d(sides[0][1], sides[1][1]), [0])
    if len(shared) == 0 or np.isin(sides[0][0], sides[1][0]).any():
        raise ValueError("Give two points or strokes in one region, which do not cross.")
    window, region = leaves.crop(lookup == shared[0], _DIVISION_BYTES_PER_PIXEL)
    corner = [span.start for span in window]
    ours, theirs = (
        np.transpose(np.unravel_index(pixels[labels == shared[0]], shape)) - corner
        for pixels, labels in sides
    )
    pixels, steps = np.asarray(leaves.scan.pixels[window]), leaves.scan.geometry.steps
    return np.argwhere(nearer_to_second(pixels, region, ours, theirs, steps)) + corner


def likeliest_split(leaves: Leaves, point: Sequence[int]) -> Ints | None:
    """Return the part to split off the region at a point, or `None` if there is none to offer.

    Of a region in separate parts, it is the one at the point. Otherwise it is the likeliest cut
    that the review queue would consider and that leaves the point near the middle of its side.
    """
    edits = leaves.edits
    heads = edits.state.heads(edits.k)
    head = int(heads[edits.leaves_at(point)[0]])
    total = leaves.pieces().total(heads == head)
    bounds = tuple(map(slice, total.low[0].tolist(), total.high[0].tolist()))
    if (view := _View.of(leaves, point, bounds, _diameter(leaves))) is None:
        return None
    labels = view.cut(leaves.render_window(heads, view.box))
    piece = face_parts(labels == head)
    if (own := piece == piece[view.point]).sum() < _ALL_BUT_SPECKS * np.count_nonzero(piece):
        return view.in_scan(np.argwhere(own))
    leaf = view.cut(relabel(np.asarray(leaves.node[view.box]), leaves.leaf_of_node))
    whole = tuple(slice(0, length) for length in labels.shape)
    region = Patch.of(whole, labels == head)
    assert region is not None
    proposer = Proposer(view.frame, labels, TreeCuts(edits.branches, edits.k, leaf))
    if proposer.appearance.packed:
        mask, click = labels == head, np.array([view.point])
        part = walled_part(proposer.appearance, mask, leaf, edits.branches, click)
        if part is not None and off_centre(np.argwhere(part), view.point) < CENTRAL:
            return view.in_scan(np.argwhere(part))
    splits = proposer.splits([region])
    points, parts = splits.sets.points, splits.parts(0)
    clicked = parts == parts[(points == view.point).all(axis=1)]
    scores = {
        cut: splits.log_odds[0, cut] - _AIM * off_centre(points[clicked[:, cut]], view.point)
        for cut in np.flatnonzero(splits.possible[0]).tolist()
    }
    if not scores:
        return None
    return view.in_scan(splits.patch(0, parts[:, max(scores, key=scores.__getitem__)]).points)


def missed_object(leaves: Leaves, point: Sequence[float]) -> Ints | None:
    """Return the pixels of the object, bright or dark, that stands out around a point."""
    edits = leaves.edits
    at = np.unravel_index(flat_pixels(point, edits.shape)[0], edits.shape)
    bounds = tuple(slice(int(x), int(x) + 1) for x in at)
    for diameter in _diameter(leaves) * np.array([1, 2.5, 6]):
        if (view := _View.of(leaves, at, bounds, 2 * diameter)) is None:
            break
        step, pixels = view.frame.step, view.frame.pixels
        taken = view.cut(leaves.render_window(edits.state.heads(edits.k), view.box)) != 0
        free, clicked = view.frame.inside() & ~taken, np.zeros_like(taken)
        if not free[view.point]:
            break
        clicked[surroundings(tuple(slice(x, x + 1) for x in view.point), 1, step, free.shape)] = (
            True
        )
        signal = np.where(free, contrast(pixels, clicked & free, free), 0)
        signal = smooth(signal, max(diameter / 20, 1), step, free)
        low, middle = np.quantile(signal[free], [0.05, 0.3])
        if signal[view.point] - middle <= _CLEAR * (middle - low):
            continue
        mask = object_at(view.point, signal, free, diameter / 2, step)
        if mask.any() and not view.cuts_off(ndimage.find_objects(mask.view(np.uint8))[0]):
            return view.in_scan(np.argwhere(mask))
    return None


class _View:
    """A box of one frame, read into memory, and a point in it."""

    def __init__(self, leaves: Leaves, box: Box, point: Sequence[int]) -> None:
        self.box, self._shape = box, leaves.scan.shape
        self._corner = np.array([span.start for span in box])
        self._window, frame = next(leaves.scan.cropped(box).frames(leaves.measurer.slicewise))
        self.frame: Frame = frame.block()
        own = np.subtract(point, self._corner)[list(self._window.kept)].tolist()
        self.point = (0,) * (2 - len(own)) + tuple(own)

    @classmethod
    def of(cls, leaves: Leaves, point: Sequence[int], bounds: Box, margin: float) -> "_View | None":
        """Widen some bounds within the point's frame. Returns `None` if that is too large."""
        window, frame = next(leaves.scan.frames(leaves.measurer.slicewise))
        step = np.ones(len(bounds))
        step[list(window.kept)] = frame.step[len(frame.step) - len(window.kept) :]
        wide = surroundings(bounds, margin, step.tolist(), leaves.scan.shape)
        box = tuple(
            span if axis in window.kept else slice(int(at), int(at) + 1)
            for axis, (span, at) in enumerate(zip(wide, point, strict=True))
        )
        fits = prod(span.stop - span.start for span in box) <= _MAX_PIXELS
        return cls(leaves, box, point) if fits else None

    def cut(self, values: Ints) -> Ints:
        return np.ascontiguousarray(self._window.cut(values))

    def in_scan(self, points: Ints) -> Ints:
        return in_grid(points, self._window) + self._corner

    def cuts_off(self, found: Box) -> bool:
        """Tell whether a box reaches a side of the view that is not the image's own."""
        low, last = self.in_scan(np.transpose([(x.start, x.stop - 1) for x in found]))
        return any(
            low[axis] == self.box[axis].start > 0
            or last[axis] + 1 == self.box[axis].stop < self._shape[axis]
            for axis in self._window.kept
        )


def _diameter(leaves: Leaves) -> float:
    """Return the diameter of a typical region."""
    pieces, edits = leaves.pieces(), leaves.edits
    sizes = np.bincount(edits.state.heads(edits.k)[pieces.leaf], pieces.table.size)[1:]
    step = next(leaves.scan.frames(leaves.measurer.slicewise))[1].step
    return diameter_of(float(np.median(sizes[sizes > 0])), step) if sizes.any() else _FIRST_DIAMETER
