"""Fit the weights by which doubts are ranked, on labelled images.

`python -m benchmarks review` scores images that are left out here. A preset makes few errors, so
each image is also used shrunk, and with errors put in, which stands for other tools' labels.
Cultured nuclei are also used with copies of some pasted against others, for more fused pairs.
"""

import argparse
import json
import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from scipy import ndimage, optimize
from skimage.segmentation import clear_border
from skimage.transform import resize

import napari_gomoryhu as gh
from napari_gomoryhu.arrays import Array, Floats, Ints, widened
from napari_gomoryhu.review import odds
from napari_gomoryhu.review.candidates import Candidates, Proposer
from napari_gomoryhu.review.odds import Model
from napari_gomoryhu.review.proposals import TreeCuts
from napari_gomoryhu.review.table import regions_in, touching
from napari_gomoryhu.settings.segment import Preset

_CULTURED, _CROWDED_COPIES = "lab/fluorescence/dsb*", 3
# Each set's preset and weight. A set counts less if its labels leave many objects out, or if the
# preset makes so many errors there that they would drown the rest.
SETS: dict[str, tuple[Preset, float]] = {
    _CULTURED: ("nuclei", 1),
    "lab/fluorescence/embryo*": ("nuclei", 0.1),
    "lab/tissue_nuclei/*": ("nuclei", 0.1),
    "lab/histology/dsbhe*": ("nuclei", 0.3),
    "lab/nuclei3d/*": ("nuclei", 0.3),
    "membranes2d/isbi12_z?[026]": ("membranes", 1),
    "membranes2d/vnc*": ("membranes", 1),
    "lab/epithelium/*": ("membranes", 0.3),
}
# The scale of the shrunk copies, and the share of regions that get each kind of error.
_SHRUNK, _SPOILT_SHARE = 0.6, 0.08
# Ridge penalties, on the weights of standardized evidence and on each image's own offset.
_RIDGE, _OFFSET_RIDGE = 3.0, 3.0
# Errors that were put in are easier to see than real ones, so they count less.
_SPOILT_WEIGHT = 0.2
# Only missed objects gain by boosted trees, of which they get so many.
_BOOSTED, _TREES = "add, objects", 120
# Their depth, the thresholds and share of features that a fork may try, their rate and their ridge.
_DEPTH, _THRESHOLDS, _TRIED, _RATE, _LEAF_RIDGE = 3, 15, 0.3, 0.12, 10.0


class Examples(NamedTuple):
    """Edits of one kind in one image, with the `place` among whose alternatives each one is.

    `right` is from 0 to 1, by how well the outlines fit.
    """

    model: str
    names: list[str]
    evidence: Floats
    right: Floats
    place: Ints
    weight: float
    spoilt: bool


def examples(path: Path, preset: Preset) -> Iterator[Examples]:
    image, truth = (
        tifffile.imread(str(path).replace(".image.", x)) for x in (".image.", ".truth.")
    )
    truth = np.searchsorted(np.union1d(truth, [0]), truth).astype(np.int32)
    layout = {
        "channel_axis": -1 if image.ndim > truth.ndim else None,
        "spacing": (1.9, 0.8, 0.8) if truth.ndim == 3 else None,
    }
    result = gh.segment(image, preset, **layout)
    yield from _examples(result, truth)
    yield from _examples(gh.proofread(_spoilt(result.labels()), image, **layout), truth)
    if truth.ndim == 2:
        shape = np.rint(_SHRUNK * np.array(truth.shape))
        small, coarse = resize(image, shape), resize(truth, shape, 0, anti_aliasing=False)
        yield from _examples(gh.segment(small, preset, **layout), coarse)
    for seed in range(_CROWDED_COPIES * path.match(_CULTURED + ".image.tif")):
        crowded, labels = _crowded(image.astype(float), truth, np.random.default_rng(seed))
        for splits in islice(_examples(gh.segment(crowded, preset), labels), 1):
            yield splits._replace(spoilt=True, weight=2 * splits.weight)


def _crowded(image: Floats, truth: Ints, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Paste turned copies of some nuclei so that each overlaps another a little."""
    floor, count = np.median(image[truth == 0]), int(truth.max())
    bright, labels = image - floor, truth.copy()
    centres = np.array(ndimage.center_of_mass(truth > 0, truth, range(1, count + 1)))
    radii = np.sqrt(np.bincount(truth.ravel())[1:] / np.pi)
    boxes, whole = ndimage.find_objects(truth), np.setdiff1d(clear_border(truth, 3), [0]) - 1
    for host in rng.permutation(count)[: min(count // 3 + 1, 20) * bool(len(whole))]:
        guest, turns, angle = rng.choice(whole), rng.integers(4), rng.uniform(0, 2 * np.pi)
        box = widened(boxes[guest], 3, truth.shape)
        mask = truth[box] == guest + 1
        with_halo = ndimage.binary_dilation(mask, iterations=2) & (mask | (truth[box] == 0))
        copy = (image[box] - floor).clip(0) * ndimage.gaussian_filter(1.0 * with_halo, 0.7)
        copy, mask = np.rot90(copy, turns), np.rot90(mask, turns)
        away = (radii[host] + radii[guest]) * rng.uniform(0.55, 0.95)
        centre = centres[host] + away * np.array([np.cos(angle), np.sin(angle)])
        low = (centre - np.divide(mask.shape, 2)).astype(int)
        if np.any((low < 0) | (low + mask.shape > truth.shape)):
            continue
        box = tuple(map(slice, low, low + mask.shape))
        hidden = np.bincount(labels[box][mask], minlength=labels.max() + 1)[1:]
        if hidden.sum() > 0.4 * mask.sum() or any(hidden > 0.4 * np.bincount(labels.ravel())[1:]):
            continue
        # Where two overlap, the signal lies between their sum and the brighter one.
        under, power = bright[box].copy(), rng.choice([1.5, 3, 8])
        bright[box] = under.clip(max=0) + (under.clip(0) ** power + copy**power) ** (1 / power)
        labels[box][mask & ((labels[box] == 0) | (copy > under))] = labels.max() + 1
    return bright + floor, labels


def _spoilt(labels: Ints) -> Ints:
    """Fuse some regions with a neighbour, cut some in two, drop some, and make some up."""
    rng, count = np.random.default_rng(0), int(labels.max())
    some, packed = 1 + int(_SPOILT_SHARE * count), np.mean(labels == 0) < 0.25
    for first, second in rng.permutation(touching(labels))[: (2 if packed else 4) * some]:
        labels[labels == second] = first
    for index, label in enumerate(rng.permutation(np.setdiff1d(labels, [0]))[: 2 * some]):
        points = np.argwhere(labels == label)
        along = points @ rng.normal(size=labels.ndim)
        if index % 2:
            part = along < np.quantile(along, rng.uniform(0.1, 0.5))
            labels[tuple(points[part].T)] = count + index + 1
        elif not packed:
            labels[tuple(points.T)] = 0
            moved = points // rng.integers(1, 4) + rng.integers(labels.shape)
            if index % 4 == 0 and not labels[at := tuple((moved % labels.shape).T)].any():
                labels[at] = count + index + 1
    return labels


def _examples(result: gh.Segmentation, truth: Ints) -> Iterator[Examples]:
    labels, frame = result.edits.state.heads(result.k), next(result.scan.frames())[1].block()
    leaf = result.leaf_of_node[result.node]
    labels = labels[leaf]
    proposer = Proposer(frame, labels, TreeCuts(result.edits.branches, result.k, leaf))
    regions = regions_in(
        labels, tuple(map(slice, (0, 0, 0), labels.shape)), set(np.unique(labels)) - {0}
    )
    if not regions:
        return
    batches = [
        splits := proposer.splits(list(regions.values())),
        *(x() for x in proposer.additions()),
    ]
    if not proposer.appearance.packed:
        batches.append(proposer.deletions(splits.sets))
    pairs = [sorted(map(regions.get, x), key=lambda x: x.size) for x in touching(labels).tolist()]
    if pairs:
        batches.append(proposer.merges(pairs))
    for each in batches:
        evidence = np.stack([x[each.possible] for x in each.evidence.values()], -1, dtype="f4")
        yield Examples(
            odds.model_name(each.kind, proposer.appearance.packed),
            list(each.evidence),
            evidence,
            _rightness(each, truth)[each.possible],
            np.nonzero(each.possible)[0],
            # An image of many objects counts for more than one of few, but not in proportion.
            (50 / (len(regions) + 20)) ** 0.5,
            result.method == "proofread",
        )


def _rightness(edits: Candidates, truth: Ints) -> Floats:
    """Judge edits by the true objects that they find, at an IoU above one half."""
    sets, sizes = edits.sets, np.bincount(truth.ravel())
    pairs, pair = np.unique(
        sets.spread(np.arange(len(sets))) * len(sizes) + sets.read(truth), return_inverse=True
    )
    owner, label = np.divmod(pairs, len(sizes))
    starts = np.searchsorted(owner, np.arange(len(sets)))

    def per_set(reduce: np.ufunc, values: Array) -> Array:
        return reduce.reduceat(values, starts, axis=1).T

    def best_iou(shared: Floats) -> Floats:
        labelled = shared * (label != 0)
        size = per_set(np.add, labelled if sets.appearance.packed else shared).T[:, owner]
        return per_set(np.maximum, labelled / np.maximum(size + sizes[label] - shared, 1))

    whole = np.bincount(pair)[None]
    part = np.array(
        [np.bincount(pair, edits.sides >> x & 1) for x in range(edits.possible.shape[1])]
    )
    ious = [best_iou(shared) for shared in (part, whole - part, whole)]
    found, fit = [1 * (x > 0.5) for x in ious], [np.clip((x - 0.4) / 0.3, 0, 1) for x in ious]
    gain = found[0] + found[1] - found[2]
    if edits.kind == "add":
        return fit[0]
    if edits.kind == "split":
        return (gain > 0) * np.clip(fit[0] + fit[1] - fit[2], 0, 1)
    if edits.kind == "delete":
        return (1 - found[0]) * (per_set(np.add, part * (label == 0)) > 0.6 * per_set(np.add, part))
    largest = [x * (label != 0) for x in (part, whole - part)]
    most = [(x > 0) & (x == per_set(np.maximum, x).T[:, owner]) for x in largest]
    return 1.0 * (gain <= 0) * per_set(np.logical_or, most[0] & most[1])


class _Loss:
    """How badly some log odds fit the examples.

    The edits of one place compete with each other and with doing nothing. Any right one may win,
    so a model learns from the cut that shows the error best, and not from lucky ones.
    """

    def __init__(self, rows: list[Examples]) -> None:
        right = np.concatenate([row.right for row in rows])
        sizes = [np.unique(row.place, return_counts=True)[1] for row in rows]
        image, size = np.repeat(np.arange(len(rows)), list(map(len, sizes))), np.concatenate(sizes)
        weight, spoilt = np.array([(row.weight, row.spoilt) for row in rows])[image].T
        self._place, self._starts = np.repeat(np.arange(len(size)), size), np.cumsum(size) - size
        self._weight = weight * _SPOILT_WEIGHT**spoilt
        self.image, self.spoilt = image[self._place], spoilt[self._place]
        best = np.maximum.reduceat(right, self._starts)
        self._needed = np.minimum(2 * best, 1)
        self._merit = ((right + 1e-9) / (best[self._place] + 1e-9)) ** 2

    def __call__(self, score: Floats) -> tuple[float, Floats, Floats]:
        """Return the loss, and for each edit its slope and roughly its curvature."""
        each, place, weight = np.exp(score.clip(-200, 200)), self._place, self._weight
        total = 1 + np.add.reduceat(each, self._starts)
        good = np.add.reduceat(each * self._merit, self._starts)
        expected = each * (weight / total)[place]
        error = expected - each * self._merit * (weight * self._needed / good)[place]
        value = weight @ (np.log(total) - self._needed * np.log(good))
        return value, error, expected * (1 / total + 0.05)[place]


def fit(rows: list[Examples]) -> Model:
    """Fit one model, with an offset for each image, as the user's answers will find."""
    rows = [row for row in rows if len(row.right)]
    loss, values = _Loss(rows), np.concatenate([row.evidence for row in rows])
    mean, spread = values.mean(axis=0), values.std(axis=0) + 0.01
    inputs = (values - mean) / spread
    ridge = np.r_[[_RIDGE] * len(mean), [_OFFSET_RIDGE] * len(rows), 0.01, 0.1]

    def scores(solution: Floats) -> Floats:
        slopes, offsets, (constant, shift) = np.split(solution, [len(mean), -2])
        return inputs @ slopes.astype("f4") + constant + offsets[loss.image] + shift * loss.spoilt

    def penalized(solution: Floats) -> tuple[float, Floats]:
        value, error, _ = loss(scores(solution))
        offsets = np.r_[np.bincount(loss.image, error), error.sum(), error @ loss.spoilt]
        gradient = np.r_[error.astype("f4") @ inputs, offsets]
        return value + ridge @ solution**2 / 2, gradient + ridge * solution

    start, options = np.r_[np.zeros(len(ridge) - 2), -6, 0], {"maxiter": 100}
    found = optimize.minimize(penalized, start, jac=True, method="L-BFGS-B", options=options).x
    slopes = found[: len(mean)] / spread
    named = dict(zip(rows[0].names, _rounded(slopes), strict=True))
    model = Model(_rounded(found[-2] - mean @ slopes), named)
    return _boosted(model, loss, values, scores(found)) if rows[0].model == _BOOSTED else model


def _boosted(model: Model, loss: _Loss, values: Floats, score: Floats) -> Model:
    """Add trees one at a time, each a Newton step from the `score` so far (Friedman, 2001)."""
    # Thresholds are spread over the edits that are still in doubt, and not over the hopeless ones.
    shares = np.arange(1, _THRESHOLDS + 1) / (_THRESHOLDS + 1)
    edges = np.quantile(values[score > -6], shares, axis=0).T.astype(float).round(3)
    bins = [np.searchsorted(own, column) for own, column in zip(edges, values.T, strict=True)]
    rng, trees = np.random.default_rng(0), []
    for _ in range(_TREES):
        (_, error, curvature), leaf, forks = loss(score), np.zeros(len(score), int), []
        for bit in range(_DEPTH):
            tried = rng.permutation(len(bins))[: int(_TRIED * len(bins))]
            gains = np.array([_gains(leaf, bins[x], error, curvature) for x in tried])
            at, edge = np.unravel_index(gains.argmax(), gains.shape)
            leaf |= (bins[tried[at]] > edge) << bit
            forks.append((int(tried[at]), float(edges[tried[at], edge])))
        error, curvature = (np.bincount(leaf, x, 2**_DEPTH) for x in (error, curvature))
        step = -_RATE * error / (curvature + _LEAF_RIDGE)
        score = score + step[leaf]
        trees.append((*zip(*forks, strict=True), _rounded(step)))
    features, thresholds, leaves = zip(*trees, strict=True)
    return replace(model, features=features, thresholds=thresholds, leaves=leaves)


def _gains(leaf: Ints, bins: Ints, error: Floats, curvature: Floats) -> Floats:
    """Return how much the loss would fall if every leaf forked at each threshold of one feature."""
    cell, shape = leaf * (_THRESHOLDS + 1) + bins, (2**_DEPTH, _THRESHOLDS + 1)
    sums = [np.bincount(cell, x, np.prod(shape)).reshape(shape) for x in (error, curvature)]
    below = np.cumsum(sums, axis=-1)
    sides = below[..., :-1], below[..., -1:] - below[..., :-1]
    return np.sum([x**2 / (y + _LEAF_RIDGE) for x, y in sides], axis=(0, 1))


def _rounded(values: Floats) -> Any:
    return np.round(values, 3).tolist()


def fit_all(rows: list[Examples]) -> dict[str, Model]:
    names = sorted({row.model for row in rows})
    return {name: fit([row for row in rows if row.model == name]) for name in names}


def write(models: dict[str, Model]) -> None:
    text = json.dumps({name: asdict(model) for name, model in models.items()}, indent=2)
    text = re.sub(r"\[[^][]*\]", lambda row: json.dumps(json.loads(row[0])), text)  # a tree a line
    Path(odds.__file__).with_name("weights.json").write_text(text + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of labelled images")
    data = parser.parse_args().data
    rows: list[Examples] = []
    for pattern, (preset, weight) in SETS.items():
        for path in sorted(data.glob(f"{pattern}.image.tif")):
            rows += [x._replace(weight=weight * x.weight) for x in examples(path, preset)]
    write(fit_all(rows))


if __name__ == "__main__":
    main()
