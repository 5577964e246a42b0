"""Write a result in the format that a file name asks for."""

from pathlib import Path
from typing import Any

from ...editing.numbering import times_in
from ...scan import Scan
from ...segmentation import Segmentation, labels_of
from ..kinds import kind_of, require_possible
from ..labels import require_integers, write_labels
from ..paths import PathLike, inputs_of, writing


def export(
    result: Any,
    path: PathLike,
    *,
    k: int | None = None,
    scan: Scan | None = None,
    overwrite: bool = False,
) -> None:
    """Write labels, a table, outlines, surfaces, the tree or a picture, by the name's ending.

    Parameters
    ----------
    result
        What any method returns. A bare label array needs its `scan`.
    path
        Ends as for `write_labels`, or in `.csv`, `.geojson`, `.obj`, `.ply`, `.stl`, `.nwk`,
        `.linkage`, `.overlay.png`, `.jpg` (an overlay) or `.gomoryhu`.
    k
        The number of regions, if not the result's default.
    scan
        The image, if not the result's own.
    overwrite
        Replace an existing file. The image's own file is never replaced.
    """
    nested = isinstance(result, Segmentation)
    scan = Scan.of(getattr(result, "scan", result) if scan is None else scan)
    kind, inputs = kind_of(path), inputs_of(scan.geometry.source, path)
    require_possible(path, nested, scan.geometry.axes, scan.shape)
    if k is not None and not nested:
        raise ValueError("This result has only one partition, so k cannot be chosen.")
    if kind == "result":
        chosen = result.copy()
        chosen.k = result.level(k)
        chosen.save(path, overwrite=overwrite)
    elif kind == "labels":
        labels = _labels(result, k, scan)
        largest = int(result.leaves.lookup(k).max()) if nested else None
        write_labels(path, labels, scan.geometry, largest=largest, overwrite=overwrite)
    else:
        with writing(path, overwrite, inputs) as draft:
            _write(kind, draft, result, scan, k)


def _labels(result: Any, k: int | None, scan: Scan) -> Any:
    labels = labels_of(result) if k is None else result.labels(k)
    labels = require_integers(Scan.of(scan, result=labels).maps["result"])
    return labels.astype("uint8") if labels.dtype == bool else labels


def _write(kind: str, path: Path, result: Any, scan: Scan, k: int | None) -> None:
    if kind == "table":
        from ...measurement.regionprops import measure
        from ..tables import write_regions

        nested = isinstance(result, Segmentation)
        table = result.measure(k) if nested else measure(_labels(result, k, scan), scan)
        write_regions(path, table, scan.geometry.source.name)
    elif kind == "tree":
        from .trees import write_tree

        write_tree(path, result.hierarchy, result.edits.state.numbering.names())
    elif kind == "outlines":
        from .outlines import write_outlines

        classes = {}
        if isinstance(result, Segmentation):
            rows = result.leaves.measurer.columns(result.leaves, result.level(k))
            times, labels = times_in(rows, result.scan.geometry).tolist(), rows["label"].tolist()
            classes = dict(
                zip(zip(times, labels, strict=True), rows["class"].tolist(), strict=True)
            )
        write_outlines(path, _labels(result, k, scan), scan.geometry, classes)
    elif kind == "surfaces":
        from .surfaces import write_surfaces

        write_surfaces(path, _labels(result, k, scan), scan.geometry)
    else:
        from .overlay import write_overlay

        write_overlay(path, _labels(result, k, scan), scan)
