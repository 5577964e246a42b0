import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from learning import f1, ring_model, rings
from scipy import ndimage as ndi

import napari_gomoryhu as gh
from napari_gomoryhu.methods.learn import recipe
from napari_gomoryhu.methods.learn.intensity import Intensity
from napari_gomoryhu.methods.learn.sizing import sized_view

IMAGE, TRUTH = rings(1)
SMALL, SMALL_TRUTH = IMAGE[:48, :64], TRUTH[:48, :64]


def test_it_finds_the_cells_of_another_image_whatever_the_exposure():
    result = gh.segment(IMAGE, model=ring_model())
    assert f1(result.labels(), TRUTH) > 0.85
    assert result.settings.preset == "learned"
    brighter = gh.segment(IMAGE.astype(np.uint16) * 64 + 1000, model=ring_model())
    assert f1(brighter.labels(), result.labels()) == 1


def test_the_score_comes_from_a_quarter_of_the_objects():
    model = ring_model()
    assert model.score.objects == len(model.taught) // 4
    assert 0.5 < model.score.f1 <= 1


def test_an_empty_field_has_no_objects():
    empty = np.random.default_rng(0).normal(140, 3, (64, 64))
    assert gh.segment(empty, model=ring_model()).labels().max() == 0


@pytest.mark.parametrize("grain", [1, 2])
def test_smooth_noise_is_not_stretched_until_it_looks_like_objects(grain):
    noise = ndi.gaussian_filter(np.random.default_rng(0).normal(140, 3, (256, 256)), grain)
    _, frame = next(gh.Scan.of(noise).frames())
    assert Intensity.of(frame, (0.04,)).apply(frame).std() < 0.04
    own = Intensity.of(frame)  # faint objects in such noise are left as they were taught
    assert Intensity.of(frame, tuple(own.relative_noise)).span == own.span


def test_a_smooth_image_of_objects_is_not_taken_for_noise():
    image = ndi.gaussian_filter(np.tile(IMAGE, (2, 2)).astype(float), 1)
    _, frame = next(gh.Scan.of(image).frames())
    assert Intensity.of(frame).noise < np.abs(np.diff(image)).mean()


def test_missing_and_masked_pixels_get_no_label():
    image, mask = IMAGE.astype(float), np.indices(IMAGE.shape)[0] < 70
    image[:, :30] = np.nan
    labels = gh.segment(image, model=ring_model(), mask=mask).labels()
    assert not labels[~mask].any()
    assert not labels[:, :30].any()
    assert f1(labels[:70, 30:], TRUTH[:70, 30:]) > 0.7


def test_another_pixel_size_is_rescaled():
    image, truth = ndi.zoom(IMAGE, 2, order=1), ndi.zoom(TRUTH, 2, order=0)
    assert f1(gh.segment(image, model=ring_model(), spacing=(0.25, 0.25)).labels(), truth) > 0.85


@pytest.mark.parametrize(("zoom", "shrink"), [(0.8, 1), (1, 1), (1.8, 1.8)])
def test_only_an_image_of_thicker_objects_is_shrunk(zoom, shrink):
    image, truth = (ndi.zoom(x, zoom, order=n) for x, n in ((IMAGE, 1), (TRUTH, 0)))
    _, frame = next(gh.Scan.of(image).frames())
    model = ring_model()
    view = sized_view(frame, Intensity.of(frame), model.view, model.weights)
    assert view.radius / model.view.radius == pytest.approx(shrink, rel=0.2)
    assert f1(gh.segment(image, model=model).labels(), truth) > 0.85


@pytest.mark.parametrize("shape", [(2, 2), (1, 900), (900, 3), (3, 90_000)])
def test_a_narrow_image_is_segmented(shape):
    assert not gh.segment(np.zeros(shape), model=ring_model(), axes="YX").labels().any()


def test_tiles_give_the_same_hierarchy(monkeypatch):
    monkeypatch.setattr(recipe, "_WINDOW", 200)
    image = np.tile(SMALL, (1, 7))
    whole = gh.segment(image, model=ring_model())
    tiled = gh.segment(image, model=ring_model(), tile=130, workers=1)
    assert (whole.k, whole.max_k) == (tiled.k, tiled.max_k)
    for k in (whole.k, whole.max_k):
        np.testing.assert_array_equal(whole.labels(k), tiled.labels(k))


def test_two_slices_teach_a_volume():
    spacing = (2, 1, 1)
    (image, truth), (other, expected) = (rings(n, (12, 48, 64), spacing) for n in (0, 1))
    known = np.zeros(truth.shape, bool)
    known[[3, 8]] = True
    model = gh.learn(image, truth * known, known=known, spacing=spacing, steps=100)
    assert f1(gh.segment(other, model=model, spacing=spacing).labels(), expected) > 0.7
    with pytest.raises(ValueError, match="proportions 2 : 1 : 1"):
        gh.segment(other, model=model)


def test_a_run_repeats_and_ignores_unknown_labels():
    known = np.indices(SMALL.shape)[1] < 50
    first, second, third = (
        gh.learn(SMALL, np.where(known, SMALL_TRUTH, fill), known=known, steps=10, seed=seed)
        for fill, seed in ((0, 0), (99, 0), (0, 1))
    )
    assert first.digest == second.digest != third.digest


def test_a_processor_without_bfloat16_learns_without_it(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    products, addmm = set(), torch.addmm
    monkeypatch.setattr(
        torch, "addmm", lambda x, *a, **k: products.add(x.dtype) or addmm(x, *a, **k)
    )
    model = gh.learn(SMALL, SMALL_TRUTH, steps=10, start=ring_model())
    assert products == {torch.float32}
    assert all((model.weights[name] != old).any() for name, old in ring_model().weights.items())


def test_learning_goes_on_and_never_scores_what_was_taught():
    first = gh.learn(IMAGE, TRUTH, start=ring_model(), steps=10)
    assert first.taught > ring_model().taught
    assert first.score.f1 > 0.5  # ten steps from nothing would find no cell
    assert gh.learn(IMAGE, TRUTH, start=first, steps=10).score is None


@pytest.mark.parametrize(
    ("labels", "known", "message"),
    [
        (0 * TRUTH, None, "no objects"),
        (TRUTH, TRUTH > 0, "no background"),
        (TRUTH, 0 * TRUTH, "No pixel is marked as known"),
        (TRUTH > 0, None, "binary mask"),
        (255 * (TRUTH > 0), None, "binary mask"),
        (np.pad(np.ones((90, 120)), ((3, 3), (4, 4))), None, "binary mask of touching"),
        (TRUTH / 7, None, "whole numbers"),
        (-TRUTH, None, "whole numbers"),
        (TRUTH[1:], None, r"label image of the image has shape \(95, 128\)"),
        (TRUTH, TRUTH[1:], "known mask of the image has shape"),
        ([TRUTH, TRUTH], None, "for each of the 1 images"),
    ],
)
def test_bad_examples_are_refused_by_their_cause(labels, known, message):
    with pytest.raises(ValueError, match=message):
        gh.learn(IMAGE, labels, known=known)


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.dstack([IMAGE] * 3), {"channel_axis": -1}, "1 channel, but this image has 3"),
        (np.stack([IMAGE] * 5), {}, "is 2D, but this image is 3D"),
        (IMAGE, {"spacing": (4, 4)}, "pixel size of 0.5, but this image has 4"),
    ],
)
def test_other_kinds_of_image_are_refused(image, options, message):
    with pytest.raises(ValueError, match=message):
        gh.segment(image, model=ring_model(), **options)


def test_a_path_is_not_taken_for_a_model_nor_a_model_for_a_result(tmp_path):
    model, result = tmp_path / "a.gomoryhu-model", tmp_path / "a.gomoryhu"
    ring_model().save(model)
    gh.segment(IMAGE).save(result)
    with pytest.raises(ValueError, match="load_model"):
        gh.segment(IMAGE, model=model)
    with pytest.raises(ValueError, match="load_model"):
        gh.learn(IMAGE, IMAGE > 0, start=str(model))
    with pytest.raises(ValueError, match="a model, not a result"):
        gh.load(model)
    with pytest.raises(ValueError, match="a result, not a model"):
        gh.load_model(result)


def test_units_are_converted_and_swapped_channels_refused():
    ours = ring_model().format.model_copy(update={"unit": "um", "channels": ("DAPI", "GFP")})
    assert ours.magnification(ours.model_copy(update={"unit": "nm", "pixel_size": 250})) == (
        pytest.approx(2)
    )
    with pytest.raises(ValueError, match=r"\(DAPI, GFP\), but this image has .*\(GFP, DAPI\)"):
        ours.magnification(ours.model_copy(update={"channels": ("GFP", "DAPI")}))


def test_weights_of_another_shape_are_refused():
    weights = {name: values[1:] for name, values in ring_model().weights.items()}
    with pytest.raises(ValueError, match="damaged"):
        gh.segment(IMAGE, model=replace(ring_model(), weights=weights))


def test_all_but_learning_works_without_pytorch(tmp_path):
    result = gh.segment(SMALL, model=ring_model())
    result.save(tmp_path / "a.gomoryhu")
    ring_model().save(tmp_path / "a.gomoryhu-model")
    script = """
import sys
sys.modules["torch"] = None
import napari_gomoryhu as gh
print(gh.load("a.gomoryhu").labels().max())
try:
    gh.segment([[0, 1], [1, 0]], model=gh.load_model("a.gomoryhu-model"))
except ValueError as error:
    print(error)
"""
    lines = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    count, message = lines.splitlines()
    assert int(count) == result.labels().max()
    assert "napari-gomoryhu[learn]" in message
