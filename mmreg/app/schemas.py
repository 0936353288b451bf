"""Hydra's schemas, generated from the fields of the settings classes, so that a plugin needs no YAML."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import Field, field, fields, make_dataclass
from functools import partial
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING

from mmreg.app.options import Command, Config, Evaluation, Paper, Selection, Tracking
from mmreg.data.readers import CorpusFile, GraphFile
from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError
from mmreg.plugins.registry import Registry

SECTIONS: dict[str, tuple[Any, ...]] = {
    "data": (CorpusFile, Selection, GraphFile),
    "tokenizer": (Tokenizer,),
    "evaluation": (Evaluation,),
    "tracking": (Tracking,),
    "paper": (Paper,),
}
COPIES = range(2, 10)
_OWN_SECTION = ("regularizers", "tokenizer")
# OmegaConf checks these. Its unions would refuse 1 for a float, so the classes check the rest themselves.
_CHECKED: dict[Any, Any] = {
    spelling: hint
    for plain in (bool, int, float, str)
    for hint, text in ((plain, plain.__name__), (plain | None, f"{plain.__name__} | None"))
    for spelling in (hint, text)
}


def register(registry: Registry) -> None:
    store = ConfigStore.instance()
    sections = {name: _schema(name, classes) for name, classes in SECTIONS.items()}
    groups: list[Any] = [("model", Any, MISSING), ("regularizer", dict[str, Any], field(default_factory=dict))]
    nested = [(name, schema, field(default_factory=schema)) for name, schema in sections.items()]
    store.store("schema", make_dataclass("config", [*_entries(Command), *groups, *nested]))
    for name, model in registry.classes["model"].items():
        store.store(name, _schema("model", (model,), name), group="model")
    for name, regularizer in registry.classes["regularizer"].items():
        for option in [name, *(f"{name}{number}" for number in COPIES if is_repeatable(regularizer))]:
            package = f"regularizer.{option}"
            store.store(option, _schema(package, (regularizer,), name), group="regularizer", package=package)


def refuse_unknown(config: Config) -> None:
    """Hydra lets a + add any key, and takes +group=option for one when there is no such group."""
    known = {"model", "regularizer", *(setting.name for setting in fields(Command))} | {
        f"{name}.{setting.name}" for name, classes in SECTIONS.items() for cls in classes for setting in fields(cls)
    }
    for key, value in config.items():
        for name in [f"{key}.{setting}" for setting in value] if key in SECTIONS else [key]:
            if name not in known:
                raise InputError(f"There is no setting or config group {name}. --help lists them.")


def is_repeatable(regularizer: Any) -> bool:
    """One whose axis is a setting can serve several purposes in a run."""
    return any(setting.name == "over" for setting in fields(regularizer))


def default_of(setting: Field) -> Any:
    if setting.default_factory is not dataclasses.MISSING:
        return setting.default_factory()
    if setting.default is dataclasses.MISSING:
        return MISSING
    return list(setting.default) if isinstance(setting.default, tuple) else setting.default


def _schema(title: str, classes: tuple[Any, ...], plugin: str | None = None) -> Any:
    entries = {entry[0]: entry for cls in classes for entry in _entries(cls)}
    return make_dataclass(title, [*([("name", str, plugin)] if plugin else []), *entries.values()])


def _entries(cls: Any) -> Iterator[tuple[str, Any, Any]]:
    for setting in fields(cls):
        default = default_of(setting)
        if setting.init and setting.name not in _OWN_SECTION and _is_plain(default):
            hint = _CHECKED.get(setting.type if isinstance(setting.type, type) else str(setting.type), Any)
            fits = hint is not Any and (default == MISSING or isinstance(default, hint))
            yield setting.name, hint if fits else Any, field(default_factory=partial(_same, default))


def _same(value: Any) -> Any:
    return value


def _is_plain(value: Any) -> bool:
    """A default that YAML can't hold, such as a function, stays with its class."""
    if isinstance(value, Mapping):
        return type(value) is dict and all(map(_is_plain, [*value, *value.values()]))
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or type(value) in (bool, int, float, str)
