"""Units of length and time, as files spell them. Pint converts all but the everyday ones."""

import math
import re
from contextlib import suppress
from functools import cache

METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "pm": 1e-12}
METRES |= {"angstrom": 1e-10, "inch": 0.0254}
"""The units that a geometry keeps. Any other length is converted to one of them."""

LONG_NAMES = {"m": "meter", "cm": "centimeter", "mm": "millimeter", "um": "micrometer"}
LONG_NAMES |= {"nm": "nanometer", "pm": "picometer", "angstrom": "angstrom", "inch": "inch"}

# Pint takes half a second to start, and knows neither ImageJ's escapes nor the words for no unit.
_SPELLINGS = {
    "um": ("\u00b5m", "\u03bcm", "\\u00b5m", "micron", "microns"),
    "angstrom": ("\u00e5", "\\u00c5"),
    "inch": ("in", "inches"),
    "s": ("sec", "second"),
}
_NO_UNIT = re.compile(r"(?i)|pixels?|px|frames?|unknown|dimensionless|reference frame")
_SHORT = {name: short for short, names in _SPELLINGS.items() for name in names}
_SHORT |= {name: short for short, long in LONG_NAMES.items() for name in (short, long)}
_EVERYDAY = {"m": METRES, "s": {"s": 1.0, "ms": 1e-3, "min": 60.0}}


def short_unit(name: object) -> str | None:
    """Return a unit's usual abbreviation, or `None` for pixels. Unknown ones stay as they are."""
    text = "" if name is None else str(name).strip()
    return None if _NO_UNIT.fullmatch(text) else _SHORT.get(text.lower(), text)


def length_unit(name: object) -> str | None:
    """Choose the unit for a grid whose X step is in `name`: the nearest of `METRES`.

    ImageJ lets its users type any word. One that is no length stays as it is.
    """
    unit = short_unit(name)
    if unit is None or unit in METRES or not (size := _size(unit, "m")):
        return unit
    return min(METRES, key=lambda each: (each == "inch", abs(math.log(METRES[each] / size))))


def ratio(given: object, wanted: object) -> float | None:
    """Return how many of the `wanted` unit make one of the `given`, or `None` if none do."""
    given, wanted = short_unit(given), short_unit(wanted)
    if given is None or wanted is None or given == wanted:
        return 1.0 if given == wanted else None
    base = "s" if wanted == "s" else "m"
    own, other = _size(given, base), _size(wanted, base)
    return float(f"{own / other:.12g}") if own and other else None  # so that 1 mm is 1000 um


@cache
def _size(unit: str, base: str) -> float | None:
    """Return a unit in metres or seconds, or `None` if it is not of that kind."""
    if unit in _EVERYDAY[base] or not unit.isalpha():  # Pint would evaluate an expression
        return _EVERYDAY[base].get(unit)
    import pint

    for spelling in (unit, unit.lower()):
        with suppress(pint.PintError, ValueError):
            return float(pint.Quantity(1.0, spelling).m_as(base))
    return None
