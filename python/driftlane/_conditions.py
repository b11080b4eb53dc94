"""The TPC's conditions and detector as a file holds them: root attributes, and tables."""

from collections.abc import Mapping
from typing import Any

from . import _core
from ._core.tpc import Conditions, Detector

DETECTOR_TABLES = {"detector_rows": "rows", "detector_material": "material"}
CONDITION_TABLES = ("pad_gains", "field_map", "distortion_map", "dead_pads", *DETECTOR_TABLES)
NEEDED_WITH_ROWS = ("row_shape", "sectors_per_side", "drift_length_cm")


def flattened(conditions: Conditions) -> tuple[dict[str, Any], dict[str, Any]]:
    """The attributes, and the tables that have rows."""
    values = conditions.to_dict()
    if detector := values.pop("detector"):
        values |= detector.to_dict()
        values |= {table: values.pop(member) for table, member in DETECTOR_TABLES.items()}
    tables = {name: values.pop(name) for name in CONDITION_TABLES if name in values}
    return values, {name: table for name, table in tables.items() if len(table) > 0}


def restored(attributes: Mapping[str, Any], tables: Mapping[str, Any]) -> Conditions:
    """A file states a detector by giving its rows."""
    stated = {**attributes, **tables}
    conditions = {name: stated[name] for name in Conditions().to_dict() if name in stated and name != "detector"}
    members = {member: tables[table] for table, member in DETECTOR_TABLES.items() if table in tables}
    if "row_radii_cm" in attributes:
        members.setdefault("rows", {"radius": attributes["row_radii_cm"]})
    if "rows" not in members:
        return Conditions(**conditions)
    if missing := [name for name in NEEDED_WITH_ROWS if name not in attributes]:
        raise _core.InputError(f"it states a detector's rows, and so needs the attribute {missing[0]} too")
    settings = Detector().to_dict().keys() - DETECTOR_TABLES.values()
    detector = {name: attributes[name] for name in settings & attributes.keys()}
    if isinstance(count := detector["sectors_per_side"], float) and count.is_integer():
        detector["sectors_per_side"] = int(count)
    return Conditions(**conditions, detector=Detector(**detector, **members))
