"""Another tool's labels as a result, with a cut tree around them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Ints
from ..cuts.gomory_hu.tree import CutTree
from ..editing.appearance import Appearance
from ..editing.label_tree import label_tree
from ..editing.numbering import MAX_LABEL
from ..hierarchy.lookup import relabel
from ..hierarchy.table import RegionTable
from ..limits import require_memory
from ..progress import Progress, silent
from ..scan import Frame, as_array
from ..segmentation import Partitions, Segmentation
from ..settings.base import MethodSettings
from ..settings.docstrings import documented
from .frames import as_scan, require_room, segment_frames

_BYTES_PER_PIXEL, _BYTES_PER_KEPT_PIXEL = 100, 24


@documented()
def proofread(
    labels: Any,
    image: Any,
    *,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    channel: int | None = None,
    axes: str | None = None,
    progress: Progress = silent,
) -> Segmentation:
    """Open any labels for review and editing. Every pixel keeps its number until it is edited.

    Parameters
    ----------
    labels : array
        Whole numbers on the image's grid, with 0 for the background. They may repeat from one
        time point to another: an edit changes only its own.
    {image}
    spacing, channel_axis, channel, axes : optional
        As for `segment`.
    {progress}

    Returns
    -------
    Segmentation
        Its `labels()` equal those given. A higher K splits them. A lower one merges those that
        touch, and then leaves objects out.

    References
    ----------
    Z. Wu and R. Leahy, IEEE TPAMI 15(11), 1993, doi:10.1109/34.244673.

    Examples
    --------
    >>> labels = np.array([[7, 7, 0, 300]])
    >>> proofread(labels, labels > 0).labels().tolist()
    [[7, 7, 0, 300]]
    """
    scan = as_scan(image, spacing=spacing, channel_axis=channel_axis, channel=channel, axes=axes)
    labels = as_array(labels, "label image")
    if labels.shape != scan.shape:
        raise ValueError(f"The labels have shape {labels.shape}, but the image {scan.shape}.")
    require_memory(_BYTES_PER_KEPT_PIXEL * np.prod(scan.shape, dtype=float), "So many labels")
    labels, settings = _checked(labels), MethodSettings()
    labelled = replace(scan, maps={"vertices": labels})
    result = segment_frames(labelled, "proofread", settings, partial(_solve, settings), progress)
    notes = _background_note(result) or _mask_note(result)
    return replace(result, scan=scan, numbers=_numbers(result, labels), notes=notes)


def _background_note(result: Segmentation) -> tuple[str, ...]:
    """ilastik, for one, numbers its classes from 1."""
    sizes = np.bincount(result.hierarchy.lookup(result.k), result.table.size)
    pixels, frames = np.prod(result.scan.shape), result.scan.lengths.get("T", 1)
    if sizes[1:].sum() < pixels or result.k <= frames or 2 * frames * sizes.max() < pixels:
        return ()
    return (
        "No pixel is 0, and one label covers most. If that is the background, make it 0 first.",
    )


def _mask_note(result: Segmentation) -> tuple[str, ...]:
    """Cuts of no flow just below the line are those between the separate parts of a label."""
    hierarchy, labels = result.hierarchy, result.k
    parts = labels + int(np.argmax(np.r_[hierarchy.flow[labels + 1 :], 1] > 0))
    if labels > result.scan.lengths.get("T", 1) or parts == labels:
        return ()
    return (f"This is a mask, whose objects share one label. K = {parts:,} numbers them apart.",)


def _checked(labels: Any) -> Ints:
    values = np.asarray(labels)
    if float(values.max()) > MAX_LABEL:
        raise ValueError(f"Labels may be at most {MAX_LABEL:,}. Number them from 1 first.")
    if values.min() < 0 or (values.dtype.kind == "f" and np.any(values % 1)):
        raise ValueError(
            "Labels must be whole numbers, from 0 up. In Python, they come before the image."
        )
    return values.astype(np.int32, copy=False)


def _solve(settings: MethodSettings, frame: Frame, progress: Progress) -> Partitions:
    require_room(frame, _BYTES_PER_PIXEL)
    progress("Building the cut tree", 0.1)
    block = frame.block()
    labels = block.maps["vertices"]
    ranks = np.searchsorted(np.union1d(labels, [0]), labels).astype(np.int32)
    built = label_tree(ranks, Appearance.of(block.pixels, block.inside(), ranks, block.step))
    node, leaf, hierarchy = built.node, built.leaf_of_node, built.hierarchy
    table = RegionTable.of(node, built.nodes.count, block.pixels).merged(leaf, hierarchy.max_k + 1)
    tree = CutTree(node, built.nodes.arcs, built.nodes.flows, np.inf)
    return Partitions(settings, node, leaf, hierarchy, table, tree)


def _numbers(result: Segmentation, labels: Ints) -> Ints:
    """Give the default regions their given numbers, and the splits below them the next ones."""
    k, splits = result.k, result.max_k - result.k
    numbers = np.zeros(result.max_k + 1, np.int32)
    numbers[relabel(result.node, result.hierarchy.lookup(k)[result.leaf_of_node])] = labels
    given = np.unique(numbers)
    top = int(given[-1]) if given[-1] <= MAX_LABEL - splits else 0
    numbers[k + 1 :] = np.setdiff1d(top + 1 + np.arange(result.max_k), given)[:splits]
    return numbers
