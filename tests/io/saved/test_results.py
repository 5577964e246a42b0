import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from flawed_labels import field
from lab_files import SAGITTAL, blocks, nifti, noise
from numpy.testing import assert_array_equal

import napari_gomoryhu as gh
from napari_gomoryhu.io.orientation import upright_order, upright_result

FORMAT_1 = Path(__file__).parents[1] / "format-1.gomoryhu"
RELEASED = FORMAT_1.with_suffix("")
FORMAT_2 = FORMAT_1.with_name("format-2.gomoryhu")


@pytest.fixture
def result(tmp_path):
    scan = gh.read(nifti(tmp_path / "a.nii", blocks(9, 12, 15)))
    mask = np.ones(scan.shape, bool)
    mask[:, :, 7] = False
    result = gh.segment(scan, "paper", mask=mask, min_size=0)
    result.k = 4
    result.edits.merge(1, 2)
    result.edits.paint([[1, 2, 3], [8, 0, 14], [0, 11, 2]], 70_000)
    result.edits.assign("=lesion \u00e9", 70_000)
    result.edits.prune(3)
    result.edits.undo()
    return result


def assert_same_table(first, second):
    """The first may lack the columns that need the image."""
    for name, column in first.items():
        assert list(column) == pytest.approx(list(second[name]), rel=1e-6, abs=1e-5, nan_ok=True)


def assert_same(first, second):
    assert (first.method, first.settings, first.k) == (second.method, second.settings, second.k)
    for k in {0, first.k, first.max_k}:
        assert_array_equal(first.labels(k), second.labels(k))
        assert_same_table(first.measure(k), second.measure(k))
    assert (first.edits.done, first.edits.undone) == (second.edits.done, second.edits.undone)


@pytest.mark.parametrize("lazy", [False, True])
def test_everything_comes_back(tmp_path, result, lazy):
    result.save(tmp_path / "a.gomoryhu")
    back = gh.load(tmp_path / "a.gomoryhu", lazy=lazy)
    assert_same(back, result)
    assert back.scan.is_lazy == lazy
    assert_array_equal(back.scan.pixels, result.scan.pixels)
    assert_array_equal(back.scan.maps["mask"], result.scan.maps["mask"])
    assert back.scan.geometry.source.nifti == result.scan.geometry.source.nifti
    assert_array_equal(back.tree.partition(3), result.tree.partition(3))
    assert back.edits.redo()
    assert 3 not in np.asarray(back.labels())


@pytest.mark.parametrize(
    "make",
    [
        lambda: gh.segment(np.full((5, 6), np.nan), "paper"),
        lambda: gh.segment(np.ones((1, 9), bool), "paper"),
        lambda: gh.segment(noise(9, 9), "paper", threshold=np.inf),
        lambda: gh.segment(noise(2, 3, 20, 20), "nuclei", axes="TCYX"),
        lambda: gh.segment(blocks(3, 20, 20).astype(">f2"), slicewise=True),
        lambda: gh.normalized_cut(blocks(24, 24), k=3),
    ],
)
def test_odd_results_come_back(tmp_path, make):
    result = make()
    result.save(tmp_path / "a.gomoryhu")
    assert_same(gh.load(tmp_path / "a.gomoryhu"), result)


def test_more_than_65535_regions(tmp_path):
    board = (np.indices((260, 260)).sum(axis=0) % 2 * 9).astype(np.uint8)
    result = gh.segment(board, "paper", min_size=0, threshold=np.inf, order="flow")
    result.save(tmp_path / "a.gomoryhu")
    assert len(np.unique(gh.load(tmp_path / "a.gomoryhu").labels(k=67_600))) == 67_600


def test_file_holds_no_pickle_and_no_folder_name(tmp_path, result):
    result.save(tmp_path / "a.gomoryhu")
    with np.load(tmp_path / "a.gomoryhu", allow_pickle=False) as members:
        assert tmp_path.name not in members["manifest.json"].decode()
        assert all(members[n].dtype.kind in "buifU" for n in members if n != "manifest.json")


def test_image_too_large_for_memory_is_left_out(tmp_path, result, monkeypatch):
    monkeypatch.setattr("napari_gomoryhu.io.formats.stored.available_memory", lambda: 1000)
    scan = replace(result.scan, pixels=da.from_array(result.scan.pixels, chunks=5))
    lazy = replace(result, scan=scan, node=da.from_array(result.node, chunks=5))
    lazy.save(tmp_path / "a.gomoryhu")
    back = gh.load(tmp_path / "a.gomoryhu")
    assert back.node.chunks == lazy.node.chunks
    assert_same(back, lazy)
    with pytest.raises(ValueError, match="too large to be saved"):
        np.asarray(back.scan.pixels)
    monkeypatch.undo()
    back.save(tmp_path / "b.gomoryhu")
    again = gh.load(tmp_path / "b.gomoryhu", image=result.scan)
    assert_array_equal(again.scan.pixels, result.scan.pixels)


def test_turning_a_result_keeps_its_paint_and_measurements(result):
    order, turned = upright_order(result.scan), upright_result(result)
    assert order != sorted(order)
    assert_array_equal(turned.labels(), result.labels().transpose(order))
    assert_same_table(turned.measure(), result.measure())
    assert turned.edits.undone == ["prune"]


def test_format_1_still_opens():
    result = gh.load(FORMAT_1)
    assert (result.method, result.settings.preset, result.k) == ("segment", "paper", 4)
    assert (result.edits.done, result.edits.undone) == (["merge", "paint", "class"], ["prune"])
    assert_array_equal(result.scan.pixels[..., 0], blocks(9, 12, 15))
    assert np.array(result.scan.geometry.source.world.affine) == pytest.approx(SAGITTAL)
    assert np.argwhere(result.labels() == 70_000).tolist() == [[0, 11, 2], [1, 2, 3], [8, 0, 14]]
    table = result.measure()
    assert table["class"][-1] == "=lesion \u00e9"
    assert table["pixels"].tolist() == np.unique_counts(result.labels()).counts[1:].tolist()


def rewritten(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_format_2_opens_whole():
    """The file is from `proofread` on `flawed_labels.field`, and must never be written again."""
    result, (image, _, flawed) = gh.load(FORMAT_2), field()
    edits = result.edits
    assert (result.method, result.notes, result.k) == ("proofread", ("A note.",), 13)
    assert (result.scan.geometry.steps, result.scan.geometry.unit) == ((0.5, 0.25), "um")
    assert_array_equal(result.scan.pixels[..., 0], image)
    assert " ".join(edits.done) == ("merge reject cannot-link must-link unlink paint class filter")
    assert (edits.undone, edits.unsaved) == (["prune"], False)
    assert [step.answer and step.answer.kind for step in edits.state.steps[:3]] == [
        "merge",
        "delete",
        None,
    ]
    assert [link.action for link in edits.links] == ["cannot-link"]
    assert edits.state.filters == gh.Filters(minimum={"pixels": 40})
    unfiltered = result.copy()
    unfiltered.filter()
    assert ("delete", (500,)) not in [(x.kind, x.labels) for x in unfiltered.doubts()]

    expected = np.select([flawed == 71, flawed == 40, flawed == 500], [70, 30, 0], flawed)
    expected[0, 0] = 10
    labels = result.labels()
    assert_array_equal(np.where(labels == 501, 20, labels), expected)
    assert labels[20, 44] != labels[20, 60]
    table = result.measure()
    assert table["label"][table["class"] == "round"].tolist() == [50]
    assert edits.redo()
    assert 60 not in result.labels()
    while edits.undo():
        pass
    assert_array_equal(result.labels(), flawed)


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.gomoryhu")), ids=lambda path: path.stem)
def test_format_1_opens_whole_for_every_method_and_edit(tmp_path, path):
    """Release 0.1.0 saved these, with what it showed of each. They are never written again."""
    shown = dict(np.load(path.with_suffix(".npz")))
    gh.load(path).save(tmp_path / "again.gomoryhu")
    for result in gh.load(path), gh.load(tmp_path / "again.gomoryhu"):
        stored = json.loads(str(shown["settings"]))
        assert stored.items() <= json.loads(result.settings.model_dump_json()).items()
        assert_array_equal([result.labels(k) for k in (1, result.k, result.max_k)], shown["levels"])
        table = {n.removeprefix("table/"): x for n, x in shown.items() if n.startswith("table/")}
        if path.stem == "nuclei-series":  # a region over two time points now has two rows
            assert result.measure()["size"].sum() == table["size"].sum()
        else:
            assert_same_table(table, result.measure())
        edits = result.edits
        assert (edits.done, edits.undone) == (shown["done"].tolist(), shown["undone"].tolist())
        assert edits.redo()
        for labels in shown["history"]:
            assert_array_equal(result.labels(), labels)
            edits.undo()


def refused_or_usable(path):
    """Return whether a file is refused in one line. If it loads, all that trusts it must run."""
    try:
        result = gh.load(path)
    except (ValueError, MemoryError) as error:
        message = str(error)
    else:
        for k in (1, result.max_k):
            assert result.labels(k).shape == result.scan.shape
            with np.errstate(all="ignore"):
                result.measure(k)
        if result.tree:
            result.tree.partition(2)
        return False
    assert message.startswith(f"{path}: ")
    assert "\n" not in message
    return True


@pytest.mark.parametrize("sound", [FORMAT_1, FORMAT_2], ids=lambda path: path.stem)
def test_damaged_bytes_never_give_another_result(tmp_path, sound):
    rng, content, path = np.random.default_rng(0), sound.read_bytes(), tmp_path / "a.gomoryhu"
    labels, refused = gh.load(sound).labels(), 0
    for trial in range(100):
        damaged = bytearray(content)
        damaged[rng.integers(len(content))] ^= 1 << rng.integers(8)
        path.write_bytes(content[: rng.integers(len(content))] if trial % 4 == 0 else damaged)
        if refused_or_usable(path):
            refused += 1
        else:
            assert_array_equal(gh.load(path).labels(), labels)
    assert refused > 50


def test_no_member_can_go_missing_unnoticed(tmp_path, result):
    cells = replace(result, nuclear=result.leaf_of_node == 1)
    cells.save(tmp_path / "cells.gomoryhu")
    for members in map(members_of, (FORMAT_1, FORMAT_2, tmp_path / "cells.gomoryhu")):
        for missing in members:
            rest = {name: content for name, content in members.items() if name != missing}
            assert refused_or_usable(rewritten(tmp_path / "a.gomoryhu", rest)), missing


@pytest.mark.parametrize("name", ["node/0", "leaf_of_node", "table/size", "numbers"])
def test_arrays_that_disagree_with_each_other_are_refused(tmp_path, name):
    members = members_of(FORMAT_2)
    values = np.load(io.BytesIO(members[f"{name}.npy"]))
    values[values == values.max()] = np.unique(values)[-2]
    np.save(stream := io.BytesIO(), values)
    members[f"{name}.npy"] = stream.getvalue()
    assert refused_or_usable(rewritten(tmp_path / "a.gomoryhu", members))


def test_a_damaged_image_on_disk_is_not_taken_for_an_absent_one(tmp_path):
    members = members_of(FORMAT_1)
    members["image/0.npy"] += b"more"
    result = gh.load(rewritten(tmp_path / "a.gomoryhu", members), lazy=True)
    with pytest.raises(ValueError, match="damaged"):
        result.measure()


def test_inconsistent_arrays_never_reach_a_kernel(tmp_path):
    rng, members = np.random.default_rng(0), members_of(FORMAT_1)

    def poked(values, value):
        values = values.copy()
        values.flat[rng.integers(values.size)] = value
        return values

    for name in (name for name in members if name.endswith(".npy")):
        values = np.atleast_1d(np.load(io.BytesIO(members[name])))
        changes = [values[:-1], values[:0], values[None], values[::-1], values.astype("U9")]
        if values.dtype.kind in "if" and values.size:
            wrong = [-2, 2**31 - 1] if values.dtype.kind == "i" else [np.nan, -1, np.inf]
            changes += [poked(values, value) for value in wrong]
        outcomes = []
        for changed in [*changes, np.array([{}])]:
            np.save(stream := io.BytesIO(), changed)
            path = rewritten(tmp_path / "a.gomoryhu", members | {name: stream.getvalue()})
            outcomes.append(refused_or_usable(path))
        assert outcomes[2], name
        assert outcomes[-1], name
        if name.startswith(("node", "leaf_of_node", "hierarchy/parent", "tree/arcs")):
            assert all(outcomes[-3:]), name


def test_inconsistent_manifest_is_refused_or_harmless(tmp_path):
    members = members_of(FORMAT_1)
    manifest = json.loads(members["manifest.json"])
    huge = {"dtype": "int32", "chunks": [[10**6]] * 3}
    for key in manifest:
        outcomes = []
        for value in (False, -1, 10**9, "XX", [], [1, 2], {}, {"axes": 3}, huge):
            text = json.dumps(manifest | {key: value})
            path = rewritten(tmp_path / "a.gomoryhu", members | {"manifest.json": text})
            outcomes.append(refused_or_usable(path))
        assert outcomes[1], key


def test_newer_format_asks_for_an_update(tmp_path):
    members = members_of(FORMAT_1)
    text = json.dumps(json.loads(members["manifest.json"]) | {"version": 3})
    with pytest.raises(ValueError, match=r"version 3.*Update"):
        gh.load(rewritten(tmp_path / "a.gomoryhu", members | {"manifest.json": text}))


def test_a_result_on_disk_keeps_its_image_when_saved_over_itself(tmp_path, result, monkeypatch):
    path = tmp_path / "a.gomoryhu"
    result.save(path)
    monkeypatch.setattr("napari_gomoryhu.io.formats.stored.available_memory", lambda: 0)
    opened = gh.load(path)
    opened.save(path, overwrite=True)
    assert_array_equal(gh.load(path).scan.pixels, result.scan.pixels)
    assert_array_equal(opened.labels(), result.labels())


def test_a_result_on_disk_notices_that_its_file_was_replaced(tmp_path):
    path, image = tmp_path / "a.gomoryhu", blocks(12, 15)
    gh.segment(image, "paper").save(path)
    opened = gh.load(path, lazy=True)
    gh.segment(image[::-1], "paper").save(path, overwrite=True)
    with pytest.raises(ValueError, match="replaced since"):
        opened.labels().compute()


def test_an_image_given_to_load_is_never_overwritten(tmp_path, result):
    result.save(tmp_path / "a.gomoryhu")
    opened = gh.load(tmp_path / "a.gomoryhu", image=gh.read(tmp_path / "a.nii"))
    with pytest.raises(FileExistsError, match="an input"):
        gh.export(opened, tmp_path / "a.nii", overwrite=True)


def test_a_loaded_result_spares_its_image(tmp_path, result):
    result.save(tmp_path / "elsewhere" / "a.gomoryhu")
    opened, content = (
        gh.load(tmp_path / "elsewhere" / "a.gomoryhu"),
        (tmp_path / "a.nii").read_bytes(),
    )
    with pytest.raises(FileExistsError, match="an input"):
        gh.export(opened, tmp_path / "a.nii", overwrite=True)
    assert (tmp_path / "a.nii").read_bytes() == content
    for _ in range(2):
        gh.export(opened, tmp_path / "b.nii", overwrite=True)


def test_an_image_given_to_load_takes_the_axes_of_the_result(tmp_path):
    scan = gh.read(nifti(tmp_path / "cube.nii", noise(6, 6, 6)))
    turned = upright_result(gh.segment(scan, "paper"))
    turned.save(path := tmp_path / "a.gomoryhu")
    assert_array_equal(gh.load(path, image=scan).scan.pixels, turned.scan.pixels)
    gh.segment(colours := noise(6, 7, 3), "paper", channel_axis=-1).save(path, overwrite=True)
    assert_array_equal(gh.load(path, image=colours).scan.pixels, colours)


@pytest.mark.parametrize("change", [{"srow_x": [1]}, {"qform_code": 2**40}, {"toffset": []}])
def test_a_header_that_could_not_be_written_is_refused(tmp_path, change):
    members = members_of(FORMAT_1)
    manifest = json.loads(members["manifest.json"])
    manifest["source"]["nifti"]["header"] |= change
    members["manifest.json"] = json.dumps(manifest)
    assert refused_or_usable(rewritten(tmp_path / "a.gomoryhu", members))


def test_a_picked_channel_comes_back_with_the_others(tmp_path):
    image = np.stack([blocks(12, 15) // 2, blocks(12, 15)], axis=-1)
    scan = gh.Scan.of(image, channel_axis=-1, channel_names=["DAPI", "GFP"])
    gh.segment(scan, "paper", channel=1).save(tmp_path / "a.gomoryhu")
    back = gh.load(tmp_path / "a.gomoryhu").scan
    assert (back.channel, back.channel_names) == (1, ("DAPI", "GFP"))
    assert (back.all_channels == image).all()
