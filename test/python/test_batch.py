import os
import shutil
import signal
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import distributed
import pytest

import driftlane as dl
from driftlane.batch import reconstruct
from helpers import command, tool, write_ao2d


def cluster_on_loopback(**options):
    return distributed.LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", processes=True, **options)


@pytest.fixture(scope="module")
def client():
    with cluster_on_loopback(n_workers=2, threads_per_worker=1) as cluster:
        yield cluster.get_client()


def statuses(outcomes):
    return [outcome.status for outcome in outcomes]


def test_frames_directories_and_files_each_get_an_output(samples, event, client):
    outcomes = reconstruct([samples / "frames.h5", samples / "pixel"], "out", client=client, split=True, suffix=".root")
    assert [outcome.part for outcome in outcomes] == [0, 1, 3, None]
    for outcome in outcomes[:3]:
        assert dl.read(outcome.output) == dl.read(samples / "frames_reco.h5", frame=outcome.part)
    assert dl.read(outcomes[3].output) == dl.read(samples / "hits.h5")

    for folder in "ab":
        os.mkdir(folder)
        write_ao2d(f"{folder}/AO2D.root", {"DF_1": event, "DF_2": event})
    outcomes = reconstruct(["a/AO2D.root", "b/AO2D.root"], "v0s", ["--bz-tesla", "0.5"], client=client, split=True)
    assert len({outcome.output for outcome in outcomes}) == 4
    assert [dl.read(outcome.output)["collisions"].source_directory[0] for outcome in outcomes] == [1, 2, 1, 2]


def test_a_rerun_redoes_only_what_changed(samples):
    for name in ("a.h5", "b.h5"):
        shutil.copy(samples / "reco.h5", name)
    Path("cuts.toml").write_text("v0.r_max = 100")

    def run(*options):
        return reconstruct(["a.h5", "b.h5"], "out", ["--config=cuts.toml", *options], suffix=".parquet", progress=False)

    first = run()
    assert (statuses(first), statuses(run())) == (["done"] * 2, ["skipped"] * 2)
    shutil.copy(samples / "frames_reco.h5", "b.h5")
    assert statuses(run()) == ["skipped", "done"]
    first[0].output.with_suffix(".tracks.parquet").unlink()
    assert statuses(run()) == ["done", "skipped"]
    Path("cuts.toml").write_text("v0.r_max = 50")
    assert statuses(run()) == ["done"] * 2
    assert statuses(run("--until", "cascades")) == ["done"] * 2
    assert statuses(run("--help")) == ["failed"] * 2
    assert len(list(Path("out").glob("*.cascades.parquet"))) == 2
    assert statuses(run("--preset", "thesis")) == ["done"] * 2
    assert not list(Path("out").glob("*.cascades.parquet"))
    Path("out/.stamps", f"{first[0].output.name}.json").write_text("")
    assert statuses(run("--preset", "thesis")) == ["done", "skipped"]


def test_a_rerun_with_other_code_redoes_everything(samples):
    shutil.copytree(Path(dl.__file__).parent, "site/driftlane")

    def summary():
        return command(
            "map", samples / "reco.h5", "-o", "out", env=os.environ | {"PYTHONPATH": os.path.abspath("site")}
        ).stdout

    assert [summary()[:6] for _ in range(2)] == ["1 done", "0 done"]
    [module] = Path("site/driftlane").glob("_core.*.so")
    module.write_bytes(module.read_bytes() + b"another build")
    assert summary().startswith("1 done")


def test_page_files_that_share_frames_go_together(samples):
    chain, at = (samples / "frames.raw").read_bytes(), 0
    parts = {}
    while at < len(chain):
        size, cru = struct.unpack_from("<H4xH", chain, at + 8)
        parts.setdefault(f"cru{cru % 3}.raw", []).append(chain[at : at + size])
        at += size
    for folder in "ab":
        os.mkdir(folder)
        for name, pages in parts.items():
            Path(folder, name).write_bytes(b"".join(pages))
    inputs = [*sorted(Path().glob("?/*.raw")), samples / "frames.raw"]
    outcomes = reconstruct(inputs, "out", ["--until=clusters"], progress=False)
    assert [len(outcome.inputs) for outcome in outcomes] == [3, 3, 1]
    assert dl.read(outcomes[0].output) == dl.read(outcomes[1].output) == dl.read(outcomes[2].output)
    shutil.copy("a/cru0.raw", "a/again.raw")
    with pytest.raises(dl.InputError, match="unclear which files go together"):
        reconstruct(Path("a").iterdir(), "out", progress=False)


def test_outputs_of_another_split_are_pointed_out(samples):
    [whole] = reconstruct(samples / "frames_reco.h5", "out", progress=False)
    outcomes = reconstruct(samples / "frames_reco.h5", "out", split=True, progress=False)
    assert (statuses(outcomes), outcomes[-1].output) == (["done"] * 3 + ["stale"], whole.output)


@pytest.mark.parametrize("split", [[], ["--split"]])
def test_a_bad_file_is_reported_and_the_others_finish(samples, split):
    Path("bad.h5").write_text("nothing")
    done = command(
        "map",
        "bad.h5",
        samples / "tpc.raw",
        "none.root",
        "-o",
        "out",
        *split,
        "--set=tpc.bz_tesla=0.5",
        "--",
        "--until",
        "cascades",
    )
    assert (done.returncode, done.stdout) == (1, "1 done, 0 up to date, 2 failed; see out\n")
    assert all(text in done.stderr for text in ("bad.h5: not an HDF5 file", "none.root: cannot be read", "100%"))
    [output] = Path("out").glob("[!.]*")
    assert "cascades" in dl.read(output)


def test_killing_a_worker_changes_no_result(samples, client):
    inputs = [shutil.copy(samples / "frames.raw", f"{number}.raw") for number in range(3)]
    options = ["--collisions", samples / "frames.h5", "--repeat", "20"]
    serial = reconstruct(inputs, "serial", options[:2], split=True, progress=False)
    processes = client.run(os.getpid)

    def is_reconstructing(dask_worker):
        return any(task.run_spec.args[0].__name__ == "run" for task in dask_worker.state.executing)

    with ThreadPoolExecutor() as pool:
        running = pool.submit(reconstruct, inputs, "out", options, client=client, split=True, progress=False)
        while not (busy := [worker for worker, is_busy in client.run(is_reconstructing).items() if is_busy]):
            assert not running.done()
            time.sleep(0.01)
        os.kill(processes[busy[0]], signal.SIGKILL)
        outcomes = running.result()
    assert [dl.read(outcome.output) for outcome in outcomes] == [dl.read(outcome.output) for outcome in serial]
    assert sorted(os.listdir("out")) == sorted(os.listdir("serial"))
    client.wait_for_workers(2)
    assert processes[busy[0]] not in client.run(os.getpid).values()


def test_a_job_keeps_to_one_thread_and_takes_its_workers_gpu(client):
    assert client.submit(dl.batch._place, None).result() == ["--device", "cpu", "--threads", "1"]
    with cluster_on_loopback(n_workers=1, resources={"GPU": 1}) as cluster:
        assert cluster.get_client().submit(dl.batch._place, None).result()[:2] == ["--device", "offload"]


def test_the_command_joins_a_running_cluster(samples, client):
    assert tool("map", samples / "reco.h5", "-o", "out", "--scheduler", client.scheduler.address).startswith("1 done")
    with pytest.raises(dl.SettingError, match="--threads cannot be among"):
        reconstruct([samples / "reco.h5"], "out", ["--threads=4"])


def test_a_run_on_this_machine_opens_no_socket(samples):
    script = """
import os, runpy, sys
sys.addaudithook(lambda event, _: os._exit(99) if event.startswith("socket.") else None)
runpy.run_module("driftlane", run_name="__main__")
"""
    words = ["map", samples / "frames.h5", "-o", "out", "--split", "--jobs", "2"]
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "3 done, 0 up to date, 0 failed; see out\n")
