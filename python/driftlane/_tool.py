"""The compiled `driftlane` program, which the package carries."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from . import _core

PROGRAM = (Path(_core.__file__).parent / "bin" / "driftlane").resolve()


def run(command: Sequence[str | Path], folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    """Runs one of our programs. If it fails, its last line becomes the error."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode < 0:
        raise _core.Error(f"the run was ended by signal {-done.returncode}")
    if done.returncode > 0:
        raise _core.Error(done.stderr.strip().rpartition("\n")[2].removeprefix("driftlane: "))
    return done
