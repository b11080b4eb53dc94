"""Tracks and collisions in one directory of an AO2D file."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from . import _core
from ._alice_source import NO_COLLISION, TPC_REFIT, Request
from ._ao2d_lists import StoredLists
from ._ao2d_particles import Particles
from ._ao2d_times import Clock, Placement
from ._ao2d_trees import find_tree, indices, tree, whole
from ._columns import Array
from ._keywords import suggestion

TREE_OF_2020 = "O2tracks"
"""In the layout of February 2020, which has no directories."""
RUN2_TRACK, TRACKLET = 254, 255
RUN2_TPC_REFIT = 2
STEP_ROWS = 1 << 17
PARAMETERS = {"x": "fX", "alpha": "fAlpha", "y": "fY", "z": "fZ", "snp": "fSnp", "tgl": "fTgl", "q_pt": "fSigned1Pt"}
AXES = ("Y", "Z", "Snp", "Tgl", "1Pt")
TRIANGLE = [(row, column) for row in AXES for column in AXES[: AXES.index(row) + 1]]
"""The covariance's elements, in the order of the column `cov`."""


def _track_trees(directory: Any) -> list[Any]:
    if TREE_OF_2020 in directory:
        return [directory[TREE_OF_2020]]
    tracks = tree(directory, "O2track_iu", "O2track")
    trees = [tracks, tree(directory, "O2trackcov_iu" if "_iu" in tracks.name else "O2trackcov")]
    trees.append(tree(directory, "O2trackextra"))
    if (labels := find_tree(directory, "O2mctracklabel")) is not None:
        trees.append(labels)
    for other in trees:
        if other.num_entries != tracks.num_entries:
            raise _core.InputError(f"{other.name} has {other.num_entries} rows, but {tracks.name} {tracks.num_entries}")
    return trees


def _event_branches(directory: Any, events: Any) -> dict[str, Any]:
    """Each by its own name, and with its tree's before it, as in `O2collision.fFlags`."""
    found: dict[str, Any] = {}
    for source in (find_tree(directory, "O2bc"), find_tree(directory, "O2mccollisionlabel"), events):
        for branch in [] if source is None else source.branches:
            names = (branch.name, f"{source.name}.{branch.name}", f"{source.name.partition('_')[0]}.{branch.name}")
            found |= dict.fromkeys(names, branch)
    return found


class Ao2d:
    """Its collisions count in the order of their times, if it has those."""

    def __init__(self, directory: Any, request: Request) -> None:
        self.is_of_2020 = TREE_OF_2020 in directory
        self.left_out: Counter[str] = Counter()
        trees = _track_trees(directory)
        self.n_rows = trees[0].num_entries
        self.branches = {branch.name: branch for source in reversed(trees) for branch in source.branches}
        self.clock = Clock(directory, request.drift_cm_per_bin) if self._has_times(directory) else None

        events = tree(directory, "O2events" if self.is_of_2020 else "O2collision")
        order = self.clock.order if self.clock else np.arange(events.num_entries)
        self.place_of_entry = np.append(np.argsort(order), NO_COLLISION)
        self.has_vertex = whole(events["fN"]) > 0 if self.is_of_2020 else np.ones(len(order), bool)
        prefix = "f" if self.is_of_2020 else "fPos"
        self.collisions = {axis: whole(events[prefix + axis.upper()])[order] for axis in "xyz"}
        self.collisions["bz_tesla"] = np.full(len(order), request.bz_tesla, np.float64)
        self.collisions["source_entry"] = order.astype(np.uint32)
        if self.clock:
            self.collisions["time_ns"] = self.clock.time_ns
        self._keep(request, _event_branches(directory, events), events)

        particles = find_tree(directory, "O2mcparticle")
        # In a file, a kept column named `label` would be taken for rows of the particles.
        has_labels = particles is not None and "fIndexMcParticles" in self.branches and "label" not in self.keep
        self.particles = Particles(particles) if has_labels else None
        self.lists = None
        if request.stored:
            self.lists = StoredLists(directory, len(order), self._entries(slice(0, self.n_rows)))
        self._survey(with_unassigned=request.unassigned)

    def _has_times(self, directory: Any) -> bool:
        """Converted files of Runs 1 and 2 have the branches too, but each of their tracks has one collision."""
        if "fTrackTime" not in self.branches or find_tree(directory, "O2bc") is None:
            return False
        if self.n_rows == 0:
            return find_tree(directory, "O2run2bcinfo") is None
        return bool(self._read(slice(0, 1), "fTrackType")[0] < RUN2_TRACK)

    def _keep(self, request: Request, of_events: dict[str, Any], events: Any) -> None:
        of_tracks = {*self.branches, "crossed_rows", "inner_momentum"}
        self.keep = {name: branch for name, branch in request.keep.items() if branch in of_tracks}
        for name, wanted in request.keep.items():
            if name in self.keep:
                continue
            if wanted not in of_events:
                hint = suggestion(wanted, [*of_tracks, *of_events])
                raise _core.InputError(f"its tracks and collisions have no {wanted}{hint}")
            values = whole(of_events[wanted])
            if of_events[wanted].tree.name.startswith("O2bc"):
                values = values[indices(events["fIndexBCs"], len(values))]
            self.collisions[name] = values[self.collisions["source_entry"]]

    def _survey(self, with_unassigned: bool) -> None:
        """Counts each collision's tracks, and notes which collisions each step of rows has: any order will do."""
        n_collisions = len(self.has_vertex)
        self.n_tracks = np.zeros(n_collisions, np.int64)
        change_of_crossing = np.zeros(n_collisions + 2, np.int64)
        self.steps = []
        for first in range(0, self.n_rows, STEP_ROWS):
            rows = slice(first, min(first + STEP_ROWS, self.n_rows))
            placed, is_listed = self._place(rows), self._is_listed(rows)
            is_usable = self._has_tpc_part(rows) | is_listed
            is_assigned = is_usable & (placed.collision != NO_COLLISION)
            self.left_out["with no TPC refit" if self.clock is None else "with no TPC part"] += int((~is_usable).sum())
            if not with_unassigned:
                n_unassigned = int((is_usable & ~is_assigned & ~is_listed).sum())
                self.left_out["with no collision; see v0.try_unassigned"] += n_unassigned
            assigned = placed.collision[is_assigned]
            self.n_tracks += np.bincount(assigned, minlength=n_collisions)
            np.add.at(change_of_crossing, placed.first[is_assigned] + 1, 1)
            np.add.at(change_of_crossing, placed.stop[is_assigned], -1)
            self.steps.append((rows, assigned.min(initial=n_collisions), assigned.max(initial=-1)))
        self.with_unassigned = with_unassigned
        self.cuts = np.flatnonzero(np.cumsum(change_of_crossing[:-1]) == 0)

    def _read(self, rows: slice, name: str) -> Array:
        if name == "crossed_rows":
            findable, missed = (self._read(rows, f"fTPCNClsFindable{end}") for end in ("", "MinusCrossedRows"))
            return np.asarray(findable.astype(np.int16) - missed, np.uint8)
        if name == "inner_momentum":
            return self._read(rows, "fTPCinnerP" if self.is_of_2020 else "fTPCInnerParam")
        if name not in self.branches:
            raise _core.InputError(f"its tracks have no {name}")
        return np.asarray(self.branches[name].array(entry_start=rows.start, entry_stop=rows.stop, library="np"))

    def _entries(self, rows: slice) -> Array:
        """Of the tracks' collisions, as stored."""
        entries = self._read(rows, "fCollisionsID") - 1 if self.is_of_2020 else self._read(rows, "fIndexCollisions")
        if entries.max(initial=-1) >= len(self.has_vertex):
            row = rows.start + entries.argmax()
            raise _core.InputError(f"track {row} names a collision beyond the {len(self.has_vertex)} that there are")
        return np.asarray(np.maximum(entries, NO_COLLISION))

    def _place(self, rows: slice) -> Placement:
        stored = self.place_of_entry[self._entries(rows)]
        if self.clock:
            return self.clock.place(rows, stored, partial(self._read, rows))
        return Placement(stored, stored, stored + 1, np.zeros(1, np.float32), {})

    def _is_listed(self, rows: slice) -> Array:
        return np.asarray(np.isin(np.arange(rows.start, rows.stop), self.lists.tracks if self.lists else []))

    def _has_tpc_part(self, rows: slice) -> Array:
        if self.is_of_2020:
            return np.asarray(self._read(rows, "fFlags") & TPC_REFIT != 0)
        kind = self._read(rows, "fTrackType")
        has_part = (kind != TRACKLET) & (self._read(rows, "fTPCNClsFindable") > 0)
        if (kind == RUN2_TRACK).any():
            has_part = np.where(kind == RUN2_TRACK, self._read(rows, "fFlags") & RUN2_TPC_REFIT != 0, has_part)
        return np.asarray(has_part)

    def _covariance(self, rows: slice) -> Array:
        if self.is_of_2020:
            return np.column_stack([self._read(rows, f"fC{i}{j}".replace("1Pt1Pt", "1Pt21Pt2")) for i, j in TRIANGLE])
        sigma = {axis: self._read(rows, f"fSigma{axis}") for axis in AXES}
        rho = {(i, j): self._read(rows, f"fRho{i}{j}") / np.float32(128) for i, j in TRIANGLE if i != j}
        return np.column_stack([sigma[i] * sigma[j] * rho.get((i, j), 1) for i, j in TRIANGLE])

    def _chosen(self, rows: slice, first: int, stop: int) -> dict[str, Array]:
        placed = self._place(rows)
        columns = {name: self._read(rows, branch) for name, branch in PARAMETERS.items()}
        columns["z"] = columns["z"] + placed.z_shift
        columns |= {"cov": self._covariance(rows), "collision": placed.collision} | placed.columns
        columns["source_index"] = np.arange(rows.start, rows.stop)
        if self.particles:
            columns["mc_particle"] = self._read(rows, "fIndexMcParticles")
        columns |= {name: self._read(rows, branch) for name, branch in self.keep.items()}
        is_wanted = self._has_tpc_part(rows) & (self.with_unassigned | (placed.collision != NO_COLLISION))
        is_wanted = (is_wanted | self._is_listed(rows)) & (placed.collision >= first) & (placed.collision < stop)
        return {name: values[is_wanted] for name, values in columns.items()}

    def tracks(self, first: int, stop: int) -> Iterator[dict[str, Array]]:
        yield self._chosen(slice(0, 0), first, stop)
        for rows, lowest, highest in self.steps:
            if first < 0 or (lowest < stop and highest >= first):
                yield self._chosen(rows, first, stop)
