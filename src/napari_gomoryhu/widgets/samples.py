"""The entries under File > Open Sample."""

from ..io.samples import sample
from .reader import LayerData, image_layer


def nuclei() -> list[LayerData]:
    return [image_layer(sample("nuclei"), "nuclei")]


def nuclei3d() -> list[LayerData]:
    return [image_layer(sample("nuclei3d"), "nuclei3d")]


def flair() -> list[LayerData]:
    return [image_layer(sample("flair"), "flair")]
