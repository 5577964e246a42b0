"""The edits as a user asks for them. Each returns the line that says what it did."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ...arrays import Ints
from ...editing.numbering import label_of
from ...review.clicks import likeliest_split
from .picking import Point
from .session import Session

# Their regions are not objects of one kind, of which the image could tell where to split.
_ORDERED_BY_TREE = ("general", "mri", "paper")


def split(session: Session, ids: Sequence[int], point: Point | None = None) -> str:
    """Split a region where the image and a click in it suggest, or else where the tree does."""
    region, result = _only(ids), session.result
    leaves, label = session.leaves(ids), label_of(region)
    if point is None or not leaves[result.edits.leaves_at(point)[0]]:
        return f"Split region {result.edits.split(region)} from region {label}."
    if any(leaves[marks[:, 1]].any() for marks in result.edits.state.marks("must-link")):
        raise ValueError("A link holds this region together. Delete its green cross first.")
    if result.method == "ncut" or getattr(result.settings, "preset", "") in _ORDERED_BY_TREE:
        with suppress(ValueError):
            return f"Split region {result.edits.split(region)} from region {label}."
    if (part := likeliest_split(result.leaves, point)) is None:
        raise ValueError(
            "No split stands out. Shift-drag from the middle of one part to the other."
        )
    result.edits.detach(part)
    return f"Split region {label} in two."


def add(session: Session, point: Point | None) -> str:
    if point is None:
        raise ValueError("Point at the object that was missed.")
    return f"Added region {session.result.add(point)}."


def _merge_up(session: Session, ids: Sequence[int]) -> str:
    before = session.id_of_leaf
    merged, after = session.edits.merge_up(_only(ids)), session.id_of_leaf
    count = len(np.unique(before[after == after[(before == ids[0]).argmax()]]))
    return f"Merged {count:,} regions into region {merged}."


def merge(session: Session, ids: Sequence[int]) -> str:
    """Merge some regions, or a single one with the rest of its branch."""
    if len(_some(ids)) == 1:
        return _merge_up(session, ids)
    return f"Merged {_named(ids)} into region {session.edits.merge(*ids)}."


def delete(session: Session, ids: Sequence[int], point: Point | None = None) -> str:
    """Delete the link whose cross is at a point, or else some regions."""
    if link := session.links.at(point):
        session.edits.unlink(link)
        return "Removed the link. The regions stay as they are."
    session.edits.prune(*_some(ids))
    return f"Deleted {_named(ids)}."


def delete_branch(session: Session, cut: int) -> str:
    session.edits.prune_branch(cut)
    return "Deleted the branch."


def assign(session: Session, name: str | None, ids: Sequence[int]) -> str:
    if name is None:
        raise ValueError("Choose a class first, under Classes.")
    before = session.edits.state.class_name(int(session.leaves(_some(ids)).argmax()))
    session.edits.assign(name, *ids)
    if len(ids) == 1 and before not in ("", name):
        return (
            f"Moved region {label_of(ids[0])} from {before} to {name}. If it holds both, raise K."
        )
    return f"Put {_named(ids)} in {name}."


def must_link(session: Session, points: Ints) -> str:
    return f"Merged and linked: these stay together, in region {session.edits.must_link(points)}."


def needs_dividing(session: Session, first: Ints, second: Ints) -> bool:
    """Tell whether two strokes share a leaf, so that no cut of the tree can part them."""
    edits = session.edits
    shared = np.intersect1d(edits.leaves_at(first), edits.leaves_at(second))
    if not session.ids_in(shared):
        return False
    if any(np.isin(shared, marks[:, 1]).any() for marks in edits.state.marks("must-link")):
        raise ValueError("A must-link holds these points together.")
    return True


def cannot_link(session: Session, first: Ints, second: Ints, part: Ints | None = None) -> str:
    if part is None:
        session.edits.cannot_link(first, second)
    else:
        session.edits.cut_apart(part, first, second)
    return "Split and linked: these stay in different regions."


def undo(session: Session) -> str:
    return f"Undone. {_history(session)}" if session.edits.undo() else "Nothing to undo."


def redo(session: Session) -> str:
    return f"Redone. {_history(session)}" if session.edits.redo() else "Nothing to redo."


def _history(session: Session) -> str:
    return f"Steps to undo: {len(session.edits):,}. To redo: {len(session.edits.undone):,}."


def _some(ids: Sequence[int]) -> Sequence[int]:
    if not ids:
        raise ValueError("Point at a region, or select one.")
    return ids


def _only(ids: Sequence[int]) -> int:
    if len(_some(ids)) > 1:
        raise ValueError("Select only one region for this.")
    return ids[0]


def _named(ids: Sequence[int]) -> str:
    return f"region {label_of(ids[0])}" if len(ids) == 1 else f"{len(ids):,} regions"
