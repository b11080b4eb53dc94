"""TPCs: from ALICE's pages to digits and clusters, and from those or any TPC's points to tracks and collisions."""

from ._core.tpc import (
    ClusterFinder,
    ClusterSettings,
    CollisionFinder,
    CollisionSettings,
    Conditions,
    Decoder,
    Detector,
    EncoderSettings,
    Frame,
    LooperFollower,
    LooperSettings,
    Tracker,
    TrackerSettings,
    encode,
    find_frames,
    positions,
)
from ._files import read_tpc_conditions as read_conditions
from ._pages import Pages

__all__ = [
    "ClusterFinder",
    "ClusterSettings",
    "CollisionFinder",
    "CollisionSettings",
    "Conditions",
    "Decoder",
    "Detector",
    "EncoderSettings",
    "Frame",
    "LooperFollower",
    "LooperSettings",
    "Pages",
    "Tracker",
    "TrackerSettings",
    "encode",
    "find_frames",
    "positions",
    "read_conditions",
]
