"""The `.gomoryhu-model` file: NumPy's ZIP of arrays, with one JSON manifest among them."""

import json
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from ..arrays import Floats
from ..limits import require_memory
from ..methods.learn.model import Model, Score
from ..methods.learn.order import Order
from ..methods.learn.view import Format, View
from ..settings.base import BaseSettings
from .kinds import MODEL_SUFFIX, RESULT_SUFFIX
from .paths import PathLike, UnclearFileError, reading, require_suffix, writing

_KIND, _MANIFEST, _VERSION = "a model", "manifest", 3
_FIRST_WEIGHTS, _LAST_WEIGHTS = "down.0.weight", "head.bias"


class _Manifest(BaseSettings):
    version: Literal[1, 2, 3]
    format: Format
    score: Score | None
    taught: list[int]
    view: View
    order: Order

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        if (self.view.ndim, len(self.view.noise)) != (
            len(self.format.step),
            len(self.format.channels),
        ):
            raise ValueError("its parts disagree on the axes or channels")
        return self


def require_model_name(path: PathLike) -> None:
    require_suffix(path, [MODEL_SUFFIX], _KIND)


def save_model(model: Model, path: PathLike, *, overwrite: bool = False) -> None:
    require_model_name(path)
    described = {name: getattr(model, name) for name in ("format", "score", "view", "order")}
    manifest = _Manifest.of(version=_VERSION, taught=sorted(model.taught), **described)
    text = np.frombuffer(manifest.model_dump_json().encode(), np.uint8)
    with writing(path, overwrite) as draft, draft.open("wb") as stream:
        np.savez_compressed(stream, **{_MANIFEST: text, **model.weights})  # type: ignore[arg-type]


def load_model(path: PathLike) -> Model:
    """Read a model that `Model.save` wrote. The file holds no pickle, so no code runs from it.

    Parameters
    ----------
    path : path
        A `.gomoryhu-model` file.

    Returns
    -------
    Model
        For `segment(image, model=...)`, or for `learn(..., start=...)`.
    """
    path = Path(path)
    if path.suffix == RESULT_SUFFIX:
        raise ValueError(f"{path}: this is a result, not a model.")
    with reading(path, _KIND), path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
        assert archive.zip is not None
        require_memory(sum(member.file_size for member in archive.zip.infolist()), "The model")
        described = json.loads(archive[_MANIFEST].tobytes())
        if described["version"] > _VERSION:
            raise UnclearFileError("A newer release wrote this model. Upgrade napari-gomoryhu.")
        names = [name for name in archive if name != _MANIFEST]
        weights = {name: archive[name].astype(np.float32, casting="equiv") for name in names}
        # No checksum covers a ZIP's list of members, so damage can shorten it.
        if _LAST_WEIGHTS not in weights or not all(np.isfinite(x).all() for x in weights.values()):
            raise ValueError("its weights are missing or not finite")
        _upgrade(described, weights)
        manifest = _Manifest.of(**described)
    taught = frozenset(manifest.taught)
    return Model(manifest.format, manifest.score, taught, manifest.view, manifest.order, weights)


def _upgrade(described: dict[str, Any], weights: dict[str, Floats]) -> None:
    """Spell out what earlier versions had built in, so that they predict as they did."""
    if described["version"] < 2:
        described["order"] |= {"large_lobe": 0.15, "mass_power": 1}
    if described["version"] < 3:
        described["view"] |= {"mirrors": 4, "greatest_shrink": 1}
        # They were not shown the local contrast, so its weights are 0.
        first = weights[_FIRST_WEIGHTS]
        weights[_FIRST_WEIGHTS] = np.concatenate([first, np.zeros_like(first)], axis=1)
