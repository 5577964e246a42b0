"""Repeat a run: as a Python call, as a command, or from a TOML file of its settings."""

import math
import os
import re
import shlex
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..methods.registry import MAPS, METHODS
from ..settings.base import BaseSettings
from ..settings.filters import Filters
from ..settings.reading import Reading
from ..settings.segment import Settings
from .formats import label_suffix
from .paths import PathLike, reading, stem_of, writing

_READ_OPTIONS = ("series", "level", "axes")
_OPTIONAL_TABLES: dict[str, type[BaseSettings]] = {"filters": Filters, "reading": Reading}
# The setting that places the dendrogram's line, and its greatest value.
_LINES = {"segment": ("height", math.inf), "ncut": ("stop", 2.0)}


def python_call(
    method: str,
    settings: BaseSettings,
    source: PathLike | None = None,
    filters: Filters | None = None,
    **options: Any,
) -> str:
    """Return a script that repeats a run of one of `METHODS`.

    Parameters
    ----------
    source
        The image's file. Without one, the script has a name to fill in.
    **options
        `series`, `level`, `axes`, `channel`, `spacing` and `unit`, and the files of `model` and
        of `MAPS`. `None` is left out.
    """
    given = _given(settings, options)
    scan = "scan"
    if "unit" in given:
        scan = f"gh.Scan.of(scan, spacing={given.pop('spacing')!r}, unit={given.pop('unit')!r})"
    reads = [repr(os.fspath(source or "image.tif"))]
    reads += [f"{name}={given.pop(name)!r}" for name in _READ_OPTIONS if name in given]
    model = [f"model=gh.load_model({given.pop('model')!r})"] if "model" in given else []
    arguments = [scan, *model] + [
        f"{name}=gh.read_map({value!r}, scan)"
        if name in MAPS and options.get(name) is not None
        else f"{name}={value!r}"
        for name, value in given.items()
    ]
    function = METHODS[method].function_path.partition(":")[2]
    limits = ", ".join(f"{name}={value!r}" for name, value in _limits(filters).items())
    return (
        "import napari_gomoryhu as gh\n\n"
        f"scan = gh.read({', '.join(reads)})\n"
        f"result = gh.{function}({', '.join(arguments)})\n"
    ) + f"result.filter(gh.Filters({limits}))\n" * bool(limits)


def command_line(
    method: str,
    settings: BaseSettings,
    source: PathLike | None = None,
    filters: Filters | None = None,
    **options: Any,
) -> str:
    """Return the command that repeats a run, quoted for this system. See `python_call`."""
    source = Path(source or "image.tif")
    paths = [str(source), str(source.with_name(labels_name(source)))]
    words = ["gomoryhu", method, *(f"./{p}" if p.startswith("-") else p for p in paths)]
    limits = {"filter_unit" if n == "unit" else n: x for n, x in _limits(filters).items()}
    for name, value in (_given(settings, options) | limits).items():
        if name == "vertices" and options.get(name) is not None:
            name = "regions"
        if isinstance(value, dict):
            words += [f"{flag(name)}={column}={limit}" for column, limit in value.items()]
        elif isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        elif isinstance(value, tuple):
            words += [flag(name), *map(str, value)]
        elif str(value).startswith("-"):
            words.append(f"{flag(name)}={value}")
        else:
            words += [flag(name), str(value)]
    return " ".join(map(_quoted_for_windows if os.name == "nt" else shlex.quote, words))


def _quoted_for_windows(word: str) -> str:
    """`subprocess.list2cmdline` would leave the & of `H&E.tif` for the shell to act on."""
    return word if re.fullmatch(r"[\w.:=+/\\-]+", word) else '"' + word.replace('"', '""') + '"'


def flag(name: str) -> str:
    """Spell a setting as the command line does."""
    return "--" + name.replace("_", "-")


def labels_name(source: PathLike) -> str:
    """Name an image's labels, in a format that keeps its geometry."""
    return f"{stem_of(source)}.labels{label_suffix(source)}"


def with_line(settings: BaseSettings, result: Any) -> BaseSettings:
    """Put a result's line in the settings, as a height. A number of regions fits one image only.

    A line that was neither moved nor given as `k` is left to the preset.
    """
    moved = result.k != result.hierarchy.default_k
    if result.method not in _LINES or not (moved or dict(settings)["k"]):
        return settings
    name, greatest = _LINES[result.method]
    height, level = result.height, result.level(height=result.height)
    rounded = (float(f"{height:.{digits}g}") for digits in range(3, 18))
    brief = next(value for value in rounded if result.level(height=value) == level)
    return settings.of(**dict(settings) | {"k": None, name: min(brief, greatest)})


def write_settings(path: PathLike, method: str, settings: Any, *, overwrite: bool = False) -> None:
    """Write settings as TOML, for `read_settings` and the command's `--settings`.

    Parameters
    ----------
    path : path
        The file to write.
    method : str
        The method's name on the command line, such as `segment`. It names the file's table.
    settings : settings or result
        Settings, of which those left at `None` are left out. Of a result, the height of its line
        and its filters, with their unit, are written too.
    overwrite : bool
        Replace an existing file.
    """
    used, filters = as_used(settings)
    write_tables(path, method, used, overwrite, filters=filters)


def as_used(result: Any) -> tuple[BaseSettings, dict[str, Any]]:
    """Return the settings that repeat a result, and the fields of its filters."""
    if not hasattr(result, "hierarchy"):
        return getattr(result, "settings", result), {}
    filters = result.edits.state.filters
    filters = filters.model_copy(update={"unit": filters.unit or result.scan.geometry.unit})
    return with_line(result.settings, result), _limits(filters)


def write_tables(
    path: PathLike, method: str, settings: BaseSettings, overwrite: bool, **others: dict[str, Any]
) -> None:
    """Write a method's table, and those of the other tables that hold anything."""
    import tomli_w

    table = settings.model_dump(exclude_none=True)
    if "height" in table:
        table.pop("k", None)
    tables = {method: table} | {name: values for name, values in others.items() if values}
    with writing(path, overwrite) as draft:
        draft.write_text(tomli_w.dumps(tables), encoding="utf-8")


def read_settings(path: PathLike, method: str) -> dict[str, Any]:
    """Read settings from a TOML file.

    Parameters
    ----------
    path : path
        A file from `write_settings` or `--save-settings`, or one typed by hand.
    method : str
        The table to read: a method's name, or `filters` or `reading`, which a file need not have.

    Returns
    -------
    dict
        Keywords for that method, or those of the other table.
    """
    with reading(Path(path), "a TOML file"):
        tables = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    if method in _OPTIONAL_TABLES:
        tables.setdefault(method, {})
    if not isinstance(table := tables.get(method), dict):
        raise ValueError(f"{path}: it has no [{method}] table.")
    _require_in_place(path, tables, method)
    # Files of version 0.1 hold every setting, whether their preset uses it or not.
    ignored = Settings.of(**table).ignored() if method == "segment" and "preset" in table else ()
    return {name: value for name, value in table.items() if name not in ignored}


def _require_in_place(path: PathLike, tables: dict[str, Any], method: str) -> None:
    """Refuse what would be dropped unnoticed: a setting outside its table, or a misspelt table."""
    model = METHODS[method].settings if method in METHODS else _OPTIONAL_TABLES.get(method)
    for name, value in tables.items():
        if model and name in model.model_fields:
            raise ValueError(f"{path}: {name} must stand below [{method}].")
        meant = get_close_matches(name.lower(), _OPTIONAL_TABLES, cutoff=0.8)
        if meant and meant[0] != name and isinstance(value, dict):
            raise ValueError(f"{path}: there is no table [{name}]. Did you mean [{meant[0]}]?")


def _limits(filters: Filters | None) -> dict[str, Any]:
    return filters.model_dump(exclude_defaults=True) if filters and filters.active else {}


def _given(settings: BaseSettings, options: dict[str, Any]) -> dict[str, Any]:
    """Merge the settings that differ from their defaults with the options, as plain values."""
    values = settings.model_dump(exclude_defaults=True) | {
        name: os.fspath(value) if name in (*MAPS, "model") else value
        for name, value in options.items()
        if value is not None
    }
    if "spacing" in values:
        values["spacing"] = tuple(map(float, values["spacing"]))
    # `inf` is no Python literal, but both pydantic and the command line read the string.
    return {name: "inf" if value == float("inf") else value for name, value in values.items()}
