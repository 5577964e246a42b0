import csv
import os
import random
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import tifffile
from fragile_work import end_while_writing, work_or_die
from numpy.testing import assert_array_equal

import napari_gomoryhu as gh
from napari_gomoryhu.batch import corrections, run, tuning
from napari_gomoryhu.batch.records import all_records
from napari_gomoryhu.cli import main
from napari_gomoryhu.errors import explain
from napari_gomoryhu.io import paths
from napari_gomoryhu.progress import silent
from napari_gomoryhu.runtime.worker import WorkerError

COMMAND = "segment in out --preset nuclei --object-size 18"


def discs(count):
    """Discs of 256 pixels each, in a row."""
    rows, columns = np.indices((48, 200))
    inside = (np.hypot(rows - 23.5, columns % 32 - 15.5) < 9) & (columns < 32 * count)
    return (30 + 150 * inside + np.random.default_rng(0).normal(0, 3, inside.shape)).astype("u1")


def table(name):
    with Path("out/summary", name).open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def states():
    return [(row["image"], row["status"], row["objects"]) for row in table("images.csv")]


def command(more=""):
    return main([*COMMAND.split(), *more.split()])


@pytest.fixture
def solved(monkeypatch):
    """A folder of two images, worked on in this process. Lists those that were worked on."""
    Path("in").mkdir()
    for name, count in ("a", 3), ("b", 5):
        tifffile.imwrite(f"in/{name}.tif", discs(count))
    names = []

    def here(work, records, processes):
        for record in records:
            names.append(record.task.name)
            try:
                yield record, work(record, progress=silent)
            except (OSError, ValueError) as error:
                yield record, WorkerError(explain(error), False)

    monkeypatch.setattr(run, "in_workers", here)
    return names


def test_every_image_has_a_row_even_if_it_is_empty_or_unreadable(capfd):
    Path("in/sub").mkdir(parents=True)
    tifffile.imwrite("in/sub/=a.tif", discs(3))
    tifffile.imwrite("in/blank.tif", np.zeros((48, 48), np.uint8))
    Path("in/<b>.oir" if os.name != "nt" else "in/b.oir").write_text("text")
    assert command("--recursive --jobs 2") == 1
    fault, total = capfd.readouterr().err.splitlines()
    assert ".oir: " in fault
    assert total == "gomoryhu: 1 of 3 files failed."
    assert [row[1:] for row in states()] == [("failed", ""), ("empty", "0"), ("done", "3")]
    expected = gh.segment(gh.read("in/sub/=a.tif"), "nuclei", object_size=18)
    assert_array_equal(tifffile.imread("out/sub/=a.labels.tif"), expected.labels())
    rows = table("objects.csv")
    assert {row["image"] for row in rows} == {"sub/=a.tif"}
    assert [float(row["size"]) for row in rows] == expected.measure()["size"].tolist()
    sheet = Path("out/summary/contact-sheet.html").read_text()
    assert sheet.index(".oir") < sheet.index("blank.tif") < sheet.index("=a.tif")
    assert "<b>.oir" not in sheet


def test_a_dead_worker_costs_only_its_own_item():
    outcomes = dict(run.in_workers(work_or_die, ["fatal", "a", "greedy"], 2))
    assert "ended without a result" in str(outcomes.pop("fatal"))
    assert outcomes == {"a": "A", "greedy": "GREEDY"}


@pytest.mark.skipif(os.name == "nt", reason="catchable signals need POSIX")
def test_a_terminated_worker_removes_its_draft():
    ((_, error),) = run.in_workers(end_while_writing, ["a.tif"], 1)
    assert isinstance(error, WorkerError)
    assert not list(Path().iterdir())


def test_an_interrupted_batch_goes_on_where_it_stopped(solved, monkeypatch):
    def stop_at_b(result, path, **options):
        if path.name == "b.csv":
            raise KeyboardInterrupt
        gh.export(result, path, **options)

    with monkeypatch.context() as patch:
        patch.setattr("napari_gomoryhu.batch.task.export", stop_at_b)
        assert command("--also csv") == 130
    assert states() == [("a.tif", "done", "3"), ("b.tif", "unfinished", "")]
    assert command("--also csv") == command("--also csv") == 0
    assert solved == ["a.tif", "b.tif", "b.tif"]
    assert len(table("objects.csv")) == 8


class Killed(BaseException):
    """Ends a run at a chosen write, after which nothing more reaches the disk."""


@pytest.mark.parametrize("seed", range(int(os.environ.get("GOMORYHU_SEEDS", 2))))
def test_kills_at_any_write_lose_no_image_and_no_correction(solved, monkeypatch, seed):
    rng, move, out = random.Random(seed), paths._move, Path("out")
    assert command("--also gomoryhu") == 0
    expected, writes_left = {"a": 3, "b": 5}, [0]

    def move_or_die(draft, target):
        writes_left[0] -= 1
        if writes_left[0] < 0:
            raise Killed
        move(draft, target)

    def correct():
        record = rng.choice(all_records(out))
        if record.finished and expected[stem := record.task.stem]:
            result = gh.load(corrections.saved_result(out, stem, progress=silent))
            result.edits.prune(int(result.labels().max()))
            expected[stem] -= writes_left[0] > 0  # the first write saves it
            corrections.correct(out, record, result, progress=silent)

    def add():
        tifffile.imwrite(f"in/{len(expected)}.tif", discs(2))
        expected[str(len(expected))] = 2

    def lose():
        for path in rng.sample(
            lost := [*out.rglob("*.tif"), *out.rglob("*.csv")], min(len(lost), 1)
        ):
            path.unlink()

    again, anew = (partial(command, f"--also gomoryhu {x}") for x in ("", "--overwrite"))
    with monkeypatch.context() as patch:
        patch.setattr(paths, "_move", move_or_die)
        for action in rng.choices([correct, correct, again, anew, add, lose], k=10):
            writes_left[0] = rng.randrange(12)
            with suppress(Killed):
                action()
    assert again() == 0
    assert {name[:-4]: int(count) for name, _, count in states()} == expected
    assert len(table("objects.csv")) == sum(expected.values())
    for stem, count in expected.items():
        assert len(np.unique(tifffile.imread(f"out/{stem}.labels.tif"))) == count + 1


def test_an_image_is_never_in_the_tables_twice(solved, capsys):
    assert command() == 0
    np.save("in/a.npy", discs(1))  # the outputs of a.tif now need a longer name
    assert command() == 1
    assert "a.tif is in the tables of out already" in capsys.readouterr().err
    assert command("--overwrite") == 0
    assert states() == [("a.npy", "done", "1"), ("a.tif", "done", "3"), ("b.tif", "done", "5")]
    Path("in/b.tif").rename("in/c.tif")
    assert command() == 0
    assert states() == [("a.npy", "done", "1"), ("a.tif", "done", "3"), ("c.tif", "done", "5")]
    assert len(table("objects.csv")) == 9


def test_a_corrected_image_that_is_renamed_keeps_its_corrections(solved, capsys):
    assert command() == 0
    result = gh.load(corrections.saved_result(Path("out"), "b", progress=silent))
    result.edits.prune(1)
    corrections.correct(Path("out"), all_records(Path("out"))[1], result, progress=silent)
    Path("in/b.tif").rename("in/c.tif")
    assert command() == 1
    assert "b.tif was corrected and then renamed c.tif" in capsys.readouterr().err
    Path("in/c.tif").rename("in/b.tif")
    assert command() == 0
    assert states() == [("a.tif", "done", "3"), ("b.tif", "corrected", "4")]


def test_an_image_that_was_taken_away_stays_in_the_tables_until_its_folder_is_done_anew(solved):
    assert command() == 0
    Path("in/b.tif").rename("b.tif")
    assert command() == 0
    assert [row["doubt"] for row in table("images.csv")] == ["", "file is gone"]
    assert command("--overwrite") == 0
    assert states() == [("a.tif", "done", "3")]
    Path("b.tif").rename("in/b.tif")
    assert command() == 0
    assert states() == [("a.tif", "done", "3"), ("b.tif", "done", "5")]


def test_a_refusal_says_that_something_has_changed(solved, capsys):
    assert command() == 0
    assert command("--maximum centroid_x=60") == 1
    assert "the settings have changed" in capsys.readouterr().err


@pytest.mark.parametrize("more", ["", "--overwrite", "--overwrite --maximum centroid_x=500"])
def test_a_subfolder_that_is_renamed_and_renamed_back_counts_once(solved, more):
    Path("in/one").mkdir()
    Path("in/b.tif").rename("in/one/b.tif")
    assert command("--recursive") == 0
    for old, new in ("one", "two"), ("two", "one"):
        Path("in", old).rename(Path("in", new))
        assert command(f"--recursive {more}") == 0
        assert states() == [("a.tif", "done", "3"), (f"{new}/b.tif", "done", "5")]


def test_a_batch_follows_its_images_to_another_folder(solved):
    assert command() == 0
    shutil.move("in", "moved")
    assert main(COMMAND.replace(" in ", " moved ").split()) == 0
    assert solved == ["a.tif", "b.tif"]
    assert gh.load(corrections.saved_result(Path("out"), "b", progress=silent)).region_count() == 5


def test_a_copy_of_a_batch_keeps_its_corrections(solved):
    np.save("roi.npy", np.ones((48, 200), bool))
    assert command("--mask roi.npy") == 0
    result = gh.load(corrections.saved_result(Path("out"), "b", progress=silent))
    result.edits.prune(1)
    corrections.correct(Path("out"), all_records(Path("out"))[1], result, progress=silent)
    for overwrite in "", "--overwrite":
        for path in [*Path("in").iterdir(), "roi.npy"]:
            os.utime(path, (1, 1 + len(overwrite)))
        assert command(f"--mask roi.npy {overwrite}") == 0
        assert states() == [("a.tif", "done", "3"), ("b.tif", "corrected", "4")]
    np.save("roi.npy", np.indices((48, 200))[1] < 64)
    assert command("--mask roi.npy --overwrite") == 0
    assert states() == [("a.tif", "done", "2"), ("b.tif", "done", "2")]


def test_an_image_that_has_changed_is_not_opened_as_its_old_result(solved):
    assert command() == 0
    tifffile.imwrite("in/b.tif", discs(1))
    with pytest.raises(ValueError, match="has changed"):
        corrections.saved_result(Path("out"), "b", progress=silent)


@pytest.mark.parametrize("share", [0, 0.5])
def test_rows_that_were_cut_short_are_measured_again(solved, share):
    assert command() == 0
    whole = table("objects.csv")
    for path in Path("out/summary/records").glob("*.csv"):
        os.truncate(path, int(share * path.stat().st_size))
    assert command() == 0
    assert table("objects.csv") == whole


def test_an_unfinished_batch_is_finished_from_its_records(solved):
    Path("in/b.tif").rename("b.tif")
    Path("in/b.tif").write_text("still being copied")
    assert command("--maximum centroid_x=60") == 1
    Path("b.tif").replace("in/b.tif")
    assert all(record.finished for record in tuning.resume(Path("out"), progress=silent))
    assert solved == ["a.tif", "b.tif", "b.tif"]
    assert states() == [("a.tif", "done", "2"), ("b.tif", "done", "2")]
    assert Path("out/b.labels.tif").exists()


def test_other_settings_or_pixels_replace_nothing_unasked(solved, capsys):
    assert command() == 0
    before = table("objects.csv")
    assert command("--maximum size=1") == 1
    tifffile.imwrite("in/a.tif", discs(1))
    assert command() == 1
    assert capsys.readouterr().err.count("exists already") == 3
    assert table("objects.csv") == before
    assert command("--overwrite") == 0
    assert states() == [("a.tif", "done", "1"), ("b.tif", "done", "5")]


def test_files_that_the_batch_did_not_write_are_kept(solved):
    Path("out/summary").mkdir(parents=True)
    (own := Path("out/summary/objects.csv")).write_text("mine")
    assert command() == 1
    own.rename("out/a.labels.tif")
    assert command() == command() == 1
    assert Path("out/a.labels.tif").read_text() == "mine"
    assert states() == [("a.tif", "failed", ""), ("b.tif", "done", "5")]


def test_a_bad_file_leaves_the_table_when_it_is_taken_away(solved):
    (bad := Path("in/c.tif")).write_text("text")
    assert command() == 1
    bad.unlink()
    assert command() == 0
    assert len(states()) == 2


def test_tables_with_different_columns_are_joined_by_name(solved):
    np.save("in/c.npy", np.stack([discs(2)] * 5))
    assert command() == 0
    rows = table("objects.csv")
    assert [bool(row["centroid_z"]) for row in rows] == [False] * 8 + [True] * 2
    assert all(abs(float(row["centroid_y"]) - 23.5) < 1 for row in rows)


def test_saved_filters_and_flags_leave_objects_out(solved):
    assert command("--maximum centroid_x=60") == 0
    assert [row[2] for row in states()] == ["2", "2"]
    assert len(np.unique(tifffile.imread("out/b.labels.tif"))) == 3
    Path("out/summary/settings.toml").rename("run.toml")
    again = "segment in out --settings run.toml --minimum centroid_x=30 --overwrite"
    assert main(again.split()) == 0
    assert [row[2] for row in states()] == ["1", "1"]


def test_channels_in_separate_files_are_measured_together_and_their_choice_is_saved(solved):
    for name in "ab":
        np.save(f"in/{name}.npy", np.full((48, 200), 7, np.uint8))
    patterns = "--pattern {name}.npy --pattern {name}.tif"
    assert command(f"{patterns} --channel 1") == 0
    first = table("objects.csv")
    assert len(first) == 8
    assert [name for name in first[0] if name.startswith("mean_") and float(first[0][name]) == 7]
    Path("out").rename("old")
    assert main(f"segment in out --settings old/summary/settings.toml {patterns}".split()) == 0
    assert table("objects.csv") == first


@pytest.mark.parametrize("where", ["in the widget", "elsewhere"])
def test_corrections_reach_the_tables_and_the_labels_and_last(solved, where):
    assert command() == 0
    path = corrections.saved_result(Path("out"), "b", progress=silent)
    result = gh.load(path)
    result.edits.paint(np.argwhere(result.labels() == 1), 0)
    if where == "elsewhere":
        result.save(path, overwrite=True)
        assert command() == 0
    else:
        corrections.correct(Path("out"), all_records(Path("out"))[1], result, progress=silent)
    for _ in range(2):
        assert states() == [("a.tif", "done", "3"), ("b.tif", "corrected", "4")]
        assert len(table("objects.csv")) == 7
        assert_array_equal(tifffile.imread("out/b.labels.tif"), result.labels())
        assert command("--overwrite") == 0


@pytest.mark.parametrize(
    ("jobs", "tiling", "expected"),
    [
        (None, {}, (2, {"workers": 4})),
        (1, {}, (1, {})),
        (None, {"workers": 3}, (1, {"workers": 3})),
    ],
)
def test_images_and_their_tiles_share_the_cores(monkeypatch, jobs, tiling, expected):
    monkeypatch.setattr("napari_gomoryhu.batch.workers.thread_count", lambda: 8)
    assert run.share_cores(jobs, 2, tiling) == expected
