"""A bounded look at a frame of any size. What is read never depends on its tiles."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..arrays import Array, Floats
from ..scan import Frame
from .thinning import overview as overview

# A difference between neighbours counts for at most this many mean differences, so that one piece
# of bright debris does not outweigh many objects.
_STRONGEST = 30


def known_pixels(block: Frame) -> Array:
    """List the pixels that are inside, with shape `(n, channels)`."""
    pixels, inside = block.pixels.reshape(-1, block.pixels.shape[-1]), block.inside().ravel()
    return pixels if inside.all() else pixels.compress(inside, axis=0)


def patches(frame: Frame, budget: int = 2**22) -> list[Frame]:
    """Read the frame whole or, past `budget` pixels, as that many in evenly spread windows."""
    if np.prod(frame.shape, dtype=np.int64) <= budget:
        return [frame.block()]
    across = 3 if len(frame.shape) == 2 else 2
    windows: dict[int, list[slice]] = {}
    left = float(budget)
    for axis in np.argsort(frame.shape).tolist():
        length, share = frame.shape[axis], int(left ** (1 / (len(frame.shape) - len(windows))))
        side = max(share // across, 1)
        starts = [(2 * i + 1) * length // (2 * across) - side // 2 for i in range(across)]
        windows[axis] = (
            [slice(0, None)] if share >= length else [slice(s, s + side) for s in starts]
        )
        left /= min(share, length)
    return [frame.block(window) for window in product(*(windows[a] for a in sorted(windows)))]


def busy_patches(plane: Frame, budget: int) -> list[Frame]:
    """Read a 2D frame whole or, past `budget` pixels, as that many where it shows the most."""
    if np.prod(plane.shape, dtype=np.int64) <= budget:
        return [plane.block()]
    sample, _ = overview(plane)
    inside = sample.inside()
    grey = np.where(inside[..., None], sample.pixels, np.nan).mean(axis=-1, dtype=float)
    side = int(budget**0.5) // 2
    windows, _ = busiest([grey], [plane.shape], side, budget)
    return [plane.block(window) for _, window in windows]


def busiest(
    samples: Sequence[Floats], shapes: Sequence[Sequence[int]], side: int, budget: int
) -> tuple[list[tuple[int, tuple[slice, ...]]], float]:
    """Choose square windows, of `budget` pixels in all, where planes of these `shapes` vary most.

    Each plane is judged by an evenly strided sample, in which NaN is ignored. Returns each window
    with the index of its plane, and the windows' share of all that varies.
    """
    windows, energies = [], []
    for index, (sample, shape) in enumerate(zip(samples, shapes, strict=True)):
        change = np.abs(sample[1:, 1:] - sample[:-1, :-1])
        change[~np.isfinite(change)] = 0
        change = np.square(change.clip(0, _STRONGEST * change.sum() / max(change.size, 1)))
        # A huge plane offers windows only as densely as its sample can tell them apart.
        starts = [
            np.linspace(0, max(n - side, 0), min(-(-n // side), m // 8 + 1)).astype(int).tolist()
            for n, m in zip(shape, sample.shape, strict=True)
        ]
        for corner in product(*starts):
            windows.append((index, tuple(slice(at, at + side) for at in corner)))
            seen = [
                slice(at * m // n, (at + side) * m // n + 1)
                for at, n, m in zip(corner, shape, sample.shape, strict=True)
            ]
            energies.append(change[*seen].sum(dtype=float))
    area = min(side, shapes[0][0]) * min(side, shapes[0][1])
    chosen = np.argsort(np.negative(energies), kind="stable")[: max(budget // area, 1)]
    excess = np.subtract(energies, min(energies)) + 1e-30
    return [windows[index] for index in chosen], float(excess[chosen].sum() / excess.sum())


@dataclass(frozen=True)
class Levels:
    """The map of each channel onto 0..1 that removes bit depth, gain and offset."""

    low: Floats
    span: Floats

    @classmethod
    def of(cls, sample: Frame, tail: float = 0.001, shared: bool = False) -> "Levels":
        """Span all but a `tail` at either end, of each channel or `shared` by all of them."""
        values = known_pixels(sample)
        channels = values.shape[1]
        if not len(values):
            values = np.zeros((1, channels))
        values = values.astype(np.result_type(values, np.float32))  # floats sort far faster
        ordered = np.sort(values.reshape(1, -1) if shared else values.T)
        places = np.rint(np.array([0, tail, 1 - tail, 1]) * (ordered.shape[1] - 1)).astype(int)
        least, low, high, most = np.broadcast_to(ordered[:, places].T.astype(float), (4, channels))
        low, high = np.where(high > low, [low, high], [least, most])
        return cls(low, np.where(high > low, high - low, 1.0))

    def apply(self, block: Frame) -> Floats:
        """Return float32 of shape `(channels, *shape)`, not clipped, with 0 outside."""
        scaled = np.empty((len(self.low), *block.shape), np.float32)
        exact = block.pixels.dtype.kind != "f" and block.pixels.itemsize <= 2
        dtype = np.float32 if exact else np.float64
        for channel, out in enumerate(scaled):
            low, span = dtype(self.low[channel]), dtype(self.span[channel])
            shifted = out if exact else np.empty(block.shape)
            shifted[...] = block.pixels[..., channel]
            shifted -= low
            np.divide(shifted, span, out=out, casting="same_kind")
        if not (inside := block.inside()).all():
            np.copyto(scaled, 0, where=~inside)
        return scaled
