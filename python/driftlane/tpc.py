"""TPCs: from ALICE's pages to digits and clusters, and from those or any TPC's points to tracks and collisions."""

from ._core.tpc import *  # noqa: F403
from ._files import read_tpc_conditions
from ._pages import Pages as Pages

read_conditions = read_tpc_conditions
