"""Tracks and collisions in one directory of an AO2D file."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _core
from ._columns import Array
from ._esd import TPC_REFIT
from ._keywords import suggestion

TREE_OF_2020 = "O2tracks"
"""In the layout of February 2020, which has no directories."""
TRACKLET = 255
STEP_ROWS = 1 << 17
PARAMETERS = {"x": "fX", "alpha": "fAlpha", "y": "fY", "z": "fZ", "snp": "fSnp", "tgl": "fTgl", "q_pt": "fSigned1Pt"}
AXES = ("Y", "Z", "Snp", "Tgl", "1Pt")
TRIANGLE = [(row, column) for row in AXES for column in AXES[: AXES.index(row) + 1]]
"""The covariance's elements, in the order of the column `cov`."""


def _find_tree(directory: Any, *names: str) -> Any:
    """The first of these that is there, in its latest version: `O2collision_001` is an `O2collision`."""
    present = directory.keys(cycle=False, recursive=False)
    for name in names:
        if versions := [key for key in present if re.fullmatch(rf"{name}(_\d+)?", key)]:
            return directory[max(versions)]
    return None


def _tree(directory: Any, *names: str) -> Any:
    tree = _find_tree(directory, *names)
    if tree is None:
        raise _core.InputError(f"{directory.object_path.strip('/') or 'it'} has no tree {' or '.join(names)}")
    return tree


class Ao2d:
    def __init__(self, directory: Any, bz_tesla: float, keep: Mapping[str, str]) -> None:
        self.is_of_2020 = TREE_OF_2020 in directory
        if self.is_of_2020:
            events, position = _tree(directory, "O2events"), ("fX", "fY", "fZ")
            trees = [directory[TREE_OF_2020]]
            self.has_vertex = events["fN"].array(library="np") > 0
        else:
            events, position = _tree(directory, "O2collision"), ("fPosX", "fPosY", "fPosZ")
            tracks = _tree(directory, "O2track_iu", "O2track")
            trees = [tracks, _tree(directory, "O2trackcov_iu" if "_iu" in tracks.name else "O2trackcov")]
            trees.append(_tree(directory, "O2trackextra"))
            if (labels := _find_tree(directory, "O2mctracklabel")) is not None:
                trees.append(labels)
            self.has_vertex = np.ones(events.num_entries, bool)
        self.n_rows = trees[0].num_entries
        for tree in trees:
            if tree.num_entries != self.n_rows:
                raise _core.InputError(f"{tree.name} has {tree.num_entries} rows, but {trees[0].name} {self.n_rows}")
        self.branches = {branch.name: branch for tree in reversed(trees) for branch in tree.branches}
        self.keep = keep
        for name in keep.values():
            if name not in self.branches:
                raise _core.InputError(f"its tracks have no {name}{suggestion(name, self.branches)}")

        self.collisions = {axis: events[name].array(library="np") for axis, name in zip("xyz", position, strict=True)}
        self.collisions["bz_tesla"] = np.full(events.num_entries, bz_tesla, np.float64)
        self._survey(events.num_entries)

    def _survey(self, n_collisions: int) -> None:
        """Counts each collision's tracks, and notes which collisions each step of rows has: any order will do."""
        self.n_tracks = np.zeros(n_collisions, np.int64)
        self.steps = []
        for first in range(0, self.n_rows, STEP_ROWS):
            rows = slice(first, min(first + STEP_ROWS, self.n_rows))
            collisions = self._collisions(rows)
            if collisions.max() >= n_collisions:
                row = first + collisions.argmax()
                raise _core.InputError(f"track {row} names a collision beyond the {n_collisions} that there are")
            assigned = collisions[collisions >= 0]
            self.n_tracks += np.bincount(assigned, minlength=n_collisions)
            self.steps.append((rows, assigned.min(initial=n_collisions), assigned.max(initial=-1)))

    def _read(self, name: str, rows: slice) -> Array:
        if name not in self.branches:
            raise _core.InputError(f"its tracks have no {name}")
        return np.asarray(self.branches[name].array(entry_start=rows.start, entry_stop=rows.stop, library="np"))

    def _collisions(self, rows: slice) -> Array:
        numbers = self._read("fCollisionsID", rows) - 1 if self.is_of_2020 else self._read("fIndexCollisions", rows)
        return np.asarray(np.maximum(numbers, -1))

    def _has_tpc_part(self, rows: slice) -> Array:
        if self.is_of_2020:
            return np.asarray(self._read("fFlags", rows) & TPC_REFIT != 0)
        return np.asarray((self._read("fTrackType", rows) != TRACKLET) & (self._read("fTPCNClsFindable", rows) > 0))

    def _covariance(self, rows: slice) -> Array:
        if self.is_of_2020:
            return np.column_stack([self._read(f"fC{i}{j}".replace("1Pt1Pt", "1Pt21Pt2"), rows) for i, j in TRIANGLE])
        sigma = {axis: self._read(f"fSigma{axis}", rows) for axis in AXES}
        rho = {(i, j): self._read(f"fRho{i}{j}", rows) / np.float32(128) for i, j in TRIANGLE if i != j}
        return np.column_stack([sigma[i] * sigma[j] * rho.get((i, j), 1) for i, j in TRIANGLE])

    def _chosen(self, rows: slice, first: int, stop: int) -> dict[str, Array]:
        collisions = self._collisions(rows)
        columns = {name: self._read(branch, rows) for name, branch in PARAMETERS.items()}
        columns |= {"cov": self._covariance(rows), "collision": collisions}
        columns["source_index"] = np.arange(rows.start, rows.stop)
        columns |= {name: self._read(branch, rows) for name, branch in self.keep.items()}
        is_wanted = (collisions >= first) & (collisions < stop) & self._has_tpc_part(rows)
        return {name: values[is_wanted] for name, values in columns.items()}

    def tracks(self, first: int, stop: int) -> Iterator[dict[str, Array]]:
        yield self._chosen(slice(0, 0), first, stop)
        for rows, lowest, highest in self.steps:
            if first < 0 or (lowest < stop and highest >= first):
                yield self._chosen(rows, first, stop)
