"""Load or compile what the window needs to show a result, while the worker is busy with it."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib import import_module

import numpy as np
import psutil
from napari.layers import Labels, Shapes
from napari.utils.colormap_backend import ColormapBackend, set_backend
from superqt.utils import ensure_main_thread
from vispy.visuals import LineVisual

from ...runtime.jit import elsewhere, is_compiled
from .tasks import warm_up_outlines

_THREAD = ThreadPoolExecutor(1, "gomoryhu warm-up")
_BELOW_NORMAL = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10)


@cache
def warm_up_display() -> Future[None]:
    """Start, unless that was done before, and return at once. It ends when outlines can be made."""
    ended: Future[None] = Future()

    @ensure_main_thread
    def go_on(_: object) -> None:
        # napari colours labels in a parallel kernel, which two threads must not enter at once.
        has_labels = is_compiled(_labels)
        _THREAD.submit(_outlines).add_done_callback(lambda _: ended.set_result(None))
        if not has_labels:  # NumPy gives the same colours meanwhile
            usual = set_backend(ColormapBackend.pure_python)
            _THREAD.submit(_compile, _layers).add_done_callback(lambda _: set_backend(usual))

    _THREAD.submit(_libraries).add_done_callback(go_on)
    return ended


def _libraries() -> None:
    """Make no layer here: the first one builds napari's units, which is not safe in a thread."""
    import_module("pandas")  # napari would, for the first layer with features
    LineVisual(method="agg")  # each Labels layer has one, and the first fills a table of dashes


def _outlines() -> None:
    if not is_compiled(warm_up_outlines):
        _compile(warm_up_outlines)
        warm_up_outlines()


def _compile(function: Callable[[], None]) -> None:
    """Compile in another process: here it would hold Numba's lock and the GIL for seconds."""
    with elsewhere(function) as process:
        with suppress(psutil.Error):
            psutil.Process(process.pid).nice(_BELOW_NORMAL)  # the result comes first
        process.wait()


def _labels() -> None:
    Labels(np.zeros((2, 2), np.int32))


def _layers() -> None:
    _labels()
    Shapes()
