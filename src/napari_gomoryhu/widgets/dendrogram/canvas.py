"""Drawing a dendrogram, on screen or into a file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from qtpy.QtCore import QBuffer, QLineF, QPointF, QRectF, QSize, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen
from qtpy.QtSvg import QSvgGenerator
from qtpy.QtWidgets import QSizePolicy, QWidget

from ...arrays import Bools, Floats, Ints
from ...io.paths import PathLike, writing
from ..docks.forms import counted
from .drawing import ACCENT, ink, polygon
from .sketch import Sketch

Colours: TypeAlias = Callable[[Ints], Floats]
"""Turns the ids of regions into rows of red, green, blue and alpha, from 0 to 1."""

_PICTURE_SCALE = 3
_LUMINANCE, _LEAST_CONTRAST = np.array([0.3, 0.59, 0.11]), 0.18


class Canvas(QWidget):
    """Shows a `Sketch`, at a cost that depends on its width and not on the number of leaves.

    Attributes
    ----------
    measure
        What the heights are: "height", "flow" or "Ncut".
    region_count
        The number of regions on show, after edits.
    lit
        The leaves to highlight.
    """

    def __init__(self) -> None:
        super().__init__()
        self.tree: Sketch | None = None
        self.colours: Colours
        self.id_of_leaf: Ints = np.zeros(1, np.int32)
        self.lit: Bools | None = None
        self.k = self.region_count = 0
        self.measure = self.placeholder = ""
        self.setMinimumHeight(60)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def sizeHint(self) -> QSize:
        return QSize(320, 140)

    @property
    def plot(self) -> QRectF:
        metrics = self.fontMetrics()
        left = metrics.horizontalAdvance("88888") + 8
        return QRectF(self.rect()).adjusted(left, 2, -4, -metrics.height() - 8)

    def corners(self, tree: Sketch) -> tuple[Floats, ...]:
        """Return each branch's `x`, `y` and `top` on screen, and the x of the branch it joins."""
        x = self.to_x(tree.x)
        return x, self.to_y(tree.y), self.to_y(tree.top), np.where(tree.above < 0, x, x[tree.above])

    def to_x(self, x: Any) -> Any:
        return self.plot.left() + x * self.plot.width()

    def to_y(self, y: Any) -> Any:
        return self.plot.top() + y * self.plot.height()

    def save_picture(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write what is in view as PNG, at three times the screen's resolution, or as SVG."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".png", ".svg"):
            raise ValueError(f"{path}: a dendrogram's name must end in .png or .svg.")
        encoded = QBuffer()  # given a file, Qt does not say when the disk is full
        if suffix == ".svg":
            svg = QSvgGenerator()
            svg.setOutputDevice(encoded)
            svg.setSize(self.size())
            svg.setViewBox(self.rect())
            svg.setResolution(self.logicalDpiX())
            self._draw_on(svg)
        else:
            image = QImage(self.size() * _PICTURE_SCALE, QImage.Format.Format_RGB32)
            image.setDevicePixelRatio(_PICTURE_SCALE)
            self._draw_on(image)
            image.save(encoded, "PNG")
        with writing(path, overwrite) as draft:
            draft.write_bytes(encoded.data().data())

    def paintEvent(self, event: Any) -> None:
        self._draw_on(self)

    def _draw_on(self, device: Any) -> None:
        with QPainter(device) as painter:
            painter.setFont(self.font())
            painter.fillRect(self.rect(), self.palette().window())
            if self.tree is None:
                painter.setPen(ink(self))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect(), flags, self.placeholder)
                return
            self._draw_axis(painter, self.tree)
            self._draw_branches(painter, self.tree)
            self._draw_line(painter, self.tree)
            self._draw_folded(painter, self.tree)

    def _legible(self, rgb: Floats) -> list[QColor]:
        """Shade the colours that are nearly as light, or as dark, as the background."""
        text = np.array(ink(self).getRgbF()[:3])
        paper = np.array(self.palette().window().color().getRgbF()[:3])
        faint = np.abs((rgb - paper) @ _LUMINANCE) < _LEAST_CONTRAST
        rgb = np.where(faint[:, None], 0.7 * rgb + 0.3 * text, rgb)
        return [QColor.fromRgbF(*colour) for colour in rgb.tolist()]

    def _draw_axis(self, painter: QPainter, tree: Sketch) -> None:
        """The axis is uneven, so some forks are labelled with the K at which they are made."""
        plot, line = self.plot, self.fontMetrics().height()
        free = line * 1.5
        painter.setPen(ink(self, 0.7))
        painter.drawText(QRectF(2, 0, plot.width(), line), "K, the number of regions")
        for cut in tree.cuts:
            if (y := float(self.to_y(tree.y_of(cut)))) >= free:
                painter.setPen(ink(self, 0.08))
                painter.drawLine(QLineF(plot.left(), y, plot.right(), y))
                painter.setPen(ink(self, 0.7))
                box = QRectF(0, y - line / 2, plot.left() - 4, line)
                painter.drawText(box, Qt.AlignmentFlag.AlignRight, str(cut))
                free = y + 2 * line

    def _tip_ids(self, tree: Sketch) -> Ints:
        """Return each tip's region, or -1 if it holds several regions."""
        runs = map(tree.run, range(tree.tips))
        ids = self.id_of_leaf[tree.branches.order[tree.start[: tree.tips]]]
        return np.where([0 < tree.first_cut(run) <= self.k for run in runs], -1, ids)

    def _draw_branches(self, painter: QPainter, tree: Sketch) -> None:
        ids = tree.agreed(self._tip_ids(tree), mixed=-1)
        colours = self._legible(self.colours(ids.clip(0))[:, :3])
        for branch in np.flatnonzero(ids <= 0):
            colours[branch] = ink(self, 0.55 if ids[branch] else 0.3)
        x, y, top, joint = np.round(self.corners(tree))
        pitch, lit = self.plot.width() / tree.tips, np.zeros(len(ids), int)
        if self.lit is not None:
            in_order = self.lit[tree.branches.order]
            tips = np.array([in_order[tree.run(tip)].any() for tip in range(tree.tips)], int)
            lit = tree.agreed(tips, mixed=0)
            for middle in x[np.flatnonzero(tips)]:
                band = QRectF(middle - pitch / 2, 0, pitch, self.plot.bottom() + 6)
                painter.fillRect(band, ink(self, 0.15))

        radius = min(pitch / 2.5, 4)
        for i in np.argsort(lit, kind="stable"):
            painter.setPen(QPen(colours[i], (2 if pitch > 5 else 1) + int(lit[i])))
            painter.drawPolyline(polygon((x[i], y[i]), (x[i], top[i]), (joint[i], top[i])))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        for i in range(len(x)):
            painter.setBrush(colours[i])
            if tree.above[i] < 0:
                painter.drawEllipse(QPointF(x[i], top[i]), radius, radius)
            if i < tree.tips and tree.stop[i] - tree.start[i] > 1:
                corners = (x[i], y[i] - 4), (x[i] - radius, y[i] + 5), (x[i] + radius, y[i] + 5)
                painter.drawPolygon(polygon(*corners))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

    def _draw_line(self, painter: QPainter, tree: Sketch) -> None:
        y, left = round(self.to_y(tree.line(self.k))), self.plot.left()
        painter.setPen(QPen(ACCENT, 2))
        painter.drawLine(QLineF(left, y, self.plot.right(), y))
        painter.setBrush(ACCENT)
        painter.drawPolygon(polygon((left, y - 5), (left + 8, y), (left, y + 5)))

    def _draw_folded(self, painter: QPainter, tree: Sketch) -> None:
        drawn = self.id_of_leaf[tree.branches.order[tree.start[: tree.tips]]]
        text = counted(self.region_count, "region")
        if (rest := self.region_count - np.count_nonzero(np.unique(drawn))) > 0:
            text += f", {rest:,} folded away"
        painter.setPen(ink(self, 0.7))
        box = QRectF(self.rect()).adjusted(0, self.plot.bottom() + 7, -4, 0)
        painter.drawText(box, Qt.AlignmentFlag.AlignRight, text)
