"""Read a table of features from CSV, as programs and spreadsheets write it."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from charset_normalizer import from_bytes

from ..arrays import Floats
from .paths import PathLike, reading

_IDENTIFIERS = ("", "unnamed: 0", "label", "id", "index", "parent", "cluster")
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none")
_INFINITE = ("inf", "infinity")
# A number by its decimal mark. The other mark, a space or an apostrophe may group thousands.
_NUMBER = {
    mark: re.compile(
        rf"[-+\u2212]?(([1-9]\d?\d?([{other}\s'\u2019]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True)
class Features:
    """A whole table, with numbers as numbers, and the columns that were taken as features."""

    header: list[str]
    rows: list[list[Any]]
    names: list[str]
    points: Floats
    lines: list[int]


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_features(
    path: PathLike, columns: Sequence[str] | None = None, decimal: str | None = None
) -> Features:
    """Read a table split by commas, semicolons, tabs or bars, below any title and blank rows.

    By default the features are all numeric columns but identifiers. Empty cells are NaN.
    """
    with reading(Path(path), "a table of text"):
        # Among all encodings, the lone micro sign of a Western table would be anyone's guess.
        text = from_bytes(
            Path(path).read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]
        ).best()
        if text is None:
            raise ValueError("its encoding is unknown, so save it as UTF-8")
        separator, rows = _split(str(text).lstrip("\ufeff"))
    try:
        return _features(rows, columns, decimal or _decimal_mark(rows, separator))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _split(text: str) -> tuple[str, list[_Row]]:
    """Choose the separator that cuts most of the first rows alike. A comma wins no tie."""

    def agreement(separator: str) -> int:
        widths = Counter(len(row.cells) for row in islice(_rows(text, separator), 100))
        return max((count for width, count in widths.items() if width > 1), default=0)

    separator = max("\t;|,", key=agreement)
    separator = separator if agreement(separator) else ","
    return separator, list(_rows(text, separator))


def _rows(text: str, separator: str) -> Iterator[_Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        cells = [cell.strip().strip("\x1a") for cell in cells]
        if any(cells) and not cells[0].startswith(("# ", "sep=")):
            yield _Row(reader.line_num, cells)


def _decimal_mark(rows: Sequence[_Row], separator: str) -> str:
    """Go by the cells that are numbers under one mark only. Ask if 1,234 could be either."""
    votes, doubtful = Counter[str](), None
    for line, cells in rows:
        for cell in cells:
            marks = [mark for mark, number in _NUMBER.items() if number.fullmatch(cell)]
            if len(marks) == 1:
                votes[marks[0]] += 1
            elif marks and ("," in cell or ("." in cell and separator == ";")):
                doubtful = doubtful or (line, cell)
    if doubtful and not votes:
        raise ValueError(
            f"line {doubtful[0]}: is the mark in {doubtful[1]} decimal, or does it group "
            "thousands? Give the decimal mark."
        )
    return max(".,", key=votes.__getitem__)


def _number(cell: str, mark: str) -> Any:
    """Return a cell as a number, as NaN if it is missing, or else as it is."""
    if cell.lower() in _MISSING:
        return math.nan
    if cell.lower().removeprefix("-") in _INFINITE:
        return float(cell)
    if not _NUMBER[mark].fullmatch(cell):
        return cell
    plain = re.sub(rf"[^-+\deE{mark}]", "", cell.replace("\u2212", "-")).replace(",", ".")
    return int(plain) if plain.lstrip("+-").isdecimal() else float(plain)


def _features(rows: Sequence[_Row], columns: Sequence[str] | None, mark: str) -> Features:
    header, body = _header_and_body(rows, columns or (), mark)
    values = [[_number(cell, mark) for cell in row.cells] for row in body]
    if columns is None:
        chosen = [
            index
            for index, name in enumerate(header)
            if name.lower() not in _IDENTIFIERS
            and _is_numeric([row[index] for row in values], mark)
        ]
    else:
        chosen = [_column(header, name) for name in columns]
    if not chosen:
        raise ValueError("it has no column of numbers.")
    if all(isinstance(values[0][index], str) for index in chosen) and len(chosen) > 1:
        raise ValueError(f"line {body[0].line} looks like units or a second header. Remove it.")
    for (line, _), row in zip(body, values, strict=True):
        for index in chosen:
            if isinstance(row[index], str):
                raise ValueError(
                    f"line {line}: {row[index]!r} in column {header[index]!r} is not a number. "
                    "Correct it, or name the columns to use."
                )
    # Outside the features, 007 and 1.10 may be names, so they keep their spelling.
    kept = [
        [
            value if index in chosen or _is_faithful(cell, value) else cell
            for index, (cell, value) in enumerate(zip(cells, row, strict=True))
        ]
        for (_, cells), row in zip(body, values, strict=True)
    ]
    points = np.array([[row[index] for index in chosen] for row in values], float)
    return Features(
        header, kept, [header[index] for index in chosen], points, [r.line for r in body]
    )


def _header_and_body(
    rows: Sequence[_Row], columns: Sequence[str], mark: str
) -> tuple[list[str], list[_Row]]:
    """The body starts at the first row of the usual width with a number, under its header."""
    filled = [sum(map(bool, row.cells)) for row in rows]
    if not filled:
        raise ValueError("it is empty.")
    usual = Counter(filled).most_common(1)[0][0]
    numeric = [any(_NUMBER[mark].fullmatch(cell) for cell in row.cells) for row in rows]
    start = next((i for i, n in enumerate(filled) if numeric[i] and n >= usual), None)
    if start is None:
        raise ValueError("it has no column of numbers.")
    while start > 0 and numeric[start - 1] and filled[start - 1] > min(1, usual - 1):
        start -= 1  # a row with gaps
    above = next((i for i in range(start) if filled[i] >= usual - (usual > 2)), None)
    if above is None and _is_header(rows[start], columns, mark):
        above = start
    if above is None:
        header = [f"column_{index + 1}" for index in range(len(rows[start].cells))]
    else:
        header, start = rows[above].cells, above + 1
    body = [row for row in rows[start:] if row.cells != header]
    if not body:
        raise ValueError("it has no rows.")
    if totals := [cell for cell in body[-1].cells if cell.lower().strip(":") in _SUMMARIES]:
        raise ValueError(f"line {body[-1].line}: {totals[0]!r} looks like a summary. Remove it.")
    for line, cells in body:
        if any(cells[len(header) :]) or any(header[len(cells) :]):
            raise ValueError(f"line {line} has {len(cells)} cells, not {len(header)}.")
        cells[:] = (cells + [""] * len(header))[: len(header)]
    used = [i for i, name in enumerate(header) if name or any(row.cells[i] for row in body)]
    return [header[i] for i in used], [_Row(n, [cells[i] for i in used]) for n, cells in body]


def _is_header(row: _Row, columns: Sequence[str], mark: str) -> bool:
    """Judge a first row that holds numbers. Tables made from arrays are headed 0, 1, 2."""
    names = [cell for cell in row.cells if cell]
    if names == [str(index) for index in range(max(len(names), 2))]:
        return True
    if columns:
        return set(columns) <= set(names)
    if any(isinstance(_number(name, mark), str) for name in names):
        raise ValueError(
            f"line {row.line} could be the header or a row. Add a header, or name the columns."
        )
    return False


def _is_numeric(values: Sequence[Any], mark: str) -> bool:
    """A column of mostly numbers is meant as numbers, so that a typing error is reported.

    So is one with (3), 3- or 3%, which would otherwise be passed over.
    """
    bare = [_number(x.strip("()%- "), mark) if isinstance(x, str) else x for x in values]
    texts = sum(isinstance(value, str) for value in bare)
    return sum(not isinstance(value, str) and value == value for value in bare) > texts


def _is_faithful(cell: str, value: Any) -> bool:
    return not isinstance(value, str) and (str(value) == cell or cell[:1] == "-" or "," in cell)


def _column(header: Sequence[str], name: str) -> int:
    if header.count(name) != 1:
        raise ValueError(f"there is no single column {name!r}. It has {', '.join(header)}.")
    return header.index(name)
