"""From an MRI of the head to a brain mask and tissue volumes. For research, not diagnosis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage

from ...arrays import Bools
from ...progress import Progress, portion, silent
from ...scan import Scan
from ...settings.brain import BrainMaskSettings, TissueSettings
from ...settings.classify import ClassifySettings
from ...settings.docstrings import documented
from ..classify import classify_scan
from ..frames import as_scan
from .anatomy import cautions, deep_grey, depth_in, require_t1, ventricles
from .coarse_grid import VOXEL_MM, grown, shrunk
from .head import Head
from .result import GREY, WHITE, Tissues
from .stripping import strip

# If the brain is this share of all that is not constant fill, the skull is gone already.
_STRIPPED = 0.75
_LEAST_BRAIN_ML = 150


@documented(BrainMaskSettings)
def brain_mask(
    image: Any,
    seeds: Any = None,
    *,
    mask: Any = None,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    channel: int | None = None,
    axes: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Bools:
    """Find the brain in a T1-weighted or FLAIR volume of a human head, by a minimum cut.

    A scan that is stripped already keeps its own outline. Voxel sizes without a unit are in mm.

    Parameters
    ----------
    image : array or Scan
        One volume, in any orientation. Of several channels the first is used.
    seeds : array, optional
        Corrections on the image's grid: 1 on brain that was missed, and 2 on what is no brain.
    {axes}
    {progress}

    Returns
    -------
    array of bool
        The cerebrum, cerebellum and brainstem with their ventricles and sulci, on the scan's grid.

    Other Parameters
    ----------------
    {settings}

    References
    ----------
    S. A. Sadananthan, W. Zheng, M. W. L. Chee and V. Zagorodnov, "Skull stripping using graph
    cuts", NeuroImage 49(1), 2010.
    """
    scan = as_scan(image, mask, spacing, channel_axis, channel, axes)
    margin = BrainMaskSettings.of(**settings).margin
    progress("Finding the brain", 0.0)
    head = Head(scan)
    if seeds is not None:
        seeds = head.volume(Scan.of(scan, seeds=seeds).maps["seeds"])
        if len(odd := np.setdiff1d(seeds[seeds != 0], [1, 2])):
            raise ValueError(f"Seeds are 1 for brain and 2 for not brain, but some are {odd[0]}.")
    return head.on_scan(_find_brain(head, seeds, margin))


@documented(TissueSettings)
def tissues(
    image: Any,
    *,
    mask: Any = None,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    channel: int | None = None,
    axes: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Tissues:
    """Find fluid, grey and white matter in a T1-weighted volume, with or without skull.

    The `mask` is the brain; without one, `brain_mask` finds it. Voxel sizes without a unit are in
    mm. The volumes are for research, not diagnosis.

    Parameters
    ----------
    image : array or Scan
        One volume, in any orientation. Of several channels the first is used.
    {axes}
    {progress}

    Returns
    -------
    Tissues
        `labels()` is 1 for fluid, 2 for grey and 3 for white matter; `summary()` has millilitres.

    Other Parameters
    ----------------
    {settings}

    References
    ----------
    Those of `brain_mask` and `classify`.
    """
    scan = as_scan(image, mask, spacing, channel_axis, channel, axes)
    chosen = TissueSettings.of(**settings)
    progress("Finding the brain", 0.0)
    head = Head(scan)
    brain = head.inside if "mask" in scan.maps else _find_brain(head, None, 0)
    depth = depth_in(head.grid.down(brain) > 0.5)
    (box,) = ndimage.find_objects(brain.view(np.uint8))
    values = np.where(brain[box], head.values[box], np.float32(np.nan))
    cropped = Scan.of(values, spacing=head.steps_mm, darkest=ventricles(head, depth)[box])
    found = classify_scan(cropped, ClassifySettings(), portion(progress, 1, 2))
    labels, bias = np.zeros(brain.shape, np.uint8), np.ones(brain.shape, np.float32)
    labels[box], bias[box] = found.class_map, found.bias_field
    require_t1(head, labels, depth)
    if chosen.deep_grey:
        labels[deep_grey(head, bias, found.means, depth) & (labels == WHITE)] = GREY
    parts: dict[str, Any] = vars(found) | {
        "scan": replace(scan, geometry=replace(scan.geometry, unit=scan.geometry.unit or "mm")),
        "settings": chosen,
        "class_map": head.on_scan(labels),
        "bias_field": head.on_scan(bias),
        "notes": found.notes + cautions(head, labels, found.histogram, found.densities),
    }
    return Tissues(**parts)


def _find_brain(head: Head, seeds: Any, margin: float) -> Bools:
    marks = np.zeros((2, *head.coarse.shape), bool)
    if seeds is not None:
        wanted, unwanted = (head.grid.down(seeds == label) for label in (1, 2))
        marks[:] = wanted > unwanted, unwanted > wanted
    coarse = strip(head.coarse, *marks)
    if (millilitres := coarse.sum() * VOXEL_MM**3 / 1000) < _LEAST_BRAIN_ML:
        raise ValueError(
            f"No brain was found: only {millilitres:.0f} ml. This needs a T1-weighted or FLAIR "
            f"volume of a human head, and its true voxel size, taken to be {head.voxel_text}."
        )
    is_stripped = millilitres > _STRIPPED * head.inside.sum() * np.prod(head.steps_mm) / 1000
    if margin:
        coarse = head.grid.down(head.inside) > 0.5 if is_stripped else coarse
        coarse = grown(coarse, margin) if margin > 0 else shrunk(coarse, -margin)
    brain = head.inside.copy()
    if margin or marks.any() or not is_stripped:
        brain &= head.grid.up(ndimage.gaussian_filter(coarse.astype(np.float32), 0.6)) > 0.5
    return brain if seeds is None else (brain | (seeds == 1)) & (seeds != 2)
