"""The lists of V0s and cascades in an AO2D, which O2Physics fits anew: rows of tracks and collisions."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from ._alice_source import NO_COLLISION
from ._ao2d_trees import find_tree, indices, tree, versions_of, whole
from ._columns import Array
from ._extras import require
from .table import Table

IS_STANDARD, IS_TPC_ONLY_PHOTON, IS_COLLINEAR = 1, 2, 4
"""Bits of fV0Type. A V0 with none is there for a cascade alone."""
PHOTON = 22
DEPENDENT_TREES = ("O2trackedv0", "O2trackedcascade")
"""They name rows of the lists."""

Columns = dict[str, Array]


class StoredLists:
    """In the rows of the directory's trees."""

    def __init__(self, directory: Any, n_collisions: int, track_collisions: Array) -> None:
        v0s, n_tracks = tree(directory, "O2v0"), len(track_collisions)
        neg, pos = (indices(v0s[f"fIndexTracks_{sign}"], n_tracks) for sign in ("Neg", "Pos"))
        is_first_version = "fIndexCollisions" not in v0s
        collision = track_collisions[pos] if is_first_version else indices(v0s["fIndexCollisions"], n_collisions)
        is_whole = (neg >= 0) & (pos >= 0) & (collision != NO_COLLISION)
        self.v0s = {"collision": collision[is_whole], "neg": neg[is_whole], "pos": pos[is_whole]}

        triples = np.zeros((0, 3), np.int32)
        if (cascades := find_tree(directory, "O2cascade")) is not None:
            v0, bachelor = indices(cascades["fIndexV0s"], len(neg)), indices(cascades["fIndexTracks"], n_tracks)
            triples = np.column_stack([neg[v0], pos[v0], bachelor])[v0 >= 0]
            triples = np.unique(triples[(triples >= 0).all(axis=1)], axis=0)  # One is listed under each collision.
        self.cascades = dict(zip(("neg", "pos", "bachelor"), triples.T, strict=True))
        self.tracks = np.unique(np.concatenate([self.v0s["neg"], self.v0s["pos"], triples.ravel()]))

    def candidates(self, tracks: Table, collisions: Table) -> dict[str, Table]:
        """In the rows of these tables, which hold the whole directory."""

        def renamed(columns: Columns, name: str) -> Table:
            homes = {key: collisions.source_entry if key == "collision" else tracks.source_index for key in columns}
            return Table({key: _rows_of(homes[key], values) for key, values in columns.items()}, name)

        lists = {"v0_candidates": self.v0s, "cascade_candidates": self.cascades}
        return {name: renamed(columns, name) for name, columns in lists.items()}


def _rows_of(numbers: Array, wanted: Array) -> Array:
    order = np.argsort(numbers)
    return np.asarray(order[np.searchsorted(numbers, wanted, sorter=order)], np.uint32)


def _v0_types(v0s: Table, tracks: Table) -> Array:
    is_photon = v0s.fitted_as == PHOTON if "fitted_as" in v0s else np.zeros(len(v0s), bool)
    drift = tracks.drift_cm_per_ns if "drift_cm_per_ns" in tracks else np.zeros(len(tracks))
    has_tpc_only = (drift[v0s.neg] != 0) | (drift[v0s.pos] != 0)
    kind = np.where(is_photon & has_tpc_only, IS_TPC_ONLY_PHOTON, IS_STANDARD) | IS_COLLINEAR * is_photon
    return np.where(v0s.is_for_cascade, 0, kind).astype(np.uint8)


def _trees_of(result: Mapping[str, Table], number: int) -> dict[str, Columns]:
    """The lists of one directory, by collision."""
    v0s, tracks, collisions = result["v0s"], result["tracks"], result["collisions"]

    def own_rows(decays: Table) -> Array:
        rows = np.flatnonzero(collisions.source_directory[decays.collision] == number)
        return np.asarray(rows[np.argsort(collisions.source_entry[decays.collision[rows]], kind="stable")])

    v0_rows = own_rows(v0s)
    own = v0s[v0_rows]
    v0_list = {
        "fIndexCollisions": collisions.source_entry[own.collision].astype("i4"),
        "fIndexTracks_Pos": tracks.source_index[own.pos].astype("i4"),
        "fIndexTracks_Neg": tracks.source_index[own.neg].astype("i4"),
        "fV0Type": _v0_types(own, tracks),
    }
    cascades = result.get("cascades", Table(dict.fromkeys(("collision", "v0", "bachelor"), np.zeros(0, int))))
    own = cascades[own_rows(cascades)]
    cascade_list = {
        "fIndexCollisions": collisions.source_entry[own.collision].astype("i4"),
        "fIndexV0s": _rows_of(v0_rows, own.v0).astype("i4"),
        "fIndexTracks": tracks.source_index[own.bachelor].astype("i4"),
    }
    return {"O2v0_002": v0_list, "O2cascade_001": cascade_list}


def _check_origin(result: Mapping[str, Table], directory: Any, number: int) -> None:
    collisions = result["collisions"][result["collisions"].source_directory == number]
    if not np.array_equal(
        collisions.z[np.argsort(collisions.source_entry)], whole(tree(directory, "O2collision")["fPosZ"])
    ):
        raise _core.InputError(
            f"the result does not have the collisions of its DF_{number}; make it from this whole file"
        )


def copy_with_lists(original: Any, names: list[str], result: Mapping[str, Table], target: Path) -> None:
    """`original` is an open AO2D, with these directories."""
    shutil.copyfile(original.file.file_path, target)
    with require("uproot").update(target) as copy:
        for name in names:
            number, directory = int(name.removeprefix("DF_")), original[name]
            _check_origin(result, directory, number)
            trees = _trees_of(result, number)
            for key in [key for kind in DEPENDENT_TREES for key in versions_of(directory, kind)]:
                trees[key] = directory[key].arrays(entry_stop=0, library="np")
            replaced = {*trees, *versions_of(directory, "O2v0"), *versions_of(directory, "O2cascade")}
            for key in directory.keys(recursive=False):
                if key.partition(";")[0] in replaced:
                    del copy[name][key]
            for key, columns in trees.items():
                made = copy[name].mktree(key, {branch: values.dtype for branch, values in columns.items()})
                if len(next(iter(columns.values()))) > 0:
                    made.extend(columns)
