"""Nested candidates for a structure, each with the sums that tell how well it stands out."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...graphs.grid import strides
from ...graphs.union_find import find
from ...runtime.kernels import kernel

_FAINT, _TAKEN = np.iinfo(np.int32).max, -1
# Salience varies little over many thresholds, so the very best one would jump from scan to scan.
# The largest candidate with this share of the best salience is taken instead.
_NEARLY_BEST = 0.92
# No structure holds a pixel of lower contrast, or has fewer pixels.
_FAINTEST, _SMALLEST = 0.3, 5
# A structure needs more contrast and salience the larger it is, because above a low threshold the
# cortex is one huge, thin sheet. In two FLAIR scans, that sheet had a mean contrast below 2, and
# half of the salience that these constants ask of its size.
_CONTRAST_PER_DECADE, _LEAST_SALIENCE, _SALIENCE_POWER = 0.2, 0.22, 0.15


@dataclass(frozen=True)
class Candidates:
    """A forest with a node for each pixel. A node's candidate is itself and all below it.

    Attributes
    ----------
    pixels
        The flat index of each node. Children come before their parents.
    parent
        The node above, or -1.
    size, mean, faces, outer
        Of each candidate: its pixels, their mean contrast, the faces of its border, and the mean
        contrast just beyond them. Pixels and faces count by their size, in the unit of the step.
    """

    pixels: Ints
    parent: Ints
    size: Floats
    mean: Floats
    faces: Floats
    outer: Floats

    @classmethod
    def of(
        cls,
        contrast: Floats,
        taken: Bools,
        step: tuple[float, ...],
        pixels: Ints,
        chain: bool = False,
    ) -> "Candidates":
        """Add pixels in turn, each to those that it touches or, in a `chain`, to all before it.

        A border with `taken` pixels counts for nothing, so a structure can continue another.
        """
        finite = np.isfinite(step)
        margins = np.c_[finite, finite].astype(int)
        rank = np.where(taken, _TAKEN, _FAINT).astype(np.int32)
        rank.flat[pixels] = np.arange(len(pixels))
        rank, values = np.pad(rank, margins, constant_values=_FAINT), np.pad(contrast, margins)
        at = np.empty(len(pixels), np.int64)
        placed = np.flatnonzero((rank != _TAKEN) & (rank != _FAINT))
        at[rank.take(placed)] = placed
        offsets = np.array(strides(rank.shape), np.int64)[finite]
        parent, sums = np.full(len(at), -1, np.int32), np.zeros((len(at), 4))
        root = np.arange(len(at), dtype=np.int32)
        sides = np.array(step)[finite]
        moves = np.r_[offsets, -offsets], np.tile(sides.prod() / sides, 2)
        _grow(rank.ravel(), values.ravel(), at, *moves, chain, root, parent, sums)
        _add_up(parent, sums)
        count, total, faces, outer = sums.T
        faces = np.maximum(faces, 1)
        return cls(pixels, parent, count * sides.prod(), total / count, faces, outer / faces)

    @classmethod
    def by_contrast(cls, contrast: Floats, taken: Bools, step: tuple[float, ...]) -> "Candidates":
        """Return the connected parts of every threshold, which is the max-tree.

        `skimage.morphology.max_tree` takes about 35 times as long.
        """
        pixels = np.flatnonzero((contrast > _FAINTEST) & ~taken)
        return cls.of(contrast, taken, step, pixels[np.argsort(-contrast.take(pixels))])

    def salience(self) -> Floats:
        """Score each candidate, or give it 0 if normal tissue has the like.

        The score is the contrast to the surroundings, summed and divided by the border. It is the
        highest price of a face at which a minimum cut would still keep the candidate.
        """
        score = (self.mean - self.outer) * self.size / self.faces
        rare = self.mean >= 1 + _CONTRAST_PER_DECADE * np.log10(self.size)
        compact = score >= _LEAST_SALIENCE * self.size**_SALIENCE_POWER
        return score * (rare & compact & (self.size >= _SMALLEST))

    def is_outline(self, contrast: Floats) -> Bools:
        """Mark the thresholds that lie at least halfway from normal tissue to their inside."""
        return contrast.take(self.pixels) >= self.mean / 2

    def means(self, *images: Floats | Bools) -> Floats:
        """Return the mean of each image over each candidate."""
        columns = [np.ones(len(self.pixels)), *(image.take(self.pixels) for image in images)]
        sums = np.stack(columns, axis=1, dtype=float)
        _add_up(self.parent, sums)
        return sums.T[1:] / sums.T[0]

    def most_salient(self, pixel: int, allowed: Bools) -> tuple[float, Ints]:
        """Return the salience and the flat pixels of the best candidate that holds a pixel."""
        holds = (self.pixels == pixel).astype(float)[:, None]
        _add_up(self.parent, holds)
        score = self.salience() * allowed * holds[:, 0]
        return score.max(initial=0), self.pixels[self.best(score) >= 0]

    def best(self, score: Floats) -> Ints:
        """Give each node its highest candidate that none inside clearly outscores, or -1."""
        owner = np.full(len(score), -1, np.int32)
        _choose(self.parent, score, score.copy(), owner)
        return owner


@kernel
def _grow(
    rank: Ints,
    contrast: Floats,
    at: Ints,
    offsets: Ints,
    areas: Floats,
    chain: bool,
    root: Ints,
    parent: Ints,
    sums: Floats,
) -> None:
    """Link the nodes, and note what each adds to the size, contrast, faces and outer contrast."""
    for node in range(len(at)):
        own = contrast[at[node]]
        sums[node, 0], sums[node, 1] = 1, own
        if chain and node:
            parent[node - 1] = node
        for side in range(len(offsets)):
            offset, area = offsets[side], areas[side]
            other = np.int64(rank[at[node] + offset])
            if other > node:
                sums[node, 2] += area
                sums[node, 3] += area * max(contrast[at[node] + offset], 0)
            elif other != _TAKEN:
                sums[node, 2] -= area
                sums[node, 3] -= area * own
                top = find(root, other)
                if top != node and not chain:
                    root[top] = parent[top] = node


@kernel
def _add_up(parent: Ints, sums: Floats) -> None:
    for node in range(len(parent)):
        if parent[node] >= 0:
            for column in range(sums.shape[1]):
                sums[parent[node], column] += sums[node, column]


@kernel
def _choose(parent: Ints, score: Floats, highest: Floats, owner: Ints) -> None:
    for node in range(len(parent)):
        if parent[node] >= 0:
            highest[parent[node]] = max(highest[parent[node]], highest[node])
    for node in range(len(parent) - 1, -1, -1):
        if parent[node] >= 0 and owner[parent[node]] >= 0:
            owner[node] = owner[parent[node]]
        elif score[node] > 0 and score[node] >= _NEARLY_BEST * highest[node]:
            owner[node] = node
