"""Open images, labels and saved results, each in its place in the world."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import napari
import npe2
import numpy as np
from napari.layers import Layer
from napari.utils.notifications import show_info, show_warning
from qtpy.QtCore import QTimer
from scipy.linalg import block_diag

from ...io.formats import format_name
from ...io.formats.slices import files_in
from ...io.images import read_stored, series_names
from ...io.kinds import RESULT_SUFFIX
from ...io.orientation import is_anatomical, upright, upright_result, view_transform
from ...io.paths import UnclearFileError, stem_of, suffix_of
from ...io.saved.results import load
from ...io.scans import to_scan
from ...scan import Geometry, Scan
from ...scan.axes import UNNAMED, AmbiguousAxesError
from ...scan.units import METRES
from ...segmentation import Segmentation
from ..layers import GEOMETRY, RESULT
from ..layers.levels import layer_data
from ..layers.watching import NucleiLayer
from ..views.anatomy import keep_upright

LayerData: TypeAlias = tuple[Any, dict[str, Any], str]

_MOST_SERIES = 24  # a plate has thousands
_EDITABLE_BYTES = 2**29


def get_reader(path: str | list[str]) -> Callable[[Any], list[Any]]:
    """Return the reader for a path or a stack of paths: napari's entry point."""
    return _read_layers


def image_layer(scan: Scan, name: str) -> LayerData:
    """Describe a scan as an upright Image layer. Channels other than RGB get the first slider."""
    if is_anatomical(scan) and (viewer := napari.current_viewer()):
        keep_upright(viewer)
    return _image_as_it_lies(upright(scan), name)


def left_unread(layer: Layer, axes: str) -> list[str]:
    """Say so if napari's own reader dropped a file's voxel size or an axis, and no one set it."""
    path = layer.source.path or ""
    untouched = GEOMETRY not in layer.metadata and set(layer.scale) == {1}
    if untouched and path and format_name(path) in ("tiff", "ome_zarr", "dicom"):
        with suppress(ValueError, OSError):
            scan = to_scan(read_stored(path, lazy=True), path)
            timed = "T" in scan.geometry.axes and "T" not in axes
            stacked = scan.pixels.shape[-1] > 1 and "C" not in axes and layer.ndim > len(scan.shape)
            sized = _is_calibrated(scan.geometry)
            if lost := "channel axis" * stacked or "voxel size" * sized or "time axis" * timed:
                advice = "Open it, or its slices' folder, by File > Open with Plugin > Gomory-Hu."
                return [f"The {lost} in {Path(path).name} was not read. {advice}"]
    return []


def _read_layers(path: str | list[str]) -> list[Any]:
    paths = [path] if isinstance(path, str | Path) else path
    kind = format_name(paths[0])
    folder = Path(paths[0]).parent
    if len(paths) > 1 and (kind == "dicom" or _are_its_slices(paths, folder)):
        return _file_layers(str(folder))  # slices that were opened as a stack
    napari_can = kind in ("tiff", "ome_zarr") or (not kind and Path(paths[0]).is_dir())
    stacked = kind == "tiff" and len(paths) > 1
    if stacked or (napari_can and not _adds_to_napari(paths[0])):
        return npe2.read(list(map(str, paths)), stack=len(paths) > 1, plugin_name="napari")
    layers_of = _result_layers if suffix_of(paths[0]) == RESULT_SUFFIX else _file_layers
    return [layer for each in paths for layer in layers_of(each)]


def _are_its_slices(paths: list[str], folder: Path) -> bool:
    every = folder.is_dir() and set(map(Path, paths)) == set(files_in(folder))
    return every and format_name(paths[0]) == "tiff" and _adds_to_napari(str(folder))


def _adds_to_napari(path: str) -> bool:
    """Tell whether a TIFF, Zarr store or folder states anything that napari's reader would lose."""
    if not Path(path).exists():  # a URL or a pattern
        return False
    kind = format_name(path)
    if not kind and not files_in(Path(path)):  # folders of DICOM files, if anything
        return True
    try:
        stored = read_stored(path, lazy=True)
        scan = to_scan(stored, path)
    except (AmbiguousAxesError, UnclearFileError) as error:
        if kind == "tiff" and isinstance(error, UnclearFileError):
            raise
        return False
    if kind == "ome_zarr":
        return UNNAMED not in stored.axes
    geometry = scan.geometry
    # napari takes a last axis for channels only if they could be colours.
    colours = geometry.source.axes.endswith("C") and scan.pixels.shape[-1] in (3, 4)
    named = "T" in geometry.axes or ("C" in geometry.source.axes and not colours)
    several = stored.series_count > 1 or bool(stored.coarser)
    return _is_calibrated(geometry) or named or several or _holds_labels(scan)


def _is_calibrated(geometry: Geometry) -> bool:
    return geometry.unit is not None or set(geometry.steps) != {1}


def _file_layers(path: str) -> list[LayerData]:
    name, names = stem_of(path), series_names(path)
    if len(names) == 1:
        return [_series_layer(path, 0, name)]
    layers: list[LayerData] = []
    for series, own in enumerate(names[:_MOST_SERIES]):
        title = f"{name} [{own or f'series {series}'}]"
        try:
            data, keywords, kind = _series_layer(path, series, title)
        except (UnclearFileError, AmbiguousAxesError) as error:
            show_warning(f"Series {series} is left out. {error}")
        else:
            layers.append((data, keywords | {"visible": not layers}, kind))
    if not layers:
        raise ValueError(f"{path}: none of its series can be shown.")
    opened = f"The first {_MOST_SERIES} are open. " if len(names) > _MOST_SERIES else ""
    show_info(f"{name} holds {len(names)} series. {opened}All but the first are hidden.")
    return layers[::-1]  # the last layer goes on top, and is selected


def _series_layer(path: str, series: int, name: str) -> LayerData:
    stored = read_stored(path, series, lazy=True)
    for note in stored.notes:
        show_warning(f"{name} {note}")
    scans = [to_scan(replace(stored, pixels=x), path) for x in (stored.pixels, *stored.coarser)]
    if _holds_labels(scans[0]):
        layers = [_labels_layer(scan, name, stored.pixels.nbytes) for scan in scans]
    else:
        if scans[0].is_lazy and not (series or stored.coarser or format_name(path) == "ome_zarr"):
            scans = [to_scan(read_stored(path), path)]  # in memory, if it fits
        layers = [image_layer(scan, name) for scan in scans]
    data, keywords, kind = layers[0]
    return [layer[0] for layer in layers] if stored.coarser else data, keywords, kind


def _labels_layer(scan: Scan, name: str, size: int) -> LayerData:
    """Labels are opened to be corrected. Once in memory, they may be saved to their own file."""
    if size <= _EDITABLE_BYTES or not scan.is_lazy:
        geometry = replace(scan.geometry, source=replace(scan.geometry.source, inputs=()))
        scan = replace(scan.with_arrays(np.asarray), geometry=geometry)
    scan = upright(scan)
    return scan.pixels[..., 0], {"name": name, **_keywords(scan)}, "labels"


def _holds_labels(scan: Scan) -> bool:
    source, dtype = scan.geometry.source, scan.pixels.dtype
    # napari takes 32-bit integers for labels, but scanners write such images too.
    wide = dtype.itemsize >= 4 and not source.world
    marked = source.labels or stem_of(source.name).endswith(("labels", "masks"))
    return dtype.kind in "iu" and scan.pixels.shape[-1] == 1 and bool(marked or wide)


def _result_layers(path: str) -> list[LayerData]:
    result, name = load(path), stem_of(path)
    if len(result.scan.shape) < 2:
        raise ValueError(f"{path}: it holds clusters of rows, not an image. Open it with gh.load.")
    if not result.scan.geometry.source.placement:
        result = upright_result(result)
    scan, keywords = result.scan, _keywords(result.scan)
    keywords["metadata"][RESULT] = result
    keywords |= {"name": f"{name} labels", "opacity": 0.5}
    layers = [(layer_data(result), keywords, "labels")]
    if scan.has_image:
        layers.insert(0, _image_as_it_lies(scan, name))
    else:
        show_info(f"The image of {name} was too large to save with it. Open its own file.")
    if viewer := napari.current_viewer():
        QTimer.singleShot(0, lambda: _resume(viewer, result))  # once the layers are there
    return layers


def _resume(viewer: Any, result: Segmentation) -> None:
    from ..workbench import open_workbench

    open_workbench(viewer)
    for layer in [x for x in viewer.layers if x.metadata.get(RESULT) is result]:
        if result.nuclear is not None and not layer.multiscale:
            NucleiLayer(viewer, layer, result)


def _image_as_it_lies(scan: Scan, name: str) -> LayerData:
    scan = Scan(scan.all_channels, scan.geometry, channel_names=scan.channel_names)
    keywords = {"name": name, **_keywords(scan), "rgb": _is_rgb(scan)}
    keywords["metadata"]["channel_names"] = scan.channel_names
    if keywords["rgb"]:
        return scan.pixels, keywords, "image"
    if scan.pixels.shape[-1] == 1:
        return scan.pixels[..., 0], keywords, "image"
    return np.moveaxis(scan.pixels, -1, 0), _with_channel_axis(keywords), "image"


def _keywords(scan: Scan) -> dict[str, Any]:
    """Return the keywords that place a layer with the scan's axes."""
    geometry = scan.geometry
    scale, translate = view_transform(scan)
    unit = geometry.unit
    units = [
        ("s" if step != 1 else "pixel") if axis == "T" else unit if unit in METRES else "pixel"
        for axis, step in geometry.step_along.items()
    ]
    names = geometry.axes[:-3] + "SPL" if is_anatomical(scan) else geometry.axes
    keywords = {"scale": scale, "translate": translate, "units": units, "axis_labels": list(names)}
    if placed := geometry.source.placement:
        keywords |= {key: np.array(value, float) for key, value in vars(placed).items()}
    return keywords | {"metadata": {GEOMETRY: geometry}}


def _with_channel_axis(keywords: dict[str, Any]) -> dict[str, Any]:
    first = {"scale": 1.0, "translate": 0.0, "units": "pixel", "axis_labels": "C"}
    widened = {key: [value, *keywords[key]] for key, value in first.items()}
    if "affine" not in keywords:
        return keywords | widened
    return keywords | widened | {"affine": block_diag(1, keywords["affine"])}


def _is_rgb(scan: Scan) -> bool:
    interleaved = (scan.geometry.source.axes or "C").endswith("C")
    return scan.pixels.shape[-1] == 3 and interleaved and scan.pixels.dtype == np.uint8
