"""The window's route. Each function sets the scene, and returns the gesture to time."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeAlias
from unittest.mock import patch

from napari_gomoryhu.widgets.docks.forms import ALERT
from napari_gomoryhu.widgets.layers import contours
from napari_gomoryhu.widgets.workbench import open_workbench, outputs
from napari_gomoryhu.widgets.workbench.classes import name_class

from ..window import open_widget, spin
from .cases import Case

_PLUGIN = "napari-gomoryhu"

Gesture: TypeAlias = tuple[Callable[[], object], Callable[[], object]]
"""What the user does, and the test for whether the window has answered."""


def _run(widget: Any) -> Gesture:
    def answered() -> bool:
        assert ALERT not in widget.status.styleSheet(), widget.status.text()
        return not widget.busy

    return widget.run_button.click, answered


def method(title: str, values: dict[str, Any], viewer: Any, case: Case) -> Gesture:
    viewer.open(case.folder / case.file, plugin=_PLUGIN)
    widget = open_widget(viewer, title)
    for name, value in values.items():
        widget.form[name].value = value
    return _run(widget)


def applied(viewer: Any, case: Case) -> Gesture:
    viewer.add_image(case.pixels)
    widget = open_widget(viewer, "Learn")
    widget.model = case.model
    return widget.apply, _run(widget)[1]


def proofread(viewer: Any, case: Case) -> Gesture:
    viewer.add_image(case.pixels)
    viewer.add_labels(case.result.labels())
    bench = open_workbench(viewer)
    return bench.proofread, lambda: bench.review.doubt


def measured(viewer: Any, case: Case) -> Gesture:
    viewer.add_image(case.pixels)
    viewer.add_labels(case.result.labels())
    show = cache(lambda: viewer.window.add_plugin_dock_widget(_PLUGIN, "Measure")[1])
    return show, lambda: show().table and show().table.current


def compared(methods: list[str], viewer: Any, case: Case) -> Gesture:
    viewer.add_image(case.pixels)
    viewer.add_labels(case.truth)
    widget = open_widget(viewer, "Compare")
    for name, box in widget.methods.items():
        box.setChecked(name in methods)
    return _run(widget)


def scribbled(viewer: Any, case: Case) -> Gesture:
    viewer.add_image(case.pixels)
    seeds = viewer.add_labels(case.seeds)
    widget = open_widget(viewer, "Scribbles")
    widget.seeds.value = seeds
    return _run(widget)


def clustered(viewer: Any, case: Case) -> Gesture:
    viewer.add_points(case.points)
    return _run(open_widget(viewer, "Cluster"))


def batched(viewer: Any, case: Case) -> Gesture:
    _bench(viewer, case)
    widget = open_widget(viewer, "Batch")
    widget.images.value, widget.overwrite.value = case.plate, True
    return _run(widget)


def _bench(viewer: Any, case: Case) -> Any:
    result = case.result.copy()
    viewer.add_labels(result.labels(), metadata={"gomoryhu": result})
    bench = open_workbench(viewer)
    spin(lambda: bench.session)
    return bench


def at_once(act: Callable[[Any], object], viewer: Any, case: Case) -> Gesture:
    return partial(act, _bench(viewer, case)), lambda: True


def outlined(viewer: Any, case: Case) -> Gesture:
    layer = _bench(viewer, case).session.layer
    show = partial(contours.show_contours, viewer, layer)
    return show, lambda: contours.outlines_of(layer).settled


def surfaced(viewer: Any, case: Case) -> Gesture:
    bench = _bench(viewer, case)
    bench.session.select([case.largest])
    return bench.buttons["Surface"].click, lambda: not bench.session.stepper.steps


def written(output: outputs.Output, ending: str, viewer: Any, case: Case) -> Gesture:
    bench, path = _bench(viewer, case), str(case.folder / f"window{ending}")
    answer = patch("napari_gomoryhu.widgets.dendrogram.panel.ask_for_path", lambda *_: path)
    return answer(lambda: bench.write(output)), lambda: not bench.writing


def opened(name: str | None, viewer: Any, case: Case) -> Gesture:
    assert case.result
    return partial(viewer.open, case.folder / (name or case.file), plugin=_PLUGIN), lambda: True


def reviewed(viewer: Any, case: Case) -> Gesture:
    bench = _bench(viewer, case)
    return partial(bench.tabs.setCurrentWidget, bench.review), lambda: bench.review.doubt


def lesion_clicked(viewer: Any, case: Case) -> Gesture:
    session = _bench(viewer, case).session
    click = partial(name_class, session, "lesion", [], case.brightest)
    return partial(session.attempt, click), lambda: not session.stepper.steps
