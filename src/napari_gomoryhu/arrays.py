"""The array types that every layer shares, and the decorator that compiles a kernel."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Index: TypeAlias = int | np.integer[Any]
Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]

_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use and cache on disk.

    Compile time is what a new user waits for, so kernels are plain loops over arrays that the
    caller allocates. Numba notices edits only to the file that defines a kernel: after changing
    one that another file's kernel calls, delete `__pycache__`.
    """
    return cast(_Function, numba.njit(**_OPTIONS)(function))
