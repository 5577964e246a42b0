"""Dividing a region between two points: along a branch of the tree, or else pixel by pixel."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import Array, Bools, Ints
from ..filters.gaussian import smooth
from ..hierarchy.dendrogram import Branches
from ..scan import Frame
from .appearance import Appearance
from .label_tree import label_tree

_SMOOTHING = 1.0
# What counts against a cut, beside the click being off centre: the signal along it, the log of its
# area, and the log of its place among the region's cuts. They were chosen on EM sections.
_BRIGHTNESS, _AREA, _LATENESS = 4.0, 0.3, 0.25
_MAX_BRANCHES = 30
# The `off_centre` of an ellipse's rim.
_RIM = 2.0

CENTRAL = 0.6
"""A click that is less `off_centre` than this confirms a cut."""


def off_centre(points: Ints, at: Sequence[int] | Ints) -> float:
    """Return half the squared Mahalanobis distance of a pixel from some: 2 on an ellipse's rim."""
    offset = at - points.mean(axis=0)
    spread = np.cov(points.T, bias=True) + np.eye(len(at)) / 12
    return float(offset @ np.linalg.solve(spread, offset) / 2)


def meant_part(
    frame: Frame, labels: Ints, leaf: Ints, branches: Branches, points: Ints
) -> Bools | None:
    """Mark the pixels to take from a region so as to part two points in it.

    People click the middle of what they mean. If the tree's first cut between the points leaves
    a click off centre, it has taken some of a neighbour along, and a better cut is looked for.
    """
    region = labels == labels[tuple(points[0])]
    ours, theirs = leaf[tuple(points.T)]
    count = len(branches.order)
    shed = (
        region & branches.mask(branches.shed(branches.meetings(ours, count)[theirs]), count)[leaf]
    )
    appearance = Appearance.of(frame.pixels, frame.inside(), labels, frame.step)
    if appearance.packed:
        if off_centre(np.argwhere(shed), points[shed[tuple(points.T)].argmax()]) < CENTRAL:
            return shed
        return walled_part(appearance, region, leaf, branches, points)

    def eccentricity(part: Bools) -> float:
        return sum(off_centre(np.argwhere(region & (part == part[*at])), at) for at in points)

    midway = nearer_to_second(frame.pixels, region, points[:1], points[1:], frame.step)
    return min(shed, midway, key=eccentricity)


def walled_part(
    appearance: Appearance, region: Bools, leaf: Ints, branches: Branches, points: Ints
) -> Bools | None:
    """Find a part of a packed cell that has a short, dark wall and a click near its middle.

    It is looked for in the result's tree and in a finer one. Of two points, it holds just one.
    """
    finer = label_tree(region.astype(np.int32), appearance)
    trees = [(leaf, branches), (finer.leaf_of_node[finer.node], Branches(finer.hierarchy.parent))]
    least, best = np.inf, None
    for tree in trees:
        for place, side in _sides(region, *tree, points):
            held = points[side[tuple(points.T)]]
            if len(held) != 1 or (cost := off_centre(np.argwhere(side), held[0])) > _RIM:
                continue
            area, wall = appearance.border(side, region & ~side)
            brightness = (wall.mean() if area else 0) - appearance.signal[side].mean() / 2
            cost += _BRIGHTNESS * brightness + _AREA * np.log1p(area) + _LATENESS * np.log(place)
            if cost < least:
                least, best = cost, side
    return best


def _sides(
    region: Bools, leaf: Ints, branches: Branches, points: Ints
) -> Iterator[tuple[int, Bools]]:
    """Yield each cut around a point and away from any other: its place, and its smaller side."""
    own, clicked = np.unique(leaf[region]), leaf[tuple(points.T)]
    for start in clicked.tolist():
        meeting = branches.meetings(start, len(branches.order))
        cuts, met = np.unique(meeting[own])[:-1], meeting[leaf]
        first = meeting[clicked].min() if len(clicked) > 1 else 0
        for cut in cuts[cuts >= first][:_MAX_BRANCHES].tolist():
            side, place = region & (met > cut), max(int(np.searchsorted(own, cut)), 1)
            yield place, side if 2 * side.sum() < region.sum() else region & ~side


def nearer_to_second(
    pixels: Array, region: Bools, first: Ints, second: Ints, spacing: Sequence[float]
) -> Bools:
    """Mark the part of a region that is nearer to the second points than to the first.

    Paths stay inside the region and cost more where they cross an edge. Unlike a minimum cut,
    this does not shrink onto a single seed. `pixels` has its channels last.
    """
    from skimage.graph import MCP_Geometric

    step = tuple(np.divide(spacing, min(spacing)).tolist())
    finite = region & np.isfinite(pixels).all(axis=-1)
    slopes = np.zeros(region.shape)
    for channel in np.moveaxis(np.where(finite[..., None], pixels, 0).astype(float), -1, 0):
        scaled = channel / (np.abs(channel).max() or 1)
        blurred = smooth(scaled.astype(np.float32), _SMOOTHING, step, finite)
        for axis in np.flatnonzero(np.array(region.shape) > 1):
            slopes += np.square(np.gradient(blurred, step[axis], axis=axis))
    costs = np.where(region, 1 + slopes / (slopes[region].mean() or 1), np.inf)
    to_first, to_second = (
        MCP_Geometric(costs, sampling=step).find_costs(points.tolist())[0]
        for points in (first, second)
    )
    return region & (to_second < to_first)
