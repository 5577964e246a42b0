"""Segmentation by an exact Gomory-Hu cut tree (Wu and Leahy, 1993)."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from ...arrays import Floats
from ...cuts.gomory_hu.builder import build_tree
from ...filters.fill import FILL_REACH, without_fill
from ...graphs import grid
from ...hierarchy.lookup import relabel
from ...hierarchy.region_tree import Nodes
from ...limits import fits_in_memory
from ...progress import Progress, silent
from ...scan import Frame, Scan
from ...segmentation import Partitions, Segmentation
from ...settings.docstrings import documented
from ...settings.segment import Preset, Settings
from ..frames import as_scan, require_room, segment_frames
from .priors import CapacityFunction
from .recipe import Recipe, RecipeMaker, fit_recipe
from .stages import arrange, gather_vertices, join_vertices, pixel_graph

BYTES_PER_PIXEL = 100
_BYTES_PER_KEPT_PIXEL = 12
_MAPS = "boundary", "probability", "vertices"


@documented(Settings)
def segment(
    image: Any,
    preset: Preset = "general",
    *,
    model: RecipeMaker | None = None,
    mask: Any = None,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    channel: int | None = None,
    axes: str | None = None,
    boundary: Any = None,
    probability: Any = None,
    capacity: CapacityFunction | None = None,
    tile: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    work_dir: str | Path | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Segmentation:
    """Find every nested segmentation of a 2D or 3D image.

    The image is never changed, and non-finite pixels and constant fill around it are left out.
    A Dask or Zarr array, or one too large for memory, is solved in tiles and gives lazy labels.

    Parameters
    ----------
    {image}
    preset : str
        What is in the image: `general`, `nuclei`, `cells`, `membranes`, `mri` or `paper`.
    model : Model, optional
        What `learn` gave, in place of a preset.
    {axes}
    boundary, probability : array, optional
        Prior knowledge on the image's grid, from 0 to 1: that a pixel lies on a border, or that it
        belongs to an object.
    capacity : callable, optional
        Your own capacity function, in place of the preset's.
    tile : int, optional
        Solve in tiles of this side, in pixels. The result does not depend on it.
    workers, scheduler : optional
        The number of local processes for the tiles, or the address of a Dask scheduler. By
        default a `dask.distributed` client is used if there is one, and otherwise every core.
    work_dir : path, optional
        Where finished tiles are kept, so that a run can resume. The result reads from it, and
        every worker must see it. By default a temporary folder that goes with the result.
    {progress}

    Returns
    -------
    Segmentation
        All levels at once. `labels()` gives the default one.

    Other Parameters
    ----------------
    {settings}

    Notes
    -----
    `vertices` may also be a label image, whose connected regions are then the vertices.

    References
    ----------
    Z. Wu and R. Leahy, IEEE TPAMI 15(11), 1993, doi:10.1109/34.244673.

    Examples
    --------
    >>> halves = np.repeat([[0, 0, 0, 200, 200]], 4, axis=0).astype(np.uint8)
    >>> segment(halves, "paper", min_size=0).labels(k=2)[0].tolist()
    [1, 1, 1, 2, 2]
    """
    priors = {"boundary": boundary, "probability": probability}
    scan = as_scan(image, mask, spacing, channel_axis, channel, axes, **priors)
    scan, chosen, model = _read(scan, preset, model, settings)
    chosen.refuse_ignored()
    fit = partial(fit_recipe, settings=chosen, model=model)

    def run(solve: Callable[[Frame, Progress], Partitions]) -> Segmentation:
        result = segment_frames(
            scan,
            "segment",
            chosen,
            lambda frame, say: solve(_without_fill(frame, chosen), say),
            progress,
        )
        if chosen.k is not None:  # K suits one image, but its height carries over to others
            result.settings = result.settings.filled(height=result.height)
        return result

    if tile is None and not scheduler and not scan.is_lazy and _fits(scan, chosen.slicewise):
        return run(partial(_solve, fit, capacity))

    from .tiled.solve import solve_in_tiles
    from .tiled.store import require_disk
    from .tiled.workers import Workers

    require_disk(scan.shape, work_dir)
    with Workers(workers, scheduler) as pool:
        return run(partial(solve_in_tiles, fit, capacity, tile, work_dir, pool))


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
    scan, settings, model = _read(scan, preset, model, options)
    faces = np.zeros((len(scan.shape), *scan.shape))
    for window, frame in scan.frames(settings.slicewise):
        require_room(frame, BYTES_PER_PIXEL)
        frame = _without_fill(frame, settings)
        own = pixel_graph(fit_recipe(frame, settings, model), frame.block(), capacity).capacities
        for axis, face in zip(window.kept[::-1], own[::-1], strict=False):
            faces[axis][window.slices] = window.laid(face)
    return faces


def _read(
    scan: Scan, preset: str, model: RecipeMaker | None, options: dict[str, Any]
) -> tuple[Scan, Settings, RecipeMaker | None]:
    """Put the arrays among the options on the scan, and validate the rest as settings."""
    if model is not None and preset not in ("general", "learned"):
        raise ValueError(f"Give either a model or the {preset} preset, not both.")
    names = [n for n in _MAPS if n in options and not isinstance(options[n], str)]
    scan = Scan.of(scan, **{name: options.pop(name) for name in names})
    settings = Settings.of(preset=preset if model is None else "learned", **options)
    return scan, settings, model and model.adapted_to(scan, settings.slicewise)


def _without_fill(frame: Frame, settings: Settings) -> Frame:
    return without_fill(frame, around_objects=settings.preset == "mri")


def _fits(scan: Scan, slicewise: bool) -> bool:
    """Tell whether there is room to solve one frame whole, and to keep the nodes of the others."""
    _, frame = next(scan.frames(slicewise))
    own, others = math.prod(frame.shape), math.prod(scan.shape) - math.prod(frame.shape)
    return fits_in_memory(own * BYTES_PER_PIXEL + others * _BYTES_PER_KEPT_PIXEL)


def _solve(
    fit: Callable[[Frame], Recipe],
    capacity: CapacityFunction | None,
    frame: Frame,
    progress: Progress,
) -> Partitions:
    progress("Estimating settings", 0.0)
    require_room(frame, BYTES_PER_PIXEL)
    recipe = fit(frame)
    box = _occupied(frame, recipe.halo)
    # Filters run far quicker along memory, and NIfTI volumes come in the opposite order.
    block = frame.block(box, np.ascontiguousarray)
    progress("Finding edges", 0.1)
    fields = pixel_graph(recipe, block, capacity)
    join_vertices(recipe, block, fields)
    progress("Condensing the graph", 0.4)
    vertices = gather_vertices(recipe, block, fields)
    del fields

    progress("Building the cut tree", 0.6)
    table, borders = vertices.table, vertices.borders
    threshold = recipe.threshold
    tree = build_tree(len(table.size), borders.ends, borders.capacity, threshold)
    if len(table.size) > tree.node_count:
        table = table.merged(tree.node, tree.node_count)
        borders = borders.merged(tree.node, tree.node_count)
        relabel(vertices.vertex, np.append(tree.node, -1), out=vertices.vertex)

    progress("Ordering the cuts", 0.9)
    node = vertices.vertex
    if block.shape != frame.shape:
        node, table = np.full(frame.shape, -1, np.int32), table.moved(block.origin)
        node[box] = vertices.vertex
    return arrange(recipe, Nodes(table, borders, tree.arcs, tree.flows, block.step), node)


def _occupied(frame: Frame, halo: Sequence[int]) -> tuple[slice, ...]:
    """Return the box around the mask, with the halo that keeps the fields within it the same."""
    if "mask" not in frame.maps:
        return ()
    mask, box = frame.maps["mask"], []
    for axis, reach in enumerate(np.add(halo, 1 + FILL_REACH).tolist()):
        used = mask.any(axis=tuple(np.delete(np.arange(mask.ndim), axis)))
        box.append(slice(max(used.argmax() - reach, 0), len(used) - used[::-1].argmax() + reach))
    return tuple(box)
