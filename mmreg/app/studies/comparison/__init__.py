"""Compares the fits of a multirun when it ends, and sends the conclusion to the terminal, its folder and MLflow."""

import json
import os
import shlex
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import pandas as pd
from hydra.core.utils import JobReturn
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from mmreg.app import files, run_folder, sharing
from mmreg.app.config import Tracking
from mmreg.app.manifest import Kind
from mmreg.app.markdown import shortened
from mmreg.app.studies.comparison import description, n_components, verdicts
from mmreg.app.studies.comparison.conclusion import Conclusion, conclude
from mmreg.app.studies.comparison.jobs import Job, Outcome, labels_of, read_jobs
from mmreg.app.studies.comparison.plot import plot_changes
from mmreg.app.studies.comparison.settings import settings_of
from mmreg.app.studies.comparison.topics import show_topic_changes, topic_changes
from mmreg.app.terminal import console, heading, plain, show_failure, show_places, show_warnings, table
from mmreg.app.tracking import PageOf, Tracker
from mmreg.errors import InputError, MmregWarning

_PICTURES = [f"{name}.{ending}" for name in ("comparison", "n_components") for ending in files.PICTURE_FORMATS]
_CONCLUSION = "conclusion.md"
_OUTPUTS = sorted([_CONCLUSION, "comparison.csv", "topic_changes.csv", "n_components.csv", *_PICTURES])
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
                _finish(fits, folder)
        except Exception as error:  # Hydra would make it a warning, and exit with 0
            show_failure(error)
            raise SystemExit(1) from None
        if any(outcome.error is not None for outcome in outcomes):
            raise SystemExit(1)


def _finish(outcomes: list[Outcome], folder: Path) -> None:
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
    findings = _find(jobs)
    reports = {job: job.folder / files.REPORT for job in jobs if (job.folder / files.REPORT).exists()}
    _show(findings, len(jobs), reports)
    # A failure's message may hold paths and cells of the data, so it stays in the terminal.
    remarks = [f"Job {job.number} failed and is left out." for job in failed]
    with run_folder.claimed(folder) as claim:
        links = {job: quote(Path(os.path.relpath(path, folder)).as_posix()) for job, path in reports.items()}
        with files.replacing(claim.draft / _CONCLUSION) as stream:
            stream.write(description.markdown(findings.conclusion, links, remarks))
        _write(findings, claim.draft)
        written = [folder / name for name in claim.publish(Kind.COMPARISON)]
    written.sort(key=lambda path: path.name != _CONCLUSION)

    def describe(page_of: PageOf) -> str:
        pages = {job: page_of(job.fitted.digest) for job in jobs if job.fitted.digest}
        tracked = {job: page for job, page in pages.items() if page}
        return shortened(description.markdown(findings.conclusion, tracked, remarks), _CONCLUSION)

    uploads = sharing.uploads(written, *(job.config for job in jobs))
    places = {"Folder": str(folder), "Files": " ".join(path.name for path in written)}
    return places | _track(tracker, folder.name, describe, uploads)


class _Findings(NamedTuple):
    conclusion: Conclusion
    changes: list[verdicts.Change]
    comparison: pd.DataFrame
    topics: pd.DataFrame
    choices: list[n_components.Choice]


def _find(jobs: list[Job]) -> _Findings:
    settings = settings_of(jobs)
    rankings = verdicts.rank(settings)
    choices = n_components.choose(settings)
    try:
        topics = topic_changes(jobs)
    except InputError as error:
        warnings.warn(f"The topics aren't compared: {error}", MmregWarning, stacklevel=2)
        topics = pd.DataFrame()
    return _Findings(
        conclusion=conclude(settings, rankings, choices),
        changes=verdicts.changes_in(rankings),
        comparison=verdicts.comparison_table(settings, rankings),
        topics=topics,
        choices=choices,
    )


def _show(findings: _Findings, n_jobs: int, reports: dict[Job, Path]) -> None:
    conclusion = findings.conclusion
    console.print()
    console.rule(f"Comparison of {n_jobs} runs", align="left", style="dim")
    for sentence in conclusion.opening:
        console.print(plain(sentence, "bold"), soft_wrap=True)
    for point in conclusion.points:
        console.print(plain(f"\n{point.lead}"), soft_wrap=True)
        for detail in point.details:
            console.print(plain(f"  {detail}"), soft_wrap=True)
    console.print()
    for note in conclusion.notes:
        console.print(plain(note, "dim"), soft_wrap=True)
    heading("Scores", "means over any seeds and folds; entropies in bits")
    table(conclusion.scoreboard, words=["setting"])
    for choice in findings.choices:
        n_components.show_choice(choice)
    if len(findings.topics):
        show_topic_changes(findings.topics)
    if reports:
        heading("The fits")
    for job, label in labels_of(reports).items():
        console.print(plain(f"  {reports[job]}  {label}"), soft_wrap=True)


def _write(findings: _Findings, folder: Path) -> None:
    tables = {
        "comparison": findings.comparison,
        "topic_changes": findings.topics,
        "n_components": n_components.choice_table(findings.choices),
    }
    for name, rows in tables.items():
        if len(rows):
            files.write_table(rows, folder / f"{name}.csv")
    if with_intervals := [change for change in findings.changes if change.verdict]:
        plot_changes(with_intervals, folder / "comparison.png")
    if findings.choices:
        n_components.plot_choices(findings.choices, folder / "n_components.png")


def _track(tracker: Tracker, multirun: str, describe: Callable[[PageOf], str], paths: list[Path]) -> dict[str, str]:
    """Log the comparison as an MLflow run. Returns how to open it, and how to list the fits without it."""
    tracker.log_comparison(multirun, describe, paths)
    places = tracker.directions()
    if places:
        query = quote(f'tags.sweep = "{multirun}"' if "'" in multirun else f"tags.sweep = '{multirun}'")
        places["Fits"] = f"{places['Open']}&searchFilter={query}"
    return places
