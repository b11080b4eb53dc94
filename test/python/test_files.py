import os
import pickle
import resource
import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
import uproot

import driftlane as dl
from helpers import IN_ALICE, PROGRAM, assert_has_columns_of, refusal, tool

SUFFIXES = [".h5", ".root", ".parquet"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("name", ["reco.h5", "hits.h5", "frames_reco.h5"])
def test_a_result_survives_each_format(samples, name, suffix):
    dl.convert(samples / name, f"copy{suffix}")
    dl.convert(f"copy{suffix}", "back.h5")
    original, back = dl.read(samples / name), dl.read("back.h5")
    assert (back, back.attributes) == (original, original.attributes)
    assert all(back[t][column].dtype == original[t][column].dtype for t in original for column in original[t])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_long_tables_and_all_types_survive_each_format(suffix):
    rows = np.arange(1_100_000)
    table = dl.Table({"row": rows, "is_odd": rows % 2 == 1, "pair": np.column_stack([rows, -rows]).astype("i4")})
    dl.write("in.h5", {"mine": table})
    dl.convert("in.h5", f"out{suffix}")
    back = dl.read(f"out{suffix}")["mine"]
    assert (back, [back[name].dtype for name in table]) == (table, [table[name].dtype for name in table])


@pytest.mark.parametrize("suffix", [".root", ".parquet"])
def test_the_compiled_program_reads_and_writes_every_format(samples, suffix):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    for words in (
        [samples / "frames.h5", "--until=tracks", "-o", f"tracks{suffix}"],
        [f"tracks{suffix}", "-o", f"v0s{suffix}"],
        [f"tracks{suffix}", "-o", f"v0s{suffix}"],
    ):
        subprocess.run([PROGRAM, "reco", *words], env=environment, check=True)
    found, expected = dl.read(f"v0s{suffix}"), dl.read(samples / "frames_reco.h5")
    assert (found, found.attributes) == (expected, expected.attributes)


def test_other_programs_read_what_is_converted(samples):
    expected = dl.read(samples / "reco.h5")
    tool("convert", samples / "reco.h5", "-o", "out.parquet")
    tool("convert", samples / "reco.h5", "--tables", "tracks/cov,v0s", "-o", "out.root")
    np.testing.assert_array_equal(pd.read_parquet("out.parquet").mass_k0s, expected["v0s"].mass_k0s)
    np.testing.assert_array_equal(pd.read_parquet("out.tracks.parquet").q_pt, expected["tracks"].q_pt)
    with uproot.open("out.root") as file:
        assert (file.classname_of("tracks"), file["tracks"].typenames()) == ("TTree", {"cov": "float[15]"})


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_frame_is_read_as_a_stage_takes_it(samples, suffix):
    dl.convert(samples / "frames_reco.h5", f"in{suffix}")
    frame = dl.read(f"in{suffix}", frame=3)
    tracks = dl.tpc.Tracker()(frame["clusters"], IN_ALICE)
    assert_has_columns_of(tracks.clusters, frame["track_clusters"])
    assert_has_columns_of(dl.V0Finder()(frame["tracks"], frame["collisions"], IN_ALICE), frame["v0s"])
    assert dl.read(f"in{suffix}", "v0s", frame=3) == {"v0s": frame["v0s"]}
    with pytest.raises(dl.FileError, match="no data in frame 2"):
        dl.read(f"in{suffix}", frame=2)


def test_chunks_are_joined_as_the_tool_joins_frames(samples):
    dl.write("joined.h5", (dl.read(samples / "frames_reco.h5", frame=number) for number in (0, 1, 3)))
    assert dl.read("joined.h5") == dl.read(samples / "frames_reco.h5")


def test_an_empty_first_chunk_does_not_fix_the_columns(samples):
    clusters = dl.read(samples / "reco.h5")["clusters"]
    results = [dl.tpc.Tracker()(part, IN_ALICE) for part in (clusters[:0], clusters)]
    dl.write("out.root", [{"tracks": tracks} for tracks in results])
    assert dl.read("out.root", frame=1)["tracks"][list(results[1])] == results[1]


def test_results_become_frames_and_keep_their_field():
    conditions = dl.tpc.Conditions(bz_tesla=-0.5)
    truth = dl.sim.simulate_tpc(None, conditions, collisions=1, time_bins=600, strangeness=20)
    tracks = pickle.loads(pickle.dumps(dl.tpc.Tracker()(dl.tpc.ClusterFinder()(truth.digits), conditions)))
    v0s = dl.V0Finder()(tracks, truth.collisions, conditions)
    dl.write("two.h5", [{"k0s": v0s, "tracks": tracks[:], "collisions": truth.collisions}] * 2)
    tool("reco", "two.h5", "-o", "again.h5")
    assert_has_columns_of(dl.read("again.h5")["v0s"], dl.read("two.h5")["k0s"], but=[])
    dl.write("one.root", dl.read("two.h5", frame=1)["tracks"])
    assert dl.tpc.read_conditions("one.root") == conditions


def test_labels_move_with_their_particles():
    results = []
    for seed in (1, 2):
        truth = dl.sim.simulate_tpc(seed=seed, collisions=1, time_bins=600)
        clusters = dl.tpc.ClusterFinder()(truth.digits, None, truth.digit_labels)
        tracks = dl.tpc.Tracker()(clusters, truth.conditions, clusters.labels)
        tracks["label"] = np.append(tracks.label[:-1], np.uint64(2**64 - 1))
        results.append({"tracks": tracks, "collisions": truth.collisions, "particles": truth.particles})
    dl.write("two.h5", results)
    whole, second = dl.read("two.h5"), dl.read("two.h5", frame=1)
    labelled = whole["tracks"][whole["tracks"].label < 2**63]
    np.testing.assert_array_equal(whole["particles"].frame[labelled.label], labelled.frame)
    for name, table in results[1].items():
        assert_has_columns_of(second[name], table)


def test_links_name_the_same_clusters_after_a_run_in_steps(samples):
    tool("reco", samples / "frames.h5", "--until=clusters", "-o", "clusters.h5")
    tool("reco", "clusters.h5", "-o", "steps.h5")
    tool("reco", "clusters.h5", "--frame=3", "-o", "alone.h5")
    dl.convert("steps.h5", "apart.h5", ["tracks", "track_clusters", "cluster_classes"])
    expected = dl.read(samples / "frames_reco.h5", frame=3)
    assert dl.read("steps.h5", frame=3) == dl.read("alone.h5") == expected
    assert dl.read("apart.h5", frame=3)["track_clusters"] == expected["track_clusters"]


def test_batches_of_pixel_events_go_on_counting(samples):
    events, conditions = dl.pixel.read_events(samples / "pixel"), dl.pixel.read_conditions(samples / "pixel")
    find = dl.pixel.HitFinder()
    dl.write("hits.h5", [{"hits": find(batch, conditions)} for batch in ([events[0], []], [events[1]])])
    assert dl.read("hits.h5")["hits"] == find([events[0], [], events[1]], conditions)


def test_chunks_that_would_give_wrong_indices_are_refused(samples, event):
    v0s, frame = dl.V0Finder()(*event), dl.read(samples / "frames_reco.h5", frame=1)
    for chunks, message in [
        ([{"v0s": v0s}] * 2, "v0s/collision names rows of collisions"),
        ({"v0s": v0s, "tracks": event[0][:5]}, "beyond the 5 rows of tracks"),
        ([frame, frame], "frame 1 comes after frame 1"),
        (v0s.to_pandas(), "give the tables by name"),
    ]:
        with pytest.raises(dl.InputError, match=message):
            dl.write("out.h5", chunks)


def test_each_file_of_a_parquet_output_can_be_read_alone():
    dl.write("out.parquet", {"a": {"x": [1]}, "b": {"x": [2]}})
    os.rename("out.b.parquet", "moved.parquet")
    assert list(dl.read("moved.parquet")) == ["b"]
    with pytest.warns(UserWarning, match="out.b.parquet is missing"):
        assert list(dl.read("out.parquet")) == ["a"]


def test_side_files_of_another_run_are_neither_read_nor_replaced():
    tables = {"a": {"x": [1]}, "b": {"x": [2]}}
    dl.write("first.parquet", tables)
    dl.write("second.parquet", tables | {"c": {"x": [3]}})
    os.replace("first.b.parquet", "second.b.parquet")
    with pytest.raises(dl.FileError, match=r"second\.b\.parquet is from another run"):
        dl.read("second.parquet")
    pd.DataFrame({"weight": [1.0]}).to_parquet("first.b.parquet")
    with pytest.raises(dl.FileError, match=r"first\.b\.parquet: exists, and is no part of"):
        dl.write("first.parquet", tables)
    assert list(pd.read_parquet("first.b.parquet")) == ["weight"]
    dl.write("second.parquet", {"a": {"x": [4]}})
    assert sorted(os.listdir()) == ["first.b.parquet", "first.parquet", "second.b.parquet", "second.parquet"]


def test_the_tool_goes_on_from_what_python_wrote():
    truth = dl.sim.simulate_tpc(None, dl.tpc.Conditions(bz_tesla=-0.2), collisions=1, time_bins=600, distortion=1)
    clusters = dl.tpc.ClusterFinder()(truth.digits)
    dl.write("clusters.h5", {"clusters": clusters.to_pandas()}, conditions=truth.conditions)
    assert dl.tpc.read_conditions("clusters.h5") == truth.conditions
    tool("reco", "clusters.h5", "--until", "tracks", "-o", "tracks.h5")
    assert_has_columns_of(dl.tpc.Tracker()(clusters, truth.conditions), dl.read("tracks.h5")["tracks"])


def test_a_covariance_that_pandas_holds_in_parts_is_written_whole(event):
    dl.write("in.h5", {"tracks": event[0].to_pandas(), "collisions": event[1]})
    tool("reco", "in.h5", "-o", "out.h5")
    assert_has_columns_of(dl.V0Finder()(*event), dl.read("out.h5")["v0s"])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failed_write_leaves_the_earlier_file(suffix):
    dl.write(f"out{suffix}", {"a": {"x": [1]}, "b": {"x": [2]}})
    names, before = sorted(os.listdir()), dl.read(f"out{suffix}")
    with pytest.raises(dl.InputError, match="a part of b has other columns"):
        dl.write(f"out{suffix}", [{"a": {"x": [3]}, "b": {"x": [4]}}, {"a": {"x": [5]}, "b": {"y": [6]}}])
    dl.write("large.h5", {"a": {"x": np.random.default_rng(1).random(100_000)}})
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))}
    assert "cannot be written: File too large" in refusal("convert", "large.h5", "-o", f"out{suffix}", **limit)
    os.remove("large.h5")
    assert (sorted(os.listdir()), dl.read(f"out{suffix}")) == (names, before)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_bad_file_gets_one_line(suffix, tmp_path):
    assert "No such file" in refusal("convert", f"none{suffix}", "-o", "out.h5")
    dl.write(f"in{suffix}", {"a": {"x": np.arange(10_000)}})
    assert "is an input" in refusal("convert", f"in{suffix}", "-o", f"in{suffix}")
    assert "no table b" in refusal("convert", f"in{suffix}", "--tables", "b", "-o", "out.h5")
    os.truncate(f"in{suffix}", 700)
    assert f"in{suffix}: " in refusal("convert", f"in{suffix}", "-o", "out.h5")
    assert os.listdir(tmp_path) == [f"in{suffix}"]


def test_no_table_of_a_parquet_output_replaces_the_input():
    dl.write("out.b.parquet", {"a": {"x": [1]}, "b": {"x": [2]}})
    with pytest.raises(dl.FileError, match="is an input"):
        dl.convert("out.b.parquet", "out.parquet")


def test_newer_and_boastful_files_are_refused():
    with h5py.File("huge.h5", "w") as file:
        file.create_dataset("a/x", (1 << 40,), "f4", chunks=(1024,))
    with pytest.raises(dl.FileError, match="claims 1099511627776 rows"):
        dl.read("huge.h5")
    with h5py.File("new.h5", "w") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(dl.FileError, match="use a newer one"):
        dl.read("new.h5")


@pytest.mark.parametrize(
    ("package", "extra", "words"),
    [
        ("uproot", "root", ["v0s", "AO2D.root", "-o", "out.h5"]),
        ("pyarrow", "arrow", ["convert", "in.h5", "-o", "out.parquet"]),
        ("matplotlib", "plots", ["report", "in.h5"]),
        ("distributed", "dask", ["map", "in.h5", "-o", "out", "--scheduler", "tcp://127.0.0.1:1"]),
    ],
)
def test_a_missing_extra_is_named(package, extra, words):
    dl.write("in.h5", {"a": {"x": [1]}})
    script = f"import runpy, sys; sys.modules['{package}'] = None; runpy.run_module('driftlane', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert (done.returncode, os.listdir()) == (1, ["in.h5"])
    assert done.stderr == f"driftlane: this needs {package}; install it with: pip install 'driftlane[{extra}]'\n"
