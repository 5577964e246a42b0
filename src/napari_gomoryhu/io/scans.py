"""From an array as its file holds it to a `Scan`: axes, colours, and a believable voxel size."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..scan import Geometry, Scan
from ..scan.axes import UNNAMED, AmbiguousAxesError, guess_axes, idle_axes
from ..scan.units import METRES
from .formats.stored import Stored
from .paths import PathLike, UnclearFileError

# In metres: from the finest electron microscope to the coarsest PET scan, with room to spare.
_FINEST, _COARSEST, _THICKEST = 1e-12, 0.02, 0.2
# Converters turn these print resolutions into a pixel size, with its unit.
_PRINT_DPI = np.array([72, 96, 150, 220, 300, 330, 600])


def to_scan(stored: Stored, path: PathLike, axes: str | None = None) -> Scan:
    """Name the axes of an array from `path`, and give it its colours and its geometry."""
    pixels, own = stored.pixels, stored.axes
    try:
        if not axes or len(axes) != pixels.ndim:
            idle = idle_axes(pixels.shape, own)
            pixels, own = pixels.squeeze(idle), "".join(np.delete([*own], idle))
        if stored.unusual_axes and not axes:
            raise AmbiguousAxesError(
                f"Its axes are {own}, of shape {pixels.shape}, where {UNNAMED} is "
                f"{' and '.join(stored.unusual_axes)}: not space, time or channels. To use it as "
                "one of these, name all axes with the letters T, C, Z, Y and X."
            )
        letters = axes.upper() if axes else guess_axes(pixels.shape, own)
        scan = Scan.of(pixels, axes=letters)
    except ValueError as error:
        raise type(error)(f"{path}: {error}") from None
    pixels = scan.pixels
    if stored.palette is not None and "C" not in letters:
        pixels = _coloured(pixels, stored.palette)
    # An unstated slice step is 1, as in Fiji, but slices are hardly ever thinner than a pixel.
    known = {"Z": max(1.0, stored.steps.get("X", 1.0)), **stored.steps}
    # A renamed axis keeps its step only if it stays on the same side of space and time.
    steps = tuple(
        known.get(old if old in "ZYX" and new != "T" else new, 1.0)
        for old, new in zip(own, letters, strict=True)
        if new != "C"
    )
    source = stored.source.renamed(dict(zip(own, letters, strict=True)))
    # OME-Zarr gives a single plane a Z axis, whereas a slice of MRI has a true thickness.
    flat = scan.lengths.get("Z") == 1 and not source.world
    file = Path(path).absolute()
    inputs = (str(file.resolve()), *source.inputs)
    source = replace(source, name=file.name, inputs=inputs, axes=letters, flat=flat)
    named = len(stored.channel_names) == pixels.shape[-1] and own.find("C") == letters.find("C")
    scan = Scan(pixels, Geometry(scan.geometry.axes, steps, stored.unit, source))
    return Scan.of(scan, channel_names=stored.channel_names if named else None)


def believable(stored: Stored) -> Stored:
    """Leave out steps that are void, and a voxel size that no instrument has."""
    steps = {axis: float(size) for axis, size in stored.steps.items() if 0 < size < math.inf}
    if stored.unit not in METRES or stored.source.labels:  # labels have what a user gave them
        return replace(stored, steps=steps)
    sizes = {axis: size * METRES[stored.unit] for axis, size in steps.items() if axis != "T"}
    if not _FINEST <= sizes.get("Z", _FINEST) <= _THICKEST:
        del steps["Z"]
    sides = [sizes[axis] for axis in "XY" if axis in sizes]
    dpi = METRES["inch"] / max(sides, default=1)
    whole = stored.unit == "inch" and 1 < dpi <= _PRINT_DPI[-1] and round(dpi, 3).is_integer()
    printed = not stored.source.world and (whole or np.isclose(dpi, _PRINT_DPI, rtol=2e-4).any())
    if not printed and all(_FINEST <= side <= _COARSEST for side in sides):
        return replace(stored, steps=steps)
    pixel = steps.get("X") or steps["Y"]
    note = (
        f"states pixels of {pixel:g} {stored.unit}, which "
        f"{'is a size for printing' if printed else 'no instrument has'}. "
        "Unless you give the spacing, sizes are in pixels."
    )
    # The proportions of a voxel with an orientation still hold.
    ratios = {axis: size / METRES[stored.unit] / pixel for axis, size in sizes.items()}
    steps = (ratios if stored.source.world else {}) | {"T": steps.get("T", 1.0)}
    source = replace(stored.source, origin={})
    return replace(stored, steps=steps, unit=None, source=source, notes=[note])


def at_level(stored: Stored, level: int) -> Stored:
    """Take a coarser level of a pyramid, with its steps and its origin."""
    if not 0 < level <= (last := len(stored.coarser)):
        raise UnclearFileError(f"There is no level {level}: they run from 0 to {last}.")
    pixels = stored.coarser[level - 1]
    lengths = zip(stored.axes, stored.pixels.shape, pixels.shape, strict=True)
    factors = {axis: _factor(fine, coarse) for axis, fine, coarse in lengths if axis in "ZYX"}
    steps, origin = dict(stored.steps), dict(stored.source.origin)
    for axis, factor in factors.items():
        if factor != 1:
            # A coarse pixel's centre lies amid the fine pixels that it covers.
            origin[axis] = origin.get(axis, 0) + steps.setdefault(axis, 1.0) * (factor - 1) / 2
            steps[axis] *= factor
    source = replace(stored.source, origin=origin, downsample=factors)
    return replace(stored, pixels=pixels, steps=steps, source=source, coarser=())


def _factor(fine: int, coarse: int) -> float:
    """A level's length is rounded, so a whole factor does not quite divide it."""
    whole = round(fine / coarse)
    return float(whole) if abs(fine / whole - coarse) < 1 else fine / coarse


def _coloured(indices: Any, palette: Array) -> Any:
    """Look up a palette's colours, unless it only tints intensities for display."""
    if (palette == palette[:, :1]).all():
        palette = palette[:, :1]
    elif _is_colour_map(palette):
        return indices
    return np.concatenate([_looked_up(indices, column) for column in palette.T], axis=-1)


def _is_colour_map(palette: Array) -> bool:
    """From green to Fire, a colour map changes gradually. The colours of a picture jump about."""
    used = palette[: np.flatnonzero(palette.any(axis=1))[-1] + 1].astype(int)
    jumps = np.abs(np.diff(used, axis=0)).max(axis=1)
    return len(used) > 128 and np.mean(jumps <= 10) > 0.95 and np.mean(jumps > 0) > 0.5


def _looked_up(indices: Any, table: Any) -> Any:
    if isinstance(indices, np.ndarray):
        return table.take(indices)
    return indices.map_blocks(table.take, dtype=table.dtype)
