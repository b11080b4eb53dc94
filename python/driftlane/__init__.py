"""Hits, tracks and decay vertices from raw particle-detector data.

A stage is made once, with its settings as keywords, and then called with tables:

    >>> import driftlane as dl
    >>> file = dl.read("tracks.h5")
    >>> v0s = dl.V0Finder(cos_pa_min=0.99)(file["tracks"], file["collisions"])
    >>> v0s.mass_k0s

The stages that come before are in `tpc` and `pixel`. `alice` reads AO2D and ESD files, `plots` draws, and `batch`
runs on many machines.
"""

from . import alice as alice
from . import batch as batch
from . import pixel as pixel
from . import plots as plots
from . import sim as sim
from . import tpc as tpc
from ._core import *  # noqa: F403
from ._core import version as __version__  # noqa: F401
from ._files import File as File
from ._files import convert as convert
from ._files import read as read
from ._files import write as write
from ._report import report as report
from .table import Table as Table
from .table import TableLike as TableLike
