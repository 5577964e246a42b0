"""The first result after installing, when no kernel is compiled yet. It needs a display."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import napari_gomoryhu as gh
from napari_gomoryhu.widgets.demo import open_demo

from .harness import Row, command, seconds

_WINDOWS = {
    "widget": "First widget, from opening it in a running napari",
    "proposed": "The same with the image open and the preset left to the widget",
    "demo": "First demo, from before napari starts",
}


def rows(data: Path | None) -> Iterator[Row]:
    for preset in ("general", "nuclei"):
        with tempfile.TemporaryDirectory() as folder:
            shutil.copy(gh.sample_path("nuclei"), Path(folder, "in.tif"))
            arguments = f"segment in.tif out.tif --preset {preset}"
            run = partial(command, arguments, Path(folder), _caching_in(folder))
            yield Row(f"First `gomoryhu segment`, preset `{preset}`", seconds(run, repeats=1))
    for route, what in _WINDOWS.items():
        with tempfile.TemporaryDirectory() as folder:
            line = [sys.executable, "-m", __name__, route]
            report = subprocess.check_output(line, env=_caching_in(folder))
        shown, outlined, stall = map(float, report.split())
        yield Row(f"{what} to labels and dendrogram", shown)
        yield Row(f"{what} to contours", outlined)
        yield Row("Longest stall after Run", stall)


def _caching_in(folder: str) -> dict[str, str]:
    """This hides napari's own compiled kernels too."""
    return os.environ | {"NUMBA_CACHE_DIR": folder}


def _press_run(route: str) -> tuple[float, Any]:
    """Return when the user began to wait, and the widget."""
    if route == "demo":
        return time.perf_counter(), open_demo()
    import napari

    viewer = napari.Viewer()
    if route == "widget":
        return time.perf_counter(), open_demo(viewer)
    viewer.open_sample("napari-gomoryhu", "nuclei")
    start = time.perf_counter()
    _, widget = viewer.window.add_plugin_dock_widget("napari-gomoryhu", "Segment")
    widget.run()
    return start, widget


def _time_window(route: str) -> tuple[float, float, float]:
    start, widget = _press_run(route)

    from napari_gomoryhu.widgets.layers import contours

    from .window import spin

    _, running = spin(lambda: "regions" in widget.status.text() or not widget.busy)
    shown = time.perf_counter() - start
    _, waiting = spin(lambda: not widget.busy)
    outlines = contours.outlines_of(widget.viewer.layers.selection.active)
    assert outlines, widget.status.text()
    _, outlining = spin(lambda: outlines.settled)
    return shown, time.perf_counter() - start, max(running, waiting, outlining)


if __name__ == "__main__":
    print(*_time_window(sys.argv[1]))
