"""The main widget: from an image to the nested regions of its cut tree."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, get_args

from magicgui.widgets import CheckBox
from napari.layers import Image, Labels

from ...errors import EXPECTED
from ...settings.base import MethodSettings
from ...settings.segment import Preset, Settings
from ..jobs import tasks
from ..jobs.warm_up import warm_up_display
from ..jobs.worker import WORKER, Job
from .forms import Fold, SettingsForm, layer_choice, rows, wrapped
from .methods import MethodDock
from .object_size import DrawButton
from .source import Input


class SegmentWidget(MethodDock):
    """Choose an image and press Run. What is in it is proposed, and all else folds away."""

    method = "segment"
    main_settings = ("preset", "nuclei_channel", "object_size", "invert")
    outlined = True

    def make_form(self) -> SettingsForm[Any]:
        form = super().make_form()
        form.choose_from("preset", lambda: [(name, name) for name in get_args(Preset)])
        form.choose_from("nuclei_channel", self.source.channels)
        return form

    def lay_out(self) -> None:
        self.guides = {
            "boundary": layer_choice(
                self.viewer,
                Image,
                "Boundary",
                "The belief, from 0 to 1, that a pixel lies on a border, as from a classifier.",
                optional=True,
            ),
            "probability": layer_choice(
                self.viewer,
                Image,
                "Probability",
                "The belief, from 0 to 1, that a pixel belongs to an object.",
                optional=True,
            ),
            "vertices": layer_choice(
                self.viewer,
                Labels,
                "Own vertices",
                "Regions to group, such as superpixels. They are merged but never split.",
                optional=True,
            ),
        }
        self.edges = CheckBox(
            label="Add the edge-strength image",
            tooltip=wrapped("Show what blocks the flow: the brighter, the cheaper to cut."),
        )
        self.more.append(self.edges)
        self.priors = rows([self.source.mask, *self.guides.values()])
        self.add(
            self.main.native,
            Fold("Mask and priors", self.priors),
            self.source.fold,
            Fold("Settings", self.more),
        )
        self.draw_button = DrawButton(self.viewer, self.source.read)
        self.form["object_size"].native.parentWidget().layout().addWidget(self.draw_button)
        self.draw_button.measured.connect(self._take_size)
        self.draw_button.said.connect(self.say)
        self.draw_button.refused.connect(self.complain)

        # The preset follows the proposal for each image until the user chooses another.
        self._chosen = self._adopting = False
        self._proposal: str | None = None
        self._asked: Job | None = None
        self.form["preset"].changed.connect(self._preset_changed)
        self.form["preset"].native.activated.connect(self._preset_chosen)
        for editor in (self.source.axes, self.source.channel, self.source.combine):
            editor.changed.connect(self._input_changed)
        self._show_used_fields()

    def read(self) -> tuple[Input, MethodSettings]:
        guides = {name: choice.value for name, choice in self.guides.items()}
        return self.source.read(**guides), self.form.settings()

    def options(self) -> dict[str, Any]:
        # A result that was solved in tiles reads from this folder, which must outlive the worker.
        return {"edges": self.edges.value, "work_dir": WORKER.folder()}

    def task(self) -> Callable[..., tasks.Outcome]:
        return tasks.run_method if self._chosen or self._proposal else tasks.run_proposed

    def warm_up_settings(self) -> MethodSettings:
        return Settings.of(preset=self.form["preset"].value)

    def warm_up(self) -> None:
        """First ask what is in the image, as that decides what else to prepare."""
        if self._endings and self._asked is None:
            with suppress(*EXPECTED):  # Run will say what is wrong
                self._asked = job = Job(
                    partial(tasks.propose, self.source.read().scan), background=True
                )
                job.returned.connect(partial(self._proposed, job))
                self.run_aside(job)
        if self._asked and self._asked.active:
            warm_up_display()
        else:
            super().warm_up()

    def show_used(self, settings: Any) -> None:
        if not (self._chosen or self._proposal):
            self._adopt(settings.preset)
        super().show_used(settings)

    def image_changed(self) -> None:
        super().image_changed()
        self.form["nuclei_channel"].value = None
        self._input_changed()

    def _input_changed(self) -> None:
        self.form["nuclei_channel"].reset_choices()
        self._asked = self._proposal = None
        self.warm_up_soon()

    def _proposed(self, job: Job, preset: str) -> None:
        if job is not self._asked:
            return
        self._proposal = preset
        self.warm_up_soon()
        if not self._chosen:
            self._adopt(preset)
        elif preset not in ("general", self.form["preset"].value):
            self.note(f"This image looks like {preset}.")
            if self.is_silent:
                self.say("")

    def _adopt(self, preset: str) -> None:
        self._adopting = True
        self.form["preset"].value = preset
        self._adopting = False

    def _preset_chosen(self) -> None:
        self._chosen = self.form["preset"].value != self._proposal

    def _preset_changed(self) -> None:
        if not self._adopting:
            self._preset_chosen()
            self._offer_other_layers()
        self.form.show_estimates(None)
        self._show_used_fields()
        self.warm_up_soon()

    def _offer_other_layers(self) -> None:
        """They are not taken unasked, because they may be other fields of the same size."""
        source = self.source
        alone = len(source.image.choices) > 1 and not source.channels()
        if alone and self.form["preset"].value == "cells" and not self.busy:
            self.reveal(source.fold)
            self.say(f"If the channels are separate layers, tick {source.combine.label}.")

    def _show_used_fields(self) -> None:
        self.form.show_only(Settings.of(preset=self.form["preset"].value).uses)
        for fold in self.findChildren(Fold):
            fold.mark()

    def _take_size(self, diameter: float) -> None:
        self.form["object_size"].value = f"{diameter:.3g}"
        self.say(f"That object is {diameter:.3g} pixels across.")
