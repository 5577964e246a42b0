"""Run several methods on one image, and tabulate their scores and times."""

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from ..arrays import Array, Ints
from ..measurement.metrics import SCORES, checked_truth, compare
from ..progress import Progress, portion, silent
from ..scan import Geometry, Scan
from ..segmentation import labels_of
from ..settings.docstrings import documented
from ..settings.segment import Preset
from .frames import as_scan
from .parts import connected_parts
from .registry import METHODS

PRESETS: tuple[str, ...] = get_args(Preset)
CHOICES = (*PRESETS, *(name for name, method in METHODS.items() if method.compared))
"""What can be compared: each preset of `segment`, and each other method."""

_TRIAL_PIXELS = 2**15
# Against a binary mask of many objects, all that these presets find counts as one foreground.
_FINDING_OBJECTS = ("nuclei", "cells")


@documented()
def compare_methods(
    image: Any,
    truth: Any,
    methods: Iterable[str] | Mapping[str, Mapping[str, Any]] = CHOICES,
    *,
    mask: Any = None,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    channel: int | None = None,
    axes: str | None = None,
    slicewise: bool = False,
    progress: Progress = silent,
    **maps: Any,
) -> dict[str, Array]:
    """Run each method on the image and score its default labels against the truth.

    If the truth marks objects and not classes, each method is scored on the connected parts of
    its labels, so that a threshold can find objects too. Only pixels within the mask count.

    Parameters
    ----------
    {image}
    truth : array of int
        The reference labels.
    methods : iterable or mapping, optional
        Names of presets and methods, or a mapping from them to their settings. By default all.
    {axes}
    slicewise : bool
        Treat each slice of a stack as an image of its own.
    {progress}
    **maps
        `boundary` and `probability`, as for `segment`.

    Returns
    -------
    dict of arrays
        A row for each method: `method`, `regions`, `seconds`, the scores of `compare`, and
        `error`. A method that fails has NaN for its figures and the reason in `error`.
    """
    chosen = _chosen(methods)
    scan = as_scan(image, mask, spacing, channel_axis, channel, axes, **maps)
    mask = scan.maps.get("mask")
    truth = checked_truth(truth, scan.shape, mask)
    marks_objects = _marks_objects(truth, scan.geometry)
    is_foreground = not marks_objects and np.ptp(truth[truth != 0].astype(float)) == 0

    rows = []
    for index, (name, settings) in enumerate(chosen.items()):
        report = _Reporter(portion(progress, index, len(chosen)))
        report(f"Preparing {name}", 0.0)
        row: dict[str, Any] = dict.fromkeys(["method", "regions", "seconds", *SCORES], np.nan)
        try:
            labels, seconds = _timed(name, scan, {"slicewise": slicewise, **settings}, report)
            if marks_objects:
                labels = connected_parts(labels, scan.geometry)
            merged = is_foreground and name in _FINDING_OBJECTS
            row |= compare(labels > 0 if merged else labels, truth, mask=mask)
            regions = np.count_nonzero(np.bincount(labels.ravel())[1:])
            row |= {"regions": regions, "seconds": seconds, "error": ""}
        except Exception as error:  # one failure must not lose the other methods' results
            if report.cancelled:
                raise
            row["error"] = str(error) or type(error).__name__
        rows.append(row | {"method": name})
    return {column: np.array([row[column] for row in rows]) for column in rows[0]}


def run_method(name: str, image: Any, **options: Any) -> Ints:
    """Return the default labels of one of `CHOICES`."""
    if name in PRESETS:
        name, options = "segment", {**options, "preset": name}
    return np.asarray(labels_of(METHODS[name].function(image, **options)))


@dataclass
class _Reporter:
    """Notes when `progress` raises, which cancels the comparison and is no method's failure."""

    progress: Progress
    cancelled: bool = False

    def __call__(self, stage: str, done: float) -> None:
        self.cancelled = True
        self.progress(stage, done)
        self.cancelled = False


def _chosen(methods: Iterable[str]) -> Mapping[str, Mapping[str, Any]]:
    names = [methods] if isinstance(methods, str) else list(methods)
    unknown = [name for name in names if name not in (*CHOICES, *METHODS)]
    if unknown or not names:
        fault = f"There is no method {unknown[0]!r}" if unknown else "No method is chosen"
        raise ValueError(f"{fault}. Choose from {', '.join(CHOICES)}.")
    return methods if isinstance(methods, Mapping) else {name: {} for name in names}


def _marks_objects(truth: Array, geometry: Geometry) -> bool:
    """Tell objects, which are mostly in one piece each, from classes such as grey matter."""
    windows = (window.slices for window, _ in Scan(truth[..., None], geometry).frames())
    fullest = max((truth[window] for window in windows), key=np.count_nonzero).astype(np.int64)
    part = connected_parts(fullest, geometry)
    owner = np.zeros(part.max() + 1, np.int64)
    owner[part] = fullest
    return bool(np.mean(np.unique(owner[1:], return_counts=True)[1] == 1) > 0.5)


def _timed(
    name: str, scan: Scan, settings: Mapping[str, Any], progress: Progress
) -> tuple[Ints, float]:
    """Run a method after a trial on a crop, so that imports and compiling are not timed."""
    with suppress(ValueError):  # a crop may be too plain for settings that suit the whole
        run_method(name, _centre(scan), **settings)
    start = time.perf_counter()
    labels = run_method(name, scan, progress=progress, **settings)
    return labels, time.perf_counter() - start


def _centre(scan: Scan) -> Scan:
    """Crop one time point round its middle. The mask is dropped, as it may be empty there."""
    lengths = [1 if a == "T" else n for a, n in scan.lengths.items()]
    side = round(_TRIAL_PIXELS ** (1 / max(sum(n > 1 for n in lengths), 1)))
    kept = [min(length, side) for length in lengths]
    window = tuple(slice((n - k) // 2, (n + k) // 2) for n, k in zip(scan.shape, kept, strict=True))
    crop = scan.cropped(window)
    maps = {name: values for name, values in crop.maps.items() if name != "mask"}
    return replace(crop, pixels=crop.pixels.copy(), maps=maps)
