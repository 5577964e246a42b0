"""Read an image file as a `Scan`, and other files as maps on its grid."""

import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..scan import Scan
from .formats import IMAGE_SUFFIXES, format_name, load_format, slices
from .formats.stored import Stored, loaded, require_series
from .grids import channels_on_grid
from .paths import PathLike, reading, require_suffix, stem_of, suffix_of
from .scans import at_level, believable, to_scan

_KIND = "an image of the kind that its name says"
_DATA_SUFFIXES = (".raw", ".zraw", ".lifext")


def read(
    path: PathLike | Sequence[PathLike],
    *,
    series: int | str | None = None,
    level: int = 0,
    axes: str | None = None,
    lazy: bool | None = None,
) -> Scan:
    """Read an image with its axes, channel names, voxel size and orientation.

    Parameters
    ----------
    path
        A TIFF, OME-Zarr, ND2, CZI, LIF, NIfTI, DICOM, NRRD, MHA, MGZ, MRC, PNG, JPEG or NumPy
        file; a folder of DICOM files or of numbered slices; or a list of these, to be taken as
        the channels of one image.
    series
        The number or name of the image to take from a file of several, such as a stage position
        or `"A/1/0"` of a plate. By default the first, with a warning.
    level
        The resolution to take from a pyramid. 0 is the finest.
    axes
        A letter of T, C, Z, Y or X for each of the file's axes, in place of its own names.
    lazy
        Leave the pixels on disk, behind a Dask array, if the format allows that. By default, if
        they are too large for memory.

    Returns
    -------
    Scan
        What every method takes.
    """
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    if not paths:
        raise ValueError("The list of files is empty.")
    files = [read_stored(each, series or 0, lazy, level) for each in paths]
    first, stored = paths[0], files[0]
    scan = to_scan(stored, first, axes)
    notes = [*stored.notes, *_missing_slice_step(stored, scan)]
    if series is None and stored.series_count > 1:
        notes.append(
            f"holds {stored.series_count} series. Using the first; "
            f"choose another with series 0 to {stored.series_count - 1}."
        )
    for note in notes:
        warnings.warn(f"{first} {note}", stacklevel=2)
    return _with_other_channels(scan, paths, files) if len(paths) > 1 else scan


def read_map(path: PathLike, scan: Scan) -> Any:
    """Read a mask, seeds or other map that must lie on the grid of an image.

    Parameters
    ----------
    path
        Any file that `read` takes. A palette's indices are the values here, and a map without a
        time axis serves all times. It is refused if its shape, voxel size or position differs.
    scan
        The image.

    Returns
    -------
    array
        The values, of shape `scan.shape`.
    """
    stored = read_stored(path)
    if suffix_of(path) in (".jpg", ".jpeg"):
        stored = replace(stored, pixels=_without_ringing(stored.pixels))
    first, *others = channels_on_grid(stored, path, scan)
    if not all((other == first).all() for other in others):
        raise ValueError(f"{path}: a map needs one value per pixel, but its channels differ.")
    return first


def series_names(path: PathLike) -> list[str]:
    """List the images in a file, without reading their pixels.

    Parameters
    ----------
    path
        Any file or folder that `read` takes.

    Returns
    -------
    list of str
        A name for each `series`, which is empty if the file gives none. Most files have one.
    """
    reader = _reader(path := Path(path))
    with reading(path, _KIND):
        return reader.series_names(path) if hasattr(reader, "series_names") else [""]


def is_image(path: PathLike) -> bool:
    """Tell whether a file is of a known format, or a folder is a Zarr store or DICOM series."""
    return format_name(path) is not None


def is_companion(path: PathLike) -> bool:
    """Tell whether a file only serves another, so that reading the other covers it."""
    if suffix_of(path) in (".ome", *_DATA_SUFFIXES):
        return True
    try:
        return format_name(path) == "tiff" and load_format("tiff").is_companion(Path(path))
    except Exception:  # reading it will say what is wrong
        return False


def read_stored(
    path: PathLike, series: int | str = 0, lazy: bool | None = None, level: int = 0
) -> Stored:
    """Read a file's array, without deciding what its unnamed axes are."""
    reader = _reader(path := Path(path))
    if isinstance(series, str):
        if series not in (names := series_names(path)):
            raise ValueError(
                f"{path}: there is no series {series!r} among {', '.join(names[:20])}."
            )
        series = names.index(series)
    with reading(path, _KIND):
        if not hasattr(reader, "series_names"):
            require_series(series, 1)
        stored = believable(reader.read(path, series, True if level else lazy))
        if level:
            stored = at_level(stored, level)
    pixels = loaded(stored.pixels, lazy) if level else stored.pixels
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    return replace(stored, pixels=pixels, source=replace(stored.source, series=series))


def _without_ringing(pixels: Any) -> Any:
    """JPEG scatters faint values round a black and white mask, which would count as inside it."""
    is_binary = np.mean((pixels < 32) | (pixels >= 224)) > 0.99 and pixels.max() == 255
    return np.where(pixels < 128, 0, 255).astype(np.uint8) if is_binary else pixels


def _reader(path: Path) -> Any:
    with reading(path, _KIND):
        if name := format_name(path):
            return load_format(name)
        if path.is_dir():
            return slices if slices.files_in(path) else load_format("dicom")  # in folders below
    return require_suffix(path, IMAGE_SUFFIXES, "an image")


def _missing_slice_step(stored: Stored, scan: Scan) -> list[str]:
    geometry = scan.geometry
    if not geometry.unit or scan.lengths.get("Z", 1) == 1 or "Z" in stored.steps:
        return []
    return [
        "states its pixel size, but no Z step. Unless you give the spacing, "
        f"it is taken as {geometry.step_along['Z']:g} {geometry.unit}."
    ]


def _with_other_channels(scan: Scan, paths: Sequence[PathLike], files: Sequence[Stored]) -> Scan:
    """Add the later files' channels. Unnamed ones are named by how their files' names differ."""
    channels = [list(np.moveaxis(scan.pixels, -1, 0))]
    channels += [channels_on_grid(f, p, scan) for f, p in zip(files[1:], paths[1:], strict=True)]
    names: list[str] = []
    differences = distinctive_words([stem_of(path) for path in paths])
    for stored, own, name in zip(files, channels, differences, strict=True):
        stated = len(stored.channel_names) == len(own) and all(stored.channel_names)
        names += stored.channel_names if stated else [name] * len(own)
    inputs = tuple(str(Path(path).resolve()) for path in paths)
    inputs += tuple(name for stored in files for name in stored.source.inputs)
    geometry = replace(scan.geometry, source=replace(scan.geometry.source, inputs=inputs))
    pixels = np.stack([channel for own in channels for channel in own], axis=-1)
    return Scan.of(Scan(pixels, geometry), channel_names=names)


def distinctive_words(names: Sequence[str]) -> list[str]:
    """Drop the words that all names share: `A01_DAPI` and `A01_GFP` give `DAPI` and `GFP`."""
    words = [re.findall(r"[^\s_.-]+", name) for name in names]
    return ["_".join(w for w in own if not all(w in other for other in words)) for own in words]
