"""The review queue: how soon the next doubt comes, and how much of the error the answers remove."""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import tifffile

import napari_gomoryhu as gh
from napari_gomoryhu.arrays import Array, Bools, Ints
from napari_gomoryhu.settings.segment import Preset
from napari_gomoryhu.widgets.workbench.previews import Preview

from . import inputs
from .harness import Row

_ANSWERS = 20
# None of these images is used to fit the weights.
_SETS: dict[str, tuple[str, Preset]] = {
    "fields of cultured nuclei": ("nuclei2d/*", "nuclei"),
    "EM sections": ("membranes2d/isbi12_z?[39]", "membranes"),
}


def rows(data: Path | None) -> Iterator[Row]:
    next(gh.segment(inputs.nuclei(128, 128), "nuclei").doubts())
    result = gh.segment(inputs.nuclei(2048, 2048), "nuclei")
    queue, times, start = result.doubts(), [], time.perf_counter()
    early = next(filter(None, (queue.so_far() for _ in queue.prepare())))
    Preview(result, early).pictures()
    first = time.perf_counter() - start
    for doubt in islice(queue, _ANSWERS):
        Preview(result, doubt).pictures()
        times.append(time.perf_counter() - start)
        start = time.perf_counter()
        doubt.accept()
    yield Row(f"First doubt's pictures, 4 megapixels, {result.k:,} nuclei", first)
    yield Row("The whole search", times[0])
    yield Row("From a yes to the next doubt's pictures, median", 1000 * np.median(times[1:]), "ms")
    yield Row("The same, slowest", 1000 * max(times[1:]), "ms")

    for name, (pattern, preset) in _SETS.items() if data else ():
        paths = sorted(data.glob(f"{pattern}.image.tif"))  # type: ignore[union-attr]
        if paths:
            before, after = np.mean([_reviewed_file(path, preset) for path in paths], axis=0)
            what = f"Error removed, {len(paths)} {name}, F1 {before:.3f} to {after:.3f}"
            yield Row(what, 100 * (after - before) / (1 - before), "%")


def _reviewed_file(path: Path, preset: Preset) -> tuple[float, float]:
    truth = tifffile.imread(str(path).replace(".image.", ".truth."))
    scored = truth > 0 if preset == "membranes" else True
    return reviewed(gh.segment(tifffile.imread(path), preset), truth, scored)


def reviewed(
    result: gh.Segmentation, truth: Ints, scored: Bools | bool = True
) -> tuple[float, float]:
    """Return F1 before and after one answer for every four objects, yes if it raises the score."""
    first = best = _f1(truth, result.labels() * scored)
    for doubt in islice(result.doubts(), len(np.unique(truth)) // 4):
        doubt.accept()
        if (score := _f1(truth, result.labels() * scored)) > best:
            best = score
        else:
            result.edits.undo()
            doubt.reject()
    return first, best


def _f1(truth: Array, labels: Ints) -> float:
    return float(gh.compare(labels, truth)["object_f1"])
