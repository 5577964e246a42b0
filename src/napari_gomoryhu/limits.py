"""Refuse at once what cannot fit in memory."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

FEWER_VERTICES = "Lower the flow threshold, raise the smoothing scale, or crop the image"

# Asking the system takes longer than a small job does.
_ALWAYS_FITS = 2**26

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For each controller, unnamed in version 2: the file of its cap, and its count of what is in use.
_GROUP_MEMORY = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def available_memory() -> int:
    """Return the bytes that a job can take without swapping or being killed."""
    rooms = [psutil.virtual_memory().available, *_room_in_groups(), *_room_in_address_space()]
    return max(int(min(rooms)), 0)


def fits_in_memory(needed: float) -> bool:
    return needed <= _ALWAYS_FITS or needed <= available_memory()


def require_memory(needed: float, job: str, advice: str = "Crop or downsample the input") -> None:
    """Raise `MemoryError`, saying what would fit, unless `needed` bytes are free."""
    if not fits_in_memory(needed):
        free = available_memory()
        raise MemoryError(
            f"{job} needs about {needed / 1e9:.1f} GB, but {free / 1e9:.1f} GB is free. "
            f"{advice}: about {100 * free / needed:.2g}% of it would fit."
        )


def _room_in_groups() -> Iterator[int]:
    """Containers and job schedulers cap a Linux control group, of which psutil knows nothing."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller not in _GROUP_MEMORY:
            continue
        cap, in_use = _GROUP_MEMORY[controller]
        own = Path(group.lstrip("/"))
        for folder in (_GROUPS / controller / part for part in (own, *own.parents)):
            with suppress(OSError, ValueError):  # hidden from a container, or capped at "max"
                counts = (folder / "memory.stat").read_text().split()
                yield int((folder / cap).read_text()) - int(counts[counts.index(in_use) + 1])


def _room_in_address_space() -> Iterator[int]:
    """Past `ulimit -v`, PyMaxflow would end the process."""
    if psutil.LINUX:
        process = psutil.Process()
        cap, _ = process.rlimit(psutil.RLIMIT_AS)
        if cap != psutil.RLIM_INFINITY:
            yield cap - process.memory_info().vms
