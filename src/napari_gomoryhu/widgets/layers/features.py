"""Keeps the `features` of a Labels layer equal to the table of its regions, and colours by them."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels
from napari.utils.colormaps import DirectLabelColormap, ensure_colormap
from qtpy.QtCore import QObject, Signal

from ...arrays import Array, Bools
from ...errors import EXPECTED, explain
from ...measurement.coverage import Coverage
from ...measurement.regionprops import measure
from ...progress import Progress
from ...scan import Scan
from ...scan.axes import UNNAMED, letter_of
from ...segmentation import Segmentation
from .metadata import GEOMETRY, axes_of
from .scans import scan_of, stacked
from .sync import result_of, sync_of
from .transforms import levels_of
from .view import visible_window
from .watching import Watch

Table: TypeAlias = dict[str, Array]
Measured: TypeAlias = tuple[Table, Scan, Coverage]

COLOURS = "viridis"
_WRITTEN = "gomoryhu_features"
_KEEPER = "_gomoryhu_table"
_NO_VALUE = (0.5, 0.5, 0.5, 1.0)


def table_of(viewer: ViewerModel, layer: Labels) -> "LayerTable":
    """Return what keeps a layer's table, which from then on lives as long as the layer."""
    if not hasattr(layer, _KEEPER):
        setattr(layer, _KEEPER, LayerTable(viewer, layer))
    return getattr(layer, _KEEPER)


class LayerTable(QObject):
    """Measures in a thread, after `refresh` and whenever the labels have changed since.

    A label may have a row at each time point, but napari gives it one colour, and shows the last of
    its rows in the status bar. So both follow the time point on show.

    Attributes
    ----------
    columns
        The last table. It is empty until the first is ready, and after a failure.
    scan, coverage
        What it was measured in, and the pixels of that which a density is divided by.
    measured_in
        For labels that are no result, the names of the images that gave its channels.
    """

    scan: Scan
    coverage: Coverage
    changed = Signal()
    progressed = Signal(float)
    _finished = Signal(int, object)

    def __init__(self, viewer: ViewerModel, layer: Any) -> None:
        super().__init__()
        self.viewer, self.layer = viewer, layer
        self._time = np.nan
        self.columns: Table = {}
        self._images: list[Image] = []
        self.measured_in: list[str] = []
        self._needed = False
        self._coverages: dict[Any, Coverage] = {}
        self.error, self.colour_by = "", ""
        self._asked = self._answered = 0
        self._plain_colours: Any = None
        self._measured: Array | None = None
        self._watch = Watch(result_of(layer), self._measure)
        self._finished.connect(self._take)
        viewer.dims.events.point.connect(self._follow_time)
        for event in (layer.events.scale, layer.events.units):
            event.connect(self.refresh)
        if result_of(layer) is None:
            for event in (layer.events.paint, layer.events.data):
                event.connect(self.refresh)
            self._redraws = Watch(None, self._redrawn)
            layer.events.set_data.connect(self._redraws.redraw)

    @property
    def current(self) -> bool:
        """Whether `columns` or `error` describe the labels as they are now."""
        return 0 < self._asked == self._answered and not self._watch.timer.isActive()

    def refresh(self) -> None:
        self._watch.redraw()

    def measure_in(self, images: list[Image], needed: bool) -> None:
        """Choose the images for labels that are no result.

        One that does not lie under the labels is an error if it is `needed`, or else passed over.
        """
        self._images, self._needed = images, needed
        for image in images:
            image.events.data.connect(self._images_changed)
        self._images_changed()

    def stop(self) -> None:
        """Drop the measurement that is under way."""
        self._watch.timer.stop()
        self._asked += 1

    def colour(self, name: str) -> None:
        """Colour the regions by a column from now on, or by label again if the name is empty."""
        if name and not self.colour_by:
            self._plain_colours = self.layer.colormap
        elif self.colour_by and not name:
            self.layer.colormap = self._plain_colours
        self.colour_by = name
        if name in self.columns:
            rows = np.argsort(self._on_show(self.columns), kind="stable")
            labels, values = self.columns["label"][rows], self.columns[name][rows].astype(float)
            low, high = self.colour_range()
            colours = ensure_colormap(COLOURS).map(np.nan_to_num(values - low) / (high - low or 1))
            colours[np.isnan(values)] = _NO_VALUE
            colormap = DirectLabelColormap(color_dict={None: _NO_VALUE, 0: (0, 0, 0, 0)})
            # The constructor would validate each colour by itself, for seconds in all.
            colormap.color_dict.update(zip(labels.tolist(), colours.astype("f4"), strict=True))
            self.layer.colormap = colormap

    def colour_range(self) -> tuple[float, float]:
        values = self.columns[self.colour_by].astype(float)
        values = values[np.isfinite(values)]
        return (values.min(), values.max()) if len(values) else (0.0, 0.0)

    def _images_changed(self) -> None:
        self._coverages = {}  # a new one, as a thread may still be adding to the old
        self.refresh()

    def _follow_time(self) -> None:
        """If labels repeat over time, put the rows of the time point on show last."""
        if "centroid_t" not in self.columns or self.layer not in self.viewer.layers:
            return
        geometry, features = self.scan.geometry, self.layer.features
        axis = geometry.axes.index("T")
        time = visible_window(self.layer, self.viewer.dims)[axis].start * geometry.steps[axis]
        ours = {"index", "label"} <= set(features)  # or else another plugin has replaced them
        if time != self._time and ours and not features["index"].is_unique:
            self._time = time
            rows = np.lexsort((self._on_show(features), features["index"]))
            self.layer.features = features.iloc[rows].reset_index(drop=True)
            self.colour(self.colour_by)

    def _on_show(self, table: Any) -> Bools:
        return np.isclose(table.get("centroid_t", table["label"] * 0), self._time)

    def _redrawn(self) -> None:
        """napari's undo is announced only as a redraw, like every move of a slider."""
        data = levels_of(self.layer)[0]
        if self._measured is not None and not np.array_equal(data, self._measured):
            self.refresh()

    def _measure(self) -> None:
        self._asked += 1
        try:
            work = self._snapshot()
        except EXPECTED as error:
            self._take(self._asked, explain(error))
        else:
            threading.Thread(target=self._work, args=(self._asked, work), daemon=True).start()

    def _snapshot(self) -> Callable[[Progress], Measured]:
        if sync := sync_of(self.layer):
            return partial(_measure_result, sync.result.copy())
        data, found = levels_of(self.layer)[0], {}
        self._measured = data.copy() if isinstance(data, np.ndarray) else None
        for image in self._images:
            try:
                found[image.name] = _under(self.layer, image)
            except ValueError:
                if self._needed:
                    raise
        self.measured_in = list(found)
        if not found:
            scan = scan_of(self.layer).with_arrays(lambda values: values.copy())
            return lambda progress: (measure(scan, progress=progress), scan, Coverage.whole(scan))
        return partial(_measure_labels, _stacked(found), self._coverages)

    def _work(self, number: int, work: Callable[[Progress], Measured]) -> None:
        def progress(_: str, done: float) -> None:
            if number != self._asked:
                raise InterruptedError("A newer measurement has replaced this one.")
            self.progressed.emit(done)

        try:
            outcome: Measured | str = work(progress)
        except Exception as error:
            outcome = explain(error)
        with suppress(RuntimeError):  # Qt is gone when the application has quit
            self._finished.emit(number, outcome)

    def _take(self, number: int, outcome: Measured | str) -> None:
        if number == self._asked:
            self._answered = number
            if isinstance(outcome, str):
                self.columns, self.error = {}, outcome
            else:
                (self.columns, self.scan, self.coverage), self.error = outcome, ""
            self._write_features()
            self._time = np.nan
            self.colour(self.colour_by)
            self._follow_time()
            self.changed.emit()

    def _write_features(self) -> None:
        """Replace the columns that were written before, and keep any that the layer came with."""
        import pandas as pd

        old = self.layer.features
        theirs = old.set_index("index") if "index" in old else old
        theirs = theirs.drop(columns=self.layer.metadata.get(_WRITTEN, []), errors="ignore")
        new = {name: values for name, values in self.columns.items() if name not in theirs}
        features = pd.DataFrame(new, index=self.columns.get("label", np.zeros(0, int)))
        if len(theirs.columns):
            theirs = theirs.dropna(how="all")
            features = features.join(theirs[~theirs.index.duplicated()], how="outer")
        self.layer.metadata[_WRITTEN] = list(new)
        self.layer.features = features.rename_axis("index").reset_index()


def _under(labels: Labels, image: Image) -> Scan:
    """Return the level of an image that the labels lie on, with them as its map `labels`."""
    axes, names = axes_of(image), image.axis_labels
    if (
        image.ndim == labels.ndim + 1
        and letter_of(names[0]) == UNNAMED
        and GEOMETRY not in image.metadata
    ):
        axes = "C" + (axes_of(labels) or "")  # the one axis that the labels lack
    errors = []
    for level in range(len(levels_of(image))):
        try:
            return scan_of(image, axes=axes, level=level, labels=labels)
        except ValueError as error:
            errors.append(error)
    raise errors[0]


def _stacked(scans: dict[str, Scan]) -> Scan:
    first = next(iter(scans.values()))
    scans = {name: scan for name, scan in scans.items() if scan.shape == first.shape}
    return first if len(scans) == 1 else stacked(scans)


def _measure_result(result: Segmentation, progress: Progress) -> Measured:
    result.leaves.measurer.read(result.leaves, progress)
    return result.measure(), result.scan, result.leaves.measurer.coverage(result.leaves, progress)


def _measure_labels(scan: Scan, coverages: dict[Any, Coverage], progress: Progress) -> Measured:
    """Measure another tool's labels. Painting them does not change the coverage of the images."""
    if (images := (scan.pixels.shape, scan.channel_names)) not in coverages:
        coverages[images] = Coverage.of(scan, progress)
    return measure(scan.maps["labels"], scan, progress=progress), scan, coverages[images]
