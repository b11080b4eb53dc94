"""Reads and writes tables. docs/files.md says what they hold."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from ._chunks import FRAMELESS_TABLES, Tables, joined, shifted
from ._columns import is_table
from ._conditions import CONDITION_TABLES, flattened, restored
from ._core.tpc import Conditions
from ._formats import Attributes, Reader, format_of, parquet_files
from ._keywords import suggestion
from ._paths import PathLike, blaming, check_not_an_input
from .table import Table

RESULTS_FIRST = ("v0s", "hits", "tracks", "clusters", "points", "digis", "digits")
BLOCK_ROWS = 1 << 20


class File(dict[str, Table]):
    """The tables of a file, by name.

    Attributes:
        attributes: Such as `settings` and `bz_tesla`.
    """

    def __init__(self, tables: Mapping[str, Table], attributes: Attributes) -> None:
        super().__init__(tables)
        self.attributes = attributes

    def __missing__(self, name: str) -> Table:
        raise KeyError(f"there is no table {name}, only {', '.join(self) or 'none'}")


@contextmanager
def opened(path: PathLike) -> Iterator[Reader]:
    path = Path(path)
    with blaming(path, "cannot be read"), ExitStack() as stack:
        reader = format_of(path).reader(path, stack)
        if (stated := reader.attributes.get("format_version", 0)) > _core.format_version:
            known = f"this driftlane reads up to {_core.format_version}; use a newer one"
            raise _core.InputError(f"its format version is {stated}, and {known}")
        yield reader


def _chosen_columns(reader: Reader, names: str | Iterable[str] | None) -> dict[str, list[str]]:
    if names is None:
        return {table: columns for table, columns in reader.columns.items() if columns}
    chosen: dict[str, list[str]] = {}
    for name in [names] if isinstance(names, str) else names:
        table, _, column = name.partition("/")
        if table not in reader.columns:
            raise _core.InputError(f"there is no table {table}{suggestion(table, reader.columns)}")
        if column and column not in reader.columns[table]:
            raise _core.InputError(f"there is no column {name}{suggestion(column, reader.columns[table])}")
        chosen.setdefault(table, []).extend([column] if column else reader.columns[table])
    return chosen


def _blocks(n_rows: int) -> Iterator[slice]:
    """At least one."""
    return (slice(first, min(first + BLOCK_ROWS, n_rows)) for first in range(0, max(n_rows, 1), BLOCK_ROWS))


def _rows_of_frame(reader: Reader, table: str, frame: int | None) -> slice:
    n_rows = reader.n_rows(table)
    if frame is None or table in FRAMELESS_TABLES:
        return slice(0, n_rows)
    if "frame" not in reader.columns[table]:
        return slice(0, n_rows if frame == 0 else 0)
    first = stop = latest = 0
    for block in _blocks(n_rows):
        frames = np.concatenate([[latest], reader.read(table, "frame", block)])
        if (frames[1:] < frames[:-1]).any():
            raise _core.InputError(f"{table}/frame falls; sort the table by frame")
        first += int((frames[1:] < frame).sum())
        stop += int((frames[1:] <= frame).sum())
        latest = frames[-1]
    return slice(first, stop)


def _has_frame(reader: Reader, frame: int) -> bool:
    ranges = (_rows_of_frame(reader, table, frame) for table in reader.columns if table not in FRAMELESS_TABLES)
    return any(rows.stop > rows.start for rows in ranges)


def _read_rows(reader: Reader, table: str, columns: list[str], rows: slice) -> Table:
    arrays = {column: reader.read(table, column, rows) for column in columns}
    native = {column: array.astype(array.dtype.newbyteorder("="), copy=False) for column, array in arrays.items()}
    return Table(native, table)


def read(path: PathLike, tables: str | Iterable[str] | None = None, *, frame: int | None = None) -> File:
    """Reads an HDF5 file, or a ROOT or Parquet file that driftlane wrote.

    Args:
        path: Its ending names the format: .h5, .root or .parquet.
        tables: Names such as "v0s" or "tracks/dedx"; by default, everything.
        frame: Only this time frame of TPC data, as a stage takes it. Indices then count within the frame, if the
            table that they name is in the file.
    """
    with opened(path) as reader:
        chosen = _chosen_columns(reader, tables)
        indexed = {_core.indexed_tables.get(f"{table}/{column}") for table in chosen for column in chosen[table]}
        indexed |= {"points"} if "clusters" in indexed else set()
        needed = [table for table in reader.columns if table in chosen or table in indexed]
        rows = {table: _rows_of_frame(reader, table, frame) for table in needed}
        found = {table: _read_rows(reader, table, columns, rows[table]) for table, columns in chosen.items()}
        has_rows = any(len(table) > 0 for name, table in found.items() if name not in FRAMELESS_TABLES)
        if frame and not has_rows and not _has_frame(reader, frame):
            raise _core.InputError(f"there is no data in frame {frame}")
        shifts = {table: -its_rows.start for table, its_rows in rows.items() if its_rows.start > 0}
        if "points" in shifts:  # Their tracks name them as clusters.
            shifts.setdefault("clusters", shifts["points"])
        for name, table in found.items():
            found[name] = table if name in FRAMELESS_TABLES else shifted(table, shifts)
            found[name]._attributes = reader.attributes
        return File(found, reader.attributes)


def read_tpc_conditions(path: PathLike) -> Conditions:
    """The field, drift, beam, detector, pad gains and maps that a file states, over the defaults."""
    with opened(path) as reader:
        return restored(reader.attributes, read(path, [table for table in CONDITION_TABLES if table in reader.columns]))


def _save(path: Path, names: list[str], attributes: Attributes, parts: Iterable[tuple[str, Table]]) -> None:
    """Only the writing is blamed on the output: `parts` may be reading another file."""
    for name in names:
        if not name.isidentifier() or name == "attributes":
            raise _core.InputError(f"{name!r} cannot be the name of a table")
    attributes = attributes | {"format_version": _core.format_version, "program_version": _core.version}
    stack = ExitStack()
    try:
        with blaming(path, "cannot be written"):
            writer = format_of(path).writer(path, names, attributes, stack)
        for name, table in parts:
            with blaming(path, "cannot be written"):
                writer.append(name, table)
    except BaseException as error:
        with suppress(Exception):  # What failed may fail again as it closes; the first cause is the one to tell.
            stack.__exit__(type(error), error, error.__traceback__)
        raise
    with blaming(path, "cannot be written"):
        stack.close()


def write(
    path: PathLike,
    tables: Table | Tables | Iterable[Tables],
    *,
    conditions: Conditions | None = None,
    attributes: Mapping[str, str | float | Sequence[float]] | None = None,
) -> None:
    """Writes tables. If it fails, an earlier file of that name stays whole.

    Args:
        path: Its ending names the format: .h5, .root or .parquet. A ROOT file has a TTree for each table. Of
            NAME.parquet, which holds the first table, the others go to NAME.TABLE.parquet.
        tables: One result, or several by name. Or any number of such dicts, of which one is held at a time: their
            rows are appended, and their indices moved to match. With TPC data, each is a time frame.
        conditions: The TPC's, so that `driftlane reco` can go on from the file. The field and the drift follow a
            `Table` that was read from a file or made by the tracker, but the gains and maps do not.
        attributes: Numbers, lists of numbers and texts to keep with the tables.
    """
    stated, maps = flattened(conditions) if conditions else ({}, {})
    stated = {name: np.asarray(value).tolist() for name, value in (attributes or {}).items()} | stated
    if isinstance(tables, Table):
        tables = {tables._name: tables}
    chunks: Iterator[Any] = iter([tables] if is_table(tables) else tables)
    first = next(chunks, None)
    if not isinstance(first, Mapping) or not first:
        raise _core.InputError('give the tables by name, as in {"v0s": v0s}')
    for table in first.values():
        stated = table._attributes | stated if isinstance(table, Table) else stated
    names = list(first)
    maps = {name: table for name, table in maps.items() if name not in names}
    parts = itertools.chain(joined(itertools.chain([first], chunks)), maps.items())
    _save(Path(path), [*names, *maps], stated, parts)


def convert(source: PathLike, target: PathLike, tables: str | Iterable[str] | None = None) -> None:
    """Copies tables to another format, a million rows at a time. The arguments are as for `read` and `write`."""
    with opened(source) as reader:
        chosen = _chosen_columns(reader, tables)
        if not chosen:
            raise _core.InputError("it has no tables")
        if tables is None:
            chosen = {table: chosen[table] for table in RESULTS_FIRST if table in chosen} | chosen
        for output in parquet_files(Path(target), list(chosen)).values():
            check_not_an_input(output, [source])
        parts = (
            (table, _read_rows(reader, table, columns, rows))
            for table, columns in chosen.items()
            for rows in _blocks(reader.n_rows(table))
        )
        _save(Path(target), list(chosen), reader.attributes, parts)
