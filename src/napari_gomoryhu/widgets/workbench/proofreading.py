"""One click that opens any Labels layer in the workbench."""

import inspect
from functools import partial
from typing import Any

import napari
from napari.layers import Image, Labels, Layer

from ...methods.proofread import proofread
from ...scan import Scan
from ...scan.axes import letter_of
from ...segmentation import Segmentation
from ..jobs.worker import Job
from ..layers import GEOMETRY, RESULT, axes_of, levels_of, on_grid, placement, scan_of
from ..layers.calibration import image_for
from ..layers.sync import result_of


def proofread_selected(viewer: napari.Viewer) -> None:
    """The menu's command."""
    from .dock import open_workbench

    open_workbench(inspect.unwrap(viewer)).proofread()


def foreign_labels(viewer: Any) -> Labels | None:
    """Return the selected layer, if it holds labels that are not yet a result."""
    layer = viewer.layers.selection.active
    return layer if isinstance(layer, Labels) and result_of(layer) is None else None


def start_proofreading(viewer: Any) -> Job:
    """Build the tree around the selected labels in the worker, then show it as a new layer.

    The original is hidden and its pixels never change: they may be a file, or another plugin's.
    """
    if (layer := foreign_labels(viewer)) is None:
        raise ValueError(
            "Select a Labels layer. If it opened as an image, right-click it: Convert to Labels."
        )
    images = [
        x for x in viewer.layers if isinstance(x, Image) and _fits(layer, x, _axes(viewer, x))
    ]
    # Labels from a PNG have no pixel size, so they go where an image of their shape lies.
    if (anchor := layer if images else image_for(viewer, layer)) is None:
        advice = " Name the slider of time T." * (layer.ndim > 3)
        raise ValueError(f"Open the image of {layer.name}, with the same shape and scale.{advice}")
    scan, name = _as_channels(viewer, images or [anchor]), f"{layer.name} proofread"
    labels = Scan.of(levels_of(layer)[0], axes=scan.geometry.axes).pixels[..., 0]
    job = Job(partial(proofread, labels.copy(), scan))
    axes = _axes(viewer, anchor)
    place = placement(anchor, axes=axes)
    if anchor is not layer:  # even hidden, it would stretch the view and the sliders
        for keyword, value in place.items():
            setattr(layer, keyword, value)
    if axes != axes_of(anchor):
        place["axis_labels"] = tuple(scan.geometry.axes)
    job.returned.connect(partial(_show, viewer, layer, {"name": name, **place}))
    return job.start()


def _axes(viewer: Any, layer: Layer) -> str | None:
    """A stack is a volume, unless its file or the name typed beside its slider says it is time."""
    own, names = axes_of(layer), viewer.dims.axis_labels[-layer.ndim :]
    series = {("ZYX", 3): "TYX", (None, 4): "TZYX"}
    return series.get((own, layer.ndim), own) if letter_of(names[0]) == "T" else own


def _as_channels(viewer: Any, images: list[Image]) -> Scan:
    """Take the visible images as channels, or else the hidden ones."""
    first, *others = [image for image in images if image.visible] or images
    others = [x for x in others if (x.ndim, x.rgb) == (first.ndim, first.rgb)]
    return scan_of(first, axes=_axes(viewer, first), others=others)


def _fits(labels: Labels, image: Image, axes: str | None) -> bool:
    try:
        on_grid(labels, image, axes=axes)
        return scan_of(image, axes=axes).shape == tuple(labels.data.shape)
    except ValueError:
        return False


def _show(viewer: Any, original: Labels, options: dict[str, Any], result: Segmentation) -> None:
    original.visible = False
    metadata = {RESULT: result, GEOMETRY: result.scan.geometry}
    viewer.add_labels(result.labels(), metadata=metadata, opacity=0.5, **options)
