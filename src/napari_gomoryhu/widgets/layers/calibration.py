"""A pixel size as text, and giving one to an image with all that is drawn on it."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pint
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer

from ...arrays import Floats
from .metadata import VIEW_OF, channel_views
from .scans import scan_of
from .sync import result_of
from .transforms import levels_of, world_matrix


def pixel_size_text(layer: Layer, axes: str) -> str:
    """Write a layer's pixel size as it would be typed, or return "" if it has none."""
    spatial = _spatial(axes)
    unit = layer.units[spatial[-1]]
    if not all(layer.units[axis].is_compatible_with("m") for axis in spatial):
        return ""
    steps = _steps(layer, [unit] * layer.ndim)[spatial]
    return f"{' x '.join(f'{step:.5g}' for step in steps)} {unit:~}"


def calibrate(viewer: ViewerModel, layer: Layer, axes: str, text: str) -> list[Layer]:
    """Give a typed pixel size to a layer and to those that cover it, and return them all.

    Their results are measured in the new size from then on.
    """
    views = dict(channel_views(viewer))
    if layer in views:  # the other layers are aligned with its view
        layer = views[layer]
        axes = "".join(axes[axis] for axis in layer.metadata[VIEW_OF][1])
    letters = [axes[axis] for axis in _spatial(axes)]
    sizes, unit = _parse(text, letters)
    ends = np.subtract(_spatial(axes), layer.ndim)  # napari aligns layers by their last axes
    factors = sizes / _steps(layer)[ends]
    changes = []
    for each in viewer.layers:
        if each not in views and _covers(each, layer, ends):
            shared = ends >= -each.ndim
            stretch, units = np.ones(each.ndim), np.array(each.units, object)
            stretch[ends[shared]], units[ends[shared]] = factors[shared], unit
            changes.append((each, each.scale * stretch, each.translate * stretch, tuple(units)))
            for image in (x for x, view in views.items() if view is each):
                back, (_, scale, translate, _) = np.argsort(each.metadata[VIEW_OF][1]), changes[-1]
                changes.append((image, scale[back], translate[back], tuple(units[back])))
    for each, *values in changes:  # not before, as contours move along with their labels
        each.scale, each.translate, each.units = values
    for each, *_ in changes:
        if result := result_of(each):
            geometry = scan_of(each, axes=result.scan.geometry.axes).geometry
            result.calibrate(geometry.spacing, geometry.unit)
    viewer.reset_view()
    return [each for each, *_ in changes]


def image_for(viewer: ViewerModel, labels: Labels) -> Image | None:
    """Find the image of labels that came without a pixel size, as from a PNG, by its shape."""
    if set(labels.scale) == {1} and not labels.translate.any():
        for image in reversed(viewer.layers):
            with suppress(ValueError):  # its axes are unknown
                if isinstance(image, Image) and scan_of(image).shape == labels.data.shape:
                    return image
    return None


def _parse(text: str, letters: list[str]) -> tuple[Floats, Any]:
    """Read one size for each axis. Y and X may share one."""
    example = "2 x 0.325 um" if len(letters) == 3 else "0.325 um"
    refusal = ValueError(f"Type the pixel size along {', '.join(letters)} with a unit: {example}.")
    if not (match := re.fullmatch(r"(.*\d)\s*([^\W\d]+)", text.strip())):
        raise refusal
    try:
        sizes = [float(x.replace(",", ".")) for x in re.split("[x\u00d7]", match[1])]
        unit = pint.get_application_registry().Unit(match[2])
    except (ValueError, pint.PintError):
        raise refusal from None
    if len(sizes) == len(letters) - 1 and {"Y", "X"} <= set(letters):
        first, second = sorted(map(letters.index, "YX"))
        sizes.insert(second, sizes[first])
    sound = len(sizes) == len(letters) and all(0 < size < np.inf for size in sizes)
    if not (sound and unit.is_compatible_with("m")):
        raise refusal
    return np.array(sizes), unit


def _covers(other: Layer, layer: Layer, ends: Any) -> bool:
    """Tell whether a layer is in the same units and, if it has pixels, has the same extent."""
    shared = [axis for axis in ends.tolist() if axis >= -other.ndim]
    if any(other.units[axis] != layer.units[axis] for axis in shared):
        return False
    if not isinstance(other, Image | Labels):
        return True
    ours, theirs = (_corners(each)[:, shared] for each in (layer, other))
    return np.allclose(theirs, ours, atol=1e-3 * _steps(layer)[shared].min())


def _corners(layer: Layer) -> Floats:
    shape = np.array(levels_of(layer)[0].shape[: layer.ndim])
    return np.array([layer.data_to_world(corner - 0.5) for corner in (0 * shape, shape)])


def _steps(layer: Layer, units: Any = None) -> Floats:
    return np.asarray(np.linalg.norm(world_matrix(layer, units=units)[:, :-1], axis=0))


def _spatial(axes: str) -> list[int]:
    return [axis for axis, letter in enumerate(axes) if letter in "ZYX"]
