"""The processes that compile ahead hide their faults, which would only show as a slower start."""

import subprocess
import sys
from contextlib import nullcontext
from typing import get_args

import numba
import pytest

import napari_gomoryhu as gh
from napari_gomoryhu.methods import warm_up
from napari_gomoryhu.settings.segment import Preset


def count_planned_and_called():
    """Count the kernels of `nuclei` that are both planned and called, and those that are either."""
    plans = {preset: warm_up._rehearse("segment", preset) for preset in get_args(Preset)}
    gh.segment(gh.sample("nuclei"), "nuclei").labels()
    every = {entry for plan in plans.values() for entry in plan}
    called = {(kernel, types) for kernel, types in every if types in kernel.signatures}
    return len(called & set(plans["nuclei"])), len(called | set(plans["nuclei"]))


def test_every_preset_can_be_rehearsed_and_the_plan_is_what_a_real_run_calls(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    # Only a new process has loaded no kernel.
    both, either = map(int, subprocess.check_output([sys.executable, "-P", __file__]).split())
    assert both > 0.8 * either > 15


@pytest.mark.parametrize(("cores", "shares"), [(1, []), (2, ["01"]), (64, ["03", "13", "23"])])
def test_idle_cores_join_in_once_and_only_if_something_is_compiled(monkeypatch, cores, shares):
    started = []

    def elsewhere(function, method, preset, turn, count):
        return nullcontext(started.append(turn + count))

    monkeypatch.setattr(warm_up, "thread_count", lambda: cores)
    monkeypatch.setattr(warm_up, "elsewhere", elsewhere)
    with warm_up.compiling_ahead("segment", "nuclei"):
        assert not started
        for _ in range(2):
            numba.njit(lambda: 1)()
    assert started == shares


if __name__ == "__main__":
    print(*count_planned_and_called())
