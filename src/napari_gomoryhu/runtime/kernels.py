"""Compile kernels with numba, and cache them so that no entry can be stale or mixed up.

Numba's own cache notices edits only in a kernel's own file, and two processes that save at once
can pair the index of one with the code of the other. Here each entry is one file, named by a hash
of all that it was compiled from, so there is no index and nothing to lock.
"""

import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # no counting of references to arrays, which is slow to compile and to run
}
_LIBRARIES = ("builtins", "math", "numba", "numpy")
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, and cache on disk if any of numba's cache folders is writable.

    Compile time is what a new user waits for, so kernels are plain loops over arrays that the
    caller allocates. One that makes an array or a list fails with "NRT required but not enabled".
    """
    compiled: Any = numba.njit(**_OPTIONS)(function)
    compiled._cache = _Cache(function)
    return cast(_Function, compiled)


def can_cache() -> bool:
    """Whether what one process compiles is of use to another."""
    return _Cache(can_cache)._store is not None


class _Cache(NullCache):
    def __init__(self, function: Any) -> None:
        self._function = function

    @cached_property
    def _store(self) -> Any:
        try:
            return CompileResultCacheImpl(self._function)
        except RuntimeError:  # no folder is writable, so each process compiles for itself
            return None

    @cached_property
    def _version(self) -> str:
        """Hash on first use, when the kernel's module has defined all that it calls."""
        compiler = sys.implementation.cache_tag, numba.__version__, _OPTIONS
        module = self._function.__module__  # an entry imports it, so a move outdates the entry
        return _digest(*compiler, module, *_ingredients(self._function, set()))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # all that loading needs of the compiler's slow set-up
        if self._store:
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                entry = self._path(sig, target_context.codegen()).read_bytes()
                return self._store.rebuild(target_context, pickle.loads(entry))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not (self._store and self._store.check_cachable(cres)):
            return
        path = self._path(sig, cres.codegen)
        draft = path.with_suffix(f".{uuid.uuid4().hex[:8]}")
        with suppress(OSError):  # a full disk costs only the next run's time
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(dumps(self._store.reduce(cres)))
            draft.replace(path)
            for other in path.parent.glob(f"{path.name.partition('-')[0]}-*"):
                if self._version not in other.name:
                    other.unlink()

    def _path(self, signature: Any, codegen: Any) -> Path:
        name = self._store.filename_base.partition("-")[0]
        types = [(str(each), getattr(each, "fields", None)) for each in signature]
        variant = _digest(types, codegen.magic_tuple())
        return Path(self._store.locator.get_cache_path(), f"{name}-{self._version}-{variant}.nbc")


def _ingredients(value: Any, seen: set[object]) -> Iterator[object]:
    """Yield a function's code, and that of each function and constant that numba builds into it."""
    value = getattr(value, "py_func", value)
    if isinstance(value, FunctionType) and value.__module__.partition(".")[0] not in _LIBRARIES:
        if value not in seen:
            seen.add(value)
            for part in (value.__code__, value.__defaults__, *_free_values(value)):
                yield from _ingredients(part, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        yield from _ingredients(value.co_consts, seen)
    elif isinstance(value, tuple):
        yield len(value)
        for part in value:
            yield from _ingredients(part, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    else:
        yield getattr(value, "__name__", value), getattr(value, "_fields", None)


def _free_values(function: Any) -> Iterator[object]:
    """Yield what a function takes from outside: by closure, as a global or as `module.name`."""
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    names = list(_names(function.__code__))
    for value in (function.__globals__[name] for name in names if name in function.__globals__):
        yield value
        if isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in _LIBRARIES:
            yield from (vars(value)[name] for name in names if name in vars(value))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
