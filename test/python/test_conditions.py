import numpy as np
import pytest

import driftlane as dl
from driftlane import _ccdb
from helpers import IN_ALICE, refusal, tool

OBJECTS = ["pad_gains", "drift_tracks", "drift_laser", "magnets"]


class Stored:
    """Stands in for a ROOT file with one object, of a class that uproot reads."""

    def __init__(self, kind, **members):
        self.kind, self.all_members = kind, {"creationTime": 0} | members

    def classname_of(self, _key):
        return self.kind

    def __getitem__(self, _key):
        return self


def test_alices_own_objects_are_conditions(reference, samples):
    paths = [reference / "calibration" / f"{name}.root" for name in OBJECTS]
    conditions = dl.tpc.read_conditions(*paths)
    assert conditions.pad_gains.gain.sum(dtype="f8") == pytest.approx(525_965.25, abs=0.1)
    assert conditions.pad_gains.gain[5280] == pytest.approx(1.0752232)
    assert (conditions.drift_cm_per_bin, conditions.time_offset) == pytest.approx((0.51498, 0.977), abs=1e-3)
    assert conditions.bz_tesla == -0.5008
    field = conditions.field_map
    assert field.b_z[(field.r == 0) & (field.z == 250)] == pytest.approx(-0.5008 * (1 - 0.0194))

    tool("encode", samples / "tpc.h5", "-o", "pages.raw")
    tool("reco", "pages.raw", *(f"--conditions={path}" for path in paths), "-o", "out.h5")
    assert dl.tpc.read_conditions("out.h5") == conditions


@pytest.mark.parametrize(
    ("stored", "velocity", "offset"),
    [
        (
            Stored("o2::tpc::VDriftCorrFact", refVDrift=2.6, corrFact=1.01, refTimeOffset=1.4, timeOffsetCorr=0.1),
            2.626,
            1.5,
        ),
        (Stored("o2::tpc::LtrCalibData", refVDrift=2.6, dvCorrectionA=1.02, dvCorrectionC=1.06), 2.5, 0),
        (Stored("o2::tpc::LtrCalibData", refVDrift=0, dvCorrectionA=0, dvCorrectionC=1.032, refTimeOffset=2), 2.5, 2),
    ],
)
def test_drift_objects_give_their_velocity_and_offset(stored, velocity, offset):
    attributes, _ = _ccdb.read(stored)
    assert attributes["drift_cm_per_bin"] == pytest.approx(0.199606 * velocity)
    assert attributes["time_offset"] == pytest.approx((offset + 0.195) / 0.199606)


def test_magnet_objects_give_the_low_field_and_a_uniform_one():
    def field(**members):
        return _ccdb.read(Stored("o2::parameters::GRPMagField", **members))

    assert field(mL3Current=-30000, mUniformField=True) == ({"bz_tesla": -0.5}, {})
    attributes, tables = field(mL3Current=12000, mUniformField=False)
    assert attributes["bz_tesla"] == pytest.approx(0.2045)
    assert tables["field_map"].b_z.min() == pytest.approx(0.2045 * (1 - 0.0162 * 1.04**2))
    with pytest.raises(dl.InputError, match="holds a o2::gpu::TPCFastTransform"):
        _ccdb.read(Stored("o2::gpu::TPCFastTransform"))


def test_conditions_are_read_for_a_frame(samples):
    changes = {"frame": [1, 3], "distortion_scale": [0.9, 1.1], "time_offset": [2.0, np.nan]}
    dl.write("run.h5", {"frame_conditions": changes}, attributes={"bz_tesla": 0.5})
    read = [dl.tpc.read_conditions("run.h5", frame=frame) for frame in (0, 2, 9)]
    assert [(one.distortion_scale, one.time_offset) for one in read] == [(1, 0), (0.9, 2), (1.1, 2)]

    tool("reco", samples / "frames.h5", "--conditions", "run.h5", "-o", "out.h5")
    frame = dl.read("out.h5", frame=3)
    v0s = dl.V0Finder()(frame["tracks"], frame["collisions"], dl.tpc.read_conditions("out.h5", frame=3))
    np.testing.assert_array_equal(v0s.x, frame["v0s"].x)

    dl.write("wrong.h5", {"frame_conditions": {"frame": [1], "drift": [0.5]}})
    assert "drift is no setting" in refusal("reco", samples / "frames.h5", "--conditions", "wrong.h5", "-o", "out.h5")


def test_a_stream_in_python_is_that_of_the_tool():
    frames = dl.sim.TpcStream(dl.sim.TpcSettings(rate_khz=50, time_bins=1782, frames=2))
    with open("pages.raw", "wb") as file:
        file.writelines(dl.tpc.encode(frame.digits, first_orbit=4 * i) for i, frame in enumerate(frames))
    tool("reco", "pages.raw", "--set", "cluster.orbits=4", "--bz-tesla", "0.5", "-o", "out.h5")

    find_clusters, splice = dl.tpc.ClusterFinder(orbits=4), dl.tpc.Splicer()
    for frame in dl.tpc.find_frames("pages.raw", orbits=4):
        clusters = splice(find_clusters(frame.load()), IN_ALICE, frame.orbits_to_next)
        tracks = dl.tpc.Tracker()(clusters, IN_ALICE)
        expected = dl.read("out.h5", frame=frame.number)
        np.testing.assert_array_equal(tracks.time0, expected["tracks"].time0)
        np.testing.assert_array_equal(dl.tpc.CollisionFinder()(tracks, IN_ALICE).time, expected["collisions"].time)
    assert tracks.recording.since == -np.inf
