"""From napari layers to scans, and from labels back to the place of their image."""

from .metadata import GEOMETRY, RESULT, axes_of, source_of
from .placing import add_beside, placement, placement_of
from .scans import channel_names, on_grid, scan_of
from .transforms import in_world, levels_of, lies_on, world_to_data
from .view import displayed_axes, visible_window

__all__ = [
    "GEOMETRY",
    "RESULT",
    "add_beside",
    "axes_of",
    "channel_names",
    "displayed_axes",
    "in_world",
    "levels_of",
    "lies_on",
    "on_grid",
    "placement",
    "placement_of",
    "scan_of",
    "source_of",
    "visible_window",
    "world_to_data",
]
