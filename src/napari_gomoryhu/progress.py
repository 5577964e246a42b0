"""How long jobs report where they are."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float], None]
"""Called with the name of the current stage and the fraction of the whole job that is done."""


def silent(stage: str, done: float) -> None:
    """Ignore progress."""


def portion(progress: Progress, index: int, count: int) -> Progress:
    """Report the `index`-th of `count` equal jobs as a part of the whole."""
    return lambda stage, done: progress(stage, (index + done) / count)
