"""The table that stages and readers return."""

from collections.abc import Iterable, Iterator, KeysView, Mapping
from typing import Any, NoReturn, Protocol, Self, overload

import numpy as np

from . import _core
from ._columns import Array, as_numbers, column_names, parts_of
from ._extras import require
from ._keywords import are_same, suggestion

__all__ = ["Table", "TableLike"]

FIT_CONDITIONS = ("bz_tesla", "drift_cm_per_bin", "time_offset")
"""Those that tracks and decays hold for, and no others."""
_WIDE_COLUMNS = ("cov", "entries", "vertex_cov")
"""Those in files that have several numbers in a row."""


class TableLike(Protocol):
    """A `Table`, a dict of arrays, a pandas frame, an Arrow table, or a flat Awkward or NumPy array of records."""

    def __getitem__(self, name: str, /) -> Any: ...


class Table:
    """Named, equally long NumPy columns.

    `table.x` and `table["x"]` give a column. `table[rows]` takes a mask, a slice or an array of row numbers, and
    `table[["x", "y"]]` some columns. `table["pt"] = values` adds a column, or replaces one. `len` counts the rows,
    and iteration gives the columns' names.

    A stage's result views the library's memory, so its columns are read-only. They stay on their device until they
    are first read. What the stage attaches, such as `tracks.clusters`, is an attribute too, and does not follow a
    selection of rows.
    """

    __slots__ = ("_attached", "_attributes", "_columns", "_n_rows", "_name")

    def __init__(self, columns: TableLike, name: str = "table") -> None:
        """Views the columns, and joins `cov_0`, `cov_1` and so on. `name` is for messages."""
        names = column_names(columns, name)
        arrays = {str(column): as_numbers(columns[column], f"{name}/{column}") for column in names}
        n_rows = len(next(iter(arrays.values()), ()))
        for column, values in arrays.items():
            if len(values) != n_rows:
                raise _core.InputError(f"{name}/{column} has {len(values)} rows, but the table has {n_rows}")
        for wide in _WIDE_COLUMNS:
            if wide not in arrays and (parts := parts_of(wide, names)):
                arrays[wide] = np.column_stack([arrays.pop(part) for part in parts])
        self._name = name
        self._n_rows = n_rows
        self._columns: dict[str, Any] = arrays
        self._attached: dict[str, Any] = {}
        self._attributes = attributes_of(columns)

    @classmethod
    def _of(cls, name: str, n_rows: int, columns: dict[str, Any], attached: dict[str, Any]) -> Self:
        table = cls.__new__(cls)
        table._name, table._n_rows, table._columns, table._attached = name, n_rows, columns, attached
        table._attributes = {}
        return table

    def keys(self) -> KeysView[str]:
        """The columns' names."""
        return self._columns.keys()

    def to_pandas(self) -> Any:
        """A copy. A column with several numbers in a row is split: `cov_0`, `cov_1` and so on. Stages take that."""
        flat: dict[str, Array] = {}
        for name in self:
            values = self[name]
            flat |= {name: values} if values.ndim == 1 else {f"{name}_{i}": part for i, part in enumerate(values.T)}
        frame = require("pandas").DataFrame(flat)
        frame.attrs.update(self._attributes)
        return frame

    def to_awkward(self) -> Any:
        """An Awkward array of records that shares the memory."""
        return require("awkward").Array(dict(self))

    def to_arrow(self) -> Any:
        """An Arrow table that shares the memory."""
        arrow = require("pyarrow")

        def convert(values: Array) -> Any:
            numbers = arrow.array(values.reshape(-1))
            return numbers if values.ndim == 1 else arrow.FixedSizeListArray.from_arrays(numbers, values.shape[1])

        return arrow.table({name: convert(self[name]) for name in self})

    def to_dlpack(self) -> dict[str, Any]:
        """Each column where it lies, on a GPU too, for another library's `from_dlpack`. Nothing is copied."""
        return {
            name: values.to_dlpack() if isinstance(values, _core.io.LazyColumn) else values
            for name, values in self._columns.items()
        }

    def __array__(self, *_arguments: Any, **_keywords: Any) -> NoReturn:
        """Else pandas and NumPy would take the columns' names for the data."""
        raise TypeError("a table is no array; take a column, or call to_pandas, to_arrow or to_awkward")

    def __len__(self) -> int:
        return self._n_rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    @overload
    def __getitem__(self, key: str) -> Array: ...
    @overload
    def __getitem__(self, key: slice | Array | list[int] | list[str]) -> "Table": ...
    def __getitem__(self, key: Any) -> "Array | Table":
        if not isinstance(key, str):
            return self._part(key)
        if key not in self._columns:
            raise KeyError(self._missing(key))
        return as_numbers(self._columns[key], key)

    def __setitem__(self, name: str, values: Any) -> None:
        """A single number goes into every row."""
        if not isinstance(name, str):
            raise TypeError("a table takes whole columns, by name")
        label = f"{self._name}/{name}"
        array = as_numbers(np.full(len(self), values) if np.isscalar(values) else values, label)
        if self._columns and len(array) != len(self):
            raise _core.InputError(f"{label} has {len(array)} rows, but the table has {len(self)}")
        self._columns, self._n_rows = self._columns | {name: array}, len(array)

    def _part(self, key: Any) -> "Table":
        if isinstance(key, list) and key and isinstance(key[0], str):
            part = Table({name: self[name] for name in key}, self._name)
        elif isinstance(key, slice) or np.ndim(key) == 1:
            part = Table({name: self[name][key] for name in self}, self._name)
        else:
            raise TypeError("a table takes the names of columns, or a mask, a slice or an array of rows")
        part._attributes = self._attributes
        return part

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in self._attached:
            return self._attached[name]
        if name in self._columns:
            return self[name]
        raise AttributeError(self._missing(name))

    def _missing(self, name: str) -> str:
        return f"{self._name} has no column {name}{suggestion(name, [*self._columns, *self._attached])}"

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *self._columns, *self._attached]

    def __eq__(self, other: object) -> bool:
        """Whether the columns have the same names and values."""
        if not isinstance(other, Table):
            return NotImplemented
        return self.keys() == other.keys() and all(are_same(self[name], other[name]) for name in self)

    __hash__ = None  # type: ignore[assignment]

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"_attributes": self._attributes}
        return self._of, (self._name, self._n_rows, dict(self), self._attached), (None, state)

    def __repr__(self) -> str:
        attached = f"; attached: {', '.join(self._attached)}" if self._attached else ""
        return f"<{self._name}, {self._n_rows} rows: {', '.join(self)}{attached}>"


def attributes_of(source: Any) -> dict[str, Any]:
    """What a table says of its making: the attributes of its file, or the conditions of its stage."""
    if isinstance(source, Table):
        return source._attributes
    return dict(source.attrs) if type(source).__module__.startswith("pandas") else {}


def note_conditions(table: Table, conditions: "_core.tpc.Conditions") -> None:
    """So that the field is not lost when a result is written or passed on."""
    table._attributes, tables = _core.io.stored(conditions)
    if "detector_rows" in tables and "event" in table:
        table._attributes["row_radii_cm"] = tables["detector_rows"].radius.tolist()


def stage_input(source: Any, table: str, wanted: list[str]) -> dict[str, Any]:
    """Those of the wanted columns and attachments that the source has. Our own columns stay on their device."""
    names = column_names(source, table)
    if "frame" in names:
        frames = as_numbers(source["frame"], f"{table}/frame")
        if len(frames) > 0 and frames.min() != frames.max():
            raise _core.InputError(f"{table} holds several time frames, and a stage takes one; use read(path, frame=N)")
    own: Mapping[str, Any] = source._columns | source._attached if isinstance(source, Table) else {}
    found = {}
    for name in wanted:
        if name in own:
            found[name] = own[name]
        elif name in names:
            found[name] = source[name]
        elif parts := parts_of(name, names):
            found[name] = np.column_stack([as_numbers(source[part], f"{table}/{part}") for part in parts])
    return found
