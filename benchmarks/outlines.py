"""Contours and surfaces of regions."""

from collections.abc import Iterator
from pathlib import Path

import rasterio.features
import skimage

from napari_gomoryhu.measurement.contours import trace
from napari_gomoryhu.measurement.meshes import mesh

from . import inputs
from .harness import Row, race
from .scores import cells


def rows(data: Path | None) -> Iterator[Row]:
    for count in (1_000, 100_000):
        labels = cells(count)
        yield race(
            f"Contours of {count:,} regions, 2048 x 2048",
            lambda labels=labels: trace(labels),
            "GDAL polygonize",
            lambda labels=labels: list(rasterio.features.shapes(labels)),
        )
    volume = inputs.brain()
    tissue = volume > skimage.filters.threshold_otsu(volume)
    yield race(
        "Surface of a whole brain",
        lambda: mesh(tissue, 1),
        "scikit-image marching cubes, uncropped",
        lambda: skimage.measure.marching_cubes(tissue, 0.5),
    )
