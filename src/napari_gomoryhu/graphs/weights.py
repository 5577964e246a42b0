"""The four weight functions of Abinash and Pattnaik (2024): Gaussians of feature differences."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..arrays import Bools, Floats
from ..settings.ncut import Texture, Weights
from . import descriptors, grid
from .smoothing import smooth

_SCALE = 1.0
# These bring the differences between real regions to about the size of those in colour.
_TEXTURES = {"gabor": (descriptors.gabor_energies, 2.0), "lbp": (descriptors.pattern_shares, 3.0)}


def features(
    colors: Floats,
    step: Sequence[float],
    inside: Bools,
    weights: Weights,
    texture: Texture = "gabor",
) -> Iterator[Floats]:
    """Yield the planes that a weight function compares. The gradient, if any, comes first."""
    if weights in ("gradient", "combined"):
        yield descriptors.gradient(colors, _SCALE, step, inside)
    if weights in ("gaussian", "combined"):
        yield from (smooth(plane, _SCALE / 2, step, inside) for plane in colors)
    if weights in ("texture", "combined"):
        describe, gain = _TEXTURES[texture]
        yield from (gain * plane for plane in describe(colors[0], step, inside))


def features_reach(step: Sequence[float]) -> tuple[int, ...]:
    """Return how many pixels along each axis `features` reads."""
    reaches = descriptors.gabor_reach(step), descriptors.gradient_reach(_SCALE, step)
    return tuple(np.maximum(*reaches).tolist())


def face_distances(planes: Iterable[Floats], shape: Sequence[int]) -> Floats:
    """Return the squared difference in features across each face of a grid."""
    squares = np.zeros((len(shape), *shape), np.float32)
    for plane in planes:
        squares += grid.on_faces(lambda a, b: np.square(a - b), plane)
    return squares


def similarity(squares: Floats, sigma: float) -> Floats:
    """Turn squared differences into weights."""
    return np.exp(squares * (-0.5 / sigma**2))
