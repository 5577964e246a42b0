"""Small files as labs save them, written by the formats' own libraries."""

import nibabel
import numpy as np
import tifffile

SPACING = (2.5, 0.4, 0.3)

SAGITTAL = np.array([[0, 0, 3.0, -20], [-0.8, 0, 0, 11], [0, -1.1, 0, 7], [0, 0, 0, 1]])
OBLIQUE = nibabel.affines.from_matvec(
    nibabel.eulerangles.euler2mat(0.2, -0.3, 0.1) @ np.diag([-0.8, 1.1, 3]), [5, -6, 7]
)


def noise(*shape, dtype=np.uint8, seed=0):
    top = min(np.iinfo(dtype).max, 60_000)
    return np.random.default_rng(seed).integers(0, top, shape).astype(dtype)


def blocks(*shape):
    """Three flat regions, placed so that no flip or transposition leaves them as they were."""
    image = np.full(shape, 20, np.uint8)
    image[..., : shape[-2] // 3, : shape[-1] // 2] = 220
    image[..., shape[-2] // 2 :, -(shape[-1] // 3) :] = 120
    if len(shape) > 2:
        image[-(shape[0] // 3 or 1) :] = 20
    return image


def same_partition(first, second):
    pairs = np.unique(np.c_[np.ravel(first), np.ravel(second)], axis=0)
    return np.shape(first) == np.shape(second) and (
        len(pairs) == len(np.unique(first)) == len(np.unique(second))
    )


def imagej(path, pixels, axes, **options):
    metadata = {"axes": axes, "spacing": SPACING[0], "unit": "micron"}
    metadata |= options.pop("metadata", {})
    resolution = (1 / SPACING[2], 1 / SPACING[1])
    tifffile.imwrite(path, pixels, imagej=True, resolution=resolution, metadata=metadata, **options)
    return path


def ome(path, pixels, axes, **options):
    metadata = {f"PhysicalSize{axis}": size for axis, size in zip("ZYX", SPACING, strict=True)}
    metadata |= {"axes": axes, **options.pop("metadata", {})}
    tifffile.imwrite(path, pixels, ome=True, photometric="minisblack", metadata=metadata, **options)
    return path


def nifti(path, pixels, affine=SAGITTAL, kind=nibabel.Nifti1Image):
    image = kind(pixels, affine)
    image.set_qform(affine, "scanner")
    image.header.set_xyzt_units("mm", "msec")
    image.to_filename(path)
    return path
