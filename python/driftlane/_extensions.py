"""What the compiled tool and its file layer ask of Python."""

import os
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from . import _ccdb, alice, batch
from ._columns import Array
from ._extras import MissingExtraError, require
from ._parquet import ParquetSink, ParquetSource
from ._paths import Listing, blaming
from ._root import RootSink, RootSource
from .table import Table


def warn(message: object) -> None:
    print(f"driftlane: {message}", file=sys.stderr)


def open_source(path: str) -> "RootSource | ParquetSource | Chunk":
    if not path.lower().endswith(".root"):
        return ParquetSource(Path(path))
    source = RootSource(path)
    if _ccdb.KEY not in source.file:
        return source
    with closing(source), blaming(path, "cannot be read"):
        attributes, tables = _ccdb.read(source.file)
    return Chunk(path, tables, attributes)


def create_sink(path: Path, inputs: list[Path]) -> RootSink | ParquetSink:
    return RootSink(path) if path.suffix.lower() == ".root" else ParquetSink(path, inputs)


class Chunk:
    """Tables in memory, as a source."""

    def __init__(self, path: str, tables: dict[str, Table], attributes: dict[str, object] | None = None) -> None:
        self.files, self.values, self.attributes = [path], tables, attributes or {}
        self.tables = {name: Listing(len(table), list(table), []) for name, table in tables.items()}

    def read(self, table: str, column: str, rows: slice) -> Array:
        return self.values[table][column][rows]

    def close(self) -> None:
        self.values = {}


class AliceChunks:
    """In the end it tells which tracks it left out."""

    def __init__(self, path: str, chunks: Iterator[dict[str, Table]]) -> None:
        self.path, self.chunks, self.is_finished = path, chunks, False
        self.left_out: Counter[str] = Counter()

    def __next__(self) -> Chunk:
        tables = next(self.chunks, None)
        if tables is None:
            self.is_finished = True
            raise StopIteration
        self.left_out += tables["tracks"].left_out
        return Chunk(self.path, tables)

    def close(self) -> None:
        for why, count in self.left_out.items() if self.is_finished else []:
            warn(f"{self.path}: left out {count} track{'s' * (count > 1)} {why}")


def open_alice(
    path: str, keep: list[str], directory: str | None, bz_tesla: float | None, **keywords: Any
) -> AliceChunks | None:
    if not alice._is_ao2d_or_esd(path):
        return None
    branches = {name.rpartition(".")[2]: branch or name for name, _, branch in (word.partition("=") for word in keep)}
    return AliceChunks(path, alice.iterate(path, bz_tesla=bz_tesla, keep=branches, directory=directory, **keywords))


def why_no_pictures() -> str:
    try:
        require("matplotlib")
    except MissingExtraError as error:
        return str(error)
    return ""


def map_inputs(
    inputs: list[str],
    folder: str,
    options: list[str],
    *,
    split: bool,
    ending: str,
    device: str | None,
    scheduler: str | None,
    jobs: int | None,
) -> bool:
    # The tool's own handlers would end the program before the jobs' folders are removed.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    with ExitStack() as stack:
        client = stack.enter_context(require("distributed").Client(scheduler)) if scheduler else None
        at_once = jobs or len(os.sched_getaffinity(0))
        outcomes = batch.reconstruct(
            inputs, folder, options, client=client, at_once=at_once, split=split, suffix=f".{ending}", device=device
        )
    for outcome in outcomes:
        if outcome.status == "failed":
            warn(f"{outcome.output.name} failed: {outcome.message}")
        elif outcome.status == "stale":
            warn(f"{outcome.output.name}: {outcome.message}")
        elif outcome.message:
            print(outcome.message, file=sys.stderr)
    counts = Counter(outcome.status for outcome in outcomes)
    print(f"{counts['done']} done, {counts['skipped']} up to date, {counts['failed']} failed; see {folder}")
    return counts["failed"] == 0
