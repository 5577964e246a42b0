"""Intensity classes, with the histogram that they were fitted to and their volumes."""

from typing import Any, ClassVar

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QGroupBox, QVBoxLayout, QWidget

from ...arrays import Floats
from ...methods.classify.result import Classification
from ..qt import box
from .forms import counted
from .methods import MethodDock
from .tables import FigureTable


class ClassifyWidget(MethodDock):
    """MAP classification by graph cuts."""

    method = "classify"
    output = "classes"
    main_settings: ClassVar[tuple[str, ...]] = ("classes",)

    def lay_out(self) -> None:
        super().lay_out()
        self.plot, self.table = HistogramPlot(), FigureTable()
        # A run may end after another image was chosen, so the figures name their own layer.
        self.figures = QGroupBox()
        box(QVBoxLayout(self.figures), self.plot, self.table, margins=(2, 8, 2, 2))
        self.figures.hide()
        self.add(self.figures)

    def image_changed(self) -> None:
        super().image_changed()
        self.figures.hide()

    def report(self, result: Classification, labels: Labels) -> str:
        numbers, counts = range(1, len(result.densities) + 1), result.counts()
        colours = [QColor.fromRgbF(*labels.get_color(number)[:3]) for number in numbers]
        self.plot.draw(result.levels, result.histogram, result.densities, colours)
        geometry = result.scan.geometry
        columns = {
            "Class": result.names,
            "Pixels": counts,
            "%": 100 * counts / max(counts.sum(), 1),
        }
        if (millilitres := result.millilitres()) is not None:
            columns["ml"] = millilitres
        elif geometry.unit:
            size = "Volume ({}³)" if set("ZYX") <= set(geometry.axes) else "Area ({}²)"
            columns[size.format(geometry.unit)] = result.volumes()
        self.table.fill(list(columns), list(zip(*columns.values(), strict=True)))
        for row, colour in enumerate(colours):
            self.table.item(row, 0).setData(Qt.ItemDataRole.DecorationRole, colour)  # type: ignore[union-attr]
        self.figures.setTitle(labels.name.replace("&", "&&"))
        self.figures.show()
        return counted(int(np.count_nonzero(counts)), "class", "classes")


class HistogramPlot(QWidget):
    """A filled histogram, each class's density in its colour, and their sum dashed."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(140)
        self.setToolTip(
            "Grey: the histogram. Colours: each class's fitted density. Dashed: their sum."
        )
        self.hide()

    def draw(
        self, levels: Floats, histogram: Floats, densities: Floats, colours: list[QColor]
    ) -> None:
        self.levels, self.histogram = levels, histogram
        self.densities, self.colours = densities, colours
        self.show()
        self.update()

    def paintEvent(self, event: Any) -> None:
        ink = self.palette().color(self.foregroundRole())
        whole = QRectF(self.rect()).adjusted(2, 4, -2, 0)
        area = whole.adjusted(0, 0, 0, -self.fontMetrics().height() - 2)
        # One spike, such as a background of zeros, must not flatten all the rest.
        top = 1.05 * min(self.histogram.max(), 2 * np.percentile(self.histogram, 98) or np.inf)
        across = np.linspace(area.left(), area.right(), len(self.levels))

        def curve(values: Floats) -> list[QPointF]:
            down = area.bottom() - area.height() * np.clip(values / (top or 1), 0, 1)
            return list(map(QPointF, across.tolist(), down.tolist()))

        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(ink.red(), ink.green(), ink.blue(), 60))
        painter.drawPolygon(
            QPolygonF([area.bottomLeft(), *curve(self.histogram), area.bottomRight()])
        )
        for density, colour in zip(self.densities, self.colours, strict=True):
            painter.setPen(QPen(colour, 2))
            painter.drawPolyline(QPolygonF(curve(density)))
        painter.setPen(QPen(ink, 1, Qt.PenStyle.DashLine))
        painter.drawPolyline(QPolygonF(curve(self.densities.sum(axis=0))))
        painter.setPen(ink)
        for text, side in (
            (f"{self.levels[0]:.4g}", Qt.AlignmentFlag.AlignLeft),
            ("intensity", Qt.AlignmentFlag.AlignHCenter),
            (f"{self.levels[-1]:.4g}", Qt.AlignmentFlag.AlignRight),
        ):
            painter.drawText(whole, side | Qt.AlignmentFlag.AlignBottom, text)
        painter.end()
