"""Two small pictures of a doubt: the regions as they are, and as they would be."""

import numpy as np
from scipy.ndimage import binary_erosion, map_coordinates

from ...arrays import Array, Bools, Floats, Ints
from ...editing.appearance import outlines
from ...measurement.sizes import mean_intensity
from ...review.doubts import Doubt
from ...segmentation import Segmentation

_SIDE = 280
# The picture is this many times as wide as what is in question, and this many pixels at least.
_CONTEXT, _LEAST_PIXELS = 2.0, 48
_FIRST, _SECOND, _OTHERS = (255, 214, 0), (0, 220, 255), (120, 110, 170)
# One channel is shown grey, and two in magenta and green.
_AS_RGB = {1: [0, 0, 0], 2: [0, 1, 0], 3: [0, 1, 2]}


class Preview:
    """The plane that shows a doubt best.

    Attributes
    ----------
    centre, reach
        A pixel of the plane, and half the picture's side in the units of the spacing.
    axes
        The plane's two axes.
    """

    def __init__(self, result: Segmentation, doubt: Doubt) -> None:
        self._result, self._doubt, geometry = result, doubt, result.scan.geometry
        points, steps = doubt.points, np.array(geometry.steps)
        spatial = [axis for axis in geometry.letter_order if geometry.axes[axis] != "T"]
        middle, extent = points.mean(axis=0), (np.ptp(points, axis=0) + 1) * steps
        self.centre = points[np.square((points - middle) * steps).sum(axis=1).argmin()]
        self.axes, size = sorted(spatial[-2:]), extent[spatial].max()
        self.involved = np.isin(result.leaves.ids(), doubt.ids)
        if doubt.kind in ("split", "merge"):
            total = result.leaves.pieces().total(self.involved)
            away = (total.mean(total.position)[0] - middle) * steps
            if len(spatial) == 3 and abs(away[spatial[0]]) > np.linalg.norm(away[spatial[1:]]):
                self.axes = sorted([spatial[0], max(spatial[1:], key=lambda x: abs(away[x]))])
            whole = ((total.high[0] - total.low[0]) * steps)[spatial].max()
            size = np.clip(whole, size, 1.5 * size)
        self.reach = max(_CONTEXT * size, _LEAST_PIXELS * steps[self.axes].min()) / 2

    def pictures(self) -> tuple[Array, Array]:
        """Return the two as RGB arrays, with square pixels."""
        leaves, scan, kind = self._result.leaves, self._result.scan, self._doubt.kind
        window, ticks = self._window()
        flat = tuple(axis for axis in range(len(window)) if axis not in self.axes)
        labels, leaf_is_in = leaves.lookup(), self.involved
        before, involved, asked, pixels = (
            np.asarray(values).squeeze(flat)
            for values in (
                leaves.render_window(labels, window),
                leaves.render_window(leaf_is_in, window),
                marked(self._doubt.points, window),
                scan.pixels[window],
            )
        )
        typical = mean_intensity(leaves.pieces().total(labels != 0))[0]
        nearest = np.ix_(
            *(
                np.clip(x.round() + 1, 0, n + 1).astype(int)
                for x, n in zip(ticks, before.shape, strict=True)
            )
        )
        place = np.meshgrid(*ticks, indexing="ij")
        before, involved, asked = (np.pad(x, 1)[nearest] for x in (before, involved, asked))
        image = np.stack(
            [
                map_coordinates(x, place, order=1, mode="grid-constant")
                for x in _colours(pixels, typical)
            ],
            axis=-1,
        )
        image = image[..., _AS_RGB[image.shape[-1]]]
        others = np.where(involved | asked, 0, before)
        rest, nothing = involved & ~asked, np.zeros_like(asked)
        joined, parted = (involved, nothing), (rest, asked)
        with_it, without = (asked, nothing), (nothing, nothing)
        stages = {
            "split": (joined, parted),
            "merge": (parted, joined),
            "add": (without, with_it),
            "delete": (with_it, without),
        }[kind]
        return _drawn(image, others, *stages[0]), _drawn(image, others, *stages[1])

    def _window(self) -> tuple[tuple[slice, ...], list[Floats]]:
        """Return the pixels to read, and where in them each row and column of a picture lies."""
        scan, ticks = self._result.scan, []
        window = [slice(at, at + 1) for at in self.centre.tolist()]
        for axis in self.axes:
            half, length = self.reach / scan.geometry.steps[axis], scan.shape[axis]
            at = self.centre[axis] + np.linspace(-half, half, _SIDE)
            start, stop = max(int(at[0]), 0), min(int(at[-1]) + 2, length)
            window[axis] = slice(start, stop)
            ticks.append(at - start)
        return tuple(window), ticks


def marked(points: Ints, window: tuple[slice, ...]) -> Bools:
    """Return the mask of some points in a window, which may be strided."""
    start, stop, stride = np.transpose([(x.start, x.stop, x.step or 1) for x in window])
    index, rest = np.divmod(points - start, stride)
    mask = np.zeros(-((start - stop) // stride), bool)
    mask[tuple(index[np.all((index >= 0) & (index < mask.shape) & (rest == 0), axis=1)].T)] = True
    return mask


def _colours(pixels: Array, typical: Floats) -> Floats:
    """Stretch up to three channels over 0..255, and put them first.

    White is no darker than the regions' `typical` intensity, so that a dim speck looks dim.
    """
    values = np.moveaxis(np.nan_to_num(pixels[..., :3].astype(float), posinf=0, neginf=0), -1, 0)
    low, high = np.quantile(values, [0.005, 0.998], axis=(1, 2), keepdims=True)
    if len(typical) == pixels.shape[-1]:
        high = np.fmax(high, typical[:3, None, None])
    return 255 * np.clip((values - low) / np.where(high > low, high - low, 1), 0, 1)


def _drawn(image: Floats, others: Ints, first: Bools, second: Bools) -> Array:
    picture = image.astype(np.uint8)
    picture[outlines(others) & (others != 0)] = _OTHERS
    for mask, colour in ((first, _FIRST), (second, _SECOND)):
        picture[mask & ~binary_erosion(mask, iterations=2, border_value=1)] = colour
    return picture
