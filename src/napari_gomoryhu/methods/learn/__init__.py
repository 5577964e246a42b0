"""Learn the capacities from a few corrected objects."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...arrays import Floats
from ...progress import Progress, silent
from ...settings.docstrings import documented
from ...settings.learn import LearnSettings
from ..frames import as_scan
from ..segment.recipe import require_opened
from .examples import Example, cut_examples, held_out, require_teachable, typical
from .fitting import DISGUISES, Trial, f1_score, fit_order, prior_order
from .model import Model, Score, require_torch
from .view import Format, View

# The share of the steps that is taken before the held-out objects are scored, and then taught too.
_BEFORE_SCORE = 0.3


@documented(LearnSettings)
def learn(
    images: Any,
    labels: Any,
    *,
    known: Any = None,
    start: Model | None = None,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    channel: int | None = None,
    axes: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Model:
    """Learn from labelled objects how to segment others like them. Needs the extra `learn`.

    Parameters
    ----------
    images : array or Scan, or a list of them
        2D or 3D images, or time series of them, all with the same channels.
    labels : array, or a list of them
        For each image, a number for each object and 0 for the background.
    known : array, or a list of them, optional
        For each image, a mask of where its labels are complete, such as a box or a few slices.
        Other pixels' labels are ignored. By default every pixel is known.
    start : Model, optional
        Go on from this model. Give its examples again, with the new ones.
    spacing, channel_axis, channel, axes : optional
        As for `segment`. They hold for every image.
    {progress}

    Returns
    -------
    Model
        For `segment(image, model=...)`. Its `score` comes from objects that were held out.

    Other Parameters
    ----------------
    {settings}

    References
    ----------
    O. Ronneberger, P. Fischer and T. Brox, MICCAI 2015, arXiv:1505.04597.
    """
    chosen = LearnSettings.of(**settings)
    require_torch()
    require_opened(start)
    progress("Reading the examples", 0.0)
    expected = start.format if start else None
    examples: list[Example] = []
    for name, image, own_labels, own_known in _named(images, labels, known):
        scan = as_scan(image, None, spacing, channel_axis, channel, axes)
        own = Format.of_scan(scan, chosen.slicewise)
        expected = expected or own
        magnification = expected.magnification(own, name)
        examples += cut_examples(scan, own_labels, own_known, chosen.slicewise, magnification, name)
    require_teachable(examples)
    assert expected is not None
    return _fit(examples, expected, start, chosen, progress)


def _named(images: Any, labels: Any, known: Any) -> list[tuple[str, Any, Any, Any]]:
    """Pair each image with its labels and its mask, under the name that messages give it."""
    images, labels, masks = (
        x if isinstance(x, list | tuple) else [x] for x in (images, labels, known)
    )
    masks = masks * len(images) if known is None else masks
    if not len(images) == len(labels) == len(masks) > 0 or any(x is None for x in labels):
        raise ValueError(
            f"Give labels, and a known mask if any, for each of the {len(images)} images."
        )
    names = [f"image {n + 1}" for n in range(len(images))] if len(images) > 1 else ["the image"]
    return list(zip(names, images, labels, masks, strict=True))


def _fit(
    examples: Sequence[Example],
    expected: Format,
    start: Model | None,
    settings: LearnSettings,
    progress: Progress,
) -> Model:
    from .network import UNet
    from .patches import Patches
    from .training import train

    radius = typical([example.radii / example.magnification for example in examples], examples)
    noise = np.max([example.intensity.relative_noise for example in examples], axis=0).tolist()
    view = View.for_objects(len(expected.step), radius, noise)
    size = typical([example.sizes for example in examples], examples)
    prior = prior_order(examples, view.radius)
    network = UNet.of(view.inputs, start.weights if start else None, settings.seed)
    rng, taught = np.random.default_rng(settings.seed), start.taught if start else frozenset()

    def teach(lessons: Sequence[Example], begin: float, end: float) -> Mapping[str, Floats]:
        steps = round(end * settings.steps) - round(begin * settings.steps)

        def report(stage: str, done: float) -> None:
            progress(stage, 0.95 * (begin + done * (end - begin)))

        train(network, Patches(lessons, view, rng), steps, report)
        return network.weights()

    def trials(lessons: Sequence[Example], weights: Mapping[str, Floats]) -> list[Trial]:
        return [
            Trial.of(e, view.magnified(magnification), weights, e.known, blur)
            for e in lessons
            for magnification, blur in DISGUISES
        ]

    zones, score = list(zip(examples, held_out(examples, taught, settings.seed), strict=True)), None
    if any(zone.any() for _, zone in zones):
        rest = [example.without(zone) for example, zone in zones]
        weights = teach(rest, 0, _BEFORE_SCORE)
        order = fit_order(trials(rest, weights), prior, size)
        f1, objects = f1_score([Trial.of(e, view, weights, z) for e, z in zones], order, size)
        score = Score(f1=f1, objects=objects)
    weights = teach(examples, _BEFORE_SCORE if score else 0, 1)
    progress("Fitting the default level", 0.95)
    order = fit_order(trials(examples, weights), prior, size)
    taught = taught.union(*(example.checksums for example in examples))
    return Model(expected, score, taught, view, order, weights)
