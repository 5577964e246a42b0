"""Decide which files a command reads and writes, before any is opened."""

import os
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..io.formats import IMAGE_SUFFIXES, LABEL_SUFFIXES
from ..io.kinds import ENDINGS, kind_of
from ..io.paths import resolved, stem_of, suffix_of
from ..io.replay import labels_name

MAP_OPTIONS = ("mask", "boundary", "probability", "regions", "seeds")


@dataclass(frozen=True)
class Job:
    """One image, and all that is written of it."""

    source: Path
    outputs: tuple[Path, ...]
    options: Namespace


def is_batch(options: Namespace) -> bool:
    output = Path(options.output)
    into_folder = _is_folder(output) or not output.suffix or options.output.endswith(("/", os.sep))
    return into_folder or len(options.inputs) > 1 or _is_folder(options.inputs[0])


def single_job(options: Namespace) -> Job:
    if options.format:
        raise ValueError("--format is for a folder of outputs. A file's own ending chooses.")
    output = Path(options.output)
    stem = _without_ending(output.name)
    beside = [output.with_name(_name(stem, ending)) for ending in _extra_endings(options)]
    return Job(options.inputs[0], tuple(dict.fromkeys([output, *beside])), options)


def batch_jobs(options: Namespace) -> list[Job]:
    folder = Path(options.output)
    if not _is_folder(folder) and (folder.exists() or folder.name.lower().endswith(tuple(ENDINGS))):
        raise ValueError(f"{folder}: for several images, the last name must be a folder.")
    maps = {resolved(path) for n in MAP_OPTIONS if (path := getattr(options, n, None))}
    found = {
        resolved(path): path
        for given in options.inputs
        for path in (_images_in(given, maps) if _is_folder(given) else [given])
    }
    sources, jobs = list(found.values()), []
    for source, stem in zip(sources, _distinct_stems(sources), strict=True):
        first = options.format or suffix_of(labels_name(source))[1:]
        names = dict.fromkeys(_name(stem, e) for e in (first, *_extra_endings(options)))
        jobs.append(Job(source, tuple(folder / name for name in names), options))
    for output in (path for job in jobs for path in job.outputs):
        if resolved(output) in found:
            raise FileExistsError(
                f"{output}: that would overwrite an input. Choose another folder."
            )
    return jobs


def map_files(source: Path, options: Namespace) -> dict[str, Path]:
    """Find an image's maps. In a folder, that is the file with the image's name."""
    files = {name: path for name in MAP_OPTIONS if (path := getattr(options, name, None))}
    for name, path in files.items():
        if _is_folder(path):
            stems = (stem_of(source), f"{stem_of(source)}.labels")
            named = (path / (stem + suffix) for stem in stems for suffix in IMAGE_SUFFIXES)
            match = next((p for p in (path / source.name, *named) if p.exists()), None)
            if match is None or resolved(match) == resolved(source):
                raise FileNotFoundError(f"{source}: {path} holds no {name} of that name.")
            files[name] = match
    return files


def _is_folder(path: Path) -> bool:
    return path.is_dir() and suffix_of(path) != ".zarr"


def _images_in(folder: Path, maps: set[Path]) -> list[Path]:
    """List a folder's images, without hidden files and what an earlier run wrote there."""
    images = [
        path
        for path in sorted(folder.iterdir())
        if suffix_of(path) in IMAGE_SUFFIXES
        and not _is_folder(path)
        and not path.name.startswith(".")
        and not stem_of(path).endswith((".labels", ".overlay"))
        and resolved(path) not in maps
    ]
    if not images:
        raise ValueError(f"{folder}: it holds no image ({', '.join(IMAGE_SUFFIXES)}).")
    return images


def _distinct_stems(sources: Sequence[Path]) -> list[str]:
    """Tell images of one name apart: by their suffix, or else by their folder."""
    stems = [stem_of(source) for source in sources]
    for longer in (lambda p: p.name, lambda p: f"{p.absolute().parent.name}.{p.name}"):
        uses = Counter(stem.casefold() for stem in stems)
        pairs = zip(stems, sources, strict=True)
        stems = [longer(path) if uses[stem.casefold()] > 1 else stem for stem, path in pairs]
    stem, count = Counter(stem.casefold() for stem in stems).most_common(1)[0]
    if count > 1:
        raise ValueError(f"Several inputs are called {stem}. Give each its own output folder.")
    return stems


def _extra_endings(options: Namespace) -> list[str]:
    return [*options.also, *["toml"] * options.save_settings]


def _name(stem: str, ending: str) -> str:
    """Mark images as ours, so that they neither replace an input nor become one."""
    is_labels = f".{ending.removeprefix('ome.')}" in LABEL_SUFFIXES
    mark = ".labels" if is_labels else ".overlay" if ending == "jpg" else ""
    return f"{stem}{mark}.{ending}"


def _without_ending(name: str) -> str:
    kind_of(name)
    return stem_of(name).removesuffix(".overlay").removesuffix(".labels")
