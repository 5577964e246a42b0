"""The ellipses that the second moments of regions give."""

import numpy as np

from ..arrays import Floats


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
