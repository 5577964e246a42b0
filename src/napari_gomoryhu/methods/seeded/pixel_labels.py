"""Finish a cut pixel by pixel, in passes that visit little more than its borders and objects.

A minimum cut shrinks thin parts, and seeds in the middle of an object say nothing of its blurred
rim. A second cut over the borders' pixels mends neither, and takes ten times as long.
"""

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...graphs.grid import strides
from ...hierarchy.lookup import relabel
from ...runtime.kernels import kernel

VOID = -1
"""The label of what no border enters."""

# A border moves by at most so many pixels, so that it follows no leak.
_STEPS = 6
# Differences below this share of the image's range count as noise, even where there is none.
_LEAST_DEVIATION = 0.02


def local_statistics(moments: Floats, ends: Ints, labels: Ints, rounds: int) -> Floats:
    """Return the means, and last the variance, of each vertex's own label within `rounds` arcs.

    A row of `moments` holds a vertex's size, the sums of its channels, and that of their squares.
    """
    for _ in range(rounds):
        before, moments = moments, moments.copy()
        _pool(before, ends, labels, moments)
    statistics = moments[:, 1:] / moments[:, :1]
    statistics[:, -1] += _LEAST_DEVIATION**2 - np.square(statistics[:, :-1]).sum(axis=1)
    return statistics


class PixelLabels:
    """The labels of a sealed grid graph's pixels, in raster order. The `seeds` keep theirs."""

    def __init__(self, capacities: Floats, vertex: Ints, labels: Ints, seeds: Ints) -> None:
        self.labels: Ints = relabel(vertex, np.append(labels, VOID))
        self._vertex, self._seeds = vertex, seeds
        self._grid = capacities.reshape(len(capacities), -1), strides(capacities.shape[1:])
        self._queue = np.empty(len(vertex), np.int32)

    def move_borders(self, values: Floats, statistics: Floats) -> None:
        """Give each pixel at a border to the side whose local mean is nearer to its value.

        The gain, as a ratio of log likelihoods, must pay for any longer border. So in texture,
        where the means say little, a border stays on its edge.
        """
        labels, queue, vertex = self.labels, self._queue, self._vertex.copy()
        free = labels != VOID
        free[self._seeds] = False
        pixels = np.flatnonzero(self._at_borders(free)).astype(np.int32)
        for _ in range(_STEPS):
            taker = np.full(len(pixels), -1, np.int32)
            _choose_sides(pixels, labels, vertex, values, statistics, *self._grid, taker)
            pixels, taker = pixels[taker >= 0], taker[taker >= 0]
            labels[pixels], vertex[pixels], free[pixels] = labels[taker], vertex[taker], False
            pixels = queue[: _list_neighbours(pixels, free, *self._grid, queue)].copy()
            free[pixels] = True

    def keep_attached(self, background: int) -> None:
        """Give each part of an object that holds no seed to the nearest labels around it."""
        labels, queue = self.labels, self._queue
        loose = (labels != background) & (labels != VOID)
        anchors = self._seeds[loose[self._seeds]]
        queue[: len(anchors)], loose[anchors] = anchors, False
        _spread(queue, len(anchors), labels, loose, True, *self._grid)
        pixels, held = np.flatnonzero(loose).astype(np.int32), ~loose & (labels != VOID)
        labels[pixels] = max(background, 0)  # for parts with nothing around them
        count = _list_neighbours(pixels, held, *self._grid, queue)
        _spread(queue, count, labels, loose, False, *self._grid)

    def _at_borders(self, free: Bools) -> Bools:
        """Mark the `free` pixels beside another label, and a few at the ends of rows."""
        marked, solid = np.zeros_like(free), self.labels != VOID
        for stride in self._grid[1]:
            differs = self.labels[stride:] != self.labels[:-stride]
            marked[stride:] |= differs & solid[:-stride]
            marked[:-stride] |= differs & solid[stride:]
        return marked & free


@kernel
def _pool(before: Floats, ends: Ints, labels: Ints, after: Floats) -> None:
    for arc in range(len(ends)):
        tail, head = ends[arc, 0], ends[arc, 1]
        if labels[tail] == labels[head]:
            for column in range(before.shape[1]):
                after[tail, column] += before[head, column]
                after[head, column] += before[tail, column]


@kernel
def _choose_sides(
    pixels: Ints,
    labels: Ints,
    vertex: Ints,
    values: Floats,
    statistics: Floats,
    capacities: Floats,
    stride: Ints,
    taker: Ints,
) -> None:
    """Note for each of the `pixels` the neighbour whose label it should take, if any."""
    for index in range(len(pixels)):
        pixel = pixels[index]
        own, best, most, saving = vertex[pixel], -1, -np.inf, 0.0
        for axis in range(len(stride)):
            for other in (pixel - stride[axis], pixel + stride[axis]):
                if other < 0 or capacities[axis, min(pixel, other)] == 0 or labels[other] == VOID:
                    continue
                if labels[other] == labels[pixel]:
                    saving -= capacities[axis, min(pixel, other)]
                    continue
                saving += capacities[axis, min(pixel, other)]
                rival, gain = vertex[other], 0.0
                for channel in range(len(values)):
                    gain += (values[channel, pixel] - statistics[own, channel]) ** 2
                    gain -= (values[channel, pixel] - statistics[rival, channel]) ** 2
                gain /= statistics[own, -1] + statistics[rival, -1]
                if gain > most:
                    best, most = other, gain
        if most + saving > 0:
            taker[index] = best


@kernel
def _list_neighbours(
    pixels: Ints, wanted: Bools, capacities: Floats, stride: Ints, out: Ints
) -> int:
    """List the `wanted` neighbours of some pixels, and unmark them."""
    count = 0
    for pixel in pixels:
        for axis in range(len(stride)):
            for other in (pixel - stride[axis], pixel + stride[axis]):
                if other >= 0 and capacities[axis, min(pixel, other)] > 0 and wanted[other]:
                    out[count], wanted[other] = other, False
                    count += 1
    return count


@kernel
def _spread(
    queue: Ints,
    count: int,
    labels: Ints,
    wanted: Bools,
    alike: bool,
    capacities: Floats,
    stride: Ints,
) -> None:
    """Pass labels from the queue to `wanted` pixels, or just those `alike`, and unmark these."""
    done = 0
    while done < count:
        # Among `alike` pixels the order is free, and the latest first runs along memory.
        if alike:
            pixel, count = queue[count - 1], count - 1
        else:
            pixel, done = queue[done], done + 1
        for axis in range(len(stride)):
            for other in (pixel - stride[axis], pixel + stride[axis]):
                if not (0 <= other < len(labels) and wanted[other]):
                    continue
                joins = not alike or labels[other] == labels[pixel]
                if joins and capacities[axis, min(pixel, other)] > 0:
                    queue[count], labels[other], wanted[other] = other, labels[pixel], False
                    count += 1
