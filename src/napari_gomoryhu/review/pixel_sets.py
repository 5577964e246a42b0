"""Many sets of pixels in one flat list, so that thousands of cuts are measured at once.

Each pixel has one integer of *sides*. Its bit `n` says whether the pixel is in the part that
cut `n` of its set takes off, so a set can have 63 cuts.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ..arrays import Array, Bools, Box, Floats, Ints
from ..editing.appearance import Appearance
from ..graphs.grid import face_areas
from ..limits import require_memory
from ..runtime.kernels import kernel

COLUMNS = (
    *("size", "signal", "square", "slope", "seam", "crest", "fill"),
    *("rim", "rim signal", "rim slope", "rim fill", "touching", "edge"),
)
"""What is known of each pixel.

Three of them compare it with a ring of pixels around it. `seam` is how far it lies below two
opposite ones, and `crest` is the highest of the ring. `fill` is the share of the ring that is in
the set: a half on a straight outline, and more in a notch. `rim` is the area of its faces that
leave the set, of which `touching` meet a region. `edge` is the area of those that leave the image.
"""
SIZE, SIGNAL, SQUARE, SLOPE, SEAM, CREST, FILL = range(7)
RIM, RIM_SIGNAL, RIM_SLOPE, RIM_FILL, TOUCHING, EDGE, POSITION = range(7, 14)
# The ring's radius, in typical diameters and at least in pixels.
_RING, _LEAST_RING = 0.15, 2.0
_BYTES_PER_PIXEL = 200


class PixelSets:
    """Sets of pixels of one frame, each given as a mask in a box. They may overlap.

    Without `ring`, the columns that need one mean nothing, which saves time.

    Attributes
    ----------
    points
        The pixels of all sets, one set after the other.
    starts
        Where each set begins in the list, and where the last one ends.
    voxels, signal
        The same pixels and the frame's signal as the kernels see them, always with three axes.
    values
        For each pixel, its `COLUMNS` and then its position.
    neighbours
        For each pixel and face, where in the list the next pixel of its set is, or -1.
    position
        Each pixel's place in its box, in pixels of the finest axis.
    """

    def __init__(
        self,
        boxes: Sequence[Box],
        masks: Sequence[Bools],
        labels: Ints,
        appearance: Appearance,
        ring: bool = True,
    ) -> None:
        self.appearance, ndim, step = appearance, labels.ndim, np.array(appearance.step, float)
        self.starts = np.cumsum([0, *map(np.count_nonzero, masks)])
        count = int(self.starts[-1])
        require_memory(_BYTES_PER_PIXEL * count, "A review of so large a region")
        self.voxels = np.empty((count, 3), np.int32)
        self.values = np.zeros((count, POSITION + ndim), np.float32)
        self.neighbours = np.empty((count, 2 * ndim), np.int32)
        self.points, self.position = self.voxels[:, 3 - ndim :], self.values[:, POSITION:]

        self.signal = appearance.signal.reshape(-1, *labels.shape[-2:])
        ends = np.array([[(0, 1)] * (3 - ndim) + [(x.start, x.stop) for x in box] for box in boxes])
        spokes = np.zeros((0, 3), np.int64)
        if ring:
            reach = directions(ndim) * max(_RING * appearance.diameter, _LEAST_RING) / step
            spokes = np.pad(np.rint(reach).astype(np.int64), ((0, 0), (3 - ndim, 0)))
        margin = np.maximum(np.abs(spokes).max(axis=0, initial=0), np.arange(3) >= 3 - ndim)
        room = (ends[..., 1] - ends[..., 0] + 2 * margin).prod(axis=1).max()
        _describe(
            (self.signal, labels.reshape(self.signal.shape)),
            (ends, np.concatenate([mask.ravel() for mask in masks]), self.starts),
            (spokes, margin, step, face_areas(appearance.step)),
            (np.empty(room, np.int32), np.empty(room, np.float32), np.empty(len(spokes), np.int64)),
            (self.voxels, self.values, self.neighbours),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, column: str) -> Floats:
        return self.values[:, COLUMNS.index(column)]

    def span(self, index: int) -> slice:
        """Return where a set lies in the list."""
        return slice(*self.starts[index : index + 2])

    def read(self, image: Array) -> Array:
        return image[tuple(self.points.T)]

    def reduce(self, function: np.ufunc, values: Array) -> Array:
        """Combine the values of each set's pixels."""
        return function.reduceat(values, self.starts[:-1])

    def spread(self, values: Array) -> Array:
        """Give each pixel the value of its set."""
        return np.repeat(values, np.diff(self.starts), axis=0)

    def first(self, chosen: Bools) -> Ints:
        """Return the first chosen pixel of each set, of which each must have one."""
        pixels = np.flatnonzero(chosen)
        return pixels[np.searchsorted(pixels, self.starts[:-1])]

    def flooded(self, values: Floats, seeds: Ints, levels: Floats) -> Ints:
        """Return the sides of cuts that take off what is above a level and joined to a seed.

        `levels` has a row for each set and a column for each cut.
        """
        sides, stack = np.zeros(len(values), np.int64), np.empty(len(values), np.int32)
        values, levels = (np.ascontiguousarray(x, np.float32) for x in (values, levels))
        _flood(values, self.neighbours, seeds, levels, stack, sides)
        return sides


def directions(ndim: int) -> Floats:
    """Return evenly spread unit vectors without their opposites: 8 in 2D and 13 in 3D."""
    reach = 2 if ndim == 2 else 1
    cells = np.array(list(product(range(-reach, reach + 1), repeat=ndim)))
    cells = cells[: len(cells) // 2]
    cells = cells[np.abs(cells).max(axis=1) == reach]
    return cells / np.linalg.norm(cells, axis=1, keepdims=True)


@kernel
def _describe(
    frame: tuple[Floats, Ints],
    sets: tuple[Ints, Bools, Ints],
    geometry: tuple[Ints, Ints, Floats, Floats],
    scratch: tuple[Ints, Floats, Ints],
    out: tuple[Ints, Floats, Ints],
) -> None:
    """List each set's pixels, with their `COLUMNS` and their neighbours in the set.

    A set is first copied into a box with a margin, in which every neighbour is one offset away.
    Past the image's edge its outermost pixels repeat, so that the edge makes no notch.
    """
    (signal, labels), (ends, masks, starts), (spokes, margin, step, areas) = frame, sets, geometry
    (slot, held, ring), (points, values, neighbours) = scratch, out
    ndim, (depth, height, width), base = len(step), signal.shape, 0
    for index in range(len(ends)):
        z0, y0, x0 = ends[index, 0, 0], ends[index, 1, 0], ends[index, 2, 0]
        z1, y1, x1 = ends[index, 0, 1], ends[index, 1, 1], ends[index, 2, 1]
        at, cell = starts[index], 0
        for z in range(z0 - margin[0], z1 + margin[0]):
            k = min(max(z, 0), depth - 1)
            for y in range(y0 - margin[1], y1 + margin[1]):
                j = min(max(y, 0), height - 1)
                line = base + ((k - z0) * (y1 - y0) + j - y0) * (x1 - x0) - x0
                for x in range(x0 - margin[2], x1 + margin[2]):
                    i = min(max(x, 0), width - 1)
                    slot[cell], held[cell] = -1, -np.inf
                    if z0 <= k < z1 and y0 <= j < y1 and x0 <= i < x1 and masks[line + i]:
                        held[cell] = signal[k, j, i]
                        if k == z and j == y and i == x:
                            slot[cell], points[at, 0], points[at, 1], points[at, 2] = at, z, y, x
                            at += 1
                    cell += 1
        base += (z1 - z0) * (y1 - y0) * (x1 - x0)

        row = x1 - x0 + 2 * margin[2]
        plane = row * (y1 - y0 + 2 * margin[1])
        for spoke in range(len(ring)):
            ring[spoke] = spokes[spoke, 0] * plane + spokes[spoke, 1] * row + spokes[spoke, 2]
        for at in range(starts[index], starts[index + 1]):
            z, y, x, known = points[at, 0], points[at, 1], points[at, 2], values[at]
            cell = (z - z0 + margin[0]) * plane + (y - y0 + margin[1]) * row + x - x0 + margin[2]
            own, slope = held[cell], 0.0
            for axis in range(ndim):
                dz, dy, dx = axis == ndim - 3, axis == ndim - 2, axis == ndim - 1
                rise = 0.0
                for side in range(2):
                    way = 2 * side - 1
                    other = slot[cell + way * (dz * plane + dy * row + dx)]
                    neighbours[at, 2 * axis + side] = other
                    k, j, i = z + way * dz, y + way * dy, x + way * dx
                    if other >= 0:
                        rise += way * (signal[k, j, i] - own)
                    elif 0 <= k < depth and 0 <= j < height and 0 <= i < width:
                        rise += way * (signal[k, j, i] - own)
                        known[RIM] += areas[axis]
                        known[TOUCHING] += areas[axis] * (labels[k, j, i] != 0)
                    elif not dz:
                        known[EDGE] += areas[axis]
                slope += (rise / step[axis]) ** 2
                offset = points[at, 3 - ndim + axis] - ends[index, 3 - ndim + axis, 0]
                known[POSITION + axis] = offset * step[axis]
            lower, crest, filled = own, own, 0
            for offset in ring:
                one, opposite = held[cell + offset], held[cell - offset]
                lower, crest = max(lower, min(one, opposite)), max(crest, max(one, opposite))
                filled += (one > -np.inf) + (opposite > -np.inf)
            known[SIZE], known[SIGNAL], known[SQUARE] = 1, own, own * own
            known[SLOPE], known[SEAM], known[CREST] = np.sqrt(slope), lower - own, crest
            known[FILL] = filled / max(2 * len(ring), 1)
            known[RIM_SIGNAL], known[RIM_SLOPE] = known[RIM] * own, known[RIM] * known[SLOPE]
            known[RIM_FILL] = known[RIM] * known[FILL]


@kernel
def _flood(
    values: Floats, neighbours: Ints, seeds: Ints, levels: Floats, stack: Ints, sides: Ints
) -> None:
    for index in range(len(seeds)):
        for cut in range(levels.shape[1]):
            stack[0], waiting, bit = seeds[index], 1, 1 << cut
            sides[seeds[index]] |= bit
            while waiting:
                waiting -= 1
                at = stack[waiting]
                for face in range(neighbours.shape[1]):
                    to = neighbours[at, face]
                    if to >= 0 and not sides[to] & bit and values[to] > levels[index, cut]:
                        sides[to] |= bit
                        stack[waiting] = to
                        waiting += 1
