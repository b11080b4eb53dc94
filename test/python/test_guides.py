"""The manual's walks, run as a reader would: each command of the tool, and all Python."""

import re
import shlex
from pathlib import Path

import pytest

import driftlane as dl
from helpers import tool, write_ao2d

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guides") / "demo"
    tool("demo", "-o", folder)
    return folder


def follow(page, sections=None):
    text = "\n## ".join((DOCS / page).read_text().split("\n## ")[:sections])
    names = {}
    for language, snippet in re.findall(r"```(sh|python)\n(.*?)```", text, re.S):
        if language == "python":
            exec(snippet, names)
        for line in re.findall(r"^driftlane (.*)", snippet, re.M):
            tool(*shlex.split(line, comments=True))
    return names


def test_the_walk_from_an_ao2d(event):
    write_ao2d("AO2D.root", {"DF_1": event})
    names = follow("guides/ao2d.md")
    assert len(names["clean"]) > len(dl.read("tight.root")["v0s"]) > 0
    assert Path("peaks.png").stat().st_size > 0


def test_the_walk_from_points():
    names = follow("guides/own-tpc.md")
    assert len(names["vertices"]) >= 18
    assert len(names["tracks"].skipped_clusters) < 0.01 * len(names["simulated"])


def test_the_walks_from_the_demo(demo):
    Path("demo").symlink_to(demo)
    follow("guides/farm.md")
    assert len(list(Path("results").glob("*.h5"))) > 0
    follow("compression.md")
    assert len(dl.read("v0s.h5")["v0s"]) > 0
    assert len(follow("pixel-tracks.md", sections=1)["vertices"]) > 20
