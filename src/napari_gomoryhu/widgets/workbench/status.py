"""The lines in which the workbench describes, confirms and complains."""

from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QLabel, QSizePolicy

from ..docks.forms import ALERT, wrapped


class Status(QLabel):
    """Always two lines high, so that the dendrogram never moves under the mouse."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setWordWrap(True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def say(self, text: str, style: str = "") -> None:
        if style != self.styleSheet():
            self.setStyleSheet(style)
        self.setText(text)
        self.setToolTip(wrapped(text))

    def complain(self, text: str) -> None:
        self.say(text, f"color: {ALERT}")

    def heightForWidth(self, width: int) -> int:
        return self.sizeHint().height()

    def sizeHint(self) -> QSize:
        return QSize(1, 2 * self.fontMetrics().lineSpacing() + 4)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()
