import gc
import os
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import dask.array as da
import numpy as np
import psutil
import pytest
import skimage
from cut_oracles import assert_is_cut_tree
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_gomoryhu as gh
from napari_gomoryhu import limits
from napari_gomoryhu.methods.segment.tiled import solve
from napari_gomoryhu.methods.segment.tiled.layout import TileGrid
from napari_gomoryhu.methods.segment.tiled.processes import Processes

PRESETS = ["general", "nuclei", "membranes", "mri", "paper"]


@pytest.fixture(scope="module")
def images():
    return {2: gh.sample("nuclei").pixels[..., 0], 3: gh.sample("nuclei3d").pixels[..., 0]}


@pytest.fixture(scope="module")
def field():
    return skimage.data.camera()[100:220, 200:330]


def assert_same(tiled, whole):
    assert isinstance(tiled.labels(), da.Array)
    np.testing.assert_array_equal(tiled.node, whole.node)
    np.testing.assert_allclose(tiled.tree.flows, whole.tree.flows, rtol=1e-9)
    # Equal cuts may be made in any order, so partitions are compared between heights.
    heights = whole.hierarchy.height[1:]
    gaps = np.flatnonzero(heights[1:] > heights[:-1] * (1 + 1e-6)) + 1
    for k in [None, whole.max_k, *gaps[:: 1 + len(gaps) // 4].tolist()]:
        a, b = np.asarray(tiled.labels(k)), whole.labels(k)
        pairs = np.unique(np.c_[a.ravel(), b.ravel()], axis=0)
        assert len(pairs) == len(np.unique(a)) == len(np.unique(b))
        np.testing.assert_array_equal(a == 0, b == 0)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("shape", [(150, 170), (14, 70, 80)])
@settings(max_examples=4)
@given(seed=st.integers(0, 2**32), ties=st.booleans(), masked=st.booleans())
def test_ragged_tiles_give_the_partitions_of_the_whole(images, preset, shape, seed, ties, masked):
    rng, image = np.random.default_rng(seed), images[len(shape)]
    corner = rng.integers(0, np.subtract(image.shape, shape))
    image = image[tuple(map(slice, corner, corner + shape))]
    if ties:
        image = (image > image.mean()).astype(np.uint8) * 40
    options = {"spacing": (2, 1, 1)[-len(shape) :], "workers": 1}
    if preset == "paper":
        options["sigma"] = 1.0 if len(shape) == 2 else 0.4
    if masked:
        options["mask"] = np.indices(shape).sum(axis=0) % 53 > 3
    if len(shape) == 3:
        tiled = gh.segment(image, preset, tile=int(rng.integers(12, 14)) * 3, **options)
    else:
        cuts = [np.sort(rng.choice(np.arange(1, n), 2, replace=False)) for n in shape]
        chunks = [tuple(np.diff([0, *at, n]).tolist()) for at, n in zip(cuts, shape, strict=True)]
        tiled = gh.segment(da.from_array(image, chunks), preset, **options)
    assert_same(tiled, gh.segment(image, preset, **options))


@pytest.mark.parametrize("shape", [(11, 12), (5, 5, 5)])
@pytest.mark.parametrize("tile", [1, 2, 4])
def test_tiny_tiles_give_a_true_cut_tree(shape, tile):
    image = np.random.default_rng(0).integers(0, 5, shape).astype(np.uint8) * 9
    tree = gh.segment(image, "paper", tile=tile, workers=1, threshold=2).tree
    tree = gh.CutTree(np.asarray(tree.node), tree.arcs, tree.flows, tree.threshold)
    assert_is_cut_tree(tree, gh.capacity_graph(image, "paper"))


def test_priors_own_vertices_colour_and_time_are_tiled_too(field):
    movie = np.stack([np.stack([field, field[::-1]], axis=-1)] * 2).astype(np.float32)
    movie[1, :40] = np.nan
    blocks = np.kron(np.arange(156).reshape(12, 13), np.ones((10, 10), int))
    for maps in ({"vertices": blocks}, {"boundary": field / 255}):
        options = {"axes": "TYXC", "workers": 1, **maps}
        tiled = gh.segment(da.from_array(movie, (1, 64, 47, 1)), **options)
        whole = gh.segment(movie, **options)
        assert_same(tiled, whole)
        for name, column in whole.measure().items():
            assert list(tiled.measure()[name]) == pytest.approx(list(column), nan_ok=True)


def test_an_empty_image_is_tiled():
    result = gh.segment(np.full((9, 9), np.nan), "paper", tile=4, workers=1)
    assert not result.labels().compute().any()


def test_any_slice_of_the_labels_can_be_read(field):
    tiled, whole = gh.segment(field, "paper", tile=37, workers=1), gh.segment(field, "paper")
    for index in [np.s_[::8, 3::5], np.s_[40], np.s_[::-3, 100:20:-7], np.s_[5:5], np.s_[-1, -1]]:
        np.testing.assert_array_equal(tiled.node[index], whole.node[index])


def test_an_image_too_large_for_memory_takes_tiles_by_itself(monkeypatch, images):
    image = np.tile(images[2], (2, 2))
    whole = gh.segment(image, "paper")
    monkeypatch.setattr(limits, "available_memory", lambda: 50 * image.size)
    assert_same(gh.segment(image, "paper", workers=1), whole)


def test_too_many_vertices_are_refused_before_most_tiles_are_solved(field, tmp_path, monkeypatch):
    options = {"tile": 25, "workers": 1}
    gh.segment(field, "paper", work_dir=tmp_path / "all", **options)
    tables = [path.stat().st_size for path in tmp_path.glob("all/*/tables.npz")]
    memory = psutil.virtual_memory()._replace(available=sum(tables))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(limits, "_ALWAYS_FITS", 0)
    with pytest.raises(MemoryError, match=rf"of {len(tables)} tiles.*crop the image"):
        gh.segment(field, "paper", work_dir=tmp_path / "some", **options)
    assert len(list(tmp_path.glob("some/*/tables.npz"))) < len(tables) / 2


def test_an_interrupted_run_resumes_and_never_uses_a_stale_tile(field, tmp_path, monkeypatch):
    solved, solve_tile = [], solve.solve_tile
    monkeypatch.setattr(solve, "solve_tile", lambda *a: solved.append(a[-1]) or solve_tile(*a))

    def cancel(stage, done):
        if len(solved) == 4:
            raise KeyboardInterrupt

    options = {"tile": 50, "workers": 1, "work_dir": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        gh.segment(field, "paper", progress=cancel, **options)
    assert_same(gh.segment(field, "paper", **options), gh.segment(field, "paper"))
    assert sorted(solved) == list(range(9))

    changed = field.copy()
    changed[:10, :10] = 200
    assert_same(gh.segment(changed, "paper", **options), gh.segment(changed, "paper"))
    assert solved[9:] == [0]


RUN_EVERY_PRESET = f"""
import sys, napari_gomoryhu as gh
image = gh.sample("nuclei").pixels[:60, :80, 0]
for preset in {PRESETS}:
    gh.segment(image, preset, mask=image > 0, tile=60, workers=1, work_dir=sys.argv[1])
"""


def test_another_process_finds_the_finished_tiles(tmp_path):
    for seed in "12":
        command = [sys.executable, "-c", RUN_EVERY_PRESET, tmp_path]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
    assert len(list(tmp_path.glob("*/runs.npy"))) == 2 * len(PRESETS)


def edited_later(a, b):
    return np.exp(-np.abs(a - b)[..., 0] / edited_later.width)


def test_an_edited_capacity_function_meets_no_stale_tile(field, tmp_path):
    for edited_later.width in (3, 1):
        tiled = gh.segment(
            field, "paper", capacity=edited_later, tile=70, workers=1, work_dir=tmp_path
        )
    assert_same(tiled, gh.segment(field, "paper", capacity=edited_later))


def test_all_time_points_share_their_workers(field, tmp_path):
    def capacity(a, b):
        Path(tmp_path, str(os.getpid())).touch()
        return np.exp(-np.abs(a - b)[..., 0])

    movie = np.stack([field[:20, :20] + time for time in range(3)])
    gh.segment(movie, "paper", axes="TYX", capacity=capacity, tile=10, workers=2)
    assert len(list(tmp_path.iterdir())) <= 2


WAIT_IN_MID_RUN = """
import time, numpy as np, napari_gomoryhu as gh, psutil
def wait(stage, done):
    if stage == "Solving tiles":
        while len(psutil.Process().children()) < 2:  # the worker, and loky's tracker
            time.sleep(0.1)
        time.sleep(1)
        input("solving\\n")
gh.segment(np.eye(20), "paper", tile=10, workers=2, work_dir=".", progress=wait)
"""


def test_workers_end_when_their_caller_is_killed(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", WAIT_IN_MID_RUN], cwd=tmp_path, **pipes) as caller:
        assert caller.stdout.readline().strip() == b"solving"
        family = psutil.Process(caller.pid).children(recursive=True)
        caller.kill()
    assert len(family) >= 2
    for _ in range(100):
        _, family = psutil.wait_procs(family, 0.2)
        family = [process for process in family if not has_ended(process)]
    assert not family


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_temporary_tiles_last_as_long_as_the_labels(field, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    labels = gh.segment(field, "paper", tile=70, workers=1).labels()
    gc.collect()
    assert labels.max().compute() > 1
    del labels
    gc.collect()
    assert not list(tmp_path.iterdir())


def dying_once(folder):
    """A capacity function that ends the first other process to call it, and here waits for that."""
    caller, died = os.getpid(), folder / "died"

    def capacity(a, b):
        if os.getpid() != caller and not died.exists():
            died.touch()
            os._exit(9)
        for _ in range(1200):
            if not died.exists():
                time.sleep(0.1)
        return similar(a, b)

    def similar(a, b):
        return np.exp(-np.abs(a - b)[..., 0] / 3)

    return capacity, similar


def test_local_processes_survive_a_killed_worker(field, tmp_path):
    deadly, plain = dying_once(tmp_path)
    tiled = gh.segment(field, "paper", capacity=deadly, tile=50, workers=2)
    assert (tmp_path / "died").exists()
    assert_same(tiled, gh.segment(field, "paper", capacity=plain))


def test_a_cluster_survives_a_killed_worker(field, tmp_path):
    from distributed import Client, LocalCluster

    deadly, plain = dying_once(tmp_path)
    whole, done = gh.segment(field, "paper", capacity=plain), []
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        tiled = gh.segment(
            field,
            "paper",
            capacity=deadly,
            tile=50,
            scheduler=cluster.scheduler_address,
            progress=lambda stage, fraction: done.append(fraction),
        )
        assert (tmp_path / "died").exists()
        with Client(cluster) as client:
            persisted = client.persist(da.from_array(field, 64))
            on_client = gh.segment(persisted, "paper", capacity=plain)
            assert_same(on_client, whole)
    assert_same(tiled, whole)
    assert len(done) > 9
    assert done == sorted(done)


def test_a_cluster_that_cannot_see_the_image_is_refused(field, tmp_path, monkeypatch):
    import zarr
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        monkeypatch.chdir(tmp_path)
        relative = zarr.create_array("a.zarr", data=field, chunks=(64, 64))
        with pytest.raises(FileNotFoundError, match="absolute path"):
            gh.segment(relative, "paper", scheduler=cluster.scheduler_address)
        tiled = gh.segment(gh.read("a.zarr"), "paper", scheduler=cluster.scheduler_address)
    assert_same(tiled, gh.segment(field, "paper"))


@pytest.mark.parametrize("options", [{"tile": 0}, {"tile": (8, 9)}, {"tile": 8, "workers": 0}])
def test_impossible_tiling_is_refused(field, options):
    with pytest.raises(ValueError, match=r"tile|workers"):
        gh.segment(field, "paper", **options)


@pytest.mark.parametrize(
    ("shape", "halo", "counts"),
    [
        ((16384, 16384), 45, (8, 8)),
        ((512, 512, 512), 4, (4, 3, 3)),
        ((512, 512, 512), 42, (2, 2, 2)),
    ],
)
def test_tiles_are_larger_where_filters_reach_far(shape, halo, counts):
    [(_, frame)] = gh.Scan.of(da.zeros(shape, chunks=(32, 256, 256)[-len(shape) :])).frames()
    assert TileGrid.of(frame, None, (halo,) * len(shape)).counts == counts


def test_the_halos_of_two_tiles_share_one_chunk():
    [(_, frame)] = gh.Scan.of(da.zeros((4096, 5000), chunks=1024)).frames()
    assert TileGrid.of(frame, None, (80, 80)).edges == ((0, 2128, 4096), (0, 1667, 3334, 5000))


def test_tiles_that_cannot_fit_on_the_disk_are_refused_but_a_run_may_resume(tmp_path, monkeypatch):
    image, options = np.eye(64, dtype=np.uint8), {"tile": 32, "workers": 1, "work_dir": tmp_path}
    with monkeypatch.context() as patch:
        patch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=image.size - 1))
        with pytest.raises(OSError, match="GB is free"):
            gh.segment(image, "paper", **options)
    assert not list(tmp_path.iterdir())
    first = gh.segment(image, "paper", **options)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=100))
    assert gh.segment(image, "paper", **options).max_k == first.max_k


def test_a_worker_that_keeps_its_memory_is_not_restarted():
    def fill_memory():
        time.sleep(1.1)  # loky looks for leaks once a second
        np.ones(5 * 10**7)
        return os.getpid()

    with closing(Processes(2, 2)) as processes:
        first = processes._call(os.getpid)
        assert [processes._call(fill_memory) for _ in range(2)] == [first] * 2


@pytest.fixture
def wait_for():
    def wait(path):  # a local function, since other processes cannot import this module
        for _ in range(1200):
            if path.exists():
                return
            time.sleep(0.1)
        raise TimeoutError(path)

    return wait


def test_the_caller_and_its_processes_each_do_a_job_once(tmp_path, wait_for):
    caller = os.getpid()

    def job(number):
        Path(tmp_path, str(number)).touch(exist_ok=False)
        if os.getpid() == caller:
            wait_for(tmp_path / "helped")
        Path(tmp_path, "helped").touch()
        time.sleep(0.02)
        return number, os.getpid()

    with closing(Processes(2, 2)) as processes:
        ended = sorted(processes.run([partial(job, number) for number in range(30)]))
    assert [(place, number) for place, (number, _) in ended] == [(n, n) for n in range(30)]
    (other,) = {pid for _, (_, pid) in ended} - {caller}
    assert not psutil.pid_exists(other)


@pytest.mark.parametrize(
    ("fail", "error"), [(lambda: os._exit(9), MemoryError), (lambda: 1 / 0, ZeroDivisionError)]
)
def test_a_job_that_always_fails_in_a_process_ends_the_run(tmp_path, wait_for, fail, error):
    caller = os.getpid()

    def job():
        if os.getpid() == caller:
            return wait_for(tmp_path / "begun")
        Path(tmp_path, "begun").touch()
        return fail()

    with closing(Processes(2, 2)) as processes, pytest.raises(error):
        list(processes.run([job] * 3))
