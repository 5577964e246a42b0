"""Tell objects from their background, by a threshold that follows each object's own level."""

from dataclasses import dataclass, replace

import numpy as np

from .....arrays import Bools, Floats
from .....filters import sampling
from .....filters.background import Surface, blur_pitch
from .....filters.gaussian import reach, smooth
from .....filters.grey import Dye, Grey
from .....filters.morphology import dilate, erode, opening, radii
from .....filters.noise import noise_after_smoothing, scale_to_divide_noise
from .....runtime.threads import over_slabs
from .....scan import Frame
from .holes import small_holes
from .survey import Survey

# Lengths, in radii of a typical object: the least smoothing, and half a granule.
_FINEST_SCALE, _GRANULE = 0.065, 0.18
# The level around a pixel is smoothed by the first length, and its peak and trough are sought
# within the second.
_LEVEL_SCALE, _NEARBY = 1 / 3, 0.8
# A clump that a square of twice this many radii fits into counts as background.
_WIDEST = 6.0
# Smoothing goes on until the contrast is this many times the noise on the objects.
_CLEAR = 18.0
# An outline lies this share of the way up to the peak, as it does in published labels: outside the
# half maximum in fluorescence, more so in the blur of a stack, and close to it for a dye.
_OUTLINE, _OUTLINE_IN_3D, _OUTLINE_OF_DYE = 0.39, 0.3, 0.45
# This share of the trough is taken for haze. With all of it, a large flat nucleus would be hollow.
_HAZE = 0.65
# Nothing is foreground below this share of the typical contrast, or this many times the noise.
_FAINTEST, _NOISE_FLOOR = 0.14, 6.0


@dataclass(frozen=True)
class Foreground:
    """What is needed to find a frame's objects from the pixels near them alone.

    Attributes
    ----------
    radius, contrast
        Those of a typical object.
    scale
        The width of the smoothing.
    floor
        The least that an object rises above the haze around it.
    """

    reader: Grey | Dye
    background: Surface
    radius: float
    contrast: float
    scale: float
    floor: float

    @classmethod
    def fit(cls, frame: Frame, survey: Survey, scale: float | None) -> "Foreground":
        """Fit the background. The `scale` is estimated unless it is given."""
        step, contrast, noise = frame.step, survey.contrast, survey.noise
        extent = np.multiply(frame.shape, step)
        radius = min(survey.diameter / 2, float(extent.max()))
        if scale is None:
            needed = scale_to_divide_noise(_CLEAR * survey.object_noise / contrast, step)
            needed = min(needed, _LEVEL_SCALE * radius)
            scale = round(min(float(np.hypot(_FINEST_SCALE * radius, needed)), 64.0), 2)
        # The background's cells are half a radius wide, and two samples across each are enough.
        budget = np.clip(np.prod(extent / max(radius / 4, 1)), 2**16, 2**20)
        sample, stride = sampling.overview(frame, int(budget))
        inside = sample.inside()
        cells = Surface.binned(survey.reader.read(sample, inside), inside, stride, step, radius / 2)
        background = cells.beneath(_WIDEST * radius, _FAINTEST * contrast + noise)
        floor = max(_FAINTEST * contrast, _NOISE_FLOOR * noise_after_smoothing(noise, scale, step))
        return cls(survey.reader, background, radius, contrast, scale, floor)

    def halo(self, step: tuple[float, ...]) -> tuple[int, ...]:
        """Return how far `find` reads along each axis."""
        granule, level = radii(self._granule, step), _LEVEL_SCALE * self.radius
        pitch = blur_pitch(level, step)
        cells = np.add(radii(_NEARBY * self.radius, np.multiply(pitch, step).tolist()), 1)
        holes = (0, *radii(self.radius, step)[-2:])[-len(step) :]  # within slices
        stages = reach(self.scale, step), granule, granule, reach(level, step), cells * pitch, holes
        return tuple(1 + int(sum(reaches)) for reaches in zip(*stages, strict=True))

    def find(
        self, block: Frame, inside: Bools, belief: Floats | None
    ) -> tuple[Bools, Floats, Floats]:
        """Return the objects, each pixel's margin above the threshold, and dark seams from 0 to 1.

        A `belief` of 1 or -1 outweighs the image, and 0 leaves it alone.
        """
        step, origin = block.step, block.origin
        signal = self.reader.read(block, inside)
        signal -= self.background.over(origin, block.shape)
        signal = opening(smooth(signal, self.scale, step, inside), self._granule, step)
        levels = Surface.blurred(signal, origin, step, _LEVEL_SCALE * self.radius)
        level = levels.over(origin, block.shape)
        threshold = self._thresholds(levels).over(origin, block.shape)
        mask, margin, seam = np.empty(block.shape, bool), threshold, level

        def compare(rows: slice) -> None:
            above = signal[rows] - threshold[rows]
            if belief is None:
                np.greater(above, 0, out=mask[rows])
            else:
                mask[rows] = np.clip(above / threshold[rows], -1, 1) + 2 * belief[rows] > 0
                np.maximum(above, belief[rows] * self.contrast, out=above, where=belief[rows] > 0)
            margin[rows] = above
            # Smoothing fills about half of a seam's depth.
            darker = 2 * (level[rows] - signal[rows])
            darker /= level[rows].clip(self.floor, np.inf)  # `np.maximum` is slow with a number
            darker.clip(0, 1, out=seam[rows])

        over_slabs(compare, block.shape)
        mask |= small_holes(mask, self.radius, step)
        return mask & inside, margin, seam

    def _thresholds(self, levels: Surface) -> Surface:
        level, nearby = levels.values, _NEARBY * self.radius
        outline = _OUTLINE if level.ndim == 2 else _OUTLINE_IN_3D
        if isinstance(self.reader, Dye):
            outline = _OUTLINE_OF_DYE
        haze = _HAZE * np.maximum(erode(level, nearby, levels.spacing), 0)
        threshold = haze + outline * (dilate(level, nearby, levels.spacing) - haze)
        # Beside a bright object, a dim one need only rise above its own level.
        return replace(levels, values=np.maximum(np.minimum(threshold, level), haze + self.floor))

    @property
    def _granule(self) -> float:
        """Half the width of the bright spots that are removed."""
        return max(_GRANULE * self.radius - 1, 0)
