import re
import shutil
from pathlib import Path

import h5py
import numpy as np

import driftlane as dl
from driftlane import _display
from helpers import IN_ALICE, tool


def titles(path):
    return re.findall(r'<img alt="([^"]*)"', Path(path).read_text())


def test_the_demo_draws_every_picture():
    assert "The pictures are in here/report.html\n" in tool("demo", "-o", "here")
    assert titles("here/report.html") == [
        "Event display",
        "Mass peaks",
        "Armenteros plot",
        "Ionisation",
        "Tracking efficiency",
        "Pads and time",
        "Pixel hits",
        "Pixel tracks and vertices",
    ]


def test_a_report_draws_what_its_files_allow(samples, event):
    dl.write("v0s.parquet", {"v0s": dl.V0Finder()(*event), "tracks": event[0], "collisions": event[1]})
    tool("report", "v0s.parquet")
    assert titles("v0s.html") == ["Event display", "Mass peaks", "Armenteros plot"]
    tool("reco", samples / "frames.h5", "--frame=3", "-o", "frame.h5")
    dl.report("frame.h5", "frame.html")
    assert "Time frame 3." in Path("frame.html").read_text()
    dl.write("empty.h5", {"tracks": event[0][:0]})
    dl.report("empty.h5", "empty.html")
    assert "nothing to draw" in Path("empty.html").read_text()


def test_text_from_a_file_stays_text(samples):
    name = "<img src=x onerror=alert(1)>$\\frac$.h5"
    shutil.copy(samples / "hits.h5", name)
    with h5py.File(name, "a") as file:
        file.attrs["settings"] = file.attrs["<script>"] = "</pre><script>alert(1)</script>"
        file["<script>/x"] = [1]
    dl.report(name, "out.html")
    page = Path("out.html").read_text()
    assert (page.count("<script"), page.count("<img"), page.count("&lt;script&gt;")) == (0, 1, 4)


def test_helices_pass_through_their_tracks_clusters(samples):
    result, conditions = dl.read(samples / "reco.h5"), IN_ALICE
    tracks, links = result["tracks"], result["track_clusters"]
    points = _display.cluster_points(result["clusters"][links.cluster], tracks.time0[links.track], conditions)
    paths = _display.helices(tracks, tracks.z, conditions.bz_tesla, dl.tpc.Detector())[links.track]
    distances = np.nan_to_num(np.linalg.norm(paths - points[:, None], axis=2), nan=1e9).min(axis=1)
    assert np.median(distances[abs(tracks.q_pt[links.track]) < 3]) < 2


def test_the_display_tells_tracks_loopers_and_v0s_apart(samples):
    result = dl.read(samples / "reco.h5")
    figure = dl.plots.event_display(result["tracks"], result["collisions"], result["v0s"][:1])
    lines = {line.get_label(): line for line in figure.axes[0].lines}
    assert len({lines[label].get_color() for label in ("tracks", "loopers", "V0 daughters", "V0 vertices")}) == 4
    assert lines["V0 vertices"].get_xydata().tolist() == [[result["v0s"].x[0], result["v0s"].y[0]]]


def test_v0s_kept_only_for_cascades_make_no_peak():
    masses = {"mass_k0s": [0.4, 0.4], "mass_lambda": [1.116, 1.116], "mass_antilambda": [1.5, 1.5]}
    lambdas = dl.plots.mass_peaks({**masses, "is_for_cascade": [0, 1]}).axes[1]
    assert sum(bar.get_height() for bar in lambdas.patches) == 1


def test_the_pad_view_shows_the_row_that_was_asked_for(samples):
    clusters = dl.read(samples / "reco.h5")["clusters"]
    sector, row, start = clusters.sector[50], clusters.row[50], int(clusters.time[50]) - 5
    axes = dl.plots.pad_time(clusters, sector=sector, row=row, first_time=start).axes[0]
    assert axes.get_title() == f"sector {sector}, row {row}"
    assert [clusters.time[50], clusters.pad[50]] in axes.lines[0].get_xydata().tolist()
