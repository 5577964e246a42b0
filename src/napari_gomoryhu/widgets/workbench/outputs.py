"""Save and Export: what can be written, under which name, and the thread that writes it."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from napari.utils.notifications import show_error
from qtpy.QtCore import QObject, Signal
from qtpy.QtWidgets import QApplication, QWidget

from ...io.formats import LABEL_SUFFIXES
from ...io.labels import write_labels
from ...io.tables import write_table
from ...measurement.classes import member_rows
from ...runtime.serve import describe
from ...segmentation import Segmentation
from ..dendrogram import panel
from ..plugin_io.writer import prepare_write, protect_open_images
from .session import Session

# Not the worker process: a save must outlast Cancel, and must not wait for a run.
_SCRIBE = ThreadPoolExecutor(1, "gomoryhu writer")


@dataclass(frozen=True)
class Output:
    """A kind of file. The first ending is suggested, unless the image had one of the others.

    `prepare` notes what is on show, and returns the call that writes it.
    """

    tag: str
    endings: tuple[str, ...]
    prepare: Callable[[Session, str], Callable[[], object]]
    has_classes: bool = False


def _layer(session: Session, path: str) -> Callable[[], object]:
    return prepare_write(session.layer, path)


def _class_map(session: Session, path: str) -> Callable[[], object]:
    result = _with_classes(session)
    geometry, top = result.scan.geometry, len(result.edits.classes)
    return lambda: write_labels(path, result.class_map(), geometry, largest=top, overwrite=True)


def _changes(session: Session, path: str) -> Callable[[], object]:
    return partial(write_table, path, session.result.changes(), overwrite=True)


def _volumes(session: Session, path: str) -> Callable[[], object]:
    result = _with_classes(session)
    return lambda: write_table(path, result.volumes(), overwrite=True)


def _members(session: Session, path: str) -> Callable[[], object]:
    result = _with_classes(session)
    return lambda: write_table(path, member_rows(result.measure()), overwrite=True)


SAVE = Output("", (".gomoryhu",), _layer, has_classes=True)
EXPORTS = {
    "Labels": Output("labels", LABEL_SUFFIXES, _layer),
    "Table of regions": Output("regions", (".csv",), _layer, has_classes=True),
    "List of changes": Output("changes", (".csv",), _changes),
    "Outlines": Output("outlines", (".geojson",), _layer, has_classes=True),
    "Meshes": Output("meshes", (".ply", ".obj", ".stl"), _layer),
    "Class map": Output("classes", LABEL_SUFFIXES, _class_map, has_classes=True),
    "Class volumes": Output("volumes", (".csv",), _volumes, has_classes=True),
    "Class members": Output("members", (".csv",), _members, has_classes=True),
    "Overlay picture": Output("", (".overlay.png", ".jpg"), _layer),
    "Tree": Output("tree", (".nwk", ".newick", ".linkage"), _layer),
}


def ask(parent: QWidget, session: Session, output: Output, folder: Path) -> str:
    """Return the name that the user chooses for an output, which is empty if they cancel."""
    source = session.result.scan.geometry.source
    ending = ".nii.gz" if source.world and output.endings == LABEL_SUFFIXES else output.endings[0]
    stem = re.sub(r"\W+", "_", session.layer.name).removesuffix("_labels")
    suggestion = folder / ("_".join(filter(None, [stem, output.tag])) + ending)
    kinds = " ".join(f"*{each}" for each in output.endings)
    path = panel.ask_for_path(parent, str(suggestion), f"{output.tag or 'File'} ({kinds})")
    if path and not path.lower().endswith(output.endings):
        path += ending
        if Path(path).exists():  # the dialog asked about another name
            raise FileExistsError(f"{path} exists already. Choose it by its full name.")
    return path


class Writer(QObject):
    """Writes files in turn while the window stays in use. napari waits for it before it quits."""

    wrote = Signal(str)
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        QApplication.instance().aboutToQuit.connect(_finish)  # type: ignore[union-attr]

    def start(self, session: Session, output: Output, path: Path) -> None:
        protect_open_images(path)
        _SCRIBE.submit(self._write, output.prepare(session, str(path)), path, session.result)

    def _write(self, call: Callable[[], object], path: Path, result: Segmentation) -> None:
        """`result` is only held, so that the tiles of a lazy one outlast its layer."""
        try:
            call()
            outcome, text = "wrote", f"Wrote {path.name} in {path.parent}."
        except Exception as error:
            outcome, text = "failed", describe(error)
            show_error(f"Not written. {text}")  # the dock may be closed by now
        with suppress(RuntimeError):
            getattr(self, outcome).emit(text)


def _finish() -> None:
    _SCRIBE.submit(lambda: None).result()


def _with_classes(session: Session) -> Segmentation:
    if not session.edits.classes:
        raise ValueError("No region has a class yet. Add some under Classes.")
    return session.result.copy()
