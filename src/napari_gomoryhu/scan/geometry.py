"""Where a grid of pixels lies, and what its file said about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from ..arrays import Floats
from .units import short_unit

Row: TypeAlias = tuple[float, float, float, float]
Space: TypeAlias = Literal["scanner", "aligned", "talairach", "mni", "template"]


@dataclass(frozen=True)
class World:
    """How a medical image lies in the patient.

    Attributes
    ----------
    affine
        From voxel indices to right, anterior and superior (RAS), in the geometry's unit.
    axes
        The letters of the axes that the first three columns of `affine` step along.
    space
        What those coordinates refer to.
    to_scale
        False if `affine` stretches the scan to fit another, and so says nothing of its true size.
    """

    affine: tuple[Row, Row, Row, Row]
    axes: str = "XYZ"
    space: Space = "scanner"
    to_scale: bool = True

    @classmethod
    def of(cls, affine: Any, **options: Any) -> Self:
        rows: Any = tuple(map(tuple, np.asarray(affine, float).tolist()))
        return cls(rows, **options)


@dataclass(frozen=True)
class NiftiPlacement:
    """Every field of a NIfTI header that places the grid, so that labels get them unchanged."""

    pixdim: tuple[float, float, float, float, float, float, float, float]
    xyzt_units: int
    toffset: float
    qform_code: int
    sform_code: int
    srow_x: Row
    srow_y: Row
    srow_z: Row
    quatern_b: float
    quatern_c: float
    quatern_d: float
    qoffset_x: float
    qoffset_y: float
    qoffset_z: float


@dataclass(frozen=True)
class Nifti:
    version: Literal[1, 2]
    header: NiftiPlacement


@dataclass(frozen=True)
class LayerPlacement:
    """The keywords that placed a napari layer, so that a saved result reopens there."""

    scale: list[float]
    translate: list[float]
    affine: list[list[float]]


@dataclass(frozen=True)
class Source:
    """What a file said beyond the voxel size. `Source()` stands for a bare array.

    Attributes
    ----------
    name, series
        The file's name without its folder, and which of its images this is.
    inputs
        The files that were read, which no output may replace. They are never saved.
    axes
        The letters of the file's own axes, in its order, with C.
    origin
        The position of the first pixel along each axis, by letter. `world` overrules it.
    downsample
        For a coarse level of a pyramid, the finest pixels in each of its own, by letter.
    world
        The orientation in the patient, if the file states one.
    flat
        The Z axis has length 1 and only pads a plane, so sizes are areas.
    labels, ome
        The file is marked as a label image, or is an OME-TIFF.
    """

    name: str = ""
    series: int = 0
    inputs: tuple[str, ...] = ()
    axes: str = ""
    origin: Mapping[str, float] = field(default_factory=dict)
    downsample: Mapping[str, float] = field(default_factory=dict)
    world: World | None = None
    flat: bool = False
    labels: bool = False
    ome: bool = False
    nifti: Nifti | None = None
    placement: LayerPlacement | None = None

    def renamed(self, letters: Mapping[str, str]) -> Self:
        """Give the axes other letters, as from old to new."""
        table = str.maketrans(dict(letters))
        return replace(
            self,
            axes=self.axes.translate(table),
            origin={axis.translate(table): at for axis, at in self.origin.items()},
            downsample={axis.translate(table): n for axis, n in self.downsample.items()},
            world=self.world and replace(self.world, axes=self.world.axes.translate(table)),
        )


@dataclass(frozen=True)
class Geometry:
    """Where a grid of pixels lies. It has no channel axis, so labels share it with their image.

    Attributes
    ----------
    axes
        One of the letters T, Z, Y, X for each axis, in array order.
    steps
        The step along each axis. Time is in seconds.
    unit
        The unit of the spatial steps, or `None` if they are not calibrated.
    source
        Whatever else a file or layer needs to put labels back in place.
    """

    axes: str
    steps: tuple[float, ...]
    unit: str | None = None
    source: Source = field(default_factory=Source)

    def __post_init__(self) -> None:
        # Tables and writers know each unit by one spelling.
        object.__setattr__(self, "unit", short_unit(self.unit))

    @property
    def spacing(self) -> tuple[float, ...]:
        """The voxel size: the steps without that of time, as the `spacing` keyword takes them."""
        return tuple(step for axis, step in self.step_along.items() if axis != "T")

    @property
    def step_along(self) -> dict[str, float]:
        """The steps by letter."""
        return dict(zip(self.axes, self.steps, strict=True))

    @property
    def letter_order(self) -> list[int]:
        """The axes sorted as T, Z, Y, X. Methods work so, whichever way the array is stored."""
        return sorted(range(len(self.axes)), key=lambda axis: "TZYX".index(self.axes[axis]))

    @property
    def origin(self) -> Floats:
        """The position of the first pixel along each axis: 0 unless the file states it."""
        return np.array([self.source.origin.get(axis, 0.0) for axis in self.axes])

    @property
    def spatial_steps(self) -> list[float]:
        """The steps that a size is the product of: two for areas, three for volumes."""
        idle = "TZ" if self.source.flat else "T"
        return [step for axis, step in self.step_along.items() if axis not in idle]

    @property
    def pixel_size(self) -> float:
        """One pixel's area or volume. Shear, as from a tilted CT gantry, makes it smaller."""
        world, squareness = self.source.world, 1.0
        if world and world.to_scale and len(self.spatial_steps) == 3:
            edges = np.array(world.affine)[:3, :3]
            if volume := abs(np.linalg.det(edges)):
                squareness = round(volume / np.linalg.norm(edges, axis=0).prod(), 6)
        return float(np.prod(self.spatial_steps) * squareness)

    @property
    def affine_axes(self) -> str:
        """The letters of the axes that the first three columns of `affine` step along."""
        return self.source.world.axes if self.source.world else "XYZ"

    @property
    def affine(self) -> Floats:
        """The 4 x 4 affine of `source.world`, or else that of the steps and any stated origin.

        A voxel size that was given in place of the file's own stretches it to fit.
        """
        if not (world := self.source.world):
            affine = np.diag([*(self.step_along.get(axis, 1.0) for axis in "XYZ"), 1.0])
            affine[:3, 3] = [self.source.origin.get(a, 0) if a in self.axes else 0 for a in "XYZ"]
            return affine
        affine = np.array(world.affine)
        for axis, edge in zip(world.axes, affine.T[:3], strict=False):
            if world.to_scale and axis in self.axes.replace("T", "") and edge.any():
                edge *= round(self.step_along[axis] / np.linalg.norm(edge), 6)
        return affine

    @property
    def world_matrix(self) -> Floats:
        """The matrix, of shape `(3, ndim + 1)`, from pixel indices to x, y and z.

        If `source.world` is known, those point right, anterior and superior. Otherwise they run
        along the axes X, Y and Z, from any stated origin.
        """
        *edges, corner = self.affine[:3].T
        along = dict(zip(self.affine_axes, edges, strict=False)) | {"T": np.zeros(3)}
        return np.column_stack([*(along.get(axis, np.zeros(3)) for axis in self.axes), corner])

    def world_from(self, corner: Sequence[int]) -> World | None:
        """Return how a crop that starts at some pixel lies in the patient, if that is known."""
        if not (world := self.source.world):
            return None
        affine = self.affine
        affine[:3, 3] = self.to_world(corner)
        return World.of(affine, axes=world.axes, space=world.space, to_scale=world.to_scale)

    def to_world(self, points: Any) -> Floats:
        """Turn pixel indices, of shape `(..., ndim)`, into the x, y and z of `world_matrix`."""
        matrix = self.world_matrix
        return np.asarray(points) @ matrix[:, :-1].T + matrix[:, -1]
