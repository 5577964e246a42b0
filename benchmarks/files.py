"""Reading, writing, saved results, exports and the command line."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import nibabel
import numpy as np
import tifffile

import napari_gomoryhu as gh

from . import inputs
from .harness import Row, command, race, seconds

_BATCH = 24


def rows(data: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from _images(folder)
        yield from _results(folder)
        yield from _commands(folder)


def _images(folder: Path) -> Iterator[Row]:
    tiff, nifti = folder / "field.tif", folder / "brain.nii.gz"
    inputs.write(tiff, inputs.nuclei(2048, 2048))
    inputs.write(nifti, inputs.brain())
    yield race(
        "Read a 2048² TIFF", lambda: gh.read(tiff), "bare tifffile", lambda: tifffile.imread(tiff)
    )
    yield race(
        "Read a brain's NIfTI, testing its checksum",
        lambda: gh.read(nifti),
        "bare nibabel",
        lambda: np.asarray(nibabel.load(nifti).dataobj),
    )
    scan = gh.read(nifti)
    write = partial(gh.write_labels, folder / "labels.nii.gz", scan.pixels[..., 0] // 64)
    yield Row("Write a brain's labels", seconds(partial(write, scan.geometry, overwrite=True)))


def _results(folder: Path) -> Iterator[Row]:
    field = gh.segment(inputs.nuclei(2048, 2048), "nuclei")
    stack = gh.segment(gh.sample("nuclei3d"), "nuclei")
    for what, result, endings in (
        ("2048² nuclei", field, "gomoryhu tif csv geojson nwk linkage overlay.png"),
        ("60 x 128² nuclei", stack, "obj ply stl"),
    ):
        for ending in endings.split():
            export = partial(gh.export, result, folder / f"result.{ending}", overwrite=True)
            yield Row(f"Write {result.k:,} regions of {what} as .{ending}", seconds(export))
    saved = folder / "result.gomoryhu"
    yield Row("Load the 2048² result", seconds(lambda: gh.load(saved)))
    yield Row("Size of the 2048² result with its image", saved.stat().st_size / 1e6, "MB")


def _commands(folder: Path) -> Iterator[Row]:
    (folder / "in").mkdir()
    for index in range(_BATCH):
        tifffile.imwrite(folder / "in" / f"{index}.tif", np.roll(inputs.photograph(), 9 * index, 0))
    for what, arguments in (
        ("`gomoryhu --help`", "--help"),
        ("`gomoryhu segment`, one 512² file", "segment in/0.tif out.tif --overwrite"),
        (f"`gomoryhu segment`, {_BATCH} such files", "segment in out --overwrite"),
    ):
        yield Row(what, seconds(partial(command, arguments, folder)))
