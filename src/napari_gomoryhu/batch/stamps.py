"""Tell whether a finished image would come out the same if it were done again."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import EXPECTED
from ..io.formats.stored import slab_starts
from ..scan import Scan
from .records import Record, digest
from .task import Task

# A larger image is not read a second time, so it is known only by its files' sizes and times.
_MOST_HASHED_BYTES = 2**32


def file_times(name: str) -> list[tuple[str, int, int]]:
    """List the name, size and time of a file, or of each file in a folder."""
    path = Path(name)
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    found = ((file.name, file.stat()) for file in files if file.is_file())
    return [(name, stat.st_size, stat.st_mtime_ns) for name, stat in found]


def stamp_of(task: Task, times: Callable[[str], Any]) -> str:
    """Hash a task without reading its files. Paths are left out, so that a folder may be moved."""
    return digest([_request(task), list(map(times, task.inputs))])


def content_of(task: Task, scan: Scan) -> str:
    """Hash a task with the pixels and maps that it read, or return "" if they are too large."""
    if scan.all_channels.nbytes > _MOST_HASHED_BYTES:
        return ""
    geometry, arrays = scan.geometry, [scan.all_channels, *scan.maps.values()]
    grid = scan.lengths, geometry.steps, geometry.unit, geometry.affine.tolist()
    content = hashlib.sha256(digest([_request(task), grid, scan.channel_names]).encode())
    if task.analysis.model:
        content.update(Path(task.analysis.model).read_bytes())
    for values in arrays:
        starts = slab_starts(values)
        for start in starts:
            content.update(np.ascontiguousarray(values[start : start + starts.step]).data)
    return content.hexdigest()


def is_unchanged(record: Record, task: Task, stamp: str) -> bool:
    """Copying a folder changes its files' times, so if only those differ, read the image."""
    if record.stamp != stamp and record.content and _request(record.task) == _request(task):
        with suppress(*EXPECTED):
            return content_of(task, task.read_with_maps()) == record.content
    return record.stamp == stamp


def _request(task: Task) -> str:
    analysis = asdict(task.analysis) | {"model": bool(task.analysis.model)}
    return digest([analysis, task.series, list(task.maps)])
