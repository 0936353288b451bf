"""The saved model that a task works on, and the settings that it hands on."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from mmreg.app.config import Config, Report, file_settings, read_yaml, section_defaults
from mmreg.app.request import Request
from mmreg.app.schemas import is_plain
from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError
from mmreg.settings import Settings
from mmreg.topics.editing.origin import RUN_SETTINGS
from mmreg.topics.model import TopicModel

_SERVES = {"period": ("by",), "cluster_by": ("formula",), "cross_fit": ("by", "formula")}
"""`data` settings that aren't handed on if the ones that they serve are turned off."""


def load_topics(request: Request, load: str | None, allowed: tuple[str, ...] = ()) -> TopicModel:
    """The topic model at `load`. Overrides of its settings are refused, but for those that start as `allowed`."""
    overrides = [each for each in request.overrides if not each.lstrip("+").startswith(allowed)]
    model = replace(request, config=request.config | {"load": load}, overrides=overrides).load_model()
    if not isinstance(model, TopicModel):
        raise InputError(f"{model.name} has no topics, and task={request.command.task} is for a model of documents.")
    return model


def load_parent(request: Request, config: Config) -> TopicModel:
    """The model that an edit or an update goes on from, with the config's settings for the run."""
    allowed = (*(f"model.{name}=" for name in RUN_SETTINGS), *("evaluation.",) * ("edits" not in config))
    model = load_topics(request, config["load"], allowed)
    model.set_params(**{name: value for name, value in config["model"].items() if name in RUN_SETTINGS})
    model.check_settings()
    return model


def typed_keys(request: Request) -> set[str]:
    return {override.partition("=")[0].lstrip("+") for override in request.overrides}


def data_settings(request: Request, *, same_files: bool) -> Config | None:
    """`data` as typed, and otherwise as in the run that made the model. None if that leaves the documents unknown."""
    given = request.config["data"]
    earlier = _data_of_run(request)
    if not same_files:
        earlier = {name: value for name, value in earlier.items() if name not in ("where", *_files_in(earlier))}
    if given["path"] is None and "path" not in earlier:
        return None
    defaults = section_defaults(request.config, "data")
    keys = typed_keys(request)
    typed = {name: value for name, value in given.items() if value != defaults[name] or f"data.{name}" in keys}
    data = given | {name: value for name, value in earlier.items() if name in given} | typed
    idle = [name for name, served in _SERVES.items() if typed.keys() & served and not any(map(data.get, served))]
    return data | {name: defaults[name] for name in idle} | typed


def report_settings(request: Request, earlier: Config | None = None) -> Config:
    """`report` as typed, and otherwise as in the run that this one goes on from, so that texts left out stay out."""
    kept = (_config_of_run(request) if earlier is None else earlier).get("report")
    keys = typed_keys(request)
    given = request.config["report"]
    defaults = Report().get_params()
    changed = {name: value for name, value in given.items() if value != defaults[name] or f"report.{name}" in keys}
    if not isinstance(kept, Mapping) or changed.get("texts") is False:
        return given
    return {name: kept.get(name, value) for name, value in given.items()} | changed


def _files_in(data: Config) -> list[str]:
    """A run's config has absolute paths. The other values of these settings are columns."""
    return ["path", *(name for name, value in file_settings(data).items() if Path(value).is_absolute())]


def _data_of_run(request: Request) -> Config:
    data = _config_of_run(request).get("data")
    return dict(data) if isinstance(data, Mapping) else {}


def _config_of_run(request: Request) -> Config:
    if request.mlflow_run() or not (path := request.model_file().with_name("config.yaml")).is_file():
        return {}
    config = read_yaml(str(path), "load", yaml.SafeLoader)
    return dict(config) if isinstance(config, Mapping) else {}


def sections_of(model: TopicModel) -> Config:
    """The model, its regularizers and its tokenizer as a config has them, for the record."""
    return {
        "model": {"name": model.name} | _plain_settings(model),
        "regularizer": {
            label: {"name": each.name} | _plain_settings(each) for label, each in model.fitted_regularizers().items()
        },
        "tokenizer": _plain_settings(model.tokenizer or Tokenizer()),
    }


def _plain_settings(settings: Settings) -> Config:
    values: dict[str, Any] = settings.get_params(deep=False)
    own = {name: value for name, value in values.items() if name not in ("regularizers", "tokenizer")}
    return {
        name: yaml.safe_load(yaml.safe_dump(value, sort_keys=False)) for name, value in own.items() if is_plain(value)
    }
