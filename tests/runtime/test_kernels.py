import importlib
import sys
from pathlib import Path

import numpy as np
import pytest

HEAD = "from napari_gomoryhu.runtime.kernels import kernel\n"
CALLEE = HEAD + "STEP = 1\n@kernel\ndef inner(x):\n    return x + STEP\n"
CALLERS = {
    "name": HEAD + "from callee import inner\n@kernel\ndef outer(x):\n    return 2 * inner(x)\n",
    "module": HEAD + "import callee\n@kernel\ndef outer(x):\n    return 2 * callee.inner(x)\n",
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import a kernel that calls one in another file, as a new process would."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")

    def load(callee=CALLEE, caller=CALLERS["name"]):
        Path("callee.py").write_text(callee)
        Path("caller.py").write_text(caller)
        importlib.invalidate_caches()
        for name in ("callee", "caller"):
            sys.modules.pop(name, None)
        return importlib.import_module("caller").outer

    return load


def entries():
    return sorted(Path("__pycache__").glob("caller.outer-*"))


@pytest.mark.parametrize("caller", CALLERS.values(), ids=CALLERS)
def test_a_change_to_a_callee_or_its_constant_is_noticed(load, caller):
    assert load(CALLEE, caller)(10) == 22
    assert load(CALLEE.replace("x + STEP", "x - STEP"), caller)(10) == 18
    assert load(CALLEE.replace("x + STEP", "x - STEP").replace("= 1", "= 3"), caller)(10) == 14
    assert len(entries()) == 1


def test_other_edits_compile_nothing(load):
    load()(10)
    outer = load("# A comment.\n" + CALLEE + "OTHER = 2\n", "\n" + CALLERS["name"])
    assert outer(10) == 22
    assert not outer.stats.cache_misses


def test_two_first_runs_keep_each_others_entries(load):
    first, second = load(), load()
    first(np.uint8(1)), second(0.5)
    later = load()
    assert (later(np.uint8(1)), later(0.5)) == (4, 3.0)
    assert not later.stats.cache_misses


def test_a_moved_module_does_not_load_the_entries_of_its_old_name(load):
    load()(10)
    Path("moved").mkdir()
    for name in ("caller.py", "__pycache__"):
        Path(name).rename(Path("moved", name))
    importlib.invalidate_caches()
    outer = importlib.import_module("moved.caller").outer
    assert outer(10) == 22
    assert outer.stats.cache_misses


def test_a_truncated_entry_is_compiled_again(load):
    load()(10)
    (entry,) = entries()
    entry.write_bytes(entry.read_bytes()[:100])
    assert load()(10) == 22


def test_kernels_run_where_nothing_is_writable(load, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr("tempfile.TemporaryFile", refuse)
    assert load()(10) == 22
    assert not entries()
