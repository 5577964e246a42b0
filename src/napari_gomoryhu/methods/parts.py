"""Labels that name single regions, and so must not repeat from one frame to the next."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array, Ints
from ..progress import Progress, silent
from ..scan import Frame, Geometry, Scan
from .frames import label_frames


def label_regions(
    scan: Scan, slicewise: bool, label: Callable[[Frame, Progress], Ints], progress: Progress
) -> Ints:
    """Like `label_frames`, but each frame's numbers go on from those of the frame before."""
    used = 0
    last: Ints = np.zeros(0, np.int32)

    def continued(frame: Frame, report: Progress) -> Ints:
        nonlocal used, last
        used = max(used, int(last.max(initial=0)))
        last = label(frame, report)
        if used:
            last[last > 0] += used
        return last

    return label_frames(scan, slicewise, continued, progress)


def connected_parts(labels: Array, geometry: Geometry) -> Ints:
    """Number the connected parts of all regions but 0. Corners connect, and time does not."""
    from skimage.measure import label

    scan = Scan(labels[..., None], geometry)
    return label_regions(scan, False, lambda frame, _: label(frame.pixels[..., 0]), silent)
