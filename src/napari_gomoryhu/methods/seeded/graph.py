"""The energy of a set of scribbles, minimized over superpixels.

The geodesic term follows B. Price, B. Morse and S. Cohen, "Geodesic graph cut for interactive image
segmentation", CVPR 2010.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...cuts.alpha_expansion import FREE, Potts
from ...graphs.superpixels import Superpixels
from ...hierarchy.lookup import relabel
from ...hierarchy.table import RegionTable
from ...limits import require_memory
from ...runtime.threads import in_threads
from .geodesics import Paths
from .histograms import ValueBins
from .pixel_labels import VOID, PixelLabels, local_statistics

BACKGROUND = 2
"""The label of the seeds that mark no object."""

# A path pays 1 for passing from one label's intensities to another's. It pays this much for
# crossing the whole range of intensities, and this much for each pixel of its length.
_PER_CONTRAST, _PER_PIXEL = 0.7, 0.001
# No pixel is further than this from the background, which so gets what no stroke is near.
_FURTHEST_BACKGROUND, _FURTHEST_OBJECT = 0.6, 3.0
# Nobody marks every kind of background, so this share of it is taken to look like the whole image.
# Otherwise a dab on an object's blurred rim floods any unmarked tissue of that intensity.
_UNMARKED = 0.5
# The means beside a border are taken over so many arcs, which is about four pixels either way.
_ROUNDS_OF_PATCHES, _ROUNDS_OF_PIXELS = 2, 16


class ScribbleGraph:
    """All that a cut needs of one frame, whatever the seeds are. `values` is channels first."""

    def __init__(
        self, patches: Superpixels, values: Floats, step: Sequence[float], fill: Bools
    ) -> None:
        patch, count = patches.patch.reshape(fill.shape), patches.count
        self.inside, self._values = patch >= 0, values.reshape(len(values), -1)
        self._bins = bins = ValueBins.of(values, self.inside)
        self._histograms = bins.histograms(patches.patch, count)
        squares = np.square(values).sum(axis=0)[..., None]
        table = RegionTable.of(patch, count, np.moveaxis(values, 0, -1), squares)
        self._sizes, self._moments = (
            table.size[:, None],
            np.c_[table.size, table.intensity, table.features],
        )
        self._fill = 2 * RegionTable.of(patch, count, fill[..., None]).intensity[:, 0] > table.size
        self._beside_fill = self._fill[patches.ends].any(axis=1)

        def across(rows: Floats) -> Floats:
            return np.abs(rows.take(patches.ends[:, 0], 0) - rows.take(patches.ends[:, 1], 0)).T

        # Counted in faces, a slanted border is too long, and a cut would prefer the shape of a box.
        normals = across(table.mean(table.position) * step) + 1e-9
        slant = np.linalg.norm(normals, axis=0) / normals.sum(axis=0)
        self._patches = replace(patches, weights=patches.weights * slant)

        widths = table.size ** (1 / fill.ndim) * ~self._fill
        lengths = _PER_PIXEL * widths[patches.ends].mean(axis=1)
        lengths += _PER_CONTRAST * np.linalg.norm(across(self._means(bins.centres())), axis=0)
        self._paths = Paths(count, patches.ends, lengths)

    def cut(self, seeds: Ints, numbers: Ints, names: Ints, weight: float, connected: bool) -> Ints:
        """Give each pixel one of the `names`. Pixel `seeds[i]` must get `names[numbers[i]]`."""
        require_memory(
            self._patches.count * (40.0 * len(names) + 200), f"A cut with {len(names)} labels"
        )
        if connected:
            return self._cut_objects(seeds, numbers, names, weight)
        by_bin = -weight * np.log(self._bins.densities(seeds, numbers, len(names)))
        graph, labels = self._minimize(self._patches, self._means(by_bin), seeds, numbers)
        return relabel(graph.patch, np.append(names[labels], 0))

    def _cut_objects(self, seeds: Ints, numbers: Ints, names: Ints, weight: float) -> Ints:
        patches, seeded = self._patches, self._patches.patch[seeds]
        background = int(np.argmax(names == BACKGROUND)) if BACKGROUND in names else VOID
        # Unless it has seeds, constant fill is outside the image: no label spreads through it.
        outside = self._fill & (background != VOID and not self._fill[seeded].any())
        if outside.any():
            patches = replace(patches, weights=patches.weights * ~self._beside_fill)

        densities = self._bins.densities(seeds, numbers, len(names), background)
        if background != VOID:
            overall = (~outside).astype(np.float32) @ self._histograms
            densities[:, background] *= 1 - _UNMARKED
            densities[:, background] += _UNMARKED * overall / overall.sum()
        likeness = self._means(densities / densities.sum(axis=1, keepdims=True))

        def distance(number: int) -> Floats:
            limit = _FURTHEST_BACKGROUND if number == background else _FURTHEST_OBJECT
            return self._paths.distances(seeded[numbers == number], likeness, outside, limit)

        nearness = 1 / (np.array(in_threads(distance, range(len(names)))) + 1e-9)
        belief = likeness + (nearness / nearness.sum(axis=0)).T
        graph, labels = self._minimize(patches, -weight * belief, seeds, numbers)
        labels[: patches.count][outside] = VOID

        values = self._values[:, graph.singles].T
        moments = np.r_[self._moments, np.c_[np.ones(len(values)), values, (values**2).sum(axis=1)]]
        rounds = _ROUNDS_OF_PATCHES if self._sizes.max() > 1 else _ROUNDS_OF_PIXELS
        pixels = PixelLabels(patches.capacities, graph.patch, labels, seeds)
        pixels.move_borders(self._values, local_statistics(moments, graph.ends, labels, rounds))
        pixels.keep_attached(background)
        found: Ints = relabel(pixels.labels, np.append(names, BACKGROUND), pixels.labels)
        found *= self.inside.ravel()
        return found

    def _minimize(
        self, patches: Superpixels, costs: Floats, seeds: Ints, numbers: Ints
    ) -> tuple[Superpixels, Ints]:
        """Return the graph that is cut, and its labels, given the `costs` of each patch's pixels.

        A patch whose seeds disagree is opened into its pixels.
        """
        seeded, fixed = patches.patch[seeds], np.full(patches.count, FREE, np.int32)
        fixed[seeded] = numbers
        disputed = np.zeros(patches.count, bool)
        disputed[seeded[fixed[seeded] != numbers]] = True
        graph = patches.opened(disputed)
        fixed = np.r_[fixed, np.full(len(graph.singles), FREE, np.int32)]
        fixed[graph.patch[seeds]] = numbers
        costs = np.r_[costs * self._sizes, costs[patches.patch[graph.singles]]]
        return graph, Potts(costs, graph.ends, graph.weights).minimize(fixed)

    def _means(self, by_bin: Floats) -> Floats:
        """Average a table, with a row for each bin, over the pixels of each patch."""
        return (self._histograms @ by_bin.astype(np.float32)) / self._sizes.astype(np.float32)
