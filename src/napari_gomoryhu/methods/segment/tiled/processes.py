"""Local processes that take jobs off the calling one, which works too.

The caller has its modules and kernels loaded already, so it never waits for a process to start.
Threads would not do for the others: PyMaxflow holds the interpreter lock.
"""

import gc
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import suppress
from importlib import import_module
from typing import Any, TypeAlias

import loky
import psutil

from ....runtime.threads import at_most
from .heap import keep_freed_memory

Job: TypeAlias = Callable[[], Any]

BYTES_PER_WORKER = 2 * 10**9
KEPT_DYING = (
    "A worker process died again and again, most likely for lack of memory. "
    "Use fewer workers or smaller tiles."
)
_ATTEMPTS = 3


class Processes:
    """`count` workers that share `cores`: the caller, and processes that a thread each attends."""

    def __init__(self, count: int, cores: int) -> None:
        self._others, self._cores, self._share = count - 1, cores, cores // count
        self._threads = ThreadPoolExecutor(max(self._others, 1), "gomoryhu-worker", self._load)
        # By thread: its process, and the latest call to that.
        self._pools: dict[int, Any] = {}
        self._calls: dict[int, Future[Any]] = {}
        self._lock, self._closed = threading.Lock(), False

    def start(self) -> None:
        """Let the processes load now, while the caller does something else."""
        for _ in range(self._others):
            self._threads.submit(int)

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        """Yield the place and the value of each job, as it ends."""
        shared = self._others and len(jobs) > 1
        offers = [self._threads.submit(self._call, job) if shared else Future() for job in jobs]
        taken: dict[Future[Any], int] = {}
        for place, (job, offer) in enumerate(zip(jobs, offers, strict=True)):
            if offer.cancel():
                # During the last job the other workers run out of work, and leave their cores.
                with at_most(self._cores if offer is offers[-1] else self._share):
                    value = job()
                yield place, value
            else:
                taken[offer] = place
            for ended in [offer for offer in taken if offer.done()]:
                yield taken.pop(ended), ended.result()
        for ended in as_completed(taken):
            yield taken[ended], ended.result()

    def close(self) -> None:
        """End the processes, and kill any that is still loading or working."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._closed, pools = True, dict(self._pools)
        for thread, pool in pools.items():
            pool.shutdown(kill_workers=not self._calls[thread].done())
        self._threads.shutdown()

    def _load(self) -> None:
        """Keep a thread from taking a job until its process is ready."""
        with suppress(RuntimeError, MemoryError):  # the run is over, or else a job will tell
            self._call(int)

    def _call(self, job: Job) -> Any:
        thread = threading.get_ident()
        for _ in range(_ATTEMPTS):
            try:
                with self._lock:
                    if self._closed:
                        raise RuntimeError("The run is over.")
                    if thread not in self._pools:
                        self._pools[thread] = self._new_pool()
                    call = self._calls[thread] = self._pools[thread].submit(job)
                return call.result()
            except loky.BrokenProcessPool:
                with self._lock:
                    del self._pools[thread]
        raise MemoryError(KEPT_DYING)

    def _new_pool(self) -> Any:
        """Return a pool of one process, so that its death costs no other job."""
        env = {
            "OMP_NUM_THREADS": str(self._share),
            # Memory that is kept for the next tile is no leak, and no reason to start a new worker.
            "LOKY_MAX_MEMORY_LEAK_SIZE": str(2 * BYTES_PER_WORKER),
        }
        # Unlike the standard pool, loky needs no main guard in the user's script.
        return loky.ProcessPoolExecutor(1, initializer=_prepare, initargs=[os.getpid()], env=env)


def _prepare(caller: int) -> None:
    _end_with(caller)
    keep_freed_memory()
    gc.disable()  # what is imported lasts, so combing it is wasted time
    import_module(".solve", __package__)
    gc.freeze()
    gc.enable()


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
