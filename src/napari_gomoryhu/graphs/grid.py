"""The graph of face neighbours on a grid of any dimension.

Its capacities are one array of shape `(ndim, *shape)`: entry `[axis, *pixel]` joins a pixel to the
next along that axis, and is 0 where there is no arc. So the loops here run over the flattened grid,
from a pixel to the one a stride on, with no test for the end of a row.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import prod
from typing import Any

import numpy as np
import scipy

from ..arrays import Array, Bools, Floats, Ints, far, near
from ..runtime.kernels import kernel
from ..runtime.threads import over_slabs
from .union_find import components, renumber


def strides(shape: Sequence[int]) -> Ints:
    """Return the distance between neighbours along each axis of a flattened grid."""
    return np.array([prod(shape[axis + 1 :]) for axis in range(len(shape))], np.int64)


def face_areas(step: Sequence[float]) -> Floats:
    """Return the area of a face across each axis, rounded so that sums of them are exact."""
    return (prod(step) / np.array(step)).astype(np.float32).astype(np.float64)


def on_faces(combine: Callable[[Array, Array], Array], values: Array) -> Floats:
    """Combine the values on both sides of every face."""
    faces, flat = np.empty((values.ndim, *values.shape), np.float32), values.ravel()

    def fill(span: slice) -> None:
        for face, stride in flat_faces(faces):
            face[:-stride][span] = combine(flat[:-stride][span], flat[stride:][span])

    over_slabs(fill, flat.shape)
    _close_far_sides(faces)
    return faces


def flat_faces(faces: Array) -> list[tuple[Array, int]]:
    """Return a flat view of the faces across each axis, with the stride from pixel to pixel."""
    if not faces.flags.c_contiguous:
        raise ValueError("The faces of a grid must be in C order.")
    return [(face.ravel(), prod(face.shape[axis + 1 :])) for axis, face in enumerate(faces)]


def seal(capacities: Floats, inside: Bools, step: Sequence[float]) -> None:
    """Weigh faces by their area, and leave an arc exactly where both pixels are inside."""
    areas, least = face_areas(step).astype(capacities.dtype), np.finfo(capacities.dtype).tiny
    flat = inside.ravel()

    def weigh(span: slice) -> None:
        for (face, stride), area in zip(flat_faces(capacities), areas, strict=True):
            _weigh(face[span], flat[span], flat[stride:][span], area, least)

    over_slabs(weigh, flat.shape)
    _close_far_sides(capacities)


@contextmanager
def parted(capacities: Floats, zone: Bools | None) -> Iterator[None]:
    """Within the block, no arc crosses the outline of `zone`."""
    kept = []
    if zone is not None:
        flat = zone.ravel()
        for face, stride in flat_faces(capacities):
            outline = np.flatnonzero(flat[:-stride] != flat[stride:])
            kept.append((face, outline, face[outline]))
            face[outline] = 0
    yield
    for face, outline, values in kept:
        face[outline] = values


def join_basins(capacities: Floats, relief: Floats) -> Bools:
    """Tie each pixel to its lowest neighbour, if that is lower, by an infinite arc.

    Among equals the first pixel in raster order is the lowest, so a basin does not depend on how
    the image is tiled. With `condense`, this is 9 times as fast as scikit-image's `watershed`,
    which is not local.

    Returns the pits: the pixels that have no lower neighbour.
    """
    heights, axes = np.ascontiguousarray(relief, np.float32).ravel(), flat_faces(capacities)[::-1]

    def join(span: slice) -> Bools:
        # A later pixel must be lower to win, and an earlier one only as low, nearest ones first.
        ways = [(face[span], heights[stride:][span], slice(None)) for face, stride in axes]
        for face, stride in axes:
            earlier, pixels = _before(span, stride)
            ways.append((face[earlier], heights[earlier], pixels))
        lowest, chosen = heights[span].copy(), np.full(span.stop - span.start, -1, np.int8)
        for way, (face, beyond, pixels) in enumerate(ways):
            _step_down(face, beyond, way >= len(axes), way, lowest[pixels], chosen[pixels])
        for way, (face, _, pixels) in enumerate(ways):
            _tie(face, way, chosen[pixels])
        return chosen < 0

    return np.concatenate(over_slabs(join, heights.shape)).reshape(relief.shape)


def join_regions(capacities: Floats, labels: Array) -> None:
    """Tie neighbours that have the same label by an infinite arc."""
    for axis, face in enumerate(capacities):
        inner = face[near(axis)]
        inner[(labels[near(axis)] == labels[far(axis)]) & (inner > 0)] = np.inf


def condense(capacities: Floats, inside: Bools, threshold: float) -> tuple[Ints, int]:
    """Merge pixels along arcs of at least `threshold`, which no lighter cut can cross.

    Returns each pixel's vertex, numbered by first pixel and -1 outside, and the vertex count.
    """
    patch, faces = np.empty(inside.size, np.int32), capacities.reshape(len(capacities), -1)
    links = np.empty((inside.size * (inside.ndim - 1) + 1, 2), np.int32)  # few are ever touched
    # With a tuple of strides, the loop over the axes is unrolled and 2 to 4 times as fast.
    grid = faces, tuple(strides(inside.shape).tolist()), inside.ravel()
    patches, linked = _find_patches(*grid, float(threshold), patch, links)
    vertex, count = components(patches, links[:linked])
    renumber(patch, np.append(vertex, np.int32(-1)), out=patch)
    return patch.reshape(inside.shape), count


def arcs(capacities: Floats) -> tuple[Ints, Ints, Floats]:
    """List the arcs: both their pixels, numbered in raster order, and their capacities."""
    flat = capacities.reshape(len(capacities), -1)
    axis, pixel = np.nonzero(flat)
    return pixel, pixel + strides(capacities.shape[1:])[axis], flat[axis, pixel]


def to_sparse(capacities: Floats) -> "scipy.sparse.csr_array":
    """Return the symmetric matrix of capacities between pixels in raster order."""
    tails, heads, weights = arcs(capacities)
    half = scipy.sparse.coo_array(
        (weights.astype(float), (tails, heads)), (capacities[0].size,) * 2
    )
    return (half + half.T).tocsr()


def _before(span: slice, stride: int) -> tuple[slice, slice]:
    """Index the pixels a `stride` before a span, and those within the span that have one."""
    earlier = slice(max(span.start - stride, 0), max(span.stop - stride, 0))
    return earlier, slice(max(stride - span.start, 0), None)


def _close_far_sides(faces: Floats) -> None:
    for axis, face in enumerate(faces):
        face.swapaxes(0, axis)[-1] = 0


@kernel
def _find_patches(
    faces: Floats,
    strides: tuple[int, ...],
    inside: Bools,
    threshold: float,
    patch: Ints,
    links: Ints,
) -> tuple[int, int]:
    """Put each pixel in the patch of an earlier neighbour, and link the patches of any others.

    Returns how many patches and links there are. An arc's strength decides no branch, which would
    often be guessed wrong. A stride before the start wraps round to a far side, which has no arcs.
    """
    patches = linked = 0
    for pixel in range(len(inside)):
        own = -1
        if inside[pixel]:
            own = patches
            for axis in range(len(strides)):
                earlier = pixel - strides[axis]
                change = (patch[earlier] - own) & -int(faces[axis, earlier] >= threshold)
                links[np.uint64(linked), 0], links[np.uint64(linked), 1] = own, own + change
                linked += (own != patches) & (change != 0)
                own += change
            patches += own == patches
        patch[pixel] = own
    return patches, linked


@kernel
def _weigh(face: Floats, here: Bools, there: Bools, area: Any, least: Any) -> None:
    for pixel in range(len(there)):
        face[pixel] = max(face[pixel] * area, least) if here[pixel] & there[pixel] else 0


@kernel
def _step_down(
    face: Floats, beyond: Floats, wins_ties: bool, way: int, lowest: Floats, chosen: Ints
) -> None:
    """Choose this `way` wherever it leads lower than any before. With no branch, it vectorizes."""
    for at in range(len(beyond)):
        height, low = beyond[at], lowest[at]
        wins = (face[at] > 0) & ((height < low) | (wins_ties & (height == low)))
        lowest[at], chosen[at] = (height, way) if wins else (low, np.int64(chosen[at]))


@kernel
def _tie(face: Floats, way: int, chosen: Ints) -> None:
    for at in range(len(chosen)):
        if chosen[at] == way:
            face[at] = np.inf
