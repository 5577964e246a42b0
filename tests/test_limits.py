import subprocess
import sys

import pytest

from napari_gomoryhu import limits

MB = 10**6


def put(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(
            {
                "own": "0::/job/step\n",
                "job/step/memory.max": "max\n",
                "job/step/memory.stat": f"anon {10 * MB}\n",
                "job/memory.max": f"{130 * MB}\n",
                "job/memory.stat": f"file {90 * MB}\nanon {30 * MB}\n",
            },
            id="a scheduler caps a group further up",
        ),
        pytest.param(
            {
                "own": "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n0::/\n",
                "memory/memory.limit_in_bytes": f"{120 * MB}\n",
                "memory/memory.stat": f"cache {90 * MB}\nrss 0\ntotal_rss {20 * MB}\n",
            },
            id="a container sees its group as the root",
        ),
    ],
)
def test_a_control_group_s_cap_counts(files, tmp_path, monkeypatch):
    put(tmp_path, files)
    monkeypatch.setattr(limits, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(limits, "_GROUPS", tmp_path)
    assert limits.available_memory() == 100 * MB
    with pytest.raises(MemoryError, match=r"0\.4 GB, but 0\.1 GB is free.*about 25%"):
        limits.require_memory(400 * MB, "This")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
def test_a_job_too_large_for_the_address_space_is_refused():
    program = """
import numpy, psutil
from napari_gomoryhu import normalized_cut
own = psutil.Process()
own.rlimit(psutil.RLIMIT_AS, (own.memory_info().vms + 10**9,) * 2)
normalized_cut(numpy.zeros((6000, 6000), numpy.uint8))
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "MemoryError" in run.stderr
    assert "GB is free" in run.stderr
