"""Find a TIFF's images, and read one of them with its coarser levels."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ....scan import Source
from ....scan.axes import UNNAMED
from ...paths import UnclearFileError
from ..lazy import lazily, mapped
from ..stored import Stored, require_series, stays_on_disk
from . import dialects
from .ome_xml import OmeImage, images_of, metadata_file
from .writer import LABELS_MARK

_ALPHA = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)
_FIRST_PRIVATE_TAG = 2**15
# A slide scanner also photographs the glass and its label, which may name a patient.
_SLIDE_PHOTOS = ("thumbnail", "label", "macro", "map", "overview")


@dataclass(frozen=True)
class _Found:
    tiff: tifffile.TiffFile
    series: tifffile.TiffPageSeries
    count: int
    ome: OmeImage | None = None


def read(path: Path, series: int, lazy: bool | None) -> Stored:
    with _refusing_damage(), _found(path, series) as found:
        tiff, page, ome = found.tiff, found.series.keyframe, found.ome
        _require_complete(found.series)
        on_disk = stays_on_disk(found.series.nbytes, lazy)
        levels = [
            _lazy_level(path, series, index, level) if index or on_disk else level.asarray()
            for index, level in enumerate(found.series.levels)
        ]
        axes = found.series.axes
        if "S" in axes:
            colours = (slice(None),) * axes.index("S") + (slice(_colour_count(tiff, page)),)
            levels = [level[colours] for level in levels]
        steps, unit = ome.calibration() if ome else ({}, None)
        if not ome or (not unit and tiff.is_imagej):
            steps, unit = dialects.calibration(tiff, page)
        inputs = tuple(str(file.resolve()) for file in (ome.files if ome else ()))
        return Stored.of(
            [dialects.true_values(level, tiff) for level in levels],
            [axis if axis in "TCZYXS" else _axis_name(axis) for axis in axes],
            steps=steps,
            unit=unit,
            source=Source(inputs=inputs, ome=bool(ome), labels=page.software == LABELS_MARK),
            series_count=found.count,
            palette=dialects.palette(tiff, page),
            channel_names=ome.channel_names if ome else dialects.channel_names(tiff),
        )


def series_names(path: Path) -> list[str]:
    with _refusing_damage():
        if images := _ome_images(path)[0]:
            return [image.name for image in images]
        with tifffile.TiffFile(path) as tiff:
            return [each.name for each in _pictures(tiff)]


def is_companion(path: Path) -> bool:
    """Tell whether every image with planes in this file starts in another."""
    with _refusing_damage():
        images = _ome_images(path)[0]
    firsts = [image.files[0] for image in images]
    return bool(firsts) and all(file != path and file.exists() for file in firsts)


@contextmanager
def _found(path: Path, series: int) -> Iterator[_Found]:
    """Open a series. The images in the other files of an OME set follow this file's own."""
    held, others = _ome_images(path)
    if not held:
        with tifffile.TiffFile(path) as tiff:
            pictures = _pictures(tiff)
            require_series(series, len(pictures))
            yield _Found(tiff, pictures[series], len(pictures))
        return
    require_series(series, len(held) + len(others))
    image = [*held, *others][series]
    if missing := [file.name for file in image.files if not file.exists()]:
        raise UnclearFileError(f"Some of its planes are in {missing[0]}, which is missing.")
    file = path if path in image.files else image.files[0]
    with tifffile.TiffFile(file, omexml=image.description(), is_mmstack=False) as tiff:
        yield _Found(tiff, tiff.series[0], len(held), image)


def _ome_images(path: Path) -> tuple[list[OmeImage], list[OmeImage]]:
    description, imagej = _description(path)
    if not description:
        return [], []
    if (companion := metadata_file(path, description)) is None:
        return images_of(path, description, description)
    if companion.exists():
        return images_of(path, description, _description(companion)[0])
    if imagej:  # Micro-Manager's files also describe themselves in ImageJ's way
        return [], []
    raise UnclearFileError(f"Its axes and voxel size are in {companion.name}, which is missing.")


def _description(path: Path) -> tuple[str, bool]:
    """Return a file's OME-XML, if any, and whether it also has ImageJ's description."""
    if path.suffix.lower() in (".ome", ".xml"):
        return path.read_text(encoding="utf-8"), False
    with tifffile.TiffFile(path) as tiff:
        return tiff.ome_metadata or "", tiff.is_imagej


def _pictures(tiff: tifffile.TiffFile) -> list[tifffile.TiffPageSeries]:
    if not tiff.series:
        raise ValueError("it holds no image")
    # Some cameras write their preview before the image.
    first, *rest = [each for each in tiff.series if not each.keyframe.is_reduced] or tiff.series[:1]
    return [first, *(each for each in rest if each.name.lower() not in _SLIDE_PHOTOS)]


def _axis_name(code: str) -> str:
    """tifffile calls the pages of a plain stack I, and the axes of a bare array Q."""
    return UNNAMED if code in "IQ" else tifffile.TIFF.AXES_NAMES.get(code, code)


def _lazy_level(path: Path, series: int, index: int, level: Any) -> Any:
    page = level.keyframe
    if level.dataoffset is not None and page.is_memmappable and not level.is_multifile:
        # Uncompressed pixels may be one strip that is larger than memory.
        file, dtype = Path(page.parent.filehandle.path), page.parent.byteorder + level.dtype.char
        return mapped(np.memmap(file, dtype, "r", level.dataoffset, level.shape), file)
    chunk = ((1,) * level.ndim + page.chunks)[-level.ndim :]
    return lazily(_open_chunks, path, (series, index), level, chunk)


def _open_chunks(path: Path, part: tuple[int, int]) -> Callable[[Any], Any]:
    from .chunks import window_reader

    with _refusing_damage(), _found(path, part[0]) as found:
        return window_reader(found.series.aszarr(level=part[1]))


@contextmanager
def _refusing_damage() -> Iterator[None]:
    """Raise the errors that tifffile only logs before it returns a part of the image."""
    errors: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        tag = re.search(r"TiffTag (\d+)", record.getMessage())
        # Some versions of tifffile only warn of a tag that they had to drop.
        broken = record.levelno >= logging.ERROR or "TiffTag.fromfile" in record.getMessage()
        # A broken private tag is common in microscopes' files, and harmless.
        if broken and not (tag and int(tag[1]) >= _FIRST_PRIVATE_TAG):
            errors.append(record.getMessage().split("> ")[-1].strip("')"))
        return False

    tifffile.logger().addFilter(note)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(note)
    if errors:
        raise ValueError(errors[0])


def _require_complete(series: Any) -> None:
    """Refuse missing planes, which tifffile would fill with zeros."""
    if series.dataoffset is not None:
        if series.dataoffset + series.nbytes > series.parent.filehandle.size:
            raise ValueError("it is cut short")
        return
    for page in series:
        if page is None:
            raise ValueError("some of its planes, or the files that hold them, are missing")
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > page.parent.filehandle.size:
            raise ValueError("it is cut short")


def _colour_count(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> int:
    """Count the samples that are not alpha."""
    # Given any four slices or channels, tifffile calls them RGBA. Pictures are 8-bit, interleaved.
    planar = page.planarconfig == tifffile.PLANARCONFIG.SEPARATE
    if tiff.is_shaped and (planar or page.bitspersample > 8):
        return page.samplesperpixel
    return page.samplesperpixel - sum(kind in _ALPHA for kind in page.extrasamples)
