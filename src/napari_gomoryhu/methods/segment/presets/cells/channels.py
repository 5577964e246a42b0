"""Find out what each channel of an image of cells shows."""

from dataclasses import dataclass, replace

import numpy as np

from .....arrays import Floats
from .....filters import sampling
from .....filters.noise import spread
from .....runtime.threads import in_threads
from .....scan import Frame
from .....settings.segment import Settings
from ..nuclei.survey import CONVINCING, Survey
from .walls import compartment_size

# Channels that correlate more than this are copies of one, as in a grey image saved as RGB.
_COPY = 0.98
# Ovals below this share of the diameter of what another channel shows are spots within cells.
_SPOT = 0.2
# The median of a fluorescent channel lies in this lowest share of its range. That of transmitted
# light, whose objects are darker than the background too, lies higher.
_DARK_GROUND = 0.4

BRIGHT_NUCLEI = Settings(preset="nuclei", invert=False, prior_weight=0)


@dataclass(frozen=True)
class Channels:
    """The channel of the `nuclei`, those of the cells' `stain`, and whether these show `walls`.

    If the nuclei had to be found, their `survey` is kept.
    """

    nuclei: int | None
    stain: list[int]
    walls: bool
    survey: Survey | None

    @classmethod
    def of(cls, frame: Frame, nuclei: int | None = None) -> "Channels":
        """Find the nuclei unless they are given. Of the rest, prefer fluorescence, then walls."""
        count = frame.pixels.shape[-1]
        if nuclei is not None and (count < 2 or nuclei >= count):
            raise ValueError(
                f"nuclei_channel={nuclei} needs that channel and another one for the cells, "
                f"but the image has {count}. Channels are counted from 0."
            )
        values = sampling.known_pixels(sampling.overview(frame, 2**16)[0]).astype(float)
        varied = [c for c in range(count) if len(values) and np.ptp(values[:, c])]
        glowing = [c for c in varied if _is_fluorescent(values[:, c])]
        others = [c for c in varied if c != nuclei]
        sizes = in_threads(lambda c: compartment_size(with_channels(frame, [c])), others)
        compartments = {c: size for c, size in zip(others, sizes, strict=True) if size}
        survey = None
        if nuclei is None and _differ(values[:, varied]):
            candidates = [c for c in glowing if c not in compartments]
            cell_size = max(compartments.values(), default=0)
            nuclei, survey = _likeliest_nuclei(frame, candidates, cell_size)
        choices = ([c for c in kind if c != nuclei] for kind in (glowing, varied, range(count)))
        stain = next(filter(None, choices))
        walls = [c for c in stain if c in compartments]
        return cls(nuclei, walls or stain, bool(walls), survey)


def with_channels(frame: Frame, channels: list[int]) -> Frame:
    """Keep some channels of a frame, without a copy if they are consecutive."""
    first, last = channels[0], channels[-1]
    index = slice(first, last + 1) if last - first == len(channels) - 1 else channels
    return replace(frame, pixels=frame.pixels[..., index])


def _is_fluorescent(values: Floats) -> bool:
    low, middle, high = spread(values)
    return bool(middle - low <= _DARK_GROUND * (high - low))


def _differ(values: Floats) -> bool:
    """Tell whether the columns are more than copies of one channel."""
    return values.shape[1] > 1 and np.corrcoef(values.T / np.abs(values).max()).min() <= _COPY


def _likeliest_nuclei(
    frame: Frame, candidates: list[int], cell_size: float
) -> tuple[int | None, Survey | None]:
    surveys = in_threads(lambda c: Survey.of(with_channels(frame, [c]), BRIGHT_NUCLEI), candidates)
    oval = {c: s for c, s in zip(candidates, surveys, strict=True) if s.evidence >= CONVINCING}
    largest = max([cell_size, *(survey.diameter for survey in oval.values())])
    # Round cells are ovals too, but larger and less often sure.
    merits = {c: s.count / s.diameter for c, s in oval.items() if s.diameter > _SPOT * largest}
    best = max(merits, key=merits.__getitem__, default=None)
    return best, None if best is None else oval[best]
