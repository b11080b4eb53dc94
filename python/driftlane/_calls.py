"""Chooses among the calls that a stage declares under one name."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from ._columns import column_names, is_table


class Parameter(NamedTuple):
    name: str
    annotation: str
    is_optional: bool
    columns: list[str] | None
    """Those that it needs, if it is a table."""

    def misfit(self, value: Any) -> float:
        """From 0, where the value is all that this parameter asks for."""
        if value is None:
            return 0
        if self.columns is None or not is_table(value):
            return 2 * (is_table(value) != (self.columns is not None))
        return len(set(self.columns) - set(column_names(value, self.name))) / len(self.columns)


class Overloads:
    """The calls agree on the meaning of each place, so one signature shows them all."""

    def __init__(self, calls: Sequence[Sequence[tuple[Any, ...]]]) -> None:
        self.calls = [[Parameter(*parameter) for parameter in call] for call in calls]
        self.keywords: dict[str, int] = {}
        shown = []
        self.required = [{place for place, one in enumerate(call) if not one.is_optional} for call in self.calls]
        last_required = max(set.intersection(*self.required), default=-1)
        for place, alternatives in enumerate(zip_longest(*self.calls)):
            names = list(dict.fromkeys(one.name for one in alternatives if one))
            self.keywords |= dict.fromkeys([*names, "_or_".join(names)], place)
            annotation = " | ".join(dict.fromkeys(one.annotation for one in alternatives if one))
            is_optional = place > last_required
            shown.append(f"{'_or_'.join(names)}: {annotation}{' | None = None' if is_optional else ''}")
        self.signature = ", ".join(shown)

    def choose(self, values: Sequence[Any], keywords: Mapping[str, Any]) -> tuple[int, list[Any]]:
        """The number of the call that the arguments fit best, and a value for each of its parameters."""
        given = dict(enumerate(values))
        for name, value in keywords.items():
            if name not in self.keywords or self.keywords[name] in given:
                raise TypeError(f"{name} is unknown or given twice; the parameters are ({self.signature})")
            given[self.keywords[name]] = value
        given = {place: value for place, value in given.items() if value is not None}
        misfits = {
            number: sum(parameter.misfit(given.get(place)) for place, parameter in enumerate(call))
            for number, call in enumerate(self.calls)
            if self.required[number] <= given.keys() <= set(range(len(call)))
        }
        if not misfits:
            raise TypeError(f"the arguments do not fit the parameters ({self.signature})")
        chosen = min(misfits, key=misfits.__getitem__)
        return chosen, [given.get(place) for place in range(len(self.calls[chosen]))]
