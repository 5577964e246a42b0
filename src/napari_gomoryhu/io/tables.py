"""Write tables as CSV whose text stays text in a spreadsheet."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .paths import PathLike, writing

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def write_table(path: PathLike, columns: Mapping[str, Any], *, overwrite: bool = False) -> None:
    """Write columns of equal length. NaN becomes an empty cell."""
    lists = [x.tolist() if hasattr(x, "tolist") else x for x in columns.values()]
    write_rows(path, list(columns), zip(*lists, strict=True), overwrite=overwrite)


def write_rows(
    path: PathLike, header: Sequence[str], rows: Iterable[Iterable[Any]], *, overwrite: bool = False
) -> None:
    """Write UTF-8 with text in quotes, and an apostrophe before what would run as a formula."""
    with (
        writing(path, overwrite) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="backslashreplace") as stream,
    ):
        plain = all(name.isidentifier() for name in header)
        quoting: Any = csv.QUOTE_MINIMAL if plain else csv.QUOTE_ALL
        csv.writer(stream, quoting=quoting).writerow(map(_cell, header))
        csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, r) for r in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        runs = value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
        return "'" + value if runs else value
    return "" if isinstance(value, float) and math.isnan(value) else value
