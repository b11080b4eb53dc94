"""Tables in HDF5, ROOT and Parquet. Each format has a reader and a writer, which live as long as an `ExitStack`."""

import json
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import h5py
import numpy as np

from . import _core
from ._columns import Array, as_numbers
from ._extras import require
from ._paths import pending
from .table import Table

Attributes = dict[str, Any]


class Reader(Protocol):
    attributes: Attributes
    columns: dict[str, list[str]]
    """By table."""

    def n_rows(self, table: str) -> int: ...
    def read(self, table: str, column: str, rows: slice) -> Array: ...


class Writer(Protocol):
    def append(self, name: str, table: Table) -> None:
        """The first call for a table fixes its columns."""


class Hdf5Reader:
    most_bytes_per_file_byte = 1032 * 8  # Deflate's limit, with room for a column that was never written.

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.file = stack.enter_context(h5py.File(path))
        self.size = path.stat().st_size
        plain = {name: np.asarray(value) for name, value in self.file.attrs.items()}
        self.attributes = {name: self._scalar(value.item()) for name, value in plain.items() if value.size == 1}
        self.attributes |= {name: v.tolist() for name, v in plain.items() if v.size > 1 and v.dtype.kind in "iuf"}
        self.columns = {
            table: [name for name, column in group.items() if isinstance(column, h5py.Dataset) and column.ndim > 0]
            for table, group in self.file.items()
            if isinstance(group, h5py.Group)
        }

    @staticmethod
    def _scalar(value: Any) -> Any:
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    def n_rows(self, table: str) -> int:
        return max((len(self.file[table][column]) for column in self.columns[table]), default=0)

    def read(self, table: str, column: str, rows: slice) -> Array:
        dataset = self.file[table][column]
        if dataset.nbytes > self.size * self.most_bytes_per_file_byte:
            raise _core.InputError(f"{table}/{column} claims {len(dataset)} rows, more than {self.size} bytes can hold")
        return np.asarray(dataset[rows])


class Hdf5Writer:
    def __init__(self, path: Path, _tables: list[str], attributes: Attributes, stack: ExitStack) -> None:
        # With a chunk cache, a full disk would first show when a dataset is closed, which HDF5 does not survive.
        self.file = stack.enter_context(h5py.File(stack.enter_context(pending(path)), "w", rdcc_nbytes=0))
        self.file.attrs.update(attributes)

    def append(self, name: str, table: Table) -> None:
        group = self.file.require_group(name)
        for column in table:
            values = table[column]
            if column not in group:
                row, chunk = values.shape[1:], min(max(len(table), 1 << 12), 1 << 16)
                group.create_dataset(column, (0, *row), values.dtype, maxshape=(None, *row), chunks=(chunk, *row))
            dataset = group[column]
            dataset.resize(len(dataset) + len(table), axis=0)
            dataset[len(dataset) - len(table) :] = values


class RootReader:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.file = stack.enter_context(require("uproot").open(path, array_cache=None))
        if "attributes" not in self.file:
            raise _core.InputError("driftlane did not write it; AO2D and ESD files are read by driftlane.alice")
        self.attributes = json.loads(str(self.file["attributes"]))
        trees = self.file.keys(cycle=False, recursive=False, filter_classname="TTree")
        self.columns = {table: self.file[table].keys() for table in trees}

    def n_rows(self, table: str) -> int:
        return int(self.file[table].num_entries)

    def read(self, table: str, column: str, rows: slice) -> Array:
        return np.asarray(self.file[table][column].array(entry_start=rows.start, entry_stop=rows.stop, library="np"))


class RootWriter:
    def __init__(self, path: Path, _tables: list[str], attributes: Attributes, stack: ExitStack) -> None:
        uproot = require("uproot")
        stream = stack.enter_context(stack.enter_context(pending(path)).open("w+b"))
        self.file = stack.enter_context(uproot.recreate(stream))
        self.file["attributes"] = json.dumps(attributes)
        self.trees: dict[str, Any] = {}

    def append(self, name: str, table: Table) -> None:
        if name not in self.trees:
            types = {column: np.dtype((table[column].dtype, table[column].shape[1:])) for column in table}
            self.trees[name] = self.file.mktree(name, types)
        if len(table) > 0:
            self.trees[name].extend(dict(table))


def parquet_files(path: Path, tables: list[str]) -> dict[str, Path]:
    """A Parquet file holds one table. The first has the given name, so that any reader finds it."""
    return {table: path.with_suffix(f".{table}.parquet") if i > 0 else path for i, table in enumerate(tables)}


class ParquetReader:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        parquet = require("pyarrow.parquet")
        stated = (parquet.read_schema(path).metadata or {}).get(b"driftlane")
        contents: dict[str, Any] = json.loads(stated) if stated else {"attributes": {}, "tables": [path.stem]}
        self.attributes = contents["attributes"]
        self.files = {}
        for table, its_path in parquet_files(path, contents["tables"]).items():
            if its_path.exists():
                self.files[table] = stack.enter_context(parquet.ParquetFile(its_path))
            else:
                warnings.warn(f"{path}: its table {table} is left out, since {its_path.name} is missing", stacklevel=1)
        self.columns = {table: file.schema_arrow.names for table, file in self.files.items()}

    def n_rows(self, table: str) -> int:
        return int(self.files[table].metadata.num_rows)

    def read(self, table: str, column: str, rows: slice) -> Array:
        file = self.files[table]
        edges = np.cumsum([0] + [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)])
        groups = np.flatnonzero((edges[1:] > rows.start) & (edges[:-1] < rows.stop)).tolist()
        values = as_numbers(file.read_row_groups(groups, [column])[column], f"{table}/{column}")
        return values[rows.start - edges[groups[0]] : rows.stop - edges[groups[0]]] if groups else values


class ParquetWriter:
    def __init__(self, path: Path, tables: list[str], attributes: Attributes, stack: ExitStack) -> None:
        self.parquet = require("pyarrow.parquet")
        self.tables, self.attributes = tables, attributes
        # The stack closes every file before it renames any, and renames the first last.
        self.paths = {table: stack.enter_context(pending(name)) for table, name in parquet_files(path, tables).items()}
        self.stack = stack
        self.files: dict[str, Any] = {}

    def append(self, name: str, table: Table) -> None:
        contents = {"attributes": self.attributes, "tables": self.tables if name == self.tables[0] else [name]}
        rows = table.to_arrow().replace_schema_metadata({"driftlane": json.dumps(contents)})
        if name not in self.files:
            self.files[name] = self.stack.enter_context(self.parquet.ParquetWriter(self.paths[name], rows.schema))
        self.files[name].write_table(rows)


class Format(NamedTuple):
    reader: Callable[[Path, ExitStack], Reader]
    writer: Callable[[Path, list[str], Attributes, ExitStack], Writer]


FORMATS = {
    ".h5": Format(Hdf5Reader, Hdf5Writer),
    ".hdf5": Format(Hdf5Reader, Hdf5Writer),
    ".root": Format(RootReader, RootWriter),
    ".parquet": Format(ParquetReader, ParquetWriter),
}


def format_of(path: Path) -> Format:
    if path.suffix not in FORMATS:
        raise _core.FileError(f"{path}: the name must end in .h5, .root or .parquet")
    return FORMATS[path.suffix]
