"""Contractions that make a network smaller and keep the cuts that matter."""

import numpy as np

from ..arrays import Bools, Ints, kernel
from ..graphs.forest import components
from .network import Network

# A pass costs a rebuild of the network, so it must remove at least this share of the vertices.
_WORTHWHILE = 0.1
_TOO_FEW_TO_COARSEN = 150


def condense(
    network: Network, threshold: float, pinned: Bools | None = None
) -> tuple[Network, Ints]:
    """Contract for good what no cut of interest crosses. Also returns each vertex's new number.

    An arc of at least `threshold` lies in no lighter cut (Wu and Leahy's condensation theorem),
    and a placeholder that meets the half rule can follow its neighbour in every cut. `pinned`
    vertices have further arcs elsewhere, so the half rule does not move them.
    """
    place: Ints = np.arange(network.count, dtype=np.int32)
    while len(network.ends):
        pairs = network.ends.compress(network.capacity >= threshold, axis=0)
        if not network.terminal.all():
            moves = network.ties.leans & ~network.terminal
            if pinned is not None:
                moves[place[pinned]] = False
            movers = np.flatnonzero(moves).astype(np.int32)
            pairs = np.concatenate([pairs, np.stack([movers, network.ties.heaviest[movers]], 1)])
        if len(pairs) <= _WORTHWHILE * network.count:
            break
        group, count = components(network.count, pairs)
        network, place = network.merged(group, count), group.take(place)
    return network, place


def choose_hosts(network: Network) -> Ints | None:
    """Return the host of each vertex in a coarser network, or `None` if too few would move.

    A terminal that meets the half rule is the guest of its heaviest neighbour, which keeps a
    minimum cut between any two hosts. A host never moves, since chains would make pieces large.
    """
    if len(network.ends) <= _TOO_FEW_TO_COARSEN:
        return None
    _, heaviest, leans = network.ties
    guests = np.flatnonzero(leans & network.terminal & network.terminal[heaviest])
    host = np.arange(network.count, dtype=np.int32)
    moved = _form_stars(guests, heaviest, np.zeros(network.count, bool), host)
    return host if moved > _WORTHWHILE * np.count_nonzero(heaviest >= 0) else None


@kernel
def _form_stars(guests: Ints, heaviest: Ints, receives: Bools, host: Ints) -> int:
    moved = 0
    for guest in guests:
        chosen = heaviest[guest]
        if host[chosen] == chosen and not receives[guest]:
            host[guest], receives[chosen] = chosen, True
            moved += 1
    return moved
