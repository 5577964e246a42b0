import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers import Image
from napari.layers._source import layer_source

from napari_gomoryhu.methods.registry import METHODS
from napari_gomoryhu.settings.segment import Settings
from napari_gomoryhu.widgets.docks.forms import SettingsForm, layer_choice

pytestmark = pytest.mark.usefixtures("qapp")


@pytest.mark.parametrize("method", METHODS)
def test_an_untouched_form_gives_the_defaults_and_explains_every_field(method):
    model = METHODS[method].settings
    form = SettingsForm(model)
    assert form.settings() == model()
    for name, field in model.model_fields.items():
        assert field.description.split()[0] in form[name].tooltip


@pytest.mark.parametrize(("typed", "value"), [("1e-7", 1e-7), ("inf", np.inf), (" Auto", None)])
def test_numbers_are_not_rounded(qtbot, typed, value):
    form = SettingsForm(Settings)
    qtbot.keyClicks(form["threshold"].native, typed)
    assert form.settings().threshold == value


@pytest.mark.parametrize("typed", ["-1", "big", "nan"])
def test_an_impossible_value_names_its_field(typed):
    form = SettingsForm(Settings)
    form["object_size"].value = typed
    with pytest.raises(ValueError, match="Object size"):
        form.settings()


def test_estimates_are_shown_without_becoming_values():
    form = SettingsForm(Settings)
    form.show_estimates(Settings(sigma=2.5, vertices="basins"))
    assert form["sigma"].native.placeholderText() == "auto (2.5)"
    assert form["vertices"].native.currentText() == "auto (basins)"
    assert form.settings() == Settings()


def test_a_layer_stays_chosen_while_others_come_go_and_swap_names():
    viewer = ViewerModel()
    first, second = (viewer.add_image(np.eye(4), name=name) for name in "ab")
    choice, changes = layer_choice(viewer, Image, "Image", ""), []
    choice.changed.connect(changes.append)
    second.name, first.name = "c", "b"
    third = viewer.add_image(np.eye(4))
    viewer.layers.remove(first)
    assert (choice.value, choice.native.currentText(), changes) == (second, "c", [])
    viewer.layers.remove(second)
    viewer.layers.remove(third)
    assert changes == [third, None]


def test_of_a_file_s_series_the_one_on_show_is_chosen():
    viewer = ViewerModel()
    choice = layer_choice(viewer, Image, "Image", "")
    with layer_source(path="plate.lif"):
        *_, shown = (viewer.add_image(np.eye(4), visible=x) for x in (False, False, True))
        viewer.add_image(np.eye(4), name="a prior that is opened later")
    assert choice.value is shown
