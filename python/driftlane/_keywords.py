"""What the classes of settings and conditions do in Python."""

import difflib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from . import _core


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    return "".join(f"; did you mean {match}?" for match in difflib.get_close_matches(name, list(known), n=1))


def check_keywords(given: Iterable[str], known: Sequence[str], prefix: str) -> None:
    for name in given:
        if name not in known:
            raise _core.SettingError(f"there is no setting {prefix}{name}{suggestion(name, known)}")


def are_same(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray):
        return np.array_equal(first, second, equal_nan=True)
    return bool(first == second)


def are_equal(first: Any, second: Any) -> bool:
    return type(first) is type(second) and all(map(are_same, first.to_dict().values(), second.to_dict().values()))


def describe(record: Any) -> str:
    """Shows what differs from the defaults."""
    defaults = type(record)().to_dict()
    changes = [f"{name}={value!r}" for name, value in record.to_dict().items() if not are_same(value, defaults[name])]
    return f"{type(record).__name__}({', '.join(changes)})"
