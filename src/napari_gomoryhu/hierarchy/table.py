"""Statistics of regions that add up, so that merged regions never revisit their pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from math import prod

import numpy as np

from ..arrays import Array, Floats, Ints
from ..runtime.kernels import kernel
from ..runtime.threads import slabs

_FAR = np.iinfo(np.int32).max


@dataclass(frozen=True)
class RegionTable:
    """One row per region.

    Attributes
    ----------
    size
        Number of pixels.
    position, intensity, features
        Sums over the pixels of their coordinates, channels, and a method's own features.
    low, high
        Corners of the bounding box; `high` is exclusive.
    """

    size: Ints
    position: Floats
    intensity: Floats
    features: Floats
    low: Ints
    high: Ints

    @classmethod
    def of(
        cls,
        region: Ints,
        count: int,
        pixels: Array,
        features: Array | None = None,
        moments_at: Sequence[int] | None = None,
    ) -> "RegionTable":
        """Measure regions `0..count - 1` of an image; negative entries belong to none.

        `pixels` and `features` have one more axis than `region`, for their channels. scikit-image's
        `regionprops_table` takes 500 times as long on a photograph's basins.

        Given the image's origin as `moments_at`, the features are followed by the second moments:
        the sums of the products of all `ndim * ndim` pairs of coordinates.
        """
        images = [pixels] if features is None else [pixels, features]
        planes = sum(image.shape[-1] for image in images)
        size, sums = np.zeros(count, np.int64), np.zeros((count, region.ndim + planes))
        low = np.full((count, region.ndim), _FAR, np.int32)
        high, origin = np.zeros_like(low), np.array(moments_at or (), float)
        moments = np.zeros((count, len(origin), len(origin)))
        grid = np.array(region.shape, np.int64), origin, np.empty(region.ndim)
        for rows in slabs(region.shape):
            slab = np.ascontiguousarray(region[rows], np.int32)
            # One compiled type serves nearly all images, and a slab's copy stays in the cache.
            values = np.empty((planes, *slab.shape), np.result_type(np.float32, *images))
            np.concatenate([np.moveaxis(image[rows], -1, 0) for image in images], out=values)
            flat = slab.ravel(), values.reshape(planes, -1), rows.start * prod(region.shape[1:])
            _add_runs(*flat, *grid, size, sums, low, high, moments)
        position, intensity, own = np.split(sums, [region.ndim, region.ndim + pixels.shape[-1]], 1)
        own = np.hstack([own, moments.reshape(count, len(origin) ** 2)])
        return cls(size, position.copy(), intensity.copy(), own, low, high)

    @classmethod
    def concatenate(cls, tables: Sequence["RegionTable"]) -> "RegionTable":
        return cls(*(np.concatenate([getattr(t, f.name) for t in tables]) for f in fields(cls)))

    def merged(self, group: Ints, count: int) -> "RegionTable":
        """Combine the rows into groups `0..count - 1`, leaving out those of negative group."""
        group = np.ascontiguousarray(group[: len(self.size)], np.int32)
        low = np.full((count, self.low.shape[1]), _FAR, np.int32)
        high = np.zeros_like(low)
        size, parts = np.zeros(count, np.int64), (self.position, self.intensity, self.features)
        _add_boxes(group, self.size, self.low, self.high, size, low, high)
        position, intensity, features = (_sum_rows(group, count, part) for part in parts)
        return RegionTable(size, position, intensity, features, low, high)

    def moved(self, corner: Sequence[int]) -> "RegionTable":
        """Shift all coordinates by `corner`."""
        shift = (self.size > 0)[:, None] * np.array(corner, np.int32)
        position = self.position + self.size[:, None] * shift
        return replace(self, position=position, low=self.low + shift, high=self.high + shift)

    def mean(self, sums: Floats) -> Floats:
        """Turn one of the summed columns into means; an empty region gets zeros."""
        return sums / np.maximum(self.size, 1)[:, None]


def _sum_rows(group: Ints, count: int, values: Floats) -> Floats:
    sums = np.zeros((count, values.shape[1]))
    _add_rows(group, np.ascontiguousarray(values, float), sums)
    return sums


@kernel
def _add_rows(group: Ints, rows: Floats, sums: Floats) -> None:
    for index in range(len(group)):
        if group[index] >= 0:
            for column in range(rows.shape[1]):
                sums[group[index], column] += rows[index, column]


@kernel
def _add_runs(
    region: Ints,
    values: Floats,
    first: int,
    shape: Ints,
    origin: Floats,
    centre: Floats,
    size: Ints,
    sums: Floats,
    low: Ints,
    high: Ints,
    moments: Floats,
) -> None:
    """Add up a slab that begins at pixel `first`. The sums are of coordinates, then of `values`."""
    start = end = 0
    while start < len(region):
        row, stop = region[start], start + 1
        end += shape[-1] * (start == end)
        while stop < end and region[np.uint64(stop)] == row:
            stop += 1
        if row >= 0:
            rest, length, extent = first + start, stop - start, stop - start
            size[row] += length
            for axis in range(len(shape) - 1, -1, -1):
                rest, at = divmod(rest, shape[axis])
                centre[axis] = at + (extent - 1) / 2
                sums[row, axis] += length * centre[axis]
                low[row, axis] = min(np.int64(low[row, axis]), at)
                high[row, axis] = max(np.int64(high[row, axis]), at + extent)
                extent = 1
            for plane in range(len(values)):
                total = 0.0
                for pixel in range(start, stop):
                    total += values[plane, np.uint64(pixel)]
                sums[row, len(shape) + plane] += total
            for i in range(len(origin)):
                for j in range(len(origin)):
                    moments[row, i, j] += length * (origin[i] + centre[i]) * (origin[j] + centre[j])
            if len(origin):
                moments[row, -1, -1] += length * (length * length - 1) / 12
        start = stop


@kernel
def _add_boxes(
    group: Ints, sizes: Ints, lows: Ints, highs: Ints, size: Ints, low: Ints, high: Ints
) -> None:
    for index in range(len(group)):
        row = group[index]
        if row >= 0:
            size[row] += sizes[index]
            for axis in range(low.shape[1]):
                low[row, axis] = min(low[row, axis], lows[index, axis])
                high[row, axis] = max(high[row, axis], highs[index, axis])
