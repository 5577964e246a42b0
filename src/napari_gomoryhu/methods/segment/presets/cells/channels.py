"""Find out what each channel of an image of cells shows."""

from dataclasses import replace

import numpy as np

from .....filters import sampling
from .....filters.gaussian import smooth
from .....filters.grey import Grey
from .....scan import Frame
from .....settings.segment import Settings
from ..membranes.polarity import DARK_SKEW, ENCLOSED, detail_skew
from ..nuclei.survey import CONVINCING, Survey, Trial

# Channels that correlate more than this are copies of one, as in a grey image saved as RGB.
_COPY = 0.98
# Ovals below this share of another channel's diameter are spots within cells.
_SPOT = 0.25
# Walls fill the field with detail: its quieter quarter has this share of the busiest tenth's.
# Dark walls need more, because dark objects on a plain background have the same skew.
_EVEN, _EVEN_IF_DARK = 0.2, 0.5


def with_channels(frame: Frame, channels: list[int]) -> Frame:
    """Keep some channels of a frame, without a copy if they are consecutive."""
    first, last = channels[0], channels[-1]
    index = slice(first, last + 1) if last - first == len(channels) - 1 else channels
    return replace(frame, pixels=frame.pixels[..., index])


def find_nuclei_channel(frame: Frame, purity: float = 0.0) -> int | None:
    """Return the channel that looks most like nuclei, if one does and another shows more."""
    sample, _ = sampling.overview(frame, 2**16)
    values = sample.pixels[sample.inside()].astype(float)
    varied = np.flatnonzero(np.ptp(values, axis=0)).tolist() if len(values) else []
    if len(varied) < 2 or np.corrcoef(values[:, varied].T / np.abs(values).max()).min() > _COPY:
        return None
    bright = Settings(preset="nuclei", invert=False)
    surveys = {channel: Survey.of(with_channels(frame, [channel]), bright) for channel in varied}
    oval = {c: s for c, s in surveys.items() if s.evidence >= CONVINCING and s.purity >= purity}
    largest = max((survey.diameter for survey in oval.values()), default=0)
    # Round cells are ovals too, but larger and less often sure.
    merits = {c: s.count / s.diameter for c, s in oval.items() if s.diameter > _SPOT * largest}
    return max(merits, key=merits.__getitem__, default=None)


def shows_walls(frame: Frame) -> bool:
    """Tell whether a frame shows a network of bright or dark walls, not separate objects."""
    sample, stride = sampling.overview(frame, 2**18)
    trial = Trial.of(frame, Grey.of(sample), sample, stride, 2**19)
    sections = trial.sections
    details = [
        smooth(np.abs(smooth(plane, 1.5, (1, 1)) - smooth(plane, 4, (1, 1))), 10, (1, 1))[inside]
        for plane, inside in zip(sections.planes, sections.inside, strict=True)
    ]
    quiet, busy = np.quantile(np.concatenate([np.zeros(1), *details])[::7], [0.25, 0.9])
    if detail_skew(sections) < DARK_SKEW:
        return bool(quiet > _EVEN_IF_DARK * busy)
    return bool(quiet > _EVEN * busy and trial.dark_votes().max() > ENCLOSED * trial.votes.max())
