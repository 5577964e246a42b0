"""What the network is shown: which channels, at what scale, with which neighbouring slices."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from ...arrays import Ints
from ...scan import Scan
from ...settings.base import BaseSettings

# Images are rescaled until a typical object has this radius, but enlarged by no more than so much.
_RADIUS, _LARGEST_ZOOM = 9.0, 3.0
_SLICES_EACH_SIDE = 3
# Pixels may be this many times larger or smaller than the examples' were.
_PIXEL_RATIO = 2.5
# Without a unit, voxels of another shape more likely mean that the spacing was forgotten.
_SHAPE_RATIO = 1.5


class Format(BaseSettings):
    """The kind of image that a model expects.

    Attributes
    ----------
    channels
        The name of each channel, which is empty if it has none.
    step
        The shape of a pixel or voxel, in units of its shortest side.
    pixel_size, unit
        The length of that side, if known.
    """

    channels: tuple[str, ...] = Field(min_length=1)
    step: tuple[PositiveFloat, ...] = Field(min_length=2, max_length=3)
    pixel_size: PositiveFloat | None
    unit: str | None

    @classmethod
    def of_scan(cls, scan: Scan, slicewise: bool) -> Self:
        window, frame = next(scan.frames(slicewise))
        unit, names = scan.geometry.unit, scan.channel_names
        size = min((scan.geometry.steps[axis] for axis in window.kept), default=1.0)
        if scan.channel is not None:
            names = names[scan.channel : scan.channel + 1]
        return cls(
            channels=names or ("",) * scan.pixels.shape[-1],
            step=frame.step,
            pixel_size=size if unit or size != 1 else None,
            unit=unit,
        )

    def magnification(self, other: "Format", name: str = "this image") -> float:
        """Return how much larger objects look in another image, or say why it does not fit."""
        ours, theirs = self.channels, other.channels
        if len(self.step) != len(other.step):
            flat = len(self.step) == 2
            advice = "Work on it slicewise." if flat else "Give a volume, and not slicewise."
            raise ValueError(
                f"The model is {len(self.step)}D, but {name} is {len(other.step)}D. {advice}"
            )
        # Instruments name the same dye in many ways, so only a name in another place is an error.
        moved = any(a and a != b and a in theirs for a, b in zip(ours, theirs, strict=False))
        if len(ours) != len(theirs) or moved:
            raise ValueError(
                f"The model is for {_listed(ours)}, but {name} has {_listed(theirs)}. "
                "Give the same channels, in the same order."
            )
        if other.unit is None and _ratio(np.divide(self.step, other.step)) > _SHAPE_RATIO:
            raise ValueError(
                f"The model is for voxels in the proportions {_proportions(self.step)}, but those "
                f"of {name} are {_proportions(other.step)}. Give its spacing."
            )
        size = other._pixel_size_in(self.unit)
        if not (size and self.pixel_size):
            return 1.0
        if _ratio(size / self.pixel_size) > _PIXEL_RATIO:
            unit = f" {self.unit}" if self.unit else ""
            raise ValueError(
                f"The model is for a pixel size of {self.pixel_size:.3g}{unit}, but {name} has "
                f"{size:.3g}{unit}. Correct its spacing, or learn from images like it."
            )
        return self.pixel_size / size

    def _pixel_size_in(self, unit: str | None) -> float | None:
        if unit == self.unit:
            return self.pixel_size
        if unit and self.unit and self.pixel_size:
            import pint

            with suppress(pint.PintError):
                return pint.Quantity(self.pixel_size, self.unit).m_as(unit)
        return None


class View(BaseSettings):
    """The scale and brightness at which the network sees an image.

    Attributes
    ----------
    radius
        Half the thickness of a typical object, in pixels of the image's finest axis.
    network_radius
        The same in the network's pixels.
    noise
        For each channel, the greatest `Intensity.relative_noise` among the examples.
    mirrors
        The maps are the mean over at most so many mirror images.
    greatest_shrink
        A 2D image whose objects are thicker than the examples' is shrunk up to so many times.
    """

    ndim: Literal[2, 3]
    radius: PositiveFloat
    network_radius: float = Field(gt=0, le=_RADIUS)
    noise: tuple[NonNegativeFloat, ...]
    mirrors: int = Field(2, ge=1, le=4)
    greatest_shrink: float = Field(2.0, ge=1, le=4)

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.network_radius > _LARGEST_ZOOM * self.radius:
            raise ValueError(f"it would enlarge images more than {_LARGEST_ZOOM:g} times")
        return self

    @classmethod
    def for_objects(cls, ndim: int, radius: float, noise: Sequence[float]) -> Self:
        shown = min(_RADIUS, _LARGEST_ZOOM * radius)
        return cls.of(ndim=ndim, radius=radius, network_radius=shown, noise=noise)

    @property
    def inputs(self) -> int:
        """The number of planes that the network takes."""
        return len(self.noise) * len(self.offsets((1.0,) * self.ndim))

    def magnified(self, factor: float) -> Self:
        """Return the view of an image in which objects look `factor` times as large."""
        return self.model_copy(update={"radius": self.radius * factor})

    def zoom(self, step: Sequence[float]) -> tuple[float, ...]:
        """Return the network's pixels per pixel of the image, along rows and columns."""
        return tuple(self.network_radius / self.radius * size for size in step[-2:])

    def offsets(self, step: Sequence[float]) -> Ints:
        """Return which slices, counted from the one to predict, are shown with it."""
        if self.ndim == 2:
            return np.zeros(1, int)
        spread = np.linspace(-self.radius, self.radius, 2 * _SLICES_EACH_SIDE + 1)
        return np.rint(spread / min(step[0], self.radius)).astype(int)


def _ratio(quotients: object) -> float:
    return float(np.exp(np.abs(np.log(np.asarray(quotients))).max()))


def _proportions(step: Sequence[float]) -> str:
    return " : ".join(f"{size:.3g}" for size in step)


def _listed(channels: Sequence[str]) -> str:
    names = f" ({', '.join(channels)})" if all(channels) else ""
    return f"{len(channels)} channel{'s' * (len(channels) != 1)}{names}"
