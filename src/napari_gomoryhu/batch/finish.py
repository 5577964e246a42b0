"""The work on one image of a batch: its outputs, its rows of the tables and its thumbnail."""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..io.exports.overlay import write_overlay
from ..io.paths import writing
from ..io.saved.results import load
from ..io.tables import write_table
from ..measurement.regionprops import measure
from ..progress import Progress
from ..scan import Scan
from ..segmentation import Segmentation, labels_of
from .records import Record, record_path, size_of
from .stamps import content_of

_THUMBNAIL_SIDE = 320


def finish(
    record: Record,
    folder: Path,
    tiling: Mapping[str, Any],
    *,
    progress: Progress,
) -> Record:
    """Write what is due, from the saved result if there is one, and save the finished record."""
    task = record.task
    with warnings.catch_warnings(record=True) as caught:
        if record.result_name not in record.due and record.result_hash(folder):
            result = load(folder / record.result_name)
            if not result.scan.has_image:
                result = load(folder / record.result_name, image=task.read()[0])
            scan = result.scan
        elif record.corrected:
            raise FileNotFoundError(
                f"Its corrections were in {record.result_name}, which is gone. "
                "Put that back, or ask to overwrite."
            )
        else:
            result, scan = task.solve(folder, tiling, progress)
            content = content_of(task, scan)
            if record.content not in ("", content):
                raise ValueError(f"{task.name} has changed. Run the batch again, and overwrite.")
            record = replace(record, content=content)
        progress("Writing", 1.0)
        task.write(result, scan, (folder / name for name in record.due), overwrite=True)
        row = _describe(record, result, scan, folder)
    warned = [str(w.message) for w in caught if issubclass(w.category, UserWarning)]
    row["notes"] = " ".join(dict.fromkeys([*getattr(result, "notes", ()), *warned]))
    record = replace(
        record,
        due=[],
        row=row,
        table_bytes=size_of(record_path(folder, task.stem, ".csv")),
        saved=record.result_hash(folder),
        warnings=warned,
        error="",
    )
    record.save(folder)
    task.remove_tiles(folder)
    return record


def _describe(record: Record, result: Any, scan: Scan, folder: Path) -> dict[str, Any]:
    """Write an image's thumbnail and rows of objects, and return its row of the table of images."""
    task, labels = record.task, labels_of(result)
    with writing(record_path(folder, task.stem, ".jpg"), overwrite=True) as draft:
        write_overlay(draft, labels, scan, _THUMBNAIL_SIDE)
    if hasattr(result, "summary"):  # its labels are classes, such as tissues, and not objects
        return dict(result.summary())
    nested = isinstance(result, Segmentation)
    objects = result.measure() if nested else measure(labels, scan)
    names = {name: [value] * len(objects["label"]) for name, value in record.names.items()}
    write_table(record_path(folder, task.stem, ".csv"), names | objects, overwrite=True)
    return _totals(objects) | ({"k": result.k, "max_k": result.max_k} if nested else {})


def _totals(objects: Mapping[str, Array]) -> dict[str, Any]:
    sizes, classes = objects["size"], Counter(map(str, objects.get("class", ())))
    totals: dict[str, Any] = {"objects": len(sizes), "total_size": float(sizes.sum())}
    if len(sizes):
        totals |= {"median_size": float(np.median(sizes)), "unit": str(objects["unit"][0])}
    return totals | {f"objects_{name}": count for name, count in classes.items() if name}
