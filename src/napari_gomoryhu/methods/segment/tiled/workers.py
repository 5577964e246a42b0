"""Hand a task graph to one of Dask's schedulers, and report its progress."""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, Self, TypeAlias

import loky
import numpy as np
import psutil
from dask.delayed import Delayed

from ....limits import available_memory
from ....runtime.threads import at_most, thread_count
from .heap import keep_freed_memory, keeping_freed_memory

Report: TypeAlias = Callable[[float, Any], None]
"""Called after each task with the fraction that is done, and with its value if it was a tile."""

_BYTES_PER_WORKER = 2 * 10**9
_ATTEMPTS = 3
_KEPT_DYING = (
    "A worker process died again and again, most likely for lack of memory. "
    "Use fewer workers or smaller tiles."
)


class Workers:
    """A `dask.distributed` cluster if one is named or connected, or else local processes.

    A `count` is one of cores too. By default all cores work: where memory allows fewer processes,
    each takes several threads.
    """

    def __init__(self, count: int | None, address: str | None) -> None:
        if count is not None and count < 1:
            raise ValueError(f"The number of workers must be at least 1, not {count}.")
        self._cores = count or thread_count()
        self._count = count or int(np.clip(available_memory() // _BYTES_PER_WORKER, 1, self._cores))
        self._address, self._stack = address, ExitStack()
        self._client: Any = None
        self._pool: Any = None

    def __enter__(self) -> Self:
        if self._address:
            try:
                from distributed import Client
            except ImportError:
                raise ValueError(
                    "A scheduler needs the cluster extra, or `pip install distributed`."
                ) from None

            self._client = self._stack.enter_context(Client(self._address))
        elif "distributed" in sys.modules:  # without it no client can exist
            try:
                self._client = sys.modules["distributed"].default_client()
            except ValueError:
                self._client = None
        self._stack.enter_context(at_most(self._cores))
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._end_processes(kill=error is not None)
        self._stack.close()

    def start(self, load: Callable[[], None]) -> None:
        """Let local processes `load` their modules now, while this one does something else."""
        if self._client is None and self._pool is None and self._count > 1:
            for _ in range(self._count):
                self._processes().submit(load)

    def hold(self, *arrays: Any) -> bool:
        """Tell whether any of the arrays has chunks in the cluster's memory."""
        return self._client is not None and bool(self._client.futures_of(arrays))

    def require_same(self, read: Callable[[], Any]) -> None:
        """Refuse a cluster that reads other values than we do. Zarr takes missing files as 0."""
        if self._client is None:
            return
        ours = read()
        for address, theirs in self._client.run(read).items():
            if not np.allclose(theirs, ours, atol=0, equal_nan=True):
                raise FileNotFoundError(
                    f"The worker at {address} does not see the same image as this process. Open "
                    "it by an absolute path, on a file system that all machines share."
                )

    def compute(self, tiles: Sequence[Delayed], joins: Sequence[Delayed], report: Report) -> Any:
        """Return the value of the last join, which depends on all the other tasks.

        An exception from `report` cancels the run.
        """
        if self._client is not None:
            return self._on_cluster(tiles, joins, report)
        tile_keys = {task.key for task in tiles}
        waiting = tile_keys | {task.key for task in joins}

        def tick(key: str, value: Any, *_: object) -> None:
            waiting.discard(key)
            report(
                1 - len(waiting) / (len(tiles) + len(joins)), value if key in tile_keys else None
            )

        # Passed to this one run: a registered `Callback` would hear every graph in the process.
        hooks = [(None, None, None, tick, None)]
        if min(self._count, len(tiles)) == 1:
            with keeping_freed_memory():
                return joins[-1].compute(scheduler="synchronous", callbacks=hooks)
        for _ in range(_ATTEMPTS):
            try:
                return joins[-1].compute(scheduler=self._processes(), callbacks=hooks, chunksize=1)
            except loky.BrokenProcessPool:
                self._end_processes()  # finished tiles are on disk, so only lost ones are redone
        raise MemoryError(_KEPT_DYING)

    def _processes(self) -> Any:
        env = {
            "OMP_NUM_THREADS": str(self._cores // self._count),
            # Memory that is kept for the next tile is no leak, and no reason to start a new worker.
            "LOKY_MAX_MEMORY_LEAK_SIZE": str(2 * _BYTES_PER_WORKER),
        }
        # Unlike the standard pool, loky needs no main guard in the user's script.
        self._pool = self._pool or loky.ProcessPoolExecutor(
            self._count, initializer=_prepare, initargs=[os.getpid()], env=env
        )
        return self._pool

    def _end_processes(self, kill: bool = True) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=kill)
            self._pool = None

    def _on_cluster(
        self, tiles: Sequence[Delayed], joins: Sequence[Delayed], report: Report
    ) -> Any:
        from distributed import KilledWorker, as_completed

        futures = self._client.compute([*tiles, *joins])
        tile_keys = {future.key for future in futures[: len(tiles)]}
        try:
            for done, future in enumerate(as_completed(futures), 1):
                if future.status != "finished":
                    future.result()  # raises
                report(done / len(futures), future.result() if future.key in tile_keys else None)
                if future is not futures[-1]:
                    future.release()
            return futures[-1].result()
        except KilledWorker as error:
            raise MemoryError(_KEPT_DYING) from error
        finally:
            for future in futures:  # the scheduler drops tasks that nobody waits for
                future.release()


def _prepare(caller: int) -> None:
    keep_freed_memory()
    _end_with(caller)


def _end_with(caller: int) -> None:
    """End this worker if its caller is killed. It would otherwise wait for work for ever.

    A thread must wait for the current cut to release the GIL, which is soon enough here. The
    widgets' guard ends a process at once, but would cost one more process for each worker.
    """

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(caller).wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
