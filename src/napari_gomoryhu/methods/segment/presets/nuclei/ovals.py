"""Find the regions of an image that look like nuclei, at every size and level at once.

Each level of an image pyramid is flooded from its brightest pixel down, as for maximally stable
extremal regions (Matas et al., 2002). A growing region is convincing when it fills the ellipse of
its moments and its edge stands out from the gradients around it. Neither depends on how bright it
is, so debris or a few strongly stained cells count for no more than any other object.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .....arrays import Bools, Floats, Ints, stable_order
from .....filters.gaussian import smooth
from .....filters.noise import Sections
from .....filters.sampling import busiest
from .....runtime.kernels import kernel
from .....runtime.threads import in_threads

DIAMETER = 12.0
"""Each level judges regions of half to twice this diameter, in its own pixels."""

LEAST_MISFIT = 0.01
"""What pixels alone add to the share of its ellipse that a region leaves unfilled."""

_BLUR, _PLANE = 0.8, (np.inf, 1.0, 1.0)
# The finest level is seen through so many windows of this side. Each coarser one gets twice as
# many, because its objects are fewer.
_WINDOWS, _WINDOW = 3, 128
# Once a level has shown plenty of likely nuclei that are too large for the finest level to tell
# their size, that one only has to show any rivals, and one window will do.
_PLENTY, _LARGE = 10, 2.5 * DIAMETER
# The odds that a region is a nucleus, from a logistic regression on labelled images:
# (diameter / misfit to ellipse) ** SHAPE * prominence * edge / noise.
_SHAPE, _LOG_ODDS = 1.8, -13.0
# An edge of this many times the noise is clear enough.
_CLEAR = 12.0


@dataclass(frozen=True)
class Ovals:
    """Regions that may be nuclei, one entry for each.

    Attributes
    ----------
    diameter
        That of a disc of the same area, in pixels of the finest axis.
    rise, height
        How far the region's mean lies above its outline, and above the darkest pixels.
    chance
        The probability that it is a nucleus.
    count
        How many regions it stands for: two levels share one, and a window stands for its plane.
    """

    diameter: Floats
    rise: Floats
    height: Floats
    chance: Floats
    count: Floats

    @classmethod
    def of(cls, sections: Sections, sign: int = 1) -> "Ovals":
        """Find the bright regions or, with a `sign` of -1, the dark ones."""
        levels = list(_pyramid(sections, sign))
        coarse = in_threads(lambda level: _of_level(*level, _WINDOWS * level[2]), levels[1:])
        large = [np.sum((chance > 0.5) & (size > _LARGE)) for size, _, _, chance, _ in coarse]
        windows = 1 if max(large, default=0) >= _PLENTY else _WINDOWS
        finest = _of_level(*levels[0], windows) if levels else np.empty((5, 0))
        diameter, *rest = np.concatenate([finest, *coarse], axis=1)
        return cls(diameter * sections.pitch, *rest)


def _pyramid(sections: Sections, sign: int) -> Iterator[tuple[Floats, Bools, int]]:
    planes, inside, pitch = np.array(sections.planes), np.array(sections.inside), 1
    if sign < 0:
        planes = -planes
    while len(planes) and (pitch == 1 or min(planes.shape[1:]) >= 1.5 * DIAMETER):
        yield planes, inside, pitch
        rows = planes[:, :-1:2] + planes[:, 1::2]
        planes = (rows[..., :-1:2] + rows[..., 1::2]) / 4
        inside, pitch = inside[:, 1::2, 1::2], 2 * pitch


def _of_level(planes: Floats, inside: Bools, pitch: int, count: int) -> Floats:
    """Return the columns of `Ovals` for a level of the pyramid, seen through `count` windows."""
    budget, seen = count * _WINDOW**2, 1.0
    if planes.size > budget:
        shapes = [planes.shape[1:]] * len(planes)
        windows, seen = busiest(list(planes[:, ::3, ::3]), shapes, _WINDOW, budget)
        planes, inside = (np.array([x[i][at] for i, at in windows]) for x in (planes, inside))
    odds, diameter, rise, height = _regions(planes, inside)
    octaves = np.log2(diameter / DIAMETER)
    weight = 1 - np.abs(np.maximum(octaves, 0) if pitch == 1 else octaves)
    columns = diameter * pitch, rise, height, odds / (1 + odds), weight / seen
    return np.array(columns)[:, weight > 0]


def _regions(planes: Floats, inside: Bools) -> Floats:
    """Return the odds, diameter, rise and height of the best region around each local maximum."""
    grey = smooth(planes, _BLUR, _PLANE)
    grey -= grey.min()
    # A rim that is never flooded gives every other pixel four neighbours.
    grey = np.concatenate([grey[:, :1], grey, grey[:, -1:]], axis=1)
    grey = np.concatenate([grey[..., :1], grey, grey[..., -1:]], axis=2)
    middle = grey[:, 1:-1, 1:-1]
    down, right = grey[:, 2:, 1:-1] - grey[:, :-2, 1:-1], grey[:, 1:-1, 2:] - grey[:, 1:-1, :-2]
    gradient = np.sqrt(down * down + right * right) / 2
    dark, noise = (_lower_quartile(x[:, ::3, ::3][inside[:, ::3, ::3]]) for x in (middle, gradient))
    noise, top = noise + 1e-6, grey.max()
    around, flooded = np.empty_like(grey), np.zeros(grey.shape, bool)
    around[:, 1:-1, 1:-1] = smooth(gradient, DIAMETER / 2, _PLANE)

    # A clear region is whole long before the flood reaches the background, which is most pixels.
    flooded[:, 1:-1, 1:-1] = middle > dark + min(_CLEAR / 2 * noise, (top - dark) / 8)
    pixels = np.flatnonzero(flooded)
    # The bits of floats that are not negative sort as the floats do.
    order = pixels.take(stable_order((top - grey.take(pixels)).view(np.int32)))
    owner, root = np.zeros(grey.size, np.uint32), np.zeros(len(order) + 1, np.uint32)
    sums, best = np.empty((len(root), 10)), np.empty((len(root), 4))
    images = np.uint64(grey.shape[2]), grey.ravel(), around.ravel()
    best = best[1 : 1 + _flood(order.view(np.uint64), *images, noise, owner, root, sums, best)]
    return best[best[:, 0] > 0].T


def _lower_quartile(values: Floats) -> float:
    return float(np.sort(values)[len(values) // 4]) if len(values) else 0.0


@kernel
def _flood(
    order: Ints,
    width: np.uint64,
    grey: Floats,
    around: Floats,
    noise: float,
    owner: Ints,
    root: Ints,
    sums: Floats,
    best: Floats,
) -> int:
    """Add pixels in `order`, and judge a region as it grows and before it meets another.

    A row of `sums` holds a region's area, five moments, its sums of `grey`, of the Laplacian and of
    the gradients `around`, and the area at which to judge it next. Returns the number of regions.
    They count from 1, and a pixel that is still dry has `owner` 0.
    """
    count, largest, one = 0, np.pi * (1.25 * DIAMETER) ** 2, np.uint64(1)
    for pixel in order:
        up, left, right, down = pixel - width, pixel - one, pixel + one, pixel + width
        a, b, c, d = root[owner[up]], root[owner[left]], root[owner[right]], root[owner[down]]
        # Nearly all pixels touch just one region, which is told without a branch for each.
        region, level = a | b | c | d, grey[pixel]
        if a * (a ^ region) | b * (b ^ region) | c * (c ^ region) | d * (d ^ region) or (
            root[region] != region
        ):
            region = root[0]
            for neighbour in (up, left, right, down):
                other = owner[neighbour]
                while root[other] != other:
                    other = root[other]
                root[owner[neighbour]] = other
                if not region:
                    region = other
                elif other and other != region:
                    if sums[other, 0] > sums[region, 0]:
                        region, other = other, region
                    for lobe in (region, other):
                        if sums[other, 0] >= DIAMETER / 2 and DIAMETER <= sums[lobe, 0] <= largest:
                            _judge(sums, np.uint64(lobe), level, noise, best)
                    root[other] = region
                    for column in range(9):
                        sums[region, column] += sums[other, column]
        if not region:
            count += 1
            region = np.uint64(count)
            for column in range(9):
                sums[region, column] = 0
            root[region], sums[region, 9], best[region, 0] = region, DIAMETER, 0
        owner[pixel] = region
        y, x = float(pixel // width), float(pixel % width)
        sums[region, 0] += 1
        sums[region, 1] += y
        sums[region, 2] += x
        sums[region, 3] += y * y
        sums[region, 4] += x * x
        sums[region, 5] += y * x
        sums[region, 6] += level
        # Summed over a region, the Laplacian is the gradient summed along its outline.
        sums[region, 7] += 4 * level - (grey[up] + grey[down] + grey[left] + grey[right])
        sums[region, 8] += around[pixel]
        if (sums[region, 9] <= sums[region, 0]) & (sums[region, 0] <= largest):
            sums[region, 9] = 1.2 * sums[region, 0]
            _judge(sums, region, level, noise, best)
    return count


@kernel
def _judge(sums: Floats, region: np.uint64, level: float, noise: float, best: Floats) -> None:
    area = sums[region, 0]
    y, x = sums[region, 1] / area, sums[region, 2] / area
    # A pixel has a variance of 1/12 of its own.
    yy, xx = sums[region, 3] / area - y * y + 1 / 12, sums[region, 4] / area - x * x + 1 / 12
    spread = np.sqrt(yy * xx - (sums[region, 5] / area - y * x) ** 2)
    misfit = max(1 - area / (4 * np.pi * spread), 0.0) + LEAST_MISFIT
    edge = sums[region, 7] / np.sqrt(2 * np.pi * area * (yy + xx) / spread)
    # How far the edge exceeds the gradients around it.
    prominence = edge * area / sums[region, 8] - 1
    if edge > noise and prominence > 0:
        diameter = np.sqrt(4 * area / np.pi)
        odds = np.exp(_LOG_ODDS + _SHAPE * np.log(diameter / misfit))
        odds *= prominence * min(edge / noise, _CLEAR)
        if odds > best[region, 0]:
            best[region, 0], best[region, 1] = odds, diameter
            best[region, 3] = sums[region, 6] / area
            best[region, 2] = best[region, 3] - level
