"""Simulated detectors, with their truth."""

from ._core.sim import (
    PixelBatch,
    PixelSettings,
    TpcFrame,
    TpcSettings,
    TrackScore,
    score_tracks,
    simulate_pixels,
    simulate_tpc,
)

__all__ = [
    "PixelBatch",
    "PixelSettings",
    "TpcFrame",
    "TpcSettings",
    "TrackScore",
    "score_tracks",
    "simulate_pixels",
    "simulate_tpc",
]
