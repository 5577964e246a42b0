"""From intensities to the cost of each class at each pixel: bias field, mixture and LCG."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats
from .bias import BiasModel
from .lcg import class_densities
from .mixture import Mixture, k_means

_SAMPLE = 2**16
_SAMPLE_OF_CHANNELS = 2**12
_BINS = 256
_BIAS_ROUNDS = 12
_EM_ROUNDS = 10
_FINAL_ROUNDS = 30
_LEAST_DENSITY = 1e-30


@dataclass(frozen=True)
class ClassModel:
    """The fit to an image.

    Attributes
    ----------
    costs
        Shape `(pixels, classes)`: minus the log of each class's density.
    levels, histogram, densities
        Of the first channel, corrected for bias; `densities` has a row for each class.
    """

    costs: Floats
    levels: Floats
    histogram: Floats
    densities: Floats


def fit_classes(
    values: Floats, zero: Floats, inside: Bools, classes: int, bias_degree: int, bridged: bool
) -> ClassModel:
    """Fit `values`, one row for each pixel `inside`, on a scale where no signal reads `zero`."""
    size = _SAMPLE if values.shape[1] == 1 else _SAMPLE_OF_CHANNELS
    sample = np.random.default_rng(0).choice(len(values), min(size, len(values)), replace=False)
    signal = values[sample].astype(np.float64) - zero
    points, mass = _summary(signal + zero)
    mixture = Mixture.start(points, mass, k_means(points, mass, classes), bridged)
    if bias_degree:
        bias = BiasModel(inside, sample, bias_degree)
        gain: Floats = np.ones(len(sample))
        for _ in range(_BIAS_ROUNDS):
            mixture = mixture.refined(points, mass, _EM_ROUNDS)
            gain = bias.improve(*_gain_change(mixture, signal / gain[:, None] + zero, zero))
            points, mass = _summary(signal / gain[:, None] + zero)
        values = (values - zero.astype(np.float32)) / bias.gain()[:, None] + zero.astype(np.float32)
    mixture = mixture.refined(points, mass, _FINAL_ROUNDS)

    grey = values[:, 0]
    low, high = np.quantile(grey[sample], [0.0005, 0.9995]).tolist() + np.array([-0.05, 0.05])
    counts, edges = np.histogram(grey, _BINS, (low, high))
    levels, histogram = (edges[1:] + edges[:-1]).astype(float) / 2, counts / len(grey)
    first = replace(mixture, means=mixture.means[:, :1], covariances=mixture.covariances[:, :1, :1])
    densities = _by_class(first, levels[:, None]) * (high - low) / _BINS
    if values.shape[1] == 1:
        densities = class_densities(histogram, densities)
        costs = np.stack([np.interp(grey, levels, row) for row in _costs(densities)], axis=1)
    else:
        batches = np.array_split(values, 1 + len(values) // 2**14)
        costs = np.concatenate([_costs(_by_class(mixture, batch)).T for batch in batches])
    order = np.argsort(mixture.means[:, 0], kind="stable")
    return ClassModel(costs[:, order], levels, histogram, densities[order])


def _summary(values: Floats) -> tuple[Floats, Floats]:
    """Return points and their masses: a fine histogram of one channel, or else the sample."""
    if values.shape[1] > 1:
        return values, np.full(len(values), 1 / len(values))
    _, index, counts = np.unique(np.round(values[:, 0] * _BINS), False, True, True)
    return (np.bincount(index, values[:, 0]) / counts)[:, None], counts / len(values)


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
