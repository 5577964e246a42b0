"""Touching rings that no threshold finds, and one small model of them for all the tests."""

from functools import cache

import numpy as np
from scipy import ndimage as ndi

import napari_gomoryhu as gh


def rings(seed, shape=(96, 128), step=None, radius=8):
    """Return round cells as bright as the background, with dark outlines, and their labels."""
    rng, step = np.random.default_rng(seed), np.array(step or [1] * len(shape))
    centres = []
    for point in rng.uniform(0, shape * step, (45, len(shape))):
        if all(np.linalg.norm(point - other) > 1.75 * radius for other in centres):
            centres.append(point)
    places = np.moveaxis(np.indices(shape), 0, -1) * step
    distances = np.linalg.norm(places[..., None, :] - centres, axis=-1)
    truth = (distances.argmin(axis=-1) + 1) * (distances.min(axis=-1) < radius)
    size = (1, 3, 3)[-len(shape) :]
    outline = (ndi.minimum_filter(truth, size) != ndi.maximum_filter(truth, size)) & (truth > 0)
    noise = rng.normal(0, 1, shape) * np.where(truth > 0, 9, 3)
    return (140 - 70 * outline + noise).astype(np.uint8), truth.astype(np.int32)


@cache
def ring_model():
    """Taught in a box that cuts through cells. Outside it, the labels are wrong."""
    image, truth = rings(0)
    known = np.zeros(truth.shape, bool)
    known[5:90, 10:110] = True
    return gh.learn(image, np.where(known, truth, 7), known=known, spacing=(0.5, 0.5), steps=250)


def f1(labels, truth):
    return gh.compare(labels, truth)["object_f1"]
