"""Give a folder of images what was tuned on one, and correct the doubtful ones."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from magicgui.types import FileDialogMode
from magicgui.widgets import CheckBox, FileEdit, LineEdit
from napari.components import ViewerModel
from napari.layers import Image, Layer
from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QPushButton

from ...batch import corrections
from ...batch.plan import Inputs
from ...batch.records import SUMMARY, Record
from ...batch.summary import write_summary
from ...batch.tuning import analysis_of, resume, run_tuned, with_model, with_patterns
from ...io.kinds import RESULT_SUFFIX, kind_of
from ...methods.registry import METHODS
from ...scan import Scan
from ...segmentation import Segmentation
from ..jobs.stepper import Steps
from ..jobs.worker import Job
from ..layers import contours
from ..layers.sync import result_of
from ..qt import reporting
from .base import RunDock
from .batch_field import OpenField
from .batch_sheet import ContactSheet
from .forms import Choice, Fold, counted, rows, wrapped

MODEL = "gomoryhu_model"
"""The key under which a result layer's metadata holds the model that made it."""

_PLUGIN = "napari-gomoryhu"
_REPEATABLE = [name for name, method in METHODS.items() if method.on_images]
_FOLDER = FileDialogMode.EXISTING_DIRECTORY


class BatchWidget(RunDock):
    """Runs a batch into a folder, and shows the contact sheet of whatever batch is in it."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.field: OpenField | None = None
        self._field_layers: list[Layer] = []
        self._suggested: Path | None = None
        self.tuned = Choice(
            self._results,
            label="Like",
            tooltip=wrapped("The result whose settings, line, filters and model every image gets."),
        )
        self.images = FileEdit(mode=_FOLDER, label="Images", tooltip=wrapped("A folder of images."))
        self.output = FileEdit(
            mode=_FOLDER,
            label="Results",
            tooltip=wrapped("Where to write. Choose an earlier batch's folder to see it again."),
        )
        self.pattern = LineEdit(
            label="Files",
            tooltip=wrapped(
                "Which files to take, as *.tif or {name}_w1.tif. For channels in separate files, "
                "give a pattern for each, with semicolons between."
            ),
        )
        self.masks = LineEdit(
            label="Masks",
            tooltip=wrapped(
                "Each image's mask, as {name}_mask.tif or masks/{name}.png. "
                "Paths start at the folder of images."
            ),
        )
        self.same_mask = CheckBox(
            label="Same mask for all",
            tooltip=wrapped(
                "Without Masks, give every image the mask or the shapes of that result."
            ),
        )
        self.recursive = CheckBox(label="Search subfolders")
        self.overwrite = CheckBox(
            label="Replace earlier results",
            tooltip=wrapped("With other settings than before, this also discards corrections."),
        )
        for editor, hint in (self.pattern, "all images"), (self.masks, "none"):
            editor.native.setPlaceholderText(hint)
        editors: list[Any] = [self.pattern, self.masks, self.same_mask]
        editors += [self.recursive, self.overwrite]
        self.files = Fold("Files", rows(editors))
        self.add(rows([self.tuned, self.images, self.output]).native, self.files)
        self.tables_button = QPushButton("Show tables")
        self.tables_button.setToolTip(wrapped("Open the folder of objects.csv and images.csv."))
        self.buttons.addWidget(self.tables_button, 1)
        self.sheet = ContactSheet()
        layout: Any = self.layout()
        layout.insertWidget(layout.count() - 1, self.sheet, 100)

        events = self.viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self.tuned.reset_choices)
        events.inserted.connect(self._follow_new_result, position="last")
        if (active := self.viewer.layers.selection.active) and active in self.tuned.choices:
            self.tuned.value = active
        self.images.changed.connect(self._suggest_output)
        self.output.changed.connect(self._show_sheet)
        self.tables_button.clicked.connect(self._show_tables)
        self.sheet.chosen.connect(self.open_field)
        self._show_sheet()

    def make_job(self) -> Job:
        if result := result_of(self.tuned.value):
            folder, call = self._tuned_batch(result)
        elif self.sheet.records:
            folder, call = self.sheet.folder, partial(resume, self.sheet.folder)
        else:
            raise ValueError("Segment one image first: the others are then done like it.")
        self._flush()
        job = Job(call)
        self.overwrite.value = False
        job.returned.connect(self._conclude)
        for ended in job.cancelled, job.failed:  # a worker that is killed writes no tables
            ended.connect(lambda: Job(partial(write_summary, folder)).start())
        job.finished.connect(self._show_sheet)
        return job

    def open_field(self, record: Record) -> None:
        """Show an image with its result, in place of the one that was opened before."""
        if self.busy:
            return
        if not record.finished:
            self.complain(record.error or f"{record.task.name} is not done. Run again to go on.")
        elif METHODS[record.task.analysis.method].nested:
            self.run(partial(self._opening_job, self.sheet.folder, record))
        else:
            labels = (n for n in record.task.outputs if n[-4:] != "toml" and kind_of(n) == "labels")
            self._open([*record.task.files, *(self.sheet.folder / name for name in labels)])

    def shut(self) -> None:
        self._close_field()
        super().shut()

    def _tuned_batch(self, result: Segmentation) -> tuple[Path, partial[list[Record]]]:
        images, folder = _chosen(self.images), _chosen(self.output)
        if images is None or folder is None or not images.is_dir():
            raise ValueError("Choose a folder of images, and one for the results.")
        maps, masked = self._masks(result, images)
        patterns = [text.strip() for text in self.pattern.value.split(";") if text.strip()]
        analysis = analysis_of(result, self._file_of(result, images))
        analysis, patterns = with_patterns(analysis, patterns)
        inputs = Inputs([images], patterns, maps, recursive=self.recursive.value)
        if model := self.tuned.value.metadata.get(MODEL):
            analysis = with_model(analysis, model, folder)
        elif analysis.settings.get("preset") == "learned":
            raise ValueError(
                "A saved result lacks its model. Apply that in the Learn widget first."
            )
        return folder, partial(run_tuned, analysis, inputs, folder, self.overwrite.value, masked)

    def _masks(self, result: Segmentation, images: Path) -> tuple[dict[str, str], Scan | None]:
        """Return the pattern of the masks, or else the scan whose mask serves all images.

        Only the user knows whether a mask marks a well, or the tissue of this one field.
        """
        name, own, pattern = self.tuned.value.name, result.scan.maps, self.masks.value.strip()
        if priors := sorted(own.keys() - {"mask"}):
            raise ValueError(
                f"{name} was found with a {priors[0]} layer, which the other images lack. Segment "
                "without it, or give each image its own by the command line."
            )
        if pattern:
            return {"mask": pattern if _is_beside(pattern) else str(images / pattern)}, None
        if "mask" in own and not self.same_mask.value:
            self.reveal(self.files)
            raise ValueError(
                f"{name} has a mask. Name each image's under Masks, or tick Same mask for all."
            )
        return {}, result.scan if "mask" in own else None

    def _opening_job(self, folder: Path, record: Record) -> Job:
        self._flush()  # jobs take turns, so the file will hold these corrections
        job = Job(partial(corrections.saved_result, folder, record.task.stem))
        self.then_show(job, partial(self._show_field, folder, record))
        return job

    def _show_field(self, folder: Path, record: Record, path: Path) -> Steps:
        yield
        if result := next(filter(None, map(result_of, self._open([path]))), None):
            self.field = OpenField(folder, record, result, self)
            self.field.saved.connect(partial(self._updated, record))
            self.field.failed.connect(self.complain)
            self.say(f"{record.task.name}: what you correct is saved, and updates the tables.")

    def _open(self, paths: list[Any]) -> list[Layer]:
        self._close_field()
        for layer in self._field_layers:
            if layer in self.viewer.layers:
                self.viewer.layers.remove(layer)
        for layer in self.viewer.layers:
            contours.hide(layer)
        self._field_layers = []
        with reporting(self.complain):
            self._field_layers = self.viewer.open(paths, plugin=_PLUGIN)
            self.viewer.fit_to_view()
        return self._field_layers

    def _flush(self) -> None:
        if self.field:
            self.field.save()

    def _close_field(self) -> None:
        if self.field:
            self.field.close()
            self.field = None

    def _results(self) -> list[tuple[str, Layer | None]]:
        found = ((layer, result_of(layer)) for layer in reversed(self.viewer.layers))
        repeatable = [(x.name, x) for x, own in found if own and own.method in _REPEATABLE]
        return [*repeatable, ("(finish the batch in Results)", None)]

    def _follow_new_result(self, event: Any) -> None:
        """Someone who runs Segment again means the new result. An opened field is not one."""
        if not self.busy and event.value in self.tuned.choices:
            self.tuned.value = event.value

    def _file_of(self, result: Segmentation, images: Path) -> Path | None:
        """A layer from napari's own reader knows its file, and a loaded result only the name."""
        source = result.scan.geometry.source
        shown = [layer for layer in self.viewer.layers if isinstance(layer, Image)]
        beneath = (image.source.path for image in shown if _holds(image, result))
        paths = [*source.inputs, source.name and images / source.name, *beneath]
        files = (Path(path) for path in paths if path and Path(path).suffix != RESULT_SUFFIX)
        return next(filter(Path.exists, files), None)

    def _suggest_output(self) -> None:
        images = _chosen(self.images)
        if images and images.is_dir() and _chosen(self.output) in (None, self._suggested):
            self.output.value = self._suggested = images / "results"

    def _show_sheet(self) -> None:
        self.sheet.show_folder(_chosen(self.output))
        self.tables_button.setEnabled(self.sheet.count() > 0)

    def _show_tables(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.sheet.folder / SUMMARY)))

    def _conclude(self, records: list[Record]) -> None:
        objects = sum(record.row["objects"] for record in records if record.has_objects)
        done = counted(sum(record.finished for record in records), "image")
        if failed := [record for record in records if not record.finished]:
            self.complain(f"{done} done and {len(failed):,} failed. The first: {failed[0].error}")
        else:
            found = f"{counted(objects, 'object')} in " if records[0].has_objects else ""
            self.say(f"{found}{done}. Click one to check it.")

    def _updated(self, record: Record) -> None:
        self.sheet.refresh()
        if not self.busy:
            self.say(f"Saved {record.task.name}, and updated the tables.")


def _chosen(editor: FileEdit) -> Path | None:
    text = editor.line_edit.value.strip()
    return Path(text).expanduser().absolute() if text else None


def _holds(image: Image, result: Segmentation) -> bool:
    pixels = result.scan.all_channels
    in_memory = isinstance(image.data, np.ndarray) and isinstance(pixels, np.ndarray)
    return in_memory and np.may_share_memory(image.data, pixels)


def _is_beside(pattern: str) -> bool:
    return "{name}" in pattern and Path(pattern).name == pattern
