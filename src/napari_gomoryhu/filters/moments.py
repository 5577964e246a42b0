"""Second moments of regions, which add up when regions merge, and the ellipses that they give."""

import numpy as np

from ..arrays import Floats, Ints


def second_moments(first: Ints, length: Ints) -> Floats:
    """Sum the products of all pairs of coordinates over runs of pixels along the last axis.

    `first` has shape `(runs, ndim)`, and the result `(runs, ndim * ndim)`. Its sums are whole
    numbers, so they add up alike in any order.
    """
    centre = first.T.astype(float, order="C")
    centre[-1] += (length - 1) / 2
    sums = (length * centre[:, None] * centre).reshape(len(centre) ** 2, -1)
    sums[-1] += length * (length**2 - 1) / 12
    return sums.T.copy()


def ellipse_fill(size: Floats, position: Floats, moments: Floats) -> Floats:
    """Return each region's size over that of its ellipse or ellipsoid: 1 at most, for an oval.

    The arguments are sums over its pixels. The answer does not depend on the voxel's shape.
    """
    ndim = position.shape[-1]
    centre = position / size[:, None]
    covariance = moments.reshape(-1, ndim, ndim) / size[:, None, None]
    # A pixel has a variance of 1/12 of its own.
    covariance += np.eye(ndim) / 12 - centre[:, :, None] * centre[:, None, :]
    unit_ball = np.pi if ndim == 2 else 4 / 3 * np.pi
    return size / (unit_ball * np.sqrt(np.linalg.det((ndim + 2) * covariance)))
