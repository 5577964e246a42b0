"""From evidence to the chance that an edit is right, and how answers revise that chance.

Each kind of doubt has a model for objects, and splits and merges have one for packed cells too.
`scripts/fit_doubts.py` fits them on public images, and writes `weights.json`.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np
from scipy.special import expit

from ..arrays import Floats, Ints
from ..editing.state import DOUBTS, Answer
from .evidence import Evidence

# How far the log odds may be off on a new image: for all kinds at once, and for each of them.
_SHARED_SPREAD, _OWN_SPREAD = 0.7, 1.5


def model_name(kind: str, packed: bool) -> str:
    return f"{kind}, {'packed' if packed else 'objects'}"


@dataclass(frozen=True)
class Model:
    """A logistic regression, and perhaps boosted trees that correct it.

    Attributes
    ----------
    slopes
        For each name of the evidence, in the order that `features` count them.
    features, thresholds
        Shape `(trees, depth)`. All forks at one depth of a tree ask the same: is this feature above
        this threshold? So the answers are the bits of the leaf's number, lowest first.
    leaves
        Shape `(trees, 2**depth)`: what each leaf adds to the log odds.
    """

    constant: float
    slopes: dict[str, float]
    features: Sequence[Sequence[int]] = ()
    thresholds: Sequence[Sequence[float]] = ()
    leaves: Sequence[Sequence[float]] = ()

    def log_odds(self, evidence: Evidence) -> Floats:
        odds = np.asarray(
            sum(x * evidence[name] for name, x in self.slopes.items()) + self.constant
        )
        if not self.leaves:
            return odds
        features, thresholds, leaves = self._trees
        values = np.stack([evidence[name] for name in self.slopes], -1, dtype=np.float32)
        leaf = sum((values[..., x] > thresholds[bit]) << bit for bit, x in enumerate(features))
        return odds + leaves[np.arange(len(leaves)), leaf].sum(axis=-1)

    @cached_property
    def _trees(self) -> tuple[Ints, Floats, Floats]:
        return np.transpose(self.features), np.transpose(self.thresholds), np.array(self.leaves)


@cache
def _models() -> dict[str, Model]:
    stored = json.loads(files(__package__).joinpath("weights.json").read_text())
    return {name: Model(**fields) for name, fields in stored.items()}


def log_odds(kind: str, packed: bool, evidence: Evidence) -> Floats:
    return _models()[model_name(kind, packed)].log_odds(evidence)


def probabilities(kind: Ints, odds: Floats, answers: Sequence[tuple[Answer, bool]]) -> Floats:
    """Return the chance of each doubt, from its kind and log odds, after some answers.

    The answers shift the log odds of each kind to their most probable value under a normal prior.
    """
    count = len(DOUBTS)
    kinds = np.array([DOUBTS.index(answer.kind) for answer, _ in answers], int)
    prior = np.array([answer.log_odds for answer, _ in answers])
    accepted = np.array([verdict for _, verdict in answers], float)
    precision = np.linalg.inv(_SHARED_SPREAD**2 + _OWN_SPREAD**2 * np.eye(count))
    # No answer bends the likelihood by more than a quarter, so steps of this size never overshoot.
    stride = np.linalg.inv(precision + np.diag(np.bincount(kinds, minlength=count) / 4))
    shift = np.zeros(count)
    for _ in range(50):
        surprise = np.bincount(kinds, accepted - expit(prior + shift[kinds]), count)
        shift += stride @ (surprise - precision @ shift)
    return expit(odds + shift[kind])
