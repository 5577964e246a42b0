"""Run a method on each time point or slice of a scan, and put the results together."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Ints
from ..cuts.gomory_hu.tree import CutTree
from ..hierarchy.lookup import packed
from ..hierarchy.partitions import Hierarchy
from ..hierarchy.table import RegionTable
from ..limits import require_memory
from ..progress import Progress, portion
from ..scan import Frame, Scan, Window
from ..scan.axes import require_not_colours
from ..segmentation import Partitions, Segmentation
from ..settings.base import MethodSettings

_NOTES = 5
_MAX_PIXELS = 2**31 - 1


def as_scan(
    image: Any,
    mask: Any = None,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    channel: int | None = None,
    axes: str | None = None,
    **maps: Any,
) -> Scan:
    """Check a method's input. The arguments are in the order of every method's signature."""
    layout: dict[str, Any] = {"axes": axes, "channel_axis": channel_axis, "spacing": spacing}
    scan = Scan.of(image, channel=channel, mask=mask, **layout, **maps)
    if not isinstance(image, Scan) and all(value is None for value in layout.values()):
        require_not_colours(scan.shape)
    if "mask" in scan.maps and not scan.maps["mask"].any():
        raise ValueError("The mask is empty: it is 0 everywhere, so there is nothing to segment.")
    if mask is not None and (given := scan.maps["mask"]).all() and given.min() != given.max():
        # ilastik, for one, numbers its classes from 1.
        warnings.warn("The mask leaves nothing out: what is outside must be 0.", stacklevel=3)
    return scan


def require_room(frame: Frame, bytes_per_pixel: float) -> None:
    """Refuse a frame that cannot be worked on in memory."""
    pixels, job = int(np.prod(frame.shape, dtype=np.int64)), f"An image of shape {frame.shape}"
    require_memory(pixels * bytes_per_pixel, job)
    if pixels > _MAX_PIXELS:
        raise MemoryError(f"{job} is past the limit of {_MAX_PIXELS:,} pixels held in memory.")


def label_frames(
    scan: Scan, slicewise: bool, label: Callable[[Frame, Progress], Ints], progress: Progress
) -> Ints:
    """Label each frame on its own, and return the labels on the scan's grid."""
    frames = list(scan.frames(slicewise))
    require_memory(4 * np.prod(scan.shape, dtype=float), f"Labels of shape {scan.shape}")
    labels = np.empty(scan.shape, np.int32)
    for index, (window, frame) in enumerate(frames):
        found = label(frame, portion(progress, index, len(frames)))
        labels[window.slices] = window.laid(found)
    return labels


def segment_frames(
    scan: Scan,
    method: str,
    settings: MethodSettings,
    solve: Callable[[Frame, Progress], Partitions],
    progress: Progress,
) -> Segmentation:
    """Solve each frame on its own. No region spans two frames, and labels are unique over all."""
    frames = list(scan.frames(settings.slicewise))
    parts = [solve(f, portion(progress, i, len(frames))) for i, (_, f) in enumerate(frames)]
    windows = [window for window, _ in frames]
    tables = [_placed(p.table, w) for p, w in zip(parts, windows, strict=True)]
    if len(parts) == 1:
        (part,) = parts
        node = packed(windows[0].laid(part.node))
        tree = part.tree and replace(part.tree, node=node)
        placed = replace(part, node=node, table=tables[0], tree=tree)
        return Segmentation(**vars(placed), scan=scan, method=method)

    hierarchy, numbers = Hierarchy.stack([part.hierarchy for part in parts])
    leaves = [new[part.leaf_of_node[:-1]] for part, new in zip(parts, numbers, strict=True)]
    starts = np.cumsum([0, *map(len, leaves)]).tolist()
    node = packed(_mosaic(parts, starts, windows, scan.shape))
    table = RegionTable.concatenate(tables).merged(np.concatenate(numbers), hierarchy.max_k + 1)
    leaf_of_node = np.concatenate([*leaves, [0]]).astype(np.int32)
    tree = _joined_tree(parts, starts, node)
    # Estimates differ from frame to frame, so the record keeps only those on which all agree.
    first = dict(parts[0].settings)
    agreed = {k: v for k, v in first.items() if all(getattr(p.settings, k) == v for p in parts)}
    settings = settings.filled(**agreed)
    whole = Partitions(settings, node, leaf_of_node, hierarchy, table, tree, _gathered_notes(parts))
    if any(part.nuclear is not None for part in parts):
        marks = [
            np.zeros(len(p.leaf_of_node), bool) if p.nuclear is None else p.nuclear for p in parts
        ]
        whole.nuclear = np.concatenate([*(own[:-1] for own in marks), [False]])
    return Segmentation(**vars(whole), scan=scan, method=method)


def _gathered_notes(parts: Sequence[Partitions]) -> tuple[str, ...]:
    """State the commonest notes once each, with the number of frames that they concern."""
    counts = Counter(note for part in parts for note in part.notes)
    return tuple(
        f"In {count} of {len(parts)} frames: {note}" for note, count in counts.most_common(_NOTES)
    )


def _placed(table: RegionTable, window: Window) -> RegionTable:
    """Restate a frame's coordinates on the scan's grid."""
    kept, corner = list(window.kept), np.array(window.corner, np.int32)
    position = table.size[:, None] * corner.astype(float)
    low = np.tile(corner, (len(table.size), 1))
    high = low + 1
    for full, own in ((position, table.position), (low, table.low), (high, table.high)):
        full[:, kept] = own[:, own.shape[1] - len(kept) :]
    return replace(table, position=position, low=low, high=high)


def _mosaic(
    parts: Sequence[Partitions],
    starts: Sequence[int],
    windows: Sequence[Window],
    shape: Sequence[int],
) -> Any:
    """Lay the frames' node images on the scan's grid, with node numbers running on."""
    blocks = np.empty(np.floor_divide(shape, windows[0].shape), object)
    for part, start, window in zip(parts, starts, windows, strict=False):
        shifted = np.where(part.node < 0, part.node, part.node + np.int32(start))
        blocks[window.corner] = window.laid(shifted)
    return np.block(blocks.tolist())


def _joined_tree(parts: Sequence[Partitions], starts: Sequence[int], node: Any) -> CutTree | None:
    trees = [part.tree for part in parts if part.tree is not None]
    if not trees:
        return None
    roots = np.unique(starts)[1:-1]
    arcs = [np.c_[0 * roots, roots], *(t.arcs + s for t, s in zip(trees, starts, strict=False))]
    flows = np.concatenate([np.zeros(len(roots)), *(tree.flows for tree in trees)])
    order = np.argsort(flows, kind="stable")
    threshold = min(tree.threshold for tree in trees)
    return CutTree(node, np.concatenate(arcs)[order].astype(np.int32), flows[order], threshold)
