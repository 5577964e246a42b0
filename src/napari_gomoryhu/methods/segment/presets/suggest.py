"""Propose the preset that fits an image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from ....arrays import Bools, Floats
from ....filters import sampling
from ....filters.fill import without_fill
from ....filters.gaussian import smooth
from ....filters.grey import Grey
from ....graphs.parts import face_parts
from ....scan import Frame, Geometry
from ....scan.units import ratio
from ....settings.docstrings import documented
from ....settings.segment import Preset, Settings
from ...frames import as_scan
from .cells.channels import BRIGHT_NUCLEI, Channels, with_channels
from .nuclei.survey import CONVINCING, Survey

# Three or four channels may be a photograph, so their ovals count only from this purity up.
_PHOTO_PURITY = 0.6
# A photograph or a head shows fewer sure ovals than this, and a section or an embryo more.
_MANY_OVALS = 1.5
# No microscope has voxels this many millimetres wide.
_FINEST_MRI = 0.05
# Air is darker than this share of a scan's range, and a head covers at least this share of a plane.
_AIR, _LEAST_BODY = 0.15, 0.15
_NUCLEI = Settings(preset="nuclei")


@documented(Settings)
def suggest_preset(
    image: Any,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    *,
    mask: Any = None,
    channel: int | None = None,
    axes: str | None = None,
) -> Preset:
    """Name the preset of `segment` that suits an image.

    Only samples of the middle time point are read, so an image of any size takes a moment.

    Parameters
    ----------
    {image}
    {axes}

    Returns
    -------
    str
        `nuclei` for oval objects, fluorescent or stained. `cells` for a channel of nuclei beside
        another stain. `membranes` for a network of walls. `mri` for a volume with voxels of
        0.05 mm or more, and for one large body on a dark background. Otherwise `general`.

    Examples
    --------
    >>> from napari_gomoryhu import sample
    >>> suggest_preset(sample("nuclei"))
    'nuclei'
    """
    scan = as_scan(image, mask, spacing, channel_axis, channel, axes)
    frames = [frame for _, frame in scan.frames()]
    frame = frames[len(frames) // 2]
    if _has_scanner_voxels(scan.geometry) and len(frame.shape) == 3:
        return "mri"
    specimen = without_fill(frame)
    survey = Survey.of(specimen, _NUCLEI)
    convincing, many = survey.evidence >= CONVINCING, survey.count >= _MANY_OVALS
    if survey.stain != "none":  # photographs are often brown and blue too
        return "nuclei" if convincing and (many or survey.stain == "H&E") else "general"
    channels = Channels.of(specimen)
    purity = _PHOTO_PURITY if frame.pixels.shape[-1] in (3, 4) else 0.0
    if channels.nuclei is not None:
        nuclei = Survey.of(with_channels(specimen, [channels.nuclei]), BRIGHT_NUCLEI)
        if nuclei.purity >= purity:
            return "cells"
    if channels.walls:
        return "membranes"
    if not (many or purity) and _shows_one_body(frame):
        return "mri"
    return "nuclei" if convincing and survey.purity >= purity else "general"


def _has_scanner_voxels(geometry: Geometry) -> bool:
    return min(geometry.spacing) * (ratio(geometry.unit, "mm") or 0) >= _FINEST_MRI


def _shows_one_body(frame: Frame) -> bool:
    """Tell whether one large round body, mostly clear of the rim, holds all that is bright."""
    sample, stride = sampling.overview(frame, 2 ** (4 * len(frame.shape) + 6))
    grey = Grey.of(sample).read(sample, sample.inside())
    pitch = np.multiply(stride, frame.step)
    if grey.ndim == 3:
        axis = int(np.argmin(grey.shape))
        grey, pitch = grey.take(grey.shape[axis] // 2, axis), np.delete(pitch, axis)
    bright = smooth(grey, 1, (1, 1)) > _AIR
    parts = face_parts(scipy.ndimage.binary_fill_holes(bright))
    areas = np.bincount(parts.ravel(), minlength=2)[1:]
    rim = np.r_[bright[0], bright[-1], bright[:, 0], bright[:, -1]]
    if areas.max() <= max(_LEAST_BODY * grey.size, 0.95 * areas.sum()) or rim.mean() > 0.3:
        return False
    return not _is_rectangle(parts == areas.argmax() + 1, pitch)


def _is_rectangle(mask: Bools, pitch: Floats) -> bool:
    """Tell a whole image that was padded or turned from a body: an oval fills 79% of its box."""
    angles = np.deg2rad(np.arange(0, 180, 3))
    widths = np.ptp((np.argwhere(mask) * pitch) @ [np.cos(angles), np.sin(angles)], axis=0)
    boxes = widths * np.roll(widths, len(angles) // 2)
    return bool(mask.sum() * pitch.prod() > 0.92 * boxes.min())
