"""Regions as a Surface layer."""

from collections.abc import Sequence

import numpy as np
from napari.layers import Labels, Surface

from ...arrays import Bools, Floats, Ints
from ...regions.meshes import mesh
from ...segmentation import Segmentation
from .companion import add_beside
from .session import Session

_BYTES_PER_VOXEL = 16


def add_surface(session: Session, labels: Sequence[int], class_map: Labels | None) -> str:
    """Add one layer with the regions in their own colours, and turn to the 3D view."""
    if not labels:
        raise ValueError("Select the regions first, or choose a class that has some.")
    parts = [_mesh(session.result, session.label_of_leaf == label) for label in labels]
    counts = [len(points) for points, _ in parts]
    starts = np.cumsum([0, *counts])
    data = (
        np.concatenate([points for points, _ in parts]),
        np.concatenate([faces + start for (_, faces), start in zip(parts, starts, strict=False)]),
    )
    colours = np.repeat(session.colours(np.array(labels)), counts, axis=0)
    viewer, host = session.viewer, session.layer
    name = f"{host.name} surface"
    # Smooth shading leaves a surface unlit under a mirroring affine, as most brain scans have.
    layer = add_beside(viewer, host, Surface, data, name, vertex_colors=colours, shading="flat")
    if isinstance(host.data, np.ndarray):  # the 3D view would compute all of a lazy layer
        for solid in (host, class_map or host):
            solid.visible = False
        viewer.dims.ndisplay = 3
        return f"Added {layer.name}, and hid the labels that would cover it."
    return f"Added {layer.name}."


def _mesh(result: Segmentation, leaves: Bools) -> tuple[Floats, Ints]:
    window, inside = result.crop(leaves, _BYTES_PER_VOXEL)
    if (time := result.scan.geometry.axes.find("T")) < 0:
        points, faces = mesh(inside, 1)
    else:
        points, faces = mesh(inside.take(0, time), 1)
        points = np.insert(points, time, 0, axis=1)
    return points + np.array([span.start for span in window]), faces
