"""A bounded set of grey planes that stand for a frame, and estimates made from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from ..arrays import Bools, Floats
from ..scan import Frame
from .gaussian import smooth
from .grey import Dye, Grey
from .sampling import busy_patches

_PLANES = 4
_LOPSIDED = 3.0


@dataclass(frozen=True)
class Sections:
    """Planes across a frame's coarsest axis.

    Attributes
    ----------
    planes, inside
        Grey values, filled in where pixels are not inside.
    pitch
        The mean size of their pixels, in pixels of the finest axis.
    """

    planes: list[Floats]
    inside: list[Bools]
    pitch: float

    @classmethod
    def of(
        cls, frame: Frame, grey: Grey | Dye, sample: Floats, stride: Sequence[int], budget: int
    ) -> "Sections":
        """Read at most `budget` pixels, in the planes where a strided `sample` varies most."""
        flat = [frame] if len(frame.shape) == 2 else _varied_planes(frame, sample, stride)
        planes, insides = [], []
        for block in (
            block for plane in flat for block in busy_patches(plane, budget // len(flat))
        ):
            inside = block.inside()
            if inside.any():
                values = grey.read(block, inside)
                planes.append(values if inside.all() else _padded(values, inside))
                insides.append(inside)
        return cls(planes, insides, float(np.sqrt(np.prod(flat[0].step))))

    def spread(self) -> Floats:
        """Return the `spread` of the planes' values."""
        seen = zip(self.planes, self.inside, strict=True)
        values = [plane[::3, ::3][inside[::3, ::3]] for plane, inside in seen]
        return spread(np.concatenate([np.empty(0, np.float32), *values]))

    def noise(self, above: float = -np.inf) -> float:
        """Return the deviation of white noise where the planes are `above` a value, or else 0."""
        sizes, levels = self._twists
        sizes = sizes[levels > 4 * above]
        return (np.pi / 2) ** 0.5 * float(sizes.sum(dtype=float)) / max(len(sizes), 1)

    @cached_property
    def _twists(self) -> tuple[Floats, Floats]:
        return _twists(self.planes, self.inside, 1, budget=2**16)


def spread(values: Floats) -> Floats:
    """Return about the lowest of some values, their median, and about the highest."""
    if not values.size:
        return np.zeros(3)
    return np.sort(values)[(np.array([0.002, 0.5, 0.998]) * values.size).astype(int)]


def is_lopsided(levels: Floats) -> bool:
    """Tell whether a `spread` reaches far further up than down, as bright objects on dark do."""
    low, middle, high = levels
    return bool(high - middle > _LOPSIDED * (middle - low))


def dark_roughness(
    images: Sequence[Floats], inside: Sequence[Bools], lag: int, share: float
) -> float:
    """Return the standard deviation of what varies over `lag` pixels in the darkest `share`."""
    size, level = _twists(images, inside, lag)
    return deviation(size[level <= np.quantile(level, share)]) if len(size) else 0.0


def deviation(sizes: Floats) -> float:
    """Estimate a normal distribution's deviation from absolute values, a fifth of them outliers.

    A trimmed mean, because with few grey levels the median is often 0.
    """
    if not len(sizes):
        return 0.0
    last = int(0.8 * len(sizes))
    return float(np.partition(sizes, last)[: last + 1].mean(dtype=float)) / 0.5586


def scale_to_divide_noise(factor: float, step: Sequence[float]) -> float:
    """Return the width of the Gaussian that divides white noise by `factor`."""
    # It averages as many pixels as a cube whose side is 2 sqrt(pi) times its width.
    return float((factor**2 * np.prod(step)) ** (1 / len(step)) / (2 * np.sqrt(np.pi)))


def noise_after_smoothing(noise: float, scale: float, step: Sequence[float]) -> float:
    """Return what a Gaussian leaves of white noise, counting only its two finest axes."""
    averaged = np.prod(np.maximum(2 * np.sqrt(np.pi) * scale / np.sort(step)[:2], 1))
    return float(noise / np.sqrt(averaged))


def _twists(
    images: Sequence[Floats], inside: Sequence[Bools], lag: int, budget: int = 2**62
) -> tuple[Floats, Floats]:
    """Return the absolute mixed difference, and the sum, of the corners of squares of side `lag`.

    Mixed differences cancel slopes and keep the deviation of the noise. An image of more than
    `budget` pixels gives only some of its rows.
    """
    sizes: list[Floats] = [np.empty(0, np.float32)]
    levels = sizes.copy()
    ends = slice(lag, None), slice(None, -lag)
    for image, known in zip(images, inside, strict=True):
        every = image.size // budget | 1
        corners = [(..., slice(y.start, y.stop, every), x) for y in ends for x in ends]
        a, b, c, d = (image[corner] for corner in corners)
        whole = reduce(np.logical_and, (known[corner] for corner in corners))
        sizes.append(np.abs(a - b - c + d)[whole] / 2)
        levels.append((a + b + c + d)[whole])
    return np.concatenate(sizes), np.concatenate(levels)


def _padded(grey: Floats, inside: Bools) -> Floats:
    """Continue the values smoothly across the pixels that are not inside."""
    weight = smooth(inside.astype(np.float32), 3, (1, 1))
    middle = np.median(grey[inside])
    nearby = smooth((grey - middle) * inside, 3, (1, 1)) / (weight + np.float32(0.05))
    return np.where(inside, grey, middle + nearby)


def _varied_planes(frame: Frame, sample: Floats, stride: Sequence[int]) -> list[Frame]:
    """Divide a volume into slabs, and return the most varied plane of each, still unread."""
    axis = int(np.argmax(frame.step))
    spread = np.moveaxis(sample, axis, 0).std(axis=(1, 2), dtype=float).round(6)
    step = frame.step[:axis] + frame.step[axis + 1 :]
    planes = []
    for slab in np.array_split(np.arange(len(spread)), min(_PLANES, len(spread))):
        index = (*(slice(None),) * axis, int(slab[spread[slab].argmax()]) * stride[axis])
        maps = {name: values[index] for name, values in frame.maps.items()}
        planes.append(
            replace(frame, pixels=frame.pixels[index], step=step, maps=maps, origin=(0, 0))
        )
    return planes
