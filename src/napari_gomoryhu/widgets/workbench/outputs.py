"""Save and Export: what can be written, and under which name."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication, QWidget

from ...io.labels import write_labels
from ...io.tables import write_table
from ..dendrogram import panel
from ..writer import save_layer
from .session import Session


@dataclass(frozen=True)
class Output:
    """A kind of file. The first ending is suggested, unless the image had one of the others."""

    tag: str
    endings: tuple[str, ...]
    write: Callable[[Session, str], object]
    has_classes: bool = False


def _layer(session: Session, path: str) -> None:
    save_layer(session.layer, path)


def _class_map(session: Session, path: str) -> None:
    _require_classes(session)
    result = session.result
    write_labels(path, result.class_map(), result.scan.geometry, overwrite=True)


def _volumes(session: Session, path: str) -> None:
    _require_classes(session)
    write_table(path, session.result.volumes(), overwrite=True)


_IMAGES = (".tif", ".tiff", ".nii.gz", ".nii", ".zarr", ".png", ".npy")
SAVE = Output("", (".gomoryhu",), _layer, has_classes=True)
EXPORTS = {
    "Labels": Output("labels", _IMAGES, _layer),
    "Table of regions": Output("regions", (".csv",), _layer, has_classes=True),
    "Outlines": Output("outlines", (".geojson",), _layer),
    "Meshes": Output("meshes", (".ply", ".obj", ".stl"), _layer),
    "Class map": Output("classes", _IMAGES, _class_map, has_classes=True),
    "Class volumes": Output("volumes", (".csv",), _volumes, has_classes=True),
    "Overlay picture": Output("", (".overlay.png", ".jpg"), _layer),
    "Tree": Output("tree", (".nwk", ".newick", ".linkage"), _layer),
}


def ask(parent: QWidget, session: Session, output: Output, folder: Path) -> str:
    """Return the name that the user chooses for an output, which is empty if they cancel."""
    source = session.result.scan.geometry.source
    is_nifti = any(".nii" in Path(name).suffixes for name in source.get("inputs", ()))
    ending = ".nii.gz" if is_nifti and output.endings == _IMAGES else output.endings[0]
    stem = re.sub(r"\W+", "_", session.layer.name).removesuffix("_labels")
    suggestion = folder / ("_".join(filter(None, [stem, output.tag])) + ending)
    kinds = " ".join(f"*{each}" for each in output.endings)
    path = panel.ask_for_path(parent, str(suggestion), f"{output.tag or 'File'} ({kinds})")
    if path and not path.lower().endswith(output.endings):
        path += ending
        if Path(path).exists():  # the dialog asked about another name
            raise FileExistsError(f"{path} exists already. Choose it by its full name.")
    return path


def write(session: Session, output: Output, path: str) -> None:
    QApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
    try:
        output.write(session, path)
    finally:
        QApplication.restoreOverrideCursor()


def _require_classes(session: Session) -> None:
    if not session.edits.classes:
        raise ValueError("No region has a class yet. Add some under Classes.")
