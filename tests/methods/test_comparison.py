import numpy as np
import pytest

from napari_gomoryhu import compare, compare_methods, marr_hildreth, sample, segment
from napari_gomoryhu.measurement.metrics import SCORES

TRUTH = np.kron([[0, 0, 0, 0, 0], [0, 1, 0, 2, 0], [0, 0, 0, 0, 0]], np.ones((8, 8), int))
IMAGE = np.where(TRUTH > 0, 200, 20).astype(np.uint8)


def test_rows_hold_the_scores_of_each_method_in_the_order_given():
    stages = []
    methods = {"paper": {}, "marr-hildreth": {"scale": 1}}
    table = compare_methods(IMAGE, TRUTH, methods, progress=lambda _, done: stages.append(done))
    assert list(table) == ["method", "regions", "seconds", *SCORES, "error"]
    assert table["method"].tolist() == list(methods)
    assert table["error"].tolist() == ["", ""]
    assert np.all(table["seconds"] > 0)
    for row, labels in enumerate([segment(IMAGE, "paper").labels(), marr_hildreth(IMAGE, 1)]):
        assert {name: table[name][row] for name in SCORES} == compare(labels, TRUTH)
    assert stages == sorted(stages)


@pytest.mark.parametrize(("truth", "regions"), [(TRUTH, 3), (TRUTH > 0, 2)])
def test_a_threshold_is_scored_as_objects_or_as_classes_like_the_truth(truth, regions):
    table = compare_methods(IMAGE, truth, ["otsu"])
    assert (table["regions"][0], table["dice"][0], table["object_f1"][0]) == (regions, 1, 1)


def test_time_points_of_volumes():
    image, truth = (np.broadcast_to(x, (2, 3, *x.shape)) for x in (IMAGE, TRUTH))
    table = compare_methods(image, truth, "otsu", axes="TZYX")
    assert table["regions"][0] == 6


def test_a_failing_method_keeps_its_row_and_spares_the_others():
    table = compare_methods(IMAGE, TRUTH, {"otsu": {"classes": 5}, "cmeans": {}})
    assert "only 2 of the 5 classes" in table["error"][0]
    assert np.isnan(table["dice"][0])
    assert table["dice"][1] == 1


def test_only_the_mask_is_scored():
    truth = np.where(TRUTH == 2, 0, TRUTH)
    assert compare_methods(IMAGE, truth, ["otsu"], mask=TRUTH != 2)["mse"][0] == 0


@pytest.mark.parametrize(
    ("truth", "methods", "message"),
    [(TRUTH, ["magic"], "no method 'magic'"), (TRUTH, [], "No method"), (TRUTH.T, "otsu", "shape")],
)
def test_bad_input_is_refused_before_anything_runs(truth, methods, message):
    with pytest.raises(ValueError, match=message):
        compare_methods(IMAGE, truth, methods)


def test_raising_from_progress_cancels():
    def cancel(stage, done):
        if not stage.startswith("Preparing"):
            raise InterruptedError

    with pytest.raises(InterruptedError):
        compare_methods(IMAGE, TRUTH, ["otsu"], progress=cancel)


def test_objects_are_scored_as_one_foreground_against_a_binary_mask():
    image = sample("nuclei").pixels[:150, :150, 0]
    labels = segment(image, "nuclei").labels()
    table = compare_methods(image, 255 * (labels > 0), ["nuclei"])
    assert (table["regions"][0], table["dice"][0]) == (labels.max(), 1)
