"""What a layer says of itself: the meaning of its axes, its file and its result."""

from napari.components import ViewerModel
from napari.layers import Layer

from ...scan import Source
from ...scan.axes import complete_axes, letter_of

RESULT = "gomoryhu"
"""The key under which a Labels layer's metadata holds its `Segmentation`."""

GEOMETRY = "gomoryhu_geometry"
"""The key under which a layer's metadata holds its `Geometry`, for writing labels back."""

VIEW_OF = "gomoryhu_channels_of"
"""The key of an image that shows another with its channels first: that one's id, and its axes in
the order shown."""


def axes_of(layer: Layer) -> str | None:
    """Name each of the layer's sliders and planes, or return `None` if that is ambiguous."""
    stated = "".join(
        "T" if unit.is_compatible_with("s") else letter_of(label)
        for label, unit in zip(layer.axis_labels, layer.units, strict=True)
    )
    recorded = layer.metadata.get(GEOMETRY)
    usual = recorded.axes if recorded and len(recorded.axes) <= layer.ndim else "ZYX"
    return complete_axes(stated, usual)


def channel_views(viewer: ViewerModel) -> list[tuple[Layer, Layer]]:
    """Pair each image that is shown with its channels first with the layer that does so."""
    views = {x.metadata[VIEW_OF][0]: x for x in viewer.layers if VIEW_OF in x.metadata}
    return [(x, views[x.unique_id]) for x in viewer.layers if x.unique_id in views]


def grid_axes(layer: Layer, axes: str | None) -> list[int]:
    """List the layer's axes, apart from its channel axis."""
    letters = (axes or axes_of(layer) or "").upper()
    return [axis for axis in range(layer.ndim) if letters[axis : axis + 1] != "C"]


def source_of(layer: Layer, axes: str) -> Source:
    """Return what the layer's reader knew about its file, with the axes under these letters."""
    recorded = layer.metadata.get(GEOMETRY)
    if not recorded or not 0 <= layer.ndim - len(recorded.axes) <= 1:
        return Source()
    names = dict(zip(recorded.axes.rjust(layer.ndim, "C"), axes.upper(), strict=False))
    # The file may have further axes, of length 1, whose letters are now taken.
    freed = [letter for letter in names if letter not in names.values()]
    taken = [letter for letter in names.values() if letter not in names]
    names |= dict(zip(taken, freed, strict=False))
    return recorded.source.renamed(names)
