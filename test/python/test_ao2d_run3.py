"""The same collisions, stored in each of the ways in which O2 stores tracks and decays."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import uproot

import driftlane as dl
from helpers import IN_ALICE, command, refusal, tool, write_ao2d

CROSSING_NS = 24.9508
FAR_APART = 100_000  # Bunch crossings.
IN_VERTEX_FIT, TPC_ONLY = 2, 8
FIELD = {"bz_tesla": 0.5}
CUTS = {"d_min_sigmas": 1.5, "miss_max": 1, "cascade_miss_max": 3, "photon_miss_max": 3, "dz_max": 25}


@pytest.fixture(scope="module")
def sample():
    truth = dl.sim.simulate_points(
        IN_ALICE.replace(detector=dl.tpc.Detector()), collisions=60, multiplicity=2, strangeness=40
    )
    tracks = dl.tpc.Tracker()(truth.points, truth.conditions)
    columns = {name: tracks[name] for name in ("x", "alpha", "y", "z", "snp", "tgl", "q_pt", "cov")}
    return SimpleNamespace(
        tracks=columns | {"collision": tracks.event.astype("i4")},
        collision=tracks.event.astype("i4"),
        collisions=truth.collisions,
        particles=truth.particles,
        label=np.array(dl.sim.score_point_tracks(truth, tracks, tracks.clusters).particle, "i4"),
    )


def store(sample, crossings=None, tracks=None, extra=None, **trees):
    n, m = len(sample.label), len(sample.collisions)
    crossings = np.arange(m) * FAR_APART if crossings is None else crossings
    timing = {"fFlags": np.zeros(n, "u4"), "fTrackTime": np.zeros(n, "f4"), "fTrackTimeRes": np.full(n, 10, "f4")}
    write_ao2d(
        "AO2D.root",
        {"DF_7": (sample.tracks | (tracks or {}), sample.collisions)},
        O2bc_001={"fGlobalBC": crossings.astype("u8") + 10**12, "fRunNumber": np.arange(m, dtype="i4") + 500},
        O2collision_001={"fIndexBCs": np.arange(m, dtype="i4"), "fCollisionTime": np.zeros(m, "f4")}
        | {"fFlags": np.arange(m, dtype="u2")},
        O2trackextra_002=timing | (extra or {}),
        O2mctracklabel={"fIndexMcParticles": sample.label},
        O2mcparticle={"fPdgCode": sample.particles.pdg, "fMother0": sample.particles.mother},
        **trees,
    )


def find(path="AO2D.root", finder=None, **keywords):
    return dl.alice.find_v0s(path, finder or dl.V0Finder(**CUTS), dl.CascadeFinder(), **FIELD, **keywords)


def true_decays(result):
    """Each one's mass, by its tracks and collision in the file."""
    v0s = result["v0s"][result["v0s"].true_pdg == 310]
    keys = zip(
        v0s.neg_source_index, v0s.pos_source_index, result["collisions"].source_entry[v0s.collision], strict=True
    )
    return dict(zip(keys, v0s.mass_k0s, strict=True))


def assert_has_decays_of(result, expected, share=1.0, gev=1e-4):
    found, wanted = true_decays(result), true_decays(expected)
    assert len(wanted) > 50
    assert sum(abs(found.get(key, 0) - mass) < gev for key, mass in wanted.items()) >= share * len(wanted)


@pytest.fixture
def plain(sample):
    store(sample)
    return find()


def test_labels_give_the_true_mothers(sample, plain):
    v0s, cascades, particles = plain["v0s"], plain["cascades"], plain["particles"]
    mother = np.where(sample.label < 0, -1, sample.particles.mother[sample.label])
    neg, pos = mother[v0s.neg_source_index], mother[v0s.pos_source_index]
    is_true = (neg == pos) & (neg >= 0)
    np.testing.assert_array_equal(v0s.true_pdg, np.where(is_true, sample.particles.pdg[neg], 0))
    np.testing.assert_array_equal(particles.source_index[v0s.true_mother[is_true]], neg[is_true])
    assert abs(np.median(v0s.mass_k0s[v0s.true_pdg == 310]) - 0.4976) < 0.0015
    assert (abs(cascades.true_pdg) == 3312).sum() > 3
    in_chunks = find(chunk_tracks=100)
    np.testing.assert_array_equal(
        in_chunks["particles"].source_index[in_chunks["v0s"].true_mother[is_true]], neg[is_true]
    )


def test_a_tpc_only_track_is_moved_to_its_collisions_time(sample, plain):
    n = len(sample.label)
    late_ns = np.random.default_rng(1).uniform(-4000, 4000, n).astype("f4")
    drift = dl.tpc.Conditions().drift_cm_per_bin / (8 * CROSSING_NS)
    z = sample.tracks["z"] + np.sign(sample.tracks["tgl"]) * late_ns * drift
    bins = np.full(n, 25 * 128 * 0x10001, "u4").view("f4")
    timing = {"fFlags": np.full(n, TPC_ONLY, "u4"), "fTrackTime": late_ns, "fTrackTimeRes": bins}
    store(sample, tracks={"z": z.astype("f4")}, extra=timing)
    assert_has_decays_of(find(), plain)


@pytest.mark.parametrize("chunk_tracks", [1, 200_000])
def test_a_track_is_tried_with_each_collision_that_its_time_allows(sample, plain, chunk_tracks):
    numbers, is_second = np.arange(len(sample.collisions)), sample.collision % 2
    under_first = {
        "crossings": numbers // 2 * FAR_APART + numbers % 2 * 16,
        "tracks": {"collision": sample.collision - is_second},
    }
    timing = {"fTrackTime": (is_second * 16 * CROSSING_NS).astype("f4")}
    store(sample, **under_first, extra=timing)
    # A few point better to the neighbour, or have a daughter that does.
    assert_has_decays_of(find(chunk_tracks=chunk_tracks), plain, share=0.85)

    store(sample, **under_first, extra=timing | {"fFlags": np.full(len(is_second), IN_VERTEX_FIT, "u4")})
    assert not (find()["v0s"].collision % 2).any()


def test_a_track_with_no_collision_is_placed_by_its_time(sample, plain):
    rows = np.arange(0, len(sample.label), 3, dtype="i4")
    collision = sample.collision.copy()
    collision[rows] = -1
    listed = {"fIndexTracks": rows[1:], "fIndexSliceBCs": np.repeat(sample.collision[rows[1:], None], 2, axis=1)}
    store(sample, tracks={"collision": collision}, O2ambiguoustrack=listed)
    result = find()
    assert_has_decays_of(result, plain, share=0.98)
    assert result["tracks"].left_out == {"with no collision; see v0.try_unassigned": 1}
    assert "with no collision" in command("v0s", "AO2D.root", "--bz-tesla=0.5", "-o", "out.h5").stderr


def test_event_columns_and_crossed_rows_are_kept(sample):
    n = len(sample.label)
    store(sample, extra={"fTPCNClsFindableMinusCrossedRows": np.full(n, -5, "i1")})
    keep = ["--keep=fRunNumber", "--keep=bits=O2collision.fFlags", "--keep=fFlags", "--keep=crossed_rows"]
    tool("v0s", "AO2D.root", "--bz-tesla=0.5", *keep, "-o", "out.h5")
    found = dl.read("out.h5")
    np.testing.assert_array_equal(found["collisions"].fRunNumber, found["collisions"].source_entry + 500)
    np.testing.assert_array_equal(found["collisions"].bits, found["collisions"].source_entry)
    assert (set(found["v0s"].neg_fFlags), set(found["v0s"].pos_crossed_rows)) == ({0}, {155})


def test_a_users_own_label_is_kept_with_its_sign(sample):
    store(sample)
    tool("v0s", "AO2D.root", "--bz-tesla=0.5", "--keep=label=fIndexMcParticles", "-o", "out.h5")
    for result in (dl.read("out.h5"), find(keep={"label": "fIndexMcParticles"})):
        tracks, v0s = result["tracks"], result["v0s"]
        assert tracks.label.min() == -1
        np.testing.assert_array_equal(tracks.label, sample.label[tracks.source_index])
        np.testing.assert_array_equal(v0s.pos_label, sample.label[v0s.pos_source_index])


def test_our_lists_replace_a_files_own_and_are_refitted(sample):
    one = np.zeros(1, "i4")
    old = {"fIndexCollisions": one, "fIndexTracks_Pos": one, "fIndexTracks_Neg": one + 1}
    store(sample, O2v0_001=old, O2trackedv0={"fIndexV0s": one})
    before = Path("AO2D.root").read_bytes()
    tool(
        "v0s",
        "AO2D.root",
        "--bz-tesla=0.5",
        "--until=cascades",
        *(f"--set=v0.{k}={v}" for k, v in CUTS.items()),
        "-o",
        "out.h5",
    )
    tool("lists", "out.h5", "AO2D.root", "-o", "new.root")
    assert Path("AO2D.root").read_bytes() == before
    assert "is there already" in refusal("lists", "out.h5", "AO2D.root", "-o", "AO2D.root")

    searched = dl.read("out.h5")
    with uproot.open("new.root") as file:
        assert ("O2v0_001" in file["DF_7"], file["DF_7/O2trackedv0"].num_entries) == (False, 0)
        v0s, cascades = (file[f"DF_7/{name}"].arrays(library="np") for name in ("O2v0_002", "O2cascade_001"))
    np.testing.assert_array_equal(v0s["fIndexTracks_Neg"], searched["v0s"].neg_source_index)
    np.testing.assert_array_equal(v0s["fV0Type"] == 0, searched["v0s"].is_for_cascade)
    np.testing.assert_array_equal(v0s["fIndexTracks_Pos"][cascades["fIndexV0s"]], searched["cascades"].pos_source_index)

    refitted = find("new.root", stored=True)
    assert_has_decays_of(refitted, searched, share=0.9, gev=1e-3)
    is_xi = [abs(result["cascades"].true_pdg) == 3312 for result in (refitted, searched)]
    assert is_xi[0].sum() >= 0.8 * is_xi[1].sum() > 0
    tool("v0s", "new.root", "--stored", "--bz-tesla=0.5", "--until=cascades", "-o", "refitted.h5")
    assert_has_decays_of(dl.read("refitted.h5"), searched, share=0.9, gev=1e-3)


def test_lists_are_refused_for_another_file(sample, plain):
    store(SimpleNamespace(**vars(sample) | {"collisions": sample.collisions[::-1]}))
    with pytest.raises(dl.FileError, match="does not have the collisions of its DF_7"):
        dl.alice.write_lists("new.root", "AO2D.root", plain)
    assert not list(Path().glob("*new*"))
    with pytest.raises(dl.FileError, match="has no tree O2v0"):
        find(stored=True)
