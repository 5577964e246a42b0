"""How time and memory grow with ten times the pixels, for every method, also on hard shapes.

Each method runs in a fresh process, which is ended if a case passes the time cap. Times are CPU
times. Memory is the peak of Python's and NumPy's allocations, which is exact even for a small
image; the `memory` topic measures whole processes.
"""

import multiprocessing
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from math import inf, isqrt
from pathlib import Path

import numpy as np

from napari_gomoryhu.arrays import Array
from napari_gomoryhu.methods.comparison import CHOICES, run_method

from . import inputs
from .harness import Row

PIXELS = 40_000
CAP_SECONDS = 60


def _spiral(side: int) -> Array:
    y, x = np.indices((side, side)) - side / 2
    return 128 + 100 * np.sin(np.hypot(y, x) / 2 - np.arctan2(y, x))


def _plateaus(side: int) -> Array:
    levels = np.random.default_rng(0).integers(0, 4, (side // 32 + 1,) * 2)
    return 60 * levels.repeat(32, axis=0).repeat(32, axis=1)[:side, :side]


SHAPES: dict[str, Callable[[int], Array]] = {
    # Mirrored copies of one crop, so that both sizes hold the same kind of content.
    "photograph": lambda side: inputs.mirrored(inputs.photograph()[100:300, 150:350], (side, side)),
    "nuclei": lambda side: inputs.mirrored(inputs.nuclei(200, 200), (side, side)),
    "noise": lambda side: np.random.default_rng(0).integers(0, 256, (side, side), np.uint8),
    "ramp": lambda side: np.indices((side, side), np.float32).sum(axis=0),
    "checkerboard": lambda side: (np.indices((side, side)).sum(axis=0) % 2 * 255).astype(np.uint8),
    "spiral": lambda side: _spiral(side).astype(np.uint8),
    "plateaus": lambda side: _plateaus(side).astype(np.uint8),
    "thin strip": lambda side: inputs.mirrored(inputs.photograph()[200:204], (4, side**2 // 4)),
}


def rows(data: Path | None) -> Iterator[Row]:
    for method in CHOICES:
        found = dict(ratios(method, PIXELS))
        for column, what in enumerate(("time", "memory")):
            worst = max(found, key=lambda shape: found[shape][column])
            yield Row(f"{method}: worst growth of {what} ({worst})", found[worst][column], "x")


def ratios(method: str, pixels: int) -> Iterator[tuple[str, tuple[float, float]]]:
    """Yield each shape with its growth of time and of memory, infinite if it passes the cap."""
    waiting = list(SHAPES)
    while waiting:
        with multiprocessing.get_context("spawn").Pool(1) as process:
            try:
                while waiting:
                    shape = waiting.pop(0)
                    job = process.apply_async(_growth, (method, shape, pixels))
                    yield shape, job.get(CAP_SECONDS)
            except multiprocessing.TimeoutError:
                yield shape, (inf, inf)
            except ValueError:
                continue  # refused, as three classes are in a checkerboard of two levels


def _growth(method: str, shape: str, pixels: int) -> tuple[float, float]:
    small, large = (SHAPES[shape](isqrt(count)) for count in (pixels, 10 * pixels))
    warnings.simplefilter("ignore", UserWarning)  # such as of empty classes in noise
    run_method(method, small)
    return (
        _cpu_seconds(method, large) / _cpu_seconds(method, small),
        _peak_bytes(method, large) / _peak_bytes(method, small),
    )


def _cpu_seconds(method: str, image: Array) -> float:
    """Repeat a quick run, since the CPU clock ticks only 64 times a second on Windows."""
    start, runs = time.process_time(), 0
    while (spent := time.process_time() - start) < 0.1:
        run_method(method, image)
        runs += 1
    return spent / runs


def _peak_bytes(method: str, image: Array) -> int:
    tracemalloc.start()
    run_method(method, image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
