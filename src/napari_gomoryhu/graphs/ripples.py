"""Drain the basins that are only ripples on the floor of a larger one.

A long valley, and in 3D a sheet, is never quite level, so it holds a basin every few pixels. They
are most of an image's vertices, and the slowest to cut, since each is tied alike to all the others.
"""

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..runtime.kernels import kernel
from ..runtime.threads import over_slabs
from .grid import strides

# Water in a pit may rise by this share of its height.
_RISE = 0.1


def ripple_reach(most_steps: int) -> int:
    """Return how many pixels along each axis `drain_ripples` reads: to a pit and its outlet."""
    return 2 * most_steps


def drain_ripples(capacities: Floats, relief: Floats, pits: Bools, most_steps: int) -> None:
    """Flood each pit a little. If it spills to lower ground, make the arcs on the way infinite.

    The water spreads by up to `most_steps` pixels. It leaves by the lowest pass alone, so a pit on
    a ridge joins just one of its sides.
    """
    heights, flat = np.ascontiguousarray(relief, np.float32).ravel(), pits.ravel()
    faces, apart = capacities.reshape(pits.ndim, -1), strides(pits.shape)
    room = (2 * most_steps + 1) ** pits.ndim

    def drain(span: slice) -> None:
        own, levels = span.start + np.flatnonzero(flat[span]), np.empty(room, np.float32)
        pixels, steps, source, axes = np.empty((4, room), np.int64)
        _drain(own, heights, faces, apart, most_steps, pixels, steps, source, axes, levels)

    over_slabs(drain, flat.shape)


@kernel
def _drain(
    pits: Ints,
    heights: Floats,
    faces: Floats,
    strides: Ints,
    most_steps: int,
    pixels: Ints,
    steps: Ints,
    source: Ints,
    axes: Ints,
    levels: Floats,
) -> None:
    """List the `pixels` that the water touches, each with the entry and the axis it came by.

    Their `levels` turn infinite once they are flooded, which happens to the lowest first.
    """
    for index in range(len(pits)):
        pit, entry, count = pits[index], 0, 1
        floor, limit = heights[pit], heights[pit] * (1 + _RISE)
        pixels[0], steps[0], levels[0] = pit, 0, floor
        while levels[entry] < np.inf:
            here = pixels[entry]
            # As in `join_basins`, the first of equal pixels is the lowest.
            if levels[entry] < floor or (levels[entry] == floor and here < pit):
                while entry:
                    faces[axes[entry], min(pixels[entry], pixels[source[entry]])] = np.inf
                    entry = source[entry]
                break
            for way in range(2 * len(strides) if steps[entry] < most_steps else 0):
                axis = way // 2
                there = here + strides[axis] if way % 2 else here - strides[axis]
                if there >= 0 and faces[axis, min(here, there)] > 0 and heights[there] <= limit:
                    listed = False
                    for other in range(count):
                        listed |= pixels[other] == there
                    if not listed:
                        pixels[count], levels[count] = there, heights[there]
                        steps[count], source[count], axes[count] = steps[entry] + 1, entry, axis
                        count += 1
            levels[entry] = np.inf
            for other in range(count):
                entry = other if levels[other] < levels[entry] else entry
