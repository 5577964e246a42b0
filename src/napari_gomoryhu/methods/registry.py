"""The methods that turn an image into labels. The command line and the widgets are built on it."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from ..settings import MethodSettings, Settings


@dataclass(frozen=True)
class Method:
    """A public function, named by its import path so that listing the methods loads none.

    It is called as `function(scan, progress=..., **settings)`, and returns a label array or an
    object with a `labels()` method.
    """

    title: str
    path: str
    settings: type[MethodSettings]

    @property
    def function(self) -> Callable[..., Any]:
        return resolve_name(f"{__package__}.{self.path}")


METHODS = {
    "segment": Method("Gomory-Hu cut tree", "segment:segment", Settings),
}
