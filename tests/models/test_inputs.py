import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

from mmreg import LDA, SLDA, DocEntropy, InputError, Tokenizer, WordEntropy
from mmreg.topics import tokens

pytestmark = pytest.mark.filterwarnings("ignore::mmreg.MmregWarning", "error::RuntimeWarning")

TEXTS = ["", "apple pear apple", "pear plum", "", "nail bolt", "bolt nail nail plum"]
WORDS = ["apple", "bolt", "nail", "pear", "plum"]
X = np.array([[text.split().count(word) for word in WORDS] for text in TEXTS])
Y = [3.0, 5.0, 4.0, 3.0, 1.0, 2.0]
PAIRS = [[(word, count) for word, count in enumerate(row) if count] for row in X.tolist()]


def lda(n_components=2, **settings):
    return LDA(n_components, **{"n_sweeps": 12, "n_inference_sweeps": 8} | settings)


def slda(n_components=2, **settings):
    every_token = Tokenizer(count_once=False)  # so that the texts and X are the same data
    return SLDA(n_components, **{"n_sweeps": 12, "n_inference_sweeps": 8, "tokenizer": every_token} | settings)


@pytest.fixture(scope="module")
def model():
    return slda().fit(TEXTS, Y)


def assert_sound(model, documents):
    for rows in (model.components_, model.doc_topics_, model.transform(documents)):
        assert (rows >= 0).all()
        assert_allclose(rows.sum(axis=1), 1)
    assert np.isfinite(model.predict(documents)).all()
    assert model.topic_table()["name"].nunique() == model.n_components


class Streamed:
    def __iter__(self):
        return iter(PAIRS)


FORMS = {
    "tuple of texts": lambda: tuple(TEXTS),
    "array of texts": lambda: np.array(TEXTS),
    "generator of texts": lambda: (text for text in TEXTS),
    "token lists": lambda: [text.split() for text in TEXTS],
    "column": lambda: pd.Series(TEXTS, index=[5, 5, 3, 2, 9, 0]),
    "column with gaps": lambda: pd.Series([text or None for text in TEXTS]),
    "string column with gaps": lambda: pd.Series([text or None for text in TEXTS], dtype="string"),
    "categorical column": lambda: pd.Series(TEXTS, dtype="category"),
    "column of token lists": lambda: pd.Series(TEXTS).str.split(),
    "gensim": lambda: PAIRS,
    "streamed gensim": Streamed,
    "column of gensim documents": lambda: pd.Series(PAIRS),
    "nested lists": X.tolist,
    "table of counts": lambda: pd.DataFrame(X),
    "floats in Fortran order": lambda: np.asfortranarray(X, np.float32),
    "bytes": lambda: X.astype(np.uint8),
    "repeated entries": lambda: sparse.coo_array((np.ones(X.sum()), np.repeat(X.nonzero(), X[X > 0], axis=1)), X.shape),
} | {
    f"{layout}_{kind}": lambda name=f"{layout}_{kind}": getattr(sparse, name)(X)
    for layout in ("bsr", "coo", "csc", "csr", "dia", "dok", "lil")
    for kind in ("array", "matrix")
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_input_gives_the_same_result(form, model):
    assert_array_equal(slda().fit(FORMS[form](), Y).components_, model.components_)
    assert_array_equal(model.predict(FORMS[form]()), model.predict(TEXTS))


def test_fit_transform_reads_a_generator_once():
    assert_array_equal(lda().fit_transform(iter(TEXTS)), lda().fit(TEXTS).transform(TEXTS))


def test_gensim_s_own_corpus_and_dictionary():
    dictionary = pytest.importorskip("gensim.corpora").Dictionary(text.split() for text in TEXTS)
    fitted = lda(1).fit([dictionary.doc2bow(text.split()) for text in TEXTS], vocabulary=dictionary)
    assert fitted.top_words(1) == [["nail"]]


@pytest.mark.parametrize("words", [WORDS, dict(enumerate(WORDS)), {w: WORDS.index(w) for w in reversed(WORDS)}])
def test_a_vocabulary_names_the_columns(words):
    assert list(lda().fit(X, vocabulary=words).vocabulary_) == WORDS


@pytest.mark.parametrize("words", [WORDS[1:], set(WORDS), "abcde", dict(enumerate(WORDS, 1))])
def test_a_vocabulary_that_cannot_name_them_is_refused(words):
    with pytest.raises(InputError, match="vocabulary"):
        lda().fit(X, vocabulary=words)


def test_a_matrix_is_left_as_it_was():
    unsorted = sparse.csr_array((np.array([1, 0, 2], np.int32), [2, 1, 0], [0, 3]))
    lda().fit(unsorted).transform(unsorted)
    assert (list(unsorted.data), list(unsorted.indices)) == ([1, 0, 2], [2, 1, 0])


def test_empty_documents_keep_their_rows_and_get_the_prior():
    fitted = lda(alpha=[1.0, 3.0]).fit([*TEXTS, "the and of"])
    assert_allclose(fitted.best_chain_.counts["doc"].sum(axis=1), [0, 3, 2, 0, 2, 4, 0], rtol=1e-6)
    assert_allclose(fitted.doc_topics_[[0, 3, 6]], [[0.25, 0.75]] * 3)
    for documents in (["", "the", "zebra", None], [[], []], [None], np.zeros((2, 5))):
        assert_allclose(fitted.transform(documents), [[0.25, 0.75]] * len(documents))


def test_no_documents_give_no_rows(model):
    for nothing in ([], pd.Series([], dtype=str), np.array([], str), X[:0]):
        assert model.transform(nothing).shape == (0, 2)
        assert model.predict(nothing).shape == (0,)


def test_unseen_words_are_counted_and_skipped(model):
    assert_array_equal(model.transform(["apple zebra plum zebra"]), model.transform(["apple plum"]))
    assert model.tokenizer_.count_unseen(["apple zebra plum zebra"]) == 2


def test_new_documents_are_read_in_batches_with_the_same_result(model, monkeypatch):
    expected = model.transform(TEXTS)
    batches = tokens.batches
    monkeypatch.setattr(tokens, "batches", lambda counts, n_components: batches(counts, n_components, budget=5))
    assert_array_equal(model.transform(TEXTS), expected)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_a_missing_target_means_unlabelled(gap):
    fitted = slda().fit(TEXTS, [3, gap, 4, 3, 1, 2])
    assert_array_equal(fitted.targets_, [3, np.nan, 4, 3, 1, 2])
    assert_sound(fitted, TEXTS)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        ([1, 2, 3, 4, np.inf, 5], r"\b4\b.*inf|inf.*\b4\b"),
        ([1, 2, 3, 4, "five", 5], r"\b4\b.*five|five.*\b4\b"),
        ([None] * 6, "Every target is missing"),
        (Y[1:], "each of the 6 documents"),
        (None, "requires y"),
    ],
)
def test_a_bad_target_is_named(y, cause):
    with pytest.raises(InputError, match=cause):
        slda().fit(TEXTS, y)


@pytest.mark.parametrize("regularizers", [[], [WordEntropy(), DocEntropy()]], ids=["plain", "regularized"])
@pytest.mark.parametrize(
    ("documents", "y", "n_components"),
    [
        pytest.param(["apple pear"], [1], 2, id="one document"),
        pytest.param(["apple", "apple apple", "apple"], [1, 2, 3], 2, id="one word"),
        pytest.param(TEXTS, Y, 1, id="one topic"),
        pytest.param(TEXTS, Y, 40, id="more topics than words"),
        pytest.param(TEXTS, [4] * 6, 2, id="constant target"),
    ],
)
def test_the_smallest_jobs_give_sound_results(documents, y, n_components, regularizers):
    fitted = slda(n_components, regularizers=regularizers).fit(documents, y)
    assert_sound(fitted, documents)
    assert fitted.explain(documents[-1]).prediction == fitted.predict(documents)[-1]
    assert len(fitted.ambiguous_words().most) == len(fitted.vocabulary_)
    if len(set(y)) == 1:
        assert_allclose(fitted.predict(documents), y)


def test_a_document_of_a_million_tokens():
    counts = np.vstack([X, np.full(5, 200_000)])
    settings = {"n_sweeps": 3, "n_inference_sweeps": 2, "n_chains": 1, "response_variance": 1.0}
    fitted = slda(regularizers=[WordEntropy(), DocEntropy()], **settings).fit(counts, [*Y, 3])
    assert fitted.best_chain_.counts["doc"][-1].sum() == 1_000_000
    assert_sound(fitted, counts)


@pytest.mark.parametrize("variance", [1e-9, 1e-3, 1e3, 1e9])
def test_extreme_variances_give_sound_results(variance):
    assert_sound(slda(regularizers=[WordEntropy(variance), DocEntropy(variance)]).fit(TEXTS, Y), TEXTS)
    assert_sound(slda(response_variance=variance).fit(TEXTS, Y), TEXTS)


def with_column_out_of_range():
    matrix = sparse.csr_array(X)
    matrix.indices[-1] = 99
    return matrix


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (-X, "Negative"),
        (X / 3, "whole counts.*tf-idf"),
        (np.where(X == 2, np.nan, X), "NaN"),
        (np.where(X == 2, np.inf, X), "infinity"),
        (X * 2**40, "the limit is"),
        (X[0], "2D"),
        (with_column_out_of_range(), "malformed"),
        ([[(-1, 2)]], "word numbers"),
        ([[(0, 0.5)]], "whole counts"),
        ([[("apple", 2)]], "pairs"),
        ("apple pear", r"pass \[text\]"),
        (pd.DataFrame({"text": TEXTS}), "one column"),
        (["apple", 7], "Document 1"),
        ({"apple", "pear"}, "not set"),
    ],
)
def test_what_is_neither_texts_nor_counts_is_refused(bad, cause, model):
    for use in (lda().fit, model.transform):
        with pytest.raises(InputError, match=cause):
            use(bad)


@pytest.mark.parametrize("nothing", [[], ["", "the"], [[], []], X * 0])
def test_fitting_needs_words(nothing):
    with pytest.raises(InputError, match=r"No words|no documents"):
        lda().fit(nothing)


def test_new_documents_must_have_the_model_s_words(model):
    for narrow_or_wide in (X[:, 1:], sparse.hstack([sparse.csr_array(X)] * 2)):
        with pytest.raises(InputError, match="expecting 5 features"):
            model.predict(narrow_or_wide)
    with pytest.raises(InputError, match="among 0 to 4"):
        model.predict([[(5, 1)]])
    with pytest.raises(InputError, match="fitted on counts"):
        lda().fit(X).transform(TEXTS)


def test_use_before_fit_is_refused():
    for method in ("transform", "predict", "perplexity", "explain", "topic_shares", "rename_topics"):
        with pytest.raises(NotFittedError):
            getattr(SLDA(), method)(TEXTS)
    for method in ("top_words", "distinctive_words", "topic_table", "topic_effects", "ambiguous_words"):
        with pytest.raises(NotFittedError):
            getattr(SLDA(), method)()


@pytest.mark.parametrize(
    ("counts", "n_components"),
    [([[10**9]], 2), (sparse.csr_array(([1], ([0], [0])), shape=(1, 10**6)), 60_000), ([[(10**9, 1)]], 2)],
    ids=["tokens", "tables", "a stray word number"],
)
def test_a_job_too_big_for_memory_is_refused_before_allocating(counts, n_components, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2**30))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"needs about [\d,.]+ GiB of memory, and 1.0 GiB is free"):
            lda(n_components).fit(counts)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_only_a_supervised_model_counts_a_word_once_by_default():
    assert_array_equal(lda().fit(TEXTS).count_words(TEXTS).toarray(), X)
    assert_array_equal(slda(tokenizer=None).fit(TEXTS, Y).count_words(TEXTS).toarray(), X > 0)
