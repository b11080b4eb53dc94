"""Tables in ROOT files: a TTree for each."""

import json
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from ._columns import Array, as_numbers
from ._extras import require
from ._paths import Listing, blaming, located
from .table import Table

SAMPLE_ENTRIES = 1000
FEWEST_LISTS = 3
"""So many branches with lists of the same lengths make a table, such as the x, y and z of each event's points."""


def _kind(branch: Any) -> str:
    """ "plain" for numbers or arrays of them, "list" for a list of those that may vary in length, or "other"."""
    types = require("awkward").types
    try:
        held = branch.array(entry_stop=0).type.content
    except Exception:  # uproot fails in many ways on a class that it does not know.
        return "other"
    is_list = isinstance(held, types.ListType) and held.parameter("__array__") is None
    held = held.content if is_list else held
    while isinstance(held, types.RegularType):
        held = held.content
    if not isinstance(held, types.NumpyType):
        return "other"
    return "list" if is_list else "plain"


class _Entries:
    """A row for each entry of a tree."""

    def __init__(self, tree: Any, columns: list[str], others: list[str]) -> None:
        self.tree = tree
        self.listing = Listing(int(tree.num_entries), columns, others)

    def read(self, column: str, rows: slice) -> Array:
        return as_numbers(self.tree[column].array(entry_start=rows.start, entry_stop=rows.stop), column)


class _Items:
    """A row for each item of a tree's lists, with its entry's plain values. By default `event` is the entry."""

    def __init__(self, entries: _Entries, lists: list[str]) -> None:
        self.entries, self.lists, tree = entries, lists, entries.tree
        steps = range(0, tree.num_entries, SAMPLE_ENTRIES)
        lengths = [_lengths(tree[lists[0]], first, first + SAMPLE_ENTRIES) for first in steps]
        self.starts = np.cumsum(np.concatenate([[0], *lengths]))
        columns = list(dict.fromkeys([*lists, *entries.listing.columns, "event"]))
        self.listing = Listing(int(self.starts[-1]), columns, [])

    def read(self, column: str, rows: slice) -> Array:
        first = int(np.searchsorted(self.starts, rows.start, "right")) - 1
        stop = max(int(np.searchsorted(self.starts, rows.stop)), first)
        lengths = np.diff(self.starts[first : stop + 1])
        if column in self.lists:
            lists = self.entries.tree[column].array(entry_start=first, entry_stop=stop)
            if not np.array_equal(require("awkward").num(lists), lengths):
                raise _core.InputError(f"the lists of {column} and {self.lists[0]} differ in length")
            values = as_numbers(require("awkward").flatten(lists), column)
        elif column in self.entries.listing.columns:
            values = np.repeat(self.entries.read(column, slice(first, stop)), lengths, axis=0)
        else:
            values = np.repeat(np.arange(first, stop), lengths)
        return values[rows.start - self.starts[first] : rows.stop - self.starts[first]]


def _lengths(branch: Any, first: int, stop: int) -> Array:
    return np.asarray(require("awkward").num(branch.array(entry_start=first, entry_stop=stop)))


def _tables_of(name: str, tree: Any) -> dict[str, _Entries | _Items]:
    kinds = {branch: _kind(tree[branch]) for branch in tree.keys(recursive=False)}
    alike: dict[tuple[int, ...], list[str]] = {}
    for branch in [branch for branch, kind in kinds.items() if kind == "list"]:
        alike.setdefault(tuple(_lengths(tree[branch], 0, SAMPLE_ENTRIES)), []).append(branch)
    lists = max((group for group in alike.values() if len(group) >= FEWEST_LISTS), key=len, default=[])
    for lengths, group in alike.items():  # Such as a covariance in a std::vector.
        kinds |= dict.fromkeys(group, "plain") if len(set(lengths)) <= 1 and group is not lists else {}
    plain = [branch for branch, kind in kinds.items() if kind == "plain"]
    entries = _Entries(tree, plain, [branch for branch in kinds if branch not in (*plain, *lists)])
    return {name: _Items(entries, lists), f"{name}_entries": entries} if lists else {name: entries}


class RootSource:
    def __init__(self, path: str) -> None:
        self.files = [path]
        with blaming(path, "cannot be read"):
            self.file = require("uproot").open(located(path), array_cache=None)
            classes = self.file.classnames(cycle=False)
            self.attributes = (
                json.loads(str(self.file["attributes"])) if classes.get("attributes") == "TObjString" else {}
            )
            self.readers: dict[str, _Entries | _Items] = {}
            for key in [key for key, kind in classes.items() if kind.startswith(("TTree", "TNtuple", "ROOT::RNTuple"))]:
                self.readers |= _tables_of(key.replace("/", "_"), self.file[key])
        self.tables = {name: reader.listing for name, reader in self.readers.items()}

    def read(self, table: str, column: str, rows: slice) -> Array:
        with blaming(self.files[0], "cannot be read"):
            return self.readers[table].read(column, rows)

    def close(self) -> None:
        self.file.close()


class RootSink:
    def __init__(self, path: Path) -> None:
        uproot = require("uproot")
        self.path, self.stack = path, ExitStack()
        self.pending = _core.io.PendingFile(path)
        with blaming(path, "cannot be written"):
            self.file = self.stack.enter_context(
                uproot.recreate(self.stack.enter_context(self.pending.temporary.open("w+b")))
            )
        self.trees: dict[str, Any] = {}

    def append(self, table: Table, attributes: dict[str, Any], _main_table: str) -> None:
        with blaming(self.path, "cannot be written"):
            if not self.trees:
                self.file["attributes"] = json.dumps(attributes)
            if table._name not in self.trees:
                types = {column: np.dtype((table[column].dtype, table[column].shape[1:])) for column in table}
                self.trees[table._name] = self.file.mktree(table._name, types)
            if len(table) > 0:
                self.trees[table._name].extend(dict(table))

    def commit(self) -> None:
        with blaming(self.path, "cannot be written"):
            self.stack.close()
        self.pending.commit()

    def close(self) -> None:
        with closing(self.pending):
            self.stack.close()
