"""The result that every hierarchical method returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Ints
from .cuts.tree import CutTree
from .regions.hierarchy import Hierarchy
from .regions.lookup import relabel
from .regions.table import RegionTable
from .scan import Scan
from .settings.base import MethodSettings


@dataclass(eq=False, repr=False)
class Segmentation:
    """Every nested partition of one image.

    Attributes
    ----------
    scan
        The input: pixels, geometry and maps.
    method, settings
        The method's name, and its settings with the estimates filled in.
    node
        For each pixel, its node, or -1. It is a Dask array if the input was lazy.
    leaf_of_node
        For each node, its leaf in `hierarchy`. The last entry, 0, serves node -1.
    table
        Statistics of each leaf, by leaf number. Row 0 means nothing.
    tree
        The Gomory-Hu tree on the nodes, for methods that build one. It shares `node`.
    """

    scan: Scan
    method: str
    settings: MethodSettings
    node: Any
    leaf_of_node: Ints
    hierarchy: Hierarchy
    table: RegionTable
    tree: CutTree | None = None

    @property
    def max_k(self) -> int:
        """The largest number of regions."""
        return self.hierarchy.max_k

    def __repr__(self) -> str:
        k = self.hierarchy.default_k
        return f"Segmentation({self.method}, shape {self.scan.shape}, K {k} of {self.max_k})"

    def level(self, k: int | None = None, flow: float | None = None) -> int:
        """Return the number of regions that `k` or `flow` asks for, or else the default."""
        if k is not None and flow is not None:
            raise ValueError("Give either k or flow, not both.")
        if flow is not None:
            if not flow >= 0:
                raise ValueError(f"flow must be 0 or more, not {flow}.")
            return self.hierarchy.k_at(flow)
        if k is not None and not (isinstance(k, int | np.integer) and 0 <= k <= self.max_k):
            raise ValueError(f"k must be a whole number up to {self.max_k}, not {k}.")
        return self.hierarchy.default_k if k is None else int(k)

    def labels(
        self, k: int | None = None, *, flow: float | None = None, out: Ints | None = None
    ) -> Any:
        """Return the partition into `k` regions, or the one with all cuts below `flow` made.

        Label 0 is background or unclassified. From K to K + 1 one region splits: its larger part
        keeps its number and the other becomes K + 1. `out` is an int32 array to overwrite.
        """
        label_of_leaf = self.hierarchy.lookup(self.level(k, flow))
        return relabel(self.node, label_of_leaf[self.leaf_of_node], out)
