"""Tracks and collisions from ALICE's ROOT files, AO2D and AliESDs.root, and V0s from those.

Only tracks with a TPC part are read, and only collisions with a vertex. Both say where they came from:

- `collisions.source_entry`: the entry in the ESD's tree, or the row in the AO2D directory's collisions;
- `tracks.source_index`: the track's number in its ESD event, or its row in the AO2D directory's tracks;
- `collisions.source_directory`: the number of the AO2D directory.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol, TypeAlias

import numpy as np

from . import _ao2d, _core, _esd
from ._chunks import concatenate, gathered
from ._columns import Array
from ._extras import require
from ._paths import PathLike, blaming, located
from .table import Table

__all__ = ["directories", "find_v0s", "iterate", "iterate_v0s", "read"]

Keep: TypeAlias = str | Iterable[str] | Mapping[str, str]

_TRACK_TYPES = dict.fromkeys([*_ao2d.PARAMETERS, "cov"], "f4") | {"collision": "i4", "source_index": "u4"}


class _Source(Protocol):
    """Collisions that may share tracks: an ESD file, or an AO2D directory."""

    collisions: dict[str, Array]
    has_vertex: Array
    n_tracks: Array

    def tracks(self, first: int, stop: int) -> Iterator[dict[str, Array]]:
        """Those of these collisions, in one or more parts. Collision -1 has the tracks that have none."""


@contextmanager
def _opened(path: PathLike) -> Iterator[Any]:
    with blaming(path, "cannot be read"), require("uproot").open(located(path), array_cache=None) as file:
        yield file


def _directories(file: Any) -> list[str]:
    return [key for key in file.keys(cycle=False, recursive=False) if re.fullmatch(r"DF_\d+", key)]


def _is_ao2d_or_esd(path: PathLike) -> bool:
    with _opened(path) as file:
        return bool(_directories(file)) or _esd.TREE in file or _ao2d.TREE_OF_2020 in file


def directories(path: PathLike) -> list[str]:
    """The `DF_` directories of an AO2D file. An ESD has none, nor has an AO2D of 2020."""
    with _opened(path) as file:
        return _directories(file)


def _kept_branches(keep: Keep) -> dict[str, str]:
    names = [keep] if isinstance(keep, str) else keep
    branches = dict(names) if isinstance(names, Mapping) else {name.rpartition(".")[2]: name for name in names}
    for name in branches:
        if name in _TRACK_TYPES or not name.isidentifier():
            raise _core.SettingError(f"a kept column cannot be named {name!r}")
    return branches


def _sources(file: Any, bz_tesla: float | None, keep: dict[str, str], directory: str | None) -> Iterator[_Source]:
    names = _directories(file)
    if directory is not None and directory not in names:
        raise _core.InputError(f"it has no directory {directory}")
    if _esd.TREE in file:
        yield _esd.Esd(file, bz_tesla, keep)
        return
    if not names and _ao2d.TREE_OF_2020 not in file:
        raise _core.InputError("it is neither an ESD nor an AO2D: it has no esdTree, O2tracks or DF_ directory")
    if bz_tesla is None:
        raise _core.InputError("an AO2D does not state its field; give bz_tesla, or --bz-tesla, with its sign along +z")
    if not names:
        yield _ao2d.Ao2d(file, bz_tesla, keep)
    for name in names if directory is None else [directory]:
        source = _ao2d.Ao2d(file[name], bz_tesla, keep)
        source.collisions["source_directory"] = np.full(len(source.n_tracks), int(name.removeprefix("DF_")), np.uint64)
        yield source
        file.file.object_cache.clear()


def _ranges(n_tracks: Array, most_tracks: int) -> Iterator[tuple[int, int]]:
    """Of whole collisions; at least one."""
    starts = np.concatenate([[0], np.cumsum(n_tracks)])
    first = 0
    while True:
        fitting = int(np.searchsorted(starts, starts[first] + most_tracks, "right")) - 1
        stop = min(max(fitting, first + 1), len(n_tracks))
        yield first, stop
        if stop == len(n_tracks):
            return
        first = stop


def _chunk(source: _Source, first: int, stop: int) -> dict[str, Table]:
    entries = np.arange(max(first, 0), stop, dtype=np.uint32)
    entries = entries[source.has_vertex[entries]]
    collisions = {name: values[entries] for name, values in source.collisions.items()} | {"source_entry": entries}

    found = concatenate([Table(part, "tracks") for part in source.tracks(first, stop)])
    rows = np.flatnonzero((found.collision < 0) | np.isin(found.collision, entries))
    rows = rows[np.argsort(found.collision[rows], kind="stable")]
    tracks = {name: found[name][rows].astype(_TRACK_TYPES.get(name, found[name].dtype), copy=False) for name in found}
    is_assigned = tracks["collision"] >= 0
    tracks["collision"][is_assigned] = np.searchsorted(entries, tracks["collision"][is_assigned])
    return {"tracks": Table(tracks, "tracks"), "collisions": Table(collisions, "collisions")}


def iterate(
    path: PathLike,
    *,
    bz_tesla: float | None = None,
    keep: Keep = (),
    directory: str | None = None,
    unassigned: bool = False,
    chunk_tracks: int = 200_000,
) -> Iterator[dict[str, Table]]:
    """Yields the tables `tracks` and `collisions`, a chunk at a time. `tracks.collision` counts within the chunk.

    Args:
        path: An AO2D or ESD file, or its URL.
        bz_tesla: The physical field along +z. An AO2D needs it. An ESD states its own, which this must agree with.
        keep: More columns of the tracks, by their names in the file: "fTPCsignal", or {"dedx": "fTPCsignal"}.
        directory: Only this one of an AO2D's `directories`.
        unassigned: Also read an AO2D's tracks that have no collision. Each directory is then one chunk.
        chunk_tracks: The most tracks in a chunk, unless one collision has more.
    """
    branches = _kept_branches(keep)
    if bz_tesla is not None and not np.isfinite(bz_tesla):
        raise _core.SettingError(f"bz_tesla is {bz_tesla}, but must be finite")
    if bz_tesla is not None and abs(bz_tesla) > 1:
        mistake = f"a mistake of units: {bz_tesla:g} kilogauss are {bz_tesla / 10:g} tesla"
        raise _core.SettingError(f"bz_tesla is {bz_tesla:g}, which for ALICE is {mistake}")
    with _opened(path) as file:
        for source in _sources(file, bz_tesla, branches, directory):
            if unassigned and isinstance(source, _ao2d.Ao2d):
                yield _chunk(source, -1, len(source.n_tracks))
            else:
                yield from (_chunk(source, first, stop) for first, stop in _ranges(source.n_tracks, chunk_tracks))


def read(
    path: PathLike,
    *,
    bz_tesla: float | None = None,
    keep: Keep = (),
    directory: str | None = None,
    unassigned: bool = False,
) -> dict[str, Table]:
    """All the `tracks` and `collisions` at once. The arguments are those of `iterate`."""
    return gathered(iterate(path, bz_tesla=bz_tesla, keep=keep, directory=directory, unassigned=unassigned))


def _with_daughters(decays: Table, tracks: Table, name: str, carried: list[str]) -> Table:
    daughters = [daughter for daughter in ("neg", "pos", "bachelor") if daughter in decays]
    added = {f"{daughter}_{column}": tracks[column][decays[daughter]] for daughter in daughters for column in carried}
    if taken := added.keys() & decays.keys():
        raise _core.SettingError(f"{name} already has a column {min(taken)}; keep the tracks' under another name")
    return Table._of(name, len(decays), dict(decays) | added, {"skipped_tracks": decays.skipped_tracks})


def iterate_v0s(
    path: PathLike,
    finder: _core.V0Finder | None = None,
    cascade_finder: _core.CascadeFinder | None = None,
    *,
    bz_tesla: float | None = None,
    keep: Keep = (),
    directory: str | None = None,
    chunk_tracks: int = 200_000,
) -> Iterator[dict[str, Table]]:
    """Yields `v0s`, with a `cascade_finder` also `cascades`, then `tracks` and `collisions`, a chunk at a time.

    `driftlane.write` takes what it yields. The daughters' `source_index` and kept columns are repeated in the decays,
    as `neg_source_index`, `pos_source_index` and so on. The keywords are those of `iterate`.
    """
    finder = finder or _core.V0Finder()
    keep = _kept_branches(keep)
    carried = ["source_index", *keep]
    unassigned = finder.settings.try_unassigned or bool(cascade_finder and cascade_finder.settings.try_unassigned)
    for chunk in iterate(
        path, bz_tesla=bz_tesla, keep=keep, directory=directory, unassigned=unassigned, chunk_tracks=chunk_tracks
    ):
        tracks, collisions = chunk["tracks"], chunk["collisions"]
        decays = {"v0s": finder(tracks, collisions)}
        if cascade_finder:
            decays["cascades"] = cascade_finder(decays["v0s"], tracks, collisions)
        yield {name: _with_daughters(table, tracks, name, carried) for name, table in decays.items()} | chunk


def find_v0s(
    path: PathLike,
    finder: _core.V0Finder | None = None,
    cascade_finder: _core.CascadeFinder | None = None,
    *,
    bz_tesla: float | None = None,
    keep: Keep = (),
    directory: str | None = None,
) -> dict[str, Table]:
    """All that `iterate_v0s` yields, at once."""
    return gathered(iterate_v0s(path, finder, cascade_finder, bz_tesla=bz_tesla, keep=keep, directory=directory))
