"""A folder of numbered pictures as one image. The numbers in their names give the axes."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...scan.axes import numbered_axis
from ..paths import UnclearFileError, is_output, reading, stem_of, suffix_of
from . import FORMATS, load_format, visible_files
from .lazy import lazily
from .stored import Stored, stays_on_disk

_WORD_AND_NUMBER = re.compile(r"([A-Za-z]*)[_ -]?(\d+)")


def files_in(folder: Path) -> list[Path]:
    """List the images of the commonest format, without our own outputs."""
    images = [x for x in visible_files(folder) if suffix_of(x) in FORMATS and not is_output(x)]
    commonest = dict(Counter(map(suffix_of, images)).most_common(1))
    return [path for path in images if suffix_of(path) in commonest]


def read(path: Path, series: int, lazy: bool | None) -> Stored:
    files, lengths = _arranged(files_in(path))
    first = _read(files[0])
    if set(lengths) & set(first.axes) or set(first.axes) - set("TCZYX"):
        raise UnclearFileError(f"Its files are not slices: {files[0].name} is a stack itself.")
    like = first.pixels
    if stays_on_disk(like.nbytes * len(files), lazy):
        form = like.shape, like.dtype
        planes = [lazily(_open, file, form, like, like.shape, -1) for file in files]
    else:
        planes = [_plane(file, like.shape, like.dtype) for file in files]
    pixels = np.stack(planes).reshape(*lengths.values(), *like.shape)
    # ImageJ gives a single plane a Z step of 1.
    steps = {axis: size for axis, size in first.steps.items() if (axis, size) != ("Z", 1)}
    source = replace(first.source, inputs=tuple(str(file.resolve()) for file in files))
    axes = "".join(lengths) + first.axes
    return replace(
        first, pixels=pixels, axes=axes, steps=steps, source=source, coarser=(), series_count=1
    )


def _arranged(files: Sequence[Path]) -> tuple[list[Path], dict[str, int]]:
    """Sort files by the numbers that differ in their names, and count each along its axis."""
    if len({re.sub(r"\d+", "0", file.name) for file in files}) > 1:
        raise UnclearFileError(
            "Its files are not numbered slices of one image. Read one of them, or a list of them "
            "as channels."
        )
    parts = [_WORD_AND_NUMBER.findall(stem_of(file)) for file in files]
    numbers = np.array([[int(number) for _, number in part] for part in parts], object)
    varying = [at for at, column in enumerate(numbers.T) if len(set(column)) > 1]
    letters = [numbered_axis(parts[0][at][0]) for at in varying]
    if len(set(letters)) < len(letters):
        raise UnclearFileError(
            f"Several numbers vary in names like {files[0].name}, and not all are marked z, t or c."
        )
    values = [sorted(set(numbers[:, at])) for at in varying]
    gaps = [set(np.diff(each)) for each, axis in zip(values, letters, strict=True) if axis != "C"]
    if any(len(each) > 1 for each in gaps) or math.prod(map(len, values)) != len(files):
        raise UnclearFileError("The numbers in its file names have gaps. Is a file missing?")
    order = sorted(range(len(files)), key=lambda index: numbers[index].tolist())
    return [files[index] for index in order], dict(zip(letters, map(len, values), strict=True))


def _read(file: Path) -> Stored:
    with reading(file, "an image"):
        return load_format(FORMATS[suffix_of(file)]).read(file, 0, False)


def _plane(file: Path, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    pixels = _read(file).pixels
    if (pixels.shape, pixels.dtype) != (shape, dtype):
        raise UnclearFileError(f"{file.name} differs from the first slice in its shape or type.")
    return pixels


def _open(file: Path, like: tuple[Any, Any]) -> Callable[[Any], Any]:
    return _plane(file, *like).__getitem__
