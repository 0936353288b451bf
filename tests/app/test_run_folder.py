"""A run's folder is all old or all new, and nothing that is only display costs a fit."""

import io
import os
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmreg import load
from mmreg.app import files, run_folder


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
    assert set(os.listdir("out")) == tables | {"model.npz", "report.html", "metrics.json", "config.yaml"}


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
