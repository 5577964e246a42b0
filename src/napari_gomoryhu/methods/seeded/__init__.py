"""The cut between scribbles of Boykov and Jolly (2001), for any number of labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays import Bools, Floats, Ints, far, near
from ...filters.fill import find_fill
from ...filters.gaussian import smooth
from ...filters.sampling import Levels, overview
from ...graphs import grid
from ...graphs.superpixels import Superpixels
from ...graphs.weights import face_distances
from ...progress import Progress, silent
from ...scan import Frame, Scan
from ...settings.docstrings import documented
from ...settings.seeded import SeededSettings
from ..frames import as_scan, require_room
from .graph import ScribbleGraph

MAX_LABELS = 255
_SMALL_IMAGE = 2**16
_PATCHES = {2: 40_000, 3: 100_000}
# In a volume a border around the seeds alone is cheap, so intensity must pull harder.
_REGIONAL_WEIGHT = {2: 0.03, 3: 0.4}
# Without `connected`, lower weights keep look-alike specks out.
_UNCONNECTED_WEIGHT = {2: 0.003, 3: 0.4}
# Even the strongest edge costs this much, so that a short border beats a ragged one.
_LEAST_CAPACITY = 1e-3


@documented(SeededSettings)
def seeded_cut(
    image: Any,
    seeds: Any,
    *,
    mask: Any = None,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    channel: int | None = None,
    axes: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Ints:
    """Spread scribbles over a 2D or 3D image, with the borders where they cost least.

    Parameters
    ----------
    {image}
    seeds : array
        Labels on the image's grid: 0 where nothing is known, and two or more other values.
        Label 2 is the background: it also takes what is far from every stroke.
    {axes}
    {progress}

    Returns
    -------
    array of int32
        One of the seeds' labels for each pixel; every seed keeps its own. Pixels that are masked or
        not finite get 0, and so do time points without seeds.

    Other Parameters
    ----------------
    {settings}

    References
    ----------
    Y. Boykov and M.-P. Jolly, "Interactive graph cuts for optimal boundary and region segmentation
    of objects in N-D images", ICCV 2001.

    Examples
    --------
    >>> seeded_cut([[9, 9, 9, 50, 50, 50]], [[1, 0, 0, 0, 0, 2]]).tolist()
    [[1, 1, 1, 2, 2, 2]]
    """
    scan = as_scan(image, mask, spacing, channel_axis, channel, axes)
    chosen = SeededSettings.of(**settings)
    _require_two_labels(np.unique(_find_seeds(_on_grid(seeds, scan))[1]))  # before the slow part
    progress("Finding edges", 0.0)
    cut = SeededCut(scan, chosen)
    progress("Cutting", 0.7)
    return cut.solve(seeds)


class SeededCut:
    """An image made ready for one set of seeds after another. It can be pickled.

    A single frame is prepared at once, and each of many when it first gets seeds.
    """

    def __init__(self, scan: Scan, settings: SeededSettings | None = None) -> None:
        self.scan, self.settings = scan, settings or SeededSettings()
        frames = [frame for _, frame in scan.frames(self.settings.slicewise)]
        self._graphs = {0: _prepare(frames[0], self.settings)} if len(frames) == 1 else {}

    def solve(self, seeds: Any) -> Ints:
        """Return the labels for these seeds, as `seeded_cut` would."""
        seeds = _on_grid(seeds, self.scan)
        frames = list(self.scan.frames(self.settings.slicewise))
        labels, seeded = np.zeros(self.scan.shape, np.int32), False
        for index, (window, frame) in enumerate(frames):
            pixels, marks = _find_seeds(window.cut(seeds))
            if not len(pixels):
                continue
            if index not in self._graphs:
                self._graphs[index] = _prepare(frame, self.settings)
            graph, where = self._graphs[index], f" in frame {index}" * (len(frames) > 1)
            _require_two_labels(np.unique(marks), where)
            usable = graph.inside.ravel()[pixels]
            names, numbers = np.unique(marks[usable], return_inverse=True)
            _require_two_labels(names, f"{where} on unmasked, finite pixels")
            weight = _regional_weight(self.settings, len(frame.shape))
            found = graph.cut(pixels[usable], numbers, names, weight, self.settings.connected)
            labels[window.slices], seeded = window.laid(found), True
        if not seeded:
            _require_two_labels(np.empty(0, int))
        return labels


def _regional_weight(settings: SeededSettings, ndim: int) -> float:
    if settings.regional_weight is not None:
        return settings.regional_weight
    return (_REGIONAL_WEIGHT if settings.connected else _UNCONNECTED_WEIGHT)[ndim]


def _prepare(frame: Frame, settings: SeededSettings) -> ScribbleGraph:
    require_room(frame, 90 + 12 * frame.pixels.shape[-1])
    block = frame.block()
    inside = block.inside()
    if not inside.any():
        raise ValueError("There is nothing to cut: every pixel is masked or not finite.")
    values = Levels.of(overview(block)[0]).apply(block).clip(-1, 2)
    # Less smoothing than for the edges, which would blend thin parts into their surroundings.
    sharp = np.stack([smooth(x, settings.scale / 2, block.step, inside) for x in values])
    for channel in values:
        channel[...] = smooth(channel, settings.scale, block.step, inside)
    capacities = _boundary_term(values, inside, block.step, settings.sigma)
    small = np.count_nonzero(inside) <= _SMALL_IMAGE
    if settings.vertices == "pixels" or (settings.vertices is None and small):
        patches = Superpixels.of_single_pixels(capacities, inside)
    else:
        patches = Superpixels.of(capacities, inside, values, block.step, _PATCHES[inside.ndim])
    return ScribbleGraph(patches, sharp, block.step, find_fill(block))


def _boundary_term(values: Floats, inside: Bools, step: Sequence[float], sigma: float) -> Floats:
    """Return exp(-d^2 / 2 sigma^2) over the distance, with d in units of its root mean square."""
    capacities = face_distances(values, inside.shape)
    # Zeros, as around a brain, say nothing about contrast.
    blank = np.asarray(~values.any(axis=0))
    for axis, face in enumerate(capacities):
        here, there = near(axis), far(axis)
        telling = face[here][inside[here] & inside[there] & ~(blank[here] & blank[there])]
        face /= -2 * sigma**2 * max(telling.sum(dtype=float) / max(len(telling), 1), 1e-12)
    np.exp(capacities, out=capacities)
    capacities += _LEAST_CAPACITY
    capacities /= float(np.prod(step))  # the regional term is per pixel, not per volume
    grid.seal(capacities, inside, step)
    return capacities


def _on_grid(seeds: Any, scan: Scan) -> Ints:
    seeds = np.asarray(seeds)
    if seeds.shape != scan.shape:
        raise ValueError(f"The seeds have shape {seeds.shape}, but the image has {scan.shape}.")
    if seeds.dtype.kind not in "buif":
        raise ValueError(f"The seeds must be whole numbers, not {seeds.dtype}.")
    return seeds


def _find_seeds(seeds: Ints) -> tuple[Ints, Ints]:
    """Return the raster index and the label of each seed."""
    pixels = np.flatnonzero(seeds != 0)
    marks, top = seeds.flat[pixels].astype(np.float64), np.iinfo(np.int32).max
    if not np.all((marks > 0) & (marks <= top) & (marks == np.round(marks))):
        raise ValueError(f"The seeds must be whole numbers from 0 (no seed) to {top:,}.")
    return pixels, marks.astype(np.int32)


def _require_two_labels(names: Ints, where: str = "") -> None:
    if len(names) == 0:
        raise ValueError(
            f"There are no seeds{where}: mark the object with one label "
            "and the background with another."
        )
    if len(names) == 1:
        raise ValueError(
            f"Only label {names[0]} has seeds{where}; a second label is missing. "
            f"Mark the background, or another object, with label {2 if names[0] == 1 else 1}."
        )
    if len(names) > MAX_LABELS:
        raise ValueError(f"The seeds have {len(names):,} labels; at most {MAX_LABELS} can be cut.")
