import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import driftlane as dl


def as_records(table):
    records = np.zeros(len(table), [(name, table[name].dtype, table[name].shape[1:]) for name in table])
    for name in table:
        records[name] = table[name]
    return records


KINDS = {
    "lists": lambda table: {name: table[name].tolist() for name in table},
    "wide big-endian": lambda table: {name: table[name].astype(">f8") for name in table},
    "extra columns": lambda table: dict(table) | {"note": ["text"] * len(table)},
    "records": as_records,
    "pandas": lambda table: table.to_pandas(),
    "pandas with lists": lambda table: table.to_arrow().to_pandas(),
    "pandas with nullable types": lambda table: table.to_pandas().convert_dtypes(),
    "arrow": lambda table: table.to_arrow(),
    "arrow in chunks": lambda table: pa.concat_tables([table.to_arrow()[:1], table.to_arrow()[1:]]),
    "arrow with lists": lambda table: pa.table({name: table[name].tolist() for name in table}),
    "awkward": lambda table: table.to_awkward(),
    "awkward with lists": lambda table: ak.Array({name: table[name].tolist() for name in table}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_any_kind_of_table_gives_the_same_result(event, kind):
    expected = dl.V0Finder()(*event)
    assert len(expected) > 0
    assert dl.V0Finder()(*map(KINDS[kind], event)) == expected


@pytest.mark.parametrize("kind", ["pandas", "arrow", "awkward"])
def test_other_libraries_columns_are_not_copied(kind):
    table = KINDS[kind](dl.Table({"gain": np.ones(10, "f4")}))
    assert np.shares_memory(dl.tpc.Conditions(pad_gains=table).pad_gains.gain, np.asarray(table["gain"]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pad": [1, 256]}, "digits/pad is 256 in row 1, which uint8 cannot hold"),
        ({"time": [-1, 5]}, "digits/time is -1 in row 0"),
        ({"row": [1.5, 2]}, "digits/row is 1.5 in row 0"),
        ({"row": [1, np.nan]}, "digits/row is nan in row 1"),
        ({"adc": [1e300, 1]}, "which float32 cannot hold"),
        ({"adc": ["1", "2"]}, "does not hold numbers"),
        ({"adc": [1, None]}, "does not hold numbers"),
        ({"adc": pa.array([1, None])}, "missing"),
        ({"adc": np.ma.masked_equal([1, 2], 2)}, "masked"),
        ({"adc": ak.Array([[1], [2, 3]])}, "not a regular array"),
        ({"adc": [[1, 2], [3, 4]]}, "must have one dimension"),
        ({"adc": 5}, "single number"),
        ({"adc": [1]}, "digits/adc has 1 rows, but the table has 2"),
        ({"frame": [0, 1]}, "several time frames"),
    ],
)
def test_a_column_that_does_not_fit_is_named(change, message):
    digits = {"sector": [0, 0], "row": [1, 2], "pad": [3, 4], "time": [5, 6], "adc": [7, 8]}
    with pytest.raises(dl.InputError, match=message):
        dl.tpc.ClusterFinder()(digits | change)


def test_missing_and_empty_tables(event):
    tracks, collisions = event
    with pytest.raises(dl.InputError, match="tracks/cov is missing"):
        dl.V0Finder()({name: tracks[name] for name in tracks if name != "cov"}, collisions)
    with pytest.raises(dl.InputError, match=r"tracks must be a Table.* not list"):
        dl.V0Finder()([1, 2], collisions)
    assert dl.V0Finder()({name: [] for name in tracks}, collisions).cov.shape == (0, 6)


def test_a_table_selects_rows_and_names_what_it_lacks():
    table = dl.Table({"mass": [1.0, 2.0, 3.0], "cov": np.eye(3)}, "v0s")
    assert (len(table), list(table), "mass" in table) == (3, ["mass", "cov"], True)
    assert table[table.mass > 1] == table[1:] == table[[1, 2]] != table
    assert (len(table[[]]), list(table[["cov"]])) == (0, ["cov"])
    assert list(table.to_pandas()) == ["mass", "cov_0", "cov_1", "cov_2"]
    with pytest.raises(TypeError, match="to_pandas"):
        pd.DataFrame(table)
    with pytest.raises(AttributeError, match="v0s has no column mas; did you mean mass"):
        _ = table.mas
    with pytest.raises(dl.InputError, match="has 1 rows"):
        dl.Table({"x": [1, 2], "y": [1]})


def test_a_table_takes_new_columns(event):
    v0s = dl.V0Finder()(*event)
    before = v0s[:]
    v0s["radius"], v0s["weight"], v0s["x"] = np.hypot(v0s.x, v0s.y), 2, -v0s.x
    assert (v0s.weight.tolist(), v0s.x.tolist()) == ([2] * len(v0s), (-before.x).tolist())
    dl.write("out.h5", v0s)
    assert dl.read("out.h5")["v0s"] == v0s
    with pytest.raises(dl.InputError, match="v0s/short has 1 rows"):
        v0s["short"] = [1]
