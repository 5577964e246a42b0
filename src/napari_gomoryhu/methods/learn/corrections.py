"""From one round of learning to the next: keep what was corrected, and say where to look."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ...arrays import Bools, Floats, Ints
from ...measurement.label import numbered
from ...segmentation import Segmentation

# A suggested box is this many typical radii from its middle to its sides.
_BOX_RADII = 5
_CANDIDATES = 2000
# What is left of a region that has this share in a corrected zone is a crumb.
_MOSTLY = 0.75


def carry_over(result: Segmentation, former: Segmentation, known: Bools) -> None:
    """Give a new result a former one's boxed and edited objects, its classes and its filters."""
    filters, former = former.edits.state.filters, former.copy()
    former.filter()  # what a filter hides was not deleted
    impose(result, np.asarray(former.labels()), settled(former, known))
    _inherit_classes(result, former)
    if filters.active:
        result.filter(filters)


def settled(result: Segmentation, known: Bools) -> Bools:
    """Mark what the user has decided: the `known` boxes, and the regions changed by hand.

    A false region that was only cleared out of a box says nothing of what lies under its rest.
    """
    ours, plain = (_by_frame(x.labels(result.k), result) for x in (result, replace(result)))
    cleared = np.isin(plain, np.setdiff1d(plain[known], ours[known])) & (ours == 0)
    changed = (ours != plain) & ~cleared
    touched = np.setdiff1d(np.r_[ours[changed], plain[changed & ~known]], [0])
    return known | changed | np.isin(ours, touched)


def impose(result: Segmentation, labels: Ints, zone: Bools) -> None:
    """Paint a result until it shows the objects of `labels` within a zone.

    An object takes the number of the region that mostly agrees with it, if there is one, so that
    it goes on beyond the zone. Any other region that lies mostly within the zone leaves no crumbs.
    """
    found, objects = np.asarray(result.labels()), numbered(_by_frame(labels, result))[1] + 1
    number = np.zeros(objects.max() + 1, np.int64)
    # A sliver at the zone's edge may agree with a region only as a whole object.
    for where in zone, np.logical_or(objects, found):
        ours, theirs = _matches(objects, found, where)
        free = (number[ours] == 0) & ~np.isin(theirs, number)
        number[ours[free]] = theirs[free]
    sizes = np.bincount(found.ravel())
    is_replaced = np.bincount(found[zone], minlength=len(sizes)) > _MOSTLY * sizes
    is_replaced[number] = False
    new = max(found.max(), result.max_k) + np.arange(len(number))
    number[1:] = np.where(number, number, new)[1:]
    crumbs = is_replaced[found] & np.isin(objects, np.r_[0, objects[zone]])
    if (wrong := (zone | crumbs) & (number[objects] != found)).any():
        result.edits.paint(wrong, number[objects[wrong]])


def _matches(first: Ints, second: Ints, where: Bools) -> tuple[Ints, Ints]:
    """Return the pairs of labels whose IoU among some pixels is above a half."""
    first, second = first[where], second[where]
    if not len(first):
        return first, second
    shared = sparse.csr_array((np.ones(len(first)), (first, second))).tocoo()
    union = np.bincount(first)[shared.row] + np.bincount(second)[shared.col] - shared.data
    match = (shared.data > union / 2) & (shared.row > 0) & (shared.col > 0)
    return shared.row[match], shared.col[match]


def _by_frame(labels: Any, result: Segmentation) -> Ints:
    """Tell apart the objects of different time points that share a number."""
    labels, axis = np.asarray(labels, np.int64), result.scan.geometry.axes.find("T")
    if axis < 0:
        return labels
    times = np.indices(labels.shape, sparse=True)[axis]
    return np.where(labels, labels * labels.shape[axis] + times, 0)


def _inherit_classes(result: Segmentation, former: Segmentation) -> None:
    """Give each region the class that the most of its pixels have in a former result."""
    if classes := former.edits.classes:
        labels, codes = (np.asarray(x).ravel() for x in (result.labels(), former.class_map()))
        votes = sparse.csr_array((np.ones(len(labels), np.int32), (labels, codes))).argmax(axis=1)
        in_order = np.argsort(votes, kind="stable").tolist()  # classes are numbered by first use
        if names := {x: classes[votes[x] - 1] for x in in_order if x and votes[x]}:
            result.edits.assign_all(names)


def next_box(result: Segmentation, radius: float, known: Bools | None = None) -> Floats | None:
    """Return the corners of a box in one slice, around the most cuts near the default level.

    `radius` is that of a typical object, in pixels. Cuts among `known` pixels are left out.
    """
    scan, table = result.scan, result.table
    centres = table.mean(table.position)[1:]
    doubt = np.exp(-np.square(np.log(np.maximum(result.hierarchy.height[1:], 1e-9))) / 2)
    if known is not None:
        doubt[known[*np.rint(centres).astype(int).T]] = 0
    likeliest = np.argsort(-doubt, kind="stable")[:_CANDIDATES]
    centres, doubt = centres[likeliest], doubt[likeliest]
    if not doubt.any():
        return None
    half = np.where([axis in "YX" for axis in scan.geometry.axes], _BOX_RADII * radius, 0.0)
    scaled = centres / np.maximum(half, 1)
    near = KDTree(scaled).query_ball_point(scaled, 1, p=np.inf)
    best = np.argmax([doubt[each].sum() * (own > 0) for each, own in zip(near, doubt, strict=True)])
    middle = np.rint(centres[best])
    return np.clip([middle - half, middle + half], 0, np.subtract(scan.shape, 1))
