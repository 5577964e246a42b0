"""Use every core on one image, with the same result for any number of cores.

Kernels and NumPy's loops release the interpreter lock, so plain threads run them side by side.
Numba's `parallel=True` would take several times as long to compile, and does not survive a fork.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from math import prod
from operator import call
from typing import Any, TypeVar

import numpy as np

from ..arrays import Array

Item = TypeVar("Item")
Value = TypeVar("Value")

# A few float32 arrays of this size fit in a core's own cache.
_SLAB_PIXELS = 2**16
# On fewer slabs of that size, a simple pass gains less than it costs to wake a thread and to share
# the interpreter lock with it.
_WORTH_THREADS = 8
# A slab is at least this many times as thick as its overlap with the next.
_REACHES = 8

# glibc returns freed memory to the system above twice the largest block that it has freed, up to
# 32 MiB (see mallopt(3)). Until then, faulting each slab's arrays in again doubles the time.
np.empty(30 * 2**20, np.uint8)


_limit: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """Return how many threads may work on one image."""
    return min(_limit.get() or _cores(), _cores())


@contextmanager
def at_most(threads: int | None) -> Iterator[None]:
    """Lower the number of threads for the calls within the block."""
    token = _limit.set(threads)
    try:
        yield
    finally:
        _limit.reset(token)


def slabs(shape: Sequence[int], thinnest: int = 1) -> list[slice]:
    """Divide the first axis evenly. Only the shape decides how, so sums over slabs repeat."""
    # A power of two shares out evenly among the usual numbers of cores.
    count = max(min(2 ** (prod(shape) // (2 * _SLAB_PIXELS)).bit_length(), shape[0] // thinnest), 1)
    return [slice(shape[0] * n // count, shape[0] * (n + 1) // count) for n in range(count)]


def over_slabs(function: Callable[[slice], Value], shape: Sequence[int]) -> list[Value]:
    """Call `function` with each of the `slabs` of an array, and return its values in order."""
    parts = slabs(shape)
    return in_threads(function, parts) if _is_large(prod(shape)) else list(map(function, parts))


def fill_slabs(
    out: Array, function: Callable[[slice], Array], axis: int = 0, reach: int = 0
) -> Array:
    """Fill `out` with the values of `function`, which takes a slice of `axis`. Returns `out`.

    A value may depend on pixels up to `reach` away, so the slices overlap by that much.
    """
    before = (slice(None),) * axis

    def fill(rows: slice) -> None:
        start = max(rows.start - reach, 0)
        own = slice(rows.start - start, rows.stop - start)
        out[*before, rows] = function(slice(start, rows.stop + reach))[*before, own]

    in_threads(fill, slabs(out.shape[axis:], thinnest=_REACHES * reach or 1))
    return out


def together(jobs: Sequence[Callable[[], Any]], pixels: int) -> list[Any]:
    """Return the values of independent jobs, side by side if their image has enough `pixels`."""
    return in_threads(call, jobs) if len(slabs([pixels])) > 1 else [job() for job in jobs]


def in_threads(function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """Return `[function(item) for item in items]`, computed on all cores.

    The caller works too, and waits only for threads that have begun, so calls may nest.
    """
    waiting = deque(enumerate(items))
    if len(waiting) < 2 or thread_count() == 1:
        return [function(item) for _, item in waiting]
    values: list[Any] = [None] * len(waiting)
    errors: dict[int, Exception] = {}

    def work() -> None:
        with suppress(IndexError):  # nothing is left
            while not errors:
                place, item = waiting.popleft()
                try:
                    values[place] = function(item)
                except Exception as error:
                    errors[place] = error

    helpers: list[Future[None]] = []
    try:
        with suppress(RuntimeError):  # no thread starts while Python exits
            for _ in range(min(thread_count(), len(values)) - 1):
                helpers.append(_pool().submit(copy_context().run, work))
        work()
    finally:
        waiting.clear()
        wait(begun := [helper for helper in helpers if not helper.cancel()])
    for helper in begun:
        helper.result()
    if errors:
        raise errors[min(errors)]  # the one that a single thread would meet
    return values


def _is_large(pixels: int) -> bool:
    return pixels >= _WORTH_THREADS * _SLAB_PIXELS


@cache
def _cores() -> int:
    """Return the cores that this process may use, but at most `OMP_NUM_THREADS`.

    Dask, joblib, Snakemake and our own workers set that variable to a process's share of the cores.
    """
    from loky import cpu_count  # it heeds CPU affinity and the limits of containers

    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cpu_count(), int(limit)) if limit.isdecimal() and int(limit) else cpu_count()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_cores() - 1, "gomoryhu")


if hasattr(os, "register_at_fork"):  # a child has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=_cores.cache_clear)
