import shlex
from contextlib import chdir

import pytest
from browser.reader import Reader, start

from mmreg.app.cli import main


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def reader(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with start(request.param, downloads) as driver:
        driver.set_script_timeout(180)
        yield Reader(driver, downloads)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def mmreg(folder):
    """Runs a command line in the module's folder, without pictures, and gives the path of its report."""

    def run(line, name):
        place = f"hydra.{'sweep' if line.startswith('-m') else 'run'}.dir={name}"
        tracking = "" if "tracking." in line else "tracking.enabled=false"
        with chdir(folder), pytest.MonkeyPatch.context() as patch:
            patch.setattr("mmreg.app.report.draw", lambda tables, folder: None)
            patch.setattr("mmreg.app.report.pictures.save", lambda figure, path: None)
            assert main(shlex.split(f"{line} {place} {tracking}")) == 0
        return folder / name / "report.html"

    return run
