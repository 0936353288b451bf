"""One browser of each kind and a few fitted reports, which all these tests share, since each takes seconds to make."""

import shlex
from contextlib import ExitStack, chdir
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from browser.reader import HOSTILE, Reader, start

from mmreg import load
from mmreg.app.cli import main
from mmreg.data.demo import generate_reviews

LONG_NAME = "The Northern Regional Distribution and Customer Service Centre for Online Orders, branch {}"
FILLER = "And so on and so forth. " * 60
WITHOUT_COLUMNS = "model.n_sweeps=2 data.by=[] data.formula=null data.cross_fit=auto"


@pytest.fixture(scope="session")
def reader_in(tmp_path_factory):
    with ExitStack() as browsers:

        @cache
        def started(name):
            downloads = tmp_path_factory.mktemp("downloads")
            driver = browsers.enter_context(start(name, downloads))
            driver.set_script_timeout(180)
            return Reader(driver, downloads)

        yield started


@pytest.fixture(params=["chromium", "firefox"])
def reader(request, reader_in):
    reader = reader_in(request.param)
    yield reader
    reader.forget()


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="session")
def mmreg(folder):
    """Runs a command line in the shared folder, without pictures or t-SNE, and gives the path of its report."""

    def run(line, name, status=0):
        place = f"hydra.{'sweep' if line.startswith('-m') else 'run'}.dir={name}"
        tracking = "" if "tracking." in line else "tracking.enabled=false"
        with chdir(folder), pytest.MonkeyPatch.context() as patch:
            patch.setattr("mmreg.app.report.draw", lambda tables, folder: None)
            patch.setattr("mmreg.app.report.pictures.save", lambda figure, path: None)
            patch.setattr("mmreg.app.report.document_map.laid_out", lambda likeness: likeness[:, :2])
            patch.setattr("hydra._internal.hydra.Hydra.get_mode", lambda *_, **__: None)  # it composes once more
            assert main(shlex.split(f"{line} {place} {tracking}")) == status
        return folder / name / "report.html"

    return run


@pytest.fixture(scope="session")
def reviews(folder):
    """Row 0 is hostile, 1 is long, 2 to 5 have other scripts and forms, and 6 no word. The last ten are a group."""
    table = generate_reviews(300)
    rows = np.arange(300)
    table.loc[0, ["id", "text"]] = HOSTILE, f"{HOSTILE} battery constructor __proto__"
    table.loc[1, "text"] = f"Opening. {FILLER} The zeppelin and the battery. {FILLER} Closing."
    table.loc[2:6, "text"] = (
        "这个电池很好 zeppelin. Batteries! It wasn't very gaudy.",
        "电池坏了, not gaudy. A zeppelinist paid €1,000.",
        "Not cheap at €1, but gaudy, and no battery.",
        "Not only gaudy: the €10 battery is gaudy too.",
        "It is what it is.",
    )
    table["shop"] = [HOSTILE.replace(";", "") if row >= 290 else LONG_NAME.format(row % 9) for row in rows]
    table["date"] = pd.date_range("2023-01-01", periods=300, freq="2D").strftime("%Y-%m-%d")
    table.assign(age=rows % 50 + 20).to_csv(folder / "reviews.csv", index=False)
    return table


@pytest.fixture(scope="session")
def report(mmreg, reviews):
    model = "model=slda model.response_variance=0.5 model.n_components=5 model.n_sweeps=30 model.n_chains=2"
    columns = "data.by=[product,shop,date] 'data.formula=\"age*product\"' data.cross_fit=0"
    return mmreg(f"{model} tokenizer.stem=english data.path=reviews.csv {columns}", "reviews")


@pytest.fixture(scope="session")
def model(report):
    return load(report.with_name("model.npz"))


@pytest.fixture(scope="session")
def edit(mmreg, report):
    """Runs task=edit on the reviews' model."""
    return cache(lambda line, name: mmreg(f"task=edit load={report.parent} {WITHOUT_COLUMNS} {line}", name))


@pytest.fixture(scope="session")
def sampled(edit):
    """The reviews' model with two topics merged, and only some of the documents."""
    return edit("'edits=[{merge: [1, 2]}]' report.documents=40", "sampled")


@pytest.fixture(scope="session")
def private(edit):
    return edit("'edits=[{merge: [1, 2]}]' report.texts=false", "private")


@pytest.fixture(scope="session")
def club():
    """Zachary's karate club, with a comma and other awkward signs in every name."""
    return nx.relabel_nodes(nx.karate_club_graph(), "Member {}, of Smith & Sons?".format)


@pytest.fixture(scope="session")
def network(mmreg, folder, club):
    pd.DataFrame(list(club.edges), columns=["source", "target"]).to_csv(folder / "club.csv", index=False)
    pd.DataFrame(list(club.nodes("club")), columns=["id", "label"]).to_csv(folder / "sides.csv", index=False)
    model = "model=sparse_mmsb model.n_components=3 model.n_sweeps=40 evaluation.folds=0"
    return mmreg(f"{model} data.path=club.csv data.labels=sides.csv", "network")
