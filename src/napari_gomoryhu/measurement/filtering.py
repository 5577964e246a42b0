"""Which rows of a table pass the filters."""

import re
from collections.abc import Mapping
from difflib import get_close_matches

import numpy as np

from ..arrays import Array, Bools, Ints
from ..scan import Geometry
from ..scan.units import ratio, short_unit
from ..settings.filters import Filters
from .columns import length_power

PIXEL = "pixel"
"""The unit of limits that were set on an image with no calibration."""


def kept_rows(
    columns: Mapping[str, Array], filters: Filters, geometry: Geometry, ids: Ints | None = None
) -> Bools:
    """Mark the rows that meet every limit. A missing value meets none.

    Given their `ids`, regions that last over several time points are kept or left out whole.
    """
    for name in filters.columns:
        if name not in columns:
            similar = get_close_matches(re.sub("area|volume", "size", name), list(columns), 5, 0)
            raise ValueError(f"There is no column {name} to filter by. Try {', '.join(similar)}.")
        if columns[name].dtype.kind not in "buif":
            raise ValueError(f"The column {name} holds no numbers to filter by.")
    filters, kept = in_unit_of(filters, geometry), np.ones(len(columns["label"]), bool)
    for name, least in filters.minimum.items():
        kept &= columns[name] >= least
    for name, greatest in filters.maximum.items():
        kept &= columns[name] <= greatest
    if filters.exclude_border:
        kept &= ~columns["touches_border"]
    return ~np.isin(ids, ids[~kept]) if ids is not None and "T" in geometry.axes else kept


def in_unit_of(filters: Filters, geometry: Geometry) -> Filters:
    """Convert the limits on lengths, areas and volumes to an image's unit, or refuse."""
    given, own = filters.unit and (short_unit(filters.unit) or PIXEL), geometry.unit or PIXEL
    powers = {name: length_power(name, geometry) for name in filters.columns}
    factor = 1.0
    if given not in (None, own) and any(powers.values()):
        factor = _length(given or own, geometry)
    return Filters(
        exclude_border=filters.exclude_border,
        minimum={name: x * factor ** powers[name] for name, x in filters.minimum.items()},
        maximum={name: x * factor ** powers[name] for name, x in filters.maximum.items()},
        unit=own,
    )


def _length(unit: str, geometry: Geometry) -> float:
    """Return the length of a unit in the image's own."""
    if geometry.unit is None:
        raise ValueError(
            f"The filters are in {unit}, but this image has no pixel size with a unit."
        )
    if unit == PIXEL:
        return min(geometry.spatial_steps)
    if (length := ratio(unit, geometry.unit)) is None:
        raise ValueError(f"The filters' unit {unit} cannot become {geometry.unit}.")
    return length
