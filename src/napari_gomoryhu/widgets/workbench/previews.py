"""Pictures of a doubt: the bare image, and the regions as they are and as they would be.

A drawn line hides the seam that it lies on, and makes one seem to be there. So the picture to judge
by has nothing drawn on it.
"""

import numpy as np
from scipy.ndimage import binary_erosion, map_coordinates, maximum_filter

from ...arrays import Array, Bools, Floats, Ints
from ...editing.appearance import outlines
from ...measurement.sizes import mean_intensity
from ...review.doubts import Doubt
from ...segmentation import Segmentation

_SIDE = 240
# The picture is this many times as wide as what is in question, and this many pixels at least.
_CONTEXT, _LEAST_PIXELS = 1.8, 36
# The bare image's contrast fits what is in question and so many pixels of the picture around it.
_MARGIN = 16
_FIRST, _SECOND, _OTHERS = (255, 214, 0), (0, 220, 255), (120, 110, 170)
# One channel is shown grey, and two in magenta and green.
_AS_RGB = {1: [0, 0, 0], 2: [0, 1, 0], 3: [0, 1, 2]}


class Preview:
    """The planes that show a doubt best.

    Attributes
    ----------
    centre, reach
        A pixel of each plane, and half a picture's side in the units of the spacing.
    planes
        The two axes of each. A volume has a second plane, across the first.
    """

    def __init__(self, result: Segmentation, doubt: Doubt) -> None:
        self._result, self._doubt, geometry = result, doubt, result.scan.geometry
        points, steps = doubt.points, np.array(geometry.steps)
        spatial = [axis for axis in geometry.letter_order if geometry.axes[axis] != "T"]
        middle, extent = points.mean(axis=0), (np.ptp(points, axis=0) + 1) * steps
        self.centre = points[np.square((points - middle) * steps).sum(axis=1).argmin()]
        self.planes, size = [sorted(spatial[-2:])], extent[spatial].max()
        away = np.zeros(len(steps))
        self.involved = np.isin(result.leaves.ids(), doubt.ids)
        if doubt.kind in ("split", "merge"):
            total = result.leaves.pieces().total(self.involved)
            away = (total.mean(total.position)[0] - middle) * steps
            whole = ((total.high[0] - total.low[0]) * steps)[spatial].max()
            size = np.clip(whole, size, 2 * size)
        if len(spatial) == 3 and result.scan.shape[spatial[0]] > 1:
            side = sorted([spatial[0], max(spatial[1:], key=lambda x: abs(away[x]))])
            stacked = abs(away[spatial[0]]) > np.linalg.norm(away[spatial[1:]])
            self.planes.insert(0 if stacked else 1, side)
        self.reach = max(_CONTEXT * size, _LEAST_PIXELS * steps[self.planes[0]].min()) / 2

    def pictures(self) -> list[tuple[str, Array]]:
        """Return captions and RGB arrays with square pixels. The first is the bare image."""
        letters, pictures = self._result.scan.geometry.axes, list[tuple[str, Array]]()
        for axes in self.planes:
            bare, now, after = self._views(axes)
            plane = "".join(letters[axis] for axis in axes)
            if pictures:
                pictures += [(f"Image, {plane}", bare), (f"If yes, {plane}", after)]
            else:
                title = f"Image, {plane}" if len(self.planes) > 1 else "Image"
                pictures = [(title, bare), ("Now", now), ("If yes", after)]
        return pictures

    def _views(self, axes: list[int]) -> tuple[Array, Array, Array]:
        """Return one plane bare, with the regions as they are, and as they would be."""
        leaves, scan, kind = self._result.leaves, self._result.scan, self._doubt.kind
        window, ticks = self._window(axes)
        flat = tuple(axis for axis in range(len(window)) if axis not in axes)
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
        channels = np.moveaxis(
            np.nan_to_num(pixels[..., :3].astype(float), posinf=0, neginf=0), -1, 0
        )
        image = np.stack([map_coordinates(x, place, order=1, mode="nearest") for x in channels], -1)
        imaged = np.pad(np.ones(pixels.shape[:2], bool), 1)[nearest]
        close = imaged & maximum_filter(involved | asked, 2 * _MARGIN + 1)
        bare = _stretched(image, close if close.any() else imaged) * imaged[..., None]
        # Here white is no darker than a typical region, so that a dim speck looks dim.
        white = typical[:3] if len(typical) == pixels.shape[-1] else -np.inf
        image = _stretched(image, imaged, white) * imaged[..., None]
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
        return bare, _drawn(image, others, *stages[0]), _drawn(image, others, *stages[1])

    def _window(self, axes: list[int]) -> tuple[tuple[slice, ...], list[Floats]]:
        """Return the pixels to read, and where in them each row and column of a picture lies."""
        scan, ticks = self._result.scan, []
        window = [slice(at, at + 1) for at in self.centre.tolist()]
        for axis in axes:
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


def _stretched(image: Floats, chosen: Bools, least_white: Floats | float = -np.inf) -> Array:
    """Turn up to three channels into RGB, so that the chosen pixels span black to white."""
    low, high = np.quantile(image[chosen][::7], [0.005, 0.998], axis=0)
    high = np.fmax(high, least_white)
    shares = np.clip((image - low) / np.where(high > low, high - low, 1), 0, 1)
    return (255 * shares).astype(np.uint8)[..., _AS_RGB[image.shape[-1]]]


def _drawn(image: Array, others: Ints, first: Bools, second: Bools) -> Array:
    picture = image.copy()
    picture[outlines(others) & (others != 0)] = _OTHERS
    for mask, colour in ((first, _FIRST), (second, _SECOND)):
        picture[mask & ~binary_erosion(mask, iterations=2, border_value=1)] = colour
    return picture
