"""The app's own settings. Those of models, regularizers, the tokenizer and the readers are declared with them."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from mmreg.settings import Settings

Config: TypeAlias = dict[str, Any]
"""A run's resolved settings, as plain data."""


class Command(Settings):
    """The top level of the config."""

    task: str = "fit"
    load: str | None = None
    """A model file, a run's folder or an MLflow run; for resume, a checkpoint."""
    functions: Sequence[str] = ()
    """The import paths of your own functions that the loaded file needs. A file's word alone imports nothing."""
    text: str | None = None
    """What explain explains."""
    names: Mapping[Any, str] | None = None
    """For rename, the new names by old name or number."""
    batch_size: int = 5000
    """Rows that predict holds at once."""
    checkpoint_seconds: float = 60.0
    cluster: str | None = None
    """Fit on Dask workers: "local", or a scheduler's address."""


class Selection(Settings):
    """The settings under `data` that apply once a file of documents is read."""

    where: str | None = None
    keep: Sequence[str] = ()
    """Columns to carry into documents.csv and predictions.csv."""
    by: Sequence[str] = ()
    """Columns by which shares.csv gives the topics' shares."""
    groupings: Sequence[str] = ()
    """Columns that the model gets as axes, besides those that a regularizer's `over` names."""


class Evaluation(Settings):
    folds: int = 1
    """0 holds nothing out, 1 holds out a fifth once, and more cross-validate."""
    seed: int = 0


class Tracking(Settings):
    enabled: bool = True
    uri: str | None = None
    """None is MLFLOW_TRACKING_URI if that is set, or else mlflow.db in the working directory."""
    experiment: str = "mmreg"
    run_name: str | None = None


class Paper(Settings):
    """The settings of task=paper."""

    data: str | None = None
    """A folder that holds the corpora, at any depth."""
    quick: bool = False
    """Few documents, sweeps and folds, to check that everything runs."""
    corpora: Sequence[str] = ("books", "dvd", "kitchen", "electronics", "movies")
    experiments: Sequence[str] = ("table1", "table2", "table3", "table4", "figure4", "figure6")
    recipes: Sequence[str] = ("paper", "defaults")


def flatten(config: Config, prefix: str = "") -> Config:
    """The settings under the dotted names that the command line uses."""
    flat: Config = {}
    for key, value in config.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def as_list(value: Any) -> list[str]:
    """One name may stand for a list of one."""
    return [str(each) for each in (value if isinstance(value, list | tuple) else [] if value is None else [value])]
