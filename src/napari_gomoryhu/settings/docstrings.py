"""The parts of `help()` that public functions share, written once."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

from .base import BaseSettings

_Function = TypeVar("_Function", bound=Callable[..., Any])

_SHARED = {
    "{image}": """image : array or Scan
    A 2D or 3D image, or a time series of them. A `Scan` from `read` knows its own axes.""",
    "{axes}": """mask : array, optional
    Work only where this is neither 0 nor NaN.
spacing : sequence of float, optional
    Voxel size along each spatial axis, in array order.
channel_axis : int, optional
    The axis that holds colours or channels.
channel : int or str, optional
    Use this channel alone, by number or by name. By default all are combined.
axes : str, optional
    A letter of T, C, Z, Y or X for each axis. Needed beyond three axes and a channel.""",
    "{progress}": """progress : callable, optional
    Called with a stage's name and the fraction done. Raise from it to cancel.""",
}


def documented(settings: type[BaseSettings] | None = None) -> Callable[[_Function], _Function]:
    """Fill in `{image}`, `{axes}`, `{progress}` and `{settings}` in a numpydoc docstring."""

    def fill(function: _Function) -> _Function:
        text = inspect.cleandoc(function.__doc__ or "")
        own = {"{settings}": _entries(settings, function)} if settings else {}
        for marker, entries in (_SHARED | own).items():
            text = text.replace(marker, entries)
        function.__doc__ = text
        return function

    return fill


def _entries(settings: type[BaseSettings], function: Callable[..., Any]) -> str:
    """Describe each setting that the function's signature does not name."""
    named = inspect.signature(function).parameters
    return "\n".join(
        f"{name} : {'optional' if field.default is None else f'default {field.default!r}'}\n"
        + textwrap.indent(textwrap.fill(field.description or "", 88), "    ")
        for name, field in settings.model_fields.items()
        if name not in named
    )
