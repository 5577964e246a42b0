"""A few planes that stand for a frame, for estimates that are cheaper in two dimensions."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..scan import Frame
from .survey import patches

_PLANES = 4


def sections(frame: Frame, budget: int = 2**22) -> list[Frame]:
    """Return planes across the coarsest axis: from each slab of a survey, the most varied one."""
    blocks = patches(frame, budget)
    if len(frame.shape) == 2:
        return blocks
    axis, planes = int(np.argmax(frame.step)), []
    for block in blocks:
        values = np.where(block.inside(), block.pixels[..., 0], 0)
        spread = np.moveaxis(values, axis, 0)[:, ::2, ::2].std(axis=(1, 2))
        for slab in np.array_split(np.arange(len(spread)), min(_PLANES, len(spread))):
            at = int(slab[spread[slab].argmax()])
            planes.append(
                block.block([slice(at, at + 1) if a == axis else slice(None) for a in range(3)])
            )
    return planes


def white_noise(planes: Sequence[Floats]) -> float:
    """Return the standard deviation of the pixel noise, from mixed second differences."""
    differences = [np.diff(np.diff(plane, axis=0), axis=1).ravel() for plane in planes]
    sizes = np.abs(np.concatenate([[], *differences]))
    sizes = sizes[np.isfinite(sizes)]
    return float(sizes.mean() * (np.pi / 8) ** 0.5) if len(sizes) else 0.0
