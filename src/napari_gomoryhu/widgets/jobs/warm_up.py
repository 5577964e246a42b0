"""Load or compile what the window needs to show a result, while the worker is busy with it."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from importlib import import_module

import numpy as np
import psutil
from napari.layers import Labels, Shapes
from napari.utils.colormap_backend import ColormapBackend, set_backend
from superqt.utils import ensure_main_thread
from vispy.visuals import LineVisual

from ...runtime.jit import elsewhere, is_compiled
from .tasks import warm_up_views
from .worker import Job

_THREAD = ThreadPoolExecutor(1, "gomoryhu warm-up")
_BELOW_NORMAL = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10)


@cache
def warm_up_display() -> Future[None]:
    """Start, unless that was done before, and return at once. It ends when outlines can be made."""
    ended: Future[None] = Future()

    @ensure_main_thread
    def go_on(has_views: Future[bool]) -> None:
        # napari colours labels in a parallel kernel, which two threads must not enter at once.
        # Looking for it starts numba's compiler, which can wait while ours are missing too.
        if not (has_views.result() and is_compiled(_labels)):
            usual = set_backend(ColormapBackend.pure_python)  # the same colours, by NumPy
            later = threading.Thread(target=_compile_layers, args=[usual], daemon=True)
            ended.add_done_callback(lambda _: later.start())
        if has_views.result():
            ended.set_result(None)
        else:  # compiling here would hold the GIL for a second
            Job(partial(warm_up_views), background=True).start().finished.connect(load_views)

    def load_views() -> None:
        _THREAD.submit(warm_up_views).add_done_callback(lambda _: ended.set_result(None))

    _THREAD.submit(_libraries)
    _THREAD.submit(is_compiled, warm_up_views).add_done_callback(go_on)
    return ended


def _libraries() -> None:
    """Make no layer here: the first one builds napari's units, which is not safe in a thread."""
    import_module("pandas")  # napari would, for the first layer with features
    LineVisual(method="agg")  # each Labels layer has one, and the first fills a table of dashes


def _compile_layers(backend: ColormapBackend) -> None:
    """Compile napari's own kernels in another process, and then colour with them again."""
    process = elsewhere(_layers)
    with suppress(psutil.Error):
        psutil.Process(process.pid).nice(_BELOW_NORMAL)  # the user's runs come first
    process.wait()
    set_backend(backend)


def _labels() -> None:
    Labels(np.zeros((2, 2), np.int32))


def _layers() -> None:
    _labels()
    Shapes()
