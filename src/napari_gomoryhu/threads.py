"""Share the work of kernels, which release the GIL, among the cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

# The kernels are bound by memory, so more threads gain little, and batches run side by side.
THREADS: int = min(numba.config.NUMBA_NUM_THREADS, 4)  # type: ignore[attr-defined]

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def map_in_threads(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """Like `map`. Starting the threads takes about 0.2 ms."""
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(function, items))
