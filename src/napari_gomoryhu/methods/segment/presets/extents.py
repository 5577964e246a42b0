"""Turn the sizes of regions and of their borders into lengths that compare in 2D and 3D."""

from dataclasses import dataclass

import numpy as np

from ....arrays import Floats


@dataclass(frozen=True)
class Extents:
    """Lengths in a frame of this `shape` and `step`, in pixels of its finest axis.

    A volume that is thinner than its objects holds discs, not balls.
    """

    shape: tuple[int, ...]
    step: tuple[float, ...]

    def diameter(self, size: Floats) -> Floats:
        """Return the diameter of a round object of so many pixels."""
        volume = size * np.prod(self.step)
        if len(self.step) == 2:
            return 2 * np.sqrt(volume / np.pi)
        disc = 2 * np.sqrt(volume / np.pi / self._thickness)
        return np.maximum(disc, np.cbrt(6 * volume / np.pi))

    def width(self, area: Floats) -> Floats:
        """Return the width of a neck from its cross-section."""
        if len(self.step) == 2:
            return area
        return np.maximum(area / self._thickness, 2 * np.sqrt(area / np.pi))

    @property
    def _thickness(self) -> float:
        return float(min(np.multiply(self.shape, self.step)))
