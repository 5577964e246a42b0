"""Lesions from ten clicks, each in the middle of the largest error."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage

import napari_gomoryhu as gh
from napari_gomoryhu.arrays import Bools

from .harness import Row

_CASES = {
    "heavy load": ["mri3d/ms19_flair"],
    "heavy load, FLAIR and T1": ["mri3d/ms19_flair", "mri3d/ms19_t1"],
    "light load": ["lab/lesions/ms_07"],
}


def rows(data: Path | None) -> Iterator[Row]:
    for name, stems in _CASES.items() if data else ():
        image = np.concatenate([gh.read(f"{data}/{x}.image.nii.gz").pixels for x in stems], axis=-1)
        truth = gh.read(f"{data}/{stems[0]}.truth.nii.gz").pixels[..., 0] > 0.5
        result = gh.segment(image, "mri", mask=image[..., 0] != 0, channel_axis=-1)
        truth &= image[..., 0] != 0
        found, times = zip(*clicks(result, truth), strict=True)
        scores = [2 * np.sum(each & truth) / (each.sum() + truth.sum()) for each in found]
        hit, total = _touched(truth, found[0])
        right, listed = _touched(found[0], truth)
        yield Row(f"Lesions found after one click, of {total}, {name}", hit, "")
        yield Row(f"False lesions after one click, of {listed} listed, {name}", listed - right, "")
        yield Row(f"Lesion Dice after one click, {name}", scores[0], "")
        yield Row(f"Lesion Dice after ten clicks, {name}", scores[-1], "")
        yield Row(f"A click and its suggestions, {name}", float(np.median(times)))


def clicks(result: gh.Segmentation, truth: Bools, count: int = 10) -> Iterator[tuple[Bools, float]]:
    """Yield the lesions after each click, and the seconds that it and its suggestions took."""
    wrong = truth
    for _ in range(count):
        point, start = _middle_of_largest(wrong), time.perf_counter()
        result.edits.example("lesion" if truth[point] else "other tissue", point)
        trial = result.copy()
        trial.edits.assign_all(result.suggestions())
        found = trial.class_map() == 1
        seconds, wrong = time.perf_counter() - start, found != truth
        yield found, seconds


def _touched(mask: Bools, other: Bools) -> tuple[int, int]:
    """Count the parts of a mask that overlap another, and all its parts."""
    parts, count = ndimage.label(mask, np.ones((3, 3, 3)))
    return len(np.unique(parts[mask & other])), count


def _middle_of_largest(mask: Bools) -> tuple[int, ...]:
    parts = ndimage.label(mask)[0]
    largest = np.bincount(parts[mask]).argmax()
    box = ndimage.find_objects(parts, largest)[-1]
    depth = ndimage.distance_transform_edt(np.pad(parts[box] == largest, 1))
    deepest = np.unravel_index(depth.argmax(), depth.shape)
    return tuple(int(at + span.start - 1) for at, span in zip(deepest, box, strict=True))
