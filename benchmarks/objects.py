"""The nuclei and membranes presets: speed beside higra, and scores beside tuned peers."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import higra
import numpy as np
import skimage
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


def rows(data: Path | None) -> Iterator[Row]:
    volumes = {"nuclei": inputs.nuclei(60, 256, 256), "membranes": walls(100, 100, 100)}
    for preset, volume in volumes.items():
        yield race(
            f"{preset}, {' x '.join(map(str, volume.shape))}",
            partial(labels_of, volume, preset),
            "higra's watershed hierarchy",
            partial(hierarchy_by_area, volume),
        )
    for preset, image in (("nuclei", inputs.nuclei(2048, 2048)), ("membranes", walls(2048, 2048))):
        yield Row(f"{preset}, 2048 x 2048", seconds(partial(labels_of, image, preset)))
    for title, preset, patterns, dark in SETS:
        paths = (
            [path for pattern in patterns for path in sorted(data.glob(pattern))] if data else []
        )
        if paths:
            yield from scored(title, preset, paths, dark)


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
        result = gh.segment(scan, preset, invert=dark)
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


def distance_watersheds(image: Array, step: Array) -> Iterator[Ints]:
    """Yield Otsu's foreground, flooded from peaks of its distance map, for ten settings."""
    for blur in (1, 2):
        blurred = skimage.filters.gaussian(image, blur / step, mode="reflect")
        objects = ndimage.binary_fill_holes(blurred > skimage.filters.threshold_otsu(blurred))
        distance = ndimage.distance_transform_edt(objects, step)
        distance = skimage.filters.gaussian(distance, blur / step, mode="reflect")
        for gap in (3, 5, 7, 10, 14):
            nearby = ndimage.maximum_filter(distance, 1 + 2 * np.rint(gap / step).astype(int))
            markers = skimage.measure.label(objects & (distance >= nearby), connectivity=1)
            yield skimage.segmentation.watershed(-distance, markers, mask=objects)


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
