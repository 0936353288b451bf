import shutil
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy import stats

from mmreg import load
from mmreg.app.datasets.documents import DocumentDataset
from mmreg.app.scores import SCORES, Score
from mmreg.app.studies.comparison.n_components import Choice
from mmreg.app.studies.comparison.verdicts import Change
from mmreg.app.terminal import number
from mmreg.evaluation.comparison import Gap
from mmreg.evaluation.selection import CRITERIA, recommend_n_components

PAIR = "-m model.n_components=3 model.n_sweeps=30 data.path=reviews.csv 'regularizer=[],[word]'"


@pytest.fixture
def no_drawing(monkeypatch):
    """Saving a picture takes longer than a short fit."""
    monkeypatch.setattr("mmreg.app.report.pictures.save", lambda figure, path: path.touch())


def test_each_job_is_paired_with_its_own_baseline(mmreg):
    run = mmreg(f"{PAIR} model=slda model.response_variance=1,4 evaluation.folds=2")
    rows = run.table("comparison").query("metric == 'mse'").set_index(["setting", "regularizers"])
    for setting in ("response_variance=1", "response_variance=4"):
        row = rows.loc[[(setting, "word")]].query(f"against == '{setting} none'").iloc[0]
        plain = rows.loc[[(setting, "none")]].iloc[0]
        assert row["baseline_job"] == plain["job"]
        after, before = (pd.read_csv(f"out/{each['job']}/folds.csv")["mse"] for each in (row, plain))
        margin = stats.t.ppf(0.975, 1) * (after - before).std() * np.sqrt(1 / 2 + 1)
        expected = (after - before).mean() + np.array([0, -margin, margin])
        assert row[["difference", "lower", "upper"]].tolist() == pytest.approx(expected)
        assert f"{row['difference']:+#.3g}" in run.out
    expected = load(f"out/{plain['job']}/model.npz").compare_topics(load(f"out/{row['job']}/model.npz"))
    changes = run.table("topic_changes").query(f"job == {row['job']}")
    assert changes["similarity"].tolist() == pytest.approx(expected["similarity"].tolist())
    assert imread("out/comparison.png").std() > 0
    assert "cover how the folds differ" in run.out


@pytest.mark.parametrize(
    ("metric", "difference", "chance", "has_seeds", "expected"),
    [
        ("mse", -1, 0.01, True, "better"),
        ("mse", 1, 0.01, True, "worse"),
        ("auc", 1, 0.01, True, "better"),
        ("auc", 1, 0.06, True, "unclear"),
        ("auc", 1, 0.01, False, "needs seeds"),
    ],
)
def test_a_verdict_knows_which_way_is_better(metric, difference, chance, has_seeds, expected):
    assert Change(metric, None, None, Gap(difference, covers_sampler=has_seeds), chance).verdict == expected


def test_one_fold_pairs_the_documents_and_copies_count_once(mmreg, reviews):
    pd.concat([reviews[["text", "label"]]] * 3).to_csv("thrice.csv", index=False)
    run = mmreg(f"{PAIR.replace('reviews.csv', 'thrice.csv')} model=slda model.response_variance=1")
    losses = []
    for job in (1, 0):
        documents = pd.read_csv(f"out/{job}/documents.csv")
        losses.append((documents["held_out_prediction"] - documents["target"]) ** 2)
    by_text = (losses[0] - losses[1]).dropna().groupby(np.tile(reviews["text"], 3)[losses[0].notna()]).mean()
    [row] = run.table("comparison").query("metric == 'mse' and regularizers == 'word'").to_dict("records")
    assert row["difference"] == pytest.approx(by_text.mean(), rel=0.05)
    assert row["upper"] - row["difference"] == pytest.approx(
        stats.t.ppf(0.975, len(by_text) - 1) * by_text.sem(), rel=0.1
    )
    assert row["covers"] == "held-out data"
    assert row["verdict"] in ("unclear", "needs seeds")
    assert pd.read_csv("out/0/batches.csv").dtypes.map(pd.api.types.is_numeric_dtype).all()

    conclusion = Path("out/conclusion.md").read_text("utf-8")
    for text in (run.out.partition("Comparison of")[2], conclusion):
        assert f"{row['difference']:+#.3g} (95% interval {row['lower']:+#.3g} to {row['upper']:+#.3g})" in text
        assert "but not the luck of the sampler" in text
        assert f"ridge on tf-idf {number(pd.read_csv('out/0/folds.csv')['ridge_mse'].item())}" in text
        assert "word_entropy" in text
    assert "(1/report.html)" in conclusion


@pytest.mark.parametrize(
    "line",
    [
        "data.path=reviews.csv model=slda model.response_variance=1",
        "data.path=reviews.csv model=slda data.target=product",
        "data.path=two.csv model=slda data.target=named",
        "data.path=two.csv model=slda data.target=label",
        "model=sparse_mmsb",
    ],
)
def test_every_compared_score_is_paired_by_the_measure_that_the_fold_reports(mmreg, reviews, monkeypatch, line):
    is_good = reviews["label"] > 3
    reviews.assign(label=1 + 4 * is_good, named=np.where(is_good, "good", "bad")).to_csv("two.csv", index=False)

    def of_all_rows(rescoring):
        return pd.DataFrame([rescoring.score(np.ones(len(rescoring.units), bool))])

    monkeypatch.setattr("mmreg.app.tasks.folds.scores_without_batches", of_all_rows)
    mmreg(f"-m {line} model.n_components=3 model.n_sweeps=10")
    folds = pd.read_csv("out/0/folds.csv")
    compared = [name for name in folds if name in SCORES and SCORES[name].better]
    pd.testing.assert_frame_equal(pd.read_csv("out/0/batches.csv")[compared], folds[compared], rtol=1e-6)


@pytest.mark.usefixtures("no_drawing")
def test_perplexity_is_not_compared_between_vocabularies(mmreg):
    run = mmreg("-m model.n_components=3 model.n_sweeps=10 data.path=reviews.csv tokenizer.min_df=1,20")
    assert run.table("comparison").query("metric == 'perplexity'")["difference"].isna().all()
    assert "Perplexity also needs the same words" in run.out
    conclusion = Path("out/conclusion.md").read_text()
    assert "is level with" not in conclusion
    assert "[Job 1: tokenizer.min_df=20]" in conclusion


@pytest.mark.usefixtures("no_drawing")
def test_one_seed_gets_no_verdict_and_a_failed_job_is_named(mmreg):
    run = mmreg(f"{PAIR} ++regularizer.word.variance=0.5,0.2,-1", status=1)
    rows = run.table("comparison").query("metric == 'perplexity' and (against == 'none' or regularizers == 'none')")
    assert rows["regularizers"].tolist() == ["none", "word(variance=0.5)", "word(variance=0.2)"]
    assert rows["difference"].tolist()[1:] == pytest.approx(rows["value"][1:] - rows["value"].iloc[0])
    assert not run.table("comparison")["verdict"].isin(["better", "worse"]).any()
    assert "add model.random_state=0,1,2" in run.out
    [remark] = [line for line in run.out.splitlines() if "is left out" in line]
    assert "Job 5" in remark
    assert "variance=-1" in remark


@pytest.mark.usefixtures("no_drawing")
def test_a_second_multirun_in_the_folder_stands_alone(mmreg):
    line = "-m model.n_components=3 model.n_sweeps=30 data.path=reviews.csv"
    mmreg(f"{line} 'regularizer=[word],[doc],[]'")
    assert Path("out/comparison.png").exists()
    run = mmreg(f"{line} regularizer=word,doc evaluation.folds=0")
    assert set(run.table("comparison")["job"]) == {0, 1}
    assert not Path("out/comparison.png").exists()
    assert "Add [] to the regularizers" in run.out


@pytest.mark.usefixtures("no_drawing")
def test_a_new_score_needs_only_its_value_and_its_entry(mmreg, monkeypatch):
    score = DocumentDataset.score

    def score_with_surprise(*arguments):
        fold = score(*arguments)
        fold.metrics["surprise"] = np.log(fold.metrics["perplexity"])
        return fold

    monkeypatch.setattr(DocumentDataset, "score", score_with_surprise)
    monkeypatch.setitem(SCORES, "surprise", Score("surprise", "Mean surprise", "In nats.", "lower", is_held_out=True))
    run = mmreg(PAIR)
    fits, _, comparison = run.out.partition("Comparison of")
    assert "Mean surprise" in fits
    assert "Mean surprise<small>In nats." in Path("out/0/report.html").read_text("utf-8")
    assert "Mean surprise (lower is better)" in comparison
    values = run.table("comparison").pivot_table(index="job", columns="metric", values="value")
    assert values["surprise"].tolist() == pytest.approx(np.log(values["perplexity"]).tolist())


def test_the_choice_of_k_and_the_verdicts_agree_on_what_is_better():
    for name, criterion in CRITERIA.items():
        assert SCORES[name].better == ("lower" if criterion.lower_is_better else "higher")


def test_users_text_stays_text(mmreg):
    odd = "$^^$ [bold].csv"
    shutil.copy("reviews.csv", odd)
    run = mmreg(PAIR.replace("reviews.csv", f"'reviews.csv,{odd}'"))
    assert odd in run.out.partition("Comparison of")[2]
    assert Path("out/comparison.png").exists()  # as mathtext, the label wouldn't parse
    assert "[bold]" not in Path("out/conclusion.md").read_text("utf-8")


@pytest.mark.usefixtures("no_drawing")
def test_graphs_are_compared(mmreg):
    run = mmreg(
        "-m model=sparse_mmsb model.n_components=2 model.n_sweeps=30 'regularizer=[],[node]' evaluation.folds=2"
    )
    rows = run.table("comparison").query("regularizers == 'node'").set_index("metric")
    before, after = (pd.read_csv(f"out/{job}/folds.csv")["auc"] for job in (0, 1))
    assert rows.loc["auc", "difference"] == pytest.approx((after - before).mean())
    assert rows.loc["auc", "lower"] <= rows.loc["auc", "difference"] <= rows.loc["auc", "upper"]
    assert {"nmi", "node_entropy"} <= set(rows.index)
    assert sorted(run.table("topic_changes")["other_role"]) == [0, 1]


@pytest.mark.pictures
def test_the_comparisons_run_has_its_verdicts_and_files(mmreg):
    run = mmreg(f"{PAIR} evaluation.folds=2 tracking.enabled=true")
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{Path('mlflow.db').absolute()}")
    fits, [summary] = (client.search_runs(["1"], f"tags.{tag} = 'out'") for tag in ("sweep", "comparison_of"))
    assert (len(fits), summary.info.run_name, summary.data.params) == (2, "comparison of out", {})
    description = summary.data.tags["mlflow.note.content"]
    opening = run.out.partition("Comparison of")[2].splitlines()[1]
    assert description.startswith(f"**{opening}**")
    assert description.partition("- [Job")[0] == Path("out/conclusion.md").read_text("utf-8").partition("- [Job")[0]
    assert all(f"(#/experiments/1/runs/{fit.info.run_id})" in description for fit in fits)
    assert summary.info.status == "FINISHED"
    logged = {artifact.path for artifact in client.list_artifacts(summary.info.run_id)}
    pictures = [f"comparison.{ending}" for ending in ("png", "svg", "pdf")]
    assert logged == {"conclusion.md", "comparison.csv", "topic_changes.csv", *pictures}


@pytest.mark.usefixtures("no_drawing")
def test_a_dead_server_costs_no_result(mmreg, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        run = mmreg(f"{PAIR} evaluation.folds=0 tracking.uri=http://127.0.0.1:{reserved.getsockname()[1]}")
    assert "isn't tracked" in run.out.partition("Comparison of")[2]
    assert run.table("comparison")["difference"].notna().any()


@pytest.fixture
def planted():
    """Documents drawn from four topics with 15 words each."""
    random = np.random.default_rng(0)
    words = np.array([[f"{stem}{letter}" for letter in "abcdefghijklmno"] for stem in ("ka", "lo", "mi", "ru")])
    topics = [random.choice(4, 40, p=shares) for shares in random.dirichlet([0.3] * 4, 300)]
    texts = [" ".join(words[each, random.integers(15, size=40)]) for each in topics]
    pd.DataFrame({"text": texts}).to_csv("planted.csv", index=False)
    return "-m data.path=planted.csv model.n_sweeps=100"


def test_the_planted_number_of_topics_is_recommended(mmreg, planted):
    run = mmreg(f"{planted} model.n_components=8,3,4,5 model.n_chains=2")
    table = run.table("n_components").set_index("n_components")
    assert table.index.tolist() == [3, 4, 5, 8]
    assert table.index[table["recommended"]].tolist() == [4]
    assert table["stability"][4] > 0.95 > table["stability"][8]
    assert table["stability"][8] == pytest.approx(pd.read_csv("out/0/topics.csv")["stability"].mean())
    assert "Recommended: 4 topics. 4 is the smallest number of topics whose held-out perplexity" in run.out
    assert ("criteria disagree" in run.out) == (table["picked_by"].count() > 1)
    assert imread("out/n_components.png").std() > 0


@pytest.mark.usefixtures("no_drawing")
def test_mse_decides_and_missing_stability_is_said(mmreg):
    run = mmreg(
        "-m data.path=reviews.csv model=slda model.n_sweeps=30 model.response_variance=1 model.n_components=1,6"
    )
    assert sorted(" ".join(run.table("n_components")["picked_by"].dropna()).split()) == ["mse", "npmi", "perplexity"]
    assert "Recommended: 6 topics. 6 is the smallest number of topics whose held-out MSE" in run.out
    assert "Set model.n_chains=2" in run.out


@pytest.mark.parametrize(
    ("npmi", "expected"),
    [([0.1, 0.2], "disagree: MSE 5, coherence 40."), ([0.2, 0.1], "agree: MSE 5, coherence 5.")],
)
def test_disagreement_is_said_plainly(npmi, expected):
    scores = pd.DataFrame({"n_components": [5, 40], "mse": [1.0, 2.0], "npmi": npmi})
    assert Choice("", scores, recommend_n_components(scores)).agreement() == f"The criteria {expected}"


@pytest.mark.usefixtures("no_drawing")
def test_a_bug_in_one_job_is_shown_and_the_others_are_compared(mmreg, monkeypatch):
    fit = DocumentDataset.fit

    def fit_unless_doc(dataset, model, *rest, **controls):
        if any(regularizer.name == "doc" for regularizer in model.regularizers):
            raise ZeroDivisionError("a bug")
        return fit(dataset, model, *rest, **controls)

    monkeypatch.setattr(DocumentDataset, "fit", fit_unless_doc)
    run = mmreg(f"{PAIR.replace('[],', '[doc],[],')} evaluation.folds=0", status=1)
    assert "Traceback" in run.err
    assert "failed and is left out: a bug" in run.out
    assert set(run.table("comparison")["job"]) == {1, 2}


@pytest.mark.parametrize("line", ["task=explain,rename", "task=${nothing}", "tracking.uri=${nothing}"])
def test_a_multirun_with_nothing_to_compare_still_fails(mmreg, line):
    run = mmreg(f"-m {line}", status=1)
    assert run.err.startswith("Error: ")
    assert "Traceback" not in run.err


def test_a_comparison_that_cannot_be_written_fails(mmreg):
    Path("out/comparison.csv").mkdir(parents=True)
    assert "comparison.csv" in mmreg(f"{PAIR} evaluation.folds=0", status=1).err
