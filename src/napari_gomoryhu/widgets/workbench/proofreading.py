"""One click that opens any Labels layer in the workbench."""

import inspect
from functools import partial
from typing import Any

import napari
from napari.layers import Image, Labels

from ...methods.proofread import proofread
from ...scan import Scan
from ...segmentation import Segmentation
from ..jobs.worker import Job
from ..layers import GEOMETRY, RESULT, levels_of, on_grid, placement, scan_of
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

    The original is hidden and never changed: its array may be a file, or another plugin's.
    """
    if (layer := foreign_labels(viewer)) is None:
        raise ValueError("Select the Labels layer to proofread first.")
    images = [x for x in viewer.layers if isinstance(x, Image) and _fits(layer, x)]
    # Labels from a PNG have no pixel size, so they go where an image of their shape lies.
    if (anchor := layer if images else image_for(viewer, layer)) is None:
        raise ValueError(f"Open the image of {layer.name} first, with the same shape and scale.")
    scan, name = _as_channels(images or [anchor]), f"{layer.name} proofread"
    labels = Scan.of(levels_of(layer)[0], axes=scan.geometry.axes).pixels[..., 0]
    job = Job(partial(proofread, labels.copy(), scan))
    place = placement(anchor, axes=scan.geometry.axes)
    job.returned.connect(partial(_show, viewer, layer, {"name": name, **place}))
    return job.start()


def _as_channels(images: list[Image]) -> Scan:
    """Take the visible images as channels, or else the hidden ones."""
    first, *others = [image for image in images if image.visible] or images
    return scan_of(first, others=[x for x in others if (x.ndim, x.rgb) == (first.ndim, first.rgb)])


def _fits(labels: Labels, image: Image) -> bool:
    try:
        on_grid(labels, image)
        return scan_of(image).shape == tuple(labels.data.shape)
    except ValueError:
        return False


def _show(viewer: Any, original: Labels, options: dict[str, Any], result: Segmentation) -> None:
    original.visible = False
    metadata = {RESULT: result, GEOMETRY: result.scan.geometry}
    viewer.add_labels(result.labels(), metadata=metadata, opacity=0.5, **options)
