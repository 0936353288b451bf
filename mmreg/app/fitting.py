"""The tasks that fit: score the held-out folds, fit on everything, save, and then describe."""

import tempfile
from dataclasses import replace
from pathlib import Path
from textwrap import shorten
from typing import Any

import pandas as pd

from mmreg.app import build, files, report, summary
from mmreg.app.checkpoints import Checkpoint, Keeper
from mmreg.app.convergence import diagnose
from mmreg.app.documents import DocumentStudy
from mmreg.app.folds import Fitter, Study
from mmreg.app.graphs import GraphStudy
from mmreg.app.options import Config, Evaluation, flatten
from mmreg.app.request import Request
from mmreg.app.result import Result, finite
from mmreg.app.sharded import ShardedStudy, is_sharded
from mmreg.app.terminal import ProgressBars, console
from mmreg.app.tracking import Tracker
from mmreg.data.readers.files import existing
from mmreg.errors import InputError
from mmreg.settings import require_choice, require_whole

_STUDIES: dict[str, type[Study]] = {"documents": DocumentStudy, "graph": GraphStudy}
_DECISIVE = ("model", "regularizer", "tokenizer", "data", "evaluation")
_FILE_SETTINGS = ("path", "labels", "vocabulary")


def fit(request: Request) -> None:
    """Fit a model, score it on held-out data, and write its tables."""
    if request.command.load is not None:
        raise InputError("load is for a saved model or checkpoint. Set task to predict, explain, rename or resume.")
    _run(request, build.settle({name: request.config[name] for name in _DECISIVE}, request.registry), None)


def resume(request: Request) -> None:
    """Finish an interrupted run from load=<checkpoint.npz>."""
    path = existing(request.command.load, "load").absolute()
    path = existing(path / files.CHECKPOINT, "load") if path.is_dir() else path
    checkpoint = Checkpoint.read(path)
    config, typed = checkpoint.config, build.settle(request.config, request.registry)
    config["data"] |= {name: typed["data"][name] for name in _FILE_SETTINGS if typed["data"][name] is not None}
    _refuse_changes(request, config, typed)
    if checkpoint.cluster and not request.command.cluster:
        raise InputError(f"This run was on a cluster, and resumes only on one. Add cluster={checkpoint.cluster}.")
    if request.command.cluster and not checkpoint.cluster:
        raise InputError("This run wasn't on a cluster, so it can't resume on one. Leave cluster out.")
    needed = build.import_paths(config, request.registry)
    if not set(needed) <= set(request.trusted_functions()):
        raise InputError(f"This run needs your own code. {build.how_to_trust(needed)}")
    _run(request if request.folder_was_named else replace(request, folder=path.parent), config, checkpoint)


def _refuse_changes(request: Request, saved: Config, typed: Config) -> None:
    before, now = flatten(saved), flatten({name: typed[name] for name in _DECISIVE})
    for override in request.overrides:
        key = override.partition("=")[0].lstrip("+")
        is_choice = key in ("model", "regularizer")
        names = [name for name in now if name.startswith(key) and name.endswith(".name")] if is_choice else [key]
        if key.removeprefix("data.") not in _FILE_SETTINGS and any(now.get(n) != before.get(n) for n in names):
            raise InputError(f"A resumed run keeps its settings, and {override} would change them. Leave it out.")


def _run(request: Request, config: Config, checkpoint: Checkpoint | None) -> None:
    model = build.build_model(config, request.registry)
    require_choice(f"{model.name}.reads", getattr(model, "reads", None), _STUDIES)
    evaluation: Evaluation = build.section(Evaluation, config["evaluation"])
    require_whole("evaluation.folds", evaluation.folds, 0)
    require_whole("evaluation.seed", evaluation.seed, 0)
    with console.status("Reading the data"):
        cluster = request.command.cluster
        study = (ShardedStudy if is_sharded(config, cluster) else _STUDIES[model.reads])(config, model)
    if checkpoint and checkpoint.digest != study.digest():
        raise InputError(f"{study.data.name} has changed since the checkpoint, so the run can't be resumed. Fit again.")
    config = config | {"data": _with_absolute_paths(config["data"])}
    files.protect_inputs(request.folder, [config["data"][name] for name in _FILE_SETTINGS])
    checkpoint = replace(checkpoint or Checkpoint(config, study.digest()), config=config, cluster=cluster)
    keeper = Keeper(checkpoint, request.folder / files.CHECKPOINT, request.command.checkpoint_seconds)
    name = request.tracking.run_name or _name(config, request.overrides)
    summary.show_start(name, study.title)

    tracker = Tracker(request.tracking)
    with keeper.deferring_signals():
        with tracker.run(name, config, study.data.name, checkpoint.digest, request.sweep):
            with ProgressBars() as bars:
                fitter = Fitter(study, keeper, bars, cluster)
                fitter.score_folds(model, evaluation)
                fitter.fit_everything(model)
            _save(model, request.folder)
            try:
                with console.status("Writing the results"):
                    result = _describe(request, name, study, model, checkpoint)
                    files.write_result(result)
                    keeper.path.unlink(missing_ok=True)
                    report.write(result)
                    tracker.log(result)
            except BaseException:
                console.print(f"The fitted model is safe in {request.folder / files.MODEL}.", soft_wrap=True)
                raise
        summary.show_result(result, tracker.directions())


def _save(model: Any, folder: Path) -> None:
    try:
        model.save(folder / files.MODEL)
    except InputError as error:
        spare = Path(tempfile.mkdtemp(prefix="mmreg-")) / files.MODEL
        model.save(spare)
        raise InputError(f"{error} The fitted model is safe in {spare}.") from None


def _describe(request: Request, name: str, study: Study, model: Any, checkpoint: Checkpoint) -> Result:
    folds = [fold for fold in checkpoint.folds if fold.metrics]
    scores = pd.DataFrame([fold.metrics for fold in folds])
    facts, metrics, tables = study.describe(model, folds)
    metrics = scores.mean().to_dict() | metrics | diagnose(model)
    metrics |= {f"{axis}_entropy": bits for axis, bits in model.entropy_.items()}
    metrics |= {f"{label}_{key}": value for label, reached in model.reached_.items() for key, value in reached.items()}
    if folds:
        tables["folds"] = scores.rename_axis("fold").reset_index()
    return Result(
        name, checkpoint.config, request.folder, study.data, model, facts, finite(metrics), tables, request.warnings
    )


def _with_absolute_paths(data: Config) -> Config:
    """So that a run can be repeated or resumed from another folder."""
    paths = {name: Path(data[name]).expanduser() for name in _FILE_SETTINGS if data[name] is not None}
    return data | {name: str(path.absolute()) for name, path in paths.items() if path.exists()}


def _name(config: Config, overrides: list[str]) -> str:
    """Such as "slda K=20 word+doc word.variance=0.2"."""
    tuned = [
        override.lstrip("+").partition(".")[2]
        for override in overrides
        if override.lstrip("+").startswith(
            ("model.", "tokenizer.", *(f"regularizer.{r}." for r in config["regularizer"]))
        )
        and not override.startswith("model.n_components=")
    ]
    model, regularizers = config["model"], "+".join(config["regularizer"]) or "unregularized"
    return shorten(" ".join([model["name"], f"K={model['n_components']}", regularizers, *tuned]), 100, placeholder=" …")
