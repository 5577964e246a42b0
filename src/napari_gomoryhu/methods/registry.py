"""The methods that turn an image into labels. The command line and the widgets are built on it."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from ..settings.base import MethodSettings


@dataclass(frozen=True)
class Method:
    """A public function and its settings, named by import path so that listing them loads none.

    It is called as `function(scan, progress=..., **settings)`, and returns a label array or an
    object with a `labels()` method.
    """

    title: str
    function_path: str
    settings_path: str

    @property
    def function(self) -> Callable[..., Any]:
        return resolve_name(f"napari_gomoryhu.methods.{self.function_path}")

    @property
    def settings(self) -> type[MethodSettings]:
        return resolve_name(f"napari_gomoryhu.settings.{self.settings_path}")


METHODS = {
    "segment": Method("Gomory-Hu cut tree", "segment:segment", "segment:Settings"),
    "ncut": Method("Normalized cuts", "ncut:normalized_cut", "ncut:NcutSettings"),
    "classify": Method("MAP graph cuts", "classify:classify", "classify:ClassifySettings"),
    "legion": Method("G-LEGION", "legion:legion", "legion:LegionSettings"),
    "otsu": Method("Otsu", "baselines:otsu", "baselines:OtsuSettings"),
    "cmeans": Method("Fuzzy C-means", "baselines:fuzzy_cmeans", "baselines:CMeansSettings"),
    "marr-hildreth": Method(
        "Marr-Hildreth", "baselines:marr_hildreth", "baselines:MarrHildrethSettings"
    ),
}
