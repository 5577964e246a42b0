"""The scores of `compare`, and the baselines."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import skimage
from scipy import ndimage

import napari_gomoryhu as gh
from napari_gomoryhu.arrays import Ints

from . import inputs
from .harness import Row, race, seconds


def cells(count: int, seed: int = 0, side: int = 2048) -> Ints:
    """Label each pixel by the nearest of `count` random points."""
    seeds = np.zeros((side, side), np.int32)
    seeds.flat[np.random.default_rng(seed).choice(seeds.size, count, False)] = np.arange(count) + 1
    nearest = ndimage.distance_transform_edt(seeds == 0, None, False, True)
    return seeds[tuple(nearest)]


def rows(data: Path | None) -> Iterator[Row]:
    for count in (1_000, 100_000):
        pair = cells(count), cells(count, seed=1)
        yield race(
            f"All seven scores of {count:,} regions, 2048 x 2048",
            lambda pair=pair: gh.compare(*pair),
            "scikit-image's two",
            lambda pair=pair: (
                skimage.metrics.adapted_rand_error(*pair),
                skimage.metrics.variation_of_information(*pair),
            ),
        )
    image = inputs.photograph(2048)
    for classes, peer in (
        (2, lambda: image > skimage.filters.threshold_otsu(image)),
        (5, lambda: np.digitize(image, skimage.filters.threshold_multiotsu(image, 5))),
    ):
        what = f"Otsu, {classes} classes, 2048 x 2048"
        yield race(what, partial(gh.otsu, image, classes), "scikit-image", peer)
    yield Row("Fuzzy C-means, 3 classes, 2048 x 2048", seconds(lambda: gh.fuzzy_cmeans(image, 3)))
    yield race(
        "Marr-Hildreth, 2048 x 2048",
        lambda: gh.marr_hildreth(image),
        "SciPy and scikit-image",
        lambda: skimage.measure.label(1 + (ndimage.gaussian_laplace(image, 3, np.float32) < 0)),
    )
