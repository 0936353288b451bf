from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mmreg.app.columns import matching_rows
from mmreg.app.config import section, section_defaults
from mmreg.app.datasets.inputs import InputFiles
from mmreg.data.inputs import Links
from mmreg.data.readers import CorpusFile

FILES = Path(__file__).parents[1] / "data" / "files"
TINY = "model.n_components=2 model.n_sweeps=10 evaluation.folds=0"
DAYS = ["2024-01-30 00:00", "2024-01-31 00:00", "2024-01-31 15:30", "2024-02-01 00:00", None]


@pytest.mark.parametrize(("name", "method"), [("a.xlsx", "excel"), ("a.parquet", "parquet"), ("a.csv", "csv")])
@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("day <= 2024-01-31", [0, 1, 2]),
        ("day == 2024-01-31", [1, 2]),
        ("day != '2024-01-31'", [0, 3, 4]),
        ("day > 2024-01-31", [3]),
        ("day >= 2024-01-31 and day < 2024-02", [1, 2]),
        ("day <= 2024-01-31T00:00:00", [0, 1]),
    ],
)
def test_a_date_in_where_covers_its_whole_day(name, method, where, rows):
    getattr(pd.DataFrame({"text": list("abcde"), "day": pd.to_datetime(DAYS)}), f"to_{method}")(name)
    assert np.flatnonzero(matching_rows(CorpusFile(path=name).read(), where)).tolist() == rows


def test_columns_by_position_in_a_fit_and_in_predict(mmreg):
    source = f"data.path={FILES / 'no_header.tsv'} data.header=false data.text=2 data.quote=none"
    run = mmreg(f"{TINY} {source} data.target=1 data.keep=[1,2] data.by=1")
    assert run.cells("documents")["1"].tolist() == ["power", "post"] * 20
    assert {"power", "post"} <= set(run.cells("shares").to_numpy().ravel())
    scored = mmreg(f"""task=predict load=out {source} data.keep=1 'data.where="1 == post"'""", "scored")
    assert scored.cells("predictions")["1"].tolist() == ["post"] * 20


def test_a_table_of_counts_meets_its_metadata_by_id(mmreg):
    Path("counts.csv").write_text("id,x,y\na,3,0\nb,0,4\nc,2,1\n")
    Path("shops.csv").write_text("id,shop\nc,'west, upper'\na,north\nb,south\n")
    source = "data.path=counts.csv data.format=counts data.metadata=shops.csv data.quote=single data.keep=shop"
    for table in (
        mmreg(f"{TINY} {source}").cells("documents"),
        mmreg(f"task=predict load=out {source} batch_size=2", "scored").cells("predictions"),
    ):
        assert (table["id"].tolist(), table["shop"].tolist()) == (list("abc"), ["north", "south", "west, upper"])


def test_a_missing_weight_is_named_with_its_setting(mmreg):
    refusal = mmreg(f"model=sparse_mmsb data.path={FILES / 'missing_weights.csv'}", status=1).err
    assert "line 3: the weight is missing ('n/a'). Set missing_weights=keep" in refusal


def test_header_false_beside_named_columns_is_for_the_links():
    settings = section_defaults({"data": {}}, "data") | {"path": "reviews.csv", "header": False, "links": "cites.txt"}
    files = InputFiles(settings, {"links": Links("links")})
    assert len(files.without_joined(section(CorpusFile, settings)).read()) == 200
