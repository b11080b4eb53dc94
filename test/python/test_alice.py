import io
import struct
import tomllib
import tracemalloc
from pathlib import Path

import fsspec
import numpy as np
import pytest
import uproot

import driftlane as dl
from helpers import assert_has_columns_of, refusal, tool, write_ao2d


def by_collision(tracks):
    return tracks[np.argsort(tracks.collision, kind="stable")]


@pytest.mark.parametrize("name", ["hijing", "pp2007", "run2sim"])
def test_an_esd_gives_the_tables_beside_it(reference, name):
    path, expected = reference / f"v0/root/{name}_AliESDs.root", dl.read(reference / f"v0/{name}.h5")
    dl.write("chunks.h5", dl.alice.iterate(path, chunk_tracks=100))
    for found in (dl.alice.read(path), dl.read("chunks.h5")):
        assert (found["tracks"], found["collisions"]) == (expected["tracks"], expected["collisions"])


def test_the_ao2d_of_2020_gives_what_its_esd_gives(reference):
    keep = {"dedx": "fTPCsignal", "n_clusters": "fTPCncls"}
    esd = dl.alice.read(reference / "v0/root/run2sim_AliESDs.root", keep=keep, bz_tesla=-0.5)
    ao2d = dl.alice.read(reference / "v0/root/run2sim_AO2D.root", keep=keep, bz_tesla=-0.5)
    assert_has_columns_of(ao2d["tracks"], esd["tracks"], but=["source_index"])
    assert ao2d["collisions"] == esd["collisions"]


def test_an_esd_gives_crossed_rows_inner_momenta_and_event_columns(reference):
    keep = ["crossed_rows", "inner_momentum", "fTPCncls", "fRunNumber", "AliESDHeader.fEventNumberInFile"]
    esd = dl.alice.read(reference / "v0/root/run2sim_AliESDs.root", keep=keep, chunk_tracks=50)
    tracks, collisions = esd["tracks"], esd["collisions"]
    lost_on_the_way = np.hypot(1, tracks.tgl) / abs(tracks.q_pt) - tracks.inner_momentum
    assert 0.003 < np.median(lost_on_the_way) < 0.015
    assert np.median(abs(lost_on_the_way)) < 0.03
    assert 0 <= np.median(tracks.crossed_rows.astype(int) - tracks.fTPCncls) < 30
    assert tracks.crossed_rows.max() <= 159
    np.testing.assert_array_equal(collisions.fEventNumberInFile, collisions.source_entry)
    assert len(set(collisions.fRunNumber)) == 1


def test_packed_members_of_an_esd_are_kept(reference):
    path = reference / "v0/root/run2sim_AliESDs.root"
    tracks = dl.alice.read(path, keep=["fTPCPoints", "fHMPIDtrkPhi", "fTPCnclsF"])["tracks"]
    assert tracks.fTPCPoints.shape == (233, 4)
    assert (tracks.fTPCPoints[:, 0] <= tracks.fTPCPoints[:, 2]).all()  # The first and the last pad row.
    assert 100 < np.median(tracks.fTPCPoints[:, 2]) < 160
    assert (abs(tracks.fHMPIDtrkPhi) <= 2 * np.pi).all()
    with pytest.raises(dl.FileError, match="fIp is neither a number"):
        dl.alice.read(path, keep="fIp")


def test_one_command_finds_the_v0s_in_an_esd(reference):
    path = reference / "v0/root/pp2007_AliESDs.root"
    said = tool("v0s", path, "-o", "out.root", "--until=cascades", "--keep=dedx=fTPCsignal", "--keep=Tracks.fLabel")
    assert "field -0.5 T" in said
    found, expected = dl.read("out.root"), dl.read(reference / "v0/pp2007.aliroot.h5")
    assert found["v0s"].neg.tolist() == expected["v0s"].neg.tolist()
    # AliRoot loses the first, which flies back towards z = 0.
    assert found["cascades"].bachelor.tolist() == [90, *expected["cascades"].bachelor]
    np.testing.assert_array_equal(found["v0s"].pos_dedx, found["tracks"].dedx[found["v0s"].pos])
    np.testing.assert_array_equal(found["cascades"].bachelor_fLabel, found["tracks"].fLabel[found["cascades"].bachelor])


@pytest.mark.parametrize("at_innermost", [True, False])
def test_todays_ao2d(event, at_innermost, monkeypatch):
    monkeypatch.setattr("driftlane._ao2d.STEP_ROWS", 16)
    tracks, collisions = event
    rows = np.arange(len(tracks))
    flags = {"kind": np.where(rows == 1, 255, 0).astype("u1"), "findable": (rows != 2).astype("u1")}
    damaged = dict(tracks) | flags | {"collision": np.where(rows == 3, -7, tracks.collision).astype("i4")}
    write_ao2d("AO2D.root", {"DF_20": (damaged, collisions), "DF_3000000000000000": event}, at_innermost)
    assert dl.alice.directories("AO2D.root") == ["DF_20", "DF_3000000000000000"]

    options = {"bz_tesla": 0.5, "keep": ["fTPCSignal", "fIndexMcParticles"]}
    whole = dl.alice.read("AO2D.root", **options)
    assert whole["collisions"].source_directory.tolist() == [20] * 3 + [3 * 10**15] * 3
    first, second = whole["tracks"][: len(tracks) - 3], whole["tracks"][len(tracks) - 3 :]
    assert sorted(first.source_index) == [0, *rows[4:]]
    assert_has_columns_of(second, by_collision(tracks), but=["collision", "cov"])
    np.testing.assert_array_equal(second.collision, by_collision(tracks).collision + 3)
    np.testing.assert_array_equal(second.fTPCSignal, second.source_index + 0.5)
    np.testing.assert_array_equal(second.fIndexMcParticles, second.source_index * 7)
    cov, (i, j) = by_collision(tracks).cov, np.tril_indices(5)
    sigma = np.sqrt(cov[:, i == j])
    assert (abs(second.cov - cov) <= sigma[:, i] * sigma[:, j] * np.where(i == j, 1e-6, 1.001 / 128)).all()

    chunks = list(dl.alice.iterate("AO2D.root", chunk_tracks=1, **options))
    dl.write("chunks.h5", chunks)
    assert (len(chunks), dl.read("chunks.h5")) == (6, whole)
    with_all = dl.alice.read("AO2D.root", directory="DF_20", unassigned=True, **options)["tracks"]
    assert (with_all.collision[0], with_all.source_index[0], with_all[1:]) == (-1, 3, first)


def test_v0s_of_an_ao2d_can_be_redone_by_the_tool(event):
    write_ao2d("AO2D.root", {"DF_1": event, "DF_2": (event[0][:0], event[1][:0]), "DF_3": event})
    tool("v0s", "AO2D.root", "--bz-tesla=0.5", "--preset=thesis", "--set=v0.r_max=90", "-o", "out.h5")
    tool("reco", "out.h5", "--preset=thesis", "--set=v0.r_max=90", "-o", "again.h5")
    found, again = dl.read("out.h5"), dl.read("again.h5")
    assert_has_columns_of(found["v0s"], again["v0s"])
    assert tomllib.loads(found.attributes["settings"]) == tomllib.loads(again.attributes["settings"])
    assert dl.alice.find_v0s("AO2D.root", dl.V0Finder(dl.V0Settings.preset("thesis"), r_max=90), bz_tesla=0.5) == found
    with pytest.raises(dl.SettingError, match=r"-5 kilogauss are -0\.5 tesla"):
        dl.alice.read("AO2D.root", bz_tesla=-5)


def test_kept_columns_go_on_to_new_v0s_and_cascades(event):
    write_ao2d("AO2D.root", {"DF_1": event, "DF_2": event})
    first = ["reco", "AO2D.root", "--set=tpc.bz_tesla=0.5", "--keep=dedx=fTPCSignal"]
    later = ["--until=cascades", "--set=v0.r_max=90", "--set=cascade.lambda_window=1"]
    tool(*first, "-o", "v0s.h5")
    tool("reco", "v0s.h5", *later, "-o", "steps.h5")
    tool(*first, *later, "-o", "whole.h5")
    assert dl.read("steps.h5") == dl.read("whole.h5")
    assert len(dl.read("steps.h5")["cascades"].bachelor_dedx) > 0


def test_a_url_keeps_its_slashes(event):
    write_ao2d("AO2D.root", {"DF_1": event})
    url, content, asked = "mock://localhost//data/AO2D.root", Path("AO2D.root").read_bytes(), set()

    class Server(fsspec.AbstractFileSystem):
        protocol = "mock"
        _strip_protocol = staticmethod(str)

        def _open(self, path, *_arguments, **_keywords):
            asked.add(path)
            return io.BytesIO(content)

        def info(self, path, **_keywords):
            return {"name": path, "size": len(content), "type": "file"}

        def cat_file(self, path, start=None, end=None, **_keywords):
            return self._open(path).getvalue()[start:end]

    fsspec.register_implementation("mock", Server, clobber=True)
    assert dl.alice.read(url, bz_tesla=0.5) == dl.alice.read("AO2D.root", bz_tesla=0.5)
    assert asked == {url}
    assert dl.batch._groups([url], []) == [(url,)]


def test_an_esds_field_does_not_depend_on_its_date(reference):
    path = reference / "v0/root/pp2007_AliESDs.root"
    with uproot.open(path) as file:
        date = struct.pack(">I", file.key("esdTree").fDatime)
    Path("copy.root").write_bytes(
        path.read_bytes().replace(date, struct.pack(">I", (2023 - 1995) << 26 | 1 << 22 | 1 << 17))
    )
    assert set(dl.alice.read("copy.root")["collisions"].bz_tesla) == {-0.5}
    with pytest.raises(dl.FileError, match=r"fitted in a field of -0\.5 T, not 0\.5"):
        dl.alice.read("copy.root", bz_tesla=0.5)


def test_memory_does_not_grow_with_the_file(event, monkeypatch):
    monkeypatch.setattr("driftlane._ao2d.STEP_ROWS", 100_000)

    def peak_for(n_tracks):
        rows = np.arange(n_tracks)
        tracks = dict(event[0][rows % len(event[0])]) | {"collision": (rows // 1000).astype("i4")}
        write_ao2d("AO2D.root", {"DF_1": (tracks, event[1][np.zeros(n_tracks // 1000, int)])})
        tracemalloc.start()
        assert (
            sum(len(c["tracks"]) for c in dl.alice.iterate("AO2D.root", bz_tesla=0.5, chunk_tracks=100_000)) == n_tracks
        )
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_for(1_200_000) < 1.3 * peak_for(300_000)


def test_what_cannot_be_read_gets_one_line(event):
    write_ao2d("AO2D.root", {"DF_1": event})
    write_ao2d("broken.root", {"DF_1": (event[0], event[1][:1])})
    dl.write("other.root", {"a": {"x": [1]}})
    v0s = ["v0s", "-o", "out.h5", "--bz-tesla=0.5"]
    assert "give bz_tesla" in refusal(*v0s[:-1], "AO2D.root")
    assert "no fTPCsignal; did you mean fTPCSignal" in refusal(*v0s, "AO2D.root", "--keep=fTPCsignal")
    assert "cannot be named 'x'" in refusal(*v0s, "AO2D.root", "--keep=x=fTPCSignal")
    assert "already has a column neg_px" in refusal(*v0s, "AO2D.root", "--keep=px=fTPCSignal")
    assert "no directory DF_2" in refusal(*v0s, "AO2D.root", "--directory=DF_2")
    assert "v0.dca" in refusal(*v0s, "AO2D.root", "--set=v0.dca=1")
    assert "no record of track.min_clusters = 50" in refusal(*v0s, "AO2D.root", "--set=track.min_clusters=50")
    assert "beyond the 1" in refusal(*v0s, "broken.root")
    assert "has no table from which to make v0s" in refusal(*v0s, "other.root")
    assert "required" in refusal("v0s", "AO2D.root", status=2)
