"""The simulated particles of an AO2D."""

from typing import Any

import numpy as np

from . import _core
from ._ao2d_trees import whole
from ._columns import Array
from ._extras import require


class Particles:
    def __init__(self, tree: Any) -> None:
        self.pdg = whole(tree["fPdgCode"])
        if "fMother0" in tree:
            mothers = whole(tree["fMother0"])
        else:
            awkward = require("awkward")
            mothers = awkward.fill_none(awkward.firsts(tree["fIndexArray_Mothers"].array()), -1).to_numpy()
        self.mother = np.where((mothers >= 0) & (mothers < len(self.pdg)), mothers, -1)

    def of(self, named: Array) -> tuple[Array, dict[str, Array]]:
        """Labels for tracks that name these rows, and the particles that they need: those, and all their ancestors."""
        if named.max(initial=-1) >= len(self.pdg):
            raise _core.InputError(f"a track names particle {named.max()}, beyond the {len(self.pdg)} that there are")
        rows = added = np.unique(named[named >= 0])
        while len(added) > 0:
            added = np.setdiff1d(self.mother[added], np.append(rows, -1))
            rows = np.union1d(rows, added)
        mothers = np.where(self.mother[rows] < 0, -1, np.searchsorted(rows, self.mother[rows]))
        labels = np.where(named < 0, -1, np.searchsorted(rows, named)).astype("i4")
        return labels, {"pdg": self.pdg[rows], "mother": mothers.astype("i4"), "source_index": rows.astype("u4")}
