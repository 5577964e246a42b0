"""Fit the weights by which doubts are ranked, on labelled images.

`python -m benchmarks review` scores images that are left out here. A preset makes few errors, so
each image is also used shrunk, and with errors put in, which stands for other tools' labels.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
from scipy import optimize
from skimage.transform import resize

import napari_gomoryhu as gh
from napari_gomoryhu.arrays import Array, Floats, Ints
from napari_gomoryhu.review import odds
from napari_gomoryhu.review.candidates import Candidates, Proposer
from napari_gomoryhu.review.proposals import TreeCuts
from napari_gomoryhu.review.table import regions_in, touching
from napari_gomoryhu.settings.segment import Preset

# Each set's preset and weight. A set counts less if its labels leave many objects out, or if the
# preset makes so many errors there that they would drown the rest.
SETS: dict[str, tuple[Preset, float]] = {
    "lab/fluorescence/dsb*": ("nuclei", 1),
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
        image, truth = resize(image, shape), resize(truth, shape, 0, anti_aliasing=False)
        yield from _examples(gh.segment(image, preset, **layout), truth)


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


def fit(rows: list[Examples]) -> dict[str, float]:
    """Fit one logistic regression, with an offset for each image, as the user's answers will find.

    The edits of one place compete with each other and with doing nothing. Any right one may win,
    so the model learns from the cut that shows the error best, and not from lucky ones.
    """
    rows = [row for row in rows if len(row.right)]
    values, right = (np.concatenate(x) for x in zip(*(row[2:4] for row in rows), strict=True))
    mean, spread = values.mean(axis=0), values.std(axis=0) + 0.01
    inputs = (values - mean) / spread
    sizes = [np.unique(row.place, return_counts=True)[1] for row in rows]
    image, size = np.repeat(np.arange(len(rows)), list(map(len, sizes))), np.concatenate(sizes)
    weight, spoilt = np.array([(row.weight, row.spoilt) for row in rows])[image].T
    weight *= _SPOILT_WEIGHT**spoilt
    place, starts = np.repeat(np.arange(len(size)), size), np.cumsum(size) - size
    best = np.maximum.reduceat(right, starts)
    needed, merit = np.minimum(2 * best, 1), ((right + 1e-9) / (best[place] + 1e-9)) ** 2
    ridge = np.r_[[_RIDGE] * len(mean), [_OFFSET_RIDGE] * len(rows), 0.01, 0.1]

    def loss(solution: Floats) -> tuple[float, Floats]:
        slopes, offsets, (constant, shift) = np.split(solution, [len(mean), -2])
        score = inputs @ slopes.astype("f4") + (constant + offsets[image] + shift * spoilt)[place]
        each = np.exp(score.clip(-200, 200))
        total, good = 1 + np.add.reduceat(each, starts), np.add.reduceat(each * merit, starts)
        value = weight @ (np.log(total) - needed * np.log(good)) + ridge @ solution**2 / 2
        error = each * ((weight / total)[place] - merit * (weight * needed / good)[place])
        of_place = np.add.reduceat(error, starts)
        offsets = np.r_[np.bincount(image, of_place), of_place.sum(), of_place @ spoilt]
        return value, np.r_[error.astype("f4") @ inputs, offsets] + ridge * solution

    start = np.r_[np.zeros(len(ridge) - 2), -6, 0]
    found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100}).x
    slopes = found[: len(mean)] / spread
    model = {"constant": found[-2] - mean @ slopes} | dict(zip(rows[0].names, slopes, strict=True))
    return {name: round(float(value), 3) for name, value in model.items()}


def fit_all(rows: list[Examples]) -> dict[str, dict[str, float]]:
    names = sorted({row.model for row in rows})
    return {name: fit([row for row in rows if row.model == name]) for name in names}


def write(models: dict[str, dict[str, float]]) -> None:
    Path(odds.__file__).with_name("weights.json").write_text(json.dumps(models, indent=2) + "\n")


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
