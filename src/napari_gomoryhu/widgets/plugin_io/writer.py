"""Save a Labels layer on the grid of the file that its image came from."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import napari
import npe2
import numpy as np
from napari.layers import Image, Labels, Layer
from napari.utils.transforms import Affine

from ...io.exports import export
from ...io.formats import FORMATS
from ...io.kinds import RESULT_SUFFIX, kind_of
from ...io.paths import PathLike, require_writable, stores_behind, suffix_of, writing
from ...io.saved.results import save
from ...scan import Scan, Source
from ...scan.geometry import LayerPlacement
from ...segmentation import Segmentation
from ..layers import GEOMETRY, axes_of, in_world, levels_of, lies_on, placement, scan_of
from ..layers.sync import sync_of

_KEYWORDS = (
    *("name", "metadata", "multiscale", "units", "axis_labels"),
    *("scale", "translate", "rotate", "shear", "affine"),
)


def write_layer(path: str, data: Any, keywords: dict[str, Any]) -> list[str]:
    """Write a Labels layer that comes as data and keywords: napari's entry point."""
    layer = Labels(data, **{key: keywords[key] for key in _KEYWORDS if key in keywords})
    if FORMATS.get(suffix_of(path)) == "tiff" and _is_ordinary(layer):
        protect_open_images(path)
        with writing(path, overwrite=True) as draft:
            npe2.write(str(draft), [(data, keywords, "labels")], plugin_name="napari")
    else:
        prepare_write(layer, path)()
    return [path]


def prepare_write(layer: Labels, path: PathLike) -> Callable[[], None]:
    """Return a call, for any thread, that writes what a layer shows now in a format of `export`.

    A dialog has asked about overwriting.
    """
    protect_open_images(path)
    kind = kind_of(path)
    sync = None if kind in ("labels", "surfaces") else sync_of(layer)
    if sync is None:
        scan = _with_origin(_scan_of_labels(layer), layer)
        return partial(export, scan.pixels[..., 0].copy(), path, scan=scan, overwrite=True)
    if kind == "result":
        return partial(save, placed_result(sync.result, layer), path, overwrite=True)
    return partial(export, sync.result.copy(), path, overwrite=True)


def protect_open_images(path: PathLike) -> None:
    """Refuse to replace the file of an open image, or one that a layer still reads from."""
    on_disk = [x for x in _open_layers(Labels) if not isinstance(levels_of(x)[0], np.ndarray)]
    for layer in (*_open_layers(Image), *on_disk):
        stores = [store for level in levels_of(layer) for store in stores_behind(level)]
        # A saved result holds its own image, so once that is in memory it may be saved again.
        own, is_read = layer.source.path or "", isinstance(levels_of(layer)[0], np.ndarray)
        files = stores if is_read and suffix_of(own) == RESULT_SUFFIX else [own, *stores]
        require_writable(path, True, filter(None, files))


def _open_layers(kind: type[Layer]) -> list[Layer]:
    viewer = napari.current_viewer()
    return [each for each in (viewer.layers if viewer else ()) if isinstance(each, kind)]


def _is_ordinary(layer: Labels) -> bool:
    """Tell whether napari's own writer should stay in charge: this one has nothing to add."""
    if layer.ndim > 4:
        return True
    geometry = _scan_of_labels(layer).geometry
    plain = not geometry.unit and geometry.source == Source() and set(geometry.steps) == {1}
    return plain and isinstance(layer.data, np.ndarray)


def _scan_of_labels(layer: Labels) -> Scan:
    """Take the geometry from the layer or, if it was drawn by hand, from the image under it."""
    axes = axes_of(layer)
    scan = scan_of(layer, axes=axes if axes and "C" not in axes else "TZYX"[-layer.ndim :])
    under = [x for x in _open_layers(Image) if GEOMETRY in x.metadata and lies_on(layer, x)]
    if GEOMETRY in layer.metadata or not under or "C" in (axes_of(under[0]) or "C"):
        return scan
    return replace(scan, geometry=scan_of(under[0]).geometry)


def _with_origin(scan: Scan, layer: Labels) -> Scan:
    """A layer that comes from no file starts where it was moved to."""
    geometry, corner = scan.geometry, in_world(layer, np.zeros(layer.ndim))
    if geometry.source != Source() or not corner.any():
        return scan
    origin = {a: at for a, at in zip(geometry.axes, corner.tolist(), strict=True) if a != "T"}
    return replace(scan, geometry=replace(geometry, source=Source(origin=origin)))


def placed_result(result: Segmentation, layer: Layer) -> Segmentation:
    """Return a copy that records where the layer lies, so that it reopens there."""
    keywords, geometry = placement(layer), result.scan.geometry
    scale, translate, affine = keywords["scale"], keywords["translate"], keywords["affine"]
    if not np.allclose(keywords["rotate"], np.eye(layer.ndim)) or keywords["shear"].any():
        own = Affine(scale, translate, rotate=keywords["rotate"], shear=keywords["shear"])
        affine = affine @ own.affine_matrix @ Affine(scale, translate).inverse.affine_matrix
    placed = LayerPlacement(scale.tolist(), translate.tolist(), affine.tolist())
    source = replace(geometry.source, placement=placed)
    copy = result.copy()
    copy.scan = replace(result.scan, geometry=replace(geometry, source=source))
    return copy
