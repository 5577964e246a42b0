import dask.array as da
import numpy as np
import pytest

import napari_gomoryhu as gh
from napari_gomoryhu.filters import thinning


def frame_of(image, **maps):
    [(_, frame)] = gh.Scan.of(image, **maps).frames()
    return frame


@pytest.mark.parametrize("shape", [(90, 200), (20, 40, 50), (3, 5000)])
@pytest.mark.parametrize("budget", [100, 700, 10**6])
def test_a_sample_is_every_odd_nth_pixel_within_the_budget(shape, budget, monkeypatch):
    monkeypatch.setattr(thinning, "_DENSEST", 3000)
    image = np.random.default_rng(0).random(shape)
    sample, stride = thinning.overview(frame_of(da.from_array(image), mask=image > 0.5), budget)
    expected = image[tuple(slice(None, None, n) for n in stride)]
    assert expected.size <= budget
    assert all(n % 2 for n in stride)
    np.testing.assert_array_equal(sample.pixels[..., 0], expected)
    np.testing.assert_array_equal(sample.inside(), expected > 0.5)


def test_a_lazy_frame_is_read_once_within_the_block_and_anew_after_it():
    reads = []
    lazy = da.zeros((60, 60)).map_blocks(lambda x: reads.append(1) or x, meta=np.empty((0, 0)))
    frame = frame_of(lazy)
    reads.clear()
    with thinning.reading_once():
        for budget in (50, 500, 5000):
            thinning.overview(frame, budget)
    assert len(reads) == 1
    thinning.overview(frame)
    assert len(reads) == 2
