"""The must-links and cannot-links, drawn on the image."""

import numpy as np
from napari.layers import Vectors

from ...arrays import Floats
from ...editing.state import Step
from ...measurement.leaves import Leaves
from ..layers.view import displayed_axes, visible_window
from .highlight import Highlight
from .picking import Point

_COLOURS = {"must-link": "#30d070", "cannot-link": "#ff4040"}
_WIDTH_ON_SCREEN, _REACH_ON_SCREEN = 2, 7


class LinkLines(Highlight):
    """Each link is a line between its two ends, with a cross halfway that removes it."""

    def __init__(self, viewer: object, host: object) -> None:
        super().__init__(viewer, host)
        self._crossed: list[tuple[Step, Floats]] = []

    def draw(self, leaves: Leaves) -> None:
        """Draw the links whose leaves reach into the slice on show."""
        self._crossed, segments, colours = [], [], []
        axes = displayed_axes(self.host, self.viewer.dims)
        for link in leaves.edits.links:
            ends = _ends(link, leaves, visible_window(self.host, self.viewer.dims), axes)
            if ends is not None:
                self._crossed.append((link, ends.mean(axis=0)))
                segments += [ends, *self._crosses(ends.mean(axis=0)[None], axes)]
                colours += [_COLOURS[link.action]] * (1 + len(axes))
        if not segments:
            self.remove()
            return
        vectors = np.array([(start, stop - start) for start, stop in segments])
        if self.layer is None:
            self.add(Vectors, vectors, "links", vector_style="line", opacity=1)
        self.place()
        self.layer.data, self.layer.edge_color = vectors, colours
        self.layer.edge_width = _WIDTH_ON_SCREEN * self._screen_pixel

    def at(self, point: Point | None) -> Step | None:
        """Return the link whose cross is at a point."""
        if point is None or self.layer is None or not self.layer.visible:
            return None
        reach = max(_REACH_ON_SCREEN * self._screen_pixel, 1)
        return next((x for x, at in self._crossed if np.abs(at - point).max() <= reach), None)


def _ends(link: Step, leaves: Leaves, seen: list[slice], axes: list[int]) -> Floats | None:
    """Return the centres of a link's sides, or of its two leaves that lie farthest apart."""
    pieces, count = leaves.pieces(), len(leaves.edits.state.rows)
    side, leaf = link.marks.T
    group = np.full(count, -1, np.int32)
    group[leaf] = side if link.action == "cannot-link" else np.arange(len(leaf))
    table = pieces.grouped(group, group.max() + 1)
    centres = table.mean(table.position)
    along = centres[:, np.ptp(centres, axis=0).argmax()]
    ends = centres[[along.argmin(), along.argmax()]]
    for axis in set(range(len(seen))) - set(axes):
        if not table.low[:, axis].min() <= seen[axis].start < table.high[:, axis].max():
            return None
        ends[:, axis] = seen[axis].start
    return ends
