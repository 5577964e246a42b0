import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile
from napari.layers import Labels
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication

import napari_gomoryhu as gh
from napari_gomoryhu.cli import main
from napari_gomoryhu.widgets.layers.sync import result_of


def counts(folder):
    rows = csv.DictReader(Path(folder, "results/summary/images.csv").read_text().splitlines())
    return {row["image"]: (row["status"], row["objects"]) for row in rows}


def test_what_was_tuned_carries_over_and_corrections_update_the_tables(
    viewer, dock, run, wait, qtbot, discs, tmp_path
):
    image, _ = discs
    tifffile.imwrite(tmp_path / "a.tif", image)
    tifffile.imwrite(tmp_path / "b.tif", np.hstack([image, image]))
    (tmp_path / "c.tif").write_text("text")
    viewer.open(tmp_path / "a.tif", plugin="napari")
    segment = dock("Segment")
    segment.form["preset"].value = "nuclei"
    run(segment)
    batch = dock("Batch")
    first = batch.tuned.value
    run(segment)
    assert batch.tuned.value is not first
    tuned = result_of(batch.tuned.value)
    tuned.filter(gh.Filters(maximum={"centroid_y": 32}))
    batch.images.value = tmp_path
    assert run(batch).startswith("2 images done and 1 failed")
    assert counts(tmp_path) == {
        "a.tif": ("done", "3"),
        "b.tif": ("done", "6"),
        "c.tif": ("failed", ""),
    }

    names = [record.task.name for record in batch.sheet.records]
    assert names[0] == "c.tif"
    item = batch.sheet.item(names.index("b.tif"))
    batch.sheet.scrollToItem(item)
    where = batch.sheet.visualItemRect(item).center()
    qtbot.mouseClick(batch.sheet.viewport(), Qt.MouseButton.LeftButton, pos=where)
    wait(lambda: batch.field)
    viewer.layers["b labels"].fill((15, 15), 0)
    wait(lambda: batch.status.text().startswith("Saved"))
    assert counts(tmp_path)["b.tif"] == ("corrected", "5")
    assert result_of(batch.tuned.value) is tuned
    assert not batch.field.result.edits.unsaved


def test_copy_as_repeats_the_dragged_line_and_the_filters(viewer, dock, run, discs, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", discs[0])
    viewer.open(tmp_path / "a.tif", plugin="napari")
    segment = dock("Segment")
    segment.form["preset"].value = "nuclei"
    run(segment)
    result = next(filter(None, map(result_of, viewer.layers)))
    result.k = 3 if result.k != 3 else 4
    result.filter(gh.Filters(exclude_border=True))
    segment.copy("Python call")
    exec(text := QApplication.clipboard().text(), names := {})
    assert "height=" in text
    np.testing.assert_array_equal(names["result"].labels(), result.labels())


def test_copy_as_asks_for_a_mask_to_be_saved_once_it_is_painted(viewer, dock, discs, tmp_path):
    for name, pixels in zip(("a.tif", "roi.tif"), discs, strict=True):
        tifffile.imwrite(tmp_path / name, pixels)
    viewer.open(tmp_path / "a.tif", plugin="napari")
    (mask,) = viewer.open(tmp_path / "roi.tif", plugin="napari", layer_type="labels")
    segment = dock("Segment")
    segment.source.mask.value = mask
    segment.copy("Command line")
    assert "Save" not in segment.status.text()
    mask.fill((16, 48), 0)
    segment.copy("Command line")
    assert "Save roi" in segment.status.text()


def test_a_batch_from_the_command_line_can_be_finished_and_seen(viewer, dock, run, discs, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", discs[0])
    assert main(["otsu", str(tmp_path), str(tmp_path / "out"), "--also", "csv"]) == 0
    batch = dock("Batch")
    batch.output.value = tmp_path / "out"
    (tmp_path / "out/a.labels.tif").unlink()
    (record,) = batch.sheet.records
    replace(record, row={}).save(tmp_path / "out")  # as if the command had been interrupted
    assert "in 1 image" in run(batch)
    batch.open_field(batch.sheet.records[0])
    image, labels = viewer.layers
    np.testing.assert_array_equal(image.data, discs[0])
    np.testing.assert_array_equal(labels.data > 1, discs[1] > 0)
    assert isinstance(labels, Labels)


def test_a_drawn_mask_is_never_dropped(viewer, dock, run, discs, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", discs[0], resolution=(9000, 9000))
    viewer.add_image(discs[0])
    segment = dock("Segment")
    segment.form["preset"].value = "nuclei"
    segment.source.mask.value = viewer.add_shapes([[0, 0], [63, 63]], shape_type="rectangle")
    run(segment)
    batch = dock("Batch")
    batch.images.value = tmp_path
    assert "has a mask" in run(batch)
    batch.same_mask.value = True
    for _ in range(2):
        assert run(batch).startswith("4 objects in 1 image")
