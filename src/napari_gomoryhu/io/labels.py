"""Write labels on the grid of the image that they came from."""

from functools import partial
from typing import Any

import numpy as np

from ..arrays import Ints
from ..scan import Geometry, Scan
from .formats import FORMATS, LABEL_SUFFIXES, load_format
from .paths import PathLike, inputs_of, require_suffix, stores_behind, writing


def write_labels(
    path: PathLike,
    labels: Any,
    geometry: Geometry | None = None,
    *,
    largest: int | None = None,
    overwrite: bool = False,
) -> None:
    """Write a label image on the grid of its image, in the least dtype that fits.

    Parameters
    ----------
    path
        Ends in `.tif`, `.zarr`, `.nii.gz`, `.nrrd`, `.mha`, `.mgz`, `.mrc`, `.png` or `.npy`.
    labels
        Whole numbers. A Dask array is streamed into TIFF, Zarr and `.npy`.
    geometry
        That of the image, as in `read(...).geometry`. The file takes its affine or calibration.
    largest
        A bound on labels that run from 0. Without it, lazy ones are computed twice: first for
        their range.
    overwrite
        Replace an existing file. The image's own file is never replaced.
    """
    suffix = require_suffix(path, LABEL_SUFFIXES, "a label image")
    plain = Scan.of(labels, axes=geometry.axes if geometry else None)
    labels, geometry = require_integers(plain.pixels[..., 0]), geometry or plain.geometry
    inputs = *inputs_of(geometry.source, path), *stores_behind(labels)
    with writing(path, overwrite, inputs) as draft:
        labels = _narrowed(labels, largest)
        load_format(FORMATS[suffix]).write(draft, labels, geometry)


def require_integers(labels: Any) -> Any:
    if labels.dtype.kind not in "bui":
        raise ValueError(f"Labels must be whole numbers, not {labels.dtype}.")
    return labels


def _narrowed(labels: Any, largest: int | None) -> Any:
    ends = np.stack([labels.min(), labels.max()]) if largest is None else [0, largest]
    dtype = _least_dtype(*np.asarray(ends).tolist())
    convert = partial(_converted, dtype)
    if isinstance(labels, np.ndarray):
        return convert(labels)
    return labels.map_blocks(convert, meta=np.empty((0,) * labels.ndim, dtype))


def _converted(dtype: np.dtype[Any], labels: Ints) -> Ints:
    if (
        labels.size
        and not np.iinfo(dtype).min <= labels.min() <= labels.max() <= np.iinfo(dtype).max
    ):
        raise ValueError("Labels must run from 0 to the largest that was stated.")
    return labels.astype(dtype, copy=False)


def _least_dtype(low: int, high: int) -> np.dtype[Any]:
    for dtype in (np.uint8, np.uint16, np.uint32, np.int32):
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return np.dtype(dtype)
    raise ValueError(f"Labels must fit in 32 bits, but these run from {low:,} to {high:,}.")
