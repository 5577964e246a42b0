import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numba
import numpy as np
import psutil

from napari_gomoryhu.runtime import jit


def fresh_kernel():
    return numba.njit(lambda x: x + 1)


def test_a_probe_compiles_nothing_and_leaves_the_kernel_usable():
    kernel = fresh_kernel()
    assert not jit.is_compiled(lambda: kernel(1))
    assert not kernel.signatures
    assert kernel(1) == 2
    assert jit.is_compiled(lambda: kernel(1))


def test_only_a_stage_that_compiles_says_so():
    kernel, reports = fresh_kernel(), []
    with jit.announcing_compiles(lambda *report: reports.append(report)) as progress:
        for stage, done in ("Cold", 0.25), ("Warm", 0.5):
            progress(stage, done)
            kernel(1)
    assert reports == [
        ("Cold", 0.25),
        ("Cold (compiling, the first time only)", 0.25),
        ("Warm", 0.5),
    ]


def test_a_call_elsewhere_is_made(tmp_path):
    assert jit.elsewhere(os.makedirs, str(tmp_path / "a 'b'")).wait() == 0
    assert (tmp_path / "a 'b'").is_dir()


def test_a_call_elsewhere_ends_with_its_caller():
    # The call waits for an hour.
    code = f"from {jit.__name__} import elsewhere; import timeit; "
    code += "print(elsewhere(timeit.timeit, 'pass', 'import time; time.sleep(3600)').pid)"
    pid = int(subprocess.check_output([sys.executable, "-c", code]))
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        psutil.wait_procs([process], timeout=3)
        assert process.status() == psutil.STATUS_ZOMBIE


def test_interpreting_compiles_nothing_and_lists_the_outermost_calls():
    inner = fresh_kernel()
    outer = numba.njit(lambda values: 2 * inner(values[0]))
    with jit.interpreting() as needed:
        assert [outer(np.array([x], np.int32)) for x in (1, 2)] == [4, 6]
        assert inner(0.5) == 1.5
    assert needed == [(outer, (numba.int32[::1],)), (inner, (numba.float64,))]
    assert not outer.signatures + inner.signatures
    assert inner(1) == 2
    assert inner.signatures


def test_other_names_and_other_threads_are_compiled_as_usual():
    kernels = fresh_kernel(), fresh_kernel()
    with jit.interpreting("another"):
        kernels[0](1)
    with jit.interpreting(), ThreadPoolExecutor() as threads:
        threads.submit(kernels[1], 1).result()
    assert all(kernel.signatures for kernel in kernels)
