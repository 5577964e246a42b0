"""What the workbench outlines in napari's canvas, for the planes to outline too."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from napari.utils.events import EventEmitter

from ...arrays import Bools, Ints


@dataclass(frozen=True)
class Outlined:
    """A mask within a box of a layer. It is read like an array of the box's shape."""

    mask: Callable[[tuple[slice, ...]], Bools]
    low: Ints
    high: Ints

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple((self.high - self.low).tolist())

    def __getitem__(self, window: tuple[slice, ...]) -> Bools:
        spans = zip(window, self.low.tolist(), strict=True)
        return self.mask(tuple(slice(low + span.start, low + span.stop, 1) for span, low in spans))


class _Selection:
    """The outline that each layer has now, by the layer's `unique_id`."""

    def __init__(self) -> None:
        self.outlined: dict[Any, Outlined] = {}
        self.changed = EventEmitter(type_name="changed")

    def show(self, layer: Any, outlined: Outlined | None) -> None:
        before = self.outlined.pop(layer.unique_id, None)
        if outlined is not None:
            self.outlined[layer.unique_id] = outlined
        if before or outlined:
            self.changed()


SELECTION = _Selection()
