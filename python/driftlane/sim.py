"""Simulated detectors, with their truth."""

from ._core.sim import (
    PixelBatch,
    PixelSettings,
    PointEvents,
    TpcFrame,
    TpcSettings,
    TrackScore,
    score_point_tracks,
    score_tracks,
    simulate_pixels,
    simulate_points,
    simulate_tpc,
)

__all__ = [
    "PixelBatch",
    "PixelSettings",
    "PointEvents",
    "TpcFrame",
    "TpcSettings",
    "TrackScore",
    "score_point_tracks",
    "score_tracks",
    "simulate_pixels",
    "simulate_points",
    "simulate_tpc",
]
