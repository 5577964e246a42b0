"""Read an image layer, and the layers on its grid, as a `Scan`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pint
from napari.layers import Labels, Layer, Shapes

from ...scan import Geometry, Scan, Source
from ...scan.units import short_unit
from .metadata import GEOMETRY, axes_of, grid_axes, source_of
from .shapes import Drawing
from .transforms import downsampling, levels_of, world_matrix

# Grids count as one if no pixel is further than this from its twin, in pixels.
_GRID_TOLERANCE = 0.05


def scan_of(
    layer: Layer,
    *,
    axes: str | None = None,
    level: int = 0,
    channel: int | None = None,
    others: Sequence[Layer] = (),
    **maps: Layer | None,
) -> Scan:
    """Describe a layer as a `Scan`, without reading its pixels.

    Parameters
    ----------
    axes
        A letter for each of the layer's axes, colour apart. By default, `axes_of` it.
    others
        Layers on the same grid that hold further channels.
    **maps
        Layers on the same grid, such as `mask`. Labels are copied, since they can be painted on.
    """
    axes = axes or axes_of(layer)
    if axes is None:
        raise ValueError(
            f"Which axis of {layer.name} is time, and which holds channels? Under Axes, name all "
            f"{layer.ndim} with the letters T, C, Z, Y and X, as in {'TCZYX'[-layer.ndim :]}."
        )
    scan = _bare_scan(layer, axes, level)
    if others:
        scan = stacked({each.name: _bare_scan(each, axes, level) for each in (layer, *others)})
    scan = replace(scan, geometry=_geometry(layer, axes, level))
    arrays = {
        name: on_grid(other, layer, axes=axes, level=level)
        for name, other in maps.items()
        if other is not None
    }
    return Scan.of(scan, channel=channel, **arrays)


def channel_names(scans: Mapping[str, Scan]) -> list[str]:
    """Name the channels of several layers, by their layer if they have no names of their own."""
    return [
        channel
        for name, scan in scans.items()
        for channel in scan.channel_names or [name] * scan.pixels.shape[-1]
    ]


def stacked(scans: Mapping[str, Scan]) -> Scan:
    """Return the first of some layers' scans, with the channels of them all."""
    first = next(iter(scans.values()))
    pixels = np.concatenate([scan.pixels for scan in scans.values()], axis=-1)
    return Scan.of(replace(first, pixels=pixels), channel_names=channel_names(scans))


def on_grid(other: Layer, image: Layer, *, axes: str | None = None, level: int = 0) -> Any:
    """Return another layer's values at the image's pixels, or say why they do not line up."""
    kept = grid_axes(image, axes)
    shapes = [each.shape[: image.ndim] for each in levels_of(image)]
    if isinstance(other, Shapes):
        inside = Drawing.of(other, image, level).mask(shapes[level])
        return inside[tuple(slice(None) if axis in kept else 0 for axis in range(image.ndim))]
    values, theirs = levels_of(other)[0], list(range(other.ndim))
    if len(kept) < image.ndim and values.shape == shapes[0]:  # drawn over all channels
        theirs = kept
        values = np.max(values, axis=(axes or axes_of(image) or "").upper().index("C"))
    ours = kept[-len(theirs) :]
    fits = [at for at in (level, 0) if values.shape == tuple(shapes[at][axis] for axis in ours)]
    if not fits:
        raise ValueError(
            f"{other.name} has shape {values.shape}, but {image.name} has shape {shapes[level]}."
        )
    here = world_matrix(image, fits[0])[np.ix_(ours, [*ours, -1])]
    units = image.units if other.ndim == image.ndim else [image.units[axis] for axis in kept]
    there = world_matrix(other, units=units)[np.ix_(theirs, [*theirs, -1])]
    drift = np.abs(here - there) @ [*values.shape, 1]
    if np.any(drift > _GRID_TOLERANCE * np.abs(here[:, :-1]).sum(axis=1)):
        raise ValueError(
            f"{other.name} does not lie on {image.name}: their scale, unit, position or "
            "orientation differ."
        )
    values = Scan.of(values, axes="TZYX"[-values.ndim :]).pixels[..., 0]  # Zarr becomes Dask
    if fits[0] != level:
        for place, axis in enumerate(ours):
            centres = (np.arange(shapes[level][axis]) + 0.5) * downsampling(image, level)[axis]
            values = np.take(values, centres.astype(int), place)
    editable = isinstance(other, Labels) and isinstance(values, np.ndarray)
    return values.copy() if editable else values


def _bare_scan(layer: Layer, axes: str, level: int) -> Scan:
    if len(axes) != layer.ndim:
        raise ValueError(f"{layer.name} needs {layer.ndim} axis letters, not {axes}.")
    rgb = getattr(layer, "rgb", False)
    scan = Scan.of(levels_of(layer)[level], axes=axes + "C" * rgb)
    if rgb:
        scan = replace(scan, pixels=scan.pixels[..., :3])  # alpha is not a channel
    names = layer.metadata.get("channel_names", ())
    return Scan.of(scan, channel_names=names if len(names) == scan.pixels.shape[-1] else None)


def _geometry(layer: Layer, axes: str, level: int) -> Geometry:
    """Measure the layer as it is displayed, and keep what its reader knew about its file."""
    kept, letters = grid_axes(layer, axes), axes.upper().replace("C", "")
    unit = _length_unit(layer, axes)
    units = [unit if axis != "T" and unit else "s" for axis in axes.upper()]
    matrix = world_matrix(layer, level, [pint.get_application_registry().Unit(x) for x in units])
    steps = np.linalg.norm(matrix[:, :-1], axis=0)
    spacing = tuple(steps[kept].tolist())
    measured = Geometry(letters, spacing, short_unit(unit))
    recorded = layer.metadata.get(GEOMETRY, measured)
    source = source_of(layer, axes)
    if level:
        # A coarse pixel's centre lies amid the fine pixels that it covers.
        factors = downsampling(layer, level)
        shifts = steps * (1 - 1 / factors) / 2
        origin = {x: source.origin.get(x, 0) + shifts[kept[i]] for i, x in enumerate(letters)}
        downsample = dict(zip(letters, factors[kept].tolist(), strict=True))
        source = replace(source, origin=origin, downsample=downsample, world=None, nifti=None)
    elif (
        source != Source()
        and recorded.axes == letters
        and measured.unit in (None, recorded.unit)
        and np.allclose(recorded.steps, spacing, rtol=1e-5, atol=0)
    ):
        return recorded
    return replace(measured, source=source)


def _length_unit(layer: Layer, axes: str) -> str | None:
    """Return the unit of the last spatial axis, or `None` for pixels. A mixture is refused."""
    spatial = [axis for axis, letter in enumerate(axes.upper()) if letter in "ZYX"]
    lengths = [axis for axis in spatial if layer.units[axis].is_compatible_with("m")]
    for axis in spatial:
        if lengths and axis not in lengths and layer.data.shape[axis] > 1:
            raise ValueError(
                f"Axis {axes[axis]} of {layer.name} is in {layer.units[axis]}s, but others are in "
                f"{layer.units[lengths[-1]]}s. Under Axes and channels, name it T or C, or type "
                "the pixel size."
            )
    return str(layer.units[lengths[-1]]) if lengths else None
