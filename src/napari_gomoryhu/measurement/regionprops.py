"""The table of any label image."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..progress import Progress, silent
from ..scan import Scan
from ..scan.axes import require_not_colours
from ..settings.docstrings import documented
from ..settings.filters import Filters
from ..settings.segment import Stain
from .channels import Channels
from .columns import Columns, add_measurements, basic_columns
from .filtering import kept_rows
from .metrics import whole_numbers
from .regions import Regions
from .statistics import Grid, Statistics


@documented()
def measure(
    labels: Any,
    image: Any = None,
    *,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    axes: str | None = None,
    channel_names: Sequence[str] | None = None,
    nuclei: Any = None,
    stain: Stain = "none",
    filters: Filters | None = None,
    progress: Progress = silent,
) -> dict[str, Array]:
    """Measure the size, shape and intensities of every region of a label image.

    Dask and Zarr arrays are read block by block. Intensities leave out pixels that are not finite.

    Parameters
    ----------
    labels : array or Scan
        Whole numbers, from any tool. 0 is background.
    image : array or Scan, optional
        The image on the same grid. A `Scan` from `read` knows its axes, units and channel names.
    spacing : sequence of float, optional
        Voxel size along each spatial axis, in array order.
    channel_axis : int, optional
        The axis of the image that holds colours or channels.
    axes : str, optional
        A letter of T, C, Z, Y or X for each axis of the image, or without one, of the labels.
    channel_names : sequence of str, optional
        What to call the channels in the names of columns. By default they are numbered.
    nuclei : array, optional
        Not 0 within the nuclei. Each region's nucleus and cytoplasm are then measured too.
    stain : {"none", "H&E", "H-DAB"}
        Also measure the optical density of these stains, in a bright-field colour image.
    filters : Filters, optional
        Leave out the regions that fail them.
    {progress}

    Returns
    -------
    dict of str to array
        The columns of `Segmentation.measure`, but for `parent`, `flow` and `class`. There is a row
        for each label, and in a time series for each time point that has it.

    References
    ----------
    D. Legland, K. Kieu and M.-F. Devaux, Image Analysis and Stereology 26(2), 2007, for perimeter
    and surface area by Crofton's formula.

    Examples
    --------
    >>> table = measure(np.array([[7, 7], [0, 9]]), np.array([[1, 2], [3, 4]]), spacing=(2, 2))
    >>> [table[name].tolist() for name in ("label", "size", "total_intensity")]
    [[7, 9], [8.0, 4.0], [3.0, 4.0]]
    """
    scan = Scan.of(
        labels if image is None else image,
        axes=axes,
        channel_axis=channel_axis,
        channel_names=channel_names,
        spacing=spacing,
    )
    described = isinstance(image, Scan) or any(x is not None for x in (axes, channel_axis, spacing))
    if not (described or isinstance(labels, Scan)):
        require_not_colours(scan.shape)
    if isinstance(labels, Scan):
        bare = spacing is None and not isinstance(image, Scan)
        if bare and (labels.shape, labels.geometry.axes) == (scan.shape, scan.geometry.axes):
            scan = replace(scan, geometry=labels.geometry)
        labels = labels.pixels[..., 0]
    if np.ndim(labels) < len(scan.shape) - ("T" in scan.geometry.axes):
        raise ValueError(
            f"The labels have shape {np.shape(labels)}, but the image has shape {scan.shape}. "
            "If one of its axes holds channels, pass channel_axis."
        )
    maps = Scan.of(scan, labels=labels, nuclei=nuclei).maps
    channels = None if image is None else Channels(scan, stain)
    grid = Grid(scan.shape, scan.geometry)
    chunked = (
        x.chunksize for x in (maps["labels"], scan.pixels[..., 0]) if hasattr(x, "chunksize")
    )
    blocks, parts = list(grid.blocks(next(chunked, None))), []
    for index, block in enumerate(blocks):
        progress("Measuring", index / len(blocks))
        wide = grid.with_neighbours(block)
        ids = whole_numbers(maps["labels"][wide], "labels")
        inner = None if nuclei is None else np.asarray(maps["nuclei"][wide]) != 0
        parts.append(
            Statistics.of(grid, block, ids, inner, channels.read(block) if channels else [])
        )
    columns = _columns(Statistics.concatenate(parts), grid, channels, nuclei is not None)
    return dict(columns.rows(kept_rows(columns, Filters.of(**dict(filters or {})), scan.geometry)))


def _columns(parts: Statistics, grid: Grid, channels: Channels | None, nuclei: bool) -> Columns:
    names, rank = np.unique(parts.label, return_inverse=True)
    keys, row = np.unique(rank * grid.frames + parts.time, return_inverse=True)
    regions, geometry = Regions(parts, row, len(keys), grid), grid.geometry
    rank, time = np.divmod(keys, grid.frames)
    centre = regions.centre[:, -len(geometry.axes.replace("T", "")) :]
    if grid.time_axis >= 0:
        centre = np.insert(centre, grid.time_axis, time, axis=1)
    label = names[rank].astype(names.dtype if names.dtype.kind in "iu" else np.int64)
    means = regions.mean[:, : channels.count if channels else 0]
    columns = Columns(basic_columns(label, regions.pixels, centre, means, geometry))
    add_measurements(
        columns, lambda: (parts, row), grid, channels.names if channels else [], nuclei
    )
    return columns
