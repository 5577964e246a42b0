"""OME-Zarr images, labels and plates (NGFF 0.1 to 0.6), and bare Zarr arrays. Always lazy.

ngff-zarr, which the tests use as an oracle, would ignore a scale that is stated for all levels.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
import zarr
from numcodecs import Blosc
from zarr.codecs import BloscCodec

from ...arrays import Floats, Ints
from ...runtime.threads import thread_count
from ...scan import Geometry, Source
from ...scan.axes import UNNAMED, letter_of
from ...scan.units import LONG_NAMES, length_unit
from ..paths import UnclearFileError
from .lazy import lazily
from .stored import Stored, arranged, factor, require_series, step

_OVERVIEW = 1024
"""Levels are halved until no axis is longer than this."""

# Labels come in long runs, so shuffling their bytes would double both size and time.
_BLOSC = Blosc("lz4", 5, Blosc.NOSHUFFLE)
_BLOSC_IN_ZARR_3 = BloscCodec(cname="lz4", clevel=5, shuffle="noshuffle")


def read(path: Path, series: int, lazy: bool | None) -> Stored:
    root = zarr.open(path, mode="r")
    if isinstance(root, zarr.Array):
        require_series(series, 1)
        return Stored(_pixels(path, root), UNNAMED * root.ndim)
    names = series_names(path)
    require_series(series, len(names))
    group: Any = root[names[series]] if names[series] else root
    stated = _metadata(group)
    multiscale = stated["multiscales"][0]
    levels = [_pixels(path, group[dataset["path"]]) for dataset in multiscale["datasets"]]
    axes = _axes(multiscale, levels[0].ndim)
    letters = _letters(axes)
    units = dict(zip(letters, (axis.get("unit") for axis in axes), strict=True))
    unit = length_unit(units.get("X"))
    for letter, length in zip(letters, levels[0].shape, strict=True):
        if unit is None and letter in ("Z", "Y") and length > 1 and length_unit(units[letter]):
            raise UnclearFileError(
                f"Its {letter} axis is in {units[letter]}, but its X axis has no unit."
            )
    scale, shift = _placement(multiscale, len(axes))
    steps, origin = {}, {}
    for index, letter in enumerate(letters):
        if letter in list("TZYX"):
            wanted = "s" if letter == "T" else unit
            steps[letter] = step(scale[index], units[letter], wanted)
            if shift is not None:
                origin[letter] = float(shift[index]) * factor(units[letter], wanted)
    if unit and steps.get("Z") == 1 and not units["Z"]:  # what writers put for an unknown step
        del steps["Z"]
    channels = stated.get("omero", {}).get("channels", ())
    return Stored.of(
        levels,
        letters,
        steps=steps,
        unit=unit,
        source=Source(origin=origin, labels="image-label" in stated),
        series_count=len(names),
        channel_names=[channel.get("label", "") for channel in channels],
    )


def series_names(path: Path) -> list[str]:
    """List the paths of the images within a store, such as `A/1/0` for a plate."""
    root = zarr.open(path, mode="r")
    names = [""] if isinstance(root, zarr.Array) else [each.path for each in _images(root)]
    if not names:
        raise UnclearFileError("It holds no OME-Zarr image. Give the path of one image inside it.")
    return names


def write(path: Path, labels: Any, geometry: Geometry) -> None:
    """Write multiscale labels as NGFF 0.4, which the most programs read. The metadata goes last."""
    axes = "".join(axis for axis in "TZYX" if axis in geometry.axes + "YX")
    level = da.asarray(arranged(labels, geometry.axes, axes))
    scale = np.array([geometry.step_along.get(axis, 1.0) for axis in axes])
    origin = geometry.source.origin
    shift = [{"type": "translation", "translation": [origin.get(axis, 0.0) for axis in axes]}]
    sides = {"T": 1, "Z": 32} | dict.fromkeys("YX", 256 if "Z" in axes else 1024)
    chunks = tuple(sides[axis] for axis in axes)

    # A Zarr 3 store would not see a Zarr 2 group in it. The draft's folder lies beside the target.
    newer = (path.parent.parent / "zarr.json").exists()
    group = zarr.open_group(path, mode="w", zarr_format=3 if newer else 2)
    datasets: list[dict[str, Any]] = []
    while True:
        array = group.create_array(
            str(len(datasets)),
            shape=level.shape,
            dtype=level.dtype,
            chunks=tuple(np.minimum(chunks, level.shape).tolist()),
            chunk_key_encoding={"name": "v2", "separator": "/"},
            dimension_names=list(axes.lower()) if newer else None,
            compressors=_BLOSC_IN_ZARR_3 if newer else _BLOSC,
        )
        level = level.rechunk(array.chunks)
        transforms = [{"type": "scale", "scale": scale.tolist()}, *(shift if origin else ())]
        datasets.append({"path": array.basename, "coordinateTransformations": transforms})
        if max(level.shape["T" in axes :]) <= _OVERVIEW:
            break
        # Every second pixel, since an average of labels means nothing.
        factors = [1 if axis == "T" else 2 for axis in axes]
        level, scale = _stored(level, path / array.basename, factors), scale * factors
    # Dask's own pool would go on writing after an interruption, into a draft that is gone.
    with ThreadPoolExecutor(thread_count()) as pool:
        _stored(level, path / array.basename, chunks).compute(scheduler=pool)

    described = [_describe(axis, geometry.unit) for axis in axes]
    multiscale: Any = {"name": "labels", "axes": described, "datasets": datasets}
    version = {"version": "0.5" if newer else "0.4"}
    if newer:
        group.attrs["ome"] = version | {"multiscales": [multiscale], "image-label": {}}
    else:
        group.update_attributes({"multiscales": [version | multiscale], "image-label": version})


def _stored(level: Any, folder: Path, strides: Sequence[int]) -> Any:
    """Return a strided `level` whose chunks are written to their array's `folder` on the way.

    So each level comes from the chunks in hand. Zarr itself takes four times as long to write one.
    """
    full, dtype = level.chunksize, level.dtype.newbyteorder("<")

    def store(chunk: Ints, block_id: tuple[int, ...]) -> Ints:
        if chunk.any():
            padding = [(0, want - have) for want, have in zip(full, chunk.shape, strict=True)]
            padded = chunk if chunk.shape == full else np.pad(chunk, padding)
            file = folder.joinpath(*map(str, block_id))
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(_BLOSC.encode(np.ascontiguousarray(padded, dtype)))
        return chunk[tuple(slice(None, None, n) for n in strides)].copy()

    along = zip(level.chunks, strides, strict=True)
    chunks = tuple(tuple(-(-size // n) for size in sizes) for sizes, n in along)
    meta = np.empty((0,) * level.ndim, level.dtype)
    return level.map_blocks(store, chunks=chunks, meta=meta, name=f"store-{uuid4()}")


def _pixels(path: Path, array: Any) -> da.Array:
    """Unlike `da.from_zarr`, this fails where the store is gone, and does not read it as 0."""
    return lazily(_open_array, Path(path, array.path), None, array, array.chunks, array.chunks)


def _open_array(path: Path, part: None) -> Callable[[Any], Any]:
    array: Any = zarr.open_array(path, mode="r")
    # NGFF 0.2 put chunks in nested folders before Zarr had a field to say so.
    if array.metadata.zarr_format == 2 and (path / "0").is_dir():
        nested = replace(array.metadata, dimension_separator="/")
        array = zarr.Array(zarr.AsyncArray(nested, array.store_path))
    return array.__getitem__


def _metadata(group: zarr.Group) -> Any:
    return group.attrs.get("ome", group.attrs)


def _images(group: Any) -> Iterator[zarr.Group]:
    """Descend through a plate, a well, a list of labels, or bioformats2raw's numbered groups."""
    stated = _metadata(group)
    if "multiscales" in stated:
        yield group
        return
    listed = stated.get("plate", {}).get("wells") or stated.get("well", {}).get("images") or ()
    names = [each["path"] for each in listed] or stated.get("labels")
    for name in names or sorted(filter(str.isdigit, group.group_keys()), key=int):
        yield from _images(group[name])


def _axes(multiscale: Any, ndim: int) -> list[dict[str, str]]:
    """Before 0.3 axes are not listed, in 0.3 they are names, and 0.6 has coordinate systems."""
    if systems := multiscale.get("coordinateSystems"):
        output = multiscale["datasets"][0]["coordinateTransformations"][-1].get("output")
        name = output.get("name") if isinstance(output, dict) else output
        return next((each for each in systems if each["name"] == name), systems[0])["axes"]
    axes = multiscale.get("axes") or "tczyx"[-ndim:]
    return [{"name": axis} if isinstance(axis, str) else axis for axis in axes]


def _letters(axes: list[dict[str, str]]) -> list[str]:
    """Go by type. Names are free text: space is in the order Z, Y, X unless they say otherwise."""
    spatial = [letter_of(axis["name"]) for axis in axes if axis.get("type") == "space"]
    if len({*spatial} & {*"ZYX"}) < len(spatial):
        spatial = list("ZYX".rjust(len(spatial), UNNAMED)[-len(spatial) :])
    letters = []
    for axis in axes:
        by_name = letter_of(axis["name"]).strip(UNNAMED) or axis["name"].lower()
        by_type = {"time": "T", "channel": "C"}.get(axis.get("type", ""), by_name)
        letters.append(spatial.pop(0) if axis.get("type") == "space" else by_type)
    return letters


def _placement(multiscale: Any, ndim: int) -> tuple[Floats, Floats | None]:
    """Compose the finest level's scale and shift with those of all levels, if any is stated."""
    # In 0.6, those of all levels lead on to other coordinate systems.
    owners = [multiscale["datasets"][0], *[multiscale] * ("coordinateSystems" not in multiscale)]
    scale, shift, shifted = np.ones(ndim), np.zeros(ndim), False
    stated = (each for owner in owners for each in owner.get("coordinateTransformations") or ())
    for listed in stated:
        for transform in listed.get("transformations", [listed]):
            kind = transform["type"]
            if kind not in ("identity", "scale", "translation") or "path" in transform:
                raise UnclearFileError(f"It is placed by a {kind} transform, which is not read.")
            stretch = np.array(transform.get("scale", 1.0))
            scale, shift = scale * stretch, shift * stretch + transform.get("translation", 0.0)
            shifted |= kind == "translation"
    return scale, shift if shifted else None


def _describe(axis: str, unit: str | None) -> dict[str, str]:
    if axis == "T":
        return {"name": "t", "type": "time", "unit": "second"}
    spelled = {"unit": LONG_NAMES.get(unit, unit)} if unit else {}
    return {"name": axis.lower(), "type": "space", **spelled}
