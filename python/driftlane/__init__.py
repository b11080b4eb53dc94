"""Hits, tracks and decay vertices from raw particle-detector data.

A stage is made once, with its settings as keywords, and then called with tables:

    >>> import driftlane as dl
    >>> file = dl.read("tracks.h5")
    >>> v0s = dl.V0Finder(cos_pa_min=0.99)(file["tracks"], file["collisions"])
    >>> v0s.mass_k0s

The stages that come before are in `tpc` and `pixel`. `alice` reads AO2D and ESD files, `plots` draws, and `batch`
runs on many machines.
"""

from . import alice, batch, pixel, plots, sim, tpc
from ._core import (
    CascadeFinder,
    CascadeSettings,
    DeviceError,
    DeviceStatus,
    Error,
    FileError,
    InputError,
    ProngFitter,
    ProngSettings,
    SettingError,
    V0Finder,
    V0Settings,
    devices,
)
from ._core import version as __version__
from ._files import File, convert, read, write
from ._report import report
from .table import Table, TableLike

__all__ = [
    "CascadeFinder",
    "CascadeSettings",
    "DeviceError",
    "DeviceStatus",
    "Error",
    "File",
    "FileError",
    "InputError",
    "ProngFitter",
    "ProngSettings",
    "SettingError",
    "Table",
    "TableLike",
    "V0Finder",
    "V0Settings",
    "__version__",
    "alice",
    "batch",
    "convert",
    "devices",
    "pixel",
    "plots",
    "read",
    "report",
    "sim",
    "tpc",
    "write",
]
