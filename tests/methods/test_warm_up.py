"""The processes that compile ahead hide their faults, which would only show as a slower start."""

import json
import subprocess
import sys
from types import SimpleNamespace
from typing import get_args
from unittest.mock import Mock

import numba
import pytest
from numba.core.dispatcher import Dispatcher

import napari_gomoryhu as gh
from napari_gomoryhu.methods import warm_up
from napari_gomoryhu.settings.segment import Preset


def list_planned_and_called():
    """List the kernels that `nuclei` plans and that it calls, each with its types."""
    plans = {preset: warm_up._rehearse("segment", preset) for preset in get_args(Preset)}
    called, usual = set(), Dispatcher._compile_for_args

    def note(kernel, *arguments):
        called.add((kernel, tuple(map(kernel.typeof_pyval, arguments))))
        return usual(kernel, *arguments)

    Dispatcher._compile_for_args = note
    gh.segment(gh.sample("nuclei"), "nuclei").labels()
    return [
        [f"{kernel.__module__}.{kernel.__name__}{types}" for kernel, types in entries]
        for entries in (plans["nuclei"], called)
    ]


def test_every_preset_can_be_rehearsed_and_the_plan_is_what_a_real_run_calls(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    # Only a new process has loaded no kernel.
    planned, called = map(
        set, json.loads(subprocess.check_output([sys.executable, "-P", __file__]))
    )
    assert len(planned ^ called) < 0.2 * len(called), (planned - called, called - planned)


@pytest.fixture
def started(monkeypatch):
    """The processes that are recruited. Each runs until it is given a `status`."""
    started = []

    def elsewhere(function, method, preset, turn, count):
        process = SimpleNamespace(share=turn + count, status=None, poll=lambda: process.status)
        started.append(process)
        return process

    monkeypatch.setattr(warm_up, "elsewhere", elsewhere)
    monkeypatch.setattr(warm_up, "thread_count", lambda: 2)
    monkeypatch.setattr(warm_up, "_processes", [])
    return started


def run(kernels=2):
    with warm_up.compiling_ahead("segment", "nuclei"):
        for _ in range(kernels):
            numba.njit(lambda: 1)()


@pytest.mark.parametrize(("cores", "shares"), [(1, []), (2, ["01"]), (64, ["03", "13", "23"])])
def test_idle_cores_join_in_only_if_something_is_compiled(monkeypatch, started, cores, shares):
    monkeypatch.setattr(warm_up, "thread_count", lambda: cores)
    run(kernels=0)
    assert not started
    run()
    assert [process.share for process in started] == shares


def test_busy_cores_are_not_recruited_again(started):
    run(), run()
    (first,) = started
    first.status = 0
    run()
    assert len(started) == 2


def test_no_core_joins_in_where_nothing_is_writable(monkeypatch, started):
    monkeypatch.setattr("tempfile.TemporaryFile", Mock(side_effect=PermissionError))
    run()
    assert not started


if __name__ == "__main__":
    print(json.dumps(list_planned_and_called()))
