"""Repeat a run: as a Python call, as a command, or from a TOML file of its settings."""

import os
import shlex
import subprocess
import tomllib
from pathlib import Path
from typing import Any

from ..methods.registry import METHODS
from ..settings.base import MethodSettings
from .paths import PathLike, reading, stem_of, suffix_of, writing

MAPS = ("mask", "boundary", "probability", "vertices")
"""Options that name a file on the image's grid."""

_READ_OPTIONS = ("series", "axes")


def python_call(
    method: str, settings: MethodSettings, source: PathLike | None = None, **options: Any
) -> str:
    """Return a script that repeats a run of one of `METHODS`.

    Parameters
    ----------
    source
        The image's file. Without one, the script has a name to fill in.
    **options
        `series`, `axes`, `channel` and `spacing`, and the files of `MAPS`. `None` is left out.
    """
    given = _given(settings, options)
    reads = [repr(os.fspath(source or "image.tif"))]
    reads += [f"{name}={given.pop(name)!r}" for name in _READ_OPTIONS if name in given]
    arguments = ["scan"] + [
        f"{name}=gh.read_map({value!r}, scan)"
        if name in MAPS and options.get(name) is not None
        else f"{name}={value!r}"
        for name, value in given.items()
    ]
    function = METHODS[method].function_path.partition(":")[2]
    return (
        "import napari_gomoryhu as gh\n\n"
        f"scan = gh.read({', '.join(reads)})\n"
        f"result = gh.{function}({', '.join(arguments)})\n"
    )


def command_line(
    method: str, settings: MethodSettings, source: PathLike | None = None, **options: Any
) -> str:
    """Return the command that repeats a run, quoted for this system. See `python_call`."""
    source = Path(source or "image.tif")
    paths = [str(source), str(source.with_name(labels_name(source)))]
    words = ["gomoryhu", method, *(f"./{p}" if p.startswith("-") else p for p in paths)]
    for name, value in _given(settings, options).items():
        if name == "vertices" and options.get(name) is not None:
            name = "regions"
        if isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        elif isinstance(value, tuple):
            words += [flag(name), *map(str, value)]
        elif str(value).startswith("-"):
            words.append(f"{flag(name)}={value}")
        else:
            words += [flag(name), str(value)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def flag(name: str) -> str:
    """Spell a setting as the command line does."""
    return "--" + name.replace("_", "-")


def labels_name(source: PathLike) -> str:
    """Name an image's labels, in a format that keeps its geometry."""
    suffix = suffix_of(source)
    kept = {".nii": ".nii.gz", ".nii.gz": ".nii.gz", ".zarr": ".zarr"}.get(suffix, ".tif")
    return f"{stem_of(source)}.labels{kept}"


def write_settings(
    path: PathLike, method: str, settings: MethodSettings, *, overwrite: bool = False
) -> None:
    """Write settings as a TOML table named after the method. Those left at `None` are left out."""
    import tomli_w

    with writing(path, overwrite) as draft:
        table = settings.model_dump(exclude_none=True)
        draft.write_text(tomli_w.dumps({method: table}), encoding="utf-8")


def read_settings(path: PathLike, method: str) -> dict[str, Any]:
    """Return a method's table in a TOML file, as keywords for that method."""
    with reading(Path(path), "a TOML file"):
        tables = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    if not isinstance(tables.get(method), dict):
        raise ValueError(f"{path}: it has no [{method}] table.")
    return tables[method]


def _given(settings: MethodSettings, options: dict[str, Any]) -> dict[str, Any]:
    """Merge the settings that differ from their defaults with the options, as plain values."""
    values = settings.model_dump(exclude_defaults=True) | {
        name: os.fspath(value) if name in MAPS else value
        for name, value in options.items()
        if value is not None
    }
    if "spacing" in values:
        values["spacing"] = tuple(map(float, values["spacing"]))
    # `inf` is no Python literal, but both pydantic and the command line read the string.
    return {name: "inf" if value == float("inf") else value for name, value in values.items()}
