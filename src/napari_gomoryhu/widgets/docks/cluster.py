"""Cluster the points of a layer, and colour them at any K."""

from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import Select
from napari.components import ViewerModel
from napari.layers import Points
from napari.utils.colormaps import label_colormap
from qtpy.QtCore import QSize

from ...arrays import Array, Floats, Ints
from ...methods.cluster import cluster
from ...segmentation import Segmentation
from ...settings.cluster import ClusterSettings
from ..dendrogram import TreePanel
from ..jobs.worker import Job
from ..layers import RESULT, in_world
from .base import RunDock
from .forms import Choice, Fold, SettingsForm, counted, layer_choice, rows, wrapped

_COLUMN = "gomoryhu_column"
"""The key under which a layer's metadata names the feature that holds its clusters."""

_COLORMAP = label_colormap(49)


class ClusterWidget(RunDock):
    """Clusters by position or by features, into a `cluster` feature and the points' colours."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.points = layer_choice(self.viewer, Points, "Points", "The layer to cluster.")
        self.by = Choice(lambda: [("coordinates", False), ("features", True)], label="By")
        self.columns = Select(
            choices=lambda _: self._numeric_features(),
            label="Features",
            tooltip=wrapped("The features to cluster by. If none is selected, all are used."),
        )
        self.columns.max_height = 70
        self.form = SettingsForm(ClusterSettings)
        self.tree = TreePanel(self)
        self.tree.dendrogram.placeholder = "Run to see the tree of clusters."
        self.add(
            rows([self.points, self.by, self.columns, self.form["k"]]).native,
            Fold("Settings", rows(self.form.without("k"))),
        )
        layout: Any = self.layout()
        layout.addWidget(self.tree.page, 1)
        layout.addLayout(self.tree.controls)

        self._layer: Any = None
        self.by.changed.connect(self._choose_source)
        self.points.changed.connect(self._switch)
        self.tree.changed.connect(self._colour)
        self.tree.failed.connect(self.complain)
        self.tree.dendrogram.hovered.connect(self._hover)
        self.tree.dendrogram.clicked.connect(self._select)
        self._choose_source()
        self._switch()

    def make_job(self) -> Job:
        if (layer := self.points.value) is None:
            raise ValueError("Add a Points layer first.")
        settings = dict(self.form.settings())
        job = Job(partial(cluster, self._table(layer), **settings))
        job.returned.connect(partial(self._publish, layer, layer.data.copy()))
        return job

    def warm_up_job(self) -> Job:
        return Job(partial(cluster, np.random.default_rng(0).random((30, 2))), background=True)

    def sizeHint(self) -> Any:
        return super().sizeHint() + QSize(0, self.tree.page.sizeHint().height())

    def shut(self) -> None:
        super().shut()
        self._follow(None)

    def _numeric_features(self) -> list[Any]:
        if (layer := self.points.value) is None:
            return []
        numeric = layer.features.select_dtypes(["number", "bool"])
        return [(str(name), name) for name in numeric if name != layer.metadata.get(_COLUMN)]

    def _table(self, layer: Points) -> Array | dict[str, Array]:
        if not self.by.value:
            return in_world(layer, layer.data)
        self.columns.reset_choices()
        if not (names := self.columns.value or self.columns.choices):
            raise ValueError(f"{layer.name} has no numeric features. Cluster it by coordinates.")
        return {str(name): layer.features[name].to_numpy(float, copy=True) for name in names}

    def _choose_source(self) -> None:
        self.columns.reset_choices()
        self.columns.visible = self.form["standardize"].value = self.by.value

    def _switch(self) -> None:
        self.columns.reset_choices()
        self._follow(self.points.value)

    def _publish(self, layer: Points, points: Floats, result: Segmentation) -> None:
        if layer not in self.viewer.layers or not np.array_equal(layer.data, points):
            self.complain("The points changed during the run. Run again.")
            return
        name = "cluster"
        while name in layer.features:
            name += "_"
        layer.metadata.setdefault(_COLUMN, name)
        layer.metadata[RESULT] = result
        self.points.value = layer
        self._follow(layer)
        self.form.show_estimates(result.settings)
        self.say(f"{counted(result.k, 'cluster')}, in the feature {layer.metadata[_COLUMN]}.")

    def _follow(self, layer: Any) -> None:
        if self._layer is not None:
            self._layer.events.data.disconnect(self._points_changed)
            self._layer.selected_data.events.items_changed.disconnect(self._light_selection)
        result = layer.metadata.get(RESULT) if layer is not None else None
        if result is None or result.scan.shape != (len(layer.data),):
            layer = result = None
        self._layer = layer
        self.tree.follow(result, _colours)
        if layer is not None:
            layer.events.data.connect(self._points_changed)
            layer.selected_data.events.items_changed.connect(self._light_selection)

    def _points_changed(self) -> None:
        if self.tree.result and self.tree.result.scan.shape != (len(self._layer.data),):
            del self._layer.metadata[RESULT]
            self._follow(None)
            self.say("Points were added or removed. Run again.")

    def _colour(self) -> None:
        if self.tree.result is not None:
            layer, labels = self._layer, self.tree.result.labels()
            layer.features = layer.features.assign(**{layer.metadata[_COLUMN]: labels})
            layer.face_color = _colours(labels)

    def _rows_of(self, run: slice | None) -> Ints:
        if run is None or self.tree.result is None:
            return np.zeros(0, int)
        leaves = self.tree.leaves(run).astype(np.int32)
        return np.flatnonzero(self.tree.result.leaves.render(leaves))

    def _hover(self, run: slice | None) -> None:
        if run is None:
            self._light_selection()
        else:
            self.tree.light(self.tree.leaves(run))
            self.say(f"{counted(len(self._rows_of(run)), 'point')}. Click to select.")

    def _select(self, run: slice | None) -> None:
        if self._layer is not None:
            self._layer.selected_data = set(self._rows_of(run).tolist())

    def _light_selection(self, *_: Any) -> None:
        if (result := self.tree.result) is not None:
            chosen = np.array([x for x in self._layer.selected_data if x < len(result.node)], int)
            leaves = np.zeros(len(result.edits.state.rows), bool)
            leaves[result.edits.leaves_at(chosen[:, None])] = True
            self.tree.light(leaves)


def _colours(labels: Ints) -> Floats:
    return np.atleast_2d(_COLORMAP.map(np.asarray(labels, np.int32)))
