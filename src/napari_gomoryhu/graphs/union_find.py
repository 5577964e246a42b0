"""Disjoint sets in a flat array, where each set's root is its lowest member."""

from typing import Any

import numpy as np

from ..arrays import Bools, Index, Ints
from ..runtime.kernels import kernel
from ..runtime.threads import over_slabs


@kernel
def find(root: Ints, member: Index) -> Any:
    """Return the root of a member's set, halving the path on the way."""
    while root[member] != member:
        root[member] = root[root[member]]
        member = root[member]
    return member


@kernel
def find_ends(root: Ints, arcs: Ints, index: int) -> tuple[int, int]:
    """Return the roots of both ends of an arc. As int64, one compiled `find` serves everyone."""
    return find(root, np.int64(arcs[index, 0])), find(root, np.int64(arcs[index, 1]))


@kernel
def unite(root: Ints, first: Index, second: Index) -> None:
    """Join the sets of two members."""
    first, second = find(root, first), find(root, second)
    root[max(first, second)] = min(first, second)


@kernel
def number_sets(root: Ints) -> int:
    """Overwrite `root` with set numbers, in order of lowest member; negative entries stay."""
    count = 0
    for member in range(len(root)):
        # Without a branch, which on an image would often be guessed wrong.
        above = root[member]
        number = root[above] if above >= 0 else above
        root[member] = count if above == member else number
        count += above == member
    return count


def united(count: int, pairs: Ints) -> tuple[Ints, Bools]:
    """Unite pairs of `count` members in turn. Returns the sets, and the pairs that joined two."""
    root, joined = np.arange(count, dtype=np.int32), np.empty(len(pairs), bool)
    _unite_pairs(root, np.ascontiguousarray(pairs, np.int32), joined)
    return root, joined


@kernel
def _unite_pairs(root: Ints, pairs: Ints, joined: Bools) -> None:
    for index in range(len(pairs)):
        first, second = find_ends(root, pairs, index)
        joined[index] = first != second
        root[max(first, second)] = min(first, second)


def components(count: int, pairs: Ints) -> tuple[Ints, int]:
    """Return the group of each of `count` members that `pairs` link, and the number of groups.

    SciPy's `connected_components`, with its matrix, takes 4 times as long on a graph of basins.
    """
    group, _ = united(count, pairs)
    return group, number_sets(group)


def renumber(group: Ints, number: Ints, out: Ints) -> None:
    """Write `number[group]` to `out`. All are flat int32, and group -1 takes the last number."""
    over_slabs(lambda span: _gather(group[span], number, out[span]), group.shape)


@kernel
def _gather(group: Ints, number: Ints, out: Ints) -> None:
    for member in range(len(group)):
        out[member] = number[group[member]]


def first_members(group: Ints, count: int) -> Ints:
    """Return the lowest member of each of `count` groups."""
    first = np.full(count, len(group), np.int32)
    np.minimum.at(first, group, np.arange(len(group), dtype=np.int32))
    return first
