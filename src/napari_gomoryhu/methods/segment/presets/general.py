"""Any grey, colour or multichannel image: regions of one appearance, within unbroken edges.

Capacities fall steeply with the colour gradient, so flow leaks through the gaps of an outline.
Rounds of merging then damp each border by the difference in colour and texture between its regions.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ....arrays import Floats
from ....filters import sampling
from ....filters.colors import Colors
from ....filters.features import gradient, gradient_reach, slope
from ....filters.noise import Sections
from ....filters.outliers import without_bright_minority
from ....filters.rounding import brief, rounded
from ....graphs import grid, weights
from ....graphs.rag import Borders
from ....graphs.ripples import ripple_reach
from ....hierarchy.agglomeration import agglomerate
from ....hierarchy.partitions import Ranking
from ....hierarchy.region_tree import Nodes
from ....hierarchy.table import RegionTable
from ....runtime.threads import fill_slabs
from ....scan import Frame
from ....settings.ncut import Weights
from ....settings.segment import Settings
from ..recipe import Fields

# Contrasts are in standard deviations of the image, and lengths in pixels of the finest axis.
_LEAST_SCALE, _MOST_SCALE = 1.2, 4.0
_TOLERATED_NOISE = 0.25
# A difference below the first is as good as none. An edge above the second is always clear.
_LEAST_CONTRAST, _MOST_SIGMA = 0.02, 0.3
# The side of the finest regions, in units of the smoothing.
_GRAIN_SCALES = 5.0
# Edges that are fainter than about the median are never cut.
_THRESHOLD = 10.0
# Flat ground passes about e to this power times the flow that a clear edge does.
_STEEPNESS = 32.0
# How far a shallow basin may drain, in 2D and 3D. With fewer steps, a sheet keeps most of them.
_RIPPLE_STEPS = {2: 4, 3: 5}
# Single pixels leak through any texture unless their capacities fall sooner.
_PIXEL_SIGMA_SHARE, _PIXEL_THRESHOLD = 0.3, 0.1

# A cut's height is its capacity per unit of border, over this power of the regions' diameter.
_CONTRAST_POWER, _SIZE_POWER = 8, 7
# Contrast is the difference in colour, and so many times that in texture, over the roughness of
# both regions. Even smooth ones count as this rough.
_TEXTURE_WEIGHT, _ROUGH = 3.0, 0.2
# The default diameter of an object, in a frame of this side.
_OBJECT_SIZE, _FRAME_SIZE = 64.0, 400.0


class General:
    """The `Recipe` of the `general` preset."""

    notes: tuple[str, ...] = ()

    def __init__(self, frame: Frame, settings: Settings) -> None:
        if settings.vertices == "pixels":
            # Unlike the gradient, differences leave strong arcs along an edge, which condense.
            settings = settings.filled(weights="gaussian")
        self._colors = Colors.of(without_bright_minority(sampling.overview(frame, 2**15)[0]))
        samples = [(patch, self._colors.apply(patch)) for patch in sampling.patches(frame, 2**15)]
        self._scale = scale = (
            _scale(samples, settings.object_size) if settings.scale is None else settings.scale
        )
        self._weights, by_pixel = settings.weights, settings.vertices == "pixels"
        self._sigma = settings.sigma or self._typical_edge(samples, by_pixel)
        side = _GRAIN_SCALES * max(scale, 0.5)
        pixels = np.prod(np.clip(side / np.array(frame.step), 1, frame.shape))
        self._grain = int(min(pixels, np.prod(frame.shape, dtype=float) / 64))
        self._diameter = settings.object_size or _default_diameter(frame)
        labelled = "vertices" in frame.maps
        usual = _PIXEL_THRESHOLD if by_pixel else np.inf if self._weights else _THRESHOLD
        self.threshold = settings.threshold or (np.inf if labelled else usual)
        self.settings = settings.filled(
            scale=scale,
            sigma=self._sigma,
            min_size=0 if labelled else self._grain,
            threshold=self.threshold,
            vertices="basins",
            order="salience",
        )
        reach = gradient_reach(scale, frame.step)
        if settings.weights:
            reach = tuple(map(max, reach, weights.features_reach(frame.step)))
        self.halo = tuple(pixels + 1 + ripple_reach(_RIPPLE_STEPS[len(reach)]) for pixels in reach)

    def fields(self, block: Frame) -> Fields:
        inside, colors = block.inside(), self._colors.apply(block)
        relief = rounded(gradient(colors, self._scale, block.step, inside))
        if self._weights:
            capacities = weights.similarity(_distances(block, colors, self._weights), self._sigma)
        else:
            conductance = np.empty_like(relief)
            fill_slabs(conductance, lambda rows: self._conductance(relief[rows]))
            capacities = grid.on_faces(np.minimum, conductance)

        def texture(axis: int, rows: slice) -> Floats:
            return rounded(np.sqrt(np.abs(slope(colors[0, rows], axis, inside[rows]))))

        features = np.empty((len(colors) + inside.ndim, *block.shape), np.float32)
        for axis, plane in enumerate(features[len(colors) :]):
            fill_slabs(plane, partial(texture, axis), reach=1)
        features[: len(colors)] = rounded(colors)
        features, steps = np.moveaxis(features, 0, -1), _RIPPLE_STEPS[inside.ndim]
        return Fields(capacities, inside, relief, features, _STEEPNESS, ripple_steps=steps)

    def rank(self, nodes: Nodes) -> Ranking:
        return agglomerate(
            nodes,
            partial(self._capacities, unit=_capacity_unit(nodes.borders)),
            partial(_heights, step=nodes.step, diameter=self._diameter),
            grain=self._grain,
            min_size=self.settings.min_size or 0,
        )

    def _conductance(self, edge: Floats) -> Floats:
        """Return (sigma / edge strength) to the eighth power, which stops rising on flat ground."""
        ratio = self._sigma / np.maximum(edge, self._sigma / 4)
        return np.square(np.square(np.square(ratio)))

    def _typical_edge(self, samples: Sequence[tuple[Frame, Floats]], by_pixel: bool) -> float:
        """Return the median edge strength: most pixels lie within a region."""
        strengths = []
        for patch, colors in samples:
            if self._weights:
                strength = np.sqrt(_distances(patch, colors, self._weights).mean(axis=0))
            else:
                strength = gradient(colors, self._scale, patch.step, patch.inside())
            strengths.append(strength[patch.inside()])
        values = np.concatenate(strengths)
        typical = min(float(np.median(values)), _MOST_SIGMA) if len(values) else 0.0
        return brief(max(typical * (_PIXEL_SIGMA_SHARE if by_pixel else 1), _LEAST_CONTRAST))

    def _capacities(self, table: RegionTable, borders: Borders, unit: float) -> Floats:
        """Damp each border by how far its regions differ, relative to how rough they are."""
        color, texture = np.split(table.mean(table.features), [self._colors.count], axis=1)
        contrast = weights.arc_distances(borders.ends, color)
        contrast += _TEXTURE_WEIGHT * weights.arc_distances(borders.ends, texture)
        roughness = np.add(*texture.mean(axis=1).take(borders.ends.T))
        likeness = (roughness + _ROUGH) / (contrast + _LEAST_CONTRAST)
        return borders.capacity / unit * likeness**_CONTRAST_POWER


def _distances(block: Frame, colors: Floats, name: Weights) -> Floats:
    planes = weights.features(colors, block.step, block.inside(), name)
    return weights.face_distances(planes, block.shape)


def _scale(samples: Sequence[tuple[Frame, Floats]], object_size: float | None) -> float:
    """Smooth until the noise is tolerable, but stay in proportion to the objects."""
    planes, inside = [colors[0] for _, colors in samples], [patch.inside() for patch, _ in samples]
    scale = (Sections(planes, inside, 1.0).noise() / _TOLERATED_NOISE) ** (2 / planes[0].ndim)
    scale = np.clip(scale, _LEAST_SCALE, _MOST_SCALE)
    if object_size is not None:
        scale = min(np.clip(scale, object_size / _OBJECT_SIZE, object_size / 8), 2 * _MOST_SCALE)
    return brief(scale)


def _default_diameter(frame: Frame) -> float:
    """A wider frame may hold more objects or larger ones: assume some of each."""
    extents = np.sort(np.multiply(frame.shape, frame.step))[-2:]
    return _OBJECT_SIZE * float(np.sqrt(extents.prod()) / _FRAME_SIZE) ** 0.5


def _capacity_unit(borders: Borders) -> float:
    """Return the capacity of a face on an edge of contrast 1, whoever set capacities."""
    if not len(borders.ends):
        return 1.0
    contrast = borders.relief / borders.area + _LEAST_CONTRAST
    return float(np.median(borders.capacity / borders.area * contrast**_CONTRAST_POWER))


def _heights(capacities: Floats, sizes: Floats, step: Sequence[float], diameter: float) -> Floats:
    length = (2 * np.prod(step) / (1 / sizes).sum(axis=0)) ** (1 / len(step))
    return capacities / length ** (len(step) - 1) * (diameter / length) ** _SIZE_POWER
