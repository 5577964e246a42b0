"""The result that every hierarchical method returns."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Array, Bools, Ints
from .cuts.gomory_hu.tree import CutTree
from .editing.edits import Edits
from .editing.painting import plane_window
from .editing.state import PRUNED
from .hierarchy.lookup import relabel
from .hierarchy.partitions import Hierarchy
from .hierarchy.table import RegionTable
from .measurement.classes import class_volumes, leaf_classes, suggest
from .measurement.counts import region_counts
from .measurement.filtering import in_unit_of, kept_rows
from .measurement.leaves import Leaves
from .measurement.results import Measurer
from .review.changes import changed_labels
from .scan import Scan
from .settings.base import BaseSettings
from .settings.filters import Filters

if TYPE_CHECKING:
    from .measurement.contours import Polygon
    from .review.doubts import Doubts


@dataclass(eq=False, repr=False)
class Partitions:
    """The nested partitions that a method finds, in one frame or in a whole scan.

    Attributes
    ----------
    settings
        The method's settings, with the estimates filled in.
    node
        For each pixel, its node, or -1. It is a Dask array if the input was lazy.
    leaf_of_node
        For each node, its leaf in `hierarchy`. The last entry, 0, serves node -1.
    table
        Statistics of each leaf, by leaf number. Row 0 means nothing.
    tree
        The Gomory-Hu tree on the nodes, for methods that build one. It shares `node`.
    notes
        What the method decided or found odd, a sentence each.
    nuclear
        For the `cells` preset, whether each node lies in a nucleus. The last entry serves node -1.
    """

    settings: BaseSettings
    node: Any
    leaf_of_node: Ints
    hierarchy: Hierarchy
    table: RegionTable
    tree: CutTree | None = None
    notes: tuple[str, ...] = ()
    nuclear: Bools | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class Segmentation(Partitions):
    """Every nested partition of one image, to view, edit, measure and save.

    Attributes
    ----------
    scan
        The input: pixels, geometry and maps.
    method
        The method's name.
    numbers
        The label of each leaf, where `proofread` keeps another tool's. By default, its K.
    """

    scan: Scan
    method: str
    numbers: Ints | None = None

    @property
    def max_k(self) -> int:
        """The largest number of regions."""
        return self.hierarchy.max_k

    @cached_property
    def edits(self) -> Edits:
        """Corrections by hand. All that a result returns includes them."""
        return Edits(
            self.scan, self.hierarchy, self.node, self.leaf_of_node, self.table, self.numbers
        )

    @cached_property
    def leaves(self) -> Leaves:
        """The finest regions as pixels, for code that draws or measures them."""
        slicewise, stain = (getattr(self.settings, name, None) for name in ("slicewise", "stain"))
        measurer = Measurer(bool(slicewise), stain or "none", self.nuclear)
        return Leaves(self.scan, self.node, self.leaf_of_node, self.table, self.edits, measurer)

    @property
    def k(self) -> int:
        """The K that is used where none is given. It starts at a level chosen from the data."""
        return self.edits.k

    @k.setter
    def k(self, k: int) -> None:
        self.edits.k = k

    @property
    def height(self) -> float:
        """The height of the line in the dendrogram: midway between the chosen K and the next."""
        low, high = np.r_[self.hierarchy.height, np.inf][self.k : self.k + 2]
        if np.isinf(high):
            return float(np.nextafter(low, high))
        return float(np.sqrt(low) * np.sqrt(high) if low else high / 2)

    def __repr__(self) -> str:
        return f"Segmentation({self.method}, shape {self.scan.shape}, K {self.k} of {self.max_k})"

    def copy(self) -> "Segmentation":
        """Return a result that shares the pixels and the tree, and is edited separately."""
        twin = copy(self)
        twin.edits = copy(self.edits)
        twin.leaves = replace(self.leaves, edits=twin.edits)
        return twin

    def level(
        self, k: int | None = None, flow: float | None = None, *, height: float | None = None
    ) -> int:
        """Return the K that one of `k`, `flow` and `height` asks for, or else the chosen K.

        Parameters
        ----------
        k : int, optional
            The number of regions before edits.
        flow : float, optional
            Make exactly the cuts whose flow is below this. Most presets do not cut in order of
            flow, so that no level does this, and then it is refused.
        height : float, optional
            Make the cuts below this height, as the line in the dendrogram does.
        """
        if sum(x is not None for x in (k, flow, height)) > 1:
            raise ValueError("Give either k, flow or height, not several.")
        name, limit = ("height", height) if flow is None else ("flow", flow)
        if limit is None:
            return self.edits.level(k)
        if not limit >= 0:
            raise ValueError(f"{name} must be 0 or more, not {limit}.")
        if flow is None:
            return self.hierarchy.k_at(limit)
        below = self.hierarchy.flow[1:] < flow
        if np.any(below[1:] > below[:-1]):
            raise ValueError(
                f"No level makes just the cuts below flow {flow:g}, as this result does not cut in "
                "order of flow. Give a height instead."
            )
        return min(max(int(below.sum()), 1), self.max_k)

    def region_count(self, k: int | None = None) -> int:
        """Return the number of regions in `labels`. Edits make it differ from K."""
        ids, pieces = self.leaves.ids(k), self.leaves.pieces()
        filled = np.bincount(pieces.leaf, pieces.table.size, len(ids)) > 0
        return int(np.count_nonzero(np.unique(ids[filled])))

    def labels(
        self,
        k: int | None = None,
        *,
        flow: float | None = None,
        height: float | None = None,
        out: Ints | None = None,
    ) -> Any:
        """Return the label image at a `level`, by default the chosen one.

        Label 0 is background or unclassified. From K to K + 1 one region splits: its larger part
        keeps its number and the other becomes K + 1. `out` is an int32 array to overwrite.
        """
        return self.leaves.render(self.leaves.lookup(self.level(k, flow, height=height)), out)

    def nuclei(
        self, k: int | None = None, *, flow: float | None = None, height: float | None = None
    ) -> Any:
        """Return the `labels` of a `cells` result within the nuclei, and 0 elsewhere."""
        return self.labels(k, flow=flow, height=height) * self._nuclear_pixels()

    def cytoplasm(
        self, k: int | None = None, *, flow: float | None = None, height: float | None = None
    ) -> Any:
        """Return the `labels` of a `cells` result outside the nuclei, and 0 within them."""
        return self.labels(k, flow=flow, height=height) * (1 - self._nuclear_pixels())

    def _nuclear_pixels(self) -> Any:
        if self.nuclear is None:
            raise ValueError('Only the preset "cells", given a nuclei_channel, finds the nuclei.')
        return relabel(self.node, self.nuclear.astype(np.int32))

    def contours(
        self,
        k: int | None = None,
        *,
        flow: float | None = None,
        height: float | None = None,
        plane: int | Sequence[int | slice] | None = None,
    ) -> "dict[int, list[Polygon]]":
        """Return the closed outlines of each region, along pixel borders and in pixels.

        Beyond two axes, `plane` picks a slice: an index on the first axis, or a tuple such as
        `np.s_[:, 40]`.
        """
        from .measurement.contours import trace

        shape = self.scan.shape
        index = () if plane is None else tuple(plane) if isinstance(plane, Sequence) else (plane,)
        window = plane_window(index, shape)
        labels = self.leaves.render_window(
            self.leaves.lookup(self.level(k, flow, height=height)), window
        )
        return trace(labels.squeeze(tuple(i for i, x in enumerate(index) if x != slice(None))))

    def measure(
        self, k: int | None = None, *, flow: float | None = None, height: float | None = None
    ) -> dict[str, Array]:
        """Return a table of the regions, as columns. The first call reads the pixels.

        `label` and `pixels`; `size`, the area or volume in `unit`; `centroid_y` and so on, scaled
        by the spacing; the `parent` that the region splits from, and the `flow` of that cut; its
        `class`; its shape, such as `roundness`; and `mean_DAPI`, `total_DAPI` and so on for each
        channel. The manual's page on measuring lists them all.
        """
        self.edits.flush()
        level = self.level(k, flow, height=height)
        return dict(self.leaves.measurer.kept_columns(self.leaves, level))

    def filter(self, filters: Filters | None = None, /, **limits: Any) -> None:
        """Leave out, at every K, the regions that fail some filters, as one step to undo.

        Give `Filters`, or its fields: `result.filter(exclude_border=True, minimum={"size": 50})`.
        They replace any earlier ones, so `result.filter()` brings every region back.
        """
        filters = Filters.of(**dict(filters or {}) | limits)
        self.edits.flush()
        # Refuse a wrong column or unit before it is recorded.
        kept_rows(self.leaves.measurer.columns(self.leaves, self.k), filters, self.scan.geometry)
        self.edits.filter(filters)

    def counts(
        self, k: int | None = None, *, within: Mapping[str, Any] | None = None
    ) -> dict[str, Array]:
        """Return a table of the `count` of regions, that of each class, and their `density`.

        It has a row for the image, and one for each polygon in `within`: a name, and corners in
        pixels along the last two axes. A polygon counts the regions whose centroid it holds.
        """
        self.edits.flush()
        table = self.leaves.measurer.kept_columns(self.leaves, self.level(k))
        return region_counts(table, self.scan, self.leaves.measurer.coverage(self.leaves), within)

    def calibrate(self, spacing: Sequence[float], unit: str | None = None) -> None:
        """Measure from now on with this voxel size, in array order. The regions stay as found."""
        geometry = replace(Scan.of(self.scan, spacing=spacing).geometry, unit=unit)
        in_unit_of(self.edits.state.filters, geometry)
        self.scan = self.leaves.scan = self.edits.scan = replace(self.scan, geometry=geometry)
        self.k = self.k  # redraws, as other regions may now pass the filters

    def doubts(self) -> "Doubts":
        """Return the review queue: the edits that the result may need, likeliest first.

        Each `Doubt` can be accepted or rejected. The queue follows the edits made meanwhile, and
        its `expected_errors` says when to stop.
        """
        from .review.doubts import Doubts

        if self.method == "cluster":
            raise ValueError("Doubts are judged from an image, and clusters have none.")
        return Doubts(self.leaves)

    def suggestions(self, k: int | None = None) -> dict[int, str]:
        """Propose classes, for `edits.assign_all`.

        After `edits.example`, these are further structures like the examples, from every level.
        Otherwise each region without a class gets that of the region nearest in mean intensity.
        """
        if "example" in self.edits.done:
            return self.edits.examples().suggest()
        table = self.leaves.measurer.kept_columns(self.leaves, self.level(k))
        return suggest(table, self.leaves.ids_in(table))

    def class_map(self) -> Any:
        """Return the image of classes: 0 for none, then 1 for `edits.classes[0]`, and so on."""
        return self.leaves.render(leaf_classes(self.leaves))

    def volumes(self) -> dict[str, Array]:
        """Return each class's size, number of `regions`, and `millilitres` if it is calibrated."""
        return class_volumes(self.leaves)

    def divide(self, first: Any, second: Any, k: int | None = None) -> int:
        """Divide a region between two points or strokes in it, where the tree does not.

        The border runs midway, drawn to any edge in the image. The second part becomes a
        new region, whose label is returned.
        """
        from .review.clicks import division

        return self.edits.detach(division(self.leaves, first, second, k), k=k)

    def add(self, point: Sequence[float]) -> int:
        """Find a missed object, bright or dark, from a point in it, and return its label.

        A region that was deleted there comes back as it was.
        """
        from .review.clicks import missed_object

        self.edits.flush()
        state, leaf = self.edits.state, int(self.edits.leaves_at(point)[0])
        if label := state.lookup(self.k)[leaf]:
            shown = self.leaves.lookup()[leaf]
            raise ValueError(
                f"Region {label} is there{'' if shown else ', but a filter hides it'}."
            )
        found = None if state.rows[leaf, PRUNED] else missed_object(self.leaves, point)
        if found is not None:
            return self.edits.detach(found)
        if leaf == 0:
            raise ValueError("No object stands out here. Paint one.")
        return self.edits.split(point)

    def changes(self) -> dict[str, Array]:
        """Return a table of how the labels differ from those that the result began with.

        Each row gives the `pixels` that went from label `before` to label `after`, and calls that
        `change` added, deleted, merged, split, renumbered or moved. If labels repeat over time,
        it also gives the `frame`. Filters are left out of account.
        """
        return changed_labels(self.leaves)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the result with its K, edits and their history, for `load`."""
        from .io.saved.results import save

        save(self, path, overwrite=overwrite)


def labels_of(result: Any) -> Any:
    """Return the labels of what any method gives, which may be the labels themselves."""
    return result.labels() if hasattr(result, "labels") else result
