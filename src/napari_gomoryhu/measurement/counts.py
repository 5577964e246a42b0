"""How many regions there are: in all, in each class, and within drawn shapes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array, Bools, Floats
from ..scan import Scan
from ..scan.units import ratio
from .coverage import Coverage
from .polygons import spans_within
from .sizes import size_columns


def region_counts(
    table: Mapping[str, Array],
    scan: Scan,
    coverage: Coverage,
    polygons: Mapping[str, Any] | None = None,
    plane: tuple[int, int] = (-2, -1),
) -> dict[str, Array]:
    """Return a row for the image, and one for each named polygon, at each time point.

    A polygon has corners in pixels along the two axes of `plane`, and reaches through the others.
    It counts the regions whose centroid it holds, so that adjoining polygons count none twice.
    """
    geometry, shape, polygons = scan.geometry, scan.shape, _checked(polygons or {})
    time = geometry.axes.find("T")
    frames = shape[time] if time >= 0 else 1
    if polygons and time in np.mod(plane, len(shape)):
        raise ValueError("Draw the shapes in a view of space, not of time.")
    centre = np.array([table[f"centroid_{axis}"] for axis in geometry.axes.lower()])
    centre = np.floor(centre.T / geometry.steps + 0.5).astype(np.int64)
    frame = centre[:, time] if time >= 0 else np.zeros(len(centre), int)
    inside, pixels = [np.ones(len(centre), bool)], [coverage.pixels()]
    for polygon in polygons.values():
        height, width = (shape[axis] for axis in plane)
        spans = spans_within(polygon, (height, width))
        # As flat indices of the plane, the ends are sorted. A centroid in a span has an odd place.
        ends = (spans[:, :1] * width + spans[:, 1:]).ravel()
        at = centre[:, plane[0]] * width + centre[:, plane[1]]
        inside.append(np.searchsorted(ends, at, side="right") % 2 == 1)
        pixels.append(coverage.pixels_within(ends, plane))

    def counted(rows: Bools | bool) -> Array:
        return np.concatenate([np.bincount(frame[x & rows], minlength=frames) for x in inside])

    count = counted(True)
    sizes = size_columns(np.concatenate(pixels), geometry)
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
