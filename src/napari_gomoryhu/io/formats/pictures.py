"""PNG, JPEG and BMP. Pixels stay as stored: an EXIF rotation is not applied."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...limits import require_memory
from ...scan import Geometry
from ..paths import UnclearFileError
from .stored import Stored, in_memory

_BIT_DEPTH = 24  # the byte of a PNG that states it


def read(path: Path, series: int, lazy: bool | None) -> Stored:
    content = path.read_bytes()
    with _open(path) as image:
        image.verify()
    with _open(path) as image:
        # The further frames of a JPEG are only previews or depth maps.
        if image.format == "PNG" and (frames := getattr(image, "n_frames", 1)) > 1:
            raise UnclearFileError(
                f"This is an animated PNG of {frames} frames. Save them as a TIFF stack instead."
            )
        values = len(image.getbands()) * image.width * image.height
        require_memory(4 * values, f"An image of size {image.size}")
        if image.mode == "P":
            indices, palette = np.array(image), np.zeros((256, 3), np.uint8)
            colours = np.reshape(image.getpalette() or [], (-1, 3))
            palette[: len(colours)] = colours
            return Stored(indices, "YX", palette=palette)
        if image.format == "PNG" and image.mode.startswith("RGB") and content[_BIT_DEPTH] == 16:
            import imagecodecs

            pixels = imagecodecs.png_decode(content)  # Pillow would keep only 8 of the bits
        else:
            pixels = np.array(image.convert("RGB") if image.mode == "CMYK" else image)
    if pixels.dtype == bool:
        pixels = pixels.view(np.uint8) != 0  # Pillow's True is the byte 255
    if pixels.ndim == 2:
        return Stored(pixels, "YX")
    colours = pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., :1]
    if pixels.shape[2] in (2, 4) and np.ptp(pixels[..., -1]) and (colours == colours[0, 0]).all():
        return Stored(pixels[..., -1], "YX")  # a mask that was painted on a transparent layer
    return Stored(colours, "YXC") if pixels.shape[2] > 2 else Stored(pixels[..., 0], "YX")


def _open(path: Path) -> Image.Image:
    """Pillow takes a stitched slide for a decompression bomb. The limit here is the memory."""
    limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        return Image.open(path, formats=("PNG", "JPEG", "BMP"))
    finally:
        Image.MAX_IMAGE_PIXELS = limit


def write(path: Path, labels: Any, geometry: Geometry) -> None:
    lengths = dict(zip(geometry.axes, labels.shape, strict=True))
    if lengths.get("T", 1) * lengths.get("Z", 1) > 1 or labels.itemsize > 2:
        raise ValueError("PNG holds one 2D image of labels up to 65,535. Write TIFF instead.")
    Image.fromarray(in_memory(labels, geometry, "YX", "PNG")).save(path, "PNG")
