"""An image together with the meaning of its axes, and the frames that methods work on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, Self

import numpy as np

from .arrays import Array, Bools


@dataclass(frozen=True)
class Geometry:
    """Where a grid of pixels lies. It has no channel axis, so labels share it with their image.

    Attributes
    ----------
    axes
        One of the letters T, Z, Y, X for each axis, in array order.
    spacing
        The step along each axis.
    unit
        The unit of the spatial steps, or `None` if they are not calibrated.
    source
        Whatever else a file or layer needs to put labels back in place, as JSON values.
    """

    axes: str
    spacing: tuple[float, ...]
    unit: str | None = None
    source: Mapping[str, Any] = field(default_factory=dict)

    @property
    def letter_order(self) -> list[int]:
        """The axes sorted as T, Z, Y, X. Methods work so, whichever way the array is stored."""
        return sorted(range(len(self.axes)), key=lambda axis: "TZYX".index(self.axes[axis]))


@dataclass(frozen=True)
class Window:
    """Where a frame lies in its scan's grid.

    A frame's axes are the grid's axes `kept`, after as many of length 1 as it takes to have two.
    """

    corner: tuple[int, ...]
    shape: tuple[int, ...]
    kept: tuple[int, ...]

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(slice(at, at + n) for at, n in zip(self.corner, self.shape, strict=True))

    def cut(self, values: Any) -> Any:
        """View the frame's part of an array on the grid. Further axes stay last."""
        index = tuple(slice(None) if i in self.kept else at for i, at in enumerate(self.corner))
        part = values[*index, ...]
        part = part.transpose(
            [*map(sorted(self.kept).index, self.kept), *range(len(self.kept), part.ndim)]
        )
        return part[(None,) * (2 - len(self.kept))]

    def laid(self, values: Any) -> Any:
        """View an array of the frame's shape as the grid has it, to go at `slices`."""
        values = values.reshape([self.shape[axis] for axis in self.kept] or [1])
        return values.transpose(np.argsort(self.kept).tolist() or [0]).reshape(self.shape)


@dataclass(frozen=True)
class Frame:
    """One 2D or 3D image, or a block of it.

    Attributes
    ----------
    pixels
        Shape `(*shape, channels)`, in the input's own dtype. It may be lazy; a `block` is not.
    step
        Voxel size in units of the finest axis.
    maps
        Optional arrays of shape `shape`, by name: `mask`, `boundary`, `probability`, `vertices`.
    origin
        Where this block starts in the whole frame.
    """

    pixels: Any
    step: tuple[float, ...]
    maps: Mapping[str, Any]
    origin: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.pixels.shape[:-1])

    def block(
        self, window: Sequence[slice] = (), read: Callable[[Any], Array] = np.asarray
    ) -> Self:
        """Read a window, by default all of the frame, into memory. It may be strided."""
        index = tuple(window) or (slice(None),) * len(self.shape)
        return replace(
            self,
            pixels=read(self.pixels[index]),
            maps={name: read(values[index]) for name, values in self.maps.items()},
            origin=tuple(at + (s.start or 0) for at, s in zip(self.origin, index, strict=True)),
        )

    def inside(self) -> Bools:
        """Mark the pixels that are within the mask and finite in every channel."""
        inside = np.ones_like(self.pixels[..., 0], bool, order="C")
        if self.pixels.dtype.kind == "f":
            for channel in range(self.pixels.shape[-1]):
                inside &= np.isfinite(self.pixels[..., channel])
        return inside & (self.maps["mask"] != 0) if "mask" in self.maps else inside


@dataclass(frozen=True)
class Scan:
    """What every method takes: pixels with channels last, their geometry, and optional maps."""

    pixels: Any
    geometry: Geometry
    maps: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        image: Any,
        *,
        axes: str | None = None,
        channel_axis: int | None = None,
        channel: int | None = None,
        spacing: Sequence[float] | None = None,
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
            Use this channel alone. By default all are combined.
        spacing
            Voxel size along each spatial axis, in array order.
        **maps
            Arrays on the same grid, such as `mask`. One without the time axis serves all times.
        """
        scan = image if isinstance(image, Scan) else cls._of_array(image, axes, channel_axis)
        if scan is image and (axes or channel_axis is not None):
            raise ValueError(
                f"This scan's axes are already named {scan.geometry.axes}. To name them "
                "otherwise, pass axes to read."
            )
        pixels, geometry = scan.pixels, scan.geometry
        if channel is not None:
            if not (isinstance(channel, int | np.integer) and 0 <= channel < pixels.shape[-1]):
                raise ValueError(
                    f"There is no channel {channel}: channels run from 0 to {pixels.shape[-1] - 1}."
                )
            pixels = pixels[..., channel : channel + 1]
        if spacing is not None:
            geometry = _with_spacing(geometry, spacing)
        fitted = {name: scan._fit(name, x) for name, x in maps.items() if x is not None}
        if ma := _masking(image):
            hidden = cls.of(
                ma.getmaskarray(image), axes=axes, channel_axis=channel_axis, channel=channel
            )
            fitted["mask"] = ~hidden.pixels.any(axis=-1) & (fitted.get("mask", 1) != 0)
        return cls(pixels, geometry, {**scan.maps, **fitted})

    @classmethod
    def _of_array(cls, image: Any, axes: str | None, channel_axis: int | None) -> "Scan":
        pixels = _as_array(image, "image")
        if pixels.ndim == 0 or 0 in pixels.shape:
            raise ValueError(f"The image is empty: its shape is {pixels.shape}.")
        letters = _name_axes(pixels.shape, axes, channel_axis)
        pixels = (
            np.moveaxis(pixels, letters.index("C"), -1) if "C" in letters else pixels[..., None]
        )
        letters = letters.replace("C", "")
        return cls(pixels, Geometry(letters, (1.0,) * len(letters)))

    def _fit(self, name: str, values: Any) -> Any:
        if ma := _masking(values):
            values = ma.filled(values, 0)
        values, time = _as_array(values, name), self.geometry.axes.find("T")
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
    def is_lazy(self) -> bool:
        return not isinstance(self.pixels, np.ndarray)

    def cropped(self, window: tuple[slice, ...]) -> "Scan":
        """View a window of the pixels and the maps. The geometry is not moved with it."""
        maps = {name: values[window] for name, values in self.maps.items()}
        return replace(self, pixels=self.pixels[window], maps=maps)

    def transposed(self, order: Sequence[int]) -> "Scan":
        """View the scan with its axes in another order. They keep their letters."""
        axes = "".join(self.geometry.axes[axis] for axis in order)
        spacing = tuple(self.geometry.spacing[axis] for axis in order)
        return Scan(
            self.pixels.transpose([*order, len(order)]),
            replace(self.geometry, axes=axes, spacing=spacing),
            {name: values.transpose(order) for name, values in self.maps.items()},
        )

    def frames(self, slicewise: bool = False) -> Iterator[tuple[Window, Frame]]:
        """Yield each time point, or each slice of each, with its window in the grid."""
        order, spacing = self.geometry.letter_order, self.geometry.spacing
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


def stepped_axes(slicewise: bool) -> str:
    """Return the letters of the axes along which each position is a frame of its own."""
    return "TZ" if slicewise else "T"


def _masking(values: Any) -> Any:
    """Return NumPy's or Dask's module for this masked array, or `None` if it is not one."""
    if isinstance(getattr(values, "_meta", None), np.ma.MaskedArray):
        import dask.array as da

        return da.ma
    return np.ma if isinstance(values, np.ma.MaskedArray) else None


def _as_array(values: Any, name: str) -> Array:
    """Leave chunked arrays (Dask, Zarr) on disk, behind a Dask array."""
    if isinstance(values, str | PathLike | Scan):
        reader = "read" if name == "image" else "read_map"
        raise ValueError(f"The {name} must be an array. For a file, pass what {reader} returns.")
    if getattr(values, "chunks", None) is None:
        values = np.asarray(values)
    else:
        import dask.array as da

        plain = da.ma.getdata(values) if _masking(values) else values
        values = da.asarray(plain, chunks=values.chunks)
    if values.dtype.kind not in "buif":
        raise ValueError(f"The {name} must hold real numbers, not {values.dtype}.")
    return values


def _name_axes(shape: tuple[int, ...], axes: str | None, channel_axis: int | None) -> str:
    ndim = len(shape)
    if channel_axis is not None and not -ndim <= channel_axis < ndim:
        raise ValueError(f"channel_axis {channel_axis} does not exist in shape {shape}.")
    letters = list(axes.upper()) if axes else list("ZYX")[-(ndim - (channel_axis is not None)) :]
    if channel_axis is not None and "C" not in letters:
        letters.insert(channel_axis % ndim, "C")
    elif channel_axis is not None and letters.index("C") != channel_axis % ndim:
        raise ValueError(f"channel_axis {channel_axis} is not where axes {axes} has its C.")
    if axes is None and len(letters) < ndim:
        raise ValueError(
            f"Which axis of shape {shape} is time, and which holds channels? "
            "Name the axes with the letters T, C, Z, Y and X, as in TZYX."
        )
    named = set(letters)
    if not (len(letters) == len(named) == ndim and named <= set("TCZYX") and named & set("ZYX")):
        raise ValueError(
            f"Shape {shape} needs {ndim} different axis letters out of T, C, Z, Y and X, "
            f"not {''.join(letters)}."
        )
    return "".join(letters)


def _with_spacing(geometry: Geometry, spacing: Sequence[float]) -> Geometry:
    spatial = [i for i, axis in enumerate(geometry.axes) if axis != "T"]
    sizes = np.asarray(spacing, float)
    if sizes.shape != (len(spatial),) or not np.all(np.isfinite(sizes) & (sizes > 0)):
        raise ValueError(
            f"The spacing must be {len(spatial)} positive numbers, one for each spatial axis, "
            f"not {spacing}."
        )
    steps = np.array(geometry.spacing)
    steps[spatial] = sizes
    return replace(geometry, spacing=tuple(steps.tolist()))
