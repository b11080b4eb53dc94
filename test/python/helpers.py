import os
import subprocess
import sys

import numpy as np
import uproot

import driftlane as dl

PROGRAM = os.path.abspath(os.environ.get("DRIFTLANE_TOOL", "build/release/bin/driftlane"))
IN_ALICE = dl.tpc.Conditions(bz_tesla=0.5)
AXES = ["Y", "Z", "Snp", "Tgl", "1Pt"]


def command(*words, **keywords):
    return subprocess.run(
        [sys.executable, "-m", "driftlane", *map(str, words)], capture_output=True, text=True, **keywords
    )


def tool(*words):
    done = command(*words)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(*words, status=1, **keywords):
    done = command(*words, **keywords)
    assert (done.returncode, done.stderr.count("\n")) == (status, 1), done.stderr
    assert done.stderr.startswith("driftlane: ")
    return done.stderr


def assert_has_columns_of(table, expected, but=("frame",)):
    assert len(expected) > 0
    for name in expected:
        if name not in but:
            np.testing.assert_array_equal(table[name], expected[name], name)


def write_ao2d(path, directories, at_innermost=True, **more):
    """In today's layout, from {name: (tracks, collisions)}. Tracks may have `kind` and `findable`.

    The other keywords add trees, or branches to them.
    """
    suffix = "_iu" if at_innermost else ""
    with uproot.recreate(path) as file:
        for name, (tracks, collisions) in directories.items():
            n, tracks = len(tracks["x"]), dict(tracks)
            matrix = np.zeros((n, 5, 5), "f4")
            matrix[:, *np.tril_indices(5)] = tracks["cov"]
            sigma = np.sqrt(matrix.diagonal(axis1=1, axis2=2))
            covariance = {f"fSigma{axis}": sigma[:, i] for i, axis in enumerate(AXES)}
            for i, j in zip(*np.tril_indices(5, -1), strict=True):
                rho = 128 * matrix[:, i, j] / (sigma[:, i] * sigma[:, j])
                covariance[f"fRho{AXES[i]}{AXES[j]}"] = rho.clip(-127, 127).astype("i1")
            branches = {"fX": "x", "fAlpha": "alpha", "fY": "y", "fZ": "z", "fSnp": "snp", "fTgl": "tgl"}
            branches |= {"fSigned1Pt": "q_pt", "fIndexCollisions": "collision"}
            trees = {
                "O2collision_001": {f"fPos{axis.upper()}": collisions[axis] for axis in "xyz"},
                f"O2track{suffix}": {branch: tracks[column] for branch, column in branches.items()}
                | {"fTrackType": tracks.get("kind", np.zeros(n, "u1"))},
                f"O2trackcov{suffix}": covariance,
                "O2trackextra_002": {
                    "fTPCNClsFindable": tracks.get("findable", np.full(n, 150, "u1")),
                    "fTPCSignal": np.arange(n, dtype="f4") + 0.5,
                },
                "O2mctracklabel": {"fIndexMcParticles": np.arange(n, dtype="i4") * 7},
            }
            trees |= {tree: trees.get(tree, {}) | branches for tree, branches in more.items()}
            directory = file.mkdir(name)
            for tree, columns in trees.items():
                made = directory.mktree(
                    tree, {branch: np.dtype((values.dtype, values.shape[1:])) for branch, values in columns.items()}
                )
                for first in range(0, len(next(iter(columns.values()))), 100_000):
                    made.extend({branch: values[first : first + 100_000] for branch, values in columns.items()})


def without_truth(decays):
    return dl.Table({name: decays[name] for name in decays if not name.startswith("true_")})
