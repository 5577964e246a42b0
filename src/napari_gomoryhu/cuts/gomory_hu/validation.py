"""Check a user's graph before the solver, which trusts its input, can see it."""

from typing import Any

import numpy as np
import scipy

from ...arrays import Floats, Ints
from ...limits import require_memory
from .network import working_bytes

_MAX_VERTICES = 2**29  # a vertex and both ends of its tree arc are numbered in 32 bits
_MAX_TOTAL = 1e300


def read_graph(graph: Any) -> tuple[int, Ints, Floats]:
    """Return the vertex count, and the ends and capacities of the arcs, of a symmetric matrix."""
    shape = np.shape(graph)
    if len(shape) != 2 or shape[0] != shape[1] or not shape[0]:
        raise ValueError(f"The graph must be a square matrix with a vertex, not of shape {shape}.")
    count = shape[0]
    if count > _MAX_VERTICES:
        raise ValueError(f"The graph has {count:,} vertices. The limit is {_MAX_VERTICES:,}.")
    entries = graph.nnz if scipy.sparse.issparse(graph) else int(np.count_nonzero(graph))
    require_memory(working_bytes(count, entries // 2), "This cut tree")
    matrix = scipy.sparse.csr_array(graph)
    if matrix.dtype.kind not in "buif":
        raise ValueError(f"Capacities must be real numbers, not {matrix.dtype}.")
    matrix = matrix.astype(np.float64)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()

    rows = np.repeat(np.arange(count, dtype=np.int32), np.diff(matrix.indptr))
    columns, values = matrix.indices, matrix.data
    if not (valid := np.isfinite(values) & (values > 0)).all():
        at = valid.argmin()
        raise ValueError(
            "Capacities must be finite and not negative, "
            f"but entry ({rows[at]}, {columns[at]}) is {values[at]}."
        )
    if (values / _MAX_TOTAL).sum() > 1:
        raise ValueError(f"The capacities add up to more than {_MAX_TOTAL:g}. Scale them down.")
    _require_symmetry(matrix)
    upper = np.flatnonzero(rows < columns)
    return count, np.stack([rows.take(upper), columns.take(upper)], axis=1), values.take(upper)


def _require_symmetry(matrix: "scipy.sparse.csr_array") -> None:
    """Allow for rounding, as in a matrix of distances that was computed row by row."""
    gap = (matrix - matrix.T).tocoo()
    if gap.nnz and (uneven := abs(gap.data) > 1e-9 * matrix[gap.row, gap.col]).any():
        row, column = gap.row[uneven.argmax()], gap.col[uneven.argmax()]
        raise ValueError(
            f"The graph must be symmetric, but entry ({row}, {column}) is {matrix[row, column]} "
            f"and entry ({column}, {row}) is {matrix[column, row]}."
        )
