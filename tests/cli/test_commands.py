import csv
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from lab_files import SAGITTAL, SPACING, blocks, imagej, nifti, noise, same_partition
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import napari_gomoryhu as gh
from napari_gomoryhu.cli import main
from napari_gomoryhu.io.replay import flag
from napari_gomoryhu.methods.registry import METHODS


@pytest.fixture(autouse=True)
def _in_a_folder_with_an_image(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    imagej("a.tif", blocks(24, 30), "YX")


def run(command):
    return main(command.split())


def labels_of(name):
    return gh.read(name).pixels[..., 0]


def names():
    return sorted(path.name for path in Path().iterdir())


def test_help_loads_no_numerical_library():
    code = "import sys, napari_gomoryhu.cli as c; c.build_parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "scipy", "napari", "qtpy"} & set(loaded)


def test_the_commonest_commands_start_without_the_libraries_that_are_slow_to_load():
    modules = "cli.images", "methods.baselines", "methods.segment.presets.nuclei"
    code = f"import sys, {', '.join(f'napari_gomoryhu.{x}' for x in modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"dask", "pandas", "scipy.ndimage", "scipy.sparse", "torch"} & set(loaded)


@pytest.mark.parametrize(
    "name", [name for name, method in METHODS.items() if method.compared] + ["segment"]
)
def test_each_method_has_its_flags_and_gives_the_labels_of_its_function(capsys, name):
    with pytest.raises(SystemExit):
        run(f"{name} --help")
    assert set(map(flag, METHODS[name].settings.model_fields)) <= {
        word.strip(",") for word in capsys.readouterr().out.split()
    }
    assert run(f"{name} a.tif b.tif --also csv") == 0
    result = METHODS[name].function(gh.read("a.tif"))
    assert_array_equal(labels_of("b.tif"), result.labels() if hasattr(result, "labels") else result)


def test_saved_settings_and_result_repeat_the_run():
    assert (
        run("segment a.tif b.tif --preset paper --k 2 --also gomoryhu --overlay --save-settings")
        == 0
    )
    assert names() == ["a.tif", "b.gomoryhu", "b.overlay.png", "b.tif", "b.toml"]
    assert run("segment a.tif c.tif --settings b.toml") == 0
    assert_array_equal(labels_of("c.tif"), labels_of("b.tif"))
    assert run("segment a.tif d.tif --settings b.toml --k 3") == 0
    assert run("export b.gomoryhu e.tif e.geojson --k 3") == 0
    assert_array_equal(labels_of("e.tif"), labels_of("d.tif"))
    assert (labels_of("c.tif").max(), labels_of("e.tif").max()) == (2, 3)
    assert gh.read("e.tif").geometry.spacing == pytest.approx(SPACING[1:])


def test_saved_settings_carry_the_height_and_not_one_images_k():
    assert run("segment a.tif b.tif --preset paper --k 2 --save-settings --also gomoryhu") == 0
    saved = gh.read_settings("b.toml", "segment")
    assert "k" not in saved
    assert run(f"export b.gomoryhu c.tif --height {saved['height']}") == 0
    assert_array_equal(labels_of("c.tif"), labels_of("b.tif"))


@pytest.mark.filterwarnings("default:The paper preset")
def test_another_preset_takes_from_the_file_only_what_it_uses(capsys):
    assert run("segment a.tif b.tif --preset general --save-settings") == 0
    assert run("segment a.tif c.tif --settings b.toml --preset paper") == 0
    assert "does not use" not in capsys.readouterr().err
    assert run("segment a.tif d.tif --settings b.toml --preset paper --scale 2") == 0
    assert "does not use scale" in capsys.readouterr().err


def test_settings_of_version_0_1_hold_k_and_values_that_the_preset_ignores():
    Path("a.toml").write_text('[segment]\npreset = "paper"\nk = 2\nweights = "texture"\n')
    assert run("segment a.tif b.tif --settings a.toml") == 0
    assert run("segment a.tif c.tif --settings a.toml --height 1e9") == 0
    assert labels_of("b.tif").max() == 2 < labels_of("c.tif").max()


def test_labels_have_the_calibration_but_not_the_channel_axis():
    imagej("b.tif", np.stack([blocks(5, 12, 15)] * 2, 1), "ZCYX")
    assert run("segment b.tif c.tif") == 0
    scan = gh.read("c.tif")
    assert (scan.pixels.shape, scan.geometry.spacing) == ((5, 12, 15, 1), pytest.approx(SPACING))


def test_spacing_given_by_hand_is_written():
    np.save("b.npy", blocks(12, 15))
    assert run("segment b.npy c.tif --spacing 4 5 --unit nm") == 0
    assert (gh.read("c.tif").geometry.spacing, gh.read("c.tif").geometry.unit) == ((4, 5), "nm")


def test_masked_volume_stays_on_its_grid_and_0_outside(capsys):
    mask = (np.indices((9, 12, 15)).sum(axis=0) > 9).astype(np.uint8)
    nifti("b.nii", blocks(9, 12, 15))
    nifti("mask.nii", mask)
    nifti("flipped.nii", mask, SAGITTAL * [-1, 1, 1, 1])
    assert run("segment b.nii c.nii.gz --mask mask.nii") == 0
    assert_allclose(nibabel.load("c.nii.gz").affine, SAGITTAL, rtol=1e-6)
    assert_array_equal(labels_of("c.nii.gz") > 0, mask)
    assert run("segment b.nii d.nii.gz --mask flipped.nii") == 1
    assert "affine differs" in capsys.readouterr().err


def test_colour_is_no_stack():
    Image.fromarray(np.stack([blocks(24, 30)] * 3, axis=-1)).save("b.png")
    assert run("segment b.png c.png --k 3") == 0
    assert labels_of("c.png").shape == (24, 30)


def test_four_axes_are_asked_about_and_times_are_kept_apart(capsys):
    np.save("b.npy", np.stack([blocks(5, 12, 15)] * 2))
    assert run("segment b.npy c.tif") == 1
    assert "Which axis" in capsys.readouterr().err
    assert run("segment b.npy c.tif --axes TZYX") == 0
    first, second = labels_of("c.tif")
    assert same_partition(first, second)
    assert not np.isin(first, second).any()


@pytest.mark.parametrize("shape", [(9, 20, 20), (2, 20, 20), (1, 20, 20), (20, 1, 20), (1, 20)])
def test_thin_stacks(shape):
    np.save("b.npy", noise(*shape))
    assert run("segment b.npy c.npy --scale 8") == 0
    assert (np.load("c.npy").shape, np.load("c.npy").min()) == (shape, 1)


def test_noise_does_not_run_out_of_labels():
    np.save("b.npy", np.indices((260, 260)).sum(axis=0) % 2)
    assert run("segment b.npy c.tif --preset paper --min-size 0 --threshold inf --order flow") == 0
    assert len(np.unique(tifffile.imread("c.tif"))) == 260 * 260


def test_boolean_image_and_nan_pixels():
    image = blocks(24, 30) > 200
    np.save("b.npy", image)
    holed = np.where(noise(24, 30) < 9, np.nan, image)
    np.save("c.npy", holed)
    assert run("segment b.npy d.tif --preset paper --k 2") == run("segment c.npy e.tif") == 0
    assert same_partition(labels_of("d.tif"), image)
    assert_array_equal(labels_of("e.tif") == 0, np.isnan(holed))


def test_seeds_spread_and_must_lie_on_the_grid():
    seeds = np.zeros((24, 30), int)
    seeds[2, 2], seeds[10, 3], seeds[20, 27] = 5, 6, 7
    np.save("seeds.npy", seeds)
    np.save("wide.npy", np.pad(seeds, 1))
    assert run("seeded a.tif b.tif --seeds seeds.npy --scale 0") == 0
    assert same_partition(labels_of("b.tif"), blocks(24, 30))
    assert run("seeded a.tif c.tif --seeds wide.npy") == 1


def test_regions_become_vertices():
    np.save("regions.npy", regions := 1 + np.indices((24, 30))[1] // 10)
    assert run("segment a.tif b.tif --preset paper --threshold inf --regions regions.npy") == 0
    assert same_partition(labels_of("b.tif"), regions)


def test_zarr_is_one_input_and_its_tiles_go_only_on_success(monkeypatch):
    gh.write_labels("b.zarr", blocks(24, 30), gh.read("a.tif").geometry)
    command = "segment b.zarr c.zarr --preset paper --tile 16 --workers 1 --also gomoryhu"

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("napari_gomoryhu.batch.task.export", interrupt)
        assert run(command) == 130
    assert names() == ["a.tif", "b.zarr", "c.zarr.partial-tiles"]
    assert run(command) == 0
    assert names() == ["a.tif", "b.zarr", "c.gomoryhu", "c.zarr"]
    expected = gh.segment(gh.read("a.tif"), "paper").labels()
    assert_array_equal(labels_of("c.zarr"), expected)
    assert_array_equal(gh.load("c.gomoryhu").labels(), expected)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("segment none.tif b.tif", "no such file"),
        ("segment text.tif b.tif", "damaged, or not an image"),
        ("segment a.tif b.doc", "must end in"),
        ("segment a.tif text.tif", "exists already"),
        ("segment a.tif a.tif --overwrite", "overwrite an input"),
        ("segment a.tif text.tif --mask text.tif --overwrite", "overwrite an input"),
        ("segment a.tif a.tif text.tif --overwrite", "must be a folder"),
        ("segment a.tif text.tif/b.tif", "cannot be written"),
        ("segment a.tif b.tif --sigma -1", "sigma"),
        ("segment a.tif b.tif --channel 1", "no channel 1"),
        ("segment a.tif b.tif --spacing 1", "2 positive numbers"),
        ("segment a.tif b.tif --also obj", "need a volume"),
        ("otsu a.tif b.gomoryhu", "no tree"),
        ("export a.tif b.tif", "not a saved segmentation"),
        ("compare a.tif a.tif --methods best", "no method 'best'"),
    ],
)
def test_fault_gets_one_line_and_changes_nothing(capfd, command, message):
    Path("text.tif").write_text("text")
    before = {name: Path(name).read_bytes() for name in names()}
    assert run(command) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert line.startswith("gomoryhu: ")
    assert message in line
    assert {name: Path(name).read_bytes() for name in names()} == before


def test_compare_prints_and_writes_the_scores(capsys):
    np.save("truth.npy", np.unique(blocks(24, 30), return_inverse=True)[1] + 1)
    assert run("compare a.tif truth.npy scores.csv --methods paper otsu") == 0
    printed = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert printed == ["method", "paper", "otsu"]
    row = next(csv.DictReader(Path("scores.csv").read_text().splitlines()))
    labels = gh.segment(gh.read("a.tif"), "paper").labels()
    assert float(row["dice"]) == pytest.approx(gh.compare(labels, np.load("truth.npy"))["dice"])


def test_cluster_adds_a_column_and_keeps_the_rest(capsys):
    sizes = ["-1.5", "-1.1", "-1.3", "", "9.5", "9.1", "9.3"]
    Path("a.csv").write_text(
        "id,name,size\n" + "".join(f"00{i},=x,{s}\n" for i, s in enumerate(sizes))
    )
    assert run("cluster a.csv b.csv --k 2") == 0
    assert "line 5" in capsys.readouterr().err
    header, *rows = csv.reader(Path("b.csv").read_text().splitlines())
    assert (header, rows[0][:3]) == (["id", "name", "size", "cluster"], ["000", "'=x", "-1.5"])
    assert [row[3] for row in rows] == list("1110222")


def test_cluster_copies_other_cells_as_they_are_spelt():
    tags = ["1,100", "-01.10", "1e3", "NA", "+/-", "# 6", "two\nlines", "x "]
    Path("a.csv").write_text("tag;size\n" + "".join(f'"{x}";{i},5\n' for i, x in enumerate(tags)))
    assert run("cluster a.csv b.csv --columns size") == 0
    with Path("b.csv").open(newline="") as stream:
        _, *rows = csv.reader(stream)
    assert [row[:2] for row in rows] == [[x, f"{i}.5"] for i, x in enumerate(tags)]


def test_an_output_that_cannot_be_written_is_refused_before_any_work(monkeypatch, capsys):
    monkeypatch.setattr("napari_gomoryhu.batch.task.read", None)
    Path("notes").touch()
    assert run("segment a.tif notes/labels.tif") == 1
    monkeypatch.setattr("os.access", lambda *_: False)
    assert run("segment a.tif labels.tif") == 1
    assert capsys.readouterr().err.count("no writable folder") == 2


@pytest.mark.filterwarnings("default:The mask leaves")
def test_labels_with_a_corrected_spacing_serve_as_a_mask(capsys):
    assert run("otsu a.tif b.tif --spacing 7 9") == 0
    assert run("otsu a.tif c.tif --spacing 7 9 --mask b.tif") == 0
    assert "The mask leaves nothing out" in capsys.readouterr().err  # its classes are 1 and 2
    assert_array_equal(labels_of("c.tif"), labels_of("b.tif"))


def test_wildcards_work_without_a_shell_that_expands_them():
    imagej("b[1].tif", blocks(24, 30), "YX")
    assert run("otsu *.tif out --jobs 1") == 0
    assert {path.name for path in Path("out").glob("*.tif")} == {"a.labels.tif", "b[1].labels.tif"}
