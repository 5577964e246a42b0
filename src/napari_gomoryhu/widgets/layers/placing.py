"""Put a new layer where another one lies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Labels, Layer, Shapes
from napari.utils.transforms import CompositeAffine

from .metadata import grid_axes
from .transforms import downsampling


def placement(
    layer: Layer, *, axes: str | None = None, level: int = 0, corner: Sequence[int] | None = None
) -> dict[str, Any]:
    """Return the keywords that put a new layer where this one lies, less its channel axis.

    The new layer has the resolution of `level`, and starts at the pixel `corner` of that level.
    """
    kept = grid_axes(layer, axes)
    own = CompositeAffine(layer.scale, layer.translate, rotate=layer.rotate, shear=layer.shear)
    own = own.set_slice(kept) if len(kept) < layer.ndim else own
    factors = downsampling(layer, level)[kept]
    first = factors * (np.zeros(len(kept)) if corner is None else corner) + (factors - 1) / 2
    return {
        "scale": own.scale * factors,
        "translate": np.asarray(own(first)),
        "rotate": np.array(own.rotate),
        "shear": np.array(own.shear),
        "affine": layer.affine.affine_matrix[np.ix_([*kept, -1], [*kept, -1])],
        "units": tuple(layer.units[axis] for axis in kept),
        "axis_labels": tuple(layer.axis_labels[axis] for axis in kept),
    }


def placement_of(host: Layer) -> dict[str, Any]:
    """Return the `placement` of a layer that has no channel axis."""
    return placement(host, axes="Z" * host.ndim)


def add_beside(viewer: Any, host: Layer, kind: Any, data: Any, name: str, **options: Any) -> Any:
    """Add a layer where `host` lies, and leave the selection alone so that its keys still work."""
    layer = kind(data, name=name, **placement_of(host), **options)
    selected = list(viewer.layers.selection)
    next_up = isinstance(layer, Labels | Shapes)  # under any highlight, and solids under outlines
    viewer.layers.insert(viewer.layers.index(host) + 1 if next_up else len(viewer.layers), layer)
    viewer.layers.selection = selected
    return layer
