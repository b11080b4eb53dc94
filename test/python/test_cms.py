"""From a CMS user's own files to pixel tracks and vertices."""

import numpy as np
import pytest

import driftlane as dl
from helpers import assert_has_columns_of, refusal, tool


def test_the_tool_gives_the_tracks_and_vertices_of_the_stages(samples):
    batch = dl.sim.simulate_pixels(events=2, pile_up=5)
    tracks = dl.pixel.Tracker()(dl.pixel.HitFinder()(batch.events, batch.conditions), batch.conditions)
    vertices = dl.pixel.VertexFinder()(tracks)
    assert "states no field" in refusal("reco", samples / "hits.h5", "--until", "vertices", "-o", "out.h5")
    tool("reco", samples / "pixel", "--until", "vertices", "--bz-tesla", 3.8, "-o", "at_once.h5")
    tool("reco", samples / "hits.h5", "--until", "pixel_tracks", "--set", "pixel.bz_tesla=3.8", "-o", "tracks.h5")
    tool("reco", "tracks.h5", "--until", "vertices", "-o", "in_steps.h5")
    for name in ("at_once.h5", "in_steps.h5"):
        result = dl.read(name)
        assert_has_columns_of(result["pixel_tracks"], vertices.tracks)
        assert_has_columns_of(result["track_hits"], tracks.hits)
        assert_has_columns_of(result["vertices"], vertices)


def test_a_changed_setting_redoes_the_pixel_tracks(samples):
    tool("reco", samples / "pixel", "--until", "vertices", "--bz-tesla", 3.8, "-o", "usual.h5")
    tool("reco", "usual.h5", "--until", "vertices", "--set", "pixel_track.pt_min=0.3", "-o", "soft.h5")
    assert len(dl.read("soft.h5")["pixel_tracks"]) > 1.1 * len(dl.read("usual.h5")["pixel_tracks"])


def test_phase_2_goes_from_digis_to_vertices():
    tool("simulate", "pixel", "-o", "phase2", "--set=sim_pixel.detector=phase2", "--set=sim_pixel.events=1")
    tool("reco", "phase2/digis.h5", "--until", "vertices", "-o", "out.h5")
    result = dl.read("out.h5")
    assert len(result["modules"]) == 4000
    assert len(result["vertices"]) > 30


def cabling_table():
    cabling = dl.sim.simulate_pixels(events=0).conditions.cabling
    (slots,) = np.nonzero(cabling.module < 1856)
    columns = {name: cabling[name][slots] for name in ("link", "roc", "module", "chip")}
    return {"fed": 1200 + (slots - 1) // 384} | columns


def test_cabling_may_come_as_a_table(samples):
    table = cabling_table()
    dl.write("cabling.h5", {"cabling": {name: column[::-1] for name, column in table.items()}})
    tool("reco", samples / "pixel", "--conditions", "cabling.h5", "-o", "out.h5")
    assert_has_columns_of(dl.read("out.h5")["hits"], dl.read(samples / "hits.h5")["hits"])
    dl.write("twice.h5", {"cabling": {name: column[[0, 1, 0]] for name, column in table.items()}})
    assert "cabling row 2 repeats" in refusal("reco", samples / "pixel", "--conditions", "twice.h5", "-o", "bad.h5")


def test_gains_may_come_as_a_table_and_in_electrons(samples):
    module, col, block = (axis.ravel() for axis in np.indices((1856, 416, 2), "u2"))
    ones = np.ones(len(module), "u1")
    gains = {"module": module, "col": col, "block": block, "gain_code": 100 * ones, "pedestal_code": ones}
    scales = {"gain_min": [50.0], "gain_step": [1.0], "pedestal_min": [0.0], "pedestal_step": [0.0]}
    dl.write("gains.h5", {"gains": gains, "gain_scales": scales})
    tool("reco", samples / "pixel", "--conditions", "gains.h5", "--set", "pixel.constants=run3", "-o", "out.h5")
    charges = dl.read("out.h5")["hits"].charge
    assert len(charges) > 100
    assert not any(charges % 150)


def test_fed_data_come_from_a_root_file(reference, samples):
    path = reference / "cms/edm_raw.root"
    assert list(dl.pixel.iterate_cms(path, feds=range(4097))) == [{0: bytes(range(8)), 3: bytes(range(100, 108))}]
    with pytest.raises(dl.Error, match="needs one FEDRawDataCollection other"):
        next(dl.pixel.iterate_cms(path, label="other"))
    assert "--conditions" in refusal("reco", path, "-o", "out.h5")
    tool("reco", path, "--conditions", samples / "pixel", "-o", "out.h5")
    assert len(dl.read("out.h5")["hits"]) == 0
