"""No planted secret appears in any byte of any output where it isn't allowed.

Every file that a run leaves is searched, so a new output counts as shared until it is listed in LOCAL.
"""

import io
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mmreg.app.mlflow_store import open_store
from mmreg.app.rarities import SmallGroups
from mmreg.data.corpus import Corpus
from mmreg.estimator.recipe import Recipe
from mmreg.estimator.storage import load

TINY = "data.path=secrets.csv model.n_components=5 model.n_sweeps=6"
CHOSEN = "data.where='site == Xanadu'"
TRACKED = "tracking.enabled=true"
PRIVATE = "report.texts=false"

NEVER = ["hivpositive", "hiv_status", "leftoutid", "leftoutword"]
"""A column that nobody names, and the rows that data.where leaves out."""
OF_DOCUMENTS = ["patientid", "as it is for me", "Xanadu", "Zorblatt"]
"""The ids, a part of each text, the filter's value, and a surname that one text repeats."""
OF_FEW = ["Quigley", "Lonelyville"]
"""A word and a group of three documents or fewer. A model that has learnt from them needs them."""
LOCAL = {
    *("documents.csv", "predictions.csv", "to_code.csv", "unfit.csv", "topic_words.csv", "topic_changes.csv"),
    *("config.yaml", "multirun.yaml", "0.json", "1.json"),
}


@pytest.fixture(autouse=True)
def secrets(reviews):
    table = reviews.assign(id="patientid" + reviews.index.astype(str), site="Xanadu", town="Leeds", code=None)
    table["hiv_status"] = np.where(table.index % 3, "negative", "hivpositive")
    table["text"] += " as it is for me"
    table["cites"] = table["id"].shift(fill_value="")
    table.loc[::2, "town"] = "York"
    table.loc[::4, "code"] = table["product"]
    table.loc[1, ["town", "text"]] = ["Lonelyville", table["text"][1] + " Zorblatt" * 300]
    table.loc[5:7, "text"] += " Quigley" * 60
    table.loc[100:159, "text"] = table["text"][100]  # so many copies get a warning that names one
    left_out = table.tail(20).assign(site="elsewhere", id="leftoutid" + table["id"].tail(20), text="leftoutword " * 9)
    pd.concat([left_out, table]).to_csv("secrets.csv", index=False)
    Path("reviews.csv").unlink()


def unpacked(content):
    """The bytes, those of any archive's members, and each without the zeros that pad NumPy's strings."""
    if not content.startswith(b"PK"):
        return content.replace(b"\0", b"").lower()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b"\n".join(unpacked(archive.read(name)) for name in archive.namelist())


def found(secrets, among=lambda path: True):
    outputs = [path for path in Path().rglob("*") if path.is_file() and path.name != "secrets.csv" and among(path)]
    assert outputs
    contents = {str(path): unpacked(path.read_bytes()) for path in outputs}
    return {(path, each) for path, content in contents.items() for each in secrets if each.lower().encode() in content}


def is_shared(path):
    return "mlruns" in path.parts or path.name not in LOCAL


def assert_private():
    assert not found(NEVER)
    assert not found(OF_DOCUMENTS, is_shared)
    assert not found(OF_FEW, lambda path: is_shared(path) and path.name != "model.npz")


def test_by_default_only_what_the_user_named_is_written(mmreg):
    mmreg(f"{TINY} {CHOSEN} data.by=town regularizer=neighbors")
    mmreg(f"task=predict load=out data.path=secrets.csv {CHOSEN}", "scored")
    assert not found(NEVER)
    assert not found(["patientid"], lambda path: path.name == "model.npz")
    # The search can find each of the secrets that the other tests look for.
    on_page = found(OF_DOCUMENTS + OF_FEW, lambda path: path.name == "report.html")
    assert {secret for _, secret in on_page} == {*OF_DOCUMENTS, *OF_FEW}
    assert found(["Zorblatt"], lambda path: path.name == "model.npz")


def test_one_choice_holds_over_tasks_and_ways_of_loading(mmreg):
    analysis = "data.by=town data.formula=town regularizer=labels regularizer.labels.column=code"
    first = mmreg(f"{TINY} {CHOSEN} {analysis} 'tokenizer.extra_stop_words=[Lonelyville]' {PRIVATE} {TRACKED}")
    assert set(first.table("shares")["group"]) == {"Leeds", "York"}
    assert found(["as it is for me"], lambda path: path.name == "to_code.csv")
    Path("copies").mkdir()
    shutil.copy("out/model.npz", "copies")
    run = "runs:/" + first.out.partition("runs:/")[2][:32]
    data = f"data.path=secrets.csv {CHOSEN}"
    mmreg(f"task=update load={run} {data} evaluation.folds=0 {TRACKED}", "updated")
    mmreg(f"task=edit load=copies/model.npz {data} 'edits=[{{ban: [quigley]}}]'", "edited")
    mmreg("task=update load=edited data.path=secrets.csv evaluation.folds=0", "updated_again")
    mmreg(f"task=predict load={run} {data} data.by=town {TRACKED}", "scored")
    mmreg("task=rename load=out 'names={0: first}'", None)
    assert_private()


def test_a_tracked_run_from_before_models_had_recipes_keeps_its_choice(mmreg, empty_store):
    mmreg(f"{TINY} {CHOSEN} evaluation.folds=0 {PRIVATE}")
    load("out/model.npz").set_recipe(Recipe()).save("out/model.npz")
    shutil.copy(empty_store, "mlflow.db")
    store = open_store("sqlite:///mlflow.db")
    run = store.create_run(store.create_experiment("earlier")).info.run_id
    for name in "model.npz", "config.yaml":
        store.log_artifact(run, f"out/{name}")
    mmreg(f"task=update load=runs:/{run} data.path=secrets.csv {CHOSEN} evaluation.folds=0", "updated")
    assert not found(OF_DOCUMENTS + OF_FEW, lambda path: path == Path("updated/report.html"))


def test_links_need_no_ids_in_the_model(mmreg):
    mmreg(f"{TINY} {CHOSEN} regularizer=neighbors data.links=cites evaluation.folds=0 {PRIVATE}")
    mmreg(f"task=predict load=out data.path=secrets.csv {CHOSEN}", "scored")
    assert_private()


def test_a_multirun_shares_no_filter(mmreg):
    filters = "data.where=\"'site == Xanadu','site == Xanadu and town != Lonelyville'\""
    mmreg(f"-m {TINY} {filters} {PRIVATE} {TRACKED}")
    assert_private()


@pytest.mark.pictures
def test_pictures_and_the_classes_of_a_target_have_no_small_group(mmreg, monkeypatch):
    monkeypatch.setattr("mmreg.app.report.pictures.PICTURE_FORMATS", ["svg"])
    mmreg(f"{TINY} {CHOSEN} data.by=town model=slda data.target=town data.cross_fit=2 {PRIVATE}")
    assert "York" in Path("out/shares.svg").read_text()
    assert_private()


def test_withholding_changes_no_topic(mmreg, monkeypatch):
    monkeypatch.setattr("mmreg.topics.naming.phrases.FEWEST_WRITERS", 10**6)  # so the names fall back on words
    shown, withheld = (mmreg(f"{TINY} report.texts={each}", each) for each in ("true", "false"))
    assert shown.metrics == withheld.metrics
    models = [load(run.folder / "model.npz") for run in (shown, withheld)]
    np.testing.assert_array_equal(*(model.components_ for model in models))
    assert ["quigley" in " ".join(model.topic_names_) for model in models] == [True, False]


def test_a_group_is_small_by_its_documents_and_in_its_own_column():
    columns = pd.DataFrame({"town": ["Ely"] * 6 + ["York"] * 5, "birthplace": ["York"] * 6 + ["Ely"] * 5})
    passages = Corpus(list("abcdefghijk"), [""] * 11, columns=columns, row_numbers=[1] * 6 + [2, 3, 4, 5, 6])
    groups = SmallGroups({"data": {"by": ["town", "birthplace"], "formula": None}, "model": {}})
    groups.collect(passages)
    shares = pd.DataFrame({"column": ["town"] * 2 + ["birthplace"] * 2, "group": ["Ely", "York"] * 2, "size": 6})
    kept = groups.left_out_of({"shares": shares})["shares"]
    assert kept[["column", "group"]].to_numpy().tolist() == [["town", "York"], ["birthplace", "Ely"]]


def test_a_curve_has_no_point_in_a_small_period_or_among_the_outermost_documents():
    dates = [f"2024-{month:02}-{day:02}" for month in (1, 2, 4) for day in range(1, 11)] + ["2024-03-17", "2024-05-23"]
    corpus = Corpus(dates, [""] * len(dates), columns=pd.DataFrame({"day": dates}))
    groups = SmallGroups({"data": {"by": ["day"], "formula": None, "period": "month"}, "model": {}})
    groups.collect(corpus)
    sizes = pd.Series(dates).str[:7].value_counts()
    shares = pd.DataFrame({"column": "day", "group": sizes.index, "size": sizes.to_numpy()})
    trends = pd.DataFrame({"column": "day", "value": sorted(dates)})
    kept = groups.left_out_of({"shares": shares, "trends": trends})["trends"]
    assert kept["value"].tolist() == dates[4:27]
