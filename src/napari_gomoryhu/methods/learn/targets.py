"""The maps that the network should give for an example."""

import numpy as np

from ...arrays import Floats, far, near
from .examples import Example

# An object's core starts this far inside it, in typical radii.
_RIM = 0.22


def target_maps(example: Example, radius: float) -> list[Floats]:
    """Return foreground, core and relative depth, then where the first two and the last are known.

    `radius` is that of a typical object.
    """
    objects, depth, room = example.objects, example.depth, example.room
    core = np.clip(2 * depth / (_RIM * radius) - 1.5, 0, 1)
    for axis in range(3):  # however far apart the slices are, two objects never share a core
        a, b = objects[near(axis)], objects[far(axis)]
        touching = (a != b) & (a > 0) & (b > 0)
        core[near(axis)][touching] = core[far(axis)][touching] = 0

    # An object that is partly unknown may be thicker than it looks, and its outline may be nearer.
    peak = np.r_[1, np.maximum(example.radii, radius * example.partial)]
    maps = objects > 0, core, depth / peak[objects], example.known, example.known & (depth <= room)
    return [values.astype(np.float32) for values in maps]
