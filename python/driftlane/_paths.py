"""Files that appear whole or not at all, and errors that name their file."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from . import _core

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def blaming(path: Path, failure: str) -> Iterator[None]:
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


def check_not_an_input(output: Path, inputs: Iterable[PathLike]) -> None:
    if output.exists() and any(os.path.exists(path) and output.samefile(path) for path in inputs):
        raise _core.FileError(f"{output}: is an input of this run; choose another name for the output")


@contextmanager
def pending(target: Path) -> Iterator[Path]:
    """Gives a temporary name, which replaces the target if all goes well."""
    destination = target.resolve()
    if destination.exists() and not destination.is_file():
        raise _core.FileError(f"{target}: cannot be written: it is not a regular file")
    temporary = destination.with_name(f"{destination.name}.{secrets.token_hex(4)}.partial")
    with blaming(target, "cannot be written"):
        temporary.touch()
    try:
        yield temporary
        with blaming(target, "cannot be written"):
            temporary.replace(destination)
    finally:
        temporary.unlink(missing_ok=True)
