"""Paint on what belongs together, and the cut between the scribbles follows the brush."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtWidgets import QHBoxLayout, QPushButton, QWidget

from ...arrays import Ints
from ...limits import require_memory
from ...measurement.sizes import describe_size
from ...scan import Geometry
from ...settings.base import BaseSettings
from ...settings.seeded import SeededSettings
from ..jobs import tasks
from ..jobs.worker import WORKER, Job
from ..qt import box, single_shot
from .forms import Fold, SettingsForm, layer_choice, rows
from .source import ImageDock, Input

# Strokes are gathered for this long, which also lets napari finish writing them.
_GATHER_MS = 20
_TYPING_MS = 400
_PAINTING = "paint", "set_data"
_BACKGROUND = 2
_MOST_SIZES = 8
_OURS = "gomoryhu_scribbles"


class ScribbleWidget(ImageDock):
    """The seeded cut. Scribbles are only ever read, and a painted-on result is left alone."""

    run_text = "Start painting"
    output: ClassVar[str] = "cut"
    model: ClassVar[type[BaseSettings]] = SeededSettings
    brush_labels: ClassVar[dict[str, int | None]] = {
        "Object": 1,
        "Background": _BACKGROUND,
        "Another": None,
    }

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.seeds = layer_choice(
            self.viewer,
            Labels,
            "Scribbles",
            "Seeds to start from, with 2 for background. The brushes paint on a copy.",
            optional=True,
        )
        self.form = SettingsForm(self.model)
        if "slicewise" in self.form.fields:
            self.source.layout.append(self.form["slicewise"])
        self.main = rows([self.source.image, self.seeds, self.source.mask])
        self.more = rows(self.form.without("slicewise"))
        self.brushes = {name: QPushButton(name) for name in self.brush_labels}
        palette = QWidget()
        box(QHBoxLayout(palette), *self.brushes.values())
        for name, button in self.brushes.items():
            button.setToolTip(
                f"Paint with {f'label {n}' if (n := self.brush_labels[name]) else 'a new label'}."
            )
            button.clicked.connect(self._brush_chosen)
        self.add(self.main.native, palette, self.source.fold, Fold("Settings", self.more))

        self.result: Labels | None = None
        self._watched: list[Any] = []
        self._sent: list[tuple[Labels, Ints]] | None = None
        self._due = single_shot(self, self._update)
        for editor in (self.seeds, *self.source.editors[1:], *self.form.fields.values()):
            editor.changed.connect(self._inputs_changed)

    @property
    def settled(self) -> bool:
        """Whether the result answers the scribbles as they are now."""
        return not (self.busy or self._due.isActive())

    def make_job(self) -> Job:
        given, settings = self.source.read(), self.form.settings()
        if self.seeds.value is None:
            self.seeds.value = self._new_scribbles(given)
            self._take_brush(1)
        scribbles = self.seeds.value
        self._watch(scribbles, given)
        seeds = np.asarray(given.values_of(scribbles))
        masks = [layer for layer in given.maps.values() if isinstance(layer, Labels)]
        self._sent = [(layer, np.array(layer.data)) for layer in (scribbles, *masks)]
        if self.result in (scribbles, *masks):  # it is an input now, and must stay as it is
            self.result = None
        job = Job(partial(self.task(), given.scan, settings, seeds), _without_background)
        job.returned.connect(partial(self._publish, given))
        return self.bind(job, given)

    def task(self) -> Callable[..., Ints | str]:
        """Return the worker's call. It gives labels, or says why the scribbles will not do yet."""
        return tasks.cut_scribbles

    def warm_up_job(self) -> Job:
        return Job(partial(tasks.warm_up_scribbles), background=True)

    def cancel(self) -> None:
        self._unwatch()
        super().cancel()

    def shut(self) -> None:
        self._unwatch()
        if WORKER.child:
            Job(partial(tasks.forget_scribbles), background=True).start()
        super().shut()

    def _new_scribbles(self, given: Input) -> Labels:
        """Add a layer to paint on, with a copy of the chosen one's labels."""
        shape, chosen = given.scan.shape, self.seeds.value
        require_memory(8 * np.prod(shape, dtype=float), f"Scribbling on shape {shape}")
        data = np.zeros(shape, np.uint8) if chosen is None else np.array(given.values_of(chosen))
        data = data.astype(np.promote_types(data.dtype, np.uint8), copy=False)
        scribbles = given.add_labels(self.viewer, data, "scribbles", **{_OURS: True})
        scribbles.opacity, scribbles.brush_size = 1, max(3, max(shape) // 100)
        self.result = None
        return scribbles

    def _brush_chosen(self) -> None:
        if not self._is_ours():
            self.cancel()
            self.run(self._job_on_new_scribbles)
        elif not self._watched:
            self.run()
        if self._is_ours():
            label = self.brush_labels[self.sender().text()]  # type: ignore[union-attr]
            top = np.iinfo(self.seeds.value.dtype).max
            self._take_brush(label or min(max(int(self.seeds.value.data.max()), 2) + 1, top))

    def _is_ours(self) -> bool:
        """Any other layer may be someone's finished work, so the brushes never touch it."""
        return self.seeds.value is not None and _OURS in self.seeds.value.metadata

    def _job_on_new_scribbles(self) -> Job:
        self.seeds.value = self._new_scribbles(self.source.read())
        return self.make_job()

    def _take_brush(self, label: int) -> None:
        scribbles = self.viewer.layers.selection.active = self.seeds.value
        scribbles.visible, scribbles.selected_label, scribbles.mode = True, label, "paint"

    def _watch(self, scribbles: Labels, given: Input) -> None:
        """Listen to all inputs. Undo only redraws, as scrolling does, so `_update` compares."""
        self._unwatch()
        for layer in (given.layer, *given.others, *given.maps.values()):
            names = "data", "scale", "affine"
            self._watched += [(getattr(layer.events, name), self._inputs_changed) for name in names]
        for layer in (scribbles, *given.maps.values()):
            if isinstance(layer, Labels):
                self._watched += [(layer.events[name], self._redrawn) for name in _PAINTING]
        for event, callback in self._watched:
            event.connect(callback)
        self.run_text = "Update"

    def _unwatch(self) -> None:
        self._due.stop()
        while self._watched:
            event, callback = self._watched.pop()
            event.disconnect(callback)
        self.run_text = type(self).run_text
        if not self.busy:
            self.run_button.setText(self.run_text)

    def _redrawn(self) -> None:
        if not self._due.isActive():
            self._due.start(_GATHER_MS)

    def _inputs_changed(self) -> None:
        self._sent = None
        if self.seeds.value is None:
            self.cancel()
        elif self._watched:
            self._due.start(_TYPING_MS)

    def image_changed(self) -> None:
        self.cancel()
        super().image_changed()
        self.seeds.value = self.result = None

    def _update(self) -> None:
        if self.busy:
            self._due.start(_GATHER_MS)
        elif self._sent is None or not all(
            np.array_equal(layer.data, sent) for layer, sent in self._sent
        ):
            self.run()

    def _publish(self, given: Input, value: tuple[Ints, dict[int, int]] | str) -> None:
        result, scribbles = self.result, self.seeds.value
        if result is not None and (
            result not in self.viewer.layers or result.data.shape != given.scan.shape
        ):
            result = self.result = None
        if isinstance(value, str):
            if result is not None:
                result.data = np.zeros_like(result.data)
            self.say(value)
            return
        labels, pixels = value
        if result is None:
            self.result = given.add_labels(self.viewer, labels, self.output)
            self.result.events.paint.connect(self._keep_result)
            self.result.opacity, mode = 0.4, scribbles.mode
            layers = self.viewer.layers
            layers.move(layers.index(self.result), layers.index(scribbles))
            layers.selection.active, scribbles.mode = scribbles, mode
        else:
            result.data = labels
        self.say(f"{_sizes(pixels, given.scan.geometry)} Paint where it is wrong.")

    def _keep_result(self, event: Any) -> None:
        if event.source is self.result:
            self.result = None


def _without_background(labels: Ints | str) -> tuple[Ints, dict[int, int]] | str:
    """Set the background to 0, so that the result can serve as a mask. Also count the objects."""
    if isinstance(labels, str):
        return labels
    labels[labels == _BACKGROUND] = 0
    names, counts = np.unique(labels[labels != 0], return_counts=True)
    return labels, dict(zip(names.tolist(), counts.tolist(), strict=True))


def _sizes(pixels: dict[int, int], geometry: Geometry) -> str:
    if len(pixels) == 1:
        return f"{describe_size(sum(pixels.values()), geometry)}."
    texts = [f"Label {label}: {describe_size(count, geometry)}." for label, count in pixels.items()]
    return " ".join(texts[:_MOST_SIZES])
