"""The compiled tool, on files as other programs write them and under conditions as clusters impose them."""

import os
import resource
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

import driftlane as dl
from helpers import PROGRAM, assert_has_columns_of, refusal, tool, without_truth


def write_plainly(path, tables, store=lambda values: {"data": values}):
    with h5py.File(path, "w") as file:
        file.attrs["bz_tesla"] = 0.5
        for name, table in tables.items():
            for column in table:
                file.create_dataset(f"{name}/{column}", **store(np.asarray(table[column])))


WAYS = {
    "as pandas holds them": lambda values: {"data": values.astype("f8" if values.dtype.kind == "f" else "i8")},
    "all as reals": lambda values: {"data": values.astype("f8")},
    "big-endian": lambda values: {"data": values.astype(values.dtype.newbyteorder(">"))},
    "compressed": lambda values: {"data": values, "compression": "gzip", "shuffle": True, "fletcher32": True},
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("start", ["digits", "clusters", "tracks"])
def test_any_storage_gives_the_same_v0s(samples, start, way):
    tables = dl.read(samples / "tpc.h5") | dl.read(samples / "reco.h5")
    given = {name: column for name, column in dict(tables[start]).items() if name != "label"}
    write_plainly("in.h5", {start: given, "collisions": tables["collisions"]}, WAYS[way])
    with h5py.File("in.h5", "a") as file:
        file[f"{start}/note"] = ["text"] * 3
        file["unrelated"] = np.eye(2)
    tool("reco", "in.h5", "-o", "out.h5")
    assert dl.read("out.h5")["v0s"] == without_truth(tables["v0s"])


def test_unsorted_rows_give_the_same_result(samples, event):
    def shuffled(table):
        return table[np.random.default_rng(1).permutation(len(table))]

    expected = dl.read(samples / "reco.h5")
    for name, table in (("digits", dl.read(samples / "tpc.h5")["digits"]), ("clusters", expected["clusters"])):
        write_plainly("in.h5", {name: shuffled(table), "collisions": expected["collisions"]})
        tool("reco", "in.h5", "-o", "out.h5")
        assert dl.read("out.h5")["v0s"] == without_truth(expected["v0s"])

    write_plainly("in.h5", {"tracks": shuffled(event[0]), "collisions": event[1]})
    tool("reco", "in.h5", "-o", "out.h5")
    assert sorted(dl.read("out.h5")["v0s"].mass_k0s) == sorted(dl.V0Finder()(*event).mass_k0s)


def test_pixel_digis_in_any_storage_and_order(samples):
    tool("reco", samples / "pixel", "--until=digis", "-o", "digis.h5")
    tables = dl.read("digis.h5")
    write_plainly("in.h5", tables, WAYS["all as reals"])
    tool("reco", "in.h5", "--set=pixel.rules=standalone", "-o", "out.h5")
    assert_has_columns_of(dl.read("out.h5")["hits"], dl.read(samples / "hits.h5")["hits"])
    write_plainly("in.h5", tables | {"digis": tables["digis"][::-1]})
    assert "sort the table by event" in refusal("reco", "in.h5", "-o", "out.h5")


@pytest.mark.parametrize("start", ["digits", "clusters", "tracks"])
def test_empty_lists_are_empty_tables(samples, start):
    tables = dl.read(samples / "tpc.h5") | dl.read(samples / "reco.h5")
    write_plainly("in.h5", {start: {column: [] for column in tables[start]}})
    tool("reco", "in.h5", "--until=cascades", "-o", "out.h5")
    assert [len(dl.read("out.h5")[table]) for table in ("tracks", "v0s", "cascades")] == [0, 0, 0]


def test_other_layouts_get_a_message_that_names_the_cause(event):
    tracks, collisions = event
    given = {"tracks": tracks, "collisions": collisions}
    write_plainly("lzf.h5", given, lambda values: {"data": np.zeros_like(values), "compression": "lzf"})
    assert "lzf" in refusal("reco", "lzf.h5", "-o", "out.h5")
    write_plainly("text.h5", given, lambda values: {"data": values.astype("S")})
    assert "does not hold numbers" in refusal("reco", "text.h5", "-o", "out.h5")
    write_plainly("flat.h5", given | {"tracks": tracks.to_pandas().drop(columns="cov_14")})
    assert "tracks/cov must have the shape N x 15" in refusal("reco", "flat.h5", "-o", "out.h5")


def unwritten(path, table, columns, n_rows):
    with h5py.File(path, "w") as file:
        file.attrs["bz_tesla"] = 0.5
        for column in columns:
            file.create_dataset(f"{table}/{column}", (n_rows,), "u2", chunks=(1024,))


def boast_of_rows(_samples):
    unwritten("in.h5", "digits", ["sector", "row", "pad", "time", "adc"], 2_000_000_000)
    return "in.h5", "claims 2000000000 rows"


def boast_of_width(_samples):
    write_plainly("in.h5", {"collisions": dict.fromkeys(["x", "y", "z", "bz_tesla"], (0.5,))})
    with h5py.File("in.h5", "a") as file:
        for column in ("x", "alpha", "y", "z", "snp", "tgl", "q_pt", "collision"):
            file[f"tracks/{column}"] = [0]
        file.create_dataset("tracks/cov", (1, 1 << 40), "f4", chunks=(1, 1024))
    return "in.h5", "claims 1 rows of 1099511627776 numbers"


def boast_of_events(samples):
    tool("reco", samples / "pixel", "--until=digis", "-o", "in.h5")
    with h5py.File("in.h5", "a") as file:
        file.attrs["n_events"] = 2_000_000_000
    return "in.h5", "events"


def boast_of_time(_samples):
    clusters = dict.fromkeys(["sector", "row", "pad", "sigma_pad", "sigma_time", "q_max", "q_tot", "flags"], (1,))
    collisions = {"x": [0], "y": [0], "z": [0], "time": [np.inf]}
    write_plainly("in.h5", {"clusters": clusters | {"time": [3e38]}, "collisions": collisions})
    return "in.h5", "finite"


def boast_of_payload(_samples):
    header = b"O2O2" + struct.pack("<3I", 96, 0, 1) + b"DataHead".ljust(16, b"\0") + b"FILE_STF_META".ljust(40, b"\0")
    Path("in.tf").write_bytes(header + struct.pack("<Q", 1 << 60) + bytes(100))
    return "in.tf", "reaches beyond the end"


def boast_of_modules(samples):
    os.mkdir("pixel")
    for file in (samples / "pixel").iterdir():
        Path("pixel", file.name).write_bytes(b"\xff" * 32 if file.name == "cpefast.bin" else file.read_bytes())
    return "pixel", "bytes are needed"


@pytest.mark.parametrize(
    "boast", [boast_of_rows, boast_of_width, boast_of_events, boast_of_time, boast_of_payload, boast_of_modules]
)
def test_a_small_file_that_claims_a_huge_one_is_refused_at_once(samples, boast):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    name, cause = boast(samples)
    done = subprocess.run([PROGRAM, "reco", name, "--threads=1", "-o", "out.h5"], preexec_fn=limit, capture_output=True)
    assert done.returncode == 1
    assert cause in done.stderr.decode()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("program", [[PROGRAM], [sys.executable, "-m", "driftlane"]], ids=["compiled", "python"])
def test_a_run_that_is_ended_leaves_the_earlier_output(samples, ending, program):
    earlier = (samples / "reco.h5").read_bytes()
    Path("out.h5").write_bytes(earlier)
    words = [*program, "reco", samples / "tpc.h5", "--repeat=1000000", "-o", "out.h5"]
    with subprocess.Popen(words, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as run:
        while not any(path.stat().st_size for path in Path().glob("*.partial")):
            assert run.poll() is None
            time.sleep(0.01)
        run.send_signal(ending)
    assert (run.returncode, Path("out.h5").read_bytes()) == (-ending, earlier)
    assert len(os.listdir()) == (2 if ending == signal.SIGKILL else 1)
