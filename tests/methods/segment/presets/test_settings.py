"""`Settings.USED_BY` against what the presets really do."""

import numpy as np
import pytest
from phantoms import balls, stained

import napari_gomoryhu as gh
from napari_gomoryhu.settings.segment import Settings

IMAGE = stained(balls((40, 60), [(20, 18), (20, 40)], 9))
CHANGES = {"object_size": 7, "scale": 3, "invert": True, "weights": "gradient", "delta": 1}


@pytest.mark.parametrize("preset", ["general", "nuclei", "cells", "membranes", "mri", "paper"])
@pytest.mark.parametrize("name", CHANGES)
def test_a_setting_that_is_warned_of_changes_nothing(preset, name):
    change = {name: CHANGES[name]}
    if Settings(preset=preset).uses(name):
        assert getattr(gh.segment(IMAGE, preset, **change).settings, name) == CHANGES[name]
        return
    with pytest.warns(UserWarning, match=f"does not use {name}"):
        gh.segment(IMAGE, preset, **change)
    plain, changed = (gh.capacity_graph(IMAGE, preset, **x).data for x in ({}, change))
    np.testing.assert_array_equal(changed, plain)


def test_the_defaults_that_a_settings_file_holds_are_accepted():
    stored = gh.segment(IMAGE, "general", invert=False, delta=7.0)
    np.testing.assert_array_equal(stored.labels(), gh.segment(IMAGE).labels())
