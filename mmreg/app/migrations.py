"""Makes sense of earlier releases' checkpoints, configs and folders. Models have mmreg.estimator.migrations."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mmreg.app import files, recipes
from mmreg.app.config import Config, Evaluation, flatten, section, section_defaults
from mmreg.data.readers import CorpusFile
from mmreg.errors import MmregWarning
from mmreg.estimator.migrations import FIRST_TEXT_RULES
from mmreg.estimator.model import Model
from mmreg.estimator.recipe import Recipe
from mmreg.estimator.registry import Registry
from mmreg.topics.model import TopicModel, needs_target

if TYPE_CHECKING:
    from mmreg.app.datasets import Dataset
    from mmreg.app.tasks.checkpoints import Checkpoint

_MOVED_TARGETS = {"mmreg.app.sweeps.ledger.Ledger": "mmreg.app.studies.comparison.MultirunComparison"}
_HEADER_OF_PREDICTIONS = re.compile(r"source,target,score|id,(.*,)?tokens,topic,topic_name,.*")
_LONGEST_LINE = 2**20


def with_newer_settings(saved: Config, typed: Config) -> Config:
    """A checkpoint's config, with the defaults of the settings that a later release or a new plugin has added."""
    completed = {name: section_defaults(typed, name) | saved[name] for name in ("data", "tokenizer", "evaluation")}
    if "rules_version" not in saved["tokenizer"] and _reads_texts(saved | completed):
        completed["tokenizer"] |= FIRST_TEXT_RULES
    return saved | completed


def _reads_texts(config: Config) -> bool:
    """A run on a graph or on counts refuses any setting of the tokenizer."""
    model_class = Registry.installed().classes["model"].get(config["model"]["name"])
    if getattr(model_class, "reads", None) == "graph":
        return False
    file = section(CorpusFile, config["data"])
    return file.path is None or not file.holds_counts()


def recipe_of(model: Model, config_beside: Config) -> Recipe:
    """The model's recipe. Release 0.1.0 kept a run's settings only in the config.yaml beside its model."""
    if model.recipe_.reading or not config_beside:
        return model.recipe_
    return recipes.with_settings(model.recipe_, config_beside)


def overrides_for_moved_targets(config_file: Path) -> Iterator[str]:
    """Overrides that mend a user's copy of an earlier conf/config.yaml, in which a `_target_` has since moved."""
    for key, value in flatten(files.read_config(config_file)).items():
        if key.endswith("._target_") and value in _MOVED_TARGETS:
            yield f"{key}={_MOVED_TARGETS[value]}"


def drop_outdated_folds(
    checkpoint: "Checkpoint", dataset: "Dataset", model: Model, evaluation: Evaluation
) -> dict[str, np.ndarray]:
    """Forget the folds of documents in a checkpoint of a release that held out what the model had seen.

    Returns the snapshot of the fit on all the data, if that fit had begun and can go on.
    """
    is_outdated = not checkpoint.has_unseen_folds and isinstance(model, TopicModel)
    # The first release put all blank or repeated texts in one fold, also where a model tried its own settings.
    has_spoilt_trial = not checkpoint.has_even_folds and needs_target(model) and dataset.is_lopsided(evaluation)
    checkpoint.has_even_folds = True
    checkpoint.has_unseen_folds = True
    if not has_spoilt_trial and not (is_outdated and evaluation.folds):
        return {}
    is_in_last_fit = len(checkpoint.folds) >= evaluation.folds
    kept = checkpoint.snapshot if is_in_last_fit and not has_spoilt_trial else {}
    message = (
        "This checkpoint is from a release that held documents out by other rules, which could spoil the scores. "
        "The fits that depended on those rules are run again."
    )
    warnings.warn(message, MmregWarning, stacklevel=2)
    checkpoint.folds = []
    checkpoint.snapshot = {}
    return kept


def files_of_fit(folder: Path) -> list[str]:
    """The files that a fit may have left in a folder that has no manifest."""
    config = files.read_config(folder / files.CONFIG)
    if not (folder / files.METRICS).is_file() or not config.keys() >= {"model", "regularizer", "data", "evaluation"}:
        return []
    comment = _first_line(folder / files.CONFIG)
    if comment.startswith(files.TABLES_COMMENT):
        tables = [name for name in comment.removeprefix(files.TABLES_COMMENT).split() if name.isidentifier()]
    elif (folder / "roles.csv").is_file():  # the first release listed no tables
        tables = ["folds", "roles", "nodes", "blocks"]
    else:
        tables = ["folds", "topics", "documents", "shares"]
    return [files.MODEL, files.REPORT, files.METRICS, files.CONFIG, *files.of_tables(tables)]


def files_of_prediction(folder: Path) -> list[str]:
    if not _HEADER_OF_PREDICTIONS.fullmatch(_first_line(folder / files.PREDICTIONS)):
        return []
    if files_of_fit(folder):  # predict wrote no other table beside a fit's
        return [files.PREDICTIONS]
    names = (*files.BY_COVARIATES, files.STORED_GROUPED_SHARES)
    tables = [name for name in names if (folder / f"{name}.csv").is_file()]
    return [files.PREDICTIONS, *files.of_tables(tables)]


def files_of_comparison(folder: Path) -> list[str]:
    if not files_of_hydra(folder):
        return []
    pictures = [f"{name}.{ending}" for name in ("comparison", "n_components") for ending in files.PICTURE_FORMATS]
    return ["comparison.csv", "topic_changes.csv", "n_components.csv", *pictures]


def files_of_hydra(folder: Path) -> list[str]:
    return ["multirun.yaml"] if _first_line(folder / "multirun.yaml") == "hydra:" else []


def files_of_paper(folder: Path) -> list[str]:
    if not _first_line(folder / "scores.csv").startswith("experiment,recipe,corpus,fold,"):
        return []
    figures = [f"{figure}-{recipe}" for figure in ("figure4", "figure6") for recipe in ("paper", "defaults")]
    return ["scores.csv", "tables.md", *(f"{name}.{ending}" for name in figures for ending in files.PICTURE_FORMATS)]


def _first_line(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8", errors="replace") as stream:
        return stream.readline(_LONGEST_LINE).rstrip()
