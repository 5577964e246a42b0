"""The surfaces of a volume's regions as OBJ, PLY or STL, in physical coordinates."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from scipy import ndimage

from ...arrays import Floats, Ints
from ...limits import require_memory
from ...measurement.label import numbered
from ...measurement.meshes import mesh
from ...scan import Geometry
from ..formats.stored import arranged

_PLY_HEADER = """ply
format binary_little_endian 1.0
comment {}
element vertex {}
property float x
property float y
property float z
element face {}
property list uchar int vertex_indices
property int label
end_header
"""
_PLY_FACE = np.dtype([("count", "u1"), ("corners", "<i4", 3), ("label", "<i4")])
_STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


class _Mesh(NamedTuple):
    label: int
    points: Floats
    faces: Ints
    time: int


def write_surfaces(path: Path, labels: Any, geometry: Geometry) -> None:
    """Write one closed surface for each region, with outward normals."""
    write = {".obj": _write_obj, ".ply": _write_ply, ".stl": _write_stl}[path.suffix.lower()]
    # 3D Slicer reads this tag. It takes the axes of an image without an orientation for LPS.
    space = "RAS" if geometry.source.world else "LPS"
    with path.open("wb") as stream:
        write(stream, list(_surfaces(labels, geometry)), f"napari-gomoryhu SPACE={space}")


def _surfaces(labels: Any, geometry: Geometry) -> Iterator[_Mesh]:
    matrix = geometry.world_matrix[:, [*map(geometry.axes.index, "ZYX"), -1]]
    mirrored = np.linalg.det(matrix[:, :3]) < 0
    for time, frame in enumerate(arranged(labels, geometry.axes, "TZYX")):
        require_memory(24.0 * frame.size, f"Meshing a volume of shape {frame.shape}")
        volume = np.ascontiguousarray(frame)
        names, place = numbered(volume)  # SciPy lists a box for every number up to the largest
        for label, box in zip(names.tolist(), ndimage.find_objects(place + 1), strict=True):
            points, faces = mesh(volume, label, box)
            points = points @ matrix[:, :3].T + matrix[:, 3]
            yield _Mesh(label, points, faces[:, ::-1] if mirrored else faces, time)


def _write_obj(stream: IO[bytes], surfaces: Sequence[_Mesh], title: str) -> None:
    stream.write(f"# {title}\n".encode())
    first, repeats = 1, len({surface.label for surface in surfaces}) < len(surfaces)
    for label, points, faces, time in surfaces:
        stream.write(b"o label_%d%s\n" % (label, b"@%d" % time if repeats else b""))
        stream.write(b"v %.7g %.7g %.7g\n" * len(points) % tuple(points.ravel().tolist()))
        stream.write(b"f %d %d %d\n" * len(faces) % tuple((faces + first).ravel().tolist()))
        first += len(points)


def _write_ply(stream: IO[bytes], surfaces: Sequence[_Mesh], title: str) -> None:
    firsts = np.cumsum([0, *(len(surface.points) for surface in surfaces)])
    stream.write(_PLY_HEADER.format(title, firsts[-1], _face_count(surfaces)).encode())
    for surface in surfaces:
        stream.write(surface.points.astype("<f4").tobytes())
    for first, (label, _, faces, _) in zip(firsts, surfaces, strict=False):
        rows = np.empty(len(faces), _PLY_FACE)
        rows["count"], rows["corners"], rows["label"] = 3, faces + first, label
        stream.write(rows.tobytes())


def _write_stl(stream: IO[bytes], surfaces: Sequence[_Mesh], title: str) -> None:
    stream.write(title.encode().ljust(80) + _face_count(surfaces).to_bytes(4, "little"))
    for _, points, faces, _ in surfaces:
        corners, rows = points[faces], np.zeros(len(faces), _STL_FACE)
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        lengths = np.linalg.norm(normals, axis=1, keepdims=True)
        rows["normal"], rows["corners"] = normals / np.where(lengths > 0, lengths, 1), corners
        stream.write(rows.tobytes())


def _face_count(surfaces: Sequence[_Mesh]) -> int:
    return sum(len(surface.faces) for surface in surfaces)
