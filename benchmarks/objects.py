"""The nuclei, cells and membranes presets: speed and scores beside classical peers."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import higra
import numpy as np
import skimage
import tifffile
from scipy import ndimage

import napari_gomoryhu as gh
from napari_gomoryhu.arrays import Array, Ints
from napari_gomoryhu.io.images import read
from napari_gomoryhu.scan import Scan
from napari_gomoryhu.settings.segment import Preset

from . import inputs
from .harness import Row, race, seconds

# Each set: its title, preset and files, and whether its objects or membranes are dark.
SETS: list[tuple[str, Preset, list[str], bool]] = [
    ("2D nuclei", "nuclei", ["nuclei2d/*.image.*"], False),
    ("3D nuclei", "nuclei", ["micro3d/cells3d*.image.*", "micro3d/plantseg_11*.image.*"], False),
    ("EM sections", "membranes", ["membranes2d/[iv]*.image.*"], True),
    ("3D boundary maps", "membranes", ["micro3d/*.boundary.*", "micro3d/*ovule.image.*"], False),
]
# Sources under `lab/`. Constants were chosen on every second image, and the others are scored.
HELD_OUT: list[tuple[str, Preset]] = [
    ("fluorescence/dsb", "nuclei"),
    ("fluorescence/embryo", "nuclei"),
    ("tissue_nuclei/gut", "nuclei"),
    ("histology/dsbhe", "nuclei"),
    ("histology/monuseg", "nuclei"),
    ("nuclei3d/bbbc050", "nuclei"),
    ("cells/ccdb", "cells"),
]


def rows(data: Path | None) -> Iterator[Row]:
    volumes: dict[Preset, Array] = {
        "nuclei": inputs.nuclei(60, 256, 256),
        "membranes": walls(100, 100, 100),
    }
    for preset, volume in volumes.items():
        yield race(
            f"{preset}, {' x '.join(map(str, volume.shape))}",
            partial(labels_of, volume, preset),
            "higra's watershed hierarchy",
            partial(hierarchy_by_area, volume),
        )
    for height, width in ((520, 696), (2048, 2048)):
        field = inputs.nuclei(height, width)
        peers = {
            "Otsu and watershed": partial(distance_watershed, field, np.ones(2), 1.5, 7),
            "the same in OpenCV": partial(opencv_watershed, field, 1.5, 7),
        }
        for name, peer in peers.items():
            ours = partial(labels_of, field, "nuclei")
            yield race(f"nuclei, {height} x {width}", ours, name, peer)
    yield Row("membranes, 2048 x 2048", seconds(partial(labels_of, walls(2048, 2048), "membranes")))
    for source, preset in HELD_OUT:
        if data and (paths := sorted(data.glob(f"lab/{source}*.image.tif"))[1::2]):
            scores = [first_press(path, preset) for path in paths]
            yield Row(f"{source} ({len(paths)} held out), F1", float(np.mean(scores)), "")
    for title, preset, patterns, dark in SETS:
        paths = (
            [path for pattern in patterns for path in sorted(data.glob(pattern))] if data else []
        )
        if paths:
            yield from scored(title, preset, paths, dark)


def first_press(path: Path, preset: Preset) -> float:
    """Score a run in which nothing is said but the preset and the axes."""
    image, truth = (
        tifffile.imread(str(path).replace(".image.", f".{x}.")) for x in ("image", "truth")
    )
    channel_axis = -1 if image.ndim > truth.ndim else None
    spacing = (1.9, 0.8, 0.8) if truth.ndim == 3 else None
    result = gh.segment(image, preset, channel_axis=channel_axis, spacing=spacing)
    return object_f1(result.labels(), truth)


def labels_of(image: Array, preset: Preset) -> Ints:
    return gh.segment(image, preset).labels()


def walls(*shape: int) -> Array:
    """Draw the blurred, noisy walls of random cells about 25 pixels across."""
    rng = np.random.default_rng(0)
    empty = rng.random(shape) > 25.0 ** -len(shape)
    nearest = ndimage.distance_transform_edt(empty, return_distances=False, return_indices=True)
    boundaries = skimage.segmentation.find_boundaries(np.ravel_multi_index(nearest, shape))
    noise = rng.normal(0, 0.05, shape)
    return (ndimage.gaussian_filter(boundaries.astype(float), 1) + noise).astype(np.float32)


def scored(title: str, preset: Preset, paths: list[Path], dark: bool) -> Iterator[Row]:
    """Hold our defaults against the peer's best setting for the set, then both at their best."""
    name, peer, measure, score = PEERS[preset]
    ours, theirs = [], []
    for path in paths:
        scan = read(path)
        truth = read(next(path.parent.glob(path.name.split(".")[0] + ".truth.*"))).pixels[..., 0]
        result = gh.segment(scan, preset)
        counts = np.minimum(result.level() * np.array(SLIDER), result.max_k).astype(int)
        ours.append([score(result.labels(k=k), truth) for k in counts])
        image = scan.pixels[..., 0] * (-1.0 if dark else 1.0)
        theirs.append([score(labels, truth) for labels in peer(image, steps(scan))])
    what = f"{title} ({len(paths)}), {measure}"
    yield Row(
        f"{what}: default", np.mean(ours, 0)[0], "", f"{name}, tuned", np.mean(theirs, 0).max()
    )
    best = np.max(ours, 1).mean(), np.max(theirs, 1).mean()
    yield Row(f"{what}: best K per image", best[0], "", f"{name}, tuned per image", best[1])


def steps(scan: Scan) -> Array:
    return np.divide(scan.geometry.spacing, min(scan.geometry.spacing))


def object_f1(labels: Ints, truth: Ints) -> float:
    return gh.compare(labels, truth)["object_f1"]


def rand_f(labels: Ints, truth: Ints) -> float:
    return 1 - gh.compare(labels, truth)["adapted_rand_error"]


def distance_watershed(image: Array, step: Array, blur: float, gap: float) -> Ints:
    """Flood Otsu's foreground from the peaks of its distance map."""
    blurred = skimage.filters.gaussian(image, blur / step, mode="reflect")
    objects = ndimage.binary_fill_holes(blurred > skimage.filters.threshold_otsu(blurred))
    distance = ndimage.distance_transform_edt(objects, step)
    distance = skimage.filters.gaussian(distance, blur / step, mode="reflect")
    nearby = ndimage.maximum_filter(distance, 1 + 2 * np.rint(gap / step).astype(int))
    markers = skimage.measure.label(objects & (distance >= nearby), connectivity=1)
    return skimage.segmentation.watershed(-distance, markers, mask=objects)


def opencv_watershed(image: Array, blur: float, gap: int) -> Ints:
    """The steps of `distance_watershed` in OpenCV, in 8 bits and without filling holes."""
    grey = cv2.normalize(image, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    _, objects = cv2.threshold(cv2.GaussianBlur(grey, (0, 0), blur), 0, 1, cv2.THRESH_OTSU)
    distance = cv2.distanceTransform(objects, cv2.DIST_L2, cv2.DIST_MASK_5)
    distance = cv2.GaussianBlur(distance, (0, 0), blur)
    nearby = cv2.dilate(distance, np.ones((2 * gap + 1,) * 2, np.uint8))
    count, markers = cv2.connectedComponents(objects & (distance >= nearby))
    # OpenCV takes no mask, so the background is one more marker. It floods by colour differences.
    markers[objects == 0] = count
    cv2.watershed(cv2.cvtColor(objects * np.uint8(255), cv2.COLOR_GRAY2BGR), markers)
    markers[(markers == count) | (markers < 0)] = 0
    return markers


def distance_watersheds(image: Array, step: Array) -> Iterator[Ints]:
    """Yield that watershed for ten settings."""
    for blur, gap in product((1, 2), (3, 5, 7, 10, 14)):
        yield distance_watershed(image, step, blur, gap)


def grid_graph(shape: tuple[int, ...]) -> higra.UndirectedGraph:
    faces = higra.mask_2_neighbours(ndimage.generate_binary_structure(len(shape), 1))
    return higra.get_nd_regular_graph(shape, faces)


def hierarchy_by_area(image: Array) -> object:
    graph = grid_graph(image.shape)
    weights = higra.weight_graph(graph, image.astype(np.float32), higra.WeightFunction.L1)
    return higra.watershed_hierarchy_by_area(graph, weights)


def dynamics_cuts(image: Array, step: Array) -> Iterator[Ints]:
    """Yield cuts of higra's watershed hierarchy, for three blurs and twenty region counts."""
    graph = grid_graph(image.shape)
    for blur in (1, 1.5, 2.5):
        ridges = skimage.filters.gaussian(image, blur, mode="reflect")
        weights = higra.weight_graph(graph, ridges, higra.WeightFunction.mean)
        tree, dynamics = higra.watershed_hierarchy_by_dynamics(graph, weights)
        explorer = higra.HorizontalCutExplorer(tree, dynamics)
        for count in np.geomspace(14, 500, 20).astype(int):
            cut = explorer.horizontal_cut_from_num_regions(count)
            yield 1 + cut.labelisation_leaves(tree).reshape(image.shape)


# Multiples of the default K, which comes first.
SLIDER = (1, 0.45, 0.6, 0.8, 0.9, 0.95, 1.05, 1.1, 1.2, 1.5)
PEERS = {
    "nuclei": ("Otsu and watershed", distance_watersheds, "F1", object_f1),
    "membranes": ("higra", dynamics_cuts, "Rand F", rand_f),
}
