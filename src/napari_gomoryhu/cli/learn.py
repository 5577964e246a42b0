"""The command that learns a model from labelled images."""

from argparse import Namespace
from typing import Any

from ..batch.plan import Inputs, plan
from ..batch.task import Task
from ..io.models import load_model, require_model_name
from ..io.paths import require_writable, resolved
from ..methods.learn import learn
from ..methods.learn.model import require_torch
from ..scan import Scan
from ..settings.learn import LearnSettings
from .flags import chosen_settings
from .images import reading
from .messages import progress_bar, say


def run(options: Namespace) -> None:
    settings, output = chosen_settings(options, "learn", LearnSettings), options.output
    require_torch()
    require_model_name(output)
    require_writable(output, options.overwrite)
    start = load_model(options.model) if options.model else None
    maps = {"labels": options.labels} | ({"known": options.known} if options.known else {})
    inputs = Inputs(options.inputs, options.pattern, maps, options.series, stack=options.stack)
    tasks = plan(reading(options), inputs, output.parent, [])
    # Labels and masks often lie beside their images.
    own_maps = {resolved(path) for task in tasks for path in task.maps.values()}
    tasks = [task for task in tasks if resolved(task.files[0]) not in own_maps]
    if len({task.maps["labels"] for task in tasks}) < len(tasks):
        raise ValueError(
            "Several images would share one file of labels. Give --labels a folder or a pattern "
            "such as '{name}_labels.tif', and choose one --series."
        )
    read = [_read(task) for task in tasks]
    with progress_bar(options.quiet) as progress:
        model = learn(
            [scan for scan, _ in read],
            [maps["labels"] for _, maps in read],
            known=[maps.get("known") for _, maps in read],
            start=start,
            progress=progress,
            **dict(settings),
        )
    model.save(output, overwrite=options.overwrite)
    if not options.quiet:
        say(f"{output}: {model.summary()}")


def _read(task: Task) -> tuple[Scan, dict[str, Any]]:
    try:
        return task.read()
    except FileNotFoundError as error:
        raise FileNotFoundError(f"{error} It is needed to learn from {task.files[0]}.") from None
