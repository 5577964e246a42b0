"""The calls that widgets make in the worker, which imports neither Qt nor napari for them."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...arrays import Floats, Ints
from ...methods.registry import METHODS
from ...methods.warm_up import compiling_ahead, tiny_scan
from ...progress import Progress, portion, silent
from ...runtime.wire import loaded
from ...scan import Scan
from ...settings.base import MethodSettings
from ...settings.segment import Preset, Settings


@dataclass(frozen=True)
class Outcome:
    """A method's result, the time it took, and the edge strength if it was asked for."""

    result: Any
    seconds: float
    edges: Floats | None = None


def run_method(
    scan: Scan,
    method: str,
    settings: MethodSettings,
    *,
    progress: Progress,
    edges: bool = False,
    load: bool = False,
    **options: Any,
) -> Outcome:
    """Run one of `METHODS`. With `load`, a lazy scan is read into memory first."""
    scan = loaded(scan) if load and scan.is_lazy else scan
    function, values = METHODS[method].function, dict(settings)
    start = time.perf_counter()
    with compiling_ahead(method, values.get("preset")):
        result = function(scan, progress=portion(progress, 0, 1 + edges), **values, **options)
    outcome = Outcome(result, time.perf_counter() - start)
    if not edges:
        return outcome
    from ...methods.segment.capacities import edge_strength

    progress("Drawing the edge strength", 0.5)
    try:
        return replace(outcome, edges=edge_strength(scan, **values))
    except MemoryError:
        warnings.warn("The edge-strength image does not fit in memory.", stacklevel=1)
        return outcome


def propose(scan: Scan, *, progress: Progress) -> Preset:
    from ...methods.segment.presets.suggest import suggest_preset

    with compiling_ahead("segment", "nuclei"):  # a run follows, and presets share most kernels
        return suggest_preset(scan)


def run_proposed(
    scan: Scan, method: str, settings: Settings, *, progress: Progress, **options: Any
) -> Outcome:
    """Like `run_method`, for a Run that is pressed before the proposal has arrived."""
    proposed = settings.model_copy(update={"preset": propose(scan, progress=progress)})
    used = Settings.of(**{name: value for name, value in proposed if proposed.uses(name)})
    return run_method(scan, method, used, progress=progress, **options)


def compare(scan: Scan, truth: Any, methods: Sequence[str], **options: Any) -> dict[str, Any]:
    from ...methods.comparison import compare_methods

    return compare_methods(scan, truth, methods, **options)


_prepared: list[Any] = []


def cut_scribbles(scan: Scan, settings: Any, seeds: Ints, *, progress: Progress) -> Ints | str:
    """Cut between scribbles, on a graph that is kept until a pixel or a setting changes.

    If the seeds will not do yet, return the sentence that says why.
    """
    from ...methods.seeded import SeededCut

    if not any(cut.settings == settings and _same(cut.scan, scan) for cut in _prepared):
        progress("Finding edges", 0.1)
        _prepared.clear()
        _prepared.append(SeededCut(scan, settings))
    try:
        return _prepared[0].solve(seeds).astype(seeds.dtype)
    except ValueError as error:
        return str(error)


def warm_up_views(*, progress: Progress = silent) -> None:
    """Make what the window makes of a result: its dendrogram, contours and table."""
    from ...hierarchy.dendrogram import Branches
    from ...measurement.contours import trace
    from ...measurement.regionprops import measure

    labels = np.eye(3, dtype=np.int32)
    Branches(np.zeros(2, np.int32))
    trace(labels)
    measure(labels, np.eye(3))


def warm_up_scribbles(*, progress: Progress) -> None:
    from ...methods.seeded import seeded_cut

    scan = tiny_scan()
    seeds = np.zeros(scan.shape, np.uint8)
    seeds[0, :3] = 1, 2, 3
    for vertices in ("pixels", "basins"):
        seeded_cut(scan, seeds, vertices=vertices, progress=progress)


def forget_scribbles(*, progress: Progress) -> None:
    _prepared.clear()


def _same(old: Scan, new: Scan) -> bool:
    if old.geometry != new.geometry or old.maps.keys() != new.maps.keys():
        return False
    pairs = [(old.pixels, new.pixels), *((old.maps[name], new.maps[name]) for name in old.maps)]
    return all(_same_array(*pair) for pair in pairs)


def _same_array(old: Any, new: Any) -> bool:
    if type(old) is not type(new) or old.dtype != new.dtype:
        return False
    if not isinstance(old, np.ndarray):
        return bool(old.name == new.name)
    bits = f"u{old.itemsize}" if old.itemsize <= 8 else old.dtype  # so that NaN equals itself
    return np.array_equal(old.view(bits), new.view(bits))
