"""Segmentation by an exact Gomory-Hu cut tree (Wu and Leahy, 1993)."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ...filters.thinning import reading_once
from ...progress import Progress, silent
from ...scan import Frame
from ...segmentation import Partitions, Segmentation
from ...settings.docstrings import documented
from ...settings.segment import Preset, Settings
from ..frames import as_scan, segment_frames
from .options import read_options
from .priors import CapacityFunction
from .recipe import RecipeMaker, fit_recipe, without_preset_fill
from .whole import fits_whole, solve_whole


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
        The number of local processes for the tiles, counting this one, or the address of a Dask
        scheduler. By default a `dask.distributed` client if there is one, and else every core.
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
    >>> import numpy as np
    >>> halves = np.repeat([[0, 0, 0, 200, 200]], 4, axis=0).astype(np.uint8)
    >>> segment(halves, "paper", min_size=0).labels(k=2)[0].tolist()
    [1, 1, 1, 2, 2]
    """
    priors = {"boundary": boundary, "probability": probability}
    scan = as_scan(image, mask, spacing, channel_axis, channel, axes, **priors)
    scan, chosen, model = read_options(scan, preset, model, settings)
    chosen.warn_of_ignored()
    fit = partial(fit_recipe, settings=chosen, model=model)

    def run(solve: Callable[[Frame, Progress], Partitions]) -> Segmentation:
        def solve_frame(frame: Frame, say: Progress) -> Partitions:
            with reading_once():
                return solve(without_preset_fill(frame, chosen), say)

        result = segment_frames(scan, "segment", chosen, solve_frame, progress)
        if chosen.k is not None:  # K suits one image, but its height carries over to others
            result.settings = result.settings.filled(height=result.height)
        return result

    if tile is None and not scheduler and not scan.is_lazy and fits_whole(scan, chosen.slicewise):
        return run(partial(solve_whole, fit, capacity))

    from .tiled.solve import solve_in_tiles
    from .tiled.store import require_disk
    from .tiled.workers import Workers

    require_disk(scan.shape, work_dir)
    with Workers(workers, scheduler) as pool:
        pool.expect(next(scan.frames(chosen.slicewise))[1].shape)
        return run(partial(solve_in_tiles, fit, capacity, tile, work_dir, pool))
