"""Real images that come with the package or with scikit-image, tiled up to any size."""

from collections.abc import Sequence
from pathlib import Path

import nibabel
import numpy as np
import skimage
import tifffile

from napari_gomoryhu.arrays import Array
from napari_gomoryhu.io.samples import sample


def mirrored(image: Array, shape: Sequence[int]) -> Array:
    """Crop an image, or extend it by reflection, along its leading axes."""
    padding = [(0, max(want - have, 0)) for want, have in zip(shape, image.shape, strict=False)]
    padded = np.pad(image, padding + [(0, 0)] * (image.ndim - len(shape)), mode="symmetric")
    return np.ascontiguousarray(padded[tuple(map(slice, shape))])


def photograph(side: int = 512) -> Array:
    return mirrored(skimage.data.camera(), (side, side))


def colour(side: int = 512) -> Array:
    return mirrored(skimage.data.astronaut(), (side, side))


def nuclei(*shape: int) -> Array:
    return mirrored(sample("nuclei" if len(shape) == 2 else "nuclei3d").pixels[..., 0], shape)


def brain() -> Array:
    """A whole FLAIR volume on the 1 mm MNI grid."""
    volume = sample("flair").pixels[..., 0]
    missing = np.maximum(np.subtract((182, 218, 182), volume.shape), 0)
    return np.pad(volume, [(n // 2, n - n // 2) for n in missing])


def write(path: Path, image: Array) -> None:
    """Write a compressed TIFF or a NIfTI file, by the name's ending."""
    if path.suffix == ".tif":
        tifffile.imwrite(path, image, compression="zlib")
    else:
        nibabel.Nifti1Image(image.T, np.eye(4)).to_filename(path)  # its first axis is X
