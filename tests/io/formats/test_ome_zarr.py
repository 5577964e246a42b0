"""ngff-zarr, an independent implementation, reads what we write and writes what we read."""

import json
import os
from functools import partial

import dask.array as da
import ngff_zarr
import numpy as np
import pytest
import zarr
from lab_files import blocks, noise

import napari_gomoryhu as gh
from napari_gomoryhu.cli import main
from napari_gomoryhu.io.images import series_names
from napari_gomoryhu.scan import Geometry, Source


@pytest.mark.parametrize("version", ["0.4", "0.5", "0.6"])
def test_an_image_is_read_lazily_with_its_axes_and_labels_go_back_in_place(tmp_path, version):
    if version == "0.6" and version not in getattr(ngff_zarr, "SUPPORTED_VERSIONS", ()):
        pytest.skip("The releases that write it need a newer Dask than our lowest.")
    pixels = np.random.default_rng(0).integers(0, 999, (2, 5, 12, 14), np.uint16)
    scale, shift = {"z": 2.0, "y": 0.5, "x": 0.25}, {"z": 10.0, "y": -3.0, "x": 4.0}
    units = dict.fromkeys("zyx", "micrometer")
    image = ngff_zarr.to_ngff_image(pixels, tuple("czyx"), scale, shift, axes_units=units)
    levels = ngff_zarr.to_multiscales(image, scale_factors=[])
    ngff_zarr.to_ngff_zarr(tmp_path / "in.zarr", levels, version=version)

    scan = gh.read(tmp_path / "in.zarr")
    assert isinstance(scan.pixels, da.Array)
    np.testing.assert_array_equal(scan.pixels, np.moveaxis(pixels, 0, -1))
    geometry = scan.geometry
    assert (geometry.axes, geometry.spacing, geometry.unit) == ("ZYX", (2, 0.5, 0.25), "um")

    labels = gh.segment(scan, "paper").labels()
    gh.write_labels(tmp_path / "out.zarr", labels, geometry)
    (written,) = ngff_zarr.from_ngff_zarr(tmp_path / "out.zarr").images
    np.testing.assert_array_equal(written.data, labels)
    assert (written.scale, written.translation, written.axes_units) == (scale, shift, units)


def test_large_labels_get_levels_and_other_axis_orders_are_put_right(tmp_path):
    labels = np.arange(2101 * 40).reshape(2101, 40)
    gh.write_labels(tmp_path / "out.zarr", labels, Geometry("XY", (0.5, 3.0)))
    levels = ngff_zarr.from_ngff_zarr(tmp_path / "out.zarr").images
    assert len(levels) == 3
    for level, stride in zip(levels, (1, 2, 4), strict=True):
        np.testing.assert_array_equal(level.data, labels.T[::stride, ::stride])
        assert level.scale == {"y": 3.0 * stride, "x": 0.5 * stride}


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize(
    ("axes", "shape"), [("YX", (1025, 2051)), ("ZYX", (67, 3, 1031)), ("TYX", (3, 2049, 5))]
)
def test_every_level_is_whole_and_empty_chunks_take_no_file(tmp_path, axes, shape, zarr_format):
    labels = np.random.default_rng(0).integers(1, 999, shape)
    if axes == "YX":
        labels[:1024, :1024] = 0
    zarr.create_group(tmp_path / "a.zarr", zarr_format=zarr_format)
    path, geometry = tmp_path / "a.zarr/b.zarr", gh.Scan.of(labels, axes=axes).geometry
    gh.write_labels(path, da.from_array(labels, 700), geometry)
    levels = ngff_zarr.from_ngff_zarr(path).images
    assert len(levels) > 1
    for number, level in enumerate(levels):
        strides = [slice(None, None, 1 if axis == "T" else 2**number) for axis in axes]
        np.testing.assert_array_equal(level.data, labels[*strides])
    assert (path / "0/0/0").exists() == (axes != "YX")


def test_a_bare_array_is_read_and_an_empty_group_is_refused(tmp_path):
    zarr.create_array(tmp_path / "bare.zarr", data=np.eye(6))
    assert gh.read(tmp_path / "bare.zarr").geometry.axes == "YX"
    zarr.create_group(tmp_path / "group.zarr")
    with pytest.raises(ValueError, match="no OME-Zarr image"):
        gh.read(tmp_path / "group.zarr")


def test_an_interrupted_write_leaves_nothing(tmp_path):
    calls = []

    def fail_late(block):
        calls.append(1)
        if len(calls) > 5:
            raise KeyboardInterrupt
        return block

    labels = da.ones((2048, 2048), dtype=int, chunks=1024).map_blocks(
        fail_late, meta=np.ones((0, 0), int)
    )
    with pytest.raises(KeyboardInterrupt):
        gh.write_labels(tmp_path / "out.zarr", labels)
    assert not list(tmp_path.iterdir())


def write_plane(path, pixels):
    scale, units = {"z": 3.0, "y": 0.5, "x": 0.25}, dict.fromkeys("zyx", "micrometer")
    image = ngff_zarr.to_ngff_image(
        pixels[None, None, None], tuple("tczyx"), scale, axes_units=units
    )
    ngff_zarr.to_ngff_zarr(path, ngff_zarr.to_multiscales(image, scale_factors=[]), version="0.4")


def test_a_single_plane_is_measured_by_area(tmp_path):
    write_plane(tmp_path / "slide.zarr", blocks(12, 15))
    gh.segment(gh.read(tmp_path / "slide.zarr"), "paper").save(tmp_path / "a.gomoryhu")
    table = gh.load(tmp_path / "a.gomoryhu").measure()
    assert set(table["unit"]) == {"um^2"}
    np.testing.assert_allclose(table["size"], table["pixels"] * 0.125)


def test_images_and_masks_inside_a_store_are_read(tmp_path):
    well, image = tmp_path / "plate.zarr/A/1/0", blocks(12, 15)
    write_plane(well, image)
    write_plane(well / "labels/cells", (image > 20).astype(np.uint8))
    mask = str(well / "labels/cells")
    assert main(["otsu", str(well), str(tmp_path / "out"), "--mask", mask]) == 0
    labels = zarr.open(tmp_path / "out/0.labels.zarr")["0"][0, 0]
    np.testing.assert_array_equal(labels, image // 100)


def test_a_relative_path_outlasts_a_change_of_folder(tmp_path, monkeypatch):
    write_plane(tmp_path / "a.zarr", blocks(12, 15))
    monkeypatch.chdir(tmp_path)
    scan = gh.read("a.zarr")
    monkeypatch.chdir(tmp_path.parent)
    np.testing.assert_array_equal(scan.pixels[0, 0, ..., 0], blocks(12, 15))


def test_a_damaged_or_removed_store_is_named(tmp_path):
    zarr.create_array(path := tmp_path / "a.zarr", data=blocks(12, 15), chunks=(6, 6))
    scan = gh.read(path)
    (path / "c/0/0").write_bytes(b"cut")
    with pytest.raises(ValueError, match=r"a\.zarr: damaged"):
        gh.otsu(scan)
    path.rename(tmp_path / "moved.zarr")
    with pytest.raises(FileNotFoundError, match=r"a\.zarr"):
        gh.otsu(scan)


def by_hand(path, pixels, axes=None, transforms=(), **attributes):
    group = zarr.open_group(path, mode="a", zarr_format=2)
    group.create_array("0", data=pixels, chunk_key_encoding={"name": "v2", "separator": "/"})
    dataset = {"path": "0", "coordinateTransformations": list(transforms)}
    multiscale = {"datasets": [dataset]} | ({"axes": axes} if axes else {})
    group.attrs.update({"multiscales": [multiscale], **attributes})
    return path


@pytest.mark.parametrize("axes", [None, list("tczyx")])
def test_early_versions_are_read(tmp_path, axes):
    omero = {"channels": [{"label": "DAPI"}, {"label": "GFP"}]}
    pixels = noise(1, 2, 3, 6, 7)
    described = by_hand(tmp_path / "a.zarr", pixels, axes, omero=omero) / "0/.zarray"
    stated = json.loads(described.read_text())
    del stated["dimension_separator"]
    described.write_text(json.dumps(stated))
    scan = gh.read(tmp_path / "a.zarr")
    assert (scan.geometry.axes, scan.channel_names) == ("TZYX", ("DAPI", "GFP"))
    np.testing.assert_array_equal(scan.pixels, np.moveaxis(pixels, 1, -1))


def test_axes_go_by_type_and_every_unit_is_converted(tmp_path):
    kinds = {"age": ("time", "day"), "deep": ("space", "decimeter"), "v": ("space", "nanometer")}
    kinds["u"] = ("space", "micrometer")
    axes = [{"name": name, "type": kind, "unit": unit} for name, (kind, unit) in kinds.items()]
    transforms = [
        {"type": "scale", "scale": [2, 4e-5, 500, 0.25]},
        {"type": "translation", "translation": [0, 1e-5, -2000, 3]},
    ]
    geometry = gh.read(by_hand(tmp_path / "a.zarr", noise(2, 3, 6, 7), axes, transforms)).geometry
    assert (geometry.axes, geometry.unit) == ("TZYX", "um")
    assert geometry.steps == pytest.approx((172_800, 4, 0.5, 0.25))
    assert geometry.origin == pytest.approx((0, 1, -2, 3))


def test_a_mask_that_lies_elsewhere_is_refused(tmp_path):
    for name, origin in (("a", {"X": 5}), ("b", {"X": 7}), ("c", {})):
        geometry = Geometry("YX", (0.5, 0.5), "um", Source(origin=origin))
        gh.write_labels(tmp_path / f"{name}.zarr", noise(6, 7), geometry)
    scan = gh.read(tmp_path / "a.zarr")
    np.testing.assert_array_equal(gh.read_map(tmp_path / "c.zarr", scan), noise(6, 7))
    with pytest.raises(ValueError, match="starts at X = 7 um"):
        gh.read_map(tmp_path / "b.zarr", scan)


def test_the_fields_of_a_plate_are_series(tmp_path):
    plate = zarr.open_group(path := tmp_path / "plate.zarr", mode="w", zarr_format=2)
    plate.attrs["plate"] = {"wells": [{"path": "A/1"}, {"path": "B/2"}]}
    for seed, well in enumerate(("A/1", "B/2")):
        plate.create_group(well).attrs["well"] = {"images": [{"path": "0"}]}
        by_hand(path / well / "0", noise(6, 7, seed=seed), list("yx"))
    assert series_names(path) == ["A/1/0", "B/2/0"]
    np.testing.assert_array_equal(gh.read(path, series="B/2/0").pixels[..., 0], noise(6, 7, seed=1))


def test_a_replaced_store_is_not_read_as_zeros_and_suits_its_parent(tmp_path):
    root = zarr.create_group(tmp_path / "a.zarr")
    root.create_array("b.zarr/0", data=noise(6, 7))
    root["b.zarr"].attrs["multiscales"] = [{"datasets": [{"path": "0"}]}]
    os.utime(tmp_path / "a.zarr/b.zarr/0/zarr.json", (0, 0))
    labels = gh.read(path := tmp_path / "a.zarr/b.zarr").pixels[..., 0]
    gh.write_labels(path, labels, overwrite=True)
    with pytest.raises(ValueError, match="changed since it was opened"):
        gh.write_labels(path, labels, overwrite=True)
    np.testing.assert_array_equal(root["b.zarr/0"], noise(6, 7))
    np.testing.assert_array_equal(ngff_zarr.from_ngff_zarr(path).images[0].data, noise(6, 7))


@pytest.mark.parametrize(
    "wrap", [lambda x: x, da.from_zarr, partial(da.from_zarr, inline_array=True)]
)
def test_a_store_is_not_replaced_by_labels_that_are_read_from_it(tmp_path, wrap):
    group = zarr.open_group(path := tmp_path / "a.zarr", mode="w")
    array = group.create_array("0", data=np.eye(9, dtype=np.int32), chunks=(4, 4))
    with pytest.raises(FileExistsError, match="overwrite an input"):
        gh.write_labels(path, wrap(array), overwrite=True)
    assert array[...].sum() == 9


def test_an_axis_without_a_unit_does_not_borrow_or_drop_the_others(tmp_path):
    def stored(**units):
        scale = {"z": 1.0, "y": 200.0, "x": 200.0}
        image = ngff_zarr.to_ngff_image(noise(3, 6, 7), tuple("zyx"), scale, axes_units=units)
        ngff_zarr.to_ngff_zarr(tmp_path / "a.zarr", ngff_zarr.to_multiscales(image, []))
        return tmp_path / "a.zarr"

    with pytest.warns(UserWarning, match="no Z step"):
        assert gh.read(stored(y="nanometer", x="nanometer")).geometry.spacing == (200, 200, 200)
    with pytest.raises(ValueError, match="X axis has no unit"):
        gh.read(stored(z="micrometer", y="nanometer"))
    with pytest.raises(ValueError, match="Z axis is in micrometer"):
        gh.read(stored(z="micrometer"))
