"""What users stored with each release opens, and answers as it did. make_fixtures.py wrote the releases' folders.

Another kind of CPU may round differently. The fixtures are so small that no draw is likely to turn on a rounding, so
sampled answers are compared like the others, to a tolerance far below what one different draw would move.
"""

import json
import pickle
import shutil
import sys
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from stored import questions

import mmreg

HERE = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in HERE.glob("*/models.json"))
BEFORE_CORRECTIONS = ("29476d4", "fd176d5")
"""Some answers of these releases were wrong, and aren't compared."""

pytestmark = pytest.mark.filterwarnings("ignore::mmreg.MmregWarning")


def stored_answers(kind):
    """A test's parameters for each entry of each release's file of this kind."""
    return [
        pytest.param(path.parent, name, answers, id=f"{path.parent.name}-{name}")
        for path in sorted(HERE.glob(f"*/{kind}.json"))
        for name, answers in json.loads(path.read_text()).items()
    ]


TOO_NARROW = {"effect_low", "effect_high"}
"""SLDA's intervals, which came from shares that had seen the targets."""
MODELS = stored_answers("models")
EDITABLE_MODELS = [each for each in MODELS if "carried_on" in each.values[-1]]


def assert_same(found, stored, where="answers"):
    """Today's answers may have more keys than the stored ones, such as a new setting or column."""
    if isinstance(stored, dict):
        assert stored.keys() <= found.keys(), where
        for key in stored.keys() - TOO_NARROW:
            assert_same(found[key], stored[key], f"{where}.{key}")
    elif isinstance(stored, list):
        assert len(found) == len(stored), where
        for position, item in enumerate(stored):
            assert_same(found[position], item, f"{where}[{position}]")
    elif isinstance(stored, float):
        assert found == pytest.approx(stored, rel=1e-5, abs=1e-6), where
    else:
        assert found == stored, where


def assert_same_run(found, stored, folder):
    if folder.name in BEFORE_CORRECTIONS:
        stored = without_strays(found, without_held_out(stored))
    assert_same(found, stored)


def without_held_out(run):
    """A run's stored answers, less its folds, which near-copies crossed, and its shares, which were biased."""
    held_out = {"fold", "held_out_prediction", *run.get("folds.csv", ())}
    tables = {name: table for name, table in run.items() if name not in ("folds.csv", "shares.csv")}
    for name in tables.keys() & {"documents.csv", "metrics"}:
        tables[name] = {column: cells for column, cells in tables[name].items() if column not in held_out}
    if "topics.csv" in tables:  # a new fit measures effects together with their intervals
        tables["topics.csv"] = {column: cells for column, cells in tables["topics.csv"].items() if column != "effect"}
    if "changes.csv" in tables:
        tables["changes.csv"] = without_verdicts(tables["changes.csv"])
    return tables


def without_strays(found, stored):
    """Blank the stored topics of the documents to which `assign` gives none, where every one with a word had one."""
    for name in {"documents.csv", "predictions.csv"} & stored.keys():
        if "topic" in stored[name]:
            strays = [row for row, topic in enumerate(found[name]["topic"]) if pd.isna(topic)]
            assert len(strays) <= 0.05 * len(stored[name]["topic"]) + 1
            stored = stored | {name: {column: list(cells) for column, cells in stored[name].items()}}
            for column in ("topic", "topic_name"):
                for row in strays:
                    stored[name][column][row] = found[name][column][row]
    return stored


def without_verdicts(changes):
    """An update's stored changes, but for the columns that took chance for change."""
    return {column: changes[column] for column in ("topic", "name", "size")}


def without_corrected(case, carried_on):
    """The linear model of `words_and_topics` chose its penalty on inner folds that near-copies crossed."""
    update = dict(carried_on["update"])
    update["topic_changes"] = without_verdicts(update["topic_changes"])
    if case in ("labels", "neighbors_words", "neighbors_vectors"):  # it was of tokens that the batch had steered
        del update["topic_changes"]["size"]
    if case == "words_and_topics":
        del update["predict"]
    if case == "slda_classes":  # it was calibrated on hidden documents that near-copies gave away
        carried_on = carried_on | {"ban": {key: value for key, value in carried_on["ban"].items() if key != "predict"}}
    return carried_on | {"update": update}


@pytest.fixture(params=["npz", "pickle"])
def model(request, folder, case, tmp_path):
    """The stored model, from its model file and from its pickle."""
    with ZipFile(folder / "models.zip") as models:
        path = Path(models.extract(f"{case}.{request.param}", tmp_path))
    return pickle.loads(path.read_bytes()) if request.param == "pickle" else questions.load(case, path)


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path


@pytest.mark.parametrize(("folder", "case", "stored"), MODELS)
def test_a_model_answers_as_it_did_and_again_once_saved_anew(folder, case, stored, model, tmp_path):
    assert_same(questions.ask(case, model, folder), stored["answers"])
    model.save(tmp_path / "again.npz")
    saved_anew = questions.load(case, tmp_path / "again.npz")
    assert_same(questions.ask(case, saved_anew, folder), stored["answers"], "saved anew")


@pytest.mark.parametrize(("folder", "case", "stored"), EDITABLE_MODELS)
def test_a_model_is_edited_and_updated_as_it_was(folder, case, stored, model):
    expected = stored["carried_on"]
    if folder.name in BEFORE_CORRECTIONS:
        expected = without_corrected(case, expected)
    assert_same(questions.carry_on(case, model, folder), expected)


@pytest.mark.parametrize("folder", [HERE / "29476d4"], ids=["29476d4"])
@pytest.mark.parametrize("case", ["lda", "seeds", "counts", "words_and_topics"])
def test_a_model_from_before_edits_existed_is_edited_and_updated_like_a_later_one(folder, case, model):
    """Both releases fitted these models to the same counts."""
    later = json.loads((HERE / "fd176d5" / "models.json").read_text())
    assert_same(questions.carry_on(case, model, folder), without_corrected(case, later[case]["carried_on"]))


@pytest.mark.parametrize("release", RELEASES)
def test_a_logged_model_predicts_as_it_did(release, workplace):
    folder = HERE / release
    shutil.unpack_archive(folder / "logged_model.zip", "model")
    stored = json.loads((folder / "logged_model.json").read_text())
    assert_same(questions.ask_logged_model("model", folder), stored)


@pytest.mark.parametrize(("folder", "command", "stored"), stored_answers("commands"))
def test_a_task_on_a_runs_folder_writes_what_it_did(folder, command, stored, workplace):
    questions.unpack_runs(folder, workplace)
    questions.run_command(questions.COMMANDS[command], "out")
    assert_same_run(questions.read_run(workplace / "out"), stored, folder)


@pytest.mark.parametrize(("folder", "run", "uninterrupted"), stored_answers("checkpoints"))
def test_a_checkpoint_ends_as_the_uninterrupted_run_did(folder, run, uninterrupted, workplace, monkeypatch):
    if folder.name in BEFORE_CORRECTIONS:  # they named topics by their words
        monkeypatch.setattr("mmreg.topics.model.source_of", lambda X: None)
    questions.unpack_runs(folder, workplace)
    questions.run_command(f"task=resume load={run}/checkpoint.npz")
    assert_same_run(questions.read_run(workplace / run), uninterrupted, folder)


@pytest.mark.parametrize("release", [name for name in RELEASES if (HERE / name / "runs.zip").exists()])
def test_renaming_reaches_the_model_tables_and_report_of_a_runs_folder(release, workplace):
    questions.unpack_runs(HERE / release, workplace)
    old_name, *other_names = mmreg.load("run/model.npz").topic_names_
    tables = {name: Path(f"run/{name}.csv") for name in ("topics", "documents", "shares")}
    before = {name: pd.read_csv(path) for name, path in tables.items()}
    questions.run_command("task=rename load=run 'names={0: a new name}'")
    assert mmreg.load("run/model.npz").topic_names_ == ["a new name", *other_names]
    for name, path in tables.items():
        expected = before[name].replace(old_name, "a new name")
        expected.columns = [column.replace(old_name, "a new name") for column in expected.columns]
        pd.testing.assert_frame_equal(pd.read_csv(path), expected)
    assert "a new name" in Path("run/report.html").read_text()
