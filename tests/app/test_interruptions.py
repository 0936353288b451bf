import errno
import os
import re
import shutil
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from mmreg.app import migrations
from mmreg.app.tasks.checkpoints import Checkpoint
from mmreg.app.terminal import ProgressBars
from mmreg.estimator.storage import load

JOB = "model=slda evaluation.folds=2"


@pytest.fixture
def stop_at(monkeypatch):
    """Sends this process a signal when the fit with this title reaches this stage."""

    def arrange(title, stage, number=signal.SIGINT):
        pending = [number]

        def start_fit(bars, started):
            return lambda now: (
                (started, now.stage) == (title, stage) and pending and os.kill(os.getpid(), pending.pop())
            )

        monkeypatch.setattr(ProgressBars, "start_fit", start_fit)

    return arrange


def test_a_run_stopped_again_and_again_ends_like_one_never_stopped(fit, mmreg, stop_at):
    fit(JOB, "whole")
    stop_at("Fold 1 of 2", "burn-in")
    assert "task=resume" in fit(JOB, status=130).out
    for title, stage in [("Fold 1 of 2", "compiling"), ("Fold 2 of 2", "averaging"), ("All the data", "averaging")]:
        stop_at(title, stage, signal.SIGTERM)
        mmreg("task=resume load=out/checkpoint.npz", None, status=143)
        assert Checkpoint.read(Path("out/checkpoint.npz")).snapshot
    assert len(Checkpoint.read(Path("out/checkpoint.npz")).folds) == 2
    mmreg("task=resume load=out/checkpoint.npz", None)
    assert sorted(os.listdir("out")) == sorted(os.listdir("whole"))
    for name in ("metrics.json", "documents.csv", "topics.csv", "folds.csv", "config.yaml"):
        assert Path("out", name).read_bytes() == Path("whole", name).read_bytes()
    assert np.array_equal(load("out/model.npz").components_, load("whole/model.npz").components_)


def test_folds_that_ran_at_once_resume_to_the_same_result(fit, mmreg, stop_at):
    job = "model=slda evaluation.folds=3 model.n_jobs=2"
    fit(job, "whole")
    stop_at("Fold 2 of 3", "burn-in")
    fit(job, status=130)
    stop_at("Fold 3 of 3", "averaging")
    mmreg("task=resume load=out", None, status=130)
    mmreg("task=resume load=out", None)
    for name in ("metrics.json", "documents.csv", "folds.csv"):
        assert Path("out", name).read_bytes() == Path("whole", name).read_bytes()


def test_only_the_same_run_may_replace_a_checkpoint(fit, mmreg, stop_at):
    for line, folder in ("", "out"), ("model.random_state=1", "other"):
        stop_at("Held-out check", "burn-in")
        fit(line, folder, status=130)
    before = Path("out/checkpoint.npz").read_bytes()
    assert "another, unfinished run" in fit("model.random_state=1", status=1).err
    assert "another, unfinished run" in mmreg("task=resume load=other", status=1).err
    assert Path("out/checkpoint.npz").read_bytes() == before
    fit()
    assert not Path("out/checkpoint.npz").exists()


def test_resume_follows_moved_data_but_refuses_changes(fit, mmreg, stop_at, reviews):
    stop_at("All the data", "averaging")
    fit(status=130)
    reviews.to_csv("moved.csv", index=False)
    reviews[1:].to_csv("reviews.csv", index=False)
    assert "has changed" in mmreg("task=resume load=out", None, status=1).err
    for change in ("model.n_sweeps=99", "model=slda", "regularizer=word"):
        assert "keeps its settings" in mmreg(f"task=resume load=out data.path=moved.csv {change}", status=1).err
    assert len(mmreg("task=resume load=out data.path=moved.csv model.n_sweeps=30").table("documents")) == 200


def test_a_run_on_a_cluster_resumes_by_the_printed_command_and_only_on_one(fit, mmreg, stop_at):
    pytest.importorskip("distributed")
    stop_at("All the data", "averaging")
    printed = fit("cluster=local model.partitions=2 evaluation.folds=0", status=130).out
    assert "Add cluster=local" in " ".join(mmreg("task=resume load=out", None, status=1).err.split())
    command = " ".join(printed.partition("python -m mmreg")[2].split())
    assert mmreg(command, None).out
    assert len(load("out/model.npz").trace_["sweep"]) == 30


@pytest.fixture(params=["parts", "three.csv"])
def data(request):
    """A folder needs a cluster, and both commands share one."""
    if request.param != "parts":
        yield f"data.path={request.param}"
        return
    pytest.importorskip("distributed")
    from mmreg.cluster.workers import local_cluster

    with local_cluster(1) as cluster:
        yield f"data.path=parts cluster={cluster.scheduler_address} model.partitions=2"


def test_data_that_cannot_be_split_resumes_where_it_stopped(mmreg, stop_at, monkeypatch, reviews, data):
    Path("parts").mkdir()
    reviews.to_parquet("parts/0.parquet")
    reviews[:3].to_csv("three.csv")
    stop_at("All the data", "averaging")
    mmreg(f"model.n_components=4 model.n_sweeps=30 {data}", status=130)
    sweeps = []
    monkeypatch.setattr(ProgressBars, "start_fit", lambda *_: lambda now: sweeps.append(now.sweep))
    mmreg(f"task=resume load=out {data}", None)
    assert sweeps == [0, *range(22, 31)]


def test_the_first_release_s_uneven_folds_are_scored_again(fit, mmreg, stop_at, reviews):
    reviews.assign(text=reviews["text"].mask(reviews.index < 30, "")).to_csv("reviews.csv", index=False)
    whole = fit("", "whole")
    stop_at("All the data", "averaging")
    fit(status=130)
    stored = Checkpoint.read(Path("out/checkpoint.npz"))
    stored.has_even_folds = False
    stored.has_unseen_folds = False
    stored.folds[0].metrics["perplexity"] = 1.0
    stored.write(Path("out/checkpoint.npz"))
    resumed = mmreg("task=resume load=out")
    assert "are run again" in resumed.out
    assert resumed.metrics == whole.metrics


def test_a_checkpoint_gets_the_defaults_of_settings_that_it_lacks():
    Path("a.csv").touch()
    saved = {"model": {"name": "lda"}, "data": {"path": "a.csv"}, "tokenizer": {}, "evaluation": {"folds": 3}}
    typed = {"data": {"path": None, "input_of_new_plugin": "typed"}, "tokenizer": {}, "evaluation": {"seed": 7}}
    config = migrations.with_newer_settings(saved, typed)
    assert config["evaluation"] == {"folds": 3, "seed": 0}
    assert config["data"].items() >= {"path": "a.csv", "period": "auto", "input_of_new_plugin": None}.items()


@pytest.mark.parametrize(("model", "path", "rules"), [("lda", "a.csv", 1), ("lda", "a.mtx", 2), ("mmsb", "a.csv", 2)])
def test_a_checkpoint_goes_on_with_its_rules_for_texts_if_it_has_texts(model, path, rules):
    Path(path).touch()
    saved = {"model": {"name": model}, "data": {"path": path}, "tokenizer": {}, "evaluation": {}}
    assert migrations.with_newer_settings(saved, saved)["tokenizer"]["rules_version"] == rules


@pytest.mark.parametrize("version", [1, 2])
def test_a_checkpoint_of_each_format_still_resumes(mmreg, version):
    shutil.copytree(Path(__file__).parent / "formats", ".", dirs_exist_ok=True)
    stored = Checkpoint.read(Path(f"version_{version}.npz"))
    run = mmreg(f"task=resume load=version_{version}.npz")
    assert load("out/model.npz").tokenizer_.rules_version == version
    trace = load("out/model.npz").trace_
    is_kept = run.metrics["mse"] == stored.folds[0].metrics["mse"]
    assert is_kept == (version > 1), "near-copies crossed the folds of version 1, so those are run again"
    assert trace["sweep"].tolist() == list(range(1, 31))
    assert trace["log_joint"][:25].tolist() == stored.snapshot["chain0/trace"][:, 1].tolist()


def test_a_checkpoint_imports_nothing_by_itself(fit, mmreg, stop_at):
    Path("own_split.py").write_text("def words(text):\n    return text.split()\n")
    stop_at("All the data", "averaging")
    fit("tokenizer.split=own_split.words", status=130)
    del sys.modules["own_split"]
    assert "functions=[own_split.words]" in mmreg("task=resume load=out", status=1).err
    assert "own_split" not in sys.modules
    mmreg("task=resume load=out functions=[own_split.words]")


def test_kill_9_while_writing_leaves_a_checkpoint_that_resumes(spawn, mmreg):
    job = "data.path=reviews.csv model.n_components=4 model.n_sweeps=600 evaluation.folds=0"
    process = spawn(f"mmreg {job} checkpoint_seconds=0 tracking.enabled=false hydra.run.dir=out")
    while not (Path("out/checkpoint.npz").exists() and any(Path("out").glob("*.tmp"))):  # the next one is being written
        assert process.poll() is None
        time.sleep(0.0005)
    process.kill()
    process.wait()
    assert not Path("out/model.npz").exists()
    assert mmreg("task=resume load=out").metrics == mmreg(job, "whole").metrics


def test_an_interrupted_run_shows_as_killed(fit, stop_at):
    import mlflow

    stop_at("All the data", "burn-in", signal.SIGTERM)
    fit("tracking.enabled=true", status=143)
    fit("tracking.enabled=true regularizer=node", "other", status=1)
    runs = mlflow.MlflowClient(f"sqlite:///{Path.cwd()}/mlflow.db").search_runs(["1"])
    assert [run.info.status for run in runs] == ["FAILED", "KILLED"]
    assert "task=resume" in runs[1].data.tags["mlflow.note.content"]


def test_a_run_that_was_killed_outright_is_closed_when_it_is_resumed(fit, mmreg, stop_at):
    import mlflow

    stop_at("All the data", "averaging")
    fit("tracking.enabled=true", status=130)
    store = mlflow.MlflowClient(f"sqlite:///{Path.cwd()}/mlflow.db")
    killed = Checkpoint.read(Path("out/checkpoint.npz"))
    store.update_run(killed.run_id, "RUNNING")
    mmreg("task=resume load=out tracking.enabled=true")
    runs = [(run.info.status, run.data.tags.get("resumes")) for run in store.search_runs(["1"])]
    assert runs == [("FINISHED", killed.run_id), ("KILLED", None)]
    resumed, stopped = (run.info for run in store.search_runs(["1"]))
    assert resumed.run_name == stopped.run_name
    points = store.get_metric_history(resumed.run_id, "trace/log_joint")
    assert {point.step for point in points if point.timestamp < resumed.start_time} == set(range(1, 22))
    assert len(points) == 30
    assert [model.source_run_id for model in store.search_logged_models(["1"])] == [resumed.run_id]


def test_a_failure_after_fitting_does_not_cost_the_model(fit, monkeypatch):
    def full_disk(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("mmreg.app.files.write_rows", full_disk)
    run = fit(status=1)
    assert "topics.csv can't be written: No space left" in run.err
    assert "model is safe" in run.out
    assert load("out/model.npz").components_.shape[0] == 4
    assert not list(Path("out").glob("*.csv*"))


def test_with_no_room_for_the_model_it_is_saved_elsewhere(fit, monkeypatch, tmp_path):
    savez = np.savez

    def full_folder(file, **arrays):
        if "out" in Path(file.name).parts:
            raise OSError(errno.ENOSPC, "No space left on device")
        savez(file, **arrays)

    monkeypatch.setattr(np, "savez", full_folder)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    spare = re.search(r"No space left.* safe in (.+npz)", fit("checkpoint_seconds=0", status=1).err)[1]
    assert load(spare).components_.shape[0] == 4
