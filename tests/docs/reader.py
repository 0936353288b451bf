"""Does what a reader of a page would: runs its blocks in order, in this process and with shorter fits."""

import re
import tomllib
import warnings
from pathlib import Path

import pytest

from docs.pages import ROOT, blocks_of, mmreg_arguments
from mmreg import MmregWarning
from mmreg.app.cli import main
from mmreg.app.config import build_model, settle
from mmreg.app.tasks import TASKS

SHELLS = ("sh", "bat")
_SAMPLING_TASKS = ("fit", "edit", "update")
_SHORT_FIT = "model.n_sweeps=30"
_SMALLER = {
    r"evaluation\.folds=([3-9]|\d\d)": "evaluation.folds=2",
    r"hydra\.launcher\.n_jobs=\d+": "hydra.launcher.n_jobs=1",  # joblib then starts no process
}
_RUN_ID = "RUN_ID"
"""In an example, stands for the id of the page's last MLflow run."""


class Reader:
    def __init__(self, monkeypatch, capsys):
        self._monkeypatch = monkeypatch
        self._capsys = capsys
        self._tracks = False
        self.names = {"__name__": "__main__"}
        """What the Python blocks have defined."""
        self.printed = []
        """The output of each command."""

    def follow(self, page):
        blocks = blocks_of(page)
        self._tracks = any(_RUN_ID in block.code for block in blocks)  # tracking is slow, so only where it is needed
        # MLflow keeps a store open by its address, so a relative address would lead to another test's store.
        self._monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path('mlflow.db').resolve()}")
        for block in blocks:
            if block.mark == "file":
                Path(block.detail).write_text(block.code, "utf-8")
            elif block.mark == "not run":
                self._check(block)
            elif block.mark is None and block.language == "python":
                self.run_python(block)
            elif block.mark is None and block.language in SHELLS:
                self._run_shell(block)

    def run_python(self, block):
        """An example that mmreg warns about fails."""
        with warnings.catch_warnings():
            warnings.simplefilter("error", MmregWarning)
            # These two warnings are about the data, and not about the example.
            warnings.filterwarnings("ignore", ".*(came back only loosely|rows with no known word)", MmregWarning)
            exec(block.with_code(self._with_run_id(block.code)).compiled(), self.names)

    def run_mmreg(self, arguments, status=0):
        """Run one command as it is given, and return its output."""
        untracked = [] if self._tracks else ["tracking.enabled=false"]
        ended = main([*arguments, *untracked])
        output = "".join(self._capsys.readouterr())
        assert ended == status, f"{' '.join(arguments)}\n{output}"
        assert "does nothing in task" not in output, output
        self.printed.append(output)
        return output

    def _run_shell(self, block):
        for words in block.commands():
            arguments = mmreg_arguments(words)
            if arguments is not None:
                self.run_mmreg(_shortened([self._with_run_id(each) for each in arguments]))
            elif words[:2] == ["pip", "install"] and all(word.startswith("examples/") for word in words[2:]):
                self._install(ROOT / folder for folder in words[2:])
            else:
                pytest.fail(f"{block.place}: can't run `{words[0]}`. Put <!-- not run: REASON --> above the block.")

    def _check(self, block):
        """What can be checked of a block without running it."""
        if block.language == "python":
            block.compiled()
        if block.language in SHELLS:
            for arguments in filter(None, map(mmreg_arguments, block.commands())):
                self.check_settings(arguments)

    def check_settings(self, arguments):
        """Compose the command's config and build its model, in place of its task."""
        built = []

        def build(request):
            built.append(build_model(settle(request.config, request.registry), request.registry))

        # A launcher may not be installed, and would run the jobs elsewhere.
        own = [each for each in arguments if not each.startswith(("hydra/launcher", "hydra.launcher"))]
        with self._monkeypatch.context() as patch:
            patch.setattr(self, "_tracks", False)
            for task in TASKS:
                patch.setitem(TASKS, task, build)
            self.run_mmreg([*own, "~hydra.callbacks.ledger"])  # a multirun has no results to compare
        assert built

    def _install(self, packages):
        """Make example plugins importable and discoverable, as pip would, but at once."""
        for package in packages:
            project = tomllib.loads((package / "pyproject.toml").read_text("utf-8"))["project"]
            entries = [f"{name} = {module}" for name, module in project["entry-points"]["mmreg"].items()]
            about = Path("site", f"{project['name'].replace('-', '_')}-1.dist-info")
            about.mkdir(parents=True)
            (about / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1\n")
            (about / "entry_points.txt").write_text("\n".join(["[mmreg]", *entries]))
            self._monkeypatch.syspath_prepend(package)
        self._monkeypatch.syspath_prepend(Path("site").resolve())

    def _with_run_id(self, code):
        if _RUN_ID not in code:
            return code
        import mlflow  # slow, and few pages need it

        [latest] = mlflow.search_runs(search_all_experiments=True, max_results=1, output_format="list")
        return code.replace(_RUN_ID, latest.info.run_id)


def _shortened(arguments):
    """The same command with fewer sweeps, folds and processes. Of two values for a setting, Hydra takes the last."""
    settings = dict(each.split("=", 1) for each in arguments if "=" in each)
    for pattern, smaller in _SMALLER.items():
        arguments = [smaller if re.fullmatch(pattern, each) else each for each in arguments]
    if settings.get("task", "fit") in _SAMPLING_TASKS:
        arguments.append(_SHORT_FIT)
    return arguments
