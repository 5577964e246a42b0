"""How long the workbench takes to answer, before napari repaints. It needs a display."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import napari_gomoryhu as gh

from . import inputs
from .harness import Row

_REPEATS = 9


def rows(data: Path | None) -> Iterator[Row]:
    import napari

    from napari_gomoryhu.widgets.workbench import open_workbench

    results = {
        "4 megapixels": lambda: gh.segment(inputs.photograph(2048), "paper", min_size=0),
        "whole brain": lambda: gh.segment(inputs.brain(), "mri"),
    }
    viewer = napari.Viewer()
    try:
        bench = open_workbench(viewer)
        for name, segment in results.items():
            result = segment()
            viewer.layers.clear()
            viewer.add_labels(result.labels(), metadata={"gomoryhu": result})
            for action, milliseconds in _actions(bench):
                yield Row(f"{action}, {name}, {result.max_k:,} leaves", milliseconds, "ms")
    finally:
        viewer.close()


def _actions(bench: Any) -> Iterator[tuple[str, float]]:
    session, slider = bench.session, bench.tree.slider
    stops = np.linspace(1, slider.maximum(), _REPEATS + 1).astype(int).tolist()
    yield "Slider step", _median(slider.setValue, stops)
    yield "Drawing the dendrogram", _median(lambda _: bench.dendrogram.grab(), stops)

    session.result.k = session.result.max_k // 4
    middle = session.layer.data[(*bench.viewer.dims.current_step[:-2], ...)]
    labels, sizes = np.unique(middle[middle > 0], return_counts=True)
    largest = labels[np.argsort(-sizes)[: 2 * _REPEATS]].tolist()
    yield "Hover on a large region", _median(session.hover_region, largest)
    yield "Split", _median(session.edits.split, largest)
    yield "Undo", _median(lambda _: session.edits.undo(), stops[: len(session.edits)])
    yield "Merge up", _median(session.edits.merge_up, largest, session.edits.undo)


def _median(
    call: Callable[[Any], object], values: Iterable[Any], reset: Callable[[], object] = bool
) -> float:
    """Time a call on each value but the first, which warms up, and any that it refuses."""
    from qtpy.QtWidgets import QApplication

    times = []
    for value in values:
        QApplication.processEvents()
        with suppress(ValueError):
            start = time.perf_counter()
            call(value)
            times.append(time.perf_counter() - start)
            reset()
    return 1000 * float(np.median(times[1:]))
