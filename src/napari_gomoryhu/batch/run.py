"""Run a batch: decide what each image still needs, have that done, and write the summary."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..errors import EXPECTED, explain
from ..io.paths import require_writable, resolved
from ..progress import Progress, silent
from .finish import finish
from .records import RECORDS, SUMMARY, Record, all_records, find_record, record_path
from .stamps import file_times, is_unchanged, stamp_of
from .summary import summary_paths, write_summary
from .task import Task
from .workers import in_workers, share_cores


def run_batch(
    tasks: Sequence[Task],
    folder: Path,
    *,
    overwrite: bool = False,
    jobs: int | None = None,
    tiling: Mapping[str, Any] | None = None,
    report: Callable[[Record, bool], None] = lambda record, earlier: None,
    progress: Progress = silent,
) -> list[Record]:
    """Do the tasks that are not done yet, write the summary, and return each task's record.

    Parameters
    ----------
    overwrite
        Replace existing outputs. Corrections are kept unless the image or the analysis changed.
    jobs, tiling
        The number of images to work on at once, and keywords of `segment` for large ones.
    report
        Called with each record as it ends, and with whether an earlier run had finished it.
    """
    for path in summary_paths(folder):
        require_writable(path, overwrite or (folder / RECORDS).is_dir())
    _forget_outdated(tasks, folder, overwrite)
    ended: list[Record] = []

    def end(record: Record, earlier: bool = False) -> None:
        ended.append(record)
        report(record, earlier)
        progress(f"{len(ended):,} of {len(tasks):,} images", len(ended) / len(tasks))

    progress(f"0 of {len(tasks):,} images", 0.0)
    times, waiting = cache(file_times), []
    try:
        for task in tasks:
            record = _claim(task, stamp_of(task, times), folder, overwrite)
            if record.finished or record.error:
                end(record, record.finished)
            else:
                waiting.append(record)
        if waiting:
            waiting[0].task.analysis.save(folder / SUMMARY / "settings.toml", overwrite=True)
        processes, tiling = share_cores(jobs, len(waiting), tiling or {})
        work = partial(finish, folder=folder, tiling=tiling)
        with closing(in_workers(work, waiting, processes)) as outcomes:
            for record, outcome in outcomes:
                end(outcome if isinstance(outcome, Record) else _fail(record, outcome, folder))
        _leave_out_renamed(folder, overwrite)
    finally:
        write_summary(folder)
    return ended


def _claim(task: Task, stamp: str, folder: Path, overwrite: bool) -> Record:
    """Record which of a task's outputs are due, or why they must not be written."""
    earlier = find_record(folder, task.stem)
    record = Record(replace(task, outputs=[]), stamp)
    unchanged = earlier is not None and is_unchanged(earlier, task, stamp)
    if earlier and unchanged:
        if earlier.result_changed(folder):
            record = earlier.corrected_since()
        elif not overwrite or (earlier.corrected and earlier.result_hash(folder)):
            record = earlier
    ours = record.task.outputs
    record = replace(record, stamp=stamp, asked=task.outputs, left_out=False)
    try:
        new = [name for name in task.outputs if name not in ours]
        for name in new:
            require_writable(folder / name, overwrite, task.inputs)
    except EXPECTED as error:
        changed = earlier and earlier.task.outputs and not unchanged
        cause = "Its pixels, its mask or the settings have changed. " * bool(changed)
        refused = replace(record, row={}, error=cause + explain(error))
        if not (earlier and earlier.task.outputs):  # or the tables go on describing those files
            refused.save(folder)
        return refused
    missing = [name for name in task.outputs if not (folder / name).exists()]
    due = list(dict.fromkeys([*record.due, *new, *missing]))
    task = replace(task, outputs=[*ours, *new])
    record = replace(record, task=task, due=due, error="")
    if replace(record, task=task.absolute()) != earlier:  # also if only the images were moved
        record.save(folder)
    return record


def _fail(record: Record, error: Exception, folder: Path) -> Record:
    """Give up the claim on outputs that were never written."""
    written = [name for name in record.task.outputs if (folder / name).exists()]
    due = [name for name in record.due if name in written]
    task = replace(record.task, outputs=written)
    record = replace(record, task=task, due=due, row={}, error=str(error))
    record.save(folder)
    return record


def _forget_outdated(tasks: Sequence[Task], folder: Path, overwrite: bool) -> None:
    """Drop from the tables a file that was taken away, and an image that would count twice.

    A good file's rows stay, unless its folder is being done anew. An image gets another stem when
    a namesake appears, or when it is read as a channel.
    """
    stems = {task.stem for task in tasks}
    read = {(resolved(file), task.series or 0) for task in tasks for file in task.files}
    anew = {_input_folder(task) for task in tasks if overwrite}
    for record in all_records(folder):
        old = record.task
        if old.stem in stems:
            continue
        twice = any((resolved(file), old.series or 0) in read for file in old.files)
        if twice and old.outputs and not overwrite:
            raise FileExistsError(
                f"{old.name} is in the tables of {folder} already, with outputs named {old.stem}. "
                "Choose another folder, or ask to overwrite."
            )
        if twice or (record.error and not old.outputs and record.is_gone):
            record_path(folder, old.stem, ".json").unlink(missing_ok=True)
        elif _input_folder(old) in anew and record.is_gone:
            record.leave_out(folder)


def _input_folder(task: Task) -> Path:
    """Return the folder from which the tables name an image."""
    return resolved(Path(task.files[0]).absolute().parents[task.name.count("/")])


def _leave_out_renamed(folder: Path, overwrite: bool) -> None:
    """Drop from the tables an image whose pixels are in them under a new name too."""
    records = [record for record in all_records(folder) if record.finished and record.content]
    present = {record.content: record.task.name for record in records if not record.is_gone}
    corrected = None
    for record in (x for x in records if x.content in present and x.is_gone):
        if overwrite or not (record.corrected or record.result_changed(folder)):
            record.leave_out(folder)
        else:
            corrected = record
    if corrected:
        raise FileExistsError(
            f"{corrected.task.name} was corrected and then renamed {present[corrected.content]}, "
            "so it counts twice. Give it its old name back, or overwrite to do without its edits."
        )
