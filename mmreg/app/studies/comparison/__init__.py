"""Compares the fits of a multirun when it ends, and sends the findings to the terminal, its folder and MLflow."""

import json
import shlex
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from hydra.core.utils import JobReturn
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from mmreg.app import files, run_folder, sharing
from mmreg.app.config import Tracking
from mmreg.app.manifest import Kind
from mmreg.app.studies.comparison import description, effects, n_components
from mmreg.app.studies.comparison.jobs import SEED, Job, Outcome, baseline_of, read_jobs
from mmreg.app.terminal import console, show_failure, show_places, show_warnings
from mmreg.app.tracking import Tracker
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.registry import Registry

_PICTURES = [f"{name}.{ending}" for name in ("comparison", "n_components") for ending in files.PICTURE_FORMATS]
_OUTPUTS = sorted(["comparison.csv", "topic_changes.csv", "n_components.csv", *_PICTURES])
_OUTCOMES = ".jobs"
_HYDRA_FILE = "multirun.yaml"


class MultirunComparison(Callback):
    """The Hydra callback that conf/config.yaml installs. Jobs may run in other processes, so each leaves a file."""

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        folder = Path(config.hydra.sweep.dir)
        try:
            with run_folder.claimed(folder, _OUTPUTS) as claim:
                claim.make_way_for_hydra(_HYDRA_FILE)
        except InputError as error:  # Hydra would make it a warning, and go on
            show_failure(error)
            raise SystemExit(1) from None
        for earlier in (folder / _OUTCOMES).glob("*.json"):
            earlier.unlink()

    def on_job_end(self, config: DictConfig, job_return: JobReturn, **_: Any) -> None:
        hydra = config.hydra
        if hydra.mode != RunMode.MULTIRUN:
            return
        error = job_return.return_value
        # A job may have failed because its config can't be resolved.
        task = OmegaConf.select(config, "task", throw_on_resolution_failure=False)
        tracking = dict(config.tracking) if error is None else {}
        overrides = list(hydra.overrides.task)
        outcome = Outcome(hydra.job.num, hydra.runtime.output_dir, overrides, task, tracking, error)
        folder = Path(hydra.runtime.cwd, hydra.sweep.dir, _OUTCOMES)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{outcome.number}.json").write_text(json.dumps(outcome._asdict()), "utf-8")

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        folder = Path(config.hydra.sweep.dir).absolute()
        try:
            with run_folder.claimed(folder) as claim:
                claim.record_for_hydra(_HYDRA_FILE)
            outcomes = [Outcome(**json.loads(path.read_text("utf-8"))) for path in (folder / _OUTCOMES).glob("*.json")]
            if fits := sorted(outcome for outcome in outcomes if outcome.task == "fit"):
                _conclude(fits, folder)
        except Exception as error:  # Hydra would make it a warning, and exit with 0
            show_failure(error)
            raise SystemExit(1) from None
        if any(outcome.error is not None for outcome in outcomes):
            raise SystemExit(1)


def _conclude(outcomes: list[Outcome], folder: Path) -> None:
    finished = [outcome for outcome in outcomes if outcome.error is None]
    failed = [outcome for outcome in outcomes if outcome.error is not None]
    remarks = [f"Job {job.number} ({shlex.join(job.overrides)}) failed and is left out: {job.error}" for job in failed]
    places: dict[str, str] = {}
    jobs = read_jobs(finished)
    if len(jobs) > 1:
        with warnings.catch_warnings(record=True, action="always", category=MmregWarning) as caught:
            places = _compare(jobs, failed, folder, Tracker(Tracking(**finished[0].tracking)))
        remarks += [str(warning.message) for warning in caught if warning.category is MmregWarning]
    show_warnings(dict.fromkeys(remarks))
    show_places(places)


def _compare(jobs: list[Job], failed: list[Outcome], folder: Path, tracker: Tracker) -> dict[str, str]:
    """Show the comparison, write its files and track it. Returns where the user can find those."""
    changes = effects.score_changes(jobs)
    choices = n_components.choose(jobs)
    try:
        topics = effects.topic_changes(jobs, Registry.installed())
    except InputError as error:
        warnings.warn(f"The topics aren't compared: {error}", MmregWarning, stacklevel=2)
        topics = pd.DataFrame()
    _show(jobs, changes, topics, choices)
    with run_folder.claimed(folder) as claim:
        _write(changes, topics, choices, claim.draft)
        written = [folder / name for name in claim.publish(Kind.COMPARISON)]
    # A failure's message may hold paths and cells of the data, so it stays in the terminal.
    remarks = [f"Job {job.number} failed and is left out." for job in failed]
    verdicts = description.describe(len(jobs), changes, choices, [*remarks, *_hints(jobs, choices)])
    places = {"Folder": str(folder), "Files": " ".join(path.name for path in written)}
    uploads = sharing.uploads(written, *(job.config for job in jobs))
    return places | _track(tracker, folder.name, verdicts, uploads)


def _show(jobs: list[Job], changes: pd.DataFrame, topics: pd.DataFrame, choices: list[n_components.Choice]) -> None:
    console.print()
    console.rule(f"Comparison of {len(jobs)} runs", align="left", style="dim")
    n_in_choices = sum(len(choice.scores) for choice in choices)
    if changes["difference"].notna().any() or n_in_choices < len(jobs):
        effects.show_scores(changes)
    if len(topics):
        effects.show_topic_changes(topics)
    for choice in choices:
        n_components.show_choice(choice)
    for hint in _hints(jobs, choices):
        console.print(f"\n{hint}", style="dim", soft_wrap=True)


def _write(changes: pd.DataFrame, topics: pd.DataFrame, choices: list[n_components.Choice], folder: Path) -> None:
    tables = {"comparison": changes, "topic_changes": topics, "n_components": n_components.choice_table(choices)}
    for name, table in tables.items():
        if len(table):
            files.write_table(table, folder / f"{name}.csv")
    judged = effects.judged(changes)
    if len(judged):
        effects.plot_changes(judged, folder / "comparison.png")
    if choices:
        n_components.plot_choices(choices, folder / "n_components.png")


def _hints(jobs: list[Job], choices: list[n_components.Choice]) -> Iterator[str]:
    regularized = [job for job in jobs if job.config["regularizer"]]
    if lonely := [str(job.number) for job in regularized if baseline_of(job, jobs) is None]:
        yield f"No unregularized run has the other settings of job {', '.join(lonely)}. Add [] to the regularizers."
    if any(len(job.folds) == 0 for job in jobs):
        yield "Nothing was held out, so there are no held-out scores. Set evaluation.folds=5 for them."
    elif any(len(job.folds) == 1 for job in jobs):
        yield "One held-out split gives no interval, so a difference may be chance. Set evaluation.folds=5 or more."
    if regularized and not any(SEED in job.differences for job in jobs):
        yield "Coherence and NMI vary by seed. For verdicts on them, add model.random_state=0,1,2."
    if any("stability" not in choice.scores for choice in choices):
        yield "Stability compares chains, so it is absent. Set model.n_chains=2 or more for it."


def _track(tracker: Tracker, multirun: str, description: str, paths: list[Path]) -> dict[str, str]:
    """Log the comparison as an MLflow run. Returns how to open it, and how to list the fits without it."""
    tracker.log_comparison(multirun, description, paths)
    places = tracker.directions()
    if places:
        query = quote(f'tags.sweep = "{multirun}"' if "'" in multirun else f"tags.sweep = '{multirun}'")
        places["Fits"] = f"{places['Open']}&searchFilter={query}"
    return places
