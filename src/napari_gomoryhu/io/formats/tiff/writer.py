"""Labels as ImageJ or OME TIFF."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ....arrays import Array
from ....scan import Geometry
from ....scan.units import METRES
from ..stored import arranged, slab_starts, step

LABELS_MARK = "napari-gomoryhu labels"
_OME_UNITS = {"um": "\u00b5m", "angstrom": "\u00c5", "inch": "in"}
_CLASSIC_BYTES = 2**32 - 2**28
_TILE, _PLANE_BYTES = 512, 2**27


def write(path: Path, labels: Any, geometry: Geometry) -> None:
    """Write ImageJ's format, or OME where the source or the name says so or ImageJ's cannot do."""
    axes = "".join(axis for axis in "TZYX" if axis in geometry.axes + "YX")
    labels = arranged(labels, geometry.axes, axes)
    steps = dict.fromkeys("YX", 1.0) | geometry.step_along
    big, lazy = labels.nbytes > _CLASSIC_BYTES, not isinstance(labels, np.ndarray)
    # ImageJ cannot read tiles, so they are only for planes that are too large to compute at once.
    tiled = lazy and labels.itemsize * math.prod(labels.shape[-2:]) > _PLANE_BYTES
    named_ome = path.stem.lower().endswith(".ome")
    # ImageJ's format has no 32-bit integers, and holds the pixel size as a ratio of two.
    fits = labels.itemsize <= 2 and all(1e-5 < steps[axis] < 1e5 for axis in "YX")
    ome = big or tiled or named_ome or not fits or geometry.source.ome
    options = (_ome_options if ome else _imagej_options)(steps, geometry.unit)
    # In ImageJ's format, tifffile takes a last axis of length 1 for the samples of a pixel.
    narrow = labels.shape[-1] == 1 and not ome
    options["metadata"]["axes"] = axes + "S" * narrow
    with tifffile.TiffWriter(path, bigtiff=big, ome=ome, imagej=not ome) as tiff:
        tiff.write(
            _tiles(labels) if tiled else map(np.asarray, _planes(labels)),
            shape=labels.shape + (1,) * narrow,
            dtype=labels.dtype,
            tile=(_TILE, _TILE) if tiled else None,
            photometric="minisblack",
            software=LABELS_MARK,
            compression="zlib",
            compressionargs={"level": 1},
            **options,
        )


def _imagej_options(steps: dict[str, float], unit: str | None) -> dict[str, Any]:
    # ImageJ's description is ASCII, with Java's escapes.
    metadata: dict[str, Any] = {"unit": json.dumps(unit or "pixel")[1:-1]}
    metadata |= {key: steps[a] for a, key in (("Z", "spacing"), ("T", "finterval")) if a in steps}
    return {"metadata": metadata, "resolution": (1 / steps["X"], 1 / steps["Y"])}


def _ome_options(steps: dict[str, float], unit: str | None) -> dict[str, Any]:
    metadata: dict[str, Any] = {"TimeIncrement": steps["T"]} if "T" in steps else {}
    sizes = {axis: size for axis, size in steps.items() if axis != "T"}
    if unit or set(sizes.values()) != {1}:
        for axis, size in sizes.items():
            metadata[f"PhysicalSize{axis}"] = size
            metadata[f"PhysicalSize{axis}Unit"] = _OME_UNITS.get(unit or "", unit or "pixel")
    if unit not in METRES:
        return {"metadata": metadata}
    # For programs that read the TIFF's tags but not the OME description.
    dots = tuple(min(1 / step(steps[axis], unit, "cm"), 2**32 - 1) for axis in "XY")
    return {"metadata": metadata, "resolution": dots, "resolutionunit": "CENTIMETER"}


def _planes(labels: Any) -> Iterator[Any]:
    """Yield each plane in turn, computing as many at once as memory allows. One may stay lazy."""
    if labels.ndim == 2:
        yield labels
        return
    starts = slab_starts(labels)
    for start in starts:
        slab = labels[start : start + starts.step]
        for part in slab if starts.step == 1 else np.asarray(slab):
            yield from _planes(part)


def _tiles(labels: Any) -> Iterator[Array]:
    for plane in _planes(labels):
        band = _TILE * math.ceil(slab_starts(plane).step / _TILE)
        for top in range(0, len(plane), band):
            rows = np.asarray(plane[top : top + band])
            for y in range(0, len(rows), _TILE):
                for x in range(0, rows.shape[1], _TILE):
                    yield rows[y : y + _TILE, x : x + _TILE]
