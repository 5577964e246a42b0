"""Read a table of features from CSV, as programs and spreadsheets write it.

Every cell is read as text. Only the columns that serve as features are turned into numbers.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from ..arrays import Bools, Floats
from .paths import PathLike, reading

_IDENTIFIER = r"|unnamed: 0|label|id|index|parent|cluster|(number_)?(image|object)_?number"
_SAMPLED_ROWS = 1000
_MISSING = ("", "NA", "N/A", "#N/A", "NaN", "Null", "None")
_SUMMARY = (
    r"((.+ |sub)?totals?|sum|mean|average|avg|median|st(an)?d(ard)?\.? ?(dev|err).*)"
    r"( ?[(\u00b1].*)?:?"
)
# These words may also name samples. Either kind marks a summary if it stands next to a word of
# `_SUMMARY`, and the first kind also if it ends the table.
_AT_THE_FOOT = r"(min|max|minimum|maximum|count|sd|sem|std):?"
_BESIDE = r"(n|se|cv|var|variance|all|overall|(25|50|75)%):?"
# A row of sums or means is also known by its values, if it is among so many last rows and has at
# least so many values above it.
_FOOT_ROWS, _FEWEST_VALUES = 8, 6


@dataclass(frozen=True)
class FeatureTable:
    """A table's text, and the numbers in its feature columns.

    Attributes
    ----------
    cells
        The text below the header, indexed by line of the file and by position in `header`.
    columns
        The positions of the features.
    points
        The features of each row, with NaN for what is missing.
    summary
        The rows that are no points, such as totals.
    """

    header: list[str]
    cells: pd.DataFrame
    columns: list[int]
    points: Floats
    summary: Bools

    @property
    def names(self) -> list[str]:
        return [self.header[column].strip() for column in self.columns]


def read_features(
    path: PathLike, columns: Sequence[str] | None = None, decimal: str | None = None
) -> FeatureTable:
    """Read a table split by commas, semicolons, tabs or bars, below any title and blank rows.

    By default the features are all numeric columns but identifiers.
    """
    with reading(Path(path), "a table of text"):
        # Among all encodings, the lone micro sign of a Western table would be anyone's guess.
        encodings = ["utf_8", "utf_16", "cp1252"]
        if (text := from_bytes(Path(path).read_bytes(), cp_isolation=encodings).best()) is None:
            raise ValueError("its encoding is unknown, so save it as UTF-8")
        grid, separator = _read_grid(str(text).lstrip("\ufeff").rstrip("\x1a"))
    try:
        return _features(*_header_and_body(grid, columns or ()), columns, decimal, separator)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _read_grid(text: str) -> tuple[pd.DataFrame, str]:
    """Return all cells by line, with NaN past the end of a short row, and the separator.

    The separator is the one that cuts most of the first rows alike. pandas' own guess looks only
    at the first line, which may be a title.
    """

    def widths(separator: str) -> Iterator[int]:
        stream = io.StringIO(text, newline="")
        return map(len, csv.reader(stream, delimiter=separator, skipinitialspace=True))

    def agreement(separator: str) -> int:
        counts = Counter(islice(widths(separator), 100))
        return max((count for width, count in counts.items() if width > 1), default=0)

    if not text.strip():
        return pd.DataFrame(), ","
    separator = max("\t;|,", key=agreement)  # a comma wins no tie, as it may be a decimal mark
    separator = separator if agreement(separator) else ","
    padded = 2 * text.count(separator + " ") > text.count(separator) or f'{separator} "' in text
    grid = pd.read_csv(
        io.StringIO(text, newline=""),
        sep=separator,
        names=range(max(widths(separator))),
        dtype=str,
        engine="python",  # the other engines cannot tell a short row from empty cells
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=padded,
    )
    heights = 1 + pd.Series(["".join(row).count("\n") for row in grid.to_numpy(na_value="")])
    return grid.set_axis(heights.cumsum() - heights + 1), separator


def _header_and_body(grid: pd.DataFrame, columns: Sequence[str]) -> tuple[list[str], pd.DataFrame]:
    """The header is the full row above the first full row with a number. Above it is a title."""
    text = _stripped(grid)
    extent = ((text != "") * np.arange(1, text.shape[1] + 1)).max(axis=1)
    if not extent.any():
        raise ValueError("it is empty.")
    usual = extent[extent > 0].mode().max()
    full = text[extent >= usual]
    first = next((line for line, row in full.iterrows() if _is_number(row).any()), None)
    if first is None:
        raise ValueError("it has no column of numbers.")
    above = extent.loc[: first - 1]
    # The header of a table from R has no cell for the row names.
    top = above.index[above >= min(usual, max(above.max(), usual - 1, 2))]
    top = [line for line in top if not _is_number(text.loc[line]).any()]
    top = [line for line in top if above.loc[line : top[-1]].all()]  # a blank row ends a title
    if top or _is_header(text.loc[first], columns):
        line = top[0] if top else first
        header, body = grid.loc[line].dropna().tolist(), grid.loc[line + 1 :]
    else:
        line = next(line for line, row in text.iterrows() if _is_number(row).any())
        header, body = [f"column_{n + 1}" for n in range(extent.max())], grid.loc[line:]
    body = body[extent[body.index] > 0]
    if body.empty:
        raise ValueError("it has no rows.")
    used = [n for n, name in enumerate(header) if name.strip() or text.loc[body.index, n].any()]
    count = body.notna().sum(axis=1)
    if len(ragged := count[(count <= used[-1]) | (extent[body.index] > len(header))]):
        raise ValueError(f"line {ragged.index[0]} has {ragged.iloc[0]} cells, not {len(header)}.")
    return [header[n] for n in used], body[used].set_axis(range(len(used)), axis=1)


def _is_header(row: pd.Series, columns: Sequence[str]) -> bool:
    """Judge a first row that holds numbers. Tables made from arrays are headed 0, 1, 2."""
    names = row[row != ""]
    if names.tolist() == [str(n) for n in range(max(len(names), 2))]:
        return True
    if columns:
        return set(columns) <= set(names)
    if not (_is_number(names) | _is_missing(names)).all():
        raise ValueError(
            f"line {row.name} could be the header or a row. Add a header, or name the columns."
        )
    return False


def _features(
    header: list[str],
    body: pd.DataFrame,
    columns: Sequence[str] | None,
    decimal: str | None,
    separator: str,
) -> FeatureTable:
    names, text = [name.strip() for name in header], _stripped(body)
    summary = _summary_rows(text) | (text == names).all(axis=1)  # joined tables repeat the header
    text = text[~summary]
    if columns is None:
        named = [n for n, name in enumerate(names) if not re.fullmatch(_IDENTIFIER, name.lower())]
        chosen = [n for n in named if _is_numeric(text[n])]
    else:
        chosen = [_position(names, name) for name in columns]
    if not chosen:
        raise ValueError("it has no column of numbers.")
    mark = decimal or _decimal_mark(text, chosen, separator)
    values = pd.concat([_numbers(text[n], mark) for n in chosen], axis=1, ignore_index=True)
    wrong = values.isna().to_numpy() & ~text[chosen].apply(_is_missing).to_numpy()
    if wrong[0].all() and len(chosen) > 1:
        raise ValueError(f"line {text.index[0]} looks like units or a second header. Remove it.")
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise ValueError(
            f"line {text.index[row]}: {text[chosen[column]].iloc[row]!r} in column "
            f"{names[chosen[column]]!r} is not a number. Correct it, or name the columns to use."
        )
    values = values.iloc[: _first_total(values.to_numpy())]
    points = values.reindex(body.index).to_numpy(float)
    return FeatureTable(header, body, chosen, points, ~body.index.isin(values.index))


def _first_total(values: Floats) -> int | None:
    """Find a row near the foot that is the sum or the mean of all above it, whatever its name."""
    for row in range(max(len(values) - _FOOT_ROWS, 3), len(values)):
        finite = np.isfinite(values[: row + 1]).all(axis=0)
        varied = finite & (values[:row] != values[0]).any(axis=0)
        above, own = values[:row, varied], values[row, varied]
        # One feature alone may equal its mean by chance.
        totals = [above.sum(axis=0), *[above.mean(axis=0)] * (len(own) > 1)]
        equal = (np.abs(totals - own) < 1e-4 * above.std(axis=0)).all(axis=1)
        if equal.any() and above.size >= _FEWEST_VALUES:
            return row
    return None


def _summary_rows(text: pd.DataFrame) -> pd.Series:
    """Find rows such as ImageJ's Mean, SD, Min and Max. A word that recurs is a category."""
    found, any_word = pd.Series(False, text.index), f"{_SUMMARY}|{_AT_THE_FOOT}|{_BESIDE}"
    for _, column in text.items():
        if not column[column >= "A"].str.fullmatch(any_word, case=False).any():  # skips numbers
            continue
        word, sure, closing = (
            column.str.fullmatch(x, case=False) for x in (any_word, _SUMMARY, _AT_THE_FOOT)
        )
        others = column[~word]
        alone = len(others) > 0 and bool(((others == "") | _is_number(others)).all())
        word &= ~column.duplicated(keep=False) | alone
        run = (~word).cumsum()
        found |= word & run.isin(run[word & (sure | closing & (run == run.max()))])
    return found


def _decimal_mark(text: pd.DataFrame, chosen: list[int], separator: str) -> str:
    """Go by the features that are numbers under one mark only. Ask if 1,234 could be either."""
    if separator != ";" and not any("," in "".join(text[n].tolist()) for n in chosen):
        return "."
    for columns in (chosen, text.columns):
        cells = text[columns].stack()
        cells = cells[cells.str.contains("[.,]")]
        point, comma = (_numbers(cells, mark).count() for mark in ".,")
        if point != comma:
            return "." if point > comma else ","
        if columns is chosen:
            doubtful = cells[_is_number(cells) & (cells.str.contains(",") | (separator == ";"))]
        if doubtful.empty:
            return "."
    raise ValueError(
        f"line {doubtful.index[0][0]}: is the mark in {doubtful.iloc[0]} decimal, or does it "
        "group thousands? Give the decimal mark."
    )


def _numbers(cells: pd.Series, mark: str) -> pd.Series:
    """Parse with this decimal mark. The other, a space or an apostrophe may group thousands."""
    if mark == ",":
        cells = cells.str.translate(str.maketrans(",.", ".,"))
    plain, gap = pd.to_numeric(cells, errors="coerce"), "[, '\u2019\u00a0\u2009\u202f]"
    rest = cells[plain.isna()].str.replace("\u2212", "-")
    grouped = rest.str.fullmatch(rf"[-+]?[1-9]\d?\d?({gap}\d{{3}})+(\.\d*)?")
    rest = rest.mask(grouped, rest.str.replace(gap, "", regex=True))
    return plain.astype(float).fillna(pd.to_numeric(rest, errors="coerce"))


def _is_number(cells: pd.Series) -> pd.Series:
    return _numbers(cells, ".").notna() | _numbers(cells, ",").notna()


def _is_missing(cells: pd.Series) -> pd.Series:
    return cells.isin([case(word) for word in _MISSING for case in (str, str.lower, str.upper)])


def _is_numeric(column: pd.Series) -> bool:
    """A column of mostly numbers is meant as numbers, so that a typing error is reported.

    So is one with (3), 3- or 3%, which would otherwise be passed over.
    """
    given = column[~_is_missing(column)]
    given = given.iloc[:: len(given) // _SAMPLED_ROWS + 1]
    return bool(2 * _is_number(given.str.strip("()%- ")).sum() > len(given))


def _stripped(grid: pd.DataFrame) -> pd.DataFrame:
    return grid.fillna("").map(str.strip)


def _position(names: Sequence[str], name: str) -> int:
    if names.count(name) != 1:
        raise ValueError(f"there is no single column {name!r}. It has {', '.join(names)}.")
    return names.index(name)
