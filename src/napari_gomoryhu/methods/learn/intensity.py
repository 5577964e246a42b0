"""Remove an image's gain and offset, so that a model serves other exposures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...filters.sampling import overview, patches
from ...scan import Frame

# An image is never stretched until its noise is this many times that of the noisiest example.
# Otherwise the noise of an empty well would look like objects.
_NOISIER = 1.25
# Mere noise has normal differences over all these distances, to within this skewness and kurtosis.
_LAGS, _SKEWNESS, _KURTOSIS = (3, 6, 12), 0.1, 0.2


@dataclass(frozen=True)
class Intensity:
    """Statistics of each channel.

    Attributes
    ----------
    span
        The range of nearly all values.
    noise
        The mean step between neighbouring pixels, with the large ones at edges clipped. For a
        field of smooth noise, it is that of white noise which would mislead as much.
    """

    median: Floats
    span: Floats
    noise: Floats

    @classmethod
    def of(cls, frame: Frame, usual_noise: tuple[float, ...] | None = None) -> "Intensity":
        """Survey a frame. `usual_noise` is the examples' `relative_noise`."""
        sample, _ = overview(frame, 2**18)
        values = sample.pixels[sample.inside()].astype(np.float64)
        if not len(values):
            values = np.zeros((1, frame.pixels.shape[-1]))
        low, median, high = np.quantile(values, [0.002, 0.5, 0.998], 0)
        blocks = patches(frame, 2**18)
        noise = _mean_step(blocks, 1)
        noise *= _smoothness(blocks, noise) ** 2
        span = np.where(high > low, high - low, np.ptp(values, axis=0))
        if usual_noise is not None:
            span = np.maximum(span, noise / np.maximum(_NOISIER * np.array(usual_noise), 1e-3))
        return cls(median, np.where(span > 0, span, 1.0), noise)

    @property
    def relative_noise(self) -> Floats:
        return self.noise / self.span

    def apply(self, block: Frame) -> Floats:
        """Return float32 of shape `(slices, channels, rows, columns)`. Missing pixels are 0."""
        scaled = ((block.pixels - self.median) / self.span).astype(np.float32)
        scaled[~np.isfinite(scaled)] = 0
        return np.moveaxis(scaled.reshape(-1, *scaled.shape[-3:]), -1, 1)


def _smoothness(blocks: Sequence[Frame], noise: Floats) -> Floats:
    """In a field of mere noise, return how much more distant pixels differ than neighbours.

    Smooth noise is that much stronger than its steps show, and about that many pixels coarse. So
    over an object's area it is as strong as white noise times the square. Other images give 1.
    """
    ones = np.ones_like(noise)
    if not all(_is_normal(_differences(blocks, lag, 2)) for lag in _LAGS):
        return ones
    return np.divide(_mean_step(blocks, _LAGS[-1]), noise, out=ones, where=noise > 0)


def _mean_step(blocks: Sequence[Frame], lag: int) -> Floats:
    steps = np.abs(_differences(blocks, lag, 1))
    mean = steps.max(axis=0, initial=0)
    for _ in range(3):  # unlike a median, this is 0 only where nothing varies
        mean = np.minimum(steps, 1.5 * mean).sum(axis=0) / max(len(steps), 1)
    return mean


def _differences(blocks: Sequence[Frame], lag: int, degree: int) -> Floats:
    """Return first or second differences along the rows, with shape `(n, channels)`."""
    found = []
    for block in blocks:
        inside = block.inside()
        values = np.where(inside[..., None], block.pixels, 0).astype(np.float64)
        for _ in range(degree):
            values = values[..., lag:, :] - values[..., :-lag, :]
            inside = inside[..., lag:] & inside[..., :-lag]
        found.append(values.reshape(-1, values.shape[-1]).compress(inside.ravel(), axis=0))
    return np.concatenate(found)


def _is_normal(values: Floats) -> bool:
    """Say whether each column is distributed normally about 0. Objects' edges give long tails."""
    if not len(values):
        return False
    squares = np.square(values)
    variance = squares.mean(axis=0)
    even = np.abs((squares * values).mean(axis=0)) <= _SKEWNESS * variance**1.5
    excess = np.square(squares).mean(axis=0) - 3 * variance**2
    return bool(np.all(even & (np.abs(excess) <= _KURTOSIS * variance**2)))
