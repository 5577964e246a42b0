"""What is done to an image, and the doing of it: read, segment, filter, write."""

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from ..io.exports import export
from ..io.images import read, read_map
from ..io.kinds import require_possible
from ..io.replay import as_used, write_tables
from ..methods.registry import METHODS
from ..methods.warm_up import compiling_ahead
from ..progress import Progress
from ..scan import Scan
from ..settings.filters import Filters
from ..settings.reading import Reading

SETTINGS_SUFFIX = ".toml"


@dataclass(frozen=True)
class Analysis:
    """All that is the same for every image. It holds plain values, so that JSON can record it.

    Attributes
    ----------
    method, settings
        A name in `METHODS`, and its keywords.
    filters, reading
        The fields of `Filters` and of `Reading`.
    model
        The file of a learned model.
    """

    method: str
    settings: dict[str, Any] = field(default_factory=dict)
    filters: dict[str, Any] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)
    model: str | None = None

    def save(self, path: Path, overwrite: bool) -> None:
        """Write all but the model, as `--settings` reads it. A replay will ask for the model."""
        preset = {"preset": "learned"} if self.model else {}
        settings = METHODS[self.method].settings.of(**self.settings | preset)
        write_tables(
            path, self.method, settings, overwrite, filters=self.filters, reading=self.reading
        )


@dataclass(frozen=True)
class Task:
    """One image, and all that is written of it.

    Attributes
    ----------
    name, series_name
        How tables call the image: by its path within the input folder.
    files, series
        The image's file, or one for each channel, and which of its images is meant.
    maps
        The file of each of `registry.MAPS` that is given.
    stem, outputs
        The name that the outputs share, and their paths, both within the output folder.
    channel_names
        What the patterns call each of several `files`.
    """

    analysis: Analysis
    name: str
    files: list[str]
    series: int | str | None = None
    series_name: str = ""
    maps: dict[str, str] = field(default_factory=dict)
    stem: str = ""
    outputs: list[str] = field(default_factory=list)
    channel_names: list[str] = field(default_factory=list)

    @property
    def inputs(self) -> list[str]:
        return [*self.files, *self.maps.values(), *filter(None, [self.analysis.model])]

    def absolute(self) -> Self:
        def full(path: str) -> str:
            return str(Path(path).absolute())

        model = self.analysis.model
        return replace(
            self,
            analysis=replace(self.analysis, model=model and full(model)),
            files=list(map(full, self.files)),
            maps={name: full(path) for name, path in self.maps.items()},
        )

    def read(self) -> tuple[Scan, dict[str, Any]]:
        """Return the scan, and its maps as a method's keywords."""
        given = Reading.of(**self.analysis.reading)
        scan = read(self.files, series=self.series, level=given.level or 0, axes=given.axes)
        scan = self._with_channel_names(scan)
        if given.channels:
            _require_channels(scan, given.channels)
        # A voxel size that is being corrected is no standard to hold the maps to.
        uncalibrated = replace(scan, geometry=replace(scan.geometry, unit=None))
        grid = uncalibrated if given.spacing else scan
        maps = {name: read_map(path, grid) for name, path in self.maps.items()}
        return Scan.of(scan, channel=given.channel, spacing=given.spacing, unit=given.unit), maps

    def read_with_maps(self) -> Scan:
        scan, maps = self.read()
        return Scan.of(scan, **maps)

    def solve(
        self, folder: Path, tiling: Mapping[str, Any], progress: Progress
    ) -> tuple[Any, Scan]:
        """Return the filtered result, and the scan with its maps. `tiling` goes to `segment`."""
        progress("Reading", 0.0)
        analysis, method = self.analysis, METHODS[self.analysis.method]
        scan, maps = self.read()
        for output in self.outputs:
            if not output.endswith(SETTINGS_SUFFIX):
                require_possible(folder / output, method.nested, scan.geometry.axes, scan.shape)
        keywords = analysis.settings | maps
        if analysis.method == "segment":
            keywords |= {**tiling, "work_dir": self._work_dir(folder)}
        if analysis.model:
            from ..io.models import load_model

            keywords["model"] = load_model(analysis.model)
        with compiling_ahead(analysis.method, keywords.get("preset")):
            result = method.function(scan, progress=progress, **keywords)
        if (filters := Filters.of(**analysis.filters)).active:
            result.filter(filters)
        return result, Scan.of(scan, **maps)

    def write(self, result: Any, scan: Scan, paths: Iterable[Path], overwrite: bool) -> None:
        for path in paths:
            if path.suffix != SETTINGS_SUFFIX:
                export(result, path, scan=scan, overwrite=overwrite)
            elif hasattr(result, "settings"):
                used, filters = as_used(result)
                repeat = replace(self.analysis, settings=used.model_dump(), filters=filters)
                repeat.save(path, overwrite)
            else:
                self.analysis.save(path, overwrite)

    def remove_tiles(self, folder: Path) -> None:
        """They are kept until the outputs are written, so that an interrupted run can resume."""
        shutil.rmtree(self._work_dir(folder), ignore_errors=True)

    def _with_channel_names(self, scan: Scan) -> Scan:
        """Keep names that the files state. One made of a file's name may differ in every image."""
        if not self.channel_names or len(scan.channel_names) != len(self.files):
            return scan
        choices = zip(scan.channel_names, self.channel_names, self.files, strict=True)
        names = [
            shared if all(word in Path(file).name for word in own.split("_")) else own
            for own, shared, file in choices
        ]
        return Scan.of(scan, channel_names=names)

    def _work_dir(self, folder: Path) -> Path:
        return (folder / f"{self.outputs[0]}.partial-tiles").absolute()


def _require_channels(scan: Scan, tuned: tuple[str, ...]) -> None:
    """Settings choose channels by number, so those must mean the same in every image."""
    if (count := scan.pixels.shape[-1]) != len(tuned):
        raise ValueError(
            f"The settings were tuned on {len(tuned)} channels, but it has {count}. "
            "For channels in separate files, give a pattern for each."
        )
    if scan.channel_names != tuned and set(scan.channel_names) == set(tuned):
        raise ValueError(
            f"Its channels are in the order {', '.join(scan.channel_names)}, "
            f"but the settings were tuned on {', '.join(tuned)}."
        )
