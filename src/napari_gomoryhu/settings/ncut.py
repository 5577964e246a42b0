"""Settings of normalized cuts."""

from typing import Literal, TypeAlias

from pydantic import Field

from .base import MethodSettings

Weights: TypeAlias = Literal["gaussian", "gradient", "texture", "combined"]
ColorSpace: TypeAlias = Literal["ohta", "rgb", "lab", "hsv"]
Texture: TypeAlias = Literal["gabor", "lbp"]


class NcutSettings(MethodSettings):
    """Settings of `normalized_cut`. Each one left at `None` is estimated, but for `k`."""

    k: int | None = Field(
        None,
        ge=1,
        title="Regions (K)",
        description="Number of regions shown first, in place of the stopping value. "
        "Raising it splits more of them.",
    )
    stop: float | None = Field(
        None,
        gt=0,
        le=2,
        title="Stopping value",
        description="Without K, a region is split while its normalized cut is below this. "
        "Raising it gives more regions.",
    )
    weights: Weights = Field(
        "combined",
        title="Weight function",
        description="What makes two vertices similar. gaussian: colour or intensity. "
        "gradient: edge strength. texture: local pattern. combined: all three.",
    )
    color_space: ColorSpace = Field(
        "ohta",
        title="Colour space",
        description="Where the colours of a three-channel image are compared. "
        "Other images always use ohta: the mean of the channels, and how they differ from it.",
    )
    texture: Texture = Field(
        "gabor",
        title="Texture descriptor",
        description="gabor: energy of oriented waves. lbp: local binary patterns, "
        "which ignore contrast.",
    )
    sigma: float | None = Field(
        None,
        gt=0,
        title="Feature contrast (sigma)",
        description="Difference in features at which a weight falls off. "
        "Raising it gives more compact regions that follow the image less.",
    )
    radius: float | None = Field(
        None,
        ge=1,
        le=16,
        title="Spatial radius",
        description="Vertices this near are joined, in pixels of the finest axis. "
        "Raising it bridges thin gaps and takes longer.",
    )
    vertices: Literal["regions", "pixels"] = Field(
        "regions",
        title="Vertices",
        description="What the graph joins: small automatic regions (fast) or single pixels.",
    )
    split: Literal["best", "sign"] = Field(
        "best",
        title="Split",
        description="Where the eigenvector is divided. best: at the least normalized cut. "
        "sign: at zero.",
    )
    max_k: int | None = Field(
        None,
        ge=1,
        title="Finest level",
        description="Splitting goes on to this many regions, or to K if that is more. "
        "Raising it lengthens the slider and takes longer.",
    )
