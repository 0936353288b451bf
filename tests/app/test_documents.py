from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn import metrics

from mmreg import LDA, DocEntropy, InputError, Tokenizer, WordEntropy
from mmreg.app.columns import matching_rows
from mmreg.app.files import as_text
from mmreg.data.corpus import Corpus
from mmreg.data.demo import generate_reviews
from mmreg.estimator.storage import load

SUPERVISED = "model=slda model.response_variance=0.5"


def test_the_main_job_beats_the_mean_and_raises_no_alarm(mmreg):
    run = mmreg("model=slda regularizer=[word,doc]")
    assert run.metrics["mse"] < run.metrics["mean_baseline_mse"] / 4
    assert 0.8 < run.metrics["coverage"] < 0.97
    assert {"perplexity", "r2", "ridge_mse", "npmi", "diversity", "word_entropy", "doc_entropy", "rhat", "ess"} < {
        *run.metrics
    }
    assert run.metrics["perplexity"] < run.metrics["unigram_perplexity"]
    assert "Warning" not in run.out
    for shown in ("made up by a program", "ridge on tf-idf", "mean reached", "kept,", "Most dropped"):
        assert shown in run.out
    assert run.table("documents")["held_out_prediction"].count() == 400
    for topic in run.table("topics").dropna(subset="effect_high").itertuples():
        assert f"{topic.effect:+z.2f} ±{topic.effect_high - topic.effect:.2f}" in run.out
    assert "Effect is the change in the target" in run.out
    best = run.table("topics").dropna(subset="effect_high").nlargest(1, "effect").iloc[0]
    interval = f"{best['effect_low']:+.2f} to {best['effect_high']:+.2f}"
    assert f"<b>{best['effect']:+.2f}</b> <small>{interval}</small>" in Path("out/report.html").read_text("utf-8")


def test_folds_are_shared_and_their_scores_follow_from_the_predictions(fit):
    run = fit(f"{SUPERVISED} evaluation.folds=3")
    rows = run.table("documents")
    folds = run.table("folds")
    errors = ((rows["target"] - rows["held_out_prediction"]) ** 2).groupby(rows["fold"]).mean()
    assert folds["mse"].tolist() == pytest.approx(errors.tolist())
    assert run.metrics["mse"] == pytest.approx(errors.mean())
    for fold, test in rows.groupby("fold"):
        guess = rows["target"].drop(test.index).mean()
        assert folds["mean_baseline_mse"][fold] == pytest.approx(((test["target"] - guess) ** 2).mean())
    short = "evaluation.folds=3 model.n_sweeps=2 model.n_inference_sweeps=2"
    assert fit(short, "same").table("documents")["fold"].equals(rows["fold"])
    assert not fit(f"{short} evaluation.seed=1", "other").table("documents")["fold"].equals(rows["fold"])


def test_held_out_targets_change_no_held_out_prediction(fit, reviews):
    before = fit(SUPERVISED).table("documents")
    reviews.loc[before["fold"].notna(), "label"] = 3
    reviews.to_csv("reviews.csv", index=False)
    after = fit(SUPERVISED).table("documents")
    assert after["held_out_prediction"].equals(before["held_out_prediction"])
    assert not after["prediction"].equals(before["prediction"])


def test_scores_match_the_python_interface(fit, reviews):
    run = fit()
    rows = run.table("documents")
    train = reviews["text"][rows["fold"].isna()]
    test = reviews["text"][rows["fold"].notna()]
    assert run.metrics["perplexity"] == pytest.approx(LDA(4, n_sweeps=30).fit(train).perplexity(test))
    assert np.array_equal(load("out/model.npz").components_, LDA(4, n_sweeps=30).fit(reviews["text"]).components_)
    assert run.metrics["nmi"] == pytest.approx(
        metrics.adjusted_mutual_info_score(rows["target"], rows["topic"]), abs=0.02
    )
    summary = Tokenizer().fit(reviews["text"]).summary_
    assert f"{summary.tokens_kept:,} kept, {summary.tokens_dropped:,} dropped" in run.out


def test_two_named_classes_get_binary_metrics(fit, mmreg, reviews):
    reviews.assign(label=np.where(reviews["label"] > 3, "good", "bad")).to_csv("reviews.csv", index=False)
    run = fit("model=slda")
    held_out = run.table("documents").dropna()
    assert run.metrics["accuracy"] == pytest.approx((held_out["target"] == held_out["held_out_prediction"]).mean())
    assert run.metrics["auc"] > 0.6
    scored = mmreg("task=predict load=out data.path=reviews.csv", "new").table("predictions")
    assert ((scored["probability: good"] > 0.5) == (scored["prediction"] == "good")).all()


def test_rows_never_shift_and_cells_stay_text(fit, reviews):
    odd = [
        ("007", "", 5, "-2.5"),
        ("007", "the and of", None, "=1+1"),
        ("=1+1", "NA", 1, "@x"),
        ("-3", "null", 2, "a\nb"),
    ]
    pd.concat([pd.DataFrame(odd, columns=reviews.columns), reviews]).to_csv("reviews.csv", index=False)
    run = fit(f"{SUPERVISED} data.keep=[product,text]")
    rows = run.cells("documents")
    assert rows["id"].tolist() == ["007", "007", "'=1+1", "-3", *reviews["id"]]
    assert rows["product"][:4].tolist() == ["-2.5", "'=1+1", "'@x", "a\nb"]
    assert rows["text"].tolist() == ["", "the and of", "NA", "null", *reviews["text"]]
    assert rows["tokens"][:2].tolist() == ["0", "0"]
    assert rows.filter(like="share: ").astype(float).sum(axis=1).tolist() == pytest.approx([1] * 204)
    assert "4 of them with no word left; 1 without a target" in run.out


@settings(derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.text("=+-@\t 1.ea("), st.floats(allow_nan=False, allow_infinity=False))
def test_no_cell_is_a_formula_and_no_number_changes(text, number):
    cell = as_text(text)
    assert cell in (text, f"'{text}")
    if cell.lstrip().startswith(tuple("=+-@")):
        assert not set(cell.strip()[1:]) & set("=@a(")
    assert as_text(repr(number)) == repr(number)


def test_a_bad_target_names_its_row(fit, reviews):
    reviews.astype(str).replace({"label": {str(reviews["label"][0]): "five"}}).to_csv("reviews.csv", index=False)
    assert "row 1 (id 'generated-0001')" in fit(SUPERVISED, status=1).err


def test_one_document_is_fitted_without_held_out_scores(fit):
    Path("reviews.csv").write_text("text\nbattery dies fast\n")
    run = fit()
    assert "no held-out scores" in run.out
    assert "perplexity" not in run.metrics
    assert len(run.table("documents")) == 1


def test_evaluation_can_be_switched_off_and_a_short_run_is_called_short(fit, mmreg):
    fit()
    run = mmreg("model.n_sweeps=6 evaluation.folds=0")
    assert not Path("out/folds.csv").exists()
    assert "perplexity" not in run.metrics
    assert run.out.count("The run was too short") == 1
    assert "still rising" in mmreg("model.n_sweeps=20 model.burn_in=0 evaluation.folds=0").out


def test_a_run_does_not_overwrite_its_input(mmreg):
    Path("reviews.csv").rename("documents.csv")
    assert "its own input" in mmreg("data.path=documents.csv", ".", status=1).err


def test_counts_are_fitted_and_new_ones_matched_by_word(mmreg):
    lines = [f"apple:{n + 1} pear:2 #label#:1" for n in range(10)] + [f"oak:{n + 1} elm:2 #label#:5" for n in range(10)]
    Path("old.review").write_text("\n".join(lines))
    Path("new.review").write_text("oak:9 zebra:4 #label#:5\napple:9 #label#:1\n")
    mmreg(f"{SUPERVISED} model.n_components=2 model.n_sweeps=30 data.path=old.review")
    run = mmreg("task=predict load=out data.path=new.review batch_size=1", "new")
    assert run.table("predictions")["prediction"].tolist() == pytest.approx([5, 1], abs=1)
    assert "Unseen tokens, skipped 4" in " ".join(run.out.split())


def test_shares_by_a_column_are_the_documents_means_but_for_the_prior(fit):
    run = fit("data.by=[product,label] data.keep=product")
    rows = run.table("documents")
    shares = run.table("shares")
    assert set(shares["column"]) == {"product", "label"}
    for row in shares[shares["column"] == "product"].itertuples():
        assert row.share == pytest.approx(rows[f"share: {row.name}"][rows["product"] == row.group].mean(), abs=0.02)


def test_seeds_come_from_the_command_line_or_a_file(fit):
    Path("seeds.yaml").write_text("power: [battery, zebra]\n")
    typed = fit("regularizer=seeds 'regularizer.seeds.components={power: [battery, zebra]}'")
    filed = fit("regularizer=seeds regularizer.seeds.components=seeds.yaml", "filed")
    assert typed.table("topics").equals(filed.table("topics"))
    assert "battery" in typed.table("topics").set_index("name")["top_words"]["power"]
    assert typed.out.count("were skipped: zebra") == 1
    assert (
        "zebra" in yaml.safe_load(Path("filed/config.yaml").read_text())["regularizer"]["seeds"]["components"]["power"]
    )


def test_a_requested_mean_gives_the_python_result_and_is_shown(mmreg, reviews):
    run = mmreg("data.path=reviews.csv regularizer=[word,doc] regularizer.doc.mean=0.5 evaluation.folds=0")
    direct = LDA(regularizers=[WordEntropy(), DocEntropy(mean=0.5)]).fit(reviews["text"])
    assert run.metrics["doc_mean"] == direct.reached_["doc"]["mean"]
    assert run.metrics["doc_variance"] != DocEntropy().variance
    assert f"{run.metrics['doc_mean']:.3f}" in run.out


SHOP = Corpus(
    list("abcd"),
    [""] * 4,
    labels=["1", "2,5", None, "10"],
    columns=pd.DataFrame(
        {"Dept name": ["Home and garden", "Tops", "", "Tops"], "day": ["2024-01-05", "2024-03-01", "", "2023-12-31"]}
    ),
)


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ("label <= 2.5", "ab"),
        ("label>2", "bd"),
        ("label != 1", "bcd"),
        ("dept name == Tops and label < 3", "b"),
        ("'Dept name' = 'Home and garden' OR id == c", "ac"),
        ("id == a or id == b and label > 5", "a"),
        ("day < 2024-02", "ad"),
        ("day == ''", "c"),
    ],
)
def test_the_row_filter(where, ids):
    assert "".join(SHOP.take(matching_rows(SHOP, where)).ids) == ids


@pytest.mark.parametrize(
    "where", ["label", "1 < label < 3", "stars < 2", "label < 2 and", "day > 3", "label < two", "exit()"]
)
def test_an_unclear_filter_is_refused(where):
    with pytest.raises(InputError, match=r"data\.where"):
        matching_rows(SHOP, where)


def test_slda_s_effects_count_a_document_s_passages_and_an_author_s_documents_as_one(mmreg):
    reviews = generate_reviews(60)
    reviews.assign(author=np.arange(60) // 2).to_csv("authors.csv", index=False)
    line = f"{SUPERVISED} model.n_components=3 model.n_sweeps=10 data.path=authors.csv data.passage_words=20"
    run = mmreg(f"{line} data.cluster_by=author evaluation.folds=0")
    model = load("out/model.npz")
    assert len(model.units_) > 60
    assert len(set(model.clusters_)) == 30
    np.testing.assert_allclose(run.table("topics")["effect_low"], model.topic_effects()["effect_low"], rtol=1e-3)
    mmreg(f"{line} evaluation.folds=0", "passages")
    assert len(set(load("passages/model.npz").clusters_)) == 60
    mmreg("task=edit load=passages 'edits=[{merge: [0, 1]}]'", "merged")
    assert len(set(load("merged/model.npz").clusters_)) == 60
