"""Find constant fill: what registration, stitching, deskewing or skull stripping leaves around an
image. It is no part of the image, so no estimate may see it and no region may hold it.

Its value is found from samples, and its pixels by that value, so a frame may be of any size.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from ...arrays import Array, Bools
from ...scan import Frame
from ..sampling import known_pixels, overview, patches
from .evidence import dilated, equal, is_fill, opened

FILL_REACH = 3
"""How many pixels along each axis `keeping_strays` reads."""

# Fill reaches a corner of the frame, and runs along one of its edges for this many pixels.
_RUN = 8
_SAMPLE = 2**16
# A value this many times as common as the nearest other one was not measured.
_SPIKE = 3
# Blurred fill: this share of the pixels is zero but for rounding. Both limits are shares of white.
_BLURRED_SHARE, _ROUNDING, _HALO = 0.2, 1e-6, 0.05


@dataclass(frozen=True)
class _Fill:
    """The fill next to the image.

    Attributes
    ----------
    halo
        Fill that smoothing blurred is zero, and so is all that is no larger than this.
    outer
        A second fill, which reslicing wrapped around the first.
    """

    value: Array
    halo: float = 0.0
    outer: Array | None = None

    def marks(self, pixels: Any) -> Any:
        return (abs(pixels) <= self.halo).all(axis=-1) if self.halo else equal(pixels, self.value)


def without_fill(frame: Frame, around_objects: bool = False) -> Frame:
    """Mask every pixel that has the value of the frame's fill, if it has one. It stays lazy.

    With `around_objects`, fill may also surround what is small or in pieces, as a brain can be.
    """
    bare = replace(frame, maps={})
    fill = _plain_fill(bare, around_objects) or _blurred_fill(bare, around_objects)
    if fill is None or ("mask" in frame.maps and not _reaches_into_mask(frame, fill)):
        return frame
    marked, maps = fill.marks(frame.pixels), dict(frame.maps)
    wanted = maps["mask"] != 0 if "mask" in maps else None
    maps["mask"] = ~marked if wanted is None else wanted & ~marked
    if not (around_objects and _is_spike(bare, fill)):
        maps["fill"] = marked if wanted is None else wanted & marked
    if fill.outer is not None:
        maps["outer fill"] = equal(frame.pixels, fill.outer)
        maps["mask"] = maps["mask"] & ~maps["outer fill"]
    return replace(frame, maps=maps)


def keeping_strays(block: Frame) -> Frame:
    """Unmask the stray pixels of a block that only happen to have the value of its fill."""
    if "fill" not in block.maps and "outer fill" not in block.maps:
        return block
    mask = block.maps["mask"]
    if "fill" in block.maps:
        mask = mask | block.maps["fill"] & ~opened(block.maps["fill"])
    if "outer fill" in block.maps:  # its neighbours are blends of the two fills
        mask = mask & ~dilated(opened(block.maps["outer fill"]))
    return replace(block, maps={**block.maps, "mask": mask})


def find_fill(block: Frame) -> Bools:
    """Mark the fill of a frame in memory, even where it surrounds small or separate objects."""
    block = replace(block, maps={})
    return block.inside() & ~keeping_strays(without_fill(block, around_objects=True)).inside()


def _reaches_into_mask(frame: Frame, fill: _Fill) -> bool:
    sample, _ = overview(frame)
    marked = fill.marks(sample.pixels)
    if fill.outer is not None:
        marked = marked | equal(sample.pixels, fill.outer)
    return bool(opened(marked & sample.inside()).any())


def _plain_fill(frame: Frame, around_objects: bool) -> _Fill | None:
    for value, turned in _constant_corners(frame):
        sample, stride = overview(turned, _SAMPLE)
        step = np.multiply(stride, frame.step)
        missing, measured = ~sample.inside(), bool(np.isfinite(value).all())
        beside = dilated(outer := equal(sample.pixels, value) | missing)
        inner = _commonest(known_pixels(replace(sample, maps={"mask": dilated(beside) & ~outer})))
        if inner is not None:
            joined = replace(sample, pixels=np.where(beside[..., None], inner, sample.pixels))
            if is_fill(inner, joined, step, around_objects):
                return _Fill(inner, outer=value if measured else None)
        if measured and is_fill(value, sample, step, around_objects):
            return _Fill(value)
    return None


def _constant_corners(frame: Frame) -> Iterator[tuple[Array, Frame]]:
    """Yield each value, or NaN, that runs from a corner, with the frame turned to begin there.

    With that corner first, a strided overview sees even a thin strip of fill.
    """
    seen = set()
    for directions in product((1, -1), repeat=len(frame.shape)):
        turned = frame.pixels[tuple(slice(None, None, d) for d in directions)]
        corner = np.asarray(turned[(slice(_RUN),) * len(directions)])
        value = corner[(0,) * len(directions)]
        same = equal(corner, value) | ~np.isfinite(corner).all(axis=-1)
        edges = (same.swapaxes(axis, -1).reshape(-1, n)[0] for axis, n in enumerate(same.shape))
        if value.tobytes() not in seen and any(edge.sum() == _RUN for edge in edges):
            seen.add(value.tobytes())
            yield value, replace(frame, pixels=turned)


def _commonest(pixels: Array) -> Array | None:
    """Return the value of a third of some pixels or more, if there is one."""
    pixels = pixels[:: 1 + len(pixels) // 500]
    _, first, counts = np.unique(pixels[:, 0], return_index=True, return_counts=True)
    return pixels[first[counts.argmax()]] if 3 * counts.max(initial=0) > len(pixels) else None


def _blurred_fill(frame: Frame, around_objects: bool) -> _Fill | None:
    """Find zeros that end in a faint halo, by rounding that halo down to zero."""
    if frame.pixels.dtype.kind != "f":
        return None
    # The corners and the middle rule out most frames, with hardly anything read.
    corners = frame.block([slice(0, None, max(n - 1, 1)) for n in frame.shape])
    middle = frame.block([slice(n // 2, n // 2 + 2 * _RUN) for n in frame.shape])
    if not _magnitudes(corners).min() <= _ROUNDING * _magnitudes(middle).max():
        return None
    sample, stride = overview(frame, _SAMPLE)
    sizes = _magnitudes(sample)
    white = float(np.quantile(sizes, 0.99, method="nearest"))
    halo = sizes[(sizes > 0) & (sizes <= _HALO * white)]
    # A blur has a long, faint tail, whereas a clipped slope has all low values alike.
    has_tail = 2 * np.sum(halo < _HALO * white / 5) > len(halo)
    if not (has_tail and np.mean(sizes <= _ROUNDING * white) > _BLURRED_SHARE):
        return None
    fill = _Fill(np.zeros(sample.pixels.shape[-1]), _HALO * white)
    rounded = replace(
        sample, pixels=np.where(fill.marks(sample.pixels)[..., None], 0, sample.pixels)
    )
    step = np.multiply(stride, frame.step)
    return fill if is_fill(fill.value, rounded, step, around_objects) else None


def _magnitudes(block: Frame) -> Array:
    return np.where(block.inside(), np.abs(block.pixels).max(axis=-1), 0)


def _is_spike(frame: Frame, fill: _Fill) -> bool:
    """Thin fill, as in sulci, can be told from data only if the data hardly ever has that value."""
    thin, others = 0, []
    for block in patches(frame, 2**18):
        marked = fill.marks(block.pixels)
        thin += int(np.count_nonzero(marked & ~opened(marked)))
        others.append(block.pixels[..., 0][~marked & block.inside()])
    offsets = np.abs(np.concatenate(others) - np.float64(fill.value[0]))
    return not fill.halo and bool(thin > _SPIKE * np.sum(offsets == offsets.min(initial=np.inf)))
