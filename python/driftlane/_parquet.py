"""Tables in Parquet. A file holds one, so NAME.parquet has the main table, and NAME.TABLE.parquet each other."""

import json
import secrets
import warnings
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from ._columns import Array, as_numbers
from ._extras import require
from ._paths import Listing, blaming
from .table import Table

KEY = "driftlane"


def _side_file(path: Path, table: str) -> Path:
    return path.with_suffix(f".{table}{path.suffix}")


def _contents(path: Path) -> dict[str, Any]:
    """Its `attributes` and `tables`, the `run` that wrote it, and of a side file, what it is `part_of`."""
    with blaming(path, "cannot be read"):
        stated = require("pyarrow.parquet").read_metadata(path).metadata or {}
        if KEY.encode() in stated:
            return dict(json.loads(stated[KEY.encode()]))
        return {"attributes": json.loads(stated.get(b"PANDAS_ATTRS", "{}")), "tables": [path.stem]}


def _belongs(side: Path, table: str, main: dict[str, Any]) -> bool:
    contents = _contents(side)
    return contents["tables"] == [table] and all(contents.get(key) == main.get(key) for key in ("run", "attributes"))


def _holds_numbers(kind: Any) -> bool:
    types = require("pyarrow").types
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return _holds_numbers(kind.value_type)
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind))


class ParquetSource:
    def __init__(self, path: Path) -> None:
        contents = _contents(path)
        self.attributes = contents["attributes"]
        paths = {contents["tables"][0]: path}
        for table in contents["tables"][1:]:
            side = _side_file(path, table)
            if not side.exists():
                warnings.warn(f"{path}: its table {table} is left out, since {side.name} is missing", stacklevel=1)
            elif _belongs(side, table, contents):
                paths[table] = side
            else:
                raise _core.FileError(f"{path}: {side.name} is from another run; bring back its own, or move it away")
        self.files = list(paths.values())
        self.readers = {table: require("pyarrow.parquet").ParquetFile(file) for table, file in paths.items()}
        self.tables: dict[str, Listing] = {}
        for table, file in self.readers.items():
            fields = [field for field in file.schema_arrow if not field.name.startswith("__index_level_")]
            columns = [field.name for field in fields if _holds_numbers(field.type)]
            others = [field.name for field in fields if field.name not in columns]
            self.tables[table] = Listing(file.metadata.num_rows, columns, others)

    def read(self, table: str, column: str, rows: slice) -> Array:
        file = self.readers[table]
        edges = np.cumsum([0] + [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)])
        groups = np.flatnonzero((edges[1:] > rows.start) & (edges[:-1] < rows.stop)).tolist()
        with blaming(self.files[0], "cannot be read"):
            values = as_numbers(file.read_row_groups(groups, [column])[column], f"{table}/{column}")
        return values[rows.start - edges[groups[0]] : rows.stop - edges[groups[0]]] if groups else values

    def close(self) -> None:
        for file in self.readers.values():
            file.close()


def _side_files_of(path: Path) -> set[Path]:
    """Those of the result that has this name now."""
    sides = set()
    with suppress(_core.FileError):
        main = _contents(path)
        for table in main["tables"][1:]:
            with suppress(_core.FileError):
                sides |= {side} if _belongs(side := _side_file(path, table), table, main) else set()
    return sides


class ParquetSink:
    def __init__(self, path: Path, inputs: list[Path]) -> None:
        self.parquet = require("pyarrow.parquet")
        self.path, self.inputs, self.earlier = path, inputs, _side_files_of(path)
        self.contents: dict[str, Any] = {"run": secrets.token_hex(8)}
        self.stack = ExitStack()
        self.pending = {path: self.stack.enter_context(closing(_core.io.PendingFile(path)))}
        self.writers: dict[str, Any] = {}
        self.main_table = ""

    def _claim(self, side: Path) -> None:
        """The user did not name it, so it may replace only a part of what was named."""
        _core.io.check_not_an_input(side, self.inputs)
        is_free = side in self.earlier or not side.exists()
        with suppress(_core.FileError):
            is_free = is_free or _contents(side).get("part_of") == self.path.name
        if not is_free:
            advice = "move it away, or choose another name for the output"
            raise _core.FileError(f"{side}: exists, and is no part of an earlier {self.path.name}; {advice}")
        self.pending[side] = self.stack.enter_context(closing(_core.io.PendingFile(side)))

    def append(self, table: Table, attributes: dict[str, Any], main_table: str) -> None:
        name, self.main_table = table._name, main_table
        self.contents["attributes"] = attributes
        target = self.path if name == main_table else _side_file(self.path, name)
        contents = self.contents | {"tables": [name]} | ({} if name == main_table else {"part_of": self.path.name})
        rows = table.to_arrow().replace_schema_metadata({KEY: json.dumps(contents)})
        with blaming(target, "cannot be written"):
            if target not in self.pending:
                self._claim(target)
            if name not in self.writers:
                writer = self.parquet.ParquetWriter(self.pending[target].temporary, rows.schema)
                self.writers[name] = self.stack.enter_context(writer)
            self.writers[name].write_table(rows)

    def commit(self) -> None:
        tables = list(dict.fromkeys([self.main_table, *self.writers]))
        with blaming(self.path, "cannot be written"):
            self.writers[self.main_table].add_key_value_metadata({KEY: json.dumps(self.contents | {"tables": tables})})
            for writer in self.writers.values():
                writer.close()
            for file in self.pending.values():
                file.finish()
            for file in reversed(self.pending.values()):
                file.commit()
            for side in self.earlier - self.pending.keys():
                if not any(given.exists() and side.samefile(given) for given in self.inputs):
                    side.unlink()

    def close(self) -> None:
        self.stack.close()
