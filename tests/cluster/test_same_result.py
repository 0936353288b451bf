"""The oracle is the threaded fit, and the tolerance is zero."""

import numpy as np
import pandas as pd
import pytest
from plugins.outsiders import OwnPriors, Pull
from regularizers.planted import few_of, planted
from sklearn.base import clone

import mmreg
from cluster.plugins import EvenUse, gini
from mmreg.cluster import ParquetCorpus
from mmreg.cluster.plan import Plan


def lda(**settings):
    return mmreg.LDA(5, **{"n_sweeps": 24, "partitions": 4, "block_moves": False} | settings)


@pytest.mark.parametrize("partitions", [3, 8])
def test_lda_with_learnt_priors(reviews, fit_both, partitions):
    fitted = fit_both(lda(partitions=partitions, n_chains=2, n_sweeps=12, trace_every=5), reviews["text"])[0]
    assert np.ptp(fitted.alpha_) > 0


def test_the_number_of_topics_is_chosen_as_on_threads(reviews, folder, fit_both):
    model = lda(n_sweeps=4).set_params(n_components="auto")
    fitted, threaded = fit_both(model, reviews["text"], corpus=ParquetCorpus(folder))
    assert fitted.choice_ == threaded.choice_
    assert fitted.n_components_ > 1


def test_counts_past_a_byte_and_slices_without_tokens(fit_both):
    X = np.array([[5000, 3, 0, 1], [0, 0, 0, 0], [2, 2000, 0, 40]])
    fit_both(lda(partitions=6, n_sweeps=6), X)


def test_regularized_slda_from_parquet_with_its_trial_runs(client, reviews, folder, fit_both):
    regularizers = [mmreg.WordEntropy(mean=0.05), mmreg.DocEntropy()]
    slda = mmreg.SLDA(5, regularizers=regularizers, n_sweeps=24, partitions=4)
    with pytest.warns(mmreg.MmregWarning) as notices:
        _, threaded = fit_both(
            slda, reviews["text"], reviews["label"], corpus=ParquetCorpus(folder), cluster=client.scheduler.address
        )
    assert sum("Block moves are off" in str(notice.message) for notice in notices) == 1
    np.testing.assert_equal(slda.held_out_errors_, threaded.held_out_errors_)
    assert vars(slda).keys() == vars(threaded).keys()


def test_outside_plugins_and_the_sparse_kernel(reviews, fit_both):
    regularizers = [mmreg.Aggregate(gini, over="word", variance=0.1), EvenUse()]
    fit_both(lda(regularizers=regularizers, kernel="sparse", trace_every=0), reviews["text"])


def test_dmr_learns_the_same_priors(reviews, fit_both):
    model = mmreg.DMR(5, formula="x", n_sweeps=24, partitions=4, block_moves=False)
    fit_both(model, mmreg.Documents(reviews["text"], covariates={"x": reviews["label"].fillna(3)}))
    assert model.coef_.loc["x"].abs().min() > 0


def test_clamped_seeds(reviews, folder, fit_both):
    seeds = mmreg.Seeds({"delivery": ["delivery", "shipping"], "battery": ["battery"]}, clamp=True)
    with pytest.warns(mmreg.MmregWarning, match="brings them to the driver"):
        fit_both(lda(regularizers=[seeds], n_sweeps=6), reviews["text"], corpus=ParquetCorpus(folder))


def test_sample_gives_the_same_states(client, reviews):
    model = lda(n_sweeps=3)
    for ours, theirs in zip(model.sample(reviews["text"], cluster=client), model.sample(reviews["text"]), strict=True):
        np.testing.assert_equal(vars(ours), vars(theirs))


@pytest.mark.parametrize(
    ("as_lists", "settings"),
    [
        (False, {}),
        (False, {"min_df": 0.05, "max_df": 0.3, "bigrams": True, "keep_words": ["the"]}),
        (True, {"max_words": 40, "count_once": True}),
    ],
)
def test_the_vocabulary_is_the_whole_corpus_s(reviews, tmp_path, fit_both, as_lists, settings):
    documents = reviews["text"].str.split() if as_lists else reviews["text"]
    documents.to_frame("Body").to_parquet(tmp_path / "one.parquet", row_group_size=17)
    model = lda(n_sweeps=2, tokenizer=mmreg.Tokenizer(**settings))
    _, threaded = fit_both(model, documents, corpus=ParquetCorpus(tmp_path / "one.parquet", text="body"))
    assert list(model.vocabulary_) == list(threaded.vocabulary_)
    assert model.tokenizer_.summary_ == threaded.tokenizer_.summary_


@pytest.mark.parametrize("from_files", [False, True])
def test_each_shard_gets_its_rows_of_an_input(client, reviews, folder, from_files):
    wanted = np.random.default_rng(0).integers(3, size=len(reviews))
    inputs = {"pulls": 30.0 * np.eye(3)[wanted], "priors": np.eye(3)[wanted[::-1]]}
    model = OwnPriors(3, regularizers=[Pull()], n_sweeps=10, partitions=4, block_moves=False)
    threaded = clone(model).fit(reviews["text"], **inputs)
    model.fit(ParquetCorpus(folder) if from_files else reviews["text"], cluster=client, **inputs)
    np.testing.assert_equal(model.doc_topics_, threaded.doc_topics_)
    has_words = model.best_chain_.counts["doc"].any(axis=1)
    np.testing.assert_equal(model.best_chain_.counts["doc"].argmax(axis=1)[has_words], wanted[has_words])


def test_neighbors_with_vectors_that_the_workers_read(client, tmp_path, monkeypatch):
    data = planted()
    plans = []
    for_workers = Plan.for_workers
    monkeypatch.setattr(Plan, "for_workers", lambda plan: plans.append(for_workers(plan)) or plans[-1])
    vectors = data.vectors.astype(np.float32)
    pd.DataFrame({"text": data.texts, "vector": list(vectors)}).to_parquet(tmp_path / "a.parquet", row_group_size=40)
    threaded = lda(regularizers=[mmreg.Neighbors()]).fit(data.texts, embeddings=vectors)
    model = clone(threaded).fit(ParquetCorpus(tmp_path, embeddings="vector"), cluster=client)
    np.testing.assert_equal(model.doc_topics_, threaded.doc_topics_)
    new = {"X": data.texts[:5], "embeddings": vectors[:5]}
    np.testing.assert_equal(model.transform(**new), threaded.transform(**new))
    assert not plans[0].data.inputs
    assert "indexes_" not in plans[0].model.regularizer_state_["neighbors"]
    for column, message in {"text": "list of numbers in every row", "other": "no column 'other'"}.items():
        with pytest.raises(mmreg.InputError, match=message):
            model.fit(ParquetCorpus(tmp_path, embeddings=column), cluster=client)


def test_neighbors_and_labels(client):
    data = planted()
    regularizers = [mmreg.Labels(), mmreg.Neighbors()]
    inputs = {"embeddings": data.vectors, "labels": few_of(data.classes)}
    threaded = lda(regularizers=regularizers).fit(data.texts, **inputs)
    model = clone(threaded).fit(data.texts, cluster=client, **inputs)
    np.testing.assert_equal(model.doc_topics_, threaded.doc_topics_)
