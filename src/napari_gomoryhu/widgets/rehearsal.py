"""Load or compile what the window needs to show a result, while the worker is busy with it."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from napari.layers import Labels, Points, Shapes
from superqt.utils import ensure_main_thread
from vispy.visuals import LineVisual

from ..regions.contours import trace
from ..regions.lookup import relabel

_THREAD = ThreadPoolExecutor(1, "gomoryhu rehearsal")


@cache
def rehearse_display() -> None:
    """Start, unless that was done before, and return at once."""
    _THREAD.submit(_libraries).add_done_callback(_labels)


def _libraries() -> None:
    relabel(np.zeros(1, np.int32), np.zeros(1, np.int32))
    Points()  # napari imports pandas for the first layer with features
    LineVisual(method="agg")  # each Labels layer has one, and the first fills a table of dashes


@ensure_main_thread
def _labels(_: object) -> None:
    """napari colours labels in a parallel kernel, which two threads must not enter at once."""
    Labels(np.zeros((2, 2), np.int32))
    _THREAD.submit(_contours)


def _contours() -> None:
    Shapes().add_paths([polygon.outer for polygon in trace(np.eye(3, dtype=np.int32))[1]])
