import functools

import numpy as np
import pytest

import napari_gomoryhu as gh
from napari_gomoryhu.runtime import threads


@pytest.mark.parametrize("preset", ["general", "nuclei", "cells", "membranes", "mri", "paper"])
@pytest.mark.parametrize(
    ("name", "window"), [("nuclei", np.s_[:150, :130]), ("nuclei3d", np.s_[20:40, :40, :50])]
)
def test_the_result_is_the_same_on_any_number_of_cores(monkeypatch, preset, name, window):
    image = gh.sample(name).pixels[..., 0][window]
    mask = np.random.default_rng(0).random(image.shape) < 0.99
    whole = gh.segment(image, preset, mask=mask)
    monkeypatch.setattr(threads, "_SLAB_PIXELS", 2**11)
    monkeypatch.setattr(threads, "_cores", lambda: 1)
    one = gh.segment(image, preset, mask=mask)
    monkeypatch.setattr(threads, "_cores", lambda: 3)
    monkeypatch.setattr(threads, "_pool", functools.cache(threads._pool.__wrapped__))
    three = gh.segment(image, preset, mask=mask)

    np.testing.assert_array_equal(one.labels(), whole.labels())
    np.testing.assert_array_equal(three.node, one.node)
    np.testing.assert_equal(vars(three.hierarchy), vars(one.hierarchy))
    np.testing.assert_equal(vars(three.table), vars(one.table))
