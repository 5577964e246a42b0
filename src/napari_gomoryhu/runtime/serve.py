"""The worker process: it makes each call that arrives on stdin, and answers on stdout."""

import gc
import os
import signal
import sys
import traceback
import warnings
from contextlib import suppress
from functools import partial
from typing import IO

from ..errors import EXPECTED, explain
from . import wire
from .jit import announcing_compiles


def serve() -> None:
    # Keep the pipes private, so that a stray print or a process of ours cannot touch them.
    calls, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    gc.set_threshold(1_000_000)  # collect between calls: imports and compiles make many objects
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are removed
        sys.path[:] = wire.receive(calls)
        while calls.peek(1):
            _answer(calls, replies)
            gc.collect(1)
    gc.freeze()  # a last collection of numba's many objects would delay the exit


def describe(error: BaseException) -> str:
    """Explain an error. An unforeseen one also prints its traceback."""
    if not isinstance(error, EXPECTED):
        traceback.print_exception(error)
    return explain(error)


def _answer(calls: IO[bytes], replies: IO[bytes]) -> None:
    def tell(stage: str, done: float) -> None:
        wire.send(replies, ("progressed", stage, float(done)))

    try:
        call: partial[object] = wire.receive(calls)
        with warnings.catch_warnings(record=True) as caught, announcing_compiles(tell) as progress:
            value = call(progress=progress)
        for text in {str(w.message): w for w in caught if issubclass(w.category, UserWarning)}:
            wire.send(replies, ("warned", text))
        wire.send(replies, ("returned", value), wire.inputs_of(call))
    except Exception as error:
        wire.send(replies, ("failed", describe(error), isinstance(error, MemoryError)))


if __name__ == "__main__":
    serve()
