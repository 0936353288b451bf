"""Each document's vector pulls it hard to a topic of its own, so a row that goes astray shows in the result."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from plugins.outsiders import NodePull, Pull, Reader
from scipy import sparse
from sklearn.model_selection import KFold, cross_val_predict, cross_validate

import mmreg
from mmreg.data.demo import generate_reviews
from mmreg.data.inputs import TrainingRows
from mmreg.plugins import Column, Links, Lists, Table, Vectors

REVIEWS = generate_reviews(90)
TEXTS = REVIEWS["text"].tolist()
WANTED = np.random.default_rng(0).integers(3, size=90)
PULLS = 30.0 * np.eye(3)[WANTED]
FOLDS = KFold(3, shuffle=True, random_state=0)


def pulled(model=mmreg.LDA, **settings):
    return model(3, regularizers=[Pull()], n_sweeps=20, n_inference_sweeps=20, **settings)


@pytest.mark.parametrize("settings", [{}, {"n_jobs": 2}, {"n_jobs": 2, "n_chains": 2}], ids=str)
def test_each_training_document_gets_its_row(settings):
    assert_array_equal(pulled(**settings).fit(TEXTS, pulls=PULLS).doc_topics_.argmax(axis=1), WANTED)


def test_each_new_document_gets_its_row_in_any_batch(monkeypatch, tmp_path):
    monkeypatch.setattr("mmreg.estimator.description._registry", lambda: _with_outsiders())
    pulled().fit(TEXTS, pulls=PULLS).save(tmp_path / "model.npz")
    model = mmreg.load(tmp_path / "model.npz")
    whole = model.transform(TEXTS, pulls=PULLS[::-1])
    assert_array_equal(whole.argmax(axis=1), WANTED[::-1])
    monkeypatch.setattr(mmreg.topics.tokens.batches, "__defaults__", (100,))
    assert_array_equal(model.transform(TEXTS, pulls=PULLS[::-1]), whole)


def _with_outsiders():
    registry = mmreg.estimator.registry.Registry.installed()
    registry.classes["regularizer"]["pull"] = Pull
    return registry


def test_a_shuffled_frame_goes_by_position():
    frame = REVIEWS.assign(**{f"p{k}": PULLS[:, k] for k in range(3)}).sample(frac=1, random_state=0)
    shares = pulled().fit_transform(frame["text"], pulls=frame[["p0", "p1", "p2"]])
    assert_array_equal(shares.argmax(axis=1), WANTED[frame.index])


def test_scikit_learn_splits_documents_with_their_rows():
    model = pulled(mmreg.SLDA, alpha=0.1, gamma=100, response_variance=0.1)
    predicted = cross_val_predict(model, mmreg.Documents(TEXTS, pulls=PULLS), WANTED.astype(float), cv=FOLDS)
    assert_array_equal(predicted.round(), WANTED)


def test_scikit_learn_routes_keywords_to_fit_and_score():
    with sklearn.config_context(enable_metadata_routing=True):
        model = pulled(mmreg.SLDA, alpha=0.1, gamma=100, response_variance=0.1)
        found = cross_validate(model, TEXTS, WANTED.astype(float), cv=FOLDS, params={"pulls": PULLS})
    assert found["test_score"].min() > 0.95


@pytest.mark.filterwarnings("ignore::mmreg.MmregWarning")
def test_a_fold_sees_only_the_links_into_its_training_documents():
    links = np.arange(1.0, 8101).reshape(90, 90)
    (train, test) = next(FOLDS.split(TEXTS))
    documents = mmreg.Documents(TEXTS, links=sparse.coo_array(links))
    train = train[::-1]
    model = mmreg.LDA(3, regularizers=[Reader()], n_sweeps=2).fit(documents[train])
    assert_array_equal(Reader.seen[-1]["links"].toarray(), links[train][:, train])
    model.transform(documents[test])
    assert_array_equal(Reader.seen[-1]["links"].toarray(), links[test][:, train])
    with pytest.raises(mmreg.InputError, match=r"90 columns.* 60 training rows.*mmreg\.Documents"):
        model.fit([TEXTS[row] for row in train], links=links[train])


def test_nodes_get_their_rows_by_position_or_by_id():
    graph = nx.relabel_nodes(nx.karate_club_graph(), lambda node: f"n{node}")
    by_id = pd.DataFrame(PULLS[:34], index=list(graph)).sample(frac=1, random_state=0)
    for pulls in (PULLS[:34], by_id, dict(by_id.iterrows())):
        model = mmreg.SparseMMSB(3, regularizers=[NodePull()], n_sweeps=20, sampler="gibbs").fit(graph, pulls=pulls)
        assert_array_equal(model.memberships_.argmax(axis=1), WANTED[:34])


def test_a_snapshot_is_refused_with_other_inputs():
    snapshots = []
    pulled().fit(TEXTS, pulls=PULLS, callback=lambda progress: snapshots.append(progress.snapshot()))
    pulled().fit(TEXTS, pulls=PULLS, resume=snapshots[5])
    with pytest.raises(mmreg.InputError, match="different data"):
        pulled().fit(TEXTS, pulls=PULLS[::-1], resume=snapshots[5])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "pull needs pulls: a row of numbers for each document"),
        ({"pulls": PULLS[1:]}, "pulls has 89 rows, but there are 90 documents"),
        ({"pulls": np.where(np.arange(90)[:, None] == 7, np.nan, PULLS)}, "row 7 .* has a NaN"),
        ({"pulls": "pulls.npy"}, "must be a row of numbers for each document, but it is 'pulls.npy'"),
        ({"pulls": TEXTS}, "must be a row of numbers"),
        ({"pulls": PULLS, "puls": PULLS}, "Nothing reads puls: lda and its regularizers declare pulls"),
    ],
)
def test_bad_inputs_are_refused_before_sampling(inputs, message):
    with pytest.raises(mmreg.InputError, match=message):
        pulled().fit(TEXTS, callback=pytest.fail, **inputs)


def test_an_input_that_nothing_reads_is_reported():
    with pytest.warns(mmreg.MmregWarning, match="read pulls"):
        mmreg.LDA(3, n_sweeps=2).fit(mmreg.Documents(TEXTS, pulls=PULLS))


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        (Vectors, [1, 2], [[1.0], [2.0]]),
        (Column, pd.Series(["a", " "], index=[5, 3]), ["a", None]),
        (Column, np.array([2.0, np.nan]), [2.0, None]),
        (Lists, ["Ada; Bo ;Ada", None], [("Ada", "Bo"), ()]),
        (Lists, [[7, 8.0], np.array(["a;b"])], [("7", "8"), ("a;b",)]),
        (Table, {"x": [1, 2]}, [[1], [2]]),
        (Links, [[0, 2], [False, True]], [[0.0, 2.0], [0.0, 1.0]]),
    ],
)
def test_each_kind_has_one_form(kind, given, expected):
    checked = kind("name").check(given, 2, "document", TrainingRows(np.arange(2), 2))
    assert np.asarray(checked.toarray() if sparse.issparse(checked) else checked).tolist() == expected
