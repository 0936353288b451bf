"""Brings the checkpoints and configs of earlier releases up to date. Models have mmreg.estimator.migrations."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import yaml

from mmreg.app.config import Config, Evaluation, flatten, section_defaults
from mmreg.errors import MmregWarning
from mmreg.estimator.model import Model
from mmreg.topics.model import needs_target

if TYPE_CHECKING:
    from mmreg.app.datasets import Dataset
    from mmreg.app.tasks.checkpoints import Checkpoint

_MOVED_TARGETS = {"mmreg.app.sweeps.ledger.Ledger": "mmreg.app.studies.comparison.MultirunComparison"}


def with_newer_settings(saved: Config, typed: Config) -> Config:
    """A checkpoint's config, with the defaults of the settings that a later release or a new plugin has added."""
    completed = {name: section_defaults(typed, name) | saved[name] for name in ("data", "tokenizer", "evaluation")}
    return saved | completed


def overrides_for_moved_targets(config_file: Path) -> Iterator[str]:
    """Overrides that mend a user's copy of an earlier conf/config.yaml, in which a `_target_` has since moved."""
    try:
        config = yaml.safe_load(config_file.read_bytes())
    except (OSError, yaml.YAMLError):
        return  # Hydra finds the file elsewhere, or says what is wrong
    if not isinstance(config, dict):
        return
    for key, value in flatten(config).items():
        if key.endswith("._target_") and value in _MOVED_TARGETS:
            yield f"{key}={_MOVED_TARGETS[value]}"


def drop_uneven_folds(
    checkpoint: "Checkpoint", dataset: "Dataset", model: Model, evaluation: Evaluation
) -> dict[str, np.ndarray]:
    """Forget the fits of a checkpoint from the first release that put all blank or repeated texts in one fold.

    Returns the snapshot of the fit on all the data, if that fit had begun and didn't depend on a split.
    """
    is_spoilt = not checkpoint.has_even_folds and dataset.is_lopsided(evaluation)
    checkpoint.has_even_folds = True
    if not is_spoilt:
        return {}
    is_in_last_fit = len(checkpoint.folds) >= evaluation.folds
    # A model that predicts has tried its settings on a split of its own.
    kept = checkpoint.snapshot if is_in_last_fit and not needs_target(model) else {}
    if evaluation.folds or not kept:
        message = (
            "This checkpoint is from a release that held out blank or repeated texts unevenly, which spoilt "
            "the scores. The fits that depended on that are run again."
        )
        warnings.warn(message, MmregWarning, stacklevel=2)
    checkpoint.folds = []
    checkpoint.snapshot = {}
    return kept
