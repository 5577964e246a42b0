"""Tell fill from a background that was clipped, saturated or drawn."""

from typing import Any

import numpy as np
import scipy

from ...arrays import Array, Bools, far, near
from ...scan import Frame

# Anything narrower that fill surrounds, in pixels of the finest axis, is an object, not an image.
_NARROWEST = 48
# Where this share of the other neighbours are equal too, constant areas are the data.
_DRAWING = 0.75
# A value with more than this share of the pixels on both sides of it lies amid the image's own.
_OUTLYING = 0.02
# The rim of a drawing has no more levels than this.
_FEW_LEVELS = 8


def is_fill(value: Array, sample: Frame, step: Array, around_objects: bool) -> bool:
    """Tell whether a value is fill, from a sample whose pixels lie `step` apart."""
    rest = ~equal(sample.pixels, value) & sample.inside()
    if not ((outside := _lies_outside(rest)) or around_objects):
        return False
    with np.errstate(invalid="ignore"):
        offsets = np.where(
            rest, sample.pixels.sum(axis=-1, dtype=float) - value.sum(dtype=float), 0
        )
    # A level amid the image's own, such as the white of a compressed slide, was measured. But zero
    # lies amid the levels of a brain that was normalized within its mask.
    if value.any() and min(np.sum(offsets < 0), np.sum(offsets > 0)) > _OUTLYING * rest.sum():
        return False
    if _ends_abruptly(offsets, rest):
        return around_objects or _is_one_piece(rest, step)
    # The rim of a loosely stripped brain is dark fluid, and so makes no large step.
    return (
        around_objects
        and outside
        and _is_one_piece(rest, step)
        and _is_clean(np.abs(offsets), rest)
    )


def _ends_abruptly(offsets: Array, rest: Bools) -> bool:
    """A clipped background fades into the image, but fill ends in one step of several levels."""
    rim, beyond, changes = [], [], []
    for axis in range(rest.ndim):
        lines, kept = offsets.swapaxes(axis, 0), rest.swapaxes(axis, 0)
        # The first pixel after the fill may be a blend, so the steps are two pixels long.
        steps = np.abs(lines[2:] - lines[:-2])
        changes.append(steps[kept[2:] & kept[:-2]])
        for ahead, known in ((steps, kept), (steps[::-1], kept[::-1])):
            enters = ~known[:-4] & known[1:-3] & known[2:-2] & known[4:]
            rim.append(ahead[:-2][enters])
            beyond.append(ahead[2:][enters])
    rise, further, within = map(np.concatenate, (rim, beyond, changes))
    if not len(rise) or np.mean(within == 0) >= _DRAWING:
        return False
    return bool(np.median(rise) > 2 * (np.median(further) + within[within > 0].min()))


def _lies_outside(rest: Bools) -> bool:
    """Tell fill from what objects or walls enclose: along some axis, it is beyond all the rest."""
    between = ~rest
    places: tuple[Array, ...] = np.indices(rest.shape, np.int32, sparse=True)
    for axis, at in enumerate(places):
        first, last = (x.argmax(axis, keepdims=True) for x in (rest, np.flip(rest, axis)))
        end = (rest.shape[axis] - last) * rest.any(axis, keepdims=True)
        between &= (at > first.astype(np.int32)) & (at < end.astype(np.int32))
    return bool(np.count_nonzero(between) < 0.1 * np.count_nonzero(~rest))


def _is_one_piece(rest: Bools, step: Array) -> bool:
    """Tell an image, which is one wide piece, from masked objects."""
    sizes = np.bincount(scipy.ndimage.label(rest)[0].ravel())[1:]
    width = (sizes.max(initial=0) * np.prod(step)) ** (1 / rest.ndim)
    return bool(width >= _NARROWEST and sizes.max() >= 0.9 * sizes.sum())


def _is_clean(offsets: Array, rest: Bools) -> bool:
    """Clipped noise leaves specks, a clipped slope fades out, and a drawing has few levels."""
    specks = np.count_nonzero(rest & ~dilated(opened(rest)))
    rim = rest & dilated(~rest)
    # Where reslicing blended the rim with the fill, only its brighter part shows a step.
    return bool(
        specks < 0.25 * rim.sum()
        and np.quantile(offsets[rim], 0.75) > 0.1 * np.median(offsets[rest])
        and len(np.unique(offsets[rim])) > _FEW_LEVELS
    )


def equal(pixels: Any, value: Array) -> Any:
    same = pixels[..., 0] == value[0]
    for channel in range(1, len(value)):
        same = same & (pixels[..., channel] == value[channel])
    return same


def opened(marked: Bools) -> Bools:
    return dilated(~dilated(~marked))


def dilated(marked: Bools) -> Bools:
    """Dilate by faces. `ndimage.binary_dilation` takes over ten times as long."""
    grown = marked.copy(order="K")
    for axis in range(marked.ndim):
        grown[near(axis)] |= marked[far(axis)]
        grown[far(axis)] |= marked[near(axis)]
    return grown
