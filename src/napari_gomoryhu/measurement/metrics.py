"""How well a segmentation agrees with a reference."""

from typing import Any

import numpy as np
import scipy

from ..arrays import Array, Bools, Ints
from ..runtime.kernels import kernel
from .label import numbered

SCORES = {
    "jaccard": "Jaccard",
    "dice": "Dice",
    "mse": "MSE",
    "object_f1": "Object F1",
    "adapted_rand_error": "Adapted Rand error",
    "variation_of_information": "Variation of information",
    "covering": "Covering",
}
"""The names of the scores that `compare` returns, with their titles."""


def compare(labels: Any, truth: Any, *, mask: Any = None) -> dict[str, float]:
    """Score a label image against the truth, within `mask` if there is one.

    The numbers of the regions do not matter: they are paired one to one, greatest intersection
    over union (IoU) first. Truth 0 is background. The region paired with it counts as background
    too, and so does label 0 unless the truth has no background.

    Parameters
    ----------
    labels, truth : array
        Whole numbers, of the same shape.
    mask : array, optional
        Score only where this is not 0.

    Returns
    -------
    jaccard, dice
        The mean over the true regions of the overlap with their partners. 1 is best.
    mse
        The share of pixels whose region is not their true region's partner. For two binary images
        this is the mean squared error. 0 is best.
    object_f1
        The F-score of objects, where one is found if its IoU is above 0.5. 1 is best.
    adapted_rand_error
        One minus the F-score of pairs of pixels in one region, without truth 0. 0 is best.
    variation_of_information
        The sum of both conditional entropies, in bits. 0 is best.
    covering
        The best IoU of each true region and of the background, weighted by size. 1 is best.

    References
    ----------
    P. Arbelaez et al., IEEE TPAMI 33(5), 2011, for covering and variation of information.
    I. Arganda-Carreras et al., Frontiers in Neuroanatomy 9, 2015, for the adapted Rand error.

    Examples
    --------
    >>> scores = compare([5, 5, 5, 9, 9, 9], [0, 0, 1, 1, 1, 1])
    >>> scores["jaccard"], scores["object_f1"]
    (0.75, 1.0)
    """
    labels = whole_numbers(labels, "labels")
    truth = checked_truth(truth, labels.shape, mask)
    if mask is not None:
        labels, truth = (x[np.asarray(mask) != 0] for x in (labels, truth))
    true, found, shared = _contingency(labels.ravel(), truth.ravel())
    true_size, found_size = np.bincount(true, shared), np.bincount(found, shared)
    iou = shared / (true_size[true] + found_size[found] - shared)

    has_background = true_size[0] > 0
    allowed = np.flatnonzero((found > 0) | (true == 0) | ~has_background)
    order = allowed[np.argsort(-iou[allowed], kind="stable")]
    paired = np.zeros(len(iou), bool)
    taken = np.zeros(len(true_size), bool), np.zeros(len(found_size), bool)
    _pair_in_turn(order, true, found, *taken, paired)
    paired |= (true == 0) & (found == 0)
    is_object = found_size > 0
    is_object[found[paired & (true == 0)]] = False
    is_object[0] &= ~has_background

    overlaps, objects = iou[paired & (true > 0)], np.count_nonzero(true_size[1:])
    best = np.zeros(len(true_size))
    np.maximum.at(best, true, iou)
    total = shared.sum()
    scores = (
        overlaps.sum() / objects,
        np.sum(2 * overlaps / (1 + overlaps)) / objects,
        shared[~paired].sum() / total,
        2 * np.sum(overlaps > 0.5) / (objects + is_object.sum()),
        _rand_error(true, found, shared * (true > 0)),
        shared @ np.log2(true_size[true] * found_size[found] / shared**2) / total,
        best @ true_size / total,
    )
    return dict(zip(SCORES, map(float, scores), strict=True))


def checked_truth(truth: Any, shape: tuple[int, ...], mask: Any) -> Array:
    """Return the truth as an array, if labels of this shape can be scored against it."""
    truth = whole_numbers(truth, "truth")
    for name, values in (("truth", truth), ("mask", mask)):
        if values is not None and np.shape(values) != shape:
            raise ValueError(
                f"The {name} has shape {np.shape(values)}, but the labels have shape {shape}."
            )
    if not np.any(truth, where=True if mask is None else np.asarray(mask) != 0):
        raise ValueError("The truth is 0 wherever it would be scored: there is nothing to find.")
    return truth


def whole_numbers(values: Any, name: str) -> Array:
    """Floats pass if they are whole, since NIfTI files often store labels so."""
    array = np.asarray(values)
    kind = array.dtype.kind
    if kind in "biu" or (kind == "f" and np.all(np.isfinite(array) & (array == np.rint(array)))):
        return array
    raise ValueError(f"The {name} must be an array of whole numbers, one for each region.")


def _contingency(labels: Array, truth: Array) -> tuple[Ints, Ints, Array]:
    """List each true region and found one that overlap, with the pixels that they share."""
    changes = (labels[1:] != labels[:-1]) | (truth[1:] != truth[:-1])
    starts = np.r_[0, np.flatnonzero(changes) + 1]
    runs = np.diff(starts, append=len(labels)).astype(float)
    pairs = _renumbered(truth[starts]), _renumbered(labels[starts])
    table = scipy.sparse.csr_array((runs, pairs)).tocoo()
    return table.row.astype(np.int64), table.col.astype(np.int64), table.data


def _renumbered(values: Array) -> Ints:
    """Keep 0, and number the rest by first appearance so that ties fall alike in any numbering."""
    index = numbered(values)[1] + 1
    first = np.full(index.max() + 1, len(index))
    np.minimum.at(first, index, np.arange(len(index)))
    first[0] = -1
    number = np.empty(len(first), np.int32)
    number[first.argsort()] = np.arange(len(first), dtype=np.int32)
    return number[index]


def _rand_error(true: Ints, found: Ints, shared: Array) -> float:
    both, in_truth, in_labels = (
        sizes @ (sizes - 1)
        for sizes in (shared, np.bincount(true, shared), np.bincount(found, shared))
    )
    return float(1 - 2 * both / (in_truth + in_labels)) if in_truth + in_labels else 0.0


@kernel
def _pair_in_turn(
    order: Ints, true: Ints, found: Ints, true_taken: Bools, found_taken: Bools, paired: Bools
) -> None:
    for index in order:
        if not (true_taken[true[index]] or found_taken[found[index]]):
            true_taken[true[index]] = found_taken[found[index]] = paired[index] = True
