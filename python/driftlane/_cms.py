"""FED data in CMS's ROOT files."""

import struct
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Any

from . import _core
from ._extras import require
from ._paths import PathLike, blaming, located

PIXEL_FEDS = range(1200, 1456)
COUNT_AT, FRAGMENTS_AT = 20, 30
"""Bytes into an event's collection."""
EVENTS_AT_ONCE = 16
USUAL_LABELS = ("rawDataCollector", "rawDataRepacker")


def fragments_of(collection: bytes, feds: range) -> dict[int, bytes]:
    """Those that are not empty."""
    fragments, offset = {}, FRAGMENTS_AT
    for fed in range(struct.unpack_from(">I", collection, COUNT_AT)[0]):
        (size,) = struct.unpack_from(">I", collection, offset)
        offset += 4 + size
        if size > 0 and fed in feds:
            fragments[fed] = collection[offset - size : offset]
    if offset != len(collection):
        raise _core.InputError(f"an event's FEDs take {offset} bytes, but it has {len(collection)}")
    return fragments


def branches_of(file: Any) -> list[Any]:
    tree = file.get("Events")
    branches = tree.values(filter_name="FEDRawDataCollection_*") if hasattr(tree, "num_entries") else []
    return [branch for branch in branches if branch.name.endswith(".obj")]


class RawFile:
    def __init__(self, path: PathLike, file: Any, label: str | None) -> None:
        self.path, self.file = path, file
        by_label = [(branch.name.split("_")[1], branch) for branch in branches_of(file)]
        wanted = [branch for own, branch in by_label if own in ((label,) if label else USUAL_LABELS)]
        chosen = wanted if wanted or label else [branch for _, branch in by_label]
        if len(chosen) != 1:
            labels = ", ".join(own for own, _ in by_label) or "none"
            raise _core.InputError(f"needs one FEDRawDataCollection{f' {label}' if label else ''}, and has: {labels}")
        self.branch = chosen[0]

    def __len__(self) -> int:
        return int(self.branch.num_entries)

    def events(self, start: int, stop: int, feds: range = PIXEL_FEDS) -> list[dict[int, bytes]]:
        uproot = require("uproot")
        with blaming(self.path, "has damaged FED data"):
            as_bytes = uproot.AsJagged(uproot.AsDtype("u1"))
            collections = self.branch.array(
                as_bytes, entry_start=start, entry_stop=stop, library="np", array_cache=None
            )
            return [fragments_of(collection.tobytes(), feds) for collection in collections]

    def packed(self, start: int, stop: int) -> bytes:
        """As in a pixel folder's raw.bin."""
        parts = []
        for event in self.events(start, stop):
            parts.append(struct.pack("<I", len(event)))
            parts += [struct.pack("<II", fed, len(fragment)) + fragment for fed, fragment in event.items()]
        return b"".join(parts)

    def close(self) -> None:
        self.file.close()


def open_if_raw(path: PathLike, label: str | None = None) -> RawFile | None:
    uproot = require("uproot")
    with ExitStack() as stack:
        try:
            file = stack.enter_context(uproot.open(located(path)))
            if not branches_of(file):
                return None
        except Exception:  # The reader of tables says what is wrong with it.
            return None
        with blaming(path, "cannot be read"):
            raw = RawFile(path, file, label)
        stack.pop_all()
        return raw


def iterate_cms(path: PathLike, *, label: str | None = None, feds: range = PIXEL_FEDS) -> Iterator[dict[int, bytes]]:
    """Gives each event of a CMS ROOT file as a dict from FED to bytes, which a `HitFinder` takes.

    Args:
        path: A file with a `FEDRawDataCollection` in its tree `Events`.
        label: Of the module that made the collection, if the file has several.
        feds: Those to keep; by default, the pixel detector's.
    """
    raw = open_if_raw(path, label)
    if raw is None:
        raise _core.FileError(f"{path}: is no ROOT file with a FEDRawDataCollection in its tree Events")
    with closing(raw):
        for start in range(0, len(raw), EVENTS_AT_ONCE):
            yield from raw.events(start, start + EVENTS_AT_ONCE, feds)
