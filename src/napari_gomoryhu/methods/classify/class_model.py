"""From intensities to the cost of each class at each pixel: bias field, mixture and LCG."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array, Bools, Floats
from ...filters.outliers import MINORITY
from ...settings.classify import ClassifySettings
from .bias_field import BiasModel, symmetric_sample
from .lcg import class_densities
from .mixture import Mixture, best_mixture

_SAMPLE = 2**16
_SAMPLE_OF_CHANNELS = 2**12
_BINS = 256
_TAIL = 0.002
_BATCH = 2**14
_FRESH_STARTS = 2
_BIAS_ROUNDS = 6
_EM_ROUNDS = 8
_FINAL_ROUNDS = 30
_LEAST_DENSITY = 1e-30
_KNOWN_SHARE = 0.3
# In nats per pixel. A class that explains less than this only refines the shape of another.
_WORTH_A_CLASS = 0.002


@dataclass(frozen=True)
class ClassModel:
    """The fit to an image.

    Attributes
    ----------
    gain
        The bias field at each pixel.
    means, levels, histogram, densities
        Of the first channel, corrected for bias; `densities` has a row for each class.
    """

    gain: Floats
    means: Floats
    levels: Floats
    histogram: Floats
    densities: Floats


def fit_classes(
    values: Floats,
    zero: Floats,
    inside: Bools,
    settings: ClassifySettings,
    purity: Floats | None,
    darkest: Bools | None,
) -> tuple[Floats, ClassModel]:
    """Fit `values`, one row for each pixel `inside`, on a scale where no signal reads `zero`.

    A histogram cannot tell a middle class from a blend of two others. Where there is one, pixels
    count towards the means and the bias by their `purity`. Without that, none is taken for a blend.
    Pixels known to be of the `darkest` class hold its mean, however few they are.

    Returns minus the log of each class's density (columns) at each pixel (rows), and the model.
    """
    size = _SAMPLE if values.shape[1] == 1 else _SAMPLE_OF_CHANNELS
    sample = symmetric_sample(inside, size)
    classes, bridged = settings.classes, purity is not None
    gain: Floats = np.ones(1)
    all_weights = np.ones(len(values)) if purity is None or classes == 2 else purity.astype(float)
    corrected: Floats = values[sample].astype(np.float64)
    weight = all_weights[sample]
    if settings.bias_degree:
        bias, signal = BiasModel(inside, sample, settings.bias_degree), corrected - zero
        for _ in range(_FRESH_STARTS):  # a strong bias hides the classes from the first
            mixture = _fresh_fit(corrected, weight, classes, bridged)
            for _ in range(_BIAS_ROUNDS):
                change, trust = _gain_change(mixture, corrected, zero)
                corrected = signal / bias.improve(change, trust * weight)[:, None] + zero
                mixture = mixture.refined(*_summary(corrected, weight), _EM_ROUNDS)
        gain = bias.gain()
        values = (values - zero.astype(np.float32)) / gain[:, None] + zero.astype(np.float32)
    if values.shape[1] == 1:  # a histogram of every pixel is cheap, and steadier than the sample
        if darkest is not None and darkest.any():
            all_weights[darkest] = _KNOWN_SHARE * all_weights.sum() / darkest.sum()
        corrected, weight = values, all_weights
    means = _fresh_fit(corrected, weight, classes, bridged).means
    points, mass = _summary(corrected, np.ones(len(corrected)))
    mixture = Mixture.start(points, mass, means, bridged)
    mixture = mixture.refined(points, mass, _FINAL_ROUNDS, pinned=bridged)

    grey = values[:, 0]
    low, high = np.quantile(corrected[:, 0], [0.0005, 0.9995]) + np.array([-0.05, 0.05])
    counts, edges = np.histogram(grey, _BINS, (low, high))
    levels, histogram = (edges[1:] + edges[:-1]).astype(float) / 2, counts / len(grey)
    first = replace(mixture, means=mixture.means[:, :1], covariances=mixture.covariances[:, :1, :1])
    densities = _by_class(first, levels[:, None]) * (high - low) / _BINS
    order = np.argsort(mixture.means[:, 0], kind="stable")
    if values.shape[1] == 1:
        densities = class_densities(histogram, densities)
    costs, table = np.empty((len(values), classes), np.float32), _costs(densities[order])
    for start in range(0, len(values), _BATCH):
        batch = slice(start, start + _BATCH)
        if values.shape[1] == 1:
            costs[batch] = np.transpose([np.interp(values[batch, 0], levels, row) for row in table])
        else:
            costs[batch] = _costs(_by_class(mixture, values[batch])[order]).T
    return costs, ClassModel(gain, mixture.means[order, 0], levels, histogram, densities[order])


def shows_classes(grey: Array, classes: int) -> bool:
    """Tell whether so many classes explain the values clearly better than one fewer."""
    low, high = np.quantile(grey.astype(float), [MINORITY, 1])
    points, mass = _summary(((grey[:, None] - low) / (high - low)).clip(-1), np.ones(len(grey)))
    fewer, asked = (
        best_mixture(points, mass, mass > 0, count, True).log_likelihood(points, mass)
        for count in (classes - 1, classes)
    )
    return asked - fewer > _WORTH_A_CLASS


def _fresh_fit(values: Floats, weights: Floats, classes: int, bridged: bool) -> Mixture:
    points, mass = _summary(values, weights)
    low, high = np.quantile(values[:, 0], [_TAIL, 1 - _TAIL])
    usual = (points[:, 0] > low - 1 / _BINS) & (points[:, 0] < high + 1 / _BINS)
    return best_mixture(points, mass, usual, classes, bridged)


def _summary(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return points and their masses: a fine histogram of one channel, or else the sample."""
    if values.shape[1] > 1:
        return values, weights / weights.sum()
    index = np.round((values[:, 0] - values.min()) * _BINS).astype(np.intp)
    mass, sums = np.bincount(index, weights), np.bincount(index, weights * values[:, 0])
    return (sums[mass > 0] / mass[mass > 0])[:, None], mass[mass > 0] / mass.sum()


def _gain_change(mixture: Mixture, values: Floats, zero: Floats) -> tuple[Floats, Floats]:
    """Return the log gain that would put each value on its pure class, and the trust in it."""
    count = len(mixture.means)
    signal = mixture.means - zero
    toward = np.linalg.solve(mixture.covariances, signal[:, :, None])[:, :, 0]
    shares = mixture.responsibilities(values)[:count]
    trust = (toward * signal).sum(axis=1) @ shares
    pull = (shares * (toward @ values.T - (toward * mixture.means).sum(axis=1)[:, None])).sum(0)
    return pull / np.maximum(trust, 1e-300), trust


def _by_class(mixture: Mixture, points: Floats) -> Floats:
    return np.eye(len(mixture.means))[mixture.owner].T @ mixture.densities(points)


def _costs(densities: Floats) -> Floats:
    return -np.log(np.maximum(densities, _LEAST_DENSITY))
