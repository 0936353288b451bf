"""Sends a multirun's conclusions to the terminal, its folder and MLflow."""

import shlex
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from mmreg.app import files
from mmreg.app.options import Config, Tracking
from mmreg.app.sweeps import display, effects, plots
from mmreg.app.sweeps.choice import Choice, choice_table, choose
from mmreg.app.sweeps.jobs import Job, baseline_of, read_jobs
from mmreg.app.sweeps.ledger import current_sweep, read_notes
from mmreg.app.terminal import console, show_places, show_warnings
from mmreg.app.tracking import Tracker
from mmreg.errors import InputError, MmregWarning
from mmreg.plugins.registry import Registry

_OUTPUTS = ("comparison.csv", "comparison.png", "topic_changes.csv", "n_components.csv", "n_components.png")


@contextmanager
def concluding_a_sweep(registry: Registry) -> Iterator[None]:
    """If a multirun runs inside, it is concluded even when jobs fail, but not when it is interrupted."""
    current_sweep.set(None)
    try:
        yield
    except Exception:
        _conclude(registry)
        raise
    _conclude(registry)


def _conclude(registry: Registry) -> None:
    folder = current_sweep.get()
    if folder is None or not (notes := [note for note in read_notes(folder) if note.task == "fit"]):
        return
    jobs = read_jobs([note for note in notes if note.error is None])
    remarks = [
        f"Job {note.number} ({shlex.join(note.overrides)}) failed and is left out: {note.error}"
        for note in notes
        if note.error is not None
    ]
    places: dict[str, str] = {}
    if len(jobs) > 1:
        with warnings.catch_warnings(record=True, action="always", category=MmregWarning) as caught:
            places = _compare(jobs, folder, registry, Tracking(**notes[0].tracking))
        remarks += [str(warning.message) for warning in caught if warning.category is MmregWarning]
    show_warnings(dict.fromkeys(remarks))
    show_places(places)


def _compare(jobs: list[Job], folder: Path, registry: Registry, tracking: Tracking) -> dict[str, str]:
    changes, choices = effects.score_changes(jobs), choose(jobs)
    compared = changes.dropna(subset="difference")
    try:
        topics = effects.topic_changes(jobs, registry)
    except InputError as error:
        warnings.warn(f"The topics aren't compared: {error}", MmregWarning, stacklevel=2)
        topics = pd.DataFrame()

    console.print()
    console.rule(f"Comparison of {len(jobs)} runs", align="left", style="dim")
    if len(compared) or sum(len(choice.scores) for choice in choices) < len(jobs):
        display.show_scores(changes)
    if len(topics):
        display.show_topic_changes(topics)
    for choice in choices:
        display.show_choice(choice)
    for hint in _hints(jobs, choices):
        console.print(f"\n{hint}", style="dim", soft_wrap=True)

    for name in _OUTPUTS:  # an earlier multirun's mustn't pass for this one's
        (folder / name).unlink(missing_ok=True)
    for name, table in {"comparison": changes, "topic_changes": topics, "n_components": choice_table(choices)}.items():
        if len(table):
            with files.replacing(folder / f"{name}.csv") as stream:
                files.write_rows(table, stream)
    if len(drawn := compared[~compared["metric"].str.endswith("_entropy")]):
        plots.plot_changes(drawn, folder / "comparison.png")
    if choices:
        plots.plot_choices(choices, folder / "n_components.png")
    written = [folder / name for name in _OUTPUTS if (folder / name).exists()]
    places = {"Folder": str(folder), "Files": " ".join(path.name for path in written)}
    return places | _SweepTracker(tracking).summarize(folder.name, jobs, written)


def _hints(jobs: list[Job], choices: list[Choice]) -> Iterator[str]:
    regularized = [job for job in jobs if job.config["regularizer"]]
    if lonely := [str(job.number) for job in regularized if baseline_of(job, jobs) is None]:
        yield f"No unregularized run has the other settings of job {', '.join(lonely)}. Add [] to the regularizers."
    if any(len(job.folds) == 0 for job in jobs):
        yield "Nothing was held out, so there are no held-out scores. Set evaluation.folds=5 for them."
    elif any(len(job.folds) == 1 for job in jobs):
        yield "One held-out split gives no interval, so a difference may be chance. Set evaluation.folds=5 or more."
    if any("stability" not in choice.scores for choice in choices):
        yield "Stability compares chains, so it is absent. Set model.n_chains=2 or more for it."


class _SweepTracker(Tracker):
    def summarize(self, sweep: str, jobs: list[Job], paths: list[Path]) -> dict[str, str]:
        """One more run under the sweep's tag, which holds the files. Returns how to open it."""
        config: Config = {
            "regularizer": {name: {} for job in jobs for name in job.config["regularizer"]},
            "data": {"path": None},
            "jobs": len(jobs),
        }
        with self.run(f"comparison of {sweep}", config, "the sweep's runs", "summary", sweep):
            if self._info:
                with self._forgiving("The comparison isn't all tracked"):
                    for path in paths:
                        self._client.log_artifact(self._info.run_id, str(path))
        return self.directions()
