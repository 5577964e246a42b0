"""One module per family of files, each with `read` and `write`. They load on first use."""

from importlib import import_module
from types import ModuleType

FORMATS = {
    ".tif": "tiff",
    ".tiff": "tiff",
    ".btf": "tiff",
    ".nii": "nifti",
    ".nii.gz": "nifti",
    ".png": "pictures",
    ".jpg": "pictures",
    ".jpeg": "pictures",
    ".npy": "arrays",
    ".npz": "arrays",
    ".zarr": "ome_zarr",
}
IMAGE_SUFFIXES = tuple(FORMATS)
LABEL_SUFFIXES = (".tif", ".tiff", ".btf", ".nii", ".nii.gz", ".png", ".npy", ".zarr")


def format_of(suffix: str) -> ModuleType:
    return import_module(f"{__name__}.{FORMATS[suffix]}")
