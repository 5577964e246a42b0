"""What the edits and the chosen K have changed, label by label."""

import numpy as np

from ..arrays import Array, Bools, Ints
from ..editing.numbering import label_of, time_of
from ..editing.painting import read_pixels
from ..measurement.leaves import Leaves


def changed_labels(leaves: Leaves) -> dict[str, Array]:
    """Count the pixels of each pair of a label at the start and a different one now."""
    edits = leaves.edits
    edits.flush()
    state = edits.state
    first = state.ids(state.with_steps().lookup(edits.hierarchy.default_k))
    now = state.ids(state.lookup(edits.k))
    pixels, painted = edits.painted().T
    former = leaves.leaf_of_node[read_pixels(leaves.node, pixels, edits.shape)]
    unpainted = leaves.table.size - np.bincount(former, minlength=len(first))
    pairs = np.r_[np.c_[first, now[: len(first)]], np.c_[first[former], now[painted]]]
    pairs, pair = np.unique(pairs, axis=0, return_inverse=True)
    sizes = np.bincount(pair, np.r_[unpainted, np.ones(len(pixels))]).astype(np.int64)
    kept = pairs[(sizes > 0) & (pairs[:, 0] == pairs[:, 1]), 0]
    rows = (sizes > 0) & (pairs[:, 0] != pairs[:, 1])
    before, after = pairs[rows].T
    is_gone, is_new = ~np.isin(before, kept), ~np.isin(after, first)
    conditions = {
        "added": before == 0,
        "deleted": after == 0,
        "renumbered": _once(before) & _once(after) & is_gone & is_new,
        "split": is_new,
        "merged": is_gone,
    }
    change = np.select(list(conditions.values()), list(conditions), "moved")
    frames = {"frame": time_of(np.maximum(before, after))} if state.numbering.repeats else {}
    labels = {"before": label_of(before), "after": label_of(after)}
    return {"change": change, **frames, **labels, "pixels": sizes[rows]}


def _once(labels: Ints) -> Bools:
    _, which, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return counts[which] == 1
