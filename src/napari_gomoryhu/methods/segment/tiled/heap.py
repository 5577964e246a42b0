"""Let each tile use the memory of the one before it.

glibc hands every large array back to the system when it is freed, so the next one has to be
faulted in, page by page. In a virtual machine that can take longer than the filters do.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# Parameters of mallopt(3), each with its value while tiles are solved and its usual one.
_TRIM_THRESHOLD, _MMAP_MAX = -1, -4
_KEEPING = {_TRIM_THRESHOLD: -1, _MMAP_MAX: 0}
_USUAL = {_TRIM_THRESHOLD: 2**26, _MMAP_MAX: 2**16}


def keep_freed_memory() -> None:
    """Keep whatever this process frees from now on, for its own next arrays."""
    _set(_KEEPING)


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Like `keep_freed_memory`, but give it all back at the end of the block."""
    _set(_KEEPING)
    try:
        yield
    finally:
        if libc := _set(_USUAL):
            libc.malloc_trim(0)


def _set(parameters: dict[int, int]) -> ctypes.CDLL | None:
    if platform.libc_ver()[0] != "glibc":
        return None
    libc = ctypes.CDLL(None)
    for parameter, value in parameters.items():
        libc.mallopt(parameter, value)
    return libc
