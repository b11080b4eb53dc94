import os
import sys
from pathlib import Path

import pytest

import driftlane as dl
from helpers import IN_ALICE, tool


def _refuse_other_hosts(event, arguments):
    is_aimed = event in ("socket.bind", "socket.connect", "socket.sendto") and isinstance(arguments[1], tuple)
    if is_aimed and arguments[1][0] not in ("127.0.0.1", "::1", "localhost"):
        pytest.fail(f"{event} beyond loopback: {arguments[1]}")


sys.addaudithook(_refuse_other_hosts)


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def reference():
    folder = Path(os.environ.get("DRIFTLANE_REFERENCE_DATA", "/nonexistent"))
    if not folder.is_dir():
        pytest.skip("there is no reference data")
    return folder


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """What the compiled tool makes. frames.h5 holds three simulations as the frames 0, 1 and 3."""
    folder = tmp_path_factory.mktemp("samples")
    small = ["--set=sim_tpc.collisions=3", "--set=sim_tpc.time_bins=900", "--set=sim_tpc.strangeness=15"]
    tool("simulate", "tpc", "-o", folder / "tpc.h5", *small)
    tool("encode", folder / "tpc.h5", "-o", folder / "tpc.raw")
    tool("reco", folder / "tpc.h5", "--until", "cascades", "-o", folder / "reco.h5")
    tool("simulate", "pixel", "-o", folder / "pixel", "--set=sim_pixel.events=2", "--set=sim_pixel.pile_up=5")
    tool("reco", folder / "pixel", "-o", folder / "hits.h5")

    def frame(number):
        truth = dl.sim.simulate_tpc(seed=10 + number, collisions=1, time_bins=700, strangeness=60)
        tables = {"digits": truth.digits, "collisions": truth.collisions}
        return {name: dict(table) | {"frame": [number] * len(table)} for name, table in tables.items()}

    dl.write(folder / "frames.h5", map(frame, [0, 1, 3]), conditions=IN_ALICE)
    tool("encode", folder / "frames.h5", "-o", folder / "frames.raw")
    tool("reco", folder / "frames.h5", "-o", folder / "frames_reco.h5")
    return folder


@pytest.fixture(scope="session")
def event(samples):
    """Tracks that name their collision, as an ESD's do."""
    result = dl.read(samples / "reco.h5")
    tracks, collisions = result["tracks"], result["collisions"]
    nearest = abs(tracks.time0[:, None] - collisions.time).argmin(axis=1)
    z = tracks.z + tracks.side * (collisions.time[nearest] - tracks.time0) * dl.tpc.Conditions().drift_cm_per_bin
    columns = {name: tracks[name] for name in ("x", "alpha", "y", "snp", "tgl", "q_pt", "cov")}
    return (
        dl.Table(columns | {"z": z, "collision": nearest.astype("i4")}),
        dl.Table({axis: collisions[axis] for axis in "xyz"} | {"bz_tesla": [0.5] * len(collisions)}),
    )
