import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient

from mmreg.app.cli import main
from mmreg.data.demo import generate_reviews
from mmreg.estimator import description

ROOT = Path(__file__).parents[2]
PACKAGES = sorted(path.parent for path in ROOT.glob("examples/*/pyproject.toml"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the examples installed, beside a plugin that can't be imported."""
    site = tmp_path_factory.mktemp("site")
    options = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, "--target", site, *PACKAGES], check=True)
    (site / "broken.py").write_text("import no_such_module")
    about = site / "broken-1.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Name: broken\nVersion: 1")
    (about / "entry_points.txt").write_text("[mmreg]\nbroken = broken")
    return site


@pytest.fixture
def command(site, tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, with the examples installed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr("mmreg.app.terminal.console._width", 200)

    def command(*arguments, status=0):
        ended = main(arguments)
        shown = "".join(capsys.readouterr())
        assert ended == status, shown
        return shown

    description._registry.cache_clear()
    yield command
    description._registry.cache_clear()


@pytest.fixture
def python(site):
    """Runs Python with the examples installed."""
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    path = os.pathsep.join([str(site), str(ROOT), *filter(None, inherited)])
    environment = os.environ | {"PYTHONPATH": path, "COLUMNS": "200", "MLFLOW_MODEL_CATALOG_URI": ""}
    environment.pop("MLFLOW_TRACKING_URI", None)

    def python(*arguments, cwd, status=0):
        done = subprocess.run([sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return python


def test_their_own_tests_pass(python, tmp_path):
    assert "9 passed" in python("-m", "pytest", "-p", "no:cacheprovider", *PACKAGES, cwd=tmp_path)


def test_help_lists_them_with_their_settings(command):
    shown = command("model=labelled_lda", "regularizer=compact", "--help")
    assert re.search(r"labelled_lda +Gives each value .*\(from mmreg-labelled-lda\)", shown)
    assert re.search(r"compact +Keeps each topic.*\(from mmreg-compact\)", shown)
    assert "column: label" in shown
    assert "cost: 1.0" in shown
    assert "The plugin broken of broken failed to load" in shown


def test_their_settings_are_typed(command):
    shown = command("regularizer=compact", "regularizer.compact.cost=high", status=1)
    assert "regularizer.compact.cost" in shown
    assert "Traceback" not in shown


def test_parallel_jobs_find_them_and_the_users_code_and_are_tracked_and_compared(python, tmp_path):
    (tmp_path / "own_code.py").write_text("def words(text):\n    return text.lower().split()\n")
    generate_reviews(300).to_csv(tmp_path / "in.csv", index=False)
    launcher = "-m hydra/launcher=joblib hydra.launcher.n_jobs=2 hydra.sweep.dir=out"
    data = "data.path=in.csv data.groupings=product tokenizer.split=own_code.words evaluation.folds=0"
    model = "model=labelled_lda model.column=product model.n_sweeps=40 model.block_moves=false"
    sweep = "regularizer=[word,doc,compact] model.n_chains=0,1 regularizer.compact.cost=0.01,1"
    output = python("-m", "mmreg", *f"{launcher} {data} {model} {sweep}".split(), cwd=tmp_path, status=1)

    assert "Traceback" not in output
    assert output.count("failed and is left out") == 2, output
    assert all(len(pd.read_csv(tmp_path / f"out/{job}/topics.csv")) for job in (2, 3))
    assert pd.read_csv(tmp_path / "out/comparison.csv")["baseline_job"].dropna().unique().tolist() == [2]

    client = MlflowClient(f"sqlite:///{tmp_path / 'mlflow.db'}")
    runs = client.search_runs([client.get_experiment_by_name("mmreg").experiment_id])
    by_cost = {float(r.data.params["regularizer.compact.cost"]): r.data for r in runs if r.data.metrics}
    assert {data.params["model.column"] for data in by_cost.values()} == {"product"}
    assert by_cost[1].metrics["compact_mean"] < by_cost[0.01].metrics["compact_mean"]
    assert json.loads((tmp_path / "out/3/metrics.json").read_text())["doc_entropy"] == by_cost[1].metrics["doc_entropy"]


@pytest.mark.parametrize(
    ("model", "settings", "table"),
    [("author_topic", [], "authors"), ("block_lda", ["data.links=cites"], "links_by_topic")],
)
def test_the_wider_models_run_with_folds_saving_and_a_report(command, tmp_path, model, settings, table):
    reviews = generate_reviews(150)
    alike = reviews.groupby("product")["id"].shift()
    reviews.assign(authors=reviews["product"] + "; <b>all", cites=alike).to_csv(tmp_path / "in.csv", index=False)
    common = ["data.path=in.csv", "tracking.enabled=false", *settings]
    job = f"model={model} regularizer=word model.n_components=4 model.n_sweeps=30 evaluation.folds=2 hydra.run.dir=out"
    command(*common, *job.split())
    command(*common, "task=predict", "load=out", "batch_size=40", "hydra.run.dir=new")

    assert len(pd.read_csv(tmp_path / "out/folds.csv")) == 2
    assert len(pd.read_csv(tmp_path / f"out/{table}.csv")) >= 4
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert f"<h2>{table.replace('_', ' ').capitalize()}</h2>" in page
    assert "<b>all" not in page
    fitted, new = (pd.read_csv(tmp_path / name)["topic"] for name in ("out/documents.csv", "new/predictions.csv"))
    assert (fitted == new).mean() > 0.8
