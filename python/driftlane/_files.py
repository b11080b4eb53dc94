"""Reads and writes tables. docs/files.md says what they hold."""

import itertools
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from . import _core
from ._chunks import Tables, joined
from ._columns import is_table
from ._core.tpc import Conditions
from ._paths import PathLike
from .table import FIT_CONDITIONS, Table, attributes_of


class File(dict[str, Table]):
    """The tables of a file, by name.

    Attributes:
        attributes: Such as `settings` and `bz_tesla`.
    """

    def __init__(self, tables: Mapping[str, Table], attributes: dict[str, Any]) -> None:
        super().__init__(tables)
        self.attributes = attributes

    def __missing__(self, name: str) -> Table:
        raise KeyError(f"there is no table {name}, only {', '.join(self) or 'none'}")


def _opened(path: PathLike, tables: str | Iterable[str] | None) -> tuple[_core.io.Reader, list[str]]:
    reader = _core.io.Reader(path)
    names = [tables] if isinstance(tables, str) else list(reader.tables if tables is None else tables)
    for column in reader.left_out(names) if names else []:
        warnings.warn(f"{path}: left out {column}, which does not hold numbers", stacklevel=3)
    return reader, names


def read(path: PathLike, tables: str | Iterable[str] | None = None, *, frame: int | None = None) -> File:
    """Reads the tables of an HDF5, ROOT or Parquet file.

    Args:
        path: Its ending names the format: .h5, .root or .parquet.
        tables: Names such as "v0s" or "tracks/dedx"; by default, everything.
        frame: Only this time frame of TPC data, as a stage takes it. Indices then count within the frame, if the
            table that they name is in the file.
    """
    reader, names = _opened(path, tables)
    file = File(reader.read(names, frame) if names else {}, reader.attributes)
    if frame is not None and "frame_conditions" in reader.tables:
        file.attributes |= reader.frame_attributes(frame)
    for table in file.values():
        table._attributes = file.attributes
    return file


def read_tpc_conditions(path: PathLike, *more: PathLike, frame: int = 0) -> Conditions:
    """The field, drift, beam, detector, pad gains and maps that files state, over the defaults.

    Args:
        path: A file of tables, or one of ALICE's calibration objects for the pad gains, the drift or the magnets.
        more: Others, of which the later ones win. One that is named "FILE@N" holds from time frame N on.
        frame: The time frame for which they are wanted.
    """
    return _core.io.tpc_conditions([path, *more], frame)


def _is_fitted(table: Any) -> bool:
    return bool(attributes_of(table)) and not {"q_pt", "cos_pa"}.isdisjoint(table.keys())


def _agreeing(chunks: Iterable[Tables], stated: Mapping[str, Any]) -> Iterator[Tables]:
    """A file has one set of conditions, which must be those that its tracks and decays were made with."""
    for chunk in chunks:
        for key, table in chunk.items():
            own = attributes_of(table) if _is_fitted(table) else {}
            for name in [name for name in FIT_CONDITIONS if name in own]:
                if not np.isclose(own[name], stated.get(name, np.nan)):
                    instead = f"would state {stated.get(name, 'none')}"
                    raise _core.InputError(f"{key} were made with {name} = {own[name]}, but the file {instead}")
        yield chunk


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
            rows are appended, and their indices and labels moved to match. With TPC data, each is a time frame.
        conditions: The TPC's, so that `driftlane reco` can go on from the file. The field and the drift follow a
            table that was read from a file or made by a stage, but the gains and maps do not.
        attributes: Numbers, lists of numbers and texts to keep with the tables.
    """
    if isinstance(tables, Table):
        tables = {tables._name: tables}
    chunks: Iterator[Any] = iter([tables] if is_table(tables) else tables)
    first = next(chunks, None)
    if not isinstance(first, Mapping) or not first:
        raise _core.InputError('give the tables by name, as in {"v0s": v0s}')
    stated: dict[str, Any] = {}
    for table in sorted(first.values(), key=_is_fitted, reverse=True):
        stated = attributes_of(table) | stated
    stated |= {name: np.asarray(value).tolist() for name, value in (attributes or {}).items()}
    settings, maps = _core.io.stored(conditions) if conditions else ({}, {})
    stated |= settings
    with closing(_core.io.Writer(path, [])) as writer:
        writer.begin(next(iter(first)), stated)
        for name, table in joined(_agreeing(itertools.chain([first], chunks), stated)):
            writer.append(name, table)
        for name in maps.keys() - first.keys():
            writer.append(name, maps[name])
        writer.commit()


def convert(source: PathLike, target: PathLike, tables: str | Iterable[str] | None = None) -> None:
    """Copies tables to another format, a million rows at a time. The arguments are as for `read` and `write`."""
    reader, names = _opened(source, tables)
    with closing(_core.io.Writer(target, reader.files)) as writer:
        writer.copy(reader, [] if tables is None else names)
        writer.commit()
