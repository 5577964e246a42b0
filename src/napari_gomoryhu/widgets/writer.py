"""Save a Labels layer on the grid of the file that its image came from."""

from dataclasses import replace
from typing import Any

import napari
import numpy as np
from napari.layers import Image, Labels, Layer
from napari.utils.transforms import Affine

from ..io.exports import export
from ..io.kinds import kind_of
from ..io.paths import PathLike, require_writable
from ..io.results import copied, save
from ..scan import Scan
from ..segmentation import Segmentation
from .layers import GEOMETRY, axes_of, lies_on, placement, scan_of
from .reader import PLACEMENT

_KEYWORDS = (
    *("name", "metadata", "multiscale", "units", "axis_labels"),
    *("scale", "translate", "rotate", "shear", "affine"),
)


def write_layer(path: str, data: Any, keywords: dict[str, Any]) -> list[str]:
    """Write a Labels layer that comes as data and keywords: napari's entry point."""
    save_layer(Labels(data, **{key: keywords[key] for key in _KEYWORDS if key in keywords}), path)
    return [path]


def save_layer(layer: Labels, path: PathLike) -> None:
    """Write what a layer shows in any format of `export`. A dialog has asked about overwriting."""
    from .workbench.link import link_of  # the workbench saves through this module

    viewer = napari.current_viewer()
    images = [each for each in (viewer.layers if viewer else ()) if isinstance(each, Image)]
    require_writable(path, True, [each.source.path for each in images if each.source.path])
    kind = kind_of(path)
    link = None if kind in ("labels", "outlines", "surfaces") else link_of(layer)
    if link is None:
        scan = _scan_of_labels(layer, images)
        export(scan.pixels[..., 0], path, scan=scan, overwrite=True)
    elif kind == "result":
        save(_placed(link.result, layer), path, overwrite=True)
    else:
        export(link.result, path, overwrite=True)


def _scan_of_labels(layer: Labels, images: list[Image]) -> Scan:
    """Take the geometry from the layer or, if it was drawn by hand, from the image under it."""
    axes = axes_of(layer)
    scan = scan_of(layer, axes=axes if axes and "C" not in axes else "TZYX"[-layer.ndim :])
    under = [each for each in images if GEOMETRY in each.metadata and lies_on(layer, each)]
    if GEOMETRY in layer.metadata or not under or "C" in (axes_of(under[0]) or "C"):
        return scan
    return replace(scan, geometry=scan_of(under[0]).geometry)


def _placed(result: Segmentation, layer: Layer) -> Segmentation:
    """Return a copy that records where the layer lies, so that it reopens there."""
    keywords, geometry = placement(layer), result.scan.geometry
    affine = keywords["affine"]
    if not np.allclose(keywords["rotate"], np.eye(layer.ndim)) or keywords["shear"].any():
        own = Affine(**{key: keywords[key] for key in ("scale", "translate", "rotate", "shear")})
        scaled = Affine(keywords["scale"], keywords["translate"])
        affine = affine @ own.affine_matrix @ scaled.inverse.affine_matrix
    placed = {key: keywords[key].tolist() for key in ("scale", "translate")}
    source = {**geometry.source, PLACEMENT: placed | {"affine": affine.tolist()}}
    return copied(result, scan=replace(result.scan, geometry=replace(geometry, source=source)))
