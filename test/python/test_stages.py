import gc
import pickle
import re
import sys
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import driftlane as dl
from helpers import IN_ALICE, assert_has_columns_of, tool

DEVICES = [
    device.name for device in dl.devices() if device.is_available and not device.name.endswith((":1", ":2", ":3"))
]
STAGES = [
    dl.tpc.ClusterFinder(peak_cut=5),
    dl.tpc.Tracker(threads=1),
    dl.tpc.LooperFollower(pt_max=0.1),
    dl.tpc.CollisionFinder(device="scalar"),
    dl.V0Finder(method="dcafitter"),
    dl.CascadeFinder(dl.CascadeSettings.preset("high_flux")),
    dl.ProngFitter(distance="absolute"),
    dl.DecayFitter(first_charge=2, mother_mass=3),
    dl.Transporter(mass=0.5),
    dl.DedxFitter(minimum=50),
    dl.pixel.HitFinder(rules="cmssw"),
]


@pytest.mark.parametrize("device", DEVICES)
def test_the_tpc_chain_gives_what_the_tool_gives(samples, device):
    given, expected = dl.read(samples / "tpc.h5"), dl.read(samples / "reco.h5")
    conditions, collisions = dl.tpc.read_conditions(samples / "tpc.h5"), given["collisions"]
    clusters = dl.tpc.ClusterFinder(device=device)(given["digits"], conditions, given["digit_labels"])
    tracks = dl.tpc.Tracker(device=device)(clusters, conditions, clusters.labels)
    v0s = dl.V0Finder(device=device)(tracks, collisions, conditions, given["particles"])
    cascades = dl.CascadeFinder(device=device)(v0s, tracks, collisions, conditions, given["particles"])
    made = {"clusters": clusters, "cluster_labels": clusters.labels, "tracks": tracks, "outer_tracks": tracks.outer}
    for name, table in (made | {"track_clusters": tracks.clusters, "v0s": v0s, "cascades": cascades}).items():
        assert_has_columns_of(table, expected[name])


def test_true_mothers_are_rows_of_a_streams_particles():
    settings = {"frames": 3, "time_bins": 1782, "collisions": 4, "multiplicity": 3, "strangeness": 40}
    tool("simulate", "tpc", "-o", "stream.h5", *(f"--set=sim_tpc.{name}={value}" for name, value in settings.items()))
    tool("reco", "stream.h5", "-o", "out.h5")
    file = dl.read("out.h5")
    v0s, particles = file["v0s"][file["v0s"].true_pdg == 310], file["particles"]
    assert set(v0s.frame) >= {1, 2}
    np.testing.assert_array_equal(particles.mother[file["tracks"].label[v0s.neg]], v0s.true_mother)
    assert (particles.pdg[v0s.true_mother] == 310).all()


def test_the_manuals_page_on_decays_runs():
    page = (Path(__file__).parents[2] / "docs/decays.md").read_text()
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert abs(np.median(names["mothers"].mass) - 1.3217) < 0.01
    arrived = names["further_out"][names["further_out"].has_arrived == 1]
    np.testing.assert_allclose(np.hypot(arrived.x, arrived.y), 150, atol=0.5)
    is_proton = abs(names["truth"].particles.pdg) == 2212
    assert 0.3 * is_proton.sum() < len(names["protons"]) < 0.7 * len(names["tracks"])


def test_pages_come_as_bytes_lists_maps_or_frames_of_files(samples):
    digits = dl.read(samples / "tpc.h5")["digits"]
    pages = dl.tpc.encode(digits)
    assert pages == (samples / "tpc.raw").read_bytes()
    expected = dl.tpc.Decoder()(pages)
    assert (len(expected), len(expected.faults)) == (len(digits), 0)
    [frame] = pickle.loads(pickle.dumps(dl.tpc.find_frames(str(samples / "tpc.raw"))))
    for source in (
        [bytearray(pages)],
        np.memmap(samples / "tpc.raw", mode="r"),
        dl.tpc.Pages([pages], 0),
        frame.load(),
    ):
        assert dl.tpc.Decoder()(source) == expected
    assert dl.tpc.ClusterFinder()(pages) == dl.tpc.ClusterFinder(threshold=0)(expected)
    assert [frame.number for frame in dl.tpc.find_frames([samples / "frames.raw"])] == [0, 1, 3]
    with pytest.raises(dl.InputError, match="bytes-like, not str"):
        dl.tpc.Decoder()("tpc.raw")


def test_collisions_loopers_and_prongs(samples):
    result, conditions = dl.read(samples / "reco.h5"), IN_ALICE
    tool("reco", samples / "tpc.raw", "--bz-tesla=0.5", "-o", "found.h5")
    assert_has_columns_of(dl.tpc.CollisionFinder()(result["tracks"], conditions), dl.read("found.h5")["collisions"])

    links = dl.tpc.LooperFollower()(result["tracks"], result["clusters"], conditions)
    assert len(links) > 0
    assert (abs(result["tracks"].q_pt[links.track]) >= 4).all()


def test_the_prong_fitter_finds_the_v0s_vertices(event):
    v0s = dl.V0Finder(method="dcafitter")(*event)
    prongs, fit = {"first": v0s.pos, "second": v0s.neg}, dl.ProngFitter(distance="absolute")
    vertices = fit(event[0], prongs, 0.5)
    assert len(vertices) > 0
    np.testing.assert_allclose(vertices.x, v0s.x, atol=0.01)
    assert fit(event[0], prongs, [0.5] * len(v0s)) == vertices


def test_the_pixel_chain_gives_what_the_tool_gives(samples):
    events, conditions = dl.pixel.read_events(samples / "pixel"), dl.pixel.read_conditions(samples / "pixel")
    find, expected = dl.pixel.HitFinder(), dl.read(samples / "hits.h5")
    hits = find(events, conditions)
    assert_has_columns_of(hits, expected["hits"])
    np.testing.assert_array_equal(hits.index.modules, expected["module_offsets"].first_hit)
    digis = find.unpack(map(dict, events), pickle.loads(pickle.dumps(conditions)))
    assert find.build_hits(find.cluster(find.calibrate(digis, conditions), conditions), conditions) == hits
    moved = find(events, conditions.replace(beam_spot=dl.pixel.BeamSpot(z=conditions.beam_spot.z + 1)))
    np.testing.assert_allclose(moved.z, hits.z - 1, atol=1e-4)


def test_every_setting_of_the_tool_is_a_documented_keyword():
    classes = {"tpc": dl.tpc.Conditions, "cluster": dl.tpc.ClusterSettings, "track": dl.tpc.TrackerSettings}
    classes |= {"collision": dl.tpc.CollisionSettings, "v0": dl.V0Settings, "cascade": dl.CascadeSettings}
    classes |= {"pixel": dl.pixel.HitSettings, "encode": dl.tpc.EncoderSettings}
    classes |= {"sim_tpc": dl.sim.TpcSettings, "sim_pixel": dl.sim.PixelSettings, "detector": dl.tpc.Detector}
    classes |= {"compress": dl.tpc.CompressorSettings, "pixel_track": dl.pixel.TrackerSettings}
    classes |= {"pixel_vertex": dl.pixel.VertexSettings}
    printed = tool("settings")
    sections = tomllib.loads(printed)
    assert sections.keys() - classes.keys() == {"pages"}
    of_conditions = {("pixel", "constants"), ("pixel", "bz_tesla")}  # In Python they are no keywords of the stage.
    del sections["pixel"]["constants"]
    for section, kind in classes.items():
        assert kind(**sections[section]) == kind()
    for section, text in re.findall(r"(?ms)^\[(\w+)\](.*?)(?=^\[|\Z)", printed):
        keys = [key for key in re.findall(r"(?m)^(?:# )?(\w+) = ", text) if (section, key) not in of_conditions]
        assert section == "pages" or (keys and all(f"\n    {key}: " in classes[section].__doc__ for key in keys))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"cos_pa": 0.9}, "no setting v0.cos_pa; did you mean cos_pa_min"),
        ({"cos_pa_min": 2}, "v0.cos_pa_min is 2"),
        ({"cos_pa_min": "high"}, "must be of type float"),
        ({"method": "best"}, "one of 'aliroot'"),
        ({"threads": 0}, "at least 1"),
    ],
)
def test_a_wrong_setting_is_named(keywords, message):
    with pytest.raises(dl.SettingError, match=message):
        dl.V0Finder(**keywords)


def test_errors_are_ours_and_pythons(samples):
    with pytest.raises(dl.DeviceError, match="gpu"):
        dl.V0Finder(device="gpu")
    result = dl.read(samples / "reco.h5")
    with pytest.raises(ValueError, match="state no field") as caught:
        dl.V0Finder()(result["tracks"], result["collisions"])
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), dl.Error)


def test_arguments_may_be_named(samples):
    digits, find = dl.read(samples / "tpc.h5")["digits"], dl.tpc.ClusterFinder()
    assert find(digits=digits, labels=None, conditions=IN_ALICE) == find(digits)
    for values, keywords in [((), {}), ((digits,), {"pages": b""}), ((digits,), {"label": None})]:
        with pytest.raises(TypeError, match="pages_or_digits"):
            find(*values, **keywords)


def test_settings_show_what_was_changed():
    settings = dl.V0Settings.preset("thesis").replace(like_sign=np.True_)
    assert repr(settings) == "V0Settings(dca_max=0.5, preset_cos_pa=0.99, r_max=100.0, like_sign=True)"
    assert dl.V0Finder(settings, r_max=50).settings == settings.replace(r_max=50) != settings


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: type(stage).__name__)
def test_stages_pickle(stage):
    copy = pickle.loads(pickle.dumps(stage))
    assert (copy.settings, copy.device, copy.threads) == (stage.settings, stage.device, stage.threads)


def test_conditions_and_results_pickle():
    truth = dl.sim.simulate_tpc(collisions=1, time_bins=600, distortion=1)
    assert len(truth.conditions.distortion_map) > 0
    assert pickle.loads(pickle.dumps(truth)) == truth
    tracks = dl.tpc.Tracker()(dl.tpc.ClusterFinder()(truth.digits), truth.conditions)
    copy = pickle.loads(pickle.dumps(tracks))
    assert (copy, copy.clusters) == (tracks, tracks.clusters)
    assert pickle.loads(pickle.dumps(dl.tpc.Decoder(threads=1))).threads == 1


def test_columns_go_in_and_come_out_without_copies(event):
    gains = np.ones(36 * 14560, "f4")
    conditions = dl.tpc.Conditions(pad_gains={"gain": gains})
    assert np.shares_memory(conditions.pad_gains.gain, gains)
    del gains
    v0s = dl.V0Finder()(*event)
    assert np.shares_memory(v0s.x, v0s["x"])
    assert not v0s.x.flags.writeable
    x, expected = v0s.x, v0s.x.copy()
    del v0s
    gc.collect()
    dl.V0Finder(like_sign=True)(*event)
    np.testing.assert_array_equal(x, expected)
    assert conditions.pad_gains.gain.sum() == 36 * 14560


def test_other_threads_run_during_a_call(samples):
    """With no forced switches, another thread can only get its turn if the call lets go of the GIL."""
    clusters = dl.tpc.ClusterFinder()(dl.read(samples / "tpc.h5")["digits"])
    track, conditions, ticks, done = (
        dl.tpc.Tracker(device="scalar", threads=1),
        IN_ALICE,
        [],
        threading.Event(),
    )
    track(clusters, conditions)

    def tick():
        while not done.wait(0.0002):
            ticks.append(None)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    thread = threading.Thread(target=tick)
    thread.start()
    ticks.clear()
    for _ in range(1000):
        if not ticks:
            track(clusters, conditions)
    n_ticks = len(ticks)
    done.set()
    thread.join()
    sys.setswitchinterval(interval)
    assert n_ticks > 0


def test_threads_may_share_a_stage(event):
    find = dl.V0Finder()
    with ThreadPoolExecutor(4) as pool:
        assert all(result == find(*event) for result in pool.map(lambda _: find(*event), range(16)))


@pytest.mark.parametrize("device", DEVICES[-1:])
def test_columns_pass_through_dlpack_where_they_lie(samples, device):
    clusters = dl.tpc.ClusterFinder(device=device)(dl.read(samples / "tpc.h5")["digits"])
    arrays = clusters.to_dlpack()
    assert (arrays["pad"].__dlpack_device__()[0] != 1) == device.startswith("offload")
    expected = dl.tpc.Tracker()(clusters, IN_ALICE)
    del clusters
    gc.collect()
    assert len(expected) > 10
    assert dl.tpc.Tracker(device=device)(arrays, IN_ALICE) == expected
    assert dl.tpc.Tracker()(arrays, IN_ALICE) == expected
    if device.startswith("offload"):
        with pytest.raises(dl.InputError, match="clusters/pad is on a device, and so must be contiguous and of type"):
            dl.tpc.Tracker(device=device)(arrays | {"pad": arrays["row"]}, IN_ALICE)
