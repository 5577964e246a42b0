"""Write tables as CSV whose text stays text in a spreadsheet."""

import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .paths import PathLike, writing

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")
# A signed number, or signs alone as in the genotype +/-.
_NO_FORMULA = re.compile(r"[-+]([\d.,' ]+([eE][-+]?\d+)?%?|inf|[-+/]*)")
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


class _Numeral(float):
    """A number that is written as it was spelt, and without quotes."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


def as_spelt(text: str, otherwise: Any = None) -> Any:
    """Return a cell that was read from a table, for `write_rows` to write unchanged.

    `otherwise` takes the place of any text but a plain number.
    """
    if _PLAIN_NUMBER.fullmatch(text):
        return _Numeral(text)
    return text if otherwise is None else otherwise


def write_table(path: PathLike, columns: Mapping[str, Any], *, overwrite: bool = False) -> None:
    """Write columns of equal length. NaN becomes an empty cell."""
    lists = [x.tolist() if hasattr(x, "tolist") else x for x in columns.values()]
    write_rows(path, list(columns), zip(*lists, strict=True), overwrite=overwrite)


def write_regions(
    path: PathLike, columns: Mapping[str, Any], image: str, *, overwrite: bool = False
) -> None:
    """Write measurements with the image's name on each row, so that tables can be joined."""
    write_table(path, {**columns, "image": [image] * len(columns["label"])}, overwrite=overwrite)


def write_rows(
    path: PathLike, header: Sequence[str], rows: Iterable[Iterable[Any]], *, overwrite: bool = False
) -> None:
    """Write UTF-8, with text in quotes."""
    with (
        writing(path, overwrite) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="backslashreplace") as stream,
    ):
        plain = all(name.isidentifier() for name in header)
        quoting: Any = csv.QUOTE_MINIMAL if plain else csv.QUOTE_ALL
        csv.writer(stream, quoting=quoting).writerow(map(inert, header))
        csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC).writerows(map(inert, r) for r in rows)


def for_reading(value: Any) -> str:
    """Round a cell of a table that is shown, not saved."""
    if isinstance(value, str):
        return value
    if math.isnan(value):
        return "-"
    if value % 1 == 0 or abs(value) >= 1000:
        return f"{value:.0f}"
    return f"{value:.3f}" if 0.1 <= abs(value) < 1 else f"{value:.4g}"


def inert(value: Any) -> Any:
    """Return a cell that no spreadsheet runs as a formula."""
    if isinstance(value, str):
        runs = value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
        return "'" + value if runs and not _NO_FORMULA.fullmatch(value) else value
    return "" if isinstance(value, float) and math.isnan(value) else value
