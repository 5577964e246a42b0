"""A process that makes calls for this one, and can be killed at any moment.

A thread would not do: PyMaxflow holds the GIL, and ends the process when memory runs out.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..progress import Progress, silent
from . import wire
from .jit import start_python

_DIED = (
    "The worker process ended without a result, most likely for lack of memory. "
    "Run again, on a crop or a coarser level if it recurs."
)


class WorkerError(Exception):
    """A call failed in the worker. The message is meant for the user."""

    def __init__(self, message: str, out_of_memory: bool) -> None:
        super().__init__(message)
        self.out_of_memory = out_of_memory


class Worker:
    """A worker process and its guard. Both are fresh interpreters, so no script is run again.

    If this process dies, the guard ends the worker and removes the `scratch` folder.
    `threads` limits the numerical libraries, for a worker that shares the cores with others.
    """

    def __init__(self, scratch: Path | None = None, threads: int | None = None) -> None:
        limit = {"OMP_NUM_THREADS": str(threads)} if threads else {}
        self.process = _start("serve", stdout=subprocess.PIPE, env=os.environ | limit)
        self.guard = _start("guard", str(self.process.pid), str(scratch or ""))
        self.stopped = False
        wire.send(self.process.stdin, sys.path)

    @property
    def alive(self) -> bool:
        return not self.stopped and self.process.poll() is None

    def call(
        self, call: partial[Any], progress: Progress = silent, warn: Callable[[str], Any] = print
    ) -> Any:
        """Return the value of `call(progress=...)`, or raise `WorkerError`.

        The arrays of a `Scan` among the call's positional arguments are not sent back: the value
        refers to the originals.
        """
        listeners: dict[str, Callable[..., Any]] = {"progressed": progress, "warned": warn}
        try:
            inputs = wire.send_call(self.process.stdin, call)
            while (reply := wire.receive(self.process.stdout, inputs))[0] in listeners:
                listeners[reply[0]](*reply[1:])
        except BaseException as error:
            self.close()  # the pipes may be out of step
            # Windows reports a broken pipe as a plain OSError.
            if isinstance(error, EOFError | OSError):
                raise WorkerError(_DIED, out_of_memory=True) from None
            raise
        if reply[0] == "failed":
            raise WorkerError(*reply[1:])
        return reply[1]

    def stop(self) -> None:
        """Have the guard end the worker and its children. Any thread may ask, and none waits."""
        self.stopped = True
        with suppress(OSError, ValueError):
            self.guard.stdin.write(b".")
            self.guard.stdin.close()

    def close(self) -> None:
        """Stop, and wait until both processes are gone."""
        self.stop()
        self.guard.wait()
        self.process.kill()
        self.process.wait()
        for pipe in (self.process.stdin, self.process.stdout, self.guard.stdin):
            with suppress(OSError):
                pipe.close()


def _start(module: str, *arguments: str, **options: Any) -> Any:
    # With the worker in a group of its own, Ctrl-C reaches only this process, which then stops it.
    options |= {"stdin": subprocess.PIPE, "process_group": 0}
    name = f"{__package__}.{module}"
    return start_python("-m", name, *arguments, **options)
