"""Joins chunks of tables, whose indices count within each chunk, as a file holds them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

import numpy as np

from . import _core
from .table import Table, TableLike

Tables: TypeAlias = Mapping[str, TableLike]


def _indices_in(table: Table) -> dict[str, str]:
    """By column: the table whose rows it names. Labels need not name any."""
    return {column: target for column in table if (target := _core.io.indexed_table(table._name, column))}


def _as_table(source: TableLike, key: str) -> Table:
    """V0s are still V0s under the key "k0s"."""
    return Table(source, source._name if isinstance(source, Table) and _indices_in(source) else key)


def _n_events(sources: Iterable[TableLike], tables: Iterable[Table]) -> int:
    """Of a batch of pixel events. Only a stage's result knows of empty ones at the end."""
    attached = [source._attached for source in sources if isinstance(source, Table)]
    counts = [len(known["index"].events) - 1 if "index" in known else known.get("n_events", 0) for known in attached]
    counts += [int(table.event.max()) + 1 for table in tables if "event" in _indices_in(table) and len(table) > 0]
    return max(counts, default=0)


def _check_indices(table: Table, sizes: Mapping[str, int], is_first: bool) -> None:
    for column, target in _indices_in(table).items():
        label, values = f"{table._name}/{column}", table[column]
        if target in sizes and (is_outside := (values < -1) | (values >= sizes[target])).any():
            raise _core.InputError(f"{label} is {values[is_outside][0]}, beyond the {sizes[target]} rows of {target}")
        if target not in sizes and not is_first:
            raise _core.InputError(f"{label} names rows of {target}; give each chunk that table, or drop the column")


def _is_time_frame(tables: Iterable[Table]) -> bool:
    return any(table._name in ("digits", "clusters") or "time0" in table or "frame" in table for table in tables)


def _in_frames(tables: dict[str, Table], next_frame: int) -> tuple[dict[str, Table], int]:
    """Gives the tables a frame if they have none, and returns the first frame that is still free."""
    stated = [table.frame for table in tables.values() if "frame" in table and len(table) > 0]
    first = min((int(frames.min()) for frames in stated), default=next_frame)
    last = max((int(frames.max()) for frames in stated), default=next_frame)
    if first < next_frame:
        raise _core.InputError(f"frame {first} comes after frame {next_frame - 1}; each chunk must hold later ones")
    lacking = {key: t for key, t in tables.items() if "frame" not in t and not _core.io.is_tpc_condition(t._name)}
    if first < last:
        lacking.pop("particles", None)  # They may be of all frames.
    if lacking and first < last:
        raise _core.InputError(f"{next(iter(lacking))} has no column frame, but its chunk has several frames")
    framed = {key: Table(dict(t) | {"frame": np.full(len(t), first, np.uint32)}, t._name) for key, t in lacking.items()}
    return tables | framed, last + 1


def joined(chunks: Iterable[Tables]) -> Iterator[tuple[str, Table]]:
    """Each chunk's tables, with indices that count through all chunks. Chunks of TPC data are time frames."""
    n_rows: Counter[str] = Counter()
    tables: dict[str, Table] = {}
    next_frame = 0
    for number, chunk in enumerate(chunks):
        if number > 0 and chunk.keys() != tables.keys():
            raise _core.InputError(f"chunk {number} has the tables {', '.join(chunk)}, not {', '.join(tables)}")
        tables = {key: _as_table(source, key) for key, source in chunk.items()}
        if _is_time_frame(tables.values()):
            tables, next_frame = _in_frames(tables, next_frame)
        sizes = {table._name: len(table) for table in tables.values()} | {key: len(t) for key, t in tables.items()}
        if "points" in sizes:  # Their tracks name them as clusters.
            sizes.setdefault("clusters", sizes["points"])
        if "cluster_classes" in sizes:  # It has a row for each.
            sizes.setdefault("clusters", sizes["cluster_classes"])
        sizes["events"] = _n_events(chunk.values(), tables.values())
        rows = {name: (n_rows[name], size) for name, size in sizes.items()}
        for key, table in tables.items():
            _check_indices(table, sizes, number == 0)
            if number == 0 or not _core.io.is_tpc_condition(key):
                yield key, _core.io.with_file_indices(table, rows)
        n_rows.update(sizes)


def gathered(chunks: Iterable[Tables]) -> dict[str, Table]:
    parts: dict[str, list[Table]] = {}
    for key, table in joined(chunks):
        parts.setdefault(key, []).append(table)
    return {key: concatenate(tables) for key, tables in parts.items()}


def concatenate(tables: list[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    return Table({name: np.concatenate([table[name] for table in tables]) for name in tables[0]}, tables[0]._name)
