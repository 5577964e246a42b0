"""Named classes of regions: suggestions from a few examples, and volumes."""

from collections.abc import Mapping

import numpy as np

from ..arrays import Array, Ints
from ..editing.examples import OTHER
from ..editing.state import CLASS
from .leaves import Leaves
from .sizes import size_columns, units_per_millilitre


def suggest(columns: Mapping[str, Array], ids: Ints) -> dict[int, str]:
    """Give each region without a class that of the example nearest in mean intensity.

    Channels are scaled by their spread over the regions, so that none counts more for its gain.
    """
    from scipy.spatial import KDTree

    means = np.stack([x for name, x in columns.items() if name.startswith("intensity")], axis=1)
    usable = np.isfinite(means).all(axis=1)
    means, ids, names = means[usable], ids[usable], columns["class"][usable]
    known = names != ""
    if len(set(names[known])) < 2:
        raise ValueError("Suggestions need an example of at least two classes.")
    spread = means.std(axis=0)
    means = means / np.where(spread > 0, spread, 1)
    _, nearest = KDTree(means[known]).query(means[~known])
    return dict(zip(ids[~known].tolist(), names[known][nearest].tolist(), strict=True))


def member_rows(columns: Mapping[str, Array]) -> dict[str, Array]:
    """Keep the regions of a table that are in a class, such as the lesions."""
    kept = ~np.isin(columns["class"], ["", OTHER])
    return {name: values[kept] for name, values in columns.items()}


def leaf_classes(leaves: Leaves) -> Ints:
    """Return the class of each leaf, or 0 if it has none or is in no region."""
    return (leaves.lookup() != 0) * leaves.edits.state.rows[:, CLASS]


def class_volumes(leaves: Leaves) -> dict[str, Array]:
    """Return one row per class, and per time point if there is a time axis."""
    geometry, pieces, names = leaves.scan.geometry, leaves.pieces(), leaves.edits.classes
    timed = "T" in geometry.axes
    frames = leaves.scan.lengths.get("T", 1)
    row = leaf_classes(leaves)[pieces.leaf].astype(np.int64) * frames + pieces.time
    length, label = (len(names) + 1) * frames, leaves.lookup()[pieces.leaf].astype(np.int64)
    pixels = np.bincount(row, pieces.table.size, length)[frames:].astype(np.int64)
    regions, region = np.unique(label * length + row, return_inverse=True)
    regions = regions[np.bincount(region, pieces.table.size) > 0]
    sizes = size_columns(pixels, geometry)
    return {
        "class": np.repeat(np.array(names, str), frames),
        "value": np.repeat(np.arange(1, len(names) + 1), frames),
        **({"frame": np.tile(np.arange(frames), len(names))} if timed else {}),
        **sizes,
        "millilitres": sizes["size"] / units_per_millilitre(geometry),
        "regions": np.bincount(regions % length, minlength=length)[frames:],
    }
