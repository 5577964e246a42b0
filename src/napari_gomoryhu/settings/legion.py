"""Settings of G-LEGION."""

from typing import Literal, TypeAlias

from pydantic import Field

from .base import MethodSettings

Neighbourhood: TypeAlias = Literal[4, 8, 24, 6, 26, 124]


class LegionSettings(MethodSettings):
    """Settings of `legion`. Each one left at `None` is estimated from the image."""

    leniency: float = Field(
        1.0,
        gt=0,
        le=1000,
        title="Leniency",
        description="Multiplies both tolerances, estimated or given. "
        "Raising it merges regions and leaves less background.",
    )
    dark_tolerance: float | None = Field(
        None,
        ge=0,
        le=1000,
        title="Dark tolerance",
        description="How much the darkest neighbours may differ, as a share of the intensity "
        "range. Raising it merges dark regions, and lets objects leak through dim rims.",
    )
    bright_tolerance: float | None = Field(
        None,
        ge=0,
        le=1000,
        title="Bright tolerance",
        description="How much the brightest neighbours may differ, as a share of the intensity "
        "range. Raising it merges bright regions.",
    )
    power: int = Field(
        1,
        ge=1,
        le=3,
        title="Tolerance power",
        description="The tolerance goes from dark to bright with this power of the intensity. "
        "Raising it keeps the middle intensities nearer the dark tolerance.",
    )
    recruiting: Neighbourhood = Field(
        4,
        title="Recruiting neighbours",
        description="Where a region grows: 4, 8 or 24 in 2D, which are 6, 26 or 124 in 3D. "
        "Raising it bridges noise, but also thin borders.",
    )
    potential: Neighbourhood = Field(
        8,
        title="Potential neighbours",
        description="Those counted to find leaders: 4, 8 or 24 in 2D, which are 6, 26 or 124 in "
        "3D. Raising it asks for a wider even patch.",
    )
    leader_threshold: int | None = Field(
        None,
        ge=0,
        title="Leader threshold",
        description="A leader has more similar potential neighbours than this. "
        "Raising it moves small and noisy regions into the background.",
    )
    scale: float | None = Field(
        None,
        ge=0,
        le=64,
        title="Smoothing scale",
        description="Width of the smoothing, in pixels of the finest axis: 1 for a noisy image "
        "and otherwise 0, unless you say. Raising it ignores more noise and fine detail.",
    )
