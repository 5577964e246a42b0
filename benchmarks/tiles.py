"""Images larger than the memory budget, from Zarr to Zarr through the command line."""

import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL

import dask
import psutil

import napari_gomoryhu as gh
from napari_gomoryhu.runtime.threads import at_most

from . import inputs
from .harness import Row, seconds

_PRESET = "nuclei"


def rows(data: Path | None) -> Iterator[Row]:
    for shape, part in (((16384, 16384), (4096, 4096)), ((512, 512, 512), (256, 256, 256))):
        name, image = "x".join(map(str, shape)), inputs.nuclei(*shape)
        sample = image[tuple(map(slice, part))].copy()
        with tempfile.TemporaryDirectory() as folder:
            source, crop, tiny = (Path(folder, f"{stem}.zarr") for stem in ("in", "crop", "tiny"))
            gh.write_labels(source, image)
            gh.write_labels(crop, sample)
            gh.write_labels(tiny, image[(slice(64),) * image.ndim])
            scale = image.size / sample.size
            del image
            # One worker has one core.
            with at_most(1), dask.config.set(scheduler="synchronous"):
                in_memory = scale * seconds(lambda x=sample: gh.segment(x, _PRESET).labels(), 2)
                with_files = scale * seconds(partial(_in_memory, crop), 2)
            with_files += min(_run(tiny, 1)[0] for _ in range(2))
            (one, _), (two, peak) = (_run(source, workers) for workers in (1, 2))
        yield Row(f"{name}, one worker", one, "s", "one core in memory, scaled", in_memory)
        yield Row(f"{name}, one worker", one, "s", "with starting, reading and writing", with_files)
        yield Row(f"{name}, two workers", two, "s", "one worker", one)
        yield Row(f"{name}, two workers, all processes", peak / 1e9, "GB")


def _in_memory(source: Path) -> None:
    """Do the command's whole job without tiles."""
    labels = gh.segment(gh.read(source).pixels[..., 0].compute(), _PRESET).labels()
    gh.write_labels(source.with_name("whole.zarr"), labels, overwrite=True)


def _run(source: Path, workers: int) -> tuple[float, int]:
    """Return the wall time of the command, and the peak of the memory of all its processes."""
    target = source.with_name(f"labels-{workers}.zarr")
    command: Sequence[object] = [
        "segment",
        source,
        target,
        "--preset",
        _PRESET,
        "--workers",
        workers,
        "--overwrite",
    ]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "napari_gomoryhu.cli", *map(str, command)], stdout=DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    if process.returncode:
        raise RuntimeError(f"The command failed with status {process.returncode}.")
    return time.perf_counter() - start, peak
