"""neighbors, labels and many classes on the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from regularizers.planted import NAMES, few_of, planted
from scipy import stats

from mmreg import load
from mmreg.app.pyfunc import _load_pyfunc

DATA = planted()
NEW = planted(40, seed=1)
LINE = "model.n_components=4 model.n_sweeps=40 data.path=answers.csv"


@pytest.fixture(autouse=True)
def answers():
    columns = {"id": [f"a{row}" for row in range(400)], "text": DATA.texts, "label": NAMES[DATA.classes]}
    pd.DataFrame(columns | {"target": few_of(DATA.classes, 5)}).to_csv("answers.csv", index=False)
    pd.DataFrame({"text": NEW.texts}).to_csv("new.csv", index=False)
    np.save("vectors.npy", DATA.vectors)
    np.save("new.npy", NEW.vectors)
    Path("cites.tsv").write_text(
        "".join(f"a{one}\ta{other}\n" for one, other in zip(*DATA.links.nonzero(), strict=True))
    )


@pytest.mark.parametrize("source", ["data.embeddings=vectors.npy", "data.links=cites.tsv"])
def test_neighbors_read_their_files(mmreg, source):
    run = mmreg(f"{LINE} regularizer=neighbors {source} 'data.where=id != a0'")
    assert run.metrics["nmi"] > 0.9
    assert "perplexity" in run.metrics


def test_a_few_codes_give_every_document_a_class(mmreg):
    coding = "'regularizer=[labels,neighbors]' regularizer.labels.column=target data.embeddings=vectors.npy"
    run = mmreg(f"{LINE} {coding} evaluation.folds=2")
    documents = run.table("documents")
    assert np.mean(documents["class"] == documents["target"]) > 0.95
    np.testing.assert_allclose(documents.filter(like="class: ").max(axis=1), documents["class_probability"])
    assert run.table("classes")[["coded", "documents"]].sum().tolist() == [20, 400]
    assert run.table("folds")["labels_held_out"].sum() == 20
    assert run.metrics["label_accuracy"] > 0.8
    assert documents.set_index("id").loc[run.table("to_code")["id"], "coded"].isna().all()
    assert "Worth coding next" in Path("out/report.html").read_text("utf-8")

    predicted = mmreg("task=predict load=out data.path=new.csv data.embeddings=new.npy batch_size=7", "new")
    expected = load("out/model.npz").predict_label_proba(NEW.texts, embeddings=NEW.vectors)
    np.testing.assert_allclose(predicted.table("predictions").filter(like="class: "), expected)
    logged = _load_pyfunc("out/model.npz").predict(pd.DataFrame({"text": NEW.texts, "embeddings": list(NEW.vectors)}))
    assert logged["class"].tolist() == expected.idxmax(axis=1).tolist()


def test_labels_that_the_model_saw_earn_no_nmi(mmreg):
    assert "nmi" not in mmreg(f"{LINE} regularizer=labels data.labels=label evaluation.folds=0").metrics


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("regularizer=neighbors data.embeddings=new.npy", "data.embeddings has only 40 rows"),
        ("regularizer=neighbors data.embeddings=holes.npy", "row 399 (counting from 0) has a NaN"),
        ("regularizer=neighbors data.links=stray.tsv", "no document has, such as b7"),
        ("regularizer=neighbors regularizer.neighbors.encoder=nowhere", "is no folder"),
        ("regularizer=labels regularizer.labels.column=code", "'code'"),
        ("regularizer=labels regularizer.labels.column=id", "more each have only one example"),
        ("regularizer=labels regularizer.labels.column=target data.labels=label", "Set one"),
    ],
)
def test_a_mistake_is_named_before_any_sampling(mmreg, monkeypatch, settings, message):
    np.save("holes.npy", np.vstack([DATA.vectors[:-1], np.full(12, np.nan)]))
    Path("stray.tsv").write_text("a1\ta2\na1\tb7\n")
    monkeypatch.setattr("mmreg.engine.chain.Chain.step", pytest.fail)
    assert message in mmreg(f"{LINE} {settings}", status=1).err


@pytest.mark.parametrize("model", ["slda", "words_and_topics"])
def test_each_of_many_classes_has_a_probability(mmreg, model):
    run = mmreg(f"{LINE} model={model}")
    assert run.metrics["majority_accuracy"] < 0.4 < 0.8 < run.metrics["accuracy"]  # of 80 documents, so ± 0.04
    assert run.metrics.keys() >= {"macro_f1", "log_loss", "logistic_accuracy"}
    assert "mse" not in run.metrics
    assert "Predicted against true" in Path("out/report.html").read_text("utf-8")
    predicted = mmreg("task=predict load=out data.path=new.csv", "new").table("predictions")
    chances = predicted[[f"probability: {name}" for name in NAMES]]
    np.testing.assert_allclose(chances, load("out/model.npz").predict_proba(NEW.texts))


def test_seeds_are_pooled_into_a_verdict(mmreg):
    jobs = "'regularizer=[],[neighbors]' data.embeddings=vectors.npy model.random_state=0,1,2 evaluation.folds=0"
    run = mmreg(f"-m {LINE} {jobs}")
    rows = run.table("comparison").query("metric == 'nmi'")
    plain, near = (rows.query(f"seeds == 1 and regularizers == '{name}'")["value"] for name in ("none", "neighbors"))
    [pooled] = rows.query("seeds == 3 and against == 'none'").to_dict("records")
    assert [pooled["lower"], pooled["upper"]] == pytest.approx(stats.ttest_rel(near, plain).confidence_interval())
    assert pooled["verdict"] == "better"
    assert "Against none, neighbors is better in" in run.out
