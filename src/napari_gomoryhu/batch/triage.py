"""Which images of a batch to look at first, and why."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from .records import Record, digest

# The usual limit for an outlier's modified z-score (Iglewicz and Hoaglin, 1993).
_OUTLIER = 3.5
# On a log scale. However alike a plate is, a difference of less than 40% is then no outlier.
_LEAST_SPREAD = 0.1
_FEWEST_TO_COMPARE = 5
_STATUS = {"failed": ["failed"], "unfinished": ["unfinished"], "empty": ["no objects"]}
_WORDS = {
    "objects": ("few objects", "many objects"),
    "median_size": ("small objects", "large objects"),
}


class Ranked(NamedTuple):
    """A record, and in a few words what is odd about it, if anything is."""

    record: Record
    doubt: str


def doubtful_first(records: Sequence[Record]) -> list[Ranked]:
    """Order images: those without a result, then odd ones, then by distance from the typical."""
    gone = [record.is_gone for record in records]
    marks = {
        "other settings": _unusual([digest(asdict(record.task.analysis)) for record in records]),
        "other unit": _unusual([record.row.get("unit") for record in records]),
        "see notes": _if_rare([bool(record.row.get("notes")) for record in records]),
        "file is gone": gone if not all(gone) else [False] * len(gone),  # or the folder was moved
    }
    reasons = [
        [*_STATUS.get(record.status, ()), *(words for words in marks if marks[words][index])]
        for index, record in enumerate(records)
    ]
    distance = np.zeros(len(records))
    volumes = sorted({name for record in records for name in record.row if name.endswith("_ml")})
    for column, words in (_WORDS | {n: (f"low {n}", f"high {n}") for n in volumes}).items():
        scores = _scores([record.row.get(column, np.nan) for record in records])
        distance = np.maximum(distance, np.abs(scores))
        for index in np.flatnonzero(np.abs(scores) > _OUTLIER):
            reasons[index].append(words[int(scores[index] > 0)])
    ranked = []
    for record, own, far in zip(records, reasons, distance, strict=True):
        doubt = "" if record.status == "corrected" else ", ".join(own)
        place = record.finished, record.status != "empty", not doubt, -far
        ranked.append((place, Ranked(record, doubt)))
    return [each for _, each in sorted(ranked, key=lambda pair: pair[0])]


def _unusual(values: list[str | None]) -> list[bool]:
    """Mark the values that are known, and differ from the commonest."""
    usual = dict(Counter(value for value in values if value is not None).most_common(1))
    return [value is not None and value not in usual for value in values]


def _if_rare(marks: list[bool]) -> list[bool]:
    """What half of the images share singles none of them out."""
    return marks if 2 * sum(marks) < len(marks) else [False] * len(marks)


def _scores(values: Sequence[float]) -> np.ndarray:
    """Return robust z-scores of the logarithms, and 0 for values that have none."""
    logs = np.log(np.where(np.greater(values, 0), values, np.nan))
    if np.isfinite(logs).sum() < _FEWEST_TO_COMPARE:
        return np.zeros(len(logs))
    deviations = logs - np.nanmedian(logs)
    spread = 1.4826 * np.nanmedian(np.abs(deviations))  # the standard deviation, if normal
    return np.nan_to_num(deviations / max(spread, _LEAST_SPREAD))
