import os
import pickle

import imagecodecs
import nibabel
import numpy as np
import psutil
import pytest
import tifffile
from lab_files import OBLIQUE, SAGITTAL, SPACING, imagej, nifti, noise, ome
from numpy.testing import assert_array_equal
from PIL import Image

import napari_gomoryhu as gh


@pytest.mark.parametrize("write", [imagej, ome])
@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "packbits"])
@pytest.mark.parametrize("lazy", [False, True])
def test_hyperstack_keeps_axes_and_three_spacings(tmp_path, write, compression, lazy):
    pixels = noise(2, 5, 3, 12, 14, dtype=np.uint16)
    path = write(tmp_path / "a.tif", pixels, "TZCYX", compression=compression, byteorder=">")
    scan = gh.read(path, lazy=lazy)
    assert (scan.geometry.axes, scan.geometry.unit, scan.is_lazy) == ("TZYX", "um", lazy)
    assert scan.geometry.steps[1:] == pytest.approx(SPACING)
    assert scan.pixels.dtype.isnative
    assert_array_equal(pickle.loads(pickle.dumps(scan)).pixels, np.moveaxis(pixels, 2, -1))


def test_mixed_units_become_one(tmp_path):
    stated = {"PhysicalSizeZ": 500, "PhysicalSizeZUnit": "nm", "TimeIncrement": 2}
    stated["TimeIncrementUnit"] = "min"
    path = ome(tmp_path / "a.tif", noise(2, 5, 6, 7), "TZYX", metadata=stated)
    assert gh.read(path).geometry.steps == pytest.approx((120, 0.5, 0.4, 0.3))


@pytest.mark.parametrize(
    ("dots", "unit", "step"),
    [
        (72, "inch", 1),
        (86.61, "centimeter", 1),
        (118.11, "centimeter", 1),
        (2e4, "centimeter", 0.5),
    ],
)
def test_print_resolution_is_no_calibration(tmp_path, dots, unit, step):
    tifffile.imwrite(tmp_path / "a.tif", noise(6, 7), resolution=(dots, dots), resolutionunit=unit)
    geometry = gh.read(tmp_path / "a.tif").geometry
    assert geometry.steps == pytest.approx((step, step))
    assert geometry.unit == (None if step == 1 else "um")


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("affine", [SAGITTAL, OBLIQUE])
def test_nifti_stays_in_file_order(tmp_path, kind, affine):
    pixels = noise(5, 6, 7, 2, dtype=np.int16)
    scan = gh.read(nifti(tmp_path / "a.nii.gz", pixels, affine, kind))
    assert (scan.geometry.axes, scan.geometry.unit) == ("XYZT", "mm")
    assert scan.geometry.steps == pytest.approx((0.8, 1.1, 3, 0.001))
    assert_array_equal(scan.pixels[..., 0], pixels)


def test_nifti_scaled_and_big_endian(tmp_path):
    pixels = noise(5, 6, 7, dtype=np.int16)
    image = nibabel.Nifti1Image(pixels, SAGITTAL, nibabel.Nifti1Header(endianness=">"))
    image.set_data_dtype(np.int16)
    image.header.set_slope_inter(0.5, 10)
    image.to_filename(tmp_path / "a.nii")
    assert_array_equal(gh.read(tmp_path / "a.nii").pixels[..., 0], pixels / 2 + 10)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(("stored", "kept"), [(1, 1), (2, 1), (3, 3), (4, 3)])
def test_png_keeps_every_bit_but_not_alpha(tmp_path, dtype, stored, kept):
    pixels = noise(6, 7, stored, dtype=dtype)
    (tmp_path / "a.PNG").write_bytes(imagecodecs.png_encode(pixels))
    assert_array_equal(gh.read(tmp_path / "a.PNG").pixels, pixels[..., :kept], strict=True)


def test_an_animated_png_is_refused(tmp_path):
    first, *rest = map(Image.fromarray, noise(3, 6, 7))
    first.save(tmp_path / "a.png", save_all=True, append_images=rest)
    with pytest.raises(ValueError, match=r"a\.png.*animated PNG of 3 frames.*TIFF"):
        gh.read(tmp_path / "a.png")


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_palette_means_colours_but_indices_in_a_map(tmp_path, suffix):
    indices, colours = noise(6, 7) % 5, noise(256, 3, seed=1)
    image = Image.fromarray(indices)
    image.putpalette(colours.tobytes())
    image.save(path := tmp_path / f"a.{suffix}")
    scan = gh.read(path)
    assert_array_equal(scan.pixels, colours[indices])
    assert_array_equal(gh.read_map(path, scan), indices)


def test_imagej_lookup_table_leaves_intensities(tmp_path):
    green = np.outer([0, 256, 0], np.arange(256)).astype(np.uint16)
    path = imagej(tmp_path / "a.tif", noise(6, 7), "YX", colormap=green)
    assert_array_equal(gh.read(path).pixels[..., 0], noise(6, 7))


def test_tiff_alpha_goes_but_a_fourth_plane_stays(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(6, 7, 4), photometric="rgb")
    tifffile.imwrite(tmp_path / "b.tif", noise(4, 6, 7), photometric="rgb", planarconfig="separate")
    assert_array_equal(gh.read(tmp_path / "a.tif").pixels, noise(6, 7, 4)[..., :3])
    assert_array_equal(gh.read(tmp_path / "b.tif", axes="ZYX").pixels[..., 0], noise(4, 6, 7))


@pytest.mark.parametrize(("mode", "channels"), [("L", 1), ("RGB", 3), ("CMYK", 3)])
def test_jpeg(tmp_path, mode, channels):
    Image.new("RGB", (9, 8), (90, 90, 90)).convert(mode).save(tmp_path / "a.jpg")
    pixels = gh.read(tmp_path / "a.jpg").pixels
    assert pixels.shape == (8, 9, channels)
    assert np.abs(pixels - 90.0).max() <= 2


def test_first_series_is_announced_and_others_can_be_chosen(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as tiff:
        for size in (1, 2):
            tiff.write(noise(6 * size, 7), metadata={"PhysicalSizeX": size, "PhysicalSizeY": size})
    with pytest.warns(UserWarning, match="holds 2 series. Using the first"):
        assert gh.read(path).shape == (6, 7)
    second = gh.read(path, series=1)
    assert (second.shape, second.geometry.steps) == ((12, 7), (2, 2))
    with pytest.raises(ValueError, match="no series 2"):
        gh.read(path, series=2)


@pytest.mark.parametrize(("shape", "axes"), [((2, 5, 6, 7), "TZYX"), ((6, 7, 3), "YXC")])
@pytest.mark.parametrize("suffix", ["npy", "tif"])
def test_ambiguous_axes_are_asked_for(tmp_path, shape, axes, suffix):
    path = tmp_path / f"a.{suffix}"
    np.save(tmp_path / "a.npy", noise(*shape))
    tifffile.imwrite(tmp_path / "a.tif", noise(*shape), photometric="minisblack", planarconfig=None)
    with pytest.raises(ValueError, match="Which axis"):
        gh.read(path)
    assert gh.read(path, axes=axes).geometry.axes == axes.strip("C")


def test_unnamed_axes_of_length_one_need_no_name(tmp_path):
    np.save(tmp_path / "a.npy", noise(1, 1, 5, 6, 7))
    assert gh.read(tmp_path / "a.npy").shape == (5, 6, 7)


def test_renamed_axis_loses_its_step(tmp_path):
    geometry = gh.read(imagej(tmp_path / "a.tif", noise(5, 6, 7), "ZYX"), axes="tyx").geometry
    assert geometry.steps == pytest.approx((1, 0.4, 0.3))


@pytest.mark.parametrize("name", ["a.npy", "a.tif"])
def test_file_too_large_for_memory_stays_on_disk(tmp_path, monkeypatch, name):
    monkeypatch.setattr("napari_gomoryhu.io.formats.stored.available_memory", lambda: 1000)
    np.save(tmp_path / "a.npy", noise(40, 50))
    tifffile.imwrite(tmp_path / "a.tif", noise(40, 50), tile=(16, 16))
    scan = gh.read(tmp_path / name)
    assert scan.is_lazy
    assert_array_equal(scan.pixels[3::2, 9:, 0], noise(40, 50)[3::2, 9:])


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("rows.npy", np.save),
        ("columns.npy", lambda path, x: np.save(path, np.asfortranarray(x))),
        ("raw.tif", tifffile.imwrite),
        ("zlib.tif", lambda path, x: tifffile.imwrite(path, x, compression="zlib")),
    ],
)
def test_lazy_file_is_not_held_open_nor_read_once_replaced(tmp_path, name, write):
    write(path := tmp_path / name, noise(5, 6, 7))
    os.utime(path, (0, 0))
    pixels = gh.read(path, lazy=True).pixels[..., 0]
    for plane in (4, 1):
        assert_array_equal(pixels[plane], noise(5, 6, 7)[plane])
    assert not [file for file in psutil.Process().open_files() if file.path.endswith(name)]
    path.unlink()  # Windows refuses this while a file is open or mapped
    write(path, noise(9, 6, 7, seed=1))
    with pytest.raises(ValueError, match="changed since it was opened"):
        pixels.compute()


_WRITERS = {
    "imagej.tif": lambda path, x: imagej(path, x, "ZYX"),
    "imagej-zlib.tif": lambda path, x: imagej(path, x, "ZYX", compression="zlib"),
    "ome.tif": lambda path, x: ome(path, x, "ZYX"),
    "pages.tif": lambda path, x: tifffile.imwrite(path, x, metadata=None, compression="lzw"),
    "a.nii": nifti,
    "a.nii.gz": nifti,
    "a.npy": np.save,
    "a.npz": np.savez,
    "a.png": lambda path, x: Image.fromarray(x[0]).save(path),
    "a.jpg": lambda path, x: Image.fromarray(x[0]).save(path),
}


@pytest.mark.parametrize("name", _WRITERS)
def test_truncated_file_is_refused_in_one_line_or_read_whole(tmp_path, capfd, name):
    _WRITERS[name](path := tmp_path / name, noise(5, 20, 24))
    content, whole, messages = path.read_bytes(), gh.read(path), []
    for length in np.linspace(0, len(content) - 1, 40).astype(int):
        path.write_bytes(content[:length])
        try:
            scan = gh.read(path)
        except ValueError as error:
            messages.append(str(error))
        else:
            assert_array_equal(scan.pixels, whole.pixels)
            assert scan.geometry == whole.geometry
    assert len(messages) > 20
    assert all(text.startswith(f"{path}: ") and "\n" not in text for text in messages)
    assert capfd.readouterr().err == ""


def test_corrupt_gzip_is_not_read_as_voxels(tmp_path):
    content = bytearray(nifti(tmp_path / "a.nii.gz", noise(30, 30, 30)).read_bytes())
    content[9000] ^= 1
    (tmp_path / "a.nii.gz").write_bytes(content)
    with pytest.raises(ValueError, match="damaged"):
        gh.read(tmp_path / "a.nii.gz")


def test_missing_unknown_and_pickled_files(tmp_path):
    with pytest.raises(FileNotFoundError, match="no such file"):
        gh.read(tmp_path / "a.tif")
    (tmp_path / "a.txt").write_text("text")
    with pytest.raises(ValueError, match=r"must end in one of \.tif"):
        gh.read(tmp_path / "a.txt")
    np.save(tmp_path / "a.npy", np.array([{}]))
    with pytest.raises(ValueError, match="damaged, or not an image"):
        gh.read(tmp_path / "a.npy")


def test_mask_must_share_the_affine(tmp_path):
    scan = gh.read(nifti(tmp_path / "a.nii", noise(5, 6, 7, 2)))
    mask = noise(5, 6, 7) % 2
    assert_array_equal(gh.read_map(nifti(tmp_path / "m.nii", mask), scan)[..., 1], mask)
    with pytest.raises(ValueError, match="affine differs"):
        gh.read_map(nifti(tmp_path / "m.nii", mask, SAGITTAL * [1, -1, 1, 1]), scan)


def test_mask_must_share_shape_and_spacing(tmp_path):
    scan = gh.read(imagej(tmp_path / "a.tif", noise(5, 2, 6, 7), "ZCYX"))
    with pytest.raises(ValueError, match=r"shape is \(5, 7, 6\)"):
        gh.read_map(ome(tmp_path / "m.tif", noise(5, 7, 6), "ZYX"), scan)
    with pytest.raises(ValueError, match="Z step is 9 um"):
        gh.read_map(
            imagej(tmp_path / "m.tif", noise(5, 6, 7), "ZYX", metadata={"spacing": 9}), scan
        )


@pytest.mark.parametrize("suffix", ["tif", "nii", "npy"])
@pytest.mark.parametrize("source", ["a.tif", "a.nii"])
@pytest.mark.parametrize("shape", [(6, 6, 6), (3, 5, 4), (5, 1, 6)])
def test_own_labels_serve_as_a_map_in_any_format(tmp_path, source, suffix, shape):
    imagej(tmp_path / "a.tif", noise(*shape), "ZYX")
    nifti(tmp_path / "a.nii", noise(*shape))
    scan = gh.read(tmp_path / source)
    gh.write_labels(tmp_path / f"m.{suffix}", scan.pixels[..., 0], scan.geometry)
    assert_array_equal(gh.read_map(tmp_path / f"m.{suffix}", scan), scan.pixels[..., 0])


@pytest.mark.parametrize(
    ("name", "shape", "spacing"),
    [
        ("nuclei", (520, 696), (1, 1)),
        ("nuclei3d", (60, 128, 128), (0.29, 0.52, 0.52)),
        ("flair", (136, 155, 125), (1, 1, 1)),
    ],
)
def test_samples_have_their_geometry_and_credit(name, shape, spacing):
    scan, path = gh.sample(name), gh.sample_path(name)
    assert (scan.shape, scan.geometry.steps) == (shape, pytest.approx(spacing))
    assert f"`{path.name}`" in path.with_name("README.md").read_text(encoding="utf-8")


def test_four_fluorescence_channels_are_all_kept(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", pixels := noise(6, 7, 4, dtype=np.uint16))
    assert_array_equal(gh.read(tmp_path / "a.tif").pixels, pixels)


def test_mask_need_not_state_its_slice_step(tmp_path):
    scan, mask = gh.read(imagej(tmp_path / "a.tif", noise(5, 6, 7), "ZYX")), noise(5, 6, 7) % 2
    path = imagej(tmp_path / "m.tif", mask, "ZYX", metadata={"spacing": 0})
    assert_array_equal(gh.read_map(path, scan), mask)


@pytest.mark.parametrize("name", ["a.Nii.Gz", "a.Nii", "a.NII.GZ", "a.nii.GZ"])
def test_nifti_suffix_may_have_any_case(tmp_path, name):
    plain = nifti(tmp_path / f"b{name.lower()}", noise(5, 6, 7))
    scan = gh.read(plain.rename(tmp_path / name))
    assert_array_equal(scan.pixels[..., 0], noise(5, 6, 7))
    gh.write_labels(tmp_path / f"c{name}", noise(5, 6, 7, seed=1), scan.geometry)
    written = nibabel.load((tmp_path / f"c{name}").rename(plain))
    assert_array_equal(written.dataobj, noise(5, 6, 7, seed=1))
    assert written.affine == pytest.approx(SAGITTAL)


@pytest.mark.parametrize("shape", [(6, 7, 1), (1, 6, 7, 1)])
@pytest.mark.parametrize(("name", "write"), [("a.npy", np.save), ("a.tif", tifffile.imwrite)])
def test_a_last_axis_of_length_one_is_a_channel(tmp_path, shape, name, write):
    write(tmp_path / name, noise(*shape))
    scan = gh.read(tmp_path / name)
    assert scan.geometry.axes == "YX"
    assert_array_equal(scan.pixels, noise(6, 7, 1))
    assert_array_equal(gh.read_map(tmp_path / name, scan), noise(6, 7))


@pytest.mark.parametrize(("size", "unit", "z"), [(200, "nm", 200), (0.2, "mm", 1)])
def test_unstated_slices_are_no_thinner_than_a_pixel(tmp_path, size, unit, z):
    stated = {"axes": "ZYX", "PhysicalSizeX": size, "PhysicalSizeXUnit": unit}
    tifffile.imwrite(tmp_path / "a.ome.tif", noise(5, 6, 7), metadata=stated)
    with pytest.warns(UserWarning, match=f"no Z step.* {z} {unit}"):
        assert gh.read(tmp_path / "a.ome.tif").geometry.steps == (z, size, size)


def test_a_mask_is_read_true_from_jpeg_and_from_a_transparent_layer(tmp_path):
    mask = np.hypot(*np.ogrid[-40:60, -50:70]) < 33
    scan, alpha = gh.Scan.of(noise(100, 120)), mask * np.uint8(255)
    pictures = {
        "grey.jpg": alpha,
        "colour.jpeg": np.dstack([alpha] * 3),
        "white.png": np.dstack([*[0 * alpha + 255] * 3, alpha]),
        "black.png": np.dstack([0 * alpha, alpha]),
    }
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(tmp_path / name)
        assert_array_equal(gh.read_map(tmp_path / name, scan) != 0, mask, name)
    Image.fromarray(np.tile(np.uint8(np.linspace(0, 255, 120)), (100, 1))).save(tmp_path / "p.jpg")
    assert len(np.unique(gh.read_map(tmp_path / "p.jpg", scan))) > 50  # a probability stays one


def test_a_preview_before_the_image_is_passed_over(tmp_path):
    pixels = noise(40, 50)
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(pixels[::3, ::3], subfiletype=1, metadata=None)
        tiff.write(pixels, metadata=None)
    assert_array_equal(gh.read(tmp_path / "a.tif").pixels[..., 0], pixels)
