"""Settings of the clustering of feature tables."""

from typing import Any, Literal

from pydantic import Field, model_validator

from .base import BaseSettings


class ClusterSettings(BaseSettings):
    """Settings of `cluster`. Each one left at `None` is estimated from the table."""

    k: int | None = Field(
        None,
        ge=1,
        title="Clusters (K)",
        description="Number of clusters shown first. Raising it splits more of them.",
    )
    neighbours: int | None = Field(
        None,
        ge=1,
        le=200,
        title="Neighbours",
        description="How many of the nearest rows each row is joined to. "
        "Raising it overlooks smaller clusters and narrower gaps.",
    )
    standardize: bool = Field(
        True,
        title="Standardize columns",
        description="Divide each column by its standard deviation, so that units do not matter. "
        "Turn it off for coordinates that share one unit.",
    )
    vertices: Literal["basins", "rows"] | None = Field(
        None,
        title="Vertices",
        description="What the cut tree joins: single rows, or the small groups round each peak "
        "of density, which is far quicker and the default above 1,000 rows.",
    )
    order: Literal["salience", "flow"] = Field(
        "salience",
        title="Order of cuts",
        description="salience: large, dense groups part first. "
        "flow: lightest first, which is optimal but peels off outliers.",
    )

    @model_validator(mode="before")
    @classmethod
    def _read_older_files(cls, values: dict[str, Any]) -> dict[str, Any]:
        """They record `slicewise`, which means nothing for a table."""
        return {name: value for name, value in values.items() if name != "slicewise"}
