"""Edits as plain arrays, for a saved result. Unpacking checks them, as kernels trust them."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..arrays import Array, Ints
from ..settings.filters import Filters
from .numbering import MAX_LABEL
from .state import ACTIONS, CLASS, DOUBTS, NUMBER, PRUNED, Answer, Step


def pack(steps: Sequence[Step]) -> dict[str, Array]:
    """Turn steps into a few plain arrays. Class names only ever grow, so the last list serves."""
    header = [(ACTIONS.index(s.action), len(s.leaves), len(s.marks), len(s.classes)) for s in steps]
    answers = [
        (DOUBTS.index(s.answer.kind), *s.answer[1:]) if s.answer else (-1, 0, 0) for s in steps
    ]
    return {
        "steps": np.array(header, np.int64).reshape(-1, 4),
        "leaves": np.concatenate([np.zeros(0, np.int64), *(s.leaves for s in steps)]),
        "rows": np.concatenate([np.zeros((0, NUMBER + 1), np.int32), *(s.rows for s in steps)]),
        "marks": np.concatenate([np.zeros((0, 2), np.int64), *(s.marks for s in steps)]),
        "classes": np.array(steps[-1].classes if steps else (), str),
        "filters": np.array([s.filters.model_dump_json(exclude_defaults=True) for s in steps], str),
        "answers": np.array(answers, float).reshape(-1, 3),
    }


def unpack(arrays: Mapping[str, Array], max_k: int, pixels: int) -> list[Step]:
    """Rebuild packed steps, checking that they fit a result with so many leaves and pixels."""
    header = integers(arrays, "steps", (-1, 4))
    require(np.all(header >= 0) and np.all(header[:, 0] < len(ACTIONS)), "steps")
    leaves = integers(arrays, "leaves", (sum(header[:, 1].tolist()),))
    rows = integers(arrays, "rows", (len(leaves), NUMBER + 1))
    marks = integers(arrays, "marks", (sum(header[:, 2].tolist()), 2))
    names = np.asarray(arrays.get("classes"))
    require(names.ndim == 1 and names.dtype.kind == "U", "classes")
    require(np.all(np.diff(np.r_[0, header[:, 3], len(names)]) >= 0), "classes")
    require(np.all((rows >= 0) & (rows <= MAX_LABEL)), "rows")
    filters, answers = np.asarray(arrays.get("filters")), np.asarray(arrays.get("answers"))
    require(has_form(filters, "U", (len(header),)), "filters")
    require(has_form(answers, "f", (len(header), 3)) and np.isfinite(answers).all(), "answers")
    require(np.isin(answers[:, 0], range(-1, len(DOUBTS))).all(), "answers")

    steps, count, row, mark = [], max_k + 1, 0, 0
    pruned = np.zeros(count + len(leaves), bool)
    for index, (action, changed, marked, classes) in enumerate(header.tolist()):
        kind, key, log_odds = answers[index].tolist()
        step = Step(
            ACTIONS[action],
            leaves[row : row + changed],
            rows[row : row + changed].astype(np.int32),
            tuple(names[:classes].tolist()),
            marks[mark : mark + marked],
            Filters.model_validate_json(str(filters[index])),
            Answer(DOUBTS[int(kind)], int(key), log_odds) if kind >= 0 else None,
        )
        count += int(np.count_nonzero(step.leaves >= count))
        require(_ascending(np.r_[0, step.leaves, count]), "leaves")
        require(np.all(step.rows[:, CLASS] <= classes) and step.rows[:, NUMBER].all(), "rows")
        pruned[step.leaves] |= step.action == "prune"
        require(np.all(step.rows[:, PRUNED] <= pruned[step.leaves]), "rows")
        limits = (pixels if step.paints else 2, count)
        require(np.all((step.marks >= 0) & (step.marks < limits)), "marks")
        require(not step.paints or _ascending(step.marks[:, 0]), "marks")
        steps.append(step)
        row, mark = row + changed, mark + marked
    return steps


def _ascending(values: Ints) -> bool:
    return len(values) > 0 and bool(np.all(values[1:] > values[:-1]))


def integers(arrays: Mapping[str, Array], name: str, shape: tuple[int, ...]) -> Ints:
    """Return a saved integer array of the given shape."""
    values = np.asarray(arrays.get(name))
    require(has_form(values, "iu", shape), name)
    return values.astype(np.int64)


def has_form(values: Array, kinds: str, shape: tuple[int, ...]) -> bool:
    """Tell whether an array has one of some kinds of dtype, and a shape where -1 is any length."""
    fits = all(want in (-1, have) for want, have in zip(shape, values.shape, strict=False))
    return values.dtype.kind in kinds and values.ndim == len(shape) and fits


def require(sound: object, name: str) -> None:
    if not sound:
        raise ValueError(f"The saved edits are damaged or belong to another result (see {name}).")
