"""The statistics of a result's leaves as painted, which need no pass over the image."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Bools, Ints
from ..editing.painting import read_pixels
from ..hierarchy.table import RegionTable
from ..scan import Scan


@dataclass(frozen=True)
class Pieces:
    """Rows that add up to the leaves as painted. None spans two time points.

    The table's one feature is the number of pixels with a finite intensity.
    """

    table: RegionTable
    leaf: Ints
    time: Ints

    @classmethod
    def of(
        cls, table: RegionTable, scan: Scan, node: Any, leaf_of_node: Ints, painted: Ints
    ) -> "Pieces":
        """Take each painted pixel from the leaf it lay in, and give it to its new one."""
        table = replace(table, features=table.size[:, None].astype(float))
        time = scan.geometry.axes.find("T")
        pixels, leaves = painted.T
        former = leaf_of_node.take(read_pixels(node, pixels, scan.shape))
        starts = _run_starts(pixels, leaves, former, scan)
        runs = _measure_runs(pixels, starts, scan)
        frames = scan.shape[time] if time >= 0 else 1
        frame = runs.low[:, time] if time >= 0 else 0

        tables, keys = [table], [np.arange(len(table.size)) * frames]
        if time >= 0:
            keys[0] += table.low[:, time].clip(0, frames - 1)
        for sign, owner in ((1, leaves[starts]), (-1, former[starts])):
            key, group = np.unique(owner.astype(np.int64) * frames + frame, return_inverse=True)
            t = runs.merged(group, len(key))
            signed = sign * t.size, sign * t.position, sign * t.intensity, sign * t.features
            tables.append(RegionTable(*signed, t.low, t.high))
            keys.append(key)
        return cls(RegionTable.concatenate(tables), *np.divmod(np.concatenate(keys), frames))

    def grouped(self, group_of_leaf: Ints, count: int) -> RegionTable:
        """Add up the leaves of groups `0..count - 1`. A box may be wider than what is left."""
        return self.table.merged(group_of_leaf[self.leaf], count)

    def total(self, leaves: Bools) -> RegionTable:
        """Add up some leaves into one row."""
        return self.grouped(leaves.astype(np.int32) - 1, 1)


def _run_starts(pixels: Ints, leaves: Ints, former: Ints, scan: Scan) -> Ints:
    """Find where runs begin: pixels in a row, at one time, that moved between the same leaves."""
    starts = pixels % (1 if scan.geometry.axes.endswith("T") else scan.shape[-1]) == 0
    starts[:1] = True
    starts[1:] |= (np.diff(pixels) != 1) | (leaves[1:] != leaves[:-1]) | (former[1:] != former[:-1])
    return np.flatnonzero(starts)


def _measure_runs(pixels: Ints, starts: Ints, scan: Scan) -> RegionTable:
    size = np.diff(starts, append=len(pixels))
    low = np.stack(np.unravel_index(pixels[starts], scan.shape), axis=1).astype(np.int32)
    high = low + 1
    high[:, -1] += size - 1
    values = read_pixels(scan.pixels, pixels, scan.shape)
    finite = np.isfinite(values).all(axis=1, keepdims=True)
    intensity, counted = (
        np.add.reduceat(x, starts, dtype=float) for x in (np.where(finite, values, 0), finite)
    )
    return RegionTable(
        size, size[:, None] * (low + (high - 1.0)) / 2, intensity, counted, low, high
    )
