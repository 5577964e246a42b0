"""Map an image of nodes through a table: the one step that a slider repeats."""

from typing import Any

import numpy as np

from ..arrays import Ints
from ..graphs.union_find import renumber


def relabel(node: Any, table: Ints, out: Ints | None = None) -> Any:
    """Return `table[node]` as int32, where node -1 takes the last entry. Lazy if `node` is."""
    table = np.ascontiguousarray(table, np.int32)
    if not isinstance(node, np.ndarray):
        return node.map_blocks(_Lookup(table), meta=np.empty((0,) * node.ndim, np.int32))
    if out is None:
        out = np.empty(node.shape, np.int32)
    elif out.shape != node.shape or out.dtype != np.int32 or not out.flags.c_contiguous:
        raise ValueError(f"out must be a C-ordered int32 array of shape {node.shape}.")
    renumber(np.ascontiguousarray(node, np.int32).reshape(-1), table, out.reshape(-1))
    return out


def packed(node: Any) -> Any:
    """Put an image in C order once, since every slider step reads it."""
    return np.ascontiguousarray(node) if isinstance(node, np.ndarray) else node


class _Lookup:
    """Carries the table past Dask, which would otherwise hash it at every slider step."""

    def __init__(self, table: Ints) -> None:
        self.table, self.token = table, np.random.default_rng().bytes(16)

    def __dask_tokenize__(self) -> bytes:
        return self.token

    def __call__(self, node: Ints) -> Ints:
        return relabel(node, self.table)
