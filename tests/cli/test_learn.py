import numpy as np
import pytest
import tifffile
from learning import f1, ring_model, rings

import napari_gomoryhu as gh
from napari_gomoryhu.cli import main


@pytest.fixture(autouse=True)
def _plate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plate").mkdir()
    for seed, name in enumerate("ab"):
        image, truth = rings(seed, (48, 64))
        tifffile.imwrite(f"plate/{name}.tif", image)
        tifffile.imwrite(f"plate/{name}_labels.tif", truth)


def test_it_learns_from_labels_beside_their_images_and_segments_by_the_model(capsys):
    ring_model().save("old.gomoryhu-model")
    line = "learn plate new.gomoryhu-model --labels {name}_labels.tif --model old.gomoryhu-model"
    assert main([*line.split(), "--steps", "20"]) == 0
    model = gh.load_model("new.gomoryhu-model")
    assert model.summary() in capsys.readouterr().out
    assert model.taught > ring_model().taught

    assert main(["segment", "plate/b.tif", "b.tif", "--model", "new.gomoryhu-model"]) == 0
    image, truth = rings(1, (48, 64))
    np.testing.assert_array_equal(tifffile.imread("b.tif"), gh.segment(image, model=model).labels())
    assert f1(tifffile.imread("b.tif"), truth) > 0.7


def test_the_settings_of_a_batch_by_a_model_repeat_only_with_a_model(capsys):
    ring_model().save("m.gomoryhu-model")
    model, settings = ["--model", "m.gomoryhu-model"], ["--settings", "out/summary/settings.toml"]
    assert main(["segment", "plate/a.tif", "out/", *model]) == 0
    assert main(["segment", "plate/a.tif", "again.tif", *settings]) == 1
    assert "needs its model" in capsys.readouterr().err
    assert main(["segment", "plate/a.tif", "again.tif", *settings, *model]) == 0
    np.testing.assert_array_equal(tifffile.imread("again.tif"), tifffile.imread("out/a.labels.tif"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("plate model.tif --labels {name}_labels.tif", "must end in one of .gomoryhu-model"),
        ("plate m.gomoryhu-model --labels plate/a_labels.tif", "share one file of labels"),
        ("plate/a.tif m.gomoryhu-model --labels {name}_mask.tif", "a_mask.tif: no such file"),
        ("plate m.gomoryhu-model --labels {name}_mask.tif", "to learn from plate/a.tif"),
    ],
)
def test_mistakes_are_named_before_any_learning(line, message, capsys):
    assert main(["learn", *line.split()]) == 1
    assert message in capsys.readouterr().err
