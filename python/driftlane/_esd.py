"""Tracks and vertices in AliESDs.root."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _core, _esd_objects
from ._alice_source import TPC_REFIT, Request
from ._columns import Array
from ._extras import require
from ._keywords import suggestion

TREE = "esdTree"
TRACK_VERSION_OF_SIGN_CHANGE, HEADER_VERSION_AFTER_IT = 51, 4
"""Until 8 June 2009 AliRoot stored the field with the opposite sign. Its classes tell that; a file's date does not."""
VERTICES = ("PrimaryVertex", "SPDVertex", "TPCVertex")
"""The first that has contributors counts."""
EVENT_OBJECTS = ("AliESDRun", "AliESDHeader")
"""Their members can be kept without the object's name."""
DOUBLE32_TYPES = (9, 29)
"""ROOT's codes for a Double32_t and an array of them."""
FIRST_POINTER_TYPE = 40
"""The codes below it are of numbers, and arrays of a fixed length."""


def _member(branch: Any) -> str:
    """`fP` of `Tracks.fP[5]`."""
    return str(branch.name.rpartition(".")[2].partition("[")[0])


def _limit(text: str) -> float:
    """Such as `-2*pi`."""
    return math.prod(float(factor.replace("pi", str(math.pi))) for factor in text.lower().split("*"))


def _double32(branch: Any) -> Any:
    """uproot loses its way to the range of a Double32_t in ESDs, so look that up from the branch's own class."""
    uproot = require("uproot")
    streamer = branch.file.streamer_named(branch.member("fClassName"), branch.member("fClassVersion"))
    packing = re.match(r"\s*\[([^]]*,[^]]*)\]", streamer.elements[branch.member("fID")].title)
    if not packing:
        return uproot.AsDtype(">f4")
    low, high, bits, *_ = [*map(_limit, packing[1].split(",")), 32]
    return uproot.AsDouble32(low, high, int(bits))


def _read(branch: Any, first: int | None = None, stop: int | None = None) -> Array:
    """A row for each event, or for each of the events' tracks."""
    uproot, awkward = require("uproot"), require("awkward")
    row = [int(length) for length in re.findall(r"\[(\d+)\]", branch.name)]
    code = branch.member("fStreamerType", none_if_missing=True)
    if code in DOUBLE32_TYPES:
        is_of_tracks = branch.name.startswith("Tracks.")
        interpretation = uproot.AsJagged(_double32(branch)) if is_of_tracks else uproot.AsDtype((">f4", tuple(row)))
    else:
        interpretation = branch.interpretation
    values = branch.array(interpretation, entry_start=first, entry_stop=stop)
    return np.asarray(awkward.ravel(values).to_numpy()).reshape(-1, *row)


class Esd:
    def __init__(self, file: Any, request: Request) -> None:
        if request.stored:
            raise _core.InputError("stored lists are read from an AO2D, and this is an ESD")
        self.tree = file[TREE]
        self.left_out: Counter[str] = Counter()
        self.branches = {_member(b): b for b in self.tree["Tracks"].branches if b.name.count(".") == 1}

        n_events = self.tree.num_entries
        position = np.zeros((n_events, 3), np.float32)
        self.has_vertex = np.zeros(n_events, bool)
        for vertex in VERTICES:
            if members := self._members_of(vertex):
                counts = (_read(members["fNContributors"]) > 0) & ~self.has_vertex
                position[counts] = _read(members["fPosition"])[counts]
                self.has_vertex |= counts
        self.collisions = dict(zip("xyz", position.T, strict=True)) | {"bz_tesla": self._field(request.bz_tesla)}
        self.collisions["source_entry"] = np.arange(n_events, dtype=np.uint32)
        self.cuts = np.arange(n_events + 1)
        self._keep(request.keep)

        self.n_tracks = np.zeros(n_events, np.int64)
        flags = self.branches["fFlags"]
        for first, stop in itertools.pairwise(flags.entry_offsets):  # One basket at a time.
            self.n_tracks[first:stop] = require("awkward").num(flags.array(entry_start=first, entry_stop=stop))

    def _keep(self, keep: Mapping[str, str]) -> None:
        self.keep = {}
        for name, wanted in keep.items():
            owner, _, member = wanted.rpartition(".")
            of_tracks = self.branches if owner in ("", "Tracks") else {}
            owners = [owner] if owner else EVENT_OBJECTS
            known = {key: branch for top in owners for key, branch in self._members_of(top).items()} | of_tracks
            if wanted in ("crossed_rows", "inner_momentum"):
                self.keep[name] = wanted
            elif member not in known:
                raise _core.InputError(f"its tracks and events have no {wanted}{suggestion(member, known)}")
            elif known[member].member("fStreamerType") not in range(FIRST_POINTER_TYPE) or known[member].branches:
                raise _core.InputError(f"its {wanted} is neither a number nor an array of a fixed length")
            elif member in of_tracks:
                self.keep[name] = member
            else:
                self.collisions[name] = _read(known[member])

    def _sign_of_field(self) -> int | None:
        """None for the two weeks in which the versions do not tell."""
        classes = self.tree.file.streamers
        track, header = (max(classes.get(name, [0])) for name in ("AliESDtrack", "AliESDHeader"))
        if track < TRACK_VERSION_OF_SIGN_CHANGE:
            return -1
        return 1 if track > TRACK_VERSION_OF_SIGN_CHANGE or header >= HEADER_VERSION_AFTER_IT else None

    def _field(self, given: float | None) -> Array:
        stored = _read(self._members_of("AliESDRun")["fMagneticField"]).astype(np.float64) / 10  # From kilogauss.
        sign = self._sign_of_field()
        if given is None and sign is None:
            raise _core.InputError("AliRoot of June 2009 wrote it, so its field's sign is unclear; give bz_tesla")
        own = stored * (sign or np.copysign(1, stored * (given or 0)))
        if given is None:
            return np.asarray(own)
        if (is_other := (own != 0) & ~np.isclose(own, given, rtol=0.01)).any():
            raise _core.InputError(f"its tracks were fitted in a field of {own[is_other][0]:.4g} T, not {given:g}")
        return np.full(len(stored), given, np.float64)

    def _members_of(self, name: str) -> dict[str, Any]:
        """An object's branch may have a dot at its end."""
        tops = [branch for branch in self.tree.branches if branch.name.rstrip(".") == name]
        return {_member(branch): branch for top in tops for branch in top.itervalues()}

    def tracks(self, first: int, stop: int) -> Iterator[dict[str, Array]]:
        counts = self.n_tracks[first:stop]
        ends = np.cumsum(counts)

        def flat(member: str) -> Array:
            if member == "crossed_rows":
                bits, n_bytes = (self.tree[f"Tracks.fTPCClusterMap.{part}"] for part in ("fAllBits", "fNbytes"))
                return _esd_objects.crossed_rows(bits, _read(n_bytes, first, stop), first, stop)
            if member == "inner_momentum":
                return _esd_objects.inner_momentum(self.branches["fIp"], int(counts.sum()), first, stop)
            return _read(self.branches[member], first, stop)

        columns = {"x": flat("fX"), "alpha": flat("fAlpha")}
        columns |= zip(("y", "z", "snp", "tgl", "q_pt"), flat("fP").T, strict=True)
        columns["cov"] = flat("fC")
        columns["collision"] = np.repeat(np.arange(first, stop), counts)
        columns["source_index"] = np.arange(counts.sum()) - np.repeat(ends - counts, counts)
        columns |= {name: flat(member) for name, member in self.keep.items()}
        is_refitted = flat("fFlags") & TPC_REFIT != 0
        self.left_out["with no TPC refit"] += int((~is_refitted).sum())
        yield {name: values[is_refitted] for name, values in columns.items()}
