"""Pixel detectors such as CMS's: from FED words or digis to hits."""

from ._core.pixel import (
    BeamSpot,
    Conditions,
    Damage,
    HitFinder,
    HitIndex,
    HitSettings,
    Topology,
    UniformGain,
    read_conditions,
    read_events,
)

__all__ = [
    "BeamSpot",
    "Conditions",
    "Damage",
    "HitFinder",
    "HitIndex",
    "HitSettings",
    "Topology",
    "UniformGain",
    "read_conditions",
    "read_events",
]
