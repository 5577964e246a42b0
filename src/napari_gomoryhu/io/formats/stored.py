"""An array as a file holds it, and what the readers and writers of all formats share."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np

from ...arrays import Array
from ...limits import available_memory, require_memory
from ...scan import Geometry, Source
from ...scan.axes import UNNAMED
from ...scan.units import ratio, short_unit
from ..paths import UnclearFileError

Calibration: TypeAlias = tuple[dict[str, float], str | None]
"""The `steps` and `unit` of a `Stored`."""

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
"""DICOM and ITK point x to the left and y to the back, and NIfTI the other way."""

_SLAB_BYTES = 2**27


@dataclass(frozen=True)
class Stored:
    """An array in its file's own axis order.

    Attributes
    ----------
    axes
        For each axis a letter of T, C, Z, Y, X, or `UNNAMED`.
    steps
        The step along each axis that has one, by letter. Time is in seconds.
    palette
        The colour of each pixel value, if the values are only indices.
    coarser
        The further levels of a pyramid, as Dask arrays with the same axes.
    unusual_axes
        What the file calls those unnamed axes that are neither space, time nor channels.
    notes
        What to warn of, each as the rest of a sentence that starts with the file's name.
    """

    pixels: Any
    axes: str
    steps: Mapping[str, float] = field(default_factory=dict)
    unit: str | None = None
    source: Source = field(default_factory=Source)
    series_count: int = 1
    palette: Array | None = None
    channel_names: Sequence[str] = ()
    coarser: Sequence[Any] = ()
    unusual_axes: Sequence[str] = ()
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, levels: Sequence[Any], names: Sequence[str], **fields: Any) -> Self:
        """Take axes by our letters, S for the samples of a colour pixel, or any other name.

        Samples and wavelengths are channels. An axis of another name is dropped if of length 1.
        """
        spectral = "C" not in names and "S" not in names
        names = ["C" if name == "wavelength" and spectral else name for name in names]
        usual = {*"TCZYXS", UNNAMED}
        kept = [name in usual or n > 1 for name, n in zip(names, levels[0].shape, strict=True)]
        levels = [level[tuple(slice(None) if keep else 0 for keep in kept)] for level in levels]
        names = [name for name, keep in zip(names, kept, strict=True) if keep]
        axes = "".join(name if name in usual else UNNAMED for name in names)
        if "C" in axes and "S" in axes:
            both = axes.index("C"), axes.index("S")
            levels = [np.moveaxis(level, both, (-2, -1)) for level in levels]
            levels = [level.reshape(*level.shape[:-2], -1) for level in levels]
            axes = axes.replace("C", "").replace("S", "") + "C"
        unusual = [name for name in names if name not in usual]
        pixels, *coarser = levels
        return cls(pixels, axes.replace("S", "C"), coarser=coarser, unusual_axes=unusual, **fields)


def require_series(series: int, count: int) -> None:
    if not 0 <= series < count:
        raise UnclearFileError(f"There is no series {series}: they run from 0 to {count - 1}.")


def factor(given: object, wanted: str | None) -> float:
    """Return what turns the `given` unit into the `wanted` one: 1 if either is not stated."""
    if short_unit(given) is None or wanted is None:
        return 1.0
    if (found := ratio(given, wanted)) is None:
        raise UnclearFileError(f"The unit {given!r} cannot be converted to {wanted!r}.")
    return found


def step(size: Any, unit: object, wanted: str | None) -> float:
    """Return a step in the `wanted` unit. A missing or void one is 1."""
    value = abs(float(size or 0))
    return value * factor(unit, wanted) if 0 < value < math.inf else 1.0


def stays_on_disk(size: int, lazy: bool | None) -> bool:
    """Decide on reading lazily: by default, if `size` bytes would leave no room to work."""
    return size > available_memory() / 4 if lazy is None else lazy


def loaded(pixels: Any, lazy: bool | None) -> Array:
    """Read a Dask array into memory, unless it is to stay on disk."""
    return pixels if stays_on_disk(pixels.nbytes, lazy) else np.asarray(pixels)


def edge_lengths(affine: Array) -> dict[str, float]:
    """Return the steps of a grid whose affine has columns for X, Y and Z."""
    return dict(zip("XYZ", np.linalg.norm(affine[:3, :3], axis=0).tolist(), strict=True))


def as_volume(labels: Any, geometry: Geometry, kind: str, unit: str | None) -> tuple[Array, Array]:
    """Return labels in memory with their axes as X, Y, Z, and their affine to RAS in `unit`."""
    axes, world = geometry.affine_axes, geometry.source.world
    if world and not world.to_scale:
        raise ValueError(
            f"This scan is stretched to a standard space, and {kind} cannot hold its true voxel "
            "size as well. Write NIfTI instead."
        )
    if math.prod(n for a, n in zip(geometry.axes, labels.shape, strict=True) if a not in axes) > 1:
        raise ValueError(f"{kind} labels are written as one volume. For more, write NIfTI or TIFF.")
    return in_memory(labels, geometry, axes, kind), affine_in(geometry, unit)


def in_memory(labels: Any, geometry: Geometry, axes: str, kind: str) -> Array:
    """Compute labels whole and with these axes, for a `kind` of file that cannot be streamed."""
    require_memory(2 * labels.nbytes, f"A {kind} file", "Write TIFF or Zarr instead")
    return np.asarray(arranged(labels, geometry.axes, axes))


def affine_in(geometry: Geometry, unit: str | None) -> Array:
    return np.diag([*[factor(geometry.unit, unit)] * 3, 1]) @ geometry.affine


def arranged(values: Any, axes: str, wanted: str) -> Any:
    """View an array with its axes in another order, adding and dropping those of length 1."""
    kept = [axis for axis in axes if axis in wanted]
    values = values[tuple(slice(None) if axis in wanted else 0 for axis in axes)]
    values = values.transpose([kept.index(axis) for axis in wanted if axis in kept])
    return values[tuple(slice(None) if axis in kept else None for axis in wanted)]


def slab_starts(values: Any) -> range:
    """Step along the first axis by whole chunks, or by less if memory is short."""
    row = values.dtype.itemsize * math.prod(values.shape[1:])
    chunk = values.chunksize[0] if hasattr(values, "chunksize") else len(values)
    room = max(_SLAB_BYTES, available_memory() // 8) if row * chunk > _SLAB_BYTES else _SLAB_BYTES
    return range(0, len(values), max(1, min(chunk, room // max(row, 1))))
