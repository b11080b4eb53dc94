"""Which collisions the tracks of a Run 3 AO2D can come from."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ._alice_source import NO_COLLISION
from ._ao2d_trees import find_tree, indices, tree, whole
from ._columns import Array

CROSSING_NS = 24.9508
BIN_NS = 8 * CROSSING_NS
MARGIN_NS = 500
"""What O2 adds on both sides of a track's times."""
IS_RANGE, IS_IN_VERTEX_FIT, IS_TPC_ONLY = 1, 2, 8
"""Bits of a track's flags."""


class Placement(NamedTuple):
    """Of tracks. Collisions count in the order of their times."""

    collision: Array
    """The stored one; else the first that fits, if any does."""
    first: Array
    stop: Array
    z_shift: Array
    """To the time of `collision`, in cm."""
    columns: dict[str, Array]


def _uncertainty_ns(flags: Array, resolution: Array) -> tuple[Array, Array]:
    """How long before and after a track's time its collision may be."""
    is_tpc_only = flags & IS_TPC_ONLY != 0
    bits = resolution.astype(np.float32).view(np.uint32)  # Two numbers of 1/128 time bins, for a TPC-only track.
    even = np.where(is_tpc_only, 0, resolution) * np.where(flags & IS_RANGE, 1, 4)
    before, after = (np.where(is_tpc_only, part * (BIN_NS / 128), even) for part in (bits >> 16, bits & 0xFFFF))
    return before + MARGIN_NS, after + MARGIN_NS


class Clock:
    """The times of a directory, in ns from its first bunch crossing."""

    def __init__(self, directory: Any, drift_cm_per_bin: float) -> None:
        events, crossings = tree(directory, "O2collision"), whole(tree(directory, "O2bc")["fGlobalBC"])
        origin = crossings.min() if len(crossings) > 0 else 0
        crossing_ns = (crossings - origin) * CROSSING_NS
        own_crossing_ns = crossing_ns[indices(events["fIndexBCs"], len(crossings))]
        collision_ns = own_crossing_ns + np.nan_to_num(whole(events["fCollisionTime"]))
        self.order = np.argsort(collision_ns, kind="stable")
        self.own_crossing_ns, self.collision_ns = own_crossing_ns[self.order], collision_ns[self.order]
        self.time_ns = np.maximum(self.collision_ns + float(origin) * CROSSING_NS, 0).round().astype(np.uint64)
        self.drift_cm_per_ns = drift_cm_per_bin / BIN_NS

        self.ambiguous_rows, self.ambiguous_ns = np.zeros(0, np.int32), np.zeros(0)
        if (ambiguous := find_tree(directory, "O2ambiguoustrack")) is not None and ambiguous.num_entries > 0:
            rows, first = whole(ambiguous["fIndexTracks"]), indices(ambiguous["fIndexSliceBCs"], len(crossings))[:, 0]
            known = np.flatnonzero(first >= 0)
            known = known[np.argsort(rows[known])]
            self.ambiguous_rows, self.ambiguous_ns = rows[known], crossing_ns[first[known]]

    def _origin_ns(self, rows: slice, stored: Array) -> Array:
        """What each track's time counts from; NaN if that is unknown."""
        origin = np.append(self.own_crossing_ns, np.nan)[stored]
        listed = slice(*np.searchsorted(self.ambiguous_rows, [rows.start, rows.stop]))
        places = self.ambiguous_rows[listed] - rows.start
        origin[places] = np.where(stored[places] == NO_COLLISION, self.ambiguous_ns[listed], origin[places])
        return np.asarray(origin)

    def place(self, rows: slice, stored: Array, read: Callable[[str], Array]) -> Placement:
        """`stored` has the collisions that the file gives these rows, and `read` gives their other branches."""
        flags = read("fFlags")
        time = self._origin_ns(rows, stored) + read("fTrackTime")
        before, after = _uncertainty_ns(flags, read("fTrackTimeRes"))
        first, stop = np.searchsorted(self.collision_ns, [time - before, time + after])
        has_times = np.isfinite(time + before + after)
        own = np.where((stored == NO_COLLISION) & has_times & (first < stop), first, stored)

        has_times &= own != NO_COLLISION
        delay = np.where(has_times, time - np.append(self.collision_ns, 0)[own], 0)
        may_move = has_times & (flags & IS_IN_VERTEX_FIT == 0)
        side = np.where(read("fTgl") < 0, -1, 1)
        drift = np.where(flags & IS_TPC_ONLY, side * self.drift_cm_per_ns, 0)
        columns = {
            "earliest_ns": np.where(may_move, delay - before, 0),
            "latest_ns": np.where(may_move, delay + after, 0),
            "drift_cm_per_ns": drift,
        }
        first = np.where(may_move, np.minimum(first, own), own)
        stop = np.where(may_move, np.maximum(stop, own + 1), own + 1)
        return Placement(own, first, stop, -delay * drift, columns)
