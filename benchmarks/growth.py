"""How time and memory grow with ten times the pixels, for every method, also on hard shapes.

Each method shows the shapes that exceed the aim, or else its worst. It runs in a fresh process,
which is ended if a case passes the time cap. Times are CPU times. Memory is the peak of Python's
and NumPy's allocations, which is exact even for a small image; the `memory` topic measures whole
processes.
"""

import multiprocessing
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from itertools import product
from math import inf, prod
from pathlib import Path

import numpy as np

from napari_gomoryhu.arrays import Array
from napari_gomoryhu.methods.comparison import CHOICES, run_method

from . import inputs
from .harness import Row

Shape = tuple[int, ...]

PIXELS = {2: 250_000, 3: 140_608}  # 500² and 52³
AIMS = {"time": 14, "memory": 11}
CAP_SECONDS = 120


def _spiral(shape: Shape) -> Array:
    *z, y, x = np.indices(shape) - shape[0] / 2
    return 128 + 100 * np.sin(np.hypot(y, x) / 2 - np.arctan2(y, x) + sum(z) / 9)


def _plateaus(shape: Shape) -> Array:
    side = 32 if len(shape) == 2 else 12
    levels = np.random.default_rng(0).integers(0, 4, np.array(shape) // side + 1)
    return 60 * levels[tuple(np.indices(shape) // side)]


def _nuclei(shape: Shape) -> Array:
    crop = (200, 200) if len(shape) == 2 else (50, 50, 50)
    return inputs.mirrored(inputs.nuclei(*crop), shape)


def _strip(shape: Shape) -> Array:
    across = (4,) * (len(shape) - 1)
    source = inputs.photograph()[200:] if len(shape) == 2 else inputs.nuclei(60, 60, 60)[28:, 28:]
    return inputs.mirrored(source, (*across, prod(shape) // prod(across)))


SHAPES: dict[str, Callable[[Shape], Array]] = {
    # Mirrored copies of one crop, so that both sizes hold the same kind of content.
    "scene": lambda shape: inputs.mirrored(
        inputs.photograph()[100:300, 150:350]
        if len(shape) == 2
        else inputs.brain()[50:90, 90:130, 80:120],
        shape,
    ),
    "nuclei": _nuclei,
    "noise": lambda shape: np.random.default_rng(0).integers(0, 256, shape, np.uint8),
    "ramp": lambda shape: np.indices(shape, np.float32).sum(axis=0),
    "checkerboard": lambda shape: (np.indices(shape).sum(axis=0) % 2 * 255).astype(np.uint8),
    "spiral": lambda shape: _spiral(shape).astype(np.uint8),
    "plateaus": lambda shape: _plateaus(shape).astype(np.uint8),
    "thin strip": _strip,
}


def rows(data: Path | None) -> Iterator[Row]:
    for method, (ndim, pixels) in product(CHOICES, PIXELS.items()):
        found = dict(ratios(method, ndim, pixels))
        for column, (what, aim) in enumerate(AIMS.items()):
            ranked = sorted(found, key=lambda kind: -found[kind][column])
            for kind in [kind for kind in ranked if found[kind][column] > aim] or ranked[:1]:
                yield Row(f"{method}, {ndim}D: growth of {what} ({kind})", found[kind][column], "x")


def ratios(method: str, ndim: int, pixels: int) -> Iterator[tuple[str, tuple[float, float]]]:
    """Yield each of `SHAPES` with its growth of time and of memory, infinite past the cap."""
    waiting = list(SHAPES)
    while waiting:
        with multiprocessing.get_context("spawn").Pool(1) as process:
            try:
                while waiting:
                    kind = waiting.pop(0)
                    job = process.apply_async(_growth, (method, kind, ndim, pixels))
                    yield kind, job.get(CAP_SECONDS)
            except multiprocessing.TimeoutError:
                yield kind, (inf, inf)
            except ValueError:
                continue  # refused, as three classes are in a checkerboard of two levels


def _growth(method: str, kind: str, ndim: int, pixels: int) -> tuple[float, float]:
    small, large = (SHAPES[kind]((round(n ** (1 / ndim)),) * ndim) for n in (pixels, 10 * pixels))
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
