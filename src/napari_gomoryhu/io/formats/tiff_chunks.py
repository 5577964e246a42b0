"""The strips or tiles of a TIFF file as a Zarr array, so that any part can be read alone."""

from pathlib import Path
from typing import Any

import tifffile
import zarr
from zarr.storage import WrapperStore


def open_chunked(path: Path, series: int) -> Any:
    store: Any = tifffile.imread(path, series=series, level=0, aszarr=True)
    return zarr.open(_WholeChunks(store), mode="r")


class _WholeChunks(WrapperStore[Any]):
    """Zarr 3.5 asks for a range of a chunk's bytes, which tifffile's store refuses."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        chunk = await super().get(key, prototype)
        if chunk is None or byte_range is None:
            return chunk
        return chunk[byte_range.start : byte_range.end]
