"""Folders as pandas and Spark write them, which one process and a cluster's workers must read alike."""

import numpy as np
import pandas as pd
import pytest

from mmreg import Tokenizer
from mmreg.cluster import ParquetCorpus
from mmreg.data.readers import CorpusFile
from mmreg.errors import InputError

FRAME = pd.DataFrame({"text": ["red apple", "green pear", None, None], "label": [1, 2, 4, 5]})
FIRST = FRAME[:2]
REST = FRAME[2:]


def both_readings(path):
    here = CorpusFile(path=path).read()
    there = ParquetCorpus(path)
    documents = [document or "" for part in there.parts() for document in part.documents()]
    return (here.documents, here.numeric_target().tolist()), (documents, there.targets().astype(float).tolist())


def assert_whole(path):
    expected = FRAME["text"].fillna("").tolist(), FRAME["label"].tolist()
    assert both_readings(path) == (expected, expected)


@pytest.mark.parametrize("name", ["part.10.parquet", "z.parquet.gzip", "z.parq", "z_0", "z_licensed.parquet"])
def test_no_file_is_missed_for_its_name(tmp_path, name):
    FIRST.to_parquet(tmp_path / "part.2.parquet")
    REST.to_parquet(tmp_path / name)
    assert_whole(tmp_path)


def test_writers_records_empty_files_and_a_numeric_column_of_nothing_do_no_harm(tmp_path):
    FIRST.to_parquet(tmp_path / "a.parquet")
    pd.DataFrame().to_parquet(tmp_path / "b.parquet")
    pd.DataFrame({"text": [], "label": []}).to_parquet(tmp_path / "c.parquet")
    REST.assign(text=np.nan).to_parquet(tmp_path / "d.parquet")
    for name in ("_SUCCESS", ".a.parquet.crc", "README.md"):
        (tmp_path / name).touch()
    assert_whole(tmp_path)


def test_linked_folders_are_entered_but_not_in_a_circle(tmp_path):
    for name, frame in {"corpus": FIRST, "elsewhere": REST}.items():
        (tmp_path / name).mkdir()
        frame.to_parquet(tmp_path / name / "a.parquet")
    (tmp_path / "corpus/more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "corpus")
    assert_whole(tmp_path / "corpus")


def test_a_column_may_be_in_the_paths(tmp_path):
    FRAME.assign(shop="a/b c").to_parquet(tmp_path, partition_cols=["label", "shop"])
    assert_whole(tmp_path)
    assert set(CorpusFile(path=tmp_path).read().columns["shop"]) == {"a/b c"}


def test_a_file_of_another_kind_is_refused_by_name(tmp_path):
    FIRST.to_parquet(tmp_path / "a.parquet")
    REST.to_csv(tmp_path / "b.csv")
    for read in (CorpusFile(path=tmp_path).read, ParquetCorpus(tmp_path).parts):
        with pytest.raises(InputError, match=r"b\.csv as Parquet"):
            read()


@pytest.mark.parametrize("dtype", [object, "category"])
def test_blank_targets_are_unlabelled(tmp_path, dtype):
    FRAME.assign(label=pd.Series(["spam ", "", "nan", "ham"], dtype=dtype)).to_parquet(tmp_path / "a.parquet")
    assert ParquetCorpus(tmp_path).targets().dropna().to_dict() == {0: "spam", 3: "ham"}


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl"])
def test_a_files_token_lists_are_counted_as_they_are(tmp_path, name):
    frame = pd.DataFrame({"text": [["New York", "2024"], [], ["C++"]]})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    documents = CorpusFile(path=tmp_path / name).read().take([0, 1, 2]).documents
    assert documents == ["New York 2024", "", "C++"]
    assert set(Tokenizer().fit(documents).vocabulary_) == {"New York", "2024", "C++"}


def test_columns_come_from_the_files_that_the_parts_were_listed_from(tmp_path):
    FIRST.to_parquet(tmp_path / "a.parquet")
    corpus = ParquetCorpus(tmp_path)
    corpus.parts()
    REST.to_parquet(tmp_path / "b.parquet")
    assert corpus.targets().tolist() == [1, 2]
    assert corpus.parts()[-1].rows.stop == len(corpus.targets()) == 4


def test_ids_in_a_range_index_are_kept(tmp_path):
    frame = pd.DataFrame({"text": ["a"] * 1500}, pd.RangeIndex(3000, 0, -2, name="id"))
    frame.to_parquet(tmp_path / "a.parquet")
    corpus = CorpusFile(path=tmp_path / "a.parquet").read()
    assert (corpus.ids, corpus.id_column) == (list(map(str, frame.index)), "id")


def test_ids_that_partitioning_lost_are_not_made_up(tmp_path):
    FRAME.set_axis(pd.RangeIndex(5, 9, name="id")).to_parquet(tmp_path, partition_cols=["label"])
    with pytest.raises(InputError, match="reset_index"):
        CorpusFile(path=tmp_path).read()


def test_periods_and_short_floats_are_read_as_pandas_shows_them(tmp_path):
    days = pd.to_datetime(["2024-01-03", None])
    periods = {name: days.to_period(name) for name in "MQW"}
    FIRST.assign(**periods, score=np.float32([4.7, np.nan])).to_parquet(tmp_path / "a.parquet")
    columns = CorpusFile(path=tmp_path / "a.parquet").read().columns
    assert columns.to_numpy().tolist() == [["2024-01", "2024Q1", "2024-01-01", "4.7"], [""] * 4]


def test_a_duration_is_a_number_of_days(tmp_path):
    FIRST.assign(wait=pd.to_timedelta([6, 36], unit="h")).to_parquet(tmp_path / "a.parquet")
    assert CorpusFile(path=tmp_path / "a.parquet").read().columns["wait"].tolist() == ["0.25", "1.5"]


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/hoodie.properties", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("given", [".", "table", "table/data/year=2024"])
def test_a_table_with_a_log_of_deletions_is_refused(tmp_path, log, given):
    (tmp_path / "table/data/year=2024").mkdir(parents=True)
    FRAME.to_parquet(tmp_path / "table/data/year=2024/a.parquet")
    (tmp_path / "table" / log).parent.mkdir()
    (tmp_path / "table" / log).touch()
    for read in (CorpusFile(path=tmp_path / given).read, ParquetCorpus(tmp_path / given).parts):
        with pytest.raises(InputError, match="deleted and replaced rows"):
            read()
