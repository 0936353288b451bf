"""Rows are matched by what identifies them, or the run is refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mmreg.app.config import section_defaults
from mmreg.app.datasets.inputs import InputFiles
from mmreg.app.datasets.reading import corpus_file
from mmreg.cluster import ParquetCorpus
from mmreg.data.inputs import Vectors
from mmreg.errors import InputError

N_ROWS = 30
IDS = np.arange(N_ROWS) + 101
SPELLINGS = ["{}", "{}.0", "00{}", " {} "]


def read(size=N_ROWS, **settings):
    """The joined rows of texts.csv, and their vectors."""
    data = section_defaults({"data": []}, "data") | {"path": "texts.csv"} | settings
    files = InputFiles(data, {"vectors": Vectors("vectors", required=False)})
    batches = [files.join(batch) for batch in corpus_file({"data": data}, files).batches(size)]
    vectors = [files.read(batch).get("vectors") for batch in batches]
    files.finish()
    return pd.concat([batch.columns for batch in batches]), vectors


@pytest.mark.parametrize("seed", range(60))
def test_a_row_gets_its_own_columns_or_the_run_is_refused(seed):
    random = np.random.default_rng(seed)
    own_key, other_key = random.choice(["id", "id", "id", "person", "Key"], 2)
    written = [[random.choice(SPELLINGS).format(each) for each in IDS] for _ in range(2)]
    pd.DataFrame({own_key: written[0], "text": "a text"}).to_csv("texts.csv", index=False)
    more = pd.DataFrame({other_key: written[1], "owner": [f"of {each}" for each in IDS]})
    more = more.sample(frac=1, random_state=seed)
    lacks_a_row = random.random() < 0.3
    if lacks_a_row:
        more.iloc[0, 0] = "999"
    more.to_csv("more.csv", index=False)
    size = int(random.integers(20, 40))

    if lacks_a_row or (own_key, other_key) != ("id", "id"):
        with pytest.raises(InputError):
            read(size, metadata="more.csv")
    named = {"metadata": "more.csv", "id": str(own_key), "metadata_id": str(other_key)}
    if lacks_a_row:
        with pytest.raises(InputError, match="has no row with the id"):
            read(size, **named)
    else:
        settings = {"metadata": "more.csv"} if own_key == other_key == "id" else named
        assert read(size, **settings)[0]["owner"].tolist() == [f"of {each}" for each in IDS]


def test_ids_that_differ_only_in_spelling_are_told_apart_or_refused():
    Path("texts.csv").write_text("id,text\n007,a\n7,b\n")
    Path("more.csv").write_text("id,owner\n7,seven\n007,agent\n")
    assert read(metadata="more.csv")[0]["owner"].tolist() == ["agent", "seven"]
    Path("more.csv").write_text("id,owner\n7,seven\n")
    with pytest.raises(InputError, match="could be either's"):
        read(metadata="more.csv")


def test_rows_go_by_position_only_without_ids_or_when_told_to():
    Path("texts.csv").write_text("id,text\nb,one\na,two\n")
    Path("more.csv").write_text("owner\nfirst\nsecond\n")
    with pytest.raises(InputError, match="metadata_id=null"):
        read(metadata="more.csv")
    assert read(metadata="more.csv", metadata_id=None)[0]["owner"].tolist() == ["first", "second"]
    Path("texts.csv").write_text("text\none\ntwo\n")
    assert read(1, metadata="more.csv")[0]["owner"].tolist() == ["first", "second"]
    Path("more.csv").write_text("id,owner\n2,second\n1,first\n")
    with pytest.raises(InputError, match="could be its row numbers"):
        read(metadata="more.csv")
    assert read(metadata="more.csv", metadata_id="id")[0]["owner"].tolist() == ["first", "second"]


def test_ids_in_a_range_index_are_kept():
    pd.DataFrame({"text": ["a", "b", "c"]}, pd.RangeIndex(5, 8, name="id")).to_parquet("texts.parquet")
    pd.DataFrame({"owner": ["7", "6", "5"]}, pd.RangeIndex(7, 4, -1, name="id")).to_parquet("more.parquet")
    assert read(path="texts.parquet", metadata="more.parquet")[0]["owner"].tolist() == ["5", "6", "7"]
    assert ParquetCorpus("texts.parquet").column("id", "id").tolist() == [5, 6, 7]


@pytest.mark.parametrize("name", ["vectors.npz", "vectors.csv", "vectors.parquet"])
def test_vectors_with_ids_are_matched_by_them(name):
    pd.DataFrame({"id": IDS, "text": "a text"}).to_csv("texts.csv", index=False)
    ids = np.random.default_rng(0).permutation([*IDS, 999])
    vectors = np.column_stack([ids, -ids]) / 2
    np.savez("vectors.npz", ids=ids.astype(float), vectors=vectors)
    pd.DataFrame(vectors).assign(id=ids).to_csv("vectors.csv", index=False)
    pd.DataFrame({"id": ids, "vector": vectors.tolist()}).to_parquet("vectors.parquet")
    assert np.vstack(read(7, vectors=name)[1]).tolist() == [[each / 2, -each / 2] for each in IDS]
    with pytest.raises(InputError, match="has none to match them with"):
        read(vectors="vectors.npz", id=None)


def test_vectors_in_the_wrong_order_are_refused_in_a_fit_and_in_predict(fit, mmreg, reviews):
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectors = TruncatedSVD(20, random_state=0).fit_transform(TfidfVectorizer().fit_transform(reviews["text"]))
    np.save("right.npy", vectors)
    np.save("wrong.npy", vectors[::-1])
    line = "regularizer=neighbors evaluation.folds=0 data.embeddings="
    assert "don't belong" in fit(f"{line}wrong.npy", status=1).err
    fit(f"{line}right.npy")
    predict = "task=predict load=out data.path=reviews.csv data.embeddings="
    mmreg(f"{predict}right.npy", "new")
    for size in (5000, 10):
        assert "don't belong" in mmreg(f"{predict}wrong.npy batch_size={size}", "new", status=1).err


def test_filters_and_kept_columns_read_the_column_that_they_name(fit, reviews):
    users = [str(1234567890123456700 + row % 10) for row in range(200)]
    table = reviews.assign(respondent=reviews["id"], id=range(200), user=users, ver=["3.10", "3.1", "3.9", "3.2"] * 50)
    table.to_csv("reviews.csv", index=False)
    where = "id < 100 and user == 1234567890123456704 and ver == 3.10"
    rows = fit(f"evaluation.folds=0 data.id=respondent data.keep=id 'data.where={where}'").table("documents")
    assert rows["id"].tolist() == reviews["id"][4:100:20].tolist()
    assert rows["id (input)"].tolist() == list(range(4, 100, 20))


def test_a_first_pair_of_unknown_nodes_keeps_its_row(mmreg):
    mmreg("model=mmsb model.n_components=2 model.n_sweeps=20 evaluation.folds=0")
    Path("pairs.csv").write_text("98,99\n1,2\n1.0,2.0\n")
    scores = mmreg("task=predict load=out data.path=pairs.csv", "new").cells("predictions")["score"]
    assert scores[0] == ""
    assert scores[1] == scores[2] != ""
