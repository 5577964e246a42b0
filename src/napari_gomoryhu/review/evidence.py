"""What speaks for a cut or an object being real, in numbers that have no units."""

from math import gamma, pi
from typing import TypeAlias

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..editing.appearance import Appearance
from .cut_sums import Cuts, Sums, profiles
from .pixel_sets import PixelSets

Evidence: TypeAlias = dict[str, Floats]
"""For each name, a value for every set and each of its cuts."""

# How far to look to both sides of a cut, in typical diameters and at least in pixels.
_REACHES = {"near": (0.08, 1.5), "far": (0.2, 3.0)}


def cut_evidence(sets: PixelSets, sides: Ints, cuts: Cuts) -> Evidence:
    """Describe cuts between two touching parts, in the same way whichever side is marked."""
    appearance, swap = sets.appearance, cuts.part["size"] > cuts.rest["size"]
    small, large = _ordered(cuts.part, cuts.rest, swap)
    near, far = _ordered(cuts.part_wall, cuts.rest_wall, swap)
    whole, wall = small + large, near + far
    own, other, height = (side.mean("signal") for side in (small, large, wall))
    scale = 1.0 if appearance.packed else np.maximum(np.minimum(own, other), 0.1)
    area, size = near["size"], _log_size(small, appearance)
    section = (np.maximum(small["size"], 1) * np.prod(appearance.step)) ** (1 - 1 / small.ndim)
    peak = np.minimum(cuts.part_peak, cuts.rest_peak)
    apart = np.linalg.norm(small.centre - large.centre, axis=-1)
    radii = sum(np.trace(x.covariance, axis1=-2, axis2=-1).clip(0.1) ** 0.5 for x in (small, large))
    return {
        "size": size,
        "other size": _log_size(large, appearance),
        "whole size": _log_size(whole, appearance),
        "unusual size": _soft(_log_size(whole, appearance) / (4 * appearance.spread + 0.2)),
        "size spread": np.full_like(size, min(appearance.spread, 1.5)),
        "pixels": np.log(np.clip(small["size"], 1, 100)),
        "texture": _log(small.deviation / scale),
        "other texture": _log(large.deviation / scale),
        "wall under peaks": _log((peak - cuts.saddle) / scale),
        "wall": _soft((np.minimum(own, other) - height) / scale),
        "gap in wall": _soft((own - cuts.saddle) / scale),
        "wall over rim": _soft((height - whole.mean("rim signal", "rim")) / scale),
        "level": _soft(own - 1),
        "other level": _soft(other - 1),
        "unlike levels": _log(abs(own - other) / scale),
        "step": _soft((near.mean("signal") - far.mean("signal")) * appearance.diameter / 4 / scale),
        "seam": _log(wall.mean("seam") / scale),
        "seams elsewhere": _log(whole.mean("seam") / scale),
        "slope": _ratio(wall.mean("slope"), whole.mean("rim slope", "rim")),
        "slope inside": _ratio(wall.mean("slope"), whole.mean("slope")),
        "sharp rim": _ratio(small.mean("rim slope", "rim"), large.mean("rim slope", "rim")),
        "notches": wall.mean("rim fill", "rim"),
        "bluntness": small.mean("rim fill", "rim"),
        "wall depth": wall.mean("fill"),
        "neck": _ratio(area, section),
        "enclosed": area / np.maximum(area + small["rim"], 1),
        "touching": small.mean("touching", "rim"),
        "apart": np.minimum(apart / radii, 3),
        "at edge": small["edge"] / np.maximum(small["edge"] + small["rim"] + area, 1),
        "other at edge": large["edge"] / np.maximum(large["edge"] + large["rim"] + area, 1),
        **_valleys(sets, sides, cuts, scale),
        **_shape("part", small, appearance),
        **_shape("rest", large, appearance),
        **_shape("whole", whole, appearance),
    }


def region_evidence(region: Sums, appearance: Appearance) -> Evidence:
    """Describe regions from within."""
    level = region.mean("signal")
    scale = np.maximum(level, 0.05)
    return {
        "size": _log_size(region, appearance),
        "pixels": np.log(np.clip(region["size"], 1, 100)),
        "level": _log(level),
        "texture": _log(region.deviation / scale),
        "seams": _log(region.mean("seam") / scale),
        "sharp rim": _log(region.mean("rim slope", "rim") / scale),
        "rim slope": np.log(region.mean("rim slope", "rim") + 1e-3),
        "touching": region.mean("touching", "rim"),
        "at edge": region["edge"] / np.maximum(region["edge"] + region["rim"], 1),
        **_shape("object", region, appearance),
    }


def object_evidence(cuts: Cuts, appearance: Appearance) -> Evidence:
    """Describe objects against the rest of a window of background."""
    found, around, inner, outer = cuts.part, cuts.rest, cuts.part_wall, cuts.rest_wall
    level, outline = found.mean("signal"), inner["size"] + found["rim"] + found["edge"]
    rise = np.maximum(cuts.part_peak - outer.mean("signal"), 1e-3)
    offset = np.linalg.norm(found.centre - (found + around).centre, axis=-1)
    return {
        "size": _log_size(found, appearance),
        "pixels": np.log(np.clip(found["size"], 1, 100)),
        "level": _log(level),
        "rise": np.log(rise),
        "level outside": _log(outer.mean("signal")),
        "rim level": _soft(inner.mean("signal") / np.maximum(cuts.part_peak, 1e-3)),
        "mass over noise": np.log(
            rise * np.sqrt(found["size"] + 1) / (around.mean("slope") + 1e-4)
        ),
        "contrast": _soft((level - around.mean("signal")) / rise),
        "clarity": _ratio(rise, around.deviation),
        "uneven outline": _ratio(outer.deviation, rise),
        "prominence": _soft((cuts.part_peak - cuts.saddle) / rise),
        "flat top": _soft((cuts.part_peak - level) / rise),
        "sharp outline": _ratio(inner.mean("slope"), around.mean("slope")),
        "steep outline": _ratio(inner.mean("slope"), found.mean("slope")),
        "touching": found["touching"] / np.maximum(outline, 1),
        "cut off": (found["rim"] - found["touching"]) / np.maximum(outline, 1),
        "at edge": found["edge"] / np.maximum(outline, 1),
        "neighbours": around.mean("touching", "rim"),
        "off centre": np.minimum(offset / np.maximum(found["size"], 1) ** (1 / found.ndim), 2),
        **_shape("object", found, appearance),
    }


def _valleys(sets: PixelSets, sides: Ints, cuts: Cuts, scale: Floats | float) -> Evidence:
    """Compare the signal on a cut with that to both sides of it, near and far."""
    reaches = [max(share * sets.appearance.diameter, least) for share, least in _REACHES.values()]
    along, at_ends = profiles(sets, sides, cuts, [way * x for x in reaches for way in (-1, 1)])
    evidence: Evidence = {}
    for index, name in enumerate(_REACHES):
        rises, end_rises = (x[..., 2 * index : 2 * index + 2] for x in (along, at_ends))
        evidence |= {
            f"dip {name}": rises.mean(axis=-1),
            f"end dip {name}": end_rises.mean(axis=-1),
            f"step {name}": np.ptp(rises, axis=-1),
        }
    return {name: np.arcsinh(20 * values / scale) for name, values in evidence.items()}


def _shape(name: str, pixels: Sums, appearance: Appearance) -> Evidence:
    """Compare with the ellipsoid of the same moments: how much emptier, and how long."""
    ndim, step = pixels.ndim, np.array(appearance.step)
    spread = pixels.covariance + np.diag(step**2 / 12)
    product = np.maximum(np.linalg.det(spread), 1e-9)
    volume = np.sqrt(product * ((ndim + 2) * pi) ** ndim) / gamma(ndim / 2 + 1)
    emptier = np.log(volume / (np.maximum(pixels["size"], 1) * step.prod()))
    mean = np.trace(spread, axis1=-2, axis2=-1) / ndim
    # The log spreads out the small differences between nearly perfect shapes.
    return {
        f"ragged {name}": np.log(np.clip(emptier, 0, 1) + 0.003),
        f"long {name}": np.arccosh(np.clip(mean / product ** (1 / ndim), 1, 4)),
    }


def _ordered(first: Sums, second: Sums, swap: Bools) -> tuple[Sums, Sums]:
    lower = np.where(swap[..., None], second.values, first.values)
    return Sums(lower, first.ndim), Sums(first.values + second.values - lower, first.ndim)


def _log_size(pixels: Sums, appearance: Appearance) -> Floats:
    return np.log(np.maximum(pixels["size"], 1) / appearance.size).clip(-5, 4)


def _log(values: Floats) -> Floats:
    return np.log(np.clip(values, 0, 3) + 0.01)


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.log((above + 1e-4) / (below + 1e-4)).clip(-3, 3)


def _soft(values: Floats) -> Floats:
    return np.tanh(values)
