"""Settings of the textbook methods that the others are compared with."""

from pydantic import Field

from .base import MethodSettings


class OtsuSettings(MethodSettings):
    """Settings of `otsu`."""

    classes: int | None = Field(
        None,
        ge=1,
        le=64,
        title="Classes",
        description="Number of intensity classes: two unless you say otherwise. "
        "Raising it divides the intensities more finely.",
    )


class CMeansSettings(OtsuSettings):
    """Settings of `fuzzy_cmeans`."""

    fuzziness: float = Field(
        2.0,
        gt=1,
        le=10,
        title="Fuzziness",
        description="The exponent on the memberships. Near 1 the method is k-means. "
        "Raising it lets each pixel pull on every class.",
    )


class MarrHildrethSettings(MethodSettings):
    """Settings of `marr_hildreth`."""

    scale: float = Field(
        3.0,
        ge=0,
        le=64,
        title="Smoothing scale",
        description="Width of the Gaussian, in pixels of the finest axis. "
        "Raising it gives fewer, rounder regions.",
    )
