"""Points of triggered events, from NumPy and through the tool."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest

import driftlane as dl
from helpers import assert_has_columns_of, refusal, tool

RADII = 40 + 1.5 * np.arange(40)
ATTRIBUTES = {"row_radii_cm": RADII, "row_shape": "round", "sectors_per_side": 12, "drift_length_cm": 120}


def simulated(**settings):
    detector = dl.tpc.Detector(rows={"radius": RADII}, row_shape="round", sectors_per_side=12, drift_length_cm=120)
    return dl.sim.simulate_points(dl.tpc.Conditions(bz_tesla=-1, detector=detector), **settings)


@pytest.fixture(scope="module")
def events():
    return simulated(collisions=8, strangeness=20)


def save(points, path="points.h5", without=(), **attributes):
    with h5py.File(path, "w") as file:
        for name in ("event", "x", "y", "z"):
            file[f"points/{name}"] = np.asarray(points[name], "i8" if name == "event" else "f8")
        stated = ATTRIBUTES | {"bz_tesla": -1} | attributes
        file.attrs.update({name: value for name, value in stated.items() if name not in without})


def test_the_tool_and_the_stages_agree_from_points_to_cascades(events):
    save(events.points)
    tool("reco", "points.h5", "--until", "cascades", "--set=track.residuals=true", "-o", "out.h5")
    result = dl.read("out.h5")
    conditions = dl.tpc.read_conditions("points.h5")
    tracks = dl.tpc.Tracker(residuals=True)({name: events.points[name] for name in ("event", *"xyz")}, conditions)
    collisions = dl.tpc.CollisionFinder()(tracks, conditions)
    assert_has_columns_of(result["tracks"], tracks)
    assert_has_columns_of(result["track_clusters"], tracks.clusters)
    assert_has_columns_of(result["residuals"], tracks.residuals)
    assert_has_columns_of(result["collisions"], collisions)
    assert_has_columns_of(result["v0s"], dl.V0Finder()(tracks, collisions, conditions))
    assert len(result["cascades"]) > 0


@pytest.mark.parametrize("suffix", ["root", "parquet"])
def test_a_result_keeps_its_detector_through_steps_and_formats(events, suffix):
    save(events.points)
    tool("reco", "points.h5", "-o", "whole.h5")
    tool("reco", "points.h5", "--until", "tracks", "-o", "tracks.h5")
    tool("convert", "tracks.h5", "-o", f"tracks.{suffix}")
    tool("convert", f"tracks.{suffix}", "-o", "back.h5")
    tool("reco", "back.h5", "-o", "steps.h5")
    for name in ("collisions", "v0s", "detector_rows"):
        assert_has_columns_of(dl.read("steps.h5")[name], dl.read("whole.h5")[name])


def test_many_events_go_through_in_parts_and_keep_their_rows():
    points = simulated(collisions=1200, multiplicity=1).points
    points = dict(points) | {"z": np.where(np.arange(len(points)) == len(points) - 1, np.nan, points.z)}
    save(points)
    tool("reco", "points.h5", "-o", "out.h5")
    result = dl.read("out.h5")
    tracks, members, v0s = result["tracks"], result["track_clusters"], result["v0s"]
    assert tracks.event.max() > 1100
    np.testing.assert_array_equal(points["event"][members.cluster], tracks.event[members.track])
    np.testing.assert_array_equal(result["collisions"].event[v0s.collision], tracks.event[v0s.pos])
    assert result["skipped_points"].point.tolist() == [len(points["z"]) - 1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"without": ATTRIBUTES}, "states no detector"),
        ({"without": ["bz_tesla"]}, "states no field"),
        ({"without": ["row_shape"]}, "needs the attributes row_shape"),
        ({"row_shape": "square"}, "flat or round"),
        ({"row_radii_cm": RADII * 3}, "fit no row"),
    ],
)
def test_points_that_cannot_be_tracked_are_refused_with_the_cause(events, change, cause):
    save(events.points, **change)
    assert cause in refusal("reco", "points.h5", "-o", "out.h5")
    assert not Path("out.h5").exists()


def test_a_named_detector_needs_no_attributes():
    events = dl.sim.simulate_points(dl.tpc.Conditions(detector=dl.tpc.Detector.alice_run1()), collisions=2)
    save(events.points, without=[*ATTRIBUTES, "bz_tesla"])
    tool("reco", "points.h5", "--detector", "alice_run2", "--set", "tpc.bz_tesla=0.5", "-o", "out.h5")
    result = dl.read("out.h5")
    assert dl.sim.score_point_tracks(events, result["tracks"], result["track_clusters"]).efficiency > 0.9


def test_the_report_draws_points(events):
    save(events.points)
    tool("reco", "points.h5", "-o", "out.h5")
    tool("report", "out.h5", "points.h5", "-o", "report.html")
    assert Path("report.html").read_text().count("<img") >= 3


def test_the_realistic_preset_writes_its_beam_and_dead_pads():
    tool("simulate", "tpc", "--preset", "realistic", "--set=sim_tpc.collisions=1", "-o", "tpc.h5")
    conditions = dl.tpc.read_conditions("tpc.h5")
    assert len(conditions.dead_pads) > 0
    assert conditions.beam_y_cm == dl.sim.TpcSettings.realistic().beam_y


def test_the_manual_leads_from_points_to_errors_that_fit():
    page = Path(__file__).parents[2] / "docs/tpc-points.md"
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)), names)
    residuals = names["tracks"].residuals
    assert names["spread"](residuals.dy / residuals.sigma_y) == pytest.approx(1, abs=0.05)
    assert names["spread"](residuals.dz / residuals.sigma_z) == pytest.approx(1, abs=0.05)


def test_recorded_tracks_give_the_experiments_v0s(reference):
    sample = dl.read(reference / "recorded/alice_pp_v0s.h5")
    ours, theirs = dl.V0Finder()(sample["tracks"], sample["collisions"]), sample["reference_v0s"]
    pairs = set(zip(ours.neg, ours.pos, strict=True))
    assert np.mean([pair in pairs for pair in zip(theirs.neg, theirs.pos, strict=True)]) > 0.975


def test_recorded_points_give_the_experiments_tracks(reference):
    sample = dl.read(reference / "recorded/alice_pp.h5")
    tracks = dl.tpc.Tracker()(sample["points"], dl.tpc.read_conditions(reference / "recorded/alice_pp.h5"))
    owner = np.full(len(sample["points"]), -1)
    owner[tracks.clusters.cluster] = tracks.clusters.track
    theirs, members = sample["reference_tracks"], sample["reference_points"]
    for number in np.flatnonzero(theirs.is_good):
        owners = owner[members.point[members.track == number]]
        best = np.bincount(owners[owners >= 0]).argmax()
        assert (owners == best).mean() > 0.9
        assert np.sign(tracks.q_pt[best]) == theirs.charge[number]
