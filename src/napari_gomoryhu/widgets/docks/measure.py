"""The table of any Labels layer: its filters, its counts, and colours by a column."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes
from napari.utils.colormaps import ensure_colormap
from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import QLabel, QPushButton

from ...arrays import Array
from ...io.tables import write_regions, write_table
from ...measurement.filtering import PIXEL, in_unit_of
from ...segmentation import Segmentation
from ...settings.filters import Filters
from ..dendrogram import panel
from ..layers import axes_of, placement
from ..layers.calibration import image_for
from ..layers.features import COLOURS, LayerTable, table_of
from ..layers.sync import result_of
from ..layers.watching import Watch
from ..qt import reporting
from .base import FormDock
from .counts import annotate, count_table, show_counts
from .forms import Choice, counted, layer_choice, rows, wrapped
from .limits import FilterForm
from .pixel_size import PixelSize
from .tables import FigureTable


class MeasureWidget(FormDock):
    """Follows the selected Labels layer. There is no Run: all is kept up to date."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.table: LayerTable | None = None
        self._folder = Path.cwd()
        self.labels = layer_choice(self.viewer, Labels, "Labels", "The regions to measure.")
        hint = "The image to measure in. By default, each that lies under the labels is a channel."
        self.image = layer_choice(self.viewer, Image, "Image", hint, optional="(all under it)")
        self.pixel_size = PixelSize(self.viewer, self._calibrated)
        self.colour = Choice(
            lambda: [("label", ""), *((name, name) for name in self._numeric())],
            label="Colour by",
            tooltip=wrapped("Colour each region by its value in this column."),
        )
        hint = "Count the regions whose centre lies in each of these shapes, through all slices."
        self.shapes = layer_choice(self.viewer, Shapes, "Count in", hint, optional=True)
        self.legend, self.filters, self.counts = _Legend(), FilterForm(self._numeric), FigureTable()
        editors = [self.labels, self.image, self.pixel_size.editor, self.shapes, self.colour]
        self.adopt_button = QPushButton("Filter these labels")
        hint = "Make a copy that can be filtered and corrected, as Proofread does."
        self.adopt_button.setToolTip(wrapped(hint))
        self.adopt_button.clicked.connect(self._adopt)
        self.lay_button = QPushButton("Lay these labels on their image")
        hint = "An image has their shape. Give them its pixel size and position, to measure in it."
        self.lay_button.setToolTip(wrapped(hint))
        self.lay_button.clicked.connect(self._lay_on_image)
        buttons = self.lay_button, self.adopt_button
        self.add(rows(editors).native, self.legend, self.filters, *buttons, self.counts)
        self.table_button = self._button("Save table", "One row for each region.", self._save_table)
        self.counts_button = self._button("Save counts", "The counts, as shown.", self._save_counts)

        self._recount = Watch(None, self._show)
        self.labels.changed.connect(self._follow)
        self.image.changed.connect(self._image_changed)
        events = self.viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self._layers_changed, position="last")
        self.shapes.changed.connect(self._shapes_changed)
        self.colour.changed.connect(self._colour_changed)
        self.filters.asked.connect(self._filter)
        self.pixel_size.said.connect(self._calibrated_anew)
        self.pixel_size.refused.connect(self.complain)

    def event(self, event: Any) -> bool:
        active = self.viewer.layers.selection.events.active if hasattr(self, "table") else None
        if active is not None and event.type() == QEvent.Type.Show:
            active.connect(self._selected)
            self._selected()
            self._follow()
        elif active is not None and event.type() == QEvent.Type.Hide:
            active.disconnect(self._selected)
            self._let_go()
        return super().event(event)

    def _button(self, text: str, hint: str, action: Callable[[], None]) -> QPushButton:
        button = QPushButton(text)
        button.setToolTip(wrapped(f"{hint} As CSV."))
        button.clicked.connect(lambda: self._attempt(action))
        self.buttons.addWidget(button)
        return button

    def _attempt(self, action: Callable[[], None]) -> None:
        with reporting(self.complain):
            action()

    def _selected(self) -> None:
        self.labels.reset_choices()
        layer = self.viewer.layers.selection.active
        if layer in self.labels.choices and layer is not None:
            self.labels.value = layer

    def _let_go(self) -> None:
        if table := self.table:
            table.changed.disconnect(self._show)
            table.progressed.disconnect(self._progressed)
            if table.layer not in self.viewer.layers:
                table.stop()
        self.table = None

    def _follow(self) -> None:
        layer = self.labels.value if self.isVisible() else None
        if self.table is None or self.table.layer is not layer:
            self._let_go()
            self.filters.clear()
            if layer is not None:
                table = self.table = table_of(self.viewer, layer)
                table.changed.connect(self._show)
                table.progressed.connect(self._progressed)
                if (result := result_of(layer)) is None:
                    self._image_changed()
                elif not table.current:
                    self.filters.show_filters(_filters_of(result), {})  # or a click would drop them
                    table.refresh()
        self._show()

    def _image_changed(self) -> None:
        if self.table and result_of(self.table.layer) is None:
            chosen, every = (
                self.image.value,
                (x for x in self.viewer.layers if isinstance(x, Image)),
            )
            self.table.measure_in([chosen] if chosen else list(every), needed=chosen is not None)

    def _layers_changed(self, event: Any) -> None:
        """Images that come, go or are renamed change the columns of another tool's labels."""
        layer = self.viewer.layers[event.index] if event.type == "renamed" else event.value
        if isinstance(layer, Image):
            self._image_changed()

    def _shapes_changed(self, shapes: Shapes | None) -> None:
        if shapes is not None:
            shapes.events.data.connect(self._recount.redraw)
        self._show()

    def _colour_changed(self, name: str) -> None:
        if self.table and self.table.columns:
            self.table.colour(name)
            self._show()

    def _calibrated(self) -> tuple[Layer | None, str]:
        layer = self.labels.value
        return layer, (layer is not None and axes_of(layer)) or ""

    def _calibrated_anew(self, text: str) -> None:
        self.note(text)
        if self.table:
            self.table.refresh()

    def _numeric(self) -> list[str]:
        """List the columns worth a limit or a colour. `intensity` repeats the means."""
        columns = self.table.columns if self.table else {}
        repeated = re.compile(r"label|parent|intensity(_\d+)?")
        return [n for n, x in columns.items() if x.dtype.kind != "U" and not repeated.fullmatch(n)]

    def _filter(self, read: Callable[[], Filters], amend: bool) -> None:
        with reporting(self.complain):
            if self.table and (result := result_of(self.table.layer)):
                filters = read().model_copy(update={"unit": result.scan.geometry.unit or PIXEL})
                if filters != _filters_of(result):
                    result.edits.filter(filters, amend=amend)
                    self.say(f"{counted(result.region_count(), 'region')}.")
                else:
                    self._show()

    def _stray_image(self) -> Image | None:
        """Return the image that another tool's labels belong to, if they do not lie on it."""
        table = self.table
        astray = table and table.current and not (result_of(table.layer) or table.measured_in)
        return image_for(self.viewer, table.layer) if table and astray else None

    def _lay_on_image(self) -> None:
        if image := self._stray_image():
            for name, value in placement(image).items():
                setattr(self.labels.value, name, value)
            self.viewer.fit_to_view()
            self._calibrated_anew(f"They now lie on {image.name}.")

    def _adopt(self) -> None:
        from ..workbench.proofreading import proofread_selected

        self.viewer.layers.selection.active = self.labels.value
        proofread_selected(self.viewer)

    def _progressed(self, done: float) -> None:
        if done:
            self.bar.move_to(round(100 * done))

    def _show(self) -> None:
        table = self.table
        result = result_of(table.layer) if table else None
        ready = table is not None and bool(table.columns)
        self.bar.move_to(0)
        self.pixel_size.refresh()
        with self.colour.changed.blocked():
            self.colour.reset_choices()
            self.colour.value = (
                table.colour_by if table and table.colour_by in table.columns else ""
            )
        self.legend.show_range(table.colour_range() if table and self.colour.value else None)
        foreign = table is not None and result is None
        self.filters.setEnabled(ready)
        self.filters.setVisible(not foreign)
        self.adopt_button.setVisible(foreign)
        self.lay_button.setVisible(self._stray_image() is not None)
        self.image.visible = foreign
        for button in (self.table_button, self.counts_button):
            button.setEnabled(ready)
        if table is None or not ready:
            self.counts.hide()
            if table and table.error:
                self.complain(table.error)
            else:
                self.say("Measuring" if table else "Segment an image, or open a Labels layer.")
        elif table.current:  # or else a newer table is on its way
            self._attempt(partial(self._show_table, table))

    def _show_table(self, table: LayerTable) -> None:
        filters, columns = Filters(), table.columns
        total = len(columns["label"])
        text = f"{counted(total, 'region')}"
        everything: Mapping[str, Array] = {}
        if result := result_of(table.layer):
            filters = _filters_of(result)
            everything = result.leaves.measurer.columns(result.leaves, result.k)
            if filters.active:
                text += f", and {len(everything['label']) - total:,} left out"
        else:
            text += f" in {', '.join(table.measured_in) or 'no image'}"
        self.filters.show_filters(filters, everything)
        self.counts.hide()
        counts = count_table(table, shapes := self.shapes.value)
        show_counts(self.counts, counts)
        if shapes is not None and shapes.nshapes and "frame" not in counts:
            annotate(shapes, counts)
        self.say(f"{text}.")
        self._notes.clear()

    def _ready(self) -> LayerTable:
        if not (self.table and self.table.current and self.table.columns):
            raise ValueError("The regions are still being measured.")
        return self.table

    def _save_table(self) -> None:
        table = self._ready()
        self._save(
            "regions",
            partial(write_regions, columns=table.columns, image=table.scan.geometry.source.name),
        )

    def _save_counts(self) -> None:
        counts = count_table(self._ready(), self.shapes.value)
        self._save("counts", partial(write_table, columns=counts))

    def _save(self, tag: str, write: Callable[..., None]) -> None:
        stem = re.sub(r"\W+", "_", self.labels.value.name).removesuffix("_labels")
        if name := panel.ask_for_path(self, str(self._folder / f"{stem}_{tag}.csv"), "CSV (*.csv)"):
            asked = name.lower().endswith(".csv")  # the dialog asked only about the name as typed
            path = Path(name if asked else f"{name}.csv")
            write(path, overwrite=asked)
            self._folder = path.parent
            self.say(f"Wrote {path.name} in {path.parent}.")


def _filters_of(result: Segmentation) -> Filters:
    return in_unit_of(result.edits.state.filters, result.scan.geometry)


class _Legend(QLabel):
    """The colours in use, between the least and the greatest value."""

    def show_range(self, ends: tuple[float, float] | None) -> None:
        self.setVisible(ends is not None)
        if ends is not None:
            colours = (255 * ensure_colormap(COLOURS).map([i / 4 for i in range(5)])).astype(int)
            stops = ", ".join(
                f"stop:{i / 4} rgb({r},{g},{b})" for i, (r, g, b, _) in enumerate(colours)
            )
            self.setStyleSheet(f"background: qlineargradient(x1:0, y1:0, x2:1, y2:0, {stops})")
            self.setTextFormat(Qt.TextFormat.RichText)
            self.setText(
                f"<table width='100%'><tr><td style='color: white'>{ends[0]:.5g}</td>"
                f"<td align='right' style='color: black'>{ends[1]:.5g}</td></tr></table>"
            )
