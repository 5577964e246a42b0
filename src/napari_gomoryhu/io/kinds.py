"""The kinds of output, by the ending of their names. This imports no numerical library."""

from collections.abc import Sequence
from pathlib import Path

from .formats import LABEL_SUFFIXES
from .paths import PathLike

RESULT_SUFFIX, MODEL_SUFFIX = ".gomoryhu", ".gomoryhu-model"
ENDINGS = {
    ".overlay.png": "overlay",
    ".jpg": "overlay",
    **dict.fromkeys(LABEL_SUFFIXES, "labels"),
    ".csv": "table",
    ".geojson": "outlines",
    **dict.fromkeys((".obj", ".ply", ".stl"), "surfaces"),
    **dict.fromkeys((".nwk", ".newick", ".linkage"), "tree"),
    RESULT_SUFFIX: "result",
}


def kind_of(path: PathLike) -> str:
    name = Path(path).name.lower()
    for ending, kind in ENDINGS.items():
        if name[1:].endswith(ending):
            return kind
    raise ValueError(f"{path}: the name of an output must end in one of {', '.join(ENDINGS)}.")


def require_possible(path: PathLike, nested: bool, axes: str, shape: Sequence[int]) -> None:
    """Refuse, before any work is done, an output that a method or a grid cannot give."""
    kind, lengths = kind_of(path), dict(zip(axes, shape, strict=True))
    if kind in ("tree", "result") and not nested:
        raise ValueError(
            f"{path}: these labels have no tree to save. Only segment and ncut make one."
        )
    if kind == "surfaces" and not set("ZYX") <= set(axes):
        raise ValueError(f"{path}: meshes need a volume. For 2D outlines, write .geojson.")
    planes = lengths.get("T", 1) * lengths.get("Z", 1)
    if kind == "labels" and Path(path).suffix.lower() == ".png" and planes > 1:
        raise ValueError(f"{path}: PNG holds only one plane. Write TIFF instead.")
