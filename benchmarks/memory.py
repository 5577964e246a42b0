"""Peak memory of every method on large images, each in a fresh process."""

import multiprocessing
import os
import time
from collections.abc import Iterator
from functools import cache, partial
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from napari_gomoryhu.arrays import Array
from napari_gomoryhu.methods.comparison import CHOICES, run_method

from . import inputs
from .harness import Row

CAP_SECONDS = 120
IMAGES = {"2048 x 2048": partial(inputs.photograph, 2048), "whole brain": inputs.brain}

_load = cache(np.load)


def rows(data: Path | None) -> Iterator[Row]:
    for name, make in IMAGES.items():
        image = make()
        for method in CHOICES:
            peak = bytes_per_pixel(method, image)
            yield Row(f"{method}: peak memory, {name}", peak, "bytes a pixel")


def bytes_per_pixel(method: str, image: Array) -> float:
    """Return the rise in resident memory over the loaded image and code, or inf past the cap."""
    with TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1) as pool:
        # Through a file, so that the process has no freed memory to reuse unseen.
        np.save(path := Path(folder, "image.npy"), image)
        process = psutil.Process(pool.apply(_prepare, (method, path)))
        before = peak = process.memory_info().rss
        job, deadline = pool.apply_async(_run, (method, path)), time.monotonic() + CAP_SECONDS
        while not job.ready():
            if time.monotonic() > deadline:
                return inf
            peak = max(peak, process.memory_info().rss)
            job.wait(0.002)
        return (peak - before) / job.get()


def _prepare(method: str, path: Path) -> int:
    image, reach = _load(path), 64 if _load(path).ndim == 2 else 12
    run_method(method, image[tuple(slice(n // 2 - reach, n // 2 + reach) for n in image.shape)])
    return os.getpid()


def _run(method: str, path: Path) -> int:
    return run_method(method, _load(path)).size
