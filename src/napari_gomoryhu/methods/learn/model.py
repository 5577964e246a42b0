"""A learned model as plain data, which needs PyTorch only when it predicts."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from os import PathLike
from typing import Self

from pydantic import Field

from ...arrays import Floats
from ...scan import Frame, Scan
from ...settings.base import BaseSettings
from ...settings.segment import Settings
from ..segment.recipe import Recipe
from .intensity import Intensity
from .order import Order
from .recipe import Learned
from .sizing import sized_view
from .view import Format, View

INSTALL = 'Learning needs PyTorch: pip install "napari-gomoryhu[learn]"'


class Score(BaseSettings):
    """Object F1 at IoU 0.5, on so many `objects` before they were taught."""

    f1: float = Field(ge=0, le=1)
    objects: int = Field(ge=1)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `learn` returns, for `segment(image, model=...)`.

    Attributes
    ----------
    format
        The channels and the pixel size that it expects.
    score
        Its `f1` on a number of `objects` that were held out for the first part of the learning.
        `None` if there were too few new objects to hold any out.
    taught
        A checksum of each object that it has been taught.
    view, order, weights
        How the network sees an image, how the cuts are ordered, and the network's parameters.
    """

    format: Format
    score: Score | None
    taught: frozenset[int]
    view: View
    order: Order
    weights: Mapping[str, Floats]

    def __repr__(self) -> str:
        return f"Model({self.summary()})"

    def summary(self) -> str:
        """Say what it was taught, and how well it does."""
        taught = f"taught {len(self.taught)} objects in {self.view.ndim}D"
        if self.score is None:
            return f"{taught}; too few new ones to hold out for a score"
        return f"{taught}; F1 {self.score.f1:.2f} on {self.score.objects} held out"

    @property
    def digest(self) -> str:
        """A hash of all that a result depends on."""
        digest = hashlib.sha256(repr((self.format, self.view, self.order)).encode())
        for name in sorted(self.weights):
            digest.update(self.weights[name].tobytes())
        return digest.hexdigest()

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a `.gomoryhu-model` file, for `load_model`."""
        from ...io.models import save_model

        save_model(self, path, overwrite=overwrite)

    def adapted_to(self, scan: Scan, slicewise: bool) -> Self:
        """Refuse a scan that the model was not made for, or adapt to its pixel size."""
        require_torch()
        other = Format.of_scan(scan, slicewise)
        return replace(self, view=self.view.magnified(self.format.magnification(other)))

    def recipe(self, frame: Frame, settings: Settings) -> Recipe:
        intensity = Intensity.of(frame, self.view.noise)
        view = sized_view(frame, intensity, self.view, self.weights)
        return Learned(frame, settings, intensity, view, self.order, self.weights)


def require_torch() -> None:
    if find_spec("torch") is None:
        raise ValueError(INSTALL)
