"""Boxes on a Shapes layer that say which labels are finished, and the lessons that they make."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Labels, Shapes

from ...arrays import Bools, Floats, Ints
from ...limits import require_memory
from ...measurement.polygons import fill
from ...methods.learn.corrections import carry_over, impose
from ...segmentation import Segmentation
from ..layers.shapes import Drawing
from ..layers.sync import result_of, sync_of
from ..layers.transforms import in_world, world_matrix
from .source import Input

_BYTES_PER_PIXEL = 64


@dataclass
class Lesson:
    """An image, its corrected labels and its boxes. It outlasts their removal from the viewer."""

    given: Input
    labels: Labels
    boxes: Shapes | None

    @property
    def has_boxes(self) -> bool:
        return bool(self.boxes and self.boxes.nshapes)

    def arrays(self) -> tuple[Ints, Bools]:
        """Return the labels as they are now, and the mask of the boxes."""
        shape, name = self.given.scan.shape, self.given.layer.name
        needed = _BYTES_PER_PIXEL * np.prod(shape, dtype=float)
        require_memory(needed, f"Learning from {name}", "Correct a crop of it")
        labels = np.asarray(self.given.values_of(self.labels))
        if self.labels.data.shape != shape:
            raise ValueError(f"{self.labels.name} must have the shape of {name}, {shape}.")
        if self.boxes is None or not self.has_boxes:
            return labels, np.zeros(shape, bool)
        return labels, boxed(self.boxes, self.labels)

    def pass_on(self, layer: Labels, result: Segmentation) -> Bools | None:
        """Carry the boxes' objects and all edits over to a new result. Returns the boxes' mask."""
        former, known = result_of(self.labels), None
        if former is not None:
            former.edits.flush()
        if self.has_boxes or (former is not None and len(former.edits)):
            labels, known = self.arrays()
            sync_of(layer)
            if former is None:
                impose(result, labels, known)
            else:
                carry_over(result, former, known)
        self.labels.visible, self.labels = False, layer
        return known


def boxed(boxes: Shapes, labels: Labels) -> Bools:
    """Mark the pixels within the shapes. Each covers only the slice on which it was drawn."""
    if boxes.ndim < labels.ndim:
        raise ValueError(
            f"{boxes.name} does not say on which slice each box lies. Press Draw boxes for a "
            "layer that does."
        )
    drawing, matrix = Drawing.of(boxes, labels), world_matrix(labels)
    known = np.zeros(labels.data.shape, bool)
    others = [axis for axis in range(labels.ndim) if axis not in drawing.plane]
    planes = known.transpose(*others, *drawing.plane)
    for index, polygon in drawing.polygons.items():
        corner = in_world(boxes, boxes.data[index][:1], labels.units)[0, -labels.ndim :]
        at = np.rint(np.linalg.solve(matrix[:, :-1], corner - matrix[:, -1]))[others].astype(int)
        if np.all((at >= 0) & (at < planes.shape[:-2])):
            planes[*at] |= fill([polygon], planes.shape[-2:])
    return known


def add_boxes(viewer: Any, given: Input, what: str, color: str) -> Shapes:
    """Add an empty layer for boxes over an image."""
    return viewer.add_shapes(
        ndim=len(given.scan.shape),
        name=f"{given.layer.name} {what}",
        face_color="transparent",
        edge_color=color,
        edge_width=max(max(given.scan.shape) / 250, 1),
        **given.placement(),
    )


def rectangle(corners: Floats) -> Floats:
    """Return the four corners of a box that is flat along all axes but two."""
    low, high = corners
    along = np.arange(len(low)) == np.argmax(high > low)
    return np.array([low, np.where(along, high, low), high, np.where(along, low, high)])
