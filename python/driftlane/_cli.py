"""The `driftlane` command. It is the compiled tool, to which `_extensions` adds what needs Python."""

import shlex
import signal
import sys
import warnings
from pathlib import Path

from . import _core
from ._extensions import warn
from ._extras import MissingExtraError


def run(words: list[str]) -> int:
    """The first word is the program's name, under which the demo prints its commands."""
    warnings.showwarning = lambda message, *_place, **_keywords: warn(message)
    try:
        return _core.io.run_program(words)
    except (_core.Error, MissingExtraError, OSError) as error:
        warn(error)
    except MemoryError:
        warn("out of memory")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 1


def main() -> int:
    is_command = Path(sys.argv[0]).name == "driftlane"
    return run(["driftlane" if is_command else f"{shlex.quote(sys.executable)} -m driftlane", *sys.argv[1:]])
