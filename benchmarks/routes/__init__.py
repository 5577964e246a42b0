"""Every feature through Python, the command and the window, on a small and a large input.

Python is timed from arrays to arrays, the command as a whole process from file to file, and the
window from the click until it has shown the result. It needs a display, and the raw
head comes from `--data`.
"""

import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import napari
from qtpy.QtCore import QTimer

from napari_gomoryhu.widgets.jobs.worker import WORKER
from napari_gomoryhu.widgets.layers.sync import result_of

from ..harness import command, seconds, table_line
from ..window import close_docks, spin
from .cases import Case, make_case
from .features import FEATURES, Feature

COLUMNS = ("Feature", "Image", "Python, s", "Command, s", "Window, s", "Longest stall, s")


def rows(data: Path | None) -> Iterator[str]:
    viewer, release = napari.Viewer(), WORKER.hold()
    with tempfile.TemporaryDirectory() as folder:

        @cache
        def case_of(source: str, large: bool) -> Case:
            return make_case(source, large, Path(folder, f"{source}-{large}"), data)

        for feature in (each for each in FEATURES if data or each.source != "head"):
            cases = [case_of(feature.source, large) for large in (False, True)]
            # Compile, and load what is compiled.
            _in_window(feature, cases[0], viewer)
            feature.python(cases[0])
            times = zip(*(_time(feature, case, viewer) for case in cases), strict=True)
            cells = ["" if None in pair else "{:.3f}; {:.3f}".format(*pair) for pair in times]
            yield table_line([feature.name, feature.source, *cells])
    release()
    viewer.close()


def _time(feature: Feature, case: Case, viewer: napari.Viewer) -> tuple[float | None, ...]:
    window, stall = _in_window(feature, case, viewer)
    python = seconds(partial(feature.python, case), repeats=1)
    if feature.command is None:
        return python, None, window, stall
    arguments = feature.command.replace("{}", case.file.removeprefix("in")) + " --overwrite"
    return python, seconds(partial(command, arguments, case.folder), repeats=1), window, stall


def _in_window(feature: Feature, case: Case, viewer: napari.Viewer) -> tuple[float, float]:
    act, answered = feature.window(viewer, case)
    spin(lambda: not WORKER.jobs)
    QTimer.singleShot(0, act)
    times = spin(answered)
    close_docks(viewer)
    for result in filter(None, map(result_of, viewer.layers)):
        result.edits.mark_saved()  # or a copy would be kept for recovery
    viewer.layers.clear()
    viewer.dims.ndisplay = 2
    spin(lambda: not WORKER.jobs)
    return times
