"""What the tree, the curve and the subtree draw alike."""

from typing import Any

from qtpy.QtCore import QPointF
from qtpy.QtGui import QColor, QPolygonF
from qtpy.QtWidgets import QWidget

from ...hierarchy.partitions import Hierarchy

ACCENT = QColor("#f5862b")  # legible on both themes


def ink(widget: QWidget, opacity: float = 1.0) -> QColor:
    colour = QColor(widget.palette().windowText().color())
    colour.setAlphaF(opacity)
    return colour


def polygon(*corners: Any) -> QPolygonF:
    return QPolygonF([QPointF(*corner) for corner in corners])


def describe_cut(hierarchy: Hierarchy, cut: int, measure: str) -> str:
    """Give a cut's exact figures. `measure` is what the heights are."""
    text = f"Cut {cut:,}: {measure} {hierarchy.height[cut]:.6g}"
    return f"{text}, flow {hierarchy.flow[cut]:.6g}" if measure == "height" else text
