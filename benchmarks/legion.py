"""G-LEGION, beside the labelling of connected parts that it generalises."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import skimage
import tifffile

import napari_gomoryhu as gh

from . import inputs
from .harness import Row, race, seconds


def rows(data: Path | None) -> Iterator[Row]:
    brain, nuclei = inputs.brain(), inputs.nuclei(2048, 2048)
    cases = [
        ("whole brain", brain, 6, 1),
        ("whole brain", brain, 26, 3),
        ("2048 x 2048", nuclei, 4, 1),
    ]
    for name, image, neighbours, connectivity in cases:
        yield race(
            f"G-LEGION, {name}, {neighbours} neighbours",
            partial(gh.legion, image, recruiting=neighbours),
            "skimage.measure.label of four classes",
            partial(skimage.measure.label, gh.otsu(image, 4) - 1, connectivity=connectivity),
        )
    widest = partial(gh.legion, brain, recruiting=124)
    yield Row("G-LEGION, whole brain, 124 neighbours", seconds(widest))
    if data:
        dice = [
            gh.compare(gh.legion(tifffile.imread(path)), tifffile.imread(truth))["dice"]
            for path in data.glob("nuclei2d/*.image.tif")
            for truth in [path.with_name(path.name.replace(".image.", ".truth."))]
        ]
        yield Row(f"G-LEGION, mean Dice of the nuclei in {len(dice)} images", np.mean(dice), "")
