"""Drive the widgets of a real window from inside its event loop."""

import time
from collections.abc import Callable
from typing import Any

import napari
import numpy as np
from qtpy.QtCore import QEventLoop, Qt, QTimer

_TICK_MS = 2


def spin(until: Callable[[], object]) -> tuple[float, float]:
    """Run the event loop until a condition holds. Return the time taken and its longest gap."""
    loop, ticks = QEventLoop(), [time.perf_counter()]

    def tick() -> None:
        ticks.append(time.perf_counter())
        if until():
            loop.quit()

    timer = QTimer(interval=_TICK_MS, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    timer.stop()
    return ticks[-1] - ticks[0], float(np.diff(ticks).max())


def open_widget(viewer: napari.Viewer, name: str) -> Any:
    widget = viewer.window.add_plugin_dock_widget("napari-gomoryhu", name)[1]
    spin(widget.isVisible)
    spin(lambda: not widget.warming)
    return widget


def press(button: Any) -> None:
    """Press inside the event loop, so that the click's own cost counts as a stall."""
    QTimer.singleShot(0, button.click)


def close_docks(viewer: napari.Viewer) -> None:
    for dock in list(viewer.window.dock_widgets.values()):
        viewer.window.remove_dock_widget(dock)
