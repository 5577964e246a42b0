"""Decide how nuclei show in a frame, and how large and bright they are.

Each way of reading the frame is a hypothesis: bright objects, dark ones, or a stain. The ovals that
it shows vote for their size, and the reading and size with the most votes win.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .....arrays import Floats
from .....filters import sampling
from .....filters.grey import Dye, Grey
from .....filters.noise import Sections, is_lopsided
from .....filters.stains import bright_field_stain
from .....scan import Frame
from .....settings.segment import Settings, Stain
from .ovals import DIAMETER, Ovals

# An oval votes with this power of its diameter. Near 1 granules outvote their nuclei, and at 2,
# which is by area, an embryo outvotes its nuclei.
_SIZE_POWER = 1.5
# It votes for the sizes within about this many octaves of its own.
_ALIKE = 0.35
# A size that so many ovals share keeps half of its votes, since one or two may be debris.
_FEW = 4.0
# The usual reading stands unless another has this many times its votes.
_OVERRULE = 1.5
# This much evidence makes nuclei likely.
CONVINCING = 0.45
# A nucleus's contrast to the background is about this many times the `rise` of its oval.
_RISES_PER_CONTRAST = 3.0
_SIZES = 2 ** np.arange(2, 11, 1 / 8)


@dataclass(frozen=True)
class Survey:
    """The winning hypothesis about a frame.

    Attributes
    ----------
    reader
        Turns pixels into grey values that are high on the nuclei.
    diameter, contrast
        Those of a typical nucleus.
    noise, object_noise
        The deviation of the grey values from pixel to pixel: all over, and on the objects, where
        photon noise makes it larger.
    evidence
        From 0 to 1: the chance that the best oval is a nucleus, less what noise would explain.
    empty
        No more looks like a nucleus than in noise.
    purity, count
        How sure the ovals of the winning size are, from 0 to 1, and how many sure ones they equal.
    notes
        Reasons to doubt the estimates.
    """

    reader: Grey | Dye
    diameter: float
    contrast: float
    noise: float
    object_noise: float
    evidence: float
    empty: bool
    purity: float
    count: float
    notes: tuple[str, ...]

    @property
    def invert(self) -> bool:
        return isinstance(self.reader, Dye) or self.reader.invert

    @property
    def stain(self) -> Stain:
        return self.reader.stain if isinstance(self.reader, Dye) else "none"

    @classmethod
    def of(cls, frame: Frame, settings: Settings) -> "Survey":
        """Estimate what the settings leave open."""
        sample, stride = sampling.overview(frame, 2**16 if len(frame.shape) == 2 else 2**20)
        trials = [Trial.of(frame, r, sample, stride) for r in _readers(sample, settings)]
        last = trials[-1]
        if settings.invert is None and isinstance(last.reader, Grey) and not last.bright_on_dark:
            trials.append(last.negative)
        best = max(trials, key=lambda t: t.votes.max() * (_OVERRULE if t is trials[0] else 1))
        evidence, noise, notes = best.evidence(), best.sections.noise(), []
        empty = not best.shows_objects()
        if best.tells_size() and not empty:
            diameter = settings.object_size or best.diameter
            contrast = best.contrast(diameter)
        else:
            diameter, contrast = settings.object_size or DIAMETER, best.span
        if empty:
            notes.append("Nothing stands out as a nucleus. Raise K to see the likeliest objects.")
        elif evidence < CONVINCING:
            notes.append("Little in this image looks like a nucleus. Check the preset and channel.")
        elif not settings.object_size and (rival := best.rival()):
            notes.append(
                f"Objects of about {diameter:.0f} and of about {rival:.0f} pixels both look like "
                "nuclei. The first size was used; set object_size if it is the wrong one."
            )
        noises = noise, max(noise, best.sections.noise(best.spread[1] + contrast / 2))
        voters = best.purity_and_count()
        return cls(best.reader, diameter, contrast, *noises, evidence, empty, *voters, tuple(notes))


@dataclass(frozen=True)
class Trial:
    """One reading of a frame, and the votes of its ovals."""

    reader: Grey | Dye
    sections: Sections

    @classmethod
    def of(
        cls, frame: Frame, reader: Grey | Dye, sample: Frame, stride: tuple[int, ...]
    ) -> "Trial":
        grey = reader.read(sample, sample.inside())
        return cls(reader, Sections.of(frame, reader, grey, stride, budget=2**22))

    @cached_property
    def ovals(self) -> Ovals:
        return Ovals.of(self.sections)

    @cached_property
    def votes(self) -> Floats:
        """The votes for each of `_SIZES`."""
        return size_votes(self.ovals)

    @cached_property
    def spread(self) -> Floats:
        return self.sections.spread()

    @property
    def bright_on_dark(self) -> bool:
        """The values reach far further above their median than below, which noise does not."""
        return is_lopsided(self.spread)

    @property
    def span(self) -> float:
        """From the median to the brightest pixels: the contrast where no oval gives one."""
        return float(np.ptp(self.spread[1:])) or 1.0

    @cached_property
    def negative(self) -> "Trial":
        """The same planes with dark and bright exchanged. A dye keeps its reader."""
        reader = self.reader
        if isinstance(reader, Grey):
            reader = replace(reader, invert=not reader.invert)
        return Trial(reader, replace(self.sections, planes=[1 - x for x in self.sections.planes]))

    def purity_and_count(self) -> tuple[float, float]:
        """Return the mean chance of the winning size's ovals, and how many sure ones they equal."""
        weights = _support(self.ovals, self.diameter)
        return float(weights @ self.ovals.chance / (weights.sum() + 1e-300)), float(weights.sum())

    def rival(self) -> float | None:
        """Return a very different size that has at least half as many votes, if there is one."""
        distant = self.votes * (np.abs(np.log2(_SIZES / self.diameter)) > 2)
        return float(_SIZES[distant.argmax()]) if 2 * distant.max() > self.votes.max() else None

    @cached_property
    def diameter(self) -> float:
        """The mean diameter of the ovals that voted for the winning size."""
        weights = _support(self.ovals, _SIZES[self.votes.argmax()])
        if not weights.any():
            return DIAMETER
        return round(float(np.average(self.ovals.diameter, weights=weights)), 1)

    def contrast(self, diameter: float) -> float:
        """Return the median contrast of the ovals of about this size."""
        # Sure ovals count for less than in the vote, since one may be a piece of bright debris.
        weights = _support(self.ovals, diameter) / self.ovals.chance
        if not weights.any():
            return self.span
        order = self.ovals.rise.argsort()
        below = weights[order].cumsum()
        rise = self.ovals.rise[order[below.searchsorted(below[-1] / 2)]]
        return _RISES_PER_CONTRAST * max(float(rise), 1e-6)

    def evidence(self) -> float:
        """Return the chance of the best oval of the winning size, less what noise explains."""
        alike = np.abs(np.log2(self.ovals.diameter / _SIZES[self.votes.argmax()])) < 2 * _ALIKE
        return float(self.ovals.chance[alike].max(initial=0)) * self._beyond_noise()

    def shows_objects(self) -> bool:
        """Tell whether there is anything but noise, even if no oval is convincing.

        Many doubtful ovals will do, as in packed tissue, and so will bright things of any shape.
        Neither counts at the smallest sizes, which photons and JPEG blocks reach by chance.
        """
        diameter = self.diameter
        return (
            self.evidence() >= CONVINCING
            or (diameter > DIAMETER * 2 / 3 and self.tells_size())
            or (diameter > DIAMETER / 2 and self.bright_on_dark)
        )

    def tells_size(self) -> bool:
        """Tell whether one oval of the winning size is convincing, or many are half so."""
        many = float(_quorum(_support(self.ovals, self.diameter), self.ovals.count))
        return self.evidence() * (1 + many) >= CONVINCING

    def _beyond_noise(self) -> float:
        """Test the winning size against the dark ovals: noise has as many dark as bright."""
        size = self.votes.argmax()
        if self.bright_on_dark or not self.votes[size]:
            return float(self.bright_on_dark)
        return max(1 - float(self.negative.votes[size] / self.votes[size]), 0)


def _readers(sample: Frame, settings: Settings) -> Iterator[Grey | Dye]:
    """Yield the readings that the settings and the pixels allow, the usual one first."""
    stain, invert = settings.stain, settings.invert
    if stain not in (None, "none"):
        if sample.pixels.shape[-1] not in (3, 4):
            raise ValueError(f"stain={stain!r} needs the red, green and blue channels of an image.")
        if invert is False:
            raise ValueError(f"stain={stain!r} means dark nuclei, so invert cannot be False.")
    elif stain is None and invert is not False:
        stain = bright_field_stain(sampling.known_pixels(sample))
    if stain is not None and stain != "none":
        if stain == "H-DAB":  # a marker in the nucleus, such as Ki-67, hides its haematoxylin
            yield Dye.of(sample, stain, "haematoxylin", "dab")
        yield Dye.of(sample, stain, "haematoxylin")
        if invert or settings.stain:
            return
        invert = False
    yield Grey.of(sample, bool(invert))


def size_votes(ovals: Ovals) -> Floats:
    """Return the votes for each of `_SIZES`."""
    likely = ovals.chance >= ovals.chance.max(initial=0) / 20
    ovals = Ovals(*(column[likely] for column in vars(ovals).values()))
    support = _support(ovals, _SIZES[:, None])
    # A granule makes only the top of its height: the rest is the nucleus that it lies in.
    own = ovals.rise / np.maximum(ovals.height, 1e-30)
    return support @ (ovals.diameter**_SIZE_POWER * own**2) * _quorum(support, ovals.count)


def _support(ovals: Ovals, size: float | Floats) -> Floats:
    """Return how many sure nuclei of this size each oval is worth."""
    octaves = np.log2(ovals.diameter / size)
    return ovals.count * ovals.chance**2 * np.exp(-0.5 * (octaves / _ALIKE) ** 2)


def _quorum(support: Floats, count: Floats) -> Floats:
    """Return from 0 to 1 whether the support comes from more than a few ovals."""
    voters = support.sum(axis=-1) ** 2 / np.maximum((support**2 / count).sum(axis=-1), 1e-300)
    return voters**3 / (voters**3 + _FEW**3)
