"""The tissue in a scan, and how far each of its pixels departs from normal."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, combinations_with_replacement

import numpy as np
import scipy

from ...arrays import Bools, Floats, Ints
from ...filters.gaussian import smooth
from ...limits import require_memory
from ...scan import Frame, Geometry, Scan
from ...scan.units import ratio

# Enough against noise, and little enough for a lesion of ten voxels.
_SMOOTHING = 0.7
_BYTES_PER_PIXEL, _BYTES_PER_CHANNEL = 90, 12
_SAMPLE = 2**16
_QUARTILE_OF_NORMAL = 0.6745
# Finer voxels than this are of an animal, whose lesions are smaller too.
_FINEST_HUMAN_MM = 0.3
# Pixels this many deviations from normal have no say in what is normal (Tukey's biweight).
_OUTLIER, _TREND_ROUNDS = 3.0, 8
# Without any bias, the cortex around the white matter makes a trend of this many deviations.
_ANATOMICAL_TREND = 0.25
# A pixel resembles an example if it has `_RESEMBLING` of its contrast. Two channels are combined
# only if that leaves at most `_WORTH_COMBINING` of such pixels.
_RESEMBLING, _WORTH_COMBINING = 0.6, 0.25


@dataclass(frozen=True)
class Tissue:
    """The box around a scan's mask or, if it has none, around what is brighter than air.

    Attributes
    ----------
    scan_shape, window
        The scan's grid, and where the box lies in it.
    step
        Voxel size in the unit of all lengths here: the finest axis, or 1 mm in a finer scan of a
        human. It is infinite along time, which nothing crosses.
    channels
        Shape `(channels, *shape)`: smoothed, less the level of normal tissue, and 0 outside it.
    depth
        The distance from the surface, as a share of the greatest.
    lookalikes
        The flat pixels that were found for an example, by the bytes of its own.
    """

    scan_shape: tuple[int, ...]
    window: tuple[slice, ...]
    step: tuple[float, ...]
    inside: Bools
    channels: Floats
    depth: Floats
    lookalikes: dict[bytes, Ints] = field(default_factory=dict)

    @classmethod
    def of(cls, scan: Scan) -> "Tissue":
        cost = _BYTES_PER_PIXEL + _BYTES_PER_CHANNEL * scan.pixels.shape[-1]
        require_memory(cost * np.prod(scan.shape, dtype=float), "Learning from examples")
        step = _step(scan.geometry, scan.shape)
        whole = Frame(scan.pixels, step, scan.maps, (0,) * len(step)).block()
        solid = whole.inside() if "mask" in scan.maps else _not_air(whole)
        window = next(iter(scipy.ndimage.find_objects(solid.view(np.uint8))), None)
        if window is None:
            raise ValueError("There is no tissue in this image or its mask.")
        block, depth = whole.block(window), _depth(solid[window], step)
        inside = block.inside() & (depth > 0)
        channels = np.zeros((block.pixels.shape[-1], *block.shape), np.float32)
        for out, values in zip(channels, np.moveaxis(block.pixels, -1, 0), strict=True):
            smoothed = smooth(values - np.median(values[inside]), _SMOOTHING, step, inside)
            level = (smoothed - _trend(smoothed, inside))[inside]
            out[inside] = level - np.median(level)
        return cls(scan.shape, window, step, inside, channels, depth)

    def in_scan(self, pixels: Ints) -> Ints:
        """Turn flat pixels of the box into those of the scan."""
        points = np.unravel_index(pixels, self.inside.shape) + self._corner
        return np.ravel_multi_index(tuple(points), self.scan_shape)

    def in_box(self, pixels: Ints) -> Ints:
        """Turn flat pixels of the scan into those of the box. They must lie in the tissue."""
        if not self.holds(pixels).all():
            raise ValueError("That point is outside the mask, or in the air.")
        return self._nearest_in_box(pixels)

    def holds(self, pixels: Ints) -> Bools:
        """Mark the flat pixels of the scan that lie in the tissue."""
        flat = self._nearest_in_box(pixels)
        return self.inside.take(flat) & (self.in_scan(flat) == pixels)

    def _nearest_in_box(self, pixels: Ints) -> Ints:
        points = np.unravel_index(pixels, self.scan_shape) - self._corner
        return np.ravel_multi_index(tuple(points), self.inside.shape, mode="clip")

    @property
    def _corner(self) -> Ints:
        return np.array([[span.start] for span in self.window])

    def parts(self, mask: Bools) -> Sequence[Ints]:
        """Return the flat pixels of each part of a mask that faces, edges or corners connect."""
        pixels = np.flatnonzero(mask)
        part = scipy.ndimage.label(mask, neighbourhood(self.step, mask.ndim))[0].take(pixels)
        return np.split(pixels[np.argsort(part, kind="stable")], np.cumsum(np.bincount(part)))[1:-1]

    def contrast(self, example: Ints) -> Floats:
        """Return how far each pixel departs from normal in the way that some flat pixels do.

        It is in standard deviations of the tissue. Each channel alone, bright or dark, competes
        with the sum of each pair, and the one in which the example is rarest wins. So a channel
        that tells nothing does no harm.
        """
        flat = self.channels.reshape(len(self.channels), -1)
        sample = self.channels[:, self.inside]
        # A mass with a dark core is bright, so the upper quartile speaks if it stands out.
        typical, deviation = flat[:, example].mean(axis=1), _deviation(sample)
        is_bright = (typical >= 0) | (np.quantile(flat[:, example], 0.75, axis=1) > 2 * deviation)
        alone = np.diag(np.where(is_bright, 1, -1) / deviation)
        weights = np.array([*alone, *(a + b for a, b in combinations(alone, 2))])
        resembling = 1.0 + (weights @ sample > _RESEMBLING * (weights @ typical)[:, None]).sum(
            axis=1
        )
        resembling[len(alone) :] /= _WORTH_COMBINING
        best = weights[resembling.argmin()]
        return np.tensordot((best / _deviation(best @ sample)).astype(np.float32), self.channels, 1)


def neighbourhood(step: tuple[float, ...], connectivity: int = 1) -> Bools:
    """Return SciPy's structuring element, without the neighbours in time."""
    element = scipy.ndimage.generate_binary_structure(len(step), connectivity)
    for axis in np.flatnonzero(np.isinf(step)):
        np.moveaxis(element, axis, 0)[::2] = False
    return element


def box_around(pixels: Ints, shape: tuple[int, ...], margin: int) -> Ints:
    """Return the flat index of each pixel in the box around some."""
    spans = (
        np.arange(max(at.min() - margin, 0), min(at.max() + margin + 1, length))
        for at, length in zip(np.unravel_index(pixels, shape), shape, strict=True)
    )
    return np.ravel_multi_index(np.ix_(*spans), shape)


def part_with(index: Ints, mask: Bools, pixel: int, touching: Bools) -> Ints:
    """Return the flat pixels of a box that its mask connects to one of them."""
    return index[scipy.ndimage.binary_propagation(index == pixel, touching, mask)]


def _step(geometry: Geometry, shape: tuple[int, ...]) -> tuple[float, ...]:
    spatial = (np.array(list(geometry.axes)) != "T") & (np.array(shape) > 1)
    sides = np.where(spatial, geometry.steps, np.inf)
    finest = min(sides.min(), max(geometry.steps))
    finest_mm = finest * (ratio(geometry.unit, "mm") or 1)
    return tuple((sides / finest * (finest_mm if _FINEST_HUMAN_MM < finest_mm < 1 else 1)).tolist())


def _trend(centred: Floats, inside: Bools) -> Floats:
    """Fit a quadratic to normal tissue. It follows the coil's bias, and is too stiff for a mass."""
    lines = np.ix_(*(np.linspace(-1, 1, length, dtype=np.float32) for length in inside.shape))
    factors = np.ones(1, np.float32), *lines
    terms = [a * b for a, b in combinations_with_replacement(factors, 2)]
    at = np.unravel_index(_sample_of(inside)[::4], inside.shape)
    design = np.array([np.broadcast_to(term, inside.shape)[at] for term in terms], float).T
    values, level = centred[at], np.zeros(len(terms))
    for _ in range(_TREND_ROUNDS):
        error = values - design @ level
        trust = (1 - np.square(error / (_OUTLIER * _deviation(error)))).clip(0) ** 2
        weighted = design.T * trust
        level += np.linalg.lstsq(weighted @ design, weighted @ error, rcond=None)[0]
    anatomy = _ANATOMICAL_TREND * _deviation(values - np.median(values))
    level *= 1 - (anatomy / max((design @ level).std(), anatomy)) ** 2
    return np.asarray(sum(term * x for term, x in zip(terms, level.tolist(), strict=True)))


def _sample_of(inside: Bools) -> Ints:
    everywhere = np.flatnonzero(inside)
    return everywhere[:: 1 + len(everywhere) // _SAMPLE]


def _deviation(centred: Floats) -> Floats:
    """Estimate it from the nearer quartile, as fluid or a tumour draws out the other."""
    robust = np.abs(np.quantile(centred, [0.25, 0.75], axis=-1)).min(axis=0) / _QUARTILE_OF_NORMAL
    floor = 0.01 * np.abs(centred).max(axis=-1)  # a drawn image has no noise
    return np.where(floor > 0, np.maximum(robust, floor), 1)


def _not_air(frame: Frame) -> Bools:
    """Air is far darker than the mean of a head's image, whether it is noise or zeros."""
    inside = frame.inside()
    pixels = frame.pixels[inside][:: 1 + inside.size // _SAMPLE].astype(float)
    floor, mean = np.quantile(pixels, 0.1, axis=0), pixels.mean(axis=0)
    return inside & (frame.pixels >= floor + (mean - floor) / 2).any(axis=-1)


def _depth(solid: Bools, step: tuple[float, ...]) -> Floats:
    """Close sulci and fill ventricles, then measure inwards. Half the resolution is enough."""
    finite = np.isfinite(step)
    stride = np.where(np.array(step) < 2, 2, 1)
    coarse = scipy.ndimage.maximum_filter(solid, 2 * stride - 1)[tuple(np.s_[::s] for s in stride)]
    coarse = np.pad(coarse, np.c_[finite, finite].astype(int))
    body = scipy.ndimage.binary_fill_holes(coarse, neighbourhood(step))
    depth = scipy.ndimage.distance_transform_edt(body, np.where(finite, stride * step, solid.size))
    rows = (np.arange(n) // s + f for n, s, f in zip(solid.shape, stride, finite, strict=True))
    return (depth / depth.max()).astype(np.float32)[np.ix_(*rows)]
