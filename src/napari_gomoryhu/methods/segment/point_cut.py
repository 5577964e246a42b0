"""The exact minimum cut between two pixels of a segmented image."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Bools, Floats
from ...cuts.solver import sink_side
from ...editing.painting import flat_pixels, read_pixels
from ...graphs import grid
from ...hierarchy.lookup import relabel
from ...limits import require_memory
from ...progress import Progress, silent
from ...scan import Scan
from ...segmentation import Segmentation
from ...settings.docstrings import documented
from .capacities import face_capacities
from .stages import CapacityFunction

_BYTES_PER_PIXEL_AND_AXIS = 150

Point = Sequence[float]


class PointCut(NamedTuple):
    """The flow between two points, and a mask of the first one's side. Lazy if the image is."""

    value: float
    side: Any


@documented()
def point_cut(
    result: Segmentation,
    s: Point,
    t: Point,
    *,
    capacity: CapacityFunction | None = None,
    progress: Progress = silent,
) -> PointCut:
    """Return the minimum cut between two pixels.

    It is read from the tree, which keeps each basin or given vertex in one piece. If both pixels
    lie in one node of the tree, it is solved between single pixels instead.

    Parameters
    ----------
    result : Segmentation
        From a method that builds a cut tree.
    s, t : sequence of float
        Two points outside the background, in pixels.
    capacity : callable, optional
        The capacity function that `segment` was given, if any.
    {progress}

    Returns
    -------
    PointCut
        The flow `value`, and the mask of the first point's `side`.

    References
    ----------
    R. E. Gomory and T. C. Hu, J. SIAM 9(4), 1961, doi:10.1137/0109047.
    """
    return read_cut(result, s, t) or solve_cut(
        result.scan, dict(result.settings), s, t, capacity=capacity, progress=progress
    )


def read_cut(result: Segmentation, s: Point, t: Point) -> PointCut | None:
    """Read the cut from the tree, or return `None` if it is left to `solve_cut`."""
    if result.tree is None:
        raise ValueError("This method builds no cut tree, so it has no minimum cuts.")
    pixels = flat_pixels([s, t], result.scan.shape)
    source, sink = read_pixels(result.node, pixels, result.scan.shape).tolist()
    if pixels[0] == pixels[1]:
        raise ValueError("A cut needs two different pixels.")
    if min(source, sink) < 0:
        raise ValueError("A cut needs two points that are not in the background.")
    if source == sink:
        if result.method != "segment":
            raise ValueError("The tree does not part these points. Split between them instead.")
        return None
    value, side = replace(result.tree, node=np.arange(result.tree.node_count)).min_cut(source, sink)
    return PointCut(value, relabel(result.node, np.r_[side, 0]) != 0)


def solve_cut(
    scan: Scan,
    settings: dict[str, Any],
    s: Point,
    t: Point,
    *,
    capacity: CapacityFunction | None = None,
    progress: Progress = silent,
) -> PointCut:
    """Solve the cut between two pixels of one frame, on the capacities that `segment` uses."""
    ends = np.transpose(np.unravel_index(flat_pixels([s, t], scan.shape), scan.shape))
    window = next(
        window.slices
        for window, _ in scan.frames(settings["slicewise"])
        if np.all(ends[0] // window.shape == window.corner)
    )
    frame = scan.cropped(window)
    per_frame = _BYTES_PER_PIXEL_AND_AXIS * len(frame.shape) * np.prod(frame.shape, dtype=float)
    require_memory(per_frame + np.prod(scan.shape, dtype=float), "A cut between single pixels")

    progress("Finding edges", 0.1)
    faces = face_capacities(frame, capacity=capacity, **settings)
    progress("Solving the cut", 0.5)
    source, sink = flat_pixels(ends - [span.start for span in window], frame.shape)
    value, inside = _cut_grid(faces, source, sink)
    side = np.zeros(scan.shape, bool)
    side[window] = inside.reshape(frame.shape)
    return PointCut(value, side)


def _cut_grid(faces: Floats, source: int, sink: int) -> tuple[float, Bools]:
    tails, heads, capacities = grid.arcs(faces)
    pull = np.zeros(faces[0].size)
    for pixel, sign in ((source, 1), (sink, -1)):  # the solver returns the side that pulls
        pull[pixel] = 2 * sign * capacities[(tails == pixel) | (heads == pixel)].sum()
    side = sink_side(tails, heads, capacities, pull)
    return float(capacities[side[tails] != side[heads]].sum()), side
