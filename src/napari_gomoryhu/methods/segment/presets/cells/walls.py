"""Tell a network of walls from separate objects, by which of the two encloses the other.

Take away the brightest two fifths of an image's detail. Between separate objects, and in random
texture, the rest hangs together. Between walls it falls into compartments.
"""

import numpy as np

from .....arrays import Floats
from .....filters import sampling
from .....filters.gaussian import smooth
from .....filters.grey import Grey
from .....filters.noise import Sections
from .....filters.outliers import MINORITY
from .....graphs.parts import face_parts
from .....scan import Frame
from ..membranes.polarity import DARK_SKEW, detail_skew

# Detail lies between these two smoothings, in pixels of each level of a pyramid.
_FINE, _COARSE = 1.2, 12.0
# Where detail is weaker than this share of the busiest tenth's, the field is empty.
_EMPTY = 0.3
# Walls cover at most this share of the tissue, and one compartment this share of a plane.
_WALLS, _LARGEST = 0.4, 0.2
# No coarser level is narrower than this, because a few blobs can enclose anything by chance.
_NARROWEST = 80
_PLANE = (np.inf, 1.0, 1.0)


def compartment_size(frame: Frame) -> float | None:
    """Return the diameter of what bright or dark walls enclose, or `None` without such walls."""
    sample, stride = sampling.overview(frame, 2**18)
    reader = Grey.of(sample)
    sections = Sections.of(frame, reader, reader.read(sample, sample.inside()), stride, 2**19)
    if not sections.planes:
        return None
    planes = np.array(sections.planes) * (-1 if detail_skew(sections) < DARK_SKEW else 1)
    low, high = np.quantile(planes[:, ::3, ::3], [MINORITY, 1 - MINORITY])
    pyramid = [np.minimum(planes, 2 * high - low)]  # or debris would be the only detail
    while min(pyramid[-1].shape[1:]) >= 2 * _NARROWEST:
        pyramid.append(smooth(pyramid[-1], 1, _PLANE)[:, ::2, ::2])
    shares, areas = zip(*map(_enclosed, pyramid), strict=True)
    level = int(np.argmax(shares))
    diameter = 2 * float(np.sqrt(areas[level] / np.pi)) * sections.pitch * 2**level
    return diameter if shares[level] > 0.5 else None


def _enclosed(planes: Floats) -> tuple[float, float]:
    """Return the share of the darker tissue that lies in compartments, and their median area."""
    detail = smooth(planes, _FINE, _PLANE) - smooth(planes, _COARSE, _PLANE)
    strength = smooth(np.abs(detail), _COARSE, _PLANE)
    tissue = strength > _EMPTY * np.quantile(strength[:, ::3, ::3], 0.9)
    if not tissue.any():
        return 0.0, 0.0
    # Below 0 lies the moat that smoothing leaves round any bright object.
    wall = tissue & (detail > max(np.quantile(detail[tissue][::3], 1 - _WALLS), 0))
    parts = [face_parts(~plane) for plane in wall]
    areas = np.array([np.bincount(part.ravel())[part] for part in parts])[tissue & ~wall]
    enclosed = areas[areas < _LARGEST * planes[0].size]
    return len(enclosed) / len(areas), float(np.median(enclosed)) if len(enclosed) else 0.0
