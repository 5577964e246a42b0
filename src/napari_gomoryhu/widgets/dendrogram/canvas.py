"""Drawing a dendrogram, on screen or into a file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from qtpy.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen, QPolygonF
from qtpy.QtSvg import QSvgGenerator
from qtpy.QtWidgets import QSizePolicy, QWidget

from ...arrays import Bools, Floats, Ints
from ...io.paths import PathLike, writing
from .layout import Layout, Sketch, ticks

Colours: TypeAlias = Callable[[Ints], Floats]
"""Turns labels into rows of red, green, blue and alpha, from 0 to 1."""

ACCENT = QColor("#f5862b")  # legible on both themes
_COLUMN_PIXELS = 2.5
_PICTURE_SCALE = 3
_LUMINANCE, _LEAST_CONTRAST = np.array([0.3, 0.59, 0.11]), 0.18


class Canvas(QWidget):
    """Shows a `Layout`, at a cost that depends on its width and not on the number of leaves.

    Attributes
    ----------
    view
        Shape `(2, 2)`: the spans of x and y that are in view.
    lit
        The leaves to highlight.
    """

    def __init__(self) -> None:
        super().__init__()
        self.view = np.array([[0.0, 1.0], [0.0, 1.0]])
        self.k = 0
        self.label_of_leaf: Ints = np.zeros(1, np.int32)
        self.axis_title = ""
        self.placeholder = ""
        self.show_tree(None, None)
        self.setMinimumHeight(90)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_tree(self, tree: Layout | None, colours: Colours | None) -> None:
        """Show another tree or none, and let go of all that belonged to the last."""
        self.tree, self.colours = tree, colours or (lambda labels: np.ones((len(labels), 4)))
        self.lit: Bools | None = None
        self._sketch: tuple[Any, Sketch] | None = None

    def sizeHint(self) -> QSize:
        return QSize(320, 190)

    @property
    def plot(self) -> QRectF:
        left = self.fontMetrics().horizontalAdvance("1e-100") + self.fontMetrics().height()
        return QRectF(self.rect()).adjusted(left, 2, -4, -2)

    def to_x(self, x: Any) -> Any:
        return self.plot.left() + (x - self.view[0, 0]) / np.ptp(self.view[0]) * self.plot.width()

    def to_y(self, y: Any) -> Any:
        return self.plot.top() + (y - self.view[1, 0]) / np.ptp(self.view[1]) * self.plot.height()

    def from_screen(self, point: QPointF) -> Floats:
        plot, offset = self.plot, point - self.plot.topLeft()
        fractions = np.array([offset.x() / plot.width(), offset.y() / plot.height()])
        return self.view[:, 0] + fractions * np.ptp(self.view, axis=1)

    def sketch(self, tree: Layout) -> Sketch:
        columns = max(int(self.plot.width() / _COLUMN_PIXELS), 1)
        key = tree, frozenset(tree.collapsed), *self.view[0], columns
        if self._sketch is None or self._sketch[0] != key:
            self._sketch = key, tree.sketch(self.view[0], columns)
        return self._sketch[1]

    def save_picture(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write what is in view as PNG, at three times the screen's resolution, or as SVG."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".png", ".svg"):
            raise ValueError(f"{path}: a dendrogram's name must end in .png or .svg.")
        with writing(path, overwrite) as draft:
            draft.touch()  # Qt would not say why it cannot write
            if suffix == ".svg":
                svg = QSvgGenerator()
                svg.setFileName(str(draft))
                svg.setSize(self.size())
                svg.setViewBox(self.rect())
                svg.setResolution(self.logicalDpiX())
                self._draw_on(svg)
            else:
                image = QImage(self.size() * _PICTURE_SCALE, QImage.Format.Format_RGB32)
                image.setDevicePixelRatio(_PICTURE_SCALE)
                self._draw_on(image)
                if not image.save(str(draft)):
                    raise OSError(f"{path}: cannot be written.")

    def paintEvent(self, event: Any) -> None:
        self._draw_on(self)

    def _draw_on(self, device: Any) -> None:
        with QPainter(device) as painter:
            painter.setFont(self.font())
            painter.fillRect(self.rect(), self.palette().window())
            if self.tree is None:
                painter.setPen(self._ink())
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect(), flags, self.placeholder)
                return
            self._draw_axis(painter, self.tree)
            painter.setClipRect(self.plot)
            self._draw_branches(painter, self.tree)
            self._draw_line(painter, self.tree)

    def _ink(self, opacity: float = 1.0) -> QColor:
        colour = QColor(self.palette().windowText().color())
        colour.setAlphaF(opacity)
        return colour

    def _legible(self, rgb: Floats) -> list[QColor]:
        """Shade the colours that are nearly as light, or as dark, as the background."""
        ink = np.array(self._ink().getRgbF()[:3])
        paper = np.array(self.palette().window().color().getRgbF()[:3])
        faint = np.abs((rgb - paper) @ _LUMINANCE) < _LEAST_CONTRAST
        rgb = np.where(faint[:, None], 0.7 * rgb + 0.3 * ink, rgb)
        return [QColor.fromRgbF(*colour) for colour in rgb.tolist()]

    def _draw_axis(self, painter: QPainter, tree: Layout) -> None:
        plot, line = self.plot, self.fontMetrics().height()
        low, high = tree.exponents(self.view[1])
        for exponent, text in ticks(low, high, max(int(plot.height() / line / 1.6), 2)):
            y = float(self.to_y(tree.y_of(np.array(exponent))))
            painter.setPen(self._ink(0.1))
            painter.drawLine(QLineF(plot.left(), y, plot.right(), y))
            if line / 3 < y < self.height() - line / 3:
                painter.setPen(self._ink(0.8))
                box = QRectF(0, y - line / 2, plot.left() - 3, line)
                painter.drawText(box, Qt.AlignmentFlag.AlignRight, text)
        painter.save()
        painter.setPen(self._ink(0.8))
        painter.rotate(-90)
        box = QRectF(-self.height(), 0, self.height(), line)
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, self.axis_title)
        painter.restore()

    def _draw_branches(self, painter: QPainter, tree: Layout) -> None:
        sketch, order = self.sketch(tree), tree.branches.order
        starts, stops = sketch.start[: sketch.tips], sketch.stop[: sketch.tips]
        labels = sketch.agreed(self.label_of_leaf[order[starts]], mixed=-1)
        colours = self._legible(self.colours(labels.clip(0))[:, :3])
        for branch in np.flatnonzero(labels <= 0):
            colours[branch] = self._ink(0.55 if labels[branch] else 0.25)
        lit = np.zeros(len(labels), int)
        if self.lit is not None:
            of_tips = np.logical_or.reduceat(self.lit[order[: stops[-1]]], starts)
            lit = sketch.agreed(of_tips.astype(int), mixed=0)
            self._draw_bands(painter, tree.edges[starts[of_tips]], tree.edges[stops[of_tips]])

        x = self.to_x(sketch.x).clip(-9, self.width() + 9).round()
        y, top = (self.to_y(v).clip(-9, self.height() + 9).round() for v in (sketch.y, sketch.top))
        joint = np.where(sketch.above < 0, x, x[sketch.above])
        width = 2 if sketch.tips * 6 < self.plot.width() else 1
        for i in np.argsort(lit, kind="stable"):
            painter.setPen(QPen(colours[i], width + 2 * int(lit[i])))
            corners = (x[i], y[i]), (x[i], top[i]), (joint[i], top[i])
            painter.drawPolyline(QPolygonF([QPointF(*corner) for corner in corners]))

        painter.setPen(Qt.PenStyle.NoPen)
        for cut in tree.collapsed:
            run = tree.branches.run(cut)
            for i in np.flatnonzero((starts == run.start) & (stops >= run.stop)):
                painter.setBrush(colours[i])
                corners = (x[i], self.to_y(tree.y[cut])), (x[i] - 5, y[i]), (x[i] + 5, y[i])
                painter.drawPolygon(QPolygonF([QPointF(*corner) for corner in corners]))

    def _draw_bands(self, painter: QPainter, lefts: Floats, rights: Floats) -> None:
        for left, right in zip(self.to_x(lefts).round(), self.to_x(rights).round(), strict=True):
            painter.fillRect(QRectF(left, 0, max(right - left, 1), self.height()), self._ink(0.2))

    def _draw_line(self, painter: QPainter, tree: Layout) -> None:
        y, plot = round(self.to_y(tree.line(self.k))), self.plot
        painter.setPen(QPen(ACCENT, 2))
        painter.drawLine(QLineF(plot.left(), y, plot.right(), y))
        painter.setBrush(ACCENT)
        grip = (plot.left(), y - 5), (plot.left() + 8, y), (plot.left(), y + 5)
        painter.drawPolygon(QPolygonF([QPointF(*corner) for corner in grip]))
