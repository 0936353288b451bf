import os
import re
import signal
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mmreg.app.terminal import ProgressBars
from mmreg.data.demo import generate_reviews
from mmreg.errors import MachineWarning, MmregWarning
from mmreg.estimator.storage import load

EDITS = """
- merge: [0, 1]
  name: =joined <b>
- split: 3
  n_parts: 3
- drop: 2
- ban: [batter*]
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture
def february():
    frame = generate_reviews(120, seed=1)
    frame.loc[0, "text"] = "<i>zebra</i> quartz violin <script"
    frame.to_csv("february.csv", index=False)


def test_a_list_of_edits_writes_a_run_that_can_be_replayed(fit, mmreg):
    fit("data.where='label >= 2' data.by=product evaluation.folds=0")
    before = contents("out")
    Path("edits.yaml").write_text(EDITS)
    edited = mmreg("task=edit load=out edits=edits.yaml", "edited")
    assert edited.table("topics").sort_values("topic")["name"].tolist()[0] == "'=joined <b>"
    assert (len(edited.table("topics")), edited.table("shares")["topic"].nunique()) == (4, 4)
    assert load("edited/model.npz").lineage_.banned_words == {"battery": None}
    page = Path("edited/report.html").read_text()
    assert "=joined &lt;b&gt;" in page
    assert str(Path.cwd()) not in page
    again = mmreg("task=edit load=out/model.npz edits=edited/config.yaml", "again")
    pd.testing.assert_frame_equal(again.table("documents"), edited.table("documents"))

    merged = mmreg("task=edit load=edited 'edits=[{merge: [1, 3]}]'", "merged")
    shares = load("edited/model.npz").doc_topics_
    np.testing.assert_allclose(
        load(merged.folder / "model.npz").doc_topics_[:, 1], shares[:, [1, 3]].sum(axis=1), atol=1e-6
    )
    for line, folder, message in [
        ("'edits=[{drop: 0}]'", "out", "holds the model that this run starts from"),
        ("'edits=[{drop: 0}, {split: 0}]'", "bad", "Edit 2 (split): The topic 0 has been dropped"),
        ("'edits=[{drop: [0, 1]}, {drop: [2, 3]}]'", "bad", "drop every topic"),
        ("'edits=[{merge: [0, 1], nmae: x}]'", "bad", "unknown key 'nmae'"),
        ("'edits=[{drop: 0}]' data.where=null", "bad", "There are 200 documents"),
        ("'edits=[{drop: 0}]' model.alpha=1", "bad", "keeps its settings"),
        ("", "bad", "Set edits"),
    ]:
        assert message in mmreg(f"task=edit load=out {line}", folder, status=1).err
    assert contents("out") == before


def test_an_edited_model_keeps_the_warnings_that_are_about_its_fit(fit, mmreg, monkeypatch):
    def start_fit(bars, title):
        warnings.warn("No encoder is in '/home/my name/models'.", MmregWarning, stacklevel=1)
        warnings.warn("It ran on one thread.", MachineWarning, stacklevel=1)
        return lambda progress: None

    with monkeypatch.context() as patch:
        patch.setattr(ProgressBars, "start_fit", start_fit)
        fit("evaluation.folds=0")
    for parent, child in ("out", "once"), ("once", "twice"):
        mmreg(f"task=edit load={parent} 'edits=[{{merge: [0, 1]}}]'", child)
        page = Path(child, "report.html").read_text()
        assert "From the fit before the edits: No encoder is in &#39;models&#39;." in page
        assert "one thread" not in page
    mmreg("task=edit load=out 'edits=[{merge: [0, 1]}]' report.texts=false", "private")
    assert ["may quote the data" in each for each in load("private/model.npz").recipe_.cautions] == [True]


@pytest.mark.usefixtures("february")
def test_an_update_says_what_changed_and_is_linked_to_its_parent(fit, mmreg):
    import mlflow

    fit("tracking.enabled=true evaluation.folds=0 data.keep=product")
    mmreg("task=rename load=out 'names={0: first}'")
    os.remove("reviews.csv")
    later = mmreg("task=update load=out data.path=february.csv n_new_components=1 tracking.enabled=true", "later")
    changes = later.table("changes").set_index("topic")
    assert (changes.loc[0, "name"], changes.loc[4, "change"]) == ("first", "new")
    assert "zebra" in later.table("unfit")["text"][0]
    assert "product" in later.table("documents")
    assert later.metrics["perplexity"] > 1
    assert "What changed" in later.out
    n_documents = later.table("topics").set_index("topic").loc[4, "documents"]
    assert f" {n_documents} (" in later.out.partition("What changed")[2]
    page = Path("later/report.html").read_text()
    assert re.search(rf"This update added 1 \w+: .*, with {n_documents} document", page)
    assert "&lt;i&gt;zebra" in page
    assert "<i>zebra" not in page
    child, parent = mlflow.MlflowClient(f"sqlite:///{Path.cwd()}/mlflow.db").search_runs(["1"])
    assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert len(mmreg("task=predict load=later data.path=february.csv", "scored").table("predictions")) == 120


@pytest.mark.usefixtures("february")
@pytest.mark.parametrize(
    "job", ["task=update data.path=february.csv past_weight=0.5", "task=edit 'edits=[{split: 0}]'"]
)
def test_an_interrupted_run_resumes_to_the_same_result(fit, mmreg, monkeypatch, job):
    fit("evaluation.folds=0")
    mmreg(f"{job} load=out model.n_sweeps=21", "whole")
    with monkeypatch.context() as patch:
        stop = lambda now: now.sweep == 17 and os.kill(os.getpid(), signal.SIGTERM)  # noqa: E731
        patch.setattr(ProgressBars, "start_fit", lambda bars, title: stop)
        mmreg(f"{job} load=out model.n_sweeps=21", "stopped", status=143)
    mmreg("task=resume load=stopped", None)
    assert len(load("stopped/model.npz").trace_["sweep"]) == 21
    for name in ("metrics.json", "documents.csv", "config.yaml"):
        assert contents("stopped")[name] == contents("whole")[name]


def test_counts_with_other_columns_are_updated_and_then_edited(mmreg):
    Path("old.txt").write_text(
        "".join(f"cat:{n + 3} dog:2 #label#:1\nship:{n + 3} sail:2 #label#:1\n" for n in range(9))
    )
    Path("new.txt").write_text("".join(f"boat:{n + 2} ship:5 #label#:1\ndog:{n + 3} #label#:1\n" for n in range(9)))
    mmreg("model.n_components=2 model.n_sweeps=30 data.path=old.txt data.format=blitzer evaluation.folds=0")
    assert mmreg("task=update load=out data.path=new.txt", "later").metrics["perplexity"] < 4
    mmreg("task=edit load=later 'edits=[{ban: sail}]'", "edited")
    model = load("edited/model.npz")
    assert model.word_topics("boat")["topic"][0] == load("out/model.npz").word_topics("ship")["topic"][0]


def test_look_ups(fit, mmreg, reviews):
    fit("evaluation.folds=0")
    model = load("out/model.npz")
    assert model.word_topics("battery")["name"][0] in mmreg("task=word_topics load=out word=batt*", None).out
    best = model.top_documents(2, 3, texts=reviews["text"])
    shown = mmreg("task=top_documents load=out topic=2 n_documents=3", None).out
    assert all(str(reviews["id"][row]) in shown for row in best["row"])
    assert best["passage"][0][:30] in shown
    assert "There is no topic" in mmreg("task=top_documents load=out topic=9", None, status=1).err


def test_passages_keep_their_columns_and_are_held_out_together(fit, mmreg, reviews):
    reviews.loc[150:, "text"] = reviews["text"][:50].str.upper().to_numpy()
    reviews.to_csv("reviews.csv", index=False)
    run = fit("data.passage_words=10 data.keep=product data.formula=label evaluation.folds=2")
    rows = run.cells("documents")
    documents = rows.groupby(rows["id"].str.partition("#")[0])
    assert len(rows) > 1.5 * len(reviews)
    assert documents["product"].first().to_dict() == dict(
        zip(reviews["id"].astype(str), reviews["product"], strict=True)
    )
    assert documents["fold"].nunique().max() == 1
    folds = documents["fold"].first()[reviews["id"].astype(str)].tolist()
    assert folds[150:] == folds[:50]
    [method] = set(run.table("effects")["method"])
    assert int(method.split()[-3]) <= 150
    scored = mmreg("task=predict load=out data.path=reviews.csv data.passage_words=10 batch_size=70", "scored")
    assert scored.cells("predictions")["id"].tolist() == rows["id"].tolist()


def test_edits_and_updates_test_effects_as_a_fit_does(fit, mmreg, february):
    fit("model=dmr data.formula=product data.by=label data.period=2 data.cross_fit=2 evaluation.folds=0")
    for line in "edit edits=[{merge:[0,1]}]", "edit edits=[{split:0}]", "update data.path=february.csv data.by=null":
        run = mmreg(f"load=out task={line}", "next")
        assert run.table("effects")["method"].str.startswith("unshrunk shares, cross-fitted in 2 folds").all()
        if "update" not in line:
            assert "cross-fitted" in run.table("shares")["method"][0]
    assert not Path("next/shares.csv").exists()
    Path("bare.csv").write_text("text\nbattery\n")
    assert "reads the column 'product'" in mmreg("task=predict load=out data.path=bare.csv", "new", status=1).err
