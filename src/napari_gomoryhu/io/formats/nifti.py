"""NIfTI 1 and 2. The axes X, Y and Z are the file's first three, whichever way they point."""

import gzip
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from ...arrays import Array
from ...limits import require_memory
from ...scan import Geometry, Source
from ...scan.axes import UNNAMED
from ...scan.geometry import Nifti, NiftiPlacement, Space, World
from ...scan.units import METRES
from .stored import Stored, affine_in, in_memory, step

_SPACES: dict[int, Space] = {2: "aligned", 3: "talairach", 4: "mni", 5: "template"}
_LENGTH_UNITS = {1: "m", 3: "um"}
_TIME_UNITS = {16: 1e-3, 24: 1e-6}
_SCANNER, _ALIGNED = 1, 2
_LABEL_INTENT = 1002
_NIFTI1_LENGTH = 2**15 - 1


def read(path: Path, series: int, lazy: bool | None) -> Stored:
    image, pixels = _load(path)
    header, affine = image.header, image.affine
    if not np.isfinite(affine).all():
        raise ValueError("its affine is not finite")
    axes = ("XYZTC" + UNNAMED * 2)[: pixels.ndim]
    if pixels.dtype.names:
        pixels, axes = structured_to_unstructured(pixels)[..., :3], axes + "C"
    sizes, world = _sizes_and_world(header, affine)
    steps = {axis: step(size, None, None) for axis, size in zip("XYZ", sizes, strict=True)}
    # In NIfTI 2 this field is wider, and some programs leave rubbish in the rest of it.
    units = header["xyzt_units"] = int(header["xyzt_units"]) & 0xFF
    steps["T"] = step(header["pixdim"][4] * _TIME_UNITS.get(units & 56, 1), None, None)
    nifti = Nifti(2 if isinstance(image, nibabel.Nifti2Image) else 1, _placement(header))
    # Files that state no unit are in millimetres by convention.
    unit = _LENGTH_UNITS.get(units & 7, "mm")
    source = Source(nifti=nifti, world=world, labels=int(header["intent_code"]) == _LABEL_INTENT)
    return Stored(np.ascontiguousarray(pixels), axes, steps, unit, source)


def write(path: Path, labels: Any, geometry: Geometry) -> None:
    """Write with the source's own placement, or else with its geometry's affine."""
    if nifti := geometry.source.nifti:
        axes = geometry.source.axes.rstrip("C")
    else:
        axes = "".join(dict.fromkeys(geometry.affine_axes + geometry.axes))
        axes = axes[: max(2, *(axes.index(axis) + 1 for axis in geometry.axes))]
    labels = in_memory(labels, geometry, axes, "NIfTI")
    second = max(labels.shape) > _NIFTI1_LENGTH or (nifti and nifti.version == 2)
    image: Any = (nibabel.Nifti2Image if second else nibabel.Nifti1Image)(labels, None)
    if nifti:
        for name, value in asdict(nifti.header).items():
            image.header[name] = value
    else:
        _place_by_affine(image, geometry)
    image.header.set_intent(_LABEL_INTENT)
    with _open(path, "wb") as stream:
        image.to_stream(stream)


def _sizes_and_world(header: Any, affine: Array) -> tuple[Array, World]:
    """An sform may stretch the head to fit a template. Then `pixdim` has the true voxel size."""
    sform, qform = int(header["sform_code"]), int(header["qform_code"])
    sizes, stated = nibabel.affines.voxel_sizes(affine), header["pixdim"][1:4]
    resized = (stated > 0).all() and not np.allclose(sizes, stated, rtol=1e-3)
    moved = qform == _SCANNER or (qform > 0 and resized)  # the qform is the scan as it was taken
    registered = sform > _ALIGNED or (sform == _ALIGNED and moved)
    edges = affine[:3, :3] / np.where(stated > 0, stated, np.maximum(sizes, 1e-30))
    rigid = np.allclose(edges.T @ edges, np.eye(3), atol=1e-3)
    to_scale = rigid or not registered
    world = World.of(affine, space=_SPACES.get(sform or qform, "scanner"), to_scale=to_scale)
    return sizes if to_scale else stated, world


def _placement(header: Any) -> NiftiPlacement:
    values = (np.nan_to_num(header[each.name]).tolist() for each in fields(NiftiPlacement))
    entries: list[Any] = [tuple(x) if isinstance(x, list) else x for x in values]
    return NiftiPlacement(*entries)


def _place_by_affine(image: Any, geometry: Geometry) -> None:
    stated = unit = geometry.unit or ""
    if unit not in ("", "m", "mm", "um"):
        stated = "mm" if METRES.get(unit, 0) > 1e-3 else "um"
    affine = affine_in(geometry, stated or None)
    code = "scanner" if geometry.source.world else "aligned"
    image.set_qform(affine, code)
    image.set_sform(affine, code)
    image.header["pixdim"][4] = geometry.step_along.get("T", 1)
    image.header.set_xyzt_units({"m": "meter", "mm": "mm", "um": "micron"}.get(stated), "sec")


def _open(path: Path, mode: str) -> Any:
    """Given the name itself, nibabel would look for `a.nii` in place of `a.Nii`."""
    if path.suffix.lower() == ".gz":
        return gzip.GzipFile(path, mode, compresslevel=1, mtime=0)
    return path.open(mode)


def _load(path: Path) -> tuple[Any, Array]:
    """Read to the end: nibabel stops short of the checksum, and would return corrupt voxels."""
    with _quiet(), _open(path, "rb") as stream:
        start = stream.read(nibabel.Nifti2Header.sizeof_hdr)
        second = nibabel.Nifti2Header.may_contain_header(start)
        if not (second or nibabel.Nifti1Header.may_contain_header(start)):
            raise ValueError("it has no NIfTI header")
        kind: Any = nibabel.Nifti2Image if second else nibabel.Nifti1Image
        stream.seek(0)
        image = kind.from_file_map(kind.make_file_map({"image": stream}), mmap=False)
        data = image.dataobj
        scaled = (data.slope, data.inter) != (1, 0)
        size = math.prod(image.shape) * (8 if scaled else data.dtype.itemsize)
        require_memory(2 * size, f"An image of shape {image.shape}")
        voxels = np.asarray(data)
        while stream.read(2**20):
            pass
    return image, voxels


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep nibabel from printing each fault of a header before it raises the worst."""
    logger = nibabel.imageglobals.logger
    before, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = before
