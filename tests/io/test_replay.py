import math
import os
import shlex
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from lab_files import blocks, imagej
from numpy.testing import assert_array_equal

import napari_gomoryhu as gh
from napari_gomoryhu.cli import main
from napari_gomoryhu.io.replay import command_line, python_call
from napari_gomoryhu.methods.registry import METHODS

SETTINGS = gh.Settings(preset="paper", k=4, min_size=0, threshold=math.inf, slicewise=True)
NAME = "-it's $(a b).tif"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The options of a run on files with awkward names, and its labels."""
    monkeypatch.chdir(tmp_path)
    image, mask = blocks(5, 12, 15), np.indices((5, 12, 15))[2] > 2
    imagej(NAME, np.stack([0 * image, image], 1), "ZCYX")
    np.save("-mask.npy", mask)
    labels = gh.segment(image, mask=mask, spacing=(2, 1, 1.5), **dict(SETTINGS)).labels()
    return {"channel": 1, "spacing": np.array([2, 1, 1.5]), "mask": "-mask.npy"}, labels


def test_python_call_repeats_the_run(run):
    options, labels = run
    exec(python_call("segment", SETTINGS, NAME, axes="ZCYX", **options), names := {})
    assert_array_equal(names["result"].labels(), labels)


@pytest.mark.skipif(os.name == "nt", reason="splits the command as a POSIX shell does")
def test_command_repeats_the_run(run):
    options, labels = run
    program, *arguments = shlex.split(command_line("segment", SETTINGS, NAME, **options))
    assert (program, main(arguments)) == ("gomoryhu", 0)
    assert_array_equal(tifffile.imread(NAME.replace(".tif", ".labels.tif")), labels)


@pytest.mark.parametrize(
    ("method", "settings"),
    [("segment", SETTINGS), *((n, m.settings()) for n, m in METHODS.items())],
)
def test_settings_round_trip_through_toml(tmp_path, method, settings):
    gh.write_settings(tmp_path / "a.toml", method, settings)
    assert type(settings).of(**gh.read_settings(tmp_path / "a.toml", method)) == settings


@pytest.mark.skipif(os.name == "nt", reason="splits the command as a POSIX shell does")
@pytest.mark.parametrize(("unit", "limit"), [("um", 30), ("pixel", 15), ("nm", 30_000)])
def test_a_typed_pixel_size_and_filters_are_repeated(tmp_path, monkeypatch, unit, limit):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", image := blocks(24, 30))
    settings = gh.Settings(preset="paper")
    filters = gh.Filters(maximum={"centroid_x": limit}, unit=unit)
    whole = gh.segment(image, "paper", spacing=(2, 2))
    table = whole.measure()
    expected = whole.labels() * np.isin(whole.labels(), table["label"][table["centroid_x"] <= 30])
    assert 0 < np.count_nonzero(expected) < expected.size
    run = "segment", settings, "a.npy", filters
    exec(python_call(*run, spacing=(2, 2), unit="um"), names := {})
    assert_array_equal(names["result"].labels(), expected)
    assert set(names["result"].measure()["unit"]) == {"um^2"}
    assert main(shlex.split(command_line(*run, spacing=(2, 2), unit="um"))[1:]) == 0
    assert_array_equal(tifffile.imread("a.labels.tif"), expected)


def test_saved_settings_repeat_how_the_image_was_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image = gh.sample("nuclei").pixels[:128, :128, 0]
    imagej("a.tif", np.stack([image.T, image]), "CYX")
    first = "--preset nuclei --channel 1 --spacing 2 2 --unit um --minimum size=900 --save-settings"
    assert main(["segment", "a.tif", "first.csv", *first.split()]) == 0
    assert main(["segment", "a.tif", "again.csv", "--settings", "first.toml"]) == 0
    assert (tmp_path / "again.csv").read_text() == (tmp_path / "first.csv").read_text()
    assert gh.read_settings("first.toml", "filters") == {"minimum": {"size": 900}, "unit": "um"}


def test_a_moved_line_carries_to_an_image_with_more_objects(tmp_path):
    image = gh.sample("nuclei").pixels[:128, :128, 0]
    result = gh.segment(image, "nuclei")
    result.k += 2
    gh.write_settings(tmp_path / "a.toml", "segment", result)
    saved = gh.read_settings(tmp_path / "a.toml", "segment")
    assert_array_equal(gh.segment(image, **saved).labels(), result.labels())
    assert gh.segment(gh.sample("nuclei"), **saved).k > 3 * result.k


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[segment", "not a TOML"),
        ("k = 1", r"no \[seg"),
        ("k = 1\n[segment]", "k must stand below"),
        ("[segment]\n[filter]\nexclude_border = true", r"mean \[filters"),
    ],
)
def test_bad_settings_file(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(ValueError, match=message):
        gh.read_settings(tmp_path / "a.toml", "segment")


def test_a_name_stays_one_word_in_a_windows_shell(monkeypatch):
    monkeypatch.setattr("napari_gomoryhu.io.replay.os", SimpleNamespace(name="nt", fspath=str))
    command = command_line("otsu", gh.OtsuSettings(classes=3), "H&E.tif")
    assert command == 'gomoryhu otsu "H&E.tif" "H&E.labels.tif" --classes 3'
