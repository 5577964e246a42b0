"""Structures such as lesions, named by a click or suggested from those that were.

Each is painted as a region of its own, so no K changes it and it has its own row in a table.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Bools, Ints
from ...hierarchy.dendrogram import Branches
from ..draft import Draft
from ..painting import flat_pixels, latest
from ..state import CLASS, PRUNED, Step
from .lookalikes import find_lookalikes
from .outlines import piece_at, structure_at
from .tissue import Tissue

OTHER = "other tissue"
"""The class of what is not sought. It rejects what is clicked, and is never suggested."""

_REJECTED = -1


class Suggestions(dict[int, str]):
    """The class proposed for each structure, by its number in `pixels`. Delete any to skip them.

    Attributes
    ----------
    pixels
        The flat indices of each structure, in the scan.
    """

    def __init__(self) -> None:
        self.pixels: dict[int, Ints] = {}


@dataclass(frozen=True)
class Examples:
    """What has been named so far, and the steps that name more. Pixels are the tissue's.

    Attributes
    ----------
    painted
        Rows of flat pixel in the scan and leaf.
    """

    tissue: Tissue
    draft: Draft
    painted: Ints

    @cached_property
    def leaf(self) -> Ints:
        """The leaf that each pixel was painted into, or -1."""
        image = np.full(self.tissue.scan_shape, -1, np.int32)
        image.put(*self.painted.T)
        return np.ascontiguousarray(image[self.tissue.window])

    @cached_property
    def code(self) -> Ints:
        """The class of each painted pixel. What was erased, deleted or `OTHER` is rejected."""
        rows = self.draft.rows
        other = np.array([False, *(name == OTHER for name in self.draft.classes)])
        code = np.where(other[rows[:, CLASS]] | (rows[:, PRUNED] != 0), _REJECTED, rows[:, CLASS])
        return np.r_[_REJECTED, code[1:], 0].astype(np.int32)[self.leaf]

    def suggest(self) -> Suggestions:
        """Find the structures that are like the examples of each class, and not yet named."""
        found = Suggestions()
        for code, name in enumerate(self.draft.classes, 1):
            for pixels in self.tissue.parts(self._suggested == code):
                number = len(found) + 1
                found[number], found.pixels[number] = name, self.tissue.in_scan(pixels)
        return found

    def accept(self, suggestions: Suggestions) -> Step:
        """Return the step that names these structures, except for pixels named meanwhile."""
        masks = {name: np.zeros_like(self.tissue.inside) for name in suggestions.values()}
        for number, name in suggestions.items():
            masks[name].put(self.tissue.in_box(suggestions.pixels[number]), True)
        return self._step({name: mask & (self.code == 0) for name, mask in masks.items()})

    def click(self, name: str, point: Sequence[float], leaf: Ints, branches: Branches) -> Step:
        """Return the step that names what lies at a point. `leaf` is the tree's, for each pixel."""
        if np.ndim(point) != 1:
            raise ValueError(f"An example is one point, not {point!r}.")
        pixel = int(self.tissue.in_box(flat_pixels(point, self.tissue.scan_shape))[0])
        former, code = self.code.flat[pixel], self.draft.code(name)
        if former == code:
            raise ValueError(f"That is already named {name}.")
        mask = np.zeros_like(self.tissue.inside)
        mask.flat[pixel] = True
        if former > 0:
            mask.put(piece_at(self.tissue, self.code == former, pixel), True)
        elif name != OTHER:
            taken = (self.code != 0) & (self.leaf != self.leaf.flat[pixel])
            parting = branches.meetings(int(leaf.flat[pixel]), self.draft.count)[leaf]
            model = self._model(code)
            contrast = self.tissue.contrast(model[0] if model else np.array([pixel]))
            own = (self.code == code) | (self._suggested == code)
            mask.put(structure_at(self.tissue, contrast, taken, own, pixel, parting), True)
        elif self._suggested.flat[pixel]:
            mask.put(piece_at(self.tissue, self._suggested > 0, pixel), True)
        return self._step({name: mask})

    @cached_property
    def _suggested(self) -> Ints:
        """The class that is suggested for each pixel without one. The earlier class prevails."""
        found, named = np.zeros_like(self.code), self.code != 0
        for code in np.unique(self.code[self.code > 0])[::-1]:
            if model := self._model(code):
                found.put(model[1], code)
        return found * ~named

    def _model(self, code: int) -> tuple[Ints, Ints] | None:
        """Return the first example of a class that stands out, and its lookalikes.

        Later clicks have no say in these, so a correction changes nothing elsewhere.
        """
        tissue = self.tissue
        for marks in (step.marks for step in self.draft.state.steps if step.action == "example"):
            own = marks[self.draft.rows[marks[:, 1], CLASS] == code, 0]
            if len(example := tissue.in_box(own[tissue.holds(own)])):
                if (key := example.tobytes()) not in tissue.lookalikes:
                    tissue.lookalikes[key] = find_lookalikes(tissue, example)
                if len(tissue.lookalikes[key]):
                    return example, tissue.lookalikes[key]
        return None

    def _step(self, masks: Mapping[str, Bools]) -> Step:
        """Paint each connected part as a new region, or into one of its class that it touches."""
        draft, former, marks = self.draft, self.code, []
        for name, mask in masks.items():
            code = draft.code(name)
            for pixels in self.tissue.parts(mask | (former == code)):
                if not (fresh := mask.take(pixels)).any():
                    continue
                if fresh.all():
                    leaf = draft.leaves_for(draft.unused_labels(1))[0]
                    draft.rows[leaf, CLASS] = code
                else:
                    leaf = np.bincount(self.leaf.take(pixels[~fresh])).argmax()
                pixels = self.tissue.in_scan(pixels[self.leaf.take(pixels) != leaf])
                marks.append(np.c_[pixels, np.full(len(pixels), leaf)])
        if not marks:
            raise ValueError("All these structures are already named.")
        return draft.step("example", latest(marks))
