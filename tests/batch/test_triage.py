from napari_gomoryhu.batch.records import Record
from napari_gomoryhu.batch.task import Analysis, Task
from napari_gomoryhu.batch.triage import doubtful_first


def record(name, objects=100, size=50.0, notes="", settings=None, **state):
    row = {"objects": objects, "median_size": size, "notes": notes}
    return Record(Task(Analysis("segment", settings or {}), name, []), "", **{"row": row} | state)


def test_failed_then_empty_then_odd_images_come_first_with_their_reasons():
    records = [
        *(record("usual", 90 + 3 * n, 48 + n % 4) for n in range(9)),
        record("noted", notes="The objects are dark."),
        record("other", settings={"height": 2}),
        record("merged", size=150),
        record("sparse", 4),
        record("blank", 0),
        record("bad", row={}, error="damaged"),
        record("mended", 4, corrected=True),
    ]
    ranked = [(each.record.task.name, each.doubt) for each in doubtful_first(records)]
    assert ranked[:4] == [
        ("bad", "failed"),
        ("blank", "no objects"),
        ("sparse", "few objects"),
        ("merged", "large objects"),
    ]
    assert set(ranked[4:6]) == {("noted", "see notes"), ("other", "other settings")}
    assert not any(doubt for _, doubt in ranked[6:])


def test_a_note_on_every_image_singles_none_out():
    assert not any(each.doubt for each in doubtful_first([record("a", notes="Dark.")] * 6))


def test_an_image_that_lost_its_pixel_size_is_singled_out():
    records = [record(name, row={"objects": 9, "unit": name}) for name in ("um^2", "", "um^2")]
    assert [each.doubt for each in doubtful_first(records)] == ["other unit", "", ""]
