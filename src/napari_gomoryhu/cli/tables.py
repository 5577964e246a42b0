"""The commands that end in a table: clusters of rows, and scores of methods."""

from argparse import Namespace
from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np

from ..io.paths import require_suffix, require_writable
from ..io.tables import write_rows, write_table
from ..settings.cluster import ClusterSettings
from .flags import chosen_settings
from .images import read_inputs
from .messages import complain, progress_bar, say
from .plan import map_files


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
    if not whole.all():
        complain(
            f"Rows with missing values get cluster 0: {np.count_nonzero(~whole)} of {len(whole)}, "
            f"the first on line {table.lines[whole.argmin()]}."
        )
    with progress_bar(options.quiet) as progress:
        result = cluster(table.points[whole], progress=progress, **dict(settings))

    labels = np.zeros(len(whole), np.int32)
    labels[whole] = result.labels()
    names = ("cluster" if n == 1 else f"cluster_{n}" for n in count(1))
    header = [*table.header, next(name for name in names if name not in table.header)]
    rows = ([*row, label] for row, label in zip(table.rows, labels.tolist(), strict=True))
    write_rows(output, header, rows, overwrite=options.overwrite)
    if not options.quiet:
        by = ", ".join(table.names)
        say(f"{options.table} -> {output} (K = {result.k} of {result.max_k}, by {by})")


def compare(options: Namespace) -> int:
    from ..methods.comparison import CHOICES, compare_methods

    files = {"truth": options.truth, **map_files(options.image, options)}
    if options.output:
        require_suffix(options.output, (".csv",), "the table")
        require_writable(options.output, options.overwrite, [options.image, *files.values()])
    scan, maps = read_inputs(options.image, files, options)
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
    texts = [[name, *map(_figure, values.tolist())] for name, values in columns.items()]
    widths = [max(map(len, column)) for column in texts]
    for name, *cells in zip(*texts, strict=True):
        say("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))


def _figure(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "-" if np.isnan(value) else f"{value:.0f}" if value >= 1000 else f"{value:.3g}"
