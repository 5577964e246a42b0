"""The strips or tiles of a TIFF file as a Zarr array, so that any part can be read alone."""

from contextlib import closing
from pathlib import Path
from typing import Any

import tifffile
import zarr
from zarr.storage import WrapperStore


class Chunked:
    """Keeps the file's directory of chunks, which is slow to read, but not the file, open."""

    def __init__(self, path: Path, series: int) -> None:
        self._store: Any = tifffile.imread(path, series=series, level=0, aszarr=True)
        self._array: Any = zarr.open(_WholeChunks(self._store), mode="r")

    def __getitem__(self, window: Any) -> Any:
        with closing(self._store):  # it opens the file again for the next chunk
            return self._array[window]


class _WholeChunks(WrapperStore[Any]):
    """Zarr 3.5 asks for a range of a chunk's bytes, which tifffile's store refuses."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        chunk = await super().get(key, prototype)
        if chunk is None or byte_range is None:
            return chunk
        return chunk[byte_range.start : byte_range.end]
