import csv
import json
import re

import nibabel
import numpy as np
import pytest
from lab_files import OBLIQUE, SAGITTAL, SPACING, blocks, imagej, nifti, noise, same_partition
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.cluster import hierarchy as scipy_hierarchy
from skimage.measure import points_in_poly

import napari_gomoryhu as gh
from napari_gomoryhu.hierarchy.partitions import Hierarchy
from napari_gomoryhu.io.exports.trees import linkage, newick
from napari_gomoryhu.io.tables import write_table


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


@pytest.mark.parametrize("bare", [False, True])
def test_table_is_in_physical_units(tmp_path, bare):
    image = blocks(6, 12, 15)
    scan = gh.read(imagej(tmp_path / "=1+1.tif", np.stack([image, image // 2], 1), "ZCYX"))
    result = gh.segment(scan, "paper", threshold=np.inf, min_size=0, k=4)
    labels = result.labels()
    gh.export(labels if bare else result, tmp_path / "a.csv", scan=scan)
    rows = rows_of(tmp_path / "a.csv")
    assert len(rows) == labels.max() > 2
    for row in rows:
        inside = labels == int(row["label"])
        assert float(row["size"]) == pytest.approx(inside.sum() * np.prod(SPACING))
        centroid = [float(row[f"centroid_{axis}"]) for axis in "zyx"]
        assert_allclose(centroid, np.argwhere(inside).mean(axis=0) * SPACING)
        assert float(row["intensity_1"]) == pytest.approx((image // 2)[inside].mean())
        assert (row["unit"], row["image"], "flow" in row) == ("um^3", "'=1+1.tif", not bare)


def test_class_that_recurs_gets_a_row_for_each_time(tmp_path):
    labels = np.array([[[7, 7, 0]], [[7, 2, 2]]])
    scan = gh.Scan.of([[[1, np.nan, 3]], [[4, 5, 6]]], axes="TYX")
    gh.export(labels, tmp_path / "a.csv", scan=scan)
    names = ("label", "centroid_t", "pixels", "intensity")
    rows = [[float(row[name]) for name in names] for row in rows_of(tmp_path / "a.csv")]
    assert rows == [[2, 1, 2, 5.5], [7, 0, 2, 1], [7, 1, 1, 4]]


@pytest.mark.parametrize("text", ["=A1", "+A1", "-x", "@x", "\t=1", " =1", "\r=1"])
def test_text_stays_text_and_numbers_stay_numbers(tmp_path, text):
    write_table(tmp_path / "a.csv", {text: [text], "n": np.array([-1.5]), "gap": [np.nan]})
    assert rows_of(tmp_path / "a.csv") == [{f"'{text}": f"'{text}", "n": "-1.5", "gap": ""}]


def test_geojson_redraws_the_labels(tmp_path):
    labels = noise(2, 7, 9) % 3
    labels[1] = 1
    labels[1, 2:4, 3:6] = 2
    gh.export(labels, tmp_path / "a.geojson")
    centres = np.argwhere(np.ones((7, 9)))[:, ::-1] + 0.5
    drawn = np.zeros(labels.shape, int)
    for feature in json.loads((tmp_path / "a.geojson").read_text())["features"]:
        shape, label = feature["geometry"], feature["properties"]["measurements"]["label"]
        parts = [shape["coordinates"]] if shape["type"] == "Polygon" else shape["coordinates"]
        for outer, *holes in parts:
            inside = points_in_poly(centres, outer) - sum(points_in_poly(centres, h) for h in holes)
            drawn[shape["plane"]["z"]] += label * inside.reshape(7, 9)
    assert_array_equal(drawn, labels)


def triangles_of(path):
    content = path.read_bytes()
    if path.suffix == ".stl":
        return np.frombuffer(content, "3<f4,(3,3)<f4,<u2", offset=84)["f1"].astype(float)
    if path.suffix == ".obj":
        lines = [line.split() for line in content.decode().splitlines()]
        points, faces = (np.array([x[1:] for x in lines if x[0] == c], float) for c in "vf")
        return points[faces.astype(int) - 1]
    header, body = content.split(b"end_header\n")
    count = int(re.search(rb"element vertex (\d+)", header)[1])
    points = np.frombuffer(body, "<f4", 3 * count).reshape(-1, 3).astype(float)
    return points[np.frombuffer(body, "u1,3<i4,<i4", offset=12 * count)["f1"]]


@pytest.mark.parametrize("suffix", ["obj", "ply", "stl"])
@pytest.mark.parametrize("affine", [SAGITTAL, OBLIQUE])
def test_meshes_lie_in_the_scanner_and_face_outward(tmp_path, suffix, affine):
    labels = np.zeros((14, 16, 24), np.uint8)
    labels[1:11, 2:12, 3:13], labels[1:11, 2:12, 13:23] = 1, 3
    scan = gh.read(nifti(tmp_path / "a.nii", labels, affine))
    gh.export(labels, tmp_path / f"a.{suffix}", scan=scan)
    corners = triangles_of(tmp_path / f"a.{suffix}")
    assert np.linalg.det(corners).sum() / 6 == pytest.approx(2000 * 0.8 * 1.1 * 3, rel=0.02)
    voxels = nibabel.affines.apply_affine(np.linalg.inv(affine), corners.reshape(-1, 3))
    assert_allclose(
        [voxels.min(0), voxels.max(0)], [[0.5, 1.5, 2.5], [10.5, 11.5, 22.5]], atol=1e-3
    )


@pytest.mark.parametrize("background", [False, True])
def test_linkage_cuts_into_the_same_partitions(background):
    rng = np.random.default_rng(0)
    parent = np.r_[0, 0, rng.integers(1 - background, np.arange(2, 40))].astype(np.int32)
    height = np.r_[0, 0, 0, np.sort(10.0 ** rng.integers(-9, 0, 37))]
    hierarchy = Hierarchy(parent, height, height, 1)
    matrix = linkage(hierarchy)
    assert scipy_hierarchy.is_valid_linkage(matrix)
    assert scipy_hierarchy.is_monotonic(matrix)
    for k in range(1, 39):
        labels = np.roll(hierarchy.lookup(k), -1)[: len(matrix) + 1]
        assert same_partition(scipy_hierarchy.fcluster(matrix, k + background, "maxclust"), labels)


def test_newick_by_hand():
    height = np.array([0, 0, 1e-3, 0.1, 1])
    text = newick(Hierarchy(np.array([0, 0, 1, 2, 1]), height, height, 1))
    rounded = re.sub(r":([\d.e-]+)", lambda length: f":{round(float(length[1]))}", text)
    assert rounded == "((1:0,4:0):3,(2:1,3:1):2);"
    assert newick(Hierarchy(np.array([0, 0]), np.zeros(2), np.zeros(2), 1)) == "1;"


def test_newick_of_one_long_branch():
    height = np.arange(20_001.0)
    text = newick(Hierarchy(np.arange(-1, 20_000).clip(0), height, height, 1))
    assert sorted(map(int, re.findall(r"[(,](\d+):", text))) == list(range(1, 20_001))


def test_overlay_has_square_pixels_and_marks_only_borders(tmp_path):
    labels = np.zeros((16, 32), int)
    labels[4:8, 8:24] = 1
    gh.export(labels, tmp_path / "a.overlay.png", scan=gh.Scan.of(labels * 9.0, spacing=(2, 1)))
    picture = np.array(Image.open(tmp_path / "a.overlay.png"))
    expected = np.zeros((512, 512), bool)
    expected[128:256, 128:384] = True
    expected[129:255, 129:383] = False
    assert_array_equal(np.ptp(picture, axis=-1) > 0, expected)


@pytest.mark.parametrize("suffix", ["tif", "csv", "geojson", "obj", "ply", "nwk", "linkage", "jpg"])
@pytest.mark.parametrize("image", [np.full((2, 3, 4), np.nan), np.ones((1, 1, 5), bool)])
def test_results_with_no_region_or_one(tmp_path, image, suffix):
    gh.export(gh.segment(image, "paper"), tmp_path / f"a.{suffix}")
    assert [path.name for path in tmp_path.iterdir()] == [f"a.{suffix}"]


def test_chosen_k_is_saved_without_changing_the_result(tmp_path):
    result = gh.segment(blocks(12, 15), "paper", k=3)
    gh.export(result, tmp_path / "a.gomoryhu", k=2)
    assert (gh.load(tmp_path / "a.gomoryhu").k, result.k) == (2, 3)


@pytest.mark.parametrize(
    ("name", "message"), [("a.obj", "need a volume"), ("a.nwk", "no tree"), ("a.doc", "must end")]
)
def test_impossible_exports(tmp_path, name, message):
    with pytest.raises(ValueError, match=message):
        gh.export(noise(4, 5), tmp_path / name)


@pytest.mark.parametrize("ending", ["nii", "csv", "geojson", "ply", "jpg"])
def test_bare_labels_must_be_whole_numbers_on_the_grid(tmp_path, ending):
    image, path = blocks(6, 12, 15), tmp_path / f"out.{ending}"
    scan = gh.read(nifti(tmp_path / "a.nii", image))
    with pytest.raises(ValueError, match="shape"):
        gh.export(image.T, path, scan=scan)
    with pytest.raises(ValueError, match="whole numbers"):
        gh.export(image / 100, path, scan=scan)
    gh.export(image > 20, path, scan=scan)
    gh.export((image > 20).astype(np.uint8), tmp_path / f"same.{ending}", scan=scan)
    assert path.read_bytes() == (tmp_path / f"same.{ending}").read_bytes()


def test_sheared_voxels_have_their_true_volume(tmp_path):
    tilted = np.array([[2, 0, 0, 0], [0, 1, 0.6, 0], [0, 0, 3, 0], [0, 0, 0, 1]])
    nibabel.Nifti1Image(blocks(6, 12, 15), tilted).to_filename(tmp_path / "a.nii")
    table = gh.segment(gh.read(tmp_path / "a.nii"), "paper").measure()
    assert_allclose(table["size"], 6 * table["pixels"], rtol=1e-5)


@pytest.mark.parametrize("odd", [2**31 - 1, 2**62, -3])
def test_huge_and_negative_labels_are_regions_like_any(tmp_path, odd):
    labels = np.zeros((5, 6, 7), np.int64)
    labels[1:3, 1:3, 1:3], labels[3:, 4:, 4:] = odd, 7
    gh.export(labels, tmp_path / "a.obj")
    gh.export(labels, tmp_path / "a.csv", scan=np.ones(labels.shape))
    objects = [x for x in (tmp_path / "a.obj").read_text().splitlines() if x.startswith("o ")]
    assert set(objects) == {f"o label_{odd}", "o label_7"}
    rows = [line.split(",")[:2] for line in (tmp_path / "a.csv").read_text().splitlines()[1:]]
    assert dict(rows) == {str(odd): "8", "7": "12"}


def test_a_proofread_tree_names_its_leaves_by_the_labels_it_was_given(tmp_path):
    image = blocks(24, 30)
    gh.export(gh.proofread(np.where(image > 20, image, 0), image), tmp_path / "a.nwk")
    assert {"120", "220"} <= set(re.findall(r"[(,](\d+):", (tmp_path / "a.nwk").read_text()))


def test_trees_and_meshes_name_the_frame_of_a_label_that_repeats(tmp_path):
    labels = np.zeros((2, 4, 4, 4), int)
    labels[:, 1, 1, 1], labels[1, 3, 3, 3] = 20, 7
    result = gh.proofread(labels, labels, axes="TZYX")
    for name in ("a.nwk", "a.obj"):
        gh.export(result, tmp_path / name)
        names = re.findall(r"\d+@\d+", (tmp_path / name).read_text())
        assert sorted(names) == ["20@0", "20@1", "7@1"]
