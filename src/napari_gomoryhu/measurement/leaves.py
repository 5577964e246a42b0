"""The leaves of a result as pixels, for the code that draws, crops or measures them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import Array, Bools, Ints
from ..editing.edits import Edits
from ..editing.painting import overlay, overlay_window, thinned
from ..hierarchy.lookup import relabel
from ..hierarchy.table import RegionTable
from ..limits import require_memory
from ..scan import Scan
from .pieces import Pieces
from .results import Measurer


@dataclass(eq=False, repr=False)
class Leaves:
    """The finest regions, with the painted pixels. Every partition is a table over them."""

    scan: Scan
    node: Any
    leaf_of_node: Ints
    table: RegionTable
    edits: Edits
    measurer: Measurer
    _pieces: tuple[Ints, Pieces] | None = field(default=None)

    def lookup(self, k: int | None = None) -> Ints:
        """Return the label of each leaf, as edited and filtered."""
        self.edits.flush()
        return self.measurer.lookup(self, self.edits.level(k))

    def ids(self, k: int | None = None) -> Ints:
        """Like `lookup`, but tell apart the regions of a label that repeats over time."""
        labels = self.lookup(k)
        return self.edits.state.ids(labels)

    def ids_in(self, table: Mapping[str, Array]) -> Ints:
        """Return the id of each row of a table of these regions."""
        return self.edits.state.numbering.ids_in(table, self.scan.geometry)

    def render(
        self, value_of_leaf: Ints, out: Ints | None = None, stride: Sequence[int] = ()
    ) -> Any:
        """Return the image in which each pixel has its leaf's value. Lazy if `node` is.

        A `stride` along each axis leaves pixels out before they are read.
        """
        node, marks = self.node, self.edits.painted()
        if max(stride, default=1) > 1:
            node = node[tuple(slice(None, None, step) for step in stride)]
            marks = thinned(marks, self.scan.shape, stride, node.shape)
        return overlay(relabel(node, value_of_leaf[self.leaf_of_node], out), marks, value_of_leaf)

    def render_window(self, value_of_leaf: Array, window: tuple[slice, ...]) -> Array:
        """Return part of what `render` would, reading only that part. It may be strided."""
        values = value_of_leaf[self.leaf_of_node[np.asarray(self.node[window])]]
        return overlay_window(values, self.edits.painted(), value_of_leaf, window, self.scan.shape)

    def crop(self, leaves: Bools, bytes_per_pixel: int) -> tuple[tuple[slice, ...], Bools]:
        """Return a window around some leaves, and their mask in it, if there is room to use it."""
        total = self.pieces().total(leaves)
        low, high = total.low[0], total.high[0]
        require_memory(bytes_per_pixel * np.prod(high - low, dtype=float), "So large a region")
        window = tuple(map(slice, low.tolist(), high.tolist()))
        return window, self.render_window(leaves, window)

    def pieces(self) -> Pieces:
        """Return the statistics of the leaves."""
        painted = self.edits.painted()
        if self._pieces is None or self._pieces[0] is not painted:
            pieces = Pieces.of(self.table, self.scan, self.node, self.leaf_of_node, painted)
            self._pieces = painted, pieces
        return self._pieces[1]
