"""Closed surfaces of 3D regions."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..graphs.grid import strides


def mesh(labels: Any, label: int, box: Sequence[slice] | None = None) -> tuple[Floats, Ints]:
    """Return the surface of one region: points in pixel coordinates, and triangles between them.

    The surface passes midway between the voxels inside and those outside. It is closed, also at
    the rim of the volume, and every edge has two triangles. Taken in array order, the coordinates
    give outward normals by the right-hand rule; after a map that mirrors, such as ZYX to XYZ,
    reverse each triangle.

    Parameters
    ----------
    labels
        A 3D label image, which may be lazy.
    box
        A slice along each axis that together hold the region. Nothing else is read.
    """
    if labels.ndim != 3:
        raise ValueError(f"A surface needs a 3D image, not one of shape {labels.shape}.")
    window = tuple(box or (slice(None),) * 3)
    inside = labels[window] == label
    spans = [np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    spans = [np.asarray(span) for span in spans]
    if not len(spans[0]):
        raise ValueError(f"There is no region {label}.")
    inside = np.asarray(inside[tuple(slice(span[0], span[-1] + 1) for span in spans)])
    points, faces = _march(np.pad(inside, 1))
    corner = [s.indices(n)[0] + at[0] for s, n, at in zip(window, labels.shape, spans, strict=True)]
    return points + (np.array(corner) - 1.0), faces


def _march(inside: Bools) -> tuple[Floats, Ints]:
    """Run marching cubes (Lorensen and Cline 1987) on a mask whose rim is empty.

    A cube has the number of its first voxel, and an edge three times that plus its axis.
    """
    stride, flat = strides(inside.shape), inside.ravel()
    case = flat.view(np.uint8)
    for step, shift in zip(stride, (1, 2, 4), strict=True):
        case = case[:-step] + case[step:] * np.uint8(1 << shift)
    cubes = np.flatnonzero((case != 0) & (case != 255))
    case = case.take(cubes)

    number, points, count = np.empty(3 * flat.size, np.int32), [], 0
    for axis, step in enumerate(stride):
        starts = cubes[flat.take(cubes) != flat[step:].take(cubes)]
        number[3 * starts + axis] = np.arange(count, count := count + len(starts))
        points.append(np.transpose(np.unravel_index(starts, inside.shape)) + np.eye(3)[axis] / 2)

    sizes, middles = _triangles()
    edges = 3 * (middles.astype(int) @ stride) + (middles % 1).argmax(axis=-1)
    first, sizes = (sizes.cumsum() - sizes).take(case), sizes.take(case)
    rows = np.arange(sizes.sum()) + (first + sizes - sizes.cumsum()).repeat(sizes)
    faces = edges.take(rows, axis=0)
    faces += (3 * cubes).repeat(sizes)[:, None]
    return np.concatenate(points), number.take(faces)


@cache
def _triangles() -> tuple[Ints, Floats]:
    """Return the number of triangles in each of the 256 cases, and their corners in the cube."""
    from skimage.measure import marching_cubes

    cubes = np.unpackbits(np.arange(1, 255, dtype=np.uint8), bitorder="little").reshape(-1, 2, 2, 2)
    found = [
        marching_cubes(c.T, 0.5, gradient_direction="ascent", method="lorensen") for c in cubes
    ]
    corners = [points[faces] for points, faces, _, _ in found]
    return np.array([0, *map(len, corners), 0]), np.concatenate(corners)
