"""The selected region's own forks, each above a picture of what it would do."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from qtpy.QtCore import QLineF, QPointF, QRectF, QSize, Qt, Signal
from qtpy.QtGui import QColor, QPainter, QPen
from qtpy.QtWidgets import QSizePolicy, QWidget

from ...arrays import Array, Bools, Floats, Ints
from ...editing.appearance import outlines
from ...segmentation import Segmentation
from ..qt import rgb_image
from .drawing import ACCENT, describe_cut, ink, polygon
from .sketch import Sketch

_FORKS, _THUMBNAIL_PIXELS, _MOST_LAZY_PIXELS = 4, 192, 2**22
# A picture of a large region shows only this many times the width of the part that it sheds.
_CONTEXT = 5
# From Okabe and Ito's palette: the region, the parts it would shed, and what it would merge with.
_PARTS = np.array(
    [[86, 180, 233], [240, 228, 66], [0, 158, 115], [230, 159, 0], [213, 94, 0], [204, 121, 167]]
)


@dataclass(frozen=True)
class Fork:
    """A cut, with the first leaf of each part that there would be, and a picture of these."""

    cut: int
    heads: Ints
    picture: Array | None

    @property
    def merges(self) -> bool:
        return len(self.heads) == 1


class Subtree(QWidget):
    """Hidden unless one region is selected that is a branch of the tree.

    `chosen` carries the fork that was clicked, and `hovered` the leaves that it would part or join.
    """

    chosen = Signal(object)
    hovered = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.forks: list[Fork] = []
        self.tree: Sketch | None = None
        self.measure = ""
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.hide()

    def sizeHint(self) -> QSize:
        return QSize(320, 0)

    @property
    def _pitch(self) -> float:
        """The width that each fork has, so that a few get larger pictures."""
        return self.width() / max(len(self.forks), 2)

    def show_region(self, result: Segmentation | None, leaves: Bools | None) -> None:
        self.forks, self.tree = [], None
        if result is not None and leaves is not None:
            self._find_forks(result, leaves)
        self.setVisible(bool(self.forks))
        self.update()

    def _find_forks(self, result: Segmentation, leaves: Bools) -> None:
        branches, parent = result.edits.branches, result.hierarchy.parent
        places = np.flatnonzero(leaves[branches.order])
        if len(places) == 0 or np.ptp(places) >= len(places):
            return
        run = slice(int(places[0]), int(places[-1]) + 1)
        head, inner = branches.order[run.start], np.sort(branches.order[run][1:])
        above = int(branches.order[[run.start, run.stop % len(parent)]].max())
        if len(inner) and inner[0] < above:  # a merge by hand, of regions that are not siblings
            return
        scope, sibling = run, []
        if parent[above] and _is_intact(result, branches.run(above)):
            scope = branches.run(above)
            before, after = slice(scope.start, run.start), slice(run.stop, scope.stop)
            other = after if scope.stop > run.stop else before
            sibling = [int(branches.order[other][1:].min())] if other.stop - other.start > 1 else []
            heads = np.array([head])
            self.forks.append(Fork(above, heads, _picture(result, run, scope, heads, above)))
        for count, cut in enumerate(inner[: _FORKS - len(self.forks)].tolist(), 1):
            heads = np.r_[head, inner[:count]]
            self.forks.append(Fork(cut, heads, _picture(result, run, run, heads, cut)))
        if self.forks:
            self.tree = Sketch(result.hierarchy, branches, 0, len(self.forks), scope, sibling)

    def paintEvent(self, event: Any) -> None:
        if self.tree is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            self._draw_tree(painter, self.tree)
            for index, fork in enumerate(self.forks):
                frame = self._frame(index)
                if fork.picture is not None:
                    painter.drawImage(frame, rgb_image(fork.picture))
                painter.setPen(ink(self, 0.9))
                caption = "Merge" if fork.merges else f"Split in {len(fork.heads)}"
                below = frame.translated(0, frame.height()).adjusted(-30, 0, 30, 0)
                painter.drawText(below, Qt.AlignmentFlag.AlignHCenter, caption)

    def _draw_tree(self, painter: QPainter, tree: Sketch) -> None:
        """Draw it on its side, with each fork above its picture."""
        pitch, bottom = self._pitch, self._frame(0).top()
        column = np.searchsorted(tree.cuts, tree.cut)
        x = np.where(tree.cut, pitch * (column + 0.5), self.width() - 6)
        y = 4 + tree.x * (bottom - 8)
        heads = self.forks[-1].heads.tolist()
        for i, above in enumerate(tree.above.tolist()):
            head = int(tree.branches.order[tree.start[i]])
            part = _PARTS[heads.index(head) if head in heads else -1]
            painter.setPen(QPen(ink(self, 0.6) if tree.cut[i] else QColor(*part.tolist()), 2))
            origin = (x[above], y[above]) if above >= 0 else (4, y[i])
            painter.drawPolyline(polygon(origin, (origin[0], y[i]), (x[i], y[i])))
            if tree.cut[i]:
                painter.setPen(QPen(ink(self, 0.3), 1, Qt.PenStyle.DotLine))
                painter.drawLine(QLineF(x[i], y[i], x[i], bottom))
        painter.setPen(QPen(ACCENT, 2))
        line = pitch if self.forks[0].merges else pitch / 5
        painter.drawLine(QLineF(line, 2, line, bottom - 2))

    def _frame(self, index: int) -> QRectF:
        pitch, room = self._pitch, self.height() - self.fontMetrics().height()
        side = min(pitch - 6, 0.7 * room)
        return QRectF(pitch * (index + 0.5) - side / 2, room - side, side, side)

    def _fork_at(self, point: QPointF) -> Fork | None:
        index = int(point.x() / self._pitch)
        return self.forks[index] if 0 <= index < len(self.forks) else None

    def mouseMoveEvent(self, event: Any) -> None:
        if (fork := self._fork_at(event.position())) and self.tree:
            self.setToolTip(describe_cut(self.tree.hierarchy, fork.cut, self.measure))
            branches = self.tree.branches
            self.hovered.emit(branches.run(fork.cut) if fork.merges else branches.shed(fork.cut))

    def mousePressEvent(self, event: Any) -> None:
        fork = self._fork_at(event.position())
        if fork and event.button() == Qt.MouseButton.LeftButton:
            self.chosen.emit(fork)

    def leaveEvent(self, event: Any) -> None:
        self.hovered.emit(None)


def _is_intact(result: Segmentation, run: slice) -> bool:
    """Tell whether merging a branch's regions would give just that branch, as its picture shows."""
    head = result.edits.state.heads(result.k)
    within = result.edits.branches.mask(run, len(head))
    return bool(head[within].all()) and not np.isin(head[~within], head[within]).any()


def _picture(result: Segmentation, run: slice, scope: slice, heads: Ints, cut: int) -> Array | None:
    """Tint the parts of a region's `run`, and the rest of `scope`, in a slice through a cut."""
    branches, pieces, scan = result.edits.branches, result.leaves.pieces(), result.scan
    part = np.zeros(len(result.edits.state.rows), np.int32)
    part[branches.order[scope]], part[branches.order[run]] = len(_PARTS), 1
    for number, head in enumerate(heads[1:], 2):
        part[branches.order[branches.shed(head)]] = number
    whole, own = pieces.total(part > 0), pieces.total(branches.mask(branches.shed(cut), len(part)))
    steps = np.array(scan.geometry.steps[-2:])
    side, centre = min(
        (
            float(zoom * np.max((x.high[0, -2:] - x.low[0, -2:] + 2) * steps)),
            ((x.low[0, -2:] + x.high[0, -2:]) / 2).tolist(),
        )
        for zoom, x in ((1.25, whole), (_CONTEXT, own))
    )
    sides = side / steps
    slow = scan.is_lazy and sides.prod() > _MOST_LAZY_PIXELS
    if len(scan.shape) < 2 or own.size[0] <= 0 or slow:
        return None
    across = np.linspace(-0.5, 0.5, _THUMBNAIL_PIXELS)
    wanted = np.floor(np.array(centre)[:, None] + sides[:, None] * across).astype(int)
    at = wanted.clip(0, np.array(scan.shape[-2:])[:, None] - 1)
    strides = np.maximum(sides // _THUMBNAIL_PIXELS, 1).astype(int)
    plane = own.mean(own.position)[0, :-2].round().astype(int).tolist()
    window = (
        *(slice(i, i + 1) for i in plane),
        *(slice(int(x[0]), int(x[-1]) + 1, int(n)) for x, n in zip(at, strides, strict=True)),
    )
    grid: Any = (*(0,) * len(plane), *np.ix_(*((at - at[:, :1]) // strides[:, None])))
    parts = result.leaves.render_window(part, window)[grid]
    grey = _stretched(np.asarray(scan.pixels[window], float)[grid].mean(axis=-1))
    tint = _PARTS[parts - 1] / 255
    rim = outlines(parts)
    opacity = (np.where(rim, 1, 0.3) * (parts > 0))[..., None]
    rgb = (opacity * tint + (1 - opacity) * grey[..., None]) * np.outer(*(wanted == at))[..., None]
    return np.ascontiguousarray(255 * rgb, np.uint8)


def _stretched(grey: Floats) -> Floats:
    grey = np.nan_to_num(grey, posinf=0, neginf=0)
    low, high = np.quantile(grey, [0.01, 0.99])
    return np.clip((grey - low) / (high - low or 1), 0, 1)
