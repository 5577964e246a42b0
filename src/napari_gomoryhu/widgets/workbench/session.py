"""One result as the workbench sees it: what is pointed at, what is selected, and what to say."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from qtpy.QtCore import QObject, Signal

from ...arrays import Array, Bools, Floats, Ints
from ...editing.numbering import label_of
from ...errors import EXPECTED, explain
from ...measurement.sizes import describe
from ...segmentation import Segmentation
from ..jobs.stepper import Stepper
from ..layers.transforms import data_to_world
from ..layers.view import displayed_axes
from ..qt import single_shot
from .highlight import Highlight, Mask
from .links import LinkLines

Spot: TypeAlias = tuple[Mask, Ints, Ints]
"""A mask, and the corners of a box around it."""

_QUIET_MS = 120
# The view shows this many times as much as a doubt's pictures do.
_VIEW_CONTEXT = 3


class Session(QObject):
    """Signals carry a line for the user, or the leaves that the other views should light.

    Regions are named by their ids. `settled` follows a change of K, of the edits or of the
    selection, once things are quiet.
    """

    said = Signal(str)
    complained = Signal(str)
    lit = Signal(object)
    picked = Signal()
    settled = Signal()

    def __init__(self, viewer: Any, layer: Any, result: Segmentation) -> None:
        super().__init__()
        self.viewer, self.layer, self.result, self.edits = viewer, layer, result, result.edits
        self.highlight = Highlight(viewer, layer)
        self.links = LinkLines(viewer, layer)
        self._spot: Spot | None = None
        self._heads = np.zeros(0, int)
        self._hovered: Bools | None = None
        self._pinned: tuple[Mask | None, Ints] | None = None
        self._ids: tuple[Any, Ints] | None = None
        self._stale = False
        self.stepper = Stepper(self)
        self._quiet = single_shot(self, self._settle, _QUIET_MS)

    @property
    def id_of_leaf(self) -> Ints:
        shown = self.edits.state, self.edits.k, self.result.scan.geometry
        if self._ids is None or self._ids[0] != shown:
            self._ids = shown, self.result.leaves.ids()
        return self._ids[1]

    @property
    def selection(self) -> list[int]:
        """The ids of the selected regions. Each is followed, by one leaf, as K moves."""
        ids = self.id_of_leaf[self._heads[self._heads < len(self.id_of_leaf)]]
        return np.unique(ids[ids != 0]).tolist()

    def colours(self, ids: Ints) -> Floats:
        return np.atleast_2d(self.layer.colormap.map(label_of(ids).astype(np.int32)))

    def leaves(self, ids: Iterable[int]) -> Bools:
        return np.isin(self.id_of_leaf, list(ids))

    def ids_in(self, leaves: Bools | Ints) -> list[int]:
        ids = np.unique(self.id_of_leaf[leaves])
        return ids[ids != 0].tolist()

    def select(self, ids: Iterable[int]) -> None:
        leaves = np.flatnonzero(self.leaves(ids) & (self.id_of_leaf != 0))
        self._heads = leaves[np.unique(self.id_of_leaf[leaves], return_index=True)[1]]
        self._hovered = None
        self._light()
        self._describe_selection()
        self.picked.emit()

    def deselect(self) -> None:
        if len(self._heads):
            self.select([])

    def hover_region(self, region: int) -> None:
        self.hover(self.id_of_leaf == region if region else None)

    def hover(self, leaves: Bools | None, cut: int = 0) -> None:
        """Light some leaves and describe them. `cut` is the one that divides them, for a branch."""
        if leaves is not None:
            leaves[0] = False
        if not np.array_equal(leaves, self._hovered):  # type: ignore[arg-type]
            self._hovered = leaves
            self._light()
            if leaves is not None and self._pinned is None:
                self.said.emit(self._describe(leaves, cut))

    def pin(self, mask: Mask | None, points: Ints) -> None:
        """Show points, and perhaps an outline, in place of the hover until `unpin`."""
        self._pinned = mask, points
        self._light()

    def unpin(self) -> None:
        if self._pinned is not None:
            self._pinned = None
            self._light()

    def spotlight(self, spot: Spot | None) -> None:
        """Outline some pixels whenever no region is pointed at or selected."""
        self._spot = spot
        if spot is not None:
            self._heads, self._hovered = self._heads[:0], None
        self._quiet.start()

    def attempt(self, action: Callable[[], str]) -> bool:
        """Do something that may be refused, and say how it went."""
        try:
            self.said.emit(action())
        except EXPECTED as error:
            self.complained.emit(explain(error))
            return False
        return True

    def go_to(self, region: int) -> None:
        """Move to a slice through a region, and pan to it."""
        leaves = self.id_of_leaf == region
        table = self.result.leaves.pieces().table
        own = np.flatnonzero(leaves[self.result.leaves.pieces().leaf])
        if len(own):
            largest = own[table.size[own].argmax()]
            self.go_to_point(table.position[largest] / max(table.size[largest], 1))

    def go_to_point(self, pixel: Array, reach: float = 0) -> None:
        """Move to a pixel. With a `reach`, in units of the spacing, zoom so that it is in view."""
        dims, camera = self.viewer.dims, self.viewer.scene.camera
        world = data_to_world(self.layer, dims, pixel.round())
        point = (*dims.point[: dims.ndim - len(world)], *world)
        if dims.ndim > 2:  # napari would slice every layer again, even a flat one
            dims.set_point(range(dims.ndim), point)
        camera.center = tuple(point[axis] for axis in dims.displayed)
        if reach:
            axis = displayed_axes(self.layer, dims)[-1]
            offset = np.eye(len(pixel))[axis] * reach / self.result.scan.geometry.steps[axis]
            distance = np.linalg.norm(
                data_to_world(self.layer, dims, pixel.round() + offset) - world
            )
            camera.zoom = min(self.viewer.canvas.size) / (2 * _VIEW_CONTEXT * distance)

    def outdate(self) -> None:
        """Put off the outline until K has stopped moving."""
        self._hovered, self._stale = None, True
        self.highlight.clear()
        self.lit.emit(None)
        self._quiet.start()

    def view_moved(self) -> None:
        if self.highlight.layer is not None or self.edits.links:
            self._quiet.start()

    def close(self) -> None:
        self._quiet.stop()
        self.stepper.stop()
        self.blockSignals(True)
        self.highlight.remove()
        self.links.remove()

    def _settle(self) -> None:
        self.links.draw(self.result.leaves)
        self._light()
        if self._stale:
            self._stale = False
            self.settled.emit()

    def _light(self) -> None:
        leaves = self.leaves(selection) if (selection := self.selection) else None
        if self._hovered is not None:
            leaves = self._hovered if leaves is None else leaves | self._hovered
        self.lit.emit(leaves)
        if self._pinned is not None:
            mask, points = self._pinned
            if mask is None:
                self.highlight.mark(points)
            else:
                shape = np.array(self.result.scan.shape)
                self.highlight.outline(mask, 0 * shape, shape, points)
        elif leaves is None and self._spot is not None:
            self.highlight.outline(*self._spot)
        elif leaves is None:
            self.highlight.clear()
        else:
            self._outline(leaves)

    def _outline(self, leaves: Bools) -> None:
        def mask(window: tuple[slice, ...]) -> Bools:
            return self.result.leaves.render_window(leaves, window)

        total, in_memory = self.result.leaves.pieces().total(leaves), not self.result.scan.is_lazy
        in_memory &= isinstance(self.result.node, np.ndarray)
        self.highlight.outline(mask if in_memory else None, total.low[0], total.high[0])

    def _describe_selection(self) -> None:
        if selection := self.selection:
            self.said.emit(self._describe(self.leaves(selection)))

    def _describe(self, leaves: Bools, cut: int = 0) -> str:
        ids, state = self.id_of_leaf[leaves], self.edits.state
        if len(ids) == 0:
            return "Background."
        if ids.min() != ids.max():
            name = "Branch" if cut else f"{len(self.ids_in(leaves)):,} regions"
        elif ids[0] == 0:
            name = "In the background"
        elif np.count_nonzero(self.id_of_leaf == ids[0]) > len(ids):
            name = f"Part of region {label_of(ids[0])}"
        else:
            name, cut = f"Region {label_of(ids[0])}", 0
            if kind := state.class_name(int(leaves.argmax())):
                name += f" ({kind})"
        parts = [describe(self.result.leaves.pieces().total(leaves), self.result.scan.geometry)]
        flow, first = self.result.hierarchy.flow, int(leaves.argmax())
        if cut:
            parts.append(f"divides at flow {flow[cut]:.3g}")
        elif first < len(flow) and flow[first] and ids.min() == ids.max():
            parts.append(f"cut flow {flow[first]:.3g}")
        return f"{name}: {', '.join(parts)}"
