import io

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from mmreg.app import files

TEXT = st.none() | st.text("a1.,\"'\r\n\t =+-@é\x1c\xa0", max_size=4)
ROWS = st.lists(st.tuples(TEXT, st.floats(), st.floats(width=32), st.none() | st.integers(-9, 9), st.booleans()))


def written(table):
    files.write_rows(table, stream := io.StringIO(newline=""))
    return stream.getvalue()


@settings(max_examples=100, derandomize=True, deadline=None)
@given(ROWS)
def test_rows_are_written_as_pandas_writes_them(rows):
    kinds = {"=text, too": object, "double": float, "single": np.float32, "whole": "Int64", "switch": bool}
    table = pd.DataFrame(rows, columns=list(kinds)).astype(kinds)
    others = table.drop(columns=["double", "single"])
    safe = others.assign(**{"=text, too": others["=text, too"].map(files.as_text)}).rename(columns=files.as_text)
    assert written(others) == safe.to_csv(index=False, lineterminator="\r\n")
    back = pd.read_csv(io.StringIO(written(table[["double", "single"]])), dtype=object)
    np.testing.assert_array_equal(back["double"].astype(float), table["double"])
    np.testing.assert_array_equal(back["single"].astype(np.float32), table["single"])


def test_whole_floats_stay_floats_and_dates_stay_short():
    table = pd.DataFrame({"share": [1.0, -2.0, 0.5], "day": pd.to_datetime(["2020-01-02", None, "2021-03-04"])})
    assert written(table) == "share,day\r\n1.0,2020-01-02\r\n-2.0,\r\n0.5,2021-03-04\r\n"
