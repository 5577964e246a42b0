"""Settings of the Gomory-Hu segmentation."""

import warnings
from typing import ClassVar, Literal, TypeAlias

from pydantic import Field

from .base import MethodSettings
from .ncut import Weights

Preset: TypeAlias = Literal["general", "nuclei", "cells", "membranes", "mri", "paper"]
Stain: TypeAlias = Literal["none", "H&E", "H-DAB"]


class Settings(MethodSettings):
    """Settings of `segment`. The preset supplies or estimates each one left at `None`."""

    USED_BY: ClassVar[dict[str, tuple[str, ...]]] = {
        "object_size": ("general", "nuclei", "cells", "membranes", "mri"),
        "scale": ("general", "nuclei", "cells", "membranes", "mri"),
        "sigma": ("general", "nuclei", "cells", "membranes", "mri", "paper"),
        "invert": ("nuclei", "cells", "membranes", "mri"),
        "stain": ("nuclei",),
        "nuclei_channel": ("cells",),
        "weights": ("general",),
        "delta": ("paper",),
    }
    """The presets that use each of these settings. Every preset uses the other settings."""

    preset: Literal[Preset, "learned"] = Field(
        "general",
        title="What is in it",
        description="general: any grey or colour image. nuclei: fluorescent or stained nuclei. "
        "cells: whole cells from a cytoplasm or membrane stain, each with its nucleus. "
        "membranes: cells within bright or dark walls. mri: brain scans. "
        "paper: Wu and Leahy's original recipe. learned: set by giving a model.",
    )
    object_size: float | None = Field(
        None,
        gt=0,
        title="Object size",
        description="Typical diameter of an object, in pixels of the finest axis. "
        "Raising it gives fewer, larger regions.",
    )
    k: int | None = Field(
        None,
        ge=1,
        title="Regions (K)",
        description="Number of regions shown first. Raising it splits more of them.",
    )
    height: float | None = Field(
        None,
        ge=0,
        title="Height",
        description="Level of the dendrogram's line that is shown first. Raising it splits more "
        "regions. Unlike a number of regions, it carries over from image to image.",
    )
    scale: float | None = Field(
        None,
        ge=0,
        le=64,
        title="Smoothing scale",
        description="Width of the smoothing, in pixels of the finest axis. "
        "Raising it ignores more noise and fine detail.",
    )
    sigma: float | None = Field(
        None,
        gt=0,
        title="Edge contrast (sigma)",
        description="Contrast at which an edge starts to block the flow. "
        "Raising it lets more flow through weak edges, so that a border's length counts for more.",
    )
    min_size: int | None = Field(
        None,
        ge=0,
        title="Minimum size",
        description="Smallest region, in pixels or voxels. Raising it merges more fragments.",
    )
    invert: bool | None = Field(
        None,
        title="Invert",
        description="The objects or membranes are dark, as in histology or electron microscopy.",
    )
    stain: Stain | None = Field(
        None,
        title="Stain",
        description="nuclei preset: the stains of a bright-field colour image, of which "
        "haematoxylin marks the nuclei. none: take the mean of the channels.",
    )
    nuclei_channel: int | None = Field(
        None,
        ge=0,
        title="Nuclei channel",
        description="cells preset: the channel that shows the nuclei, counted from 0. "
        "Each cell then holds one nucleus.",
    )
    vertices: Literal["basins", "pixels"] | None = Field(
        None,
        title="Vertices",
        description="What the graph joins: small automatic basins (fast) or single pixels.",
    )
    order: Literal["salience", "flow"] | None = Field(
        None,
        title="Order of cuts",
        description="salience: weigh each cut's flow by the regions it parts. "
        "flow: lightest first, which is optimal but peels off specks.",
    )
    threshold: float | None = Field(
        None,
        gt=0,
        allow_inf_nan=True,
        title="Flow threshold",
        description="Vertices joined by at least this flow are never parted. "
        "Raising it keeps finer regions and takes longer.",
    )
    prior_weight: float = Field(
        1.0,
        ge=0,
        le=4,
        title="Prior weight",
        description="Trust in the boundary or probability layer. "
        "Raising it makes borders follow that layer more closely.",
    )
    weights: Weights | None = Field(
        None,
        title="Weight function",
        description="general preset: take the capacities from a weight function of normalized "
        "cuts, which compares colour (gaussian), gradient, texture or all three (combined).",
    )
    delta: float = Field(
        7.0,
        ge=0,
        title="Edge mask centre (delta)",
        description="paper preset: weight of the pixel pair itself in the edge mask. "
        "Raising it gives thinner but noisier edges.",
    )

    def uses(self, name: str) -> bool:
        """Tell whether the preset takes any notice of a setting."""
        return self.preset in self.USED_BY.get(name, (self.preset,))

    def ignored(self) -> list[str]:
        """Name the settings that ask for something which the preset does not do.

        They are valid all the same, because saved results hold them.
        """
        asked = self.model_dump(exclude_defaults=True)
        return [name for name, value in asked.items() if value is not False and not self.uses(name)]

    def warn_of_ignored(self) -> None:
        """Warn of each setting that the preset ignores."""
        for name in self.ignored():
            warnings.warn(
                f"The {self.preset} preset does not use {name}. "
                f"Leave it out, or choose a preset that does: {', '.join(self.USED_BY[name])}.",
                stacklevel=3,
            )
