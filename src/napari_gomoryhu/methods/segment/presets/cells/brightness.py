"""The brightness of a cytoplasm stain above its background, on a log scale."""

from dataclasses import dataclass, replace

import numpy as np

from .....arrays import Bools, Floats
from .....filters import sampling
from .....filters.background import Surface
from .....filters.gaussian import smooth
from .....filters.grey import Dye, Grey
from .....filters.morphology import dilate
from .....filters.noise import Sections, scale_to_divide_noise
from .....scan import Frame
from .....settings.segment import Settings
from ..nuclei.survey import Survey

FAINTEST = 1 / 6
"""The faintest cytoplasm has this share of the median brightness."""

BODY_SCALE = 0.15
"""Smoothing by this share of a cell's diameter leaves one peak in it. Noise never asks for more."""

# In diameters of a cell: the least smoothing, and half of the widest clump.
_FINEST_SCALE, _CLUMP = 1 / 64, 3.5
# Smoothing goes on until the faintest cytoplasm is this many times the noise.
_CLEAR = 6.0
_SAMPLE = 2**18


@dataclass(frozen=True)
class Brightness:
    """A stain's `background`, its `faintest` cytoplasm, and the `scale` of the smoothing."""

    reader: Grey
    background: Surface
    faintest: float
    scale: float

    @classmethod
    def fit(
        cls, frame: Frame, settings: Settings, size: float, cores: Frame, survey: Survey
    ) -> "Brightness":
        """Take the levels of cells of this `size` from around the ovals in `cores`.

        Those are the nuclei, or else the cells themselves, and `survey` describes them. So neither
        debris nor a wide empty field sets the scale.
        """
        sample, stride = sampling.overview(frame, _SAMPLE)
        reader = Grey.of(sample, bool(settings.invert))
        floor, signal = _levelled(frame, reader, size)
        core = _levelled(cores, survey.reader, size)[1] / survey.contrast
        typical = ((core > 0.5) & (core < 2)).astype(np.float32)
        known = np.isfinite(signal)
        near, signal = dilate(typical, size / 2, floor.spacing)[known] > 0, signal[known]
        # The background is about as large as what lies far from every cell: none, if they are
        # confluent. So its level is the median of that darkest part.
        zero = float(np.quantile(signal, (1 - near.mean()) / 2)) if len(signal) else 0.0

        grey = reader.read(sample, sample.inside())
        noise = Sections.of(frame, reader, grey, stride, _SAMPLE).noise()
        # Within a plane, the noise falls in proportion to the width of the smoothing.
        needed = scale_to_divide_noise(_CLEAR * noise, sorted(frame.step)[:2])
        faintest = max(_faintest(signal[near] - zero), needed / (BODY_SCALE * size), 1e-6)
        scale = settings.scale
        if scale is None:
            scale = round(min(max(needed / faintest, _FINEST_SCALE * size), 64.0), 2)
        return cls(reader, replace(floor, values=floor.values + zero), faintest, scale)

    def read(self, block: Frame, inside: Bools) -> Floats:
        """Return the arcsinh of the brightness, in units of the faintest cytoplasm."""
        grey = self.reader.read(block, inside)
        grey -= self.background.over(block.origin, block.shape)
        return np.arcsinh(smooth(grey, self.scale, block.step, inside) / self.faintest)


def _levelled(frame: Frame, reader: Grey | Dye, size: float) -> tuple[Surface, Floats]:
    """Return the floor under cells of this size, and their height on its grid or NaN."""
    sample, stride = sampling.overview(frame, _SAMPLE)
    inside, grid = sample.inside(), (stride, frame.step, size / 4)
    binned = Surface.binned(reader.read(sample, inside), inside, *grid)
    background = binned.beneath(_CLUMP * size, FAINTEST * float(np.ptp(binned.values)))
    known = Surface.binned(inside.astype(np.float32), np.ones_like(inside), *grid).values > 0.5
    return background, np.where(known, binned.values - background.values, np.nan)


def _faintest(signal: Floats) -> float:
    """Return the level that is a fixed share of the median of what lies above it."""
    level = 0.0
    for _ in range(8):
        if len(above := signal[signal > level]):
            level = FAINTEST * float(np.median(above))
    return level
