"""Regions as a Surface layer."""

from collections.abc import Sequence
from threading import Event

import numpy as np
from napari.layers import Labels, Surface

from ...arrays import Bools, Floats, Ints
from ...measurement.meshes import mesh
from ...runtime.serve import describe
from ...segmentation import Segmentation
from ..jobs.stepper import Steps, in_thread
from ..layers import add_beside
from .session import Session

_BYTES_PER_VOXEL = 16


def add_surface(
    session: Session, result: Segmentation, ids: Sequence[int], class_map: Labels | None
) -> Steps:
    """Add one layer with the regions in their own colours, and turn to the 3D view.

    `result` is a copy of the session's, which may be edited meanwhile.
    """
    viewer, host, colours = session.viewer, session.layer, session.colours(np.array(ids))
    dropped = Event()
    try:
        meshing = yield from in_thread(_meshes, result, ids, dropped)
    finally:
        dropped.set()
    if error := meshing.exception():
        session.complained.emit(describe(error))
        return
    points, faces, counts = meshing.result()
    remark = ""
    if isinstance(host.data, np.ndarray):  # the 3D view would compute all of a lazy layer
        for solid in (host, class_map or host):
            solid.visible = False
        viewer.dims.ndisplay = 3  # first, or napari would prepare the surface for both views
        remark = ", and hid the labels that would cover it"
        yield
    # Smooth shading leaves a surface unlit under a mirroring affine, as most brain scans have.
    look = {"vertex_colors": np.repeat(colours, counts, axis=0), "shading": "flat"}
    layer = add_beside(viewer, host, Surface, (points, faces), f"{host.name} surface", **look)
    session.said.emit(f"Added {layer.name}{remark}.")


def _meshes(
    result: Segmentation, ids: Sequence[int], dropped: Event
) -> tuple[Floats, Ints, list[int]]:
    """Return the points and faces of all the regions, and how many points each has."""
    id_of_leaf = result.leaves.ids()
    parts = [_mesh(result, id_of_leaf == each) for each in ids if not dropped.is_set()]
    counts = [len(points) for points, _ in parts]
    starts = np.cumsum([0, *counts[:-1]])
    faces = [faces + start for (_, faces), start in zip(parts, starts, strict=True)]
    return np.concatenate([points for points, _ in parts]), np.concatenate(faces), counts


def _mesh(result: Segmentation, leaves: Bools) -> tuple[Floats, Ints]:
    window, inside = result.leaves.crop(leaves, _BYTES_PER_VOXEL)
    if (time := result.scan.geometry.axes.find("T")) < 0:
        points, faces = mesh(inside, 1)
    else:
        points, faces = mesh(inside.take(0, time), 1)
        points = np.insert(points, time, 0, axis=1)
    return points + np.array([span.start for span in window]), faces
