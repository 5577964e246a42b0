"""The counts of a Labels layer's regions: in the image, and in each shape of a Shapes layer."""

from collections.abc import Mapping

import numpy as np
from napari.layers import Shapes

from ...arrays import Array
from ...measurement.counts import region_counts
from ...measurement.filtering import PIXEL
from ..layers.features import LayerTable
from ..layers.shapes import Drawing
from .tables import FigureTable

_SHAPE = "shape {}"


def count_table(table: LayerTable, shapes: Shapes | None) -> dict[str, Array]:
    if shapes is None or not shapes.nshapes:
        return region_counts(table.columns, table.scan, table.coverage)
    drawing = Drawing.of(shapes, table.layer)
    polygons = {_SHAPE.format(index + 1): x for index, x in drawing.polygons.items()}
    rows, columns = (axis - table.layer.ndim for axis in drawing.plane)  # the image may have more
    return region_counts(table.columns, table.scan, table.coverage, polygons, (rows, columns))


def show_counts(view: FigureTable, counts: Mapping[str, Array]) -> None:
    """Put the unit in the titles, and give the density per millimetre if the unit is known."""
    unit = str(counts["unit"][0]).replace("^2", "\u00b2").replace("^3", "\u00b3") or PIXEL
    names = counts["where"].tolist()
    if "frame" in counts:
        names = [f"{name}, t {frame}" for name, frame in zip(names, counts["frame"], strict=True)]
    titles = {name: name.removeprefix("count_") for name in counts if name.startswith("count")}
    titles["size"] = f"size ({unit})"
    per_millimetre = {name: f"per mm{unit[-1]}" for name in counts if name.startswith("density_")}
    titles |= per_millimetre or {"density": f"per {unit}"}
    columns = [names, *(counts[name] for name in titles)]
    view.fill(["", *titles.values()], list(zip(*columns, strict=True)))


def annotate(shapes: Shapes, counts: Mapping[str, Array]) -> None:
    """Give each shape its row as features, and show its name unless the layer has a text."""
    names = [_SHAPE.format(index + 1) for index in range(shapes.nshapes)]
    features = {"gomoryhu_shape": names}
    for column in ("count", "size", "density"):
        values = dict(zip(counts["where"].tolist(), counts[column], strict=True))
        features[f"gomoryhu_{column}"] = [values.get(name, np.nan) for name in names]
    shapes.features = shapes.features.assign(**features)
    if not any(np.atleast_1d(shapes.text.values)):
        shapes.text = {"string": "{gomoryhu_shape}", "color": "yellow"}
