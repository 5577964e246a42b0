"""The widgets in a real window: time to a result, stalls, cancelling and scribbling.

It needs a display; `xvfb-run` will do, but then every repaint is in software.
"""

import time
from collections.abc import Iterator
from pathlib import Path

import napari
import numpy as np
import psutil

from napari_gomoryhu.arrays import Array
from napari_gomoryhu.widgets.jobs.worker import WORKER
from napari_gomoryhu.widgets.layers import contours

from . import inputs
from .harness import Row
from .window import close_docks, open_widget, press, spin


def rows(data: Path | None) -> Iterator[Row]:
    viewer = napari.Viewer()
    for name, image, preset in (
        ("4 megapixels", inputs.nuclei(2048, 2048), "nuclei"),
        ("a whole brain", inputs.brain(), "mri"),
    ):
        viewer.add_image(image)
        yield from _segmenting(viewer, name, preset)
        yield from _scribbling(viewer, name, image)
        viewer.layers.clear()
    viewer.close()


def _segmenting(viewer: napari.Viewer, name: str, preset: str) -> Iterator[Row]:
    widget = open_widget(viewer, "Segment")
    widget.form["preset"].value = preset
    spin(lambda: not widget.warming)
    press(widget.run_button)
    working, stall = spin(lambda: not widget.job)
    showing, adding = spin(lambda: not widget.busy)
    outlines = contours.outlines_of(viewer.layers.selection.active)
    assert outlines, widget.status.text()
    _, outlining = spin(lambda: outlines.settled)
    yield Row(f"Run to labels and dendrogram, {name}", working + showing)
    yield Row(f"Longest stall while sending, running and receiving, {name}", stall)
    yield Row(f"Longest stall while napari adds the layers and the dock, {name}", adding)
    yield Row(f"Longest stall while the contours are drawn, {name}", outlining)

    press(widget.run_button)
    under_way = time.perf_counter() + 0.1
    spin(lambda: time.perf_counter() > under_way)
    assert widget.job, "The run ended too soon to be cancelled."
    worker = psutil.Process(WORKER.child.process.pid)
    press(widget.run_button)
    yield Row(f"Cancel until the worker is gone, {name}", spin(lambda: not worker.is_running())[0])
    spin(lambda: not widget.warming)
    close_docks(viewer)
    del viewer.layers[1:]


def _scribbling(viewer: napari.Viewer, name: str, image: Array) -> Iterator[Row]:
    widget = open_widget(viewer, "Scribbles")
    press(widget.run_button)
    yield Row(f"Preparing for scribbles, {name}", spin(lambda: widget.settled)[0])
    plane = (len(image) // 2,) * (image.ndim - 2)
    ranked = np.argsort(image[plane], axis=None, kind="stable")
    rng, times = np.random.default_rng(0), []
    for stroke in range(12):
        label = 1 + stroke % 2
        among = ranked[-len(ranked) // 20 :] if label == 1 else ranked[: len(ranked) // 2]
        pixel = np.unravel_index(rng.choice(among), image[plane].shape)
        widget.seeds.value.paint((*plane, *pixel), label)
        times.append(spin(lambda: widget.settled)[0])
    assert widget.result is not None, widget.status.text()
    yield Row(f"Stroke to updated result, median of 10, {name}", float(np.median(times[2:])))
    viewer.window.remove_dock_widget(widget)
