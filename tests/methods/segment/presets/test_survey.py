"""The estimates of size, polarity and stain, on images that mislead simpler ones."""

import numpy as np
import pytest
from phantoms import balls, bright_field, matches, stained
from scipy import ndimage

import napari_gomoryhu as gh

CENTRES = 24 + 44 * np.indices((4, 4)).reshape(2, -1).T
TRUTH = balls((180, 250), CENTRES, 10)


def nuclei(image, **options):
    return gh.segment(image, "nuclei", **options)


@pytest.mark.parametrize("brightness", [500, 5000])
def test_bright_debris_sets_neither_size_nor_contrast(brightness):
    debris = balls(TRUTH.shape, [(90, 218)], 25)
    result = nuclei(stained(TRUTH) + stained(debris, brightness, 0))
    assert result.settings.object_size == pytest.approx(20, rel=0.2)
    assert matches(result.labels(), np.where(debris, 17, TRUTH))


def test_one_perfect_disc_does_not_set_the_contrast_of_ragged_nuclei_of_its_size():
    wobble = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(2, 180, 250)), (0, 3, 3))
    truth = ndimage.map_coordinates(TRUTH, np.indices(TRUTH.shape) + 34 * wobble, order=0)
    debris = balls(TRUTH.shape, [(90, 218)], 11)
    labels = nuclei(stained(truth) + stained(debris, 3000, 0)).labels()
    assert (labels[truth > 0] > 0).mean() > 0.9


def test_granules_are_not_taken_for_nuclei():
    truth, rng = balls((276, 276), 3 * CENTRES[[0, 1, 4, 5]], 30), np.random.default_rng(0)
    granules = ndimage.gaussian_filter((rng.random(truth.shape) < 0.005) * (truth > 0) * 1.0, 1.8)
    assert matches(nuclei(stained(truth, 40) + 3000 * granules).labels(), truth)


def test_an_embryo_is_not_taken_for_a_nucleus():
    grid = 6 + 18 * np.indices((14, 14)).reshape(2, -1).T
    truth = balls((256, 256), grid[np.hypot(*(grid - 128).T) < 85], 5.5)
    body = ndimage.gaussian_filter(80.0 * balls(truth.shape, [(128, 128)], 100), 8)
    assert nuclei(stained(truth) + body).settings.object_size == pytest.approx(11, rel=0.3)


def test_nuclei_that_fade_with_depth_are_all_found():
    truth = balls((90, 44, 44), [(z, 22, 22) for z in (12, 34, 56, 78)], 8)
    assert matches(nuclei(stained(truth, [200, 130, 85, 55], 2)).labels(), truth, 0.6)


def test_a_few_nuclei_are_found_anywhere_in_a_large_field():
    image = np.random.default_rng(0).poisson(20, (2300, 2300)).astype(np.uint8)
    image[:92, -92:] += 100 * (TRUTH[:92, :92] > 0).astype(np.uint8)
    assert nuclei(image).k == 4


def test_polarity_is_estimated_and_can_be_overridden():
    dark = 255 - stained(TRUTH)
    found = nuclei(dark)
    assert found.settings.invert
    assert matches(found.labels(), TRUTH)
    assert not nuclei(dark, invert=False).labels()[TRUTH > 0].any()
    assert nuclei(255 - dark).settings.invert is False


def test_haematoxylin_is_told_from_dense_eosin():
    eosin = 0.2 + 0.8 * (balls(TRUTH.shape, [(40, 215), (90, 215), (140, 215)], 10) > 0)
    result = nuclei(bright_field(0.8 * (TRUTH > 0), eosin=eosin), channel_axis=-1)
    assert (result.settings.stain, result.settings.invert) == ("H&E", True)
    assert matches(result.labels(), TRUTH)


def test_nuclei_that_hold_dab_count_beside_the_blue_ones():
    brown = (TRUTH > 0) & (TRUTH % 4 == 0)
    result = nuclei(bright_field(0.6 * (TRUTH % 4 > 0), dab=0.8 * brown), channel_axis=-1)
    assert result.settings.stain == "H-DAB"
    assert matches(result.labels(), TRUTH)


def test_dab_in_the_cytoplasm_is_left_out():
    smear = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=TRUTH.shape), 5) > 0
    result = nuclei(bright_field(0.6 * (TRUTH > 0), dab=0.8 * smear), channel_axis=-1)
    assert matches(result.labels(), TRUTH)


def test_fluorescence_saved_in_colour_has_no_stain():
    image = np.clip(stained(TRUTH)[..., None] * [0.1, 0.3, 1], 0, 255).astype(np.uint8)
    result = nuclei(image, channel_axis=-1)
    assert (result.settings.stain, result.settings.invert) == ("none", False)
    assert matches(result.labels(), TRUTH)


def test_a_stain_that_cannot_apply_is_refused():
    with pytest.raises(ValueError, match="red, green and blue"):
        nuclei(stained(TRUTH), stain="H&E")
    with pytest.raises(ValueError, match="invert cannot be False"):
        nuclei(bright_field(1.0 * (TRUTH > 0)), channel_axis=-1, stain="H&E", invert=False)


def test_bright_objects_that_are_no_ovals_are_shown_with_a_note():
    rows, columns = np.indices((160, 160))
    worms = (np.abs((rows + 8 * np.sin(columns / 5)) % 40 - 20) < 3) & (np.abs(columns - 80) < 60)
    result = nuclei(stained(worms.astype(int)))
    assert result.labels()[worms].astype(bool).mean() > 0.8
    assert result.notes


def test_notes_name_what_is_doubtful():
    assert nuclei(stained(TRUTH)).notes == ()
    assert "Nothing stands out" in nuclei(stained(0 * TRUTH)).notes[0]
    assert "object_size is 50" in nuclei(stained(TRUTH), object_size=50).notes[0]
    assert "No object" in nuclei(stained(TRUTH), probability=0.0 * TRUTH).notes[0]


@pytest.mark.parametrize(("rows", "size"), [(1, 40), (25, 14)])
def test_plenty_of_large_nuclei_win_unless_small_ones_far_outnumber_them(rows, size):
    large = 32 + 64 * np.indices((2, 7)).reshape(2, -1).T
    small = (140, 12) + 20 * np.indices((rows, 22)).reshape(2, -1).T
    truth = balls((640, 450), large, 20) + balls((640, 450), small, 7) > 0
    assert nuclei(stained(truth.astype(int))).settings.object_size == pytest.approx(size, rel=0.15)
