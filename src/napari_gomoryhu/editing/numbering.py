"""The labels that a result starts with, and the ids that tell its regions apart.

Usually a label names one region, and is its *id*. But in another tool's time series the labels may
repeat. Then each time point has regions of its own, and an id holds the time point in the bits
above the label. Images and tables show labels. Whatever picks out a region uses its id.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from ..arrays import Array, Ints
from ..hierarchy.table import RegionTable
from ..scan import Geometry, Scan

MAX_LABEL = int(np.iinfo(np.int32).max)

_Ids = TypeVar("_Ids", int, Ints)


def label_of(ids: _Ids) -> _Ids:
    return ids & MAX_LABEL


def time_of(ids: Ints) -> Ints:
    return (ids >> 32) - 1


@dataclass(frozen=True, eq=False)
class Numbering:
    """How the leaves of a hierarchy are labelled before any edit.

    Attributes
    ----------
    labels
        The label of each leaf.
    times
        The time point of each leaf, if the labels repeat over time.
    shape, time_axis
        Those of the image.
    """

    labels: Ints
    times: Ints | None
    shape: tuple[int, ...]
    time_axis: int

    @classmethod
    def of(cls, labels: Ints | None, table: RegionTable, scan: Scan) -> Self:
        """Without `labels`, leaf K has label K."""
        axis = scan.geometry.axes.find("T")
        if labels is None:
            return cls(np.arange(len(table.size), dtype=np.int32), None, scan.shape, axis)
        if len(np.unique(labels)) == len(labels):
            return cls(labels, None, scan.shape, axis)
        times = table.low[:, axis].clip(0, scan.shape[axis] - 1) * (axis >= 0)
        if len(np.unique(_ids(labels, times))) < len(labels):
            raise ValueError("The saved result is damaged: two regions of a frame share a label.")
        return cls(labels, times, scan.shape, axis)

    @property
    def repeats(self) -> bool:
        return self.times is not None

    def names(self) -> list[str]:
        """Return a distinct name for each leaf: its label, and its time point if need be."""
        if self.times is None:
            return list(map(str, self.labels.tolist()))
        return [f"{x}@{t}" if x else "0" for x, t in zip(self.labels, self.times, strict=True)]

    def ids(self, labels: Ints, times: Any) -> Ints:
        """Return the ids of labels at some time points."""
        return _ids(labels, times) if self.repeats else labels

    def times_at(self, pixels: Ints) -> Ints:
        """Return the time point of flat pixels, or 0 if it does not matter."""
        if not self.repeats:
            return np.zeros(len(pixels), np.int64)
        return np.unravel_index(pixels, self.shape)[self.time_axis]

    def ids_in(self, table: Mapping[str, Array], geometry: Geometry) -> Ints:
        """Return the id of each row of a table of regions."""
        return self.ids(table["label"], times_in(table, geometry))


def times_in(table: Mapping[str, Array], geometry: Geometry) -> Ints:
    """Return the time point of each row of a table of regions."""
    if (axis := geometry.axes.find("T")) < 0:
        return np.zeros(len(table["label"]), np.int64)
    return np.rint(table["centroid_t"] / geometry.steps[axis]).astype(np.int64)


def _ids(labels: Ints, times: Any) -> Ints:
    """Time points count from 1 here, so that no id can be taken for a bare label."""
    return np.where(labels, labels + (np.asarray(times, np.int64) + 1 << 32), 0)
