from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse
from sklearn.datasets import dump_svmlight_file

from mmreg.data.readers import CorpusFile
from mmreg.errors import InputError, MmregWarning

COUNTS = [[1, 0, 3], [0, 0, 0], [0, 2, 0], [0, 0, 0]]
BANNER = "%%MatrixMarket matrix coordinate integer general\n"


def write(folder, name, content, vocabulary=None, **options):
    (folder / name).write_text(content)
    if vocabulary:
        (folder / f"{name}.vocab").write_text(vocabulary)
    return CorpusFile(path=folder / name, **options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ldac", "2 2:3 0:1.0\n0\n2 1:1 1:1\n0\n\n"),
        ("docword.a.txt", "4\n3\n3\n1 1 1\n3 2 2\n1 3 3"),
        ("a.mm", BANNER + "% note\n4 3 3\n1 1 1\n1 3 3\n3 2 2\n"),
        ("a.mtx", BANNER.replace("integer", "unsigned-integer") + "4 3 3\n1 1 1\n1 3 3\n3 2 2\n"),
        ("a.txt", BANNER.upper() + "4 3 3\n1 1 1\n1 3 3\n3 2 2\n"),
        ("a.svmlight", "# note\n1 qid:4 1:1 3:3 # note: x\n0\n1 2:2\n0\n"),
    ],
)
def test_numbered_formats_agree(tmp_path, name, content):
    file = write(tmp_path, name, content, "x\ny\nz\n")
    corpus = file.read()
    assert (corpus.documents.toarray().tolist(), corpus.vocabulary) == (COUNTS, ["x", "y", "z"])
    assert (corpus.documents.format, corpus.documents.dtype) == ("csr", np.int32)
    assert [batch.digest() for batch in file.batches(3)] == [corpus.take(rows).digest() for rows in ([0, 1, 2], [3])]
    assert replace(corpus, documents=corpus.documents * 2).digest() != corpus.digest()


def test_files_that_scipy_and_scikit_learn_write(tmp_path):
    counts = np.random.default_rng(0).poisson(1, (9, 12))
    io.mmwrite(tmp_path / "sparse.mtx", sparse.coo_array(counts))
    io.mmwrite(tmp_path / "dense.mtx", counts)
    dump_svmlight_file(counts, np.arange(9), str(tmp_path / "a.svm"))
    for name in ("sparse.mtx", "dense.mtx", "a.svm"):
        np.testing.assert_array_equal(CorpusFile(path=tmp_path / name).read().documents.toarray(), counts)
    corpus = write(
        tmp_path, "b.svm", (tmp_path / "a.svm").read_text(), "\n".join("abcdefghijkl"), zero_based=True
    ).read()
    np.testing.assert_array_equal(corpus.documents.toarray(), counts)
    np.testing.assert_array_equal(corpus.numeric_target(), np.arange(9))


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.svmlight", "5.0\tb:2 #a:b:1\n1.0\tb:1\n"), ("train", "b:2 #a:b:1 #label#:5.0\nb:1 #label#:1.0\n")],
)
def test_formats_that_spell_out_words(tmp_path, name, content):
    corpus = write(tmp_path, name, content).read()
    assert (corpus.vocabulary, corpus.labels) == (["#a:b", "b"], ["5.0", "1.0"])
    assert corpus.documents.toarray().tolist() == [[1, 2], [0, 1]]


@pytest.mark.parametrize(
    ("name", "content", "vocabulary", "message"),
    [
        ("a.ldac", "1 0:1\n1 0:0.5\n", None, "line 2: the count 0.5 .*tf-idf"),
        ("a.svmlight", "1 1:-1\n", None, "the count -1"),
        ("a.svmlight", "1 1:nan\n", None, "the count nan"),
        ("a.svmlight", "1 1:2e9 1:2e9\n", None, "add up to more"),
        ("a.svmlight", "1 hello\n", None, "'hello' is not a word:count pair"),
        ("a.svmlight", "1 0:1\n", "x\n", "zero_based=true"),
        ("a.ldac", "2 0:1\n", None, "number of pairs"),
        ("a.ldac", "1 -1:1\n", None, "not a word's number"),
        ("a.ldac", "1 1:1\n", "x\n", "past the vocabulary's 1 words"),
        ("a.ldac", "1 0:1\n", "x\n\ny\n", "line 2 is empty"),
        ("a.ldac", "1 99999999999:1\n", None, "claims 100,000,000,000 words"),
        ("a.uci", "99999999999\n1\n1\n1 1 1\n", None, "claims 99,999,999,999 documents"),
        ("a.uci", "1\n1\n99999999999\n1 1 1\n", None, "entries but has 1"),
        ("a.uci", "1\n1\n1\n1 2 1\n", None, "out of bounds"),
        ("a.uci", "1\n1\n1\n1 1 1,5\n", None, "whole numbers"),
        ("a.mm", BANNER + "1 1 1\n1 1 0.5\n", None, "document 1, word 1: the count 0.5"),
        ("a.mm", BANNER + "3 2 1\n1 1 1\n", "x\ny\nz\n", "documents as rows"),
        ("a.mm", "hello\n", None, "as Matrix Market"),
    ],
)
def test_refusals_name_the_cause(tmp_path, name, content, vocabulary, message):
    with pytest.raises(InputError, match=message):
        write(tmp_path, name, content, vocabulary).read()


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_npz(tmp_path, layout):
    sparse.save_npz(tmp_path / "a.npz", sparse.coo_array(np.array(COUNTS, np.uint8)).asformat(layout))
    (tmp_path / "a.vocab").write_text("x\ny\nz\n")
    corpus = CorpusFile(path=tmp_path / "a.npz").read()
    assert (corpus.documents.toarray().tolist(), corpus.vocabulary) == (COUNTS, ["x", "y", "z"])


def test_an_npz_that_is_no_sound_sparse_matrix_is_refused(tmp_path):
    np.savez(tmp_path / "dense.npz", COUNTS)
    np.savez(tmp_path / "torn.npz", format="csr", shape=(1, 2), data=[1], indices=[7], indptr=[0, 1])
    sparse.save_npz(tmp_path / "vast.npz", sparse.coo_array((10**11, 2)))
    for name, message in {"dense": "save_npz", "torn": "indices must be", "vast": "claims"}.items():
        with pytest.raises(InputError, match=message):
            CorpusFile(path=tmp_path / f"{name}.npz").read()


@pytest.mark.parametrize(
    ("name", "content"), [("a.ldac", "3 0:1 1:2 2:4\n"), ("a.uci", "1\n3\n3\n1 1 1\n1 2 2\n1 3 4")]
)
def test_a_repeated_word_has_its_counts_added(tmp_path, name, content):
    with pytest.warns(MmregWarning, match="1 repeat.*'x'"):
        corpus = write(tmp_path, name, content, "x\ny\nx\n").read()
    assert (corpus.documents.toarray().tolist(), corpus.vocabulary) == ([[5, 2]], ["x", "y"])


@pytest.mark.parametrize(("name", "method"), [("a.csv", "csv"), ("a.xlsx", "excel"), ("a.parquet", "parquet")])
def test_a_wide_table_of_counts(tmp_path, name, method):
    frame = pd.DataFrame(COUNTS, list("abcd"), ["x", "text", "z"]).assign(label=list("ppqq"))
    getattr(frame, f"to_{method}")(tmp_path / name)
    file = CorpusFile(path=tmp_path / name, format="counts")
    corpus = file.read()
    assert (corpus.documents.toarray().tolist(), corpus.vocabulary) == (COUNTS, ["x", "text", "z"])
    assert (corpus.ids, corpus.labels) == (list("abcd"), list("ppqq"))
    assert [batch.digest() for batch in file.batches(3)] == [corpus.take(rows).digest() for rows in ([0, 1, 2], [3])]


@pytest.mark.parametrize(
    ("content", "format", "message"),
    [
        ("x,y\n1,2\n", "auto", "set format=counts"),
        ("x,shop\n1,north\n", "counts", "row 1, column 'shop': 'north'.*must hold counts"),
        ("x,y\n1,0\n0,0.5\n", "counts", "row 2, column 'y': the count 0.5"),
    ],
)
def test_refusals_of_a_wide_table(tmp_path, content, format, message):
    with pytest.raises(InputError, match=message):
        write(tmp_path, "a.csv", content, format=format).read()


def test_a_vocabulary_whose_header_would_shift_every_word_is_refused(tmp_path):
    with pytest.raises(InputError, match="first line, 'word', if that is a header"):
        write(tmp_path, "a.mm", BANNER + "1 2 1\n1 1 1\n", "word\nx\ny\n").read()


def test_a_sorted_vocabulary_may_end_in_unused_words(tmp_path):
    words = [f"{letter}ee" for letter in "abcdefghijklmnopqrstuvwxyz"]
    matrix = BANNER + "1 26 1\n1 1 1\n"
    assert write(tmp_path, "a.mm", matrix, "\n".join([*words, "spare"])).read().vocabulary == words
    with pytest.raises(InputError, match="if that is a header"):
        write(tmp_path, "a.mm", matrix, "\n".join(["feature", *words])).read()
