"""How many regions there are: in all, in each class, and within drawn shapes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from ..filters.fill import keeping_strays, without_fill
from ..scan import Scan
from ..scan.units import ratio
from .polygons import spans_within
from .sizes import size_columns


def imaged(scan: Scan) -> Scan:
    """Add the map `imaged`: the mask without constant fill, which would dilute a density."""
    frames = [(at, without_fill(x) if scan.has_image else x) for at, x in scan.frames()]
    may_hold_nan = scan.pixels.dtype.kind == "f" and not scan.is_lazy
    if not (may_hold_nan or any("mask" in frame.maps for _, frame in frames)):
        return scan
    blocks = np.empty(np.floor_divide(scan.shape, frames[0][0].shape), object)
    for window, frame in frames:
        lazy_mask = frame.maps.get("mask", np.broadcast_to(True, frame.shape))
        inside = lazy_mask if scan.is_lazy else keeping_strays(frame).inside()
        blocks[window.corner] = window.laid(inside)
    return replace(scan, maps={**scan.maps, "imaged": np.block(blocks.tolist())})


def region_counts(
    table: Mapping[str, Array],
    scan: Scan,
    polygons: Mapping[str, Any] | None = None,
    plane: tuple[int, int] = (-2, -1),
) -> dict[str, Array]:
    """Return a row for the image, and one for each named polygon, at each time point.

    A polygon has corners in pixels along the two axes of `plane`, and reaches through the others.
    It counts the regions whose centroid it holds, so that adjoining polygons count none twice.
    Sizes are those within the scan's map `imaged`, if it has one.
    """
    geometry, shape, polygons = scan.geometry, scan.shape, _checked(polygons or {})
    time = geometry.axes.find("T")
    frames = shape[time] if time >= 0 else 1
    if polygons and time in np.mod(plane, len(shape)):
        raise ValueError("Draw the shapes in a view of space, not of time.")
    centre = np.array([table[f"centroid_{axis}"] for axis in geometry.axes.lower()])
    centre = np.floor(centre.T / geometry.steps + 0.5).astype(np.int64)
    frame = centre[:, time] if time >= 0 else np.zeros(len(centre), int)
    inside, pixels = [np.ones(len(centre), bool)], [_pixels(scan, None, plane)]
    for polygon in polygons.values():
        height, width = (shape[axis] for axis in plane)
        spans = spans_within(polygon, (height, width))
        # As flat indices of the plane, the ends are sorted. A centroid in a span has an odd place.
        ends = (spans[:, :1] * width + spans[:, 1:]).ravel()
        at = centre[:, plane[0]] * width + centre[:, plane[1]]
        inside.append(np.searchsorted(ends, at, side="right") % 2 == 1)
        pixels.append(_pixels(scan, spans, plane))

    def counted(rows: Bools | bool) -> Array:
        return np.concatenate([np.bincount(frame[x & rows], minlength=frames) for x in inside])

    count = counted(True)
    sizes = size_columns(np.concatenate([np.broadcast_to(x, frames) for x in pixels]), geometry)
    density = count / np.where(sizes["size"] > 0, sizes["size"], np.nan)
    millimetre, power = ratio("mm", geometry.unit), len(geometry.spatial_steps)
    classes = sorted(set(table["class"].tolist()) - {""}) if "class" in table else []
    return {
        "where": np.repeat(["mask" if "mask" in scan.maps else "image", *polygons], frames),
        **({"frame": np.tile(np.arange(frames), len(inside))} if time >= 0 else {}),
        "count": count,
        **{f"count_{name}": counted(table["class"] == name) for name in classes},
        "size": sizes["size"],
        "unit": sizes["unit"],
        "density": density,
        **({f"density_per_mm{power}": density * millimetre**power} if millimetre else {}),
    }


def _checked(polygons: Mapping[str, Any]) -> dict[str, Floats]:
    if not isinstance(polygons, Mapping):
        raise ValueError('Give each polygon a name, as in {"left": corners}.')
    checked = {name: np.asarray(corners, float) for name, corners in polygons.items()}
    for name, corners in checked.items():
        if corners.shape[1:] != (2,) or not np.isfinite(corners).all():
            raise ValueError(f"Polygon {name} must be a list of corners, each a row and a column.")
    return checked


def _pixels(scan: Scan, spans: Ints | None, plane: tuple[int, int]) -> Any:
    """Count the pixels that were segmented, in some spans or in all, for each time or for any.

    A lazy mask is not read: its own size is then unknown, and a polygon's is as drawn.
    """
    mask, shape, time = (
        scan.maps.get("imaged", scan.maps.get("mask")),
        scan.shape,
        scan.geometry.axes.find("T"),
    )
    space = tuple(axis for axis in range(len(shape)) if axis != time)
    whole = np.prod([shape[axis] for axis in space], dtype=float)
    if not isinstance(mask, np.ndarray):
        if spans is None:
            return whole if mask is None else np.nan
        return np.diff(spans[:, 1:]).sum() * whole / (shape[plane[0]] * shape[plane[1]])
    if spans is None:
        return np.count_nonzero(mask, axis=space)
    timed = (
        np.moveaxis(mask, (time, *plane), (0, 1, 2))
        if time >= 0
        else np.moveaxis(mask, plane, (0, 1))[None]
    )
    runs = (timed[:, row, start:end].reshape(len(timed), -1) for row, start, end in spans.tolist())
    return sum(np.count_nonzero(run, axis=1) for run in runs)
