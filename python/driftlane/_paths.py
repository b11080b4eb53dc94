"""What the modules that open files share."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

from . import _core

PathLike: TypeAlias = str | os.PathLike[str]


class Listing(NamedTuple):
    """Of a table in a file."""

    n_rows: int
    columns: list[str]
    others: list[str]
    """Columns that do not hold numbers."""


def is_url(path: PathLike) -> bool:
    return isinstance(path, str) and "://" in path


def located(path: PathLike) -> str | Path:
    """A URL stays text: a `Path` would fold its double slashes. uproot would split a text at its colons."""
    return os.fspath(path) if is_url(path) else Path(path)


@contextmanager
def blaming(path: PathLike, failure: str) -> Iterator[None]:
    """Reports as `FileError` whatever another library raises: a damaged file trips readers in any number of ways."""
    try:
        yield
    except (_core.FileError, _core.SettingError, ImportError, MemoryError):
        raise
    except _core.InputError as error:
        raise _core.FileError(f"{path}: {error}") from error
    except Exception as error:
        errno = getattr(error, "errno", None)
        cause = os.strerror(errno) if errno else " ".join(str(error).split()) or type(error).__name__
        raise _core.FileError(f"{path}: {failure}: {cause}") from error


def write_text(target: Path, text: str) -> None:
    """Whole or not at all."""
    with closing(_core.io.PendingFile(target)) as pending, blaming(target, "cannot be written"):
        pending.temporary.write_text(text, "utf-8", "replace")
        pending.commit()
