"""Refuse at once what cannot fit in memory."""

import psutil

# Asking the system takes longer than a small job does.
_ALWAYS_FITS = 2**26


def available_memory() -> int:
    """Return the bytes that a job can take without swapping."""
    return int(psutil.virtual_memory().available)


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
