"""The columns of a table of regions: their names, and how each is computed."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from ..scan import Geometry
from .regions import Regions
from .sizes import size_columns
from .statistics import Grid, Statistics

Formulas: TypeAlias = dict[str, Callable[[Regions], Array]]

COMPARTMENTS = ("nucleus", "cytoplasm")
_INTENSITIES = ("mean", "total", "std", "min", "max")


class Columns(Mapping[str, Array]):
    """A table that computes a column when it is read, so that a filter pays only for its own."""

    def __init__(self, known: Mapping[str, Array]) -> None:
        self._columns: dict[str, Any] = dict(known)

    def defer(self, name: str, compute: Callable[[], Array]) -> None:
        self._columns.setdefault(name, compute)

    def rows(self, kept: Bools) -> "Columns":
        """Return some of the rows, and still compute nothing."""
        chosen = Columns({})
        for name in self:
            chosen.defer(name, partial(lambda name: self[name][kept], name))
        return chosen

    def __getitem__(self, name: str) -> Array:
        if callable(self._columns[name]):
            self._columns[name] = self._columns[name]()
        return np.asarray(self._columns[name])

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def basic_columns(
    label: Ints, pixels: Ints, centre: Floats, means: Floats, geometry: Geometry
) -> dict[str, Array]:
    """Return the first columns of every table. `centre` is in pixels, along every axis."""
    centroid, channels = centre * geometry.steps, means.shape[1]
    names = ["intensity"] if channels == 1 else [f"intensity_{i}" for i in range(channels)]
    return {
        "label": label,
        **size_columns(pixels, geometry),
        **{f"centroid_{a.lower()}": x for a, x in zip(geometry.axes, centroid.T, strict=True)},
        **dict(zip(names, means.T, strict=True)),
    }


def add_measurements(
    columns: Columns,
    grouped: Callable[[], tuple[Statistics, Ints]],
    grid: Grid,
    channels: Sequence[str],
    compartments: bool,
) -> Callable[[], Regions]:
    """Add shape and intensities, and return the call that gives the whole regions.

    `grouped` returns the statistics, and for each of their rows the row of the table or -1.
    """
    count, grouped = len(columns["label"]), cache(grouped)

    @cache
    def regions(compartment: str = "") -> Regions:
        parts, row = grouped()
        if compartment:
            row = np.where(parts.nuclear == (compartment == "nucleus"), row, -1)
        return Regions(parts, row, count, grid)

    def compute(formula: Callable[[Regions], Array], compartment: str) -> Array:
        return formula(regions(compartment))

    formulas = _shape_formulas(grid)
    for index, channel in enumerate(channels):
        formulas |= {f"{x}_{channel}": partial(_of_axis, x, index) for x in _INTENSITIES}
    for name, formula in formulas.items():
        columns.defer(name, partial(compute, formula, ""))
    formulas = {"size": lambda r: r.pixels * grid.geometry.pixel_size, **formulas}
    for compartment in COMPARTMENTS if compartments else ():
        for name, formula in formulas.items():
            columns.defer(f"{compartment}_{name}", partial(compute, formula, compartment))
    return partial(regions, "")


def length_power(name: str, geometry: Geometry) -> int:
    """Return 1 for a column of lengths, 2 for areas, 3 for volumes, and otherwise 0."""
    name = re.sub(f"^({'|'.join(COMPARTMENTS)})_", "", name)
    if re.fullmatch(r"perimeter_crofton|diameter|axis_\w+|(bbox_length|centroid)_[zyx]", name):
        return 1
    return {"size": len(geometry.spatial_steps), "surface_area": 2}.get(name, 0)


def _shape_formulas(grid: Grid) -> Formulas:
    """A column that scikit-image also has takes its name from there."""
    letters = grid.spatial(grid.geometry.axes.lower(), "")
    axes = np.flatnonzero(grid.spatial(grid.extended, False)).tolist()
    if len(axes) < 2:
        return {}
    formulas: Formulas = {
        "perimeter_crofton" if len(axes) == 2 else "surface_area": lambda r: r.boundary,
        "roundness": lambda r: r.roundness,
        "diameter": lambda r: r.diameter,
        "axis_major_length": lambda r: r.axis_lengths[:, -1],
        "axis_minor_length": lambda r: r.axis_lengths[:, 0],
        "neighbours": lambda r: r.neighbours,
        "touches_border": lambda r: r.touches(axes),
    }
    if len(axes) == 2:
        formulas["eccentricity"] = lambda r: r.eccentricity
    else:
        formulas["axis_middle_length"] = lambda r: r.axis_lengths[:, 1]
        formulas["touches_sides"] = lambda r: r.touches([i for i in axes if letters[i] != "z"])
    for axis in axes:
        formulas[f"bbox_min_{letters[axis]}"] = partial(_of_axis, "low", axis)
        formulas[f"bbox_max_{letters[axis]}"] = partial(_of_axis, "high", axis)
        formulas[f"bbox_length_{letters[axis]}"] = partial(_box_length, axis)
    return formulas


def _of_axis(attribute: str, index: int, regions: Regions) -> Array:
    return np.asarray(getattr(regions, attribute)[:, index])


def _box_length(axis: int, regions: Regions) -> Floats:
    return np.asarray((regions.high[:, axis] - regions.low[:, axis]) * regions.steps[axis])
