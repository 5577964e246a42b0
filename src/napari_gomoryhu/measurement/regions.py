"""The shape and the intensities of regions, from the statistics of their parts."""

from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array, Bools, Floats, Ints, stable_order
from .statistics import Grid, Statistics


class Regions:
    """Measures regions `0..count - 1`, each property when it is first read.

    `region` gives the region of each row of `parts`, or -1. A region without pixels gets NaN.
    """

    def __init__(self, parts: Statistics, region: Ints, count: int, grid: Grid) -> None:
        self.parts, self.region, self.count, self.grid = parts, region, count, grid
        self.axes = np.flatnonzero(grid.spatial(grid.extended, False))
        self.steps = np.array(grid.spatial(grid.geometry.steps, 1.0))
        used = np.flatnonzero((region >= 0) & (parts.size > 0))
        self._order = used[stable_order(region[used])]
        self._region = region[self._order]
        self._starts = np.flatnonzero(np.diff(self._region, prepend=-1))

    def _reduced(self, operation: np.ufunc, values: Array) -> Array:
        """Combine values that are in the order of `_order`, region by region."""
        out = np.zeros((self.count, *values.shape[1:]), values.dtype)
        out[self._region[self._starts]] = operation.reduceat(values, self._starts)
        return out

    @cached_property
    def pixels(self) -> Ints:
        return self._reduced(np.add, self.parts.size[self._order])

    @cached_property
    def _divisor(self) -> Floats:
        return np.where(self.pixels > 0, self.pixels, np.nan)

    @cached_property
    def centre(self) -> Floats:
        """The mean coordinates, in pixels."""
        weighted = self.parts.centre[self._order] * self.parts.size[self._order, None]
        return self._reduced(np.add, weighted) / self._divisor[:, None]

    @cached_property
    def low(self) -> Ints:
        return self._reduced(np.minimum, self.parts.low[self._order])

    @cached_property
    def high(self) -> Ints:
        return self._reduced(np.maximum, self.parts.high[self._order])

    def touches(self, axes: Any) -> Bools:
        """Mark the regions that reach either end of any of these axes."""
        ends = (self.low == 0) | (self.high == self.grid.spatial(self.grid.shape, 1))
        return ends[:, axes].any(axis=1) & (self.pixels > 0)

    @cached_property
    def axis_lengths(self) -> Floats:
        """The axes of the ellipse or ellipsoid with the same second moments, shortest first."""
        offset = self.parts.centre[self._order] - self.centre[self._region]
        between = self.parts.size[self._order, None, None] * offset[:, :, None] * offset[:, None, :]
        scatter = self._reduced(np.add, self.parts.scatter[self._order] + between)
        scatter = (scatter * np.outer(self.steps, self.steps))[:, self.axes][:, :, self.axes]
        variances = np.linalg.eigvalsh(scatter) / self._divisor[:, None]
        variances[variances < 1e-10 * self.steps[self.axes].min() ** 2] = 0  # rounding, if flat
        return 2 * np.sqrt((len(self.axes) + 2) * variances)

    @property
    def eccentricity(self) -> Floats:
        minor, major = self.axis_lengths.T
        return np.sqrt(1 - np.divide(minor, major, out=np.ones(self.count), where=major != 0) ** 2)

    @property
    def diameter(self) -> Floats:
        """The diameter of the disc or ball of the same size."""
        size = self._divisor * self.steps[self.axes].prod()
        return np.sqrt(4 * size / np.pi) if len(self.axes) == 2 else np.cbrt(6 * size / np.pi)

    @cached_property
    def boundary(self) -> Floats:
        """The perimeter or surface area, by Crofton's formula.

        That counts how often the lines of pixels in each direction enter the region: once for
        each of its pixels, less those that follow another.
        """
        first, second = self._touching
        _, _, direction, count = self.parts.contacts.T
        lines = (self.grid.directions * self.steps)[:, self.axes]
        density = self.steps[self.axes].prod() / np.linalg.norm(lines, axis=1)
        weight = (np.pi if len(self.axes) == 2 else 4) * _shares(lines) * density
        inner = np.flatnonzero((first == second) & (first >= 0))
        followed = np.bincount(first[inner], weight[direction[inner]] * count[inner], self.count)
        return self._divisor * weight.sum() - followed

    @property
    def roundness(self) -> Floats:
        """The isoperimetric quotient: 4 pi A / P^2, or 36 pi V^2 / S^3. At most 1."""
        ndim = len(self.axes)
        return np.minimum((np.pi * self.diameter ** (ndim - 1) / self.boundary) ** ndim, 1)

    @property
    def neighbours(self) -> Ints:
        """The number of other regions that share a face with each."""
        first, second = self._touching
        faces = (np.abs(self.grid.directions).sum(axis=1) == 1)[self.parts.contacts[:, 2]]
        met = faces & (first != second) & (first >= 0) & (second >= 0)
        low, high = np.sort([first[met], second[met]], axis=0).astype(np.int64)
        pairs = np.divmod(np.unique(low * self.count + high), max(self.count, 1))
        return np.bincount(np.concatenate(pairs), minlength=self.count)

    @cached_property
    def _touching(self) -> tuple[Ints, Ints]:
        return self.region[self.parts.contacts[:, 0]], self.region[self.parts.contacts[:, 1]]

    @cached_property
    def _finite(self) -> Floats:
        count = self._reduced(np.add, self.parts.finite[self._order])
        return np.where(count > 0, count, np.nan)

    @cached_property
    def total(self) -> Floats:
        return self._if_finite(np.add, self.parts.total)

    @cached_property
    def mean(self) -> Floats:
        return self.total / self._finite

    @cached_property
    def std(self) -> Floats:
        finite, total = self.parts.finite[self._order], self.parts.total[self._order]
        between = finite * (total / np.maximum(finite, 1) - self.mean[self._region]) ** 2
        squares = self._reduced(np.add, self.parts.squares[self._order] + between)
        return np.sqrt(squares / self._finite)

    @cached_property
    def min(self) -> Floats:
        return self._if_finite(np.minimum, self.parts.least)

    @cached_property
    def max(self) -> Floats:
        return self._if_finite(np.maximum, self.parts.greatest)

    def _if_finite(self, operation: np.ufunc, values: Floats) -> Floats:
        return np.where(self._finite > 0, self._reduced(operation, values[self._order]), np.nan)


def _shares(lines: Floats) -> Floats:
    """Return, for each of some directions, the share of all directions that lie nearest to it."""
    from scipy.spatial import SphericalVoronoi

    units = lines / np.linalg.norm(lines, axis=1, keepdims=True)
    areas = SphericalVoronoi(np.r_[units, -units], threshold=1e-12).calculate_areas()
    return np.asarray(2 * areas[: len(lines)] / areas.sum())
