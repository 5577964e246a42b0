"""Compile or load the review's kernels ahead of the first search."""

import numpy as np

from ..hierarchy.dendrogram import Branches
from ..progress import Progress, silent
from ..scan import Scan
from .candidates import Proposer
from .proposals import TreeCuts
from .table import DoubtTable


def warm_up_review(*, progress: Progress = silent) -> None:
    """Search an image of two squares."""
    labels = np.pad(np.kron([[1, 2]], np.ones((4, 4), int)), 4).astype(np.int32)
    frame = next(Scan.of(labels).frames())[1].block()
    table = DoubtTable(
        Proposer(frame, labels, TreeCuts(Branches(np.zeros(3, np.int32)), 2, labels))
    )
    table.update(labels)
    while table.search():
        pass
