"""Regions as a Surface layer."""

from collections.abc import Sequence

import numpy as np
from napari.layers import Surface

from ...arrays import Bools, Floats, Ints
from ...limits import require_memory
from ...regions.meshes import mesh
from ...segmentation import Segmentation
from .companion import add_beside
from .session import Session

_BYTES_PER_VOXEL = 16


def add_surface(session: Session, labels: Sequence[int]) -> str:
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
    layer = add_beside(viewer, host, Surface, data, name, vertex_colors=colours, shading="smooth")
    if isinstance(host.data, np.ndarray):  # the 3D view would compute all of a lazy layer
        viewer.dims.ndisplay = 3
    return f"Added {layer.name}."


def _mesh(result: Segmentation, leaves: Bools) -> tuple[Floats, Ints]:
    total, axes = result.pieces().total(leaves), result.scan.geometry.axes
    low, high = total.low[0], total.high[0]
    if time := [axes.index("T")] if "T" in axes else []:
        high[time] = low[time] + 1
    require_memory(_BYTES_PER_VOXEL * np.prod(high - low, dtype=float), "This surface")
    inside = result.render_window(leaves, tuple(map(slice, low.tolist(), high.tolist())))
    points, faces = mesh(inside.squeeze(tuple(time)), 1)
    return np.insert(points, time, 0, axis=1) + low, faces
