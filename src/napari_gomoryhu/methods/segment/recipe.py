"""What a preset of `segment` provides."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pkgutil import resolve_name
from typing import Protocol, runtime_checkable

from ...arrays import Bools, Box, Floats
from ...filters.fill import without_fill
from ...hierarchy.partitions import Ranking
from ...hierarchy.region_tree import Nodes
from ...scan import Frame, Scan
from ...settings.segment import Settings


@dataclass(frozen=True)
class Fields:
    """What a preset sees in a block of pixels. The caller may overwrite these arrays.

    Attributes
    ----------
    capacities
        Shape `(ndim, *shape)`: entry `[axis, *pixel]` joins a pixel to the next along that axis.
        The last plane of each axis is ignored. Finite, and per unit of face area.
    inside
        The pixels that are vertices. The rest is background.
    relief
        Basins run downhill on this float32 image. About 0 inside regions and 1 on a clear border.
    features
        Shape `(*shape, n)`: values that are summed over each node, for `Recipe.rank`.
    steepness
        A clear border divides a capacity by about e to this power. Priors block the flow alike.
    zone
        No basin crosses the outline of these pixels.
    moments
        Whether each node's features are followed by its second moments, as in `RegionTable.of`.
    ripple_steps
        How far shallow basins may drain into deeper ones. That adds `ripple_reach` to the halo.
    rippled
        Only pits among these pixels drain, if not all.
    """

    capacities: Floats
    inside: Bools
    relief: Floats | None = None
    features: Floats | None = None
    steepness: float = 8.0
    zone: Bools | None = None
    moments: bool = False
    ripple_steps: int = 0
    rippled: Bools | None = None


class Recipe(Protocol):
    """A preset, fitted to one frame.

    Its constructor takes the frame and the user's settings, and makes every estimate that needs
    more than a neighbourhood. The frame may be larger than memory, so it reads only samples
    (`filters.sampling`) and keeps no pixels. All later steps are local, which is why tiles give the
    same result as a whole image.
    """

    settings: Settings
    """With every estimate filled in, but for `k`."""

    threshold: float
    """Vertices joined by at least this flow are never parted."""

    notes: tuple[str, ...]
    """Reasons to doubt the result, as sentences for the user. `rank` may add to them."""

    halo: tuple[int, ...]
    """How far along each axis a pixel's fields depend on other pixels."""

    def fields(self, block: Frame) -> Fields:
        """Look at a block. Beyond `halo` of its rim, the values do not depend on the block."""
        ...

    def rank(self, nodes: Nodes) -> Ranking:
        """Order the cuts by salience, and say where the default partition lies."""
        ...


@runtime_checkable
class Cropping(Protocol):
    """A recipe that spares its last steps the part of the halo that only its first ones read."""

    late_halo: tuple[int, ...]
    """The part of `halo` that the last steps need."""

    def fields(self, block: Frame, window: Box = ()) -> Fields:
        """Return the fields of a window. Beyond `late_halo` of its rim, they are the block's."""
        ...


class RecipeMaker(Protocol):
    """What stands in for a preset: a learned model."""

    def adapted_to(self, scan: Scan, slicewise: bool) -> "RecipeMaker":
        """Adapt to a scan's pixel size, or refuse a scan that the model was not made for."""
        ...

    def recipe(self, frame: Frame, settings: Settings) -> Recipe: ...


def require_opened(model: object) -> None:
    if isinstance(model, str | PathLike):
        raise ValueError("Open the model's file with load_model(path) first.")


def without_preset_fill(frame: Frame, settings: Settings) -> Frame:
    """Leave out constant fill. A preset's class may say that it has `fill_around_objects`."""
    preset = None if settings.preset == "learned" else _preset_class(settings.preset)
    return without_fill(frame, getattr(preset, "fill_around_objects", False))


def fit_recipe(frame: Frame, settings: Settings, model: RecipeMaker | None = None) -> Recipe:
    """Fit the model, or else the preset."""
    if model is not None:
        return model.recipe(frame, settings)
    if settings.preset == "learned":
        raise ValueError(
            "The learned preset needs its model: pass model=, or --model, or use the Learn widget."
        )
    return _preset_class(settings.preset)(frame, settings)


@cache
def _preset_class(name: str) -> Callable[[Frame, Settings], Recipe]:
    """Import only the preset that is used: class `Nuclei` in `presets/nuclei`, and so on."""
    return resolve_name(f"{__package__}.presets.{name}:{name.title()}")
