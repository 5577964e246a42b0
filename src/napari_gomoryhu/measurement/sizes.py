"""Sizes and means of regions, in physical units and in words."""

import numpy as np

from ..arrays import Array, Floats, Ints
from ..hierarchy.table import RegionTable
from ..scan import Geometry
from ..scan.units import ratio


def mean_intensity(table: RegionTable) -> Floats:
    """Return the mean of each channel for rows of `Pieces`, or NaN if no pixel has one."""
    return table.intensity / np.where(table.features > 0, table.features, np.nan)


def size_columns(pixels: Ints, geometry: Geometry) -> dict[str, Array]:
    """Return counts of pixels, the area or volume that they cover, and its unit."""
    steps = geometry.spatial_steps
    unit = f"{geometry.unit}^{len(steps)}" if geometry.unit else ""
    size = pixels * geometry.pixel_size
    return {"pixels": pixels, "size": size, "unit": np.full(len(pixels), unit)}


def units_per_millilitre(geometry: Geometry) -> float:
    """Return NaN unless the grid is a volume in a known unit of length."""
    centimetre = ratio("cm", geometry.unit)
    return centimetre**3 if centimetre and len(geometry.spatial_steps) == 3 else np.nan


def describe_size(pixels: int, geometry: Geometry) -> str:
    """Put a number of pixels in words, in the most natural unit that the grid has."""
    steps = geometry.spatial_steps
    if geometry.unit is None:
        return f"{pixels:,} {'voxels' if len(steps) == 3 else 'px'}"
    size = pixels * geometry.pixel_size
    if (millilitres := size / units_per_millilitre(geometry)) >= 1e-3:
        return f"{millilitres:,.{2 if millilitres >= 1 else 3}f} ml"
    return f"{size:.5g} {geometry.unit}{('', '', '²', '³')[len(steps)]}"


def describe(total: RegionTable, geometry: Geometry) -> str:
    """Put the size and mean intensity of a single row of `Pieces` in words."""
    means = " / ".join(f"{mean:.5g}" for mean in mean_intensity(total)[0])
    return f"{describe_size(total.size[0], geometry)}, mean {means}"
