"""Finds the trees in one directory of an AO2D file."""

import re
from typing import Any

import numpy as np

from . import _core
from ._columns import Array


def versions_of(directory: Any, name: str) -> list[str]:
    """`O2collision_001` is an `O2collision`."""
    return [key for key in directory.keys(cycle=False, recursive=False) if re.fullmatch(rf"{name}(_\d+)?", key)]


def find_tree(directory: Any, *names: str) -> Any:
    """The first of these that is there, in its latest version."""
    for name in names:
        if versions := versions_of(directory, name):
            return directory[max(versions)]
    return None


def tree(directory: Any, *names: str) -> Any:
    found = find_tree(directory, *names)
    if found is None:
        raise _core.InputError(f"{directory.object_path.strip('/') or 'it'} has no tree {' or '.join(names)}")
    return found


def whole(branch: Any) -> Array:
    return np.asarray(branch.array(library="np"))


def indices(branch: Any, n_targets: int) -> Array:
    """Rows of another tree. O2 means none by any negative number, which becomes -1."""
    rows = np.maximum(whole(branch), -1)
    if rows.max(initial=-1) >= n_targets:
        raise _core.InputError(
            f"{branch.tree.name}/{branch.name} is {rows.max()}, beyond the {n_targets} that there are"
        )
    return np.asarray(rows)
