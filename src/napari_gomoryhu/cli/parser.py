"""Every subcommand and its help. Each names the function that runs it, as `module:function`."""

from argparse import Action, ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Sequence
from glob import glob
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from ..io.kinds import ENDINGS
from ..io.replay import flag
from ..methods.registry import MAPS, METHODS, Method
from ..settings.learn import LearnSettings
from .flags import add_filters, add_settings

_EXAMPLES = """examples:
  gomoryhu segment cells.tif labels.tif --preset nuclei --also csv --overlay
  gomoryhu segment images/ results/ --preset nuclei --exclude-border
  gomoryhu classify t1.nii.gz tissue.nii.gz --mask brain.nii.gz
  gomoryhu export results/cells.gomoryhu outlines.geojson --k 40

Run `gomoryhu COMMAND --help` for a command's options."""
_UNITS = ("pm", "angstrom", "nm", "um", "mm", "cm", "m", "inch")
_FORMATS = [*(ending[1:] for ending in ENDINGS), "ome.tif"]
_OUTPUTS = (
    "Its ending chooses what is written: labels (.tif .nii.gz .zarr .png .npy), a table (.csv), "
    "outlines (.geojson), meshes (.obj .ply .stl), the tree (.nwk .linkage), a picture "
    "(.overlay.png .jpg), or the whole result (.gomoryhu)."
)


class _Parser(ArgumentParser):
    def __init__(self, **keywords: Any) -> None:
        super().__init__(allow_abbrev=False, **keywords)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"gomoryhu: {message}. See `{self.prog} --help`.\n")


class _Inputs(Action):
    """Expands wildcards, which the shells of Windows leave to the program."""

    def __call__(self, parser: Any, options: Any, names: Any, flag: Any = None) -> None:
        options.inputs = []
        for name in names:
            matches = sorted(glob(name)) if "*" in name else []  # noqa: PTH207
            options.inputs += map(Path, matches or [name])


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="gomoryhu",
        description="Segment 2D and 3D images by exact Gomory-Hu cut trees and related methods.",
        epilog=_EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, run: str, summary: str, usage: str = "") -> ArgumentParser:
        added = commands.add_parser(
            name, help=summary, description=f"{summary}.", prog=f"gomoryhu {name}"
        )
        added.usage = f"%(prog)s {usage} [options]" if usage else None
        added.set_defaults(run=run, method=name)
        return added

    for name, method in METHODS.items():
        if method.on_images:
            usage = "IN [IN ...] OUT" + "".join(f" --{kind} FILE" for kind in method.required)
            added = command(name, "images:run", f"Label images by {method.title}", usage)
            _add_images(added, method)
    segment = commands.choices["segment"]
    segment.add_argument("--model", metavar="FILE", help="A learned model, in place of a preset.")
    _add_tiles(segment)
    usage = "IN [IN ...] OUT --labels FILE"
    _add_learn(command("learn", "learn:run", "Learn a model from labelled objects", usage))
    _add_cluster(command("cluster", "tables:cluster", "Cluster the rows of a table", "IN OUT"))
    _add_compare(
        command("compare", "tables:compare", "Score methods against the truth", "IN TRUTH [OUT]")
    )
    _add_export(command("export", "saved:export", "Convert a saved result", "IN OUT [OUT ...]"))
    command("demo", "saved:demo", "Open napari on a segmented sample")
    return parser


def _add_images(parser: ArgumentParser, method: Method) -> None:
    add = parser.add_argument
    add("inputs", action=_Inputs, nargs="+", metavar="IN", help="An image, or a folder of them.")
    add("output", metavar="OUT", help=f"A folder or, for one image, a file. {_OUTPUTS}")
    add_settings(parser, method.settings)
    if method.nested:
        add_filters(parser)
    _add_maps(parser, method.maps, method.required)
    _add_reading(parser)

    text = "A folder of outputs also gets summary/, with one table of objects and one of images."
    add = parser.add_argument_group("many images", text).add_argument
    text = (
        "Take only such files from a folder, as '*.tif' or '{name}_w1.tif'. "
        "If it is repeated, the files of one {name} are the channels of one image."
    )
    add("--pattern", action="append", default=[], metavar="TEXT", help=text)
    add("--recursive", action="store_true", help="Search subfolders too.")
    text = "Images to work on at once, each in its own process. Default: one per core."
    add("--jobs", type=_count, metavar="N", help=text)

    add = _add_writing(parser)
    text = "Write this too, under the same name; may be repeated. One of: %(choices)s."
    add("--also", choices=_FORMATS, action="append", default=[], metavar="ENDING", help=text)
    text = "Write a picture of the outlines on the image: short for --also overlay.png."
    add("--overlay", dest="also", action="append_const", const="overlay.png", help=text)
    text = (
        "What to write into a folder. Default: labels, as NIfTI or Zarr for such input, else TIFF."
    )
    add("--format", choices=_FORMATS, metavar="ENDING", help=text)
    text = "Write the settings, with the estimates and the filters, beside each output as TOML."
    add("--save-settings", action="store_true", help=text)


def _add_maps(parser: ArgumentParser, kinds: Sequence[str], required: Sequence[str] = ()) -> None:
    text = (
        "Files on the image's grid. For many images, each may be a folder with a file of each "
        "image's name, or a pattern such as '{name}_mask.tif'."
    )
    add = parser.add_argument_group("maps", text).add_argument
    for kind in kinds:
        name = "--regions" if kind == "vertices" else flag(kind)  # --vertices is a setting
        add(name, dest=f"{kind}_map", metavar="FILE", required=kind in required, help=MAPS[kind])


def _add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading").add_argument
    text = "A letter of T, C, Z, Y or X for each of the file's axes. Default: its own names."
    add("--axes", metavar="LETTERS", help=text)
    text = "Segment one channel, by name or from 0. All are measured. Default: all combined."
    add("--channel", type=_number_or_name, metavar="N", help=text)
    text = "Which image of a file of several, by name or from 0. Default: into a folder, all."
    add("--series", type=_number_or_name, metavar="N", help=text)
    add("--level", type=int, metavar="N", help="The level of a pyramid. Default: 0, the finest.")
    add("--stack", action="store_true", help="Read each folder as the slices of one volume.")
    text = "Voxel size along each spatial axis, in the file's order. Default: the file's."
    add("--spacing", type=float, nargs="+", metavar="X", help=text)
    add("--unit", choices=_UNITS, help="The unit of --spacing. Default: the file's.")


def _add_writing(parser: ArgumentParser) -> Any:
    add = parser.add_argument_group("writing").add_argument
    add("--overwrite", action="store_true", help="Replace existing outputs, but never an input.")
    add("--quiet", action="store_true", help="Print nothing but faults and warnings.")
    return add


def _add_tiles(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("large images").add_argument
    add("--tile", type=_count, metavar="N", help="Work in tiles of this side, in pixels.")
    add("--workers", type=_count, metavar="N", help="Processes that share one image's tiles.")
    add("--scheduler", metavar="ADDRESS", help="Send the tiles to this Dask scheduler.")


def _add_learn(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", action=_Inputs, nargs="+", metavar="IN", help="An image, or a folder of them.")
    add("output", type=Path, metavar="OUT", help="A .gomoryhu-model file, for segment --model.")
    text = (
        "A number for each object, and 0 for the background. For many images, a folder with a "
        "file of each image's name, or a pattern such as '{name}_labels.tif'."
    )
    add("--labels", metavar="FILE", required=True, help=text)
    text = "Likewise, a mask of where the labels are complete. Default: everywhere."
    add("--known", metavar="FILE", help=text)
    text = "Take only such files from a folder. If it is repeated, they are channels."
    add("--pattern", action="append", default=[], metavar="TEXT", help=text)
    add("--model", type=Path, metavar="FILE", help="Go on from this model.")
    add_settings(parser, LearnSettings)
    _add_reading(parser)
    _add_writing(parser)


def _add_cluster(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, metavar="IN", help="A CSV file with a row for each point.")
    text = "A CSV file for the same table with a column of clusters."
    add("output", type=Path, metavar="OUT", help=text)
    text = "The features. Default: every numeric column but identifiers such as label and id."
    add("--columns", nargs="+", metavar="NAME", help=text)
    add("--decimal", choices=".,", help="The decimal mark, if the table leaves it in doubt.")
    add_settings(parser, METHODS["cluster"].settings)
    _add_writing(parser)


def _add_compare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("image", type=Path, metavar="IN", help="An image.")
    add("truth", type=Path, metavar="TRUTH", help="Its true labels, on the same grid.")
    add("output", type=Path, nargs="?", metavar="OUT", help="A CSV file for the printed table.")
    text = "Presets of segment, and other commands' names. Default: all."
    add("--methods", nargs="+", metavar="NAME", help=text)
    add("--slicewise", action="store_true", help="Treat each slice as an image of its own.")
    _add_maps(parser, ["mask"])
    _add_reading(parser)
    _add_writing(parser)


def _add_export(parser: ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="IN", help="A .gomoryhu file.")
    parser.add_argument("outputs", type=Path, nargs="+", metavar="OUT", help=_OUTPUTS)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--k", type=int, metavar="N", help="Number of regions. Default: as saved.")
    add("--height", type=float, metavar="X", help="Put the dendrogram's line at this height.")
    text = "Make just the cuts whose flow is below this. Refused if no level does."
    add("--flow", type=float, metavar="X", help=text)
    _add_writing(parser)


def _number_or_name(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdecimal() else text


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)
