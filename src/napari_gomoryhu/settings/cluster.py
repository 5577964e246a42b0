"""Settings of the clustering of feature tables."""

from typing import Literal

from pydantic import Field

from .base import MethodSettings


class ClusterSettings(MethodSettings):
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
        "of density, which is far quicker and the default for large tables.",
    )
    order: Literal["salience", "flow"] = Field(
        "salience",
        title="Order of cuts",
        description="salience: large, dense groups part first. "
        "flow: lightest first, which is optimal but peels off outliers.",
    )
