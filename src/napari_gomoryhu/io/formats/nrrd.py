"""NRRD, as 3D Slicer and Fiji write it, through pynrrd."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from ...limits import require_memory
from ...scan import Geometry, Source
from ...scan.axes import UNNAMED
from ...scan.geometry import World
from ...scan.units import length_unit
from .stored import LPS_TO_RAS, Stored, as_volume, edge_lengths, factor

_TO_RAS = {"RAS": np.eye(4), "LAS": np.diag([-1.0, 1, 1, 1]), "LPS": LPS_TO_RAS}
_SPACES = {"right-anterior-superior": "RAS", "left-anterior-superior": "LAS"}
_SPACES |= {"left-posterior-superior": "LPS", "RAS": "RAS", "LAS": "LAS", "LPS": "LPS"}


def read(path: Path, series: int, lazy: bool | None) -> Stored:
    header = nrrd.read_header(str(path))
    shape = header["sizes"].tolist()
    require_memory(8 * np.prod(shape, dtype=float), f"An image of shape {shape}")
    # Each field lists the fastest axis first, and so in the reverse order of the array's.
    letters = _letters(header)
    spatial = [index for index, letter in enumerate(letters) if letter in "XYZ"]
    affine = np.eye(4)
    if "space directions" in header:
        edges = np.array([header["space directions"][index] for index in spatial], float).T[:3]
        affine[: len(edges), : len(spatial)] = edges
        affine[: len(edges), 3] = header.get("space origin", np.zeros(len(edges)))[:3]
        units = header.get("space units", [])[:3]
    else:
        spacings = np.nan_to_num(header.get("spacings", np.ones(len(shape))), nan=1)
        affine[range(len(spatial)), range(len(spatial))] = spacings[spatial]
        units = [unit for index, unit in enumerate(header.get("units", ())) if index in spatial]
    space = _SPACES.get(header.get("space", "").removesuffix("-time"))
    unit = length_unit(units[0]) if units else "mm" if space else None
    for row, given in enumerate(units):
        affine[row] *= factor(given, unit)
    source = Source(labels="Segment0_ID" in header)
    if space:
        source = replace(source, world=World.of(_TO_RAS[space] @ affine))
    elif "space origin" in header:
        source = replace(source, origin=dict(zip("XYZ", affine[:3, 3].tolist(), strict=True)))
    pixels = nrrd.read(str(path), index_order="C")[0]
    return Stored(pixels, letters[::-1], edge_lengths(affine), unit, source)


def write(path: Path, labels: Any, geometry: Geometry) -> None:
    volume, affine = as_volume(labels, geometry, "NRRD", geometry.unit)
    ndim = 3 if geometry.source.world or "Z" in geometry.axes else 2
    header: dict[str, Any] = {"space dimension": ndim}
    if geometry.source.world:
        header, affine = {"space": "left-posterior-superior"}, LPS_TO_RAS @ affine
    header |= {"space directions": affine[:ndim, :ndim].T, "space origin": affine[:ndim, 3]}
    header |= {"space units": [geometry.unit] * ndim} if geometry.unit else {}
    with path.open("wb") as stream:
        nrrd.write(stream, volume.reshape(volume.shape[:ndim]), header, compression_level=1)


def _letters(header: Any) -> str:
    """An axis is space if it has a direction or is of that kind. Lists and vectors are channels."""
    free, letters = iter("XYZ"), ""
    for index in range(header["dimension"]):
        kind = header["kinds"][index] if "kinds" in header else "domain"
        spatial = kind in ("domain", "space", "none", "???")
        if "space directions" in header and kind != "time":
            spatial = np.isfinite(np.array(header["space directions"][index], float)).all()
        letters += next(free, UNNAMED) if spatial else "T" if kind == "time" else "C"
    return letters
