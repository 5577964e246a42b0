"""What a batch remembers of each image, so that it can resume, and update its tables.

The record is written before an image's outputs and again after them. So a rerun knows which files
are its own and which are finished, however the last run ended.
"""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter

from ..io.kinds import RESULT_SUFFIX
from ..io.paths import writing
from .task import Task

SUMMARY = Path("summary")
RECORDS = SUMMARY / "records"


@dataclass(frozen=True)
class Record:
    """The state of one task in an output folder.

    Attributes
    ----------
    task
        Its `outputs` are those that this batch has written, or is about to.
    stamp, content
        Hashes of the analysis: with the inputs' sizes and times, and with their pixels.
    asked
        The outputs that the latest run asked for, so that a failed task can be tried again.
    due
        The outputs that are still to be written, over whatever is there.
    row
        The image's columns in the table of images. Empty until it is finished.
    table_bytes
        The size of the file that holds its rows of objects, to notice if that is cut short.
    saved
        A hash of the saved result that `row` was measured on.
    corrected
        Whether that result was changed after the batch made it.
    left_out
        Whether the tables omit it, since its file is gone. All is as before if that comes back.
    """

    task: Task
    stamp: str
    content: str = ""
    asked: list[str] = field(default_factory=list)
    due: list[str] = field(default_factory=list)
    row: dict[str, Any] = field(default_factory=dict)
    table_bytes: int = 0
    saved: str = ""
    corrected: bool = False
    left_out: bool = False
    warnings: list[str] = field(default_factory=list)
    error: str = ""

    @property
    def finished(self) -> bool:
        return bool(self.row) and not self.due

    @property
    def status(self) -> str:
        if not self.finished:
            return "failed" if self.error else "unfinished"
        if self.corrected:
            return "corrected"
        return "empty" if self.row.get("objects") == 0 else "done"

    @property
    def has_objects(self) -> bool:
        return self.finished and "objects" in self.row

    @property
    def names(self) -> dict[str, str]:
        """The columns that say which image a row belongs to."""
        series = {"series": self.task.series_name} if self.task.series_name else {}
        return {"image": self.task.name, **series}

    @property
    def result_name(self) -> str:
        return self.task.stem + RESULT_SUFFIX

    @property
    def is_gone(self) -> bool:
        """Whether the image's file was renamed or taken away."""
        return not any(os.access(file, os.F_OK) for file in self.task.files)

    def result_hash(self, folder: Path) -> str:
        """Hash the saved result as it is now, if the batch wrote one and it is still there."""
        path = folder / self.result_name
        if self.result_name not in self.task.outputs or not path.exists():
            return ""
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def result_changed(self, folder: Path) -> bool:
        """Tell whether someone has saved over the result that the batch last wrote or read."""
        written = self.saved and self.result_name not in self.due
        return bool(written) and self.result_hash(folder) not in ("", self.saved)

    def corrected_since(self) -> Self:
        """Return the record of a saved result that has changed: all else must follow it."""
        due = [name for name in self.task.outputs if name != self.result_name]
        return replace(self, due=due, row={}, corrected=True)

    def save(self, folder: Path) -> None:
        """Store absolute paths, since the next reader may work in another folder."""
        record = replace(self, task=self.task.absolute())
        with writing(record_path(folder, self.task.stem, ".json"), overwrite=True) as draft:
            draft.write_text(json.dumps(asdict(record)), encoding="ascii")

    def leave_out(self, folder: Path) -> None:
        replace(self, left_out=True).save(folder)


_RECORD = TypeAdapter(Record)


def record_path(folder: Path, stem: str, suffix: str) -> Path:
    """Name a task's record (.json), its rows of objects (.csv) or its thumbnail (.jpg)."""
    return folder / RECORDS / (digest(stem) + suffix)


def find_record(folder: Path, stem: str) -> Record | None:
    return _load(record_path(folder, stem, ".json"))


def all_records(folder: Path) -> list[Record]:
    records = filter(None, map(_load, (folder / RECORDS).glob("*.json")))
    counted = (record for record in records if not record.left_out)
    return sorted(counted, key=lambda r: (r.task.name, len(r.task.stem), r.task.stem))


def size_of(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def _load(path: Path) -> Record | None:
    """A record that cannot be read counts as none. Its outputs are then not replaced unasked."""
    with suppress(OSError, ValueError):
        record = _RECORD.validate_python(json.loads(path.read_bytes()))
        lost_rows = record.has_objects and size_of(path.with_suffix(".csv")) != record.table_bytes
        return replace(record, row={}) if lost_rows else record
    return None
