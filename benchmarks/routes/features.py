"""Every feature, and how each of the three routes reaches it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import napari_gomoryhu as gh
from napari_gomoryhu.arrays import Ints
from napari_gomoryhu.measurement.meshes import mesh
from napari_gomoryhu.methods.registry import METHODS
from napari_gomoryhu.widgets.workbench import outputs

from . import gestures
from .cases import FIELDS, SOURCES, Case


@dataclass(frozen=True)
class Feature:
    """`window` sets the scene, untimed. In `command`, `{}` is the ending of the images."""

    name: str
    source: str
    python: Callable[[Case], object]
    command: str | None
    window: Callable[[Any, Case], gestures.Gesture]


def _labels(name: str, values: dict[str, Any], case: Case) -> Ints:
    result = METHODS[name].function(case.scan, **values)
    return result if isinstance(result, np.ndarray) else result.labels()


def _edit(result: gh.Segmentation) -> None:
    result.edits.prune(1)
    result.edits.undo()


def _running(name: str, source: str, title: str | None, **values: Any) -> Feature:
    """A method with no widget of its own runs in Compare, which also scores it."""
    flags = "".join(f" --{key} {value}" for key, value in values.items())
    window = (
        partial(gestures.method, title, values) if title else partial(gestures.compared, [name])
    )
    python = partial(_labels, name, values)
    return Feature(f"`{name}{flags}`", source, python, f"{name} in{{}} out{{}}{flags}", window)


def _writing(name: str, source: str, ending: str) -> Feature:
    return Feature(
        f"{name}, as {ending}",
        source,
        lambda case: gh.export(case.result, case.folder / f"out{ending}", overwrite=True),
        f"export in.gomoryhu out{ending}",
        partial(gestures.written, outputs.EXPORTS.get(name, outputs.SAVE), ending),
    )


FEATURES = (
    *(_running("segment", name, "Segment", preset=it[0]) for name, it in SOURCES.items()),
    _running("segment", "moon", "Segment", preset="paper"),
    Feature(
        "`segment --model`",
        "coins",
        lambda case: gh.segment(case.pixels, model=case.model).labels(),
        "segment in{} out{} --model in.gomoryhu-model",
        gestures.applied,
    ),
    _running("brain-mask", "head", "Brain mask"),
    _running("tissues", "head", "Brain tissues"),
    _running("ncut", "moon", "Normalized cuts"),
    _running("classify", "brain", "Classify"),
    _running("legion", "brain", "G-LEGION"),
    *(_running(name, "coins", None) for name in ("otsu", "cmeans", "marr-hildreth")),
    Feature(
        "`seeded`",
        "coins",
        lambda case: gh.seeded_cut(case.pixels, case.seeds),
        "seeded in{} out{} --seeds seeds{}",
        gestures.scribbled,
    ),
    Feature(
        "`cluster`, of one in 50 bright pixels",
        "coins",
        lambda case: gh.cluster(case.points).labels(),
        "cluster in.csv out.csv",
        gestures.clustered,
    ),
    Feature(
        "`compare`, of two methods",
        "coins",
        lambda case: gh.compare_methods(case.pixels, case.truth, ["paper", "otsu"]),
        "compare in{} truth{} --methods paper otsu",
        partial(gestures.compared, ["paper", "otsu"]),
    ),
    Feature(
        f"A batch of {FIELDS}, to one table",
        "coins",
        lambda case: [gh.segment(case.pixels, case.preset).measure() for _ in range(FIELDS)],
        "segment plate out --preset nuclei",
        gestures.batched,
    ),
    Feature(
        "Labels at another K",
        "coins",
        lambda case: case.result.labels(k=10),
        "export in.gomoryhu out.npy --k 10",
        partial(gestures.at_once, lambda bench: bench.tree.spin.setValue(10)),
    ),
    Feature("Contours", "coins", lambda case: case.result.contours(), None, gestures.outlined),
    Feature(
        "Surface of the largest region",
        "brain",
        lambda case: mesh(case.result.labels(), case.largest),
        None,
        gestures.surfaced,
    ),
    Feature(
        "Table of regions",
        "coins",
        lambda case: case.result.measure(),
        None,
        partial(gestures.at_once, lambda bench: bench.tabs.setCurrentWidget(bench.regions)),
    ),
    Feature(
        "Table of another tool's labels",
        "coins",
        lambda case: gh.measure(case.result.labels(), case.pixels),
        None,
        gestures.measured,
    ),
    Feature(
        "The first doubt",
        "coins",
        lambda case: case.result.copy().doubts().first(),
        None,
        gestures.reviewed,
    ),
    Feature(
        "The first click on a lesion",
        "brain",
        lambda case: case.result.copy().edits.example("lesion", case.brightest),
        None,
        gestures.lesion_clicked,
    ),
    Feature(
        "Proofread, to the first doubt",
        "coins",
        lambda case: gh.proofread(case.result.labels(), case.pixels).doubts().first(),
        None,
        gestures.proofread,
    ),
    Feature(
        "An edit and its undo",
        "coins",
        lambda case: _edit(case.result.copy()),
        None,
        partial(gestures.at_once, lambda bench: _edit(bench.session.result)),
    ),
    _writing("Labels", "coins", ".tif"),
    _writing("Labels", "brain", ".nii.gz"),
    _writing("Outlines", "coins", ".geojson"),
    _writing("Meshes", "brain", ".ply"),
    _writing("Table of regions", "coins", ".csv"),
    _writing("Overlay picture", "coins", ".overlay.png"),
    _writing("Save", "coins", ".gomoryhu"),
    Feature(
        "Load",
        "coins",
        lambda case: gh.load(case.folder / "in.gomoryhu").labels(),
        "export in.gomoryhu out.npy",
        partial(gestures.opened, "in.gomoryhu"),
    ),
    *(
        Feature(
            name, source, lambda c: gh.read(c.folder / c.file), None, partial(gestures.opened, None)
        )
        for name, source in (("Open a TIFF", "coins"), ("Open a NIfTI file", "brain"))
    ),
)
