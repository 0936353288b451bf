import csv
import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmreg.data.corpus import Corpus
from mmreg.data.readers import CorpusFile
from mmreg.errors import InputError, MmregWarning

FILES = Path(__file__).parent / "files"
IDS = ["007", "007", "1.10", "d"]
TEXTS = ['Café, "good"\nreally', "NA", "", "null"]
FRAME = pd.DataFrame({"id": IDS, "text": TEXTS, "label": [4.5, 2.0, None, 1.25], "shop": list("wxyz")})
WRITERS = {
    "a.csv": lambda path: FRAME.to_csv(path, index=False),
    "A.CSV.gz": lambda path: FRAME.to_csv(path, index=False),
    "excel.csv": lambda path: FRAME.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n"),
    "a.tsv": lambda path: FRAME.to_csv(path, index=False, sep="\t"),
    "tabs.txt": lambda path: FRAME.to_csv(path, index=False, sep="\t"),
    "a.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "a.json": lambda path: FRAME.to_json(path, orient="records", indent=1),
    "a.parquet": FRAME.to_parquet,
    "a.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=2, startcol=1),
}


def read(folder, content, name="a.csv", **options):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return CorpusFile(path=folder / name, **options).read()


def target(*labels, **options):
    return Corpus([f"d{n}" for n in range(len(labels))], [""] * len(labels), labels=list(labels), **options)


@pytest.mark.parametrize("name", WRITERS)
def test_every_table_format_keeps_cells_as_written(tmp_path, name):
    WRITERS[name](tmp_path / name)
    file = CorpusFile(path=tmp_path / name)
    corpus = file.read()
    assert (corpus.ids, corpus.documents) == (IDS, TEXTS)
    assert corpus.columns.to_dict("list") == {"shop": list("wxyz")}
    np.testing.assert_array_equal(corpus.numeric_target(), FRAME["label"])
    assert [batch.digest() for batch in file.batches(3)] == [corpus.take(rows).digest() for rows in ([0, 1, 2], [3])]


@pytest.mark.parametrize(
    "content",
    [
        "Reviews, 2024\n\nid,text,label\n1,good,5\n2,bad,1\n",
        "Reviews;;\nid;text;label\n1;good;5\n;;\n\n2;bad;1\n;;\n",
        "sep=;\nid;text;label\n1;good;5\n2;bad;1",
        " ID ,Text ,LABEL,\r1,good,5\r2,bad,1,,\r",
        'id, text, label\n1, "good", 5\n2, bad, 1\n',
        "id,text,label\n1,good,5\nid,text,label\n2,bad,1\n",
        "id,text,label\n,,stars\n1,good,5\n2,bad,1\n",
        "text,label\n,(1 to 5)\ngood,5\nbad,1\n",
        "text|label\ngood|5\n\nbad|1\n|\n",
    ],
)
def test_untidy_files_give_the_clean_result(tmp_path, content):
    corpus = read(tmp_path, content)
    assert (corpus.ids, corpus.documents, corpus.labels) == (["1", "2"], ["good", "bad"], ["5", "1"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text\na\n\nb\n"),
        ("a.csv", "text,label\na,1\n,\nb,2\n"),
        ("a.txt", "a\r\n\r\nb\r\n"),
        ("a.jsonl", '{"text": "a"}\n{"label": 1}\n\n{"text": "b"}'),
        ("a.mallet", "1 x a\n2 y\n3 x b\n"),
    ],
)
def test_an_empty_document_keeps_its_row(tmp_path, name, content):
    corpus = read(tmp_path, content, name)
    assert (corpus.ids, corpus.documents) == (["1", "2", "3"], ["a", "", "b"])


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "kind;body\ntext;hello\n", {}, "no column 'text'. Set text to one of: 'kind', 'body'"),
        ("a.csv", "text,stars\na,1\n", {"target": "rating"}, "Set target to one of: 'text', 'stars'"),
        ("a.jsonl", '{"body": "a"}', {}, "Set text to one of: 'body'"),
        ("a.csv", "text,text\na,b\n", {}, "2 columns named 'text'"),
        ("a.csv", "text,label\na,1\nb, c,2\n", {}, "line 3: found 3 cell"),
        ("a.csv", "text,label\na\nb,2\n", {}, "line 2: found 1 cell"),
        ("a.tsv", 'text\tlabel\n"Great" film\t1\n', {}, "line 2.*quoted=false"),
        ("a.csv", b"text\ncaf\xe9\n", {}, "Set encoding"),
        ("a.csv", "text\na\n", {"encoding": "klingon"}, "encoding can't be"),
        ("a.csv", "text,label\n", {}, "no documents"),
        ("a.csv", "", {"header": False}, "no documents"),
        ("a.csv.gz", gzip.compress(b"text\nabc\n", mtime=0)[:-9], {}, "Can't read"),
        ("a.xlsx", "text\na\n", {}, "as an xlsx workbook"),
        ("a.parquet", "text\na\n", {}, "as Parquet"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', {}, "line 2"),
        ("a.json", '[{"text": "a"}, 1]', {}, "item 2"),
        ("a.json", '[{"text": "a"},\n', {}, "as a JSON array.*line 2"),
        ("a.csv", 'text,"label\na,1\nb,2\n', {}, "line 1.*don't pair up"),
        ("a.csv", "pos,good\n", {"text": 2}, "set header=false"),
        ("a.csv", "pos,good\n", {"header": False}, "Set text to one of: '1', '2'"),
        ("a.csv", "4,5;good\n", {"header": False, "text": 2}, "Both ',' and ';'"),
        ("a.csv", "text\na\n", {"quote": "ab"}, "quote must be"),
        ("a.csv", "text\na\n", {"quote": "single", "quoted": False}, "contradicts"),
        ("a.pdf", "%PDF", {}, "Set format to one of"),
    ],
)
def test_refusals_name_the_cause(tmp_path, name, content, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, name, **options)


def test_settings_settle_what_was_refused(tmp_path):
    assert read(tmp_path, b"text\ncaf\xe9\n", encoding="cp1252").documents == ["café"]
    assert read(tmp_path, 'text\tx\n"Great" film\t1\n', "a.tsv", quoted=False).documents == ['"Great" film']
    assert read(tmp_path, "text~x\na,b~1\n", delimiter="~").documents == ["a,b"]


def test_a_url_is_not_fetched():
    with pytest.raises(InputError, match="local file"):
        CorpusFile(path="file:///reviews.csv").read()


def test_a_document_may_be_very_long(tmp_path):
    assert read(tmp_path, "text\n" + "word " * 100_000).documents == ["word " * 100_000]


def test_json_numbers_stay_as_written(tmp_path):
    corpus = read(tmp_path, '{"id": 12345678901234567890123, "text": "a \\ud83d", "label": 1.10}', "a.jsonl")
    assert (corpus.ids, corpus.documents, corpus.labels) == (["12345678901234567890123"], ["a ?"], ["1.10"])


def test_one_of_several_fitting_sheets_must_be_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        FRAME.to_excel(book, sheet_name="May")
        FRAME[:1].to_excel(book, sheet_name="June")
    with pytest.raises(InputError, match="Set sheet to one of: May, June"):
        CorpusFile(path=tmp_path / "a.xlsx").read()
    assert len(CorpusFile(path=tmp_path / "a.xlsx", sheet="June").read()) == 1


def test_subfolders_are_labels(tmp_path):
    for name in ["pos/b.txt", "pos/.DS_Store", "pos/c.png", "neg/101", "README.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    corpus = CorpusFile(path=tmp_path).read()
    assert corpus.ids == corpus.documents == ["neg/101", "pos/b.txt"]
    assert corpus.labels == ["neg", "pos"]
    assert CorpusFile(path=tmp_path / "pos").read().labels is None


CELLS = st.text("ab ,;\t\"'\n#é\u2028", max_size=8)


@pytest.mark.filterwarnings("ignore:.*each look like a row")
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(CELLS, min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_any_texts_survive_a_round_trip(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.getbasetemp() / "round.csv"
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    assert CorpusFile(path=path).read().documents == texts
    lines = "\n".join(json.dumps({"text": text}, ensure_ascii=False) for text in texts)
    assert read(path.parent, lines, "round.jsonl").documents == texts


@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        (["4,5", "1,234", None, "NA"], {}, [4.5, 1.234, np.nan, np.nan]),
        (["1,234.5", "1,000", "−2e3"], {}, [1234.5, 1000, -2000]),
        (["1.234", "0.500"], {}, [1.234, 0.5]),
        (["1.234", "1 000,5"], {}, [1234, 1000.5]),
        (["1,234"], {"decimal": ","}, [1.234]),
        (["1,234"], {"decimal": "."}, [1234]),
    ],
)
def test_numeric_target(labels, options, expected):
    np.testing.assert_array_equal(target(*labels, **options).numeric_target(), expected)


@pytest.mark.parametrize(
    ("value", "first", "options", "reason"),
    [
        ("inf", "1", {}, "is not a finite"),
        ("1e999", "1", {}, "is not a finite"),
        ("five", "1", {}, "is not a finite"),
        ("1,234", "1", {}, "could be 1234 or 1.234"),
        ("1.234", "1", {"semicolons": True}, "could be 1.234 or 1234"),
        ("4,5", "4.5", {}, "doesn't fit"),
    ],
)
def test_a_bad_target_names_its_row_value_and_column(value, first, options, reason):
    with pytest.raises(InputError, match=f"row 3 \\(id 'd2'\\), target column 'stars': '{value}' {reason}"):
        target(None, first, value, target_name="stars", **options).take([1, 2]).numeric_target()


def test_a_missing_default_target_lists_the_choices(tmp_path):
    corpus = read(tmp_path, "text,stars\na,1\n")
    assert corpus.labels is None
    with pytest.raises(InputError, match="Set target to one of: stars"):
        corpus.numeric_target()


def test_take_and_digest(tmp_path):
    corpus = read(tmp_path, "text,label,shop\nab,1,x\nc,2,y\n")
    taken = corpus.take([False, True])
    assert (taken.ids, taken.documents, taken.labels, list(taken.columns["shop"])) == (["2"], ["c"], ["2"], ["y"])
    assert len(corpus.take([])) == 0
    assert corpus.digest() == read(tmp_path, "text;label\nab;1\nc;2\n", "b.csv").digest()
    assert corpus.digest() != read(tmp_path, "text,label\na,1\nbc,2\n").digest()
    assert corpus.digest() != read(tmp_path, "text,label\nab,1\nc,3\n").digest()


@pytest.mark.parametrize("name", WRITERS)
def test_a_table_has_the_cells_that_read_gives_and_needs_no_text_column(tmp_path, name):
    WRITERS[name](tmp_path / name)
    corpus = CorpusFile(path=tmp_path / name).read()
    table = CorpusFile(path=tmp_path / name, text="absent").table()
    labels = [label or "" for label in corpus.labels]
    assert table.to_dict("list") == {"id": IDS, "text": TEXTS, "label": labels, "shop": list("wxyz")}


SHOPS = {"shop": ["a", "b", "c"], "size": ["1,5", "2,5", "007"]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("shop\na\n\nNA\n", {"shop": ["a", "", "NA"]}),
        ("authors\nann;bob\nbob;cy\ncy\ndi;ann\n", {"authors": ["ann;bob", "bob;cy", "cy", "di;ann"]}),
        ("authors\nann;bob\nbob;cy\ncy\n", {"authors": ["ann;bob", "bob;cy", "cy"]}),
        ('authors\n"Lee, A"\n"Wu, B"\n', {"authors": ["Lee, A", "Wu, B"]}),
        ("shop;size\na;1,5\nb;2,5\nc;007\n", SHOPS),
        ("Shops, 2024\n\nshop;size\na;1,5\nb;2,5\nc;007\n", SHOPS),
        ("Shops;;\nshop;size;\na;1,5;\nb;2,5;\nc;007;\n", SHOPS),
        ('Shops\nshop,size\na,"1,5"\nb,"2,5"\nc,007\n', SHOPS),
        (",kind\n0,text\n1,video\n", {"kind": ["text", "video"]}),
        ("a,b,a\n1,,\n2,,\n", {"a": ["1", "2"], "b": ["", ""], "a.3": ["", ""]}),
        ('"long\nname",b\n"1\n2",3\n', {"long\nname": ["1\n2"], "b": ["3"]}),
    ],
)
def test_a_tables_header_is_its_first_full_row(tmp_path, content, expected):
    (tmp_path / "a.csv").write_text(content)
    assert CorpusFile(path=tmp_path / "a.csv").table().to_dict("list") == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "\n", "is empty"),
        ("a.csv", "shop,size\n", "holds no rows"),
        ("a.csv", "shop,size\na,1\nb,2,5\nc,3\n", "line 3: found 3 cell"),
        ("a.csv", "shop;size\na;1\nb\nc;3\n", "line 3: found 1 cell"),
        ("a.csv", "authors\nann;bob\nbob;cy\n", "could be a title, or the header of one column"),
        ("a.ldac", "1 0:1\n", "a table must be one of: csv"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        CorpusFile(path=tmp_path / name).table()


def test_a_table_keeps_lists_and_takes_one_sheet(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"authors": ["Ann Lee", "Bob"]}\n')
    assert CorpusFile(path=tmp_path / "a.jsonl").table()["authors"][0].tokens == ["Ann Lee", "Bob"]
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for name in SHOPS:
            pd.DataFrame(SHOPS)[[name]].to_excel(book, sheet_name=name, index=False)
    with pytest.raises(InputError, match="Set sheet to one of: shop, size"):
        CorpusFile(path=tmp_path / "a.xlsx").table()
    assert CorpusFile(path=tmp_path / "a.xlsx", sheet="size").table().to_dict("list") == {"size": SHOPS["size"]}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("stray_quotes.tsv", {"quote": "none"}),
        ("two_line_header.csv", {"text": "What went wrong? (in your own words)"}),
        ("no_header.tsv", {"header": False, "text": 2, "target": 1}),
        ("array.json", {}),
    ],
)
def test_sample_files_have_forty_documents(name, options):
    documents = CorpusFile(path=FILES / name, **options).read().documents
    assert len(documents) == 40
    assert min(len(text.split()) for text in documents) == 8


@pytest.mark.parametrize(
    ("name", "content", "line", "n_rows"),
    [
        ("a.tsv", (FILES / "stray_quotes.tsv").read_text(), 7, 40),
        ("a.csv", (FILES / "stray_quotes.tsv").read_text().replace("\t", ","), 7, 40),
        ("a.csv", 'id,text\n9,"so good\n10,it is 13"\n', 2, 2),
        ("a.tsv", 'text\tlabel\nfine\tx\n"so good\tx\n\nbad\ty\nit is 13"\tz\n', 3, 4),
    ],
)
def test_stray_quotes_that_would_merge_rows_are_refused(tmp_path, name, content, line, n_rows):
    with pytest.raises(InputError, match=f"line {line}: a quote opens here.*quote=none"):
        read(tmp_path, content, name)
    assert len(read(tmp_path, content, name, quote=None)) == n_rows
    assert len(read(tmp_path, content, name, quote="double")) < n_rows


@pytest.mark.parametrize("content", ['label,text\npos,"Hello\nwell, fine"\n', 'text\n"a\nb\nc"\n'])
def test_a_cell_that_only_might_be_several_rows_is_kept_with_a_warning(tmp_path, content):
    with pytest.warns(MmregWarning, match="line 2: a quote opens here"):
        assert len(read(tmp_path, content)) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", "id,label,text\n1,2,'a, b'\n2,1,c\n", {"quote": "single"}),
        ("a.csv", 'id,text,label,"two\nlines"\n1,"a, b",2,x\n2,c,1,y\n', {}),
        ("a.csv", '"My reviews\n\ntext,label\n"a, b",2\nc,1\n', {}),
        ("a.csv", '2,"a, b"\n1,c\n', {"header": False, "text": 2, "target": 1}),
        ("a.csv", "\n1;a, b;2\n2;c;1\n", {"header": False, "id": "1", "text": "2", "target": "3"}),
        ("a.csv", '2, "a, b"\n1, c\n', {"header": False, "text": 2, "target": 1}),
        ("a.csv", "sep=;\n2;a, b\n1;c\n", {"header": False, "text": 2, "target": 1}),
        ("a.txt", "a, b\t2\nc\t1\n", {"header": False, "text": 1, "target": 2}),
        ("a.mallet", "1 2 a, b\n2\t1 c\n", {}),
        ("a.jsonl", '[{"text": "a, b", "label": 2}, {"text": "c", "label": 1}]', {}),
    ],
)
def test_other_ways_to_write_a_table(tmp_path, name, content, options):
    corpus = read(tmp_path, content, name, **options)
    assert (corpus.ids, corpus.documents, corpus.labels) == (["1", "2"], ["a, b", "c"], ["2", "1"])


def test_without_a_header_no_row_is_taken_for_one(tmp_path):
    assert read(tmp_path, "1,2\n1,2\n", header=False, text=2).documents == ["2", "2"]
    assert read(tmp_path, "text\nb\n", header=False).documents == ["text", "b"]


def test_a_tab_in_a_mallet_text_is_part_of_it(tmp_path):
    corpus = read(tmp_path, "d1 x one\ttwo\nd2 y three\tfour\tfive\n", "a.mallet")
    assert (corpus.labels, corpus.documents) == (["x", "y"], ["one\ttwo", "three\tfour\tfive"])
    corpus = read(tmp_path, "doc 1\tsci fi\tone\ttwo\n", "a.mallet")
    assert (corpus.ids, corpus.labels, corpus.documents) == (["doc 1"], ["sci fi"], ["one\ttwo"])


def test_spreadsheet_errors_are_missing_and_counted(tmp_path):
    pd.read_csv(FILES / "spreadsheet_errors.csv", na_filter=False).to_excel(tmp_path / "a.xlsx", index=False)
    for path in (FILES / "spreadsheet_errors.csv", tmp_path / "a.xlsx"):
        with pytest.warns(MmregWarning, match="2 spreadsheet error cell.*#DIV/0! in the column 'label'"):
            assert np.flatnonzero(np.isnan(CorpusFile(path=path).read().numeric_target())).tolist() == [7, 9]


@pytest.mark.parametrize("setting", [{"header": False}, {"quote": "none"}, {"sheet": "May"}, {"delimiter": ";"}])
def test_a_setting_that_the_format_has_no_use_for_is_pointed_out(tmp_path, setting):
    with pytest.warns(MmregWarning, match=f"{min(setting)} has no effect"):
        assert read(tmp_path, '["a", "b"]', "a.json", **setting).documents == ["a", "b"]
