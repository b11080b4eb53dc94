"""Tables as users save them give the result of a clean file."""

import pickle

import awkward as ak
import h5py
import numpy as np
import pytest
import uproot

import driftlane as dl
from helpers import assert_has_columns_of, command, refusal, tool, without_truth


def as_frame(table):
    """With an index and a column of text, as an analysis leaves it."""
    frame = table.to_pandas().assign(note="text")
    return frame.set_index(frame.index.to_numpy() * 3 + 7)


def save_parquet(tracks, collisions):
    as_frame(tracks).to_parquet("run-1.parquet")
    as_frame(collisions).to_parquet("vertices-1.parquet")
    return "run-1.parquet", "--collisions", "vertices-1.parquet"


def save_trees(tracks, collisions):
    with uproot.recreate("Mine.ROOT") as file:
        columns = dict(tracks) | {
            "cov": ak.from_regular(tracks.cov),
            "hits": ak.Array([[1] * (i % 3) for i in range(len(tracks))]),
        }
        file.mkdir("analysis").mktree("t", {name: ak.type(values).content for name, values in columns.items()}).extend(
            columns
        )
        file.mktree("pv", {name: collisions[name].dtype for name in collisions}).extend(dict(collisions))
        file["h"] = np.histogram([1, 2])
    return ("Mine.ROOT",)


def save_rntuples(tracks, collisions):
    with uproot.recreate("mine.root") as file:
        for name, table in (("tracks", tracks), ("collisions", collisions)):
            file.mkrntuple(name, {column: values.to_numpy() for column, values in table.to_pandas().items()})
    return ("mine.root",)


def save_flat(tracks, collisions):
    with h5py.File("flat.h5", "w") as file:
        for name, table in (("tracks", tracks), ("collisions", collisions)):
            for column, values in table.to_pandas().items():
                file[f"{name}/{column}"] = values
    return ("flat.h5",)


def save_records(tracks, collisions):
    with h5py.File("records.h5", "w") as file:
        for name, table in (("tracks", tracks), ("collisions", collisions)):
            file[name] = np.rec.fromarrays(
                dict(table).values(), [(c, table[c].dtype, table[c].shape[1:]) for c in table]
            )
    return ("records.h5",)


def blocks_of(table):
    frame = table.to_pandas()
    return [frame.select_dtypes(kind) for kind in dict.fromkeys(frame.dtypes)]


def save_as_pandas_fixed(tracks, collisions):
    with h5py.File("fixed.h5", "w") as file:
        for name, table in (("df", tracks), ("collisions", collisions)):
            file[f"{name}/axis1"] = np.arange(len(table))
            file[name].attrs["pandas_type"] = "frame"
            for number, block in enumerate(blocks_of(table)):
                file[f"{name}/block{number}_items"] = np.array(list(block), "S")
                file[f"{name}/block{number}_values"] = block.to_numpy()
    return ("fixed.h5",)


def save_as_pandas_table(tracks, collisions):
    with h5py.File("table.h5", "w") as file:
        for name, table in (("tracks", tracks), ("collisions", collisions)):
            blocks = {f"values_block_{number}": block for number, block in enumerate(blocks_of(table))}
            types = [(key, block.dtypes.iloc[0], block.shape[1:]) for key, block in blocks.items()]
            file[f"{name}/table"] = np.rec.fromarrays([block.to_numpy() for block in blocks.values()], types)
            file[name].attrs["pandas_type"] = "frame_table"
            for key, block in blocks.items():
                file[f"{name}/table"].attrs[f"{key}_kind"] = np.bytes_(pickle.dumps(list(block), 0))
    return ("table.h5",)


@pytest.mark.parametrize(
    "save",
    [save_parquet, save_trees, save_rntuples, save_flat, save_records, save_as_pandas_fixed, save_as_pandas_table],
)
def test_tracks_in_any_ordinary_file_give_the_same_v0s(event, save):
    words = save(*event)
    tool("reco", *words, "-o", "out.h5")
    assert dl.read("out.h5")["v0s"] == dl.V0Finder()(*event)
    assert command("convert", words[0], "-o", "copy.h5").returncode == 0
    assert any(table.cov.shape == (len(event[0]), 15) for table in dl.read("copy.h5").values() if "cov" in table)


def test_a_tree_with_an_entry_for_each_event_gives_its_points():
    conditions = dl.tpc.Conditions(bz_tesla=0.5, detector=dl.tpc.Detector.alice_run1())
    points = dl.sim.simulate_points(conditions, collisions=3).points[["event", "x", "y", "z"]]
    points = points[np.argsort(points.event, kind="stable")]
    lists = {axis: ak.unflatten(points[axis], np.bincount(points.event)) for axis in "xyz"}
    with uproot.recreate("mine.root") as file:
        file.mktree("Events", dict.fromkeys(lists, "var * float32")).extend(lists)
    tool("reco", "mine.root", "--detector=ALICE_Run1", "--bz-tesla=0.5", "--until=tracks", "-o", "out.h5")
    assert_has_columns_of(dl.read("out.h5")["tracks"], dl.tpc.Tracker()(points, conditions))


def test_text_is_left_out_with_a_warning(event):
    save_parquet(*event)
    with pytest.warns(UserWarning, match="left out run-1/note"):
        assert dl.read("run-1.parquet")["run-1"] == event[0]


def test_two_tables_that_could_be_the_input_are_refused(event):
    dl.write("two.h5", {"a": dict(event[0]), "b": dict(event[0])})
    assert "both a and b have the columns of tracks" in refusal("reco", "two.h5", "-o", "out.h5")


def test_the_field_follows_a_table_through_pandas(samples):
    result = dl.read(samples / "reco.h5")
    dl.write("in.h5", {name: result[name].to_pandas() for name in ("tracks", "collisions")})
    tool("reco", "in.h5", "-o", "out.h5")
    assert dl.read("out.h5")["v0s"] == without_truth(result["v0s"])
    other = dl.tpc.Conditions(bz_tesla=-0.5)
    with pytest.raises(dl.SettingError, match=r"made with bz_tesla = 0\.5"):
        dl.V0Finder()(result["tracks"].to_pandas(), result["collisions"], other)
    with pytest.raises(dl.InputError, match=r"made with bz_tesla = 0\.5"):
        dl.write("in.h5", {"tracks": result["tracks"]}, conditions=other)


def test_a_value_may_be_in_capitals():
    assert dl.V0Finder(method="DCAFitter").settings == dl.V0Settings(method="dcafitter")
    assert tool("settings", "--set=v0.method=DCAFitter", "--set=v0.like_sign=True", "--preset=Thesis") == tool(
        "settings", "--set=v0.method=dcafitter", "--set=v0.like_sign=true", "--preset=thesis"
    )


def test_a_file_that_h5py_has_open_can_be_read(samples):
    with h5py.File(samples / "reco.h5") as file:
        assert len(dl.read(samples / "reco.h5")["tracks"]) == len(file["tracks/x"])
