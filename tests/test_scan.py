import dask.array as da
import numpy as np
import pytest
from lab_files import blocks
from numpy.testing import assert_array_equal

import napari_gomoryhu as gh

IMAGE = blocks(12, 15)
INSIDE = np.indices(IMAGE.shape).sum(axis=0) > 5


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
@pytest.mark.parametrize("name", ["mask", "vertices"])
def test_nan_in_a_map_is_outside(name, wrap):
    values = wrap(np.where(INSIDE, IMAGE, np.nan))
    labels = gh.segment(IMAGE, "paper", min_size=0, **{name: values}).labels()
    assert_array_equal(labels > 0, INSIDE)


@pytest.mark.parametrize("ma", [np.ma, da.ma])
def test_a_masked_array_keeps_its_mask(ma):
    image = ma.masked_array(IMAGE, mask=~INSIDE)
    assert_array_equal(gh.otsu(image) > 0, INSIDE)
    assert_array_equal(gh.otsu(image, mask=IMAGE < 200) > 0, INSIDE & (IMAGE < 200))
    channels = ma.masked_array(np.stack([IMAGE, IMAGE]), mask=np.stack([~INSIDE, IMAGE < 0]))
    assert_array_equal(gh.otsu(channels, channel_axis=0) > 0, INSIDE)
    assert gh.otsu(channels, channel_axis=0, channel=1).all()


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (gh.Scan.of(blocks(4, 12, 15)), {"axes": "TYX"}, "already named ZYX"),
        (gh.Scan.of(blocks(4, 12, 15)), {"channel_axis": 0}, "already named ZYX"),
        (np.dstack([IMAGE] * 3), {}, "colours, or is this a volume"),
        (np.dstack([IMAGE] * 3), {"axes": "CYX", "channel_axis": -1}, "not where axes CYX"),
        ("cells.tif", {}, r"with read\(path"),
        (IMAGE, {"mask": "mask.tif"}, "with read_map"),
        (IMAGE, {"mask": IMAGE.astype(str)}, "mask must hold real numbers"),
        (IMAGE, {"channel": 0.5}, "no channel 0.5"),
    ],
)
def test_options_that_cannot_apply_are_refused(image, options, message):
    with pytest.raises(ValueError, match=message):
        gh.otsu(image, **options)


@pytest.mark.parametrize("wrap", [np.asanyarray, da.from_array])
def test_the_masked_part_of_a_map_counts_as_zero(wrap):
    mask = wrap(np.ma.array(np.ones(IMAGE.shape), mask=~INSIDE))
    assert_array_equal(gh.otsu(IMAGE, mask=mask) > 0, INSIDE)


def test_picking_a_channel_keeps_the_others():
    image = np.stack([IMAGE, 255 - IMAGE, IMAGE // 2])
    scan = gh.Scan.of(image, channel_axis=0, channel_names=["DAPI", "GFP", ""], channel="GFP")
    part = scan.transposed([1, 0]).cropped((slice(2, 9), slice(1, 5)))
    assert (part.channel, part.channel_names) == (1, ("DAPI", "GFP", "2"))
    assert_array_equal(part.all_channels, image.T[2:9, 1:5])
    assert_array_equal(part.pixels[..., 0], image[1].T[2:9, 1:5])
    assert_array_equal(gh.Scan.of(scan, channel=0).pixels[..., 0], IMAGE)
    with pytest.raises(ValueError, match=r"no channel RFP.*DAPI, GFP"):
        gh.Scan.of(scan, channel="RFP")


def test_repeated_channel_names_are_told_apart():
    scan = gh.Scan.of(np.ones((2, 5, 6)), channel_axis=0, channel_names=["GFP"] * 2)
    assert scan.channel_names == ("GFP 0", "GFP 1")
