"""Closed surfaces of 3D regions."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..graphs.grid import strides
from ..runtime.kernels import kernel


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
    points += np.array(corner) - 1.0
    return points, faces


def _march(inside: Bools) -> tuple[Floats, Ints]:
    """Run marching cubes (Lorensen and Cline 1987) on a mask whose rim is empty.

    It replaces `skimage.measure.marching_cubes`, at 8x its speed on a brain, as a mask needs no
    interpolation. Cubes are numbered by their first voxel, and edges as `3 * cube + axis`.
    """
    stride, case = strides(inside.shape), inside.ravel().view(np.uint8)
    for step, weight in zip(stride, (2, 4, 16), strict=True):
        case = case[:-step] + weight * case[step:]
    cubes = np.flatnonzero((case != 0) & (case != 255))
    case = case.take(cubes)

    first, corners = _triangles()
    edges = 3 * (corners.astype(np.int64) @ stride) + (corners % 1).argmax(axis=-1)
    faces = np.empty((np.diff(first).take(case).sum(), 3), np.int32)
    crossed = sum(np.count_nonzero(np.diff(inside, axis=axis)) for axis in range(3))
    points, number = np.empty((crossed, 3)), np.empty(3 * inside.size, np.int32)
    _place_points(cubes, case, stride, points, number)
    _join_points(cubes, case, first, edges, number, faces)
    return points, faces


@cache
def _triangles() -> tuple[Ints, Floats]:
    """Return where the triangles of each of the 256 cases start, and their corners in the cube."""
    from skimage.measure import marching_cubes

    cubes = np.unpackbits(np.arange(1, 255, dtype=np.uint8), bitorder="little").reshape(-1, 2, 2, 2)
    found = [
        marching_cubes(c.T, 0.5, gradient_direction="ascent", method="lorensen") for c in cubes
    ]
    corners = [points[faces] for points, faces, _, _ in found]
    return np.cumsum([0, 0, *map(len, corners)]), np.concatenate(corners)


@kernel
def _place_points(cubes: Ints, case: Ints, stride: Ints, points: Floats, number: Ints) -> None:
    """Halve those edges from each cube's first voxel whose ends differ."""
    count = 0
    for index in range(len(cubes)):
        cube = cubes[index]
        z, y, x = cube // stride[0], cube % stride[0] // stride[1], cube % stride[1]
        for axis in range(3):
            if (case[index] ^ case[index] >> (1 << axis)) & 1:
                points[count, 0], points[count, 1], points[count, 2] = z, y, x
                points[count, axis] += 0.5
                number[3 * cube + axis] = count
                count += 1


@kernel
def _join_points(
    cubes: Ints, case: Ints, first: Ints, edges: Ints, number: Ints, faces: Ints
) -> None:
    count = 0
    for index in range(len(cubes)):
        for row in range(first[case[index]], first[case[index] + 1]):
            for corner in range(3):
                faces[count, corner] = number[3 * cubes[index] + edges[row, corner]]
            count += 1
