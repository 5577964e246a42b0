"""The edge masks and the capacity function of Wu and Leahy (1993), in any dimension."""

from collections.abc import Sequence

import numpy as np

from .....arrays import Array, Bools, Floats, far, near
from .....filters.features import differences


def edge_strengths(pixels: Array, inside: Bools, step: Sequence[float], delta: float) -> Floats:
    """Return the paper's D times sigma for every face: the root mean square over the channels."""
    strengths = np.zeros((inside.ndim, *inside.shape))
    channels = pixels.shape[-1]
    for channel in range(channels):
        grey = pixels[..., channel].astype(np.float64)
        grey[~inside] = 0
        for axis, face in enumerate(strengths):
            response = _mask_response(grey, inside, axis, delta)
            face[near(axis)] += np.square(response, out=response)
    for face, size in zip(strengths, step, strict=True):
        np.sqrt(face, out=face)
        face /= (8 + 3 * delta) * size * np.sqrt(channels)
    return strengths


def piecewise_capacity(strength: Floats) -> Floats:
    """Turn D into exp(-D^2), or exp(-3 D) from D = 3 so that strong edges do not underflow."""
    for face in strength:
        face *= -np.minimum(face, 3)
    return np.exp(strength, out=strength)


def _mask_response(grey: Floats, inside: Bools, axis: int, delta: float) -> Floats:
    """Add up the difference across a face, those beside it, and the one between the next pixels.

    Beyond the image or the mask the last pixel is repeated. In 3D four differences lie beside a
    face, not two, and each counts half, so that a step has the same strength as in 2D.
    """
    present = inside[near(axis)] & inside[far(axis)]
    difference = differences(grey, axis, inside)
    response = (delta + 3) * difference
    response[near(axis)] += difference[far(axis)]
    response[far(axis)] += difference[near(axis)]
    for side in range(grey.ndim):
        if side != axis:
            change = differences(difference, side, present)
            change *= 1 / (grey.ndim - 1)
            response[near(side)] += change
            response[far(side)] -= change
    return response
