"""Contractions that make a network smaller and keep the cuts that matter."""

import numpy as np

from ...arrays import Bools, Ints
from ...graphs.union_find import components
from ...runtime.kernels import kernel
from .network import Network

# A pass rebuilds the network, which costs about as much as cutting off this share and number of
# its vertices.
_WORTHWHILE_SHARE, _WORTHWHILE_NUMBER = 0.01, 8
# Each level of coarsening is kept in memory, so passes go on until at most this share is left.
_ONE_LEVEL = 0.9
# With fewer arcs than this, one round of cuts is quicker than another level.
_TOO_FEW_TO_COARSEN = 40


def condense(
    network: Network, threshold: float, pinned: Bools | None = None
) -> tuple[Network, Ints]:
    """Contract for good what no cut of interest crosses. Also returns each vertex's new number.

    An arc of at least `threshold` lies in no lighter cut (Wu and Leahy's condensation theorem),
    and a dominated placeholder can follow its neighbour in every cut. `pinned`
    vertices have further arcs elsewhere, so they stay.
    """
    place: Ints = np.arange(network.count, dtype=np.int32)
    while len(network.ends):
        pairs = network.ends.compress(network.capacity >= threshold, axis=0)
        if not network.terminal.all():
            moves = network.degrees.dominated & ~network.terminal
            if pinned is not None:
                moves[place[pinned]] = False
            movers = np.flatnonzero(moves).astype(np.int32)
            pairs = np.concatenate([pairs, np.stack([movers, network.degrees.heaviest[movers]], 1)])
        if not _worthwhile(len(pairs), network):
            break
        group, count = components(network.count, pairs)
        network, place = network.merged(group, count), group.take(place)
    return network, place


def coarsen(network: Network) -> tuple[Network, Ints, Ints] | None:
    """Move guests into hosts, or return `None` if too few would move.

    A dominated terminal, the *guest*, joins its heaviest neighbour, the *host*. That keeps a
    minimum cut between any two hosts. Returns the network of hosts, each vertex's number there,
    and the host that each of those numbers stands for.
    """
    place = hosts = np.arange(network.count, dtype=np.int32)
    while network.count > _ONE_LEVEL * len(place) and len(network.ends) > _TOO_FEW_TO_COARSEN:
        *_, heaviest, dominated = network.degrees
        guests = np.flatnonzero(dominated & network.terminal & network.terminal[heaviest])
        host, receives = np.arange(network.count, dtype=np.int32), np.zeros(network.count, bool)
        if not _worthwhile(_form_stars(guests, heaviest, receives, host), network):
            break
        stays = host == np.arange(network.count)
        star = (np.cumsum(stays, dtype=np.int32) - 1).take(host)
        place, hosts = star.take(place), hosts[stays]
        network = network.merged(star, len(hosts))
    return (network, place, hosts) if len(hosts) < len(place) else None


def _worthwhile(removed: int, network: Network) -> bool:
    size = min(network.count, len(network.ends))
    return removed > _WORTHWHILE_SHARE * size + _WORTHWHILE_NUMBER


@kernel
def _form_stars(guests: Ints, heaviest: Ints, receives: Bools, host: Ints) -> int:
    """A host does not move in the same pass, since chains would make pieces large."""
    moved = 0
    for guest in guests:
        chosen = heaviest[guest]
        if host[chosen] == chosen and not receives[guest]:
            host[guest], receives[chosen] = chosen, True
            moved += 1
    return moved
