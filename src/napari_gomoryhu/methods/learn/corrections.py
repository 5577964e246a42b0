"""From one round of learning to the next: keep what was corrected, and say where to look."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ...arrays import Bools, Floats, Ints
from ...segmentation import Segmentation

# A suggested box is this many typical radii from its middle to its sides.
_BOX_RADII = 5
_CANDIDATES = 2000


def settled(result: Segmentation, known: Bools) -> Bools:
    """Mark what the user has decided: the `known` boxes, and the regions changed by hand.

    A false region that was only cleared out of a box says nothing of what lies under its rest.
    """
    ours, plain = np.asarray(result.labels()), np.asarray(replace(result).labels(result.k))
    cleared = np.isin(plain, np.setdiff1d(plain[known], ours[known])) & (ours == 0)
    changed = (ours != plain) & ~cleared
    touched = np.setdiff1d(np.r_[ours[changed], plain[changed & ~known]], [0])
    return known | changed | np.isin(ours, touched)


def impose(result: Segmentation, labels: Ints, zone: Bools) -> None:
    """Paint a result until it shows the objects of `labels` within a zone.

    An object takes the number of the region that mostly agrees with it, if there is one, so that
    it goes on beyond the zone.
    """
    found = np.asarray(result.labels())
    theirs, (numbers, ours) = found[zone], np.unique(np.r_[0, labels[zone]], return_inverse=True)
    if not len(theirs):
        return
    shared = sparse.csr_array((np.ones(len(theirs)), (ours[1:], theirs))).tocoo()
    union = np.bincount(ours[1:])[shared.row] + np.bincount(theirs)[shared.col] - shared.data
    match = (shared.data > union / 2) & (shared.col > 0)
    new = max(found.max(), result.max_k) + np.arange(len(numbers))
    new[shared.row[match]], new[0] = shared.col[match], 0
    wanted = new[ours[1:]]
    if (wrong := wanted != theirs).any():
        result.edits.paint(np.argwhere(zone)[wrong], wanted[wrong])


def inherit_classes(result: Segmentation, former: Segmentation) -> None:
    """Give each region the class that the most of its pixels have in a former result."""
    if classes := former.edits.classes:
        labels, codes = (np.asarray(x).ravel() for x in (result.labels(), former.class_map()))
        votes = sparse.csr_array((np.ones(len(labels), np.int32), (labels, codes))).argmax(axis=1)
        if names := {int(x): classes[votes[x] - 1] for x in np.flatnonzero(votes) if x}:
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
