"""ALICE's calibration objects, as its conditions database keeps them: each is a ROOT file with one object."""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from .table import Table

KEY = "ccdb_object"

Conditions = tuple[dict[str, Any], dict[str, Table]]
"""Attributes and tables, as a file of driftlane's has them."""

SHAPER_DELAY = 0.195
"""Microseconds."""
NOMINAL_VELOCITY = 2.58
"""cm per microsecond."""
SOLENOID = {30000: (0.5008, 0.0194), 12000: (0.2045, 0.0162)}
"""By the current in amperes: the field at the centre in tesla and its drop, from fits to the measured map."""


def _drift(members: dict[str, Any], velocity: float, offset: float) -> Conditions:
    return {
        "drift_cm_per_bin": velocity * _core.tpc.microseconds_per_bin,
        "time_offset": (members.get("refTimeOffset", 0) + offset + SHAPER_DELAY) / _core.tpc.microseconds_per_bin,
        "drift_created": int(members["creationTime"]),
    }, {}


def _drift_from_tracks(file: Any) -> Conditions:
    members = file[KEY].all_members
    return _drift(members, members["refVDrift"] * members["corrFact"], members.get("timeOffsetCorr", 0))


def _drift_from_laser(file: Any) -> Conditions:
    members = file[KEY].all_members
    factors = [factor for side in "AC" if abs((factor := members[f"dvCorrection{side}"]) - 1) < 0.2]
    if not factors:
        raise _core.InputError("the laser calibration has failed on both sides")
    return _drift(members, (members.get("refVDrift") or NOMINAL_VELOCITY) * len(factors) / sum(factors), 0)


def _field(file: Any) -> Conditions:
    members = file[KEY].all_members
    current = float(members["mL3Current"])
    if members["mUniformField"]:
        return {"bz_tesla": 0.5 * current / 30000}, {}
    nominal = min(SOLENOID, key=lambda amperes: abs(amperes - abs(current)))
    at_centre, drop = SOLENOID[nominal]
    bz_tesla = at_centre * current / nominal
    return {"bz_tesla": bz_tesla}, {"field_map": _core.tpc.solenoid_map(bz_tesla, drop)}


class _Blocks:
    """ROOT's bytes of an object, for a class that uproot cannot read."""

    def __init__(self, data: bytes) -> None:
        self.data, self.place = data, 0

    def number(self, layout: str) -> int:
        self.place += struct.calcsize(layout)
        return int(struct.unpack_from(layout, self.data, self.place - struct.calcsize(layout))[0])

    def enter(self) -> None:
        self.place += 6  # Its length and version.

    def skip(self) -> None:
        length = self.number(">I") & 0x3FFFFFFF
        self.place += length

    def floats(self, expected: int) -> Any:
        if (count := self.number(">I")) != expected:
            raise _core.InputError(f"a chamber has {count} gains, not {expected}; the map must be by readout chamber")
        self.place += 4 * count
        return np.frombuffer(self.data, ">f4", count, self.place - 4 * count)


def _pad_gains(file: Any) -> Conditions:
    sectors, inner_pads, outer_pads = 36, 5280, 9280
    blocks = _Blocks(bytes(file.key(KEY).get_uncompressed_chunk_cursor()[0].raw_data))
    blocks.enter()
    blocks.skip()  # The map's name.
    blocks.enter()
    if blocks.number(">H") == 0:  # In place of a version, a checksum follows.
        blocks.number(">I")
    if (count := blocks.number(">I")) != 2 * sectors:
        raise _core.InputError(
            f"the gains are in {count} arrays, not {2 * sectors}; the map must be by readout chamber"
        )
    blocks.skip()  # The arrays' names.
    blocks.enter()
    inner = [blocks.floats(inner_pads) for _ in range(sectors)]
    outer = [blocks.floats(outer_pads) for _ in range(sectors)]
    return {}, {"pad_gains": Table({"gain": np.hstack([inner, outer]).ravel().astype(np.float32)}, "pad_gains")}


READERS: dict[str, Callable[[Any], Conditions]] = {
    "o2::tpc::CalDet<float>": _pad_gains,
    "o2::tpc::VDriftCorrFact": _drift_from_tracks,
    "o2::tpc::LtrCalibData": _drift_from_laser,
    "o2::parameters::GRPMagField": _field,
}


def read(file: Any) -> Conditions:
    """Of a file that uproot has opened."""
    kind = file.classname_of(KEY)
    if kind not in READERS:
        raise _core.InputError(f"holds a {kind}, and driftlane takes only {', '.join(READERS)}")
    return READERS[kind](file)
