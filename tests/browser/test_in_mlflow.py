"""Runs of every kind are tracked in one store, and then read in the pages of a real MLflow server."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest
from mlflow import MlflowClient
from selenium.webdriver import Keys

from mmreg.app.terminal import ProgressBars
from mmreg.data.demo import generate_reviews
from mmreg.errors import InputError

HOSTILE = "<b>*bold*</b>[link](x)"
SMALL = "data.path=few.csv model.n_sweeps=30 tracking.experiment=local"


def track_locally(mmreg):
    """Several K, and then a run that fails, and one that is stopped and resumed."""

    def fail(bars, title):
        raise InputError("Row 3 is unreadable.")

    def interrupt(bars, title):
        return lambda progress: progress.stage == "averaging" and os.kill(os.getpid(), signal.SIGINT)

    mmreg(f"-m {SMALL} model.n_components=2,3", "local")
    for name, start_fit, status in ("failing", fail, 1), ("stopped", interrupt, 130):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(ProgressBars, "start_fit", start_fit)
            mmreg(f"{SMALL} model.n_components=2 evaluation.folds=0 tracking.run_name={name}", name, status)
    mmreg("task=resume load=stopped tracking.experiment=local", "stopped")


@pytest.fixture(scope="module")
def server(folder, mmreg, empty_store):
    """`mlflow ui`, which is told of no store, in a folder where runs were tracked by default as experiment 1."""
    shutil.copy(empty_store, folder / "mlflow.db")
    generate_reviews(200).to_csv(folder / "few.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.setattr("mmreg.app.tracking.Tracker._log_model", lambda tracker, result: None)  # `runs` has models
        track_locally(mmreg)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = f"-m mlflow ui --host 127.0.0.1 --port {port} --workers 1"
    quiet = {"MLFLOW_MODEL_CATALOG_URI": "", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    log = folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, *command.split(), "--artifacts-destination", "served"],
            cwd=folder,
            env=os.environ | quiet,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        while "Application startup complete" not in log.read_text():
            assert process.poll() is None, log.read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture(scope="module")
def runs(server, mmreg):
    """Two fits of five folds, and their comparison, whose artifacts the server keeps."""
    line = (
        "-m model.n_components=3 model.n_sweeps=20 evaluation.folds=5 'data.where=\"label == 5\"' regularizer=[],[word]"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "120")  # the machine may be busy with other tests
        patch.setattr("mmreg.app.studies.comparison.jobs.Job.setting", lambda job, *but: HOSTILE)
        patch.setattr("mmreg.app.run_description._findings", lambda result: [HOSTILE])
        mmreg(f"{line} tracking.uri={server}", "trial")
    client = MlflowClient(server)
    return [client.search_runs(["2"], f"tags.{tag} = 'trial'") for tag in ("sweep", "comparison_of")]


@pytest.fixture(scope="module")
def local_runs(server):
    """Oldest first."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "120")
        return MlflowClient(server).search_runs(["1"])[::-1]


def visit(reader, server, page):
    """MLflow's pages are one program, which takes seconds to load."""
    if reader.driver.current_url.startswith(server):
        reader.run("location.hash = arguments[0]", page)
    else:
        reader.load(f"{server}/", f"#{page}")


def shows(reader, *phrases):
    reader.wait_for(lambda: all(phrase in reader.run("return document.body.innerText") for phrase in phrases))


def test_the_table_has_each_k_and_how_each_run_ended(reader_in, server, local_runs):
    reader = reader_in("chromium")  # these pages are all MLflow's, and slow
    names = [f"lda K={k} unregularized n_sweeps=30" for k in (2, 3)] + ["comparison of local"]
    ends = [
        *((name, "FINISHED") for name in names),
        ("failing", "FAILED"),
        ("stopped", "KILLED"),
        ("stopped", "FINISHED"),
    ]
    assert [(run.info.run_name, run.info.status) for run in local_runs] == ends
    visit(reader, server, "/experiments/1/runs?workflowType=machine_learning")
    shows(reader, *(name for name, _ in ends))

    *_, comparison, failed, killed, resumed = (run.info.run_id for run in local_runs)
    for run, phrases in [
        (comparison, ["K=2", "K=3", "Perplexity"]),
        (failed, ["Failed", "The run failed. Row 3 is unreadable."]),
        (killed, ["Killed", "task=resume"]),
        (resumed, ["Finished", "The largest of 2 topics", killed]),
    ]:
        visit(reader, server, f"/experiments/1/runs/{run}")
        shows(reader, run, *phrases)


def test_the_comparison_is_kept_apart_from_the_fits(runs, folder):
    fits, [comparison] = runs
    assert sorted(run.data.params["regularizers"] for run in fits) == ["none", "word"]
    assert (comparison.data.params, comparison.data.metrics, comparison.info.status) == ({}, {}, "FINISHED")
    assert len(list(folder.glob("served/2/*/artifacts/report.html"))) == 2
    assert len(list(folder.glob("served/2/*/artifacts/comparison.csv"))) == 1


def test_a_fit_is_described_and_its_model_listed(reader, server, runs):
    fits, _ = runs
    visit(reader, server, f"/experiments/2/runs/{fits[0].info.run_id}")
    reader.wait_for(lambda: HOSTILE in reader.texts("li"))
    assert any(code.startswith("python -m mmreg model.n_components=3") for code in reader.texts("code"))
    shows(reader, "5 folds", "±")
    visit(reader, server, "/experiments/2/models?workflowType=machine_learning")
    reader.wait_for(lambda: reader.texts("a[href*='/models/m-']") == ["model", "model"])


def test_the_verdicts_and_the_report_are_read_in_mlflow(reader, server, runs):
    fits, [comparison] = runs
    visit(reader, server, f"/experiments/2/runs/{comparison.info.run_id}")
    reader.wait_for(lambda: any(f"{HOSTILE} word" in line for line in reader.texts("strong")))
    assert any("95% interval" in line for line in reader.texts("li"))
    assert all(reader.texts(f"li a[href='#/experiments/2/runs/{fit.info.run_id}']") for fit in fits)

    visit(reader, server, f"/experiments/2/runs/{fits[0].info.run_id}/artifacts/report.html")
    reader.driver.switch_to.frame(reader.wait_for(lambda: reader.one("iframe.mlflow-html-iframe")))
    try:
        reader.wait_for(lambda: reader.texts("#query"))
        reader.one("#query").send_keys("battery", Keys.ENTER)
        reader.one("#found-words a").send_keys(Keys.ENTER)
        assert "battery" in reader.texts("#topic #documents mark")
        reader.one("nav [href='#edits']").send_keys(Keys.ENTER)
        assert "can't keep your work" in reader.texts(".history .warning")[0]
        reader.one("[aria-label='Name of topic 1']").send_keys("power")
        assert reader.one("#edit-file").get_property("value") == '- rename:\n    1: "power"\n'
        reader.one("#copy-edits").send_keys(Keys.ENTER)
        assert reader.wait_for(lambda: reader.texts(".outcome")) == ["Copied."]
        reader.one("#edits .undo").send_keys(Keys.ENTER)
        assert reader.one("#edit-file").get_property("value") == ""
    finally:
        reader.driver.switch_to.default_content()
