"""The general preset: its speed, and its agreement with the Berkeley segmentations."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import tifffile
from skimage.segmentation import felzenszwalb

import napari_gomoryhu as gh
from napari_gomoryhu.arrays import Array, Floats, Ints

from . import inputs
from .harness import Row, race, seconds

_LEVELS = (2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64)


def berkeley(data: Path | None) -> list[tuple[Array, Ints]]:
    """Return each photograph with its segmentations, one for each person."""
    return [
        (iio.imread(path), tifffile.imread(path.with_name(f"{path.name.split('.')[0]}.truth.tif")))
        for path in (sorted(data.glob("bsds/*.image.*")) if data else ())
    ]


def covering(labels: Ints, truths: Sequence[Ints]) -> float:
    return float(np.mean([gh.compare(labels, truth)["covering"] for truth in truths]))


@cache
def _peer_coverings(data: Path) -> Floats:
    scales = np.geomspace(100, 3000, 10)
    return np.array(
        [
            [covering(felzenszwalb(image, scale, min_size=300), truths) for scale in scales]
            for image, truths in berkeley(data)
        ]
    )


def covering_rows(data: Path | None, method: Callable[..., gh.Segmentation]) -> Iterator[Row]:
    """Score a method untuned and at its best K, beside Felzenszwalb tuned on the same images."""
    scores = []
    for image, truths in berkeley(data):
        result = method(image, channel_axis=-1)
        levels = [None, *(k for k in _LEVELS if k <= result.max_k)]
        own = [covering(result.labels(k), truths) for k in levels]
        scores.append((own[0], max(own)))
    if scores:
        (default, best), peer = np.mean(scores, axis=0), _peer_coverings(data)
        what = f"Covering of {len(scores)} Berkeley images"
        yield Row(f"{what}, default", default, "", "Felzenszwalb, tuned", peer.mean(axis=0).max())
        yield Row(f"{what}, best K", best, "", "Felzenszwalb, per image", peer.max(axis=1).mean())


def rows(data: Path | None) -> Iterator[Row]:
    for name, image, axis in (
        ("Grey, 512 x 512", inputs.photograph(), None),
        ("Colour, 512 x 512", inputs.colour(), -1),
        ("Grey, 2048 x 2048", inputs.photograph(2048), None),
    ):
        yield race(
            name,
            lambda image=image, axis=axis: gh.segment(image, channel_axis=axis).labels(),
            "Felzenszwalb",
            lambda image=image: felzenszwalb(image, scale=100),
        )
    volume, photo = inputs.nuclei(60, 256, 256), inputs.photograph()
    yield Row("Volume, 60 x 256 x 256", seconds(lambda: gh.segment(volume).labels()))
    yield Row("Pixel vertices, 512 x 512", seconds(lambda: gh.segment(photo, vertices="pixels")))
    yield from covering_rows(data, gh.segment)
