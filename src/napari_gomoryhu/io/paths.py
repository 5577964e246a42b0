"""Reading that fails in one clear line, and writing that never leaves half a file."""

import os
import re
import shutil
import socket
import time
import uuid
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:  # the command lists its options without importing NumPy
    from ..scan import Source

PathLike: TypeAlias = str | os.PathLike[str]

_ZARR_MARKS = ("zarr.json", ".zgroup", ".zarray")
# Only its owner can enter a draft's folder. With 0o700, as from `mkdtemp`, Windows would also make
# the finished file private, even in a folder that a lab shares.
_DRAFT_MODE = 0o740
_HOST = f"{zlib.crc32(socket.gethostname().encode()):08x}"
_PREVIOUS = ".previous"
_ABANDONED_SECONDS = 24 * 3600
# A folder of more files is searched for drafts only once, or a batch's time would grow squared.
_CROWD = 500
_CROWDED: set[Path] = set()


class UnclearFileError(ValueError):
    """The file is sound, but cannot be read without a choice or a newer release."""


def suffix_of(path: PathLike) -> str:
    """Return the lower-case suffix, counting `.nii.gz` as one.

    An image inside a Zarr store, such as `plate.zarr/A/1/0`, is a `.zarr` whatever its name.
    """
    if zarr_metadata(path):
        return ".zarr"
    name = Path(path).name.lower()
    return ".nii.gz" if name.endswith(".nii.gz") else Path(name).suffix


def stem_of(path: PathLike) -> str:
    """Return the name without its suffix, nor the `.ome` before it."""
    return re.sub(rf"(?i)(\.ome)?{re.escape(suffix_of(path))}\Z", "", Path(path).name)


def is_output(path: PathLike) -> bool:
    """Tell whether an image is named as a batch names what it writes."""
    return stem_of(path).endswith((".labels", ".overlay"))


def resolved(path: PathLike) -> Path:
    """Follow links. Before Python 3.13, `Path.resolve` raises a `RuntimeError` on a loop."""
    return Path(os.path.realpath(path))


def inputs_of(source: "Source", output: PathLike) -> list[Path]:
    """List the files of a `Geometry.source` that an output must spare.

    A loaded result knows its image only by name, so that is spared in any folder.
    """
    return [Path(output).parent / name for name in source.inputs]


def stores_behind(values: Any) -> list[Path]:
    """List the local Zarr arrays that a Zarr or Dask array reads from, whoever opened it.

    If one were replaced, it would from then on read as zeros, with no error.
    """
    sources = [values]
    for layer in values.dask.layers.values() if hasattr(values, "dask") else ():
        # Dask keeps its source as a value of a plain layer, or inlines it as an argument.
        sources += layer.values() if layer.is_materialized() else ()
        sources += [argument for argument, _ in getattr(layer, "indices", ())]
    arrays = [x for x in (getattr(x, "value", x) for x in sources) if hasattr(x, "store_path")]
    roots = (getattr(x.store, "root", None) or getattr(x.store, "path", None) for x in arrays)
    return [Path(root, x.path) for root, x in zip(roots, arrays, strict=True) if root]


def require_suffix(path: PathLike, known: Collection[str], kind: str) -> str:
    """Return the path's suffix, which must be one of `known`."""
    if (suffix := suffix_of(path)) not in known:
        raise ValueError(f"{path}: the name of {kind} must end in one of {', '.join(known)}.")
    return suffix


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Name the file in whatever goes wrong: decoders raise errors of every type on damage."""
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file.")
    try:
        yield
    except (PermissionError, IsADirectoryError) as error:
        raise type(error)(f"{path}: {error.strerror}.") from error
    except (UnclearFileError, MemoryError) as error:
        same = MemoryError if isinstance(error, MemoryError) else UnclearFileError
        raise same(f"{path}: {error}") from error
    except Exception as error:
        detail = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise ValueError(f"{path}: damaged, or not {kind} ({detail}).") from error


def require_writable(path: PathLike, overwrite: bool, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse to touch an input under any name, or to replace a file unasked."""
    target = resolved(path)
    for source in map(resolved, inputs):
        nested = target in source.parents or (source in target.parents and zarr_metadata(source))
        if source.exists() and (nested or (target.exists() and target.samefile(source))):
            raise FileExistsError(f"{path}: that would overwrite an input. Choose another name.")
    if target.is_dir() and not zarr_metadata(target):
        raise IsADirectoryError(f"{path}: a folder of that name exists. Choose another name.")
    if target.exists() and not overwrite:
        raise FileExistsError(f"{path}: exists already. Choose another name, or ask to overwrite.")
    folder = next(filter(Path.exists, target.parents), target.parent)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise PermissionError(f"{path}: cannot be written, as {folder} is no writable folder.")


@contextmanager
def writing(path: PathLike, overwrite: bool, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a draft path for a file or folder, which takes the place of `path` on success.

    The draft has the same name, in a hidden folder beside it, because formats are chosen by name
    and some record it.
    """
    target = resolved(path)
    _clear_abandoned_drafts(target.parent)
    require_writable(path, overwrite, inputs)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        folder = target.with_name(f".partial-{_HOST}-{os.getpid()}-{uuid.uuid4().hex[:12]}")
        folder.mkdir(_DRAFT_MODE)
        try:
            draft = folder / Path(path).name
            yield draft
            require_writable(path, overwrite)  # it may have appeared meanwhile
            _move(draft, target)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    except OSError as error:
        if str(error).startswith(f"{path}: "):
            raise
        raise type(error)(f"{path}: cannot be written ({error.strerror or error}).") from error


def zarr_metadata(path: PathLike) -> Path | None:
    """Return the file that marks a folder as a Zarr array or group."""
    marks = (Path(path, name) for name in _ZARR_MARKS)
    return next((mark for mark in marks if os.access(mark, os.F_OK)), None)


def _clear_abandoned_drafts(folder: Path) -> None:
    """Remove what killed programs left, and put back an output that one was just replacing."""
    if folder in _CROWDED or not os.access(folder, os.R_OK) or not folder.is_dir():
        return
    names = os.listdir(folder)  # noqa: PTH208, as a Path for each entry takes ten times as long
    if len(names) > _CROWD:
        _CROWDED.add(folder)
    for drafts in (folder / name for name in names if name.startswith(".partial-")):
        with suppress(OSError):  # another program's sweep came first, or it is another user's
            if _is_abandoned(drafts):
                for previous in drafts.glob(f"{_PREVIOUS}/*"):
                    if not (folder / previous.name).exists():
                        previous.replace(folder / previous.name)
                shutil.rmtree(drafts)


def _is_abandoned(drafts: Path) -> bool:
    """A draft is abandoned once its process ends or, if made on another machine, after a day."""
    import psutil

    if not (name := re.fullmatch(r"\.partial-(?:(\w{8})-(\d+)-)?[0-9a-f]{12}", drafts.name)):
        return False
    if name[1] == _HOST:
        return not psutil.pid_exists(int(name[2]))
    touched = max(path.lstat().st_mtime for path in (drafts, *drafts.rglob("*")))
    return time.time() - touched > _ABANDONED_SECONDS


def _move(draft: Path, target: Path) -> None:
    if draft.is_file():
        with draft.open("rb+") as stream:
            os.fsync(stream.fileno())
    if target.exists() and draft.is_dir() == target.is_dir():
        shutil.copymode(target, draft)  # a private file stays private
    if not (target.exists() and (draft.is_dir() or target.is_dir())):
        draft.replace(target)
        return
    # No system replaces a full folder in one step.
    draft.with_name(_PREVIOUS).mkdir()
    previous = target.replace(draft.with_name(_PREVIOUS) / target.name)
    try:
        draft.replace(target)
    except BaseException:
        previous.replace(target)
        raise
