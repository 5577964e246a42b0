"""A bounded set of grey planes that stand for a frame, and estimates made from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Bools, Floats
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
        """Return the deviation of white noise where the planes are `above` a value, or else 0.

        It comes from mixed second differences, in some of the rows of a large plane.
        """
        total, count = 0.0, 0
        for plane, inside in zip(self.planes, self.inside, strict=True):
            rows = slice(None, None, plane.size // 2**16 | 1)
            a, b, c, d = (corner[..., rows, :] for corner in _corners(plane, 1))
            used = np.logical_and.reduce([corner[..., rows, :] for corner in _corners(inside, 1)])
            used &= a + b + c + d > 4 * above
            total += float(np.abs(a - b - c + d)[used].sum(dtype=float)) / 2
            count += int(np.count_nonzero(used))
        return (np.pi / 2) ** 0.5 * total / max(count, 1)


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
    sizes, levels = [np.empty(0, np.float32)], [np.empty(0, np.float32)]
    for image, known in zip(images, inside, strict=True):
        whole = np.logical_and.reduce(_corners(known, lag))
        sizes.append(np.abs(_twist(image, lag))[whole])
        levels.append(np.add.reduce(_corners(image, lag))[whole])
    size, level = np.concatenate(sizes), np.concatenate(levels)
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


def _corners(values: Array, lag: int) -> list[Array]:
    """Return the four corners of every square of side `lag` across the last two axes."""
    ends = slice(lag, None), slice(None, -lag)
    return [values[..., rows, columns] for rows in ends for columns in ends]


def _twist(values: Floats, lag: int) -> Floats:
    """Return mixed differences, which cancel slopes and keep the deviation of the noise."""
    a, b, c, d = _corners(values, lag)
    return (a - b - c + d) / 2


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
