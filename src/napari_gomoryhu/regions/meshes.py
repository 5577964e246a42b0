"""Closed surfaces of 3D regions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Floats, Ints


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
    from skimage.measure import marching_cubes

    if labels.ndim != 3:
        raise ValueError(f"A surface needs a 3D image, not one of shape {labels.shape}.")
    window = tuple(box or (slice(None),) * 3)
    inside = labels[window] == label
    spans = [np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    spans = [np.asarray(span) for span in spans]
    if not len(spans[0]):
        raise ValueError(f"There is no region {label}.")
    inside = np.asarray(inside[tuple(slice(span[0], span[-1] + 1) for span in spans)])
    points, faces, _, _ = marching_cubes(
        np.pad(inside, 1), 0.5, gradient_direction="ascent", method="lorensen"
    )
    corner = [s.indices(n)[0] + at[0] for s, n, at in zip(window, labels.shape, spans, strict=True)]
    return points + (np.array(corner) - 1.0), np.ascontiguousarray(faces)
