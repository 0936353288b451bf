import html
import multiprocessing
import shlex
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from importlib.metadata import distributions
from pathlib import Path

import mlflow
import pytest
from mlflow.artifacts import list_artifacts

from mmreg.app import pyfunc
from mmreg.app.mlflow_store import experiment_named, open_store
from mmreg.app.run_names import told_apart
from mmreg.app.terminal import number
from mmreg.data.readers import CorpusFile
from mmreg.errors import InputError
from mmreg.estimator.storage import load

QUICK = "data.path=reviews.csv model.n_sweeps=30"


@pytest.fixture
def reserved_port():
    """Bound, so that nothing else can take it, and closed to connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder


def store():
    import mlflow

    return mlflow.MlflowClient(f"sqlite:///{Path.cwd()}/mlflow.db")


def test_a_run_can_be_read_back_and_its_model_used(fit, mmreg, reviews):
    import mlflow

    run = fit("model=slda model.response_variance=0.5 tracking.enabled=true")
    [tracked] = store().search_runs(["1"])
    run_id = tracked.info.run_id
    model = load("out/model.npz")
    assert (tracked.info.status, tracked.info.run_name) == (
        "FINISHED",
        "slda K=4 unregularized n_sweeps=30 response_variance=0.5",
    )
    assert tracked.data.params["model.n_components"] == "4"
    assert tracked.data.tags["data_digest"] == CorpusFile(path="reviews.csv").read().digest()
    assert tracked.inputs.dataset_inputs[0].dataset.name == "reviews.csv"
    assert run.metrics.items() <= tracked.data.metrics.items()
    curve = sorted((point.step, point.value) for point in store().get_metric_history(run_id, "trace/log_joint"))
    assert curve == list(zip(range(1, 31), model.trace_["log_joint"], strict=True))
    visible = [path.name for path in Path("out").glob("[!.]*")]
    assert {file.path for file in store().list_artifacts(run_id)} >= set(visible)
    [listed] = store().search_logged_models(["1"])
    assert (listed.source_run_id, listed.status, listed.params) == (run_id, "READY", tracked.data.params)
    assert {metric.key: metric.value for metric in listed.metrics} == run.metrics
    assert [output.model_id for output in tracked.outputs.model_outputs] == [listed.model_id]

    expected = model.predict(reviews["text"]).tolist()
    assert f"runs:/{run_id}" in run.out
    scored = mmreg(f"task=predict load=runs:/{run_id} data.path=reviews.csv", "new").table("predictions")
    assert scored["prediction"].tolist() == pytest.approx(expected)
    served = mlflow.pyfunc.load_model(listed.artifact_location)
    for texts in (reviews, reviews["text"].tolist()):
        assert served.predict(texts)["prediction"].tolist() == pytest.approx(expected)
    assert "Can't get the model" in mmreg(f"task=predict load={'a' * 32} data.path=reviews.csv", status=1).err


def runs():
    """Oldest first."""
    return store().search_runs(["1"])[::-1]


def curve(run, name):
    return sorted(store().get_metric_history(run.info.run_id, f"trace/{name}"), key=lambda point: point.step)


def description(run):
    return run.data.tags["mlflow.note.content"]


def test_five_folds_make_one_run_with_its_findings_settings_and_curves(fit, reviews):
    column = "*kind* <b>"
    reviews.rename(columns={"product": column}).to_csv("reviews.csv", index=False)
    line = f"regularizer=[word,doc] evaluation.folds=5 'data.by=[\"{column}\"]' model.burn_in=25 tracking.enabled=true"
    before = time.time()
    outcome = fit(f"model=slda {line}")
    [run] = runs()
    model = load("out/model.npz")
    folds = outcome.table("folds")
    assert run.data.metrics["mse"] == pytest.approx(folds["mse"].mean())

    params = run.data.params
    assert not params.keys() & {"data.directed", "data.sheet", "data.embeddings", "data.metadata_id"}
    undecided = {name for name, value in params.items() if value == "auto" and f"{name}.became" not in params}
    assert undecided == {"data.decimal", "data.period"}  # which go by each column
    assert float(params["model.response_variance.became"]) == pytest.approx(model.response_variance_, rel=1e-3)
    became = {
        "model.kernel": "dense",
        "model.block_moves": "True",
        "model.target_type": "numbers",
        "data.format": "csv",
    }
    became |= {"tokenizer.min_df": "2", "tokenizer.count_once": "True", "model.partitions": "1"}
    assert {name: params[f"{name}.became"] for name in became} == became
    assert "model.burn_in.became" not in params

    command, _, rest = description(run).partition("\n")
    assert shlex.split(command.strip("`"))[:5] == ["python", "-m", "mmreg", "model.n_components=4", "model.n_sweeps=30"]
    assert "The run was too short" in rest
    assert f"| Mean squared error | {number(folds['mse'].mean())} &#177; {number(folds['mse'].std())} |" in rest
    assert f"where {column} is" in html.unescape(rest)
    assert column not in rest

    assert [point.value for point in curve(run, "log_joint")] == model.trace_["model_log_joint"].tolist()
    strengths = [point.value for point in curve(run, "doc_strength")]
    assert (strengths[0], strengths[-1]) == (0, model.reached_["doc"]["strength"])
    times = [point.timestamp / 1000 for point in curve(run, "moved")]
    assert before < times[0] < times[-1] < Path("out/model.npz").stat().st_mtime
    assert times == sorted(times)


def test_a_network_logs_no_setting_of_texts(mmreg):
    Path("edges.tsv").write_text("".join(f"n{node}\tn{(node + step) % 20}\n" for node in range(20) for step in (1, 2)))
    mmreg("model=sparse_mmsb data.path=edges.tsv model.n_components=2 model.n_sweeps=30 tracking.enabled=true")
    [run] = runs()
    params = run.data.params
    assert not [name for name in params if name.startswith(("tokenizer.", "data.text", "data.by"))]
    became = [params[f"{name}.became"] for name in ("model.alpha_within", "model.burn_in", "data.directed")]
    assert became == ["2", "20", "False"]
    assert "The largest of 2 roles" in description(run)
    assert not store().search_logged_models(["1"])


def test_names_differ_at_their_start(mmreg, fit):
    mmreg(f"-m {QUICK} model.n_components=2,3 model.gamma=0.1,0.2 evaluation.folds=0 tracking.enabled=true", "trial")
    for gamma in 0.3, 0.4, 0.4:
        fit(f"model.gamma={gamma} evaluation.folds=0 tracking.enabled=true")
    *jobs, _, first, second, repeat = (run.info.run_name for run in runs())
    assert jobs == [f"K={k} gamma={gamma} lda unregularized n_sweeps=30" for k in (2, 3) for gamma in (0.1, 0.2)]
    assert first == "lda K=4 unregularized n_sweeps=30 gamma=0.3"
    assert second == repeat == "gamma=0.4 lda K=4 unregularized n_sweeps=30"
    assert sorted(model.params["model.n_components"] for model in store().search_logged_models(["1"])) == list(
        "2233444"
    )


def test_names_too_long_to_lead_still_differ():
    names = []
    for setting in ["response_variance=0.5", "response_variance=0.6", *(f"split={'x' * 30}{end}" for end in "ab")]:
        names.append(told_apart(f"slda K=20 unregularized {setting}", names))
    assert names[1] == "0.6 · slda K=20 unregularized response_variance=0.6"
    assert len({name[:18] for name in names}) == 4


@pytest.mark.parametrize("texts", [True, False])
def test_a_failed_run_says_why_unless_that_may_quote_the_data(fit, monkeypatch, texts):
    def fail(*arguments):
        raise InputError("Row 3 has [Zorblatt](x).")

    monkeypatch.setattr("mmreg.app.tasks.fit.Fitter.run", fail)
    fit(f"report.texts={texts} 'data.where=product != Quigley' tracking.enabled=true", status=1)
    [run] = runs()
    assert (run.info.status, run.data.params["model.n_components"]) == ("FAILED", "4")
    assert "The run failed" in description(run)
    assert [each in description(run) for each in ("&#91;Zorblatt&#93;", "Quigley")] == [texts, texts]
    assert not store().search_logged_models(["1"])


def test_a_dead_server_costs_a_warning_and_few_tries(fit, reserved_port, monkeypatch):
    tries = []
    waits = []
    connect = socket.socket.connect
    monkeypatch.setattr(socket.socket, "connect", lambda self, address: (tries.append(address), connect(self, address)))
    monkeypatch.setattr(time, "sleep", waits.append)
    run = fit(f"tracking.uri=http://me:secret@127.0.0.1:{reserved_port.getsockname()[1]}")
    assert set(tries) == {reserved_port.getsockname()}
    assert len(tries) <= 4
    assert sum(waits) < 5
    assert run.out.count("isn't tracked") == 1
    assert "secret" not in run.out + Path("out/config.yaml").read_text()
    assert len(run.table("documents")) == 200


def test_untracked_runs_leave_no_store_and_never_import_mlflow(fit, monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow", None)
    assert "isn't tracked" not in fit().out
    assert not list(Path().glob("ml*"))


def test_jobs_that_start_together_take_turns_to_create_a_store():
    import mlflow.store.tracking.sqlalchemy_store  # noqa: F401  (once here, and not in each job)

    forking = multiprocessing.get_context("fork")
    start = forking.Barrier(4)

    def job():
        start.wait()
        client = open_store("sqlite:///mlflow.db")
        client.create_run(experiment_named(client, "mmreg").experiment_id)

    jobs = [forking.Process(target=job) for _ in range(4)]
    for each in jobs:
        each.start()
    for each in jobs:
        each.join()
    assert [each.exitcode for each in jobs] == [0] * 4
    assert len(store().search_runs(["1"])) == 4


def test_a_deleted_experiment_stays_deleted_and_runs_go_on(fit):
    fit("tracking.enabled=true")
    store().delete_experiment("1")
    assert "runs go to mmreg (2)" in fit("tracking.enabled=true").out
    assert [run.info.status for run in store().search_runs(["2"])] == ["FINISHED"]
    assert store().get_experiment("1").lifecycle_stage == "deleted"


def test_artifacts_follow_a_moved_folder(mmreg, tmp_path, monkeypatch):
    (before := tmp_path / "before").mkdir()
    monkeypatch.chdir(before)
    mmreg("model.n_sweeps=30 data.path=../reviews.csv tracking.enabled=true")
    [old] = store().search_runs(["1"])
    monkeypatch.chdir(before.rename(tmp_path / "après 100%"))
    mmreg(f"task=predict load=runs:/{old.info.run_id} data.path=../reviews.csv", "new")
    mmreg("model.n_sweeps=30 data.path=../reviews.csv tracking.enabled=true")
    assert not before.exists()
    assert len(list(Path("mlruns/1").glob("*/artifacts/report.html"))) == 2
    assert "report.html" in [file.path for file in store().list_artifacts(old.info.run_id)]
    models = store().search_logged_models(["1"])
    assert len(models) == 2
    for model in models:
        assert "MLmodel" in [Path(file.path).name for file in list_artifacts(model.artifact_location)]


@pytest.mark.parametrize("fault", ["a folder", "no answer"])
def test_a_database_out_of_reach_is_tried_once(fit, monkeypatch, fault):
    Path("store.db").mkdir()
    waits = []
    over = threading.Event()
    monkeypatch.setattr(time, "sleep", waits.append)
    if fault == "no answer":
        monkeypatch.setattr("sqlalchemy.Engine.connect", lambda engine: over.wait())
        monkeypatch.setattr("mmreg.app.mlflow_store._SECONDS_TO_CONNECT", 0.1)
    assert fit("tracking.uri=sqlite:///store.db").out.count("isn't tracked") == 1
    assert sum(waits) == 0
    over.set()


def test_names_that_mlflow_would_confuse_keep_their_parameters(fit):
    Path("seeds.yaml").write_text('{"A+": [battery], "A*": [delivery], "a//": [price]}')
    fit("regularizer=seeds regularizer.seeds.components=seeds.yaml tracking.enabled=true")
    [run] = store().search_runs(["1"])
    assert {"['battery']", "['delivery']", "['price']"} < set(run.data.params.values())


def test_a_logged_model_brings_the_code_that_it_needs(fit, tmp_path):
    fit("tracking.enabled=true")
    [folder] = Path("mlruns").absolute().glob("*/models/*/artifacts")
    [wanted] = [line for line in (folder / "requirements.txt").read_text().split() if "mmreg" in line]
    options = ["--no-index", "--no-deps", "--quiet", "--target", tmp_path / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, wanted], cwd=folder, check=True)
    assert (tmp_path / "site/mmreg/app/pyfunc.py").read_bytes() == Path(pyfunc.__file__).read_bytes()
    assert (tmp_path / "site/mmreg/conf/config.yaml").is_file()
    [installed] = distributions(path=[str(tmp_path / "site")])
    assert installed.entry_points.select(group="mmreg").names == {"models", "regularizers"}


def test_a_new_store_is_a_copy_of_the_first_with_nothing_of_its_folder(tmp_path, monkeypatch):
    def schema_of_new(folder):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        [default] = open_store("sqlite:///mlflow.db").search_experiments()
        assert default.artifact_location.endswith(f"{folder}/mlruns/0")
        with closing(sqlite3.connect("mlflow.db")) as store:
            return set(store.execute("SELECT name, sql FROM sqlite_master"))

    monkeypatch.setenv("MMREG_CACHE_DIR", str(tmp_path / "cache"))
    damaged = tmp_path / f"cache/stores/mlflow-{mlflow.__version__}.db"
    damaged.parent.mkdir(parents=True)
    damaged.write_bytes(b"")
    first = schema_of_new("confidential")
    monkeypatch.setattr("alembic.command.upgrade", pytest.fail)
    assert schema_of_new("second") == first
    assert b"confidential" not in Path("mlflow.db").read_bytes()
