"""The part of a form that says which pixels to work on, and the record of that choice."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, LineEdit
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes

from ...scan import Scan, Source, stepped_axes
from .. import layers
from ..jobs.warm_up import warm_up_display
from ..jobs.worker import Job
from ..layers.metadata import VIEW_OF, channel_views
from ..layers.view import centre_of_view, shrunk
from ..plugin_io.reader import left_unread
from .base import RunDock
from .forms import Choice, Fold, layer_choice, rows, wrapped
from .pixel_size import PixelSize

_PREVIEW_PIXELS = 2**20
# Enough planes on either side of the current one for a preview to behave as a volume.
_PREVIEW_DEPTH = 8


@dataclass(frozen=True)
class Input:
    """What a job is bound to: the form may say something else by the time it ends."""

    layer: Image
    scan: Scan
    axes: str
    level: int
    channel: int | None
    others: tuple[Layer, ...]
    maps: Mapping[str, Layer]
    corner: tuple[int, ...] | None = None

    def placement(self) -> dict[str, Any]:
        return layers.placement(self.layer, axes=self.axes, level=self.level, corner=self.corner)

    def values_of(self, other: Layer) -> Any:
        """Read another layer on the scan's grid."""
        values = layers.on_grid(other, self.layer, axes=self.axes, level=self.level)
        return Scan.of(self.scan, layer=values).maps["layer"]

    def visible_part(self, viewer: ViewerModel, slicewise: bool) -> "Input":
        """Crop to what is on screen, with a few planes either side of it in a volume."""
        window = []
        spans = layers.visible_window(self.layer, viewer.dims, self.level)
        on_grid = [span for span, axis in zip(spans, self.axes, strict=True) if axis != "C"]
        geometry = self.scan.geometry
        for span, axis, length in zip(on_grid, geometry.axes, self.scan.shape, strict=True):
            thin = span.stop - span.start == 1 and axis not in stepped_axes(slicewise)
            depth = _PREVIEW_DEPTH * thin
            window.append(slice(max(span.start - depth, 0), min(span.stop + depth, length)))
        # Of a chunked layer, napari reports whole chunks as visible.
        centre = centre_of_view(self.layer, viewer, self.level)
        crop = shrunk(window, _PREVIEW_PIXELS, centre[[a != "C" for a in self.axes]])
        corner = tuple(span.start for span in crop)
        source = Source(world=geometry.world_from(corner))
        scan = replace(self.scan.cropped(crop), geometry=replace(geometry, source=source))
        return replace(self, scan=scan, corner=corner)

    def add_labels(self, viewer: ViewerModel, data: Any, what: str, **metadata: Any) -> Labels:
        """Show labels over the image."""
        self._lead_with_channels(viewer)
        return viewer.add_labels(
            data,
            name=f"{self.layer.name} {what}",
            metadata={layers.GEOMETRY: self.scan.geometry, **metadata},
            multiscale=isinstance(data, list),
            opacity=0.5,
            **self.placement(),
        )

    def _lead_with_channels(self, viewer: ViewerModel) -> None:
        """napari aligns layers by their last axes, so labels fit only under a leading channel."""
        image, channel = self.layer, self.axes.find("C")
        if channel <= 0 or image in dict(channel_views(viewer)):
            return
        order = [channel, *(axis for axis in range(image.ndim) if axis != channel)]
        levels = [
            np.moveaxis(Scan.of(level, axes=self.axes).pixels, -1, 0)
            for level in layers.levels_of(image)
        ]
        place = layers.placement(image, axes=self.axes)
        affine, rotate = np.eye(image.ndim + 1), np.eye(image.ndim)
        affine[1:, 1:], rotate[1:, 1:] = place["affine"], place["rotate"]
        viewer.add_image(
            levels if image.multiscale else levels[0],
            name=f"{image.name} by channel",
            rgb=False,
            metadata={VIEW_OF: (image.unique_id, order)},
            colormap=image.colormap,
            contrast_limits=image.contrast_limits,
            scale=image.scale[order],
            translate=image.translate[order],
            shear=np.r_[np.zeros(image.ndim - 1), place["shear"]],
            rotate=rotate,
            affine=affine,
            units=[image.units[axis] for axis in order],
            axis_labels=["C", *self.scan.geometry.axes],
        )
        image.visible = False


class SourceForm:
    """The image, its mask, and how to read its axes."""

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer = viewer
        self.image = layer_choice(viewer, Image, "Image", "The layer to work on.")
        self.mask = layer_choice(
            viewer,
            (Labels, Image, Shapes),
            "Mask",
            "Work only inside these shapes, or where this layer, on the image's grid, is not 0.",
            optional=True,
        )
        self.axes = LineEdit(
            label="Axes",
            tooltip=wrapped(
                "One letter for each axis of the layer, out of T (time), C (channel), Z, Y and X. "
                "Time points are worked on one by one."
            ),
        )
        hint = "Resolution of a multiscale layer. A higher level is faster, and coarser."
        self.level = Choice(self._levels, label="Level", tooltip=wrapped(hint))
        self.combine = CheckBox(
            label="Add visible layers as channels",
            tooltip=wrapped("Every other visible image on the same grid counts as a channel."),
        )
        self.channel = Choice(
            lambda: [("all", None), *self.channels()],
            label="Channel",
            tooltip=wrapped("Combine the channels, or segment one. All are measured."),
        )
        self.pixel_size = PixelSize(viewer, self._calibrated)
        self.layout = rows(
            [self.axes, self.pixel_size.editor, self.channel, self.level, self.combine]
        )
        self.fold = Fold("Axes and channels", self.layout)
        self.editors = [self.image, self.mask, *self.layout]
        self.image.changed.connect(self._image_changed)
        for editor in (self.axes, self.combine):
            editor.changed.connect(self.channel.reset_choices)
        self.axes.changed.connect(self.pixel_size.refresh)
        self._image_changed()

    def read(self, **maps: Layer | None) -> Input:
        """Bind the chosen layers, or raise `ValueError`."""
        image = self.image.value
        if image is None:
            raise ValueError("Open an image first, or try File > Open Sample > Gomory-Hu.")
        self.pixel_size.apply()
        given = {k: v for k, v in {"mask": self.mask.value, **maps}.items() if v is not None}
        others = self._others(*given.values())
        for choice in (self.level, self.channel):
            choice.reset_choices()  # the layer may have new data
        axes, level, channel = self._axes(), self.level.value, self.channel.value
        if not axes:
            self.fold.expand(animate=False)
        scan = layers.scan_of(
            image, axes=axes, level=level, channel=channel, others=others, **given
        )
        return Input(image, scan, axes, level, channel, others, given)

    @property
    def is_volume(self) -> bool:
        return bool(self.image.value) and set(self._axes()) >= set("ZYX")

    def _axes(self) -> str:
        return self.axes.value.strip().upper() or layers.axes_of(self.image.value) or ""

    def _calibrated(self) -> tuple[Layer | None, str]:
        return self.image.value, self._axes() if self.image.value else ""

    def _image_changed(self) -> None:
        image = self.image.value
        self.axes.value = self.pixel_size.editor.value = ""
        self.pixel_size.refresh()
        guess = image and layers.axes_of(image)
        self.axes.native.setPlaceholderText(
            guess or (f"which is which? For example {'TCZYX'[-image.ndim :]}" if image else "")
        )
        for choice in (self.level, self.channel):
            choice.reset_choices()
            choice.value = choice.choices[0]
        if image and (image.multiscale or not guess):
            self.fold.expand(animate=False)

    def channels(self) -> list[tuple[str, int]]:
        """List the text and the number of each channel, if there are several."""
        if (image := self.image.value) is None:
            return []
        try:
            scans = {x.name: layers.scan_of(x, axes=self._axes()) for x in (image, *self._others())}
        except ValueError:
            return []
        names = layers.channel_names(scans if len(scans) > 1 else {"": scans[image.name]})
        texts = [f"{index}: {name}" if name else str(index) for index, name in enumerate(names)]
        return [(text, index) for index, text in enumerate(texts) if len(texts) > 1]

    def _others(self, *taken: Layer) -> tuple[Layer, ...]:
        image = self.image.value
        return tuple(
            layer
            for layer in filter(None, self.image.choices)
            if self.combine.value
            and layer.visible
            and layer not in (image, self.mask.value, *taken)
            if layers.lies_on(layer, image)
        )

    def _levels(self) -> list[tuple[str, int]]:
        arrays = layers.levels_of(self.image.value) if self.image.value else []
        sizes = [" x ".join(map(str, array.shape)) for array in arrays]
        return [(f"{level}: {size}", level) for level, size in enumerate(sizes)] or [("0", 0)]


class ImageDock(RunDock):
    """A dock whose jobs read an image, and end when that image is deleted."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.source = SourceForm(self.viewer)
        self._bound: object = None
        self.viewer.layers.events.removed.connect(self._layer_removed)
        self.source.pixel_size.said.connect(self.say)
        self.source.pixel_size.refused.connect(self.complain)
        self.source.image.changed.connect(self.image_changed)

    def image_changed(self) -> None:
        """Forget the last run, and show the folded settings that would apply to this image too."""
        folds = [fold for fold in self.findChildren(Fold) if fold.changed()]
        for fold in reversed(folds):
            self.reveal(fold)
        if not self.busy:
            self._notes.clear()
            if kept := ", ".join(name for fold in folds for name in fold.changed()):
                self.complain(f"Still set from before: {kept}.")
            elif not self.warming:
                self.say("")

    def warm_up(self) -> None:
        super().warm_up()
        warm_up_display()

    def bind(self, job: Job, given: Input) -> Job:
        self._bound = given.layer.unique_id
        self.note(*left_unread(given.layer, given.axes))
        return job

    def _layer_removed(self, event: Any) -> None:
        if self.busy and event.value.unique_id == self._bound:
            self.cancel()
            self.say(f"Cancelled, because {event.value.name} was deleted.")
