"""A scan as one volume of a head, in millimetres."""

from typing import Any

import numpy as np

from ...arrays import Array, Floats
from ...filters.fill import find_fill
from ...limits import require_memory
from ...scan import Frame, Scan
from ...scan.units import ratio
from .coarse_grid import CoarseGrid

# The least and the greatest extent of a scan of the head, along any axis.
_FIELD_MM = (24, 600)
# This share of the voxels shows no signal, whatever offset the scanner or a later tool added.
_BLACK_SHARE = 0.005


class Head:
    """The first channel of a scan, without its time axis, and a coarse copy.

    The axes are ordered and flipped by what the image holds, so that no result, not even by
    rounding, depends on how it was stored.

    Attributes
    ----------
    values, inside
        The intensities, and where they count: within the mask, finite and no constant fill.
    steps_mm
        The voxel size.
    grid, coarse
        The coarse grid, and the signal on it. It is 0 in air, and where nothing counts.
    """

    def __init__(self, scan: Scan) -> None:
        geometry = scan.geometry
        spatial = [axis for axis, letter in enumerate(geometry.axes) if letter != "T"]
        self._shape = tuple(scan.shape[axis] for axis in spatial)
        if len(spatial) != 3 or min(self._shape) == 1 or np.prod(self._shape) < np.prod(scan.shape):
            raise ValueError(
                f"This needs one 3D volume, but the image has axes {geometry.axes} and shape "
                f"{scan.shape}." + " Save one time point on its own." * ("T" in geometry.axes)
            )
        unit_mm = ratio(geometry.unit or "mm", "mm")
        if unit_mm is None:
            raise ValueError(f"The voxel size is in {geometry.unit}, which is no unit of length.")
        self.steps_mm = tuple(float(geometry.steps[axis] * unit_mm) for axis in spatial)
        field = np.multiply(self._shape, self.steps_mm)
        if not _FIELD_MM[0] <= field.min() <= field.max() <= _FIELD_MM[1]:
            raise ValueError(
                f"With voxels of {self.voxel_text}, the image spans "
                f"{' x '.join(f'{side:.3g}' for side in field)} mm, which is no human head. "
                "Check the voxel size."
            )
        require_memory(40 * np.prod(self._shape, dtype=float), f"A head of shape {self._shape}")
        stored = np.asarray(scan.pixels[..., 0]).reshape(self._shape)
        moments = _first_moments(stored)
        self._order = np.lexsort(np.array([np.abs(moments), self._shape, self.steps_mm]))
        self._flipped = tuple(np.flatnonzero(moments < 0).tolist())
        self._scan_shape = scan.shape
        self.steps_mm = tuple(self.steps_mm[axis] for axis in self._order)
        values = self.volume(stored)
        maps = {"mask": self.volume(scan.maps["mask"])} if "mask" in scan.maps else {}
        frame = Frame(values[..., None], self.steps_mm, maps, (0, 0, 0))
        self.inside = frame.inside() & ~find_fill(frame)
        if not self.inside.any() or np.ptp(values[self.inside].astype(np.float32)) == 0:
            raise ValueError("The image is blank: it holds only one value.")
        self.values = np.where(self.inside, values, 0).astype(np.float32)
        self.grid = CoarseGrid(values.shape, self.steps_mm)
        black = np.quantile(self.values[self.inside][::7], _BLACK_SHARE)
        self.coarse = self.grid.down((self.values - np.float32(black)) * self.inside)

    @property
    def voxel_text(self) -> str:
        return f"{' x '.join(f'{step:.3g}' for step in self.steps_mm)} mm"

    def volume(self, values: Any) -> Array:
        """Read an array that lies on the scan's grid."""
        flipped = np.flip(np.asarray(values).reshape(self._shape), self._flipped)
        return np.ascontiguousarray(flipped.transpose(self._order))

    def on_scan(self, values: Array) -> Array:
        """Undo `volume`."""
        stored = np.flip(values.transpose(np.argsort(self._order)), self._flipped)
        return np.ascontiguousarray(stored).reshape(self._scan_shape)


def _first_moments(values: Array) -> Floats:
    """Return the first moment of the intensities about the middle, along each axis."""
    finite = np.isfinite(values)
    profiles = (values.sum(others, float, where=finite) for others in ((1, 2), (0, 2), (0, 1)))
    return np.array([profile @ np.linspace(-1, 1, len(profile)) for profile in profiles])
