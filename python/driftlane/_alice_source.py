"""What the readers of ALICE's two formats have in common."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from ._columns import Array

NO_COLLISION = -1
TPC_REFIT = 0x40
"""The bit of an ESD track's flags that AliV0vertexer asks for."""


class Request(NamedTuple):
    """The keywords of `alice.iterate`, checked."""

    bz_tesla: float | None
    keep: Mapping[str, str]
    unassigned: bool
    stored: bool
    drift_cm_per_bin: float


class Source(Protocol):
    """Collisions that may share tracks: an ESD file, or an AO2D directory."""

    collisions: dict[str, Array]
    has_vertex: Array
    n_tracks: Array
    cuts: Array
    """The places among the collisions that no track reaches across, with the first and the end."""
    left_out: Counter[str]
    """Tracks by cause, as far as they have been read."""

    def tracks(self, first: int, stop: int) -> Iterator[dict[str, Array]]:
        """Those of these collisions, in one or more parts. Collision -1 has the tracks that have none."""


def ranges(source: Source, most_tracks: int) -> Iterator[tuple[int, int]]:
    """Of collisions, from cut to cut; at least one."""
    starts = np.concatenate([[0], np.cumsum(source.n_tracks)])[source.cuts]
    first, last = 0, len(starts) - 1
    while True:
        fitting = int(np.searchsorted(starts, starts[first] + most_tracks, "right")) - 1
        stop = min(max(fitting, first + 1), last)
        yield int(source.cuts[first]), int(source.cuts[stop])
        if stop == last:
            return
        first = stop
