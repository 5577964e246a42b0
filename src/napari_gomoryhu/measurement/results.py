"""The table of a result at any K, and its filters.

The pixels are read once, for the statistics of the leaves. Every K then only regroups those.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Bools, Box, Ints
from ..editing.state import CLASS, NUMBER
from ..progress import Progress, silent
from ..settings.segment import Stain
from .channels import Channels
from .columns import Columns, add_measurements, basic_columns
from .coverage import Coverage
from .filtering import kept_rows
from .sizes import mean_intensity
from .statistics import Grid, Statistics

if TYPE_CHECKING:
    from .leaves import Leaves


@dataclass(frozen=True)
class _Pass:
    """What the pixels gave under one painting, and each block's part with its painted pixels."""

    painted: Ints
    channels: Channels | None
    blocks: list[tuple[Ints, Statistics]]
    whole: Statistics


@dataclass(eq=False, repr=False)
class Measurer:
    """Keeps what was read from a result's pixels. Copies of a result share one.

    Attributes
    ----------
    nuclear
        For each node, whether it is in a nucleus, if the result has compartments.
    """

    slicewise: bool = False
    stain: Stain = "none"
    nuclear: Bools | None = None
    _pass: _Pass | None = field(default=None, init=False)
    _coverage: Coverage | None = field(default=None, init=False)
    _filtered: tuple[Any, Ints] | None = field(default=None, init=False)

    @property
    def has_read(self) -> bool:
        """Whether the first pass over the pixels is done. Later ones read only what was painted."""
        return self._pass is not None

    def kept_columns(self, leaves: "Leaves", k: int) -> Columns:
        """Return the `columns` of the regions that pass the filters."""
        columns, filters = self.columns(leaves, k), leaves.edits.state.filters
        return columns.rows(
            kept_rows(columns, filters, leaves.scan.geometry, leaves.ids_in(columns))
        )

    def lookup(self, leaves: "Leaves", k: int) -> Ints:
        """Return the label of each leaf, which is 0 if its region fails the filters."""
        state, geometry = leaves.edits.state, leaves.scan.geometry
        if not state.filters.active:
            return state.lookup(k)
        known = self._filtered
        if known is None or known[0] != (state, k, geometry):
            columns, label = self.columns(leaves, k), state.lookup(k)
            ids = leaves.ids_in(columns)
            failed = ids[~kept_rows(columns, state.filters, geometry, ids)]
            label[np.isin(state.ids(label), failed)] = 0
            known = self._filtered = (state, k, geometry), label
        return known[1].copy()

    def columns(self, leaves: "Leaves", k: int) -> Columns:
        """Return the table before any filter. Its first columns need no pass over the pixels."""
        state, pieces, grid = leaves.edits.state, leaves.pieces(), self._grid(leaves)
        head_of_leaf, number = state.heads(k), state.rows[:, NUMBER]
        label_of_leaf = number[head_of_leaf].astype(np.int64)
        keys, first, row = np.unique(
            label_of_leaf[pieces.leaf] * grid.frames + pieces.time, True, True
        )
        filled = (keys >= grid.frames) & (np.bincount(row, pieces.table.size) > 0)
        keys, heads = keys[filled], head_of_leaf[pieces.leaf[first[filled]]]
        table = pieces.table.merged(np.where(filled, filled.cumsum() - 1, -1)[row], len(keys))

        centre, means = table.mean(table.position), mean_intensity(table)
        hierarchy, painted = state.hierarchy, (0, len(number) - len(state.hierarchy.parent))
        columns = Columns(
            {
                **basic_columns(number[heads], table.size, centre, means, grid.geometry),
                "parent": number[head_of_leaf[np.pad(hierarchy.parent, painted)[heads]]],
                "flow": np.pad(hierarchy.flow.astype(float), painted, constant_values=np.nan)[
                    heads
                ],
                "class": np.array(["", *state.classes])[state.rows[heads, CLASS]],
            }
        )

        def grouped() -> tuple[Statistics, Ints]:
            parts = self.read(leaves)
            own = label_of_leaf[parts.label] * grid.frames + parts.time
            at = np.searchsorted(keys, own)
            return parts, np.where(np.r_[keys, -1][at] == own, at, -1)

        channels = self._channels(leaves)
        names = channels.names if channels else []
        regions = add_measurements(columns, grouped, grid, names, self.nuclear is not None)
        for index in range(channels.count if channels and channels.count > 1 else 0):
            columns.defer(f"intensity_{index}", lambda i=index: regions().mean[:, i])  # type: ignore[misc]
        return columns

    def read(self, leaves: "Leaves", progress: Progress = silent) -> Statistics:
        """Return the statistics of the leaves, reading the blocks that are new or were painted."""
        painted, before, grid = leaves.edits.painted(), self._pass, self._grid(leaves)
        if before is not None and before.painted is painted:
            return before.whole
        channels = before.channels if before else self._channels(leaves)
        points = np.stack(np.unravel_index(painted[:, 0], grid.shape), axis=1)
        blocks, parts = list(grid.blocks(getattr(leaves.node, "chunksize", None))), []
        for index, block in enumerate(blocks):
            progress("Measuring", index / len(blocks))
            low, high = np.transpose([(x.start, x.stop) for x in grid.with_neighbours(block)])
            marks = painted[np.all((points >= low) & (points < high), axis=1)]
            if before and np.array_equal(before.blocks[index][0], marks):
                parts.append(before.blocks[index])
            else:
                parts.append((marks, self._block(leaves, grid, block, channels)))
        whole = Statistics.concatenate([part for _, part in parts])
        self._pass = _Pass(painted, channels, parts, whole)
        return whole

    def coverage(self, leaves: "Leaves", progress: Progress = silent) -> Coverage:
        """Return the pixels in which regions were sought. No edit changes them."""
        if self._coverage is None:
            self._coverage = Coverage.of(leaves.scan, progress)
        return self._coverage

    def _block(
        self, leaves: "Leaves", grid: Grid, block: Box, channels: Channels | None
    ) -> Statistics:
        wide, count = grid.with_neighbours(block), len(leaves.edits.state.rows)
        leaf = leaves.render_window(np.arange(count, dtype=np.int32), wide)
        nuclei = None if self.nuclear is None else self.nuclear[np.asarray(leaves.node[wide])]
        return Statistics.of(grid, block, leaf, nuclei, channels.read(block) if channels else [])

    def _channels(self, leaves: "Leaves") -> Channels | None:
        """A result that was saved without its image still has shapes."""
        return Channels(leaves.scan, self.stain) if leaves.scan.has_image else None

    def _grid(self, leaves: "Leaves") -> Grid:
        return Grid(leaves.scan.shape, leaves.scan.geometry, self.slicewise)
