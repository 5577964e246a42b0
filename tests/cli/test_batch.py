import os
from pathlib import Path

import pytest
from fragile_work import end_while_writing, work_or_die
from lab_files import blocks, imagej, nifti
from numpy.testing import assert_array_equal

import napari_gomoryhu as gh
from napari_gomoryhu.cli import build_parser, main
from napari_gomoryhu.cli.batch import run_batch
from napari_gomoryhu.cli.plan import Job, batch_jobs, map_files


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(names):
    for path in map(Path, names.split()):
        path.parent.mkdir(exist_ok=True)
        path.touch()


def planned(command):
    jobs = batch_jobs(build_parser().parse_args(command.split()))
    return [output.name for job in jobs for output in job.outputs]


def test_bad_file_is_named_and_the_others_are_done(capfd):
    Path("in").mkdir()
    imagej("in/a.tif", blocks(24, 30), "YX")
    Path("in/b.tif").write_text("text")
    nifti("in/c.nii", blocks(9, 12, 15))
    assert main(["segment", "in", "out", "--preset", "paper", "--jobs", "2"]) == 1
    fault, total = capfd.readouterr().err.splitlines()
    assert fault.startswith(f"gomoryhu: in{os.sep}b.tif: damaged")
    assert total == "gomoryhu: 1 of 3 files failed."
    for source, output in (("in/a.tif", "out/a.labels.tif"), ("in/c.nii", "out/c.labels.nii.gz")):
        expected = gh.segment(gh.read(source), "paper").labels()
        assert_array_equal(gh.read(output).pixels[..., 0], expected)


def test_dead_worker_costs_only_its_own_file(capfd):
    jobs = [Job(Path(name), (), None) for name in ("a", "fatal", "b", "greedy", "c")]
    assert run_batch(work_or_die, jobs, processes=2, quiet=False) == 1
    printed = capfd.readouterr()
    assert sorted(printed.out.split()) == ["a", "b", "c", "greedy"]
    assert "fatal: its process ended with status 9" in printed.err


def test_outputs_never_share_a_name():
    touch("x/a.tif x/A.png x/b.ome.tif x/c.npy y/c.npy")
    assert planned("segment x y out --format csv") == [
        *("A.png.csv", "a.tif.csv", "b.csv", "x.c.npy.csv", "y.c.npy.csv")
    ]


def test_earlier_outputs_and_the_mask_are_no_inputs():
    touch("x/a.tif x/a.labels.tif x/a.overlay.png x/._a.tif x/notes.txt x/m.tif x/z.zarr")
    assert planned("segment x x --mask x/m.tif") == ["a.labels.tif", "z.labels.zarr"]


def test_subfolders_are_no_inputs_and_ome_outputs_are_marked():
    touch("x/a.tif x/sub.tif/b.tif")
    assert planned("segment x out --format ome.tif") == ["a.labels.ome.tif"]
    touch("x/a.labels.ome.tif")
    assert planned("segment x out") == ["a.labels.tif"]


@pytest.mark.skipif(os.name == "nt", reason="links and catchable signals need POSIX")
class TestOnPosix:
    def test_a_loop_of_links_is_left_to_its_own_job(self):
        Path("loop.tif").symlink_to("loop.tif")
        assert planned("segment a.tif loop.tif out") == ["a.labels.tif", "loop.labels.tif"]

    def test_a_terminated_worker_removes_its_draft(self):
        assert run_batch(end_while_writing, [Job(Path("a.tif"), (), None)], 1, quiet=True) == 1
        assert not list(Path().iterdir())


def test_one_files_output_never_replaces_another_input():
    touch("x/a.tif x/a.labels.tif")
    with pytest.raises(FileExistsError, match="overwrite an input"):
        planned("segment x/a.tif x/a.labels.tif x --overwrite")


def test_masks_in_a_folder_go_by_name():
    touch("masks/a.png")
    options = build_parser().parse_args(["segment", "x", "out", "--mask", "masks"])
    assert map_files(Path("x/a.ome.tif"), options) == {"mask": Path("masks/a.png")}
    with pytest.raises(FileNotFoundError, match="holds no mask"):
        map_files(Path("x/b.tif"), options)
