"""Textbook methods to compare with: Otsu's thresholds, fuzzy C-means and Marr-Hildreth."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..arrays import Array, Floats, Ints, far, near
from ..filters.gaussian import smooth
from ..filters.histogram import histogram
from ..filters.sampling import Levels, overview
from ..graphs.parts import face_parts
from ..progress import Progress, silent
from ..scan import Frame, Scan
from ..settings.baselines import CMeansSettings, MarrHildrethSettings, OtsuSettings
from ..settings.docstrings import documented
from .classify.mixture import along_main_axis
from .frames import as_scan, label_frames, require_room
from .parts import label_regions

_FITTED_COLOURS = 2**15
_MAX_ITERATIONS, _CONVERGED = 300, 1e-6
# On a range of 1, a Laplacian below this is the rounding noise of a flat area.
_FLAT = 1e-5


@documented(OtsuSettings)
def otsu(
    image: Any,
    classes: int | None = None,
    *,
    mask: Any = None,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    channel: int | None = None,
    axes: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Ints:
    """Divide the mean of the channels where the variance within classes is least.

    Parameters
    ----------
    {image}
    classes : int, optional
        The number of classes. By default 2.
    {axes}
    {progress}

    Returns
    -------
    array of int
        Classes from 1, the darkest. 0 is outside the mask.

    Other Parameters
    ----------------
    {settings}

    References
    ----------
    N. Otsu, IEEE Trans. Systems, Man, and Cybernetics 9(1), 1979.

    Examples
    --------
    >>> otsu(np.array([[10, 12, 90, 95, 200]]), 3).tolist()
    [[1, 1, 2, 2, 3]]
    """
    scan = as_scan(image, mask, spacing, channel_axis, channel, axes)
    chosen = OtsuSettings.of(classes=classes, **settings)
    return _classify(scan, chosen, lambda rows, count: _by_otsu(_grey(rows), count), progress)


@documented(CMeansSettings)
def fuzzy_cmeans(
    image: Any,
    classes: int | None = None,
    *,
    mask: Any = None,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    channel: int | None = None,
    axes: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Ints:
    """Fit fuzzy C-means to the pixels' channels, and give each pixel its likeliest class.

    The fit starts from Otsu's classes, so it is repeatable.

    Parameters
    ----------
    {image}
    classes : int, optional
        The number of classes. By default 2.
    {axes}
    {progress}

    Returns
    -------
    array of int
        Classes from 1, the darkest. 0 is outside the mask.

    Other Parameters
    ----------------
    {settings}

    References
    ----------
    J. C. Bezdek, Pattern Recognition with Fuzzy Objective Function Algorithms, Plenum, 1981.
    """
    scan = as_scan(image, mask, spacing, channel_axis, channel, axes)
    chosen = CMeansSettings.of(classes=classes, **settings)
    return _classify(
        scan, chosen, lambda rows, count: _by_cmeans(rows, count, chosen.fuzziness), progress
    )


@documented(MarrHildrethSettings)
def marr_hildreth(
    image: Any,
    scale: float = 3.0,
    *,
    mask: Any = None,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    channel: int | None = None,
    axes: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Ints:
    """Label the regions between the zero crossings of the Laplacian of a Gaussian.

    Parameters
    ----------
    {image}
    scale : float
        Width of the Gaussian, in pixels of the finest axis. Channels are averaged.
    {axes}
    {progress}

    Returns
    -------
    array of int
        Connected regions. 0 is outside the mask.

    Other Parameters
    ----------------
    {settings}

    References
    ----------
    D. Marr and E. Hildreth, "Theory of edge detection", Proc. R. Soc. Lond. B 207, 1980.
    """
    scan = as_scan(image, mask, spacing, channel_axis, channel, axes)
    chosen = MarrHildrethSettings.of(scale=scale, **settings)

    def label(frame: Frame, report: Progress) -> Ints:
        report("Finding zero crossings", 0.0)
        require_room(frame, 32 + 4 * frame.pixels.shape[-1])
        block = frame.block()
        inside = block.inside()
        grey = Levels.of(overview(block, 2**16)[0], shared=True).apply(block).mean(axis=0)
        grey = smooth(grey, chosen.scale, block.step, inside)
        laplacian = np.zeros_like(grey)
        for axis, size in enumerate(block.step):
            slope = np.diff(grey, axis=axis)
            slope /= np.float32(size**2)
            slope *= inside[near(axis)] & inside[far(axis)]
            laplacian[near(axis)] += slope
            laplacian[far(axis)] -= slope
        side = inside + ((laplacian < -_FLAT) & inside).view(np.int8)
        return face_parts(side)

    return label_regions(scan, chosen.slicewise, label, progress)


def _classify(
    scan: Scan, settings: OtsuSettings, assign: Callable[[Array, int], Ints], progress: Progress
) -> Ints:
    """Label each frame by a function from its pixels, as rows, to their classes."""

    most = 0

    def label(frame: Frame, report: Progress) -> Ints:
        nonlocal most
        report("Fitting the classes", 0.0)
        require_room(frame, 32 + 16 * frame.pixels.shape[-1])
        block = frame.block()
        inside, count = block.inside(), settings.classes or 2
        if inside.all():
            labels = assign(block.pixels.reshape(inside.size, -1), count)
        else:
            labels = np.zeros(block.shape, np.int8)
            if inside.any():
                labels[inside] = assign(block.pixels[inside], count)
        most = max(most, int(labels.max()))
        return labels

    labels = label_frames(scan, settings.slicewise, label, progress)
    if settings.classes and 0 < most < settings.classes:
        raise ValueError(
            f"The image's grey levels make only {most} of the {settings.classes} classes asked for."
        )
    return labels


def _grey(rows: Array) -> Array:
    return rows[:, 0] if rows.shape[1] == 1 else rows.mean(axis=1, dtype=np.float64)


def _by_otsu(grey: Array, count: int) -> Ints:
    """Find the best thresholds by dynamic programming, which takes no longer for many classes."""
    least, means, sizes = histogram(grey)
    centred = (means - np.average(means, weights=sizes)) / (np.ptp(means) or 1)
    mass, moment = (np.r_[0, np.cumsum(x)] for x in (sizes, sizes * centred))
    # The variance between classes that one class of the bins from `row` up to `column` adds.
    spanned = mass - mass[:, None]
    gain = np.where(spanned > 0, (moment - moment[:, None]) ** 2 / np.maximum(spanned, 1), -np.inf)
    best, choices = gain[0], []
    for _ in range(min(count, len(sizes)) - 1):
        totals = best[:, None] + gain
        best = totals.max(axis=0)
        choices.append(totals.argmax(axis=0))
    classes, start = np.ones(len(grey), np.int8), len(sizes)
    for choice in reversed(choices):
        start = choice[start]
        classes += (grey >= least[start]).view(np.int8)
    return classes


def _by_cmeans(rows: Array, count: int, fuzziness: float) -> Ints:
    weights: Array
    if rows.shape[1] == 1:
        _, means, weights = histogram(rows[:, 0])
        points = means[:, None]
    else:
        chosen = np.random.default_rng(0).choice(len(rows), min(len(rows), _FITTED_COLOURS), False)
        points, weights = np.unique(rows[chosen].astype(float), axis=0, return_counts=True)
    origin, span = points.mean(axis=0), np.ptp(points, axis=0).max() or 1
    centres = _fuzzy_centres((points - origin) / span, weights, count, fuzziness)
    centres = centres[np.argsort(centres.sum(axis=1), kind="stable")]
    nearest = [
        _squared_distances((batch - origin) / span, centres).argmin(axis=0).astype(np.int8)
        for batch in np.array_split(rows, 1 + len(rows) // 2**15)
    ]
    return np.concatenate(nearest) + 1


def _fuzzy_centres(points: Floats, weights: Array, count: int, fuzziness: float) -> Floats:
    """Alternate memberships and centres, from Otsu's classes along the points' main axis."""
    along = along_main_axis(points, np.full(len(points), 1 / len(points)))
    start = _by_otsu(along, count)
    pull = weights * (start == np.unique(start)[:, None])
    centres = np.full((len(pull), points.shape[1]), np.inf)
    for _ in range(_MAX_ITERATIONS):
        previous, centres = centres, pull @ points / pull.sum(axis=1, keepdims=True)
        if np.abs(centres - previous).max() < _CONVERGED:
            break
        distances = _squared_distances(points, centres) + 1e-30
        closeness = (distances.min(axis=0) / distances) ** (1 / (fuzziness - 1))
        pull = weights * (closeness / closeness.sum(axis=0)) ** fuzziness + 1e-300
    return centres


def _squared_distances(points: Floats, centres: Floats) -> Floats:
    return np.square(points.T - centres[:, :, None]).sum(axis=1)
