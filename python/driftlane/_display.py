"""Where to draw tracks and clusters. It is for pictures only: no material, field map or distortion."""

import numpy as np

from ._columns import Array
from ._core import tpc
from .table import Table

CURVATURE_PER_TESLA = -0.299792458e-2
"""Per cm, for a q/pT of 1 c/GeV; positive turns anticlockwise."""


def nearest_collisions(tracks: Table, collisions: Table) -> Array:
    """Each track's own collision or that of its event, or -1; or else the one that is closest to its `time0`."""
    if "collision" in tracks:
        return tracks["collision"]
    if "event" in tracks and "event" in collisions:
        order = np.argsort(collisions["event"], kind="stable")
        nearest = order[np.searchsorted(collisions["event"][order][:-1], tracks["event"])]
        return np.where(collisions["event"][nearest] == tracks["event"], nearest, -1)
    order = np.argsort(collisions["time"])
    times = collisions["time"][order]
    return order[np.searchsorted((times[1:] + times[:-1]) / 2, tracks["time0"])]


def cluster_points(clusters: Table, start_times: Array, conditions: tpc.Conditions) -> Array:
    """x, y and z of each cluster, if its drift began at that time. Points are where they are."""
    if "x" in clusters:
        return np.column_stack([clusters["x"], clusters["y"], clusters["z"]])
    side = np.where(clusters["sector"] < tpc.sectors_per_side, 1, -1)
    drift = (clusters["time"] - conditions.time_offset - start_times) * conditions.drift_cm_per_bin
    return np.column_stack([*tpc.positions(clusters), side * (tpc.drift_length - drift)])


def helices(
    tracks: Table, z: Array, bz_tesla: Array | float, detector: tpc.Detector, starts: Array | None = None
) -> Array:
    """Points along each track, for a turn at most, and NaN once it has left the TPC.

    A track begins at its parameters, or where it comes closest in xy to its row of `starts`, unless that is NaN.
    """
    turn = np.exp(1j * tracks["alpha"].astype(float))
    place = (tracks["x"] + 1j * tracks["y"]) * turn
    heading = np.exp(1j * np.arcsin(np.clip(tracks["snp"], -1, 1))) * turn
    curvature = CURVATURE_PER_TESLA * bz_tesla * tracks["q_pt"].astype(float)
    curvature = np.where(np.abs(curvature) < 1e-6, 1e-6, curvature)
    spoke = -1j * heading / curvature  # From the circle's centre.
    arcs = np.linspace(0, np.minimum(2 * np.pi / np.abs(curvature), 500), 100, axis=1)
    if starts is not None:
        to_start = np.angle((starts[:, 0] + 1j * starts[:, 1] - place + spoke) / spoke) / curvature
        arcs += np.nan_to_num(to_start)[:, None]
    xy = (place - spoke)[:, None] + spoke[:, None] * np.exp(1j * curvature[:, None] * arcs)
    points = np.stack([xy.real, xy.imag, z[:, None] + tracks["tgl"][:, None] * arcs], axis=-1)
    is_outside = (np.abs(xy) > detector.rows.radius[-1] + 1) | (np.abs(points[..., 2]) > detector.drift_length_cm)
    has_left = np.cumsum(is_outside, axis=1) > 0
    points[has_left] = np.nan
    return points
