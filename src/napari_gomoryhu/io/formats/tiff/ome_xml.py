"""Which images of an OME-TIFF set a file holds, and what the OME-XML says of them.

tifffile assembles the planes. It is handed one image's description at a time, because by itself it
opens every file of a plate, starts with the set's first image, and ignores a companion file.
"""

from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from xml.etree import ElementTree

from ....scan.units import length_unit, short_unit
from ...paths import UnclearFileError
from ..stored import Calibration, step


@dataclass(frozen=True)
class OmeImage:
    """An `Image` element, and the files that hold its planes, in their order."""

    root: ElementTree.Element
    element: ElementTree.Element
    files: tuple[Path, ...]

    @classmethod
    def of(cls, root: Any, element: Any, path: Path, own: set[str | None]) -> Self:
        """References to the file at `path` are removed, so that it may have been renamed."""
        files = []
        for planes in element.iterfind("{*}Pixels/{*}TiffData"):
            link = planes.find("{*}UUID")
            if link is not None and {link.text, link.get("FileName")} & own:
                planes.remove(link)
                link = None
            files.append(path if link is None else path.parent / link.get("FileName", ""))
        return cls(root, element, tuple(dict.fromkeys(files)))

    @property
    def name(self) -> str:
        return self.element.get("Name", "")

    @property
    def channel_names(self) -> list[str]:
        channels = self.element.iterfind("{*}Pixels/{*}Channel")
        return [each.get("Name") or each.get("Fluor") or "" for each in channels]

    def description(self) -> str:
        """Return the OME-XML of this image alone."""
        root = copy(self.root)
        root.attrib = {"UUID": "none of the files"}
        root[:] = [*self.root.iterfind("{*}StructuredAnnotations"), self.element]
        return ElementTree.tostring(root, "unicode")

    def calibration(self) -> Calibration:
        stated = self.element.findall("{*}Pixels")[0].attrib
        units = {axis: stated.get(f"PhysicalSize{axis}Unit", "um") for axis in "ZYX"}
        sizes = {axis: float(stated.get(f"PhysicalSize{axis}") or 0) for axis in "ZYX"}
        unit = length_unit(units["X"]) if sizes["X"] else None
        steps = {
            axis: step(size, units[axis], unit)
            for axis, size in sizes.items()
            if size and bool(short_unit(units[axis])) == bool(unit)
        }
        steps.setdefault("Y", steps.get("X", 1.0))
        steps["T"] = step(stated.get("TimeIncrement"), stated.get("TimeIncrementUnit"), "s")
        return steps, unit


def metadata_file(path: Path, description: str) -> Path | None:
    """Return the file that describes this one's pixels, if it does not do so itself."""
    if "BinaryOnly" not in description:
        return None
    link = ElementTree.fromstring(description).find("{*}BinaryOnly")
    return None if link is None else path.parent / link.attrib["MetadataFile"]


def images_of(path: Path, description: str, whole: str) -> tuple[list[OmeImage], list[OmeImage]]:
    """List the images with planes in this file, and those that lie wholly in the set's others.

    `description` is the file's own OME-XML, and `whole` that of the set, which may be the same.
    """
    root = ElementTree.fromstring(whole)
    mine = root if description is whole else ElementTree.fromstring(description)
    links = root.findall("{*}Image/{*}Pixels/{*}TiffData/{*}UUID")
    own: set[str | None] = ({mine.get("UUID")} & {link.text for link in links}) - {None}
    own = own or {path.name}
    if mine is root and len(only := {link.text for link in links}) == 1:
        own |= only
    if path.suffix.lower() == ".ome":
        own = set()
    pixels = root.findall("{*}Image/{*}Pixels")
    if len(pixels) == 1 and root.find(".//{*}TiffData") is None:
        ElementTree.SubElement(pixels[0], "TiffData")  # it then means all pages, in their order
    images = [OmeImage.of(root, each, path, own) for each in root.iterfind("{*}Image")]
    held = [image for image in images if path in image.files]
    others = [image for image in images if image.files and path not in image.files]
    if others and not held and own:
        raise UnclearFileError("Its OME description does not list it. Was the file renamed?")
    return (held, others) if held else (others, [])
