"""Corrections by hand, which hold at every K."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Bools, Ints
from ..hierarchy.dendrogram import Branches
from ..hierarchy.partitions import Hierarchy
from ..hierarchy.table import RegionTable
from ..scan import Scan
from ..settings.filters import Filters
from .dividing import meant_part
from .draft import Draft, checked_labels
from .examples import Examples, Suggestions
from .examples.tissue import Tissue
from .history import History
from .numbering import Numbering, label_of
from .painting import flat_pixels, latest, overlay_window, read_pixels
from .state import CLASS, NUMBER, PRUNED, Answer, Step

Region: TypeAlias = int | Sequence[float]
"""A label, or a point in the region, in pixels.

A label that repeats over time names no single region, so there give a point, or the region's id.
"""

# A larger region is parted at the first cut between the points, without reading its pixels.
_MAX_WEIGHED_PIXELS = 2**19


class Edits(History):
    """The edits of one result.

    Each acts on the regions shown at `k`, by default the chosen K, and is one step to `undo`.
    Afterwards no K joins an edited region to another, and none divides a merged one. An edit that
    cannot be made raises `ValueError` and changes nothing.
    """

    def __init__(
        self,
        scan: Scan,
        hierarchy: Hierarchy,
        node: Any,
        leaf_of_node: Ints,
        table: RegionTable,
        numbers: Ints | None = None,
    ) -> None:
        super().__init__(hierarchy, Numbering.of(numbers, table, scan))
        self.scan = scan
        self._node, self._leaf_of_node, self._table = node, leaf_of_node, table
        self._painted: tuple[list[Step], Ints] = [], latest([])
        self._tissues: list[Tissue] = []  # found on first use, and shared by copies

    def __repr__(self) -> str:
        return f"Edits(K {self.k}, {len(self)} done, {len(self.undone)} undone)"

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.hierarchy.parent)

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of classes 1, 2 and so on, in order of first use."""
        return self.state.classes

    def painted(self) -> Ints:
        """Return rows of flat pixel index and leaf: the same array until the painting changes."""
        strokes = [step for step in self.state.steps if step.paints]
        if strokes != self._painted[0]:
            self._painted = strokes, latest([step.marks for step in strokes])
        return self._painted[1]

    def leaves_at(self, where: Any) -> Ints:
        """Return the leaf under each point, or the one it was painted into."""
        pixels = flat_pixels(where, self.shape)
        leaves = self._leaf_of_node[read_pixels(self._node, pixels, self.shape)]
        if len(marks := self.painted()):
            at = np.searchsorted(marks[:, 0], pixels).clip(max=len(marks) - 1)
            leaves = np.where(marks[at, 0] == pixels, marks[at, 1], leaves)
        return leaves

    def split(self, region: Region, *, k: int | None = None) -> int:
        """Split a region one step down the tree, and return the label of the new part.

        At a point in the background, bring out the region that is hidden or pruned there.
        """
        draft = self._draft(k)
        id_ = self._id(draft, region)
        if id_ == 0 and np.ndim(region):
            return self._reveal(draft, int(self.leaves_at(region)[0]))
        leaves, root = draft.region(id_), draft.link_roots()
        shown = leaves & (self._sizes(draft) > 0)
        cut = self.branches.meetings(int(root[shown.argmax()]), draft.count)[root]
        first = cut[shown].min(initial=draft.count)
        if first == draft.count:
            if np.count_nonzero(shown) > 1:
                raise ValueError(f"A must-link holds region {label_of(id_)} together.")
            raise ValueError(
                f"The tree does not divide region {label_of(id_)}. Split it between two points."
            )
        part = leaves & (cut == first)
        if part[leaves.argmax()]:  # this side keeps the label
            part ^= leaves
        draft.fence(leaves)
        draft.fence(part)
        self._push(draft.step("split"))
        return int(draft.rows[part.argmax(), NUMBER])

    def detach(self, where: Any, *, k: int | None = None) -> int:
        """Make points or a mask a region of their own, and return its label.

        If they are a branch of one region or of the background, a higher K still divides them.
        """
        draft = self._draft(k)
        if (leaves := self._whole_leaves(draft, where)) is None:
            return self._cut_out(draft, "paint", where)
        if id_ := draft.id[leaves.argmax()]:
            draft.fence(draft.region(id_))
        draft.fence(leaves)
        draft.rows[leaves, PRUNED] = 0
        self._push(draft.step("split"))
        return int(draft.rows[leaves.argmax(), NUMBER])

    def merge_up(self, region: Region, *, k: int | None = None) -> int:
        """Merge a region with the rest of the branch one step up, and return their label."""
        draft = self._draft(k)
        id_ = self._id(draft, region)
        leaves = draft.region(id_)
        cut = self.branches.meetings(int(leaves.argmax()), draft.count)
        others = ~leaves & (draft.id != 0) & (self._sizes(draft) > 0)
        nearest = cut[others].max(initial=0)
        if self.hierarchy.parent[nearest] == 0:
            raise ValueError(
                f"Region {label_of(id_)} has no relative in the tree. Merge it with another."
            )
        merged = draft.join(np.r_[id_, draft.id[others & (cut == nearest)]])
        self._push(draft.step("merge"))
        return merged

    def merge(self, *regions: Region, k: int | None = None) -> int:
        """Merge any regions, whether or not they touch, and return their label."""
        draft = self._draft(k)
        ids = self._ids(draft, regions)
        if len(np.unique(ids)) < 2:
            raise ValueError("A merge needs two different regions.")
        merged = draft.join(ids)
        self._push(draft.step("merge"))
        return merged

    def prune(self, *regions: Region, k: int | None = None) -> None:
        """Send regions to the background, with all that a higher K would split from them.

        A point that is in the background already is passed over.
        """
        draft = self._draft(k)
        left = [x for x in regions if not np.ndim(x) or self._id(draft, x)]
        if regions and not left:
            return
        draft.rows[np.isin(draft.id, self._ids(draft, left)), PRUNED] = 1
        self._push(draft.step("prune"))

    def prune_branch(self, cut: int) -> None:
        """Send both sides of a cut to the background. Cut K is the one that makes region K."""
        draft = self._draft(cut)
        if cut == 0:
            raise ValueError("Cuts are numbered from 1.")
        draft.rows[self.branches.mask(self.branches.run(cut), draft.count), PRUNED] = 1
        draft.rows[0, PRUNED] = 0
        self._push(draft.step("prune"))

    def must_link(self, points: Any, *, k: int | None = None) -> int:
        """Merge the regions under some points or a stroke, which no later edit may then part."""
        draft = self._draft(k)
        leaves = self._seeds(draft, points)
        merged = draft.join(draft.id[leaves])
        self._push(draft.step("must-link", np.c_[0 * leaves, leaves]))
        return merged

    def cannot_link(self, first: Any, second: Any, *, k: int | None = None) -> None:
        """Keep two points or strokes apart, splitting their region if they share one.

        Strokes are parted where the tree does it. Two points are taken for the middles of two
        parts, and if a new cut suits them better, that is made.
        """
        draft = self._draft(k)
        seeds = self._seeds(draft, first), self._seeds(draft, second)
        if np.isin(*seeds).any():
            raise ValueError("The tree does not part these points. Divide their region first.")
        root = draft.link_roots()
        ours, theirs = root[seeds[0]], root[seeds[1]]
        if np.isin(ours, theirs).any():
            raise ValueError("These points have a must-link between them.")
        draft.fence_regions(np.unique(draft.id[np.concatenate(seeds)]))
        if (meant := self._meant_part(draft, first, second)) is not None:
            if (leaves := self._whole_leaves(draft, meant)) is None:
                self.cut_apart(meant, first, second, k=k)
                return
            draft.fence(leaves)
        while pair := draft.pair_in_one_zone(ours, theirs):
            # A leaf that was painted from nothing is in no branch, so it leaves on its own.
            cut = self.branches.meetings(pair[0], draft.count)[pair[1]]
            part = np.arange(draft.count) == pair[1]
            if cut:
                part = self.branches.mask(self.branches.shed(cut), draft.count)
            draft.fence(part[root] & draft.zone_of(pair[0]))
        sides = np.repeat([0, 1], [len(seeds[0]), len(seeds[1])])
        self._push(draft.step("cannot-link", np.c_[sides, np.concatenate(seeds)]))

    def cut_apart(self, part: Any, first: Any, second: Any, *, k: int | None = None) -> None:
        """Make some pixels a new region, and keep two points or strokes that this parts apart."""
        draft = self._draft(k)
        state, undone = self.state, self._undone
        self._cut_out(draft, "new cut", part)
        try:
            self.cannot_link(first, second, k=k)
        except ValueError:
            self._undone = undone
            self._show(state)
            raise

    @property
    def links(self) -> list[Step]:
        """The must-links and cannot-links that hold, oldest first."""
        return self.state.links

    def unlink(self, link: Step) -> None:
        """Remove one of `links`. The regions stay as they are, but can be edited freely again."""
        if link not in self.links:
            raise ValueError("There is no such link.")
        self._push(self._draft(None).step("unlink", link.marks))

    def paint(self, where: Any, label: Any = None, *, k: int | None = None) -> Any:
        """Give points or a mask a label, or one label each, and return it.

        0 erases. A label that is not shown starts a region, and by default an unused one is taken.
        """
        draft = self._draft(k)
        pixels = flat_pixels(where, self.shape)
        if len(pixels) == 0:
            raise ValueError("There are no pixels to paint.")
        label = int(draft.unused_labels(1)[0]) if label is None else label
        labels = checked_labels(label)
        if np.shape(label) not in ((), pixels.shape):
            raise ValueError(f"Give one label, or one for each of the {len(pixels)} pixels.")
        self._push(draft.painting("paint", pixels, labels))
        return label

    def example(self, name: str, point: Sequence[float]) -> int:
        """Name the structure that stands out at a point, at any level, and return its label.

        It becomes a region of its own. The name "other tissue" rejects what is suggested at the
        point, or takes the piece there off a structure. See `Segmentation.suggestions`.
        """
        leaf = self._leaf_of_node[np.asarray(self._node[self._tissue.window])]
        self._push(self.examples().click(name, point, leaf, self.branches))
        return int(self.state.lookup(self.k)[self.leaves_at(point)[0]])

    def examples(self) -> Examples:
        """Return the structures that are named so far."""
        return Examples(self._tissue, self._draft(None), self.painted())

    @property
    def _tissue(self) -> Tissue:
        if not self._tissues:
            self._tissues.append(Tissue.of(self.scan))
        return self._tissues[0]

    def assign(self, name: str | None, *regions: Region, k: int | None = None) -> None:
        """Put regions in a named class, or in none."""
        ids = self._ids(self._draft(k), regions)
        self.assign_all(dict.fromkeys(ids.tolist(), name), k=k)

    def assign_all(self, names: Mapping[int, str | None], *, k: int | None = None) -> None:
        """Put each of many labels in its class, as one step. See `Segmentation.suggestions`."""
        if isinstance(names, Suggestions):
            if names:
                self._push(self.examples().accept(names))
            return
        draft = self._draft(k)
        ids = self._ids(draft, list(names))
        order = np.argsort(ids)
        code = {name: draft.code(name) for name in dict.fromkeys(names.values())}
        ids, codes = ids[order], np.array([code[name] for name in names.values()])[order]
        leaves = np.isin(draft.id, ids)
        draft.rows[leaves, CLASS] = codes[np.searchsorted(ids, draft.id[leaves])]
        draft.fence_regions(ids)
        self._push(draft.step("class"))

    def filter(self, filters: Filters, *, amend: bool = False) -> None:
        """Leave out, at every K, the regions that fail some filters.

        With `amend`, replace the last step if that set the filters too, as when dragging a limit.
        """
        draft = self._draft(None)
        draft.filters = filters
        self._push(draft.step("filter"), amend and self.done[-1:] == ["filter"])

    def reject(self, answer: Answer) -> None:
        """Record that a doubt was answered with no."""
        with self.answering(answer):
            self._push(self._draft(None).step("reject"))

    def _draft(self, k: int | None) -> Draft:
        self.flush()
        return Draft(self.state, self.level(k))

    def _cut_out(self, draft: Draft, action: str, where: Any) -> int:
        """Paint a new region. If that splits one, both parts keep its class and hold at every K."""
        if len(pixels := flat_pixels(where, self.shape)) == 0:
            raise ValueError("There are no pixels to paint.")
        leaves, code, label = self.leaves_at(where), 0, draft.unused_labels(1)
        if (id_ := draft.id[leaves[0]]) and np.all(draft.id[leaves] == id_):
            draft.fence(draft.region(id_))
            code = draft.rows[leaves[0], CLASS]
        self._push(draft.painting(action, pixels, label, code))
        return int(label[0])

    def _meant_part(self, draft: Draft, first: Any, second: Any) -> Ints | None:
        """If these are two single points in a region, return the pixels that they would part."""
        pixels = np.concatenate([flat_pixels(x, self.shape) for x in (first, second)])
        points = np.transpose(np.unravel_index(pixels, self.shape))
        head = self.state.heads(draft.k)
        region = head[self.leaves_at(points)]
        linked = any(region[0] in head[marks[:, 1]] for marks in self.state.marks("must-link"))
        if len(pixels) > 2 or region[0] != region[1] or linked:
            return None
        box = self._table.merged((head == region[0]).astype(np.int32) - 1, 1)
        low, high = box.low[0], box.high[0]
        margin = np.where(high - low > 1, 2 + (high - low) // 4, 0)
        low, high = np.maximum(low - margin, 0), np.minimum(high + margin, self.shape)
        if (
            np.any((points < low) | (points >= high))
            or np.prod(high - low, dtype=float) > _MAX_WEIGHED_PIXELS
        ):
            return None
        window = tuple(map(slice, low.tolist(), high.tolist()))
        (place, frame), *later = self.scan.cropped(window).frames()
        leaf = self._leaf_of_node[np.asarray(self._node[window])]
        labels = overlay_window(head[leaf], self.painted(), head, window, self.shape)
        if later or self.scan.is_lazy or np.any(head[leaf[labels == region[0]]] != region[0]):
            return None  # it spans time points, or holds painted pixels that no tree knows
        clicks = np.zeros(leaf.shape, bool)
        clicks[tuple((points - low).T)] = True
        labels, leaf, clicks = (np.ascontiguousarray(place.cut(x)) for x in (labels, leaf, clicks))
        part = meant_part(frame.block(), labels, leaf, self.branches, np.argwhere(clicks))
        return None if part is None else np.argwhere(place.laid(part)) + low

    def _whole_leaves(self, draft: Draft, where: Any) -> Bools | None:
        """Mark the leaves that some pixels fill exactly, if they do, and within one region."""
        leaves = np.zeros(draft.count, bool)
        leaves[self.leaves_at(where)] = True
        filled = self._sizes(draft)[leaves].sum() == len(np.unique(flat_pixels(where, self.shape)))
        if leaves[0] or not (filled and leaves.any()):
            return None
        return None if np.ptp(draft.id[leaves]) or np.ptp(draft.state.times[leaves]) else leaves

    def _sizes(self, draft: Draft) -> Ints:
        """Return the number of pixels in each leaf, as painted."""
        pixels, leaves = self.painted().T
        former = self._leaf_of_node.take(read_pixels(self._node, pixels, self.shape))
        size = np.bincount(leaves, minlength=draft.count)
        unpainted = self._table.size
        size[: len(unpainted)] += unpainted - np.bincount(former, minlength=len(unpainted))
        return size

    def _id(self, draft: Draft, region: Region) -> int:
        if isinstance(region, int | np.integer):
            return draft.named(int(region))
        if np.ndim(region) != 1:
            raise ValueError(f"Name a region by its label or by one point, not by {region!r}.")
        return int(draft.id[self.leaves_at(region)[0]])

    def _ids(self, draft: Draft, regions: Sequence[Region]) -> Ints:
        if len(regions) == 0:
            raise ValueError("Name at least one region.")
        ids = np.array([self._id(draft, region) for region in regions])
        for id_ in ids[(ids == 0) | ~np.isin(ids, draft.id)]:
            draft.region(id_)  # raises, and says why
        return ids

    def _seeds(self, draft: Draft, where: Any) -> Ints:
        leaves = np.unique(self.leaves_at(where))
        if not draft.id[leaves].any():
            raise ValueError("A link needs points in regions, not only in the background.")
        return leaves[draft.id[leaves] != 0]

    def _reveal(self, draft: Draft, leaf: int) -> int:
        if leaf == 0:
            raise ValueError("The tree has no region here. Paint one.")
        cut = self.branches.meetings(leaf, draft.count)
        leaves = (cut > cut[0]) & (draft.id == 0)
        if draft.rows[leaf, PRUNED]:
            steps = self.state.steps
            at = max(index for index, step in enumerate(steps) if step.prunes(leaf))
            head, pruned = self.state.with_steps(*steps[:at]).heads(draft.k), steps[at].leaves
            own = pruned[head[pruned] == head[leaf]]  # one step may have pruned several regions
            leaves = np.isin(np.arange(draft.count), own) & (draft.id == 0)
        draft.reveal(leaves)
        self._push(draft.step("split"))
        return int(self.state.lookup(draft.k)[leaf])
