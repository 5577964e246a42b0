"""Outlines as the GeoJSON that QuPath imports."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ...limits import require_memory
from ...measurement.contours import Polygon, trace
from ...scan import Geometry
from ..formats.stored import arranged

Classes: TypeAlias = Mapping[tuple[int, int], str]
"""The class of regions, by time point and label."""


def write_outlines(path: Path, labels: Any, geometry: Geometry, classes: Classes) -> None:
    """Write a feature for each region in each plane, with its class if `classes` names one.

    Coordinates are pixels of the full-resolution image, from its top left corner.
    """
    with path.open("w", encoding="utf-8") as stream:
        stream.write('{"type":"FeatureCollection","features":[')
        for index, feature in enumerate(_features(labels, geometry, classes)):
            stream.write(("," if index else "") + "\n" + json.dumps(feature, separators=(",", ":")))
        stream.write("\n]}\n")


def _features(labels: Any, geometry: Geometry, classes: Classes) -> Iterator[dict[str, Any]]:
    labels = arranged(labels, geometry.axes, "TZYX")
    require_memory(24.0 * labels.shape[2] * labels.shape[3], "Tracing the outlines of a plane")
    step = {axis: geometry.source.downsample.get(axis, 1) for axis in "TZYX"}
    for t, z in np.ndindex(labels.shape[:2]):
        plane = {"c": -1, "z": int((z + 0.5) * step["Z"]), "t": int((t + 0.5) * step["T"])}
        for label, polygons in trace(labels[t, z]).items():
            parts = [_rings(polygon, step["X"], step["Y"]) for polygon in polygons]
            shape: dict[str, Any] = {"type": "MultiPolygon", "coordinates": parts}
            if len(parts) == 1:
                shape = {"type": "Polygon", "coordinates": parts[0]}
            properties = {
                "objectType": "annotation",
                "name": str(label),
                "measurements": {"label": int(label)},
            }
            if name := classes.get((t, label)):
                properties["classification"] = {"name": name}
            yield {
                "type": "Feature",
                "geometry": shape | {"plane": plane},
                "properties": properties,
            }


def _rings(polygon: Polygon, *step: float) -> list[Any]:
    rings = (polygon.outer, *polygon.holes)
    return [np.rint((ring[:, ::-1] + 0.5) * step).astype(int).tolist() for ring in rings]
