"""A multirun is tracked on a real server, which keeps the artifacts, and is then read in MLflow's own pages."""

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

from mmreg.data.demo import generate_reviews

HOSTILE = "<b>*bold*</b>[link](x)"


@pytest.fixture(scope="module")
def server(folder, mmreg, empty_store):
    """`mlflow ui`, which is told of no store, in a folder where a multirun was tracked by default as experiment 1."""
    shutil.copy(empty_store, folder / "mlflow.db")
    generate_reviews(200).to_csv(folder / "few.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        mmreg("-m data.path=few.csv model.n_components=2,3 model.n_sweeps=30 tracking.experiment=local", "local")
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
    """The fits, and their comparison."""
    line = (
        "-m model.n_components=3 model.n_sweeps=20 evaluation.folds=2 'data.where=\"label == 5\"' regularizer=[],[word]"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "120")  # the machine may be busy with other tests
        patch.setattr("mmreg.app.studies.comparison.jobs.Job.setting", lambda job, *but: HOSTILE)
        patch.setattr("mmreg.app.run_description._findings", lambda result: [HOSTILE])
        mmreg(f"{line} tracking.uri={server}", "trial")
    client = MlflowClient(server)
    return [client.search_runs(["2"], f"tags.{tag} = 'trial'") for tag in ("sweep", "comparison_of")]


def test_mlflow_ui_finds_the_runs_of_a_multirun(server, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "120")
    found = MlflowClient(server).search_runs(["1"], "tags.sweep = 'local'")
    assert sorted(run.info.run_name for run in found) == [f"lda K={k} unregularized n_sweeps=30" for k in (2, 3)]
    assert all("perplexity" in run.data.metrics for run in found)


def test_the_comparison_is_kept_apart_from_the_fits(runs, folder):
    fits, [comparison] = runs
    assert sorted(run.data.params["regularizers"] for run in fits) == ["none", "word"]
    assert (comparison.data.params, comparison.data.metrics, comparison.info.status) == ({}, {}, "FINISHED")
    assert len(list(folder.glob("served/2/*/artifacts/report.html"))) == 2
    assert len(list(folder.glob("served/2/*/artifacts/comparison.csv"))) == 1


def test_a_fit_is_described_and_its_model_listed(reader, server, runs):
    fits, _ = runs
    reader.open(server, f"/#/experiments/2/runs/{fits[0].info.run_id}")
    reader.wait_for(lambda: HOSTILE in reader.texts("li"))
    assert any(code.startswith("python -m mmreg model.n_components=3") for code in reader.texts("code"))
    reader.run("location.hash = arguments[0]", "/experiments/2/models?workflowType=machine_learning")
    reader.wait_for(lambda: reader.texts("a[href*='/models/m-']") == ["model", "model"])


def test_the_verdicts_and_the_report_are_read_in_mlflow(reader, server, runs):
    fits, [comparison] = runs
    reader.open(server, f"/#/experiments/2/runs/{comparison.info.run_id}")
    reader.wait_for(lambda: any(f"{HOSTILE} word" in line for line in reader.texts("strong")))
    assert any("95% interval" in line for line in reader.texts("li"))
    assert all(reader.texts(f"li a[href='#/experiments/2/runs/{fit.info.run_id}']") for fit in fits)

    reader.run("location.hash = arguments[0]", f"/experiments/2/runs/{fits[0].info.run_id}/artifacts/report.html")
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
        reader.one("#edits .undo").send_keys(Keys.ENTER)
        assert reader.one("#edit-file").get_property("value") == ""
    finally:
        reader.driver.switch_to.default_content()
