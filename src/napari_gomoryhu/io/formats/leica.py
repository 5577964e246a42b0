"""Leica's LIF, through liffile. Each image is a series, and so is each tile of a mosaic."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import liffile
import numpy as np

from ..paths import UnclearFileError
from .lazy import lazily
from .stored import Stored, loaded, require_series, step

_AXES = {"\u03bb": "wavelength", "\u039b": "excitation wavelength", "A": "rotation", "L": "loop"}


def read(path: Path, series: int, lazy: bool | None) -> Stored:
    with liffile.LifFile(path) as file:
        found = _series(file)
        require_series(series, len(found))
        image = found[series][0]
        if image.is_flim:
            raise UnclearFileError(f"Series {series} holds photon arrival times, not an image.")
        sizes = {axis: length for axis, length in image.sizes.items() if axis != "M"}
        like = np.broadcast_to(np.zeros((), image.dtype), tuple(sizes.values()))
        pixels = lazily(_open, path, series, like, (1,) * like.ndim)
        gaps = {axis: at[1] - at[0] for axis, at in image.coords.items()}
        steps = {axis: step(gaps[axis], "m", "um") for axis in "ZYX" if axis in gaps}
        return Stored.of(
            [loaded(pixels, lazy)],
            [_AXES.get(axis, axis) for axis in sizes],
            steps=steps | {"T": step(gaps.get("T"), "s", "s")},
            unit="um" if "X" in steps else None,
            series_count=len(found),
            channel_names=[] if "S" in sizes else _channel_names(image.xml_element),
        )


def series_names(path: Path) -> list[str]:
    with liffile.LifFile(path) as file:
        return [
            f"{image.path} tile {tile}" if "M" in image.sizes else image.path
            for image, tile in _series(file)
        ]


def _series(file: liffile.LifFile) -> list[tuple[Any, int]]:
    return [(image, tile) for image in file.images for tile in range(image.sizes.get("M", 1))]


def _channel_names(element: Any) -> list[str]:
    """Name each channel by its dye or, failing that, by the colour that it was shown in."""
    channels = element.findall("Data/Image/ImageDescription/Channels/ChannelDescription")
    return [
        each.findtext("ChannelProperty[Key='DyeName']/Value", "").removeprefix("Leica/")
        or each.get("LUTName", "")
        for each in sorted(channels, key=lambda each: int(each.get("BytesInc", 0)))
    ]


def _open(path: Path, series: int) -> Callable[[Any], Any]:
    def read_window(window: Any) -> Any:
        with liffile.LifFile(path) as file:
            image, tile = _series(file)[series]
            # liffile puts colours in order in place, which a map of the file does not allow.
            values = image.asarray(out=None if "S" in image.sizes else "memmap")
            return values[tuple(tile if a == "M" else slice(None) for a in image.sizes)][window]

    return read_window
