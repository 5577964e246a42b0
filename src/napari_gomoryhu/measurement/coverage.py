"""The pixels in which regions were sought, which a density is divided by."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Box, Floats, Ints, widened
from ..filters.fill import FILL_REACH, keeping_strays, without_fill
from ..progress import Progress, silent
from ..scan import Frame, Scan, Window
from .statistics import Grid


@dataclass(frozen=True)
class Coverage:
    """The finite pixels within a scan's mask, less its constant fill.

    They are kept as runs along the last axis of space. So a lazy image is read once, and any
    polygon on it is then measured at once.

    Attributes
    ----------
    starts, lengths
        The first pixel of each run, and its number of pixels. There are no `starts` if the whole
        grid is covered.
    """

    grid: Grid
    starts: Ints | None
    lengths: Ints

    @classmethod
    def whole(cls, scan: Scan) -> "Coverage":
        return cls(Grid(scan.shape, scan.geometry), None, np.zeros(0, int))

    @classmethod
    def of(cls, scan: Scan, progress: Progress = silent) -> "Coverage":
        if not scan.has_image:  # only its mask is known
            scan = replace(scan, pixels=np.broadcast_to(False, (*scan.shape, 1)))
            frames = list(scan.frames())
        else:
            frames = [(window, without_fill(frame)) for window, frame in scan.frames()]
        if scan.pixels.dtype.kind != "f" and not any("mask" in x.maps for _, x in frames):
            return cls.whole(scan)

        grid, runs = Grid(scan.shape, scan.geometry), []
        blocks = list(grid.blocks(scan.pixels.chunksize[:-1] if scan.is_lazy else None))
        for index, block in enumerate(blocks):
            progress("Measuring", index / len(blocks))
            time = block[grid.time_axis].start if grid.time_axis >= 0 else 0
            starts, lengths = _runs(_inside(*frames[time], block), _run_axis(grid))
            runs.append((starts + np.array([span.start for span in block]), lengths))
        return cls(grid, *map(np.concatenate, zip(*runs, strict=True)))

    def pixels(self) -> Floats:
        """Count the covered pixels of each time point."""
        if self.starts is None:
            return np.full(self.grid.frames, np.prod(self.grid.spatial(self.grid.shape, 1.0)))
        return self._by_time(self.lengths)

    def pixels_within(self, ends: Ints, plane: tuple[int, int]) -> Floats:
        """Count those that lie, in the plane of two axes, between pairs of sorted flat indices."""
        height, width = (self.grid.shape[axis] for axis in plane)
        sizes = ends[1::2] - ends[::2]
        if self.starts is None or not len(ends):
            return self.pixels() * sizes.sum() / (height * width)
        first = self.starts[:, plane[0]] * width + self.starts[:, plane[1]]
        # A run across the plane lies in a single one of its pixels.
        in_plane = plane[1] % len(self.grid.shape) == _run_axis(self.grid)
        extent = self.lengths if in_plane else 1
        # How many pixels of the plane lie inside before each of the ends.
        before = np.c_[sizes.cumsum() - sizes, sizes.cumsum()].ravel()
        inside = np.interp(first + extent, ends, before) - np.interp(first, ends, before)
        return self._by_time(inside * self.lengths / extent)

    def _by_time(self, counts: Floats | Ints) -> Floats:
        assert self.starts is not None
        axis = self.grid.time_axis
        time = self.starts[:, axis] if axis >= 0 else np.zeros(len(counts), int)
        return np.bincount(time, counts, self.grid.frames).astype(float)


def _run_axis(grid: Grid) -> int:
    return len(grid.geometry.axes.rstrip("T")) - 1


def _inside(window: Window, frame: Frame, block: Box) -> Bools:
    """Mark the covered pixels in a block of the grid, which lies in this frame."""
    own = (slice(0, 1),) * (2 - len(window.kept)) + tuple(block[axis] for axis in window.kept)
    wide = widened(own, FILL_REACH, frame.shape)
    core = tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(own, wide, strict=True))
    placed = replace(window, shape=tuple(span.stop - span.start for span in block))
    return placed.laid(keeping_strays(frame.block(wide)).inside()[core])


def _runs(mask: Bools, axis: int) -> tuple[Ints, Ints]:
    """Return the first pixel and the length of each run of a mask along an axis."""
    changes = np.diff(np.moveaxis(mask, axis, -1), prepend=False, append=False)
    *others, at = np.unravel_index(np.flatnonzero(changes), changes.shape)
    return np.stack([*others[:axis], at, *others[axis:]], axis=1)[::2], at[1::2] - at[::2]
