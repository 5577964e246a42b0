"""Put a file's values on the grid of a scan, or say why they do not lie on it."""

from itertools import permutations
from typing import Any

import numpy as np

from ..scan import Geometry, Scan
from ..scan.axes import UNNAMED, map_axes
from ..scan.geometry import World
from .formats.stored import Stored, arranged, factor
from .paths import PathLike

_DRIFT = 0.1  # of a voxel: how far two affines may put it apart
_SHIFT = 0.75  # of a pixel. Programs differ by half a pixel on where an origin lies.


def channels_on_grid(stored: Stored, path: PathLike, scan: Scan) -> list[Any]:
    """Return each channel of a file with the axes and shape of the scan."""
    values, axes = stored.pixels, stored.axes
    if "C" in axes and values.shape == scan.shape:  # a short stack that was saved as colours
        axes = UNNAMED * len(axes)
    channels = np.moveaxis(values, axes.index("C"), 0) if "C" in axes else [values]
    try:
        return [_on_grid(each, axes.replace("C", ""), stored, scan) for each in channels]
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _on_grid(values: Any, axes: str, stored: Stored, scan: Scan) -> Any:
    geometry, lengths = scan.geometry, scan.lengths
    order = "".join(a for a in geometry.source.axes or geometry.axes if lengths.get(a, 1) > 1)
    own, wanted = stored.source.world, geometry.source.world
    drift = 0.0
    if own and wanted:
        values, axes, drift = _turned(values, axes, own, wanted, factor(stored.unit, geometry.unit))
        # The scan's fourth axis may have been given another letter than T.
        spare = next((axis for axis in order if axis not in wanted.axes), "T")
        axes = axes.replace(UNNAMED, spare)
    else:
        values = values.squeeze() if UNNAMED in axes else values
        axes = map_axes(axes, values.ndim, geometry.axes, order)
    found = dict(zip(axes, values.shape, strict=False))
    if len(found) != values.ndim or any(
        found.get(a, 1) not in (lengths.get(a, 1), 1 if a == "T" else None) for a in "TCZYX"
    ):
        raise ValueError(f"its shape is {stored.pixels.shape}, but the image's is {scan.shape}.")
    if drift > _DRIFT:
        raise ValueError(
            "its affine differs from the image's, so it is flipped, shifted or in another space. "
            "Resample it onto the image's grid."
        )
    if not (own and wanted):
        _require_same_place(stored, geometry, order.replace("T", ""))
    values = arranged(values, axes, geometry.axes)
    return values if values.shape == scan.shape else np.broadcast_to(values, scan.shape)


def _turned(
    values: Any, axes: str, own: World, wanted: World, scale: float
) -> tuple[Any, str, float]:
    """Flip and rename axes to run as the scan's do: converters store one grid in many orders.

    Also return how far, in voxels, the two grids then lie apart at most. A time axis is left
    unnamed, and those of length 1 are dropped.
    """
    ours, theirs = np.array(own.affine)[:3] * scale, np.array(wanted.affine)[:3]
    sizes = np.linalg.norm(theirs[:, :3], axis=0)
    along = ours[:, :3].T @ theirs[:, :3] / np.where(sizes > 0, sizes, 1)
    twins = max(permutations(range(3)), key=lambda each: np.abs(along[range(3), each]).sum())
    lengths = dict(zip(axes, values.shape, strict=True))
    extent = np.array([lengths.get(axis, 1) for axis in own.axes.ljust(3)])
    backwards = along[range(3), twins] < 0
    ours[:, 3] += ours[:, :3] @ (backwards * (extent - 1))
    ours[:, :3] *= np.where(backwards, -1, 1)
    drift = (np.abs(ours - theirs[:, [*twins, 3]]) @ [*extent, 1]).max() / sizes[sizes > 0].min()
    flipped = [axis for axis, flip in zip(own.axes, backwards, strict=False) if flip]
    values = values[tuple(slice(None, None, -1 if axis in flipped else 1) for axis in axes)]
    names = dict(zip(own.axes, (wanted.axes.ljust(3, UNNAMED)[at] for at in twins), strict=False))
    return values.squeeze(), "".join(names.get(a, UNNAMED) for a in axes if lengths[a] > 1), drift


def _require_same_place(stored: Stored, geometry: Geometry, axes: str) -> None:
    """Compare what both files state."""
    if not (stored.unit and geometry.unit):
        return
    scale, unit = factor(stored.unit, geometry.unit), geometry.unit
    for axis in axes:
        size, stated = geometry.step_along[axis], stored.steps.get(axis, 1)
        if abs(stated * scale / size - 1) > 0.01 and (axis, stated) != ("Z", 1):
            raise ValueError(
                f"its {axis} step is {stated * scale:g} {unit}, but the image's is {size:g}."
            )
        if axis in stored.source.origin and axis in geometry.source.origin:
            start, wanted = stored.source.origin[axis] * scale, geometry.source.origin[axis]
            if abs(start - wanted) > _SHIFT * size:
                raise ValueError(
                    f"it starts at {axis} = {start:g} {unit}, but the image at {wanted:g}."
                )
