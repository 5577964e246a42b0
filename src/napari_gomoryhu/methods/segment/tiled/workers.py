"""Run the tiles and their joins, here or on a cluster, and report the progress."""

import math
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, Self, TypeAlias

import dask
import dask.threaded
import numpy as np

from ....limits import available_memory
from ....runtime.threads import at_most, thread_count
from .heap import keeping_freed_memory
from .processes import BYTES_PER_WORKER, KEPT_DYING, Processes

_SURELY_SEVERAL_TILES = 2**25

Report: TypeAlias = Callable[[float, Any], None]
"""Called after each task with the fraction that is done, and with its value if it was a tile."""

Levels: TypeAlias = Sequence[Sequence[Sequence[int]]]
"""For each join of each level, the places of its parts in the level below. The last has one."""


class Workers:
    """A `dask.distributed` cluster if one is named or connected, or else local processes.

    A `count` is one of cores too. By default all cores work: where memory allows fewer processes,
    each takes several threads.
    """

    def __init__(self, count: int | None, address: str | None) -> None:
        if count is not None and count < 1:
            raise ValueError(f"The number of workers must be at least 1, not {count}.")
        self._cores = count or thread_count()
        count = count or int(np.clip(available_memory() // BYTES_PER_WORKER, 1, self._cores))
        self._address, self._stack = address, ExitStack()
        self._client: Any = None
        self._local = Processes(count, self._cores)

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
        if self._client is None and not dask.config.get("scheduler", None):
            # The estimates read through Dask, which would take every core.
            threads = partial(dask.threaded.get, num_workers=self._cores)
            self._stack.enter_context(dask.config.set(scheduler=threads))
        self._stack.enter_context(at_most(self._cores))
        self._stack.enter_context(closing(self._local))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def expect(self, shape: Sequence[int]) -> None:
        """If a frame surely has several tiles, let local processes load during the estimates."""
        if self._client is None and math.prod(shape) > _SURELY_SEVERAL_TILES:
            self._local.start()

    def hold(self, *arrays: Any) -> bool:
        """Tell whether any of the arrays has chunks in the cluster's memory."""
        return self._client is not None and bool(self._client.futures_of(arrays))

    @property
    def remote(self) -> bool:
        return self._client is not None

    def require_same(self, read: Callable[[], Any]) -> None:
        """Refuse a cluster that reads other values than we do. Zarr takes missing files as 0."""
        ours = read()
        for address, theirs in self._client.run(read).items():
            if not np.allclose(theirs, ours, atol=0, equal_nan=True):
                raise FileNotFoundError(
                    f"The worker at {address} does not see the same image as this process. Open "
                    "it by an absolute path, on a file system that all machines share."
                )

    def compute(
        self, tiles: Sequence[Any], join: Callable[..., Any], levels: Levels, report: Report
    ) -> Any:
        """Return the value of the last join. Tiles are calls or, on a cluster, Dask tasks too.

        An exception from `report` cancels the run.
        """
        if self._client is not None:
            return self._on_cluster(tiles, join, levels, report)
        total, done = len(tiles) + sum(map(len, levels)), 0

        def run(jobs: Sequence[Any]) -> list[Any]:
            nonlocal done
            values = [None] * len(jobs)
            for place, value in self._local.run(jobs):
                values[place], done = value, done + 1
                report(done / total, value if jobs is tiles else None)
            return values

        with keeping_freed_memory():
            parts = run(tiles)
            for groups in levels:
                parts = run([partial(join, *(parts[at] for at in group)) for group in groups])
        return parts[0]

    def _on_cluster(
        self, tiles: Sequence[Any], join: Callable[..., Any], levels: Levels, report: Report
    ) -> Any:
        from distributed import KilledWorker, as_completed

        task = partial(dask.delayed, pure=False)
        tasks = parts = [tile if dask.is_dask_collection(tile) else task(tile)() for tile in tiles]
        for groups in levels:
            parts = [task(join)(*(parts[at] for at in group)) for group in groups]
            tasks = tasks + parts
        futures = self._client.compute(tasks)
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
            raise MemoryError(KEPT_DYING) from error
        finally:
            for future in futures:  # the scheduler drops tasks that nobody waits for
                future.release()
