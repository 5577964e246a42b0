"""Turn the arguments of `segment` into what its stages work on."""

from typing import Any

from ...scan import Scan
from ...settings.segment import Settings
from .priors import with_checked_priors
from .recipe import RecipeMaker, require_opened

_MAPS = "boundary", "probability", "vertices"


def read_options(
    scan: Scan, preset: str, model: RecipeMaker | None, options: dict[str, Any]
) -> tuple[Scan, Settings, RecipeMaker | None]:
    """Put the arrays among the options on the scan, and validate the rest as settings."""
    require_opened(model)
    if model is not None and preset not in ("general", "learned"):
        raise ValueError(f"Give either a model or the {preset} preset, not both.")
    names = [n for n in _MAPS if n in options and not isinstance(options[n], str)]
    scan = with_checked_priors(Scan.of(scan, **{name: options.pop(name) for name in names}))
    settings = Settings.of(preset=preset if model is None else "learned", **options)
    return scan, settings, model and model.adapted_to(scan, settings.slicewise)
