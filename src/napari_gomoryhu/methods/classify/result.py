"""The result of `classify`."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, Floats, Ints
from ...measurement.regionprops import measure
from ...measurement.sizes import units_per_millilitre
from ...scan import Scan
from ...settings.classify import ClassifySettings


@dataclass(frozen=True, eq=False, repr=False)
class Classification:
    """An image's intensity classes, and the model behind them.

    Attributes
    ----------
    scan, settings
        The input, and the settings with the estimates filled in.
    class_map
        The class of each pixel, from 1 for the darkest; 0 where it is masked, constant fill or not
        finite.
    bias_field
        The gain that was divided out at each pixel; 1 where it was not estimated.
    means
        The intensity of each pure class, without bias. Of several channels, this is the first.
    levels, histogram
        Bin centres in the image's own units, and the fraction of the pixels in each bin once noise
        and bias are removed. Of several channels, this is the first.
    densities
        Shape `(classes, bins)`: each class's fitted share of the histogram.
    notes
        One sentence for each class that came out empty.
    """

    scan: Scan
    settings: ClassifySettings
    class_map: Ints
    bias_field: Floats
    means: Floats
    levels: Floats
    histogram: Floats
    densities: Floats
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.means)} classes, shape {self.scan.shape})"

    @property
    def names(self) -> tuple[str, ...]:
        """What classes 1 to n are called."""
        return tuple(str(number) for number in range(1, len(self.means) + 1))

    def labels(self) -> Ints:
        """Return the classes as a new array: 1 to n, darkest first, and 0 outside the mask."""
        return self.class_map.astype(np.int32)

    def counts(self) -> Ints:
        """Return the number of pixels in classes 1 to n."""
        return np.bincount(self.class_map.ravel(), minlength=len(self.means) + 1)[1:]

    def volumes(self) -> Floats:
        """Return the volume (in 2D, the area) of classes 1 to n, in the units of the spacing."""
        return self.counts() * self.scan.geometry.pixel_size

    def millilitres(self) -> Floats | None:
        """Return the volumes in millilitres, or `None` unless the scan is a calibrated volume."""
        factor = units_per_millilitre(self.scan.geometry)
        return None if np.isnan(factor) else self.volumes() / factor

    def measure(self) -> dict[str, Array]:
        """Return the table of `measure`, with a row for each class and time point."""
        return measure(self.class_map, self.scan)

    def summary(self) -> dict[str, float]:
        """Return this image's row of a batch's table: each class's pixels, and millilitres."""
        columns = {"pixels": self.counts(), "ml": self.millilitres()}
        return {
            f"class_{name}_{unit}": value
            for unit, values in columns.items()
            if values is not None
            for name, value in zip(self.names, values.tolist(), strict=True)
        }
