import json
from contextlib import nullcontext

import nibabel
import npe2
import numpy as np
import pytest
import tifffile
import zarr
from lab_files import OBLIQUE, SAGITTAL, SPACING, blocks, imagej, nifti, noise
from napari.components import ViewerModel
from numpy.testing import assert_allclose, assert_array_equal
from phantoms import balls, matches, stained

import napari_gomoryhu as gh
from napari_gomoryhu.scan import Geometry, Source
from napari_gomoryhu.widgets.docks.source import Input, SourceForm
from napari_gomoryhu.widgets.layers import RESULT, placement, scan_of
from napari_gomoryhu.widgets.plugin_io.reader import left_unread

PLUGIN = "napari-gomoryhu"


@pytest.fixture
def plugins(npe2pm):
    for name in ("napari", PLUGIN):
        npe2pm.register(npe2.PluginManifest.from_distribution(name))


@pytest.fixture
def window(viewer, plugins):
    return viewer


@pytest.fixture
def model(plugins, monkeypatch):
    """A viewer without a window, which is much quicker to make."""
    model = ViewerModel()
    monkeypatch.setattr("napari.current_viewer", lambda: model)
    monkeypatch.setattr("napari_gomoryhu.widgets.workbench.open_workbench", lambda viewer: None)
    return model


def corners(layer):
    return [layer.data_to_world(at) for at in np.eye(layer.ndim + 1, layer.ndim) * 9]


@pytest.mark.parametrize("name", ["a.zarr", "a.tif", "a.nii"])
def test_a_unit_set_in_napari_reaches_the_file(model, tmp_path, name):
    layer = model.add_labels(np.eye(8, dtype=np.uint8), scale=(2, 2), units=("um", "um"))
    layer.save(str(tmp_path / name), plugin=PLUGIN)
    geometry = gh.read(tmp_path / name).geometry
    assert (geometry.spacing, geometry.unit) == ((2, 2), "um")


def test_sagittal_nifti_opens_upright_where_the_scanner_put_it(window, tmp_path):
    volume = np.zeros((9, 12, 15), np.int32)
    volume[2, 3, 4] = 1
    (layer,) = window.open(nifti(tmp_path / "a.nii.gz", volume), plugin=PLUGIN)
    right, anterior, superior = nibabel.affines.apply_affine(SAGITTAL, (2, 3, 4))
    world = layer.data_to_world(np.argwhere(layer.data)[0])
    assert_allclose(world, (superior, -anterior, -right), rtol=1e-6)
    assert (type(layer).__name__, str(layer.units[0])) == ("Image", "millimeter")
    for _ in range(3):
        window.dims.roll()
    window.dims.ndisplay = 3
    assert window.screenshot(flash=False).any()


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((9, 12, 15), "TYX"),
        ((9, 12, 15), "ZYX"),
        ((9, 12, 15), "XZY"),
        ((9, 12, 15), "CYX"),
        ((9, 12, 15, 1), "TYX"),
        ((9, 12, 15, 2), "CZYX"),
    ],
)
def test_labels_keep_the_affine_whatever_the_axes_are_called(model, tmp_path, shape, axes):
    (image,) = model.open(nifti(tmp_path / "a.nii", noise(*shape), SAGITTAL), plugin=PLUGIN)
    axes = axes if len(axes) == image.ndim else "C" + axes
    scan = scan_of(image, axes=axes)
    given = Input(image, scan, axes, 0, None, (), {})
    layer = given.add_labels(model, scan.pixels[..., 0] // 64, "labels")
    layer.save(str(tmp_path / "b.nii"), plugin=PLUGIN)
    written = nibabel.load(tmp_path / "b.nii")
    expected = noise(*shape).reshape(*shape[:3], -1) // 64
    found = np.reshape(written.dataobj, (*written.shape[:3], -1))
    assert found.size == layer.data.size
    assert_array_equal(found, expected[tuple(map(slice, found.shape))])
    assert_array_equal(written.affine, nibabel.load(tmp_path / "a.nii").affine)


@pytest.mark.parametrize("affine", [SAGITTAL, OBLIQUE])
@pytest.mark.parametrize("shape", [(9, 12), (9, 12, 1), (9, 12, 15), (9, 12, 15, 2)])
def test_labels_drawn_by_hand_are_saved_on_the_source_grid(model, tmp_path, affine, shape):
    (image,) = model.open(nifti(tmp_path / "a.nii", noise(*shape), affine), plugin=PLUGIN)
    layer = model.add_labels(image.data // 64, **placement(image))
    layer.save(str(tmp_path / "b.nii.gz"), plugin=PLUGIN)
    written = nibabel.load(tmp_path / "b.nii.gz")
    assert_array_equal(written.dataobj, noise(*shape) // 64)
    assert_array_equal(written.affine, nibabel.load(tmp_path / "a.nii").affine)
    (again,) = model.open(tmp_path / "b.nii.gz", plugin=PLUGIN)
    assert type(again).__name__ == "Labels"
    assert_allclose(corners(again), corners(image))


@pytest.mark.parametrize(
    ("name", "kind"), [("a_labels", "Labels"), ("a_cp_masks", "Labels"), ("masks_off", "Image")]
)
def test_the_end_of_a_name_marks_labels(model, tmp_path, name, kind):
    tifffile.imwrite(path := tmp_path / f"{name}.tif", np.eye(8, dtype=np.uint16))
    (layer,) = model.open(path, plugin=PLUGIN)
    assert type(layer).__name__ == kind


def test_hyperstack_gets_its_scale_and_a_channel_slider(model, tmp_path):
    path = imagej(tmp_path / "a.tif", noise(5, 2, 6, 7), "ZCYX")
    (layer,) = model.open(path, plugin=PLUGIN)
    assert layer.axis_labels == tuple("CZYX")
    assert_allclose(layer.scale, (1, *SPACING))
    assert_array_equal(scan_of(layer).pixels, gh.read(path).pixels)
    assert scan_of(layer).geometry == gh.read(path).geometry


@pytest.mark.parametrize("shape", [(6, 7), (40, 50, 4), (2, 5, 6, 7)])
@pytest.mark.parametrize("stack", [False, True])
def test_ordinary_tiffs_open_as_they_do_without_the_plugin(model, tmp_path, shape, stack):
    paths = [tmp_path / "a.tif", tmp_path / "b.tif"]
    for path in paths:
        tifffile.imwrite(path, noise(*shape))
    ours, theirs = (model.open(paths, stack=stack, plugin=name)[0] for name in (PLUGIN, "napari"))
    assert_array_equal(ours.data, theirs.data)
    assert (type(ours), ours.rgb, ours.ndim) == (type(theirs), theirs.rgb, theirs.ndim)


def test_only_geometry_that_was_lost_on_opening_is_pointed_out(model, tmp_path):
    stack = imagej(tmp_path / "a.tif", noise(5, 6, 7), "ZYX")
    tifffile.imwrite(
        movie := tmp_path / "b.tif", noise(5, 6, 7), imagej=True, metadata={"axes": "TYX"}
    )
    assert not left_unread(model.open(stack, plugin=PLUGIN)[0], "ZYX")
    (bare,), (frames,) = model.open(stack), model.open(movie)
    assert "voxel size in a.tif" in left_unread(bare, "ZYX")[0]
    assert "time axis in b.tif" in left_unread(frames, "ZYX")[0]
    bare.scale = SPACING
    assert not left_unread(bare, "ZYX")
    assert not left_unread(frames, "TYX")
    tifffile.imwrite(stains := tmp_path / "c.tif", noise(5, 6, 7), metadata={"axes": "CYX"})
    assert "channel axis in c.tif" in left_unread(model.open(stains)[0], "ZYX")[0]
    assert not left_unread(model.layers[-1], "CYX")
    movie.unlink()
    assert not left_unread(frames, "ZYX")


def test_further_series_are_offered_as_hidden_layers(model, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(noise(6, 7))
        tiff.write(noise(8, 9))
    second, first = model.open(tmp_path / "a.ome.tif", plugin=PLUGIN)
    assert (first.visible, second.visible) == (True, False)
    assert_array_equal(second.data, noise(8, 9))


def test_saved_result_reopens_on_its_image_with_the_dendrogram(window, wait, tmp_path):
    path = nifti(tmp_path / "a.nii", blocks(9, 12, 15))
    gh.segment(gh.read(path), "paper", k=3).save(tmp_path / "a.gomoryhu")
    image, labels = window.open(tmp_path / "a.gomoryhu", plugin=None)
    wait(lambda: window.window.dock_widgets)
    assert labels.data.max() == labels.metadata[RESULT].k == 3
    (source,) = window.open(path, plugin=PLUGIN)
    assert_array_equal(image.data, source.data)
    assert_allclose(corners(labels), corners(source))
    labels.metadata[RESULT].k = 2
    assert labels.data.max() == 2


def test_a_reopened_result_is_saved_to_its_own_file(window, wait, tmp_path):
    gh.segment(blocks(12, 15), "paper", k=3).save(path := tmp_path / "a.gomoryhu")
    _, labels = window.open(path, plugin=None)
    wait(lambda: window.window.dock_widgets)
    labels.metadata[RESULT].edits.prune(2)
    labels.save(str(path), plugin=PLUGIN)
    assert gh.load(path).edits.done == ["prune"]


def test_a_preview_is_saved_where_it_lies_in_the_patient(window, tmp_path):
    volume = np.zeros((30, 32, 34), np.int16)
    volume[14, 17, 19] = 1
    window.open(nifti(tmp_path / "a.nii.gz", volume), plugin=PLUGIN)
    part = SourceForm(window).read().visible_part(window, slicewise=False)
    assert any(part.corner)
    layer = part.add_labels(window, np.array(part.scan.pixels[..., 0]), "preview")
    layer.save(str(tmp_path / "b.nii.gz"), plugin=PLUGIN)
    saved = nibabel.load(tmp_path / "b.nii.gz")
    place = nibabel.affines.apply_affine(saved.affine, np.argwhere(saved.get_fdata())[0])
    assert_allclose(place, nibabel.affines.apply_affine(SAGITTAL, (14, 17, 19)), atol=1e-3)


def test_saved_cells_reopen_with_their_nuclei(window, wait, tmp_path):
    cells, nuclei = (balls((80, 120), [(40, 30), (40, 85)], radius) for radius in (22, 9))
    image = np.stack([stained(nuclei), stained(cells)], axis=-1)
    result = gh.segment(image, "cells", channel_axis=-1, nuclei_channel=0)
    result.save(tmp_path / "a.gomoryhu")
    window.open(tmp_path / "a.gomoryhu", plugin=PLUGIN)
    wait(lambda: "a nuclei" in window.layers)
    assert matches(window.layers["a nuclei"].data, nuclei)
    assert window.layers.selection.active.name == "a labels"


def test_result_keeps_its_layers_placement_and_paint(model, tmp_path):
    place = {"scale": (2, 3), "translate": (5, -7), "rotate": 30, "affine": np.diag([2, 1, 1.0])}
    result = gh.segment(np.stack([blocks(12, 15)] * 2), "paper", channel_axis=0)
    layer = model.add_labels(result.labels(), metadata={RESULT: result}, **place)
    layer.paint((1, 1), 99)
    layer.save(str(tmp_path / "a.gomoryhu"), plugin=PLUGIN)
    image, labels = model.open(tmp_path / "a.gomoryhu", plugin=PLUGIN)
    assert_array_equal(labels.data, layer.data)
    assert_allclose(corners(labels), corners(layer))
    assert_allclose(image.data_to_world((0, 4, 9))[1:], layer.data_to_world((4, 9)))


def test_outlines_saved_from_a_layer_carry_their_classes(model, tmp_path, discs):
    result = gh.segment(discs[0], "nuclei")
    result.edits.assign("tumour", 2)
    layer = model.add_labels(result.labels(), metadata={RESULT: result})
    layer.save(tmp_path / "a.geojson", plugin=PLUGIN)
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    classes = [feature["properties"].get("classification") for feature in features]
    assert classes == [None, {"name": "tumour"}, None, None, None, None]


def test_any_labels_layer_keeps_its_scale(model, tmp_path):
    layer = model.add_labels(noise(3, 6, 7), scale=SPACING, units=("um",) * 3)
    layer.save(str(tmp_path / "a.tif"), plugin=PLUGIN)
    scan = gh.read(tmp_path / "a.tif")
    assert_array_equal(scan.pixels[..., 0], layer.data)
    assert (scan.geometry.spacing, scan.geometry.unit) == (pytest.approx(SPACING), "um")
    assert type(model.open(tmp_path / "a.tif", plugin=PLUGIN)[0]).__name__ == "Labels"


@pytest.mark.parametrize("shape", [(6, 7), (2, 2, 5, 6, 7)])
def test_ordinary_labels_are_saved_as_they_are_without_the_plugin(model, tmp_path, shape):
    layer = model.add_labels(noise(*shape).astype(np.int64) << 40)
    for name in (PLUGIN, "napari"):
        layer.save(str(tmp_path / f"{name}.tif"), plugin=name)
    assert (tmp_path / f"{PLUGIN}.tif").read_bytes() == (tmp_path / "napari.tif").read_bytes()


def test_an_open_image_file_is_never_overwritten(model, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", noise(6, 7))
    model.open(path, plugin="napari")
    with pytest.raises(FileExistsError, match="overwrite an input"):
        model.add_labels(np.ones((6, 7), int)).save(str(path), plugin=PLUGIN)
    assert_array_equal(tifffile.imread(path), noise(6, 7))


@pytest.mark.parametrize("name", ["nuclei", "nuclei3d", "flair"])
def test_samples_open(model, name):
    (layer,) = model.open_sample(PLUGIN, name)
    assert layer.data.sum() == gh.sample(name).pixels.sum()


def test_ome_zarr_opens_with_its_levels_and_origin(model, tmp_path):
    labels = noise(1100, 40)
    geometry = Geometry("YX", SPACING[1:], "um", Source(origin={"Y": 5.0, "X": -2.0}))
    gh.write_labels(tmp_path / "a.zarr", labels, geometry)
    (layer,) = model.open(tmp_path / "a.zarr", plugin=PLUGIN)
    assert (type(layer).__name__, len(layer.data)) == ("Labels", 2)
    assert_allclose(layer.data_to_world((10, 10)), (9, 1))
    layer.save(str(tmp_path / "b.tif"), plugin=PLUGIN)
    assert_array_equal(tifffile.imread(tmp_path / "b.tif"), labels)


def test_ordinary_folder_opens_as_a_stack(model, tmp_path):
    for name in "ab":
        tifffile.imwrite(tmp_path / f"{name}.tif", noise(6, 7))
    assert model.open(tmp_path, plugin=PLUGIN)[0].data.shape == (2, 6, 7)


@pytest.mark.parametrize("editable", [True, False])
def test_zarr_labels_survive_being_saved_to_their_own_file(model, tmp_path, monkeypatch, editable):
    monkeypatch.setattr("napari_gomoryhu.widgets.plugin_io.reader._EDITABLE_BYTES", 99 * editable)
    gh.write_labels(path := tmp_path / "a.zarr", noise(6, 7))
    (layer,) = model.open(path, plugin=PLUGIN)
    for _ in range(2):
        with nullcontext() if editable else pytest.raises(FileExistsError):
            layer.save(str(path), plugin=PLUGIN)
        assert_array_equal(gh.read(path).pixels[..., 0], noise(6, 7))
        assert_array_equal(layer.data, noise(6, 7))


def test_a_pyramidal_tiff_opens_with_its_levels(model, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(noise(64, 96, 3), subifds=1, tile=(32, 32))
        tiff.write(noise(32, 48, 3), subfiletype=1, tile=(32, 32))
    (layer,) = model.open(tmp_path / "a.ome.tif", plugin=PLUGIN)
    assert layer.rgb
    assert_array_equal(layer.data[1], noise(32, 48, 3))


def test_a_store_that_a_script_added_as_a_layer_is_not_replaced(model, tmp_path):
    group = zarr.open_group(path := tmp_path / "a.zarr", mode="w")
    painted = model.add_labels(group.create_array("0", data=noise(6, 7)))
    for layer in (painted, model.add_labels(np.eye(3, dtype=np.uint8))):
        with pytest.raises(FileExistsError):
            layer.save(str(path), plugin=PLUGIN)
    assert_array_equal(painted.data, noise(6, 7))


@pytest.mark.parametrize("channels", [2, 5])
def test_channels_that_are_stated_last_are_not_taken_for_a_volume(model, tmp_path, channels):
    pixels = np.arange(40 * 50 * channels, dtype=np.uint16).reshape(40, 50, channels)
    tifffile.imwrite(tmp_path / "a.tif", pixels, metadata={"axes": "YXC"})
    (layer,) = model.open(tmp_path / "a.tif", plugin="napari-gomoryhu")
    assert list(layer.axis_labels) == ["C", "Y", "X"]
    np.testing.assert_array_equal(layer.data[1], pixels[..., 1])


def test_a_moved_layer_keeps_its_origin(model, tmp_path):
    layer = model.add_labels(np.eye(8, dtype=np.uint8), translate=(10, 20), units=("um", "um"))
    layer.save(str(tmp_path / "a.zarr"), plugin=PLUGIN)
    assert gh.read(tmp_path / "a.zarr").geometry.origin.tolist() == [10, 20]


def test_calibrated_slices_keep_their_scale_when_opened_as_a_stack(model, tmp_path):
    paths = [imagej(tmp_path / f"z{index}.tif", noise(6, 7), "YX") for index in range(3)]
    (layer,) = model.open(paths, stack=True, plugin=PLUGIN)
    assert layer.data.shape == (3, 6, 7)
    assert_allclose(layer.scale[1:], SPACING[1:])
