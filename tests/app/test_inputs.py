"""Plugins' inputs and data.metadata on the command line. Each document's vector pulls it hard to a topic of its own."""

import json
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from plugins.outsiders import Reader
from scipy import sparse
from scipy.io import mmwrite

from mmreg.app.tasks.checkpoints import Checkpoint
from mmreg.estimator import description

WANTED = np.random.default_rng(0).integers(4, size=200)
PULLS = 30.0 * np.eye(4)[WANTED]
PULLED = "regularizer=pull model.n_inference_sweeps=20"
COLUMNS = "data.pulls=[a,b,c,d]"


@pytest.fixture(autouse=True)
def outsiders(monkeypatch, workplace):
    added = EntryPoint("outsiders", "plugins.outsiders", "mmreg")
    monkeypatch.setattr("mmreg.estimator.registry.entry_points", lambda group: [*entry_points(group=group), added])
    description._registry.cache_clear()
    np.save("pulls.npy", PULLS)
    yield
    description._registry.cache_clear()


def test_rows_stay_aligned_through_where_folds_threads_and_batches(fit, mmreg, reviews):
    reviews.assign(label=WANTED).to_csv("reviews.csv", index=False)
    chosen = (reviews["product"] != "watch").to_numpy()
    where = "'data.where=product != watch' data.pulls=pulls.npy"
    run = fit(f"model=slda model.response_variance=0.1 {PULLED} {where} evaluation.folds=3 model.n_jobs=2")
    documents = run.table("documents")
    assert_array_equal(documents["topic"], WANTED[chosen])
    errors = (documents["held_out_prediction"] - WANTED[chosen]).abs()
    assert errors.max() < 1, "the prior draws a short text's prediction to the mean, but not as far as the next value"
    assert "report.html couldn't" not in run.out
    assert "pulls.npy" not in Path("out/report.html").read_text()

    new = mmreg(f"task=predict load=out data.path=reviews.csv {where} batch_size=7", "new")
    assert_array_equal(new.table("predictions")["topic"], WANTED[chosen])
    assert "prediction" in mmreg("task=explain load=out text=battery data.pulls=[0,0,0,30]", "new").out
    assert "pull needs pulls" in mmreg("task=predict load=out data.path=reviews.csv", "new", status=1).err


def test_vectors_come_from_a_column_of_lists_or_from_shuffled_metadata(fit, reviews):
    reviews.assign(pulls=PULLS.tolist()).to_json("lists.jsonl", orient="records", lines=True)
    pd.DataFrame(PULLS, reviews["id"], list("abcd")).sample(frac=1, random_state=0).to_csv("more.csv")
    for settings in ("data.path=lists.jsonl", f"data.metadata=more.csv {COLUMNS}"):
        assert_array_equal(fit(f"{PULLED} evaluation.folds=0 {settings}").table("documents")["topic"], WANTED)


def test_metadata_gives_counts_their_ids_target_and_columns(mmreg):
    mmwrite("counts.mtx", sparse.coo_array(np.random.default_rng(0).poisson(1, (200, 30))))
    table = pd.DataFrame(PULLS, columns=list("abcd")).assign(
        key=range(200, 0, -1), side=WANTED, half=np.arange(200) % 2
    )
    table.to_csv("more.csv", index=False)
    data = f"data.path=counts.mtx data.metadata=more.csv data.id=key data.target=side {COLUMNS} data.where=half=1"
    run = mmreg(f"model.n_components=4 model.n_sweeps=30 {PULLED} {data}")
    assert run.metrics["nmi"] == pytest.approx(1)
    assert run.table("documents")["id"].tolist() == list(range(199, 0, -2))
    new = mmreg(f"task=predict load=out {data} batch_size=33", "new")
    assert_array_equal(new.table("predictions")["topic"], WANTED[1::2])


def test_links_go_by_id_and_only_to_training_documents(fit, mmreg, reviews):
    ids = reviews["id"]
    pd.DataFrame({"source": ids[[0, 1, 5]].values, "target": ids[[5, 9, 199]].values}).to_csv("cites.csv", index=False)
    fit(f"regularizer=reader data.links=cites.csv data.directed=true 'data.where=id != {ids[1]}' evaluation.folds=0")
    assert np.transpose(Reader.seen[-1]["links"].nonzero()).tolist() == [[0, 4], [4, 198]]
    pd.DataFrame({"id": ["x", "y"], "text": "battery", "cites": [f"{ids[1]}; {ids[9]}", "x"]}).to_csv("new.csv")
    assert "left out" in mmreg("task=predict load=out data.path=new.csv data.links=cites", "new").out
    assert np.transpose(Reader.seen[-1]["links"].nonzero()).tolist() == [[0, 8]]


def test_nodes_get_their_rows_by_id(mmreg):
    pd.DataFrame(PULLS[:34], columns=list("abcd")).rename_axis("id").sample(frac=1, random_state=0).to_csv("nodes.csv")
    run = mmreg(
        f"model=ends model.n_components=4 model.n_sweeps=30 regularizer=node_pull data.metadata=nodes.csv {COLUMNS}"
    )
    assert_array_equal(run.table("nodes")["role"], WANTED[:34])
    assert "doesn't score links" in run.out
    assert not Path("out/blocks.csv").exists()
    assert "Who belongs where" in Path("out/report.html").read_text()


def test_a_checkpoint_is_refused_once_an_input_has_changed(fit, mmreg, monkeypatch):
    write = Checkpoint.write
    monkeypatch.setattr(Checkpoint, "write", lambda checkpoint, _: write(checkpoint, Path("kept.npz")))
    whole = fit(f"{PULLED} data.pulls=pulls.npy checkpoint_seconds=0").metrics
    monkeypatch.setattr(Checkpoint, "write", write)
    assert mmreg("task=resume load=kept.npz", "again").metrics == whole
    np.save("pulls.npy", PULLS[::-1])
    assert "has changed since the checkpoint" in mmreg("task=resume load=kept.npz", "again", status=1).err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("regularizer=pull", "set data.pulls"),
        ("regularizer=pull data.pulls=short.npy", "data.pulls has only 199 rows"),
        ("regularizer=pull data.pulls=long.npy", "data.pulls has 400 rows, but there are 200 documents"),
        ("regularizer=pull data.pulls=cites.csv", "must be a .npy file"),
        ("regularizer=pull data.pulls=product", "is not a list of numbers"),
        ("regularizer=reader data.links=cites.csv", "1 id(s) that no document has, such as nobody"),
        ("data.metadata=reviews.csv", "have a column"),
        ("data.metadata=few.csv", "no row with the id 'generated-0002'"),
    ],
)
def test_bad_inputs_are_refused(fit, settings, message):
    np.save("short.npy", PULLS[1:])
    np.save("long.npy", np.vstack([PULLS, PULLS]))
    Path("cites.csv").write_text("source,target\ngenerated-0001,nobody\n")
    Path("few.csv").write_text("id,year\ngenerated-0001,2020\n")
    assert message in fit(settings, status=1).err


def test_an_input_that_nothing_reads_is_reported(fit):
    assert "data.pulls is set, but nothing" in fit("data.pulls=pulls.npy evaluation.folds=0").out
    assert "npmi" in json.loads(Path("out/metrics.json").read_text())
