"""Every subcommand and its help. Each names the function that runs it, as `module:function`."""

from argparse import Action, ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from pathlib import Path
from typing import Any, NoReturn

from ..io.kinds import ENDINGS
from ..methods.registry import METHODS
from ..settings.cluster import ClusterSettings
from ..settings.seeded import SeededSettings
from .flags import add_settings

_EXAMPLES = """examples:
  gomoryhu segment cells.tif labels.tif --preset nuclei --also csv --overlay
  gomoryhu segment images/ results/ --preset nuclei --also gomoryhu
  gomoryhu classify t1.nii.gz tissue.nii.gz --mask brain.nii.gz
  gomoryhu export results/cells.gomoryhu outlines.geojson --k 40

Run `gomoryhu COMMAND --help` for a command's options."""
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


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(version("napari-gomoryhu"))
        parser.exit()


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="gomoryhu",
        description="Segment 2D and 3D images by exact Gomory-Hu cut trees and related methods.",
        epilog=_EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, run: str, summary: str, usage: str = "") -> ArgumentParser:
        added = commands.add_parser(
            name, help=summary, description=f"{summary}.", prog=f"gomoryhu {name}"
        )
        added.usage = f"%(prog)s {usage} [options]" if usage else None
        added.set_defaults(run=run, method=name)
        return added

    files = "IN [IN ...] OUT"
    for name, method in METHODS.items():
        added = command(name, "images:run", f"Label images by {method.title}", files)
        _add_images(added, method.settings)
        if name == "segment":
            _add_priors_and_tiles(added)
    seeded = command(
        "seeded", "images:run", "Spread scribbles over images", f"{files} --seeds FILE"
    )
    _add_images(seeded, SeededSettings)
    text = "Labels on the image's grid: 0 where nothing is known, and two or more other values."
    seeded.add_argument("--seeds", type=Path, metavar="FILE", required=True, help=text)
    _add_cluster(command("cluster", "tables:cluster", "Cluster the rows of a table", "IN OUT"))
    _add_compare(
        command("compare", "tables:compare", "Score methods against the truth", "IN TRUTH [OUT]")
    )
    _add_export(command("export", "saved:export", "Convert a saved result", "IN OUT [OUT ...]"))
    command("demo", "saved:demo", "Open napari on a segmented sample")
    return parser


def _add_images(parser: ArgumentParser, settings: Any) -> None:
    add = parser.add_argument
    text = "A TIFF, NIfTI, OME-Zarr, PNG, JPEG or NumPy file, or a folder of them."
    add("inputs", type=Path, nargs="+", metavar="IN", help=text)
    add("output", metavar="OUT", help=f"A folder or, for one image, a file. {_OUTPUTS}")
    add_settings(parser, settings)
    _add_reading(parser)

    add = _add_writing(parser)
    text = "Write this too, under the same name; may be repeated. One of: %(choices)s."
    add("--also", choices=_FORMATS, action="append", default=[], metavar="ENDING", help=text)
    text = "Write a picture of the outlines on the image: short for --also overlay.png."
    add("--overlay", dest="also", action="append_const", const="overlay.png", help=text)
    text = (
        "What to write into a folder. Default: labels, as NIfTI or Zarr for such input, else TIFF."
    )
    add("--format", choices=_FORMATS, metavar="ENDING", help=text)
    text = "Write the settings, with the estimates filled in, beside each output as TOML."
    add("--save-settings", action="store_true", help=text)
    text = "Files to work on at once, each in its own process. Default: one per core."
    add("--jobs", type=_count, metavar="N", help=text)


def _add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading").add_argument
    text = "Work only where this image is not 0. For many inputs it may be a folder of masks."
    add("--mask", type=Path, metavar="FILE", help=text)
    text = "A letter of T, C, Z, Y or X for each of the file's axes. Default: its own names."
    add("--axes", metavar="LETTERS", help=text)
    add("--channel", type=int, metavar="N", help="Use one channel, from 0. Default: all combined.")
    add("--series", type=int, metavar="N", help="Which image of a file of several, from 0.")
    text = "Voxel size along each spatial axis, in the file's order. Default: the file's."
    add("--spacing", type=float, nargs="+", metavar="X", help=text)
    add("--unit", choices=("nm", "um", "mm"), help="The unit of --spacing. Default: the file's.")


def _add_writing(parser: ArgumentParser) -> Any:
    add = parser.add_argument_group("writing").add_argument
    add("--overwrite", action="store_true", help="Replace existing outputs, but never an input.")
    add("--quiet", action="store_true", help="Print nothing but faults and warnings.")
    return add


def _add_priors_and_tiles(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("prior knowledge", "Files on the image's grid.").add_argument
    for name, text in (
        ("--boundary", "From 0 to 1: the belief that a pixel lies on a border."),
        ("--probability", "From 0 to 1: the belief that a pixel belongs to an object."),
        ("--regions", "Labels, such as superpixels, that become the graph's vertices."),
    ):
        add(name, type=Path, metavar="FILE", help=text)
    add = parser.add_argument_group("large images").add_argument
    add("--tile", type=_count, metavar="N", help="Work in tiles of this side, in pixels.")
    add("--workers", type=_count, metavar="N", help="Processes that share one image's tiles.")
    add("--scheduler", metavar="ADDRESS", help="Send the tiles to this Dask scheduler.")


def _add_cluster(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, metavar="IN", help="A CSV file with a row for each point.")
    text = "A CSV file for the same table with a column of clusters."
    add("output", type=Path, metavar="OUT", help=text)
    text = "The features. Default: every numeric column but label, id, index, parent and cluster."
    add("--columns", nargs="+", metavar="NAME", help=text)
    add("--decimal", choices=".,", help="The decimal mark, if the table leaves it in doubt.")
    add_settings(parser, ClusterSettings)
    _add_writing(parser)


def _add_compare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("image", type=Path, metavar="IN", help="An image.")
    add("truth", type=Path, metavar="TRUTH", help="Its true labels, on the same grid.")
    add("output", type=Path, nargs="?", metavar="OUT", help="A CSV file for the printed table.")
    text = "Presets of segment, and other commands' names. Default: all."
    add("--methods", nargs="+", metavar="NAME", help=text)
    add("--slicewise", action="store_true", help="Treat each slice as an image of its own.")
    _add_reading(parser)
    _add_writing(parser)


def _add_export(parser: ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="IN", help="A .gomoryhu file.")
    parser.add_argument("outputs", type=Path, nargs="+", metavar="OUT", help=_OUTPUTS)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--k", type=int, metavar="N", help="Number of regions. Default: as saved.")
    add("--flow", type=float, metavar="X", help="Make every cut below this height.")
    _add_writing(parser)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)
