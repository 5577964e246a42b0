"""A hierarchy as a SciPy linkage and as Newick text."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...arrays import Floats
from ...hierarchy.partitions import Hierarchy

# Keeps equal heights in their order, so that a cut into any K clusters exists.
_TIE_BREAK = 1e-9


def linkage(hierarchy: Hierarchy) -> Floats:
    """Return the matrix that `scipy.cluster.hierarchy` takes.

    Observation `i` is label `i + 1` of the finest partition. If objects emerge from a background,
    that is one more observation, the last. A distance is the number of decades by which a split
    stands below the highest; splits at height 0 lie one decade beyond all others.
    """
    first = 1 if _has_background(hierarchy) else 2
    leaves = hierarchy.max_k + 2 - first
    cluster, size = [leaves - 1, *range(hierarchy.max_k)], [1] * (hierarchy.max_k + 1)
    parents, rows = hierarchy.parent.tolist(), []
    for region in range(hierarchy.max_k, first - 1, -1):
        keeper = parents[region]
        size[keeper] += size[region]
        rows.append((cluster[keeper], cluster[region], 0.0, size[keeper]))
        cluster[keeper] = leaves + len(rows) - 1
    matrix = np.array(rows, float).reshape(-1, 4)
    matrix[:, 2] = _distances(hierarchy.height[first:][::-1])
    return matrix


def newick(hierarchy: Hierarchy, names: Sequence[object] | None = None) -> str:
    """Return the same tree as `linkage`, with each leaf named by its K, or as `names` says."""
    matrix = linkage(hierarchy)
    leaves, children = len(matrix) + 1, matrix[:, :2].astype(int).tolist()
    level = np.r_[np.zeros(leaves), matrix[:, 2]].tolist()
    words: list[str] = []
    pending: list[int | str] = [";", 2 * leaves - 2]  # a stack, as the tree may be all one branch
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            words.append(item)
        elif item < leaves:
            leaf = item + 1 if item < hierarchy.max_k else 0
            words.append(str(leaf if names is None else names[leaf]))
        else:
            left, right = children[item - leaves]
            drops = [f":{level[item] - level[child]:.9g}" for child in (left, right)]
            pending += [drops[1] + ")", right, drops[0] + ",", left, "("]
    return "".join(words)


def write_tree(path: Path, hierarchy: Hierarchy, names: Sequence[str]) -> None:
    if path.suffix.lower() == ".linkage":
        np.savetxt(path, linkage(hierarchy), fmt=("%d", "%d", "%.17g", "%d"))
    else:
        path.write_text(newick(hierarchy, names) + "\n", encoding="ascii")


def _has_background(hierarchy: Hierarchy) -> bool:
    return hierarchy.max_k == 0 or bool((hierarchy.parent[2:] == 0).any())


def _distances(heights: Floats) -> Floats:
    decades = np.log10(heights[heights > 0])
    below = decades.max(initial=-np.inf) - decades
    beyond = np.full(len(heights) - len(below), below.max(initial=0) + 1)
    return np.r_[below, beyond] + _TIE_BREAK * np.arange(1, len(heights) + 1)
