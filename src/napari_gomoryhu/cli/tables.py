"""The commands that end in a table: clusters of rows, and scores of methods."""

import math
from argparse import Namespace
from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np

from ..io.paths import require_suffix, require_writable
from ..io.tables import as_spelt, for_reading, write_rows, write_table
from ..settings.cluster import ClusterSettings
from .flags import chosen_settings
from .messages import complain, progress_bar, say


def cluster(options: Namespace) -> None:
    from ..io.features import read_features
    from ..methods.cluster import cluster

    settings, output = chosen_settings(options, "cluster", ClusterSettings), options.output
    require_suffix(output, (".csv",), "the table")
    require_writable(output, options.overwrite, [options.table])
    table = read_features(options.table, options.columns, options.decimal)
    whole: Any = np.isfinite(table.points).all(axis=1)
    if not whole.any():
        raise ValueError(
            f"{options.table}: no row has a value in each of {', '.join(table.names)}."
        )
    for kind, left_out in (
        ("Summary rows", table.summary),
        ("Rows with missing values", ~whole & ~table.summary),
    ):
        if len(lines := table.cells.index[left_out]):
            complain(
                f"{kind} get cluster 0: {len(lines)} of {len(whole)}, the first on line {lines[0]}."
            )
    with progress_bar(options.quiet) as progress:
        result = cluster(table.points[whole], progress=progress, **dict(settings))

    labels = np.zeros(len(whole), np.int32)
    labels[whole] = result.labels()
    names = ("cluster" if n == 1 else f"cluster_{n}" for n in count(1))
    header = [*table.header, next(name for name in names if name not in table.header)]
    columns = [list(map(as_spelt, column)) for _, column in table.cells.items()]
    for position, values in zip(table.columns, table.points.T.tolist(), strict=True):
        # The output has decimal points, so a feature such as 1.204,5 is written as 1204.5.
        plain = (value if math.isfinite(value) else None for value in values)
        columns[position] = list(map(as_spelt, table.cells[position], plain))
    rows = zip(*columns, labels.tolist(), strict=True)
    write_rows(output, header, rows, overwrite=options.overwrite)
    if not options.quiet:
        by = ", ".join(table.names)
        say(f"{options.table} -> {output} (K = {result.k} of {result.max_k}, by {by})")


def compare(options: Namespace) -> int:
    from ..batch.plan import Inputs, single_task
    from ..methods.comparison import CHOICES, compare_methods
    from .images import chosen_maps, reading

    files = {"truth": str(options.truth), **chosen_maps(options)}
    task = single_task(reading(options), Inputs([options.image], maps=files, series=options.series))
    if options.output:
        require_suffix(options.output, (".csv",), "the table")
        require_writable(options.output, options.overwrite, task.inputs)
    scan, maps = task.read()
    with progress_bar(options.quiet) as progress:
        methods = options.methods or CHOICES
        columns = compare_methods(
            scan, methods=methods, slicewise=options.slicewise, progress=progress, **maps
        )
    if options.output:
        write_table(options.output, columns, overwrite=options.overwrite)
    errors = columns.pop("error")
    if not options.quiet:
        _print_table(columns)
    for method, error in zip(columns["method"], errors, strict=True):
        if error:
            complain(f"{method}: {error}")
    return int(any(errors))


def _print_table(columns: Mapping[str, Any]) -> None:
    texts = [[name, *map(for_reading, values.tolist())] for name, values in columns.items()]
    widths = [max(map(len, column)) for column in texts]
    for name, *cells in zip(*texts, strict=True):
        say("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))
