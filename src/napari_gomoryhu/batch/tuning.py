"""Carry what was tuned on one image over to a batch."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import EXPECTED
from ..io.images import read
from ..io.kinds import MODEL_SUFFIX, RESULT_SUFFIX
from ..io.labels import write_labels
from ..io.paths import stem_of
from ..io.replay import with_line
from ..progress import Progress
from ..scan import Geometry, Scan
from ..segmentation import Segmentation
from ..settings.reading import Reading
from .plan import LABELS, NAME, Inputs, channel_names, plan
from .records import SUMMARY, Record, all_records
from .run import run_batch
from .task import Analysis

_MOST_LEVELS = 16


def run_tuned(
    analysis: Analysis,
    inputs: Inputs,
    folder: Path,
    overwrite: bool,
    masked: Scan | None = None,
    *,
    progress: Progress,
) -> list[Record]:
    """Write labels and a saved result for each image. All get the mask of the scan `masked`."""
    progress("Listing the images", 0.0)
    if masked:
        inputs = replace(inputs, maps={"mask": str(_kept_mask(masked, folder))})
    tasks = plan(analysis, inputs, folder, [LABELS, RESULT_SUFFIX[1:]])
    return run_batch(tasks, folder, overwrite=overwrite, progress=progress)


def resume(folder: Path, *, progress: Progress) -> list[Record]:
    """Do the images that a batch left unfinished or failed on, as it would have done them."""
    if left := [record for record in all_records(folder) if not record.finished]:
        run_batch([replace(r.task, outputs=r.asked) for r in left], folder, progress=progress)
    return all_records(folder)


def analysis_of(result: Segmentation, file: Path | None) -> Analysis:
    """Return a result's settings, line, filters, channel and level.

    Axes and a voxel size carry over only if they are not what its `file` says, as each image
    otherwise has its own.
    """
    scan = result.scan
    channels = scan.channel_names or ("",) * scan.all_channels.shape[-1]
    reading = {"channel": scan.channel, "channels": channels}
    return Analysis(
        result.method,
        with_line(result.settings, result).model_dump(),
        result.edits.state.filters.model_dump(exclude_defaults=True),
        Reading.of(**reading, **_departures(scan, file)).model_dump(exclude_none=True),
    )


def with_patterns(analysis: Analysis, patterns: Sequence[str]) -> tuple[Analysis, list[str]]:
    """Match channels that were layers of separate files, and so bear their names, to patterns.

    The patterns are returned in the layers' order, and the filters get the patterns' names.
    """
    tuned = analysis.reading["channels"]
    stems = {p: stem_of(p).replace(NAME, "*").replace("[", "[[]").lower() for p in patterns}
    fits = [[p for p in patterns if fnmatchcase(name.lower(), stems[p])] for name in tuned]
    ordered = [pattern for own in fits for pattern in own]
    if len(patterns) < 2 or not all(fits) or sorted(ordered) != sorted(patterns):
        return analysis, list(patterns)
    names = dict(zip(tuned, channel_names(ordered), strict=True))

    def renamed(column: str) -> str:
        old = next((name for name in tuned if column.endswith(f"_{name}")), None)
        return column.removesuffix(old) + names[old] if old else column

    filters = dict(analysis.filters)
    for side in filters.keys() & {"minimum", "maximum"}:
        filters[side] = {renamed(column): limit for column, limit in filters[side].items()}
    reading = analysis.reading | {"channels": list(names.values())}
    return replace(analysis, filters=filters, reading=reading), ordered


def with_model(analysis: Analysis, model: Any, folder: Path) -> Analysis:
    """Keep the model with the batch, under a name that changes when it learns more."""
    if not (path := folder / SUMMARY / f"{model.digest[:12]}{MODEL_SUFFIX}").exists():
        model.save(path)
    return replace(analysis, model=str(path))


def _kept_mask(scan: Scan, folder: Path) -> Path:
    """Keep a mask with the batch, named by its content. It is uncalibrated, to fit every field."""
    from dask.base import tokenize

    mask, axes = scan.maps["mask"], scan.geometry.axes
    if not (path := folder / SUMMARY / f"mask-{tokenize(mask, axes)[:12]}.labels.tif").exists():
        write_labels(path, mask != 0, Geometry(axes, (1.0,) * len(axes)), largest=1)
    return path


def _departures(scan: Scan, file: Path | None) -> dict[str, Any]:
    """Find the level and axes by which a file gives a scan, and any other voxel size."""
    geometry, source = scan.geometry, scan.geometry.source
    letters, coarse = source.axes or geometry.axes, max(source.downsample.values(), default=1) > 1
    with_channels = [letters[:n] + "C" + letters[n:] for n in range(len(letters) + 1)]
    choices = product((None, letters, *with_channels), range(1, _MOST_LEVELS) if coarse else [0])
    for axes, level in choices if file else ():
        with suppress(*EXPECTED), warnings.catch_warnings(action="ignore"):
            stated = read(file or "", series=source.series, level=level, axes=axes, lazy=True)
            if _lengths(stated) == _lengths(scan):
                size = _typed_size(geometry, stated.geometry)
                return {"axes": axes, "level": level or None, **size}
    if coarse:
        raise ValueError("That result is of a coarse level, which was not found in its file.")
    return {}


def _typed_size(geometry: Geometry, stated: Geometry) -> dict[str, Any]:
    """A layer that napari's own reader left uncalibrated says nothing about the voxel size."""
    steps = stated.step_along | geometry.step_along
    spacing = [steps[axis] for axis in stated.axes if axis != "T"]
    calibrated = geometry.unit or set(geometry.steps) != {1}
    same = geometry.unit == stated.unit and np.allclose(spacing, stated.spacing, atol=0)
    return {"spacing": spacing, "unit": geometry.unit} if calibrated and not same else {}


def _lengths(scan: Scan) -> dict[str, int]:
    return {axis: length for axis, length in scan.lengths.items() if length > 1}
