"""Maximum a posteriori classes of a multimodal image, after Ali and Farag (2008)."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays import Array, Bools, Floats, Ints
from ...cuts.alpha_expansion import FREE, Potts
from ...filters.fill import find_fill
from ...filters.outliers import bright_minority
from ...filters.rounding import brief
from ...filters.sampling import Levels
from ...graphs.arcs import inner_arcs
from ...progress import Progress, silent
from ...scan import Frame, Scan, stepped_axes
from ...settings.classify import ClassifySettings
from ...settings.docstrings import documented
from ..frames import as_scan, require_room
from .class_model import fit_classes, shows_classes
from .diffusion import clipped_at_floor, denoise, flatness, likeness, noise_level
from .result import Classification

# Zero signal is taken to lie at most this many intensity ranges below the darkest value. Any
# further away, a gain would act like an offset and only cost precision.
_FURTHEST_ZERO = 2.0


@documented(ClassifySettings)
def classify(
    image: Any,
    classes: int = 3,
    *,
    mask: Any = None,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    channel: int | None = None,
    axes: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Classification:
    """Sort the pixels of a 2D or 3D image into intensity classes, such as the tissues of a brain.

    All time points share one set of classes. Constant fill, as around a skull-stripped brain, is
    outside the image and gets label 0.

    Parameters
    ----------
    {image}
    classes : int
        The number of classes, from 2 to 16.
    {axes}
    {progress}

    Returns
    -------
    Classification
        `labels()` numbers the classes from 1, darkest first.

    Other Parameters
    ----------------
    {settings}

    References
    ----------
    A. M. Ali and A. A. Farag, "A novel framework for N-D multimodal image segmentation using graph
    cuts", ICIP 2008.

    Examples
    --------
    >>> classify([[90, 91, 50, 52, 10, 11]], 3).labels().tolist()
    [[3, 3, 2, 2, 1, 1]]
    """
    scan = as_scan(image, mask, spacing, channel_axis, channel, axes)
    return classify_scan(scan, ClassifySettings.of(classes=classes, **settings), progress)


def classify_scan(stored: Scan, chosen: ClassifySettings, progress: Progress) -> Classification:
    """Do as `classify` does. A map named `darkest` marks pixels that are purely of class 1."""
    scan = stored.transposed(order := stored.geometry.letter_order)
    progress("Removing noise", 0.0)
    whole = Frame(scan.pixels, scan.geometry.steps, scan.maps, (0,) * len(scan.shape))
    require_room(whole, 130 + 24 * chosen.classes + 20 * scan.pixels.shape[-1])
    whole = whole.block()
    apart = stepped_axes(chosen.slicewise)
    joined = [i for i, x in enumerate(scan.geometry.axes) if x not in apart and scan.shape[i] > 1]
    inside = whole.inside()
    for window, frame in scan.frames():
        inside[window.slices] &= ~window.laid(find_fill(frame.block()))
    _require_levels(whole.pixels[inside], chosen.classes, "mask" in scan.maps)
    class_map = inside * np.uint8(chosen.classes)
    bright = bright_minority(first := whole.pixels[..., 0][inside])
    if chosen.classes > 2 and bright.any() and shows_classes(first[~bright], chosen.classes):
        # No class is left for the minority: it stays in the brightest, and out of every estimate.
        inside[inside], bright = ~bright, bright[~bright]
    levels, values = _scaled(whole.pixels[inside])
    ends, closeness = _neighbours(inside, joined, scan.geometry.steps)
    clipped = clipped_at_floor(values)
    if (noise := chosen.noise) is None:
        noise = brief(noise_level(values, ends[~clipped[ends].any(1)] if clipped.any() else ends))
    # As a spike in the histogram, clipped pixels would take a class that nothing else can share.
    values[clipped] -= np.abs(np.random.default_rng(0).normal(0, noise, values[clipped].shape))
    values = denoise(values, ends, closeness**2, noise)

    progress("Fitting the densities", 0.25)
    # Bias multiplies the signal. Where values are negative, as in CT, the darkest stands for none.
    zero = np.clip(-levels.low / levels.span, -_FURTHEST_ZERO, 0)
    purity = (
        np.maximum(flatness(values, ends, closeness), bright) if chosen.partial_volume else None
    )
    darkest = whole.maps["darkest"][inside] if "darkest" in whole.maps else None
    costs, model = fit_classes(values, zero, inside, chosen, purity, darkest)
    if (potential := chosen.potential) is None:
        potential = brief(potts_potential(costs.argmin(axis=1).astype("u1"), ends, chosen.classes))

    progress("Cutting", 0.5)
    # The full potential everywhere would wear away sulci and thin white matter.
    energy = Potts(costs, ends, likeness(values, ends, noise) * (potential * closeness))
    # The cut needs the room, so keep only the part of the energy that is still in doubt.
    del values, purity, closeness, costs, ends
    found = energy.settled()
    energy = energy.given(found)
    found[found == FREE] = energy.minimize()
    class_map[inside] = found + 1
    class_map = np.ascontiguousarray(class_map.transpose(np.argsort(order)))
    bias = np.ones(scan.shape, np.float32)
    bias[inside] = model.gain
    grey, means = (x * levels.span[0] + levels.low[0] for x in (model.levels, model.means))
    notes = _empty_classes(class_map[class_map > 0] - 1, grey, model.densities)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    chosen = chosen.filled(noise=noise, potential=potential)
    bias = bias.transpose(np.argsort(order))
    return Classification(
        stored, chosen, class_map, bias, means, grey, model.histogram, model.densities, notes
    )


def potts_potential(labels: Ints, ends: Ints, classes: int) -> float:
    """Return the analytic estimate K - K^2 / (K - 1) f, where f of the arcs join unlike labels."""
    unlike = np.count_nonzero(labels[ends[:, 0]] != labels[ends[:, 1]]) / max(len(ends), 1)
    return max(classes - classes**2 / (classes - 1) * unlike, 0.0)


def _scaled(pixels: Array) -> tuple[Levels, Floats]:
    """Map each channel of a list of pixels onto about 0 to 1."""
    column = Frame(pixels[:, None], (1.0, 1.0), {}, (0, 0))
    levels = Levels.of(column)
    return levels, np.ascontiguousarray(levels.apply(column)[:, :, 0].T.clip(-1, 2))


def _neighbours(inside: Bools, axes: list[int], spacing: tuple[float, ...]) -> tuple[Ints, Floats]:
    """Return the arcs along `axes`, and for each the shortest arc's length over its own."""
    steps = np.array(spacing)[axes]
    ends, counts = inner_arcs(inside, axes)
    return ends, np.repeat((steps.min(initial=np.inf) / steps).astype(np.float32), counts)


def _require_levels(pixels: Array, classes: int, masked: bool) -> None:
    """Refuse pixels that have fewer distinct values than there are classes."""
    if not len(pixels):
        cause = "the mask covers only" if masked else "the image holds only"
        raise ValueError(f"There is nothing to classify: {cause} NaN or infinite pixels.")
    unseen = np.ones(len(pixels), bool)
    for found in range(classes):
        if not unseen.any():
            raise ValueError(
                f"The image has only {found} distinct value{'s' * (found > 1)}"
                f"{' within the mask' * masked}, too few for {classes} classes. Ask for fewer, "
                "or check that this is the image and not a mask or labels."
            )
        unseen &= (pixels != pixels[unseen.argmax()]).any(axis=1)


def _empty_classes(found: Ints, grey: Floats, densities: Floats) -> tuple[str, ...]:
    counts = np.bincount(found, minlength=len(densities))
    return tuple(
        f"Class {index + 1}, near intensity {grey[densities[index].argmax()]:.4g}, is empty: the "
        f"{len(found):,} pixels show only {np.count_nonzero(counts)} of {len(counts)} classes. "
        "Ask for fewer, or check that the mask leaves no tissue out."
        for index in np.flatnonzero(counts == 0)
    )
