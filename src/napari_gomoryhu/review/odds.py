"""From evidence to the chance that an edit is right, and how answers revise that chance.

Each kind of doubt has two logistic regressions, one for objects and one for packed cells.
`scripts/fit_doubts.py` fits them on public images, and writes `weights.json`.
"""

import json
from collections.abc import Sequence
from functools import cache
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


@cache
def _models() -> dict[str, dict[str, float]]:
    return json.loads(files(__package__).joinpath("weights.json").read_text())


def log_odds(kind: str, packed: bool, evidence: Evidence) -> Floats:
    model = _models()[model_name(kind, packed)]
    return np.asarray(sum((model[name] * x for name, x in evidence.items()), model["constant"]))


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
