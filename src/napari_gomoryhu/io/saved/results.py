"""Save and load a whole `Segmentation`, in one versioned file that holds no pickle."""

import json
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Array
from ...hierarchy.table import RegionTable
from ...methods.registry import METHODS
from ...scan import ABSENT, Scan
from ...segmentation import Segmentation
from ...settings.base import BaseSettings, MethodSettings
from ..formats.stored import stays_on_disk
from ..kinds import MODEL_SUFFIX, RESULT_SUFFIX
from ..paths import PathLike, inputs_of, reading, require_suffix, writing
from .archive import KIND, SAVED, Archive, grid_bytes
from .manifest import FORMAT, Manifest, scan_entries
from .members import (
    check_nodes,
    check_sizes,
    read_hierarchy,
    read_leaves,
    read_nuclear,
    read_numbers,
    read_table,
    read_tree,
    require,
)
from .migrations import VERSION, migrate, require_known

_TREE = ("arcs", "flows", "threshold")


def save(result: Segmentation, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a result with its image, maps, tree, settings, geometry and edits.

    A lazy result is written chunk by chunk, and without its image if that is too large for memory.
    """
    write_result(result, path, overwrite)
    result.edits.mark_saved()


def write_result(result: Segmentation, path: PathLike, overwrite: bool) -> None:
    """Like `save`, for a copy that the user did not ask for: the edits still count as unsaved."""
    require_suffix(path, [RESULT_SUFFIX], KIND)
    scan, geometry, embeds = result.scan, result.scan.geometry, _embeds_image(result.scan)
    edits = (result if embeds else _with_filters_applied(result)).edits.to_arrays()
    # Without its mask, a density would be that of the whole image.
    maps = {name: x for name, x in scan.maps.items() if embeds or name == "mask"}
    arrays = {"leaf_of_node": result.leaf_of_node}
    arrays |= {f"hierarchy/{n}": getattr(result.hierarchy, n) for n in ("parent", "flow", "height")}
    arrays |= {f"table/{f.name}": getattr(result.table, f.name) for f in fields(RegionTable)}
    arrays |= {f"tree/{n}": getattr(result.tree, n) for n in _TREE if result.tree}
    arrays |= {n: x for n in ("nuclear", "numbers") if (x := getattr(result, n)) is not None}
    arrays |= {f"edits/{name}": values for name, values in edits.items()}
    with (
        writing(path, overwrite, inputs_of(geometry.source, path)) as draft,
        Archive(draft, "w") as archive,
    ):
        for name, values in arrays.items():
            archive.write(name, values)
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "method": result.method,
            "settings": json.loads(result.settings.model_dump_json()),
            **scan_entries(scan),
            "default_k": int(result.hierarchy.default_k),
            "node": archive.write_grid("node", result.node.astype(np.int32, copy=False)),
            "image": archive.write_grid("image", scan.all_channels) if embeds else None,
            "maps": {n: archive.write_grid(f"maps/{n}", x) for n, x in maps.items()},
            "edits": list(edits),
            "has_tree": result.tree is not None,
            "has_nuclear": result.nuclear is not None,
            "notes": list(result.notes),
        }
        archive.write_manifest(manifest)


def load(path: PathLike, *, image: Any = None, lazy: bool | None = None) -> Segmentation:
    """Read a result that `Segmentation.save` wrote. Nothing is recomputed.

    Parameters
    ----------
    path : path
        A `.gomoryhu` file, from this release or an earlier one.
    image : array or Scan, optional
        What was segmented, if it was too large to be saved with the result. Labels and sizes do
        not need it; overlays, painting and most columns of intensity do.
    lazy : bool, optional
        Leave the pixels on disk, behind Dask arrays. By default, if they are too large for memory.

    Returns
    -------
    Segmentation
        With its K, edits, answers, filters and their history.
    """
    if Path(path).suffix == MODEL_SUFFIX:
        raise ValueError(f"{path}: this is a model, not a result.")
    with reading(Path(path), KIND), Archive(Path(path)) as archive:
        manifest, edits = _read_description(archive)
        result = _read_result(archive, manifest, lazy)
        result.edits.restore(edits)
    if image is not None:
        geometry = result.scan.geometry
        given = _in_order(image, geometry.axes)
        saved = result.scan
        # Format 1 knew only of the channel that was picked.
        pixels = given.pixels if saved.all_channels.shape[-1] == 1 else given.all_channels
        if pixels.shape != saved.all_channels.shape:
            raise ValueError(
                f"The image has shape {pixels.shape} with its channels, "
                f"but {path} was made from shape {saved.all_channels.shape}."
            )
        if inputs := given.geometry.source.inputs:
            geometry = replace(geometry, source=replace(geometry.source, inputs=inputs))
        whole = Scan(pixels, geometry, saved.maps, saved.channel_names)
        result = replace(result, scan=Scan.of(whole, channel=saved.channel))
        result.edits.restore(edits)
    result.edits.mark_saved()
    return result


def _in_order(image: Any, axes: str) -> Scan:
    """A result that was saved from napari may be transposed against its image's file."""
    if not isinstance(image, Scan):
        return Scan.of(image, axes=axes + "C" * (np.ndim(image) > len(axes)))
    if sorted(image.geometry.axes) != sorted(axes):
        return image
    return image.transposed([*map(image.geometry.axes.index, axes)])


def _embeds_image(scan: Scan) -> bool:
    """An image that came out of a saved result goes back in, as that may be its only copy."""
    if not scan.is_lazy or scan.reads_from(SAVED):
        return True
    return scan.has_image and not stays_on_disk(scan.all_channels.nbytes, None)


def _with_filters_applied(result: Segmentation) -> Segmentation:
    """Delete what fails the filters, which cannot be evaluated again without the image."""
    if not (result.edits.state.filters.active and result.scan.has_image):
        return result
    twin = result.copy()
    kept = twin.leaves.ids()
    twin.filter()
    failed = np.setdiff1d(twin.leaves.ids(), kept)
    if len(failed):
        twin.edits.prune(*failed.tolist())
    return twin


def _read_description(archive: Archive) -> tuple[Manifest, dict[str, Array]]:
    """Return the manifest and the arrays of edits, in the current version."""
    stated = archive.read_manifest()
    require(stated["format"] == FORMAT, "format")
    require_known(stated["version"])
    edits = {name: archive.read(f"edits/{name}") for name in stated["edits"]}
    migrate(stated, edits)
    return Manifest.model_validate(stated), edits


def _read_result(archive: Archive, manifest: Manifest, lazy: bool | None) -> Segmentation:
    hierarchy = read_hierarchy(archive, manifest.default_k)
    leaf_of_node = read_leaves(archive, hierarchy.max_k)
    nodes = len(leaf_of_node) - 1
    table = read_table(archive, hierarchy.max_k + 1, manifest.node.shape)

    grids = filter(None, [manifest.node, manifest.image, *manifest.maps.values()])
    lazy = manifest.image is None or stays_on_disk(sum(map(grid_bytes, grids)), lazy)
    node = archive.read_grid("node", manifest.node, lazy, partial(check_nodes, nodes))
    if not lazy:
        check_sizes(table, node, leaf_of_node)
    if manifest.image:
        pixels = archive.read_grid("image", manifest.image, lazy)
    else:
        pixels = _absent_image(node, manifest.channel_count or table.intensity.shape[1])
    maps = {n: archive.read_grid(f"maps/{n}", x, lazy) for n, x in manifest.maps.items()}
    scan = manifest.scan(pixels, maps)
    require(table.intensity.shape[1] in (scan.pixels.shape[-1], pixels.shape[-1]), "image")

    settings = _settings_of(manifest.method).of(**manifest.settings)
    tree = read_tree(archive, node, nodes) if manifest.has_tree else None
    return Segmentation(
        settings,
        node,
        leaf_of_node,
        hierarchy,
        table,
        tree,
        tuple(manifest.notes),
        read_nuclear(archive, nodes) if manifest.has_nuclear or archive.has("nuclear") else None,
        scan=scan,
        method=manifest.method,
        numbers=read_numbers(archive, hierarchy.max_k) if manifest.method == "proofread" else None,
    )


def _settings_of(method: str) -> type[BaseSettings]:
    return MethodSettings if method == "proofread" else METHODS[method].settings


def _absent_image(node: Any, channels: int) -> Any:
    import dask.array as da

    meta = np.empty((0,) * (node.ndim + 1), np.float32)
    chunks = (*node.chunks, (channels,))
    name = f"{ABSENT}-{node.name}"
    return da.map_blocks(_refuse, chunks=chunks, dtype=meta.dtype, meta=meta, name=name)


def _refuse() -> Array:
    raise ValueError("The image was too large to be saved with this result. Pass it to load.")
