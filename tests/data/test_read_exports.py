"""Files as other programs export them: surveys, web services, pandas, R, Stata and SAS."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mmreg.data.readers import CorpusFile
from mmreg.data.vector_cells import parse_vectors
from mmreg.errors import InputError, MmregWarning

FILES = Path(__file__).parent / "files"
FRAME = pd.DataFrame({"text": ["good tea", "bad tea", "no tea"], "label": ["a", "b", "a"]})


def read(folder, name, content, **options):
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return CorpusFile(path=folder / name, **options).read()


def test_a_survey_has_no_row_for_its_questions(tmp_path):
    corpus = CorpusFile(path=FILES / "qualtrics.csv", text="Q1").read()
    assert len(corpus) == 120
    assert [corpus.values(list(corpus.columns[name]), name).dtype.kind for name in ("StartDate", "Q2")] == ["M", "f"]
    pd.read_csv(FILES / "qualtrics.csv").drop(1).to_excel(tmp_path / "a.xlsx", index=False)
    assert CorpusFile(path=tmp_path / "a.xlsx", text="Q1").read().documents == corpus.documents
    assert read(tmp_path, "b.csv", "Respondent ID,text\n,Open-Ended Response\n1,tea\n").documents == ["tea"]


def test_nested_fields_are_columns(tmp_path):
    corpus = CorpusFile(path=FILES / "tweets.json", text="tweet.full_text", id="tweet.id_str").read()
    assert (len(corpus), corpus.ids[1]) == (120, "1000000000000000001")
    assert corpus.documents[0] == "Meeting feedback respect communication manager supervisor."
    with pytest.raises(InputError, match=r"Set text to one of: 'tweet\.id_str', 'tweet\.full_text'"):
        CorpusFile(path=FILES / "tweets.json", text="tweet").read()
    records = [{"post": {"body": "a", "by": {"name": "Ann"}}}, {"post": {"body": "b", "by": None}}]
    pd.DataFrame(records).to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    for name in ("a.parquet", "a.jsonl"):
        assert CorpusFile(path=tmp_path / name).table().to_dict("list") == {
            "post.body": ["a", "b"],
            "post.by.name": ["Ann", ""],
        }


def test_an_object_with_very_many_keys_stays_one_column(tmp_path):
    corpus = read(tmp_path, "a.json", [{"text": "a", "votes": {f"u{n}": 1 for n in range(1001)}, "by": {"name": "x"}}])
    assert list(corpus.columns) == ["votes", "by.name"]


def test_objects_are_not_fitted_as_texts(tmp_path):
    with pytest.raises(InputError, match="must hold texts or lists of tokens"):
        read(tmp_path, "a.json", [{"text": ["see", {"type": "link"}]}])


@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records"])
def test_every_orient_of_pandas(tmp_path, orient, indent):
    corpus = read(tmp_path, "a.json", FRAME.to_json(orient=orient, indent=indent))
    assert (corpus.ids, corpus.documents, corpus.labels) == (["1", "2", "3"], list(FRAME["text"]), list("aba"))
    assert CorpusFile(path=tmp_path / "a.json").table()["label"].tolist() == list("aba")


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
def test_a_frames_index_gives_the_ids(tmp_path, orient):
    indexed = FRAME.set_axis(pd.Index([7, 5, 9], name="id"))
    assert read(tmp_path, "a.json", indexed.to_json(orient=orient)).ids == ["7", "5", "9"]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (FRAME.to_json(orient="values"), {"text": "1"}),
        (FRAME["text"].to_json(), {}),
        (FRAME["text"].to_json(orient="split"), {}),
        (FRAME.to_dict("list"), {}),
        ([list(FRAME), *FRAME.to_numpy().tolist()], {}),
        ({"meta": {"n": 3}, "users": [{"name": "x"}], "data": FRAME.to_dict("records")}, {}),
        ({"messages": FRAME.to_dict("records")}, {}),
        ({"response": {"docs": FRAME.to_dict("records")}}, {}),
        (
            {"text": "Tea reviews", "reviews": FRAME.rename(columns={"text": "body"}).to_dict("records")},
            {"text": "body"},
        ),
    ],
)
def test_other_layouts_of_json(tmp_path, content, options):
    assert read(tmp_path, "a.json", content, **options).documents == list(FRAME["text"])


def test_one_line_of_json_lines_is_one_document(tmp_path):
    assert read(tmp_path, "a.jsonl", {"text": ["a", "b"]}).documents == ["a b"]
    assert read(tmp_path, "a.json", {"text": "a", "replies": [{"text": "b"}]}).documents == ["a"]


def test_stata_is_read_with_its_labels_dates_and_short_floats(tmp_path):
    numbers = {"arm": [1, 2, 1], "score": np.float32([4.7, np.nan, 3]), "day": pd.to_datetime(["2024-01-31"] * 3)}
    labels = {"arm": {1: "treated", 2: "None"}}
    FRAME.assign(**numbers).to_stata(
        tmp_path / "a.dta", write_index=False, value_labels=labels, convert_dates={"day": "td"}, version=118
    )
    corpus = CorpusFile(path=tmp_path / "a.dta").read()
    assert corpus.documents == list(FRAME["text"])
    assert corpus.columns.to_dict("list") == {
        "arm": ["treated", "None", "treated"],
        "score": ["4.7", "", "3"],
        "day": ["2024-01-31"] * 3,
    }
    with pytest.raises(InputError, match="as stata"):
        read(tmp_path, "b.dta", "text\na\n")


def test_a_sas_transport_file():
    table = CorpusFile(path=FILES / "survey.xpt").table()
    assert table.to_dict("list") == {"text": ["good tea", "bad tea", "no tea"], "score": ["4.5", "", "0"]}


def test_spss_is_refused_with_a_way_out(tmp_path):
    with pytest.raises(InputError, match=r"Save .* as Stata's \.dta"):
        read(tmp_path, "a.sav", "$FL2")


def test_r_marks_a_missing_value_by_leaving_out_the_quotes(tmp_path):
    corpus = read(tmp_path, "a.csv", '"","text","label"\n"1","say ""NA""",NA\n"2",NA,"NA"\n"3","c","EU"\n')
    assert (corpus.documents, corpus.labels) == (['say "NA"', "", "c"], [None, "NA", "EU"])


def test_labels_have_one_spelling_and_ids_keep_theirs(tmp_path):
    corpus = read(tmp_path, "a.csv", "id,text,label\na,x,PAY\nA,y,Pay \nb,z,Pay\n")
    assert (corpus.ids, corpus.labels) == (["a", "A", "b"], ["Pay"] * 3)


@pytest.mark.parametrize("decimal", [",", "auto"])
@pytest.mark.parametrize("name", ["a.xlsx", "a.json", "a.parquet"])
def test_a_stored_number_has_no_decimal_mark_to_misread(tmp_path, name, decimal):
    frame = FRAME.assign(label=[1.125, 2.5, 3] if name == "a.parquet" else [1.125, "2,5", 3])
    {"a.xlsx": frame.to_excel, "a.json": frame.to_json, "a.parquet": frame.to_parquet}[name](tmp_path / name)
    corpus = CorpusFile(path=tmp_path / name, decimal=decimal).read().take([0, 1, 2])
    assert corpus.numeric_target().tolist() == corpus.values(corpus.labels, "label").tolist() == [1.125, 2.5, 3]


@pytest.mark.parametrize("end", ["Total,,9\n", ",Total,9\n", "\nSum,,9\nMean,,4.5\n,,\n", ",Average,4.5\n"])
def test_totals_at_the_end_are_left_out(tmp_path, end):
    with pytest.warns(MmregWarning, match="sum up the table"):
        assert read(tmp_path, "a.csv", f"shop,text,label\nx,a,4\ny,b,5\n{end}").documents == ["a", "b"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "rows", ["x,a,4\nTotal,fuel is dear,5\n", "x,a,4\n,Average,3\n", "Total,,4\nx,a,5\n", "Average,a,3\nAverage,,3\n"]
)
def test_a_row_that_only_starts_like_a_total_stays(tmp_path, rows):
    assert len(read(tmp_path, "a.csv", f"shop,text,label\n{rows}")) == 2


@pytest.mark.parametrize(
    "cell",
    [
        "[ 0.5  -1.\n  2.e-03]",
        "[0.5, -1, 0.002]",
        "[[0.5, -1, 0.002]]",
        "array([0.5, -1., 0.002], dtype=float32)",
        "tensor([0.5, -1., 2e-3], device='cuda:0')",
        "[np.float32(0.5), np.float32(-1.0), np.float32(0.002)]",
        "c(0.5, -1, 0.002)",
        "{0.5,-1,0.002}",
        "0.5 -1 0.002",
    ],
)
def test_a_printed_vector_is_read(cell):
    assert parse_vectors([cell, cell], "e").tolist() == [[0.5, -1, 0.002]] * 2


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("[0.1 ... 0.2]", r"\.npy"),
        ("[0.1, 0.", "cut off"),
        ("[1 2 3]", "3 numbers"),
        ("", "no vector"),
        ("a b", "list"),
    ],
)
def test_a_spoilt_vector_is_refused(cell, message):
    with pytest.raises(InputError, match=f"row 2.*{message}"):
        parse_vectors(["[1 2]", cell], "e")


def test_a_column_of_single_numbers_holds_no_vectors():
    assert parse_vectors(["0,5", "1"], "e") is None
