"""Fit the order of the cuts and the default level to the examples, and score the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import ndimage as ndi
from scipy import sparse
from scipy.special import softmax

from ...arrays import Bools, Floats, Ints
from ...graphs.union_find import components
from ...hierarchy.region_tree import Nodes
from ...settings.segment import Settings
from ..segment.stages import gather_vertices, join_vertices, pixel_graph
from .examples import SLIVER, Example, typical
from .order import DEPTH_POWER, Clumps, Order
from .recipe import Learned
from .view import View

# The network knows its examples too well. Shown them in disguise, it errs as on new images.
# Each is a magnification, and a blur in typical radii, which makes faint walls fainter.
DISGUISES = ((0.7, 0.0), (1.4, 0.0), (1.0, 0.22))
_USUAL = Order()
# The usual neck, over the flow through the middle of a round cell in 2D.
_NECK_PER_WAIST = 1 / 6
# The candidates, in deviations of the prior; and those deviations, of logarithms.
_CANDIDATES = np.array([*product(np.linspace(-3, 3, 13), range(-2, 3), range(-2, 2))])
_DEVIATIONS = np.array([0.8, 0.3, 0.8])


@dataclass(frozen=True)
class Trial:
    """The cut tree of one example, and the pixels that each node shares with each true object.

    Attributes
    ----------
    shared
        Its rows are nodes. Its columns are the background, then the objects.
    sizes, in_zone
        The pixels of each node: all of them, and those in the zone that is scored.
    objects, scored
        The size of each true object, and whether it is in that zone.
    partial
        Whether the edge of what is known cuts each.
    """

    clumps: Clumps
    shared: sparse.coo_array
    sizes: Ints
    in_zone: Ints
    objects: Ints
    scored: Bools
    partial: Bools

    @classmethod
    def of(
        cls,
        example: Example,
        view: View,
        weights: Mapping[str, Floats],
        zone: Bools,
        blur: float = 0.0,
    ) -> "Trial":
        view = view.magnified(example.magnification)
        settings = Settings(preset="learned")
        recipe = Learned(example.frame, settings, example.intensity, view, _USUAL, weights)
        block, margins = example.surroundings([int(3 * view.radius / s) for s in example.step])
        sigma = blur * view.radius / np.array(block.step[-2:])
        blurred = ndi.gaussian_filter(block.pixels.astype(np.float64), sigma, axes=(-3, -2))
        fields = pixel_graph(recipe, replace(block, pixels=blurred))
        join_vertices(recipe, block, fields)
        graph = gather_vertices(recipe, block, fields)
        nodes = Nodes.solve(graph.table, graph.borders, graph.borders.capacity, block.step)

        box = [slice(m[0], m[0] + n) for m, n in zip(margins, zone.shape, strict=True)]
        node = graph.vertex.reshape(-1, *block.shape[-2:])[*box]
        seen, shape = example.known & (node >= 0), (nodes.count, len(example.sizes) + 1)
        shared = sparse.csr_array((np.ones(seen.sum()), (node[seen], example.objects[seen])), shape)
        return cls(
            Clumps.of(nodes, view.radius),
            shared.tocoo(),
            nodes.table.size,
            np.bincount(node[seen & zone], minlength=nodes.count),
            example.sizes,
            np.bincount(example.objects[zone], minlength=shape[1])[1:] > 0,
            example.partial,
        )

    def counts(self, order: Order, typical_size: float) -> tuple[int, int, int]:
        """Count, in the zone, the objects that are found, all objects, and the false regions."""
        ranking, nodes = self.clumps.rank(order, 0), len(self.sizes)
        joined = ranking.arcs[ranking.heights >= ranking.cutoff] % (nodes + 1)
        region, count = components(nodes + 1, joined)
        table = self.shared
        shared = sparse.csr_array(
            (table.data, (region[table.row], table.col)), (count, table.shape[1])
        )
        known, pairs = shared.sum(axis=1), shared.tocoo()
        union = known[pairs.row] + np.r_[np.inf, self.objects][pairs.col] - pairs.data
        match = (pairs.data > union / 2) & (pairs.row != region[-1])

        sizes, in_zone = (np.bincount(region[:-1], x, count) for x in (self.sizes, self.in_zone))
        false = (in_zone > known / 2) & ((known == sizes) | (known >= SLIVER * typical_size))
        false[pairs.row[match]] = false[region[-1]] = False
        # Slivers at a box's edge can be matched only by chance, which would reward finer cuts.
        scored = self.scored & ~(self.partial & (self.objects < SLIVER * typical_size))
        return scored[pairs.col[match] - 1].sum(), scored.sum(), false.sum()


def f1_score(trials: Sequence[Trial], order: Order, typical_size: float) -> tuple[float, int]:
    """Return the object F1 at IoU 0.5, and the number of true objects."""
    found, objects, false = np.sum([trial.counts(order, typical_size) for trial in trials], axis=0)
    return float(2 * found / max(objects + found + false, 1)), int(objects)


def prior_order(examples: Sequence[Example], radius: float) -> Order:
    """Scale the usual order to the shape of a typical object.

    A lobe is large from twice that object on, so that rods part as seldom as discs. A neck is
    judged beside its waist, which in a volume grows with the object's height.
    """
    totals, waists = zip(*(_conductances(example, radius) for example in examples), strict=True)
    # Single slices show too little of their objects, which are then taken to be round.
    return Order(
        large_lobe=max(2 * typical(totals, examples), _USUAL.large_lobe),
        neck=max(_NECK_PER_WAIST * typical(waists, examples), _USUAL.neck),
    )


def _conductances(example: Example, radius: float) -> tuple[Floats, Floats]:
    """Sum each object's conductance, in radii: over all of it, and across its middle."""
    objects, unit = example.objects, radius * example.magnification
    depth = example.depth / np.r_[1, example.radii][objects]
    where = np.nonzero(objects)
    values = depth[where] ** DEPTH_POWER * np.prod(example.step) / unit ** len(example.window)
    waists = []
    for axis in 1, 2:
        shape = len(example.sizes), objects.shape[axis]
        sections = sparse.csr_array((values, (objects[where] - 1, where[axis])), shape)
        waists.append(sections.max(axis=1).toarray() * unit / example.step[axis])
    return sections.sum(axis=1), np.minimum(*waists)


def fit_order(trials: Sequence[Trial], prior: Order, typical_size: float) -> Order:
    """Average the candidates, weighted by the prior and by how few errors they make.

    With few examples many candidates tie, and the best of them is a matter of chance.
    """
    orders = (_moved(prior, deviations) for deviations in _CANDIDATES)
    scores, objects = np.transpose([f1_score(trials, order, typical_size) for order in orders])
    # An error counts for half a nat: the examples are only a guide to other images.
    evidence = scores * objects / len(DISGUISES)
    return _moved(prior, softmax(evidence - np.square(_CANDIDATES).sum(axis=1) / 2) @ _CANDIDATES)


def _moved(prior: Order, deviations: Floats) -> Order:
    usual = prior.neck, prior.power, prior.least_mass
    neck, power, least_mass = (usual * np.exp(deviations * _DEVIATIONS)).tolist()
    return prior.model_copy(update={"neck": neck, "power": power, "least_mass": least_mass})
