"""The `mri` preset, the seeded cut, the tissue classes, and a raw head's volumes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.segmentation import slic

import napari_gomoryhu as gh
from napari_gomoryhu.arrays import Array

from . import inputs
from .harness import Row, race, seconds

_REGIONS = 200


def rows(data: Path | None) -> Iterator[Row]:
    brain = inputs.brain()
    yield race(
        "mri preset, whole brain",
        lambda: gh.segment(brain, "mri").labels(),
        "higra's watershed hierarchy",
        lambda: _watershed_hierarchy(brain, "area"),
    )
    for name, image in (("4 megapixels", inputs.photograph(2048)), ("whole brain", brain)):
        cut = gh.SeededCut(gh.Scan.of(image))
        yield Row(f"seeded cut, one update, {name}", seconds(partial(cut.solve, _strokes(image))))
    if data is not None:
        yield from _lesions(*_labelled(data, "ms19_flair"))
        yield from _tissues(*_labelled(data, "mni152"))
        yield from _raw_head(gh.read(data / "mri3d" / "ms_long12_raw_t1.image.nii.gz"))


def _labelled(data: Path, name: str) -> tuple[Array, Array]:
    """Read a volume and its truth, cropped to the brain."""
    image, truth = (
        gh.read(data / "mri3d" / f"{name}.{part}.nii.gz").pixels[..., 0]
        for part in ("image", "truth")
    )
    (box,) = ndimage.find_objects(np.uint8(image != 0))
    return np.ascontiguousarray(image[box]), np.ascontiguousarray(truth[box])


def _strokes(image: Array) -> Array:
    """Seed a line across the image with three labels, by intensity."""
    seeds, line = np.zeros(image.shape, np.uint8), tuple(3 * n // 8 for n in image.shape[:-1])
    seeds[line] = 1 + np.digitize(image[line], np.array([0.2, 0.6]) * image[line].max())
    return seeds


def _watershed_hierarchy(image: Array, attribute: str) -> tuple[object, Array]:
    import higra

    faces = higra.mask_2_neighbours(ndimage.generate_binary_structure(image.ndim, 1))
    graph = higra.get_nd_regular_graph(image.shape, faces)
    weights = higra.weight_graph(graph, image.astype(np.float32), higra.WeightFunction.L1)
    return getattr(higra, f"watershed_hierarchy_by_{attribute}")(graph, weights)


def _best_pick(labels: Array, target: Array) -> float:
    """Return the Dice of the best union of regions, which is some number of the purest."""
    sizes = np.bincount(labels.ravel())
    hits = np.bincount(labels[target], minlength=len(sizes))
    order = np.argsort(-hits / np.maximum(sizes, 1))
    return float(np.max(2 * hits[order].cumsum() / (sizes[order].cumsum() + target.sum())))


def _lesions(flair: Array, truth: Array) -> Iterator[Row]:
    """The peers run at the best settings of the sweep that docs/figures.md describes."""
    import higra

    lesions, result = truth > 0, gh.segment(flair, "mri")
    tree, altitudes = _watershed_hierarchy(flair, "volume")
    cuts = higra.HorizontalCutExplorer(tree, altitudes)
    for k in (20, _REGIONS):
        ours = _best_pick(result.labels(k=k), lesions)
        theirs = cuts.horizontal_cut_from_num_regions(k, False).labelisation_leaves(tree)
        what = f"lesion Dice, best pick of {k} regions"
        yield Row(what, ours, "", "higra", _best_pick(theirs.reshape(flair.shape), lesions))
    theirs = slic(flair, _REGIONS - 1, 0.03, sigma=1, mask=flair != 0, channel_axis=None)
    yield Row(what, ours, "", "SLIC", _best_pick(theirs, lesions))


def _tissues(template: Array, truth: Array) -> Iterator[Row]:
    """The middle slices of the template, with 7% Rician noise and a gain from 0.9 to 1.1."""
    import ants

    slab = np.s_[:, :, template.shape[2] // 2 - 8 : template.shape[2] // 2 + 8]
    template, truth = template[slab], truth[slab]
    gain = np.linspace(0.9, 1.1, len(template))[:, None, None]
    level, mask = 0.07 * template[truth == 3].mean(), truth > 0
    real, imaginary = np.random.default_rng(0).normal(0, level, (2, *truth.shape))
    image = np.hypot(gain * template + real, imaginary) * mask
    found = {}

    def ours() -> None:
        found["ours"] = gh.classify(image, 3, mask=mask).labels()

    def atropos() -> None:
        scan, inside = (ants.from_numpy(x.astype(np.float32)) for x in (image, mask))
        found["peer"] = _atropos(scan, inside)

    def dice(labels: Array) -> float:
        pairs = [(labels == k, truth == k) for k in (2, 3)]
        return float(np.mean([2 * np.sum(a & b) / (a.sum() + b.sum()) for a, b in pairs]))

    yield race("classify, 16 slices of a brain", ours, "ANTs Atropos", atropos)
    yield Row("grey and white Dice", dice(found["ours"]), "", "ANTs Atropos", dice(found["peer"]))


def _raw_head(scan: gh.Scan) -> Iterator[Row]:
    """The peers find no brain themselves, so they are given our mask, outside the timing."""
    import ants

    image, inside = (
        ants.from_numpy(x.astype(np.float32), spacing=scan.geometry.spacing)
        for x in (scan.pixels[..., 0], gh.brain_mask(scan))
    )
    yield Row("brain mask of a raw head", seconds(partial(gh.brain_mask, scan)))
    yield race(
        "raw head to tissue volumes",
        lambda: gh.tissues(scan).summary(),
        "ANTs N4 and Atropos, given the mask",
        lambda: _atropos(ants.n4_bias_field_correction(image, inside), inside),
    )


def _atropos(image: object, mask: object) -> Array:
    import ants

    result = ants.atropos(a=image, x=mask, i="kmeans[3]", m="[0.2,1x1x1]", c="[5,0]")
    return result["segmentation"].numpy()
