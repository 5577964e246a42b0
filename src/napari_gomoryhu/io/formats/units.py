"""Units of length and time, as files spell them."""

import math
from typing import Any

METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "pm": 1e-12}
METRES |= {"angstrom": 1e-10, "inch": 0.0254}
SECONDS = {"h": 3600.0, "min": 60.0, "s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}

_SPELLINGS = {
    "um": ("\u00b5m", "\u03bcm", "\\u00b5m", "micron", "micrometer", "micrometre"),
    "nm": ("nanometer", "nanometre"),
    "mm": ("millimeter", "millimetre"),
    "cm": ("centimeter", "centimetre"),
    "m": ("meter", "metre"),
    "angstrom": ("\u00e5", "\\u00c5"),
    "inch": ("in", "inches"),
    "h": ("hr", "hour"),
    "min": ("minute",),
    "s": ("sec", "second"),
    "ms": ("msec", "millisecond"),
    "us": ("\u00b5s", "usec", "microsecond"),
    None: ("", "pixel", "px", "unknown", "dimensionless", "reference frame"),
}
_SHORT = {
    name + s: short for short, names in _SPELLINGS.items() for name in names for s in ("s", "")
}
_SHORT["s"] = "s"


def short_unit(name: object) -> str | None:
    """Return a unit's usual abbreviation, or `None` for pixels. Unknown ones stay as they are."""
    text = "" if name is None else str(name).strip()
    return _SHORT.get(text.lower(), text)


def step(size: Any, unit: object, wanted: str | None) -> float:
    """Return a step in the `wanted` unit where both are known. A missing or void one is 1."""
    value = abs(float(size or 0))
    if not 0 < value < math.inf:
        return 1.0
    given = short_unit(unit)
    for scale in (METRES, SECONDS):
        if given != wanted and given in scale and wanted in scale:
            return value * scale[given] / scale[wanted]
    return value
