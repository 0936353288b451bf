"""A run's folder is all old or all new, what the user put there stays, and no mere display costs a fit."""

import io
import os
import random
import shlex
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmreg import load
from mmreg.app import files, run_folder
from mmreg.app.cli import main
from mmreg.app.manifest import MANIFEST
from mmreg.app.tasks.folds import Fitter

TINY = "data.path=reviews.csv model.n_components=3 model.n_sweeps=3 evaluation.folds=0"


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def test_a_second_run_into_a_busy_folder_is_refused(fit):
    fit()
    before = contents()
    with run_folder.claimed(Path("out")):
        assert "Another run is writing" in fit("model.random_state=1", status=1).err
    assert contents() == before


@pytest.mark.pictures
def test_a_new_run_removes_the_old_one_s_files_and_not_the_user_s(fit, mmreg):
    fit("data.by=product")
    Path("out/classes.csv").write_text("mine")
    mmreg("model=sparse_mmsb model.n_components=2 model.n_sweeps=30 evaluation.folds=0")
    tables = {"roles.csv", "nodes.csv", "blocks.csv", "bridges.csv", "label_roles.csv", "classes.csv"}
    tables |= {"roles.png", "roles.svg", "roles.pdf"}
    assert set(os.listdir("out")) == tables | {"model.npz", "report.html", "metrics.json", "config.yaml", MANIFEST}


@pytest.mark.parametrize("step", ["mmreg.app.files.write_rows", "pathlib.Path.rename"])
def test_a_failed_write_leaves_the_old_run_whole_and_the_new_model_aside(fit, monkeypatch, step):
    fit()
    before = contents()
    rename = Path.rename

    def fail(source, target, **options):
        if not isinstance(source, Path) or source.name == "topics.csv":
            raise PermissionError(13, "In use by another program")
        return rename(source, target)

    monkeypatch.setattr(step, fail)
    run = fit("model.n_components=3", status=1)
    assert "topics.csv can't be" in run.err
    assert contents() == before
    assert load(run.out.partition("is safe in ")[2].strip().rstrip(".")).n_components == 3


@pytest.mark.pictures
@pytest.mark.parametrize(
    ("line", "name"),
    [
        (TINY, "topics.csv"),
        (TINY, "config.yaml"),
        (TINY, "checkpoint.npz"),
        (f"{TINY} data.by=product", "shares.png"),
        (f"{TINY} regularizer=labels regularizer.labels.column=product", "to_code.csv"),
        (f"-m {TINY} model.random_state=0,1", "comparison.csv"),
        (f"-m {TINY} model.random_state=0,1", "multirun.yaml"),
        ("task=paper paper.quick=true", "scores.csv"),
    ],
)
def test_the_user_s_own_file_stops_a_run_before_it_samples(mmreg, monkeypatch, line, name):
    monkeypatch.setattr(Fitter, "run", lambda *_: pytest.fail("It sampled."))
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    assert name in mmreg(line, status=1).err
    assert contents() == {name: b"mine"}
    assert not list(Path("out").glob("*/*"))


def test_a_file_that_appears_during_the_fit_costs_neither_itself_nor_the_fit(mmreg, monkeypatch):
    run = Fitter.run

    def run_while_the_user_works(*arguments):
        Path("out/topics.csv").write_text("mine")
        Path("out/checkpoint.npz").write_text("mine too")
        return run(*arguments)

    monkeypatch.setattr(Fitter, "run", run_while_the_user_works)
    assert "unfinished_1" in mmreg(f"{TINY} checkpoint_seconds=0", status=1).out
    assert contents() == {"topics.csv": b"mine", "checkpoint.npz": b"mine too"}
    assert {"model.npz", "topics.csv", "report.html"} < set(contents("out/unfinished_1"))


def test_a_refit_takes_the_old_model_s_predictions_away_unless_it_reads_them(mmreg):
    predict = "task=predict load=out data.path=reviews.csv data.keep=text"
    for line in TINY, predict, TINY:
        mmreg(line)
    assert "predictions.csv" not in contents()
    mmreg(predict)
    predictions = contents()["predictions.csv"]
    mmreg(TINY.replace("reviews.csv", "out/predictions.csv"))
    assert contents()["predictions.csv"] == predictions


def test_rename_keeps_modes_and_leaves_a_changed_table_alone(mmreg):
    mmreg(TINY)
    changed = contents()["documents.csv"].replace(b"generated-0001", b"checked")
    Path("out/documents.csv").write_bytes(changed)
    for name in contents():
        Path("out", name).chmod(0o600)
    assert "documents.csv has been changed" in mmreg("task=rename load=out 'names={0: first}'", None).out
    assert contents()["documents.csv"] == changed
    assert b",first," in contents()["topics.csv"]
    assert {path.stat().st_mode & 0o777 for path in Path("out").iterdir()} == {0o600}
    Path("out/documents.csv").unlink()
    mmreg(TINY)


def test_rename_through_a_link_renames_the_model_and_keeps_the_link(mmreg):
    mmreg(TINY)
    Path("latest.npz").symlink_to("out/model.npz")
    mmreg("task=rename load=latest.npz 'names={0: first}'", None)
    assert (Path("latest.npz").is_symlink(), load("out/model.npz").topic_names_[0]) == (True, "first")


def test_a_model_is_saved_to_a_stream_and_over_a_private_file(mmreg):
    mmreg(TINY)
    model = load("out/model.npz").rename_topics({0: "first"})
    stream = io.BytesIO()
    model.save(stream)
    assert load(io.BytesIO(stream.getvalue())).topic_names_ == model.topic_names_
    Path("out/model.npz").chmod(0o600)
    model.save("out/model.npz")
    assert Path("out/model.npz").stat().st_mode & 0o777 == 0o600
    assert "model.npz has been changed" in mmreg(TINY, status=1).err


def test_a_refit_sets_aside_a_folder_of_the_last_release(mmreg):
    with zipfile.ZipFile(Path(__file__).parents[1] / "stored/fd176d5/runs.zip") as stored:
        stored.extractall()
    Path("run/topics.csv").write_text("annotated")
    before = contents("run")
    mmreg(TINY, "run")
    assert contents("run/replaced_1") == before
    assert "shares.csv" not in contents("run")


def test_no_edit_or_update_replaces_an_ancestor(mmreg):
    edit = "task=edit 'edits=[{drop: 0}]' data.path=reviews.csv"
    mmreg(f"{TINY} model.n_components=4", "first")
    mmreg(f"{edit} load=first", "second")
    mmreg(f"{edit} load=first", "second")  # another try at the same step
    mmreg(f"{edit} load=second", "third")
    shutil.move("first", "moved")
    shutil.copy("third/model.npz", "copy.npz")
    before = contents("moved")
    for line in f"{edit} load=copy.npz", "task=update load=third data.path=reviews.csv":
        assert "descends from" in mmreg(line, "moved", status=1).err
    assert contents("moved") == before


def test_the_ancestors_of_a_model_without_a_lineage_are_found_through_its_folder(mmreg):
    for seed, folder in enumerate(["first", "second"]):
        mmreg(f"{TINY} model.random_state={seed}", folder)
    with open("second/config.yaml", "a") as config:
        config.write(f"load: {Path('first/model.npz').absolute()}\n")
    assert "descends from" in mmreg("task=edit load=second 'edits=[{drop: 0}]'", "first", status=1).err


def test_a_multirun_can_be_repeated_in_its_folder_without_remark(mmreg):
    for _ in range(2):
        mmreg(f"-m {TINY} model.random_state=0,1")
    assert set(os.listdir("out")) == {"0", "1", ".jobs", MANIFEST, "multirun.yaml", "comparison.csv", "conclusion.md"}


@pytest.mark.parametrize("has_manifest", [True, False])
def test_no_sequence_of_tasks_and_edits_loses_what_the_user_wrote(mmreg, has_manifest):
    tasks = [
        TINY,
        f"{TINY} data.by=product",
        "task=predict load=out data.path=reviews.csv",
        "task=rename load=out 'names={0: first}'",
        "task=edit load=parent 'edits=[{drop: 0}]'",
        "task=update load=parent data.path=reviews.csv evaluation.folds=0",
    ]
    choose = random.Random(has_manifest)
    mmreg(TINY, "parent")
    shutil.copytree("parent", "out")
    if not has_manifest:
        Path("out", MANIFEST).unlink()
    statuses = set()
    for step, task in enumerate(choose.sample(tasks * 2, 2 * len(tasks))):
        path = Path("out", choose.choice(["topics.csv", "shares.csv", "predictions.csv", "unfit.csv", "to_code.csv"]))
        with path.open("ab") as stream:
            stream.write(f"a note at step {step}\r\n".encode())
        edited = path.read_bytes()
        statuses.add(main(shlex.split(f"{task} hydra.run.dir=out tracking.enabled=false")))
        assert edited in [each.read_bytes() for each in Path("out").rglob(path.name)]
        path.unlink(missing_ok=True)
    assert statuses == {0, 1}


def test_a_failed_rename_changes_nothing(fit, mmreg, monkeypatch):
    fit()
    before = contents()
    monkeypatch.setattr("mmreg.app.files.write_rows", lambda *_, **__: os.stat(-1))
    mmreg("task=rename load=out 'names={0: first}'", None, status=1)
    assert contents() == before


@settings(derandomize=True, max_examples=200)
@given(st.text("'=-@ 1x\t", max_size=5))
def test_a_cell_made_safe_for_spreadsheets_reads_back_as_itself(cell):
    assert files.from_text(files.as_text(cell)) == cell


@pytest.mark.pictures
def test_groups_that_differ_by_an_apostrophe_survive_a_rename(fit, mmreg, reviews):
    reviews.assign(group=["=x", "'=x"] * 100).to_csv("reviews.csv", index=False)
    run = fit("data.by=group data.keep=group")
    before = run.cells("shares")["group"].tolist()
    assert "shares.png" in mmreg("task=rename load=out 'names={0: first}'", None).out
    assert run.cells("shares")["group"].tolist() == before
    assert set(before) == set(run.cells("documents")["group"]) == {"'=x", "''=x"}


def test_a_console_that_lacks_characters_shows_the_rest(fit, monkeypatch, reviews):
    reviews.assign(text=reviews["text"] + " 电池 电池 café").to_csv("reviews.csv", index=False)
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    fit()
    assert "??" in (shown := stream.buffer.getvalue().decode("cp1252"))
    assert "report.html" in shown


def test_a_closed_pipe_costs_nothing(fit, monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        assert len(fit().table("documents")) == 200


def test_control_characters_never_reach_the_terminal(mmreg, reviews):
    name = "red\x1b[31m\u202e"
    reviews.assign(**{name: [name, "plain"] * 100}).to_csv(f"{name}.csv", index=False)
    line = f"-m model.n_sweeps=30 model.n_components=2,0 'data.path={name}.csv' 'data.by={name}'"
    run = mmreg(line, status=1)
    assert "Most raised topic by red" in run.out
    assert not {"\x1b", "\u202e"} & set(run.out + run.err)
