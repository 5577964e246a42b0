"""Show the pixel graph that `segment` would cut."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from ...arrays import Floats
from ...graphs import grid
from ...scan import Scan
from ...settings.docstrings import documented
from ...settings.segment import Preset
from ..frames import as_scan, require_room
from .options import read_options
from .priors import CapacityFunction
from .recipe import RecipeMaker, fit_recipe, without_preset_fill
from .stages import pixel_graph
from .whole import BYTES_PER_PIXEL


@documented()
def capacity_graph(
    image: Any,
    preset: Preset = "general",
    *,
    mask: Any = None,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    channel: int | None = None,
    axes: str | None = None,
    **options: Any,
) -> "scipy.sparse.csr_array":
    """Return a preset's capacities between neighbouring pixels, for `cut_tree`.

    Parameters
    ----------
    {image}
    preset : str
        As for `segment`.
    {axes}
    **options
        The settings, priors, `model` and `capacity` of `segment`.

    Returns
    -------
    sparse array
        Symmetric, with the pixels in raster order.
    """
    scan = as_scan(image, mask, spacing, channel_axis, channel, axes)
    return grid.to_sparse(face_capacities(scan, preset, **options))


@documented()
def edge_strength(
    image: Any,
    preset: Preset = "general",
    *,
    mask: Any = None,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    channel: int | None = None,
    axes: str | None = None,
    **options: Any,
) -> Floats:
    """Return an image of what blocks the flow.

    Parameters
    ----------
    {image}
    preset : str
        As for `segment`.
    {axes}
    **options
        The settings, priors, `model` and `capacity` of `segment`.

    Returns
    -------
    array of float32
        Minus the log of each pixel's weakest capacity.
    """
    scan = as_scan(image, mask, spacing, channel_axis, channel, axes)
    faces = face_capacities(scan, preset, **options)
    return -np.log(faces.min(axis=0, where=faces > 0, initial=1.0)).astype(np.float32)


def face_capacities(
    scan: Scan,
    preset: Preset = "general",
    *,
    model: RecipeMaker | None = None,
    capacity: CapacityFunction | None = None,
    **options: Any,
) -> Floats:
    """Return capacities of shape `(ndim, *shape)`, from each pixel to the next along each axis."""
    scan, settings, model = read_options(scan, preset, model, options)
    faces = np.zeros((len(scan.shape), *scan.shape))
    for window, frame in scan.frames(settings.slicewise):
        require_room(frame, BYTES_PER_PIXEL)
        frame = without_preset_fill(frame, settings)
        own = pixel_graph(fit_recipe(frame, settings, model), frame.block(), capacity).capacities
        for axis, face in zip(window.kept[::-1], own[::-1], strict=False):
            faces[axis][window.slices] = window.laid(face)
    return faces
