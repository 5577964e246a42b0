"""Work on many items in worker processes. One that fails, or ends its process, fails alone."""

from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeAlias

from ..runtime.threads import thread_count
from ..runtime.worker import Worker, WorkerError

Outcomes: TypeAlias = Generator[tuple[Any, Any], None, None]


def share_cores(jobs: int | None, images: int, tiling: Mapping[str, Any]) -> tuple[int, Any]:
    """Return how many images to work on at once, and give each its share of tile workers."""
    own_workers = "workers" in tiling or "scheduler" in tiling
    processes = max(min(jobs or (1 if own_workers else thread_count()), images), 1)
    if own_workers or processes == 1:
        return processes, tiling
    return processes, {**tiling, "workers": max(thread_count() // processes, 1)}


def in_workers(work: Callable[..., Any], items: Sequence[Any], processes: int) -> Outcomes:
    """Yield each item with its value or its `WorkerError`, as it ends.

    One that was killed, or ran out of memory, gets a second try on its own.
    """
    again = []
    for item, outcome in _in_parallel(work, items, processes):
        if isinstance(outcome, WorkerError) and outcome.out_of_memory:
            again.append(item)
        else:
            yield item, outcome
    yield from _in_parallel(work, again, 1)


def _in_parallel(work: Callable[..., Any], items: Sequence[Any], processes: int) -> Outcomes:
    start = partial(Worker, threads=max(thread_count() // processes, 1))
    workers = [start() for _ in range(min(processes, len(items)))]
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def attend(item: Any) -> tuple[Any, Any]:
        worker = idle.get()
        try:
            if not (worker.alive or ending):
                workers.append(worker := start())
            return item, worker.call(partial(work, item))
        except WorkerError as error:
            return item, error
        finally:
            idle.put(worker)

    threads, ending = ThreadPoolExecutor(processes), False
    try:
        for future in as_completed([threads.submit(attend, item) for item in items]):
            yield future.result()
    finally:
        ending = True
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.stop()
        threads.shutdown()
        for worker in workers:
            worker.close()
