import sys
from pathlib import Path

import pytest

from mmreg.estimator.storage import load

SUPERVISED = "model=slda model.response_variance=0.5 evaluation.folds=0"
OWN_CODE = """
def gini(counts):
    return 1 - (counts * counts).sum() / counts.sum() ** 2

def words(text):
    return text.lower().split()
"""


def test_predictions_do_not_depend_on_the_batch(fit, mmreg, reviews):
    fitted = fit("model=slda evaluation.folds=0").table("documents")
    whole = mmreg("task=predict load=out/model.npz data.path=reviews.csv data.keep=product", "whole")
    parts = mmreg("task=predict load=out data.path=reviews.csv data.keep=product batch_size=70", "parts")
    rows = whole.table("predictions")
    assert rows.select_dtypes("number").to_numpy() == pytest.approx(
        parts.table("predictions").select_dtypes("number").to_numpy()
    )
    assert rows[["id", "product"]].equals(reviews[["id", "product"]])
    assert rows["prediction"].tolist() == pytest.approx(fitted["prediction"].tolist())
    assert (rows["lower"] < rows["upper"]).all()


def test_unseen_words_are_counted_and_an_unknown_document_gets_the_prior(fit, mmreg):
    fit()
    Path("new.csv").write_text("id,body\n007,battery zebra zebra\n008,quagga\n")
    run = mmreg("task=predict load=out data.path=new.csv data.text=body", "new")
    model = load("out/model.npz")
    rows = run.table("predictions")
    assert "Unseen tokens, skipped 3" in " ".join(run.out.split())
    prior = model.alpha_[model.topic_order_] / model.alpha_.sum()
    assert rows.filter(like="share: ").iloc[1].tolist() == pytest.approx(prior.tolist())
    assert "keeps its settings" in mmreg("task=predict load=out data.path=new.csv tokenizer.min_df=2", status=1).err


def test_new_names_reach_the_model_and_every_table(fit, mmreg):
    run = fit("data.by=product data.keep=product")
    before = run.cells("documents")
    old = load("out/model.npz").topic_names_
    mmreg(f"""task=rename load=out 'names={{0: "=sum, of", "{old[1]}": second}}'""", None)
    mmreg("task=rename load=out 'names={second: other}'", None)
    names = ["=sum, of", "other", *old[2:]]
    assert load("out/model.npz").topic_names_ == names
    after = run.cells("documents")
    for table, column in ((after, "topic_name"), (run.cells("topics"), "name"), (run.cells("shares"), "name")):
        assert table[column].tolist() == [["'=sum, of", *names[1:]][int(topic)] for topic in table["topic"]]
    assert after["share: other"].equals(before[f"share: {old[1]}"])
    assert (after.drop(columns="topic_name").to_numpy() == before.drop(columns="topic_name").to_numpy()).all()
    assert "no topic" in mmreg("task=rename load=out 'names={9: none}'", None, status=1).err


def test_explain_takes_text_as_it_is_typed(fit, mmreg):
    fit(SUPERVISED)
    text = "[sic] The battery isn't good, = ${dead} (zebra)!"
    shown = mmreg(f'task=explain load=out "text={text}"', None).out
    assert shown.strip() == str(load("out/model.npz").explain(text)).strip()


def test_own_code_is_imported_only_when_the_command_names_it(fit, mmreg):
    Path("own_code.py").write_text(OWN_CODE)
    gini = "regularizer.aggregate.statistic=own_code.gini regularizer.aggregate2.statistic=own_code.gini"
    run = fit(
        f"regularizer=[aggregate,aggregate2] {gini} regularizer.aggregate2.over=product tokenizer.split=own_code.words"
        " model.block_moves=false evaluation.folds=0"
    )
    assert {"doc_gini_mean", "product_gini_mean"} < {*run.metrics}
    del sys.modules["own_code"]
    assert "functions=[" in mmreg("task=predict load=out data.path=reviews.csv", "new", status=1).err
    assert "own_code" not in sys.modules
    scored = mmreg("task=predict load=out data.path=reviews.csv functions=[own_code.gini,own_code.words]", "new")
    assert scored.table("predictions")["tokens"].equals(run.table("documents")["tokens"])
