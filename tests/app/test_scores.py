"""On data in which nothing is going on, no score says otherwise."""

import numpy as np
import pandas as pd
import pytest

from mmreg.app.datasets.agreement import agreement
from mmreg.app.scores import BASELINES, SCORES
from mmreg.estimator.storage import load

WORDS = [f"{a}{b}{c}o" for a in "bdfgklmnpr" for b in "aeiou" for c in "bdgkmnptvz"]


def noise(n_texts, seed=0, words=WORDS, length=8):
    rng = np.random.default_rng(seed)
    texts = [" ".join(rng.choice(words, length)) for _ in range(n_texts)]
    return pd.DataFrame({"text": texts, "label": rng.choice(list("abcd"), n_texts)})


def test_near_copies_do_not_give_random_classes_away(mmreg):
    originals = noise(150)
    prefixes = ["", "RT @ann: ", "RT @bob: ", "Forwarded by Carl: "]
    pd.concat(originals.assign(text=prefix + originals["text"]) for prefix in prefixes).to_csv("noise.csv")
    run = mmreg("model=slda model.n_components=8 model.n_sweeps=30 data.path=noise.csv evaluation.folds=2")
    folds = run.table("documents")["fold"].to_numpy().reshape(4, -1)
    assert (folds == folds[0]).all()
    chance = 0.25 + 3 * np.sqrt(0.25 * 0.75 / 150)
    assert max(run.metrics["accuracy"], run.metrics["logistic_accuracy"]) < chance
    for name in run.table("folds").columns.intersection(list(SCORES)):
        assert any(prefix + name in run.metrics for prefix in BASELINES), name
    assert "word frequencies" in run.out
    assert "word frequencies" in (run.folder / "report.html").read_text()


@pytest.mark.parametrize("n_passages", [1, 10])
def test_random_classes_agree_with_nothing(n_passages):
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(300), n_passages)
    memberships = rng.dirichlet(np.ones(20), 300)[units]
    labels = [(label,) for label in rng.integers(60, size=300)[units]]
    assert agreement(memberships, labels, {}, units) == {"nmi": pytest.approx(0, abs=0.04)}
    several = [tuple(rng.choice(5, 2)) for _ in units]
    assert agreement(memberships, several, {}) == {"overlapping_f1": pytest.approx(0, abs=0.04)}


def test_labels_count_only_if_no_input_stands_for_them():
    rng = np.random.default_rng(0)
    classes = rng.integers(6, size=600)
    labels = [(each,) for each in classes]
    memberships = np.eye(6)[classes]
    for column in (classes.astype(str), classes < 2, classes + rng.random(600)):
        assert agreement(memberships, labels, {"covariates": pd.DataFrame({"x": column})}) == {}
    assert agreement(memberships, labels, {"grouping": [f"team {each}" for each in classes]}) == {}
    unrelated = {"covariates": pd.DataFrame({"x": rng.random(600)}), "embeddings": memberships}
    assert agreement(memberships, labels, unrelated) == {"nmi": pytest.approx(1)}


def test_a_merge_has_none_of_its_parents_sampling_figures(fit, mmreg):
    parent = fit("regularizer=doc evaluation.folds=0")
    merged = mmreg("task=edit load=out 'edits=[{merge: [0, 1]}]'", "merged")
    of_sampling = {"doc_entropy", "word_entropy", "rhat", "ess", "doc_mean"}
    assert of_sampling <= parent.metrics.keys()
    assert not of_sampling & merged.metrics.keys()
    assert "Did the sampler settle" not in (merged.folder / "report.html").read_text()
    model = load("merged/model.npz")
    assert model.entropy_ == {}
    assert not len(model.trace_["log_joint"])
    assert model.transform(["battery life"]).shape == (1, 3)


def test_an_update_holds_out_no_row_that_an_ancestor_saw(mmreg):
    rows = noise(500)
    rows[:200].to_csv("first.csv")
    rows[200:300].to_csv("second.csv")
    signed = rows.assign(text=rows["text"].mask(rows.index < 100, "RT " + rows["text"] + f" {WORDS[0]}"))
    signed.to_csv("all.csv")
    mmreg("model.n_components=4 model.n_sweeps=10 data.path=first.csv evaluation.folds=0")
    mmreg("task=update load=out data.path=second.csv evaluation.folds=0", "second")
    run = mmreg("task=update load=second data.path=all.csv evaluation.folds=2", "all")
    is_held_out = run.table("documents")["fold"].notna()
    assert not is_held_out[:300].any()
    assert is_held_out[300:].mean() > 0.95
    assert "Seen before" in run.out
    again = mmreg("task=update load=all data.path=all.csv", "again")
    assert "perplexity" not in again.metrics
    assert "has seen all these documents" in again.out
