"""The inputs: each image in a small and a large size."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import nibabel
import numpy as np
import skimage
from scipy import ndimage

import napari_gomoryhu as gh
from napari_gomoryhu.arrays import Array

from .. import inputs

FIELDS = 8
_HEAD = "mri3d/ms_long12_raw_t1.image.nii.gz"


@dataclass
class Case:
    """One input, as arrays and as files in a folder of its own."""

    pixels: Array
    preset: str
    folder: Path

    def __post_init__(self) -> None:
        self.file = "in.nii.gz" if self.preset == "mri" else "in.tif"
        self.truth = (self.pixels > self.pixels.mean()).astype(np.uint8)
        self.seeds = np.zeros_like(self.truth)
        self.seeds.flat[::997] = 1 + self.truth.flat[::997]
        self.folder.mkdir()
        for name, values in ("in", self.pixels), ("truth", self.truth), ("seeds", self.seeds):
            inputs.write(self.folder / self.file.replace("in", name, 1), values)

    @cached_property
    def scan(self) -> gh.Scan:
        return gh.read(self.folder / self.file)

    @cached_property
    def result(self) -> gh.Segmentation:
        result = gh.segment(self.scan, self.preset)
        result.save(self.folder / "in.gomoryhu")
        return result

    @cached_property
    def model(self) -> gh.Model:
        _model().save(self.folder / "in.gomoryhu-model")
        return _model()

    @cached_property
    def plate(self) -> Path:
        (plate := self.folder / "plate").mkdir()
        for field in range(FIELDS):
            inputs.write(plate / f"{field}.tif", self.pixels)
        return plate

    @cached_property
    def points(self) -> Array:
        """One in fifty of the bright pixels."""
        points = np.random.default_rng(0).permutation(np.argwhere(self.truth))[::50]
        np.savetxt(self.folder / "in.csv", points, "%d", ",", header="y,x", comments="")
        return points.astype(float)

    @cached_property
    def largest(self) -> int:
        table = self.result.measure()
        return int(table["label"][table["pixels"].argmax()])

    @cached_property
    def brightest(self) -> tuple[int, ...]:
        """In a FLAIR scan this is a point in a lesion."""
        smooth = ndimage.uniform_filter(self.pixels.astype(np.float32))
        return tuple(map(int, np.unravel_index(smooth.argmax(), smooth.shape)))


@cache
def _model() -> gh.Model:
    """Briefly trained, as only its use is timed. The topic `learn` times the training."""
    coins = skimage.data.coins()
    return gh.learn(coins, gh.segment(coins, "nuclei").labels(), steps=60)


def _planes(image: Callable[[], Array]) -> Callable[[bool], Array]:
    return lambda large: inputs.mirrored(image(), (2048 if large else 512,) * 2)


def _two_stains() -> Array:
    """The nuclei sample in blue, with a made-up cytoplasm in red."""
    blue = skimage.exposure.rescale_intensity(inputs.nuclei(512, 512), out_range=np.uint8)
    red = ndimage.gaussian_filter(ndimage.maximum_filter(blue, 13), 3)
    return np.dstack([red, np.zeros_like(red), blue])


SOURCES: dict[str, tuple[str, Callable[[bool], Array]]] = {
    "moon": ("general", _planes(skimage.data.moon)),
    "coins": ("nuclei", _planes(skimage.data.coins)),
    "two stains": ("cells", _planes(_two_stains)),
    "gravel": ("membranes", _planes(skimage.data.gravel)),
    "brain": ("mri", lambda large: inputs.brain()[(slice(None, None, 1 if large else 3),) * 3]),
}


def make_case(source: str, large: bool, folder: Path, data: Path | None) -> Case:
    """`source` is one of `SOURCES`, or "head" for a raw scan from the folder `data`."""
    if source != "head":
        preset, make = SOURCES[source]
        return Case(make(large), preset, folder)
    head = nibabel.load(data / _HEAD).slicer[(slice(None, None, 1 if large else 2),) * 3]
    case = Case(head.get_fdata(dtype=np.float32).T, "mri", folder)
    head.to_filename(folder / case.file)  # with its voxel size
    return case
