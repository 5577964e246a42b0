"""The four weight functions of Abinash and Pattnaik (2024): Gaussians of feature differences."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..filters.features import (
    binary_patterns,
    gabor_energies,
    gabor_reach,
    gradient,
    gradient_reach,
)
from ..filters.gaussian import reach, smooth
from ..settings.ncut import Texture, Weights
from . import grid

_SCALE, _TEXTURE_WINDOW = 1.0, 2.5
# These bring the differences between real regions to about the size of those in colour.
_TEXTURES = {"gabor": (gabor_energies, 6.0), "lbp": (binary_patterns, 4.0)}


def features(
    colors: Floats,
    step: Sequence[float],
    inside: Bools,
    weights: Weights,
    texture: Texture = "gabor",
    window: float = _TEXTURE_WINDOW,
) -> Iterator[Floats]:
    """Yield the planes that a weight function compares. The gradient, if any, comes first.

    Texture is averaged over a Gaussian `window`. Regions need none, being windows themselves.
    """
    if weights in ("gradient", "combined"):
        yield gradient(colors, _SCALE, step, inside)
    if weights in ("gaussian", "combined"):
        yield from (smooth(plane, _SCALE / 2, step, inside) for plane in colors)
    if weights in ("texture", "combined"):
        describe, gain = _TEXTURES[texture]
        for plane in describe(colors[0], step, inside):
            yield gain * smooth(plane, window, step, inside)


def features_reach(step: Sequence[float]) -> tuple[int, ...]:
    """Return how many pixels along each axis `features` reads."""
    texture = np.add(gabor_reach(step), reach(_TEXTURE_WINDOW, step))
    return tuple(np.maximum(texture, gradient_reach(_SCALE, step)).tolist())


def face_distances(planes: Iterable[Floats], shape: Sequence[int]) -> Floats:
    """Return the squared difference in features across each face of a grid."""
    squares = np.zeros((len(shape), *shape), np.float32)
    for plane in planes:
        squares += grid.on_faces(lambda a, b: np.square(a - b), plane)
    return squares


def arc_distances(ends: Ints, values: Floats) -> Floats:
    """Return the distance between the two rows of `values` that each arc joins."""
    squares, (tails, heads) = np.zeros(len(ends)), ends.T.astype(np.intp, order="C")
    for column in values.T:
        squares += np.square(column.take(tails) - column.take(heads))
    return np.sqrt(squares)


def similarity(squares: Floats, sigma: float) -> Floats:
    """Turn squared differences into weights."""
    return np.exp(squares * (-0.5 / sigma**2))
