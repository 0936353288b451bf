"""Codebooks and several codes to a text, through the whole command line."""

from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

ANSWERS = pd.read_csv(Path(__file__).parents[1] / "data" / "files" / "labels_multi.csv")
CODES = ["pay", "boss", "office"]
FIT = "regularizer=[labels,neighbors] model.n_components=4 model.n_sweeps=20"
BOOK = "regularizer.labels.codebook=codes.yaml"


@pytest.fixture
def files(mmreg):
    Path("codes.yaml").write_text("pay: salary\nboss: the manager\noffice: desks and parking")
    ANSWERS.to_csv("cells.csv", index=False)
    ticks = ANSWERS["code"].str.get_dummies(";").where(ANSWERS["code"].notna())
    ANSWERS[["text"]].join(ticks).to_csv("ticks.csv", index=False)
    lists = ANSWERS.assign(code=ANSWERS["code"].str.split(";"))
    lists.to_json("lists.jsonl", orient="records", lines=True)
    ANSWERS[["text"]].to_csv("uncoded.csv", index=False)


def as_sets(cells):
    return [set(cell.split(";")) - {""} for cell in cells.fillna("")]


def test_cells_of_several_codes_are_scored_and_new_texts_get_several(files, mmreg):
    run = mmreg(f"{FIT} data.path=cells.csv regularizer.labels.column=code evaluation.folds=2")
    assert run.metrics["label_f1"] > 0.95 > 0.6 > run.metrics["majority_label_f1"]
    assert run.table("folds")["labels_held_out"].sum() == ANSWERS["code"].count()
    found = as_sets(run.cells("documents")["class"])
    assert {len(codes) for codes in found} == {1, 2}
    assert as_sets(mmreg("task=predict load=out data.path=uncoded.csv", "new").cells("predictions")["class"]) == found


@pytest.mark.parametrize(
    "settings",
    [
        "data.path=ticks.csv regularizer.labels.column=[pay,boss,office]",
        f"data.path=ticks.csv {BOOK}",
        f"data.path=lists.jsonl regularizer.labels.column=code {BOOK}",
    ],
)
def test_columns_and_lists_are_read_as_cells_are(files, mmreg, settings):
    run = mmreg(f"{FIT} evaluation.folds=0 {settings}")
    assert as_sets(run.cells("documents")["coded"]) == as_sets(ANSWERS["code"])


def test_a_codebook_needs_no_coded_text_and_an_update_needs_no_file(files, mmreg):
    first = mmreg(f"{FIT} data.path=uncoded.csv {BOOK} regularizer.labels.several=true")
    Path("codes.yaml").unlink()
    updated = mmreg("task=update load=out data.path=uncoded.csv", "new")
    for run in (first, updated):
        coded = run.table("documents")[ANSWERS["code"].notna()]
        for code in CODES:
            assert roc_auc_score(ANSWERS["code"].dropna().str.contains(code), coded[f"class: {code}"]) > 0.9
