"""Turn the channels of a frame into a few planes in which distance means visible difference."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..runtime.threads import over_slabs
from ..scan import Frame
from ..settings.ncut import ColorSpace
from .sampling import Levels

# Shading changes brightness within an object far more than hue, so hue counts up to this much more.
_HUE_GAIN = 4.0
_MAX_PLANES = 5
# Outliers are held within this many spans of the levels, so that their squares stay finite.
_FARTHEST = 64


@dataclass(frozen=True)
class Colors:
    """A colour space whose planes have a total variance of 1. The first stands for brightness.

    `ohta` is the mean of the channels, then the main ways in which they differ from it. Of three
    channels that is Ohta's space, up to a rotation of its two colour axes. The other spaces need
    three channels.
    """

    space: ColorSpace
    levels: Levels
    matrix: Floats

    @classmethod
    def of(cls, sample: Frame, space: ColorSpace = "ohta") -> "Colors":
        """Fit the space to a sample of the frame."""
        space = space if sample.pixels.shape[-1] == 3 else "ohta"
        levels = Levels.of(sample, shared=space != "ohta")
        values = _converted(levels.apply(sample).clip(0, 1), space)[:, sample.inside()]
        count = len(values)
        covariance = np.atleast_2d(np.cov(values, bias=True)) if values.size else np.eye(count)
        matrix = _opponents(covariance) if space == "ohta" else np.eye(count)
        spread = np.sqrt(np.trace(matrix @ covariance @ matrix.T)) or 1.0
        return cls(space, levels, (matrix / spread).astype(np.float32))

    @property
    def count(self) -> int:
        return len(self.matrix)

    def apply(self, block: Frame) -> Floats:
        """Return float32 of shape `(count, *shape)`."""
        planes = np.zeros((self.count, *block.shape), np.float32)

        def convert(rows: slice) -> None:
            channels = self.levels.apply(block.block([rows, *[slice(None)] * (planes.ndim - 2)]))
            channels = _converted(channels.clip(-_FARTHEST, _FARTHEST, out=channels), self.space)
            # Not a matrix product, whose rounding would depend on the shape of the block.
            for plane, channel in np.argwhere(self.matrix):
                planes[plane, rows] += self.matrix[plane, channel] * channels[channel]

        over_slabs(convert, block.pixels.shape)
        return planes


def _opponents(covariance: Floats) -> Floats:
    # A constant channel, such as alpha, would dilute the mean.
    varied = np.diag(covariance) > 0 if covariance.any() else np.ones(len(covariance), bool)
    mean = varied / np.sqrt(varied.sum())
    rest = np.linalg.qr(mean[:, None], mode="complete")[0][:, 1:]
    variances, axes = np.linalg.eigh(rest.T @ covariance @ rest)
    brightness, hue = mean @ covariance @ mean, max(variances.sum(), 1e-12)
    gain = np.clip(_HUE_GAIN * np.sqrt(abs(brightness) / hue), 1, _HUE_GAIN)
    return np.r_[[mean], gain * (rest @ axes).T[::-1][: _MAX_PLANES - 1]]


def _converted(rgb: Floats, space: ColorSpace) -> Floats:
    if space in ("ohta", "rgb"):
        return rgb
    from skimage import color

    if space == "lab":
        return color.rgb2lab(rgb.clip(0, 1), channel_axis=0)
    # Points of the HSV cone, since hue is an angle and means little in the dark.
    hue, saturation, value = color.rgb2hsv(rgb.clip(0, 1), channel_axis=0)
    angle, chroma = 2 * np.pi * hue, saturation * value
    return np.stack([value, chroma * np.cos(angle), chroma * np.sin(angle)])
