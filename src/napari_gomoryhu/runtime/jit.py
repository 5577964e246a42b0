"""Shorten the first run after installing, which is nearly all compiling.

Numba compiles on one core, but processes share what they compile through its cache on disk.
"""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import numpy as np
from numba.core import event
from numba.core.dispatcher import Dispatcher

from ..progress import Progress


def on_compile(call: Callable[[], object]) -> AbstractContextManager[object]:
    """Within the block, make a call before each kernel that is not in the cache is compiled."""
    return event.install_listener("numba:compile", _Listener(call))


def is_compiled(call: Callable[[], object]) -> bool:
    """Make a call, but abandon it at the first kernel that is not in the cache."""
    caller = threading.current_thread()

    def refuse() -> None:
        if threading.current_thread() is caller:
            raise _NotCompiledError

    try:
        with on_compile(refuse):
            call()
    except _NotCompiledError:
        return False
    return True


@contextmanager
def interpreting(*names: str) -> Iterator[list[tuple[Any, tuple[Any, ...]]]]:
    """Run the named numba functions, or else all, as plain Python unless they are loaded already.

    Yields a list that collects each outermost one with the types of its arguments. Python rounds
    and overflows differently, so no result of a method may come from here.
    """
    dispatcher: Any = Dispatcher  # it calls this hook for arguments of types that it has not met
    caller, usual = threading.current_thread(), dispatcher._compile_for_args
    needed: list[tuple[Any, tuple[Any, ...]]] = []
    nested = False

    def stand_in(function: Any, *arguments: Any, **keywords: Any) -> Any:
        if threading.current_thread() is not caller or (names and function.__name__ not in names):
            return usual(function, *arguments, **keywords)
        if nested:
            return function.py_func
        if (entry := (function, tuple(map(function.typeof_pyval, arguments)))) not in needed:
            needed.append(entry)
        return partial(run, function.py_func)

    def run(function: Callable[..., Any], *arguments: Any) -> Any:
        nonlocal nested
        nested = True
        try:
            value = function(*arguments)
        finally:
            nested = False
        return value.item() if isinstance(value, np.generic) else value

    dispatcher._compile_for_args = stand_in
    try:
        yield needed
    finally:
        dispatcher._compile_for_args = usual


@contextmanager
def announcing_compiles(progress: Progress) -> Iterator[Progress]:
    """Pass reports on, and say so when a stage is slow because it compiles."""
    unannounced = [("Starting", 0.0)]

    def report(stage: str, done: float) -> None:
        unannounced[:] = [(stage, done)]
        progress(stage, done)

    def announce() -> None:
        if unannounced:  # once will do, as each report repaints the window
            stage, done = unannounced.pop()
            progress(f"{stage} (compiling, the first time only)", done)

    with on_compile(announce):
        yield report


def start_python(*arguments: str, **options: Any) -> Any:
    """Start a fresh interpreter, in which the user's working folder cannot shadow a library."""
    no_console = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    return subprocess.Popen([sys.executable, "-P", *arguments], creationflags=no_console, **options)


def elsewhere(function: Callable[..., object], *arguments: str) -> Any:
    """Start a process that calls a module's function on one core, and return it.

    It may fail unseen, and is killed when this process exits.
    """
    code = f"import gc, sys; gc.disable(); from {function.__module__} import {function.__name__}"
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    line = "-c", f"{code} as call; call(*sys.argv[1:])", *arguments
    process = start_python(*line, env=os.environ | {"OMP_NUM_THREADS": "1"}, **quiet)
    atexit.register(process.kill)
    return process


class _NotCompiledError(Exception):
    pass


class _Listener(event.Listener):
    def __init__(self, call: Callable[[], object]) -> None:
        self.call = call

    def on_start(self, _: object) -> None:
        self.call()

    def on_end(self, _: object) -> None:
        pass
