"""Reduce the channels of a frame to one grey value that is high on the objects."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats
from ..scan import Frame
from ..settings.segment import Stain
from .morphology import without_spikes
from .sampling import Levels, known_pixels
from .stains import unmix, white_level

# Long enough to hold the hot pixels.
_TAIL = 0.01
# Outliers are held within this many spans, so that their squares stay finite.
_BRIGHTEST = 1e6
# Above this optical density, differences are the noise of nearly black pixels.
_OPAQUE = 1.5


@dataclass(frozen=True)
class Grey:
    """The mean of the channels, on a scale of about 0 to 1."""

    levels: Levels
    invert: bool = False

    @classmethod
    def of(cls, sample: Frame, invert: bool = False) -> "Grey":
        """Span the values of a sample of the frame."""
        return cls(Levels.of(sample, _TAIL, shared=True), invert)

    def read(self, block: Frame, inside: Bools) -> Floats:
        """Return the grey values without hot or dead pixels, and 0 outside. Reach: 1."""
        with np.errstate(over="ignore"):
            channels = self.levels.apply(block)
        np.clip(channels, -_BRIGHTEST, _BRIGHTEST, out=channels)
        grey = channels[0]
        if len(channels) > 1:
            grey = sum(channels[1:], grey) / np.float32(len(channels))
        if self.invert:
            np.subtract(1, grey, out=grey)
        return _cleaned(grey, inside)


@dataclass(frozen=True)
class Dye:
    """How much there is of the dyes `names` in a bright-field image."""

    stain: Stain
    names: tuple[str, ...]
    white: float

    @classmethod
    def of(cls, sample: Frame, stain: Stain, *names: str) -> "Dye":
        return cls(stain, names, white_level(known_pixels(sample)))

    def read(self, block: Frame, inside: Bools) -> Floats:
        """Return the amounts without hot or dead pixels, and 0 outside. Reach: 1."""
        with np.errstate(invalid="ignore"):
            densities = unmix(block.pixels, self.stain, self.white)
        density = np.minimum(np.add.reduce([densities[name] for name in self.names]), _OPAQUE)
        # The exponential lowers pale cytoplasm against dense nuclei.
        return _cleaned(np.expm1(density), inside)


def _cleaned(grey: Floats, inside: Bools) -> Floats:
    if inside.all():
        return without_spikes(grey)
    grey[~inside] = np.nan
    grey = without_spikes(grey)
    grey[~inside] = 0
    return grey
