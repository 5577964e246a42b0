"""Work for a batch that a new process can import."""

import os
import signal
from pathlib import Path

from napari_gomoryhu.io.paths import writing


def work_or_die(job, progress):
    """End the process on the file "fatal", and run out of memory on the first try at "greedy"."""
    if job.source.name == "fatal":
        os._exit(9)
    if job.source.name == "greedy" and not Path("tried").exists():
        Path("tried").touch()
        raise MemoryError
    return job.source.name


def end_while_writing(job, progress):
    with writing(job.source, overwrite=False):
        signal.raise_signal(signal.SIGTERM)
