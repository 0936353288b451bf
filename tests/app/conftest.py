import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from mmreg.app.cli import main
from mmreg.data.demo import generate_reviews

QUICK = "model.n_components=4 model.n_sweeps=30"
REVIEWS = generate_reviews(200)


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    folder: Path

    @property
    def metrics(self):
        return json.loads((self.folder / "metrics.json").read_text(), parse_constant=pytest.fail)

    def table(self, name, **options):
        return pd.read_csv(self.folder / f"{name}.csv", **options)

    def cells(self, name):
        return self.table(name, dtype=str, na_filter=False)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """An empty working directory, but for 200 generated reviews in reviews.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("mmreg.app.terminal.console._width", 200)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("MLFLOW_MODEL_CATALOG_URI", "")
    REVIEWS.to_csv("reviews.csv", index=False)


@pytest.fixture
def reviews():
    return pd.read_csv("reviews.csv")


@pytest.fixture(autouse=True)
def pictures_only_if_asked(request, monkeypatch):
    """A table's picture takes longer than a short fit."""
    if not request.node.get_closest_marker("pictures"):
        monkeypatch.setattr("mmreg.app.files.PICTURED", ())
        monkeypatch.setattr("mmreg.app.report.document_map.laid_out", lambda likeness: likeness[:, :2])
        monkeypatch.setattr("mmreg.app.report.pictures.PICTURE_FORMATS", ["png"])


@pytest.fixture
def mmreg(capsys, monkeypatch, request):
    """Runs a command line in this process, untracked unless it says otherwise."""
    # Hydra would compose the whole config once more, only to read hydra.mode, which no line here sets.
    monkeypatch.setattr("hydra._internal.hydra.Hydra.get_mode", lambda *_, **__: None)

    def run(line, folder="out", status=0):
        assert "hydra.mode" not in line
        if "tracking.enabled=true" in line and not Path("mlflow.db").exists():
            shutil.copy(request.getfixturevalue("empty_store"), "mlflow.db")
        place = f"hydra.{'sweep' if line.startswith('-m') else 'run'}.dir={folder}" if folder else ""
        tracking = "" if "tracking." in line else "tracking.enabled=false"
        outcome = Outcome(main(shlex.split(f"{line} {place} {tracking}")), *capsys.readouterr(), Path(folder or "."))
        assert outcome.status == status, outcome.out + outcome.err
        return outcome

    return run


@pytest.fixture
def fit(mmreg):
    """A short run on reviews.csv."""
    return lambda line="", *rest, **options: mmreg(f"{QUICK} data.path=reviews.csv {line}", *rest, **options)


@pytest.fixture
def spawn():
    """Starts `python -m ...` in a process group of its own, which is killed afterwards."""
    started = []

    def start(line):
        command = [sys.executable, "-m", *shlex.split(line)]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        # As in an activated environment: MLflow looks for its server on the PATH.
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        started.append(subprocess.Popen(command, start_new_session=True, env=os.environ | {"PATH": path}, **output))
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, 9)
        process.wait()
        process.stdout.close()
