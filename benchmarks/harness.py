"""Timing, memory and table rows."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    """One measurement, with the peer's beside it where there is one."""

    what: str
    value: float
    unit: str = "s"
    peer: str = ""
    peer_value: float | None = None

    def __str__(self) -> str:
        beside = ""
        if self.peer_value is not None:
            beside = f"{self.peer}: {self.peer_value:.3g} {self.unit}".strip()
            if self.unit == "s":
                beside += f" ({self.peer_value / self.value:,.1f}x)"
        return table_line([self.what, f"{self.value:.3g} {self.unit}".strip(), beside])


def table_line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def seconds(call: Callable[[], object], repeats: int = 3, enough: float = 3.0) -> float:
    """Return the best wall time of a few calls, or of two once they have taken `enough` seconds."""
    times: list[float] = []
    while len(times) < repeats and (len(times) < 2 or sum(times) < enough):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def race(what: str, ours: Callable[[], object], name: str, peer: Callable[[], object]) -> Row:
    """Time our call beside a peer's. A peer that takes seconds needs no warm-up."""
    theirs = seconds(peer, repeats=1)
    return Row(what, seconds(ours), "s", name, seconds(peer) if theirs < 2 else theirs)


def command(arguments: str, folder: Path, environment: dict[str, str] | None = None) -> None:
    """Run `gomoryhu` in a process of its own, as a shell would."""
    line = [sys.executable, "-m", "napari_gomoryhu.cli", *arguments.split()]
    subprocess.run(line, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
