"""Open one image of a finished batch, and take its corrections back into the tables."""

from dataclasses import replace
from pathlib import Path

from ..io.paths import require_writable
from ..progress import Progress
from ..segmentation import Segmentation
from .finish import finish
from .records import Record, find_record
from .summary import write_summary


def saved_result(folder: Path, stem: str, *, progress: Progress) -> Path:
    """Return the file of an image's result, to be corrected. It is made now if none was saved."""
    record = _finished_record(folder, stem)
    path, task = folder / record.result_name, record.task
    if not record.result_hash(folder):
        require_writable(path, overwrite=False)
        task = replace(task, outputs=list(dict.fromkeys([*task.outputs, record.result_name])))
        record = replace(record, task=task, due=[record.result_name])
    elif record.result_changed(folder):
        record = record.corrected_since()
    if not record.finished:
        finish(record, folder, {}, progress=progress)
        write_summary(folder)
    return path


def correct(folder: Path, opened: Record, result: Segmentation, *, progress: Progress) -> None:
    """Save an image's corrected result, and bring its other outputs and the summary up to date."""
    record = _finished_record(folder, opened.task.stem)
    if (record.content or record.stamp) != (opened.content or opened.stamp):
        raise ValueError(f"{record.task.name} was segmented anew since. Open it again.")
    result.save(folder / record.result_name, overwrite=True)
    finish(record.corrected_since(), folder, {}, progress=progress)
    write_summary(folder)


def _finished_record(folder: Path, stem: str) -> Record:
    if (record := find_record(folder, stem)) is None or not record.row:
        raise ValueError(f"{folder} holds no result for {stem}. Run the batch again.")
    return record
