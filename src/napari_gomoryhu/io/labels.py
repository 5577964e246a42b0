"""Write labels on the grid of the image that they came from."""

from typing import Any

import numpy as np

from ..scan import Geometry, Scan
from .formats import LABEL_SUFFIXES, format_of
from .paths import PathLike, require_suffix, writing


def write_labels(
    path: PathLike, labels: Any, geometry: Geometry | None = None, *, overwrite: bool = False
) -> None:
    """Write a label image as TIFF, NIfTI, OME-Zarr, PNG or `.npy`, in the least dtype that fits.

    Parameters
    ----------
    labels
        Whole numbers. A Dask array is streamed, except into NIfTI and PNG. An int32 one keeps
        its dtype in OME-Zarr.
    geometry
        That of the image, as in `read(...).geometry`. The file takes its affine or calibration.
    overwrite
        Replace an existing file. The image's own file is never replaced.
    """
    suffix = require_suffix(path, LABEL_SUFFIXES, "a label image")
    plain = Scan.of(labels, axes=geometry.axes if geometry else None)
    labels, geometry = whole_numbers(plain.pixels[..., 0]), geometry or plain.geometry
    with writing(path, overwrite, geometry.source.get("inputs", ())) as draft:
        # Finding the range of lazy labels computes them all, and Zarr compresses the spare bytes.
        if not (suffix == ".zarr" and plain.is_lazy and labels.dtype == np.int32):
            labels = labels.astype(_least_dtype(labels), copy=False)
        format_of(suffix).write(draft, labels, geometry)


def whole_numbers(labels: Any) -> Any:
    if labels.dtype.kind not in "bui":
        raise ValueError(f"Labels must be whole numbers, not {labels.dtype}.")
    return labels


def _least_dtype(labels: Any) -> np.dtype[Any]:
    low, high = np.asarray(np.stack([labels.min(), labels.max()])).tolist()
    for dtype in (np.uint8, np.uint16, np.uint32, np.int32):
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return np.dtype(dtype)
    raise ValueError(f"Labels must fit in 32 bits, but these run from {low:,} to {high:,}.")
