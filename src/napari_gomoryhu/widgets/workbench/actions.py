"""The edits as a user asks for them. Each returns the line that says what it did."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Ints
from .picking import Point
from .session import Session


def split(session: Session, labels: Sequence[int], point: Point | None = None) -> str:
    if not labels and point is not None:
        return f"Brought region {session.edits.split(point)} out of the background."
    label = _only(labels)
    return f"Split region {session.edits.split(label)} from region {label}."


def merge_up(session: Session, labels: Sequence[int]) -> str:
    before = session.label_of_leaf
    merged = session.edits.merge_up(_only(labels))
    count = len(np.unique(before[session.label_of_leaf[: len(before)] == merged]))
    return f"Merged {count:,} regions into region {merged}."


def merge(session: Session, labels: Sequence[int]) -> str:
    return f"Merged {_named(labels)} into region {session.edits.merge(*labels)}."


def prune(session: Session, labels: Sequence[int]) -> str:
    session.edits.prune(*_some(labels))
    return f"Pruned {_named(labels)}."


def prune_branch(session: Session, cut: int) -> str:
    session.edits.prune_branch(cut)
    return "Pruned the branch."


def assign(session: Session, name: str | None, labels: Sequence[int]) -> str:
    if name is None:
        raise ValueError("Choose a class first, under Classes.")
    before = session.edits.state.class_name(int(session.leaves(_some(labels)).argmax()))
    session.edits.assign(name, *labels)
    if len(labels) == 1 and before not in ("", name):
        return f"Moved region {labels[0]} from {before} to {name}. If it holds both, raise K."
    return f"Put {_named(labels)} in {name}."


def must_link(session: Session, points: Ints) -> str:
    return f"Linked: these stay together, in region {session.edits.must_link(points)}."


def needs_dividing(session: Session, first: Ints, second: Ints) -> bool:
    """Tell whether two strokes share a leaf, so that no cut of the tree can part them."""
    edits = session.edits
    shared = np.intersect1d(edits.leaves_at(first), edits.leaves_at(second))
    if not session.labels_in(shared):
        return False
    if any(np.isin(shared, marks[:, 1]).any() for marks in edits.state.marks("must-link")):
        raise ValueError("A must-link holds these points together.")
    return True


def cannot_link(session: Session, first: Ints, second: Ints) -> str:
    session.edits.cannot_link(first, second)
    return "Parted: these stay in different regions."


def undo(session: Session) -> str:
    return f"Undid {session.edits.undone[0]}." if session.edits.undo() else "Nothing to undo."


def redo(session: Session) -> str:
    return f"Redid {session.edits.done[-1]}." if session.edits.redo() else "Nothing to redo."


def _some(labels: Sequence[int]) -> Sequence[int]:
    if not labels:
        raise ValueError("Point at a region, or select one.")
    return labels


def _only(labels: Sequence[int]) -> int:
    if len(_some(labels)) > 1:
        raise ValueError("Select only one region for this.")
    return labels[0]


def _named(labels: Sequence[int]) -> str:
    return f"region {labels[0]}" if len(labels) == 1 else f"{len(labels):,} regions"
