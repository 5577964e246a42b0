"""Run jobs in worker processes. A job that fails, or takes its process with it, fails alone."""

import gc
import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from multiprocessing.connection import wait
from typing import Any, NamedTuple, TypeAlias

from ..errors import explain
from ..progress import Progress, silent
from .messages import complain, one_line_warnings, progress_bar, say
from .plan import Job

Work: TypeAlias = Callable[[Job, Progress], str]

_SECONDS_TO_TIDY_UP = 2


class Outcome(NamedTuple):
    """A job's line for the user. It is `starved` if it may have failed for lack of memory."""

    line: str
    failed: bool = False
    starved: bool = False


def run_batch(work: Work, jobs: Sequence[Job], processes: int, quiet: bool) -> int:
    """Report on each job as it ends, and return the number that failed."""
    failures = 0
    with progress_bar(quiet) as progress, closing(_outcomes(work, jobs, processes)) as outcomes:
        progress(f"0 of {len(jobs)} files", 0.0)
        for done, (job, outcome) in enumerate(outcomes, start=1):
            failures += outcome.failed
            if outcome.failed:
                named = outcome.line.startswith(f"{job.source}:")
                complain(outcome.line if named else f"{job.source}: {outcome.line}")
            elif not quiet:
                say(outcome.line)
            progress(f"{done} of {len(jobs)} files", done / len(jobs))
    if failures:
        complain(f"{failures} of {len(jobs)} files failed.")
    return failures


def _outcomes(work: Work, jobs: Sequence[Job], processes: int) -> Any:
    """Give a job that starved among others a second try on its own."""
    processes, again = min(processes, len(jobs)), []
    for job, outcome in _in_parallel(work, jobs, processes):
        if outcome.starved and processes > 1:
            again.append(job)
        else:
            yield job, outcome
    yield from _in_parallel(work, again, 1)


def _in_parallel(work: Work, jobs: Sequence[Job], processes: int) -> Iterator[tuple[Job, Outcome]]:
    waiting, workers = deque(jobs), list[_Worker]()
    try:
        while waiting or any(worker.job for worker in workers):
            while waiting and len(workers) < processes:
                workers.append(_Worker(work))
            for worker in workers:
                if waiting and worker.job is None:
                    worker.start(waiting.popleft())
            busy = {worker.pipe: worker for worker in workers if worker.job}
            for pipe in wait(list(busy)):
                yield busy[pipe].finish()  # type: ignore[index]
            workers = [worker for worker in workers if not worker.pipe.closed]
    finally:
        for worker in workers:
            worker.pipe.close()
        for worker in workers:
            worker.stop()


class _Worker:
    """A process with one job at a time, so that its death names the job."""

    def __init__(self, work: Work) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(work, theirs))
        # The process inherits this, so that Ctrl-C during its imports prints no traceback.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self.process.start()
        finally:
            signal.signal(signal.SIGINT, handler)
        theirs.close()
        self.job: Any = None

    def start(self, job: Job) -> None:
        self.job = job
        with suppress(OSError):  # `finish` reports a process that is gone
            self.pipe.send(job)

    def finish(self) -> tuple[Job, Outcome]:
        job, self.job = self.job, None
        try:
            return job, self.pipe.recv()
        except (EOFError, OSError):
            self.stop()
            status = self.process.exitcode
            line = f"its process ended with status {status}, perhaps for lack of memory."
            return job, Outcome(line, failed=True, starved=True)

    def stop(self) -> None:
        self.pipe.close()
        self.process.join(_SECONDS_TO_TIDY_UP)
        self.process.kill()
        self.process.join()


def _serve(work: Work, pipe: Any) -> None:
    with suppress(EOFError, OSError, KeyboardInterrupt), one_line_warnings():
        for ending in signal.SIGINT, signal.SIGTERM:
            signal.signal(ending, signal.default_int_handler)  # so that drafts are removed
        while True:
            job = pipe.recv()
            try:
                outcome = Outcome(work(job, silent))
            except Exception as error:
                outcome = Outcome(explain(error), True, isinstance(error, MemoryError))
            pipe.send(outcome)
    gc.freeze()  # or the command would wait while Numba's objects are combed at exit
