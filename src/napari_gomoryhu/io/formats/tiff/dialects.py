"""What ImageJ and the makers of instruments put into a TIFF, as tifffile parses it."""

import re
import warnings
from typing import Any

import numpy as np
import tifffile

from ....arrays import Array
from ....scan.units import METRES, length_unit
from ..stored import Calibration, step

_RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}
# Resolutions that programs write when they know none.
_DEFAULT_DPI = (1, 72, 96, 100, 120, 144, 150, 180, 200, 220, 240, 300, 330, 350, 400, 600)
_FINEST_PRINT_DPI = 600
_COARSEST_TAG = 500  # micrometres. Only a format that is meant for science is believed beyond.
_IMAGEJ_POLYNOMIALS = (0, 1, 2, 3)  # its codes for the curves of degree 1 to 4


def calibration(tiff: tifffile.TiffFile, page: Any) -> Calibration:
    """Return the steps and unit of a file that has none in OME-XML."""
    if stated := tiff.imagej_metadata:
        return _imagej_calibration(stated, page)
    if stated := tiff.lsm_metadata:
        steps, unit = _in_one_unit({axis: stated[f"VoxelSize{axis}"] * 1e6 for axis in "ZYX"}, "um")
        return steps | {"T": stated["TimeIntervall"]}, unit
    if tiff.is_svs:
        stated = tifffile.tifffile.svs_description_metadata(tiff.pages.first.description)
        if "MPP" in stated:
            return _in_one_unit(dict.fromkeys("YX", stated["MPP"]), "um")
    stated = (tiff.metaseries_metadata or {}).get("PlaneInfo", {})
    if stated.get("spatial-calibration-state"):
        sizes = {axis: stated[f"spatial-calibration-{axis.lower()}"] for axis in "YX"}
        return _in_one_unit(sizes, stated["spatial-calibration-units"])
    if (stated := tiff.stk_metadata or {}).get("SpatialCalibration"):
        sizes = {axis: stated[f"{axis}Calibration"] for axis in "YX"}
        return _in_one_unit(sizes, stated["CalibrationUnits"])
    return _tag_calibration(page)


def channel_names(tiff: tifffile.TiffFile) -> list[str]:
    if stated := tiff.lsm_metadata:
        return list(stated.get("ChannelColors", {}).get("ColorNames", ()))
    # ImageJ labels every plane, often with a file's name or a counter, which name no channel.
    labels = (tiff.imagej_metadata or {}).get("Labels")
    names = [label.partition("\n")[0] for label in labels] if isinstance(labels, list) else []
    automatic = any(re.search(r"^(c:\d|C\d-)|\.[a-z]\w{2,3}$", name) for name in names)
    return [] if automatic or len(names) < 2 else names


def palette(tiff: tifffile.TiffFile, page: Any) -> Array | None:
    """Return the colours that the values stand for. A display's lookup table is not that."""
    if page.photometric != tifffile.PHOTOMETRIC.PALETTE or page.bitspersample > 8:
        return None
    scientific = tiff.is_ome or tiff.is_lsm or tiff.is_stk or tiff.is_imagej
    if scientific and not (tiff.imagej_metadata or {}).get("8bitcolor"):
        return None
    colours = page.colormap.T
    return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)


def true_values(pixels: Any, tiff: tifffile.TiffFile) -> Any:
    """Apply ImageJ's calibration curve, which is also how it stores signed 16-bit images."""
    stated = tiff.imagej_metadata or {}
    if "cf" not in stated or pixels.dtype.kind != "u":
        return pixels
    if stated["cf"] not in _IMAGEJ_POLYNOMIALS:
        warnings.warn("ImageJ's calibration curve is not applied: values are raw.", stacklevel=2)
        return pixels
    terms = [float(stated.get(f"c{power}", 0)) for power in range(stated["cf"] + 2)]
    if terms == [-(2**15), 1] and pixels.itemsize == 2:
        return (pixels ^ np.uint16(2**15)).astype(np.int16)
    raw = pixels.astype(np.float32)
    return sum(term * raw**power for power, term in enumerate(terms))


def _in_one_unit(sizes: dict[str, float], given: str) -> Calibration:
    unit = length_unit(given) if sizes["X"] else None
    return {axis: step(size, given, unit) for axis, size in sizes.items() if size}, unit


def _imagej_calibration(stated: dict[str, Any], page: Any) -> Calibration:
    if "unit" in stated:
        given, (x, y) = stated["unit"], _pixel_size(page)
        unit = length_unit(given)
        # Micro-Manager and Bio-Formats keep the tags in centimetres, and ImageJ expects that.
        if page.resolutionunit == 3 and unit == "um" and (given == "um" or x < 1e-3):
            given = "cm"
        steps = {"Y": step(y, stated.get("yunit", given), unit), "X": step(x, given, unit)}
    else:
        steps, unit = _tag_calibration(page)
    # ImageJ leaves out a step of 1.
    steps["T"] = step(stated.get("finterval"), stated.get("tunit"), "s")
    steps["Z"] = step(stated.get("spacing"), stated.get("zunit", stated.get("unit")), unit)
    return steps, unit


def _tag_calibration(page: Any) -> Calibration:
    """Most programs fill the resolution tags with a size for printing."""
    if (tagged := _RESOLUTION_UNITS.get(page.resolutionunit)) is None:
        return {}, None
    sizes = _pixel_size(page)
    x, y = (step(size, tagged, "um") for size in sizes)
    dpi = METRES["inch"] / METRES["um"] / x
    whole = tagged == "inch" and dpi <= _FINEST_PRINT_DPI and abs(dpi - round(dpi)) < 0.02
    if whole or round(dpi) in _DEFAULT_DPI or max(x, y) > _COARSEST_TAG:
        return {}, None
    return {"Y": y, "X": x}, "um"


def _pixel_size(page: Any) -> tuple[float, ...]:
    return tuple(1 / dots if dots else 1.0 for dots in page.resolution)
