"""task=fit and task=resume: score the held-out folds, fit on all the data, save the model, and describe it."""

import tempfile
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import pandas as pd

from mmreg.app import (
    ancestors,
    cautions,
    files,
    migrations,
    recipes,
    report,
    run_folder,
    run_settings,
    sharing,
    summary,
)
from mmreg.app.config import (
    Config,
    Evaluation,
    Selection,
    build_model,
    file_settings,
    flatten,
    section,
    section_defaults,
    setting_names,
    settle,
)
from mmreg.app.datasets import Dataset
from mmreg.app.datasets.continued import continued_dataset
from mmreg.app.datasets.documents import DocumentDataset
from mmreg.app.datasets.graphs import GraphDataset
from mmreg.app.datasets.parquet import ParquetDataset, is_parquet_folder
from mmreg.app.datasets.reading import with_text_found
from mmreg.app.datasets.rescoring import BATCHES
from mmreg.app.manifest import Kind
from mmreg.app.parent import load_parent
from mmreg.app.request import Request
from mmreg.app.result import Result, finite
from mmreg.app.run_names import default_name
from mmreg.app.tasks.checkpoints import Checkpoint, CheckpointWriter
from mmreg.app.tasks.folds import Fitter, on_threads
from mmreg.app.terminal import ProgressBars, console, show_warnings
from mmreg.app.tracking import Start, Tracker
from mmreg.data.cores import allowed_threads
from mmreg.data.readers.files import existing
from mmreg.errors import InputError, MmregWarning, PluginError
from mmreg.estimator import settling
from mmreg.estimator.model import Model
from mmreg.evaluation.convergence import effective_sample_size, split_rhat
from mmreg.settings import require_choice, require_whole
from mmreg.topics.model import TopicModel

_DATASETS: dict[str, Callable[..., Dataset]] = {"documents": DocumentDataset, "graph": GraphDataset}
"""By what the model `reads`."""
_FIT_SECTIONS = ("model", "regularizer", "tokenizer", "data", "evaluation", "report")


def fit(request: Request) -> None:
    """Fit a model, score it on held-out data, and write its tables."""
    if request.command.load is not None:
        raise InputError(
            "load is for a saved model or checkpoint. Set task to predict, edit, update, resume, or see --help."
        )
    config = settle({name: request.config[name] for name in _FIT_SECTIONS}, request.registry)
    if getattr(request.registry.find("model", config["model"]["name"]), "reads", None) == "documents":
        config["data"] = with_text_found(config["data"], request.typed_keys())
    run(request, config)


def resume(request: Request) -> None:
    """Finish an interrupted run from load=<checkpoint.npz>."""
    path = existing(request.command.load, "load").absolute()
    path = existing(path / files.CHECKPOINT, "load") if path.is_dir() else path
    checkpoint = Checkpoint.read(path)
    typed = settle(request.config, request.registry)
    config = migrations.with_newer_settings(checkpoint.config, typed)
    config["data"] |= file_settings(typed["data"])
    if "data.metadata_id" in request.typed_keys():  # the digest will tell whether the rows are joined as they were
        config["data"]["metadata_id"] = typed["data"]["metadata_id"]
    config["report"] = recipes.report_settings(request, config.get("report"))
    _refuse_changes(request, config, typed)
    if checkpoint.cluster and not request.command.cluster:
        raise InputError(f"This run was on a cluster, and resumes only on one. Add cluster={checkpoint.cluster}.")
    if request.command.cluster and not checkpoint.cluster:
        raise InputError("This run wasn't on a cluster, so it can't resume on one. Leave cluster out.")
    request.require_trusted(config)
    if not request.folder_was_named:
        request = replace(request, folder=path.parent)
    earlier = load_parent(request, config) if "load" in config else None
    run(request, config, earlier, checkpoint)


def _refuse_changes(request: Request, saved: Config, typed: Config) -> None:
    before, now = (flatten({name: config[name] for name in _FIT_SECTIONS}) for config in (saved, typed))
    for override in request.overrides:
        key = override.partition("=")[0].lstrip("+")
        is_choice = key in ("model", "regularizer")
        names = [name for name in now if name.startswith(key) and name.endswith(".name")] if is_choice else [key]
        if any(now.get(n) != before.get(n) for n in names):
            raise InputError(f"A resumed run keeps its settings, and {override} would change them. Leave it out.")


def run(
    request: Request, config: Config, earlier: TopicModel | None = None, checkpoint: Checkpoint | None = None
) -> None:
    """A whole run. An edit or an update goes on from the `earlier` model, which the config's `load` names."""
    config = config | {"model": _with_shared_settings(config)}
    if earlier is not None:
        ancestors.refuse_to_replace(request, earlier, config["load"])
    model = build_model(config, request.registry) if earlier is None else earlier
    require_choice(f"{model.name}.reads", getattr(model, "reads", None), _DATASETS)
    evaluation = section(Evaluation, config["evaluation"])
    require_whole("evaluation.folds", evaluation.folds, 0)
    require_whole("evaluation.seed", evaluation.seed, 0)
    cluster = request.command.cluster
    with console.status("Reading the data"):
        kind = ParquetDataset if cluster and is_parquet_folder(config["data"]["path"]) else _DATASETS[model.reads]
        if earlier is None:
            dataset = kind(config, model, request.multirun)
        else:
            dataset = continued = continued_dataset(config, earlier)
            model = continued.model
            config = continued.config
    if checkpoint and checkpoint.digest != dataset.digest():
        changed = dataset.data.name
        raise InputError(f"{changed} has changed since the checkpoint, so the run can't be resumed. Fit again.")
    report.check(config, dataset.data)
    config = config | {"data": _with_absolute_paths(config["data"])}
    checkpoint = replace(checkpoint or Checkpoint(config, dataset.digest()), config=config, cluster=cluster)
    writer = CheckpointWriter(checkpoint, request.folder / files.CHECKPOINT, request.command.checkpoint_seconds)
    name = request.tracking.run_name or default_name(config, request.overrides, request.swept)
    summary.show_start(name, dataset.title)
    shown = list(request.warnings)
    show_warnings(shown)  # now, since the user may want to mend the data before a long wait

    tracker = Tracker(request.tracking)
    arguments = [*request.config_flags, *request.overrides]
    start = Start(
        name, config, arguments, model, dataset.data.name, checkpoint.digest, request.multirun, checkpoint.run_id
    )
    is_compared = request.multirun is not None and request.command.task == "fit"
    outputs = [*files.of_fit(config, model), *([BATCHES] if is_compared else [])]
    with run_folder.claimed(request.folder, outputs, request.input_files(config)) as claim, writer.deferring_signals():
        writer.claim()
        with tracker.run(start):
            checkpoint.run_id = tracker.run_id
            if earlier is not None:
                tracker.link_to_parent(earlier, config["load"])
            with ProgressBars() as bars:
                batches_file = claim.draft / BATCHES if is_compared else None
                fitter = Fitter(dataset, writer, bars, batches_file, _scoring_threads(request, model))
                model = fitter.run(model, evaluation)
            recipe = replace(dataset.recipe(), cautions=cautions.handed_on(fitter.cautions, config, earlier))
            model.set_recipe(recipes.with_settings(recipe, config))
            with console.status("Writing the results"):
                sharing.conceal_in_model(model, config, dataset.data, earlier)
                describe = partial(_describe, request, name, dataset, model, checkpoint)
                result = _write(claim, model, lambda: sharing.with_safe_summaries(describe()))
                writer.remove()
                tracker.log(result, checkpoint.sweep_times)
        summary.show_result(replace(result, warnings=result.warnings[len(shown) :]), tracker.directions())


def _scoring_threads(request: Request, model: Model) -> int | None:
    """Every core, unless the user has chosen the model's threads, or other jobs of a multirun may need the cores."""
    is_chosen = model.n_jobs != 1 or "model.n_jobs" in request.typed_keys()
    return None if is_chosen or request.multirun else allowed_threads()


def _with_shared_settings(config: Config) -> Config:
    """The `model` section. Where it leaves unset what `data` chooses under the same name, it takes that choice."""
    defaults = section_defaults(config, "data")
    chosen = {name: config["data"][name] for name in setting_names(Selection) if config["data"][name] != defaults[name]}
    return {name: chosen.get(name) if value is None else value for name, value in config["model"].items()}


def _write(claim: run_folder.Claim, model: Model, describe: Callable[[], Result]) -> Result:
    """Replace the run in the folder. The model is saved first, and survives whatever fails after it."""
    _save(model, claim.draft)
    try:
        result = _beside_coded_sheets(describe(), claim)
        files.write_result(replace(result, folder=claim.draft))
        report.write(replace(result, folder=claim.draft))
        claim.publish(Kind.FIT)
    except BaseException:
        console.print(f"The fitted model is safe in {claim.rescue_model()}.", soft_wrap=True)
        raise
    return result


def _beside_coded_sheets(result: Result, claim: run_folder.Claim) -> Result:
    """The result with its table to check under a name that no file with somebody's codes has."""
    names = (f"{files.TO_CHECK}_{number}" if number > 1 else files.TO_CHECK for number in count(1))
    free = next(name for name in names if not claim.manifest.standing(f"{name}.csv").is_protected)
    tables = {free if name == files.TO_CHECK else name: table for name, table in result.tables.items()}
    return replace(result, tables=tables)


def _save(model: Model, folder: Path) -> None:
    try:
        model.save(folder / files.MODEL)
    except InputError as error:
        spare = Path(tempfile.mkdtemp(prefix="mmreg-")) / files.MODEL
        model.save(spare)
        raise InputError(f"{error} The fitted model is safe in {spare}.") from None


def _describe(request: Request, name: str, dataset: Dataset, model: Model, checkpoint: Checkpoint) -> Result:
    folds = [fold for fold in checkpoint.folds if fold.metrics]
    scores = pd.DataFrame([fold.metrics for fold in folds])
    facts, metrics, tables = dataset.describe(on_threads(model, _scoring_threads(request, model)), folds)
    metrics = scores.mean().to_dict() | metrics | _convergence(model)
    metrics |= {f"{axis}_entropy": bits for axis, bits in model.entropy_.items()}
    metrics |= {f"{label}_{key}": value for label, reached in model.reached_.items() for key, value in reached.items()}
    if model.choice_:
        facts[files.CHOSEN] = str(model.choice_)
        metrics["n_components"] = model.n_components_
        tables["sizes"] = model.choice_.table()
    facts |= run_settings.left_to_regularizers(checkpoint.config, model)
    own = model.tables()
    unfit = [name for name in own if name in files.TABLES or not name.isidentifier()]
    if unfit:
        raise PluginError(
            f"{model.name} can't call a table {unfit[0]!r}. It needs a plain name that no other file has."
        )
    tables |= own
    if folds:
        tables["folds"] = scores.rename_axis("fold").reset_index()
    return Result(
        name,
        checkpoint.config,
        request.folder,
        dataset.data,
        model,
        facts,
        finite(metrics),
        tables,
        request.warnings,
        dataset.documents,
    )


def _convergence(model: Model) -> dict[str, float]:
    """R-hat and the effective sample size of the log joint after burn-in, with a warning if the run was too short."""
    if not len(model.trace_["sweep"]):  # a merge samples nothing
        if isinstance(model, TopicModel) and (earlier := model.lineage_.earlier_shortness):
            message = f"The run before the edits was too short: {earlier}. Fit again with more model.n_sweeps."
            warnings.warn(message, MmregWarning, stacklevel=2)
        return {}
    if reason := settling.why_too_short(model):
        warnings.warn(f"The run was too short: {reason}. Raise model.n_sweeps.", MmregWarning, stacklevel=2)
    draws = settling.log_joints(model)
    return {"rhat": split_rhat(draws), "ess": effective_sample_size(draws)}


def _with_absolute_paths(data: Config) -> Config:
    """The `data` settings with absolute paths, so that the run can be repeated or resumed from another folder."""
    paths = {name: Path(path).expanduser() for name, path in file_settings(data).items()}
    if isinstance(data["checked"], list):
        data = data | {"checked": [str(Path(path).expanduser().absolute()) for path in data["checked"]]}
    return data | {name: str(path.absolute()) for name, path in paths.items() if path.is_file() or name == "path"}
