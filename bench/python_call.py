"""What a stage costs when Python calls it, against the tool's own timing of the same input.

python bench/python_call.py DIGITS.h5 [ROUNDS]
"""

import json
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import driftlane as dl

REPEATS = 3


def python_calls(path: str, digits: dl.Table) -> dict[str, Callable[[], object]]:
    """Each from NumPy columns, as if the stage before had run elsewhere."""
    conditions, collisions = dl.tpc.read_conditions(path), dl.read(path, "collisions")["collisions"]
    find_clusters, find_tracks = dl.tpc.ClusterFinder(threads=1), dl.tpc.Tracker(threads=1)
    find_v0s = dl.V0Finder(threads=1)
    clusters = dict(find_clusters(digits, conditions))
    tracks = dict(find_tracks(clusters, conditions))
    return {
        "clusters": lambda: dict(find_clusters(digits, conditions)),
        "tracks": lambda: dict(find_tracks(clusters, conditions)),
        "v0s": lambda: dict(find_v0s(tracks, collisions, conditions)),
    }


def main(path: str, rounds: str = "5") -> None:
    file = dl.read(path, ["digits", "collisions"])
    calls = python_calls(path, file["digits"])
    best = {stage: [float("inf")] * 2 for stage in calls}
    with tempfile.TemporaryDirectory() as folder:
        dl.write(f"{folder}/in.h5", file)  # Without labels, which the tool would carry along.
        tool = [sys.executable, "-m", "driftlane", "reco", f"{folder}/in.h5", "--threads=1", f"--repeat={REPEATS}"]
        for _ in range(int(rounds)):  # In turns, since a shared machine's speed drifts.
            subprocess.run([*tool, f"-o{folder}/out.h5", f"--timing={folder}/t.json"], check=True, capture_output=True)
            for stage, seconds in json.loads(Path(folder, "t.json").read_text()).items():
                from_python = min(timeit.repeat(calls[stage], number=1, repeat=REPEATS))
                best[stage] = [min(best[stage][0], seconds), min(best[stage][1], from_python)]
    without_work = python_calls(path, file["digits"][:0])
    for stage, (tool_seconds, python_seconds) in best.items():
        idle = min(timeit.repeat(without_work[stage], number=1, repeat=100))
        print(
            f"{stage:<9}C++ {1e3 * tool_seconds:7.1f} ms   Python {1e3 * python_seconds:7.1f} ms"
            f"   {python_seconds / tool_seconds - 1:+6.1%}   with no rows {1e3 * idle:.2f} ms"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
