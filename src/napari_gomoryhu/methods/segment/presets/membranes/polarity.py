"""Tell bright walls from dark ones."""

import numpy as np

from .....filters.gaussian import smooth
from .....filters.noise import Sections, is_lopsided
from ..nuclei.ovals import Ovals
from ..nuclei.survey import size_votes

# Electron micrographs have a skew of -0.15 to -0.45, and thin bright walls one above 0.5.
DARK_SKEW, _BRIGHT_SKEW = -0.03, 0.5
# Walls enclose ovals of the other polarity with this many times the votes of their own.
_ENCLOSED = 4.0


def has_dark_walls(sections: Sections) -> bool:
    """Decide by which polarity shows the cells as ovals or, if neither does, by the skew.

    The skew alone misleads where the walls are as wide as the cells.
    """
    skew = detail_skew(sections)
    if skew > _BRIGHT_SKEW:
        return False
    bright, dark = (size_votes(Ovals.of(sections, sign)).max() for sign in (1, -1))
    if max(bright, dark) > _ENCLOSED * min(bright, dark):
        return bool(bright > dark)
    return skew < DARK_SKEW


def detail_skew(sections: Sections) -> float:
    """Return the skew of fine detail, which has the sign of what is narrow and stands out."""
    if is_lopsided(sections.spread()):
        return np.inf
    skew = 0.0
    for scale in (1, 2):
        details = [
            (smooth(plane, scale, (1, 1)) - smooth(plane, 3 * scale, (1, 1)))[inside][::3]
            for plane, inside in zip(sections.planes, sections.inside, strict=True)
        ]
        detail = np.concatenate([np.zeros(1), *details])
        # Bounded, so that a few bright or dark spots do not decide.
        detail = np.tanh(detail / (3 * detail.std() + 1e-9))
        detail -= detail.mean()
        skew += np.mean(detail * detail * detail) / (detail.std() ** 3 + 1e-9)
    return float(skew)
