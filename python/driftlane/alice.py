"""Tracks and collisions from ALICE's ROOT files, AO2D and AliESDs.root, and V0s from those.

Only tracks with a TPC part are read, and only collisions with a vertex. `tracks.left_out` counts the other tracks by
cause. Both tables say where they came from:

- `collisions.source_entry`: the entry in the ESD's tree, or the row in the AO2D directory's collisions;
- `tracks.source_index`: the track's number in its ESD event, or its row in the AO2D directory's tracks;
- `collisions.source_directory`: the number of the AO2D directory.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from . import _ao2d, _ao2d_lists, _core, _esd
from ._alice_source import NO_COLLISION, Request, Source, ranges
from ._chunks import concatenate, gathered
from ._extras import require
from ._paths import PathLike, blaming, located
from .table import Table

__all__ = ["directories", "find_v0s", "iterate", "iterate_v0s", "read", "write_lists"]

Keep: TypeAlias = str | Iterable[str] | Mapping[str, str]

_TIMES = ("earliest_ns", "latest_ns", "drift_cm_per_ns")
_TRACK_TYPES = dict.fromkeys([*_ao2d.PARAMETERS, "cov", *_TIMES], "f4") | {"collision": "i4", "source_index": "u4"}
_OWN_COLUMNS = {*_TRACK_TYPES, "bz_tesla", "time_ns", "mc_particle", "source_entry", "source_directory"}
_NOMINAL_DRIFT = round(_core.tpc.Conditions().drift_cm_per_bin, 6)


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
        if name in _OWN_COLUMNS or not name.isidentifier():
            raise _core.SettingError(f"a kept column cannot be named {name!r}")
    return branches


def _check_field(bz_tesla: float | None) -> None:
    if bz_tesla is not None and not np.isfinite(bz_tesla):
        raise _core.SettingError(f"bz_tesla is {bz_tesla}, but must be finite")
    if bz_tesla is not None and abs(bz_tesla) > 1:
        mistake = f"a mistake of units: {bz_tesla:g} kilogauss are {bz_tesla / 10:g} tesla"
        raise _core.SettingError(f"bz_tesla is {bz_tesla:g}, which for ALICE is {mistake}")


def _sources(file: Any, request: Request, directory: str | None) -> Iterator[Source]:
    names = _directories(file)
    if directory is not None and directory not in names:
        raise _core.InputError(f"it has no directory {directory}")
    if _esd.TREE in file:
        yield _esd.Esd(file, request)
        return
    if not names and _ao2d.TREE_OF_2020 not in file:
        raise _core.InputError("it is neither an ESD nor an AO2D: it has no esdTree, O2tracks or DF_ directory")
    if request.bz_tesla is None:
        raise _core.InputError("an AO2D does not state its field; give bz_tesla, or --bz-tesla, with its sign along +z")
    if not names:
        yield _ao2d.Ao2d(file, request)
    for name in names if directory is None else [directory]:
        source = _ao2d.Ao2d(file[name], request)
        source.collisions["source_directory"] = np.full(len(source.n_tracks), int(name.removeprefix("DF_")), np.uint64)
        yield source
        file.file.object_cache.clear()


def _chunk(source: Source, first: int, stop: int) -> dict[str, Table]:
    places = np.arange(max(first, 0), stop)
    places = places[source.has_vertex[places]]
    collisions = Table({name: values[places] for name, values in source.collisions.items()}, "collisions")

    found = concatenate([Table(part, "tracks") for part in source.tracks(first, stop)])
    rows = np.flatnonzero((found.collision == NO_COLLISION) | np.isin(found.collision, places))
    source.left_out["of collisions with no vertex"] += len(found) - len(rows)
    rows = rows[np.argsort(found.collision[rows], kind="stable")]
    columns = {name: found[name][rows].astype(_TRACK_TYPES.get(name, found[name].dtype), copy=False) for name in found}
    is_assigned = columns["collision"] != NO_COLLISION
    columns["collision"][is_assigned] = np.searchsorted(places, columns["collision"][is_assigned])

    tracks = Table(columns, "tracks")
    tracks._attached["left_out"] = +source.left_out
    source.left_out.clear()
    tables = {"tracks": tracks, "collisions": collisions}
    if isinstance(source, _ao2d.Ao2d) and source.particles:
        tracks["mc_particle"], particles = source.particles.of(tracks.mc_particle)
        tables["particles"] = Table(particles, "particles")
    if isinstance(source, _ao2d.Ao2d) and source.lists:
        tables |= source.lists.candidates(tracks, collisions)
    return tables


def iterate(
    path: PathLike,
    *,
    bz_tesla: float | None = None,
    keep: Keep = (),
    directory: str | None = None,
    unassigned: bool = False,
    stored: bool = False,
    drift_cm_per_bin: float = _NOMINAL_DRIFT,
    chunk_tracks: int = 200_000,
) -> Iterator[dict[str, Table]]:
    """Yields the tables `tracks` and `collisions`, a chunk at a time. `tracks.collision` counts within the chunk.

    A simulated AO2D also gives the `particles` that `tracks.mc_particle` names, with their ancestors.

    Args:
        path: An AO2D or ESD file, or its URL.
        bz_tesla: The physical field along +z. An AO2D needs it. An ESD states its own, which this must agree with.
        keep: More columns of the tracks or collisions, by their names in the file: "fTPCsignal", or
            {"dedx": "fTPCsignal"}. "crossed_rows" and "inner_momentum" are worked out.
        directory: Only this one of an AO2D's `directories`.
        unassigned: Also read an AO2D's tracks for which no collision is known. Each directory is then one chunk.
        stored: Also read an AO2D's lists, as `v0_candidates` and `cascade_candidates`. Each directory is one chunk.
        drift_cm_per_bin: For the TPC-only tracks of a Run 3 AO2D, which does not state it.
        chunk_tracks: The most tracks in a chunk, unless collisions that share tracks have more.
    """
    _check_field(bz_tesla)
    drift = _core.tpc.Conditions(drift_cm_per_bin=drift_cm_per_bin).drift_cm_per_bin
    request = Request(bz_tesla, _kept_branches(keep), unassigned, stored, drift)
    with _opened(path) as file:
        for source in _sources(file, request, directory):
            if (unassigned or stored) and isinstance(source, _ao2d.Ao2d):
                yield _chunk(source, NO_COLLISION, len(source.n_tracks))
            else:
                yield from (_chunk(source, first, stop) for first, stop in ranges(source, chunk_tracks))


def _gathered(chunks: Iterable[dict[str, Table]]) -> dict[str, Table]:
    listed = list(chunks)
    tables = gathered(listed)
    tables["tracks"]._attached["left_out"] = sum((chunk["tracks"].left_out for chunk in listed), Counter[str]())
    return tables


def read(path: PathLike, **keywords: Any) -> dict[str, Table]:
    """All that `iterate` yields, at once. The keywords are its own."""
    return _gathered(iterate(path, **keywords))


def _with_daughters(decays: Table, tracks: Table, name: str, carried: list[str]) -> Table:
    daughters = [daughter for daughter in ("neg", "pos", "bachelor") if daughter in decays]
    added = {f"{daughter}_{column}": tracks[column][decays[daughter]] for daughter in daughters for column in carried}
    if taken := added.keys() & decays.keys():
        raise _core.SettingError(f"{name} already has a column {min(taken)}; keep the tracks' under another name")
    return Table._of(name, len(decays), dict(decays) | added, decays._attached)


def iterate_v0s(
    path: PathLike,
    finder: _core.V0Finder | None = None,
    cascade_finder: _core.CascadeFinder | None = None,
    *,
    conditions: _core.tpc.Conditions | None = None,
    keep: Keep = (),
    **keywords: Any,
) -> Iterator[dict[str, Table]]:
    """Yields `v0s`, with a `cascade_finder` also `cascades`, then what `iterate` does, a chunk at a time.

    `driftlane.write` takes what it yields. The daughters' `source_index` and kept columns are repeated in the decays,
    as `neg_source_index`, `pos_source_index` and so on. `conditions` may give the material and a field map. The other
    keywords are those of `iterate`; with `stored`, the file's lists are refitted, and there is no search.
    """
    finder = finder or _core.V0Finder()
    keep = _kept_branches(keep)
    unassigned = finder.settings.try_unassigned or bool(cascade_finder and cascade_finder.settings.try_unassigned)
    for chunk in iterate(path, keep=keep, unassigned=unassigned, **keywords):
        tracks = chunk["tracks"]
        shared = (tracks, chunk["collisions"], conditions, chunk.get("particles"))
        decays = {"v0s": finder(*shared, chunk.get("v0_candidates"))}
        if cascade_finder:
            decays["cascades"] = cascade_finder(decays["v0s"], *shared, chunk.get("cascade_candidates"))
        carried = ["source_index", *(name for name in keep if name in tracks)]
        yield {name: _with_daughters(table, tracks, name, carried) for name, table in decays.items()} | chunk


def find_v0s(
    path: PathLike,
    finder: _core.V0Finder | None = None,
    cascade_finder: _core.CascadeFinder | None = None,
    **keywords: Any,
) -> dict[str, Table]:
    """All that `iterate_v0s` yields, at once. The keywords are its own."""
    return _gathered(iterate_v0s(path, finder, cascade_finder, **keywords))


def write_lists(output: PathLike, ao2d: PathLike, result: Mapping[str, Table]) -> None:
    """Copies an AO2D, with our V0s and cascades as its `O2v0_002` and `O2cascade_001`, for O2Physics.

    Args:
        output: A file that is not there yet.
        ao2d: The local file.
        result: What `find_v0s` gave for all of it.
    """
    if "v0s" not in result or "source_directory" not in result.get("collisions", ()):
        raise _core.InputError("lists are written from the v0s, tracks and collisions that were found in an AO2D")
    if result["v0s"].charge.any():
        raise _core.InputError("O2Physics takes no V0s of like sign")
    if os.path.lexists(output):
        raise _core.FileError(f"{output}: is there already; name a new file")
    with _opened(ao2d) as file, closing(_core.io.PendingFile(Path(output))) as pending:
        if not (names := _directories(file)):
            raise _core.InputError("it has no DF_ directory")
        _ao2d_lists.copy_with_lists(file, names, result, pending.temporary)
        pending.commit()
