"""An image together with the meaning of its axes and channels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np

from ..arrays import Array
from .axes import name_axes
from .frames import Frame, Window, stepped_axes
from .geometry import Geometry, Source

__all__ = ["Frame", "Geometry", "Scan", "Source", "Window", "stepped_axes"]

ABSENT = "gomoryhu-absent-image"
"""Starts the name of the Dask array that stands in for an image that was too large to save."""


@dataclass(frozen=True)
class Scan:
    """What every method takes: pixels with channels last, their geometry, and optional maps.

    Attributes
    ----------
    pixels
        What is segmented, of shape `(*shape, channels)`. It may be a Dask array.
    geometry
        The axes, the voxel size and the place in the world.
    maps
        Arrays of shape `shape` by name, such as `mask`.
    channel_names
        A different name for each of `all_channels`, or none if they have no names.
    channel, picked_from
        If `pixels` is one chosen channel: its number, and the array that holds them all.
    """

    pixels: Any
    geometry: Geometry
    maps: Mapping[str, Any] = field(default_factory=dict)
    channel_names: tuple[str, ...] = ()
    channel: int | None = None
    picked_from: Any = None

    @classmethod
    def of(
        cls,
        image: Any,
        *,
        axes: str | None = None,
        channel_axis: int | None = None,
        channel: int | str | None = None,
        channel_names: Sequence[str] | None = None,
        spacing: Sequence[float] | None = None,
        unit: str | None = None,
        **maps: Any,
    ) -> "Scan":
        """Check an array, or amend a `Scan`, without copying or reading its pixels.

        Parameters
        ----------
        axes
            A letter of T, Z, Y, X or C for each axis. Needed beyond three axes and a channel.
        channel_axis
            The axis that holds colours or channels, if `axes` has no C.
        channel
            The number or name of the one channel to segment. By default all are combined.
            The others are still measured.
        channel_names
            A name for each channel. Empty ones become numbers, and repeated ones get a number.
        spacing, unit
            Voxel size along each spatial axis, in array order, and its unit, such as `um`.
        **maps
            Arrays on the same grid, such as `mask`. One without the time axis serves all times.
        """
        scan = image if isinstance(image, Scan) else cls._of_array(image, axes, channel_axis)
        if scan is image and (axes or channel_axis is not None):
            raise ValueError(
                f"This scan's axes are already named {scan.geometry.axes}. To name them "
                "otherwise, pass axes to read."
            )
        if channel_names is not None:
            names = _distinct(channel_names, scan.all_channels.shape[-1])
            scan = replace(scan, channel_names=names)
        if channel is not None:
            scan = scan._picking(channel)
        if spacing is not None:
            scan = replace(scan, geometry=_with_spacing(scan.geometry, spacing))
        if unit is not None:
            scan = replace(scan, geometry=replace(scan.geometry, unit=unit))
        fitted = {name: scan._fit(name, x) for name, x in maps.items() if x is not None}
        if ma := _masking(image):
            hidden = cls.of(
                ma.getmaskarray(image), axes=axes, channel_axis=channel_axis, channel=scan.channel
            )
            fitted["mask"] = ~hidden.pixels.any(axis=-1) & (fitted.get("mask", 1) != 0)
        return replace(scan, maps={**scan.maps, **fitted})

    @classmethod
    def _of_array(cls, image: Any, axes: str | None, channel_axis: int | None) -> "Scan":
        pixels = as_array(image, "image")
        if pixels.ndim == 0 or 0 in pixels.shape:
            raise ValueError(f"The image is empty: its shape is {pixels.shape}.")
        letters = name_axes(pixels.shape, axes, channel_axis)
        pixels = (
            np.moveaxis(pixels, letters.index("C"), -1) if "C" in letters else pixels[..., None]
        )
        letters = letters.replace("C", "")
        return cls(pixels, Geometry(letters, (1.0,) * len(letters)))

    def _picking(self, channel: int | str) -> "Scan":
        whole, names = self.all_channels, self.channel_names
        index = names.index(channel) if channel in names else channel
        if not (isinstance(index, int | np.integer) and 0 <= index < whole.shape[-1]):
            named = f" ({', '.join(names)})" if names else ""
            raise ValueError(
                f"There is no channel {channel}: channels run from 0 to "
                f"{whole.shape[-1] - 1}{named}."
            )
        if whole.shape[-1] == 1:
            return self
        pixels = whole[..., index : index + 1]
        return replace(self, pixels=pixels, channel=int(index), picked_from=whole)

    def _fit(self, name: str, values: Any) -> Any:
        if ma := _masking(values):
            values = ma.filled(values, 0)
        values, time = as_array(values, name), self.geometry.axes.find("T")
        if name in ("mask", "vertices") and values.dtype.kind == "f":
            values = np.nan_to_num(values)  # MRI programs write NaN for "outside"
        if time >= 0 and values.shape == self.shape[:time] + self.shape[time + 1 :]:
            return np.broadcast_to(values[(slice(None),) * time + (None,)], self.shape)
        if values.shape != self.shape:
            raise ValueError(
                f"The {name} has shape {values.shape}, but the image has shape {self.shape}."
            )
        return values

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the grid, and so of the labels."""
        return tuple(self.pixels.shape[:-1])

    @property
    def lengths(self) -> dict[str, int]:
        """The shape by letter."""
        return dict(zip(self.geometry.axes, self.shape, strict=True))

    @property
    def is_lazy(self) -> bool:
        return not isinstance(self.pixels, np.ndarray)

    @property
    def has_image(self) -> bool:
        return not self.reads_from(ABSENT)

    def reads_from(self, name: str) -> bool:
        """Tell whether the pixels come from a Dask array whose name starts so."""
        return self.is_lazy and any(layer.startswith(name) for layer in self.pixels.dask.layers)

    @property
    def all_channels(self) -> Any:
        """What to measure: every channel, whichever one is being segmented."""
        return self.pixels if self.picked_from is None else self.picked_from

    def with_arrays(self, convert: Callable[[Any], Any]) -> "Scan":
        """Convert the channels and each map. `with_arrays(np.asarray)` reads a lazy scan."""
        maps = {name: convert(values) for name, values in self.maps.items()}
        whole = Scan(convert(self.all_channels), self.geometry, maps, self.channel_names)
        return whole if self.channel is None else whole._picking(self.channel)

    def cropped(self, window: tuple[slice, ...]) -> "Scan":
        """View a window of the pixels and the maps. The geometry is not moved with it."""
        return self.with_arrays(lambda values: values[window])

    def transposed(self, order: Sequence[int]) -> "Scan":
        """View the scan with its axes in another order. They keep their letters."""
        axes = "".join(self.geometry.axes[axis] for axis in order)
        steps = tuple(self.geometry.steps[axis] for axis in order)
        turned = self.with_arrays(lambda x: x.transpose([*order, *range(len(order), x.ndim)]))
        return replace(turned, geometry=replace(self.geometry, axes=axes, steps=steps))

    def frames(self, slicewise: bool = False) -> Iterator[tuple[Window, Frame]]:
        """Yield each time point, or each slice of each, with its window in the grid."""
        order, spacing = self.geometry.letter_order, self.geometry.steps
        stepped = [i for i in order if self.geometry.axes[i] in stepped_axes(slicewise)]
        kept = tuple(i for i in order if self.shape[i] > 1 and i not in stepped)
        finest = min((spacing[i] for i in kept), default=1.0)
        step = (1.0,) * (2 - len(kept)) + tuple(spacing[i] / finest for i in kept)
        shape = tuple(length if i in kept else 1 for i, length in enumerate(self.shape))
        for at in np.ndindex(*(self.shape[i] for i in stepped)):
            start = dict(zip(stepped, at, strict=True))
            window = Window(tuple(start.get(i, 0) for i in range(len(shape))), shape, kept)
            maps = {name: window.cut(values) for name, values in self.maps.items()}
            yield window, Frame(window.cut(self.pixels), step, maps, (0,) * len(step))


def _masking(values: Any) -> Any:
    """Return NumPy's or Dask's module for this masked array, or `None` if it is not one."""
    if isinstance(getattr(values, "_meta", None), np.ma.MaskedArray):
        import dask.array as da

        return da.ma
    return np.ma if isinstance(values, np.ma.MaskedArray) else None


def as_array(values: Any, name: str) -> Array:
    """Leave chunked arrays (Dask, Zarr) on disk, behind a Dask array."""
    if isinstance(values, str | PathLike | Scan):
        call = "read(path)" if name == "image" else "read_map(path, scan)"
        raise ValueError(f"The {name} must be an array. Open a file with {call} first.")
    if getattr(values, "chunks", None) is None:
        values = np.asarray(values)
    else:
        import dask.array as da

        plain = da.ma.getdata(values) if _masking(values) else values
        values = da.asarray(plain, chunks=values.chunks)
    if values.dtype.kind not in "buif":
        raise ValueError(f"The {name} must hold real numbers, not {values.dtype}.")
    return values


def _distinct(names: Sequence[str], count: int) -> tuple[str, ...]:
    if not any(names):
        return ()
    if len(names) != count:
        raise ValueError(f"There are {count} channels, but {len(names)} names for them.")
    names = [str(name or index) for index, name in enumerate(names)]
    return tuple(x if names.count(x) == 1 else f"{x} {index}" for index, x in enumerate(names))


def _with_spacing(geometry: Geometry, spacing: Sequence[float]) -> Geometry:
    spatial = [i for i, axis in enumerate(geometry.axes) if axis != "T"]
    sizes = np.asarray(spacing, float)
    if sizes.shape != (len(spatial),) or not np.all(np.isfinite(sizes) & (sizes > 0)):
        raise ValueError(
            f"The spacing must be {len(spatial)} positive numbers, one for each spatial axis, "
            f"not {spacing}."
        )
    steps = np.array(geometry.steps)
    steps[spatial] = sizes
    return replace(geometry, steps=tuple(steps.tolist()))
