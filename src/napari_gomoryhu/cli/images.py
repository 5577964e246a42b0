"""The commands that run a method on one image or many."""

import os
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..batch.plan import LABELS, Inputs, output_name, plan, single_task
from ..batch.records import SUMMARY, Record
from ..batch.task import Analysis
from ..io.kinds import kind_of
from ..io.paths import require_writable, stem_of, suffix_of
from ..io.replay import read_settings
from ..methods.registry import MAPS, METHODS
from ..runtime.jit import announcing_compiles
from ..runtime.threads import at_most
from ..settings.reading import Reading
from .flags import chosen_filters, chosen_settings
from .messages import complain, describe_level, progress_bar, say


def run(options: Namespace) -> int:
    method = METHODS[options.method]
    analysis = replace(
        reading(options),
        settings=chosen_settings(options, options.method, method.settings).model_dump(),
        filters=chosen_filters(options).model_dump(exclude_defaults=True) if method.nested else {},
    )
    if model := getattr(options, "model", None):
        from ..io.models import load_model

        load_model(model)  # a damaged one fails here, once, and not for every image
        analysis = replace(analysis, model=model)
    maps, series = chosen_maps(options), options.series
    inputs = Inputs(options.inputs, options.pattern, maps, series, options.recursive, options.stack)
    endings = [*options.also, *["toml"] * options.save_settings]
    run_them = _run_many if _is_batch(inputs, options.output) else _run_one
    return run_them(analysis, inputs, endings, options)


def reading(options: Namespace) -> Analysis:
    """Return an analysis that so far only says how to read an image."""
    if options.unit and not options.spacing:
        raise ValueError("--unit is the unit of --spacing: give both.")
    file = getattr(options, "settings", None)
    stored = read_settings(file, "reading") if file else {}
    given = {n: x for n in Reading.model_fields if (x := getattr(options, n, None)) is not None}
    chosen = Reading.of(**stored | given)
    return Analysis(options.method, reading=chosen.model_dump(exclude_none=True))


def chosen_maps(options: Namespace) -> dict[str, str]:
    return {kind: path for kind in MAPS if (path := getattr(options, f"{kind}_map", None))}


def _tiling(options: Namespace) -> dict[str, Any]:
    names = "tile", "workers", "scheduler"
    return {name: value for name in names if (value := getattr(options, name, None))}


def _is_batch(inputs: Inputs, output: str) -> bool:
    path = Path(output)
    is_folder = path.is_dir() and suffix_of(path) != ".zarr"
    into_folder = is_folder or not path.suffix or output.endswith(("/", os.sep))
    return into_folder or len(inputs.paths) > 1 or inputs.is_folder(inputs.paths[0])


def _run_one(analysis: Analysis, inputs: Inputs, endings: list[str], options: Namespace) -> int:
    if options.format:
        raise ValueError("--format is for a folder of outputs. A file's own ending chooses.")
    output = Path(options.output)
    kind_of(output)
    stem = stem_of(output.name).removesuffix(".overlay").removesuffix(".labels")
    names = dict.fromkeys([output.name, *(output_name(stem, ending) for ending in endings)])
    task, paths = single_task(analysis, inputs, list(names)), list(map(output.with_name, names))
    for path in paths:
        require_writable(path, options.overwrite, [*task.inputs, *filter(None, [options.settings])])
    tiling = _tiling(options)
    with progress_bar(options.quiet) as bar, announcing_compiles(bar) as progress:
        result, scan = task.solve(output.parent, tiling, progress)
        progress("Writing", 1.0)
        with at_most(tiling.get("workers")):
            task.write(result, scan, paths, options.overwrite)
    if not options.quiet:
        nested = METHODS[analysis.method].nested
        level = describe_level(result.region_count(), result.k, result.max_k) if nested else ""
        _say_done(task.files[0], paths, level, " ".join(getattr(result, "notes", ())))
    task.remove_tiles(output.parent)
    return 0


def _run_many(analysis: Analysis, inputs: Inputs, endings: list[str], options: Namespace) -> int:
    from ..batch.run import run_batch

    folder = Path(options.output)
    tasks = plan(analysis, inputs, folder, [options.format or LABELS, *endings])
    if options.settings and options.save_settings:
        for path in (folder / name for task in tasks for name in task.outputs):
            require_writable(path, overwrite=True, inputs=[options.settings])
    with progress_bar(options.quiet) as progress:
        records = run_batch(
            tasks,
            folder,
            overwrite=options.overwrite,
            jobs=options.jobs,
            tiling=_tiling(options),
            report=partial(_report, folder, options.quiet),
            progress=progress,
        )
    if not options.quiet:
        say(f"Tables and contact sheet: {folder / SUMMARY}")
    if failures := sum(not record.finished for record in records):
        complain(f"{failures} of {len(records)} files failed.")
    return int(failures > 0)


def _report(folder: Path, quiet: bool, record: Record, earlier: bool) -> None:
    task, row = record.task, record.row
    source = " ".join(filter(None, [task.files[0], task.series_name]))
    if record.error:
        complain(f"{source}: {record.error.removeprefix(f'{task.files[0]}: ')}")
        return
    for warning in record.warnings:
        complain(warning)
    if not quiet:
        level = describe_level(row["objects"], row["k"], row["max_k"]) if "k" in row else ""
        paths = [folder / name for name in task.outputs]
        _say_done(source, paths, level, "Done earlier." if earlier else row["notes"])


def _say_done(source: str, paths: Sequence[Path], level: str, notes: str) -> None:
    outputs = ", ".join(map(str, paths))
    say(" ".join(filter(None, [source, "->", outputs, level and f"({level})", notes])))
