"""The user's corrected objects, checked and cut out of their images."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import ndimage as ndi
from skimage.measure import block_reduce

from ...arrays import Array, Bools, Floats, Ints
from ...filters.fill import without_fill
from ...graphs.parts import face_parts
from ...limits import require_memory
from ...scan import Frame, Scan
from .intensity import Intensity

# Known pixels in neighbouring cells of this side belong to one example.
_CELL = 32
_BYTES_PER_PIXEL = 150
# One object in so many is held out, if that makes at least so many.
_HELD_ONE_IN, _FEWEST_HELD = 4, 3
SLIVER = 0.25
"""What a box's edge leaves of an object says little, if it is below this share of a typical one."""


@dataclass(frozen=True)
class Example:
    """A box of a frame, in which some pixels are known. Its arrays have three axes, even in 2D.

    Attributes
    ----------
    window
        Where the box lies in `frame`.
    objects
        The connected objects, numbered from 1. It is 0 on the background and where not `known`.
    magnification
        How much larger objects look here than in the model's pixel size.
    """

    frame: Frame
    window: tuple[slice, ...]
    objects: Ints
    known: Bools
    intensity: Intensity
    magnification: float

    @property
    def step(self) -> tuple[float, ...]:
        return (1.0, *self.frame.step)[-3:]

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.objects.ravel())[1:]

    @cached_property
    def depth(self) -> Floats:
        """The distance to each object's outline. The edge of what is known is no outline."""
        depth = np.zeros(self.objects.shape, np.float32)
        for number, box in enumerate(ndi.find_objects(self.objects), 1):
            box = tuple(slice(max(span.start - 1, 0), span.stop + 1) for span in box)
            own = self.objects[box] == number
            if (outside := self.known[box] & ~own).any():
                depth[box][own] = ndi.distance_transform_edt(~outside, self.step)[own] - 0.5
        return depth

    @cached_property
    def radii(self) -> Floats:
        """The greatest depth in each object: half its thickness, which also suits rods."""
        radii = np.full(len(self.sizes) + 1, 0.5, np.float32)
        np.maximum.at(radii, self.objects.ravel(), self.depth.ravel())
        return radii[1:]

    @cached_property
    def room(self) -> Floats:
        """The distance, within its slice, from each pixel to the nearest unknown one."""
        _, margins = self.surroundings((0, 1, 1))
        room = np.full(self.known.shape, np.inf, np.float32)
        (top, _), (left, _), (rows, columns) = *margins[1:], self.known.shape[1:]
        inner = np.s_[top : top + rows, left : left + columns]
        for known, out in zip(np.pad(self.known, margins), room, strict=True):
            if not known.all():
                out[...] = ndi.distance_transform_edt(known, self.step[1:])[inner]
        return room

    @cached_property
    def partial(self) -> Bools:
        """Whether each object may go on beyond what is known."""
        cut = self.objects[self.room <= max(self.step[1:])]
        if len(self.window) == 3 and len(self.objects) < self.frame.shape[0]:
            cut = np.append(cut, self.objects[[0, -1]])
        return np.bincount(cut, minlength=len(self.sizes) + 1)[1:] > 0

    @cached_property
    def checksums(self) -> list[int]:
        """Identify each object by its pixels, so that a model can tell which it was taught."""
        pixels = self.frame.block(self.window).pixels.reshape(*self.objects.shape, -1)
        return [
            zlib.crc32(pixels[box][self.objects[box] == number].astype("<f4").tobytes())
            for number, box in enumerate(ndi.find_objects(self.objects), 1)
        ]

    def surroundings(self, margins: Sequence[int]) -> tuple[Frame, list[tuple[int, int]]]:
        """Read the box with margins along three axes. Also returns the margins that fit."""
        sides = list(zip(self.window[::-1], margins[::-1], self.frame.shape[::-1], strict=False))
        fitting = [(min(m, span.start), min(m, n - span.stop)) for span, m, n in sides[::-1]]
        window = [
            slice(span.start - before, span.stop + after)
            for span, (before, after) in zip(self.window, fitting, strict=True)
        ]
        return self.frame.block(window), [(0, 0), *fitting][-3:]

    def zone(self, chosen: Bools) -> Bools:
        """Mark the known pixels whose nearest object is one of the chosen."""
        if not chosen.any():
            return np.zeros_like(self.known)
        nearest = ndi.distance_transform_edt(self.objects == 0, self.step, False, True)
        return self.known & chosen[self.objects[tuple(nearest)] - 1]

    def without(self, zone: Bools) -> Self:
        return replace(self, objects=face_parts(self.objects * ~zone), known=self.known & ~zone)


def cut_examples(
    scan: Scan, labels: Any, known: Any, slicewise: bool, magnification: float, name: str
) -> Iterator[Example]:
    """Yield an example for each group of known pixels in each frame of an image."""
    maps = Scan.of(scan, **{f"label image of {name}": labels, f"known mask of {name}": known}).maps
    labels, known = maps[f"label image of {name}"], maps.get(f"known mask of {name}")
    for window, frame in scan.frames(slicewise):
        require_memory(3 * np.prod(frame.shape, dtype=float), f"The known mask of {name}")
        own = np.ones(frame.shape, bool) if known is None else _marked(window.cut(known))
        if not own.any():
            continue
        intensity = Intensity.of(without_fill(frame))
        for box in _boxes(own):
            require_memory(
                _BYTES_PER_PIXEL * own[box].size,
                f"Learning from {name}",
                "Mark less of it as known",
            )
            shape = (-1, *own[box].shape[-2:])
            inside = (own[box] & frame.block(box).inside()).reshape(shape)
            values = np.where(inside, np.asarray(window.cut(labels)[box]).reshape(shape), 0)
            objects = _objects(values, inside, name)
            if inside.any():
                yield Example(frame, box, objects, inside, intensity, magnification)


def require_teachable(examples: Sequence[Example]) -> None:
    """Refuse examples that do not show both objects and what lies between them."""
    count = sum(len(example.sizes) for example in examples)
    if not examples:
        raise ValueError("No pixel is marked as known, so there is nothing to learn from.")
    if count == 0:
        raise ValueError("There are no objects to learn from: every known pixel has label 0.")
    if not any((example.known & (example.objects == 0)).any() for example in examples):
        raise ValueError(
            "There is no background to learn from: no known pixel has label 0. Mark whole boxes "
            "as known, not only the objects. In confluent tissue, give the walls label 0."
        )
    if count == 1:
        raise ValueError(
            "The labels hold a single object. If they are a binary mask of touching objects, give "
            "each its own number. Otherwise label a few more."
        )


def typical(values: Sequence[Array], examples: Sequence[Example]) -> float:
    """Return a median over objects, in which the slivers at a box's edge count for little."""
    return typical_of(values, [example.sizes for example in examples])


def typical_of(values: Sequence[Array], sizes: Sequence[Array]) -> float:
    """Return a median over objects of these sizes, in which specks count for little."""
    weights = np.sqrt(np.concatenate(sizes))
    return float(np.quantile(np.concatenate(values), 0.5, weights=weights, method="inverted_cdf"))


def held_out(examples: Sequence[Example], taught: frozenset[int], seed: int) -> list[Bools]:
    """Choose objects to score on, among those not yet taught. Returns their zones."""
    sizes = [example.sizes for example in examples]
    new = np.array([c not in taught for example in examples for c in example.checksums])
    candidates = np.flatnonzero(new & (np.concatenate(sizes) >= SLIVER * typical(sizes, examples)))
    count, chosen = min(len(new) // _HELD_ONE_IN, len(candidates)), np.zeros(len(new), bool)
    if count >= _FEWEST_HELD:
        chosen[np.random.default_rng(seed).choice(candidates, count, replace=False)] = True
    parts = np.split(chosen, np.cumsum([len(each) for each in sizes])[:-1])
    return [example.zone(part) for example, part in zip(examples, parts, strict=True)]


def _marked(values: Any) -> Bools:
    values = np.asarray(values)
    return (values != 0) & (values == values)  # NaN is outside, as in a mask


def _boxes(known: Bools) -> Iterator[tuple[slice, ...]]:
    """Yield the bounding box of each group of known pixels. A gap of one slice parts two groups."""
    cell = (1, _CELL, _CELL)[-known.ndim :]
    groups, _ = ndi.label(block_reduce(known, cell, np.any))
    for spans in ndi.find_objects(groups):
        rough = [slice(s.start * n, s.stop * n) for s, n in zip(spans, cell, strict=True)]
        (tight,) = ndi.find_objects(known[*rough].astype(np.uint8))
        yield tuple(
            slice(r.start + t.start, r.start + t.stop) for r, t in zip(rough, tight, strict=True)
        )


def _objects(labels: Array, known: Bools, name: str) -> Ints:
    """Number the connected objects of a box, if its labels tell them apart."""
    if not np.all((labels >= 0) & (labels == np.floor(labels))):
        raise ValueError(
            f"The labels of {name} must be whole numbers from 0 up, one for each object."
        )
    objects, values = face_parts(labels), np.unique(labels[labels != 0])
    # The edge of what is known can cut one object into several, but each piece then touches it.
    cut = objects[ndi.binary_dilation(~known, np.ones((1, 3, 3), bool), border_value=1)]
    whole = objects.max() - np.count_nonzero(np.unique(cut))
    if len(values) == 1 and objects.max() > 1 and (whole or objects.max() > 3):
        raise ValueError(
            f"The labels of {name} are a binary mask, which cannot tell touching objects apart. "
            "Give each object its own number. If none touch, skimage.measure.label does that."
        )
    return objects
