"""Zeiss's CZI, through its own pylibCZIrw. Each scene is a series, with its tiles stitched."""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from pylibCZIrw import czi

from ...arrays import Array
from .lazy import lazily
from .stored import Stored, loaded, require_series, step

_AXES = {"H": "phase", "V": "view", "I": "illumination", "R": "rotation", "B": "block"}
_AXES |= {letter: letter for letter in "TCZ"}
_TILE = 2048


def read(path: Path, series: int, lazy: bool | None) -> Stored:
    with czi.open_czi(str(path)) as file:
        scenes, planes = _scenes(file), _planes(file)
        require_series(series, len(scenes))
        scene, box = scenes[series]
        first = {axis: span[0] for axis, span in planes.items()}
        corners = [
            file.read((box.x, box.y, 1, 1), first | {"C": channel}, scene)
            for channel in planes.get("C", [0])
        ]
        stated = ElementTree.fromstring(file.raw_metadata or "<none/>")
    samples = max(corner.shape[-1] for corner in corners)
    shape = (*map(len, planes.values()), box.h, box.w, samples)
    like = np.broadcast_to(np.zeros((), np.result_type(*corners)), shape)
    chunks = (*(1 for _ in planes), _TILE, _TILE, samples)
    pixels = loaded(lazily(_open, path, series, like, chunks, chunks), lazy)
    sizes = {a: stated.findtext(f"Metadata/Scaling/Items/Distance[@Id='{a}']/Value") for a in "ZYX"}
    steps = {axis: step(size, "m", "um") for axis, size in sizes.items() if float(size or 0)}
    dimensions = "Metadata/Information/Image/Dimensions"
    interval = stated.findtext(f"{dimensions}/T/Positions/Interval/Increment")
    channels = stated.iterfind(f"{dimensions}/Channels/Channel")
    # Every file states all of its axes. As with TIFF, those of length 1 are left out.
    names = [*(_AXES[axis] for axis in planes), "Y", "X", "S"]
    return Stored.of(
        [pixels],
        [name if n > 1 or name in "YX" else "idle" for name, n in zip(names, shape, strict=True)],
        steps=steps | {"T": step(interval, "s", "s")},
        unit="um" if "X" in steps else None,
        series_count=len(scenes),
        channel_names=[channel.get("Name", "") for channel in channels],
    )


def series_names(path: Path) -> list[str]:
    with czi.open_czi(str(path)) as file:
        stated = ElementTree.fromstring(file.raw_metadata or "<none/>")
        scenes = stated.iterfind(".//S/Scenes/Scene")
        names = {each.get("Index"): each.get("Name", "") for each in scenes}
        return [names.get(str(scene), "") for scene, _ in _scenes(file)]


def _scenes(file: Any) -> list[tuple[int | None, Any]]:
    scenes = sorted(file.scenes_bounding_rectangle_no_pyramid.items())
    return scenes or [(None, file.total_bounding_rectangle_no_pyramid)]


def _planes(file: Any) -> dict[str, range]:
    box = file.total_bounding_box
    return {axis: range(*box[axis]) for axis in _AXES if axis in box}


def _open(path: Path, series: int) -> Callable[[Any], Array]:
    return partial(_read_window, path, series)


def _read_window(path: Path, series: int, window: tuple[Any, ...]) -> Array:
    with czi.open_czi(str(path)) as file:
        planes, (scene, box) = _planes(file), _scenes(file)[series]
        spans = [*planes.values(), range(box.y, box.y + box.h), range(box.x, box.x + box.w)]
        window = (*window, *[slice(None)] * (len(spans) + 1 - len(window)))
        *places, y, x = (np.array(span[at]) for span, at in zip(spans, window, strict=False))
        left, top = int(x.min()), int(y.min())
        roi = left, top, int(x.max()) + 1 - left, int(y.max()) + 1 - top
        tiles = [
            file.read(roi, dict(zip(planes, map(int, place), strict=True)), scene)
            for place in product(*map(np.ravel, places))
        ]
    # Colours are stored as blue, green, red.
    block = np.stack([tile[y - top][..., x - left, ::-1][..., window[-1]] for tile in tiles])
    return block.reshape(*(n for each in places for n in each.shape), *block.shape[1:])
