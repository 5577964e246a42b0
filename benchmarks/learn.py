"""Learned capacities beside scikit-image's trainable segmentation, and a watershed on their maps.

Without `--data`, it times the sample. With it, it also scores six sources, in 15 minutes.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import skimage
import tifffile
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier

import napari_gomoryhu as gh
from napari_gomoryhu.arrays import Array, Bools, Ints

from .harness import Row, race

SOURCES = (
    *("tissue_nuclei/gut", "unstained/phase_HeLa", "unstained/bacteria"),
    *("histology/monuseg", "cells/ccdb", "unstained/brightfield"),
)
# The first three sources also give the curve. Its first two points take a quarter of the steps.
CURVE, OBJECTS, FEW_STEPS, SCORED = 3, (5, 15, 60), 750, 6
FOREST = "scikit-image's trainable segmentation"
FOREST_PIXELS = 40_000

Pairs = Sequence[tuple[Array, Ints]]


def rows(data: Path | None) -> Iterator[Row]:
    image = gh.sample("nuclei").pixels
    pairs = [(image, gh.segment(image[..., 0], "nuclei").labels())]
    known = [box(pairs[0][1], 60)]
    start = time.perf_counter()
    model = taught(pairs, known)
    yield Row("Learn 60 nuclei, default steps", time.perf_counter() - start)
    yield race(
        "Segment 520 x 696",
        partial(labels_of, model, image),
        FOREST,
        partial(forest(pairs, known), image),
    )
    if data:
        yield from scores(data)


def scores(data: Path) -> Iterator[Row]:
    means, watersheds = [], []
    for number, name in enumerate(SOURCES):
        pairs = [labelled(path) for path in sorted(data.glob(f"lab/{name}*.image.tif"))]
        shown = 2 if len(pairs) < 6 else 3
        examples, others = pairs[:shown], pairs[shown:][:SCORED]
        for count in OBJECTS if number < CURVE else OBJECTS[-1:]:
            some = examples[: min(count // 5, shown)]
            known = [box(truth, count // len(some)) for _, truth in some]
            model = taught(some, known, **({} if count == OBJECTS[-1] else {"steps": FEW_STEPS}))
            ours, peer = (
                mean_f1(x, others) for x in (partial(labels_of, model), forest(some, known))
            )
            yield Row(f"F1, {name}, {count} objects", ours, "", FOREST, peer)
        means.append((ours, peer))
        watersheds.append(watershed_scores(model, others))
    ours, peer = np.mean(means, axis=0)
    yield Row("Mean F1, 60 objects", ours, "", FOREST, peer)
    # The watershed is favoured: it is tuned on the scored images themselves.
    for tuning, best in (
        ("one setting for all sources", np.mean(watersheds, axis=0).max()),
        ("the best setting for each", np.max(watersheds, axis=1).mean()),
    ):
        yield Row("The same", ours, "", f"a watershed on the same maps, {tuning}", best)


def labelled(path: Path) -> tuple[Array, Ints]:
    """Return an image with its channels last, and its truth."""
    truth = tifffile.imread(path.with_name(path.name.replace(".image.", ".truth.")))
    return tifffile.imread(path).reshape(*truth.shape, -1), truth


def box(truth: Ints, count: int) -> Bools:
    """Return a square of ordinary crowding that holds the centres of `count` objects."""
    centres = np.array(ndimage.center_of_mass(truth > 0, truth, np.unique(truth)[1:]))
    distances = np.sort(np.abs(centres[:, None] - centres).max(axis=-1), axis=1)
    reach = distances[:, min(count, len(centres)) - 1]
    chosen = reach.argsort()[len(reach) // 2]
    offsets = np.moveaxis(np.indices(truth.shape), 0, -1) - centres[chosen]
    return np.abs(offsets).max(axis=-1) <= reach[chosen] + 4


def taught(pairs: Pairs, known: Sequence[Bools], **settings: Any) -> gh.Model:
    images, truths = zip(*pairs, strict=True)
    return gh.learn(images, truths, known=known, channel_axis=-1, **settings)


def labels_of(model: gh.Model, image: Array) -> Ints:
    return gh.segment(image, model=model, channel_axis=-1).labels()


def mean_f1(method: Callable[[Array], Ints], pairs: Pairs) -> float:
    return float(np.mean([gh.compare(method(x), truth)["object_f1"] for x, truth in pairs]))


def forest(pairs: Pairs, known: Sequence[Bools]) -> Callable[[Array], Ints]:
    """Classify background, interior and outline as in scikit-image's gallery, then flood."""

    def features(image: Array) -> Array:
        low, high = np.percentile(image, [1, 99.8], axis=(0, 1))
        scaled = ((image - low) / (high - low)).astype(np.float32)
        return skimage.feature.multiscale_basic_features(scaled, sigma_min=1, channel_axis=-1)

    samples, classes, sizes = [], [], []
    for (image, truth), inside in zip(pairs, known, strict=True):
        outline = ndimage.minimum_filter(truth, 5) != ndimage.maximum_filter(truth, 5)
        samples.append(features(image)[inside])
        classes.append(np.where(truth > 0, 2 + outline, 1)[inside])
        sizes += np.unique(truth[inside], return_counts=True)[1][1:].tolist()
    chosen = np.random.default_rng(0).permutation(sum(map(len, classes)))[:FOREST_PIXELS]
    classifier = skimage.future.fit_segmenter(
        np.concatenate(classes)[chosen],
        np.concatenate(samples)[chosen],
        RandomForestClassifier(50, max_depth=10, max_samples=0.25, n_jobs=-1, random_state=0),
    )

    def segment(image: Array) -> Ints:
        values = features(image)
        chances = classifier.predict_proba(values.reshape(-1, values.shape[-1]))
        background, interior, _ = chances.T.reshape(3, *image.shape[:-1])
        interior = ndimage.gaussian_filter(interior, 1)
        return flood(interior, 0.5, background < 0.5, np.median(sizes) / 5)

    return segment


def flood(height: Array, level: float, mask: Bools, least: float) -> Ints:
    seeds, _ = ndimage.label((height > level) & mask)
    labels = skimage.segmentation.watershed(-height, seeds, mask=mask)
    return labels * (np.bincount(labels.ravel()) >= least)[labels]


def watershed_scores(model: gh.Model, pairs: Pairs) -> Array:
    """Return the mean F1 for each of some levels of the seeds and least sizes."""
    table = []
    for image, truth in pairs:
        _, frame = next(gh.Scan.of(image, channel_axis=-1).frames())
        foreground, core, depth = model.recipe(frame, gh.Settings()).maps(frame)
        tried = product((0.15, 0.25, 0.35, 0.45, 0.6), (0.3, 0.8))
        found = (
            flood(core * depth, x, foreground > 0.4, n * model.view.radius**2) for x, n in tried
        )
        table.append([gh.compare(labels, truth)["object_f1"] for labels in found])
    return np.mean(table, axis=0)
