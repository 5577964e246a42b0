"""Keep a bright minority, such as debris, vessels or hot pixels, from setting an image's scale."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, Bools
from ..scan import Frame

MINORITY = 0.02
"""A minority is at most this share of the pixels."""

# It lies this many times the range of the others above them.
_FENCE = 0.4
# A smaller share lies in the tail that `Levels` leaves out anyway.
_HARMLESS = 0.001


def bright_minority(grey: Array) -> Bools:
    """Mark the few values that lie far above all the others."""
    low, high = np.quantile(grey.astype(float), [MINORITY, 1 - MINORITY])
    return (grey > high + _FENCE * (high - low)) & (high > low)


def without_bright_minority(sample: Frame) -> Frame:
    """Mask the bright minority of a sample, unless the rest is only noise."""
    inside = sample.inside()
    grey = np.where(inside[..., None], sample.pixels, 0).sum(axis=-1, dtype=float)
    if not inside.any() or (bright := bright_minority(grey[inside])).mean() < _HARMLESS:
        return sample
    rest = inside.copy()
    rest[inside] = ~bright
    steps = np.diff(grey)[rest[..., 1:] & rest[..., :-1]]
    # Neighbours in white noise differ by twice its variance.
    shows_more = len(steps) and np.square(steps).mean() < grey[rest].var()
    return replace(sample, maps={"mask": rest}) if shows_more else sample
