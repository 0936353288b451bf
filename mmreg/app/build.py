"""From a config to the objects that it describes."""

import pkgutil
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

import yaml
from omegaconf import MISSING

from mmreg.app.options import Config
from mmreg.app.schemas import default_of
from mmreg.data.readers.files import existing, open_text
from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError, MmregWarning, PluginError
from mmreg.plugins.registry import Registry, describe_failure


def settle(config: Config, registry: Registry) -> Config:
    """The config without stray regularizers, and with the mappings that it gave as YAML files written out."""
    chosen = {key: entry for key, entry in config["regularizer"].items() if isinstance(entry, dict) and "name" in entry}
    for key in sorted(config["regularizer"].keys() - chosen.keys()):
        warnings.warn(f"regularizer.{key} has settings but isn't selected, so it is off.", MmregWarning, stacklevel=2)
    settled = config | {"model": dict(config["model"]), "regularizer": {k: dict(v) for k, v in chosen.items()}}
    for _, cls, values in _parts(settled, registry):
        for setting in fields(cls):
            value = values.get(setting.name)
            if "Mapping" in str(setting.type) and isinstance(value, str) and value != MISSING:
                values[setting.name] = read_yaml(value, setting.name)
    return settled


def build_model(config: Config, registry: Registry) -> Any:
    model, tokenizer, *regularizers = (_instance(*part) for part in _parts(config, registry))
    model.regularizers = regularizers
    if hasattr(model, "tokenizer"):
        model.tokenizer = tokenizer
    model.check_settings()
    return model


def section(cls: Any, values: Config) -> Any:
    """An instance from those of the values that are its settings."""
    return cls(**{setting.name: values[setting.name] for setting in fields(cls)})


def refuse_unused(config: Config, name: str, cls: Any, reason: str, but: tuple[Any, ...] = ()) -> None:
    """Refuse a changed setting of `cls` that would do nothing, unless a class in `but` has it too."""
    used = {setting.name for other in but for setting in fields(other)}
    for setting in fields(cls):
        if setting.name not in used and config[name][setting.name] != default_of(setting):
            raise InputError(f"{name}.{setting.name} doesn't apply: {reason}.")


def import_paths(config: Config, registry: Registry) -> list[str]:
    """The functions that building and fitting this config would import."""
    return [
        values[setting.name]
        for _, cls, values in _parts(config, registry)
        for setting in fields(cls)
        if "Callable" in str(setting.type) and isinstance(values.get(setting.name), str)
    ]


def how_to_trust(paths: Iterable[str]) -> str:
    listed = ",".join(dict.fromkeys(paths))
    return f"mmreg imports nothing on a file's word alone. If you trust that code, add 'functions=[{listed}]'."


def import_function(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:
        raise PluginError(f"The function {path} can't be imported: {describe_failure(error)}.") from None


def read_yaml(path: str, setting: str) -> Any:
    """Every value is read as text, so that the word `no` and the id 007 stay what they are."""
    with open_text(existing(path, setting), "utf-8") as stream:
        try:
            return yaml.load(stream, yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def _parts(config: Config, registry: Registry) -> Iterator[tuple[str, Any, Config]]:
    """(place in the config, class, values) of the model, the tokenizer and each regularizer."""
    yield "model", registry.find("model", config["model"]["name"]), config["model"]
    yield "tokenizer", Tokenizer, config["tokenizer"]
    for key, values in config["regularizer"].items():
        yield f"regularizer.{key}", registry.find("regularizer", values["name"]), values


def _instance(place: str, cls: Any, values: Config) -> Any:
    hints = {setting.name: str(setting.type) for setting in fields(cls)}
    arguments = {name: value for name, value in values.items() if name != "name"}
    for name, value in arguments.items():
        if name not in hints:
            raise InputError(f"There is no setting {place}.{name}. Choose from: {', '.join(hints)}.")
        if value == MISSING:
            raise InputError(f"{place}.{name} has no default. Set it.")
        takes_paths = "str" in hints[name].split(" | ")
        if "Callable" in hints[name] and isinstance(value, str) and not takes_paths:
            arguments[name] = import_function(value)
    return cls(**arguments)
