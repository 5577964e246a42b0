import dask.array as da
import numpy as np
import pytest
from phantoms import balls, bright_field, stained, tissue, walled
from scipy import ndimage
from skimage import data

import napari_gomoryhu as gh

CENTRES = 24 + 44 * np.indices((3, 3)).reshape(2, -1).T
NUCLEI, CELLS = (balls((140, 140), CENTRES, radius) for radius in (8, 18))
WALLS = walled(tissue((128, 128), 24))
COLOURS = {"channel_axis": -1}


def bare_brain():
    return np.asarray(gh.sample("flair").pixels[..., 0])


def island(seed):
    """A piece of tissue in an empty field."""
    return walled(np.pad(tissue((128, 128), 24), 50)) + np.random.default_rng(seed).random(
        (228, 228)
    )


@pytest.mark.parametrize(
    ("image", "options", "preset"),
    [
        (lambda: stained(NUCLEI), {}, "nuclei"),
        (lambda: da.from_array(stained(NUCLEI), 50), {}, "nuclei"),
        (lambda: np.dstack([stained(NUCLEI)] * 3), COLOURS, "nuclei"),
        (lambda: bright_field(0.8 * (NUCLEI > 0), eosin=0.3), COLOURS, "nuclei"),
        (lambda: gh.sample("nuclei3d"), {}, "nuclei"),
        (lambda: np.dstack([stained(CELLS), stained(NUCLEI)]), COLOURS, "cells"),
        (lambda: WALLS, {}, "membranes"),
        (lambda: -WALLS, {}, "membranes"),
        (lambda: island(0), {}, "membranes"),
        (lambda: np.dstack([island(0), island(1).T]), COLOURS, "membranes"),
        (lambda: stained(NUCLEI) + stained(balls((140, 140), [(68, 68)], 66)), {}, "nuclei"),
        (lambda: gh.sample("flair"), {}, "mri"),
        (bare_brain, {}, "mri"),
        (lambda: bare_brain()[..., bare_brain().shape[2] // 2], {}, "mri"),
        (lambda: stained(balls((50, 60, 60), [(25, 30, 30)], 22)), {}, "mri"),
        (lambda: ndimage.rotate(100.0 + data.camera()[::2, ::2] / 2, 25, order=0), {}, "general"),
        (data.immunohistochemistry, COLOURS, "nuclei"),
        (data.astronaut, COLOURS, "general"),
        (data.chelsea, COLOURS, "general"),
        (lambda: np.zeros((30, 30)), {}, "general"),
        (lambda: np.full((3, 3), np.nan), {}, "general"),
    ],
)
def test_each_kind_of_image_gets_its_preset(image, options, preset):
    assert gh.suggest_preset(image(), **options) == preset
