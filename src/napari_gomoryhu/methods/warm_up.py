"""Compile a method's kernels ahead of the run that needs them.

The run compiles its kernels first to last. Meanwhile other processes compile them last to first,
until the two meet. To learn which they are, each rehearses the method on a tiny image, as plain
Python.
"""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np

from ..hierarchy.dendrogram import Branches
from ..runtime.jit import elsewhere, interpreting, on_compile
from ..runtime.kernels import can_cache
from ..runtime.threads import thread_count
from ..scan import Scan
from ..segmentation import Segmentation, labels_of
from .registry import METHODS

# Each process imports and rehearses for itself, so more of them gain little.
_MAX_PROCESSES = 4
_processes: list[Any] = []


def compiling_ahead(method: str, preset: str | None = None) -> AbstractContextManager[object]:
    """Around a run of one of `METHODS`: once a kernel has to be compiled, idle cores join in.

    They finish their share after the block too, since the next run is likely to need it.
    """

    @cache
    def recruit() -> None:
        if can_cache() and all(process.poll() is not None for process in _processes):
            count = min(thread_count(), _MAX_PROCESSES) - 1
            job = _compile_backwards, method, preset or ""
            _processes[:] = [elsewhere(*job, str(turn), str(count)) for turn in range(count)]

    return on_compile(recruit)


def tiny_scan(ndim: int = 2) -> Scan:
    """Return a tiny image of noisy blobs, on which a method compiles or loads its kernels."""
    shape = (32, 32) if ndim == 2 else (20, 20, 20)
    at = np.indices(shape)
    # The blobs touch, so that there are cuts to find, and leave some background.
    blobs = abs(np.sin(at / 3).prod(axis=0)) ** 0.3 * (at.max(axis=0) < 0.6 * shape[0])
    noise = np.random.default_rng(0).normal(0, 4, shape)
    return Scan.of((30 + 180 * blobs + noise).clip(0).astype(np.uint8))


def _compile_backwards(method: str, preset: str, turn: str, count: str) -> None:
    for kernel, signature in _rehearse(method, preset)[::-1][int(turn) :: int(count)]:
        kernel.compile(signature)


def _rehearse(method: str, preset: str) -> list[tuple[Any, Any]]:
    """List the kernels that a method calls, in order, with their signatures."""
    with interpreting() as needed:
        result = METHODS[method].function(tiny_scan(), **{"preset": preset} if preset else {})
        labels_of(result)
        if isinstance(result, Segmentation):  # the window shows its dendrogram at once
            Branches(result.hierarchy.parent)
    return needed
