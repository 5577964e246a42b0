"""Spell the run that a form describes as Python or as a command."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Shapes

from ...errors import EXPECTED
from ...io import replay
from ...io.images import read_stored
from ...scan import Geometry
from ...segmentation import Segmentation
from ...settings.base import BaseSettings
from .. import layers
from .source import Input

Spelling = Callable[..., str]
SPELLINGS: dict[str, Spelling] = {
    "Python call": replay.python_call,
    "Command line": replay.command_line,
}


def spell(
    spelling: Spelling,
    method: str,
    settings: BaseSettings,
    given: Input,
    results: Iterable[Segmentation | None],
) -> tuple[str, str]:
    """Return the text that repeats a run, and what must be done before it can.

    The line and the filters are those of the first of `results` that these settings describe.
    """
    image, geometry = given.layer, given.scan.geometry
    recorded = image.metadata.get(layers.GEOMETRY)
    unsaved = [layer for layer in (image, *given.maps.values()) if not _file_of(layer)]
    source = _file_of(image) or f"{image.name}.tif"
    options: dict[str, Any] = {
        name: _file_of(layer) or f"{layer.name}.tif" for name, layer in given.maps.items()
    }
    # Axes and spacing are given in the order of the file, which a reader may have turned.
    axes = given.axes + "C" * image.rgb
    if recorded and recorded.source.axes:
        axes = layers.source_of(image, given.axes).axes or axes
        options["series"] = recorded.source.series or None
    if not recorded or axes != recorded.source.axes:
        options["axes"] = axes
    if not _has_stated_steps(geometry, recorded):
        steps = geometry.step_along
        options["spacing"] = [steps[axis] for axis in axes if axis in steps and axis != "T"]
        options["unit"] = geometry.unit
    notes = [_how_to_save(layer) for layer in unsaved]
    options["level"] = given.level or None
    if given.others:
        notes.append("Give it a file that holds all the channels: it reads one layer's.")
    if result := next((r for r in results if r and _describes(settings, r)), None):
        options["filters"] = result.edits.state.filters
        settings = _with_exact_line(settings, result)
        if any(action != "filter" for action in result.edits.done):
            notes.append("It does not repeat edits by hand: save the result to keep those.")
    return spelling(method, settings, source, channel=given.channel, **options), " ".join(notes)


def _how_to_save(layer: Layer) -> str:
    if isinstance(layer, Shapes):
        return f"Shapes mask only in the window: save labels that cover them as {layer.name}.tif."
    return f"Save {layer.name} as {layer.name}.tif first."


def _has_stated_steps(geometry: Geometry, recorded: Geometry | None) -> bool:
    """Tell whether reading the file, at this level, gives these steps."""
    stated = recorded.steps if recorded else (1,) * len(geometry.axes)
    factors = [geometry.source.downsample.get(axis, 1) for axis in geometry.axes]
    finest = np.divide(geometry.steps, factors)
    return len(stated) == len(finest) and np.allclose(finest, stated, atol=0)


def _describes(settings: BaseSettings, result: Segmentation) -> bool:
    used = result.settings
    return type(used) is type(settings) and dict(settings.filled(**dict(used))) == dict(used)


def _with_exact_line(settings: BaseSettings, result: Segmentation) -> BaseSettings:
    """A line cannot pass between cuts of equal height, so only `k` repeats such a level."""
    if result.level(height=result.height) == result.k:
        return replay.with_line(settings, result)
    moved = result.k != result.hierarchy.default_k
    return settings.of(**dict(settings) | {"k": result.k}) if moved and result.k else settings


def _is_repainted(layer: Layer) -> bool:
    """Count each label's pixels here and in the file, which may be turned another way."""
    if not (isinstance(layer, Labels) and layer.source.path and isinstance(layer.data, np.ndarray)):
        return False
    with suppress(*EXPECTED):
        both = layer.data, np.asarray(read_stored(layer.source.path).pixels)
        ours, stored = (np.unique(x, return_counts=True) for x in both)
        return not np.array_equal(ours, stored)
    return True


def _file_of(layer: Layer) -> str | None:
    recorded = layer.metadata.get(layers.GEOMETRY)
    if isinstance(layer, Shapes) or _is_repainted(layer):
        return None
    if layer.source.path or not recorded or not isinstance(layer, Image):
        return layer.source.path
    return next(iter(recorded.source.inputs), None)
