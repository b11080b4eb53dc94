"""Finds the columns in other libraries' tables, and gives them the types that a stage takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core

Array = NDArray[Any]


def _names_in(source: Any) -> list[str] | None:
    if hasattr(source, "keys"):  # A dict, a pandas frame, an HDF5 group or one of our tables.
        return list(source.keys())
    if isinstance(source, np.ndarray):
        return None if source.dtype.names is None else list(source.dtype.names)
    if hasattr(source, "column_names"):  # Arrow
        return list(source.column_names)
    return list(source.fields) if hasattr(source, "fields") else None  # Awkward


def is_table(source: Any) -> bool:
    return _names_in(source) is not None


def column_names(source: Any, table: str) -> list[str]:
    names = _names_in(source)
    if names is None:
        kinds = "a Table, dict, pandas frame, Arrow table, Awkward array or structured array"
        raise _core.InputError(f"{table} must be {kinds}, not {type(source).__name__}")
    return names


def parts_of(name: str, names: list[str]) -> list[str]:
    """`cov_0`, `cov_1` and so on: how a flat table holds a column with several numbers in a row."""
    parts: list[str] = []
    while (part := f"{name}_{len(parts)}") in names:
        parts.append(part)
    return parts


def is_on_device(values: Any) -> bool:
    """Whether an array says through DLPack that the host cannot read it."""
    on_host = (1, 3, 11)  # Plain memory, and that which CUDA or ROCm has pinned.
    is_arrow = type(values).__module__.startswith("pyarrow")  # It refuses to say for lists.
    return not is_arrow and hasattr(values, "__dlpack_device__") and values.__dlpack_device__()[0] not in on_host


def _from_arrow(values: Any) -> Array:
    if values.null_count > 0:
        raise ValueError("some values are missing")
    if hasattr(values, "chunks"):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    if hasattr(values.type, "list_size"):
        return _from_arrow(values.flatten()).reshape(len(values), values.type.list_size)
    return np.asarray(values)


def _from_any(values: Any) -> Array:
    if isinstance(values, _core.io.LazyColumn):
        return values.fetch()
    library = type(values).__module__.partition(".")[0]
    if library == "pyarrow":
        return _from_arrow(values)
    if library == "awkward":
        return np.asarray(values.to_numpy(allow_missing=False))
    if np.ma.is_masked(values):
        raise ValueError("some values are masked")
    return np.asarray(values)


def as_numbers(values: Any, label: str) -> Array:
    """A view wherever the source allows one."""
    try:
        array = _from_any(values)
        if array.dtype == object:  # As pandas holds a list in each row.
            array = np.array(array.tolist())
    except ValueError as error:
        cause = str(error).partition("\n")[0]
        raise _core.InputError(f"{label} is not a regular array of numbers: {cause}") from error
    if array.dtype.kind not in "biuf":
        raise _core.InputError(f"{label} does not hold numbers alone; its type is {array.dtype}")
    if array.ndim == 0:
        raise _core.InputError(f"{label} is a single number, not a column")
    return array


def as_plain(values: Any, label: str) -> Array:
    """Contiguous, in this machine's byte order, and of a type that C++ has."""
    array = as_numbers(values, label)
    size = min(max(array.itemsize, 4), 8) if array.dtype.kind == "f" else array.itemsize
    return np.require(array, f"{array.dtype.kind}{size}", ["C", "A"])
