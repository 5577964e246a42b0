"""Peak memory of every method on large images, each in a fresh process."""

import multiprocessing
import os
import time
from collections.abc import Iterator
from functools import cache, partial
from math import inf
from pathlib import Path

import psutil

from napari_gomoryhu.arrays import Array
from napari_gomoryhu.methods.comparison import CHOICES, run_method

from . import inputs
from .harness import Row

CAP_SECONDS = 120
IMAGES = {"2048 x 2048": partial(inputs.photograph, 2048), "whole brain": inputs.brain}


def rows(data: Path | None) -> Iterator[Row]:
    for method in CHOICES:
        for name in IMAGES:
            yield Row(
                f"{method}: peak memory, {name}", bytes_per_pixel(method, name), "bytes a pixel"
            )


def bytes_per_pixel(method: str, name: str) -> float:
    """Return the rise in resident memory once image and code are loaded; infinite past the cap."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        process = psutil.Process(pool.apply(_prepare, (method, name)))
        before = peak = process.memory_info().rss
        job, deadline = pool.apply_async(_run, (method, name)), time.monotonic() + CAP_SECONDS
        while not job.ready():
            if time.monotonic() > deadline:
                return inf
            peak = max(peak, process.memory_info().rss)
            job.wait(0.002)
        return (peak - before) / job.get()


@cache
def _image(name: str) -> Array:
    return IMAGES[name]()


def _prepare(method: str, name: str) -> int:
    image = _image(name)
    run_method(method, image[tuple(slice(n // 2 - 16, n // 2 + 16) for n in image.shape)].copy())
    return os.getpid()


def _run(method: str, name: str) -> int:
    return run_method(method, _image(name)).size
