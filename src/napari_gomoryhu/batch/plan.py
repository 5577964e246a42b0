"""Decide which files a batch reads and writes, before any pixel is read."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from ..errors import EXPECTED
from ..io.formats import IMAGE_SUFFIXES, LABEL_SUFFIXES, label_suffix
from ..io.images import distinctive_words, is_companion, is_image, series_names
from ..io.kinds import ENDINGS
from ..io.paths import is_output, resolved, stem_of, suffix_of
from .records import RECORDS
from .task import Analysis, Task

NAME = "{name}"
LABELS = "labels"
"""Stands for the ending of labels that keeps each image's geometry."""

# Any other file is taken for an image, so that one which cannot be read is reported.
_DOCUMENTS = """
    .txt .md .rst .rtf .log .pdf .doc .docx .ppt .pptx .htm .html readme license
    .tsv .xls .xlsx .ods .json .xml .yaml .yml .toml .ini .cfg .db .bval .bvec
    .py .ipynb .r .m .sh .bat .ijm .cppipe .cpproj .roi .zip .md5 .lnk .tmp .bak
    .htd .nd .mlf .mrf .mes .wpi .wpp .xdce .lifext .gomoryhu-model
"""
_NO_IMAGES = {*_DOCUMENTS.split(), *(e for e in ENDINGS if ENDINGS[e] not in ("labels", "overlay"))}


@dataclass(frozen=True)
class Inputs:
    """Where the images and their maps are.

    Attributes
    ----------
    paths
        Images, and folders of them.
    patterns
        Which files of a folder to take, as `*.tif` or `{name}_dapi.tif`. Several patterns are the
        channels of one image.
    maps
        For each of `registry.MAPS` that is given: a file, a folder or a pattern with `{name}`.
    series
        The one image to take from each file. By default, all.
    recursive, stack
        Also search subfolders; or read each folder as the slices of one volume.
    """

    paths: Sequence[Path]
    patterns: Sequence[str] = ()
    maps: Mapping[str, str] = field(default_factory=dict)
    series: int | str | None = None
    recursive: bool = False
    stack: bool = False

    def is_folder(self, path: Path) -> bool:
        """Tell a folder of images from one image."""
        return not self.stack and is_folder(path)


@dataclass(frozen=True)
class _Image:
    """`name` is what `{name}` stands for, and `subfolder` is relative to the input folder."""

    files: list[Path]
    name: str
    subfolder: Path = Path()

    def map_files(self, maps: Mapping[str, str]) -> dict[str, str]:
        return {kind: str(self._map_file(given)) for kind, given in maps.items()}

    def _map_file(self, given: str) -> Path:
        """A file that is missing is left for the image's own task to report."""
        source, path = self.files[0], Path(given.replace(NAME, self.name))
        if NAME in given:
            beside = not os.path.dirname(given)  # noqa: PTH120, as `Path` would drop a leading ./
            return (source.parent if beside else path.parent / self.subfolder) / path.name
        if not is_folder(path):
            return path
        folder, stems = path / self.subfolder, (self.name, f"{self.name}.labels")
        names = [source.name, *(stem + suffix for stem in stems for suffix in IMAGE_SUFFIXES)]
        others = [folder / name for name in names if resolved(folder / name) != resolved(source)]
        return next(filter(Path.exists, others), others[0])


def is_folder(path: Path) -> bool:
    return path.is_dir() and not is_image(path)


def single_task(analysis: Analysis, inputs: Inputs, outputs: Sequence[str] = ()) -> Task:
    (source,) = inputs.paths
    maps = _Image([source], stem_of(source)).map_files(inputs.maps)
    return Task(analysis, source.name, [str(source)], inputs.series, maps=maps, outputs=[*outputs])


def plan(analysis: Analysis, inputs: Inputs, folder: Path, endings: Sequence[str]) -> list[Task]:
    """Return a task for each image, with an output in `folder` for each of `endings`."""
    named_as_file = folder.name.lower().endswith(tuple(ENDINGS))
    if suffix_of(folder) == ".zarr" or (not folder.is_dir() and (folder.exists() or named_as_file)):
        raise ValueError(f"{folder}: for several images, the last name must be a folder.")
    found = (image for path in inputs.paths for image in _images(path, inputs))
    images = list({resolved(image.files[0]): image for image in found}.values())
    parts = [(image, *each) for image in images for each in _series(image, inputs.series)]
    stems = _distinct_stems([(image, tag) for image, _, _, tag in parts])
    names = _relative_names(images, inputs)
    tasks, channels = [], channel_names(inputs.patterns)
    for (image, series, series_name, _), stem in zip(parts, stems, strict=True):
        source, files = image.files[0], list(map(str, image.files))
        own = (label_suffix(source)[1:] if e == LABELS else e for e in endings)
        outputs = list(dict.fromkeys(output_name(stem, ending) for ending in own))
        maps = image.map_files(inputs.maps)
        task = Task(analysis, names[source], files, series, series_name, maps, stem, outputs)
        tasks.append(replace(task, channel_names=channels) if files[1:] else task)
    read = {resolved(path) for task in tasks for path in task.files}
    for output in (folder / name for task in tasks for name in task.outputs):
        if resolved(output) in read:
            raise FileExistsError(
                f"{output}: that would overwrite an input. Choose another folder."
            )
    return tasks


def output_name(stem: str, ending: str) -> str:
    """Mark images as ours, so that they neither replace an input nor become one."""
    is_labels = f".{ending.removeprefix('ome.')}" in LABEL_SUFFIXES
    mark = ".labels" if is_labels else ".overlay" if ending == "jpg" else ""
    return f"{stem}{mark}.{ending}"


def channel_names(patterns: Sequence[str]) -> list[str]:
    """Name each pattern by the words that not all of them have: `{name}_w1*.tif` gives `w1`."""
    return distinctive_words([re.sub(r"\{name\}|[*?]", " ", pattern) for pattern in patterns])


def _images(path: Path, inputs: Inputs) -> list[_Image]:
    if not inputs.is_folder(path):
        return [_Image([path], stem_of(path))]
    patterns = inputs.patterns or ["*"]
    if len(patterns) > 1 and not all(NAME in pattern for pattern in patterns):
        raise ValueError(f"Patterns for several channels each need {NAME}, as in {NAME}_w1.tif.")
    images = []
    for folder, files in _folders(path, inputs.recursive):
        groups = _group(patterns, folder, files)
        images += [_Image(group, name, folder.relative_to(path)) for name, group in groups]
    maps = {resolved(file) for image in images for file in image.map_files(inputs.maps).values()}
    if images := [image for image in images if resolved(image.files[0]) not in maps]:
        return images
    like = f" named like {patterns[0]}" if inputs.patterns else ""
    advice = "" if inputs.recursive else " Subfolders are searched only on request."
    raise ValueError(f"{path}: it holds no image{like}.{advice}")


def _folders(folder: Path, recursive: bool) -> Iterator[tuple[Path, list[Path]]]:
    """List each folder's images, without hidden files and what an earlier run wrote."""
    entries = [path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "~$"))]
    yield folder, [path for path in entries if not is_folder(path) and _may_be_image(path)]
    for inner in filter(is_folder, entries) if recursive else ():
        ours = inner.parts[-len(RECORDS.parts) :] == RECORDS.parts or inner.match("*.partial-tiles")
        if not (ours or resolved(folder).is_relative_to(resolved(inner))):  # a link may loop
            yield from _folders(inner, recursive)


def _may_be_image(path: Path) -> bool:
    return not (
        (suffix_of(path) or path.name.lower()) in _NO_IMAGES
        or is_output(path)
        or is_companion(path)
    )


def _group(
    patterns: Sequence[str], folder: Path, files: Sequence[Path]
) -> list[tuple[str, list[Path]]]:
    """Return each image's name, and its file for each pattern.

    An image that lacks a channel is listed all the same, so that its task reports it.
    """
    matches = [_matches(pattern, files) for pattern in patterns]
    if len(patterns) == 1:
        return [(name, [file]) for name, file in matches[0]]
    channels = dict(zip(patterns, map(dict, matches), strict=True))
    if sum(map(len, channels.values())) < sum(map(len, matches)):
        raise ValueError(f"{folder}: a channel's pattern fits several files of one {NAME}.")
    return [
        (name, [own.get(name, folder / p.replace(NAME, name)) for p, own in channels.items()])
        for name in sorted(set().union(*channels.values()))
    ]


def _matches(pattern: str, files: Sequence[Path]) -> list[tuple[str, Path]]:
    """Return the files that fit, each with what `{name}` stands for: by default, its stem."""
    wildcards = {"*": ".*", "?": ".", NAME: "(.+)"}
    pieces = re.split(r"(\*|\?|\{name\})", pattern)
    regex = "".join(wildcards.get(piece) or re.escape(piece) for piece in pieces)
    found = (re.fullmatch(regex, file.name, re.IGNORECASE | re.DOTALL) for file in files)
    return [
        (match[1] if NAME in pattern else stem_of(file), file)
        for match, file in zip(found, files, strict=True)
        if match
    ]


def _series(image: _Image, chosen: int | str | None) -> list[tuple[int | str | None, str, str]]:
    """List a file's images: the number and name of each, and what it adds to its outputs' names."""
    try:
        names = series_names(image.files[0]) if chosen is None else []
    except EXPECTED:  # its task will report that
        names = []
    if len(names) < 2:
        return [(chosen, "", "")]
    return [(n, name or str(n), f".series{n}" * (n > 0)) for n, name in enumerate(names)]


def _relative_names(images: Sequence[_Image], inputs: Inputs) -> dict[Path, str]:
    """Name each image by its path from the folder that holds all inputs."""
    folders = [path if inputs.is_folder(path) else path.parent for path in inputs.paths]
    levels = zip(*(_full(folder).parts for folder in folders), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return {i.files[0]: Path(*_full(i.files[0]).parts[shared:]).as_posix() for i in images}


def _full(path: Path) -> Path:
    """Unlike `resolved`, this keeps the name of a link."""
    return Path(os.path.normpath(path.absolute()))


def _distinct_stems(parts: Sequence[tuple[_Image, str]]) -> list[str]:
    """Tell images of one name apart: by their suffix, or else by their folder."""

    def spellings(image: _Image, tag: str) -> list[str]:
        source = image.files[0]
        shortest = image.name if image.files[1:] else stem_of(source)
        names = shortest, source.name, f"{source.absolute().parent.name}.{source.name}"
        return [(image.subfolder / (name + tag)).as_posix() for name in names]

    options = [spellings(*part) for part in parts]
    stems = [option[0] for option in options]
    for longer in (1, 2):
        uses = Counter(stem.casefold() for stem in stems)
        pairs = zip(stems, options, strict=True)
        stems = [option[longer] if uses[stem.casefold()] > 1 else stem for stem, option in pairs]
    stem, count = Counter(stem.casefold() for stem in stems).most_common(1)[0]
    if count > 1:
        raise ValueError(f"Several inputs are called {stem}. Give each its own output folder.")
    return stems
