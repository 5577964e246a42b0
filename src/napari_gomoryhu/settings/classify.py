"""Settings of the classification into intensity classes."""

from pydantic import Field

from .base import MethodSettings


class ClassifySettings(MethodSettings):
    """Settings of `classify`. Each one left at `None` is estimated."""

    classes: int = Field(
        3,
        ge=2,
        le=16,
        title="Classes",
        description="Number of intensity classes. A masked T1 brain has three: fluid, grey matter "
        "and white matter. Raising it tells finer shades apart.",
    )
    potential: float | None = Field(
        None,
        ge=0,
        le=1e6,
        title="Potts potential",
        description="Cost of two neighbours in different classes. "
        "Raising it gives smoother classes and removes thin structures.",
    )
    bias_degree: int = Field(
        3,
        ge=0,
        le=5,
        title="Bias field degree",
        description="Degree of the polynomial that models uneven brightness; 0 turns it off. "
        "Raising it follows faster changes, and may absorb real contrast.",
    )
    noise: float | None = Field(
        None,
        ge=0,
        le=10,
        title="Noise level",
        description="Noise to remove first, as a fraction of the intensity range. Raising it "
        "averages across stronger edges. 0 removes none, and the potential then ignores edges.",
    )
    partial_volume: bool = Field(
        True,
        title="Partial volumes",
        description="Expect pixels that mix two classes, and give each to its larger share.",
    )
