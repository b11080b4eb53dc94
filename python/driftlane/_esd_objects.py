"""What ESD tracks keep in objects of their own, which uproot does not follow."""

from typing import Any

import numpy as np

from . import _core
from ._columns import Array
from ._extras import require

N_PAD_ROWS = 159
HAS_BYTE_COUNT = 0x40000000
TRACK_FLOATS = 22
"""An AliExternalTrackParam ends with x, alpha, five parameters and their covariance."""


def _bytes(branch: Any, first: int, stop: int) -> Array:
    uproot = require("uproot")
    values = branch.array(uproot.AsJagged(uproot.AsDtype("u1")), entry_start=first, entry_stop=stop)
    return np.asarray(require("awkward").ravel(values).to_numpy())


def crossed_rows(cluster_map: Any, n_bytes: Array, first: int, stop: int) -> Array:
    """As AliRoot counts them: the rows within two of a cluster, and row 0. Each map follows a byte that flags it."""
    stream, sizes = _bytes(cluster_map, first, stop), n_bytes.astype(np.int64)
    starts = np.cumsum(sizes + 1) - sizes
    if len(stream) != (sizes + 1).sum():
        raise _core.InputError("its tracks' maps of clusters have an unknown form")
    places = np.arange((N_PAD_ROWS + 7) // 8)
    maps = np.where(places < sizes[:, None], stream.take(starts[:, None] + places, mode="clip"), 0).astype(np.uint8)
    padded = np.pad(np.unpackbits(maps, axis=1, count=N_PAD_ROWS, bitorder="little"), ((0, 0), (2, 2)))
    is_crossed = np.any([padded[:, shift : shift + N_PAD_ROWS] for shift in range(5)], axis=0)
    return np.asarray(1 + is_crossed[:, 1:].sum(axis=1), np.uint8)


def inner_momentum(inner: Any, n_tracks: int, first: int, stop: int) -> Array:
    """At the TPC's inner wall, in GeV; 0 for a track that has none."""
    stream, place, ends = _bytes(inner, first, stop), 0, np.zeros(n_tracks, np.int64)
    for track in range(n_tracks):
        count = int.from_bytes(stream[place : place + 4].tobytes())
        place += 4 + (count ^ HAS_BYTE_COUNT if count else 0)
        ends[track] = place if count else 0
    if place != len(stream):
        raise _core.InputError("its tracks' inner parameters have an unknown form")
    numbers = stream[ends[ends > 0, None] + np.arange(-4 * TRACK_FLOATS, 0)].view(">f4")
    momenta = np.zeros(n_tracks, np.float32)
    momenta[ends > 0] = np.hypot(1, numbers[:, 5]) / abs(numbers[:, 6])
    return momenta
