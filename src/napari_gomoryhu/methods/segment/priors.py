"""The user's own knowledge: maps of borders or of objects, and a capacity function."""

import warnings
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ...arrays import Array, Floats, far, near
from ...graphs import grid
from ...scan import Frame, Scan
from .recipe import Fields

CapacityFunction: TypeAlias = Callable[[Array, Array], Array]
"""Takes the pixels on either side of many faces, channels last, and returns their capacities."""

# The belief that a face is a border, from a map's values on its two sides.
_BORDER_BELIEF: dict[str, CapacityFunction] = {
    "boundary": lambda a, b: (a + b) / 2,
    "probability": lambda a, b: np.abs(a - b),
}


def with_checked_priors(scan: Scan) -> Scan:
    """Take an integer map of two values as a mask, whatever its type's range.

    Masks are saved as 0 and 1, or as 0 and 255 in 16 bits, which would be next to no belief.
    """
    for name in _BORDER_BELIEF:
        if (values := scan.maps.get(name)) is None or values.dtype.kind not in "iu":
            continue
        greatest, top = int(values.max()), np.iinfo(values.dtype).max
        if greatest > 0 and ((values == 0) | (values == greatest)).all():
            scan = Scan.of(scan, **{name: values != 0})
        elif values.itemsize <= 2 and 0 < greatest < top / 8:
            warnings.warn(
                f"The {name} layer reaches only {greatest}, and in {values.dtype} certainty is "
                f"{top}. If it has another scale, give it as floats from 0 to 1.",
                stacklevel=4,
            )
    return scan


def apply_priors(fields: Fields, block: Frame, weight: float) -> None:
    """Lower the capacities, and raise the relief, where the block's maps expect a border."""
    for name, belief in _BORDER_BELIEF.items():
        if name in block.maps:
            barrier = weight * grid.on_faces(belief, unit_map(block, name))
            fields.capacities[...] *= np.exp(-fields.steepness * barrier)
            if fields.relief is not None:
                # Both sides of a face rise, or a basin could run across it.
                for axis, face in enumerate(barrier / (2 * len(barrier))):
                    fields.relief[...] += face
                    fields.relief[far(axis)] += face[near(axis)]


def object_belief(block: Frame, weight: float) -> Floats | None:
    """For presets with a foreground: the probability map, from `-weight` to `weight`, if any."""
    if "probability" not in block.maps:
        return None
    return (2 * unit_map(block, "probability") - 1) * weight


def own_capacities(capacity: CapacityFunction, block: Frame) -> Floats:
    """Call the user's function on every face of a block, and check what it returns."""
    pixels = np.where(block.inside()[..., None], block.pixels, 0).astype(np.float64)
    capacities = np.zeros((len(block.shape), *block.shape))
    for axis, face in enumerate(capacities):
        values = np.asarray(capacity(pixels[near(axis)], pixels[far(axis)]))
        expected = face[near(axis)].shape
        if values.shape not in (expected, (*expected, 1)):
            raise ValueError(f"The capacity function gave shape {values.shape}, not {expected}.")
        if not np.all(np.isfinite(values) & (values >= 0)):
            raise ValueError("The capacity function gave negative, NaN or infinite values.")
        face[near(axis)] = values.reshape(expected)
    return capacities


def unit_map(block: Frame, name: str) -> Floats:
    """Return a prior layer on 0..1. Integers span their dtype's range, and NaN counts as 0."""
    values = block.maps[name]
    top = np.iinfo(values.dtype).max if values.dtype.kind in "iu" and values.itemsize <= 2 else 1
    unit = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0) / np.float32(top)
    if unit.min() < -0.01 or unit.max() > 1.01:
        raise ValueError(
            f"The {name} layer must run from 0 to 1, or be 8- or 16-bit, "
            f"but it holds {values.dtype} from {np.nanmin(values):g} to {np.nanmax(values):g}."
        )
    return np.clip(unit, 0, 1)
