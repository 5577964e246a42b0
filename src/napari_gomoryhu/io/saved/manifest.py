"""The JSON part of a `.gomoryhu` file. Validating it here spares every later reader."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    model_validator,
)

from ...scan import Geometry, Scan, Source

FORMAT = "napari-gomoryhu segmentation"


class _Finite(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class ChunkedGrid(_Finite):
    """How an array on the image's grid is cut into chunks."""

    dtype: str = Field(pattern=r"^(bool|(u?int|float)\d+)$")
    chunks: list[Annotated[list[NonNegativeInt], Field(min_length=1)]]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(sum, self.chunks))


class Manifest(_Finite):
    """All but the arrays. `image` is `None` if that was too large to embed."""

    method: str
    settings: dict[str, Any]
    axes: str = Field(pattern="^[TZYX]{1,4}$")
    spacing: list[PositiveFloat]
    unit: str | None
    source: Source
    channel_names: tuple[str, ...] = ()
    channel_count: PositiveInt | None = None
    channel: NonNegativeInt | None = None
    default_k: NonNegativeInt
    node: ChunkedGrid
    image: ChunkedGrid | None
    maps: dict[str, ChunkedGrid]
    edits: list[str]
    has_tree: bool
    has_nuclear: bool = False
    notes: list[str]

    def scan(self, pixels: Any, maps: dict[str, Any]) -> Scan:
        """Undo `scan_entries`. The image's file is now known only by its name."""
        name = Path(self.source.name).name
        source = replace(self.source, inputs=(name,) if name else ())
        whole = Scan(pixels, Geometry(self.axes, tuple(self.spacing), self.unit, source), maps)
        return Scan.of(whole, channel=self.channel, channel_names=self.channel_names)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        shape, named = self.node.shape, (self.source.axes or self.axes).replace("C", "")
        if not (len(shape) == len(self.spacing) == len(self.axes) == len(set(self.axes))):
            raise ValueError("the axes do not match the grid")
        if sorted(named) != sorted(self.axes) or (self.source.nifti and not self.source.axes):
            raise ValueError("the axes do not match the source's")
        header = self.source.nifti and self.source.nifti.header
        codes = (header.xyzt_units, header.qform_code, header.sform_code) if header else ()
        if not all(0 <= code < 256 for code in codes):
            raise ValueError("a NIfTI code is out of range")
        shapes = {layout.shape for layout in self.maps.values()}
        shapes |= {self.image.shape[:-1]} if self.image else set()
        if shapes - {shape} or 0 in shape or self.node.dtype != "int32":
            raise ValueError("the grids do not match")
        return self


def scan_entries(scan: Scan) -> dict[str, Any]:
    """Return what a manifest says of a scan, whose `all_channels` are the image to save.

    The folders of its inputs are left out: they may name a patient.
    """
    geometry = scan.geometry
    return {
        "axes": geometry.axes,
        "spacing": list(map(float, geometry.steps)),
        "unit": geometry.unit,
        "source": TypeAdapter(Source).dump_python(geometry.source, mode="json", exclude={"inputs"}),
        "channel_names": scan.channel_names,
        "channel_count": scan.all_channels.shape[-1],
        "channel": scan.channel,
    }
